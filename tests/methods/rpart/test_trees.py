import numpy as np
import pandas as pd
import pytest

from caretpy import data, emulate, load, predictors, preProcess, save, train, trainControl
from caretpy.inputs.frames import read_outcome, read_predictors
from caretpy.numerics.cart import Control, Grower, SplitCriterion
from tests.methods.rpart.test_rpart import generate_irregular_table
from tests.support.cases import load_xy

NO_RESAMPLING = trainControl("none")
STUMPS = {"iter": 5, "maxdepth": 1, "nu": 0.1}
GRIDS = {"rpart": {"cp": 0.0}, "rpart2": {"maxdepth": 3}, "treebag": None, "ada": STUMPS}


def train_once(name, method="rpart", **arguments):
    x, y = load_xy(name)
    return train(x, y, method, tuneGrid=GRIDS[method], trControl=NO_RESAMPLING, seed=1, **arguments)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 6])
def test_gain_bound_pruning_changes_no_split(n_classes):
    rng = np.random.default_rng(n_classes)
    for _ in range(40):
        frame, outcome = generate_irregular_table(rng, n_classes)
        x, y = read_predictors(frame.assign(duplicate=frame["v0"])), read_outcome(outcome)
        weights = [None, np.exp(rng.normal(0, 8, len(y)))][rng.integers(2)]
        grower, rows = (
            Grower(x.values, x.factors, y.values, y.n_classes, np.arange(len(y))),
            rng.integers(len(y), size=len(y)),
        )
        bounded, full = (
            grower.grow_tree(rows, weights, Control(2, 1, 0), SplitCriterion(), complete)
            for complete in (False, True)
        )
        for field in ("number", "n", "risk", "complexity"):
            np.testing.assert_array_equal(bounded.nodes[field], full.nodes[field])
        np.testing.assert_array_equal(
            bounded.find_terminal_nodes(x.values), full.find_terminal_nodes(x.values)
        )


def test_nodes_have_rules_and_predictions():
    root, left, right, *_ = train_once("iris").finalModel.nodes(digits=2)
    assert (root.rule, root.variable, root.n, root.is_leaf) == ("root", "Petal.Length", 150, False)
    assert (left.number, left.rule, left.yval, left.is_leaf) == (
        2,
        "Petal.Length< 2.5",
        "setosa",
        True,
    )
    assert (right.depth, right.yprob) == (1, {"setosa": 0, "versicolor": 0.5, "virginica": 0.5})


def test_control_setting_is_accepted_as_keyword():
    by_keyword, by_control = (
        train_once("iris", minsplit=2),
        train_once("iris", control={"minsplit": 2}),
    )
    assert (
        str(by_keyword.finalModel)
        == str(by_control.finalModel)
        != str(train_once("iris").finalModel)
    )
    assert by_keyword.differences
    assert not by_control.differences
    with emulate(caret="7.0-1"):
        assert str(train_once("iris", minsplit=2).finalModel) == str(train_once("iris").finalModel)


def test_minbucket_zero_does_not_stop_regression_tree():
    fit, (x, y) = train_once("mtcars", control={"minsplit": 1}), load_xy("mtcars")
    np.testing.assert_allclose(fit.predict(x), y)
    assert fit.differences


def test_prior_is_matched_by_label():
    by_label, in_order = (
        train_once("Sonar", parms={"prior": prior}) for prior in ({"R": 0.9, "M": 0.1}, [0.1, 0.9])
    )
    assert str(by_label.finalModel) == str(in_order.finalModel)


def test_absent_last_class_has_probability_zero():
    x, y = load_xy("iris")
    control = trainControl(index=[np.arange(100)], classProbs=True, savePredictions=True)
    fit = train(x, y, "rpart", tuneGrid={"cp": 0.01}, trControl=control)
    assert (fit.pred["virginica"] == 0).all()
    assert (fit.pred["versicolor"] == 1).all()
    assert fit.differences


