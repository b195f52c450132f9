"""Applying a tree or a rule set to rows."""

import math

from numpy import float32, float64, int64

from caretpy.methods.c50.kernels.entropy import to_single
from caretpy.methods.c50.kernels.layout import (
    ABOVE,
    EPSILON,
    IN_LEVELS,
    NO_BRANCH,
    THRESHOLD,
    WORD_BITS,
    Array,
)
from caretpy.numerics.pointers import Pointer, find_lowest_bit, get_data_pointer, offset_pointer
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel


@jit_inline
def _interpolate(nodes: Array, index: int, value: float, is_training: bool) -> float:
    """Return the share of the lower branch for a value inside a soft threshold."""
    node = nodes[index]
    center, guard = (node.middle, 1e-6) if is_training else (node.cut, 1e-10)
    if value <= center:
        return to_single(1 - 0.5 * (value - node.lower) / ((center - node.lower) + guard))
    if is_training:
        return to_single(0.5 - 0.5 * (value - center) / ((node.upper - center) + guard))
    return to_single(0.5 * (value - node.upper) / ((center - node.upper) + guard))


@jit_kernel
def accumulate_leaves(
    nodes: Array, class_weights: Array, branches: Array, root: int, values: Array, rows: Array,
    ignored_feature: int, is_training: bool, is_used: Array, sums: Array, supports: Array,
    stack: Array, stack_fractions: Array,
) -> None:  # fmt: skip
    """Add up the class proportions, and the weights, of the leaves that each row reaches.

    C50 interpolates soft thresholds differently while it `is_training`. Unless `is_used` is
    empty, it marks the features that are tested for each row.
    """
    min_fraction = 0.01 if is_training else 1e-6  # a smaller part of a row stops at a threshold
    for i in range(len(rows)):
        index, fraction, pending_count = root, float32(1), 0
        while True:
            node, child = nodes[index], -1
            is_terminal = node.child_count == 0
            if not is_terminal:
                value = values[node.feature, rows[i]]
                if len(is_used):
                    is_used[node.feature, i] = True
                if math.isnan(value) or node.feature == ignored_feature:
                    for branch in range(node.first_child, node.first_child + node.child_count):
                        if nodes[branch].weight > EPSILON:
                            stack[pending_count] = branch
                            share = fraction * nodes[branch].weight / node.weight
                            stack_fractions[pending_count] = share
                            pending_count += 1
                elif node.kind != THRESHOLD:
                    branch = branches[index, int64(value)]
                    is_terminal = branch == NO_BRANCH
                    child = -1 if is_terminal else node.first_child + branch
                elif (value > node.lower) & (value < node.upper):
                    lower_share = _interpolate(nodes, index, value, is_training)
                    for branch in range(1, 3):
                        side_share = lower_share if branch == 1 else 1 - lower_share
                        product = fraction * (to_single(side_share) if is_training else side_share)
                        if float32(product) >= min_fraction:
                            stack[pending_count] = node.first_child + branch
                            stack_fractions[pending_count] = product
                            pending_count += 1
                elif fraction >= min_fraction:
                    child = node.first_child + 1 + (value > node.lower)
            if child >= 0:
                index = child
                continue
            if is_terminal:
                if node.weight < EPSILON and index:
                    index = node.parent
                weight = nodes[index].weight
                for label in range(sums.shape[1]):
                    sums[i, label] += fraction * class_weights[index, label] / weight
                supports[i] += fraction * weight
            if not pending_count:
                break
            pending_count -= 1
            index, fraction = stack[pending_count], stack_fractions[pending_count]


@jit_internal
def match_condition(
    values: Pointer, word_count: int, relation: int, cut: float, has_level: Pointer, out: Pointer
) -> None:
    """Write a bitmap of the `values` that satisfy a condition. A missing value satisfies none."""
    low = float32(cut if relation == ABOVE else -math.inf)
    high = float32(math.inf if relation == ABOVE else cut)
    for word_index in range(word_count):
        word, start = int64(0), word_index * WORD_BITS
        if relation == IN_LEVELS:
            for bit in range(WORD_BITS):
                value = values[start + bit]
                word |= int64(has_level[int64(value if value > 0 else float32(0))]) << bit
        else:
            for bit in range(WORD_BITS):
                word |= int64((values[start + bit] > low) & (values[start + bit] <= high)) << bit
        out[word_index] = word


@jit_kernel
def accumulate_votes(
    rules: Array, offsets: Array, conditions: Array, level_masks: Array, values: Array,
    is_used: Array, votes: Array, specific_votes: Array, match_counts: Array, bitmaps: Array,
    rule_order: Array,
) -> None:  # fmt: skip
    """Add up the votes of the rules that each row satisfies.

    `specific_votes` receives, for each class, the vote of the last such rule in `rule_order`.
    """
    word_count = bitmaps.shape[1]
    for index in rule_order:
        rule = rules[index]
        for word_index in range(word_count):
            bitmaps[0, word_index] = -1
        for position in range(offsets[index], offsets[index + 1]):
            condition = conditions[position]
            match_condition(
                offset_pointer(get_data_pointer(values), condition.feature * values.shape[1]),
                word_count,
                condition.relation,
                float64(condition.cut),
                offset_pointer(get_data_pointer(level_masks), position * level_masks.shape[1]),
                offset_pointer(get_data_pointer(bitmaps), word_count),
            )
            for word_index in range(word_count):
                bitmaps[0, word_index] &= bitmaps[1, word_index]
        for word_index in range(word_count):
            word = bitmaps[0, word_index]
            while word:
                row = word_index * WORD_BITS + find_lowest_bit(word)
                word &= word - 1
                votes[row, rule.label] += rule.vote
                specific_votes[row, rule.label] = rule.vote
                match_counts[row] += 1
                if len(is_used):
                    for position in range(offsets[index], offsets[index + 1]):
                        is_used[conditions[position].feature, row] = True
