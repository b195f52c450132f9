"""R's ``sum``, ``mean``, ``colMeans``, ``var`` and ``cor``, bit for bit.

Each reduces a vector or the columns of a matrix, and all but ``cor`` skip missing values. The inner
loop is over columns, so that the extended-precision arithmetic vectorizes. The kernels are composed
in Python, since numba recompiles a kernel inside each kernel that calls it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caretpy.rcompat.extended import (
    Extended,
    add_extended,
    divide_by_extended,
    divide_extended,
    multiply_extended,
    sqrt_extended,
    to_double,
)
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_internal, jit_kernel


def compute_sum(values: ArrayLike) -> Any:
    """R's ``sum`` and ``colSums``."""
    return _reduce_columns(lambda x: _round_to_doubles(_sum_columns(x, False)), values)


def compute_column_means(values: ArrayLike) -> Any:
    """R's ``colMeans``: the sum divided by the count."""
    return _reduce_columns(lambda x: _round_to_doubles(_sum_columns(x, True)), values)


def compute_mean(values: ArrayLike) -> Any:
    """R's ``mean``: the sum divided by the count, corrected by the mean residual."""
    return _reduce_columns(lambda x: _refine_means(x, _sum_columns(x, True)), values)


def compute_variance(values: ArrayLike) -> Any:
    """R's ``var``."""
    return _reduce_columns(lambda x: compute_column_moments(x)[1], values)


def compute_sd(values: ArrayLike) -> Any:
    """R's ``sd``."""
    return np.sqrt(compute_variance(values))


def compute_column_moments(x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each column's mean, variance and count, at the cost of the variance alone."""
    initial_means = _sum_columns(x, True)
    center = _refine_means(x, initial_means)
    return center, _compute_variances(x, center, initial_means[2]), initial_means[2]


def compute_correlations(x: FloatArray, other: FloatArray) -> FloatArray:
    """R's ``cor`` of each column with the vector `other`. It is NaN if either is constant."""
    return _correlate_columns(
        x, _sum_columns(x, True), other, _sum_columns(other.reshape(-1, 1), True)
    )


def _reduce_columns(statistic: Callable[[FloatArray], FloatArray], values: ArrayLike) -> Any:
    array = np.asarray(values, np.float64, order="C")
    if not array.flags.writeable:  # a read-only array would need its own kernel signature
        array = array.copy()
    return float(statistic(array.reshape(-1, 1))[0]) if array.ndim == 1 else statistic(array)


def _round_to_doubles(totals: FloatArray) -> FloatArray:
    return totals[0] + totals[1]


@jit_kernel
def _sum_columns(x: FloatArray, divide_by_count: bool) -> FloatArray:
    """Return three rows: the high and low parts of each column's total or mean, and its count."""
    totals = np.zeros((3, x.shape[1]))
    high, low, count = totals[0], totals[1], totals[2]
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            is_present = x[i, j] == x[i, j]
            high[j], low[j] = add_extended((high[j], low[j]), (x[i, j] if is_present else 0.0, 0.0))
            count[j] += 1.0 if is_present else 0.0
    for j in range(len(high) if divide_by_count else 0):
        high[j], low[j] = divide_extended((high[j], low[j]), count[j])
    return totals


@jit_kernel
def _refine_means(x: FloatArray, means: FloatArray) -> FloatArray:
    high, low = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            is_present = x[i, j] == x[i, j]
            upper, lower = add_extended((x[i, j], 0.0), (-means[0, j], -means[1, j]))
            residual = (upper if is_present else 0.0, lower if is_present else 0.0)
            high[j], low[j] = add_extended((high[j], low[j]), residual)
    for j in range(len(high)):
        refined = add_extended(
            (means[0, j], means[1, j]), divide_extended((high[j], low[j]), means[2, j])
        )
        high[j] = to_double(refined) if np.isfinite(means[0, j]) else means[0, j]
    return high


@jit_kernel
def _compute_variances(x: FloatArray, center: FloatArray, count: FloatArray) -> FloatArray:
    high, low = np.zeros(len(center)), np.zeros(len(center))
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            value = x[i, j] if x[i, j] == x[i, j] else center[j]
            residual = add_extended((value, 0.0), (-center[j], 0.0))
            high[j], low[j] = add_extended((high[j], low[j]), multiply_extended(residual, residual))
    for j in range(len(high)):
        high[j] = (
            to_double(divide_extended((high[j], low[j]), count[j] - 1)) if count[j] > 1 else np.nan
        )
    return high


@jit_kernel
def _correlate_columns(
    x: FloatArray, means: FloatArray, other: FloatArray, other_mean: FloatArray
) -> FloatArray:
    """R centers in extended precision, which matters when values differ only in the last bits."""
    n, m = x.shape
    squares_high, squares_low, products_high, products_low = (
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
    )
    squares, other_varies = (0.0, 0.0), False
    for i in range(n):
        v = add_extended((other[i], 0.0), (-other_mean[0, 0], -other_mean[1, 0]))
        squares, other_varies = (
            add_extended(squares, multiply_extended(v, v)),
            other_varies or other[i] != other[0],
        )
        for j in range(m):
            u = add_extended((x[i, j], 0.0), (-means[0, j], -means[1, j]))
            squares_high[j], squares_low[j] = add_extended(
                (squares_high[j], squares_low[j]), multiply_extended(u, u)
            )
            products_high[j], products_low[j] = add_extended(
                (products_high[j], products_low[j]), multiply_extended(u, v)
            )
    for j in range(m):
        equal_count = 0
        while equal_count < n and x[equal_count, j] == x[0, j]:
            equal_count += 1
        products, column_squares = (
            (products_high[j], products_low[j]),
            (squares_high[j], squares_low[j]),
        )
        varies = other_varies and equal_count < n
        squares_high[j] = (
            finish_correlation(products, column_squares, squares, n) if varies else np.nan
        )
    return squares_high


@jit_internal
def finish_correlation(
    products: Extended, squares: Extended, other_squares: Extended, n: int
) -> float:
    """Return R's ``cor`` from the sums of `n` centered products and of each vector's squares."""
    degrees_of_freedom = n - 1.0
    sd_product = multiply_extended(
        sqrt_extended(divide_extended(squares, degrees_of_freedom)),
        sqrt_extended(divide_extended(other_squares, degrees_of_freedom)),
    )
    correlation = to_double(
        divide_by_extended(divide_extended(products, degrees_of_freedom), sd_product)
    )
    return 1.0 if correlation > 1 else -1.0 if correlation < -1 else correlation
