"""k-nearest neighbours with R's handling of ties.

Every row within a relative 1e-4 of the k-th distance is also a neighbour. Approximate distances
from BLAS only exclude rows; the distances of the remaining candidates are recomputed in R's order
of summation.
"""

import numpy as np

from caretpy.numerics.pointers import Pointer, find_lowest_bit, get_data_pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_max
from caretpy.numerics.simd.vector import (
    WIDTH,
    broadcast,
    load,
    maximum,
    minimum,
    store,
    to_bitmask,
    where,
)
from caretpy.rcompat.generator import draw_uniform, draw_uniform_index
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

MAX_ABS_VALUE = 1e150
"""The largest magnitude whose square, summed over the columns, does not overflow."""

ErrorBounds = tuple[float, float, float]
"""The offset of an approximate distance, and its absolute and relative error bounds."""

_TIE_FACTOR = 1 + 1e-4
_WORD_BITS = 64
_MAX_PAIRWISE_GROUPS = 48


@jit_kernel
def center_queries(queries: FloatArray, center: FloatArray) -> tuple[FloatArray, FloatArray, bool]:
    """Return the rows ``[query - center, 1]``, their squared norms without the 1, and a flag.

    The flag is whether every value is within `MAX_ABS_VALUE`.
    """
    centered = np.empty((len(queries), len(center) + 1))
    squares, in_range = np.empty(len(queries)), True
    for q in range(len(queries)):
        square = 0.0
        for j in range(len(center)):
            difference = queries[q, j] - center[j]
            centered[q, j], square = difference, square + difference * difference
            in_range &= abs(queries[q, j]) <= MAX_ABS_VALUE
        centered[q, len(center)], squares[q] = 1.0, square
    return centered, squares, in_range


@jit_kernel
def average_neighbors(
    train: FloatArray,
    labels: IntArray,
    values: FloatArray,
    ks: IntArray,
    manhattan: bool,
    queries: FloatArray,
    approximate_distances: FloatArray,
    offsets: FloatArray,
    max_squared_norm: float,
    averages: FloatArray,
    first_query: int,
    index_buffer: IntArray,
    distance_buffer: FloatArray,
) -> None:
    """Average over the neighbours of each query, for each of the ascending `ks`.

    Neighbour ``j`` adds ``values[j]`` to ``averages[k, first_query + query, labels[j]]``, which
    must be zero-initialised. ``approximate_distances[query] + offsets[query]`` is the distance to
    each training row, with a rounding error proportional to that distance, the offset and
    `max_squared_norm`. Both buffers have shape ``(2, len(train) + 1)``.
    """
    n, p = train.shape
    rows, list_rows = (
        get_data_pointer(index_buffer),
        offset_pointer(get_data_pointer(index_buffer), n + 1),
    )
    distances, list_distances = (
        get_data_pointer(distance_buffer),
        offset_pointer(get_data_pointer(distance_buffer), n + 1),
    )
    relative_error = 8 * (p + 4) * MACHINE_EPSILON
    for q in range(len(queries)):
        query, query_distances = (
            offset_pointer(get_data_pointer(queries), q * p),
            offset_pointer(get_data_pointer(approximate_distances), q * n),
        )
        error_bounds = offsets[q], relative_error * (offsets[q] + max_squared_norm), relative_error
        candidate_count = select_candidates(
            query_distances, n, ks[-1], error_bounds, rows, distances
        )
        for i in range(candidate_count):
            distances[i] = _compute_distance(
                query, offset_pointer(get_data_pointer(train), rows[i] * p), p, manhattan
            )
        for i in range(candidate_count):
            _insert_sorted(rows, distances, i, rows[i], distances[i])
        for m in range(len(ks)):
            k = ks[m]
            neighbor_rows, size = rows, _count_neighbors(distances, k, candidate_count)
            if size >= 2 * k and distances[size - 1] > distances[k - 1]:
                neighbor_rows, size = (
                    list_rows,
                    _emulate_bounded_list(train, query, k, manhattan, list_rows, list_distances),
                )
            totals = offset_pointer(
                get_data_pointer(averages),
                (m * averages.shape[1] + first_query + q) * averages.shape[2],
            )
            for i in range(size):
                totals[labels[neighbor_rows[i]]] += values[neighbor_rows[i]]
            for label in range(averages.shape[2]):
                totals[label] /= size


@jit_inline
def _compute_distance(a: Pointer, b: Pointer, p: int, manhattan: bool) -> float:
    total = 0.0
    for j in range(p):
        difference = a[j] - b[j]
        total += abs(difference) if manhattan else difference * difference
    return total


@jit_inline
def _insert_sorted(rows: Pointer, distances: Pointer, size: int, row: int, distance: float) -> None:
    """Add a row to a sorted list of `size` entries, after any at the same distance."""
    while size and distances[size - 1] > distance:
        rows[size], distances[size] = rows[size - 1], distances[size - 1]
        size -= 1
    rows[size], distances[size] = row, distance


