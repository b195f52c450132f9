"""Error-based pruning: a subtree is replaced by a leaf or by its largest branch."""

import math

from numpy import float64

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.estimates import estimate_leaf_errors, estimate_small_branches
from caretpy.methods.c50.kernels.growth import grow_subtree
from caretpy.methods.c50.kernels.layout import (
    HAS_UNIT_WEIGHTS,
    LEAF,
    THRESHOLD,
    Array,
    FactorBuffers,
    SplitBuffers,
    Table,
    ThresholdBuffers,
    TreeBuffers,
    TreeSettings,
)
from caretpy.methods.c50.kernels.raising import (
    PrunedSubtrees,
    estimate_raised_branch,
    store_class_weights,
    store_skipped_branches,
)
from caretpy.methods.c50.kernels.routing import distribute_rows, enter_next_branch, tally_classes
from caretpy.numerics.pointers import to_pointer_tuple
from caretpy.runtime.jit import jit_inline, jit_kernel

# What a traversal does. `PRUNE_AND_REGROW` also grows new subtrees below a raised branch.
ESTIMATE, PRUNE, PRUNE_AND_REGROW, GROW = range(4)
_MARGIN = 0.1  # the simpler tree wins unless its estimated errors are larger by this much


@jit_inline
def _start_visit(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers, nodes: Array,
    visits: Array, index: int,
) -> None:  # fmt: skip
    node, visit, offset = nodes[index], visits[index], index * table.class_count
    visit.subtree_estimate = visit.small_branch_weight = 0.0
    visit.raised_child = -1
    # An estimate needs a split's own weight only to share out the rows with a missing value.
    if visit.mode != ESTIMATE or not node.child_count or table.has_missing[node.feature]:
        label, weight = tally_classes(table, tree, splits, visit.start, visit.stop)
        errors = to_single(weight - splits.class_totals[label])
        visit.weight = weight
        visit.leaf_estimate = estimate_leaf_errors(settings, weight, errors, label)
        if visit.mode != ESTIMATE:
            node.label, node.weight = label, weight
    for label in range(table.class_count):
        tree.small_branch_weights[offset + label] = 0.0
        if visit.mode != ESTIMATE:
            tree.class_weights[offset + label] = splits.class_totals[label]
    if node.child_count:
        distribute_rows(table, settings, tree, nodes, visits, index, False)


@jit_inline
def _add_branch(
    table: Table, settings: TreeSettings, tree: TreeBuffers, visits: Array, child_index: int,
    estimate: float,
) -> None:  # fmt: skip
    """Add a branch's `estimate` to its parent's. Small branches are pooled as one leaf instead."""
    child = visits[child_index]
    parent, offset = visits[child.parent], child.parent * table.class_count
    if child.routed_weight >= settings.min_weight:
        parent.subtree_estimate = to_single(parent.subtree_estimate + estimate)
        return
    parent.small_branch_weight = to_single(parent.small_branch_weight + child.routed_weight)
    for i in range(child.start, child.stop):
        row = tree.rows[i]
        tree.small_branch_weights[offset + table.classes[row]] += tree.weights[row]


@jit_inline
def _find_raisable_child(nodes: Array, index: int) -> int:
    """Return the heaviest child that could replace the node, or -1."""
    node, best, best_weight = nodes[index], -1, -math.inf
    for child_index in range(node.first_child, node.first_child + node.child_count):
        child = nodes[child_index]
        repeats_feature = (child.kind == THRESHOLD) & (child.feature == node.feature)
        is_large = (child.weight >= 0.1 * node.weight) & (child.weight > best_weight)
        if child.child_count and is_large and not repeats_feature:
            best, best_weight = child_index, float64(child.weight)
    return best


