"""Splits of an unordered factor. A bitmask names the levels that go right, level 1 in bit 0."""

from caretpy.methods.ranger.kernels.generator import draw_index
from caretpy.methods.ranger.kernels.layout import (
    NO_SPLIT,
    GrowthSettings,
    Node,
    TrainingTable,
    Workspace,
)
from caretpy.numerics.pointers import Pointer, count_bits
from caretpy.runtime.jit import jit_inline, jit_internal


@jit_inline
def _deposit_bits(bits: int, mask: int) -> int:
    """Return the subset of `mask` that keeps its i-th set bit if bit i of `bits` is set."""
    subset = 0
    while mask:
        subset |= mask & -mask & -(bits & 1)
        mask &= mask - 1
        bits >>= 1
    return subset


@jit_inline
def _load_levels(
    table: TrainingTable, work: Workspace, node: Node, feature: int
) -> tuple[int, int]:
    """Write each row's 0-based level to `keys`; return bitmasks of the node's levels and ranks."""
    level_mask = rank_mask = 0
    for i in range(node.length):
        rank = table.ranks[feature * table.row_count + work.rows[node.start + i]]
        level = int(table.distinct_values[feature * table.row_count + rank]) - 1
        work.keys[i] = level
        level_mask |= 1 << level
        rank_mask |= 1 << rank
    return level_mask, rank_mask


@jit_inline
def _score_subset(settings: GrowthSettings, work: Workspace, node: Node, mask: int) -> float:
    right_size, left_squares, right_squares = 0, 0.0, 0.0
    if node.present_count:
        for i in range(node.present_count):
            work.side_sizes[work.present_classes[i]] = 0
        for i in range(node.length):
            count = work.multiplicities[i] * ((mask >> work.keys[i]) & 1)
            work.side_sizes[work.labels[i]] += count
            right_size += count
        for i in range(node.present_count):
            label = work.present_classes[i]
            right = work.side_sizes[label]
            left = work.class_sizes[label] - right
            left_squares += settings.class_weights[label] * left * left
            right_squares += settings.class_weights[label] * right * right
    else:
        right_sum = 0.0
        for i in range(node.length):
            is_right = (mask >> work.keys[i]) & 1
            right_sum += work.amounts[i] * is_right
            right_size += is_right
        left_sum = node.total - right_sum
        left_squares, right_squares = left_sum * left_sum, right_sum * right_sum
    left_size = node.size - right_size
    if min(left_size, right_size) < settings.min_bucket:
        return NO_SPLIT
    return left_squares / left_size + right_squares / right_size


@jit_internal
def search_all_subsets(
    table: TrainingTable, settings: GrowthSettings, work: Workspace, node: Node, feature: int
) -> tuple[float, float]:
    """Return the best score and bitmask among all bipartitions of the node's levels."""
    level_mask = _load_levels(table, work, node, feature)[0]
    best_score, best_mask, mask = NO_SPLIT, 0, 0
    for _ in range((1 << (count_bits(level_mask) - 1)) - 1):
        mask = (mask - level_mask) & level_mask  # the next subset in ascending order
        score = _score_subset(settings, work, node, mask)
        if score > best_score:
            best_score, best_mask = score, mask
    return best_score, float(best_mask)


@jit_internal
def search_random_subsets(
    table: TrainingTable,
    settings: GrowthSettings,
    work: Workspace,
    node: Node,
    feature: int,
    state: Pointer,
) -> tuple[float, float]:
    """Return the best score and bitmask among `random_split_count` random subsets.

    ranger draws subsets of ranks and applies them to levels. The two differ if the training rows
    lack a level, and that is reproduced.
    """
    present = _load_levels(table, work, node, feature)[1]
    absent = ((1 << table.distinct_counts[feature]) - 1) & ~present
    best_score, best_mask = NO_SPLIT, 0
    for _ in range(settings.random_split_count):
        mask = 0
        if count_bits(present) > 1:
            mask = _deposit_bits(1 + draw_index(state, (1 << count_bits(present)) - 2), present)
        if count_bits(absent) > 1:
            mask |= _deposit_bits(draw_index(state, 1 << count_bits(absent)), absent)
        score = _score_subset(settings, work, node, mask)
        if score > best_score:
            best_score, best_mask = score, mask
    return best_score, float(best_mask)
