"""Finding the best regression split of a feature from approximate scores. See `SplitScanState`."""

import numpy as np

from caretpy.methods.forest.kernels.features import INDEX_BITS, INDEX_MASK, RankedFeatures
from caretpy.methods.forest.kernels.layout import ScratchBuffers
from caretpy.methods.forest.kernels.node_sorting import (
    assign_bins,
    get_bin_rank,
    get_sorted_lane_offset,
    get_strided_ranks,
    sort_block,
)
from caretpy.methods.forest.kernels.partition import (
    MULTIPLICITY_BITS,
    MULTIPLICITY_MASK,
    compress_store,
)
from caretpy.methods.forest.kernels.quicksort import quicksort
from caretpy.methods.forest.kernels.random import INVALID_SCORE, SplitScanState, update_scan_state
from caretpy.methods.forest.kernels.regression.exact import (
    LOWEST_KEY,
    RegressionNode,
    compute_level_means,
)
from caretpy.methods.forest.kernels.regression.workspace import RegressionWorkspace
from caretpy.numerics.pointers import Pointer, count_bits, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_max, reduce_sum
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    convert_to_float,
    gather,
    gather_shifted,
    load,
    make_integer_range,
    maximum,
    store,
    to_bitmask,
    where,
)
from caretpy.runtime.jit import jit_inline, jit_internal

SplitScanResult = tuple[Vector, Vector, Vector]
"""The best score (or `INVALID_SCORE` or `NEEDS_EXACT_SCORES`), update count and split point."""

NEEDS_EXACT_SCORES = np.inf

_RELATIVE_ERROR = 2.0**-46
_UNDERFLOW_ERROR = 1e-300


@jit_inline
def load_node(
    workspace: RegressionWorkspace, node_keys: Pointer, size: int, max_block_sort_size: int
) -> RegressionNode:
    """Collect a node's distinct rows, multiplicities and residual sums, and bound the error.

    A running sum of m draws has an error of at most ``m sum|y| / 2**53``, and a score a small
    multiple of ``max|y|`` times that. The errors of two scores, here and in R, total less than 128
    such units.
    """
    end, distinct_count = workspace.rows, 0
    for i in range(0, size, WIDTH):
        keys = load(node_keys, i)
        first_draw_mask = to_bitmask((keys & MULTIPLICITY_MASK) > 0) & to_bitmask(
            make_integer_range(np.int32(i)) < size
        )
        end = compress_store(end, keys, first_draw_mask, workspace.compress_table)
        distinct_count = distinct_count + count_bits(first_draw_mask)
    sums = absolute_sums = absolute_maxima = broadcast(0.0)
    for i in range(0, distinct_count, WIDTH):
        keys, in_range = load(workspace.rows, i), make_integer_range(np.int32(i)) < distinct_count
        y = where(
            in_range,
            gather_shifted(workspace.y, offset_pointer(workspace.rows, i), MULTIPLICITY_BITS),
            0.0,
        )
        multiplicities = convert_to_float(keys & MULTIPLICITY_MASK, np.float64)
        magnitudes = maximum(y, broadcast(0.0) - y)
        store(workspace.rows, i, keys >> MULTIPLICITY_BITS)
        store(workspace.multiplicities, i, multiplicities)
        store(workspace.residual_sums, i, y)
        sums = sums + y * multiplicities
        absolute_sums = absolute_sums + magnitudes * multiplicities
        absolute_maxima = maximum(absolute_maxima, magnitudes)
    mean = reduce_sum(sums) / size
    for i in range(0, distinct_count, WIDTH):
        store(
            workspace.residual_sums,
            i,
            (load(workspace.residual_sums, i) - mean) * load(workspace.multiplicities, i),
        )
    error_bound = (
        _RELATIVE_ERROR * size * reduce_sum(absolute_sums) * reduce_max(absolute_maxima)
        + _UNDERFLOW_ERROR
    )
    return RegressionNode(
        node_keys, size, distinct_count, mean, error_bound, distinct_count <= max_block_sort_size
    )


@jit_inline
def _compute_score(is_split: Vector, residual_sum: Vector, count: Vector, size: Vector) -> Vector:
    """Score the split with `count` of `size` draws, and their `residual_sum`, on one side."""
    return where(
        is_split, residual_sum * residual_sum * size / (count * (size - count)), INVALID_SCORE
    )


@jit_inline
def _finish_scan(scan_state: SplitScanState, error_bound: float) -> SplitScanResult:
    max_score, update_count, margin, split_point = scan_state
    return (
        where(
            margin > error_bound,
            where(max_score > 0.0, max_score, INVALID_SCORE),
            NEEDS_EXACT_SCORES,
        ),
        update_count,
        split_point,
    )


