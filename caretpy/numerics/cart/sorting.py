"""Presorting of each column, with ties in the order that rpart's quicksort produces.

A table is rank-encoded once, and each sample is sorted by a stable counting sort. If tied rows
contribute different terms to a sum, the quicksort's swaps are applied first.
"""

import numpy as np
from numpy.typing import NDArray

from caretpy.numerics.cart.layout import MISSING_BIT, RANK_SHIFT, ROW_MASK
from caretpy.numerics.ranking import compute_dense_ranks, make_column_batches
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel

_INSERTION_SORT_THRESHOLD = 11  # rpart sorts shorter segments with a stable insertion sort


def encode_entries(
    x: FloatArray, n_levels: IntArray, missing_sort_values: FloatArray, tie_group: FloatArray
) -> tuple[IntArray, BoolArray]:
    """Return the entries by (column, row), and for each column whether the order of ties matters.

    A missing value sorts as its column's `missing_sort_values`. Rows with equal `tie_group` have
    the same outcome and weight, so their order is irrelevant.
    """
    entries, tie_order_matters = np.empty(x.shape[::-1], np.int64), np.zeros(x.shape[1], bool)
    for batch in make_column_batches(*x.shape):
        columns = np.array(x[:, batch].T, order="C")
        missing = np.isnan(columns)
        np.copyto(columns, missing_sort_values[batch, None], where=missing)
        ranks = compute_dense_ranks(columns).ranks
        _pack_entries(
            columns,
            missing,
            ranks,
            n_levels[batch],
            tie_group,
            entries[batch],
            tie_order_matters[batch],
        )
    return entries, tie_order_matters


@jit_kernel
def _pack_entries(
    columns: FloatArray,
    missing: BoolArray,
    ranks: NDArray[np.int32],
    n_levels: IntArray,
    tie_group: FloatArray,
    entries: IntArray,
    tie_order_matters: BoolArray,
) -> None:
    group_by_rank = np.empty(len(tie_group))
    for j in range(len(columns)):
        values, column_ranks, is_factor = columns[j], ranks[j], n_levels[j] > 0
        for row in range(len(values)):
            key = int(values[row]) if is_factor else column_ranks[row]
            entries[j, row] = key << RANK_SHIFT | missing[j, row] * MISSING_BIT | row
        for row in range(len(values)):
            group_by_rank[column_ranks[row] & ROW_MASK] = tie_group[row]
        for row in range(len(values)):
            if group_by_rank[column_ranks[row] & ROW_MASK] != tie_group[row]:
                tie_order_matters[j] = True
                break


@jit_internal
def sort_entries(
    entries: IntArray,
    rows: IntArray,
    tie_order_matters: bool,
    sorted_entries: IntArray,
    entry_buffer: IntArray,
    swap_indices: IntArray,
    rank_offsets: IntArray,
) -> None:
    """Fill `sorted_entries` with the `entries` of `rows`, in ascending order of rank."""
    for rank in range(len(rank_offsets)):
        rank_offsets[rank] = 0
    for i in range(len(rows)):
        entry_buffer[i] = entries[rows[i]]
        rank_offsets[entry_buffer[i] >> RANK_SHIFT] += 1
    if tie_order_matters:
        _run_quicksort_partitions(entry_buffer, len(rows), swap_indices, sorted_entries)
    offset = 0
    for rank in range(len(rank_offsets)):
        rank_offsets[rank], offset = offset, offset + rank_offsets[rank]
    for i in range(len(rows)):
        rank = entry_buffer[i] >> RANK_SHIFT & ROW_MASK
        sorted_entries[rank_offsets[rank]] = entry_buffer[i]
        rank_offsets[rank] += 1


@jit_internal
def _run_quicksort_partitions(
    entries: IntArray, n: int, swap_indices: IntArray, stack: IntArray
) -> None:
    """Partition `entries` until only short segments are unsorted. `stack` holds pending bounds."""
    first, last, stack_size = 0 * n, n - 1, 0  # a literal would compile another specialisation
    while last - first >= _INSERTION_SORT_THRESHOLD or stack_size:
        if last - first < _INSERTION_SORT_THRESHOLD:
            stack_size -= 2
            first, last = stack[stack_size], stack[stack_size + 1]
        low_end, high_start = _partition_segment(entries, first, last, swap_indices)
        if last - high_start >= _INSERTION_SORT_THRESHOLD:
            stack[stack_size], stack[stack_size + 1] = high_start, last
            stack_size += 2
        last = low_end


@jit_internal
def _partition_segment(
    entries: IntArray, first: int, last: int, swap_indices: IntArray
) -> tuple[int, int]:
    """Partition around a median-of-three pivot; return the inner bounds of the two subsegments.

    The k-th entry from the front that is >= the pivot is swapped with the k-th from the back that
    is <= the pivot, unless they are equal. Collecting their indices first avoids branches.
    """
    a, b, c = entries[first], entries[(first + last) // 2], entries[last]
    pivot_start = max(min(a, b), min(max(a, b), c)) >> RANK_SHIFT << RANK_SHIFT
    pivot_stop = pivot_start + (1 << RANK_SHIFT)
    n_high = n_low = np.uint64(0)
    for k in range(np.uint64(first), np.uint64(last + 1)):
        swap_indices[0, n_high] = swap_indices[1, n_low] = k
        n_high += np.uint64(entries[k] >= pivot_start)
        n_low += np.uint64(entries[k] < pivot_stop)
    i, j, low_count = first, last, np.int64(n_low)
    for pair in range(min(np.int64(n_high), low_count)):
        front, back = (
            swap_indices[0, pair] & ROW_MASK,
            swap_indices[1, low_count - 1 - pair] & ROW_MASK,
        )
        if front >= back:
            break
        a, b = entries[front], entries[back]
        equal = (a < pivot_stop) & (b >= pivot_start)
        entries[front], entries[back] = (a if equal else b), (b if equal else a)
        i, j = front + 1, back - 1
    if i < j:
        while entries[i] < pivot_start:
            i += 1
        while entries[j] >= pivot_stop:
            j -= 1
    while i > first and entries[i] >= pivot_start:
        i -= 1
    while j < last and entries[j] < pivot_stop:
        j += 1
    return i, j
