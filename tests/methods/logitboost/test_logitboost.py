import numpy as np
import pytest

from caretpy import emulate, multiClassSummary, predictors, train, trainControl, twoClassSummary
from caretpy.methods.logitboost.methods import TIED_MISSING_VALUES, TIED_VOTES
from tests.support.cases import Case, build_parity_test, load_xy
from tests.support.corrections import NO_RESAMPLING

ROC = {"classProbs": True, "summaryFunction": twoClassSummary}
RANDOM = {"search": "random", "savePredictions": "all"}
BOOTSTRAP = {"method": "boot"}
MULTICLASS = {"classProbs": True, "summaryFunction": multiClassSummary}


def drop_incomplete_rows(frame):
    return frame.dropna()


test_train = build_parity_test(
    [
        Case("Sonar", "LogitBoost", metric="ROC", control=ROC),
        Case("Sonar:random", "LogitBoost", control=RANDOM, emulated=True),
        Case("iris", "LogitBoost", emulated=True),
        Case("Vehicle", "LogitBoost", tuneLength=2, control=MULTICLASS, emulated=True),
        Case("oil", "LogitBoost", tuneGrid={"nIter": [4, 9, 2]}, control=BOOTSTRAP, emulated=True),
        Case("HouseVotes84", "LogitBoost", formula=True, prepare=drop_incomplete_rows),
    ]
)

STUMPS = """
fit <- train(x, y, "LogitBoost", tuneGrid = data.frame(nIter = 60),
             trControl = trainControl("none"))
stumps <- unname(fit$finalModel$Stump)
stumps[, c(TRUE, FALSE, FALSE)] <- stumps[, c(TRUE, FALSE, FALSE)] - 1
list(stumps = stumps, predictors = predictors(fit), prob = predict(fit$finalModel, x, "raw"))
"""


def mask_values(x):
    return x.mask(np.arange(x.size).reshape(x.shape) % 7 == 0)


@pytest.mark.parametrize(
    ("name", "prepare"),
    [
        pytest.param("Glass", lambda x: x, id="six-classes"),
        pytest.param("Glass", mask_values, id="missing"),
        pytest.param("iris", lambda x: x.round().join(-x.round(), rsuffix="2"), id="ties"),
        pytest.param("Sonar", lambda x: x[["V11"]], id="one-column"),
    ],
)
def test_stumps_match_catools(name, prepare, r, assert_matches_r):
    x, y = load_xy(name)
    x = prepare(x)
    expected = r(STUMPS, x=x, y=y)
    with emulate(caret="7.0-1"):
        fit = train(x, y, "LogitBoost", tuneGrid={"nIter": 60}, trControl=NO_RESAMPLING)
        assert predictors(fit) == list(expected["predictors"])
    assert np.array_equal(fit.finalModel.Stump.to_numpy(), expected["stumps"])
    probabilities = np.asarray(expected["prob"])
    probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)
    assert_matches_r("LogitBoost", "prob", fit.predict(x, type="prob").to_numpy(), probabilities)


def test_tied_votes_are_scored_as_the_first_class(r, assert_matches_r):
    x, y = load_xy("Vehicle")
    expected = r(
        """set.seed(1)
        pred <- train(x, y, "LogitBoost", tuneLength = 1, trControl = trainControl(
          "cv", 2, classProbs = TRUE, savePredictions = "final"))$pred
        is_correct <- max.col(pred[levels(y)], "first") == as.integer(pred$obs)
        list(accuracy = mean(tapply(is_correct, pred$Resample, mean)),
             has_na = anyNA(pred$pred))""",
        x=x,
        y=y,
    )
    fit = train(x, y, "LogitBoost", tuneLength=1, trControl=trainControl("cv", 2), seed=1)
    assert all(expected["has_na"])
    assert_matches_r("LogitBoost", "tied votes", fit.results["Accuracy"], expected["accuracy"])
    assert fit.differences == [TIED_VOTES]
    assert fit.predict(x).notna().all()


def test_column_whose_only_ties_are_missing_is_used():
    x, y = load_xy("Sonar")
    x = x[["V11"]].assign(rank=np.where(np.arange(len(x)) < 2, np.nan, np.arange(len(x))))
    fit = train(x, y, "LogitBoost", tuneGrid={"nIter": 3}, trControl=NO_RESAMPLING)
    assert fit.differences == [TIED_MISSING_VALUES]
    assert "rank" in predictors(fit)
