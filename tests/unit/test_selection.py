import pickle
from dataclasses import replace
from functools import partial
from itertools import chain, combinations

import joblib
import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy import rfe, rfeControl, sbf, sbfControl, trainControl
from caretpy.rcompat.session import get_current_stream
from caretpy.tuning.search import TrainingError
from tests.support.cases import load_xy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CV = {"method": "cv", "number": 3}
CONTROLS = {"outerControl": trainControl(**CV), "trControl": trainControl(**CV)}
SELECTORS = {
    "rfe": partial(rfe, sizes=[1, 2], rfeControl=rfeControl(cp.ldaFuncs, **CV)),
    "sbf": partial(sbf, sbfControl=sbfControl(cp.ldaSBF, **CV)),
    "forward": partial(cp.forwardSelection, method="lda", sizes=[1, 2], **CONTROLS),
    "backward": partial(cp.backwardSelection, method="lda", **CONTROLS),
    "exhaustive": partial(cp.exhaustiveSelection, method="lda", sizes=2, **CONTROLS),
    "variance": partial(cp.varianceSelection, method="lda", threshold=0.3, **CONTROLS),
    "importance": partial(
        cp.importanceSelection, method="lda", rankerArgs={"ntree": 15}, **CONTROLS
    ),
}
parametrize_selectors = pytest.mark.parametrize("select", SELECTORS.values(), ids=list(SELECTORS))


@pytest.fixture(scope="module")
def iris():
    """iris with column names and class labels that R would reject or rewrite."""
    x, y = load_xy("iris")
    x = x.set_axis(["PC(16:0)", 7, "a b", "<b>"], axis=1)
    return x, y.cat.rename_categories([0, "no way", "<i>"])


@pytest.fixture(scope="module")
def mtcars():
    x, y = load_xy("mtcars", "mpg")
    return x[["wt", "hp", "drat", "qsec"]], y


def generate_noise(seed, rows, columns):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x"), pd.Series(["a", "b"] * (rows // 2))


def get_selected_score(fit):
    results = fit.results
    rows = results[results["Variables"] == fit.optsize] if fit.method == "rfe" else results
    return rows[fit.metric].item()


@pytest.mark.parametrize(
    ("name", "columns", "arguments"),
    [
        ("rfe", 300, {"sizes": 5}),
        ("sbf", 300, {}),
        ("forward", 8, {"sizes": 2}),
        ("backward", 5, {"sizes": 3}),
        ("exhaustive", 12, {"sizes": 1}),
        ("variance", 300, {"threshold": 1.6}),
        ("importance", 300, {"size": 5}),
    ],
)
def test_noise_scores_at_chance(name, columns, arguments):
    """Outer scores are unbiased, whereas scores on the rows used for selection are optimistic."""
    outer_scores, biased_scores = [], []
    for seed in range(6):
        x, y = generate_noise(seed, 40, columns)
        fit = SELECTORS[name](x, y, seed=seed, **arguments)
        outer_scores.append(fit.results["Accuracy"][0])  # for rfe, of the requested size
        if name in ("forward", "backward", "exhaustive"):
            biased_scores.append(fit.search["Accuracy"][fit.search["Selected"]].item())
        elif names := fit.update(size=5).optVariables if name == "rfe" else fit.optVariables:
            refit = cp.train(x[names], y, "lda", trControl=trainControl(**CV), seed=1)
            biased_scores.append(refit.results["Accuracy"].item())
    assert abs(np.mean(outer_scores) - 0.5) < 0.08  # 2.5 standard errors of 240 random guesses
    assert name == "variance" or np.mean(biased_scores) > np.mean(outer_scores) + 0.05


