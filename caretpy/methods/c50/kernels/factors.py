"""The best split of a factor: a branch per level, a cut in an order, or groups of levels."""

import math
from typing import NamedTuple

from numpy import float64

from caretpy.methods.c50.kernels.entropy import compute_information, log2, to_single
from caretpy.methods.c50.kernels.layout import (
    EPSILON,
    NO_BRANCH,
    NOT_APPLICABLE,
    FactorBuffers,
    SplitBuffers,
    Table,
    TreeSettings,
)
from caretpy.numerics.pointers import Pointer
from caretpy.runtime.jit import jit_inline, jit_internal

SPARE_CODE_COUNT = 4  # rows behind the last code, for the four parts of an ordered split
_MAX_PROPORTION_GAP = 0.001


class _Factor(NamedTuple):
    """One factor in one node. `entropy` is that of the rows whose level is known."""

    feature: int
    max_code: int
    class_count: int
    code_count: int
    weight: float
    known_weight: float
    missing_rate: float
    entropy: float
    min_weight: float


@jit_internal
def _compute_gain(class_weights: Pointer, factor: _Factor, start: int, stop: int) -> float:
    """Return the gain of a split with one branch for each code from `start` to `stop`."""
    information = 0.0
    for code in range(start, stop):
        offset = code * factor.class_count
        information += compute_information(class_weights, offset, factor.class_count)
    remaining = information / factor.known_weight
    known_rate = to_single(1 - to_single(factor.missing_rate))
    return known_rate * (factor.entropy - remaining) if factor.entropy > remaining else 0.0


@jit_internal
def _add_level(work: FactorBuffers, class_count: int, target: int, code: int, sign: float) -> None:
    work.totals[target] += sign * work.totals[code]
    for label in range(class_count):
        addend = sign * work.class_weights[code * class_count + label]
        work.class_weights[target * class_count + label] += addend


@jit_inline
def _find_ordered_cut(work: FactorBuffers, splits: SplitBuffers, factor: _Factor) -> None:
    missing = factor.max_code + 1
    below, above = missing + 2, missing + 3
    for code in range(factor.max_code + 1):
        _add_level(work, factor.class_count, missing + min(code, 3), code, 1.0)
    best_code, best_gain, cut_count = 0, -1.0, 0
    for code in range(3, factor.max_code + 1):
        if work.totals[code] <= 0:
            continue
        if min(work.totals[below], work.totals[above]) >= factor.min_weight:
            cut_count += 1
            gain = _compute_gain(work.class_weights, factor, missing + 1, above + 1)
            if gain > best_gain:
                best_code, best_gain = code - 1, gain
                information = compute_information(work.totals, missing, SPARE_CODE_COUNT)
                splits.split_entropies[factor.feature] = information / factor.weight
        _add_level(work, factor.class_count, below, code, 1.0)
        _add_level(work, factor.class_count, above, code, -1.0)
    splits.gains[factor.feature] = best_gain - log2(float64(cut_count)) / factor.weight
    splits.cuts[factor.feature] = best_code
    splits.branch_counts[factor.feature] = 3
    for code in range(1, factor.max_code + 1):
        branch = (code > NOT_APPLICABLE) + (code > best_code)
        splits.branches[factor.feature * factor.code_count + code] = branch


@jit_inline
def _have_same_proportions(work: FactorBuffers, class_count: int, first: int, second: int) -> bool:
    first_total, second_total = to_single(work.totals[first]), to_single(work.totals[second])
    for label in range(class_count):
        gap = work.class_weights[first * class_count + label] / first_total
        gap -= work.class_weights[second * class_count + label] / second_total
        if abs(gap) > _MAX_PROPORTION_GAP:
            return False
    return True


@jit_internal
def _merge_groups(work: FactorBuffers, factor: _Factor, count: int, first: int, second: int) -> int:
    """Merge two of `count` groups. Return the change in the number of sufficiently large ones."""
    target, source = work.group_codes[first], work.group_codes[second]
    limit = factor.min_weight - EPSILON
    large_count = (work.totals[target] >= limit) + (work.totals[source] >= limit)
    _add_level(work, factor.class_count, target, source, 1.0)
    work.totals[source] = 0.0
    for index in range(second, count - 1):
        work.group_codes[index] = work.group_codes[index + 1]
    for code in range(1, factor.max_code + 1):
        index = work.group_indices[code]
        work.group_indices[code] = first if index == second else index - (index > second)
    return (work.totals[target] >= limit) - large_count


