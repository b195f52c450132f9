"""Noise tables, resampling schemes and workflows for the leakage suite."""

from functools import partial

import numpy as np
import pandas as pd

import caretpy as cp

CLASS_PROPORTIONS = (
    0.2,
    0.2,
    0.2,
    0.15,
    0.15,
    0.1,
)  # unequal, so that the samplers change the rows
BOOTSTRAPS = ("boot", "boot632", "optimism_boot", "boot_all")
LEAVE_ONE_OUT = ("LOOCV", "loocv")
OUTER_SCHEMES = (*BOOTSTRAPS, "index", "cv", "repeatedcv", "LGOCV", "timeslice", *LEAVE_ONE_OUT)
INNER_SCHEMES = (*OUTER_SCHEMES, "oob", "none")
NEAREST_NEIGHBOUR = {"method": "knn", "tuneGrid": {"k": [1]}}
FOREST = {"method": "rf", "tuneGrid": {"mtry": [1]}, "ntree": 20}


def up_sample(x, y):
    return cp.upSample(x, y, list=True)


SAMPLERS = {"none": None, "down": "down", "up": "up", "custom": up_sample}


def make_noise(row_count, seed, column_count=2):
    """Return normal predictors, and classes that are independent of them."""
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(row_count, column_count))).add_prefix("x")
    labels = np.repeat(
        list("abcdef"), [round(proportion * row_count) for proportion in CLASS_PROPORTIONS]
    )
    return x, pd.Series(generator.permutation(labels), dtype="category", name="y")


def build_control_arguments(scheme, row_count):
    """Return the control arguments of `scheme`. Each holds out at least half the rows overall."""
    if scheme == "index":  # three folds, whose training rows each occur twice
        rows = np.arange(row_count)
        return {"index": [np.tile(rows[rows % 3 != fold], 2) for fold in range(3)]}
    if scheme == "timeslice":
        size = row_count // 6
        return {"method": scheme, "initialWindow": size, "horizon": size, "skip": size - 1}
    options = {"repeatedcv": {"number": 2, "repeats": 2}, "LGOCV": {"number": 2, "p": 0.5}}
    return {"method": scheme, **options.get(scheme, {"number": 3})}


def build_train_arguments(scheme, sampler, row_count):
    """Return `train`'s arguments for a single candidate of a learner that interpolates."""
    control = cp.trainControl(
        **build_control_arguments(scheme, row_count), sampling=SAMPLERS[sampler]
    )
    return {**(FOREST if scheme == "oob" else NEAREST_NEIGHBOUR), "trControl": control}


def compute_held_out_accuracy(result):
    """Return the accuracy on held-out rows alone, without a bootstrap's apparent part."""
    table = result.results if result.resample is None else result.resample
    return table["Accuracy"].mean()


def run_nested_train(x, y, outer, **arguments):
    return cp.nestedTrain(x, y, outerControl=cp.trainControl(**outer), **arguments)


def run_nested_study(x, y, outer, method, **arguments):
    study = cp.nestedStudy(x, y, method, outerControl=cp.trainControl(**outer), **arguments)
    return study["all", method]


def drop_time_window_arguments(outer):
    """The controls of caret's selectors lack the window arguments; let them raise on `method`."""
    return {"method": "timeslice"} if outer.get("method") == "timeslice" else outer


def run_rfe(x, y, outer, functions=cp.caretFuncs, **arguments):
    control = cp.rfeControl(functions, returnResamp="all", **drop_time_window_arguments(outer))
    return cp.rfe(x, y, sizes=1, rfeControl=control, **arguments)


def run_sbf(x, y, outer, **arguments):
    functions = cp.caretSBF | {"filter": lambda score, x, y: score == score.min()}
    return cp.sbf(x, y, cp.sbfControl(functions, **drop_time_window_arguments(outer)), **arguments)


def run_gafs(x, y, outer, functions=cp.caretGA, **arguments):
    control = cp.gafsControl(functions, **drop_time_window_arguments(outer))
    return cp.gafs(x, y, **{"iters": 1, "popSize": 2, "gafsControl": control} | arguments)


def run_safs(x, y, outer, functions=cp.caretSA, **arguments):
    control = cp.safsControl(functions, **drop_time_window_arguments(outer))
    return cp.safs(x, y, **{"iters": 1, "safsControl": control} | arguments)


def run_search(select, x, y, outer, **arguments):
    return select(x, y, outerControl=cp.trainControl(**outer), **arguments)


SEARCHES = {
    "forwardSelection": partial(run_search, cp.forwardSelection, sizes=1),
    "backwardSelection": partial(run_search, cp.backwardSelection, sizes=1),
    "exhaustiveSelection": partial(run_search, cp.exhaustiveSelection, sizes=1),
    "varianceSelection": partial(run_search, cp.varianceSelection),
    "importanceSelection": partial(
        run_search, cp.importanceSelection, size=1, rankerArgs={"ntree": 3}
    ),
}
ITERATIVE_SEARCHES = {"gafs": run_gafs, "safs": run_safs}
WORKFLOWS = {
    "nestedTrain": run_nested_train,
    "nestedStudy": run_nested_study,
    "rfe": run_rfe,
    "sbf": run_sbf,
    **SEARCHES,
    **ITERATIVE_SEARCHES,
}
