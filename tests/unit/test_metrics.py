import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import caretpy as cp
from caretpy import MCC, confusionMatrix, train, trainControl
from caretpy.metrics.scoring import MAXIMIZED_METRICS
from tests.support.cases import load_xy

PRED, OBS = ["no", "Yes", "Yes", "no", "Yes"], ["no", "no", "Yes", "no", "Yes"]
COUNTS = [[2, 0], [1, 2]]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(12))
def test_averages_and_matthews_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    k, n = 2 + seed % 5, rng.integers(4, 40)
    obs, pred = rng.integers(k, size=n), rng.integers(1 + seed % k, size=n)
    truth = pd.Categorical(obs, range(k + 1))
    assert MCC(pred, truth) == pytest.approx(sk.matthews_corrcoef(obs, pred))
    for average in ("macro", "micro", "weighted"):
        actual = [f(pred, truth, average=average) for f in (cp.precision, cp.recall)]
        actual.append(cp.F_meas(pred, truth, beta=2, average=average))
        expected = sk.precision_recall_fscore_support(obs, pred, beta=2, average=average)
        assert actual == pytest.approx(expected[:3])
        assert cp.posPredValue(pred, truth, average=average) == actual[0]
        assert cp.sensitivity(pred, truth, average=average) == actual[1]
    (tn, fp), (fn, _) = sk.multilabel_confusion_matrix(obs, pred).sum(axis=0)
    assert cp.specificity(pred, truth, average="micro") == pytest.approx(tn / (tn + fp))
    assert cp.negPredValue(pred, truth, average="micro") == pytest.approx(tn / (tn + fn))


def test_matthews_does_not_overflow_and_is_undefined_without_rows():
    assert MCC(np.array([[3, 1], [1, 3]]) * 10**10) == pytest.approx(0.5)
    assert math.isnan(MCC([[0, 0], [0, 0]]))


def test_train_tunes_on_an_average():
    control = trainControl("cv", 3, summaryFunction=cp.averagedSummary, savePredictions="final")
    fit = train(*load_xy("Glass"), "knn", metric="Macro_F1", trControl=control, seed=1)
    assert fit.maximize
    assert set(fit.perfNames) <= MAXIMIZED_METRICS
    for name, rows in fit.pred.groupby("Resample"):
        scores = fit.resample.set_index("Resample").loc[name]
        assert scores["Macro_F1"] == pytest.approx(
            sk.f1_score(rows.obs, rows.pred, average="macro")
        )
        assert scores["MCC"] == pytest.approx(sk.matthews_corrcoef(rows.obs, rows.pred))


@pytest.mark.parametrize(
    "make_container",
    [
        list,
        tuple,
        np.array,
        pl.Series,
        pd.DataFrame,
        lambda labels: pd.Series(labels, dtype="string[pyarrow]"),
        lambda labels: pd.Series(labels, [7, 3, 9, 1, 5]),
        lambda labels: pd.Categorical(labels, ["no", "Yes"]),
    ],
)
def test_labels_are_accepted_in_any_container(make_container):
    for pred, obs in [
        (make_container(PRED), make_container(OBS)),
        (PRED, make_container(OBS)),
        (make_container(PRED), OBS),
    ]:
        matrix = confusionMatrix(pred, obs)
        assert (matrix.table.to_numpy().tolist(), matrix.positive) == (COUNTS, "no")


@pytest.mark.parametrize(("first", "second"), [(False, True), (0, 1), (2, 10), ("0", "1")])
def test_label_values_and_types_are_preserved(first, second):
    pred, obs = ([first if label == "no" else second for label in labels] for labels in (PRED, OBS))
    matrix = confusionMatrix([*pred, None], [*obs, first], positive=second)
    assert matrix.table.to_numpy().tolist() == COUNTS
    assert [(label, type(label)) for label in matrix.table] == [
        (x, type(x)) for x in (first, second)
    ]
    assert matrix.byClass["Sensitivity"] == cp.sensitivity(pred, obs, second) == 1
    assert cp.defaultSummary({"pred": pred, "obs": obs}, [first, second])["Accuracy"] == 0.8


def test_categories_are_matched_by_label_and_the_reference_orders_them():
    reordered = pd.Categorical(PRED, ["Yes", "unused", "no"])
    assert confusionMatrix(reordered, pd.Categorical(OBS, ["no", "Yes"])).positive == "no"
    assert confusionMatrix(pd.Categorical(PRED, ["Yes", "no"]), OBS).positive == "Yes"
    assert cp.postResample(reordered, OBS)["Accuracy"] == 0.8
    assert cp.postResample(pd.Categorical([0, 1, 1]), [0, 1, 0])["Accuracy"] == 2 / 3


