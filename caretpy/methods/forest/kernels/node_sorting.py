"""Sorting one node's rows by a feature on demand. `classification.presorted` is the alternative.

Each row is assigned a bin, and the bins ascend with the feature's values. In regression, a small
node is instead sorted by a sorting network, for a block of eight features at once.
"""

import numpy as np

from caretpy.methods.forest.kernels.features import INDEX_BITS, RankedFeatures
from caretpy.methods.forest.kernels.layout import (
    SORTED_KEY_CAPACITY,
    ScratchBuffers,
    TreeParameters,
)
from caretpy.methods.forest.kernels.sorting_networks import NETWORK_PADDING, sort_lanes
from caretpy.numerics.pointers import Pointer, count_bits, find_lowest_bit, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, store, to_bitmask, where
from caretpy.runtime.arrays import IntScalar
from caretpy.runtime.jit import jit_inline, jit_internal

NOT_RETAINED = -1

StridedRanks = tuple[Pointer, IntScalar]
"""A pointer to the rank of row 0, and the stride between rows."""

_RANKS_PER_CACHE_LINE = 16
_MAX_PAIRWISE_SIZE = 32  # up to this size, pairwise comparison beats even the shortest bitset


@jit_inline
def get_strided_ranks(features: RankedFeatures, feature: int, size: int) -> StridedRanks:
    """Use the row-major ranks if the node's rows are sparse, so that features share cache lines."""
    lane = features.lanes[feature]
    if lane < features.first_binary_lane and size * _RANKS_PER_CACHE_LINE < features.row_count:
        return offset_pointer(features.row_major_ranks, lane), features.first_binary_lane
    return offset_pointer(features.ranks, feature * features.row_count), 1


@jit_inline
def mark_blocks_scored(
    features: RankedFeatures, parameters: TreeParameters, lane: int, first_lane: int,
    node_index: int, scratch: ScratchBuffers,
) -> tuple[int, int]:  # fmt: skip
    """Return the lane range to score when a node first needs `lane`, and mark its blocks scored."""
    start, stop = lane & -WIDTH, (lane & -WIDTH) + WIDTH
    if parameters.scores_all_blocks:
        start, stop = first_lane, features.lane_count
    for block in range(start >> 3, stop >> 3):
        scratch.block_node_indices[block] = node_index
    return start, stop


@jit_inline
def get_sorted_lane_offset(
    features: RankedFeatures, lane: int, size: int, scratch: ScratchBuffers
) -> int:
    """Return a lane's offset in ``scratch.sorted_keys``, or `NOT_RETAINED` if blocks overflow."""
    padded_size = size + scratch.block_gap
    fits = padded_size * features.first_binary_lane <= SORTED_KEY_CAPACITY - NETWORK_PADDING * WIDTH
    return (lane & -WIDTH) * padded_size + (lane & (WIDTH - 1)) if fits else NOT_RETAINED


@jit_inline
def sort_block(
    features: RankedFeatures, lane: int, rows: Pointer, size: int, keys: Pointer,
    scratch: ScratchBuffers,
) -> None:  # fmt: skip
    """Write ``rank << INDEX_BITS | index`` to `keys` for eight features, sorted and interleaved."""
    for i in range(size):
        ranks = load(features.row_major_ranks, rows[i] * features.first_binary_lane + lane)
        store(keys, i * WIDTH, ranks * (1 << INDEX_BITS) | np.int32(i))
    sort_lanes(keys, size, scratch.network_steps, scratch.network_offsets)


@jit_inline
def assign_bins(
    ranks: StridedRanks, rank_count: int, rows: Pointer, size: int, scratch: ScratchBuffers
) -> tuple[int, Pointer]:
    """Gather the ranks of `rows` into ``scratch.node_ranks``; return the bin count and row bins.

    All ranks are below `rank_count`. A bin can be empty only if two ranks are equal. Callers
    accumulate in a separate loop, because loads stall behind a store whose address is unresolved.
    """
    for i in range(size):
        scratch.node_ranks[i] = ranks[0][rows[i] * ranks[1]]
    if rank_count <= size:
        return rank_count, scratch.node_ranks
    return bin_node_ranks(rank_count, size, scratch), scratch.bins


@jit_inline
def get_bin_rank(bin_index: int, bins: Pointer, scratch: ScratchBuffers) -> int:
    """Return the rank in a non-empty bin of `assign_bins`."""
    start = 0
    while not to_bitmask(load(bins, start) == bin_index):
        start += WIDTH
    return scratch.node_ranks[start + find_lowest_bit(to_bitmask(load(bins, start) == bin_index))]


@jit_inline
def bin_node_ranks(rank_count: int, size: int, scratch: ScratchBuffers) -> int:
    """Map ``scratch.node_ranks`` to ascending ``scratch.bins``, and return the bin count."""
    if size * size > _MAX_PAIRWISE_SIZE * size + rank_count // 2:
        return _bin_by_bitset(
            scratch.node_ranks, size, (rank_count >> 6) + 1, scratch.rank_bitset, scratch.bins
        )
    _bin_by_pairwise_comparison(scratch.node_ranks, size, scratch.bins)
    return size


@jit_internal
def _bin_by_pairwise_comparison(ranks: Pointer, size: int, bins: Pointer) -> None:
    """Set each row's bin to the number of rows with a lower rank."""
    for start in range(0, size, 2 * WIDTH):
        first, second = load(ranks, start), load(ranks, start + WIDTH)
        below_first = below_second = broadcast(np.int32(0))
        for i in range(size):
            below_first = where(first > ranks[i], below_first + 1, below_first)
            below_second = where(second > ranks[i], below_second + 1, below_second)
        store(bins, start, below_first)
        store(bins, start + WIDTH, below_second)


@jit_internal
def _bin_by_bitset(
    ranks: Pointer, size: int, word_count: int, bitset: Pointer, bins: Pointer
) -> int:
    """Set one bit per rank. A row's bin is the number of set bits below its own."""
    prefix_counts, bin_count = offset_pointer(bitset, word_count), 0
    for word in range(0, word_count, WIDTH):
        store(bitset, word, broadcast(np.int64(0)))
    for i in range(size):
        bitset[ranks[i] >> 6] |= 1 << (ranks[i] & 63)
    for word in range(word_count):
        prefix_counts[word], bin_count = bin_count, bin_count + count_bits(bitset[word])
    for i in range(size):
        word, bit = ranks[i] >> 6, ranks[i] & 63
        bins[i] = prefix_counts[word] + count_bits(bitset[word] & ((1 << bit) - 1))
    return bin_count


@jit_inline
def defer_threshold(
    node_index: int, offset: int, low_rank: int, high_rank: int, threshold_count: int,
    scratch: ScratchBuffers,
) -> int:  # fmt: skip
    """Record a split between two ranks of the feature at `offset` in ``features.values``."""
    entry = offset_pointer(scratch.pending_thresholds, 3 * threshold_count)
    entry[0], entry[1], entry[2] = node_index, offset + low_rank, offset + high_rank
    return threshold_count + 1


@jit_inline
def compute_thresholds(
    features: RankedFeatures, threshold_count: int, values: Pointer, scratch: ScratchBuffers
) -> None:
    """Compute a tree's deferred thresholds in one loop, so that the cache misses overlap."""
    for i in range(threshold_count):
        entry = offset_pointer(scratch.pending_thresholds, 3 * i)
        values[entry[0]] = (features.values[entry[1]] + features.values[entry[2]]) / 2
