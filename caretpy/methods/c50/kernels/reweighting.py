"""The update of the row weights between two boosting trials."""

import math

from numpy import float32, float64

from caretpy.methods.c50.kernels.layout import Array
from caretpy.runtime.jit import jit_kernel

_MIN_ROW_WEIGHT = 1e-3


@jit_kernel
def exclude_uncorrectable_rows(
    votes: Array, classes: Array, trial: int, trial_count: int, weights: Array
) -> int:
    """Zero the `weights` of the rows whose class can no longer win. Return their number."""
    excluded_count = 0
    for row in range(len(weights)):
        largest = votes[row, 0]
        for label in range(1, votes.shape[1]):
            if votes[row, label] > largest or math.isnan(votes[row, label]):
                largest = votes[row, label]
        reachable = votes[row, classes[row]] + float32(trial_count - 1) - float32(trial)
        if weights[row] > 0 and largest > reachable:
            weights[row] = 0
            excluded_count += 1
    return excluded_count


@jit_kernel
def sum_weights(
    rows: Array, labels: Array, classes: Array, weights: Array
) -> tuple[float, float, int]:
    """Return the weights of the right and of the wrong `rows`, and the number of wrong rows."""
    right_weight, wrong_weight, wrong_count = 0.0, 0.0, 0
    for row in rows:
        if labels[row] == classes[row]:
            right_weight += weights[row]
        else:
            wrong_weight += weights[row]
            wrong_count += 1
    return right_weight, wrong_weight, wrong_count


@jit_kernel
def shift_weights(
    rows: Array, labels: Array, classes: Array, weights: Array, row_count: int,
    right_weight: float, wrong_weight: float, wrong_count: int,
) -> float:  # fmt: skip
    """Move a quarter of the right rows' excess weight to the wrong rows, in equal parts.

    The new `weights` of `rows` add up to `row_count`. Return the factor of the right rows.
    """
    shifted = 0.25 * (right_weight - wrong_weight)
    scale = row_count / (right_weight + wrong_weight)
    factor = scale * ((right_weight - shifted) / right_weight)
    for row in rows:
        weight = float64(weights[row])
        if labels[row] != classes[row]:
            weights[row] = scale * (weight + shifted / wrong_count)
        else:
            weights[row] = _MIN_ROW_WEIGHT if weight * factor < _MIN_ROW_WEIGHT else weight * factor
    return factor
