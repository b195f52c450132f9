from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from caretpy import data, predictors, train, trainControl, varImp
from caretpy.methods.gbm import methods as gbm

GRID = {"n.trees": 20, "interaction.depth": 2, "shrinkage": 0.1, "n.minobsinnode": 5}


@pytest.fixture(scope="module")
def iris():
    frame = data("iris")
    return frame.drop(columns="Species"), frame["Species"]


def train_gbm(x, y, grid=None, control=None, **arguments):
    control = control or trainControl("none")
    return train(x, y, "gbm", tuneGrid=GRID | (grid or {}), trControl=control, seed=1, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"distribution": "gausian"}, "Did you mean 'gaussian'"),
        ({"distribution": "bernoulli"}, "does not suit a numeric outcome"),
        ({"distribution": "poisson"}, "counts"),
        ({"distribution": "quantile"}, "Name the quantile"),
        ({"distribution": {"name": "quantile", "alpha": 2}}, "`alpha` must be at most 1"),
        ({"distribution": {"name": "laplace", "alpha": 0.5}}, "no argument 'alpha'"),
        ({"bag_fraction": 1.5}, "`bag_fraction` must be at most 1"),
        ({"bag_fraction": 0.01}, "Raise `bag_fraction`"),
        ({"nTrain": 151}, "`nTrain` must be at most 150"),
        ({"nTrain": 100, "train_fraction": 0.5}, "not both"),
        ({"train_fraction": 0}, "leaves no rows"),
        ({"var_monotone": [1, 0]}, "each of the 3 columns"),
        ({"var_monotone": [1, 0, 2]}, "-1, 0 or 1"),
        ({"verbose": "yes"}, "`verbose` must be True or False"),
        ({"grid": {"interaction.depth": 50}}, "at most 49"),
    ],
)
def test_invalid_argument_raises(iris, arguments, message):
    x, _ = iris
    with pytest.raises((ValueError, TypeError), match=message):
        train_gbm(x.iloc[:, 1:], x.iloc[:, 0], **arguments)


def test_only_the_final_model_is_traced(iris, capsys):
    control = trainControl("cv", number=3)
    train_gbm(*iris, control=control)
    assert capsys.readouterr().out == ""
    train_gbm(*iris, control=control, verbose=True)
    assert capsys.readouterr().out.count("TrainDeviance") == 1


def test_predictions_do_not_depend_on_batch_size(iris, monkeypatch):
    control, grid = (
        trainControl("cv", number=3, classProbs=True, savePredictions="all"),
        {"n.trees": [5, 20]},
    )
    expected = train_gbm(*iris, grid, control)
    monkeypatch.setattr(gbm, "_CELLS_PER_BATCH", 30_000)
    monkeypatch.setattr("caretpy.methods.gbm.fitted._STEPS_PER_BATCH", 1000)
    pd.testing.assert_frame_equal(
        train_gbm(*iris, grid, control).pred, expected.pred, check_exact=True
    )


def test_training_scores_are_in_input_order(iris):
    x, y = iris
    fit = train_gbm(x, y)
    exponentials = np.exp(fit.finalModel.fit)
    assert np.allclose(
        exponentials / exponentials.sum(axis=1, keepdims=True), fit.predict(x, type="prob")
    )


def test_absent_class_has_probability_zero(iris):
    x, y = iris
    fit = train_gbm(
        x, y, control=trainControl("none", classProbs=True, indexFinal=np.arange(50, 150))
    )
    assert (fit.predict(x, type="prob")["setosa"] == 0).all()
    assert (fit.predict(x) == y)[50:].mean() > 0.9
    assert gbm.ABSENT_CLASS in fit.differences


def test_multinomial_accepts_two_classes(iris):
    x, y = iris[0][50:], iris[1][50:].cat.remove_unused_categories()
    fit = train_gbm(x, y, distribution="multinomial")
    assert (fit.predict(x) == y).mean() > 0.9
    assert gbm.TWO_CLASS_MULTINOMIAL in fit.differences


@pytest.mark.parametrize("distribution", ["bernoulli", "adaboost"])
def test_monotone_constraint_applies_to_first_class(iris, distribution):
    x, y = iris[0][["Petal.Width"]], (iris[1] != "virginica").astype("category")
    fit = train_gbm(x, y, distribution=distribution, var_monotone=[1])
    probabilities = fit.predict(x.sort_values("Petal.Width"), type="prob").iloc[:, 0]
    assert probabilities.is_monotonic_increasing
    assert probabilities.iloc[-1] > 0.8


def test_constant_and_all_missing_columns_have_no_influence(iris):
    x = iris[0][["Petal.Width"]].assign(constant=1.0, empty=np.nan)
    fit = train_gbm(x, iris[1])
    assert predictors(fit) == ["Petal.Width"]
    assert fit.summary()["rel.inf"].tolist() == pytest.approx([100, 0, 0])
    early, late = (varImp(fit, scale=False, numTrees=n).importance.iloc[0, 0] for n in (1, 20))
    assert 0 < early < late


def test_divergence_warns(iris):
    with pytest.warns(UserWarning, match="diverged"):
        fit = train_gbm(*iris, {"shrinkage": 1000})
    assert fit.predict(iris[0]).isna().all()


@pytest.mark.parametrize(
    ("field", "value"),
    [("first_child", -1), ("first_child", 6), ("column", 4), ("threshold", np.nan)],
)
def test_predict_with_invalid_tree_raises(iris, field, value):
    fit = train_gbm(*iris)
    trees = fit.finalModel.trees.copy()
    trees[field][0, 0] = value
    with pytest.raises(ValueError, match="damaged"):
        replace(fit, finalModel=replace(fit.finalModel, trees=trees)).predict(iris[0])
