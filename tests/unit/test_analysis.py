import math
import pickle
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import caretpy as cp
from caretpy import filterVarImp, resamples, set_seed, train, trainControl, varImp
from caretpy.rcompat.inference import run_t_test
from tests.support.cases import load_xy


def fit_model(method="knn", seed=1, name="iris", scheme="cv", **control):
    folds = {"number": 3} if scheme == "cv" else {}
    return train(
        *load_xy(name), method, trControl=trainControl(scheme, **folds, **control), seed=seed
    )


@pytest.fixture(scope="module")
def fits():
    return {"<knn>": fit_model(), "pls": fit_model("pls")}


def test_results_pickle_and_escape_their_names(fits):
    collected = resamples(fits)
    test, importance = cp.compare_models(*fits.values()), varImp(fits["pls"])
    for result in (
        collected,
        collected.summary(),
        collected.diff(),
        collected.diff().summary(),
        test,
        importance,
    ):
        assert "<knn>" not in result._repr_html_()
        assert result is test or "<table" in result._repr_html_()
        assert repr(pickle.loads(pickle.dumps(result))) == str(result)


def test_unnamed_fits_are_numbered(fits):
    assert resamples(list(fits.values())).models == ["Model1", "Model2"]
    assert resamples(fits, modelNames=["a", "b"]).values.columns[1] == "a~Accuracy"


def test_a_selection_is_compared_at_its_best_size(fits):
    fit = fits["pls"]
    sizes = pd.concat([fit.resample.assign(Variables=2), fit.resample.assign(Variables=4, Kappa=0)])
    control = cp.rfeControl(cp.ldaFuncs, method="cv", number=2)
    selection = replace(
        cp.rfe("Species ~ .", data=cp.data("iris"), sizes=2, rfeControl=control, seed=1),
        resample=sizes[::-1],
        perfNames=fit.perfNames,
        control=fit.control,
        optsize=2,
    )
    differences = resamples([fit, selection]).diff()
    assert not differences.difs["Kappa"].to_numpy().any()
    assert differences.summary().table["Kappa"].iloc[1, 0] == "NA"


def test_only_shared_metrics_are_kept(fits):
    with pytest.warns(UserWarning, match="MCC"):
        collected = resamples([fits["pls"], fit_model(summaryFunction=cp.averagedSummary)])
    assert collected.metrics == ["Accuracy", "Kappa"]


def test_mismatch_in_a_later_resample_raises(fits):
    index = dict(fits["pls"].control.index)
    index["Fold3"] = index["Fold3"][1:]
    with pytest.raises(ValueError, match="different resamples"):
        resamples([fits["pls"], fit_model(index=index)])


def test_diff_accepts_a_custom_test(fits):
    def by_sign(differences, conf_level, p):
        return SimpleNamespace(estimate=np.median(differences), p_value=p)

    collected = resamples(fits)
    numbers = collected.diff(test=by_sign, p=0.25).summary().numbers["Kappa"]
    assert numbers.iloc[1, 0] == 0.25
    assert numbers.iloc[0, 1] == collected.diff().difs["Kappa"].iloc[:, 0].median()


def test_corrected_variance():
    x = np.array([0.02, 0.05, 0.01, 0.04, -0.01])
    t = x.mean() / math.sqrt(x.var(ddof=1) * (1 / 5 + 1 / 4))
    assert run_t_test(x, correction=1 / 4).p_value == pytest.approx(2 * stats.t.sf(t, 4))
    assert math.isnan(run_t_test([0.1, 0.1, 0.1]).p_value)


def test_printing_tied_importances_preserves_generator_state(fits):
    importance = varImp(fit_model(seed=None))
    set_seed(3)
    assert str(importance) == str(importance)
    drawn = cp.runif(1)
    set_seed(3)
    assert drawn == cp.runif(1)
    assert "only 2 most" in importance.to_text(top=2)


def test_the_filter_scores_a_class_by_the_pairs_that_include_it():
    x, y = load_xy("Vehicle")
    areas = {}
    for pair in combinations(y.cat.categories, 2):
        area = roc_auc_score(y[y.isin(pair)] == pair[0], x["Comp"][y.isin(pair)])
        areas[pair] = max(area, 1 - area)
    expected = [max(areas[pair] for pair in areas if label in pair) for label in y.cat.categories]
    assert filterVarImp(x, y).loc["Comp"].tolist() == pytest.approx(expected)
    with cp.emulate(caret="7.0-1"):
        assert filterVarImp(x, y, all_pairs=True).loc["Comp"].tolist() == pytest.approx(expected)
        old_scores = filterVarImp(x, y)
    assert filterVarImp(x, y, all_pairs=False).to_numpy() == pytest.approx(old_scores.to_numpy())
    assert old_scores.loc["Comp"].tolist() != pytest.approx(expected)


def test_filter_scores_are_independent_of_batch_size(monkeypatch):
    x, y = load_xy("Sonar")
    unbatched = filterVarImp(x, y)
    monkeypatch.setattr("caretpy.analysis.filters._BATCH_CELLS", 3000)
    assert filterVarImp(x, y).equals(unbatched)


@pytest.mark.parametrize("nonpara", [False, True])
def test_filter_scores_constant_missing_and_text_columns(nonpara):
    y = np.arange(12.0) ** 1.5
    x = pd.DataFrame({"PC(16:0)": np.sin(y), 3: 0.1, "empty": np.nan, "text": list("abc") * 4})
    scores = filterVarImp(x, y, nonpara)["Overall"]
    assert scores.isna().to_dict() == {"PC(16:0)": False, 3: True, "empty": True, "text": False}
    assert scores["text"] == filterVarImp(np.arange(12) % 3, y, nonpara).iloc[0, 0]


