"""`train` with failing fits, user-supplied functions and parallel workers."""

import pickle
import select
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.naive_bayes import GaussianNB

from caretpy import (
    Model,
    Parameter,
    data,
    emulate,
    oneSE,
    resamples,
    runif,
    sample,
    set_seed,
    tolerance,
    train,
    trainControl,
    update,
    varImp,
)
from caretpy.engine.workers import run_jobs
from caretpy.tuning.search import TrainingError
from tests.support.cases import load_xy

X, Y = load_xy("iris")
CARS, MPG = load_xy("mtcars")
CV = trainControl("cv", number=4)


def test_seed_argument_equals_set_seed_on_private_stream():
    set_seed(5)
    expected = train(X.round(), Y, "knn", trControl=CV, tuneGrid={"k": [2, 4]})
    tie_breaks = expected.predict(X.round())
    set_seed(9)
    with ThreadPoolExecutor(3) as threads:
        fits = threads.map(
            lambda _: train(X.round(), Y, "knn", trControl=CV, tuneGrid={"k": [2, 4]}, seed=5),
            range(3),
        )
    for fit in fits:
        assert_frame_equal(fit.results, expected.results)
        assert fit.predict(X.round()).equals(tie_breaks)
        assert fit.predict(X.round()).equals(tie_breaks)
    next_draw = runif(1)
    set_seed(9)
    assert next_draw == runif(1)


def test_worker_processes_inherit_sample_kind():
    set_seed(1, sample_kind="Rounding")
    control = trainControl(
        "cv", number=4, sampling=lambda x, y: (x.iloc[(r := sample(len(y), 60))], y.iloc[r])
    )
    expected = train(X, Y, "knn", trControl=control, seed=2)
    with joblib.parallel_config("loky", n_jobs=2):
        assert_frame_equal(train(X, Y, "knn", trControl=control, seed=2).results, expected.results)


def build_flaky_model(should_fail):
    """Candidate a=1 has the smaller error. A fit raises when `should_fail(rows, a)` is true."""

    def fit(training, candidate, stream):
        if should_fail(training.rows, candidate["a"]):
            raise ArithmeticError("singular")

    return Model(
        method="flaky",
        parameters=[Parameter("a", int)],
        fit=fit,
        predict=lambda _, x, candidate, stream: x.values[:, 0] + candidate["a"],
    )


def test_candidate_with_more_failures_is_not_selected():
    model = build_flaky_model(lambda row_count, a: a == 1 and 0 not in row_count)
    arguments = {"method": model, "tuneGrid": {"a": [1, 2]}, "trControl": CV, "seed": 1}
    with pytest.warns(UserWarning, match="1 of 8 fits failed.*a=1: ArithmeticError: singular"):
        fit = train(MPG.to_frame(), MPG, **arguments)
    assert fit.bestTune == {"a": 2}
    assert fit.failures[["a", "error"]].to_numpy().tolist() == [[1, "ArithmeticError: singular"]]
    assert "Note: caret would have chosen" in str(fit)
    with emulate(caret="7.0-1"), pytest.warns(UserWarning, match="failed"):
        assert train(MPG.to_frame(), MPG, **arguments).bestTune == {"a": 1}


def test_failure_of_every_fit_raises_with_cause():
    with pytest.raises(
        TrainingError, match="Fold1 with a=1: ArithmeticError: singular"
    ) as exception_info:
        train(CARS, MPG, build_flaky_model(lambda *_: True), tuneGrid={"a": 1}, trControl=CV)
    assert isinstance(exception_info.value.__cause__, ArithmeticError)


def test_custom_metric_requires_maximize():
    def compute_worst_error(data, lev, model):
        return {"worst": (data["obs"] - data["pred"]).abs().max()}

    arguments = {
        "metric": "worst",
        "trControl": trainControl("cv", 4, summaryFunction=compute_worst_error),
    }
    with pytest.raises(ValueError, match="maximize="):
        train(CARS, MPG, "knn", **arguments)
    fit = train(CARS, MPG, "knn", maximize=False, **arguments)
    assert fit.bestTune["k"] == fit.results["k"][fit.results["worst"].idxmin()]


def test_knn_accepts_more_than_500_neighbours():
    x, y = load_xy("Vehicle")
    fit = train(x, x.iloc[:, 0], "knn", tuneGrid={"k": len(y)}, trControl=trainControl("none"))
    np.testing.assert_allclose(fit.predict(x.head(2)), x.iloc[:, 0].mean())


