"""ranger's quantiles, imported fits, corrections of R, threads and argument errors."""

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from caretpy import emulate, load, predictors, readRDS, save, set_seed, train, trainControl, varImp
from caretpy.methods.ranger.encoding import build_training_table
from caretpy.methods.ranger.shadows import FORCED_SHADOWS
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

QUANTILE_CODE = """
set.seed(3)
fit <- ranger::ranger(x = x, y = y, num.trees = 9, mtry = 2, quantreg = TRUE, min.node.size = 5)
unname(predict(fit, x, type = "quantiles", quantiles = c(0.05, 0.5, 0.8))$predictions)
"""
SAVE_CODE = """
set.seed(1)
fit <- train(x, y, "ranger", num.trees = 4, importance = "impurity", {arguments},
  tuneGrid = data.frame(mtry = 2, splitrule = "{splitrule}", min.node.size = 4),
  trControl = trainControl("cv", 2, classProbs = {probability}))
saveRDS(fit, path)
set.seed(2)
list(
  raw = as.numeric(predict(fit, x)),
  prob = if ({probability}) unname(as.matrix(predict(fit, x, type = "prob"))),
  printout = grep("^[A-Z].*:  ", capture.output(print(fit$finalModel)), value = TRUE),
  importance = varImp(fit)$importance$Overall,
  confusion = if (!is.null(fit$finalModel$confusion.matrix)) {{
    unname(unclass(fit$finalModel$confusion.matrix)[, levels(y)])
  }},
  quantiles = if (!is.null(fit$finalModel$random.node.values)) {{
    unname(predict(fit$finalModel, x, type = "quantiles")$predictions)
  }}
)
"""


def train_once(x, y, mtry=2, splitrule=None, control=None, **arguments):
    """Fit one candidate to all rows, after ``set.seed(3)``."""
    is_regression = y.dtype != "category"
    candidate = {
        "mtry": mtry,
        "splitrule": splitrule or ("variance" if is_regression else "gini"),
        "min.node.size": 5 if is_regression else 1,
    }
    control = control or trainControl("none", seeds=[[3]])
    arguments = {"num_trees": 9} | arguments
    return train(x, y, "ranger", tuneGrid=[candidate], trControl=control, **arguments)


def test_quantiles_match_ranger(r):
    x, y = load_xy("Servo")
    actual = train_once(x, y, quantreg=True).finalModel.predict_quantiles(x, [0.05, 0.5, 0.8])
    assert list(actual) == ["quantile= 0.05", "quantile= 0.5", "quantile= 0.8"]
    np.testing.assert_allclose(actual, r(QUANTILE_CODE, x=x, y=y.array), rtol=1e-14)


def test_vote_ties_among_many_classes_match_ranger(r):
    """More than 13 and 29 distinct votes make ranger's hash table rehash."""
    x = load_xy("Sonar")[0].iloc[:, :6]
    y = pd.Series(pd.Categorical([f"c{i % 70:02}" for i in range(len(x))]))
    code = """
    set.seed(3)
    fit <- ranger::ranger(x = x, y = y, num.trees = 70, mtry = 1, sample.fraction = 0.04)
    as.integer(fit$predictions) - 1L
    """
    model = train_once(x, y, mtry=1, num_trees=70, sample_fraction=0.04).finalModel
    np.testing.assert_array_equal(model.predictions.cat.codes, r(code, x=x, y=y.array))


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "splitrule", "probability", "arguments"),
    [
        ("Glass", "gini", False, "keep.inbag = TRUE"),
        ("Sonar", "extratrees", True, "replace = FALSE"),
        ("HouseVotes84", "gini", True, "max.depth = 5"),
        ("Servo", "extratrees", False, "quantreg = TRUE"),
        ("Servo", "variance", False, "respect.unordered.factors = 'order'"),
    ],
)
def test_imported_fit_predicts_as_in_r(name, splitrule, probability, arguments, r, tmp_path):
    x, y = load_xy(name, complete=False)
    flag = str(probability).upper()
    code = SAVE_CODE.format(arguments=arguments, splitrule=splitrule, probability=flag)
    expected = r(code, x=x, y=y.array, path=str(tmp_path / "fit.rds"))
    imported = readRDS(tmp_path / "fit.rds")
    assert imported.unusable is None
    save(imported, tmp_path / "fit")
    fit = load(tmp_path / "fit")
    set_seed(2)
    predicted = fit.predict(x)
    actual = predicted.cat.codes + 1 if fit.levels else predicted
    np.testing.assert_array_equal(actual, expected["raw"])
    assert str(fit.finalModel).splitlines()[2:] == list(expected["printout"])
    np.testing.assert_allclose(varImp(fit).importance["Overall"], expected["importance"])
    if probability:
        np.testing.assert_array_equal(fit.predict(x, type="prob"), expected["prob"])
    if expected["confusion"] is not None:
        np.testing.assert_array_equal(fit.finalModel.confusion_matrix, expected["confusion"])
    if expected["quantiles"] is not None:
        np.testing.assert_allclose(fit.finalModel.predict_quantiles(x), expected["quantiles"])


def test_final_fit_does_not_depend_on_thread_count():
    x, y = load_xy("mtcars")
    models = []
    for worker_count in (1, 2):
        with joblib.parallel_config(n_jobs=worker_count):
            models.append(train_once(x, y, num_trees=900, importance="permutation").finalModel)
    serial, parallel = models
    assert len(serial.forest) > 5
    assert_series_equal(serial.predictions, parallel.predictions, check_exact=True)
    assert_series_equal(serial.variable_importance, parallel.variable_importance, check_exact=True)
    assert_frame_equal(serial.treeInfo(899), parallel.treeInfo(899), check_exact=True)


