"""RMSE, squared correlation and MAE, for all candidates at once."""

from collections.abc import Callable

import numpy as np

from caretpy.metrics.versions import reproduces_caret_bugs, uses_yardstick
from caretpy.numerics.pointers import get_data_pointer
from caretpy.numerics.simd.horizontal import reduce_sum
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, pad_length, store
from caretpy.rcompat.extended import (
    Extended,
    add_extended,
    add_with_error,
    divide_extended,
    to_double,
)
from caretpy.rcompat.rescaling import MAX_SAFE_EXPONENT, rescale_extremes
from caretpy.rcompat.sums import compute_correlations, compute_mean, finish_correlation
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel

_COLUMN_BLOCK_SIZE = 4  # the exact sums are vectorized over this many columns

_MIN_RELATIVE_VARIANCE = 2.0**-40
"""Above this variance / mean², rounding the mean changes the variance by about 2**-64 or less."""


def compute_regression_scores(
    pred: FloatArray, obs: FloatArray, exact: bool = True
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return RMSE, R² and MAE as caret's ``postResample`` rounds them, at any magnitude."""
    correlate = _correlate_like_cov_wt if uses_yardstick() else compute_correlations
    rmse, squared_correlations, mae = compute_regression_errors(pred, obs, exact, correlate)
    if not _has_extreme_magnitude(pred, obs):
        return rmse, squared_correlations, mae
    if not reproduces_caret_bugs():
        with np.errstate(invalid="ignore", over="ignore"):
            errors, exponents = rescale_extremes(pred - obs, axis=1)
        rmse, _, mae = np.ldexp(compute_regression_errors(errors, np.zeros(len(obs))), exponents)
    if not (reproduces_caret_bugs() and uses_yardstick()):  # R's cor has the range of a long double
        scaled = rescale_extremes(pred, axis=1)[0], rescale_extremes(obs)[0]
        squared_correlations = compute_regression_errors(*scaled, correlate=correlate)[1]
    return rmse, squared_correlations, mae


@jit_kernel
def _has_extreme_magnitude(pred: FloatArray, obs: FloatArray) -> bool:
    """Return whether a value is outside the range in which squared errors are representable."""
    limit, is_extreme = 2.0**MAX_SAFE_EXPONENT, False
    for m in range(len(pred) + 1):
        values = pred[m] if m < len(pred) else obs
        for i in range(len(values)):
            magnitude = abs(values[i])
            is_extreme |= (magnitude > limit) | ((magnitude < 1 / limit) & (magnitude > 0))
    return is_extreme


def _correlate_like_cov_wt(columns: FloatArray, obs: FloatArray) -> FloatArray:
    """Return each column's correlation with `obs`, rounded as by R's ``cov.wt``."""
    if len(obs) < 2:
        return np.full(columns.shape[1], np.nan)
    pairs, divisor = _center_and_weight(columns, obs)
    with np.errstate(all="ignore"):
        products = pairs @ pairs.mT  # BLAS's dsyrk, as for R's crossprod
    return _normalize_products(products, divisor)


@jit_kernel
def _normalize_products(products: FloatArray, divisor: float) -> FloatArray:
    """Return the correlation of each 2 x 2 matrix of cross products."""
    correlations = np.empty(len(products))
    for j in range(len(products)):
        obs_inverse_sd = 1 / np.sqrt(products[j, 0, 0] / divisor)
        pred_inverse_sd = 1 / np.sqrt(products[j, 1, 1] / divisor)
        correlations[j] = obs_inverse_sd * (products[j, 0, 1] / divisor) * pred_inverse_sd
    return correlations


@jit_kernel
def _center_and_weight(columns: FloatArray, obs: FloatArray) -> tuple[FloatArray, float]:
    """Return ``(column, 2, row)`` pairs of `obs` and a column, and the covariances' divisor.

    Each vector is centered and multiplied by the root of the weight ``1 / row_count``. A constant
    vector becomes NaN.
    """
    row_count, column_count = columns.shape
    weight, obs_mean, squared_weights = 1 / row_count, (0.0, 0.0), (0.0, 0.0)
    high, low, varies = np.zeros(column_count), np.zeros(column_count), np.zeros(column_count)
    obs_varies = False
    for i in range(row_count):
        obs_mean = add_extended(obs_mean, (weight * obs[i], 0.0))
        squared_weights = add_extended(squared_weights, (weight * weight, 0.0))
        obs_varies |= obs[i] != obs[0]
        for j in range(column_count):
            high[j], low[j] = add_extended((high[j], low[j]), (weight * columns[i, j], 0.0))
            varies[j] += columns[i, j] != columns[0, j]
    pairs = np.empty((column_count, 2, row_count))
    for j in range(column_count):
        factor = np.sqrt(weight) if obs_varies and varies[j] else np.nan
        for i in range(row_count):
            pairs[j, 0, i] = factor * (obs[i] - to_double(obs_mean))
            pairs[j, 1, i] = factor * (columns[i, j] - to_double((high[j], low[j])))
    return pairs, 1 - to_double(squared_weights)


def compute_regression_errors(
    pred: FloatArray,
    obs: FloatArray,
    exact: bool = True,
    correlate: Callable[[FloatArray, FloatArray], FloatArray] = compute_correlations,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each candidate's RMSE, squared correlation and MAE, skipping missing predictions.

    If `exact`, every step of every sum rounds as R's does, because the last bit breaks ties.
    Otherwise compensated sums are used, which are much faster and nearly always give the same
    double.
    """
    if not exact:
        rmse, squared_correlations, mae, all_finite, indices = _compute_compensated(pred, obs)
        if all_finite:
            if len(indices) and correlate is _correlate_like_cov_wt:
                # cov.wt centers on a mean rounded to a double, and cor on a long double.
                columns = np.ascontiguousarray(pred[indices].T)
                squared_correlations[indices] = correlate(columns, obs) ** 2
            return rmse, squared_correlations, mae
    m = len(pred)
    columns, errors = (np.zeros((len(obs), pad_length(k, _COLUMN_BLOCK_SIZE))) for k in (m, 2 * m))
    complete = _fill_errors(pred, obs, columns, errors)
    means, correlations = compute_mean(errors), correlate(columns, obs)[:m]
    for candidate in () if complete else range(m):
        known = ~np.isnan(errors[:, candidate])
        column = columns[known, candidate].reshape(-1, 1)
        (correlations[candidate],) = correlate(column, obs[known])
    return np.sqrt(means[:m]), correlations * correlations, means[m : 2 * m]


@jit_kernel
def _fill_errors(
    pred: FloatArray, obs: FloatArray, columns: FloatArray, errors: FloatArray
) -> bool:
    """Write `pred` transposed to `columns`, and the squared, then absolute errors to `errors`.

    Returns:
        Whether no error is NaN.
    """
    (m, n), complete = pred.shape, True
    for i in range(n):
        for candidate in range(m):
            columns[i, candidate] = pred[candidate, i]
            error = pred[candidate, i] - obs[i]
            errors[i, candidate], errors[i, m + candidate] = error * error, abs(error)
            complete &= error == error
    return complete


@jit_kernel
def _compute_compensated(
    pred: FloatArray, obs: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, bool, IntArray]:
    """Score each candidate with compensated sums.

    Returns:
        RMSE, squared correlation and MAE; whether every error is finite, without which these are
        invalid; and the indices of the candidates for which `pred` or `obs` is nearly constant.
    """
    m, n = pred.shape
    rmse, squared_correlations, mae, all_finite = np.empty(m), np.empty(m), np.empty(m), True
    indices, index_count = np.empty(m, np.int64), 0
    workspace = np.zeros((5, n + WIDTH))
    centered_pred, centered_obs = workspace[0], workspace[1]
    terms, absolute_errors, lane_sums = workspace[2], workspace[3], workspace[4]
    obs_squares, is_obs_nearly_constant = _center(obs, centered_obs, terms, lane_sums)
    for candidate in range(m):
        predicted = pred[candidate]
        pred_squares, is_nearly_constant = _center(predicted, centered_pred, terms, lane_sums)
        if is_nearly_constant or is_obs_nearly_constant:
            indices[index_count] = candidate
            index_count += 1
        for i in range(n):
            terms[i] = centered_pred[i] * centered_obs[i]
        products = _sum_compensated(terms, lane_sums)
        correlation = finish_correlation(products, pred_squares, obs_squares, n)
        squared_correlations[candidate] = correlation * correlation
        for i in range(n):
            error = predicted[i] - obs[i]
            terms[i], absolute_errors[i] = error * error, abs(error)
        squared_total = _sum_compensated(terms, lane_sums)
        absolute_total = _sum_compensated(absolute_errors, lane_sums)
        rmse[candidate] = np.sqrt(to_double(divide_extended(squared_total, float(n))))
        mae[candidate] = to_double(divide_extended(absolute_total, float(n)))
        all_finite &= np.isfinite(rmse[candidate])
    return rmse, squared_correlations, mae, all_finite, indices[:index_count]


@jit_internal
def _center(
    values: FloatArray, centered: FloatArray, scratch_buffer: FloatArray, lane_sums: FloatArray
) -> tuple[Extended, bool]:
    """Fill `centered` with `values` minus their mean.

    Returns:
        The sum of squares of `centered`, and whether `values` are nearly but not exactly constant.
    """
    for i in range(len(values)):
        centered[i] = values[i]
    high, low = divide_extended(_sum_compensated(centered, lane_sums), float(len(values)))
    for i in range(len(values)):
        centered[i] = (centered[i] - high) - low
        scratch_buffer[i] = centered[i] * centered[i]
    squares = _sum_compensated(scratch_buffer, lane_sums)
    return squares, 0 < squares[0] < _MIN_RELATIVE_VARIANCE * len(values) * high * high


@jit_internal
def _sum_compensated(values: FloatArray, lane_sums: FloatArray) -> Extended:
    """Sum `values`, which end in `WIDTH` zeros, and accumulate each addition's rounding error."""
    sums, errors = broadcast(0.0), broadcast(0.0)
    for i in range(0, len(values) - WIDTH, WIDTH):
        sums, error = add_with_error(sums, load(get_data_pointer(values), i))
        errors = errors + error
    store(get_data_pointer(lane_sums), 0, sums)
    total, remainder = 0.0, reduce_sum(errors)
    for lane in range(WIDTH):
        total, error = add_with_error(total, lane_sums[lane])
        remainder += error
    return add_with_error(total, remainder)
