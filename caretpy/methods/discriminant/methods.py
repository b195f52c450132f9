"""Linear and quadratic discriminant analysis, as MASS's ``lda`` and ``qda``.

Both find a *whitening*: a linear map of the predictors under which the within-class covariance is
the identity. lda has one for all classes, and qda one for each class.
"""

from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.by_class import read_optional_prior
from caretpy.methods.discriminant.fitted import Discriminant, Groups, Lda, Qda, validate_prior_sum
from caretpy.methods.discriminant.kernels import center_by_class
from caretpy.methods.probabilities import expand_to_all_levels
from caretpy.methods.spec import Candidate, FitContext, Model
from caretpy.numerics.linalg.svd import compute_right_singular_vectors
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list, validate_float

ABSENT_CLASS = "lda gave probability 0 to a class absent from its training rows; caret gives none."
_QR_TOLERANCE = 1e-7  # R's tolerance for linearly dependent columns
_MAX_ERROR_AMPLIFICATION = (
    1e5  # the factor by which a Cholesky whitening may amplify rounding errors
)


def group_by_class(training: FitContext) -> tuple[Groups, FloatArray]:
    """Return the classes, and the rows centred on their class means, sorted by class."""
    x, y = training.x, training.y
    assert y.levels is not None
    counts = y.count_class_rows()
    codes = np.flatnonzero(counts)
    centres, rows = center_by_class(x.values, y.values, counts)
    prior = read_optional_prior(training)
    prior = counts / len(y) if prior is None else prior
    return Groups(y.levels, x.names, codes, counts[codes], prior[codes], centres[codes]), rows


