"""SMOTE and ROSE: their errors, and the cases in which caret fails or swaps the classes."""

import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy.runtime.memory import TooLargeError

IRIS = cp.data("iris")
FRAME = IRIS.iloc[75:].assign(Species=lambda frame: frame["Species"].cat.remove_unused_categories())
X, Y = FRAME.iloc[:, :4], FRAME["Species"]  # the first level is the minority
INCOMPLETE = X.assign(gap=[np.nan, *range(74)])


def train_with(sampling, x=X, y=Y, method="lda", **arguments):
    control = cp.trainControl("cv", 3, sampling=sampling, classProbs=True)
    return cp.train(x, y, method, trControl=control, seed=1, **arguments)


@pytest.mark.filterwarnings("ignore:glm.fit")
@pytest.mark.parametrize("method", ["glm", "glmnet", "pls", "multinom"])
def test_rose_keeps_the_labels_that_caret_swaps(method, tmp_path):
    cp.save(train_with("rose", method=method), tmp_path / "fit.caretpy")
    fit = cp.load(tmp_path / "fit.caretpy")
    assert fit.results["Accuracy"].max() > 0.75
    assert "swaps" in fit.differences[0]
    for model in (fit, fit.update(fit.bestTune)):
        assert (model.predict(X) == Y).mean() > 0.75
        assert (model.predict(X, type="prob").idxmax(axis=1) == Y).mean() > 0.75


def test_final_model_has_the_levels_of_the_rose_sample():
    fit = train_with("rose", method="rpart")
    assert fit.finalModel.predict(X, type="class").tolist() == fit.predict(X).tolist()


def test_arguments_by_class_keep_the_order_of_the_outcome():
    fit = train_with("rose", method="rf", ntree=20, cutoff=[0.01, 0.99], tuneLength=1)
    assert (fit.predict(X) == "versicolor").mean() > 0.4
    assert "order of classes" in fit.differences[0]


def test_rose_accepts_equal_classes_unless_emulated():
    sample = cp.ROSE("Species ~ .", IRIS[50:])
    assert sample.data["Species"].nunique() == 2
    assert "equally large" in str(sample)
    with cp.emulate(caret="7.1-0"), pytest.raises(ValueError, match="both classes have 50"):
        cp.ROSE("Species ~ .", IRIS[50:])


def test_rose_copies_text_and_boolean_columns():
    frame = FRAME.assign(
        flag=X["Sepal.Width"] > 3, text=["u", "v", "w"] * 25, Species=Y.astype(str)
    )
    sample = cp.ROSE("Species ~ .", frame, subset=range(60)).data
    assert (set(sample["flag"]), set(sample["text"])) == ({False, True}, {"u", "v", "w"})
    assert list(sample) == list(frame)
    assert len(sample) == 60


@pytest.mark.parametrize("sampler", ["smote", "rose"])
def test_synthetic_rows_have_the_weight_of_their_origin(sampler):
    weights = np.where(Y == "versicolor", 1000, 1)
    fit = train_with(sampler, method="rpart", weights=weights, tuneGrid={"cp": 1})
    assert set(fit.predict(X)) == {"versicolor"}
    assert any("`weights` followed" in note for note in fit.differences)


def test_columns_that_caret_drops_are_kept():
    fit = train_with("smote", X.rename(columns={"Petal.Width": "age.years"}))
    pd.testing.assert_frame_equal(fit.results, train_with("smote").results)
    assert '".y"' in fit.differences[0]


ERRORS = {
    "are factors": lambda: train_with("smote", X.assign(f=Y.astype(str)), method="rpart"),
    "Impute first": lambda: train_with("smote", INCOMPLETE, preProcess="medianImpute"),
    "more than k = 5 rows of the class 'versicolor'": lambda: train_with("smote", X[20:], Y[20:]),
    "ROSE needs two classes": lambda: train_with("rose", IRIS.iloc[:, :4], IRIS["Species"]),
    "not DMwR's": lambda: cp.SMOTE("Species ~ .", FRAME),
    "`var` must hold classes": lambda: cp.SMOTE(X, "Sepal.Width"),
    "one outcome": lambda: cp.ROSE("~ .", FRAME),
    "Petal.Width": lambda: cp.ROSE("Species ~ Petal.Widt", FRAME),
    "1 incomplete rows": lambda: cp.ROSE("y ~ .", INCOMPLETE.assign(y=Y), na_action="fail"),
}


@pytest.mark.parametrize("message", ERRORS)
def test_invalid_call_raises(message):
    with pytest.raises((TypeError, ValueError), match=message):
        ERRORS[message]()


def test_sample_that_exceeds_the_memory_raises():
    with pytest.raises(TooLargeError, match="`N`"):
        cp.ROSE("Species ~ .", FRAME, N=10**12)
    with pytest.raises(TooLargeError, match="`over_ratio`"):
        cp.SMOTE(FRAME, "Species", over_ratio=1e12)
