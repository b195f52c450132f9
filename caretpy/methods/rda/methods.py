"""The `Model` record of rda: its grid, fitting and prediction."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.by_class import read_optional_prior
from caretpy.methods.deviations import should_reproduce_bug, warn_if_ineffective
from caretpy.methods.discriminant.fitted import Groups
from caretpy.methods.discriminant.methods import group_by_class
from caretpy.methods.probabilities import expand_to_all_levels, softmax
from caretpy.methods.rda.fitted import Rda
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import validate_bool

ABSENT_CLASS = "rda gave probability 0 to a class absent from its training rows; caret gives none."
SINGLE_ROW = "rda gave the pooled covariance to a class of one row; klaR predicts its last class."
SINGULAR = "rda failed only its candidates with a singular covariance; caret stops with an error."
UNDERFLOW = (
    "rda compared log likelihoods; klaR's underflow or overflow, and it then predicts the last "
    "class, without probabilities."
)
_SEARCH_ARGUMENTS = {"crossval": True, "fold": 10, "train_fraction": 0.5}


class _Moments(NamedTuple):
    groups: Groups
    class_covariances: FloatArray
    pooled_covariance: FloatArray


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        values = make_even_sequence(0, 1, length)
        return [{"gamma": gamma, "lambda": lambda_} for lambda_ in values for gamma in values]
    pairs = zip(stream.runif(length), stream.runif(length), strict=True)
    return [{"gamma": gamma, "lambda": lambda_} for gamma, lambda_ in pairs]


def _expand_uniform_prior(training: FitContext) -> FitContext:
    """klaR reads a `prior` of 1, or of all ones, as equal probabilities."""
    prior, class_count = training.options["prior"], training.y.n_classes
    if np.asarray(prior).dtype.kind in "if" and np.all(np.equal(prior, 1)):
        options = {**training.options, "prior": np.full(class_count, 1 / class_count)}
        return replace(training, options=options)
    return training


def _validate_arguments(training: FitContext) -> None:
    read_optional_prior(_expand_uniform_prior(training))
    for name in ("estimate_error", "output"):
        validate_bool(training.options[name], name)
    warn_if_ineffective(training, _SEARCH_ARGUMENTS, "when the grid gives gamma and lambda")


def _compute_moments(training: FitContext, stream: Stream) -> _Moments:
    groups, rows = group_by_class(_expand_uniform_prior(training))
    class_count, feature_count = groups.centres.shape
    if len(rows) == class_count:
        raise ValueError("rda needs a class with at least 2 training rows, but each has only 1.")
    require_memory(
        8 * (class_count + 1) * feature_count**2,
        f"rda's covariances of {feature_count} predictors in {class_count} classes",
        "Use fewer predictors, or use pam.",
    )
    if class_count < len(groups.levels) and training.class_probs:
        training.log.record_deviation(ABSENT_CLASS)
    covariances = np.empty((class_count, feature_count, feature_count))
    for k, class_rows in enumerate(np.split(rows, np.cumsum(groups.counts)[:-1])):
        np.matmul(class_rows.T, class_rows, out=covariances[k])
    pooled = covariances.sum(axis=0) / (len(rows) - class_count)
    covariances /= np.maximum(groups.counts - 1, 1)[:, None, None]
    if (groups.counts == 1).any():
        if should_reproduce_bug(SINGLE_ROW, training, stream):
            pooled[:] = np.nan
        covariances[groups.counts == 1] = pooled
    return _Moments(groups, covariances, pooled)


def _fit_rda(training: FitContext, candidate: Candidate, stream: Stream) -> Rda:
    moments = training.x.shared("rda moments", lambda: _compute_moments(training, stream))
    fitted = Rda(*moments, candidate["gamma"], candidate["lambda"]).attach_log(training.log)
    try:
        _ = fitted.precisions  # a singular covariance must fail the fit, not a later prediction
    except ValueError:
        if training.class_probs:
            training.log.record_deviation(SINGULAR)
        raise
    if not (training.last and training.options["estimate_error"]):
        return fitted
    groups, observed = fitted.groups, training.y.values
    is_error = _predict_classes(fitted, training.x, candidate, stream) != observed
    class_error_rates = np.bincount(observed, is_error)[groups.codes] / groups.counts
    return replace(fitted, apparent_error=float(groups.prior @ class_error_rates))


def _score_rows(fitted: Rda, values: FloatArray, stream: Stream) -> tuple[IntArray, FloatArray]:
    """Return each row's class index in `fitted.groups`, and its posterior probabilities."""
    distances, prior = fitted.compute_distances(values), fitted.groups.prior
    log_determinants = fitted.precisions.log_determinants
    constant = values.shape[1] * math.log(2 * math.pi)
    with np.errstate(all="ignore"):
        # klaR takes the log of a determinant, and multiplies densities; both can leave the range.
        joint = prior * np.exp(-0.5 * (constant - np.log(np.exp(log_determinants)) + distances))
        r_posterior = joint / compute_sum(joint.T)[:, None]
        correct_posterior = softmax(np.log(prior) + 0.5 * (log_determinants - distances))
    posterior = fitted.correct_values(r_posterior, correct_posterior, UNDERFLOW, stream)
    scores = joint if posterior is r_posterior else posterior
    return len(prior) - 1 - scores[:, ::-1].argmax(axis=1), posterior  # the last maximum wins


def _get_scores(fitted: Rda, x: Predictors, stream: Stream) -> tuple[IntArray, FloatArray]:
    return x.shared("rda scores", lambda: _score_rows(fitted, x.values, stream), key=fitted)


def _predict_classes(fitted: Rda, x: Predictors, candidate: Candidate, stream: Stream) -> IntArray:
    return fitted.groups.codes[_get_scores(fitted, x, stream)[0]]


def _predict_probabilities(
    fitted: Rda, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    groups = fitted.groups
    return expand_to_all_levels(_get_scores(fitted, x, stream)[1], groups.codes, len(groups.levels))


MODELS = [
    Model(
        method="rda",
        label="Regularized Discriminant Analysis",
        library="klaR",
        tasks=["classification"],
        parameters=[
            Parameter("gamma", float, "Gamma", low=0, high=1),
            Parameter("lambda", float, "Lambda", low=0, high=1),
        ],
        grid=_build_grid,
        fit=_fit_rda,
        predict=_predict_classes,
        prob=_predict_probabilities,
        sort=OrderBy(["-lambda", "gamma"]),
        arguments={"prior": None, "estimate_error": True, "output": False, **_SEARCH_ARGUMENTS},
        check=_validate_arguments,
    )
]
