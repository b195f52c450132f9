"""Exact squared-error scores, in R's order of floating-point operations and of a node's draws.

A draw's *sort key* is its rank or, for a factor, the mean outcome of its level. A split point is
the highest sort key that goes left. A score is the decrease in the sum of squared errors.
"""

from typing import NamedTuple

import numpy as np

from caretpy.methods.forest.kernels.features import INDEX_BITS, INDEX_MASK, RankedFeatures
from caretpy.methods.forest.kernels.layout import ScratchBuffers
from caretpy.methods.forest.kernels.node_sorting import (
    NOT_RETAINED,
    assign_bins,
    get_sorted_lane_offset,
    get_strided_ranks,
)
from caretpy.methods.forest.kernels.partition import MULTIPLICITY_BITS
from caretpy.methods.forest.kernels.quicksort import quicksort
from caretpy.methods.forest.kernels.random import update_best_random_ties
from caretpy.methods.forest.kernels.regression.workspace import (
    SCORE_CACHE_BITS,
    RegressionWorkspace,
)
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, broadcast, maximum, minimum, store
from caretpy.runtime.jit import jit_inline, jit_internal

CONSTANT_FEATURE_SCORE = -1.0
"""The score of a feature that is constant in the node."""

NO_SPLIT = np.inf
LOWEST_KEY = -np.inf
"""A split point that stands for the lowest sort key in the node."""

MAX_ROW_COUNT = 1 << (31 - MULTIPLICITY_BITS)
"""The number of row indices that fit in a key."""

_MAX_PATTERN_BITS = 62
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, for multiplicative hashing


class RegressionNode(NamedTuple):
    """A node with `size` draws of `distinct_count` rows, and their approximate `mean`.

    Attributes:
        keys: One per draw, in draw order. A row's first key has its multiplicity as the tag, and
            its other keys have 0.
        error_bound: The largest rounding error in the difference of two scores.
        sorts_blocks: Whether its numeric features are sorted in blocks.
    """

    keys: Pointer
    size: int
    distinct_count: int
    mean: float
    error_bound: float
    sorts_blocks: bool


@jit_inline
def compute_running_mean(y: Pointer, keys: Pointer, size: int) -> float:
    mean = y[keys[0] >> MULTIPLICITY_BITS]
    for i in range(1, size):
        mean = (i * mean + y[keys[i] >> MULTIPLICITY_BITS]) / (i + 1)
    return mean


@jit_internal
def compute_level_means(
    codes: Pointer, level_count: int, workspace: RegressionWorkspace, node: RegressionNode
) -> None:
    means, counts = workspace.level_means, workspace.level_counts
    for level in range(level_count):
        means[level], counts[level] = 0.0, 0
    for i in range(node.size):
        row = node.keys[i] >> MULTIPLICITY_BITS
        means[codes[row]] += workspace.y[row]
        counts[codes[row]] += 1
    for level in range(level_count):
        means[level] /= counts[level] + (counts[level] == 0)


@jit_internal
def gather_sort_keys(
    features: RankedFeatures, feature: int, workspace: RegressionWorkspace, node: RegressionNode,
    keys: Pointer,
) -> None:  # fmt: skip
    ranks = offset_pointer(features.ranks, feature * features.row_count)
    for i in range(node.size):
        keys[i] = ranks[node.keys[i] >> MULTIPLICITY_BITS]
    if features.level_counts[feature] > 1:
        compute_level_means(ranks, features.level_counts[feature], workspace, node)
        for i in range(node.size):
            keys[i] = workspace.level_means[int(keys[i])]


