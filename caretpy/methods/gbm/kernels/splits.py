"""Find a node's best split, breaking ties as gbm does.

Gains often tie to the last bit, so the deciding sums run in gbm's order. A faster pass first
estimates each column's maximum gain, which usually excludes all columns but one. That makes
`train` 1.6 to 1.8 times faster on tables of 50,000 cells or more.
"""

import math

import numpy as np
from numpy.typing import NDArray

from caretpy.numerics.ranking import compute_dense_ranks, make_column_batches
from caretpy.rcompat.sorting import shell_sort
from caretpy.runtime.arrays import BoolArray, BoolScalar, FloatArray, IntArray, IntScalar
from caretpy.runtime.jit import jit_kernel

NODE = np.dtype(
    [
        ("column", np.int64),  # the split column; for a leaf, that of its best candidate
        ("threshold", np.float64),  # smaller values go left; NaN for a factor
        ("gain", np.float64),
        ("first_child", np.int64),  # the index of the first of three children; 0 for a leaf
        ("row_count", np.int64),
        ("weight", np.float64),
        ("value", np.float64),  # the weighted sum of residuals; finally the prediction
    ]
)
Nodes = NDArray[np.void]
BranchSums = tuple[float, float]
"""The weighted sum of residuals, and the total weight, of the rows in one branch."""

LEFT, RIGHT, MISSING = 0, 1, 2
ROW_MASK = (1 << 32) - 1


def presort_columns(columns: FloatArray) -> IntArray:
    """Return the sorted entries of each of `columns`. Equal values are ordered by row."""
    entries = np.empty(columns.shape, np.int64)
    column_count, row_count = columns.shape
    for batch in make_column_batches(row_count, column_count):
        ranks, values, _ = compute_dense_ranks(np.fmax(columns[batch], -np.inf))  # NaN to -inf
        has_no_missing = values[:, :1] > -np.inf  # rank 0 is reserved for missing values
        entries[batch] = (ranks + has_no_missing).astype(np.int64) << 32 | np.arange(row_count)
        entries[batch].sort(axis=1)
    return entries


@jit_kernel
def _compute_gain(left: BranchSums, right: BranchSums, missing: BranchSums) -> float:
    """Return the between-group sum of squares of the three branches."""
    left_mean, right_mean = left[0] / left[1], right[0] / right[1]
    between_squares = left[1] * right[1] * (left_mean - right_mean) * (left_mean - right_mean)
    if missing[1] != 0:
        missing_mean = missing[0] / missing[1]
        between_squares += (
            left[1] * missing[1] * (left_mean - missing_mean) * (left_mean - missing_mean)
        )
        between_squares += (
            right[1] * missing[1] * (right_mean - missing_mean) * (right_mean - missing_mean)
        )
    return between_squares / (left[1] + right[1] + missing[1])


@jit_kernel
def initialize_leaf(node: np.void, sums: BranchSums, count: IntScalar) -> None:
    """Make `node` a leaf of `count` rows with these `sums`."""
    node["value"], node["weight"] = sums
    node["row_count"], node["first_child"], node["gain"] = count, 0, 0.0


@jit_kernel
def _is_better_split(gain: float, column: int, node: np.void) -> bool:
    """Compare with the best split of `node`. On equal gains the lowest column index wins."""
    return gain > node["gain"] or (gain == node["gain"] and column < node["column"])


@jit_kernel
def _scan_numeric_splits(
    node: np.void,
    column: int,
    observed_entries: IntArray,
    observed_count: int,
    values: FloatArray,
    direction: int,
    weighted_residuals: FloatArray,
    weights: FloatArray,
    right: BranchSums,
    missing: BranchSums,
    min_leaf_size: int,
    children: Nodes,
) -> None:
    """Update `node` with any better threshold that satisfies the monotone `direction`."""
    left, previous_entry = (0.0, 0.0), 0
    for left_count in range(min(len(observed_entries), observed_count - min_leaf_size + 1)):
        entry = observed_entries[left_count]
        if entry ^ previous_entry > ROW_MASK and left_count >= min_leaf_size:
            gain = _compute_gain(left, right, missing)
            mean_difference = right[0] * left[1] - left[0] * right[1]
            if _is_better_split(gain, column, node) and (
                direction == 0 or direction * mean_difference > 0
            ):
                node["column"], node["gain"] = column, gain
                node["threshold"] = 0.5 * (
                    values[previous_entry & ROW_MASK] + values[entry & ROW_MASK]
                )
                initialize_leaf(children[LEFT], left, left_count)
                initialize_leaf(children[RIGHT], right, observed_count - left_count)
        left = left[0] + weighted_residuals[entry & ROW_MASK], left[1] + weights[entry & ROW_MASK]
        right = (
            right[0] - weighted_residuals[entry & ROW_MASK],
            right[1] - weights[entry & ROW_MASK],
        )
        previous_entry = entry