@parametrize_selectors
def test_result_predicts_by_column_name_and_supports_generics(select, iris, tmp_path):
    x, y = iris
    before = get_current_stream().copy()
    fit = select(x, y, seed=1)
    assert get_current_stream().matches(before)
    assert get_selected_score(fit) > 0.9
    newdata = x.iloc[::25, ::-1][[name for name in x.columns[::-1] if name in fit.optVariables]]
    assert fit.predict(newdata, type="raw").tolist() == y[::25].tolist()
    prob = cp.predict(fit, newdata, type="prob")
    assert list(prob) == fit.obsLevels == [0, "no way", "<i>"]
    assert prob.index.equals(newdata.index)
    assert np.allclose(fit.predict(x.to_numpy()[::25], type="prob"), prob)
    incomplete = newdata.copy()
    incomplete.iloc[0] = np.nan
    assert fit.predict(incomplete, type="raw").isna().tolist() == [True] + [False] * 5
    with pytest.raises(ValueError, match="lacks the columns"):
        fit.predict(newdata.iloc[:, 1:])

    assert cp.predictors(fit) == fit.optVariables
    selected_in_resamples = fit.variables["var"] if fit.method == "rfe" else chain(*fit.variables)
    assert set(fit.optVariables) & set(selected_in_resamples) <= set(cp.varImp(fit).index)
    assert cp.confusionMatrix(fit, norm="none").table.to_numpy().sum() == len(y)
    compared = cp.resamples({"a": fit, "b": fit})
    assert compared.values["a~Accuracy"].mean() == pytest.approx(get_selected_score(fit))
    assert "<b>" not in fit._repr_html_()

    cp.save(fit, tmp_path / "fit")
    for copy in (cp.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        assert str(copy) == str(fit)
        assert copy.predict(newdata, type="prob").equals(prob)


@parametrize_selectors
def test_a_selector_is_the_inner_step_of_nestedTrain(select, iris):
    x, y = iris
    outer = trainControl("cv", number=2, classProbs=True, summaryFunction=cp.mnLogLoss)
    nested = cp.nestedTrain(x, y, select, outerControl=outer, metric="logLoss", seed=1)
    rows, held_out = (splits[next(iter(splits))] for splits in
                      (nested.control.index, nested.control.indexOut))  # fmt: skip
    direct_fit = select(x.iloc[rows], y.iloc[rows], seed=nested.control.seeds[0][0])
    assert nested.resample["Variables"][0] == direct_fit.bestTune["Variables"]
    expected = direct_fit.predict(x.iloc[held_out], type="prob")
    assert np.allclose(nested.pred[list(expected)][: len(held_out)], expected)


def predict_with_conditional_draw(fitted, x):
    """Draw a random number in some resamples only, and not in the first."""
    return fitted.predict(x) + (cp.runif(1)[0] if len(x) == 3 else 0)


UNEQUAL_SPLITS = [range(4, 32), range(5, 32), range(3, 32), range(6, 32), range(29)]
RUNS = {
    "no draws": partial(rfe, sizes=2, rfeControl=rfeControl(cp.lmFuncs, **CV)),
    "draws": partial(rfe, sizes=2, rfeControl=rfeControl(cp.rfFuncs, **CV), ntree=5),
    "seeds": partial(rfe, sizes=2, rfeControl=rfeControl(cp.rfFuncs, seeds=None, **CV), ntree=5),
    "late draws": partial(
        sbf,
        sbfControl=sbfControl(
            cp.lmSBF | {"pred": predict_with_conditional_draw}, index=UNEQUAL_SPLITS
        ),
    ),
    "search": partial(cp.forwardSelection, method="rf", sizes=1, ntree=3, tuneLength=1, **CONTROLS),
}


@pytest.mark.parametrize("run", RUNS.values(), ids=list(RUNS))
def test_results_are_independent_of_worker_count(run, mtcars):
    fits = []
    for workers in (1, 5):
        with joblib.parallel_config("threading", n_jobs=workers):
            fits.append(run(*mtcars, seed=3))
    assert fits[0].resample.equals(fits[1].resample)
    assert fits[0].end.matches(fits[1].end)
    assert fits[0].predict().equals(fits[1].predict())


def test_search_scores_match_train(mtcars):
    x, y = mtcars
    fits = [
        select(x, y, "lm", sizes=range(1, 5), seed=1, **CONTROLS)
        for select in (cp.forwardSelection, cp.backwardSelection, cp.exhaustiveSelection)
    ]
    seed, control = fits[0].control.seeds[-1][0], CONTROLS["trControl"]
    errors = {
        names: cp.train(x[list(names)], y, "lm", trControl=control, seed=seed).results["RMSE"][0]
        for size in range(1, 5)
        for names in combinations(x, size)
    }
    rules = [
        lambda old, newdata: old < newdata,
        lambda old, newdata: old > newdata,
        lambda old, newdata: True,
    ]
    for fit, is_successor, previous in zip(fits, rules, [set(), {*x, None}, set()], strict=True):
        for size, error, subset in fit.search[["Variables", "RMSE", "subset"]].to_numpy():
            candidate_errors = [
                e for s, e in errors.items() if len(s) == size and is_successor(previous, set(s))
            ]
            assert error == errors[tuple(subset)] == min(candidate_errors)
            previous = set(subset)
        assert errors[tuple(fit.optVariables)] == fit.search["RMSE"].min()


@pytest.mark.parametrize("select", [cp.forwardSelection, cp.backwardSelection])
def test_greedy_search_stops_at_first_step_without_improvement(select):
    x, _ = generate_noise(0, 60, 5)
    y = 3 * x["x1"] - 2 * x["x3"] + np.random.default_rng(1).normal(size=60) / 5
    fit = select(x, y, "lm", seed=1, **CONTROLS)
    assert {"x1", "x3"} <= set(fit.optVariables)
    assert fit.search["Selected"].tolist()[-2:] == [True, False]


def test_variance_and_importance_thresholds_select_expected_columns(mtcars):
    x, y = mtcars
    by_variance = partial(cp.varianceSelection, x.assign(same=0.1), y, "lm", seed=1, **CONTROLS)
    assert by_variance().optVariables == list(x)
    assert by_variance(threshold=1).optVariables == ["hp", "qsec"]
    assert by_variance(threshold=1e9).predict(x).tolist() == pytest.approx([y.mean()] * 32)
    by_importance = partial(cp.importanceSelection, x, y, "lm", ranker="rpart", seed=1, **CONTROLS)
    for arguments, statistic in [({}, np.mean), ({"threshold": "median"}, np.median)]:
        table = by_importance(**arguments).search
        assert table["Selected"].equals(table["Overall"] >= statistic(table["Overall"]))
    assert by_importance(size=1).optVariables == [table["var"][table["Overall"].idxmax()]]


def test_update_refits_another_size(mtcars):
    x, y = mtcars
    fit = rfe(x, y, [1, 2, 3], rfeControl=rfeControl(cp.lmFuncs, returnResamp="all", **CV), seed=1)
    for updated in (cp.update(fit, size=2), cp.update(fit, x, y, 2)):
        assert updated.optVariables == cp.pickVars(fit.variables, 2)
        direct = cp.train(x[updated.optVariables], y, "lm", trControl=trainControl("none"))
        assert np.allclose(updated.predict(x), direct.predict(x))
        assert updated.bestTune == {"Variables": 2}


def test_built_in_functions_can_be_wrapped(mtcars):
    def wrap_function(function):
        return lambda *arguments, **dots: function(*arguments, **dots)

    for selector, control, functions in [
        (partial(rfe, sizes=2), partial(rfeControl, rerank=True), cp.rfFuncs),
        (sbf, sbfControl, cp.rfSBF),
    ]:
        custom_functions = {key: wrap_function(function) for key, function in functions.items()}
        name = "sbfControl" if selector is sbf else "rfeControl"
        a, b = (
            selector(*mtcars, **{name: control(f, **CV)}, ntree=5, seed=1)
            for f in (functions, custom_functions)
        )
        assert str(a) == str(b)
        assert cp.varImp(a.fit).equals(cp.varImp(b.fit))
        assert a.fit.ntree == 5


def test_factors_boot632_and_loocv_work_where_caret_fails():
    x, y = load_xy("Servo")
    fit = rfe(x, y, [1, 2], rfeControl=rfeControl(cp.lmFuncs, **CV), seed=1)
    assert set(fit.variables["var"]) == set(x)
    assert "contrasts" in fit.differences[0]

    x, y = load_xy("iris")
    index = {"index": cp.createResample(y, 3)}
    plain, boot632_fit = (sbf(x, y, sbfControl(cp.ldaSBF, m, **index)) for m in ("boot", "boot632"))
    apparent = (plain.predict(type="raw") == y).mean()
    expected = get_selected_score(plain) + (apparent - get_selected_score(plain)) / np.e
    assert get_selected_score(boot632_fit) == pytest.approx(expected)
    loocv_fit = sbf(x[::5], y[::5], sbfControl(cp.ldaSBF, "LOOCV"))
    assert get_selected_score(loocv_fit) == (loocv_fit.pred["pred"] == loocv_fit.pred["obs"]).mean()
    control = rfeControl(cp.ldaFuncs, method="boot632", number=3, seeds=None, timingSamps=5)
    assert rfe(x, y, 2, rfeControl=control).times["prediction"] > 0


def test_model_without_probabilities_predicts_classes(iris):
    untuned = {"method": "svmLinear", "trControl": trainControl("none")}
    fit = sbf(*iris, sbfControl(**CV), seed=1, **untuned)
    assert (fit.predict() == iris[1]).mean() > 0.9
    with pytest.raises(ValueError, match="no class probabilities"):
        fit.predict(type="prob")


def test_control_is_mutable_as_in_r():
    control = rfeControl(cp.lrFuncs, **CV)
    control.functions["summary"], control.saveDetails = cp.twoClassSummary, True
    x, y = load_xy("Sonar")
    fit = rfe(x.iloc[:, :5], y, 2, "ROC", rfeControl=control)
    assert (fit.perfNames, len(fit.pred)) == (["ROC", "Sens", "Spec"], 2 * len(y))
    assert cp.lrFuncs["summary"] is cp.defaultSummary


def test_fit_failure_names_resample_and_preserves_rng_state(iris):
    x, y = iris
    before = get_current_stream().copy()
    with pytest.raises(TrainingError, match=r"Fold1 with Variables=5: .*constant"):
        SELECTORS["rfe"](x.assign(same=1.0), y)
    assert get_current_stream().matches(before)
    with pytest.warns(UserWarning, match="were skipped"):
        assert "same" not in SELECTORS["forward"](x.assign(same=1.0), y).optVariables


def override_function(key, function):
    return {"rfeControl": rfeControl(cp.ldaFuncs | {key: function}, **CV)}


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("rfe", {"sizes": [0]}, "sizes"),
        ("rfe", {"sizes": [1.5]}, "integer"),
        ("rfe", {"method": "knn"}, "always fit lda, but `method` is 'knn'"),
        ("rfe", {"metric": "RMSE"}, "does not apply"),
        ("rfe", {"rfeControl": trainControl()}, "rfeControl"),
        ("rfe", {"rfeControl": sbfControl()}, "'rank'"),
        ("rfe", {"rfeControl": rfeControl(cp.lmFuncs)}, "does not support classification"),
        ("rfe", {"rfeControl": rfeControl(cp.lrFuncs)}, "at most 2 classes"),
        ("rfe", {"rfeControl": rfeControl(cp.ldaFuncs, seeds=[1, 2])}, "length 26"),
        ("rfe", {"rfeControl": rfeControl(), "weights": [1]}, "weights"),
        ("rfe", override_function("rank", lambda *_: [1]), "'Overall' and 'var'"),
        ("rfe", override_function("pred", lambda *_: [0]), "1 predictions for"),
        ("rfe", override_function("selectSize", lambda *_, **__: 9), "selectSize"),
        ("sbf", {"sbfControl": sbfControl(cp.ldaSBF, seeds=[1])}, "26 integers"),
        ("sbf", {"sbfControl": sbfControl(cp.ldaSBF | {"filter": lambda *_: True})}, "each of"),
        ("forward", {"sizes": 5}, "4 predictors"),
        ("forward", {"trControl": trainControl("none")}, "resampling"),
        ("forward", {"trControl": trainControl(index=[[0, 1]])}, "outerControl"),
        ("backward", {"tuneLenght": 2}, "tuneLength"),
        ("exhaustive", {"sizes": None, "maxSubsets": 14}, "There are 15 subsets"),
        ("variance", {"threshold": -1}, "threshold"),
        ("importance", {"size": 1, "threshold": 1}, "only one"),
        ("importance", {"ranker": "knn"}, "ranker"),
    ],
)
def test_invalid_input_raises(name, arguments, message, iris):
    with pytest.raises((TypeError, ValueError, TrainingError), match=message):
        SELECTORS[name](*iris, **arguments)