@jit_internal
def sort_draws(
    features: RankedFeatures, feature: int, split_point: float, workspace: RegressionWorkspace,
    node: RegressionNode, scratch: ScratchBuffers,
) -> None:  # fmt: skip
    """Sort a node's draws with R's quicksort, at least up to `split_point`.

    This fills ``scratch.sort_keys``, ``scratch.sort_indices`` and ``workspace.sorted_outcomes``.
    """
    gather_sort_keys(features, feature, workspace, node, scratch.sort_keys)
    min_key = np.inf
    for i in range(node.size):
        scratch.sort_indices[i], min_key = i, minimum(min_key, scratch.sort_keys[i])
    quicksort(
        scratch.sort_keys, scratch.sort_indices, node.size, scratch.sort_stack,
        maximum(split_point, min_key),
    )  # fmt: skip
    for i in range(node.size):
        workspace.sorted_outcomes[i] = workspace.y[
            node.keys[scratch.sort_indices[i]] >> MULTIPLICITY_BITS
        ]


@jit_internal
def _try_sort_without_quicksort(
    features: RankedFeatures, feature: int, split_point: float, workspace: RegressionWorkspace,
    node: RegressionNode, scratch: ScratchBuffers,
) -> int:  # fmt: skip
    """Write the sorted keys and outcomes up to `split_point`, and return their count.

    Return 0 if tied keys have, or are likely to have, different outcomes: their order then affects
    the sums, and only `sort_draws` reproduces it.
    """
    lane = features.lanes[feature]
    if lane >= features.first_binary_lane:
        return 0
    offset = (
        get_sorted_lane_offset(features, lane, node.distinct_count, scratch)
        if node.sorts_blocks
        else NOT_RETAINED
    )
    if offset != NOT_RETAINED:
        return _write_draws_from_block(offset, split_point, workspace, node, scratch)
    if 2 * features.distinct_counts[feature] < node.distinct_count:
        return 0
    return _write_draws_from_bins(features, feature, split_point, workspace, node, scratch)


@jit_inline
def _write_draws_from_bins(
    features: RankedFeatures, feature: int, split_point: float, workspace: RegressionWorkspace,
    node: RegressionNode, scratch: ScratchBuffers,
) -> int:  # fmt: skip
    ranks = get_strided_ranks(features, feature, node.distinct_count)
    histogram = workspace.histogram
    bin_count, bins = assign_bins(
        ranks, features.distinct_counts[feature], workspace.rows, node.distinct_count, scratch
    )
    written_count, tie_order_matters, bin_ranks = 0, False, scratch.sorted_ranks
    for i in range(node.distinct_count):
        entry, y = offset_pointer(histogram, 2 * bins[i]), workspace.y[workspace.rows[i]]
        bin_ranks[bins[i]] = scratch.node_ranks[i]
        tie_order_matters |= (entry[1] > 0) & (entry[0] != y)
        entry[0], entry[1] = y, entry[1] + workspace.multiplicities[i]
    for i in range(bin_count):
        count = int(histogram[2 * i + 1]) * (bin_ranks[i] <= split_point)
        for offset in range(written_count, written_count + count, WIDTH):
            store(scratch.sort_keys, offset, broadcast(float(bin_ranks[i])))
            store(workspace.sorted_outcomes, offset, broadcast(histogram[2 * i]))
        written_count, histogram[2 * i], histogram[2 * i + 1] = written_count + count, 0.0, 0.0
    return 0 if tie_order_matters else written_count


@jit_inline
def _write_draws_from_block(
    offset: int, split_point: float, workspace: RegressionWorkspace, node: RegressionNode,
    scratch: ScratchBuffers,
) -> int:  # fmt: skip
    written_count, previous_rank, previous_y = 0, -1, 0.0
    for i in range(node.distinct_count):
        key = scratch.sorted_keys[offset + i * WIDTH]
        rank, count = key >> INDEX_BITS, workspace.multiplicities[key & INDEX_MASK]
        y = workspace.y[workspace.rows[key & INDEX_MASK]]
        if rank > split_point:
            break
        if (rank == previous_rank) & (y != previous_y) | (count > WIDTH):
            return 0
        store(scratch.sort_keys, written_count, broadcast(float(rank)))
        store(workspace.sorted_outcomes, written_count, broadcast(y))
        written_count, previous_rank, previous_y = written_count + int(count), rank, y
    return written_count


