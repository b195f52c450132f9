"""`gbm`, with and without its cross-validation."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import gbm

OPERATIONS = [
    Operation(
        "gbm()",
        ("small classes", "large classes"),
        lambda x, y: partial(gbm, "y ~ .", x.assign(y=y.cat.codes)),
        'gbm::gbm(y ~ ., "bernoulli", d)',
        "d <- cbind(x, y = as.integer(y) - 1)",
    ),
    Operation(
        "gbm() with cv_folds",
        ("small numbers", "large numbers"),
        lambda x, y: partial(gbm, "y ~ .", x.assign(y=y), n_trees=50, cv_folds=3),
        'capture.output(gbm::gbm(y ~ ., "gaussian", d, n.trees = 50, cv.folds = 3, n.cores = 1))',
        "d <- cbind(x, y)",
    ),
]