def test_ada_keeps_labels_that_are_not_in_alphabetical_order():
    x, y = load_xy("Sonar")
    y = y.cat.reorder_categories(["R", "M"])
    fit = train(x, y, "ada", tuneGrid=STUMPS, trControl=NO_RESAMPLING, seed=1)
    assert (fit.predict(x) == y).mean() > 0.7
    assert fit.differences


def test_all_missing_row_does_not_shift_predictions():
    fit, x = train_once("mtcars", "treebag"), load_xy("mtcars")[0]
    masked = x.mask(np.broadcast_to(np.arange(len(x))[:, None] == 0, x.shape))
    pd.testing.assert_series_equal(fit.predict(masked).iloc[1:], fit.predict(x).iloc[1:])


@pytest.mark.parametrize("method", ["rpart", "treebag"])
def test_constant_data_give_one_leaf(method):
    x, y = pd.DataFrame({"a": np.ones(30)}), np.arange(30.0)
    fit = train(x, y, method, trControl=NO_RESAMPLING, seed=1)
    assert fit.predict(x).nunique() == 1
    assert predictors(fit) == []


@pytest.mark.parametrize("method", GRIDS)
def test_saved_fit_keeps_surrogates(method, tmp_path):
    fit = train_once("HouseVotes84", method, **({"keepX": True} if method == "treebag" else {}))
    save(fit, tmp_path / "fit")
    loaded, x = load(tmp_path / "fit"), load_xy("HouseVotes84", complete=False)[0]
    pd.testing.assert_frame_equal(loaded.predict(x, type="prob"), fit.predict(x, type="prob"))
    assert str(loaded.finalModel) == str(fit.finalModel)


def test_predict_rejects_a_tree_with_invalid_indices():
    fit = train_once("iris")
    fit.finalModel.tree.splits["column"][0] = 4
    with pytest.raises(ValueError, match="indices out of range for 4 predictors"):
        fit.predict(data("iris"))


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("rpart", {"control": {"minsplt": 2}}, "minsplit"),
        ("rpart", {"control": 5}, "dict"),
        ("rpart", {"maxdepth": 31}, "at most 30"),
        ("rpart2", {"maxdepth": 3}, "grid"),
        ("rpart", {"parms": {"split": "entropy"}}, "information"),
        ("rpart", {"parms": {"prior": [0.5, 0.6]}}, "sum to 1"),
        ("rpart", {"parms": {"loss": [[1, 1], [1, 0]]}}, "diagonal"),
        ("rpart", {"parms": {"loss": [0, 1, 1]}}, "2 × 2"),
        ("treebag", {"nbagg": 0}, "nbagg"),
        ("treebag", {"nbagg": 5, "coob": True}, "at least 10"),
        ("treebag", {"weights": np.ones(208)}, "weights"),
        ("ada", {"type": "gentel"}, "gentle"),
        ("ada", {"bag_frac": 2}, "bag_frac"),
    ],
)
def test_invalid_argument_raises(method, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train_once("Sonar", method, **arguments)


def test_factor_with_too_many_levels_raises():
    homes = data("Sacramento")
    with pytest.raises(ValueError, match=r"'zip'.*formula"):
        train(homes[["zip", "sqft"]], homes["type"], "rpart")


def test_bagImpute_changes_only_missing_numeric_values():
    air = data("airquality")
    air = air.assign(day=pd.date_range("1973-05-01", periods=len(air)), hot=air["Temp"] > 80)
    imputer, newdata = (
        preProcess(air, "bagImpute"),
        air.assign(day=air["day"] + pd.Timedelta(days=365)),
    )
    filled = imputer.predict(newdata)
    assert filled.notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(air.isna()), newdata, check_dtype=False)


def test_bagImpute_without_complete_rows_raises():
    with pytest.raises(ValueError, match="complete rows"):
        preProcess(pd.DataFrame({"a": [1, np.nan], "b": [np.nan, 2]}), "bagImpute")