def test_oversized_search_raises_with_subset_count():
    with pytest.raises(ValueError, match=r"There are 1\.15e\+602 subsets"):
        cp.exhaustiveSelection(*generate_noise(0, 10, 2000), "knn")


def test_predict_accepts_a_row_as_series():
    x, y = load_xy("mtcars")
    fit = rfe(x, y, sizes=[2], rfeControl=rfeControl(cp.lmFuncs, **CV), seed=1)
    assert fit.predict(x.iloc[0]).tolist() == fit.predict(x.head(1)).tolist()


def test_inner_index_is_remapped_so_groups_do_not_leak():
    random, groups = np.random.default_rng(1), np.repeat(np.arange(30), 4)
    x = pd.DataFrame(random.normal(size=(30, 3))[groups]).add_prefix("x")
    y = random.normal(size=30)[groups]
    cp.set_seed(1)
    inner, errors = trainControl("cv", index=cp.groupKFold(groups, 4)), []

    def pred(fitted, rows):
        errors.append(fitted.results["RMSE"][0])
        return fitted.predict(rows)

    control = rfeControl(cp.caretFuncs | {"pred": pred}, number=3)
    fit = rfe(x, y, [3], rfeControl=control, method="knn", tuneGrid={"k": [1]}, trControl=inner)
    assert min(errors) > 0.8 * y.std()
    assert any("was remapped" in note for note in fit.differences)


