"""Random shapes, methods, resampling, preprocessing and options, against live R.

Each case is seeded by its number. ``CARETPY_RANDOM_CASES=500`` runs more of them, and
``CARETPY_RANDOM_METHODS="knn pls"`` draws only those methods.
"""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from caretpy import emulate, mnLogLoss, multiClassSummary, train, trainControl, twoClassSummary
from caretpy.methods.registry import find_model
from caretpy.parity.suite import MAIN_METHODS
from caretpy.rcompat.emulation import REFERENCE_CARET
from tests.support.cases import assert_same_fit, check_fit
from tests.support.families import get_settings
from tests.support.reference import has_r_packages, list_runnable_methods

CASES = [*range(int(os.environ.get("CARETPY_RANDOM_CASES", "30")))]
METHODS = os.environ.get("CARETPY_RANDOM_METHODS", "").split()
REGRESSION_CASES = (45, 145, 203, 383, 451)  # each exposed a mismatch with R
CASES += [number for number in REGRESSION_CASES if number not in CASES]
STEPS = [
    None,
    None,
    ["center", "scale"],
    ["range"],
    ["nzv", "corr"],
    ["BoxCox", "center"],
    ["YeoJohnson"],
]
STEPS += [["expoTrans", "spatialSign"], ["medianImpute"], ["knnImpute"], ["zv", "pca"]]


@dataclass
class Sampler:
    random: np.random.Generator

    def choose(self, *options):
        return options[self.random.integers(len(options))]

    def draw_bool(self, probability):
        return self.random.random() < probability


def draw_table(sampler, model, steps):
    random, n = sampler.random, sampler.choose(48, 65, 90, 130)
    is_narrow = get_settings(model.method).needs_more_rows_than_columns or "pca" in steps
    values = random.normal(
        size=(n, sampler.choose(2, 3, 4) if is_narrow else sampler.choose(3, 5, 9, 70))
    )
    size = 1 if "expoTrans" in steps else 100  # R fails where the exponential overflows
    signal = values[:, 0] + values[:, 1] ** 2 / 2 + random.normal(size=n)
    x = pd.DataFrame(values).add_prefix("x")
    for name in x.columns[2:]:
        variants = x[name], x[name].round(), np.exp(x[name]) * size, (x[name] > 0) * 1.0
        x[name] = sampler.choose(*variants[: 3 if is_narrow else 4])
    if any("Impute" in step for step in steps):
        x.loc[random.choice(n, 5), "x1"] = np.nan
    if not is_narrow and sampler.draw_bool(0.4):
        x["group"] = pd.Categorical(
            random.permutation(np.resize(list("bCa"), n)), list("bCa"), sampler.draw_bool(0.3)
        )
    if sampler.choose(*sorted(model.tasks)) == "regression":
        return x, pd.Series(signal.round(sampler.choose(1, 8)), name="y")
    is_binary = model.max_classes or n < 65 or not get_settings(model.method).random_multiclass
    class_count = sampler.choose(2, 2 if is_binary else 3)
    if get_settings(model.method).needs_three_overlapping_classes:
        class_count = 3
    labels = ["two", "One", "three"][:class_count]
    cuts = np.quantile(signal, [0, 0.4, 1] if len(labels) == 2 else [0, 0.3, 0.6, 1])
    return x, pd.Series(
        pd.cut(signal, cuts, labels=labels, include_lowest=True, ordered=False), name="y"
    )


def draw_control(sampler, model, y):
    settings = get_settings(model.method)
    schemes = ["cv", "cv", "repeatedcv", "boot", "boot632", "LGOCV", "none", "timeslice"]
    scheme = sampler.choose(
        *schemes,
        *["oob"] * settings.random_oob,
        *["LOOCV"] * (settings.random_loocv and len(y) < 50),
    )
    control = {"method": scheme, "number": 3, "savePredictions": sampler.choose("final", "all")}
    if scheme == "oob":
        del control["savePredictions"]  # R fails on "final"
    control |= {"repeats": 2} if scheme == "repeatedcv" else {}
    control |= (
        {"initialWindow": len(y) - 14, "horizon": 10, "skip": 1} if scheme == "timeslice" else {}
    )
    if scheme not in ("LOOCV", "oob"):
        control["selectionFunction"] = sampler.choose("best", "best", "oneSE")
    if model.method in MAIN_METHODS and sampler.draw_bool(0.2):
        control["search"] = "random"
    if y.dtype != float:
        down = "down" if settings.random_down_sampling else None
        control["sampling"] = sampler.choose(None, None, "up", down)
        if model.prob and scheme != "oob" and sampler.draw_bool(0.6):
            control["classProbs"] = True
            # caret's multiClassSummary needs MLmetrics, which the second R environment lacks.
            multiclass_summary = multiClassSummary if has_r_packages("MLmetrics") else mnLogLoss
            summaries = twoClassSummary if y.nunique() == 2 else multiclass_summary, mnLogLoss
            control |= sampler.choose({}, *({"summaryFunction": summary} for summary in summaries))
    return trainControl(**control)


@pytest.mark.live
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("number", CASES)
def test_random_call(number, r, record_parity):
    sampler = Sampler(np.random.default_rng(number))
    methods = METHODS or [*MAIN_METHODS, *MAIN_METHODS, *list_runnable_methods(r.caret_version)]
    model, steps = find_model(sampler.choose(*methods)), sampler.choose(*STEPS)
    if steps and "pca" in steps and not get_settings(model.method).random_pca:
        steps = None
    if not has_r_packages(model.library):
        pytest.skip(f"{model.method} needs the R package {model.library}")
    x, y = draw_table(sampler, model, steps or [])
    control = draw_control(sampler, model, y)
    arguments = {"method": model.method, "preProcess": steps, "trControl": control, "seed": number}
    settings = get_settings(model.method)
    arguments |= settings.quick_arguments
    if control.method == "none":
        arguments.pop("tuneGrid", None)
        if settings.single_candidate:
            arguments["tuneGrid"] = settings.single_candidate
    elif "tuneGrid" not in arguments:
        arguments["tuneLength"] = 2
    if model.takes_weights and not control.sampling and sampler.draw_bool(0.3):
        arguments["weights"] = sampler.random.integers(1, 4, len(y)).astype(float)
    by_formula = sampler.draw_bool(0.3) or ("group" in x and model.factors != "kept")
    if by_formula and not settings.random_weighted_formula:
        arguments.pop("weights", None)
    data_arguments = ("y ~ .", x.join(y)) if by_formula else (x, y)
    with emulate(caret=r.caret_version):
        fit = train(*data_arguments, **arguments)
    check_fit(fit, x.head(12), r, record_parity)

    if control.method == "oob" and control.sampling and control.sampling.name == "up":
        with pytest.raises(ValueError, match="copies are in the bag"):
            train(*data_arguments, **arguments)
        return
    default_fit = train(*data_arguments, **arguments)
    if not default_fit.differences:
        with emulate(caret=REFERENCE_CARET):
            assert_same_fit(default_fit, train(*data_arguments, **arguments), x.head(12))
