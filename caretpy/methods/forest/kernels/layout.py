"""Tree parameters, output arrays and scratch buffers.

Each is a named tuple, so that a kernel can convert all its arrays to pointers in one call.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.features import MAX_LEVEL_COUNT, Int32Array, RankedFeatures
from caretpy.methods.forest.kernels.quicksort import SORT_STACK_SIZE
from caretpy.methods.forest.kernels.sorting_networks import NETWORK_PADDING, build_sorting_networks
from caretpy.numerics.allocation import allocate_aligned
from caretpy.numerics.pointers import Pointer
from caretpy.numerics.simd.vector import WIDTH
from caretpy.rcompat.generator import STATE_SIZE, WORD_COUNT
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_inline

TEMPERED_STATE_SIZE = STATE_SIZE + WORD_COUNT
"""The length of the generator state that `use_tempered_state` yields."""

SORTED_KEY_CAPACITY = 1 << 15
"""The number of block sort keys that are retained for one node, chosen to fit the CPU cache."""


class RowSampler(NamedTuple):
    """Draws ``sample_sizes[s]`` rows from ``rows[offsets[s]:offsets[s + 1]]`` for stratum s."""

    stratum_count: int
    rows: IntArray
    offsets: IntArray
    sample_sizes: IntArray
    draw_count: int
    replace: bool


class TreeParameters(NamedTuple):
    """The hyperparameters of a tree, followed by three settings that affect only speed.

    Attributes:
        max_node_count: The odd node count at which splitting stops.
        permutation_count: Permutations per used feature for permutation importance, or 0.
        max_block_sort_size: The most distinct rows for which a node is sorted in blocks.
        scores_all_blocks: Whether a node scores all blocks at once, instead of on demand.
        min_presort_distinct: The number of distinct values from which a feature is presorted.
    """

    mtry: int
    nodesize: int
    max_node_count: int
    permutation_count: int
    max_block_sort_size: int
    scores_all_blocks: bool
    min_presort_distinct: int


class TreeBatch(NamedTuple):
    """Output arrays for consecutive trees, each with its nodes in breadth-first order.

    Attributes:
        root_offsets: The offset of each tree's root, followed by the total node count.
        node_links: Per node, the split feature (``~feature`` for a factor) and the index of the
            left child within the tree. The right child follows it. Both are 0 in a leaf.
        node_values: Per node, the split's threshold or level bitmask, or the leaf's prediction.
        node_means: Per node, the mean outcome, if `stores_node_means`. That also makes
            `impurity_decreases` exact.
        inbag_counts: Per tree and row, the row's multiplicity.
        permutation_states: Per tree, the generator state before the importance permutations.
        impurity_decreases: Per feature, the total over all trees so far.
    """

    root_offsets: IntArray
    node_links: NDArray[np.int32]
    node_values: FloatArray
    node_means: FloatArray
    stores_node_means: bool
    inbag_counts: NDArray[np.int32]
    permutation_states: GeneratorState
    impurity_decreases: FloatArray


class ScratchBuffers(NamedTuple):
    """Temporary arrays that classification and regression both use.

    Attributes:
        node_bounds: Per node, the start and stop of its segment of keys.
        pending_thresholds: The triples that `defer_threshold` records.
        sampled_rows: The tree's rows, in draw order.
        feature_pool: The features that a node has not sampled yet, as ``lane << 32 | feature``.
        initial_feature_pool, modified_pool_indices: What `reset_feature_pool` restores, and where.
        is_feature_used: Per feature, whether the current tree splits on it.
        block_node_indices: Per block, the node for which it was last scored.
        max_scores: Per lane, the best score in that node.
        network_steps, network_offsets: The fields of `SortingNetworks`.
        sorted_keys: The node's sorted blocks.
        block_gap: The number of vectors between two sorted blocks. It is 0 if they are sorted in
            ascending order, as each may then overwrite the start of the next.
        node_ranks, bins, rank_bitset: The buffers of `assign_bins`.
        sorted_ranks: The rank in each bin, or at each sorted position.
        goes_right: Per row, the child for a split that is not a comparison of ranks. Regression
            also counts multiplicities in it.
        row_buffer: The sampling pool, and later the out-of-bag rows.
        traversal_buffer: Two arrays of one element per row, for `descend_to_leaves`.
        sort_keys, sort_indices, sort_stack: The buffers of `quicksort`. Out-of-bag prediction
            reuses `sort_indices` for leaf indices.
    """

    node_bounds: IntArray
    pending_thresholds: IntArray
    sampled_rows: IntArray
    feature_pool: IntArray
    initial_feature_pool: IntArray
    modified_pool_indices: IntArray
    is_feature_used: IntArray
    block_node_indices: IntArray
    max_scores: FloatArray
    network_steps: NDArray[np.uint16]
    network_offsets: IntArray
    sorted_keys: Int32Array
    block_gap: int
    node_ranks: Int32Array
    bins: Int32Array
    sorted_ranks: Int32Array
    rank_bitset: IntArray
    goes_right: Int32Array
    sort_indices: IntArray
    row_buffer: IntArray
    traversal_buffer: IntArray
    sort_keys: FloatArray
    sort_stack: IntArray


def get_row_capacity(features: RankedFeatures) -> int:
    """Return a buffer length that holds any sample or any factor's levels, plus vector padding."""
    return max(features.row_count, MAX_LEVEL_COUNT) + 2 * WIDTH


