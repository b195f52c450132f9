"""Splitting a node: storing its splits and partitioning its rows between its children."""

from typing import Any

import numpy as np

from caretpy.numerics.cart.layout import (
    LEFT,
    MISSING_BIT,
    NEITHER,
    RIGHT,
    ROW_MASK,
    Records,
    ScratchBuffers,
    Sides,
    TrainingData,
    TreeParameters,
)
from caretpy.numerics.cart.surrogates import find_candidate_surrogates
from caretpy.numerics.cart.tree import get_split_side
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal


@jit_internal
def split_node(
    data: TrainingData,
    scratch: ScratchBuffers,
    parameters: TreeParameters,
    state: Any,
    frame: Any,
    node: Any,
    splits: Records,
    sides: Sides,
) -> bool:
    """Split `node` by the best candidate split; return False if there is none."""
    stored_count = _store_best_splits(
        scratch, 1 + parameters.maxcompete, splits, sides, node.primary_split
    )
    if not stored_count:
        return False
    node.ncompete, node.nsurrogate, column = stored_count - 1, 0, splits[node.primary_split].column
    entries, row_sides = data.sorted_entries[column, frame.start : frame.stop], scratch.row_sides
    is_sorted = not (data.has_excluded_rows[column] or data.n_levels[column])
    left, right = _assign_by_primary(
        entries, is_sorted, data, splits, sides, node.primary_split, row_sides
    )
    requires_surrogates = data.requires_surrogates[column]
    for level in range(data.n_levels[column]):
        requires_surrogates |= sides[node.primary_split, level] == NEITHER
    if requires_surrogates and parameters.maxsurrogate:
        observed_only = parameters.surrogatestyle == 1
        find_candidate_surrogates(
            data, scratch, frame.start, frame.stop, column, (left, right), observed_only
        )
        node.nsurrogate = _store_best_splits(
            scratch, parameters.maxsurrogate, splits, sides, node.primary_split + stored_count
        )
        if parameters.usesurrogate:
            majority_side = (
                (left < right) - (left > right) if parameters.usesurrogate == 2 else NEITHER
            )
            _assign_missing_rows(entries, data.x, splits, sides, node, majority_side, row_sides)
    state.n_splits += stored_count + node.nsurrogate
    # Leaves need only the first column's entries, from which their statistics are computed.
    are_leaves = state.depth + 1 == parameters.maxdepth or node.n <= parameters.minsplit
    column_count = 1 if are_leaves else len(data.sorted_entries)
    _partition_entries(data.sorted_entries[:column_count], row_sides, scratch.entry_buffer, frame)
    return True


@jit_internal
def _store_best_splits(
    scratch: ScratchBuffers, max_count: int, splits: Records, sides: Sides, first: int
) -> int:
    """Store up to `max_count` candidates by descending score, then column; return their count."""
    split_scores = scratch.split_scores
    if max_count == 2:
        _discard_evicted_splits(split_scores)
    for stored_count in range(max_count):
        best = 0
        for column in range(len(split_scores)):
            if split_scores[column] > split_scores[best]:
                best = column
        if split_scores[best] == 0:
            return stored_count
        split_scores[best] = 0.0
        splits[first + stored_count] = scratch.candidate_splits[best]
        splits[first + stored_count].column = best
        for level in range(sides.shape[1]):
            sides[first + stored_count, level] = scratch.candidate_sides[best, level]
    return max_count


@jit_internal
def _discard_evicted_splits(split_scores: FloatArray) -> None:
    """Emulate rpart's split list of capacity 2: when it is full, a new best split evicts both."""
    list_size, best, first_retained = 0, 0.0, 0
    for column in range(len(split_scores)):
        if list_size >= 2 and split_scores[column] > best:
            list_size, first_retained = 0, column
        list_size, best = list_size + (split_scores[column] > 0), max(best, split_scores[column])
    for column in range(first_retained):
        split_scores[column] = 0.0


@jit_internal
def _assign_by_primary(
    entries: IntArray,
    is_sorted: bool,
    data: TrainingData,
    splits: Records,
    sides: Sides,
    split: int,
    row_sides: Sides,
) -> tuple[float, float]:
    """Store each row's side in `row_sides`; return the total left and right weights.

    If `is_sorted` (a numeric column with no excluded rows), a binary search avoids most value
    lookups.
    """
    x, w, column, below_side = data.x, data.w, splits[split].column, splits[split].below_side
    n_below, stop = 0, len(entries) * is_sorted
    while n_below < stop:
        middle = (n_below + stop) // 2
        is_below = x[entries[middle] & ROW_MASK, column] < splits[split].threshold
        n_below, stop = (middle + 1, stop) if is_below else (n_below, middle)
    left = right = 0.0
    for i in range(len(entries)):
        row = entries[i] & ROW_MASK
        if is_sorted:
            row_sides[row] = below_side if i < n_below else -below_side
        else:
            row_sides[row] = get_split_side(x[row, column], splits, sides, split)
        left += w[row] * (row_sides[row] == LEFT)
        right += w[row] * (row_sides[row] == RIGHT)
    return left, right


@jit_internal
def _assign_missing_rows(
    entries: IntArray,
    x: FloatArray,
    splits: Records,
    sides: Sides,
    node: Any,
    majority_side: int,
    row_sides: Sides,
) -> None:
    """Assign rows with a missing value by the first applicable surrogate, or to `majority_side`."""
    first = node.primary_split + 1 + node.ncompete
    for i in range(len(entries)):
        if entries[i] & MISSING_BIT:
            row = entries[i] & ROW_MASK
            row_sides[row] = majority_side
            for split in range(first, first + node.nsurrogate):
                side = get_split_side(x[row, splits[split].column], splits, sides, split)
                if side != NEITHER:
                    row_sides[row] = side
                    splits[split].count += 1
                    break


@jit_internal
def _partition_entries(
    sorted_entries: IntArray, row_sides: Sides, entry_buffer: IntArray, frame: Any
) -> None:
    """Stably partition the node's segment of each column's entries between its children."""
    start, stop = np.uint64(frame.start), np.uint64(frame.stop)
    middle = n_right = start
    for column in range(len(sorted_entries)):
        middle, n_right = start, np.uint64(0)
        for i in range(start, stop):
            entry = sorted_entries[column, i]
            side = row_sides[entry & ROW_MASK]
            sorted_entries[column, middle] = entry_buffer[n_right] = entry
            middle += np.uint64(side == LEFT)
            n_right += np.uint64(side == RIGHT)
        for i in range(n_right):
            sorted_entries[column, middle + i] = entry_buffer[i]
    frame.middle, frame.end = middle, middle + n_right
