"""How the shared suites call the methods of the discriminant family."""

from tests.support.families import MethodSettings

SETTINGS = dict.fromkeys(["lda", "qda"], MethodSettings(needs_more_rows_than_columns=True))