def test_thresholder_pools_leave_one_out():
    fit = fit_model("pls", name="Sonar", scheme="LOOCV", classProbs=True)
    accuracy = cp.thresholder(fit, 0.5)["Accuracy"].item()
    assert accuracy == cp.getTrainPerf(fit)["TrainAccuracy"].item()


def test_extraction_keeps_incomplete_rows(fits, capsys):
    x, y = load_xy("iris")
    x = x.head(3).mask(np.eye(3, 4, -1, dtype=bool) & (np.arange(4) == 0))
    rows = cp.extractProb(fits, x, y.head(3).tolist(), verbose=True).query("dataType == 'Test'")
    assert rows["pred"].isna().tolist() == [False, True, False] * 2
    assert "pls : 3 test predictions" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: resamples(fit), "dict or a list"),
        (lambda fit: resamples([fit]), "at least two"),
        (lambda fit: resamples([fit, 3]), "'Model2' is a int"),
        (lambda fit: resamples([fit, fit], ["a", "a"]), "different names"),
        (lambda fit: resamples([fit, fit_model(seed=2)]), "same seed"),
        (lambda fit: resamples([fit, fit_model(scheme="LOOCV")]), "LOOCV"),
        (lambda fit: resamples([fit, fit_model(returnResamp="none")]), "returnResamp"),
        (lambda fit: resamples([fit, fit]).summary("accuracy"), "Did you mean 'Accuracy'"),
        (lambda fit: resamples([fit, fit]).diff(adjustment="sidak"), "`adjustment`"),
        (lambda fit: resamples([fit, fit]).diff(confLevel=95), "`confLevel`"),
        (lambda fit: resamples([fit, fit]).diff("Model1"), "two `models`"),
        (lambda fit: cp.modelCor([fit, fit]), "resamples"),
        (lambda fit: varImp(fit.results), "result of train"),
        (lambda fit: varImp(fit, scaled=False), "scaled"),
        (lambda fit: varImp(fit_model(returnData=False)), "returnData"),
        (lambda fit: filterVarImp(load_xy("iris")[0], load_xy("iris")[1][::-1]), "index"),
        (lambda fit: filterVarImp([[1], [2]], ["a", "a"]), "one class"),
        (lambda fit: cp.thresholder(fit, 0.5), "two classes"),
        (lambda fit: cp.thresholder(fit_model(name="Sonar"), 0.5), "classProbs"),
        (lambda fit: cp.getTrainPerf(fit.update({"ncomp": 4})), "not resampled"),
        (lambda fit: cp.extractPrediction([fit], load_xy("iris")[0]), "`testY`"),
        (lambda fit: cp.extractProb([fit_model(name="mtcars")]), "probabilities"),
    ],
)
def test_invalid_input_raises(call, message, fits):
    with pytest.raises((TypeError, ValueError), match=message):
        call(fits["pls"])


def test_computed_outcome_is_aligned_with_a_sorted_frame():
    p = np.random.default_rng(0).random(100)
    rows = pd.DataFrame({"y": (p > 0.5).astype(int), "p": p}).sort_values("p")
    assert cp.calibration("factor(y) ~ p", rows, class_=1, cuts=2).data["Percent"].tolist() == [
        0,
        100,
    ]


def test_curve_matches_score_columns_to_classes_by_name():
    obs = pd.Series(["inert", "inert", "Toxic", "Toxic"])
    prob = pd.DataFrame({"Toxic": [0.1, 0.2, 0.8, 0.9], "inert": [0.9, 0.8, 0.2, 0.1]})
    for scores in (prob, prob["Toxic"], prob[["Toxic"]], prob["inert"]):
        assert cp.rocCurve(scores, obs)["AUC"][0] == 1
    with pytest.raises(ValueError, match="Name them"):
        cp.rocCurve(prob.to_numpy(), obs)


def test_thresholder_without_saved_candidate_predictions_raises():
    fit = fit_model(name="Sonar", classProbs=True, savePredictions="final")
    with pytest.raises(ValueError, match="not resampled"):
        cp.thresholder(fit.update({"k": 1}), 0.5)


def test_learning_curve_does_not_apply_row_indices_to_shuffled_rows():
    random = np.random.default_rng(1)
    groups = np.repeat(np.arange(60), 5)  # near-copies are adjacent, and their labels are noise
    frame = pd.DataFrame(random.normal(size=(60, 4))[groups] + random.normal(0, 0.01, (300, 4)))
    frame["y"] = random.choice(["p", "q"], 60)[groups]

    def score(control):
        options = {"method": "knn", "tuneGrid": {"k": 1}, "trControl": control, "seed": 1}
        curve = cp.learning_curve_dat(frame, "y", 0.8, verbose=False, **options)
        return curve.query("Data == 'Resampling'")["Accuracy"].mean()

    time_slices = cp.trainControl("timeslice", initialWindow=120, horizon=40, skip=39)
    assert score(time_slices) < 0.75
    with cp.emulate(caret="7.1-0"):
        assert score(time_slices) > 0.85
    with pytest.raises(ValueError, match="each sample has other rows"):
        score(cp.trainControl(index=[range(200)]))