def test_strata_are_subset_with_rows_in_a_search():
    x, y = load_xy("iris")
    forest = {"method": "rf", "ntree": 5, "sampsize": [5, 5, 5], "tuneGrid": {"mtry": [1]}}
    select = partial(cp.forwardSelection, x, y, sizes=[1], seed=1, **CONTROLS, **forest)
    assert select(strata=y).resample.equals(select().resample)


def test_overlapping_outer_index_and_indexOut_raises():
    x, y = load_xy("iris")
    overlapping = {"index": [np.arange(150)] * 2, "indexOut": [np.arange(75), np.arange(75, 150)]}
    with pytest.raises(ValueError, match="also holds out"):
        rfe(x, y, [2], rfeControl=rfeControl(cp.ldaFuncs, **overlapping))
    with pytest.raises(ValueError, match="also holds out"):
        cp.forwardSelection(x, y, "lda", outerControl=trainControl(**overlapping))


def test_update_reads_booleans_as_the_first_fit_did():
    x, y = load_xy("iris")
    x = x.iloc[:, :2].assign(long=x.iloc[:, 2] > 4.5)
    fit = rfe(x, y, [2], rfeControl=rfeControl(**CV), method="naive_bayes", seed=1, tuneLength=1)
    assert fit.update(x, y, 3).predict(x, "prob").equals(fit.update(size=3).predict(x, "prob"))