def test_predictors_are_the_split_columns_unless_emulating():
    x, y = load_xy("iris")
    x = x.assign(**{"Sepal.Width": 1.0})
    assert predictors(train_once(x, y)) == ["Sepal.Length", "Petal.Length", "Petal.Width"]
    with emulate(caret="7.1-0"):
        assert predictors(train_once(x, y)) == ["Sepal.Width", "Petal.Length"]


def test_probability_forest_is_scored_out_of_bag():
    x, y = load_xy("iris")
    control = trainControl("oob", classProbs=True)
    fit = train_once(x, y, control=control)
    assert fit.results["Accuracy"].item() > 0.85
    assert any("most probable class" in sentence for sentence in fit.differences)
    with emulate(caret="7.1-0"), pytest.raises(Exception, match="caret fails here"):
        train_once(x, y, control=control)


def test_missing_values_do_not_add_permutation_importance():
    x, y = load_xy("iris")
    x = x.assign(constant=1.0).iloc[:, ::-1]
    x.iloc[:50:2, 1:3] = np.nan
    fit = train_once(x, y, importance="permutation")
    assert fit.finalModel.variable_importance["constant"] == 0
    assert any("missing values" in sentence for sentence in fit.differences)
    with emulate(caret="7.1-0"):
        model = train_once(x, y, importance="permutation").finalModel
    assert model.variable_importance["constant"] > 0


def test_corrected_importance_always_tries_the_shadow_of_a_forced_column():
    x, y = load_xy("mtcars")
    arguments = {"importance": "impurity_corrected", "always_split_variables": "carb"}
    with pytest.warns(UserWarning, match="also splits on permuted predictors"):
        fit = train_once(x, y, **arguments)
    assert fit.differences == [FORCED_SHADOWS]
    # With that column first, ranger's choice of the first column's shadow is right.
    assert not train_once(x.iloc[:, ::-1], y, **arguments).differences
    with emulate(caret="7.1-0"):
        emulated = train_once(x, y, **arguments)
    assert not emulated.finalModel.variable_importance.equals(fit.finalModel.variable_importance)


@pytest.mark.parametrize("outcome", ["heavy tails", "large mean", "ties", "rare class"])
def test_screening_and_sorting_networks_do_not_change_trees(outcome, monkeypatch):
    random = np.random.default_rng(4)
    x = random.normal(size=(1500, 20))
    x[:, 10:] = x[:, :10].round(1)
    x[:, 9] = -x[:, 0]  # equal gains, up to rounding
    signal = x[:, 0] + random.normal(size=len(x))
    y = {
        "heavy tails": signal + random.standard_cauchy(len(x)),
        "large mean": signal + 1e7,
        "ties": signal.round(),
        "rare class": pd.Categorical(signal > 2),
    }[outcome]
    actual = train_once(x, y, mtry=18).finalModel
    monkeypatch.setattr(
        "caretpy.methods.ranger.fitting.build_training_table",
        lambda *arguments: build_training_table(*arguments)._replace(has_sort_keys=False),
    )
    expected = train_once(x, y, mtry=18).finalModel
    for tree in range(expected.num_trees):
        assert_frame_equal(actual.treeInfo(tree), expected.treeInfo(tree), check_exact=True)


def test_class_weights_are_matched_by_name():
    x, y = load_xy("iris")
    by_name = train_once(x, y, class_weights={"virginica": 9, "setosa": 1, "versicolor": 2})
    by_position = train_once(x, y, class_weights=[1, 2, 9])
    assert_frame_equal(by_name.finalModel.treeInfo(8), by_position.finalModel.treeInfo(8))
    assert by_name.differences
    assert not by_position.differences


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_trees": 0}, "`num_trees` must be at least 1"),
        ({"importance": True}, "`importance` must be one of"),
        ({"splitrule": "variance"}, "`splitrule` must be one of 'gini', 'extratrees'"),
        ({"splitrule": "hellinger"}, "needs an outcome with two classes"),
        ({"verbose": -1}, "`verbose` must be at least 0"),
        ({"respect_unordered_factors": "yes"}, "`respect_unordered_factors` must be one of"),
        ({"sample_fraction": 0.001}, "samples none of the 150 rows"),
        ({"sample_fraction": [0.5, 0.1, 0.1], "replace": False}, "75 rows of class 'setosa'"),
        ({"class_weights": [1, 2]}, "needs a number for each of the classes"),
        ({"class_weights": [1, 0, 2]}, "must all be positive"),
        ({"weights": np.arange(150) % 2, "replace": False}, "only 75 have positive"),
        ({"quantreg": True}, "needs a numeric outcome"),
        ({"always_split_variables": "Petal.Widht"}, "Did you mean 'Petal.Width'"),
        ({"mtry": 5}, "`mtry`=5 exceeds the 4 predictors"),
    ],
)
def test_invalid_argument_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        train_once(*load_xy("iris"), **arguments)


def test_unavailable_outputs_name_the_required_argument():
    x, y = load_xy("iris")
    fit = train_once(x, y)
    with pytest.raises(ValueError, match="`importance`"):
        varImp(fit)
    with pytest.raises(ValueError, match="classProbs"):
        fit.predict(x, type="prob")
    with pytest.raises(ValueError, match="quantreg"):
        fit.finalModel.predict_quantiles(x)
