"""The rest of the workflow: preprocessing, formulas, prediction, selection, studies and files."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score

import caretpy
from benchmarks.baselines import build_grid_search
from benchmarks.inputs import describe_input, load_input
from benchmarks.spec import BaselineContext, collect_benchmarks
from benchmarks.timing import Measurement, Timer, time_interleaved, time_python, time_r
from caretpy import train, trainControl

Job = tuple[Callable[[], object], dict[str, Timer]]

NO_RESAMPLING = 'trControl = trainControl("none")'
NESTED_LOOP = """source("r_reference/nested.R")
nested_train(x, y, 1, function(y) createMultiFolds(y, 10, 1),
             apply = function(...) parallel::mclapply(..., mc.cores = 2), method = method,
             tuneGrid = grid, trControl = trainControl("cv", allowParallel = FALSE)%s)"""


def build_preprocessing_job(x, y, steps) -> Job:
    code = "predict(preProcess(x, steps), x)"
    return lambda: caretpy.preProcess(x, steps).predict(x), {
        "caret": partial(time_r, code, x=x, steps=steps)
    }


def build_formula_job(x, y, steps) -> Job:
    code = 'train(y ~ ., frame, method = "pls", preProcess = steps, trControl = trainControl("cv"))'
    frame = x.join(y)
    job = partial(train, "y ~ .", frame, "pls", steps, trControl=trainControl("cv"))
    return job, {"caret": partial(time_r, code, frame=frame, steps=steps)}


def build_loocv_job(x, y) -> Job:
    x, y = x[:1000], y[:1000]
    code = 'train(x, y, method = "knn", trControl = trainControl("LOOCV"))'
    return partial(train, x, y, "knn", trControl=trainControl("LOOCV")), {
        "caret": partial(time_r, code, x=x, y=y)
    }


def build_prediction_job(x, y, method, rows, **dots) -> Job:
    fit = train(x, y, method, trControl=trainControl("none"), seed=1, **dots)
    # Distinct rows, as branch prediction would learn the tree paths of a few repeated ones.
    random = np.random.default_rng(1)
    new = pd.DataFrame({name: random.choice(column, rows) for name, column in x.items()})
    setup = f"""fit <- do.call(train, c(list(x, y, method = method, tuneGrid = grid,
        {NO_RESAMPLING}), dots))
        new <- as.data.frame(lapply(x, sample, rows, replace = TRUE))"""
    variables = {
        "x": x,
        "y": y,
        "method": method,
        "grid": caretpy.expand_grid(fit.bestTune),
        "rows": rows,
        "dots": dots,
    }

    def time_scikit_learn() -> float:
        context = BaselineContext(False, len(x), dots)
        peer = collect_benchmarks()[method].build_baseline(fit.bestTune, context).fit(x, y)
        peer = peer.set_params(n_jobs=2) if rows > 1 and "n_jobs" in peer.get_params() else peer
        return time_python(lambda: peer.predict(new))

    r_timer = partial(time_r, "predict(fit, new)", setup, 20 if rows == 1 else 1, **variables)
    return lambda: fit.predict(new), {"caret": r_timer, "scikit-learn": time_scikit_learn}


def build_importance_job(x, y) -> Job:
    fit = train(x, y, "knn", trControl=trainControl("none"))
    setup = f'fit <- train(x, y, method = "knn", {NO_RESAMPLING})'
    return lambda: caretpy.varImp(fit), {"caret": partial(time_r, "varImp(fit)", setup, x=x, y=y)}


def build_rfe_job(x, y, functions, **dots) -> Job:
    control = caretpy.rfeControl(getattr(caretpy, functions), method="cv", seeds=None)
    code = """do.call(rfe, c(list(x, y, sizes = c(2, 5, 20),
        rfeControl = rfeControl(get(functions), method = "cv", seeds = NULL)), dots))"""
    job = partial(caretpy.rfe, x, y, sizes=[2, 5, 20], rfeControl=control, **dots)
    return job, {"caret": partial(time_r, code, x=x, y=y, functions=functions, dots=dots)}


def build_nested_job(x, y, method, grid, **dots) -> Job:
    """One repeat of the 10 × 10 protocol, with up to 20 candidates."""
    grid, is_classification = caretpy.expand_grid(grid), y.dtype != float
    job = partial(
        caretpy.nestedTrain, x, y, method, tuneGrid=grid, outerControl=trainControl("cv"), **dots
    )
    code = NESTED_LOOP % "".join(f", {name} = {value}" for name, value in dots.items())

    def time_scikit_learn() -> float:
        folds = KFold(10, shuffle=True, random_state=1)
        context = BaselineContext(is_classification, len(x), dots)
        search = build_grid_search(method, grid.to_dict("records"), context, folds, 1)
        arrays = (
            np.ascontiguousarray(x),
            y.cat.codes.to_numpy() if is_classification else y.to_numpy(),
        )
        return time_python(lambda: cross_val_score(search, *arrays, cv=folds, n_jobs=2))

    r_timer = partial(time_r, code, x=x, y=y, method=method, grid=grid)
    return job, {"caret": r_timer, "GridSearchCV": time_scikit_learn}


_DIRECTORY = tempfile.TemporaryDirectory()


def build_reading_job(x, y, is_native: bool) -> Job:
    rds, saved = f"{_DIRECTORY.name}/forest.rds", f"{_DIRECTORY.name}/forest.caretpy"
    setup = f'if (!file.exists(path)) saveRDS(train(x, y, method = "rf", {NO_RESAMPLING}), path)'
    r_timer = partial(time_r, "readRDS(path)", setup, x=x, y=y, path=rds)
    r_timer()
    caretpy.save(train(x, y, "rf", trControl=trainControl("none")), saved)
    return partial(caretpy.load, saved) if is_native else partial(caretpy.readRDS, rds), {
        "R's readRDS": r_timer
    }


def build_command_job(x, y) -> Job:
    """From a cold start to a printed fit, with the default 25 bootstraps."""
    path = f"{_DIRECTORY.name}/table.csv"
    x.join(y).to_csv(path, index=False)
    run = partial(subprocess.run, check=True, capture_output=True)
    command = [
        sys.executable,
        "-m",
        "caretpy.cli",
        "train",
        path,
        "--outcome",
        "y",
        "--method",
        "svmRadial",
    ]
    script = """library(caret); doParallel::registerDoParallel(2)
        train(y ~ ., read.csv(commandArgs(TRUE)), method = "svmRadial")"""
    return partial(run, command), {
        "caret": partial(time_python, partial(run, ["Rscript", "-e", script, path]))
    }


SCALED = ["center", "scale"]
COSTS = 2.0 ** np.arange(-1, 4)
NESTED = {
    "svmRadial": ("small numbers", {"sigma": [0.01, 0.03, 0.1, 0.3], "C": COSTS}, {}),
    "svmPoly": ("small classes", {"degree": [2, 3], "scale": [0.01, 0.1], "C": COSTS / 4}, {}),
    "rf": ("small numbers", {"mtry": range(1, 9)}, {"ntree": 50}),
    "knn": ("descriptors classes", {"k": range(1, 21)}, {}),
    "pls": ("descriptors numbers", {"ncomp": range(1, 21)}, {}),
}
ENTRIES = [
    (
        "preProcess: center, scale, corr",
        "wide numbers",
        partial(build_preprocessing_job, steps=[*SCALED, "corr"]),
        {},
    ),
    (
        "preProcess: YeoJohnson, pca",
        "descriptors numbers",
        partial(build_preprocessing_job, steps=["YeoJohnson", "pca"]),
        {},
    ),
    (
        "formula, nzv, center, scale, pls",
        "wide numbers",
        partial(build_formula_job, steps=["nzv", *SCALED]),
        {"caret": 5},
    ),
    ("LOOCV of knn on 1,000 rows", "large classes", build_loocv_job, {"caret": 5}),
    *(
        (
            f"predict {rows:,} with {method}",
            "small numbers",
            partial(build_prediction_job, method=method, rows=rows, **dots),
            {},
        )
        for method, dots in (("svmRadial", {}), ("rf", {"ntree": 100}), ("knn", {}), ("pls", {}))
        for rows in (1, 1_000_000)
    ),
    ("varImp by filter", "wide classes", build_importance_job, {}),
    ("varImp by filter", "descriptors numbers", build_importance_job, {}),
    (
        "rfe with rfFuncs",
        "descriptors classes",
        partial(build_rfe_job, functions="rfFuncs", ntree=100),
        {"caret": 5},
    ),
    (
        "rfe with lmFuncs",
        "large numbers",
        partial(build_rfe_job, functions="lmFuncs"),
        {"caret": 5},
    ),
    *(
        (
            f"nestedTrain of {method}",
            name,
            partial(build_nested_job, method=method, grid=grid, **dots),
            collect_benchmarks()[method].targets_by_peer,
        )
        for method, (name, grid, dots) in NESTED.items()
    ),
    ("readRDS of a forest", "descriptors numbers", partial(build_reading_job, is_native=False), {}),
    ("load of a forest", "descriptors numbers", partial(build_reading_job, is_native=True), {}),
    ("caretpy train, svmRadial", "descriptors classes", build_command_job, {}),
]


def list_jobs() -> Iterator[tuple[str, partial]]:
    for entry in ENTRIES:
        yield f"{entry[0]} {entry[1]}", partial(measure_job, *entry)


def measure_job(
    subject: str, name: str, build: Callable[..., Job], targets: dict, peers: bool
) -> Measurement:
    job, timers = build(*load_input(name))
    job()  # loads the kernels
    return Measurement(
        subject, describe_input(name), *time_interleaved(job, timers if peers else {}), targets
    )
