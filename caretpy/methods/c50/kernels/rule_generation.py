"""Candidate rules: the path to each node, without the conditions that it does not need.

Each condition on the current path has a bitmap of the rows that satisfy it, so the rows that fail
exactly one condition are found 64 at a time.
"""

from typing import NamedTuple

from numpy import float64

from caretpy.methods.c50.kernels.classification import match_condition
from caretpy.methods.c50.kernels.entropy import log2, to_single
from caretpy.methods.c50.kernels.layout import (
    EPSILON,
    IN_LEVELS,
    MIN_BRANCH_WEIGHT,
    WORD_BITS,
    Array,
    Table,
)
from caretpy.numerics.pointers import find_lowest_bit, offset_pointer, to_pointer_tuple
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

THEORY_WEIGHT = 0.23
"""The weight of the bits that describe the rules, relative to those that describe the errors."""
_MIN_LIFT = 0.95
_HASH_MULTIPLIER = 1_000_003


class RuleContext(NamedTuple):
    """The weighted rows, and the description of the condition that leads to each node."""

    weights: Array
    class_totals: Array
    costs: Array  # row 0 is for no prediction, and row 1 + c for class c
    class_multipliers: Array
    log_factorials: Array
    level_masks: Array
    condition_bits: Array
    condition_ids: Array  # equal for equal conditions
    condition_ranks: Array  # the order of the conditions within a rule


class PathBuffers(NamedTuple):
    """Scratch arrays, mostly indexed by depth. `totals` and `errors` end with the rule's own."""

    path: Array
    active: Array  # the depths whose conditions remain in the rule
    cursors: Array
    satisfied: Array
    padding: Array  # the bits behind the last row
    fails_once: Array
    fails_twice: Array
    counted: Array
    totals: Array
    errors: Array


class Candidates(NamedTuple):
    """For each rule, the nodes whose conditions it has, and the rows that it covers."""

    node_offsets: Array
    nodes: Array
    row_offsets: Array
    rows: Array
    hashes: Array


@jit_internal
def _count_failures(work: PathBuffers, word_count: int, active_count: int) -> None:
    for index in range(word_count):
        work.fails_once[index] = work.fails_twice[index] = work.padding[index]
    for i in range(active_count):
        offset = work.active[i] * word_count
        for index in range(word_count):
            failures = ~work.satisfied[offset + index]
            work.fails_twice[index] |= work.fails_once[index] & failures
            work.fails_once[index] |= failures


@jit_inline
def _add_near_misses(
    table: Table, context: RuleContext, work: PathBuffers, label: int, active_count: int, own: int
) -> None:
    """Add each new row that fails at most one condition to that condition's sums, or to `own`."""
    word_count, cost_offset = table.stride // WORD_BITS, (label + 1) * table.class_count
    for index in range(word_count):
        pending = ~(work.fails_twice[index] | work.counted[index])
        work.counted[index] |= pending
        i = 0
        while pending:
            depth, word = own, pending
            if i < active_count:
                depth = work.active[i]
                word &= ~work.satisfied[depth * word_count + index]
            pending &= ~word
            i += 1
            while word:
                row = index * WORD_BITS + find_lowest_bit(word)
                word &= word - 1
                weight = context.weights[row]
                work.totals[depth] += weight
                work.errors[depth] += weight * context.costs[cost_offset + table.classes[row]]


@jit_internal
def _compute_binary_information(first: float, second: float) -> float:
    return (first + second) * log2(first + second) - first * log2(first) - second * log2(second)


@jit_internal
def _estimate_error_rate(totals: Array, errors: Array, index: int) -> float:
    """Return the Laplace error rate. With costs, the errors are first capped at the total."""
    errors[index] = min(errors[index], totals[index])
    return 0.5 if totals[index] < EPSILON else to_single((errors[index] + 1) / (totals[index] + 2))


@jit_inline
def _generalize_path(
    table: Table, context: RuleContext, work: PathBuffers, label: int, length: int
) -> int:
    """Drop conditions greedily. Return how many remain, or 0 if the rule is not worth its bits."""
    totals, errors, word_count, bits = work.totals, work.errors, table.stride // WORD_BITS, 0.0
    for depth in range(length + 1):
        work.active[depth] = depth
        totals[depth] = errors[depth] = 0.0
        bits += context.condition_bits[work.path[depth]] if depth < length else 0.0
    bits -= context.log_factorials[length]
    for index in range(word_count):
        work.counted[index] = 0
    positives = context.class_totals[label]
    negatives = table.row_count - positives
    information = _compute_binary_information(positives, negatives)
    count = length
    while True:
        _count_failures(work, word_count, count)
        if count > 1 or length == 1:
            _add_near_misses(table, context, work, label, count, length)
        if count == length:
            for depth in range(length):
                totals[depth] += totals[length]
                errors[depth] += errors[length]
        total, error = totals[length], errors[length]
        gain = information - _compute_binary_information(total - error, error)
        gain -= _compute_binary_information(positives - total + error, negatives - error)
        is_worthwhile = THEORY_WEIGHT * bits <= gain
        own_rate = _estimate_error_rate(totals, errors, length)
        best, best_rate = 0, 2.0
        for i in range(count):
            rate = _estimate_error_rate(totals, errors, work.active[i])
            if rate <= best_rate:
                best, best_rate = i, rate
        if count == 1 or (is_worthwhile and best_rate > own_rate):
            return count if is_worthwhile and total > 0.99 else 0

        dropped = work.active[best]
        count -= 1
        saved_bits = context.condition_bits[work.path[dropped]] - context.log_factorials[count + 1]
        bits -= saved_bits + context.log_factorials[count]
        for i in range(count):
            depth = work.active[i] = work.active[i + (i >= best)]
            totals[depth] += totals[dropped] - totals[length]
            errors[depth] += errors[dropped] - errors[length]
        totals[length], errors[length] = totals[dropped], errors[dropped]


