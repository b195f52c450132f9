"""`lda` and `qda`, called directly."""

from typing import Any

import numpy as np

from caretpy.methods.direct import (
    DirectData,
    convert_outcome_to_classes,
    fit_directly,
    format_call,
    read_direct_data,
)
from caretpy.methods.discriminant.fitted import Lda, Qda
from caretpy.methods.discriminant.methods import MODELS, compute_pooled_whitening
from caretpy.methods.probabilities import softmax
from caretpy.methods.spec import FitContext
from caretpy.rcompat.named_list import NamedList
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_bool, validate_choice

_LDA, _QDA = MODELS
_MIN_DETERMINANT_RATIO = 1e-10


def lda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
    tol: float = 1e-4,
    method: str = "moment",
    CV: bool = False,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "omit",
) -> Lda | NamedList:
    """Fit a linear discriminant analysis, as MASS's ``lda`` does.

    Args:
        x, grouping: Numeric predictors and the classes, or a formula and its `data`.
        prior: The classes' probabilities; by default their proportions.
        tol: Directions whose standardised within-class deviation is below it are dropped.
        method: Only "moment" is supported.
        CV: Whether to return the leave-one-out ``class_`` and ``posterior`` instead of a model.

    >>> from caretpy import data, predict
    >>> iris = data("iris")
    >>> int((predict(lda("Species ~ .", iris)).class_ == iris["Species"]).sum())
    147
    """
    training = _read_data(x, grouping, data, formula, subset, na_action, method, CV)
    call = format_call("lda", training, prior=prior, subset=subset)
    model = fit_directly(_LDA, training, {}, {"prior": prior, "tol": tol}, call)
    if not CV:
        return model
    return _classify_held_out(model, training, _compute_held_out_lda(model, training, tol))


def qda(
    x: Any = None,
    grouping: Any = None,
    prior: Any = None,
    method: str = "moment",
    CV: bool = False,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "omit",
) -> Qda | NamedList:
    """Fit a quadratic discriminant analysis, as MASS's ``qda`` does. The arguments are `lda`'s.

    >>> from caretpy import data
    >>> iris = data("iris")
    >>> int((qda("Species ~ .", iris, CV=True).class_ == iris["Species"]).sum())
    146
    """
    training = _read_data(x, grouping, data, formula, subset, na_action, method, CV)
    call = format_call("qda", training, prior=prior, subset=subset)
    model = fit_directly(_QDA, training, {}, {"prior": prior}, call)
    return (
        _classify_held_out(model, training, _compute_held_out_qda(model, training)) if CV else model
    )


def _read_data(
    x: Any, y: Any, data: Any, formula: Any, subset: Any, na_action: str, method: str, CV: bool
) -> DirectData:
    validate_choice(method, "method", ["moment"])
    validate_bool(CV, "CV")
    return convert_outcome_to_classes(
        read_direct_data(x, y, data, formula=formula, subset=subset, na_action=na_action)
    )


def _get_own_cells(model: Lda | Qda, training: DirectData) -> tuple[IntArray, IntArray]:
    """Return the index of each row's own class in a table by (row, group)."""
    return np.arange(len(training.y)), np.searchsorted(model.groups.codes, training.y.values)


def _compute_held_out_lda(model: Lda, training: DirectData, tolerance: float) -> FloatArray:
    """Return half the squared distance of each row from each class, estimated without that row.

    Dropping a row changes the pooled covariance by rank one, so Sherman-Morrison inverts it.
    """
    groups, own = model.groups, _get_own_cells(model, training)
    residuals = training.x.values - groups.centres[own[1]]
    degrees_of_freedom = model.N - len(groups.codes)
    whitening = compute_pooled_whitening(
        FitContext(training.x, training.y),
        residuals[np.argsort(own[1], kind="stable")],
        degrees_of_freedom,
        tolerance,
    )
    residuals, centres = residuals @ whitening, groups.centres @ whitening
    squares, products = np.empty((2, model.N, len(centres)))
    for k, centre in enumerate(centres):
        deviations = residuals + (centres - centre)[own[1]]
        squares[:, k] = np.einsum("ij,ij->i", deviations, deviations)
        products[:, k] = np.einsum("ij,ij->i", deviations, residuals)
    with np.errstate(all="ignore"):  # as in R, a class with one row gives NaN
        inflation = groups.counts[own[1]] / (groups.counts[own[1]] - 1)
        denominators = 1 - inflation / degrees_of_freedom * squares[own]
        distances = squares + (inflation / degrees_of_freedom / denominators)[:, None] * products**2
        distances[own] = squares[own] * inflation**2 / denominators
    return 0.5 * distances * (degrees_of_freedom - 1) / degrees_of_freedom


def _compute_held_out_qda(model: Qda, training: DirectData) -> FloatArray:
    """Return `compute_distances`, with each row's own class estimated without that row."""
    own, distances = _get_own_cells(model, training), model.compute_distances(training.x.values)
    counts, log_determinants = model.groups.counts[own[1]], model.ldet[own[1]]
    squares = 2 * distances[own] - log_determinants
    ratios = np.maximum(1 - counts / (counts - 1) ** 2 * squares, _MIN_DETERMINANT_RATIO)
    rescaling = (counts - 1) / (counts - 2)
    log_determinants += np.log(ratios) + len(model.groups.names) * np.log(rescaling)
    squares *= (counts / (counts - 1)) ** 2 / rescaling / ratios
    distances[own] = 0.5 * (squares + log_determinants)
    return distances


def _classify_held_out(model: Lda | Qda, training: DirectData, distances: FloatArray) -> NamedList:
    with np.errstate(all="ignore"):  # a prior may be 0
        posterior = np.ascontiguousarray(softmax(np.log(model.groups.prior) - distances))
    return model.label_posterior(posterior, training.inputs.rows)
