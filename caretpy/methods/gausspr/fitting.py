"""Fitting one Gaussian process: regression, or one classifier for each pair of classes."""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack
from scipy.special import expit

from caretpy.inputs.tables import Outcome
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.gausspr.fitted import Gausspr
from caretpy.methods.gausspr.kernels import compute_kernel_columns, take_newton_step
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.methods.svm.expansion import KernelExpansion
from caretpy.methods.svm.fitted import to_kernel_parameters
from caretpy.methods.svm.kernels.kernel_values import KernelParameters, compute_kernel_block
from caretpy.methods.svm.kernels.platt import list_class_pairs
from caretpy.methods.svm.scaled_data import ScaledData
from caretpy.methods.svm.scaling import ScalingRule
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.memory import require_memory

SCALING = ScalingRule("a Gaussian process", "kernlab", "scaled")
COUPLING = (
    "Gaussian process probabilities for four or more classes were coupled as by Wu, Lin and Weng; "
    "kernlab mixes up the pairs."
)
ABSENT_CLASS = "A Gaussian process was fitted to rows that lack a class, on which kernlab fails."
NO_CONVERGENCE = (
    "A Gaussian process was fitted by exact Newton steps, as kernlab's approximate ones did not "
    "converge; R may never finish this call."
)
DEFAULT_TOLERANCE = 0.0005

_MAX_APPROXIMATE_STEPS = 100_000
_MAX_EXACT_STEPS = 100
_REMEDY = "Scale the predictors, or lower `scale` or `degree`."


def fit_gausspr(training: FitContext, kpar: dict[str, float], stream: Stream) -> Gausspr:
    """Fit kernlab's ``gausspr``, with the kernel that `kpar` describes."""
    row_count = len(training.y)
    require_memory(
        2 * 8 * row_count**2, f"A Gaussian process on {row_count:,} rows", "Use an SVM instead."
    )
    data = training.x.shared("gausspr", lambda: ScaledData(training, SCALING, stream))
    model = _fit_rows(data, training, kpar, data.basis.index, training.options["tol"])
    if model.classes is not None:
        if len(model.classes) < training.y.n_classes:
            fail_if_emulating(ABSENT_CLASS, training, stream, "kernlab")
        if len(model.classes) > 3 and (training.class_probs or training.last):
            as_kernlab = should_reproduce_bug(COUPLING, training, stream)
            model = replace(model, couples_as_kernlab=as_kernlab)
    if training.last and training.options["fit"]:
        fitted = model.predict_response(training.x)
        model = replace(model, fitted=fitted, error=_compute_loss(fitted, data.y) / len(fitted))
    cross = _compute_cross_error(data, training, kpar, stream)
    return replace(model, y_scale=data.y_scale, cross=cross)


def _compute_loss(predicted: FloatArray, observed: Outcome) -> float:
    """Return the sum of squared errors, or the number of misclassified rows."""
    errors = predicted - observed.values
    return float(np.count_nonzero(errors) if observed.levels else errors @ errors)


def _compute_cross_error(
    data: ScaledData, training: FitContext, kpar: dict[str, float], stream: Stream
) -> float | None:
    """Return the error rate or mean squared error over `cross` random folds; None if it is 0."""
    x, y = training.x, data.y
    fold_count = min(int(training.options["cross"]), len(x))
    if not fold_count:
        return None
    shuffled_rows, error = stream.sample_int(len(x)), 0.0
    folds = [shuffled_rows[k::fold_count] for k in range(fold_count)]
    for k, fold in enumerate(folds):
        rows = np.concatenate(folds[:k] + folds[k + 1 :])
        model = _fit_rows(data, training, kpar, rows, DEFAULT_TOLERANCE)  # as in kernlab
        loss = _compute_loss(model.predict_response(x.take(fold)), y.take(fold))
        error += loss / (len(fold) * fold_count if y.levels else len(x))
    return error * float(data.y_scale.scale[0]) ** 2 if data.y_scale else error


