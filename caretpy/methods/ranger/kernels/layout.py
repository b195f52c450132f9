"""The records that the tree builder reads and writes. Its subroutines see arrays as pointers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.sorting_networks import (
    MAX_NETWORK_SIZE,
    NETWORK_PADDING,
    build_sorting_networks,
)
from caretpy.numerics.allocation import allocate_aligned
from caretpy.numerics.simd.vector import WIDTH
from caretpy.runtime.arrays import FloatArray, IntArray

EXHAUSTIVE, EXTRA_TREES, MAXSTAT, HELLINGER = range(4)
MAX_BUCKET_COUNT, BUCKET_SIZE = 128, 4 * WIDTH  # so that `Workspace.buckets` fits the L1 cache
PAYLOAD_BITS = (MAX_NETWORK_SIZE - 1).bit_length()
NO_SPLIT = -1.0
"""A score below that of every valid split."""


class TrainingTable(NamedTuple):
    """The training rows.

    Attributes:
        x: By row and feature. A factor holds codes from 1.
        ranks, distinct_values: Dense ranks by feature and row, and values by feature and rank.
            NaN ranks last. In regression, the outcome follows as one more feature.
        distinct_counts: Per feature; NaN counts as one value.
        is_unordered: Per feature, whether it is split by subsets of its levels.
        y: The outcome, or its class codes.
        class_order: The classes by first occurrence: the order of ranger's sums and tie-breaks.
        class_count: The number of levels; 0 in regression.
        sort_keys: The ranks by row and feature, shifted left by `PAYLOAD_BITS`.
        has_sort_keys: Whether they are valid: they fit int32, with no NaN or unordered feature.
    """

    x: FloatArray
    ranks: NDArray[np.int32]
    distinct_values: FloatArray
    distinct_counts: IntArray
    is_unordered: NDArray[np.uint8]
    y: FloatArray
    class_order: IntArray
    class_count: int
    observed_class_count: int
    row_count: int
    feature_count: int
    sort_keys: NDArray[np.int32]
    has_sort_keys: bool


class GrowthSettings(NamedTuple):
    """The arguments that shape a tree.

    Attributes:
        feature_order: The features from which `mtry` are drawn, then those always tried.
        forced_count: The number of features that are always tried.
        max_depth: 0 for no limit.
    """

    split_rule: int
    mtry: int
    feature_order: NDArray[np.int32]
    forced_count: int
    min_node_size: int
    min_bucket: int
    max_depth: int
    random_split_count: int
    alpha: float
    minprop: float
    class_weights: FloatArray
    has_class_weights: bool
    probability: bool


class Node(NamedTuple):
    """The node being split: ``Workspace.rows[start : start + length]``.

    Attributes:
        size: The number of draws. It exceeds `length` in classification, which merges duplicates.
        total: The sum of the outcome; in classification, of the weighted squared class sizes.
        present_count: The number of classes in the node.
    """

    start: int
    length: int
    size: int
    total: float
    present_count: int


class Split(NamedTuple):
    """`value` is a threshold, or the bitmask of the levels that go right."""

    score: float
    feature: int
    value: float
    missing_goes_right: bool


class Workspace(NamedTuple):
    """Scratch arrays. Those marked "zeroed" must be all zero again after each use."""

    rows: NDArray[np.int32]
    node_bounds: NDArray[np.int32]  # the start and end of each node in `rows`
    candidates: NDArray[np.int32]  # the node's candidate features
    is_drawn: NDArray[np.uint8]  # by feature; zeroed
    # By index within the node:
    amounts: FloatArray  # the outcome, or in classification the row's in-bag count
    labels: NDArray[np.int32]
    multiplicities: NDArray[np.int32]
    keys: NDArray[np.int32]
    links: NDArray[np.int32]
    rank_scores: FloatArray
    # By rank:
    bins: NDArray[np.int32]  # zeroed
    bin_sums: FloatArray  # zeroed
    rank_bitmap: IntArray  # zeroed
    word_bitmap: IntArray  # the nonzero words of `rank_bitmap`; zeroed
    sorted_ranks: NDArray[np.int32]
    # By class:
    present_classes: IntArray
    class_sizes: IntArray
    side_sizes: IntArray
    missing_sizes: IntArray
    # With a SIMD lane for each of `WIDTH` candidate features:
    lane_values: FloatArray
    lane_thresholds: FloatArray
    lane_class_sizes: FloatArray  # zeroed
    lane_results: FloatArray
    lane_keys: NDArray[np.int32]
    lane_left_sizes: NDArray[np.int32]
    buckets: FloatArray  # zeroed
    # Other:
    gain_bounds: FloatArray  # by candidate
    p_values: FloatArray
    network_steps: NDArray[np.uint16]
    network_offsets: IntArray


def allocate_workspace(table: TrainingTable, sample_size: int, split_count: int) -> Workspace:
    length, class_count = max(sample_size, table.row_count) + 1, table.class_count
    return Workspace(
        rows=np.empty(length, np.int32),
        node_bounds=np.empty(4 * length, np.int32),
        candidates=np.zeros(table.feature_count + WIDTH, np.int32),
        is_drawn=np.zeros(table.feature_count, np.uint8),
        amounts=np.empty(length),
        labels=np.empty(length, np.int32),
        multiplicities=np.empty(length, np.int32),
        keys=np.empty(length, np.int32),
        links=np.empty(length, np.int32),
        rank_scores=np.empty(length),
        bins=np.zeros(length, np.int32),
        bin_sums=np.zeros(length),
        rank_bitmap=np.zeros(length // 64 + 1, np.int64),
        word_bitmap=np.zeros(length // 4096 + 1, np.int64),
        sorted_ranks=np.empty(length, np.int32),
        present_classes=np.empty(class_count + 1, np.int64),
        class_sizes=np.zeros(class_count, np.int64),
        side_sizes=np.zeros(class_count, np.int64),
        missing_sizes=np.zeros(class_count, np.int64),
        lane_values=allocate_aligned(length * WIDTH, np.float64),
        lane_thresholds=np.zeros(split_count * WIDTH),
        lane_class_sizes=allocate_aligned(class_count * WIDTH, np.float64, np.zeros),
        lane_results=np.empty(4 * WIDTH),
        lane_keys=allocate_aligned((MAX_NETWORK_SIZE + NETWORK_PADDING) * WIDTH, np.int32),
        lane_left_sizes=allocate_aligned(class_count * WIDTH, np.int32),
        buckets=allocate_aligned(MAX_BUCKET_COUNT * BUCKET_SIZE, np.float64, np.zeros),
        gain_bounds=np.empty(table.feature_count + WIDTH),
        p_values=np.empty(table.feature_count),
        network_steps=build_sorting_networks().steps,
        network_offsets=build_sorting_networks().offsets,
    )
