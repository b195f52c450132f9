"""Fast upper bounds on the gain of each column's best split.

The inner loops are branchless, because the positions of tied values are unpredictable.
"""

import math

from caretpy.numerics.cart.criteria import (
    clear_class_weights,
    compute_weighted_mean,
    filter_usable_entries,
)
from caretpy.numerics.cart.layout import (
    RANK_SHIFT,
    ROW_MASK,
    ScratchBuffers,
    TrainingData,
    TreeParameters,
)
from caretpy.numerics.simd.vector import maximum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal

_ROUNDING_MARGIN = 1e-9  # relative; far exceeds the rounding error of a bound or a gain
_IMPURITY_ROUNDING = 1e-12  # relative to the node's weight


@jit_internal
def compute_gain_bounds(
    data: TrainingData,
    scratch: ScratchBuffers,
    parameters: TreeParameters,
    start: int,
    stop: int,
    present_classes: IntArray,
) -> int:
    """Store each column's gain bound in `split_scores`; return the column with the largest."""
    y, classes, impurity_weights, doubled_proportions = (
        data.y,
        data.classes,
        data.impurity_weights,
        scratch.right,
    )
    minbucket, is_multiclass = max(parameters.minbucket, 1), parameters.n_classes > 2
    best_column, max_bound, center, total, are_totals_stale = 0, 0.0, 0.0, 0.0, True
    for column in range(len(data.sorted_entries)):
        if data.n_levels[column]:
            scratch.split_scores[column] = math.inf
            continue
        entries = data.sorted_entries[column, start:stop]
        if data.has_excluded_rows[column]:
            entries, are_totals_stale = (
                scratch.entry_buffer[
                    : filter_usable_entries(entries, data.w, scratch.entry_buffer)
                ],
                True,
            )
        if len(entries) == 0 or not (entries[0] ^ entries[-1]) >> RANK_SHIFT:
            scratch.split_scores[column] = 0.0
            continue
        if are_totals_stale and is_multiclass:
            center, total = _compute_class_proportions(
                entries, classes, impurity_weights, present_classes, doubled_proportions
            )
        elif are_totals_stale:
            center, total = compute_weighted_mean(entries, y, impurity_weights)
        are_totals_stale = data.has_excluded_rows[column]
        if is_multiclass:
            clear_class_weights(present_classes, scratch.left)
            bound = _compute_gini_bound(
                entries,
                classes,
                impurity_weights,
                doubled_proportions,
                center,
                total,
                minbucket,
                scratch.left,
            )
        else:
            bound = _compute_variance_bound(entries, y, impurity_weights, center, total, minbucket)
        if parameters.n_classes:
            bound = bound * (1 if is_multiclass else 2) + _IMPURITY_ROUNDING * total
        scratch.split_scores[column] = bound
        if bound > max_bound:
            best_column, max_bound = column, bound
    return best_column


@jit_inline
def _compute_class_proportions(
    entries: IntArray,
    classes: IntArray,
    impurity_weights: FloatArray,
    present_classes: IntArray,
    doubled_proportions: FloatArray,
) -> tuple[float, float]:
    """Store twice each class proportion; return their sum of squares and the total weight."""
    clear_class_weights(present_classes, doubled_proportions)
    total = purity = 0.0
    for i in range(len(entries)):
        row = entries[i] & ROW_MASK
        total += impurity_weights[row]
        doubled_proportions[classes[row] & ROW_MASK] += impurity_weights[row]
    for class_index in range(len(present_classes)):
        proportion = doubled_proportions[present_classes[class_index]] / total
        purity, doubled_proportions[present_classes[class_index]] = (
            purity + proportion * proportion,
            2 * proportion,
        )
    return purity, total


@jit_inline
def _is_valid_split(entries: IntArray, i: int, minbucket: int) -> int:
    return int(((entries[i] ^ entries[i + 1]) >> RANK_SHIFT != 0) & (i + 1 >= minbucket))


@jit_inline
def _compute_variance_bound(
    entries: IntArray,
    y: FloatArray,
    impurity_weights: FloatArray,
    center: float,
    total: float,
    minbucket: int,
) -> float:
    """Return a tight upper bound on the squared-error reduction of the best split.

    With two classes, twice the result bounds the Gini gain.
    """
    bound = left_sum = left_total = 0.0
    mean_error_term, reduced_total = (
        _ROUNDING_MARGIN * _ROUNDING_MARGIN * center * center,
        total - _ROUNDING_MARGIN * total,
    )
    for i in range(len(entries) - minbucket):
        row = entries[i] & ROW_MASK
        left_total += impurity_weights[row]
        left_sum += (y[row] - center) * impurity_weights[row]
        squared_deviation = left_sum * left_sum + mean_error_term * left_total * left_total
        weight_product = left_total * maximum(reduced_total - left_total, 0.0)
        bound = maximum(
            squared_deviation * _is_valid_split(entries, i, minbucket) / weight_product, bound
        )
    return bound * total * (1 + _ROUNDING_MARGIN)


@jit_inline
def _compute_gini_bound(
    entries: IntArray,
    classes: IntArray,
    impurity_weights: FloatArray,
    doubled_proportions: FloatArray,
    purity: float,
    total: float,
    minbucket: int,
    left: FloatArray,
) -> float:
    """Return a tight upper bound on the best Gini gain, in O(1) per row for any class count.

    The gain is a function of the squared distance between the left child's class weights and their
    expectation under the node's proportions. That distance expands into sums that are updated
    incrementally as each row moves left.
    """
    bound = squares = products = left_total = 0.0
    purity, reduced_total = purity + _ROUNDING_MARGIN, total - _ROUNDING_MARGIN * total
    for i in range(len(entries) - minbucket):
        row = entries[i] & ROW_MASK
        k, weight = classes[row] & ROW_MASK, impurity_weights[row]
        old_weight, new_weight = left[k], left[k] + weight
        left[k], left_total = new_weight, left_total + weight
        squares, products = (
            squares + weight * (old_weight + new_weight),
            products + weight * doubled_proportions[k],
        )
        squared_deviation = squares + left_total * (left_total * purity - products)
        weight_product = left_total * maximum(reduced_total - left_total, 0.0)
        bound = maximum(
            squared_deviation * _is_valid_split(entries, i, minbucket) / weight_product, bound
        )
    return bound * total
