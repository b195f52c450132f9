"""Neighbour search under a weighted Minkowski distance, with kknn's order among tied rows.

Approximate distances only exclude rows; the rest are recomputed in R's order of summation. Here a
distance is the sum of powers, before its root is taken.
"""

import math

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.knn.kernels import select_candidates
from caretpy.numerics.pointers import get_data_pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, to_bitmask
from caretpy.rcompat.extended import add_extended
from caretpy.rcompat.sorting import shell_sort
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

_MIN_BUFFER_HALF = 10
_TILE_ROWS = 512
_MANTISSA_BITS = 52
_MANTISSA_MASK = (1 << _MANTISSA_BITS) - 1
_ONE_BITS = 1023 << _MANTISSA_BITS
_INTEGER_OFFSET = 2.0**_MANTISSA_BITS  # adding it moves a small integer into the lowest bits
_INTEGER_OFFSET_BITS = (1023 + _MANTISSA_BITS) << _MANTISSA_BITS
_MAX_EXPONENT = 1000.0
_LOG_2 = math.log(2)


@jit_inline
def _approximate_power(base: float, exponent: float) -> float:
    """Return ``base ** exponent`` to a relative ``4e-6 * (1 + exponent)``. It vectorizes."""
    bits = np.float64(base).view(np.int64)
    whole = np.int64(bits >> _MANTISSA_BITS | _INTEGER_OFFSET_BITS).view(np.float64)
    mantissa = np.int64(bits & _MANTISSA_MASK | _ONE_BITS).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    atanh = ratio * (1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9)))))
    base_log2 = float(whole - (_INTEGER_OFFSET + 1023) + atanh * (2 / _LOG_2))
    log2 = min(max(base_log2 * exponent, -_MAX_EXPONENT), _MAX_EXPONENT)
    biased = log2 + (_INTEGER_OFFSET + 1023)
    rest = (log2 - (biased - (_INTEGER_OFFSET + 1023))) * _LOG_2
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest * (1 / 120)))))
    scale = np.int64(np.float64(biased).view(np.int64) << _MANTISSA_BITS).view(np.float64)
    return float(series * scale) if base > 0 else 0.0


@jit_kernel
def approximate_minkowski(
    columns: FloatArray, weights: FloatArray, power: float, queries: FloatArray
) -> FloatArray:
    """Return distances by (query, row), with the error of `_approximate_power`."""
    row_count = columns.shape[1]
    distances = np.zeros((len(queries), row_count))
    for start in range(0, row_count, _TILE_ROWS):
        for q in range(len(queries)):
            totals = distances[q, start : start + _TILE_ROWS]
            for j in range(len(weights)):
                column, value, weight = columns[j, start:], queries[q, j], weights[j]
                if power == 1:
                    for i in range(len(totals)):
                        totals[i] += abs(column[i] - value) * weight
                else:
                    for i in range(len(totals)):
                        totals[i] += _approximate_power(abs(column[i] - value), power) * weight
    return distances


@jit_inline
def _compute_distance(
    rows: FloatArray, row: int, query: FloatArray, weights: FloatArray, power: float
) -> float:
    total = 0.0
    for j in range(len(weights)):
        difference = abs(rows[row, j] - query[j])
        if power == 2:
            total += difference * difference * weights[j]
        else:
            total += (difference if power == 1 else math.pow(difference, power)) * weights[j]
    return total


@jit_kernel
def find_neighbors(
    rows: FloatArray,
    weights: FloatArray,
    power: float,
    outcomes: FloatArray,
    sizes: IntArray,
    queries: FloatArray,
    approximations: FloatArray,
    offsets: FloatArray,
    absolute_errors: FloatArray,
    relative_error: float,
    distances: FloatArray,
    neighbors: NDArray[np.int32],
) -> None:
    """Fill, for each query, the nearest `distances` and a list of `neighbors` for each size.

    `sizes` ascend, and `neighbors` holds their lists side by side. A list is R's, up to the order
    of tied rows with equal `outcomes`. The distances are ``approximations[q] + offsets[q]``, to
    within the two errors.
    """
    row_count, max_size = len(rows), sizes[-1]
    indices, keys = np.empty(row_count + 1, np.int64), np.empty(row_count + 1)
    exact = np.empty(row_count)
    exact_queries = np.full(row_count, -1)  # the query for which each entry of `exact` holds
    for q in range(len(queries)):
        query, errors = queries[q], (offsets[q], absolute_errors[q], relative_error)
        count = select_candidates(
            offset_pointer(get_data_pointer(approximations), q * row_count),
            row_count,
            max_size,
            errors,
            get_data_pointer(indices),
            get_data_pointer(keys),
        )
        for i in range(count):
            keys[i] = _compute_distance(rows, indices[i], query, weights, power)
        shell_sort(keys, indices, count, np.bool_(False))
        for i in range(max_size):
            distances[q, i] = math.sqrt(keys[i]) if power == 2 else math.pow(keys[i], 1 / power)
        first_conflict, start = _find_first_conflict(keys, indices, count, outcomes), 0
        # Conflicts affect the longest lists, so the sorted candidates are used before any scan.
        for size in sizes:
            if size > first_conflict:
                _scan_as_r(
                    rows, weights, power, query, size, approximations[q], errors,
                    exact, exact_queries, q, keys, indices,
                )  # fmt: skip
            for i in range(size):
                neighbors[q, start + i] = indices[i]
            start += size