@jit_inline
def screen_feature(
    features: RankedFeatures, feature: int, workspace: RegressionWorkspace, node: RegressionNode,
    scratch: ScratchBuffers,
) -> SplitScanResult:  # fmt: skip
    """Scan one feature through a histogram of the node's rows."""
    ranks = get_strided_ranks(features, feature, node.distinct_count)
    histogram = workspace.histogram
    if features.level_counts[feature] > 1:
        return _screen_factor(ranks[0], features.level_counts[feature], workspace, node, scratch)
    bin_count, bins = assign_bins(
        ranks, features.distinct_counts[feature], workspace.rows, node.distinct_count, scratch
    )
    for i in range(node.distinct_count):
        entry = offset_pointer(histogram, 2 * bins[i])
        residual_sum = workspace.residual_sums[i]
        count = workspace.multiplicities[i]
        entry[0], entry[1] = entry[0] + residual_sum, entry[1] + count
    scan_state, residual_sum, count = (0.0, np.int64(0), np.inf, np.int64(bins[0])), 0.0, 0.0
    size = float(node.size)
    for i in range(bin_count):
        residual_sum, count = residual_sum + histogram[2 * i], count + histogram[2 * i + 1]
        is_split = histogram[2 * i + 1] * (size - count) > 0.0
        scan_state = update_scan_state(
            scan_state, _compute_score(is_split, residual_sum, count, size), i
        )
        histogram[2 * i], histogram[2 * i + 1] = 0.0, 0.0
    max_score, update_count, split_point = _finish_scan(scan_state, node.error_bound)
    return max_score, update_count, float(get_bin_rank(split_point, bins, scratch))


@jit_internal
def _screen_factor(
    codes: Pointer, level_count: int, workspace: RegressionWorkspace, node: RegressionNode,
    scratch: ScratchBuffers,
) -> SplitScanResult:  # fmt: skip
    """Scan the levels that are present, sorted by their exact means and so in R's order."""
    compute_level_means(codes, level_count, workspace, node)
    means, order, present_count = scratch.sort_keys, scratch.sort_indices, 0
    for level in range(level_count):
        means[present_count], order[present_count] = workspace.level_means[level], level
        present_count += workspace.level_counts[level] > 0
    quicksort(means, order, present_count, scratch.sort_stack, np.inf)
    scan_state = (0.0, np.int64(0), np.inf, 0.0)
    residual_sum = 0.0
    count = 0.0
    size = float(node.size)
    for i in range(present_count - 1):
        draw_count = workspace.level_counts[order[i]]
        residual_sum, count = residual_sum + draw_count * (means[i] - node.mean), count + draw_count
        scan_state = update_scan_state(
            scan_state, _compute_score(means[i] < means[i + 1], residual_sum, count, size), means[i]
        )
    return _finish_scan(scan_state, node.error_bound)


@jit_inline
def screen_block(
    features: RankedFeatures, lane: int, workspace: RegressionWorkspace, node: RegressionNode,
    scratch: ScratchBuffers,
) -> None:  # fmt: skip
    """Scan the eight features from `lane` on, and store their results by lane."""
    if lane < features.first_binary_lane:
        max_scores, update_counts, keys = _screen_sorted_block(
            features, lane, workspace, node, scratch
        )
        split_points = convert_to_float(keys >> INDEX_BITS, np.float64)
    else:
        max_scores, update_counts, _ = _screen_binary_block(features, lane, workspace, node)
        split_points = broadcast(LOWEST_KEY)
    store(scratch.max_scores, lane, max_scores)
    store(workspace.update_counts, lane, update_counts)
    store(workspace.split_points, lane, split_points)


@jit_inline
def _screen_sorted_block(
    features: RankedFeatures, lane: int, workspace: RegressionWorkspace, node: RegressionNode,
    scratch: ScratchBuffers,
) -> SplitScanResult:  # fmt: skip
    keys = offset_pointer(
        scratch.sorted_keys,
        maximum(get_sorted_lane_offset(features, lane, node.distinct_count, scratch), 0),
    )
    sort_block(features, lane, workspace.rows, node.distinct_count, keys, scratch)
    scan_state = _make_initial_scan_state()
    residual_sum = broadcast(0.0)
    count = broadcast(0.0)
    size = broadcast(float(node.size))
    for i in range(0, (node.distinct_count - 1) * WIDTH, WIDTH):
        key = load(keys, i)
        residual_sum = residual_sum + gather(workspace.residual_sums, key & INDEX_MASK)
        count = count + gather(workspace.multiplicities, key & INDEX_MASK)
        is_split = (key | INDEX_MASK) < load(keys, i + WIDTH)
        store(workspace.block_scores, i, _compute_score(is_split, residual_sum, count, size))
    # A single loop would spill registers.
    for i in range(0, (node.distinct_count - 1) * WIDTH, WIDTH):
        scan_state = update_scan_state(scan_state, load(workspace.block_scores, i), load(keys, i))
    return _finish_scan(scan_state, node.error_bound)


@jit_inline
def _screen_binary_block(
    features: RankedFeatures, lane: int, workspace: RegressionWorkspace, node: RegressionNode
) -> SplitScanResult:
    """Scan eight binary features. Each has one split, so no sorting is needed."""
    flags = offset_pointer(features.binary_flags, lane - features.first_binary_lane)
    scan_state = _make_initial_scan_state()
    residual_sum = broadcast(0.0)
    count = broadcast(0.0)
    size = broadcast(float(node.size))
    for i in range(node.distinct_count):
        is_high = (
            load(flags, workspace.rows[i] * (features.lane_count - features.first_binary_lane)) > 0
        )
        residual_sum = residual_sum + where(is_high, broadcast(workspace.residual_sums[i]), 0.0)
        count = count + where(is_high, broadcast(workspace.multiplicities[i]), 0.0)
    scan_state = update_scan_state(
        scan_state,
        _compute_score(count * (size - count) > 0.0, residual_sum, count, size),
        scan_state[3],
    )
    return _finish_scan(scan_state, node.error_bound)


@jit_inline
def _make_initial_scan_state() -> SplitScanState:
    return broadcast(0.0), broadcast(np.int32(0)), broadcast(np.inf), broadcast(np.int32(0))
