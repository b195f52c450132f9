"""`gafs` and `safs` as workflows: corrections, validation, saving, checkpoints and plots."""

from functools import partial
from unittest.mock import DEFAULT, Mock

import joblib
import numpy as np
import pandas as pd
import pytest

import caretpy as cp
from caretpy.selection import fitness, iterative_objectives, iterative_resampling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CARS = cp.data("mtcars")
X, Y = CARS.drop(columns="mpg"), CARS["mpg"]
IRIS = cp.data("iris")[::2]


def run_gafs(functions=cp.rfGA, control=None, x=X, y=Y, **options):
    options = {"iters": 5, "popSize": 4, "seed": 1, "ntree": 10} | options
    control = cp.gafsControl(functions, **{"number": 3} | (control or {}))
    return cp.gafs(x, y, gafsControl=control, **options)


def run_safs(functions=cp.rfSA, control=None, x=X, y=Y, **options):
    options = {"iters": 8, "seed": 1} | ({} if "method" in options else {"ntree": 10}) | options
    control = cp.safsControl(functions, **{"number": 3} | (control or {}))
    return cp.safs(x, y, safsControl=control, **options)


SEARCHES = {"gafs": (run_gafs, cp.rfGA), "safs": (run_safs, cp.rfSA)}


def assert_same_search(actual, expected):
    for name in ("internal", "external", "results", "variable_differences"):
        pd.testing.assert_frame_equal(
            getattr(actual, name), getattr(expected, name), check_exact=True
        )
    assert str(actual) == str(expected)
    assert actual.end.matches(expected.end)
    pd.testing.assert_series_equal(actual.predict(X), expected.predict(X), check_exact=True)


@pytest.mark.parametrize("name", SEARCHES)
def test_saved_search_loads_whole(name, tmp_path):
    fit = SEARCHES[name][0]()
    cp.save(fit, tmp_path / "search.caretpy")
    loaded = cp.load(tmp_path / "search.caretpy")
    assert_same_search(loaded, fit)
    assert_same_search(cp.update(loaded, 1), cp.update(fit, 1))


def test_save_omits_custom_operators(tmp_path):
    fit = run_gafs(
        cp.rfGA | {"selection": partial(cp.gafs_tourSelection, k=2)}, pmutation=lambda g: 1 / g
    )
    with pytest.warns(UserWarning, match=r"selection|pmutation"):
        cp.save(fit, tmp_path / "search.caretpy")
    assert_same_search(cp.load(tmp_path / "search.caretpy"), fit)


@pytest.mark.parametrize("name", SEARCHES)
def test_result_is_independent_of_the_workers(name):
    run = partial(SEARCHES[name][0], control={"holdout": 0.2})
    with joblib.parallel_config("threading", n_jobs=3):
        parallel = run()
    with joblib.parallel_config("sequential"):
        assert_same_search(run(), parallel)


@pytest.mark.parametrize("name", SEARCHES)
def test_interrupted_search_resumes_to_the_same_result(name, tmp_path, monkeypatch):
    run = partial(SEARCHES[name][0], control={"holdout": 0.2, "allowParallel": False})
    fit_model = Mock(wraps=fitness.call_fit)
    monkeypatch.setattr(fitness, "call_fit", fit_model)
    expected = run()
    fits_per_search = fit_model.call_count // 4
    fit_model.side_effect = [*[DEFAULT] * (2 * fits_per_search + 1), KeyboardInterrupt]
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path)
    for remaining_search_count in (2, 1):
        fit_model.reset_mock(side_effect=True)
        assert_same_search(run(checkpoint=tmp_path), expected)
        assert fit_model.call_count == remaining_search_count * fits_per_search + 1
    with pytest.raises(ValueError, match="other settings"):
        run(checkpoint=tmp_path, iters=6)


