"""Growing regression trees. A node holds one key per draw, duplicates included, in draw order."""

import numpy as np

from caretpy.methods.forest.kernels.features import RankedFeatures
from caretpy.methods.forest.kernels.layout import (
    RowSampler,
    ScratchBuffers,
    TreeBatch,
    TreeParameters,
    add_children,
    add_root,
)
from caretpy.methods.forest.kernels.node_sorting import (
    StridedRanks,
    compute_thresholds,
    defer_threshold,
    get_strided_ranks,
    mark_blocks_scored,
)
from caretpy.methods.forest.kernels.partition import (
    MULTIPLICITY_BITS,
    MULTIPLICITY_MASK,
    partition_keys,
)
from caretpy.methods.forest.kernels.random import (
    reset_feature_pool,
    sample_feature,
    sample_rows,
    skip_permutations,
    skip_random,
    update_best_random_ties,
)
from caretpy.methods.forest.kernels.regression.exact import (
    CONSTANT_FEATURE_SCORE,
    NO_SPLIT,
    RegressionNode,
    clear_score_cache,
    compute_exact_score,
    compute_running_mean,
    find_exact_split,
    gather_sort_keys,
    sort_draws,
)
from caretpy.methods.forest.kernels.regression.screening import (
    NEEDS_EXACT_SCORES,
    load_node,
    screen_block,
    screen_feature,
)
from caretpy.methods.forest.kernels.regression.workspace import RegressionWorkspace
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer, to_pointer_tuple
from caretpy.numerics.simd.vector import WIDTH, load, maximum, minimum, store, where
from caretpy.runtime.arrays import GeneratorState, IntScalar
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

Split = tuple[int, float]
"""A feature and its split point."""

_NO_FEATURE = -1


@jit_kernel
def grow_regression_trees(
    features: RankedFeatures, sampler: RowSampler, parameters: TreeParameters,
    workspace: RegressionWorkspace, batch: TreeBatch, scratch: ScratchBuffers, tree_count: int,
    state: GeneratorState,
) -> None:  # fmt: skip
    """Grow `tree_count` trees into `batch`, and advance the tempered `state`."""
    features = to_pointer_tuple(features)
    sampler = to_pointer_tuple(sampler)
    workspace = to_pointer_tuple(workspace)
    batch = to_pointer_tuple(batch)
    scratch = to_pointer_tuple(scratch)
    state_pointer = get_data_pointer(state)
    for tree in range(tree_count):
        root = batch.root_offsets[tree]
        inbag_counts = offset_pointer(batch.inbag_counts, tree * features.row_count)
        sample_rows(sampler, features.row_count, inbag_counts, scratch, state_pointer)
        for i in range(sampler.draw_count):
            workspace.node_keys[i] = scratch.sampled_rows[i] << MULTIPLICITY_BITS
        oob_count = features.row_count - _tag_multiplicities(
            workspace.node_keys, sampler.draw_count, scratch.goes_right
        )
        add_root(sampler.draw_count, scratch, features.lane_count)
        batch.root_offsets[tree + 1] = root + _grow_tree(
            features, parameters, workspace, root, batch, scratch, state_pointer
        )
        skip_permutations(
            parameters.permutation_count * oob_count, features.feature_count, tree, batch, scratch,
            state_pointer,
        )  # fmt: skip


@jit_internal
def _tag_multiplicities(keys: Pointer, size: int, counts: Pointer) -> int:
    """Tag each row's first key with its multiplicity, and return the number of distinct rows."""
    for i in range(size):
        counts[keys[i] >> MULTIPLICITY_BITS] = 0
    for i in range(size):
        counts[keys[i] >> MULTIPLICITY_BITS] += 1
    distinct_count = 0
    for i in range(size):
        row = keys[i] >> MULTIPLICITY_BITS
        keys[i] = row << MULTIPLICITY_BITS | minimum(np.int64(counts[row]), MULTIPLICITY_MASK)
        distinct_count, counts[row] = distinct_count + (counts[row] > 0), 0
    return distinct_count