def test_row_indices_with_dropped_rows_raise(mtcars):
    x, y = mtcars
    splits = {"index": [np.arange(20), np.arange(8, 28)]}
    arguments = {"x": x.assign(wt=x["wt"].mask(x.index == x.index[0])), "y": y, "na_action": "omit"}
    calls = [
        partial(rfe, rfeControl=rfeControl(cp.lmFuncs, **splits)),
        partial(rfe, rfeControl=rfeControl(**CV), method="lm", trControl=trainControl(**splits)),
        partial(sbf, sbfControl=sbfControl(cp.lmSBF, indexOut=splits["index"])),
        partial(cp.forwardSelection, method="lm", outerControl=trainControl(**splits)),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="before or after `subset` or `na_action`"):
            call(**arguments)


@pytest.mark.parametrize("scheme", ["boot632", "optimism_boot", "boot_all"])
def test_a_search_estimates_as_train_does_when_it_keeps_every_column(scheme, mtcars):
    outer = trainControl(scheme, index=cp.createResample(mtcars[1], 3))
    fit = cp.varianceSelection(*mtcars, "lm", outerControl=outer, seed=1)
    expected = cp.train(*mtcars, "lm", trControl=outer).results["RMSE"][0]
    assert fit.results["RMSE"][0] == pytest.approx(expected)
    assert f"User-supplied index (3 resamples, {scheme} estimate)" in str(fit)


def test_prediction_bounds_apply_to_outer_predictions(mtcars):
    inner = {"method": "lm", "trControl": trainControl(**CV, predictionBounds=(18, 22)), "seed": 1}
    fits = [
        rfe(*mtcars, 2, rfeControl=rfeControl(saveDetails=True, **CV), **inner),
        sbf(*mtcars, sbfControl(saveDetails=True, **CV), **inner),
        cp.forwardSelection(
            *mtcars, outerControl=trainControl(**CV, savePredictions=True), **inner
        ),
    ]
    for fit in fits:
        assert fit.pred["pred"].agg(["min", "max"]).tolist() == [18, 22]
        assert any("predictionBounds" in note for note in fit.differences)


def test_training_setting_in_outer_control_raises(iris):
    control = rfeControl(cp.ldaFuncs, **CV)
    control.sampling = "up"
    with pytest.raises(ValueError, match="`sampling` is a training setting"):
        rfe(*iris, rfeControl=control)


def test_undefined_outer_scores_and_small_index_warn(mtcars):
    nothing_passes = cp.lmSBF | {"filter": lambda score, x, y: score < 0}
    with pytest.warns(UserWarning, match="Outer resampling of sbf.*'Rsquared'.*predicts one value"):
        sbf(*mtcars, sbfControl(nothing_passes, **CV), seed=1)
    with pytest.warns(UserWarning, match="Outer resampling of rfe.*fewer than two rows"):
        rfe(*mtcars, 2, rfeControl=rfeControl(cp.lmFuncs, method="loocv"))
    with pytest.warns(UserWarning, match="trains on fewer rows"):
        rfe(*mtcars, 2, rfeControl=rfeControl(cp.lmFuncs, index=cp.createFolds(mtcars[1], 3)))


