"""Whole `train` calls with 10-fold cross-validation: the same folds and grid for every peer."""

import time
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.baselines import build_caret_timer, build_grid_search
from benchmarks.inputs import describe_input, load_input
from benchmarks.spec import BaselineContext, BenchmarkCase, collect_benchmarks
from benchmarks.timing import Measurement, Timer, time_interleaved, time_python
from caretpy import train, trainControl
from caretpy.parity.bridge import get_caret_version
from tests.support.reference import list_runnable_methods


def list_jobs() -> Iterator[tuple[str, partial]]:
    for method, benchmark in collect_benchmarks().items():
        for case in benchmark.cases:
            for input_name in case.inputs:
                yield f"{method} {input_name}", partial(measure_case, method, case, input_name)


def measure_case(method: str, case: BenchmarkCase, input_name: str, peers: bool) -> Measurement:
    benchmark, (x, y) = collect_benchmarks()[method], load_input(input_name)
    x = benchmark.prepare_predictors(x)
    call = partial(train, x, y, method, trControl=trainControl("cv"), seed=1, **case.arguments)
    fit = call(**case.tuning)  # also loads the kernels
    job = partial(call, tuneGrid=fit.grid)  # the peers are given the grid too
    seconds = time_interleaved(job, _build_peers(fit, x, y, case.arguments) if peers else {})
    return Measurement(method, describe_input(input_name), *seconds, benchmark.targets_by_peer)


def _build_peers(fit, x: pd.DataFrame, y: pd.Series, arguments) -> dict[str, Timer]:
    benchmark, timers = collect_benchmarks()[fit.method], {}
    if fit.method in list_runnable_methods(get_caret_version()):
        grid = fit.results[fit.modelInfo.parameter_names]
        timers["caret"] = build_caret_timer(x, y, fit.control.index, fit.method, grid, arguments)
    context = BaselineContext(bool(fit.levels), len(x), arguments)
    timers["GridSearchCV"] = partial(_time_grid_search, fit, x, y, context)
    if benchmark.has_sklearnex_baseline and find_spec("sklearnex"):
        accelerated = context._replace(library="sklearnex")
        timers["sklearnex"] = partial(_time_grid_search, fit, x, y, accelerated)
    return timers | benchmark.build_peers(fit, x, y, arguments)


def _time_grid_search(fit, x: pd.DataFrame, y: pd.Series, context: BaselineContext) -> float:
    """Time ``GridSearchCV`` at its better `n_jobs`. One job can win only in a short search."""
    grid = fit.results[fit.modelInfo.parameter_names].to_dict("records")
    arrays = np.ascontiguousarray(x), y.cat.codes.to_numpy() if fit.levels else y.to_numpy()

    def time_search(n_jobs: int) -> float:
        search = build_grid_search(fit.method, grid, context, fit.control, n_jobs)
        return time_python(lambda: search.fit(*arrays))

    estimator = collect_benchmarks()[fit.method].build_baseline(grid[0], context)
    steps = [step for _, step in getattr(estimator, "steps", ())]
    modules = [type(each).__module__ for each in (estimator, *steps)]
    modules.append("sklearn.model_selection")
    Parallel(2)(delayed(_import_modules)(modules) for _ in range(6))  # worker startup is not timed
    parallel_seconds = time_search(2)
    return min(parallel_seconds, time_search(1)) if parallel_seconds < 2 else parallel_seconds


def _import_modules(modules: list[str]) -> None:
    for name in modules:
        import_module(name)
    time.sleep(0.02)  # so that the other worker receives a task too
