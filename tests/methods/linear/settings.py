"""How the shared suites call the methods of the linear family."""

from tests.support.families import MethodSettings

SETTINGS = {
    "glm": MethodSettings(constant_column_calls=[{}], needs_more_rows_than_columns=True),
    "lm": MethodSettings(needs_more_rows_than_columns=True),
}