@jit_internal
def select_candidates(
    approximate_distances: Pointer,
    n: int,
    k: int,
    error_bounds: ErrorBounds,
    rows: Pointer,
    scratch: Pointer,
) -> int:
    """Store in `rows`, ascending, the candidates for the `k` nearest or a tie; return the count.

    The rows are interleaved into about 2k groups. The k-th smallest group minimum is an upper bound
    on the k-th distance, and usually a tight one, because few of the nearest rows share a group.
    """
    n_groups, bound = min(2 * k // WIDTH + 1, n // WIDTH) * WIDTH, np.inf
    if n_groups >= k:
        for group in range(0, n_groups, WIDTH):
            group_minima = load(approximate_distances, group)
            for start in range(group + n_groups, n - WIDTH + 1, n_groups):
                group_minima = minimum(group_minima, load(approximate_distances, start))
            store(scratch, group, group_minima)
        if n_groups <= _MAX_PAIRWISE_GROUPS:
            bound = _compute_tie_bound(_select_kth_pairwise(scratch, n_groups, k), error_bounds)
        else:
            bound = _compute_tie_bound(_select_kth_smallest(scratch, n_groups, k), error_bounds)
    size = _filter_rows(approximate_distances, n, bound, rows)
    if size <= k + 2:
        return size
    for i in range(size):
        scratch[i] = approximate_distances[rows[i]]
    bound, retained_count = (
        _compute_tie_bound(_select_kth_smallest(scratch, size, k), error_bounds),
        0,
    )
    for i in range(size):
        rows[retained_count] = rows[i]
        retained_count += approximate_distances[rows[i]] <= bound
    return retained_count


@jit_inline
def _compute_tie_bound(kth: float, error_bounds: ErrorBounds) -> float:
    """Return the largest approximate distance that could tie with `kth`, also approximate."""
    offset, absolute_error, relative_error = error_bounds
    return (
        (kth + offset + absolute_error) * (_TIE_FACTOR + relative_error) + absolute_error - offset
    )


@jit_inline
def _filter_rows(approximate_distances: Pointer, n: int, bound: float, rows: Pointer) -> int:
    """Store the rows within `bound` and return their count. They are sparse, so scan bitmasks."""
    size, vectorized_count, bounds = 0, n - n % WIDTH, broadcast(bound)
    for first_query in range(0, vectorized_count, _WORD_BITS):
        flags = 0
        for shift in range(0, min(_WORD_BITS, vectorized_count - first_query), WIDTH):
            flags |= to_bitmask(bounds >= load(approximate_distances, first_query + shift)) << shift
        while flags:
            rows[size], size, flags = (
                first_query + find_lowest_bit(flags),
                size + 1,
                flags & (flags - 1),
            )
    for row in range(vectorized_count, n):
        rows[size] = row
        size += approximate_distances[row] <= bound
    return size


@jit_inline
def _select_kth_pairwise(values: Pointer, count: int, k: int) -> float:
    """Return the `k`-th smallest of a few `values`, by branchless pairwise comparison."""
    kth, one = broadcast(-np.inf), broadcast(1.0)
    for start in range(0, count, WIDTH):
        candidates, smaller_count = load(values, start), broadcast(0.0)
        for i in range(count):
            smaller_count = smaller_count + where(candidates > values[i], one, 0.0)
        kth = maximum(kth, where(smaller_count < k, candidates, -np.inf))
    return reduce_max(kth)


@jit_internal
def _select_kth_smallest(values: Pointer, count: int, k: int) -> float:
    """Quickselect, with partitions that do not branch. It reorders `values`."""
    low, high = 0, count
    while True:
        pivot, smaller_count = values[(low + high) // 2], low
        for i in range(low, high):
            value = values[i]
            values[i], values[smaller_count] = values[smaller_count], value
            smaller_count += value < pivot
        if k <= smaller_count:
            high = smaller_count
            continue
        for i in range(smaller_count, high):
            value = values[i]
            values[i], values[smaller_count] = values[smaller_count], value
            smaller_count += value <= pivot
        if k <= smaller_count:
            return pivot
        low = smaller_count


@jit_inline
def _count_neighbors(distances: Pointer, k: int, candidate_count: int) -> int:
    size = k
    while size < candidate_count and distances[size] <= distances[k - 1] * _TIE_FACTOR:
        size += 1
    return size


@jit_internal
def _emulate_bounded_list(
    train: FloatArray, query: Pointer, k: int, manhattan: bool, rows: Pointer, distances: Pointer
) -> int:
    """Emulate R's bounded neighbour list, for queries whose near-ties may overflow it.

    The capacity is 2k - 1. A row evicted from the end is dropped, unless it ties exactly with the
    k-th, in which case the capacity grows.
    """
    capacity, size, p = 2 * k - 1, 0, train.shape[1]
    for row in range(len(train)):
        distance = _compute_distance(
            query, offset_pointer(get_data_pointer(train), row * p), p, manhattan
        )
        if size < k or distance <= distances[k - 1] * _TIE_FACTOR:
            _insert_sorted(rows, distances, size, row, distance)
            if size == capacity and distances[size] == distances[k - 1]:
                capacity += 1
            size = min(size + 1, capacity)
    return _count_neighbors(distances, k, size)


@jit_kernel
def argmax_random_ties(votes: FloatArray, state: GeneratorState) -> IntArray:
    """Return the class with the most `votes` in each row, breaking ties with R's random draws.

    R breaks ties twice. The first pass consumes one draw for each class that equals the running
    maximum, and its result is discarded.
    """
    for row in votes:
        max_votes = 0.0
        for count in row:
            if count == max_votes:
                draw_uniform(state)
            max_votes = max(max_votes, count)
    winners, tied_classes = np.empty(len(votes), np.int64), np.empty(votes.shape[1], np.int64)
    for i, row in enumerate(votes):
        max_votes, size = 0.0, 0
        for label, count in enumerate(row):
            if count > max_votes:
                max_votes, size = count, 0
            if count == max_votes:
                tied_classes[size] = label
                size += 1
        winners[i] = tied_classes[draw_uniform_index(size, state) if size > 1 else 0]
    return winners
