"""`lda`, `qda`, `knn3`, `knnreg` and `prcomp`."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import knn3, knnreg, lda, prcomp, predict, qda

NUMBERS = ("small numbers", "large numbers")
CLASSES = ("small classes", "large classes")


def declare_prediction(function, package, inputs, row_count=20_000):
    """Return the operation of fitting all rows, and predicting up to `row_count` of them."""
    name = function.__name__
    return Operation(
        f"{name}()",
        inputs,
        lambda x, y: lambda: predict(function(x, y), x.head(row_count)),
        f"predict({package}::{name}(x, y), head(x, {row_count}))",
    )


OPERATIONS = [
    declare_prediction(lda, "MASS", CLASSES),
    declare_prediction(qda, "MASS", CLASSES),
    declare_prediction(knn3, "caret", CLASSES, 1000),
    declare_prediction(knnreg, "caret", NUMBERS, 1000),
    Operation(
        "prcomp()",
        NUMBERS,
        lambda x, y: partial(prcomp, x, scale_=True),
        "prcomp(x, scale. = TRUE)",
    ),
]