@jit_inline
def _find_first_conflict(
    keys: FloatArray, indices: IntArray, count: int, outcomes: FloatArray
) -> int:
    """Return where the first run of equal `keys` with different outcomes starts, or `count`."""
    run_start = 0
    for i in range(1, count):
        if keys[i] != keys[run_start]:
            run_start = i
        elif outcomes[indices[i]] != outcomes[indices[run_start]]:
            return run_start
    return count


@jit_kernel
def _scan_as_r(
    rows: FloatArray,
    weights: FloatArray,
    power: float,
    query: FloatArray,
    size: int,
    approximations: FloatArray,
    errors: tuple[float, float, float],
    exact: FloatArray,
    exact_queries: IntArray,
    query_index: int,
    keys: FloatArray,
    indices: IntArray,
) -> None:
    """Leave the `size` nearest rows at the start of `indices`, with ties in R's order.

    That order depends on the history of a buffer. Rows nearer than a limit are appended; once it is
    full, an unstable sort runs, and the `size`-th distance becomes the limit.
    """
    row_count, (offset, absolute_error, relative_error) = len(rows), errors
    capacity = min(2 * max(size, _MIN_BUFFER_HALF), row_count)
    for i in range(capacity + 1):
        keys[i] = np.inf
    filled_count, limit, approximate_limit = 0, np.inf, np.inf
    for start in range(0, row_count, WIDTH):
        if start + WIDTH <= row_count and not to_bitmask(
            broadcast(approximate_limit) >= load(get_data_pointer(approximations), start)
        ):
            continue
        for row in range(start, min(start + WIDTH, row_count)):
            if approximations[row] > approximate_limit:
                continue
            if exact_queries[row] != query_index:
                exact[row] = _compute_distance(rows, row, query, weights, power)
                exact_queries[row] = query_index
            if exact[row] < limit or limit == np.inf:
                keys[filled_count], indices[filled_count] = exact[row], row
                filled_count += 1
            if filled_count == capacity - 1:
                shell_sort(keys, indices, capacity, np.bool_(False))
                filled_count, limit = size - 1, keys[size - 1]
                approximate_limit = limit * (1 + relative_error) + absolute_error - offset
    shell_sort(keys, indices, capacity + (power == 2), np.bool_(False))


@jit_kernel
def sum_votes(weights: FloatArray, outcomes: FloatArray, class_count: int) -> FloatArray:
    """Return, for each row of `weights`, a total for each class, and their sum in a last column.

    If `class_count` is 0, return the weighted sum of `outcomes`, and the sum of the weights. Sums
    are rounded as R's ``rowSums`` rounds them, since that decides ties between classes.
    """
    row_count, last = len(weights), max(class_count, 1)
    high, low = np.zeros((row_count, last + 1)), np.zeros((row_count, last + 1))
    # Rows are the inner loop, as the additions within one row depend on each other.
    for rank in range(weights.shape[1]):
        for i in range(row_count):
            weight, outcome = weights[i, rank], outcomes[i, rank]
            k, term = (int(outcome), weight) if class_count else (0, weight * outcome)
            high[i, k], low[i, k] = add_extended((high[i, k], low[i, k]), (term, 0.0))
    for term_index in range(class_count or weights.shape[1]):
        for i in range(row_count):
            term = high[i, term_index] if class_count else weights[i, term_index]
            high[i, last], low[i, last] = add_extended((high[i, last], low[i, last]), (term, 0.0))
    return high
