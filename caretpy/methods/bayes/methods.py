"""Naive Bayes, as the naivebayes package: normal or kernel densities, and tables for factors."""

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.bayes.estimation import estimate_tables
from caretpy.methods.bayes.fitted import NaiveBayes
from caretpy.methods.by_class import read_optional_prior
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.spec import Candidate, FitContext, FormerGrid, Model, OrderBy, Parameter
from caretpy.rcompat import sums
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray

POOLED_DISTRIBUTION = (
    "Where a class had too few values of a predictor, naive_bayes used those of all classes; "
    "caret's predictions are then missing."
)


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"usekernel": usekernel, "laplace": 0.0, "adjust": 1.0} for usekernel in (True, False)]


def _validate_arguments(training: FitContext) -> None:
    read_optional_prior(training)
    if any(candidate["usekernel"] and candidate["adjust"] == 0 for candidate in training.grid):
        raise ValueError("`adjust` multiplies the kernel's bandwidth, so it must be above 0.")


def _fit_naive_bayes(training: FitContext, candidate: Candidate, stream: Stream) -> NaiveBayes:
    def should_pool(is_factor: bool) -> bool:
        fail_if_emulating(POOLED_DISTRIBUTION, training, stream)
        return True

    laplace, usekernel, adjust = candidate["laplace"], candidate["usekernel"], candidate["adjust"]
    return estimate_tables(NaiveBayes, training, laplace, usekernel, adjust, should_pool)


def _get_log_joint(fitted: NaiveBayes, x: Predictors) -> FloatArray:
    return x.shared("log joint", lambda: fitted.compute_log_joint(x.values), key=fitted)


def _predict_classes(
    fitted: NaiveBayes, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    return _get_log_joint(fitted, x).argmax(axis=1)


def _predict_probabilities(
    fitted: NaiveBayes, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    """Compute each posterior from odds against its class, so that it rounds to 0 or 1 as in R."""
    log_joint = _get_log_joint(fitted, x).T
    with np.errstate(all="ignore"):
        odds_against = [sums.compute_sum(np.exp(log_joint - reference)) for reference in log_joint]
        return np.where(fitted.class_priors > 0, 1 / np.column_stack(odds_against), 0.0)


MODELS = [
    Model(
        method="naive_bayes",
        label="Naive Bayes",
        library="naivebayes",
        former_grids=[FormerGrid("6.0-77", {"laplace": 0}, ["fL"])],
        tasks=["classification"],
        parameters=[
            Parameter("laplace", float, "Laplace Correction", low=0),
            Parameter("usekernel", bool, "Distribution Type"),
            Parameter("adjust", float, "Bandwidth Adjustment", low=0),
        ],
        grid=_build_grid,
        fit=_fit_naive_bayes,
        predict=_predict_classes,
        prob=_predict_probabilities,
        sort=OrderBy(["laplace"]),
        share=["adjust"],
        arguments={"prior": None},
        check=_validate_arguments,
        factors="kept",
        takes_missing=True,
        logicals_as_factors=True,
    )
]
