"""How the shared suites call the methods of the stepwise family."""

from tests.support.families import MethodSettings

SETTINGS = dict.fromkeys(
    ["glmStepAIC", "lmStepAIC"],
    MethodSettings(
        quick_arguments={"trace": 0},
        constant_column_calls=[{}],
        needs_more_rows_than_columns=True,  # a search among 70 columns takes minutes
    ),
)