def _fit_rows(
    data: ScaledData,
    training: FitContext,
    kpar: dict[str, float],
    rows: IntArray,
    tolerance: float,
) -> Gausspr:
    """Fit to `rows`. A regression predicts the scaled outcome."""
    parameters, y = to_kernel_parameters(kpar), data.y.values
    classes = None
    if data.y.levels is None:
        vectors, norms = data.basis.vectors[rows], data.basis.squared_norms[rows]
        products = training.x.shared(
            "gausspr products", lambda: vectors @ vectors.T, rows.tobytes()
        )
        kernel = compute_kernel_block(products, norms, norms, parameters)
        terms = [(rows, _solve_regression(kernel, y[rows], training.options["var"]))]
    else:
        classes, terms = np.unique(y[rows]), []
        if len(classes) < 2:
            raise ValueError(
                "A Gaussian process needs two classes, but the training rows have only one."
            )
        for pair in classes[list_class_pairs(len(classes))]:
            pair_rows = np.concatenate([rows[y[rows] == code] for code in pair])
            signs = np.where(y[pair_rows] == pair[0], 1.0, -1.0)
            columns = _compute_columns(data.basis.vectors[pair_rows], parameters)
            terms.append((pair_rows, _find_mode(columns, signs, tolerance, training.log)))
    term_rows, weights = zip(*terms, strict=True)
    expansion = KernelExpansion(
        data.basis,
        parameters,
        np.cumsum([0, *map(len, weights)]),
        np.concatenate(term_rows),
        np.concatenate(weights),
        np.zeros(len(terms)),
    )
    return Gausspr(
        expansion=expansion,
        names=training.x.names,
        kpar=kpar,
        levels=data.y.levels,
        classes=classes,
    )


def _solve_regression(kernel: FloatArray, y: FloatArray, noise_variance: float) -> FloatArray:
    """Return the posterior mean's coefficients, overwriting `kernel` with a Cholesky factor."""
    kernel.flat[:: len(y) + 1] += noise_variance
    _, alpha, status = lapack.dposv(kernel.T, y, lower=True, overwrite_a=True)
    if status or not np.isfinite(alpha).all():
        raise ValueError(f"The kernel matrix is singular with `var`={noise_variance}. {_REMEDY}")
    return alpha


def _compute_columns(vectors: FloatArray, parameters: KernelParameters) -> FloatArray:
    products = blas.dsyrk(1.0, vectors.T, trans=True).T
    return compute_kernel_columns(products, compute_sum((vectors**2).T) / 2, parameters)


def _find_mode(
    columns: FloatArray, signs: FloatArray, tolerance: float, log: FitDiagnostics
) -> FloatArray:
    """Return the coefficients of the latent function's posterior mode, by Newton's method."""
    alpha, step = np.zeros((2, len(signs)))
    column_sums = compute_sum(columns.T)
    for _ in range(_MAX_APPROXIMATE_STEPS):
        raise_if_cancelled()
        norm = math.sqrt(take_newton_step(columns, column_sums, signs, alpha, step))
        if norm <= tolerance:
            return alpha
        if not math.isfinite(norm):
            raise ValueError(f"The Gaussian process diverged, as it does in kernlab. {_REMEDY}")
    log.record_deviation(NO_CONVERGENCE)
    return _find_exact_mode(columns, signs, tolerance)


def _find_exact_mode(kernel: FloatArray, signs: FloatArray, tolerance: float) -> FloatArray:
    """Like `_find_mode`, but solve for each step directly."""
    alpha = np.zeros(len(signs))
    for _ in range(_MAX_EXACT_STEPS):
        raise_if_cancelled()
        error_probabilities = expit(-signs * (kernel @ alpha))
        gradient = alpha - signs * error_probabilities
        if np.linalg.norm(gradient) <= tolerance:
            return alpha
        jacobian = (error_probabilities * (1 - error_probabilities))[:, None] * kernel
        jacobian.flat[:: len(signs) + 1] += 1
        alpha -= np.linalg.solve(jacobian, gradient)
    raise ValueError(f"The Gaussian process did not converge to `tol`={tolerance}. {_REMEDY}")
