"""Least squares with R's handling of aliased columns.

On a tall matrix the normal equations are several times faster than Householder QR, but they square
the condition number. They are used only if the sum of the variance inflation factors (VIF) shows
that the result is accurate.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrs, dtrtri

from caretpy.numerics.linalg.blas import dot
from caretpy.numerics.linalg.products import compute_weighted_gram
from caretpy.numerics.linalg.qr import compute_pivoted_qr
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel

_MIN_NORMAL_EQUATIONS_WORK = 10**6  # n * p * p below which QR is equally fast
_MAX_DIRECT_VIF = 1e5  # the largest VIF sum that leaves 11 accurate digits
_MAX_REFINED_VIF = 1e9  # the same, after one step of iterative refinement


@dataclass(frozen=True, eq=False)
class LeastSquaresResult:
    """The `estimates` (0 if aliased), the non-aliased column indices, and their R factor."""

    estimates: FloatArray
    pivots: IntArray
    r_factor: FloatArray


def solve_least_squares(
    columns: FloatArray,
    y: FloatArray,
    weights: FloatArray | None,
    tolerance: float,
    inference: bool,
) -> LeastSquaresResult:
    """Regress `y` on `columns`, the transposed design matrix.

    If `inference`, the R factor is accurate enough for standard errors.
    """
    p, n = columns.shape
    n = n if weights is None else np.count_nonzero(weights)
    if n >= 4 * p and n * p * p >= _MIN_NORMAL_EQUATIONS_WORK:
        max_vif_sum = _MAX_DIRECT_VIF if inference else _MAX_REFINED_VIF
        if result := _solve_normal_equations(columns, y, weights, tolerance, max_vif_sum):
            return result
    if weights is not None:
        sqrt_weights, has_weight = np.sqrt(weights), weights != 0
        columns, y = (
            (columns * sqrt_weights).compress(has_weight, axis=1),
            (y * sqrt_weights)[has_weight],
        )
    qr, estimates = compute_pivoted_qr(columns, tolerance), np.zeros(p)
    estimates[qr.pivots] = qr.solve(y)
    return LeastSquaresResult(estimates, qr.pivots, qr.r_factor)


def _solve_normal_equations(
    columns: FloatArray,
    y: FloatArray,
    weights: FloatArray | None,
    tolerance: float,
    max_vif_sum: float,
) -> LeastSquaresResult | None:
    """Return None if the VIF sum exceeds `max_vif_sum`, or if R might alias other columns."""
    lower = columns @ columns.T if weights is None else compute_weighted_gram(columns, weights)
    w = 1.0 if weights is None else weights
    column_norms = np.sqrt(lower.diagonal())
    _factorize_semidefinite(lower)
    pivots, aliased = np.flatnonzero(lower.diagonal()), np.flatnonzero(lower.diagonal() == 0)
    if not len(pivots):
        return None
    r_factor = lower[np.ix_(pivots, pivots)].T
    inverse = dtrtri(r_factor)[0]
    vif_sum = float(((inverse * column_norms[pivots, None]) ** 2).sum())
    if not vif_sum <= max_vif_sum:
        return None
    if len(aliased):
        residuals = columns[aliased] - lower[np.ix_(aliased, pivots)] @ inverse.T @ columns[pivots]
        if not all(
            np.linalg.norm(residuals * np.sqrt(w), axis=1) <= tolerance / 10 * column_norms[aliased]
        ):
            return None
    estimates = np.zeros(len(columns))
    estimates[pivots] = dpotrs(r_factor, (columns @ (w * y))[pivots])[0]
    if vif_sum > _MAX_DIRECT_VIF:
        estimates[pivots] += dpotrs(r_factor, (columns @ (w * (y - estimates @ columns)))[pivots])[
            0
        ]
    return LeastSquaresResult(estimates, pivots, r_factor)


@jit_kernel
def _factorize_semidefinite(a: FloatArray) -> None:
    """Overwrite `a` with its lower Cholesky factor, zeroing the numerically aliased columns."""
    for j in range(len(a)):
        for k in range(j):
            a[j, k] = (a[j, k] - dot(a[j, :k], a[k, :k])) / a[k, k] if a[k, k] != 0 else 0.0
            a[k, j] = 0.0
        schur_complement = a[j, j] - dot(a[j, :j], a[j, :j])
        a[j, j] = (
            math.sqrt(schur_complement) if schur_complement * _MAX_REFINED_VIF > a[j, j] else 0.0
        )
