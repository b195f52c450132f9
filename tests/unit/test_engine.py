"""The engine: schedulers, checkpoints of every workflow, and its warnings."""

from dataclasses import replace
from functools import partial

import joblib
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import caretpy as cp
from caretpy.engine import loop
from caretpy.engine.checkpoint import Checkpoint
from caretpy.metrics.result_interface import ResampledResult
from tests.support.cases import load_xy

X, Y = load_xy("iris")
CARS, MPG = load_xy("mtcars")
CV = cp.trainControl("cv", 5)
INNER = cp.trainControl("cv", 2)
KNN = cp.getModelInfo("knn")["knn"]
OWN_MODEL = replace(KNN, method="own", predict=lambda *arguments: KNN.predict(*arguments))


@pytest.fixture
def started_jobs(monkeypatch):
    """The names of the task and the resample of each job that runs."""
    jobs, run_job = [], loop.run_job

    def record_job(task, job):
        jobs.append((task.name, job.resample.name))
        return run_job(task, job)

    monkeypatch.setattr(loop, "run_job", record_job)
    return jobs


def interrupt_after(job_count, run, monkeypatch):
    write = Checkpoint.write

    def write_or_interrupt(self, job, evaluation):
        if job >= job_count:
            raise KeyboardInterrupt
        write(self, job, evaluation)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "write", write_or_interrupt)
        with pytest.raises(KeyboardInterrupt):
            run()


RACE = cp.trainControl("adaptive_boot", 12, adaptive={"min": 3}, savePredictions="all")


def run_race(method, **arguments):
    return cp.train(CARS, MPG, method, trControl=RACE, tuneLength=8, seed=1, **arguments)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("worker_count", [1, 3])
@pytest.mark.parametrize(("method", "options"), [("rf", {"ntree": 10}), ("pls", {}), ("knn", {})])
def test_race_resumes_to_the_same_result_on_any_workers(
    method, options, worker_count, tmp_path, monkeypatch, started_jobs
):
    with joblib.parallel_config(n_jobs=1):
        expected = run_race(method, **options)
    resume = partial(run_race, method, checkpoint=tmp_path, **options)
    with joblib.parallel_config(n_jobs=worker_count):
        interrupt_after(4, resume, monkeypatch)
        started_jobs.clear()
        actual = resume()
    assert {name for _, name in started_jobs} == set(list(actual.control.index)[4:])
    assert actual.results[".B"].nunique() > 1
    assert_frame_equal(actual.results, expected.results, check_exact=True)
    assert_frame_equal(actual.pred, expected.pred, check_exact=True)


@pytest.mark.parametrize("method", ["pls", "knn"])
def test_race_shares_work_among_remaining_candidates(method):
    model, tables = cp.getModelInfo(method)[method], []

    def record_fit(training, candidate, stream):
        tables.append(training.x)
        return model.fit(training, candidate, stream)

    with joblib.parallel_config(n_jobs=1):
        fit = run_race(replace(model, fit=record_fit))
    candidate_counts = [(fit.results[".B"] > index).sum() for index in range(12)]
    fit_counts = [sum(x is shared for x in tables) for shared in dict.fromkeys(tables[:-1])]
    assert fit_counts == (candidate_counts if model.loop is None else [1] * 12)


def test_race_runs_upcoming_resamples_on_idle_workers(monkeypatch):
    job_counts, run_jobs = [], loop.run_jobs

    def record_run(function, shared, jobs, *options):
        job_counts.append(len(jobs))
        return run_jobs(function, shared, jobs, *options)

    monkeypatch.setattr(loop, "run_jobs", record_run)
    control = replace(RACE, adaptive={"min": 3, "alpha": 1e-7})
    with joblib.parallel_config(n_jobs=2):
        cp.train(CARS, MPG, "knn", trControl=control, seed=1)
    assert job_counts == [2] * 6


def run_old_caret(**arguments):
    with cp.emulate(caret="6.0-41"):  # it has no `seeds`
        return cp.train(X, Y, "rf", trControl=CV, ntree=5, **arguments)


def build_rfe_call(functions, options, **control):
    control = cp.rfeControl(functions, number=5, saveDetails=True, **{"method": "cv"} | control)
    return partial(cp.rfe, X, Y, [1, 2], rfeControl=control, **options)