@pytest.mark.parametrize("distance", ["manhattan", "mahalanobis"])
def test_knn_extra_distances_match_sklearn(distance):
    from sklearn.neighbors import KNeighborsRegressor

    x, y = load_xy("gasoline")
    x = x.iloc[:, ::80]
    settings = {"VI": np.linalg.inv(x[:50].cov())} if distance == "mahalanobis" else None
    reference = KNeighborsRegressor(3, metric=distance, metric_params=settings, algorithm="brute")
    fit = train(x[:50], y[:50], "knn", distance=distance, tuneGrid={"k": 3}, trControl=CV)
    np.testing.assert_allclose(fit.predict(x[50:]), reference.fit(x[:50], y[:50]).predict(x[50:]))


def test_ncomp_above_column_count_warns_and_repeats_score():
    with pytest.warns(UserWarning, match="ncomp"):
        fit = train(CARS[["wt", "hp"]], MPG, "pls", tuneGrid={"ncomp": [1, 2, 5]}, trControl=CV)
    assert fit.results["RMSE"][1] == fit.results["RMSE"][2]
    assert fit.bestTune["ncomp"] <= 2


def test_method_accepts_dict_of_caret_functions():
    def fit_means(x, y, wts, param, lev, last, classProbs, power):
        return x.groupby(y, observed=False).mean(), param["weight"], power

    def predict(model, newdata):
        means, weight, power = model
        differences = (newdata.to_numpy()[:, None] - means.to_numpy()) * [weight, 1, 1, 1]
        return means.index[(np.abs(differences) ** power).sum(axis=2).argmin(axis=1)]

    method = {
        "type": "Classification",
        "parameters": ["weight"],
        "grid": lambda x, y, length, search: {"weight": [50, 0]},
        "fit": fit_means,
        "predict": predict,
        "varImp": lambda model: model[0].std(),
    }
    fit = train(X, Y, method, power=2, trControl=CV)
    assert fit.bestTune == {"weight": 0}
    assert (fit.predict(X) == Y).mean() > 0.9
    assert varImp(fit).importance["Overall"].idxmax() == "Petal.Length"


def test_update_refits_and_prints_manual_selection():
    fit = train(CARS, MPG, "knn", trControl=CV)
    updated = update(fit, {"k": 1})
    assert updated.predict(CARS).tolist() == MPG.tolist()
    assert "set manually" in str(updated)
    assert fit.bestTune != updated.bestTune


def test_update_labels_resample_with_previous_best_tune():
    fit = train(CARS, MPG, "knn", trControl=CV)
    updated = update(fit, {"k": 1})
    assert updated.resample.equals(fit.resample.assign(k=fit.bestTune["k"]))
    with pytest.raises(ValueError, match="not resampled"):
        resamples([fit, updated])
    assert resamples([fit, update(fit, fit.bestTune)]).values.notna().all(axis=None)


@pytest.mark.parametrize(("action", "row_count"), [("pass", 3), ("omit", 2), ("exclude", 2)])
def test_predict_keeps_or_drops_incomplete_rows(action, row_count):
    new = CARS.head(3).assign(wt=[np.nan, 2, 3])
    assert len(train(CARS, MPG, "lm", trControl=CV).predict(new, na_action=action)) == row_count


def test_mutating_derived_objects_leaves_fit_and_model_unchanged():
    fit = train(CARS, MPG, "pls", tuneGrid={"ncomp": [3]}, trControl=CV)
    before, grid = fit.predict(), fit.bestTune
    grid["ncomp"] = 1
    updated = update(fit, grid)
    updated.results["RMSE"] = 0.0
    replace(fit.modelInfo, method="custom").arguments["scale"] = True
    assert fit.predict().equals(before)
    assert fit.results["RMSE"][0] > 0
    assert fit.modelInfo.arguments == {"scale": False}


def test_verbose_iter_prints_each_fit(capsys):
    train(CARS, MPG, "knn", tuneGrid={"k": 3}, trControl=trainControl("cv", 2, verboseIter=True))
    lines = capsys.readouterr().out.splitlines()
    assert {"+ Fold1: k=3 ", "- Fold2: k=3 ", "Fitting k = 3 on full training set"} <= set(lines)


def test_html_repr_has_table_and_escapes_labels():
    html = train(X, Y.cat.rename_categories(["<b>", "x", "y"]), "knn", trControl=CV)._repr_html_()
    assert "<table" in html
    assert "<b>" not in html


