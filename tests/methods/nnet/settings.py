"""How the shared suites call the methods of the nnet family."""

from tests.support.families import MethodSettings

# Long fits on wide data amplify rounding errors, such as those of pcaNNet's SVD.
SETTINGS = {
    "avNNet": MethodSettings(
        quick_arguments={"maxit": 20, "repeats": 2},
        grid={"size": [1, 2], "decay": 0.1, "bag": [False, True]},
        needs_more_rows_than_columns=True,
    ),
    "pcaNNet": MethodSettings(
        quick_arguments={"maxit": 20},
        grid={"size": [1, 2], "decay": [0.1, 1]},
        constant_column_calls=[{"tuneGrid": {"size": 2, "decay": 0.1}}],
        needs_more_rows_than_columns=True,
        random_pca=False,
    ),
    "multinom": MethodSettings(grid={"decay": [0.1, 1]}, needs_more_rows_than_columns=True),
    "nnet": MethodSettings(
        quick_arguments={"maxit": 20},
        grid={"size": [1, 2], "decay": [0.1, 1]},
        ineffective_arguments=[("regression", {"Wts": [0.1] * 9, "rang": 0.1}, "rang")],
        needs_more_rows_than_columns=True,
    ),
}
