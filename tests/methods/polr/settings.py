"""How the shared suites call polr."""

from tests.support.families import MethodSettings

# MASS finds no starting values for separated classes, and cannot predict after aliasing a column.
SETTINGS = {
    "polr": MethodSettings(
        needs_more_rows_than_columns=True,
        needs_three_overlapping_classes=True,
        single_candidate={"method": ["probit"]},
    )
}
