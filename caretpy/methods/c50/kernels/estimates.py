"""Pessimistic error estimates of leaves."""

import math

from numpy import float64

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.layout import Table, TreeBuffers, TreeSettings
from caretpy.runtime.jit import jit_inline, jit_internal


@jit_internal
def _compute_upper_margin(squared_deviate: float, weight: float, errors: float) -> float:
    """Return the distance from `errors` to their upper confidence limit, by Wilson's formula."""
    corrected = errors + 0.5
    if corrected >= weight:
        return to_single(0.67 * to_single(weight - errors))
    variance = corrected * (1 - corrected / weight) + squared_deviate / 4
    limit = corrected + squared_deviate / 2 + math.sqrt(squared_deviate * variance)
    rate = to_single(limit / to_single(weight + squared_deviate))
    return to_single(to_single(weight * rate) - errors)


@jit_internal
def estimate_leaf_errors(settings: TreeSettings, weight: float, errors: float, label: int) -> float:
    """Return a leaf's pessimistic errors. Below one error, the margin is interpolated."""
    count, error_count, scale = weight, errors, 1.0
    if settings.has_multipliers:
        scale = float64(settings.class_multipliers[1 - label])
        error_count = to_single(errors / scale)
        correct_count = to_single(to_single(weight - errors) / settings.class_multipliers[label])
        count = to_single(correct_count + error_count)
    if error_count < 1e-6 or (count > 1 and error_count < 0.9999):
        margin = to_single(count * (1 - math.exp(math.log(settings.confidence) / count)))
        if error_count >= 1e-6:
            slope = to_single(_compute_upper_margin(settings.squared_deviate, count, 1.0) - margin)
            margin = to_single(margin + to_single(error_count * slope))
    else:
        margin = _compute_upper_margin(settings.squared_deviate, count, error_count)
    return to_single(errors + to_single(scale * margin))


@jit_inline
def estimate_small_branches(
    table: Table, settings: TreeSettings, tree: TreeBuffers, index: int, weight: float
) -> float:
    weights, offset, heaviest = tree.small_branch_weights, index * table.class_count, 0
    for label in range(table.class_count):
        if weights[offset + label] > weights[offset + heaviest]:
            heaviest = label
    errors = to_single(weight - weights[offset + heaviest])
    return estimate_leaf_errors(settings, weight, errors, heaviest)
