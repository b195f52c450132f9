"""Routing rows as rpart does during growth, and the errors of its cross-validation."""

import numpy as np

from caretpy.numerics.cart.layout import LEFT, NEITHER, RIGHT, Records, Sides
from caretpy.numerics.cart.tree import get_split_side
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def route_rows(
    x: FloatArray,
    training_weights: FloatArray,
    is_held_out: BoolArray,
    nodes: Records,
    splits: Records,
    sides: Sides,
    usesurrogate: int,
) -> IntArray:
    """Return the index of each row's terminal node, one tree level at a time.

    A row that no split can assign follows the larger training weight under the primary split,
    whereas prediction follows the larger child. If those weights are equal, a training row stops,
    and a held-out row goes right.
    """
    node_indices, row_sides = np.zeros(len(x), np.int64), np.zeros(len(x), np.int64)
    active_rows, active_count = np.arange(len(x)), len(x) * (len(nodes) > 1)
    side_weights = np.zeros((len(nodes), 3))
    while active_count:
        for row in active_rows[:active_count]:
            split = nodes[node_indices[row]].primary_split
            row_sides[row] = get_split_side(x[row, splits[split].column], splits, sides, split)
            side_weights[node_indices[row], row_sides[row] - LEFT] += training_weights[row]
        remaining_count = 0
        for row in active_rows[:active_count]:
            index, side = node_indices[row], row_sides[row]
            first = nodes[index].primary_split + 1 + nodes[index].ncompete
            for split in range(first, first + nodes[index].nsurrogate):
                if side == NEITHER and usesurrogate:
                    side = get_split_side(x[row, splits[split].column], splits, sides, split)
            if side == NEITHER and usesurrogate == 2:
                excess = side_weights[index, 0] - side_weights[index, 2]
                if excess or is_held_out[row]:
                    side = LEFT if excess > 0 else RIGHT
            if side != NEITHER:
                node_indices[row] = index + 1 if side == LEFT else nodes[index].right
                active_rows[remaining_count] = row
                remaining_count += nodes[node_indices[row]].right > 0
        active_count = remaining_count
    return node_indices


@jit_kernel
def accumulate_errors(
    nodes: Records,
    terminal_indices: IntArray,
    y: FloatArray,
    weights: FloatArray,
    loss: FloatArray,
    thresholds: FloatArray,
    keeps_stale_errors: bool,
    errors: FloatArray,
    totals: FloatArray,
) -> bool:
    """Add each row's error under each pruning threshold, and its square, to the rows of `totals`.

    `thresholds` descend. `loss` is empty for regression. Return whether a row stopped above a
    leaf. rpart then reuses the previous row's `errors`, as `keeps_stale_errors` does.
    """
    has_stopped = False
    for row in range(len(y)):
        index, terminal = 0, terminal_indices[row]
        for j in range(len(thresholds)):
            while index != terminal and thresholds[j] < nodes[index].complexity:
                index = nodes[index].right if terminal >= nodes[index].right else index + 1
            is_stopped = nodes[index].right > 0 and thresholds[j] < nodes[index].complexity
            has_stopped |= is_stopped
            if not (is_stopped and keeps_stale_errors):
                value = nodes[index].value
                if len(loss):
                    errors[j] = loss[int(y[row]), int(value)]
                else:
                    errors[j] = (y[row] - value) * (y[row] - value)
            totals[j, 0] += errors[j] * weights[row]
            totals[j, 1] += errors[j] * errors[j] * weights[row]
    return has_stopped
