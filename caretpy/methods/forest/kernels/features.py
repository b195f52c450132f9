"""Rank encoding of the features, computed once for all the forests on one training set."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.quicksort import argsort_quicksort
from caretpy.numerics.pointers import get_data_pointer, offset_pointer
from caretpy.numerics.ranking import DenseRanks, compute_dense_ranks, make_column_batches
from caretpy.numerics.simd.vector import pad_length
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

Int32Array = NDArray[np.int32]

MAX_LEVEL_COUNT = 53
"""A factor split is a bitmask of levels, which R stores in the 53 significand bits of a double."""

MAX_EXHAUSTIVE_LEVEL_COUNT = 10
"""Up to this level count, classification evaluates every subset of a factor's levels."""

INDEX_BITS = 10
INDEX_MASK = (1 << INDEX_BITS) - 1
LOW_32_BITS = (1 << 32) - 1

_MAX_BLOCK_RANK_COUNT = (1 << (31 - INDEX_BITS)) - 1


class RankedFeatures(NamedTuple):
    """The training features with their dense ranks: equal values share a rank.

    Features that are scored in blocks have a lane: block-sorted numeric features below
    `first_binary_lane`, and features with at most two values from there to `lane_count`. Every
    other feature has the sentinel lane `lane_count`.

    Attributes:
        x: The values, shape (row_count, feature_count). A factor holds 0-based level codes.
        level_counts: Per feature, the number of levels, or 1 if it is numeric.
        distinct_counts, lanes: Per feature, the number of distinct values, and the lane.
        has_degenerate_midpoint: Per feature, whether the floating-point midpoint of two consecutive
            values can fail to separate them.
        ranks: Indexed by feature and row. A factor has its level codes instead.
        values: Indexed by feature and rank.
        row_major_ranks: A copy of `ranks`, indexed by row and by lane below `first_binary_lane`.
        binary_flags: Indexed by row and binary lane; 1 for the higher value.
    """

    row_count: int
    feature_count: int
    x: FloatArray
    level_counts: IntArray
    distinct_counts: IntArray
    lanes: IntArray
    has_degenerate_midpoint: IntArray
    ranks: Int32Array
    values: FloatArray
    row_major_ranks: Int32Array
    binary_flags: NDArray[np.int8]
    first_binary_lane: int
    lane_count: int


class Ranking(NamedTuple):
    """The fields of `RankedFeatures` that require sorting."""

    ranks: Int32Array
    values: FloatArray
    distinct_counts: IntArray
    has_degenerate_midpoint: IntArray

    @staticmethod
    def from_matrix(x: FloatArray) -> Ranking:
        """Rank the columns of `x`, which must be finite."""
        ranks, values, distinct_counts, is_degenerate = ranking = _allocate_ranking(*x.shape)
        for batch in make_column_batches(*x.shape):
            out = DenseRanks(ranks[batch], values[batch], distinct_counts[batch])
            compute_dense_ranks(x[:, batch].T, out)
            _find_degenerate_midpoints(out.values, out.distinct_counts, is_degenerate[batch])
        return ranking

    def select_rows(self, rows: IntArray) -> Ranking:
        """Derive the ranking of `rows` without sorting. `has_degenerate_midpoint` is inherited.

        A false positive in it only selects a slower code path.
        """
        ranking = _allocate_ranking(len(rows), len(self.ranks))._replace(
            has_degenerate_midpoint=self.has_degenerate_midpoint
        )
        _compute_subset_ranks(self.ranks, self.values, self.distinct_counts, rows, *ranking[:3])
        return ranking


def _allocate_ranking(row_count: int, feature_count: int) -> Ranking:
    # One extra element, as the sentinel key reads row `row_count`.
    ranks = np.empty(feature_count * row_count + 1, np.int32)[:-1].reshape(feature_count, row_count)
    return Ranking(
        ranks,
        np.empty((feature_count, row_count)),
        np.empty(feature_count, np.int64),
        np.empty(feature_count, np.int64),
    )


