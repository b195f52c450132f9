"""avNNet and pcaNNet, caret's own wrappers of nnet."""

import numpy as np
import pytest

from caretpy import predictors, train, trainControl, twoClassSummary
from caretpy.methods.nnet.averaged import BAGGED_WEIGHTS
from tests.support.cases import Case, build_parity_test, load_xy

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
PROBS = {"classProbs": True}
SCALED = {"preProcess": ["center", "scale"], "trace": False}
RANDOM = {"tuneLength": 2, "control": {"search": "random"}}
BAGS = {"size": 2, "decay": [0, 0.1], "bag": [False, True]}
DECAYED = {"size": [1, 3], "decay": 0.1}
AMPLIFIED = {
    "tolerance": 1e-4,
    "cause": "The last bits of an SVD depend on LAPACK's build, and 100 BFGS steps amplify them.",
}
SHORT = {"maxit": 15}  # too few steps to amplify the rounding errors of the SVD


def add_constant_column(frame):
    return frame.assign(constant=1.0)[["constant", *frame]]


test_train = build_parity_test(
    [
        Case("Sonar", "avNNet", tuneLength=2, metric="ROC", control=ROC, repeats=2, **SCALED),
        Case("iris", "avNNet", tuneGrid=BAGS, control=PROBS),
        Case("oil", "avNNet", tuneGrid=BAGS, control={"method": "boot"}, linout=True, repeats=2),
        Case("mtcars", "avNNet", linout=True, allowParallel=False, **RANDOM, **SCALED),
        Case(
            "Servo", "avNNet", tuneGrid=BAGS, linout=True, weighted=True, emulated=True, repeats=3
        ),
        Case("Sonar", "pcaNNet", tuneGrid=DECAYED, metric="ROC", control=ROC, **AMPLIFIED),
        Case("iris", "pcaNNet", tuneGrid=DECAYED, control=PROBS, prepare=add_constant_column),
        Case("Vehicle", "pcaNNet", tuneLength=2, weighted=True, control=PROBS, **SHORT),
        Case("mtcars", "pcaNNet", linout=True, **RANDOM, **SHORT),
        Case("Servo", "pcaNNet", tuneGrid=DECAYED, linout=True, skip=True, **SHORT),
    ]
)

FINAL_MODEL = """
fit <- train(x, y, method, tuneGrid = as.data.frame(grid), maxit = 15, trace = FALSE,
             trControl = trainControl("none", seeds = list(5)))
list(printout = capture.output(fit$finalModel), predictors = predictors(fit))
"""


@pytest.mark.parametrize(("method", "extra"), [("avNNet", {"bag": True}), ("pcaNNet", {})])
def test_final_model_prints_as_in_r(method, extra, r):
    x, y = load_xy("iris")
    x, grid = add_constant_column(x), {"size": 2, "decay": 0.1} | extra
    expected = r(FINAL_MODEL, x=x, y=y, method=method, grid=grid)
    fit = train(x, y, method, tuneGrid=grid, maxit=15, trControl=trainControl("none", seeds=[[5]]))
    assert str(fit.finalModel).split("\n") == list(expected["printout"])
    assert predictors(fit) == list(expected["predictors"])


def test_weights_follow_their_rows_into_a_bag(r, assert_matches_r):
    x, y = load_xy("mtcars")
    weights, grid = 1.0 + np.arange(len(y)) % 3, {"size": 2, "decay": 0.1, "bag": True}
    expected = r(
        """set.seed(7)
        rows <- sample(nrow(x), replace = TRUE)
        nnet::nnet(x[rows, ], y[rows], weights = weights[rows], size = 2, decay = 0.1,
                   linout = TRUE, trace = FALSE)$wts""",
        x=x,
        y=y,
        weights=weights,
    )
    arguments = {"weights": weights, "repeats": 1, "seeds": [7], "linout": True}
    fit = train(x, y, "avNNet", tuneGrid=grid, trControl=trainControl("none"), **arguments)
    assert_matches_r("avNNet", "bagged weights", fit.finalModel.model[0].wts, expected)
    assert fit.differences == [BAGGED_WEIGHTS]
