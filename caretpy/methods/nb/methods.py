"""The `Model` record of nb: its grid, fitting and prediction."""

from functools import partial

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.bayes.estimation import estimate_tables
from caretpy.methods.by_class import read_optional_prior
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.nb.fitted import KlarNaiveBayes
from caretpy.methods.nb.kernels import normalize_exponentials
from caretpy.methods.probabilities import softmax
from caretpy.methods.spec import (
    Candidate,
    FitContext,
    FormerGrid,
    Model,
    OrderByFirstColumn,
    Parameter,
)
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list

POOLED_DISTRIBUTION = (
    "Where a class had too few values of a predictor, nb used those of all classes; "
    "klaR fails, or gives no probabilities."
)
MISSING_VALUES = "nb skipped the missing values of numeric predictors, on which klaR fails."
UNDERFLOW = "nb computed probabilities from log likelihoods; klaR's underflow, and are missing."


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"usekernel": usekernel, "fL": 0.0, "adjust": 1.0} for usekernel in (True, False)]


def _validate_arguments(training: FitContext) -> None:
    read_optional_prior(training)


def _should_pool(training: FitContext, stream: Stream, is_factor: bool) -> bool:
    if is_factor:
        return not should_reproduce_bug(POOLED_DISTRIBUTION, training, stream)
    fail_if_emulating(POOLED_DISTRIBUTION, training, stream, "klaR")
    return True


def _fit_nb(training: FitContext, candidate: Candidate, stream: Stream) -> KlarNaiveBayes:
    x, usekernel, adjust = training.x, candidate["usekernel"], candidate["adjust"]
    numeric_columns = [j for j in range(len(x.names)) if j not in x.factors]
    # Grids often cross `adjust` = 0 with other values, so only this candidate fails, as in caret.
    if usekernel and adjust == 0 and numeric_columns:
        raise ValueError("`adjust` multiplies the kernel's bandwidth, so it must be above 0.")
    if not x.is_finite and np.isnan(x.values[:, numeric_columns]).any():
        fail_if_emulating(MISSING_VALUES, training, stream, "klaR")
    should_pool = partial(_should_pool, training, stream)
    fitted = estimate_tables(
        KlarNaiveBayes, training, candidate["fL"], usekernel, adjust, should_pool
    )
    has_no_variance = ~(fitted.gaussians.sd > 0).all(axis=0)
    if not usekernel and has_no_variance.any():
        names = [x.names[numeric_columns[j]] for j in np.flatnonzero(has_no_variance)]
        raise ValueError(
            f"The columns {format_quoted_list(names)} have zero variance in at least one class. "
            "Drop them, make them factors, or set `usekernel` to True."
        )
    return fitted.attach_log(training.log)


def _get_log_joint(fitted: KlarNaiveBayes, x: Predictors) -> FloatArray:
    return x.shared("log joint", lambda: fitted.compute_log_joint(x.values), key=fitted)


def _predict_classes(
    fitted: KlarNaiveBayes, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    log_joint = _get_log_joint(fitted, x)
    if not (is_undefined := np.isnan(log_joint)).any():
        return log_joint.argmax(axis=1)
    classes = np.where(is_undefined, -np.inf, log_joint).argmax(axis=1)
    return np.where(is_undefined.all(axis=1), MISSING, classes)


def _predict_probabilities(
    fitted: KlarNaiveBayes, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    log_joint = _get_log_joint(fitted, x)
    return fitted.correct_values(
        normalize_exponentials(log_joint), softmax(log_joint), UNDERFLOW, stream
    )


MODELS = [
    Model(
        method="nb",
        label="Naive Bayes",
        library="klaR",
        former_grids=[FormerGrid("6.0-64", {"adjust": 1})],
        tasks=["classification"],
        parameters=[
            Parameter("fL", float, "Laplace Correction", low=0),
            Parameter("usekernel", bool, "Distribution Type"),
            Parameter("adjust", float, "Bandwidth Adjustment", low=0),
        ],
        grid=_build_grid,
        fit=_fit_nb,
        predict=_predict_classes,
        prob=_predict_probabilities,
        sort=OrderByFirstColumn(),
        share=["adjust"],
        arguments={"prior": None},
        check=_validate_arguments,
        factors="kept",
        takes_missing=True,
        logicals_as_factors=True,
    )
]