def build_ranked_features(
    x: FloatArray, ranking: Ranking, level_counts: IntArray, sorts_blocks: bool
) -> RankedFeatures:
    """Assign the lanes, taking ownership of `ranking`. Only regression sets `sorts_blocks`."""
    row_count, feature_count = x.shape
    ranks, values, distinct_counts, has_degenerate_midpoint = ranking
    block_sorted = np.flatnonzero(
        sorts_blocks
        & (level_counts == 1)
        & (distinct_counts > 2)
        & (distinct_counts <= _MAX_BLOCK_RANK_COUNT)
    )
    binary = np.flatnonzero((level_counts <= MAX_EXHAUSTIVE_LEVEL_COUNT) & (distinct_counts <= 2))
    row_major_ranks = _transpose_and_pad(ranks, block_sorted, np.int32)
    binary_flags = _transpose_and_pad(ranks, binary, np.int8)
    first_binary_lane = row_major_ranks.shape[1]
    lane_count = row_major_ranks.shape[1] + binary_flags.shape[1]
    lanes = np.full(feature_count, lane_count, np.int64)
    lanes[block_sorted] = np.arange(len(block_sorted))
    lanes[binary] = first_binary_lane + np.arange(len(binary))
    ranks[level_counts > 1] = x[:, level_counts > 1].T
    return RankedFeatures(
        row_count, feature_count, np.require(x, np.float64, ["C", "W"]), level_counts,
        distinct_counts, lanes, has_degenerate_midpoint, ranks, values, row_major_ranks,
        binary_flags, first_binary_lane, lane_count,
    )  # fmt: skip


def _transpose_and_pad(ranks: Int32Array, feature_indices: IntArray, dtype: type) -> NDArray[Any]:
    table: NDArray[Any] = np.zeros((ranks.shape[1], pad_length(len(feature_indices))), dtype)
    table[:, : len(feature_indices)] = ranks[feature_indices].T
    return table


@jit_kernel
def _find_degenerate_midpoints(
    values: FloatArray, distinct_counts: IntArray, has_degenerate_midpoint: IntArray
) -> None:
    for j in range(len(values)):
        distinct_values, is_degenerate = values[j], False
        for rank in range(distinct_counts[j] - 1):
            low, high = distinct_values[rank], distinct_values[rank + 1]
            midpoint = (low + high) / 2
            is_degenerate |= (midpoint >= high) | (midpoint < low)
        has_degenerate_midpoint[j] = is_degenerate


@jit_kernel
def _compute_subset_ranks(
    all_ranks: Int32Array, all_values: FloatArray, all_distinct_counts: IntArray, rows: IntArray,
    ranks: Int32Array, values: FloatArray, distinct_counts: IntArray,
) -> None:  # fmt: skip
    """Renumber consecutively, per feature, the ranks that occur in `rows`."""
    new_ranks = np.empty(all_ranks.shape[1], np.int32)
    for j in range(len(all_distinct_counts)):
        for rank in range(all_distinct_counts[j]):
            new_ranks[rank] = 0
        for i in range(len(rows)):
            ranks[j, i] = all_ranks[j, rows[i]]
            new_ranks[ranks[j, i]] = 1
        distinct_count = 0
        for rank in range(all_distinct_counts[j]):
            if new_ranks[rank]:
                new_ranks[rank], values[j, distinct_count] = distinct_count, all_values[j, rank]
                distinct_count += 1
        for i in range(len(rows)):
            ranks[j, i] = new_ranks[ranks[j, i]]
        distinct_counts[j] = distinct_count


def compute_sort_positions(features: RankedFeatures, matches_r_tie_order: bool) -> Int32Array:
    """Return each row's position in sorted order, shape (feature_count + 1, row_count).

    The last row of the result is the identity. With `matches_r_tie_order`, ties are ordered as by
    R's quicksort, which is much slower than the counting sort.
    """
    row_count, feature_count = features.row_count, features.feature_count
    positions = np.empty((feature_count + 1, row_count), np.int32)
    positions[feature_count] = np.arange(row_count)
    count_buffer = np.empty(row_count + MAX_LEVEL_COUNT, np.int64)
    for batch in make_column_batches(row_count, feature_count):
        raise_if_cancelled()
        _run_counting_sort(features.ranks[batch], positions[:feature_count][batch], count_buffer)
    for feature in np.flatnonzero(
        matches_r_tie_order & (features.distinct_counts < row_count) & (features.level_counts == 1)
    ):
        raise_if_cancelled()
        positions[feature, argsort_quicksort(features.ranks[feature])] = positions[feature_count]
    return positions


@jit_kernel
def _run_counting_sort(ranks: Int32Array, positions: Int32Array, count_buffer: IntArray) -> None:
    """Write each row's stable sort position, per feature, to `positions`."""
    (feature_count, row_count), offsets = ranks.shape, get_data_pointer(count_buffer)
    for j in range(feature_count):
        feature_ranks = offset_pointer(get_data_pointer(ranks), j * row_count)
        feature_positions = offset_pointer(get_data_pointer(positions), j * row_count)
        for rank in range(len(count_buffer)):
            offsets[rank] = 0
        for row in range(row_count):
            offsets[feature_ranks[row]] += 1
        cumulative_count = 0
        for rank in range(len(count_buffer)):
            offsets[rank], cumulative_count = cumulative_count, cumulative_count + offsets[rank]
        for row in range(row_count):
            feature_positions[row] = offsets[feature_ranks[row]]
            offsets[feature_ranks[row]] += 1