def allocate_scratch(features: RankedFeatures, parameters: TreeParameters) -> ScratchBuffers:
    capacity = get_row_capacity(features)
    feature_pool = features.lanes << 32 | np.arange(features.feature_count)
    return ScratchBuffers(
        node_bounds=np.empty(2 * parameters.max_node_count, np.int64),
        pending_thresholds=np.empty(3 * (parameters.max_node_count // 2), np.int64),
        sampled_rows=np.empty(capacity, np.int64),
        feature_pool=feature_pool.copy(),
        initial_feature_pool=feature_pool,
        modified_pool_indices=np.empty(features.feature_count, np.int64),
        is_feature_used=np.zeros(features.feature_count, np.int64),
        block_node_indices=np.empty(features.lane_count // WIDTH, np.int64),
        max_scores=allocate_aligned(features.lane_count, np.float64),
        network_steps=build_sorting_networks().steps,
        network_offsets=build_sorting_networks().offsets,
        sorted_keys=allocate_aligned(SORTED_KEY_CAPACITY, np.int32),
        block_gap=0 if parameters.scores_all_blocks else NETWORK_PADDING,
        node_ranks=np.empty(capacity, np.int32),
        bins=np.empty(capacity, np.int32),
        sorted_ranks=np.empty(capacity, np.int32),
        rank_bitset=np.empty(capacity // 32 + 2 * WIDTH, np.int64),
        goes_right=np.empty(capacity, np.int32),
        sort_indices=np.empty(capacity, np.int64),
        row_buffer=np.empty(capacity, np.int64),
        traversal_buffer=np.empty(2 * features.row_count, np.int64),
        sort_keys=np.empty(capacity),
        sort_stack=np.empty(SORT_STACK_SIZE, np.int64),
    )


def allocate_batch(
    features: RankedFeatures, parameters: TreeParameters, tree_count: int, stores_node_means: bool
) -> TreeBatch:
    node_count = tree_count * parameters.max_node_count
    return TreeBatch(
        root_offsets=np.zeros(tree_count + 1, np.int64),
        node_links=np.empty((node_count, 2), np.int32),
        node_values=np.empty(node_count),
        node_means=np.empty(node_count if stores_node_means else 0),
        stores_node_means=stores_node_means,
        inbag_counts=np.empty((tree_count, features.row_count), np.int32),
        permutation_states=np.empty((tree_count, TEMPERED_STATE_SIZE), np.uint32),
        impurity_decreases=np.zeros(features.feature_count),
    )


@jit_inline
def add_root(size: int, scratch: ScratchBuffers, lane_count: int) -> None:
    """Give the root all `size` keys, and invalidate the block scores of the previous tree."""
    scratch.node_bounds[0], scratch.node_bounds[1] = 0, size
    for block in range(lane_count >> 3):
        scratch.block_node_indices[block] = -1


@jit_inline
def add_children(
    node_index: int, node_count: int, feature: int, left_count: int, links: Pointer,
    scratch: ScratchBuffers,
) -> int:  # fmt: skip
    """Divide a node's segment between two new nodes, and return the new node count."""
    start, stop = scratch.node_bounds[2 * node_index], scratch.node_bounds[2 * node_index + 1]
    scratch.node_bounds[2 * node_count] = start
    scratch.node_bounds[2 * node_count + 1] = start + left_count
    scratch.node_bounds[2 * node_count + 2] = start + left_count
    scratch.node_bounds[2 * node_count + 3] = stop
    links[2 * node_index + 1], scratch.is_feature_used[feature] = node_count, 1
    return node_count + 2