@jit_inline
def _compute_score(
    left_sum: float, right_sum: float, left_count: int, size: int, total: float
) -> float:
    return (
        left_sum * left_sum / left_count
        + right_sum * right_sum / (size - left_count)
        - total * total / size
    )


@jit_inline
def clear_score_cache(workspace: RegressionWorkspace) -> None:
    for slot in range(0, 1 << SCORE_CACHE_BITS, WIDTH):
        store(workspace.cached_patterns, slot, broadcast(np.int64(0)))


@jit_inline
def _encode_binary_pattern(
    features: RankedFeatures, feature: int, workspace: RegressionWorkspace, node: RegressionNode
) -> int:
    """Return a binary feature's values in the node as bits after a leading 1, or 0 if it cannot."""
    lane, pattern = features.lanes[feature] - features.first_binary_lane, 1
    stride = features.lane_count - features.first_binary_lane
    if (
        not 0 <= lane < stride
        or features.level_counts[feature] > 1
        or node.distinct_count > _MAX_PATTERN_BITS
    ):
        return 0
    for i in range(node.distinct_count):
        pattern = 2 * pattern + features.binary_flags[workspace.rows[i] * stride + lane]
    return pattern


@jit_internal
def compute_exact_score(
    features: RankedFeatures, feature: int, split_point: float, workspace: RegressionWorkspace,
    node: RegressionNode, total: float, scratch: ScratchBuffers,
) -> float:  # fmt: skip
    """Return the exact score of a feature's best `split_point`.

    In a small node many binary features have the same values, so their scores are cached.
    """
    pattern = _encode_binary_pattern(features, feature, workspace, node)
    slot = (pattern * _HASH_MULTIPLIER >> (64 - SCORE_CACHE_BITS)) & ((1 << SCORE_CACHE_BITS) - 1)
    if pattern and workspace.cached_patterns[slot] == pattern:
        return workspace.cached_scores[slot]
    left_count = _try_sort_without_quicksort(
        features, feature, split_point, workspace, node, scratch
    )
    if not left_count:
        sort_draws(features, feature, split_point, workspace, node, scratch)
        while (
            scratch.sort_keys[left_count] <= split_point
            or scratch.sort_keys[left_count] == scratch.sort_keys[0]
        ):
            left_count += 1
    left_sum, right_sum = 0.0, total
    for i in range(left_count):
        left_sum = left_sum + workspace.sorted_outcomes[i]
        right_sum = right_sum - workspace.sorted_outcomes[i]
    score = _compute_score(left_sum, right_sum, left_count, node.size, total)
    workspace.cached_patterns[slot], workspace.cached_scores[slot] = pattern, score
    return score


@jit_internal
def find_exact_split(
    features: RankedFeatures, feature: int, workspace: RegressionWorkspace, node: RegressionNode,
    total: float, scratch: ScratchBuffers, state: Pointer,
) -> tuple[float, float]:  # fmt: skip
    """Return a feature's best exact score and split point, breaking ties at random.

    If rounding makes every score negative, the result is 0 and `NO_SPLIT`.
    """
    keys, size = scratch.sort_keys, node.size
    if not _try_sort_without_quicksort(features, feature, NO_SPLIT, workspace, node, scratch):
        sort_draws(features, feature, NO_SPLIT, workspace, node, scratch)
    if keys[0] >= keys[size - 1]:
        return CONSTANT_FEATURE_SCORE, NO_SPLIT
    left_sum, right_sum = 0.0, total
    best_score, split_point, tie_count = 0.0, NO_SPLIT, 1
    for i in range(1, size):
        left_sum = left_sum + workspace.sorted_outcomes[i - 1]
        right_sum = right_sum - workspace.sorted_outcomes[i - 1]
        if keys[i - 1] < keys[i]:
            score = _compute_score(left_sum, right_sum, i, size, total)
            is_accepted, tie_count = update_best_random_ties(
                score, best_score, tie_count, state, use_float32=False
            )
            if is_accepted:
                best_score, split_point = score, keys[i - 1]
    return best_score, split_point