@jit_inline
def _append_conditions(
    context: RuleContext, work: PathBuffers, out: Candidates, index: int, size: int, label: int
) -> bool:
    """Write the sorted conditions of rule `index`. Return whether no earlier rule is equal."""
    start, ranks, ids = out.node_offsets[index], context.condition_ranks, context.condition_ids
    for i in range(size):
        node, position = work.path[work.active[i]], start + i
        while position > start and ranks[out.nodes[position - 1]] > ranks[node]:
            out.nodes[position] = out.nodes[position - 1]
            position -= 1
        out.nodes[position] = node
    out.node_offsets[index + 1] = start + size
    key = label  # the multiplier is odd, so equal conditions and equal keys imply equal labels
    for i in range(size):
        key = key * _HASH_MULTIPLIER + ids[out.nodes[start + i]]
    out.hashes[index] = key
    for other in range(index):
        if out.hashes[other] == key:
            other_start, i = out.node_offsets[other], 0
            if out.node_offsets[other + 1] - other_start == size:
                while i < size and ids[out.nodes[other_start + i]] == ids[out.nodes[start + i]]:
                    i += 1
                if i == size:
                    return False
    return True


@jit_inline
def _append_rows(
    table: Table, context: RuleContext, work: PathBuffers, out: Candidates, rules: Array,
    index: int, label: int,
) -> bool:  # fmt: skip
    """Write the rows and statistics of rule `index`. Return whether it has enough lift."""
    position, cover, correct = out.row_offsets[index], 0.0, 0.0
    for word_index in range(table.stride // WORD_BITS):
        word = ~work.fails_once[word_index]
        while word:
            row = word_index * WORD_BITS + find_lowest_bit(word)
            word &= word - 1
            out.rows[position] = row
            position += 1
            cover += context.weights[row] / context.class_multipliers[table.classes[row]]
            correct += float64(context.weights[row]) * (table.classes[row] == label)
    out.row_offsets[index + 1] = position
    rule, multiplier = rules[index], context.class_multipliers[label]
    rule.label, rule.cover, rule.correct = label, cover, correct / multiplier
    rule.prior = to_single(context.class_totals[label] / table.row_count) / multiplier
    return (correct / multiplier + 1) / ((cover + 2) * rule.prior) >= _MIN_LIFT


@jit_kernel
def generate_rules(
    table: Table, context: RuleContext, buffers: PathBuffers, candidates: Candidates,
    nodes: Array, conditions: Array, rules: Array,
) -> int:  # fmt: skip
    """Write a rule for each node, in post-order. Return their number, or -1 on overflow."""
    data, inputs = to_pointer_tuple(table), to_pointer_tuple(context)
    work, out = to_pointer_tuple(buffers), to_pointer_tuple(candidates)
    word_count, index, depth, count = table.stride // WORD_BITS, 0, 0, 0
    work.cursors[0] = out.node_offsets[0] = out.row_offsets[0] = 0
    while index >= 0:
        node = nodes[index]
        if work.cursors[depth] < node.child_count:
            child = node.first_child + work.cursors[depth]
            work.cursors[depth] += 1
            if nodes[child].weight >= MIN_BRANCH_WEIGHT:
                match_condition(
                    offset_pointer(data.values, node.feature * table.stride),
                    word_count,
                    conditions[child].relation,
                    conditions[child].cut,
                    offset_pointer(inputs.level_masks, child * table.code_count),
                    offset_pointer(work.satisfied, depth * word_count),
                )
                work.path[depth] = child
                index, depth = child, depth + 1
                work.cursors[depth] = 0
            continue
        if depth and node.weight >= 1:
            size = _generalize_path(data, inputs, work, node.label, depth)
            if size and _append_conditions(inputs, work, out, count, size, node.label):
                if out.row_offsets[count] + table.row_count > len(candidates.rows):
                    return -1
                count += _append_rows(data, inputs, work, out, rules, count, node.label)
        index, depth = node.parent, depth - 1
    return count


@jit_kernel
def mark_covered_levels(
    values: Array, conditions: Array, offsets: Array, row_offsets: Array, rows: Array, masks: Array
) -> None:
    """Mark, for each condition on a factor, the levels of the rows that its rule covers."""
    for rule in range(len(offsets) - 1):
        for position in range(offsets[rule], offsets[rule + 1]):
            if conditions[position].relation == IN_LEVELS:
                for i in range(row_offsets[rule], row_offsets[rule + 1]):
                    masks[position, int(values[conditions[position].feature, rows[i]])] = True