@jit_internal
def _compute_union_information(
    work: FactorBuffers, factor: _Factor, first: int, second: int
) -> float:
    """Return the information of two groups together, or of `first` alone if `second` is 0."""
    negative_sum = total = 0.0
    for label in range(factor.class_count):
        weight = work.class_weights[first * factor.class_count + label]
        if second:
            weight = to_single(weight + work.class_weights[second * factor.class_count + label])
        negative_sum -= weight * log2(weight)
        total = to_single(total + weight)
    return negative_sum + total * log2(total)


@jit_inline
def _find_best_merge(
    work: FactorBuffers, factor: _Factor, start: int, count: int, gain: float, large_count: int
) -> tuple[int, int, float]:
    """Return the two groups whose union loses least of `gain`, and the gain that remains."""
    scale, limit = (1 - factor.missing_rate) / factor.known_weight, factor.min_weight - EPSILON
    best_first, best_second, best_gain = -1, -1, -EPSILON
    for first in range(start, count - 1):
        a = work.group_codes[first]
        for second in range(first + 1, count):
            b = work.group_codes[second]
            if large_count == 2 and work.totals[a] >= limit and work.totals[b] >= limit:
                continue
            pair = a * factor.code_count + b
            if math.isnan(work.pair_informations[pair]):
                work.pair_informations[pair] = _compute_union_information(work, factor, a, b)
            loss = work.pair_informations[pair] - (work.informations[a] + work.informations[b])
            if gain - scale * loss > best_gain + EPSILON:
                best_first, best_second, best_gain = first, second, gain - scale * loss
    return best_first, best_second, best_gain


@jit_internal
def _store_groups(
    work: FactorBuffers, splits: SplitBuffers, factor: _Factor, count: int, gain: float,
    split_entropy: float,
) -> None:  # fmt: skip
    """Store the current groups. Levels that the node lacks share one further branch."""
    splits.gains[factor.feature] = gain
    splits.split_entropies[factor.feature] = split_entropy
    splits.branch_counts[factor.feature] = count
    for code in range(1, factor.max_code + 1):
        branch = work.group_indices[code]
        if branch == NO_BRANCH and code != NOT_APPLICABLE:
            branch = count
            splits.branch_counts[factor.feature] = count + 1
        splits.branches[factor.feature * factor.code_count + code] = branch


@jit_internal
def _invalidate_pairs(work: FactorBuffers, factor: _Factor, count: int, code: int) -> None:
    for index in range(count):
        other = work.group_codes[index]
        work.pair_informations[min(code, other) * factor.code_count + max(code, other)] = math.nan