@jit_inline
def _prune_until_regrowth(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers,
    pruned: PrunedSubtrees, nodes: Array, visits: Array, index: int, row_count: int,
) -> int:  # fmt: skip
    """Prune bottom-up, resuming at `index`. Return a node that must be regrown, or -1 if done."""
    finished, estimate = -1, 0.0  # the child that was just left, and its estimated errors
    while index >= 0:
        node, visit = nodes[index], visits[index]
        if finished < 0:
            _start_visit(table, settings, tree, splits, nodes, visits, index)
            if pruned.is_reusable:
                store_class_weights(table, splits, pruned, index)
        elif visit.raised_child < 0:
            _add_branch(table, settings, tree, visits, finished, estimate)
        if node.child_count and visit.raised_child < 0:
            child_index = enter_next_branch(table, tree, nodes, visits, index)
            if child_index < 0 and visit.small_branch_weight:
                extra = estimate_small_branches(
                    table, settings, tree, index, visit.small_branch_weight
                )
                visit.subtree_estimate = to_single(visit.subtree_estimate + extra)
            if child_index < 0 and visit.mode != ESTIMATE:
                child_index = visit.raised_child = _find_raisable_child(nodes, index)
                if pruned.is_reusable:
                    store_skipped_branches(table, tree, splits, pruned, nodes, visits, index)
                    if child_index >= 0:
                        estimate = estimate_raised_branch(
                            table, settings, tree, splits, pruned, nodes, visits, child_index
                        )
                        child_index = -1
                elif child_index >= 0:  # estimate its errors on all of this node's rows
                    child = visits[child_index]
                    child.parent, child.start, child.stop = index, visit.start, visit.stop
                    child.mode, child.has_unit_weights = ESTIMATE, 0
            if child_index >= 0:
                index, finished = child_index, -1
                continue

        raised_estimate = estimate if visit.raised_child >= 0 else float64(row_count)
        estimate = visit.subtree_estimate if node.child_count else visit.leaf_estimate
        if node.child_count and visit.mode != ESTIMATE:
            if visit.leaf_estimate <= min(raised_estimate, estimate) + _MARGIN:
                node.kind, node.child_count = LEAF, 0
                estimate = visit.leaf_estimate
            elif visit.raised_child >= 0 and raised_estimate <= estimate + _MARGIN:
                nodes[index] = nodes[visit.raised_child]
                for code in range(table.code_count):
                    branch = tree.branches[visit.raised_child * table.code_count + code]
                    tree.branches[index * table.code_count + code] = branch
                if visit.mode == PRUNE_AND_REGROW and to_single(node.weight / visit.weight) < 0.95:
                    node.weight = visit.weight
                    return index
                visit.mode, visit.has_unit_weights, finished = PRUNE, 0, -1
                continue
        pruned.estimates[index] = estimate
        index, finished = visit.parent, index
    return -1


@jit_kernel
def transform_tree(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers,
    thresholds: ThresholdBuffers, factors: FactorBuffers, pruned: PrunedSubtrees, nodes: Array,
    visits: Array, row_count: int, mode: int,
) -> None:  # fmt: skip
    """Grow or prune the tree, as `mode` says, with the first `row_count` of ``tree.rows``."""
    data, options, buffers = (
        to_pointer_tuple(table),
        to_pointer_tuple(settings),
        to_pointer_tuple(tree),
    )
    candidates, root, index = to_pointer_tuple(splits), visits[0], 0
    root.parent, root.start, root.stop, root.mode = -1, 0, row_count, mode
    root.has_unit_weights = tree.counters[HAS_UNIT_WEIGHTS]
    while True:
        if mode != GROW:
            index = _prune_until_regrowth(
                data, options, buffers, candidates, to_pointer_tuple(pruned), nodes, visits, index,
                row_count,
            )  # fmt: skip
            if index < 0:
                return
        visit = visits[index]
        tree.counters[HAS_UNIT_WEIGHTS] = visit.has_unit_weights
        grow_subtree(
            data, options, buffers, candidates, to_pointer_tuple(thresholds),
            to_pointer_tuple(factors), nodes, visits, index,
        )  # fmt: skip
        if mode == GROW:
            return
        visit.mode, visit.has_unit_weights = PRUNE, 0