SEARCH = {"outerControl": CV, "trControl": INNER}
CALLS = {
    "train": partial(cp.train, X, Y, "knn", trControl=replace(CV, savePredictions="all")),
    "own model": partial(cp.train, X, Y, OWN_MODEL, trControl=CV),
    "unseeded train": run_old_caret,
    "rfe with draws": build_rfe_call(cp.rfFuncs, {"ntree": 5}),
    "rfe with seeds": build_rfe_call(cp.rfFuncs, {"ntree": 5}, seeds=None),
    "rfe of own model": build_rfe_call(cp.caretFuncs, {"method": OWN_MODEL, "trControl": INNER}),
    "sbf without draws": partial(cp.sbf, CARS, MPG, cp.sbfControl(cp.lmSBF, "cv", number=5)),
    "sbf with draws": partial(cp.sbf, X, Y, cp.sbfControl(cp.rfSBF, "cv", number=5), ntree=5),
    "forward": partial(cp.forwardSelection, X, Y, "lda", 2, **SEARCH),
    "exhaustive": partial(cp.exhaustiveSelection, X.iloc[:, :2], Y, "lda", **SEARCH),
    "importance": partial(cp.importanceSelection, X, Y, "lda", ranker="rpart", **SEARCH),
}


def run_with_global_seed(call, seed=1, **arguments):
    cp.set_seed(seed)
    return call(**arguments), cp.runif(3).tolist()


def assert_same_result(actual, expected):
    assert isinstance(actual, ResampledResult)
    assert str(actual) == str(expected)
    assert actual.selected_predictors == expected.selected_predictors
    for name in ("results", "resample", "resampledCM", "pred", "variables"):
        actual_table, expected_table = (getattr(each, name, None) for each in (actual, expected))
        if isinstance(expected_table, pd.DataFrame):
            assert_frame_equal(actual_table, expected_table, check_exact=True)
        else:
            assert actual_table == expected_table


@pytest.mark.parametrize("name", CALLS)
def test_interrupted_run_resumes_to_same_result_and_generator(
    name, tmp_path, monkeypatch, started_jobs
):
    expected, expected_draws = run_with_global_seed(CALLS[name])
    run = partial(run_with_global_seed, CALLS[name], checkpoint=tmp_path)
    with joblib.parallel_config(n_jobs=1):
        interrupt_after(3, run, monkeypatch)
    for expected_folds in (["Fold4", "Fold5"], []):
        started_jobs.clear()
        with joblib.parallel_config(n_jobs=2):
            actual, draws = run()
        assert_same_result(actual, expected)
        assert draws == expected_draws
        assert sorted(f for task, f in started_jobs if task == expected.method) == expected_folds
    with pytest.raises(ValueError, match="other resamples or seeds"):
        run(seed=2)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("train", {"tuneLength": 4}),
        ("rfe with draws", {"ntree": 6}),
        ("sbf with draws", {"ntree": 6}),
        ("importance", {"size": 1}),
    ],
)
def test_changed_call_raises(name, change, tmp_path):
    CALLS[name](seed=1, checkpoint=tmp_path)
    with pytest.raises(ValueError, match="other settings"):
        CALLS[name](seed=1, checkpoint=tmp_path, **change)


def test_held_out_row_without_prediction_warns():
    x = CARS[["wt", "hp"]].assign(hp=[-1.0, *CARS["hp"][1:]])
    with pytest.warns(UserWarning, match="got no prediction.*BoxCox"):
        cp.train(x, MPG, "lm", "BoxCox", trControl=CV, seed=1)


def test_fit_after_random_sampling_sees_its_submodels():
    model, grid_sizes = cp.getModelInfo("pls")["pls"], set()

    def record_fit(training, candidate, stream):
        grid_sizes.add((training.last, len(training.grid)))
        return model.fit(training, candidate, stream)

    control = cp.trainControl("cv", 3, sampling="down")
    cp.train(X[30:], Y[30:], replace(model, fit=record_fit), trControl=control, seed=1)
    assert grid_sizes == {(False, 3), (True, 1)}


def test_study_ranks_method_with_more_failures_last():
    def fit_unless_first_row_is_held_out(x, y):
        if CARS.index[0] not in x.index:
            raise ValueError("no first row")
        return cp.train(x, y, "lm", trControl=INNER)

    methods = {"unreliable": fit_unless_first_row_is_held_out, "knn": {"tuneGrid": {"k": 11}}}
    with pytest.warns(UserWarning, match="failed on 1 outer"):
        study = cp.nestedStudy(CARS[["wt", "hp"]], MPG, methods, outerControl=CV, seed=1)
    assert study.results["method"].tolist() == ["knn", "null", "unreliable"]
    assert study.results["RMSE"].idxmin() == 2
    assert "ranked last" in str(study)