LONG_RUN_SCRIPT = """
import sys, time
import caretpy
sys.stderr.isatty = lambda: True
slow = caretpy.Model(
    method="slow", fit=lambda *_: time.sleep(0.2), predict=lambda _, x, *__: x.values[:, 0]
)
caretpy.train([[1], [2], [3]], [1, 2, 3], slow, trControl=caretpy.trainControl(number=9999))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_long_run_shows_progress_and_stops_on_sigint():
    with subprocess.Popen(
        [sys.executable, "-c", LONG_RUN_SCRIPT], stderr=subprocess.PIPE
    ) as process:
        stderr, deadline = b"", time.monotonic() + 300
        while b"/9999" not in stderr and process.poll() is None:
            if not select.select([process.stderr], [], [], max(deadline - time.monotonic(), 0))[0]:
                process.kill()
                pytest.fail(f"No progress bar appeared within the timeout: {stderr!r}")
            stderr += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]


def test_mutating_control_leaves_earlier_fits_unchanged():
    control = trainControl("cv", number=3)
    earlier_fit = train(X[30:], Y[30:], "knn", trControl=control, seed=1)
    control.sampling = "up"
    assert "up-sampling" in str(train(X[30:], Y[30:], "knn", trControl=control, seed=1))
    assert earlier_fit.control.sampling is earlier_fit.call.trControl.sampling is None
    with pytest.raises(AttributeError):
        control.samplng = "up"


def test_selection_function_accepts_any_parameter_names():
    def select_ncomp(rule):
        control = trainControl("cv", 4, selectionFunction=rule)
        return train(X, Y, "pls", trControl=control, seed=1).bestTune["ncomp"]

    assert select_ncomp(lambda table, score, is_maximized: 1 if is_maximized else 0) == 2
    assert select_ncomp(partial(tolerance, tol=50)) == 1
    assert tolerance({"ROC": [0.8, 0.89, 0.9]}, "ROC", 2, True) == 1
    with pytest.raises(ValueError, match="needs a standard deviation"):
        train(X, Y, "pls", trControl=trainControl("LOOCV", selectionFunction=oneSE))


FIRST_CLASS = {
    "library": None,
    "loop": None,
    "fit": lambda x, y, *_: y.iloc[0],
    "predict": lambda label, x: [label] * len(x),
}


@pytest.mark.parametrize(
    "override", [{"predict": lambda label, x: [label]}, {"prob": lambda label, x: [[1, 0, 0]]}]
)
def test_wrong_prediction_shape_raises(override):
    control = trainControl("cv", 2, classProbs="prob" in override)
    with pytest.raises(TrainingError, match="returned shape"):
        train(X, Y, FIRST_CLASS | override, trControl=control)


def test_sampling_function_with_missing_classes_raises():
    control = trainControl("cv", 2, sampling=lambda x, y: (x, y.where(y != "setosa")))
    with pytest.raises(TrainingError, match="rows without a class"):
        train(X, Y, "knn", trControl=control)


def test_tuple_in_best_tune_is_one_grid_value():
    model = FIRST_CLASS | {"parameters": "layers"}
    fit = train(X, Y, model, tuneGrid={"layers": [(5, 3)]}, trControl=CV)
    assert train(X, Y, model, tuneGrid=fit.bestTune, trControl=CV).bestTune == {"layers": (5, 3)}


def test_weight_for_unknown_class_raises():
    from sklearn.tree import DecisionTreeClassifier

    with pytest.raises(TrainingError, match="Did you mean 'setosa'"):
        train(X, Y, DecisionTreeClassifier(class_weight={"setos": 5}), trControl=CV)


def test_slow_jobs_run_in_parallel_after_fast_jobs():
    barrier = threading.Barrier(2, timeout=60)

    def run_job(_, job):
        if job >= 4:
            barrier.wait()  # returns only if two jobs are running at once
        return job

    assert list(run_jobs(run_job, None, range(8), worker_count=2)) == list(range(8))


def test_lazy_tables_behave_as_fields():
    fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    copied = pickle.loads(pickle.dumps(fit))
    assert isinstance(vars(copied)["resampledCM"], pd.DataFrame)
    assert copied.resampledCM.equals(fit.resampledCM)
    fit.resample["note"] = "edited"
    assert "note" in fit.resample
    assert "note" not in copied.resample


def test_fit_copies_model_arguments():
    prior = [0.2, 0.3, 0.5]
    fit = train(X, Y, "lda", prior=prior, trControl=CV)
    prior.reverse()
    assert fit.dots == {"prior": [0.2, 0.3, 0.5]}


def test_update_of_dict_raises():
    with pytest.raises(TypeError, match="does not apply to a dict"):
        update({}, {"k": 3})


def test_final_sklearn_estimator_predicts_labels():
    fit = train(X, Y, GaussianNB(), trControl=CV)
    assert fit.finalModel.predict(X.to_numpy()).tolist() == fit.predict(X).tolist()
    assert fit.finalModel.score(X.to_numpy(), Y) == (fit.predict(X) == Y).mean()
