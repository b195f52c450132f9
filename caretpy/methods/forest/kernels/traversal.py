"""Tree traversal: finding each row's leaf, and aggregating the leaves' predictions."""

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.random import argmax_random_ties, use_tempered_state
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.numerics.simd.vector import maximum, minimum
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

_MIN_PARTITION_SIZE = 32  # the node size from which partitioning beats row-wise traversal
_MIN_ROWS_PER_NODE = 8  # with fewer, partitioning ends too early to offset its loss of locality
_GROUP_SIZE = 128  # rows whose traversals are interleaved
_STEPS_PER_COMPACTION = 4  # levels descended before finished rows are removed

BUFFER_SIZE_PER_ROW = 6
"""For `write_leaf_indices`: three arrays of rows, and a stack of (node, start, stop)."""


@jit_inline
def has_level(mask: float, level: float) -> int:
    return (int(mask) >> int(level)) & 1


@jit_internal
def descend_to_leaves(
    links: Pointer, values: Pointer, x: Pointer, feature_count: int, rows: Pointer, row_count: int,
    leaves: Pointer, nodes: Pointer,
) -> None:  # fmt: skip
    """Advance ``leaves[row]`` to a leaf for each of `rows`, which are overwritten.

    The direction at a node is unpredictable, so a group of rows descends in lockstep without
    branching on it. A row that has reached a leaf stays there until the next compaction.
    """
    for start in range(0, row_count, _GROUP_SIZE):
        group, active_count = offset_pointer(rows, start), minimum(row_count - start, _GROUP_SIZE)
        for i in range(active_count):
            nodes[i] = leaves[group[i]]
        while active_count:
            for _ in range(_STEPS_PER_COMPACTION):
                for i in range(active_count):
                    node, row_values = nodes[i], offset_pointer(x, group[i] * feature_count)
                    feature, left = links[2 * node], links[2 * node + 1]
                    if feature < 0:
                        nodes[i] = left + 1 - has_level(values[node], row_values[~feature])
                    else:
                        nodes[i] = maximum(left + (row_values[feature] > values[node]), node)
            remaining_count = 0
            for i in range(active_count):
                row, node = group[i], nodes[i]
                group[remaining_count], nodes[remaining_count], leaves[row] = row, node, node
                remaining_count += links[2 * node + 1] != 0
            active_count = remaining_count


@jit_inline
def _partition_large_nodes(
    links: Pointer, values: Pointer, x: Pointer, feature_count: int, row_count: int,
    leaves: Pointer, buffer: Pointer,
) -> int:  # fmt: skip
    """Partition the rows down the tree while nodes are large, recording their nodes in `leaves`.

    Rows that have not reached a leaf are listed at the start of `buffer`; return their count. Each
    node partitions without branching, filling the other half of a double buffer from both ends.
    """
    unfinished_rows = buffer
    rows = offset_pointer(buffer, row_count)
    stack = offset_pointer(buffer, 3 * row_count)
    for row in range(row_count):
        rows[row] = row
    stack[0], stack[1], stack[2], stack_size, unfinished_count = 0, 0, row_count, 3, 0
    while stack_size:
        stack_size -= 3
        node, start, stop = stack[stack_size], stack[stack_size + 1], stack[stack_size + 2]
        feature, left, value = links[2 * node], links[2 * node + 1], values[node]
        if not left:
            for i in range(start, stop):
                leaves[rows[i]] = node
        elif feature < 0 or stop - start < _MIN_PARTITION_SIZE:
            for i in range(start, stop):
                row = unfinished_rows[unfinished_count] = rows[i]
                leaves[row], unfinished_count = node, unfinished_count + 1
        else:
            first = start + row_count if start < row_count else start - row_count
            low, last, feature_values = first, first + stop - start - 1, offset_pointer(x, feature)
            for i in range(stop - start):
                row = rows[low] = rows[last + low - first - i] = rows[start + i]
                low += not feature_values[row * feature_count] > value
            stack[stack_size], stack[stack_size + 1], stack[stack_size + 2] = left, first, low
            stack_size += 3 * (low > first)
            stack[stack_size] = left + 1
            stack[stack_size + 1] = low
            stack[stack_size + 2] = last + 1
            stack_size += 3 * (low <= last)
    return unfinished_count


@jit_kernel
def write_leaf_indices(
    root_offsets: IntArray, links: NDArray[np.int32], values: FloatArray, x: FloatArray,
    buffer: IntArray, leaf_indices: IntArray,
) -> None:  # fmt: skip
    """Fill ``leaf_indices[tree, row]`` with the row's leaf, relative to the tree's root."""
    row_count, feature_count = x.shape
    for tree in range(len(leaf_indices)):
        root = root_offsets[tree]
        leaves = offset_pointer(get_data_pointer(leaf_indices), tree * row_count)
        tree_links = offset_pointer(get_data_pointer(links), 2 * root)
        tree_values = offset_pointer(get_data_pointer(values), root)
        node_count = root_offsets[tree + 1] - root
        _traverse_tree(
            tree_links, tree_values, node_count, get_data_pointer(x), feature_count, row_count,
            leaves, get_data_pointer(buffer),
        )  # fmt: skip


@jit_internal
def _traverse_tree(
    links: Pointer, values: Pointer, node_count: int, x: Pointer, feature_count: int,
    row_count: int, leaves: Pointer, buffer: Pointer,
) -> None:  # fmt: skip
    """Traverse one tree. As a subroutine, it reuses the out-of-bag `descend_to_leaves` code."""
    unfinished_count = row_count * (links[1] != 0)
    if row_count >= _MIN_ROWS_PER_NODE * node_count:
        unfinished_count = _partition_large_nodes(
            links, values, x, feature_count, row_count, leaves, buffer
        )
    else:
        for row in range(row_count):
            buffer[row], leaves[row] = row, 0
    descend_to_leaves(
        links, values, x, feature_count, buffer, unfinished_count, leaves,
        offset_pointer(buffer, row_count),
    )  # fmt: skip


@jit_kernel
def accumulate_predictions(
    root_offsets: IntArray,
    leaves: IntArray,
    values: FloatArray,
    is_classification: bool,
    totals: FloatArray,
) -> None:
    """Add each tree's class vote, or its numeric prediction, to the row's `totals`."""
    tree_count, row_count = leaves.shape
    column_count, sums = totals.shape[1], get_data_pointer(totals)
    for tree in range(tree_count):
        tree_leaves = offset_pointer(get_data_pointer(leaves), tree * row_count)
        tree_values = offset_pointer(get_data_pointer(values), root_offsets[tree])
        if is_classification:
            for row in range(row_count):
                sums[row * column_count + int(tree_values[tree_leaves[row]])] += 1.0
        else:
            for row in range(row_count):
                sums[row] += tree_values[tree_leaves[row]]


def select_classes(scores: FloatArray, state: GeneratorState) -> IntArray:
    """Return the argmax of each row of `scores`, breaking ties at random."""
    class_indices = np.empty(len(scores), np.int64)
    with use_tempered_state(state) as state_pointer:
        _write_selected_classes(scores, class_indices, state_pointer)
    return class_indices


@jit_kernel
def _write_selected_classes(
    scores: FloatArray, class_indices: IntArray, state: GeneratorState
) -> None:
    row_count, class_count = scores.shape
    for row in range(row_count):
        row_scores = offset_pointer(get_data_pointer(scores), row * class_count)
        class_indices[row] = argmax_random_ties(
            row_scores, class_count, get_data_pointer(state), use_float32=False
        )