@pytest.mark.parametrize("name", SEARCHES)
def test_search_is_the_inner_step_of_nested_train(name):
    def run(x, y):
        return SEARCHES[name][0](x=x, y=y, iters=2, seed=None)

    nested = cp.nestedTrain(X, Y, run, outerControl=cp.trainControl("cv", number=2), seed=1)
    assert nested.resample["RMSE"].lt(Y.std()).all()
    assert nested.resample["Iter"].isin([1, 2]).all()


def test_update_refits_the_subset_of_an_iteration():
    fit = run_safs()
    updated = cp.update(fit, iter=3, x=X, y=Y)
    assert cp.predictors(updated) == X.columns[fit.sa.subsets[2]].tolist()
    assert list(updated.fit.schema.names) == updated.optVariables
    assert updated.resample["Iter"].tolist() == [3] * 3
    assert "Best iteration chosen manually" in str(updated)
    with pytest.raises(ValueError, match="`iter` must be at most 8"):
        cp.update(fit, 9)


def test_resampled_tables_are_those_of_the_selected_iteration():
    fit = run_gafs(x=IRIS.iloc[:, :4], y=IRIS["Species"])
    selected = fit.external[fit.external["Iter"] == fit.optIter]
    values = cp.resamples({"a": fit, "b": fit}).values
    assert values["a~Accuracy"].tolist() == selected["Accuracy"].tolist()
    sizes = list(map(len, fit.control.indexOut.values()))
    accuracy = np.trace(cp.confusionMatrix(fit).table) / 100
    assert accuracy == pytest.approx(np.average(selected["Accuracy"], weights=sizes))


def test_plot_draws_the_mean_of_each_estimate():
    fit = run_safs()
    means = cp.plot(fit).data.pivot(index="Iter", columns="Estimate", values="Mean")
    np.testing.assert_allclose(means["External"], fit.averages["RMSE"])
    np.testing.assert_allclose(means["Internal"], fit.internal.groupby("Iter")["RMSE"].mean())
    assert set(cp.plot(fit, metric="MAE", estimate="external").data["Estimate"]) == {"External"}
    with pytest.raises(ValueError, match="not among the internal scores"):
        cp.plot(fit, metric="MAE")


def test_importance_uses_the_direction_of_the_requested_metric():
    fit = run_safs()
    expected = fit.variable_differences.set_index("Variable")["Rsquared"].dropna()
    assert cp.varImp(fit, metric="Rsquared").index[0] == expected.idxmax()
    with pytest.raises(ValueError, match="differences=True"):
        cp.varImp(run_safs(differences=False))


def test_leave_one_out_pools_the_predictions():
    """caret's RMSE is the mean over single rows, which is the MAE."""
    fit = run_safs(control={"method": "LOOCV"}, iters=2)
    errors = fit.external.pivot(index="Resample", columns="Iter", values="MAE")
    np.testing.assert_allclose(fit.averages["RMSE"], np.sqrt((errors**2).mean()))
    assert fit.differences == [iterative_resampling.LOOCV_POOLED]


def test_leave_one_out_pools_class_probabilities():
    rows = IRIS[IRIS["Species"] != "setosa"][::3]
    control = {"method": "LOOCV", "metric": {"internal": "Accuracy", "external": "ROC"}}
    functions = cp.rfSA | {"fitness_extern": cp.twoClassSummary, "initial": [3]}
    fit = run_safs(functions, control, rows.iloc[:, :4], rows["Species"], iters=1)
    assert fit.averages["ROC"][0] > 0.8


def test_every_search_scores_its_holdout_rows():
    overlaps = []

    def compute_fitness(model, x, y, maximize, p):
        overlaps.append(np.isin(y, model.finalModel.outcome).any())
        return cp.postResample(model.predict(x), y)

    functions = cp.rfSA | {"fitness_intern": compute_fitness}
    fit = run_safs(functions, {"holdout": 0.3, "method": "boot"}, y=np.arange(32.0), iters=2)
    assert overlaps == [False] * 8
    assert iterative_resampling.FINAL_HOLDOUT in fit.differences