@jit_kernel
def _scan_factor_splits(
    node: np.void,
    column: int,
    observed_entries: IntArray,
    observed_count: int,
    values: FloatArray,
    level_count: int,
    weighted_residuals: FloatArray,
    weights: FloatArray,
    right: BranchSums,
    missing: BranchSums,
    min_leaf_size: int,
    children: Nodes,
    goes_left: BoolArray,
) -> None:
    """Order a factor's levels by mean residual, and update `node` with any better split."""
    buffer, order = np.zeros((4, level_count)), np.zeros(level_count, np.int64)
    level_sums, level_weights, level_sizes, means = buffer[0], buffer[1], buffer[2], buffer[3]
    for entry in observed_entries:
        level = np.uint64(values[entry & ROW_MASK])
        level_sums[level] += weighted_residuals[entry & ROW_MASK]
        level_weights[level] += weights[entry & ROW_MASK]
        level_sizes[level] += 1
    present_level_count = 0
    for code in range(level_count):
        order[code] = code
        means[code] = level_sums[code] / level_weights[code] if level_weights[code] else np.inf
        present_level_count += level_weights[code] != 0
    shell_sort(means, order, level_count, np.bool_(False))
    left, left_count = (0.0, 0.0), np.int64(0)
    for rank in range(present_level_count - 1):
        code = order[rank]
        left = left[0] + level_sums[code], left[1] + level_weights[code]
        right = right[0] - level_sums[code], right[1] - level_weights[code]
        left_count += int(level_sizes[code])
        gain = _compute_gain(left, right, missing)
        if (
            _is_better_split(gain, column, node)
            and left_count >= min_leaf_size
            and observed_count - left_count >= min_leaf_size
        ):
            node["column"], node["threshold"], node["gain"] = column, np.nan, gain
            initialize_leaf(children[LEFT], left, left_count)
            initialize_leaf(children[RIGHT], right, observed_count - left_count)
            for other_rank in range(level_count):
                goes_left[order[other_rank]] = other_rank <= rank


