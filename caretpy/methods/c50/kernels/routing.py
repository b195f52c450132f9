"""Depth-first routing of weighted rows through a tree, for growing and for pruning.

A row whose split feature is missing enters every branch, with that branch's share of its weight.
The weight is multiplied on entry and divided on exit, which in single precision does not always
restore it. Later trees depend on that drift, so the weights are modified in place.
"""

import math

from numpy import float64, int64

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.layout import (
    MIN_BRANCH_WEIGHT,
    THRESHOLD,
    Array,
    SplitBuffers,
    Table,
    TreeBuffers,
    TreeSettings,
)
from caretpy.runtime.jit import jit_inline, jit_internal

_LIGHT_ROW_WEIGHT = 0.1


@jit_inline
def summarize_classes(table: Table, splits: SplitBuffers) -> tuple[int, float]:
    """Return the heaviest class and the total weight of `class_totals`."""
    totals = splits.class_totals
    heaviest, weight = 0, 0.0
    for label in range(table.class_count):
        weight = to_single(weight + totals[label])
        if totals[label] > totals[heaviest]:
            heaviest = label
    return heaviest, weight


@jit_internal
def tally_classes(
    table: Table, tree: TreeBuffers, splits: SplitBuffers, start: int, stop: int
) -> tuple[int, float]:
    """Fill `class_totals` and `row_weights`. Return the heaviest class and the total weight."""
    totals = splits.class_totals
    for label in range(table.class_count):
        totals[label] = 0.0
    for i in range(start, stop):
        row = tree.rows[i]
        splits.row_weights[i] = tree.weights[row]
        totals[table.classes[row]] += tree.weights[row]
    return summarize_classes(table, splits)


@jit_inline
def _partition_at_threshold(
    table: Table, tree: TreeBuffers, feature: int, cut: float, start: int, stop: int
) -> None:
    """Sort rows that have no missing value. This most frequent case needs no conditional jump."""
    offset, below_stop, above_count = feature * table.stride, start, 0
    below_weight = above_weight = 0.0
    for i in range(start, stop):
        row = tree.rows[i]
        is_above, weight = int(table.values[offset + row] > cut), float64(tree.weights[row])
        tree.rows[below_stop] = tree.row_buffer[above_count] = row
        below_stop, above_count = below_stop + 1 - is_above, above_count + is_above
        above_part = weight * is_above
        below_weight, above_weight = below_weight + (weight - above_part), above_weight + above_part
    for i in range(above_count):
        tree.rows[below_stop + i] = tree.row_buffer[i]
    tree.bucket_sizes[2], tree.bucket_weights[2] = below_stop - start, below_weight
    tree.bucket_sizes[3], tree.bucket_weights[3] = above_count, above_weight


@jit_inline
def _assign_buckets(
    table: Table, settings: TreeSettings, tree: TreeBuffers, nodes: Array, index: int, start: int,
    stop: int,
) -> None:  # fmt: skip
    """Count and weigh the rows by bucket, which is 0 for a missing value or else 1 + the branch."""
    node = nodes[index]
    sizes, weights, unscaled = tree.bucket_sizes, tree.bucket_weights, tree.bucket_unscaled_weights
    offset, is_threshold, cut = node.feature * table.stride, node.kind == THRESHOLD, node.cut
    for i in range(start, stop):
        row = tree.rows[i]
        value = table.values[offset + row]
        if math.isnan(value):
            bucket = 0
        elif is_threshold:
            bucket = 2 + (value > cut)
        else:
            bucket = 1 + tree.branches[index * table.code_count + int64(value)]
        tree.row_buffer[i] = row
        tree.row_buckets[i] = bucket
        sizes[bucket] += 1
        weights[bucket] += tree.weights[row]
        if settings.has_multipliers:
            unscaled[bucket] += tree.weights[row] / settings.class_multipliers[table.classes[row]]