@jit_internal
def _grow_tree(
    features: RankedFeatures, parameters: TreeParameters, workspace: RegressionWorkspace, root: int,
    batch: TreeBatch, scratch: ScratchBuffers, state: Pointer,
) -> int:  # fmt: skip
    """Split nodes breadth-first and return the node count. The root ignores `nodesize`."""
    links, values = (
        offset_pointer(batch.node_links, 2 * root),
        offset_pointer(batch.node_values, root),
    )
    node_index, node_count, threshold_count = -1, 1, 0
    while node_index + 1 < node_count:
        node_index += 1
        start, feature = scratch.node_bounds[2 * node_index], _NO_FEATURE
        keys = offset_pointer(workspace.node_keys, start)
        size = scratch.node_bounds[2 * node_index + 1] - start
        if batch.stores_node_means:
            batch.node_means[root + node_index] = compute_running_mean(workspace.y, keys, size)
        if node_count < parameters.max_node_count and (
            node_index == 0 or size > parameters.nodesize
        ):
            node = load_node(workspace, keys, size, parameters.max_block_sort_size)
            total = (
                size * batch.node_means[root + node_index] if batch.stores_node_means else np.nan
            )
            gain, feature, split, last_feature = _find_best_split(
                features, parameters, workspace, node, node_index, total, scratch, state
            )
        if feature == _NO_FEATURE:
            values[node_index] = compute_running_mean(workspace.y, keys, size)
            links[2 * node_index], links[2 * node_index + 1] = 0, 0
            continue
        links[2 * node_index] = ~feature if features.level_counts[feature] > 1 else feature
        if (
            split[0] == feature
            and features.level_counts[feature] == 1
            and not features.has_degenerate_midpoint[feature]
        ):
            ranks = get_strided_ranks(features, feature, node.distinct_count)
            low_rank = int(maximum(split[1], 0.0))
            left_count, high_rank = _partition_by_rank(node, ranks, low_rank, workspace)
            threshold_count = defer_threshold(
                node_index, feature * features.row_count, low_rank, high_rank, threshold_count,
                scratch,
            )  # fmt: skip
        else:
            left_count, values[node_index] = _partition_by_value(
                features, feature, split, workspace, node, scratch
            )
            if not 0 < left_count < size:
                left_count = _fill_empty_child(
                    features, last_feature, left_count, workspace, node, start, scratch
                )
        batch.impurity_decreases[feature] += gain
        node_count = add_children(node_index, node_count, feature, left_count, links, scratch)
    compute_thresholds(features, threshold_count, values, scratch)
    return node_count


@jit_inline
def _find_best_split(
    features: RankedFeatures, parameters: TreeParameters, workspace: RegressionWorkspace,
    node: RegressionNode, node_index: int, total: float, scratch: ScratchBuffers, state: Pointer,
) -> tuple[float, int, Split, int]:  # fmt: skip
    """Return the best score, its feature and split, and the last feature sampled.

    Ties are broken within each feature and then between features, with exact scores only where the
    error bound leaves a comparison undecided. As in R, a feature without an accepted split reuses
    `latest_split`, which belongs to an earlier feature.

    `total` is the node's exact outcome sum, or NaN. Given the sum, the returned score is exact too,
    since its last bit orders features with tied importance.
    """
    first_lane = 0 if node.sorts_blocks else features.first_binary_lane
    best_score, is_exact, best_feature, tie_count = 0.0, True, _NO_FEATURE, 1
    best_split = latest_split = (_NO_FEATURE, NO_SPLIT)
    needs_exact_score, feature = total == total, 0
    if needs_exact_score:
        clear_score_cache(workspace)
    for draw_index in range(parameters.mtry):
        feature, lane = sample_feature(draw_index, features.feature_count, scratch, state)
        if first_lane <= lane < features.lane_count:
            if scratch.block_node_indices[lane >> 3] != node_index:
                start, stop = mark_blocks_scored(
                    features, parameters, lane, first_lane, node_index, scratch
                )
                for block in range(start, stop, WIDTH):
                    screen_block(features, block, workspace, node, scratch)
            max_score = scratch.max_scores[lane]
            update_count = workspace.update_counts[lane]
            split_point = workspace.split_points[lane]
        else:
            max_score, update_count, split_point = screen_feature(
                features, feature, workspace, node, scratch
            )
        if max_score < best_score - node.error_bound:
            skip_random(update_count, state)
            continue
        if best_score + node.error_bound < max_score < NEEDS_EXACT_SCORES:
            skip_random(update_count + 1, state)
            best_score = max_score
            is_exact = False
            best_feature = feature
            tie_count = 2
            best_split = (feature, split_point)
            continue
        total = _get_exact_total(total, workspace, node)
        if max_score == NEEDS_EXACT_SCORES:
            score, split_point = find_exact_split(
                features, feature, workspace, node, total, scratch, state
            )
        else:
            score = compute_exact_score(
                features, feature, split_point, workspace, node, total, scratch
            )
            skip_random(update_count, state)
        if score == CONSTANT_FEATURE_SCORE:
            continue
        if split_point != NO_SPLIT:
            latest_split = feature, split_point
        if not is_exact and abs(score - best_score) <= node.error_bound:
            best_score = compute_exact_score(
                features, best_feature, best_split[1], workspace, node, total, scratch
            )
            is_exact = True
        is_accepted, tie_count = update_best_random_ties(
            score, best_score, tie_count, state, use_float32=False
        )
        if is_accepted:
            best_score, is_exact, best_feature, best_split = score, True, feature, latest_split
    reset_feature_pool(parameters.mtry, scratch)
    if needs_exact_score and not is_exact:
        best_score = compute_exact_score(
            features, best_feature, best_split[1], workspace, node, total, scratch
        )
    return best_score, best_feature, best_split, feature