def test_a_cross_tabulation_may_lack_a_class_or_order_them_differently():
    table = pd.crosstab(pd.Series(list("bba"), name="said"), pd.Series(list("abc"), name="was"))
    matrix = confusionMatrix(table[::-1])
    assert matrix.table.to_numpy().tolist() == [[0, 0, 1], [1, 1, 0], [0, 0, 0]]
    assert matrix.table.index.name == "said"


def test_more_than_fifty_classes_are_counted_from_saved_predictions():
    y = pd.Categorical(np.arange(240) % 60)
    x, grid = np.arange(240)[:, None] % 60, {"k": 1}
    fit = train(x, y, "knn", tuneGrid=grid, trControl=trainControl("cv", 2, savePredictions=True))
    assert np.array_equal(confusionMatrix(fit, "average").table, 2 * np.eye(60))
    with pytest.raises(ValueError, match="savePredictions"):
        confusionMatrix(train(x, y, "knn", tuneGrid=grid, trControl=trainControl("cv", 2)))


def test_results_pickle_and_escape_their_labels():
    for labels in (["<b>", "a"], ["<b>", "a", "c"]):
        matrix = confusionMatrix(labels, labels)
        assert "<table" in matrix._repr_html_()
        assert "<b>" not in matrix._repr_html_()
        assert repr(pickle.loads(pickle.dumps(matrix))) == str(matrix)
    assert "F1" in matrix.to_text(mode="prec_recall")
    assert "Kappa" not in matrix.to_text(printStats=False)


SHUFFLED = pd.Series([1.0, 0.0, 1.0]), pd.Series([1.0, 0.0, 1.0], [2, 0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: confusionMatrix(*SHUFFLED), "index"),
        (lambda: cp.postResample(*SHUFFLED), "index"),
        (lambda: cp.RMSE(*SHUFFLED), "index"),
        (lambda: cp.MAE([1.0], [1.0, 2.0]), "same length"),
        (lambda: cp.RMSE(PRED, OBS), "`pred` holds labels"),
        (lambda: cp.R2([1, 2], [1, 2], "trad"), "traditional"),
        (lambda: confusionMatrix(PRED), "`reference`"),
        (lambda: confusionMatrix([0.2, 0.9], [0, 1]), "probabilities"),
        (lambda: confusionMatrix(["0", "1"], [0, 1]), "same type"),
        (lambda: confusionMatrix(["a", "z"], pd.Categorical(["a", "b"])), "'z'"),
        (lambda: confusionMatrix(["a"], ["a"]), "two classes"),
        (lambda: confusionMatrix([], []), "two classes"),
        (lambda: confusionMatrix(PRED, OBS, positive="yes"), "Did you mean 'Yes'"),
        (lambda: confusionMatrix(PRED, OBS, mode="all"), "`mode`"),
        (lambda: confusionMatrix(PRED, OBS, dnn="rows"), "`dnn`"),
        (lambda: confusionMatrix(PRED, OBS, norm="none"), "`norm`"),
        (lambda: confusionMatrix(PRED, OBS, prevalence=25), "`prevalence`"),
        (lambda: confusionMatrix(np.eye(3), prevalence=[0.2, 0.3, 0.5]), "'A', 'B', 'C'"),
        (lambda: confusionMatrix(np.ones((5, 2)), OBS), "square"),
        (lambda: confusionMatrix([[1, -1], [0, 2]]), "negative"),
        (lambda: confusionMatrix(train(*load_xy("mtcars"), "knn")), "classification"),
        (lambda: cp.recall(list("abc"), list("abc")), "average"),
        (lambda: cp.recall(PRED, OBS, "no", average="macro"), "all classes"),
        (lambda: cp.mnLogLoss({"pred": PRED, "obs": OBS}), "classProbs"),
        (lambda: cp.prSummary({"pred": list("abc"), "obs": list("abc")}), "two classes"),
        (lambda: cp.multiClassSummary({"pred": [1.5], "obs": [2.0]}), "defaultSummary"),
        (lambda: cp.defaultSummary({"obs": OBS}), "'pred'"),
        (lambda: cp.defaultSummary({"pred": PRED, "obs": OBS}, ["no", "yes"]), "`lev`"),
    ],
)
def test_invalid_input_raises(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
