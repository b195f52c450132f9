"""The conditions of a tree, the bits that describe them, and the rows that rules cover."""

import math

from numpy import float32

from caretpy.methods.c50.kernels.layout import ABOVE, AT_MOST, IN_LEVELS, THRESHOLD, Array
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def describe_branches(nodes: Array, branches: Array, conditions: Array, masks: Array) -> None:
    """Write the condition that leads to each node from its parent, and its level mask."""
    for i in range(len(nodes)):
        parent, condition = nodes[nodes[i].parent], conditions[i]
        branch = i - parent.first_child
        condition.feature, condition.cut = parent.feature, parent.cut
        side = ABOVE if branch == 2 else AT_MOST
        condition.relation = side if parent.kind == THRESHOLD else IN_LEVELS
        for code in range(masks.shape[1]):
            masks[i, code] = branches[nodes[i].parent, code] == branch


@jit_kernel
def measure_conditions(
    conditions: Array, masks: Array, feature_bits: float, branch_bits: Array, level_counts: Array,
    log_factorials: Array, bits: Array,
) -> None:  # fmt: skip
    """Write the `bits` that describe each condition: its feature, and its branch or subset."""
    for i in range(len(conditions)):
        feature = conditions[i].feature
        bits[i], total, size = branch_bits[feature], level_counts[feature], 0
        for code in range(masks.shape[1]):
            size += masks[i, code]
        if total > 0 and size != 1:
            size = min(size, total - 1)
            bits[i] = log_factorials[total] - (log_factorials[size] + log_factorials[total - size])
        bits[i] += float32(feature_bits)


@jit_kernel
def measure_rules(
    offsets: Array, condition_bits: Array, log_factorials: Array, bits: Array
) -> None:
    """Write the `bits` that describe each rule, whose conditions have no order."""
    for rule in range(len(bits)):
        total, size = float32(0), offsets[rule + 1] - offsets[rule]
        for position in range(offsets[rule], offsets[rule + 1]):
            total += condition_bits[position]
        bits[rule] = total + math.log(size) / math.log(2) - log_factorials[size]


@jit_kernel
def zero_covered_weights(selected: Array, row_offsets: Array, rows: Array, weights: Array) -> None:
    """Zero the `weights` of the rows that the `selected` rules cover."""
    for rule in selected:
        for i in range(row_offsets[rule], row_offsets[rule + 1]):
            weights[rows[i]] = 0
