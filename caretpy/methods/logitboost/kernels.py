"""LogitBoost's search for a stump, with R's choice between ties.

A stump's loss is a constant plus or minus a cumulative sum over the sorted rows. Many stumps have
mathematically equal losses, so the rounding of R's extended-precision sums selects one of them.
Every column is screened in double precision, and only those within its rounding error of the best
are summed again as R does.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.rcompat.extended import add_extended, to_double
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel

_MIN_WEIGHT = 1e-24


class SortedColumns(NamedTuple):
    """By (column, sorted position): the row's index, and whether the next value is different."""

    rows: NDArray[np.uint32]
    is_boundary: BoolArray


@jit_kernel
def sort_columns(ranks: NDArray[np.int32], rows: IntArray) -> SortedColumns:
    """Sort ``ranks[:, rows]`` with a stable counting sort. The result indexes `rows`."""
    shape = len(ranks), len(rows)
    order, is_boundary = np.empty(shape, np.uint32), np.zeros(shape, np.bool_)
    offsets = np.empty(ranks.shape[1], np.uint32)
    for column in range(len(ranks)):
        for rank in range(len(offsets)):
            offsets[rank] = 0
        for row in rows:
            offsets[ranks[column, row]] += 1
        stop = 0
        for rank in range(len(offsets)):
            offsets[rank], stop = stop, stop + offsets[rank]
            is_boundary[column, stop - 1] = True  # -1 is the last position, a boundary too
        for i in range(len(rows)):
            rank = ranks[column, rows[i]]
            order[column, offsets[rank]] = i
            offsets[rank] += 1
    return SortedColumns(order, is_boundary)


@jit_kernel
def add_stump(
    columns: SortedColumns, targets: BoolArray, margins: IntArray, stump: IntArray
) -> None:
    """Replace `stump` with the next one, and add its votes to `margins`.

    `stump` holds a column, the last sorted position at or below the threshold, and the vote of
    those rows. The previous stump's column is skipped; that stump is repeated if no other reduces
    the loss. Its column is -1 at first.
    """
    terms = np.empty(len(targets))
    positive_loss, negative_loss = _compute_terms(targets, margins, terms)
    approximate_losses = _screen_columns(columns, terms, positive_loss, negative_loss)
    previous_column, limit, best_loss = stump[0], math.inf, max(positive_loss, negative_loss)
    for column in range(len(approximate_losses)):
        if column != previous_column:
            limit = min(limit, approximate_losses[column])
    # The terms' magnitudes sum to at most twice the larger constant.
    limit += 8 * MACHINE_EPSILON * (len(terms) + 1) * best_loss
    for column in range(len(approximate_losses)):
        if column == previous_column or approximate_losses[column] > limit:
            continue
        highest, highest_position, lowest, lowest_position = _find_extremes(columns, terms, column)
        if positive_loss - highest < best_loss:
            best_loss = positive_loss - highest
            stump[0], stump[1], stump[2] = column, highest_position, 1
        if negative_loss + lowest < best_loss:
            best_loss = negative_loss + lowest
            stump[0], stump[1], stump[2] = column, lowest_position, -1
    if stump[0] >= 0:
        for position in range(len(terms)):
            vote = stump[2] if position <= stump[1] else -stump[2]
            margins[columns.rows[stump[0], position]] += vote


@jit_kernel
def _compute_terms(targets: BoolArray, margins: IntArray, terms: FloatArray) -> tuple[float, float]:
    """Store each row's term of the cumulative sums, and return the constants of both signs."""
    max_margin = 0
    for margin in margins:
        max_margin = max(max_margin, abs(margin))
    probabilities, weights = np.empty(2 * max_margin + 1), np.empty(2 * max_margin + 1)
    for index in range(len(weights)):
        probabilities[index] = 1 / (1 + math.exp(max_margin - index))
        weights[index] = max(probabilities[index] * (1 - probabilities[index]), _MIN_WEIGHT)
    total = positive_loss = negative_loss = (0.0, 0.0)
    for margin in margins:
        total = add_extended(total, (weights[margin + max_margin], 0.0))
    for row in range(len(terms)):
        index = margins[row] + max_margin
        response = (targets[row] - probabilities[index]) / weights[index]
        weight, above, below = weights[index] / to_double(total), response + 1, response - 1
        positive_loss = add_extended(positive_loss, (weight * (above * above), 0.0))
        negative_loss = add_extended(negative_loss, (weight * (below * below), 0.0))
        terms[row] = 4 * weight * response
    return to_double(positive_loss), to_double(negative_loss)


@jit_kernel
def _screen_columns(
    columns: SortedColumns, terms: FloatArray, positive_loss: float, negative_loss: float
) -> FloatArray:
    """Return each column's least loss in double precision."""
    losses = np.empty(len(columns.rows))
    for column in range(len(losses)):
        rows, is_boundary = columns.rows[column], columns.is_boundary[column]
        total, highest, lowest = 0.0, -math.inf, math.inf
        for position in range(len(terms)):
            total += terms[rows[position]]
            if is_boundary[position]:
                highest = highest if highest > total else total
                lowest = lowest if lowest < total else total
        losses[column] = min(positive_loss - highest, negative_loss + lowest)
    return losses


@jit_internal
def _find_extremes(
    columns: SortedColumns, terms: FloatArray, column: int
) -> tuple[float, int, float, int]:
    """Return the first maximum of R's ``cumsum`` and its position, then the first minimum."""
    total, highest, highest_position, lowest, lowest_position = (
        (0.0, 0.0),
        -math.inf,
        0,
        math.inf,
        0,
    )
    for position in range(len(terms)):
        total = add_extended(total, (terms[columns.rows[column, position]], 0.0))
        if columns.is_boundary[column, position]:
            value = to_double(total)
            if value > highest:
                highest, highest_position = value, position
            if value < lowest:
                lowest, lowest_position = value, position
    return highest, highest_position, lowest, lowest_position
