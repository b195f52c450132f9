"""The steps that follow error-based pruning, none of which routes rows."""

import math

import numpy as np
from numpy import float64

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.layout import (
    LEAF,
    MIN_BRANCH_WEIGHT,
    MULTIWAY,
    NO_BRANCH,
    NOT_APPLICABLE,
    SUBSET,
    THRESHOLD,
    Array,
)
from caretpy.runtime.jit import jit_inline, jit_kernel

# Which sibling leaves `copy_tree` merges: none; those of one class in a subset split; or, in a
# multiway split, the empty ones, or those that agree in class and in being empty.
MERGE_NONE, MERGE_SUBSETS, MERGE_EMPTY, MERGE_MULTIWAY = range(4)


@jit_inline
def _remove_unreachable_levels(nodes: Array, branches: Array, index: int, is_ordered: bool) -> int:
    """Remove the levels that an ancestor's subset excludes. Return the number of branches left.

    In an unordered factor, only the last branch can have such levels.
    """
    node, child = nodes[index], index
    ancestor, last = node.parent, node.child_count - 1
    while ancestor >= 0 and nodes[ancestor].feature != node.feature:
        ancestor, child = nodes[ancestor].parent, ancestor
    keeps_last = is_ordered
    for code in range(branches.shape[1]):
        if is_ordered or branches[index, code] == last:
            if ancestor < 0 or branches[ancestor, code] == child - nodes[ancestor].first_child:
                keeps_last = True
            else:
                branches[index, code] = NO_BRANCH
    return last + keeps_last


@jit_inline
def _get_merge_key(nodes: Array, index: int, merge_rule: int) -> int:
    """Return a number that is equal for the leaves that are merged, or -1."""
    leaf = nodes[index]
    is_empty = leaf.weight < MIN_BRANCH_WEIGHT
    if leaf.child_count or merge_rule == MERGE_NONE:
        return -1
    if merge_rule == MERGE_EMPTY:
        return is_empty - 1
    return leaf.label if merge_rule == MERGE_SUBSETS else 2 * leaf.label + is_empty


@jit_kernel
def copy_tree(
    nodes: Array, class_weights: Array, branches: Array, is_ordered: Array, merge_rule: int,
    new_nodes: Array, new_class_weights: Array, new_branches: Array, scratch: Array,
) -> int:  # fmt: skip
    """Copy the reachable nodes in breadth-first order, merging leaves. Return their number."""
    sources, keys, new_branch_by_old = scratch[0], scratch[1], scratch[2]
    new_nodes[0], sources[0] = nodes[0], 0
    new_nodes[0].parent = -1
    for label in range(class_weights.shape[1]):
        new_class_weights[0, label] = class_weights[0, label]
    index, count = 0, 1
    while index < count:
        node = new_nodes[index]
        old_first, old_count, rule = node.first_child, node.child_count, MERGE_NONE
        has_levels = node.kind in (MULTIWAY, SUBSET)
        for code in range(branches.shape[1]):
            new_branches[index, code] = branches[sources[index], code] if has_levels else NO_BRANCH
        if node.kind == LEAF:
            node.feature = 0
            node.cut = node.lower = node.middle = node.upper = 0.0
        elif node.kind == SUBSET and merge_rule != MERGE_NONE:
            ordered = is_ordered[node.feature] != 0
            old_count = _remove_unreachable_levels(new_nodes, new_branches, index, ordered)
            rule = MERGE_NONE if ordered else MERGE_SUBSETS
        elif node.kind == MULTIWAY and old_count > 3:
            rule = merge_rule
        node.first_child = count
        for branch in range(old_count):
            child, key = old_first + branch, _get_merge_key(nodes, old_first + branch, rule)
            if new_branches[index, NOT_APPLICABLE] == branch:
                key = -1
            target = node.first_child if key >= 0 else count
            while target < count and keys[target] != key:
                target += 1
            new_branch_by_old[branch] = target - node.first_child
            is_new = target == count
            if is_new:
                new_nodes[target], sources[target], keys[target] = nodes[child], child, key
                new_nodes[target].parent = index
                count += 1
            else:
                node.kind = SUBSET
                new_nodes[target].weight += nodes[child].weight
                new_nodes[target].errors += nodes[child].errors
            for label in range(class_weights.shape[1]):
                previous = 0.0 if is_new else new_class_weights[target, label]
                new_class_weights[target, label] = previous + class_weights[child, label]
        node.child_count = count - node.first_child
        for code in range(branches.shape[1]):
            if new_branches[index, code] != NO_BRANCH:
                new_branches[index, code] = new_branch_by_old[new_branches[index, code]]
        index += 1
    return count


