"""Growing a tree by gain ratio."""

import math

import numpy as np
from numpy import float64

from caretpy.methods.c50.kernels.entropy import compute_information, log2, to_single
from caretpy.methods.c50.kernels.factors import find_factor_split
from caretpy.methods.c50.kernels.layout import (
    EPSILON,
    HAS_OVERFLOWED,
    LEAF,
    MULTIWAY,
    NO_BRANCH,
    NODE_COUNT,
    SUBSET,
    THRESHOLD,
    Array,
    FactorBuffers,
    SplitBuffers,
    Table,
    ThresholdBuffers,
    TreeBuffers,
    TreeSettings,
)
from caretpy.methods.c50.kernels.routing import distribute_rows, enter_next_branch, tally_classes
from caretpy.methods.c50.kernels.thresholds import find_threshold
from caretpy.runtime.jit import jit_inline, jit_internal

_NEARLY_ALL = 0.999


@jit_inline
def _select_feature(settings: TreeSettings, splits: SplitBuffers, weight: float) -> int:
    """Return the feature with the best gain ratio among those with enough gain, or -1.

    A near tie goes to fewer branches, then to the larger gain.
    """
    gain_sum, count = 0.0, 0
    for i in range(settings.feature_count):
        if splits.gains[settings.features[i]] >= EPSILON:
            gain_sum += splits.gains[settings.features[i]]
            count += 1
    min_gain = gain_sum / count * settings.mean_gain_factor
    min_gain += log2(float64(count)) / weight * settings.description_factor
    best, best_ratio, best_branch_count, best_gain = -1, -EPSILON, 0, 0.0
    for i in range(settings.feature_count):
        feature = settings.features[i]
        gain, split_entropy = float64(splits.gains[feature]), splits.split_entropies[feature]
        if gain >= EPSILON and gain >= _NEARLY_ALL * min_gain and split_entropy > 0:
            ratio, branch_count = to_single(gain / split_entropy), splits.branch_counts[feature]
            wins_tie = (branch_count < best_branch_count) | (
                (branch_count == best_branch_count) & (gain > best_gain)
            )
            if ratio > best_ratio or (ratio > _NEARLY_ALL * best_ratio and wins_tie):
                best, best_ratio, best_branch_count, best_gain = feature, ratio, branch_count, gain
    return best


@jit_inline
def _choose_split(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers,
    thresholds: ThresholdBuffers, factors: FactorBuffers, nodes: Array, index: int, start: int,
    stop: int,
) -> None:  # fmt: skip
    """Describe the rows in their node, and give it a split if one is useful."""
    node = nodes[index]
    label, weight = tally_classes(table, tree, splits, start, stop)
    node.label, node.weight, node.errors = label, weight, weight - splits.class_totals[label]
    for other in range(table.class_count):
        tree.class_weights[index * table.class_count + other] = splits.class_totals[other]
    max_leaf_count = math.inf
    if settings.leaves_per_weight:
        max_leaf_count = np.rint(to_single(settings.leaves_per_weight * weight))
    is_pure = splits.class_totals[label] >= _NEARLY_ALL * weight
    if is_pure or weight < 2 * settings.min_weight or max_leaf_count < 2:
        return
    entropy = compute_information(splits.class_totals, 0, table.class_count) / weight
    for i in range(settings.feature_count):
        feature = settings.features[i]
        splits.gains[feature] = splits.cuts[feature] = 0.0
        if not table.max_codes[feature]:
            find_threshold(
                table, thresholds, splits, feature, tree.rows, start, stop, entropy,
                settings.min_weight,
            )  # fmt: skip
        elif max_leaf_count + 1 < find_factor_split(
            table, settings, factors, splits, feature, tree.rows, start, stop, weight, entropy
        ):
            splits.gains[feature] = 0.0
    feature = _select_feature(settings, splits, weight)
    if feature < 0:
        return
    max_code = table.max_codes[feature]
    has_subsets = table.is_ordered[feature] != 0 or (settings.groups_levels and max_code > 3)
    node.kind = SUBSET if has_subsets else MULTIWAY if max_code else THRESHOLD
    node.feature, node.child_count = feature, splits.branch_counts[feature]
    node.cut = node.lower = node.middle = node.upper = splits.cuts[feature]
    for code in range(table.code_count):
        branch = splits.branches[feature * table.code_count + code]
        tree.branches[index * table.code_count + code] = (
            branch if 0 < code <= max_code else NO_BRANCH
        )


@jit_inline
def _allocate_children(table: Table, tree: TreeBuffers, nodes: Array, index: int) -> None:
    """Give a node empty leaves as children. If they do not fit, the whole tree is discarded."""
    node, first = nodes[index], tree.counters[NODE_COUNT]
    if tree.counters[HAS_OVERFLOWED] or first + node.child_count > len(nodes):
        tree.counters[HAS_OVERFLOWED] = 1
        node.kind, node.child_count = LEAF, 0
    node.first_child = first
    tree.counters[NODE_COUNT] = first + node.child_count
    for child_index in range(first, first + node.child_count):
        child = nodes[child_index]
        child.kind, child.child_count, child.label = LEAF, 0, node.label
        child.weight = child.errors = 0.0
        for label in range(table.class_count):
            tree.class_weights[child_index * table.class_count + label] = 0.0


@jit_internal
def grow_subtree(
    table: Table, settings: TreeSettings, tree: TreeBuffers, splits: SplitBuffers,
    thresholds: ThresholdBuffers, factors: FactorBuffers, nodes: Array, visits: Array, root: int,
) -> None:  # fmt: skip
    """Grow the tree below `root`. If `root` has a split already, it keeps it."""
    index, is_new = root, True
    fixed_index = root if nodes[root].child_count else -1
    while True:
        node, visit = nodes[index], visits[index]
        if is_new:
            if index != fixed_index:
                _choose_split(
                    table, settings, tree, splits, thresholds, factors, nodes, index, visit.start,
                    visit.stop,
                )  # fmt: skip
            _allocate_children(table, tree, nodes, index)
            visit.weight = node.weight
            if node.child_count:
                distribute_rows(table, settings, tree, nodes, visits, index, True)
        if node.child_count:
            child = enter_next_branch(table, tree, nodes, visits, index)
            if child >= 0:
                index, is_new = child, True
                continue
            errors = 0.0
            for child in range(node.first_child, node.first_child + node.child_count):
                errors = to_single(errors + nodes[child].errors)
            if errors >= _NEARLY_ALL * node.errors and index != fixed_index:
                node.kind, node.child_count = LEAF, 0
                tree.counters[NODE_COUNT] = node.first_child  # all later nodes were descendants
            else:
                node.errors = errors
        if index == root:
            return
        index, is_new = visit.parent, False
