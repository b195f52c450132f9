"""How the shared suites call the methods of the lars family."""

from tests.support.families import MethodSettings

_FRACTIONS = {"fraction": [0.0, 0.3, 1.0]}
_PENALTIES = {"lambda": [0.0, 0.1]}
# A bootstrap sample of wide data is singular, and then elasticnet's path depends on rounding.
_NARROW = {"needs_more_rows_than_columns": True}
SETTINGS = {
    "enet": MethodSettings(grid=_FRACTIONS | _PENALTIES, **_NARROW),
    "lars": MethodSettings(
        grid=_FRACTIONS, constant_column_calls=[{"tuneGrid": {"fraction": 0.5}}]
    ),
    "lasso": MethodSettings(grid=_FRACTIONS, **_NARROW),
    "ridge": MethodSettings(grid=_PENALTIES, **_NARROW),
}
