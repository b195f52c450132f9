"""Search for the best binary partition of the levels of one unordered factor.

All levels start on the right and move one at a time: in order of mean outcome for regression and
two classes, and otherwise by a Gray code that enumerates every subset. A search returns the gain
and fills `sides`. Each row of `level_stats` holds a level's count, weight and outcome sums.
"""

from caretpy.numerics.cart.criteria import (
    clear_class_weights,
    compute_node_impurity,
    compute_split_impurity,
    compute_weighted_mean,
    sum_class_weights,
)
from caretpy.numerics.cart.layout import LEFT, NEITHER, RANK_SHIFT, RIGHT, ROW_MASK, Sides
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal

_COUNT, _WEIGHT, _SUMS = 0, 1, 2


@jit_internal
def clear_level_stats(level_stats: FloatArray, n_levels: int) -> None:
    for level in range(n_levels):
        for k in range(level_stats.shape[1]):
            level_stats[level, k] = 0.0


@jit_internal
def _order_levels(
    level_stats: FloatArray, by_mean: bool, level_order: IntArray, level_sides: Sides, n_levels: int
) -> int:
    """Initialise `level_sides`, list the movable levels in `level_order`; return their count."""
    count = 0
    for level in range(n_levels):
        level_sides[level] = RIGHT if level_stats[level, _WEIGHT] != 0 else NEITHER
        if level_stats[level, _COUNT] == 0 or (level == n_levels - 1 and not by_mean):
            continue
        index, mean = count, level_stats[level, _SUMS] / level_stats[level, _WEIGHT]
        while by_mean and index > 0:
            previous_level = level_order[index - 1]
            if not level_stats[previous_level, _SUMS] / level_stats[previous_level, _WEIGHT] > mean:
                break
            level_order[index] = previous_level
            index -= 1
        level_order[index] = level
        count += 1
    return count


@jit_internal
def find_variance_subset(
    entries: IntArray,
    y: FloatArray,
    w: FloatArray,
    minbucket: int,
    level_stats: FloatArray,
    level_order: IntArray,
    level_sides: Sides,
    sides: Sides,
) -> float:
    mean, right_weight = compute_weighted_mean(entries, y, w)
    clear_level_stats(level_stats, len(sides))
    for i in range(len(entries)):
        row, level = entries[i] & ROW_MASK, entries[i] >> RANK_SHIFT
        level_stats[level, _COUNT] += 1
        level_stats[level, _WEIGHT] += w[row]
        level_stats[level, _SUMS] += (y[row] - mean) * w[row]
    best_gain = n_left = left_weight = left_sum = 0.0
    for iteration in range(
        _order_levels(level_stats, len(sides) > 0, level_order, level_sides, len(sides))
    ):
        level = level_order[iteration]
        level_sides[level] = LEFT
        n_left += level_stats[level, _COUNT]
        left_weight += level_stats[level, _WEIGHT]
        right_weight -= level_stats[level, _WEIGHT]
        left_sum += level_stats[level, _SUMS]
        gain = left_sum * left_sum / left_weight + left_sum * left_sum / right_weight
        if gain > best_gain and minbucket <= n_left <= len(entries) - minbucket:
            best_gain, is_flipped = gain, left_sum / left_weight > -left_sum / right_weight
            for other_level in range(len(sides)):
                sides[other_level] = (
                    -level_sides[other_level] if is_flipped else level_sides[other_level]
                )
    return best_gain


@jit_internal
def find_impurity_subset(
    entries: IntArray,
    classes: IntArray,
    w: FloatArray,
    altered_prior_weights: FloatArray,
    present_classes: IntArray,
    minbucket: int,
    use_entropy: bool,
    left: FloatArray,
    right: FloatArray,
    level_stats: FloatArray,
    level_order: IntArray,
    level_sides: Sides,
    sides: Sides,
) -> float:
    left_total, right_total = (
        0.0,
        sum_class_weights(entries, classes, w, altered_prior_weights, present_classes, right),
    )
    min_impurity = parent_impurity = compute_node_impurity(
        right, right_total, altered_prior_weights, present_classes, use_entropy
    )
    clear_class_weights(present_classes, left)
    clear_level_stats(level_stats, len(sides))
    for i in range(len(entries)):
        row, level = entries[i] & ROW_MASK, entries[i] >> RANK_SHIFT
        level_stats[level, _COUNT] += 1
        level_stats[level, _WEIGHT] += altered_prior_weights[classes[row]] * w[row]
        level_stats[level, _SUMS + classes[row]] += w[row]
    by_mean, n_left = len(left) <= 2, 0.0
    movable_count = _order_levels(level_stats, by_mean, level_order, level_sides, len(sides))
    for iteration in range(movable_count if by_mean else (1 << movable_count) - 1):
        order_index = iteration if by_mean else 0
        while not by_mean and iteration >> order_index & 1:
            order_index += 1
        level = level_order[order_index]
        sign = -1.0 if level_sides[level] == LEFT else 1.0
        level_sides[level] = LEFT if sign > 0 else RIGHT
        n_left += sign * level_stats[level, _COUNT]
        left_total += sign * level_stats[level, _WEIGHT]
        right_total -= sign * level_stats[level, _WEIGHT]
        for class_index in range(len(present_classes)):
            k = present_classes[class_index]
            left[k] += sign * level_stats[level, _SUMS + k]
            right[k] -= sign * level_stats[level, _SUMS + k]
        if max(minbucket, 1) <= min(n_left, len(entries) - n_left):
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
                min_impurity = impurity
                for other_level in range(len(sides)):
                    sides[other_level] = (
                        level_sides[other_level] if side == LEFT else -level_sides[other_level]
                    )
    return parent_impurity - min_impurity
