"""`glmnet` and `cv_glmnet`."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import cv_glmnet, glmnet

OPERATIONS = [
    Operation(
        "glmnet()",
        ("small classes", "large classes"),
        lambda x, y: partial(glmnet, x, y, "binomial"),
        'glmnet::glmnet(m, y, "binomial")',
        "m <- as.matrix(x)",
    ),
    Operation(
        "cv_glmnet()",
        ("small numbers", "large numbers"),
        lambda x, y: partial(cv_glmnet, x, y),
        "glmnet::cv.glmnet(m, y)",
        "m <- as.matrix(x)",
    ),
    Operation(
        "cv_glmnet() by AUC",
        ("small classes", "large classes"),
        lambda x, y: partial(cv_glmnet, x, y, family="binomial", type_measure="auc", nfolds=4),
        'glmnet::cv.glmnet(m, y, family = "binomial", type.measure = "auc", nfolds = 4)',
        "m <- as.matrix(x)",
    ),
]