@jit_kernel
def _estimate_max_gains(
    node: np.void,
    entries: IntArray,
    start: int,
    stop: int,
    level_counts: IntArray,
    weighted_residuals: FloatArray,
    weights: FloatArray,
    has_unit_weights: BoolScalar,
    min_leaf_size: int,
) -> FloatArray:
    """Return each column's maximum gain, up to rounding error, or infinity for a factor.

    The gain is ``centered_left_sum² * weight / (left weight * right weight)``. With unit weights
    and no missing values, all columns share `gain_factors`, so the loop has no division or branch.
    That case makes `train` 1.2 times faster, which the speed target needs on large tables.
    """
    gain_bounds, gain_factors = np.zeros(len(entries)), np.zeros(stop - start + 1)
    for left_count in range(
        max(min_leaf_size, 1), min(stop - start, node["row_count"] - max(min_leaf_size, 1) + 1)
    ):
        gain_factors[left_count] = node["weight"] / (left_count * (node["weight"] - left_count))
    for column in range(len(entries)):
        node_entries = entries[column, start:stop]
        max_gain = 0.0
        centered_left_sum = 0.0
        previous_entry = 0
        if level_counts[column]:
            max_gain = np.inf
        elif has_unit_weights and node_entries[0] > ROW_MASK:
            mean = node["value"] / node["weight"]
            for left_count in range(len(node_entries)):
                entry = node_entries[left_count]
                gain = (
                    centered_left_sum
                    * centered_left_sum
                    * gain_factors[np.uint64(left_count * (entry ^ previous_entry > ROW_MASK))]
                )
                max_gain = gain if gain > max_gain else max_gain
                centered_left_sum += weighted_residuals[entry & ROW_MASK] - mean
                previous_entry = entry
        else:
            missing_count, total, weight, left_weight = 0, node["value"], node["weight"], 0.0
            while missing_count < len(node_entries) and node_entries[missing_count] <= ROW_MASK:
                total = total - weighted_residuals[node_entries[missing_count]]
                weight = weight - weights[node_entries[missing_count]]
                missing_count += 1
            mean = total / weight
            for left_count in range(
                min(len(node_entries), node["row_count"] - min_leaf_size + 1) - missing_count
            ):
                entry = node_entries[np.uint64(missing_count + left_count)]
                is_valid = (entry ^ previous_entry > ROW_MASK) & (left_count >= min_leaf_size)
                gain = (
                    centered_left_sum
                    * centered_left_sum
                    / abs(left_weight * (weight - left_weight))
                    * is_valid
                )
                max_gain = gain if gain > max_gain else max_gain
                centered_left_sum += (
                    weighted_residuals[entry & ROW_MASK] - mean * weights[entry & ROW_MASK]
                )
                left_weight, previous_entry = left_weight + weights[entry & ROW_MASK], entry
            max_gain *= weight
            if weight != node["weight"]:  # add the gain of the missing branch
                centered_missing_sum = node["value"] - mean * node["weight"]
                max_gain += (
                    centered_missing_sum
                    * centered_missing_sum
                    * weight
                    / (node["weight"] * (node["weight"] - weight))
                )
        gain_bounds[column] = max_gain if max_gain == max_gain else np.inf
    return gain_bounds


@jit_kernel
def find_best_split(
    node: np.void,
    entries: IntArray,
    start: int,
    stop: int,
    columns: FloatArray,
    level_counts: IntArray,
    monotone: IntArray,
    weighted_residuals: FloatArray,
    weights: FloatArray,
    has_unit_weights: BoolScalar,
    min_leaf_size: int,
    error_bound: float,
    children: Nodes,
    goes_left: BoolArray,
) -> None:
    """Store the best split of ``entries[:, start:stop]`` in `node` and `children`.

    `error_bound` bounds the rounding error in the square root of any gain. The column with the
    largest estimate is scanned first, so that its gain excludes the others.
    """
    gain_bounds = _estimate_max_gains(
        node,
        entries,
        start,
        stop,
        level_counts,
        weighted_residuals,
        weights,
        has_unit_weights,
        min_leaf_size,
    )
    node_sums, top_column = (node["value"], node["weight"]), 0
    for column in range(len(entries)):
        if (
            gain_bounds[top_column] == np.inf
            or gain_bounds[top_column] < gain_bounds[column] < np.inf
        ):
            top_column = column
    node["column"] = -1
    for visit_index in range(len(entries)):
        column = top_column if visit_index == 0 else visit_index - (visit_index <= top_column)
        if 1.000001 * math.sqrt(abs(gain_bounds[column])) + error_bound < math.sqrt(node["gain"]):
            continue
        observed_start, right, missing = start, node_sums, (0.0, 0.0)
        while observed_start < stop and entries[column, observed_start] <= ROW_MASK:
            row = entries[column, observed_start]
            missing = missing[0] + weighted_residuals[row], missing[1] + weights[row]
            right = right[0] - weighted_residuals[row], right[1] - weights[row]
            observed_start += 1
        observed_entries = entries[column, observed_start:stop]
        observed_count = node["row_count"] - (observed_start - start)
        if level_counts[column]:
            _scan_factor_splits(
                node, column, observed_entries, observed_count, columns[column],
                level_counts[column], weighted_residuals, weights, right, missing, min_leaf_size,
                children, goes_left,
            )  # fmt: skip
        else:
            _scan_numeric_splits(
                node, column, observed_entries, observed_count, columns[column], monotone[column],
                weighted_residuals, weights, right, missing, min_leaf_size, children,
            )  # fmt: skip
        if node["column"] == column:
            initialize_leaf(
                children[MISSING],
                missing if observed_start > start else node_sums,
                observed_start - start,
            )