@jit_inline
def _get_exact_total(
    cached_total: float, workspace: RegressionWorkspace, node: RegressionNode
) -> float:
    """Return `cached_total` or, if it is NaN, compute the node's outcome sum as R does."""
    if cached_total == cached_total:
        return cached_total
    clear_score_cache(workspace)
    return node.size * compute_running_mean(workspace.y, node.keys, node.size)


@jit_internal
def _partition_by_rank(
    node: RegressionNode,
    ranks: StridedRanks,
    split_point: IntScalar,
    workspace: RegressionWorkspace,
) -> tuple[int, int]:
    """Partition a node's keys in place, and return the result of `partition_keys`."""
    keys = node.keys
    size = node.size
    left_keys = workspace.left_keys
    right_keys = workspace.right_keys
    left_count, high_rank = partition_keys(
        keys, size, MULTIPLICITY_BITS, ranks, split_point, left_keys, right_keys,
        workspace.compress_table,
    )  # fmt: skip
    next_node_keys = load(keys, size)
    for i in range(0, left_count, WIDTH):
        store(keys, i, load(left_keys, i))
    for i in range(0, size - left_count, WIDTH):
        store(keys, left_count + i, load(right_keys, i))
    store(keys, size, next_node_keys)
    return left_count, high_rank


@jit_internal
def _partition_by_value(
    features: RankedFeatures, feature: int, split: Split, workspace: RegressionWorkspace,
    node: RegressionNode, scratch: ScratchBuffers,
) -> tuple[int, float]:  # fmt: skip
    """Partition by comparing values; return the left count, and the threshold or level bitmask.

    This handles factors, degenerate midpoints, and a `split` that belongs to another feature.
    """
    (source_feature, low), keys, threshold = split, scratch.sort_keys, 0.0
    if source_feature != _NO_FEATURE:
        gather_sort_keys(features, source_feature, workspace, node, keys)
        min_key, high = np.inf, np.inf
        for i in range(node.size):
            min_key = minimum(min_key, keys[i])
        low = maximum(low, min_key)
        for i in range(node.size):
            high = minimum(high, where(keys[i] > low, keys[i], np.inf))
        if features.level_counts[source_feature] == 1:
            values = offset_pointer(features.values, source_feature * features.row_count)
            low, high = values[int(low)], values[int(high)]
        threshold = (low + high) / 2
    if source_feature != feature:
        gather_sort_keys(features, feature, workspace, node, keys)
    level_count = features.level_counts[feature]
    values = offset_pointer(features.values, feature * features.row_count)
    mask = 0
    for i in range(node.size):
        value = keys[i] if level_count > 1 else values[int(keys[i])]
        scratch.goes_right[node.keys[i] >> MULTIPLICITY_BITS] = not value <= threshold
    for level in range(level_count):
        mask |= (workspace.level_means[level] < threshold) << level
    left_count = _partition_by_rank(
        node, (scratch.goes_right, np.int64(1)), np.int64(0), workspace
    )[0]
    return left_count, float(mask) if level_count > 1 else threshold


@jit_internal
def _fill_empty_child(
    features: RankedFeatures, last_feature: int, left_count: int, workspace: RegressionWorkspace,
    node: RegressionNode, start: int, scratch: ScratchBuffers,
) -> int:  # fmt: skip
    """Reproduce R's handling of a threshold, usually another feature's, that leaves a child empty.

    The non-empty child loses its last draw, which an empty right child receives. For an empty left
    child, R takes the position in the tree's keys that sorts first by `last_feature`, and uses it
    as an index into the sample.
    """
    if left_count:
        left_count = node.size - 1
    else:
        sort_draws(features, last_feature, NO_SPLIT, workspace, node, scratch)
        for i in range(1, node.size):
            node.keys[node.size - i] = node.keys[node.size - i - 1]
        node.keys[0] = scratch.sampled_rows[start + scratch.sort_indices[0]] << MULTIPLICITY_BITS
        left_count = 1
    _tag_multiplicities(node.keys, left_count, scratch.goes_right)
    _tag_multiplicities(
        offset_pointer(node.keys, left_count), node.size - left_count, scratch.goes_right
    )
    return left_count
