import numpy as np
import pandas as pd
import pytest

from caretpy import data, emulate, train, trainControl, varImp
from caretpy.methods.forest import fitting
from caretpy.methods.forest.settings import STRATA_FOLLOW_ROWS
from tests.support.cases import load_xy

IRIS, CARS = data("iris"), data("mtcars")
X, Y = IRIS.iloc[:, :4], IRIS["Species"]
NO_RESAMPLING = trainControl("none")


def train_forest(x=X, y=Y, mtry=2, **options):
    options = {"ntree": 12, "trControl": NO_RESAMPLING, **options}
    return train(x, y, "rf", tuneGrid={"mtry": mtry}, seed=1, **options)


def get_tree_table(fit):
    model = fit.finalModel
    return pd.concat([model.getTree(k) for k in range(model.ntree)])


def test_constant_predictors_raise_in_classification_and_predict_the_mean_in_regression():
    constant = pd.DataFrame({"a": np.ones(150), "b": np.zeros(150)})
    with pytest.raises(ValueError, match=r"constant \('a', 'b'\)"):
        train_forest(constant)
    predicted = train_forest(constant, X.iloc[:, 0], ntree=200).predict(constant)
    assert np.allclose(predicted, X.iloc[:, 0].mean(), atol=0.03)


def test_unsplittable_samples_raise():
    rare = np.zeros((200_000, 1))
    rare[0] = 1
    with pytest.raises(ValueError, match="No tree could be split"):
        train_forest(rare, np.tile(["a", "b"], 100_000), mtry=1, sampsize=[1, 1], ntree=1)


def test_single_class_samples_raise():
    y = ["rare"] + ["common"] * 4999
    with pytest.raises(ValueError, match="only one class"):
        train_forest(np.arange(5000.0)[:, None], y, mtry=1, sampsize=2)


def test_strata_are_subset_with_each_resample():
    options = {"trControl": trainControl("cv", number=3), "sampsize": [5, 20, 30]}
    by_default, with_strata = train_forest(**options), train_forest(strata=Y, **options)
    assert with_strata.results.equals(by_default.results)
    assert with_strata.differences == [STRATA_FOLLOW_ROWS]


def test_per_class_arguments_may_be_labelled_in_any_order():
    named = {"virginica": 30, "setosa": 5, "versicolor": 20}
    inbag_counts = train_forest(sampsize=named, keep_inbag=True).finalModel.inbag
    assert (pd.DataFrame(inbag_counts).groupby(Y, observed=True).sum().T == [5, 20, 30]).all(
        axis=None
    )
    assert get_tree_table(train_forest(classwt=pd.Series(named))).equals(
        get_tree_table(train_forest(classwt=[5, 20, 30]))
    )


def test_a_resample_that_lacks_a_class_is_fitted_unless_caret_is_emulated():
    control = trainControl("cv", index={"two": np.arange(100), "all": np.arange(0, 150, 2)})
    fit = train_forest(trControl=control)
    assert fit.differences == [fitting.ABSENT_CLASS]
    assert fit.resample["Accuracy"].notna().all()
    with emulate(caret="7.0-1"), pytest.warns(UserWarning):  # noqa: PT030
        assert train_forest(trControl=control).resample["Accuracy"].isna().sum() == 1


def test_mtry_is_rounded_and_capped():
    assert train_forest(mtry=2.5).finalModel.mtry == 2
    with pytest.warns(UserWarning, match="mtry = 9"):
        assert train_forest(mtry=9).finalModel.mtry == 4


def test_get_tree_labels_predictors_and_classes():
    tree = train_forest().finalModel.getTree(3, labelVar=True)
    leaves = tree["status"] == -1
    assert set(tree["split var"][~leaves]) <= set(X.columns)
    assert set(tree["prediction"][leaves]) == set(Y)
    assert tree["split var"][leaves].isna().all()


def test_importance_respects_scale_type_and_class():
    fit = train_forest(importance=True)
    model, compute_importance = fit.finalModel, fit.modelInfo.varImp
    assert compute_importance(model, scale=False).equals(model.importance.iloc[:, :3])
    one_class = varImp(fit, scale=False, type=1, class_="virginica").importance["Overall"]
    assert one_class.tolist() == compute_importance(model)["virginica"].tolist()
    with pytest.raises(ValueError, match="importance=True"):
        varImp(train_forest(), type=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ntree": 0}, "ntree"),
        ({"nodesize": -1}, "nodesize"),
        ({"maxnodes": 1}, "maxnodes"),
        ({"replace": "no"}, "replace"),
        ({"keep_forest": False}, "keep_forest"),
        ({"sampsize": 151}, "only 150 rows"),
        ({"sampsize": [10, 10]}, "each of the classes 'setosa'"),
        ({"sampsize": [10, 10, 51]}, "51 rows of 'virginica'"),
        ({"sampsize": [5, 5], "strata": [1, 2]}, "`strata` has 2 values"),
        ({"classwt": [1, 0, 1]}, "classwt"),
        ({"classwt": {"setosa": 1, "Virginica": 2}}, "Did you mean 'virginica'"),
        ({"cutoff": [0.5, 0.5, 0.5]}, "sum to at most 1"),
        ({"y": X.iloc[:, 0], "sampsize": [5, 5]}, "one number"),
        ({"y": X.iloc[:, 0] * 1e200}, "Rescale"),
        ({"x": X.assign(id=[f"r{i % 54}" for i in range(150)])}, "53 levels, but 'id'"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train_forest(**options)


def test_numeric_outcome_with_few_values_warns():
    with pytest.warns(UserWarning, match="five or fewer"):
        train_forest(CARS[["wt", "hp"]], CARS["cyl"])


def test_regression_above_max_row_count_raises(monkeypatch):
    monkeypatch.setattr("caretpy.methods.forest.settings.MAX_ROW_COUNT", 31)
    with pytest.raises(ValueError, match="up to 31 rows"):
        train(*load_xy("mtcars"), "rf")
