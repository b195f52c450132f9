"""Calls of the rpart family that caretpy corrects or rejects, where R would be wrong."""

import pytest

from caretpy import createFolds, train, trainControl
from caretpy.methods.rpart.methods import IGNORED_WEIGHTS, SUBMODEL_DEPTH
from tests.support.cases import load_xy
from tests.support.corrections import NO_RESAMPLING, THREE_FOLDS, TRAIN, assert_matches_call


@pytest.mark.parametrize("name", ["Glass", "scat", "airquality"])
def test_rpart2_scores_each_depth_as_if_alone(name, r, assert_matches_r):
    x, y = load_xy(name, complete=False)
    x, y, depths = x[y.notna()], y.dropna(), [2, 3, 4, 8]
    index = createFolds(y, k=3, returnTrain=True)
    expected = r(
        """control <- trainControl("cv", index = lapply(index, as.integer))
        do.call(rbind, lapply(depths, function(depth) {
          grid <- data.frame(maxdepth = depth)
          train(x, y, "rpart2", tuneGrid = grid, trControl = control)$results
        }))""",
        x=x,
        y=y,
        depths=depths,
        index={fold: rows + 1 for fold, rows in index.items()},
    )
    control = trainControl("cv", index=index)
    fit = train(x, y, "rpart2", tuneGrid={"maxdepth": depths}, trControl=control)
    assert_matches_r("rpart2", "submodels", fit.results, expected)
    assert fit.differences == [SUBMODEL_DEPTH]


def test_rpart2_declares_nothing_if_pruning_gives_the_same_trees(r, assert_matches_r):
    x, y = load_xy("iris")
    expected = r(TRAIN, x=x, y=y, method="rpart2", grid={"maxdepth": [1, 2]}, arguments={})
    fit = train(x, y, "rpart2", tuneGrid={"maxdepth": [1, 2]}, trControl=THREE_FOLDS, seed=1)
    assert_matches_call(fit, x, expected, assert_matches_r, "submodels")
    assert fit.differences == []


def test_rpart1se_uses_weights(r, assert_matches_r):
    x, y = load_xy("Sonar")
    weights = 1.0 + 4 * (y == "R").to_numpy()
    expected = r(
        "unname(predict(rpart::rpart(y ~ ., cbind(x, y), weights = w), x))", x=x, y=y, w=weights
    )
    fit = train(x, y, "rpart1SE", weights=weights, trControl=NO_RESAMPLING)
    assert_matches_r("rpart1SE", "weights", fit.predict(x, type="prob").to_numpy(), expected)
    assert fit.differences == [IGNORED_WEIGHTS]