@jit_inline
def _find_groups(
    work: FactorBuffers, splits: SplitBuffers, factor: _Factor, partition_counts: Pointer,
    start: int, large_count: int,
) -> None:  # fmt: skip
    """Merge groups greedily, and keep the partition with the best penalized gain ratio.

    `start` is 1 if the first group is "N/A", which is never merged, and otherwise 0.
    """
    gain = _compute_gain(work.class_weights, factor, 1, factor.max_code + 1)
    split_entropy = compute_information(work.totals, 0, factor.max_code + 1) / factor.weight
    count = 0
    for code in range(1, factor.max_code + 1):
        if work.totals[code] > EPSILON or code <= start:
            work.group_codes[count] = code
            work.group_indices[code] = count
            count += 1
        else:
            work.group_indices[code] = NO_BRANCH
            work.totals[code] = 0.0
    _store_groups(work, splits, factor, count, gain, split_entropy)
    best_ratio, level_count = gain / split_entropy, count

    first = start
    while first < count:
        second = first + 1
        while second < count:
            a, b = work.group_codes[first], work.group_codes[second]
            if _have_same_proportions(work, factor.class_count, a, b):
                large_count += _merge_groups(work, factor, count, first, second)
                count -= 1
            else:
                second += 1
        first += 1
    if count < level_count:
        split_entropy = compute_information(work.totals, 0, factor.max_code + 1) / factor.weight
    for index in range(count):
        code = work.group_codes[index]
        offset = code * factor.class_count
        work.informations[code] = compute_information(
            work.class_weights, offset, factor.class_count
        )
        _invalidate_pairs(work, factor, count, code)

    is_eligible, is_greedy = count < level_count and min(count, large_count) >= 2, False
    while True:
        if is_eligible:
            penalty = log2(partition_counts[level_count * factor.code_count + count])
            if math.isinf(penalty):
                penalty = (level_count - count + 1 - is_greedy) * log2(float64(count))
            ratio = (gain - penalty / factor.weight) / split_entropy
            if ratio >= best_ratio:
                best_ratio, net_gain = ratio, gain - penalty / factor.known_weight
                _store_groups(work, splits, factor, count, net_gain, split_entropy)
        if count <= 2:
            return
        first, second, gain = _find_best_merge(work, factor, start, count, gain, large_count)
        if first < 0:
            return
        code = work.group_codes[first]
        one, other = work.totals[code], work.totals[work.group_codes[second]]
        union = to_single(one + other)
        separate = one * log2(one / factor.weight) + other * log2(other / factor.weight)
        split_entropy += (separate - union * log2(union / factor.weight)) / factor.weight
        large_count += _merge_groups(work, factor, count, first, second)
        count -= 1
        work.informations[code] = _compute_union_information(work, factor, code, 0)
        _invalidate_pairs(work, factor, count, code)
        is_eligible = is_greedy = True


@jit_internal
def find_factor_split(
    table: Table, settings: TreeSettings, work: FactorBuffers, splits: SplitBuffers, feature: int,
    rows: Pointer, start: int, stop: int, weight: float, entropy: float,
) -> int:  # fmt: skip
    """Store the factor's best split in `splits`, and return the number of leaves that it needs."""
    max_code, class_count = table.max_codes[feature], table.class_count
    for cell in range((max_code + 1 + SPARE_CODE_COUNT) * class_count):
        work.class_weights[cell] = 0.0
    for i in range(start, stop):
        work.class_weights[table.cells[feature * table.row_count + rows[i]]] += splits.row_weights[
            i
        ]
    large_count = used_count = 0
    for code in range(max_code + 1 + SPARE_CODE_COUNT):
        total = 0.0
        for label in range(class_count):
            total += work.class_weights[code * class_count + label]
        work.totals[code] = total
        large_count += (0 < code <= max_code) & (total >= settings.min_weight)
        used_count += (code > 0) & (total > 0.5)
    is_grouped = settings.groups_levels and max_code > 3
    known_weight = to_single(weight - work.totals[0])
    if known_weight < 1e-5 or (large_count < 2 - is_grouped and not table.is_ordered[feature]):
        return 0
    if work.totals[0]:
        for label in range(class_count):
            total = 0.0
            for code in range(1, max_code + 1):
                total = to_single(total + work.class_weights[code * class_count + label])
            work.known[label] = total
        entropy = compute_information(work.known, 0, class_count) / known_weight
    factor = _Factor(
        feature, max_code, class_count, table.code_count, weight, known_weight,
        work.totals[0] / weight, entropy, settings.min_weight,
    )  # fmt: skip

    if table.is_ordered[feature]:
        _find_ordered_cut(work, splits, factor)
        return 2 + (work.totals[NOT_APPLICABLE] > 0.5)
    if is_grouped:
        first_mergeable = table.has_not_applicable[feature]
        _find_groups(work, splits, factor, settings.partition_counts, first_mergeable, large_count)
        return splits.branch_counts[feature]
    splits.gains[feature] = _compute_gain(work.class_weights, factor, 1, max_code + 1)
    splits.split_entropies[feature] = compute_information(work.totals, 0, max_code + 1) / weight
    splits.branch_counts[feature] = max_code
    for code in range(1, max_code + 1):
        splits.branches[feature * table.code_count + code] = code - 1
    return used_count