@jit_internal
def distribute_rows(
    table: Table, settings: TreeSettings, tree: TreeBuffers, nodes: Array, visits: Array,
    index: int, is_growing: bool,
) -> None:  # fmt: skip
    """Sort a node's rows by branch, missing values first, and compute each branch's weight."""
    node, visit = nodes[index], visits[index]
    start, stop, bucket_count = visit.start, visit.stop, node.child_count + 2
    sizes, weights, unscaled = tree.bucket_sizes, tree.bucket_weights, tree.bucket_unscaled_weights
    for bucket in range(bucket_count):
        sizes[bucket] = 0
        weights[bucket] = unscaled[bucket] = 0.0
    is_binary = node.kind == THRESHOLD and not table.has_missing[node.feature]
    if is_binary:
        _partition_at_threshold(table, tree, node.feature, node.cut, start, stop)
    else:
        _assign_buckets(table, settings, tree, nodes, index, start, stop)

    missing_weight = float64(sizes[0]) if visit.has_unit_weights else to_single(weights[0])
    known_weight = to_single(visit.weight - missing_weight)
    if settings.has_multipliers:
        known_weight = 0.0
        for bucket in range(1, bucket_count):
            known_weight += unscaled[bucket]
        known_weight = to_single(known_weight)
        missing_weight = missing_weight if is_growing else to_single(unscaled[0])
    visit.children_have_unit_weights = visit.has_unit_weights * (sizes[0] == 0)
    if is_growing and 1000 < stop - start < 2 * sizes[0] and node.child_count >= 10:
        for i in range(start, stop):  # light rows would be copied into too many branches
            weight = tree.weights[tree.row_buffer[i]]
            if tree.row_buckets[i] == 0 and weight < _LIGHT_ROW_WEIGHT:
                tree.row_buckets[i] = bucket_count - 1
                sizes[0] -= 1
                missing_weight = to_single(missing_weight - weight)
    visit.missing_row_count, visit.next_branch, visit.cursor = sizes[0], 0, start

    position = start + sizes[0]
    sizes[0] = start  # from here on, each bucket's next position
    for bucket in range(1, bucket_count - 1):
        child = visits[node.first_child + bucket - 1]
        child.known_row_count = sizes[bucket]
        own_weight = to_single(weights[bucket])
        if visit.children_have_unit_weights:
            own_weight = float64(sizes[bucket])
        numerator = to_single(unscaled[bucket]) if settings.has_multipliers else own_weight
        child.share = to_single(numerator / known_weight) if visit.missing_row_count else 0.0
        routed_weight = own_weight + child.share * missing_weight
        child.routed_weight = routed_weight if is_growing else to_single(routed_weight)
        sizes[bucket] = position
        position += child.known_row_count
    if is_binary:
        return
    sizes[bucket_count - 1] = position
    for i in range(start, stop):
        bucket = tree.row_buckets[i]
        tree.rows[sizes[bucket]] = tree.row_buffer[i]
        sizes[bucket] += 1


@jit_internal
def enter_next_branch(
    table: Table, tree: TreeBuffers, nodes: Array, visits: Array, index: int
) -> int:
    """Leave the node's current branch, and return its next child that has weight, or -1."""
    node, visit, rows = nodes[index], visits[index], tree.rows
    while True:
        child_index = node.first_child + visit.next_branch
        if visit.next_branch:
            child = visits[child_index - 1]
            if visit.missing_row_count:  # move those rows up to the next branch's rows
                end = child.stop
                for i in range(child.stop - 1, child.start - 1, -1):
                    row = rows[i]
                    if math.isnan(table.values[node.feature * table.stride + row]):
                        tree.weights[row] = tree.weights[row] / child.share
                        end -= 1
                        rows[i] = rows[end]
                        rows[end] = row
            visit.cursor += child.known_row_count
        if visit.next_branch == node.child_count:
            return -1
        visit.next_branch += 1
        child = visits[child_index]
        child.start = visit.cursor
        child.stop = visit.cursor + visit.missing_row_count + child.known_row_count
        if child.routed_weight >= MIN_BRANCH_WEIGHT:
            for i in range(child.start, child.start + visit.missing_row_count):
                tree.weights[rows[i]] = tree.weights[rows[i]] * child.share
            child.parent, child.mode = index, visit.mode
            child.has_unit_weights = visit.children_have_unit_weights
            return child_index
        child.share = 1.0