def test_external_fitness_gets_the_subset_size():
    def summarize(data, lev, model):
        return {**cp.defaultSummary(data), "Predictors": data["Size"].max()}

    fit = run_safs(cp.rfSA | {"fitness_extern": summarize})
    assert fit.external["Predictors"].tolist() == fit.internal["Size"].tolist()
    assert fit.differences == [fitness.SIZE_CORRECTED]


def test_direction_follows_the_metric_in_any_key_order():
    fit = run_safs(control={"metric": {"external": "RMSE", "internal": "Rsquared"}})
    assert fit.control.maximize == {"internal": True, "external": False}
    assert fit.differences == [iterative_objectives.DIRECTION_CORRECTED]


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_treebag_fitness_is_the_out_of_bag_score_of_the_ensemble(is_wrapped):
    functions = cp.treebagSA | {"initial": [0, 4]}
    if is_wrapped:
        functions["fitness_intern"] = lambda model, *_: cp.treebagSA["fitness_intern"](model)
    fit = run_safs(functions, {"seeds": [1, 2, 3, 4]}, iters=1, method="treebag")
    cp.set_seed(4)
    cp.runif(1)  # the search's acceptance threshold
    model = cp.treebagSA["fit"](X.iloc[:, [0, 4]], Y, coob=True)
    assert fit.sa.internal["RMSE"][0] == pytest.approx(model.err, rel=1e-12)
    assert "those of the ensemble" in fit.differences[0]


def test_elite_may_exceed_the_distinct_individuals():
    fit = run_gafs(x=X[["wt"]], elite=3)
    assert fit.optVariables == ["wt"]


def fail_if_fitted(*arguments, **dots):
    raise AssertionError("A model was fitted.")


@pytest.mark.parametrize(
    ("name", "control", "options", "message"),
    [
        ("gafs", {}, {"popSize": 10**12}, r"1,000,000,000,000 individuals .* 160.0 TB"),
        ("safs", {}, {"iters": 10**12}, r"1,000,000,000,000 iterations .* 610.0 TB"),
        ("gafs", {}, {"popSize": 1}, "`popSize` must be at least 2"),
        ("gafs", {}, {"elite": 5}, "`elite` must be at most 4"),
        ("gafs", {}, {"pmutation": 2}, "`pmutation` must be at most 1"),
        ("gafs", {}, {"suggestions": [1, 0]}, r"`suggestions` must have the shape \(1, 10\)"),
        ("gafs", {}, {"suggestions": [2] * 10}, "only 0 and 1"),
        ("gafs", {}, {"suggestions": np.ones((5, 10))}, "`popSize` is 4"),
        ("gafs", {"method": "boot"}, {}, "'Resample1' repeats rows"),
        ("gafs", {"method": "boot632"}, {}, "`method`"),
        ("gafs", {"seeds": [1, 2, 3]}, {}, "at least 4 integers"),
        ("safs", {"holdout": 1}, {}, "`holdout` must be less than 1"),
        ("safs", {"improve": 1}, {}, "`improve` must be at least 2"),
        ("safs", {"metric": "RMSE"}, {}, "'internal' and 'external'"),
        ("safs", {"metric": {"internal": "MAE", "external": "MAE"}}, {}, "internal `metric` 'MAE'"),
        (
            "safs",
            {"metric": {"internal": "D", "external": "MAE"}},
            {},
            "direction of the metric 'D'",
        ),
    ],
)
def test_bad_input_raises_before_any_fit(name, control, options, message):
    run, functions = SEARCHES[name]
    with pytest.raises(ValueError, match=message):
        run(functions | {"fit": fail_if_fitted}, control, **options)


def test_bad_function_sets_raise():
    with pytest.raises(TypeError, match="no function for 'selection'"):
        cp.gafsControl(cp.rfSA)
    with pytest.raises(ValueError, match="`initial` must be distinct column indices from 0 to 9"):
        run_safs(cp.rfSA | {"initial": [1, 10]})
    with pytest.raises(RuntimeError, match=r"gafs failed on .* `mutation` must have the shape"):
        run_gafs(cp.rfGA | {"mutation": lambda population, parent: [1]}, pmutation=1)
