"""The estimated errors of a raised branch, for data without missing values.

Pruning has just routed the branch's own rows, and stored each node's class weights and estimate.
So only the rows of its siblings are routed, and a subtree that receives none is skipped. A missing
value rules this out, as its shares of the branches change with the added rows.
"""

from typing import NamedTuple

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.estimates import estimate_leaf_errors, estimate_small_branches
from caretpy.methods.c50.kernels.layout import (
    MIN_BRANCH_WEIGHT,
    Array,
    SplitBuffers,
    Table,
    TreeBuffers,
    TreeSettings,
)
from caretpy.methods.c50.kernels.routing import distribute_rows, summarize_classes, tally_classes
from caretpy.runtime.jit import jit_inline, jit_internal


class PrunedSubtrees(NamedTuple):
    """Each pruned node's class weights in double precision, and its estimated errors."""

    class_weights: Array
    estimates: Array
    is_reusable: bool


@jit_inline
def store_class_weights(
    table: Table, splits: SplitBuffers, pruned: PrunedSubtrees, index: int
) -> None:
    for label in range(table.class_count):
        pruned.class_weights[index * table.class_count + label] = splits.class_totals[label]


@jit_inline
def store_skipped_branches(
    table: Table, tree: TreeBuffers, splits: SplitBuffers, pruned: PrunedSubtrees, nodes: Array,
    visits: Array, index: int,
) -> None:  # fmt: skip
    """Store the class weights of the node's leaves that were too light to be visited."""
    node = nodes[index]
    for child_index in range(node.first_child, node.first_child + node.child_count):
        child = visits[child_index]
        if child.routed_weight < MIN_BRANCH_WEIGHT:
            tally_classes(table, tree, splits, child.start, child.stop)
            store_class_weights(table, splits, pruned, child_index)


@jit_inline
def _distribute_added_rows(
    table: Table, settings: TreeSettings, tree: TreeBuffers, pruned: PrunedSubtrees, nodes: Array,
    visits: Array, index: int,
) -> None:  # fmt: skip
    """Give each child its added rows and its total weight, and pool the small branches."""
    node, visit, offset = nodes[index], visits[index], index * table.class_count
    visit.subtree_estimate = visit.small_branch_weight = 0.0
    visit.has_unit_weights, position = 0, visit.start
    for label in range(table.class_count):
        tree.small_branch_weights[offset + label] = 0.0
    distribute_rows(table, settings, tree, nodes, visits, index, False)
    for branch in range(node.child_count):
        child = visits[node.first_child + branch]
        child.parent, child.start, child.stop = index, position, position + child.known_row_count
        position, child_offset = child.stop, (node.first_child + branch) * table.class_count
        weight = tree.bucket_weights[branch + 1]
        for label in range(table.class_count):
            weight += pruned.class_weights[child_offset + label]
        child.routed_weight = to_single(weight)
        if MIN_BRANCH_WEIGHT <= child.routed_weight < settings.min_weight:
            visit.small_branch_weight = to_single(visit.small_branch_weight + child.routed_weight)
            for label in range(table.class_count):
                weight = pruned.class_weights[child_offset + label]
                tree.small_branch_weights[offset + label] += weight
            for i in range(child.start, child.stop):
                row = tree.rows[i]
                tree.small_branch_weights[offset + table.classes[row]] += tree.weights[row]


@jit_inline
def _find_next_large_branch(settings: TreeSettings, nodes: Array, visits: Array, index: int) -> int:
    """Advance to the node's next child that is not pooled, and return it, or -1."""
    node, visit = nodes[index], visits[index]
    min_weight = max(settings.min_weight, MIN_BRANCH_WEIGHT)
    for branch in range(visit.next_branch, node.child_count):
        if visits[node.first_child + branch].routed_weight >= min_weight:
            visit.next_branch = branch + 1
            return node.first_child + branch
    return -1


@jit_inline
def _estimate_extended_leaf(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers,
    pruned: PrunedSubtrees, index: int, start: int, stop: int,
) -> float:  # fmt: skip
    totals = splits.class_totals
    for label in range(table.class_count):
        totals[label] = pruned.class_weights[index * table.class_count + label]
    for i in range(start, stop):
        totals[table.classes[tree.rows[i]]] += tree.weights[tree.rows[i]]
    label, weight = summarize_classes(table, splits)
    return estimate_leaf_errors(settings, weight, to_single(weight - totals[label]), label)


@jit_inline
def _select_sibling_rows(tree: TreeBuffers, visits: Array, index: int) -> None:
    """Make the rows of the node's siblings contiguous, and assign them to its visit."""
    visit, rows = visits[index], tree.rows
    parent, own_count = visits[visit.parent], visit.stop - visit.start
    for i in range(visit.stop, parent.stop):
        rows[i - own_count], rows[i] = rows[i], rows[i - own_count]
    visit.start, visit.stop = parent.start, parent.stop - own_count


@jit_internal
def estimate_raised_branch(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers,
    pruned: PrunedSubtrees, nodes: Array, visits: Array, root: int,
) -> float:  # fmt: skip
    """Return the estimated errors of the pruned subtree `root` on all the rows of its parent."""
    _select_sibling_rows(tree, visits, root)
    index, is_new, estimate = root, True, 0.0
    while True:
        node, visit = nodes[index], visits[index]
        if visit.start == visit.stop:
            estimate = pruned.estimates[index]
        elif not node.child_count:
            estimate = _estimate_extended_leaf(
                table, settings, tree, splits, pruned, index, visit.start, visit.stop
            )
        else:
            if is_new:
                _distribute_added_rows(table, settings, tree, pruned, nodes, visits, index)
            else:
                visit.subtree_estimate = to_single(visit.subtree_estimate + estimate)
            child_index = _find_next_large_branch(settings, nodes, visits, index)
            if child_index >= 0:
                index, is_new = child_index, True
                continue
            estimate, small_weight = visit.subtree_estimate, visit.small_branch_weight
            if small_weight > 0:
                extra = estimate_small_branches(table, settings, tree, index, small_weight)
                estimate = to_single(estimate + extra)
        if index == root:
            return estimate
        index, is_new = visits[index].parent, False
