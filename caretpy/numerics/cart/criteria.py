"""Exact search for the best split of one numeric column, by variance or by impurity.

A search takes sorted entries without excluded rows. It returns the gain, the index of the last
entry below the threshold, and the side of the values below it. The child with the lower mean, or
mean class code, is the left one. Sums over classes skip absent classes, whose terms are 0.
"""

import math

from caretpy.numerics.cart.layout import LEFT, MISSING_BIT, RANK_SHIFT, RIGHT, ROW_MASK
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal


@jit_internal
def filter_usable_entries(entries: IntArray, w: FloatArray, usable_entries: IntArray) -> int:
    """Copy the entries with an observed value and a positive weight; return their count."""
    count = 0
    for i in range(len(entries)):
        usable_entries[count] = entries[i]
        count += (entries[i] & MISSING_BIT == 0) & (w[entries[i] & ROW_MASK] > 0)
    return count


@jit_internal
def compute_weighted_mean(entries: IntArray, y: FloatArray, w: FloatArray) -> tuple[float, float]:
    """Return the mean outcome and the total weight."""
    total = weight = 0.0
    for i in range(len(entries)):
        row = entries[i] & ROW_MASK
        total += y[row] * w[row]
        weight += w[row]
    return total / weight, weight


@jit_internal
def clear_class_weights(present_classes: IntArray, weights: FloatArray) -> None:
    for class_index in range(len(present_classes)):
        weights[present_classes[class_index] & ROW_MASK] = 0.0


@jit_internal
def sum_class_weights(
    entries: IntArray,
    classes: IntArray,
    w: FloatArray,
    altered_prior_weights: FloatArray,
    present_classes: IntArray,
    weights: FloatArray,
) -> float:
    """Store the per-class sums of `w` in `weights`; return their total under the altered priors."""
    clear_class_weights(present_classes, weights)
    total = 0.0
    for i in range(len(entries)):
        row = entries[i] & ROW_MASK
        k = classes[row] & ROW_MASK
        total += altered_prior_weights[k] * w[row]
        weights[k] += w[row]
    return total


@jit_internal
def find_variance_split(
    entries: IntArray,
    y: FloatArray,
    w: FloatArray,
    mean: float,
    weight: float,
    minbucket: int,
    reads_past_end: bool,
) -> tuple[float, int, int]:
    """Find the split with the largest squared-error reduction. See `emulate_read_past_end`."""
    best_gain, split_index, below_side = 0.0, 0, LEFT
    left_sum, left_weight, right_weight = 0.0, 0.0, weight
    for i in range(len(entries) - minbucket):
        row = entries[i] & ROW_MASK
        left_weight += w[row]
        right_weight -= w[row]
        left_sum += (y[row] - mean) * w[row]
        square = left_sum * left_sum
        gain = square / left_weight + square / right_weight
        if gain > best_gain and i + 1 >= minbucket:
            if i + 1 == len(entries):
                best_gain = gain if reads_past_end and gain == math.inf else best_gain
            elif (entries[i] ^ entries[i + 1]) >> RANK_SHIFT:
                best_gain, split_index, below_side = gain, i, LEFT if left_sum < 0 else RIGHT
    return best_gain, split_index, below_side


@jit_internal
def emulate_read_past_end(
    entries: IntArray, column: FloatArray, offset: float, stale_values: FloatArray
) -> bool:
    """Return whether rpart, with ``minbucket=0``, evaluates the split with an empty right child.

    It does if the last value differs from the stale value that an earlier, longer column left after
    it in rpart's buffer. That split's gain can be infinite, which rejects all later splits.
    """
    for i in range(len(entries)):
        stale_values[i] = column[entries[i] & ROW_MASK] + offset
    return len(entries) > 0 and stale_values[len(entries)] != stale_values[len(entries) - 1]


@jit_internal
def _compute_impurity_term(proportion: float, use_entropy: bool) -> float:
    if use_entropy:
        return 0.0 if proportion == 0 else -proportion * math.log(proportion)
    return proportion * (1.0 - proportion)


@jit_internal
def compute_node_impurity(
    weights: FloatArray,
    total: float,
    altered_prior_weights: FloatArray,
    present_classes: IntArray,
    use_entropy: bool,
) -> float:
    impurity = 0.0
    for class_index in range(len(present_classes)):
        k = present_classes[class_index] & ROW_MASK
        impurity += total * _compute_impurity_term(
            altered_prior_weights[k] * weights[k] / total, use_entropy
        )
    return impurity


@jit_inline
def compute_split_impurity(
    left: FloatArray,
    right: FloatArray,
    left_total: float,
    right_total: float,
    altered_prior_weights: FloatArray,
    present_classes: IntArray,
    use_entropy: bool,
) -> tuple[float, int]:
    """Return the total impurity of two groups of rows, and the side of the first group."""
    impurity = left_mean_class = right_mean_class = 0.0
    for class_index in range(len(present_classes)):
        k = present_classes[class_index] & ROW_MASK
        if left[k] != 0 or right[k] != 0:
            left_proportion = altered_prior_weights[k] * left[k] / left_total
            right_proportion = altered_prior_weights[k] * right[k] / right_total
            impurity += left_total * _compute_impurity_term(left_proportion, use_entropy)
            impurity += right_total * _compute_impurity_term(right_proportion, use_entropy)
            left_mean_class += left_proportion * k
            right_mean_class += right_proportion * k
    return impurity, LEFT if left_mean_class < right_mean_class else RIGHT


@jit_internal
def find_impurity_split(
    entries: IntArray,
    classes: IntArray,
    w: FloatArray,
    altered_prior_weights: FloatArray,
    present_classes: IntArray,
    minbucket: int,
    use_entropy: bool,
    left: FloatArray,
    right: FloatArray,
) -> tuple[float, int, int]:
    """Find the split that minimises the total impurity of the children."""
    left_total, right_total = (
        0.0,
        sum_class_weights(entries, classes, w, altered_prior_weights, present_classes, right),
    )
    parent_impurity = compute_node_impurity(
        right, right_total, altered_prior_weights, present_classes, use_entropy
    )
    clear_class_weights(present_classes, left)
    min_impurity, split_index, below_side = parent_impurity, 0, LEFT
    for i in range(len(entries) - max(minbucket, 1)):
        row = entries[i] & ROW_MASK
        k = classes[row] & ROW_MASK
        left_total += altered_prior_weights[k] * w[row]
        right_total -= altered_prior_weights[k] * w[row]
        left[k] += w[row]
        right[k] -= w[row]
        if i + 1 >= minbucket and (entries[i] ^ entries[i + 1]) >> RANK_SHIFT:
            impurity, side = compute_split_impurity(
                left,
                right,
                left_total,
                right_total,
                altered_prior_weights,
                present_classes,
                use_entropy,
            )
            if impurity < min_impurity:
                min_impurity, split_index, below_side = impurity, i, side
    return parent_impurity - min_impurity, split_index, below_side