@jit_inline
def _find_weakest_subtrees(
    nodes: Array, increases: Array, budget: float, integers: Array, floats: Array
) -> tuple[int, float]:
    """List the subtrees whose removal adds the fewest errors per leaf, within `budget`.

    Return their number and the errors that they add. The running minimum is kept in single
    precision, so the post-order of the traversal decides which subtrees tie.
    """
    leaf_counts, cursors, entry_counts, weakest = integers[0], integers[1], integers[2], integers[3]
    index, count, total, lowest = 0, 0, 0.0, 1e38
    cursors[0] = 0
    while index >= 0:
        node = nodes[index]
        if not cursors[index]:
            entry_counts[index], floats[0, index], floats[1, index] = count, total, lowest
        if cursors[index] < node.child_count:
            child = node.first_child + cursors[index]
            cursors[index] += 1
            if nodes[child].child_count and nodes[child].weight > 0.1:
                index, cursors[child] = child, 0
            continue
        increase = to_single(increases[index] - node.errors)
        rate = increase / (leaf_counts[index] - 1)
        if node.child_count and increase <= budget and rate <= lowest:
            if rate < lowest or rate < floats[1, index]:
                count, total, lowest = 0, 0.0, to_single(rate)
            elif count > entry_counts[index]:  # it supersedes its descendants
                count, total = entry_counts[index], floats[0, index]
            weakest[count] = index
            count, total = count + 1, total + increase
        index = node.parent
    return count, total


@jit_kernel
def prune_globally(
    nodes: Array, class_weights: Array, base_errors: float, row_count: int, integers: Array,
    floats: Array, leaf_errors: Array,
) -> None:  # fmt: skip
    """Remove the weakest subtrees until the training errors have grown by one standard error.

    `base_errors` is NaN to use the tree's own errors, and 0 to only update the errors of the
    nodes. The arrays after `row_count` are scratch space.
    """
    leaf_counts, weakest = integers[0], integers[3]
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        leaf_errors[index] = node.weight - class_weights[index, node.label]
        leaf_counts[index] = (node.child_count == 0) & (node.weight > 1e-3)
        node.errors = leaf_errors[index] * leaf_counts[index]
        for child in range(node.first_child, node.first_child + node.child_count):
            node.errors += nodes[child].errors
            leaf_counts[index] += leaf_counts[child]
    if math.isnan(base_errors):
        base_errors = float64(nodes[0].errors)
    budget = np.sqrt(base_errors * (1 - base_errors / row_count))
    while budget > 0:
        count, total = _find_weakest_subtrees(nodes, leaf_errors, budget, integers, floats)
        if not count or total > budget:
            return
        for i in range(count):
            index = weakest[i]
            node = nodes[index]
            node.kind, node.child_count = LEAF, 0
            increase, removed_count = leaf_errors[index] - node.errors, leaf_counts[index] - 1
            budget -= increase
            while index >= 0:
                nodes[index].errors += increase
                leaf_counts[index] -= removed_count
                index = nodes[index].parent


@jit_kernel
def snap_thresholds(nodes: Array, cell_values: Array, cell_counts: Array) -> None:
    """Lower each threshold to the nearest training value."""
    for index in range(len(nodes)):
        node = nodes[index]
        if node.kind == THRESHOLD:
            low, high = 0, cell_counts[node.feature]
            while high - low > 1:
                middle = (low + high) >> 1
                if cell_values[node.feature, middle] <= node.cut:
                    low = middle
                else:
                    high = middle
            node.cut = node.lower = node.middle = node.upper = cell_values[node.feature, low]
