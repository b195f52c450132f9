"""Calls of the nnet family that caretpy corrects or rejects, where R would be wrong."""

import numpy as np
import pytest

from caretpy import emulate, train, trainControl
from caretpy.methods.nnet.options import LINEAR_OUTPUT
from tests.support.cases import load_xy
from tests.support.corrections import THREE_FOLDS, TRAIN, assert_matches_call


@pytest.mark.parametrize("outlier_only", [False, True])
def test_nnet_uses_linear_output_in_every_resample(outlier_only, r, assert_matches_r):
    x, y = load_xy("mtcars")
    y = y / y.nlargest(2).iloc[1] if outlier_only else y  # one fold then trains within [0, 1]
    grid, arguments = {"size": 2, "decay": 0.1}, {"preProcess": ["center", "scale"]}
    expected = r(TRAIN, x=x, y=y, method="nnet", grid=grid, arguments=arguments | {"linout": True})
    fit = train(x, y, "nnet", tuneGrid=grid, trControl=THREE_FOLDS, seed=1, **arguments)
    assert_matches_call(fit, x, expected, assert_matches_r, "linear output")
    assert fit.differences == [LINEAR_OUTPUT]
    assert "linear output units" in str(fit.update(grid).finalModel)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("divisor", "arguments"), [(100, {}), (30, {"linout": False})])
def test_nnet_keeps_suitable_or_requested_logistic_output(divisor, arguments, r, assert_matches_r):
    x, y = load_xy("mtcars")
    y, grid = y / divisor, {"size": 2, "decay": 0.1}
    expected = r(TRAIN, x=x, y=y, method="nnet", grid=grid, arguments=arguments)
    fit = train(x, y, "nnet", tuneGrid=grid, trControl=THREE_FOLDS, seed=1, **arguments)
    assert_matches_call(fit, x, expected, assert_matches_r, "logistic output")
    assert fit.differences == []


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_emulated_nnet_shifts_the_only_class(r, assert_matches_r):
    x, y = load_xy("Sonar")
    index = {"Fold1": np.flatnonzero(y == "R")[:40], "Fold2": np.arange(0, len(y), 2)}
    expected = r(
        """set.seed(1)
        train(x, y, "nnet", tuneLength = 1, trace = FALSE,
              trControl = trainControl("cv", index = lapply(index, as.integer)))$results""",
        x=x,
        y=y,
        index={fold: rows + 1 for fold, rows in index.items()},
    )
    with emulate(caret="7.0-1"):
        fit = train(x, y, "nnet", tuneLength=1, trControl=trainControl("cv", index=index), seed=1)
    assert_matches_r("nnet", "results", fit.results, expected)