def _compute_cholesky_whitening(covariance: FloatArray, tolerance: float) -> FloatArray | None:
    """Return the inverse Cholesky factor of `covariance`, or None if it may be inaccurate.

    This is several times faster than decomposing the rows, but squares the condition number. The
    factor's sum of squares, for standardised columns, bounds both the rounding error and the
    smallest singular value.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    factor, failed = dpotrf(covariance)
    if failed:
        return None
    whitening = dtrtri(factor)[0]
    amplification = covariance.diagonal() @ np.einsum("ij,ij->i", whitening, whitening)
    return (
        whitening
        if amplification < _MAX_ERROR_AMPLIFICATION and amplification * tolerance**2 < 1
        else None
    )


def compute_pooled_whitening(
    training: FitContext, rows: FloatArray, degrees_of_freedom: int, tolerance: float
) -> FloatArray:
    """Return the within-class whitening, dropping singular values up to `tolerance`."""
    row_count, feature_count = training.x.values.shape
    column_sd = np.sqrt(np.einsum("ij,ij->j", rows, rows) / max(row_count - 1, 1))
    if (constant := np.flatnonzero((column_sd < tolerance) | (column_sd == 0))).size:
        raise ValueError(
            Message(
                t"The columns {format_quoted_list(training.x.names[j] for j in constant)} appear "
                t"to be constant within classes: their standard deviation is below "
                t"tol = {tolerance:g}. Drop them, as {Argument('preProcess', 'nzv')} does, or "
                t"rescale them."
            )
        )
    # The final model must have the signs of R's SVD.
    if not training.last and degrees_of_freedom >= feature_count:
        covariance = rows.T @ rows / degrees_of_freedom
        if (whitening := _compute_cholesky_whitening(covariance, tolerance)) is not None:
            return whitening
    residuals = np.empty((row_count, feature_count))
    residuals[np.argsort(training.y.values, kind="stable")] = rows
    residuals /= column_sd * np.sqrt(degrees_of_freedom)
    singular_values, axes = compute_right_singular_vectors(residuals)
    is_retained = singular_values > tolerance
    if is_retained.sum() < feature_count:
        training.log.warn("The predictors are collinear, so lda uses fewer dimensions.")
    return axes[is_retained].T / singular_values[is_retained] / column_sd[:, None]


def _fit_lda(training: FitContext, candidate: Candidate, stream: Stream) -> Lda:
    groups, rows = group_by_class(training)
    tolerance, n_groups = training.options["tol"], len(groups.codes)
    if n_groups < 2:
        raise ValueError(
            "lda needs two classes, but the training rows have only "
            f"{format_quoted_list(groups.labels)}."
        )
    if n_groups < len(groups.levels) and training.class_probs:
        training.log.record_deviation(ABSENT_CLASS)
    whitening = compute_pooled_whitening(training, rows, len(rows) - n_groups, tolerance)
    weights = np.sqrt(len(training.y) * groups.prior / (n_groups - 1))
    between = weights[:, None] * (groups.centres - groups.prior @ groups.centres) @ whitening
    _, singular_values, axes = np.linalg.svd(between, full_matrices=False)
    is_retained = singular_values > tolerance * singular_values.max(initial=0)
    if not is_retained.any():
        raise ValueError(
            "The classes have equal means in every column of `x`, so lda has no discriminant. "
            "Use other predictors."
        )
    return Lda(groups, whitening @ axes[is_retained].T, singular_values[is_retained])


def _compute_class_whitening(rows: FloatArray, label: Any, training: FitContext) -> FloatArray:
    if not training.last:  # the final model's signs are those of R's QR decomposition
        whitening = _compute_cholesky_whitening(rows.T @ rows / (len(rows) - 1), _QR_TOLERANCE)
        if whitening is not None:
            return whitening
    factor = np.linalg.qr(rows, mode="r")
    dependent = np.abs(factor.diagonal()) <= _QR_TOLERANCE * np.linalg.norm(factor, axis=0)
    if dependent.any():
        raise ValueError(
            f"Within the class {label!r}, the column {training.x.names[dependent.argmax()]!r} is "
            "constant, or a combination of those before it. Drop it, or use lda."
        )
    return np.linalg.inv(factor / np.sqrt(len(rows) - 1))


def _fit_qda(training: FitContext, candidate: Candidate, stream: Stream) -> Qda:
    groups, rows = group_by_class(training)
    counts, feature_count = training.y.count_class_rows(), len(groups.names)
    if counts.min() <= feature_count:
        raise ValueError(
            f"The class {groups.levels.labels[counts.argmin()]!r} is too small for qda, which "
            f"needs more rows in each class than its {feature_count} predictors. "
            "Use fewer, or use lda."
        )
    pairs = zip(np.split(rows, np.cumsum(counts)[:-1]), groups.labels, strict=True)
    whitenings = np.array(
        [_compute_class_whitening(class_rows, label, training) for class_rows, label in pairs]
    )
    diagonals = np.abs(whitenings.diagonal(axis1=1, axis2=2))
    return Qda(groups, whitenings, -2 * np.log(diagonals).sum(axis=1))


def _get_posterior(fitted: Discriminant, x: Predictors) -> FloatArray:
    return x.shared("posterior", lambda: fitted.compute_posterior(x.values), key=fitted)


def _predict_classes(
    fitted: Discriminant, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    return fitted.groups.select_classes(_get_posterior(fitted, x), stream)


def _predict_probabilities(
    fitted: Discriminant, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    _predict_classes(fitted, x, candidate, stream)  # R predicts again, which advances the generator
    return expand_to_all_levels(
        _get_posterior(fitted, x), fitted.groups.codes, len(fitted.groups.levels)
    )


def _validate_arguments(training: FitContext) -> None:
    validate_float(training.options.get("tol", 0), "tol", low=0, high=1)
    if (prior := read_optional_prior(training)) is not None:
        validate_prior_sum(prior)


MODELS = [
    Model(
        method=method,
        label=f"{shape} Discriminant Analysis",
        library="MASS",
        tasks=["classification"],
        fit=fit,
        predict=_predict_classes,
        prob=_predict_probabilities,
        arguments={"prior": None, **arguments},
        check=_validate_arguments,
    )
    for method, shape, fit, arguments in (
        ("lda", "Linear", _fit_lda, {"tol": 1e-4}),
        ("qda", "Quadratic", _fit_qda, {}),
    )
]