def test_a_size_tolerance_applies_to_the_magnitude_of_a_negative_score():
    results = {"Variables": [1, 2, 3], "Kappa": [-0.5, -0.101, -0.1]}
    assert cp.pickSizeTolerance(results, "Kappa", maximize=True) == 2
    with cp.emulate(caret="7.1-0"):
        assert cp.pickSizeTolerance(results, "Kappa", maximize=True) == 1


def test_update_lists_the_differences_of_the_new_fit():
    x, y = load_xy("iris")
    fit = rfe(x, y, 2, rfeControl=rfeControl(**CV), method="lda", seed=1)
    assert not fit.differences
    inner = trainControl(indexOut=[np.arange(0, 150, 2)])
    updated = replace(fit, dots=fit.dots | {"trControl": inner}).update(size=fit.optsize)
    assert "indexOut" in updated.differences[0]


@pytest.mark.parametrize("scheme", ["cv", "boot"])
def test_strata_are_subset_with_rows_in_an_untuned_forest(scheme):
    x, y = (part.sample(frac=1, random_state=1) for part in load_xy("iris"))
    control = rfeControl(cp.rfFuncs, method=scheme, number=3)
    select = partial(rfe, x, y, 2, rfeControl=control, ntree=5, sampsize=[1, 9, 9], seed=1)
    stratified = select(strata=y)
    assert stratified.variables.equals(select().variables)
    assert any("strata" in note for note in stratified.differences)


def test_a_column_that_preprocessing_removes_is_ranked_last(mtcars):
    x, y = mtcars
    x = x.assign(correlated=x["wt"] + x["drat"] / 100)
    inner = {"method": "knn", "preProcess": "corr", "trControl": trainControl(**CV)}
    with pytest.warns(UserWarning, match="ranked last"):
        fit = rfe(x, y, 4, rfeControl=rfeControl(**CV), seed=1, **inner)
    last = fit.variables.query("Variables == 5").groupby("Resample").tail(1)
    assert set(last["var"]) <= {"wt", "correlated"}
    assert any("corrected filter" in note for note in fit.differences)


parametrize_extreme_scales = pytest.mark.parametrize("scale", [1e160, 1e-170])


@parametrize_extreme_scales
def test_anovaScores_is_invariant_to_extreme_scales(scale, mtcars):
    x, y = mtcars
    classes = np.where(y > y.median(), "high", "low")
    for column in (x["wt"], x["wt"].mask(x["hp"] > 250)):
        actual = [
            cp.anovaScores(column * scale, classes),
            cp.anovaScores(column * scale, y),
            cp.anovaScores(column, y * scale),
        ]
        expected = [cp.anovaScores(column, outcome) for outcome in (classes, y, y)]
        np.testing.assert_allclose(actual, expected, rtol=1e-10)
    with cp.emulate(caret="7.0-1"):
        assert cp.anovaScores(x["wt"] * scale, classes) == 1


@parametrize_extreme_scales
def test_sbf_selects_an_extreme_column_or_raises_with_its_name(scale):
    x, _ = generate_noise(0, 60, 3)
    y, scaled = pd.Series(np.where(x["x1"] > 0, "p", "q")), x.assign(x1=x["x1"] * scale)
    select = partial(sbf, y=y, sbfControl=sbfControl(cp.rfSBF, **CV), ntree=5, seed=1)
    actual, expected = select(scaled), select(x)
    assert "x1" in actual.optVariables
    assert (actual.optVariables, actual.variables) == (expected.optVariables, expected.variables)
    assert any("rescaled" in note for note in actual.differences)
    assert not expected.differences
    with pytest.raises(ValueError, match="'x1' have values of magnitude"):
        SELECTORS["sbf"](scaled, y)


@parametrize_extreme_scales
def test_variance_threshold_applies_at_extreme_scales(scale, mtcars):
    x, y = mtcars
    scaled, model = x.assign(constant=0.1) * scale, {"method": "rpart", "tuneGrid": {"cp": [0.01]}}
    select = partial(cp.varianceSelection, scaled, y, seed=1, **model, **CONTROLS)
    assert select().optVariables == list(x)
    assert select(threshold=1).optVariables == (list(x) if scale > 1 else [])
