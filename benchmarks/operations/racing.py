"""Adaptive resampling of 50 SVM candidates, beside caret's race and caretpy's full search."""

from functools import partial

from benchmarks.operations import Operation
from caretpy import train, trainControl

_R_CODE = """set.seed(1)
train(x, y, "svmRadial", tuneGrid = expand.grid(sigma = 2^(-3:1) / ncol(x), C = 2^(-3:6)),
  trControl = trainControl("adaptive_cv", 10, 5))"""


def build_search(method, x, y):
    sigmas = [2.0**power / x.shape[1] for power in range(-3, 2)]
    grid = {"sigma": sigmas, "C": [2.0**power for power in range(-3, 7)]}
    control = trainControl(method, 10, 5)
    return partial(train, x, y, "svmRadial", tuneGrid=grid, trControl=control, seed=1)


OPERATIONS = [
    Operation(
        "adaptive_cv of svmRadial",
        ("radar classes", "vehicles classes"),
        partial(build_search, "adaptive_cv"),
        _R_CODE,
        target=15,
        python_peers={"caretpy's full search": partial(build_search, "repeatedcv")},
    )
]
