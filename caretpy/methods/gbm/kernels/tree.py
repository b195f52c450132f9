"""Grow a regression tree best-first, with a third branch for missing values, and predict."""

import math

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.gbm.kernels.splits import (
    LEFT,
    MISSING,
    NODE,
    RIGHT,
    ROW_MASK,
    Nodes,
    find_best_split,
    initialize_leaf,
)
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray, IntScalar
from caretpy.runtime.jit import jit_kernel

UInt8Array = NDArray[np.uint8]

MAX_SPLIT_COUNT = 49  # gbm's limit; every node index then fits in a uint8
_SUMMATION_ERROR = 1e-9  # relative to the sum of magnitudes, for up to 1e7 terms
_MIN_BRANCH_WEIGHT = 1e-8  # a branch of zero-weight rows has only rounding error as weight


@jit_kernel
def _filter_entries(
    source: IntArray,
    source_start: IntScalar,
    source_stop: int,
    row_mask: UInt8Array,
    target: IntArray,
    target_start: int,
    target_stop: int,
) -> None:
    """Copy the entries of the rows in `row_mask` from a segment of `source` to one of `target`.

    The loop is branchless: it writes every entry, and advances only past the selected ones. That
    can overwrite the entry at `target_stop`, which is saved and restored.
    """
    for column in range(len(source)):
        write_index, saved_entry = np.uint64(target_start), target[column, target_stop]
        for read_index in range(np.uint64(source_start), np.uint64(source_stop)):
            entry = source[column, read_index]
            target[column, write_index] = entry
            write_index += np.uint64(row_mask[entry & ROW_MASK])
        target[column, target_stop] = saved_entry


@jit_kernel
def _route_rows(
    tree: Nodes,
    node_index: int,
    goes_left: BoolArray,
    columns: FloatArray,
    leaf_indices: UInt8Array,
) -> None:
    """Move one node's rows to its children. The loop covers all rows, so that it vectorises."""
    node, node_label = tree[node_index], np.uint8(node_index)
    values, threshold, child = columns[node["column"]], node["threshold"], node["first_child"]
    if threshold == threshold:
        for row in range(len(leaf_indices)):
            side = MISSING - 2 * (values[row] < threshold) - (values[row] >= threshold)
            leaf_indices[row] = (
                np.uint8(child + side) if leaf_indices[row] == node_label else leaf_indices[row]
            )
    else:
        for row in range(len(leaf_indices)):
            value = values[row]
            side = 1 - goes_left[child // 3, np.uint64(value)] if value == value else MISSING
            leaf_indices[row] += (child + side - node_index) * (leaf_indices[row] == node_label)


@jit_kernel
def grow_tree(
    tree: Nodes,
    goes_left: BoolArray,
    columns: FloatArray,
    entries: IntArray,
    level_counts: IntArray,
    monotone: IntArray,
    bag: IntArray,
    in_bag: UInt8Array,
    weighted_residuals: FloatArray,
    weights: FloatArray,
    min_leaf_size: int,
    entry_buffers: IntArray,
    leaf_indices: UInt8Array,
) -> int:
    """Grow `tree` on the rows in `bag`, and return its node count.

    Args:
        goes_left: Output: by (split, level), whether a factor level goes left.
        leaf_indices: Output: the leaf of every row, in the bag or not.
    """
    total = weight = absolute_sum = 0.0
    min_weight, has_unit_weights = 1.0, np.bool_(True)
    for row in bag:
        total = total + weighted_residuals[row]
        weight = weight + weights[row]
        absolute_sum = absolute_sum + abs(weighted_residuals[row])
        has_unit_weights &= weights[row] == 1
        min_weight = min(weights[row], min_weight)
    error_bound = _SUMMATION_ERROR * absolute_sum / math.sqrt(max(min_weight, _MIN_BRANCH_WEIGHT))
    initialize_leaf(tree[0], (total, weight), len(bag))
    for row in range(len(leaf_indices)):
        leaf_indices[row] = 0

    candidate_children = np.empty((len(tree), 3), NODE)
    candidate_goes_left = np.empty((len(tree), goes_left.shape[1]), np.bool_)
    row_mask, bookkeeping = np.empty(len(in_bag), np.uint8), np.zeros((4, len(tree)), np.int64)
    starts = bookkeeping[0]
    stops = bookkeeping[1]
    buffer_indices = bookkeeping[2]
    open_leaves = bookkeeping[3]
    node_count, source, source_start, source_stop = 1, entries, np.int64(0), len(in_bag)
    for split in range(len(goes_left)):
        offset = source_start
        for node_index in range(max(node_count - 3, 0), node_count):
            if tree[node_index]["row_count"] < max(2 * min_leaf_size, 1):
                continue
            size = 0
            node_label = np.uint8(node_index)
            target = entry_buffers[buffer_indices[node_index]]
            for row in range(len(row_mask)):
                row_mask[row] = in_bag[row] & (leaf_indices[row] == node_label)
                size += row_mask[row]
            starts[node_index], stops[node_index], offset = offset, offset + size, offset + size
            if size:
                _filter_entries(
                    source,
                    source_start,
                    source_stop,
                    row_mask,
                    target,
                    starts[node_index],
                    stops[node_index],
                )
                find_best_split(
                    tree[node_index], target, starts[node_index], stops[node_index], columns,
                    level_counts, monotone, weighted_residuals, weights, has_unit_weights,
                    min_leaf_size, error_bound, candidate_children[node_index],
                    candidate_goes_left[node_index],
                )  # fmt: skip
        best_position = 0
        for leaf_position in range(2 * split + 1):
            if tree[open_leaves[leaf_position]]["gain"] > tree[open_leaves[best_position]]["gain"]:
                best_position = leaf_position
        parent = open_leaves[best_position]
        if tree[parent]["gain"] == 0:
            break
        # The left child replaces its parent in `open_leaves`, whose order breaks ties in gain.
        open_leaves[best_position] = node_count + LEFT
        open_leaves[2 * split + 1] = node_count + RIGHT
        open_leaves[2 * split + 2] = node_count + MISSING
        tree[parent]["first_child"] = node_count
        for level in range(level_counts[tree[parent]["column"]]):
            goes_left[split, level] = candidate_goes_left[parent, level]
        _route_rows(tree, parent, goes_left, columns, leaf_indices)
        for side in range(3):
            tree[node_count + side] = candidate_children[parent, side]
            buffer_indices[node_count + side] = 1 - buffer_indices[parent]
        node_count += 3
        source = entry_buffers[buffer_indices[parent]]
        source_start = starts[parent]
        source_stop = stops[parent]
    return node_count


@jit_kernel
def add_tree_predictions(
    trees: Nodes, goes_left: BoolArray, columns: FloatArray, scores: FloatArray
) -> None:
    """Add each tree's predictions to ``scores[tree_index % class_count]``."""
    leaf_indices = np.empty(scores.shape[1], np.uint8)
    for tree_index in range(len(trees)):
        tree, class_index = trees[tree_index], tree_index % len(scores)
        for row in range(len(leaf_indices)):
            leaf_indices[row] = 0
        for node_index in range(len(tree)):
            if tree[node_index]["first_child"]:
                _route_rows(tree, node_index, goes_left[tree_index], columns, leaf_indices)
        for row in range(len(leaf_indices)):
            scores[class_index, row] += tree[leaf_indices[row]]["value"]
