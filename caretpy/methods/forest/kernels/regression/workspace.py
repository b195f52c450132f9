"""The outcome and buffers that regression trees are grown with."""

from typing import NamedTuple

import numpy as np

from caretpy.methods.forest.kernels.features import MAX_LEVEL_COUNT, Int32Array, RankedFeatures
from caretpy.methods.forest.kernels.layout import get_row_capacity
from caretpy.methods.forest.kernels.partition import COMPRESS_TABLE
from caretpy.methods.forest.kernels.sorting_networks import MAX_NETWORK_SIZE
from caretpy.numerics.allocation import allocate_aligned
from caretpy.numerics.simd.vector import WIDTH
from caretpy.runtime.arrays import FloatArray, IntArray

SCORE_CACHE_BITS = 6


class RegressionWorkspace(NamedTuple):
    """The centred outcome `y` and the buffers of regression.

    Attributes:
        node_keys: The tree's keys, grouped by node. See `RegressionNode`.
        left_keys, right_keys, compress_table: For `partition_keys`.
        rows, multiplicities: The current node's distinct rows, and their draw counts.
        residual_sums: Per distinct row, ``multiplicity * (y - node mean)``.
        histogram: Per bin, a residual sum and a draw count; all zero between uses.
        block_scores: The approximate score of each split of one sorted block.
        level_means, level_counts: Per factor level, the exact mean and the draw count.
        update_counts, split_points: Per lane, the result of `screen_block`.
        sorted_outcomes: The outcomes of the node's draws, sorted by one feature.
        cached_patterns, cached_scores: A direct-mapped cache, per node, from a binary feature's bit
            pattern to its exact score.
    """

    y: FloatArray
    node_keys: Int32Array
    left_keys: Int32Array
    right_keys: Int32Array
    compress_table: Int32Array
    rows: Int32Array
    multiplicities: FloatArray
    residual_sums: FloatArray
    histogram: FloatArray
    block_scores: FloatArray
    level_means: FloatArray
    level_counts: IntArray
    update_counts: Int32Array
    split_points: FloatArray
    sorted_outcomes: FloatArray
    cached_patterns: IntArray
    cached_scores: FloatArray


def allocate_regression_workspace(features: RankedFeatures, y: FloatArray) -> RegressionWorkspace:
    capacity = get_row_capacity(features)
    return RegressionWorkspace(
        y=y,
        node_keys=np.zeros(capacity, np.int32),
        left_keys=np.zeros(capacity, np.int32),
        right_keys=np.zeros(capacity, np.int32),
        compress_table=COMPRESS_TABLE,
        rows=np.zeros(capacity, np.int32),
        multiplicities=np.empty(capacity),
        residual_sums=np.empty(capacity),
        histogram=np.zeros(2 * capacity),
        block_scores=allocate_aligned(MAX_NETWORK_SIZE * WIDTH, np.float64),
        level_means=np.empty(MAX_LEVEL_COUNT),
        level_counts=np.empty(MAX_LEVEL_COUNT, np.int64),
        update_counts=np.empty(features.lane_count, np.int32),
        split_points=np.empty(features.lane_count),
        sorted_outcomes=np.empty(capacity),
        cached_patterns=np.zeros(1 << SCORE_CACHE_BITS, np.int64),
        cached_scores=np.empty(1 << SCORE_CACHE_BITS),
    )
