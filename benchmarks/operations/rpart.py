"""`rpart` with its cross-validation."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import rpart

OPERATIONS = [
    Operation(
        "rpart()",
        ("small classes", "large classes", "large numbers"),
        lambda x, y: partial(rpart, "y ~ .", x.assign(y=y)),
        "rpart::rpart(y ~ ., d)",
        "d <- cbind(x, y)",
    )
]
