"""Finding a node's best classification split among all the splits of the sampled features."""

import numpy as np

from caretpy.methods.forest.kernels.classification.categorical import (
    FactorBuffers,
    find_factor_split,
)
from caretpy.methods.forest.kernels.classification.counts import (
    NodeCounts,
    fill_histogram,
    score_binary_block,
)
from caretpy.methods.forest.kernels.classification.exact import (
    INITIAL_SCORE,
    NO_SPLIT,
    ExactNodeTotals,
    compute_exact_scores,
    compute_exact_totals,
)
from caretpy.methods.forest.kernels.classification.presorted import (
    NOT_PRESORTED,
    PresortedColumns,
    sort_node_keys,
)
from caretpy.methods.forest.kernels.classification.screening import (
    MAX_PACKED_DRAW_COUNT,
    NEEDS_EXACT_SCORES,
    count_maximum_updates,
    pack_class_pairs,
    score_screened_split,
    screen_class_pairs,
    screen_two_classes,
    screen_weighted_classes,
)
from caretpy.methods.forest.kernels.classification.workspace import (
    MAX_BIN_COUNT,
    MAX_SCREENED_CLASSES,
    ClassificationWorkspace,
)
from caretpy.methods.forest.kernels.features import RankedFeatures
from caretpy.methods.forest.kernels.layout import ScratchBuffers, TreeParameters
from caretpy.methods.forest.kernels.node_sorting import mark_blocks_scored
from caretpy.methods.forest.kernels.random import (
    reset_feature_pool,
    sample_feature,
    skip_random,
    update_best_random_ties,
)
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, maximum, store, to_bitmask, where
from caretpy.runtime.jit import jit_inline

_MAX_UNSCREENED_SIZE = 3  # such small nodes nearly always have ties
_FLOAT32_ERROR, _FLOAT64_ERROR = 2.0**-23, 2.0**-49


@jit_inline
def find_best_split(
    features: RankedFeatures, parameters: TreeParameters, workspace: ClassificationWorkspace,
    presorted: PresortedColumns, node: NodeCounts, node_index: int,
    factor_buffers: FactorBuffers | None, scratch: ScratchBuffers, state: Pointer,
) -> tuple[float, int, int]:  # fmt: skip
    """Return the best split's impurity decrease, feature and split point (or `NO_SPLIT`).

    Scores come from counts if the node has them. Exact scores replace them when a comparison is
    within the error bound; ``exact_totals.size`` is 0 until the exact totals are known.
    """
    can_screen = _can_screen(node)
    pack_class_pairs(workspace, node)
    best_score, best_feature, best_split_point, is_approximate = INITIAL_SCORE, 0, NO_SPLIT, False
    exact_size = node.size * (node_index > 0 and not node.error_bound)
    exact_totals = ExactNodeTotals(
        node.keys, node.tag_bits, exact_size, node.present_class_count, node.weight,
        node.squared_totals, False,
    )  # fmt: skip
    for draw_index in range(parameters.mtry):
        feature, lane = sample_feature(draw_index, features.feature_count, scratch, state)
        is_factor = features.level_counts[feature] > 1
        update_count = NEEDS_EXACT_SCORES
        max_score = 0.0
        split_point = 0
        if lane < features.lane_count and node.present_class_count:
            max_score = _get_binary_feature_score(
                features, parameters, lane, workspace, node, node_index, scratch
            )
            if max_score == best_score and not (node.error_bound or is_factor):
                if update_best_random_ties(max_score, best_score, 1, state, True)[0]:
                    best_feature, best_split_point = feature, 0
                continue
            update_count = where(
                max_score > best_score + node.error_bound and not is_factor, 1, NEEDS_EXACT_SCORES
            )
            update_count = where(max_score < best_score - node.error_bound, 0, update_count)
        elif can_screen and not is_factor:
            update_count, max_score, split_point = _screen_feature(
                features, feature, workspace, presorted, node, best_score, scratch
            )
        if not update_count:
            continue
        if update_count > 0 and not workspace.needs_exact_gains:
            skip_random(update_count, state)
            best_score = max_score
            best_feature = feature
            best_split_point = split_point
            is_approximate = node.error_bound > 0
            continue
        if not exact_totals.size:
            keys = _get_sorted_keys(
                features, workspace.order_features[node_index], presorted, node, scratch
            )
            exact_totals = compute_exact_totals(
                workspace, keys, node.size, node.tag_bits, node_index == 0
            )
        if is_approximate:
            best_score = _score_feature_exactly(
                features, best_feature, workspace, presorted, node, exact_totals, scratch
            )
            is_approximate = False
        if factor_buffers is not None and is_factor:
            best_score, split_point = find_factor_split(
                features, feature, workspace, exact_totals, best_score, factor_buffers, scratch,
                state,
            )  # fmt: skip
        else:
            _score_feature_exactly(
                features, feature, workspace, presorted, node, exact_totals, scratch
            )
            best_score, split_point = _select_split(
                workspace.scores, scratch.sorted_ranks, node.size - 1, best_score, state
            )
        best_feature = where(split_point == NO_SPLIT, best_feature, feature)
        best_split_point = where(split_point == NO_SPLIT, best_split_point, split_point)
    reset_feature_pool(parameters.mtry, scratch)
    return (
        maximum(best_score - exact_totals.squared_totals / exact_totals.weight, 0.0),
        best_feature,
        best_split_point,
    )


@jit_inline
def _get_sorted_keys(
    features: RankedFeatures, feature: int, presorted: PresortedColumns, node: NodeCounts,
    scratch: ScratchBuffers,
) -> Pointer:  # fmt: skip
    """Return the node's keys sorted by `feature`."""
    column = presorted.column_indices[feature]
    if column != NOT_PRESORTED:
        return offset_pointer(presorted.keys, column * presorted.stride + node.presorted_offset)
    return sort_node_keys(features, feature, presorted, node.keys, node.size, scratch)


@jit_inline
def _can_screen(node: NodeCounts) -> bool:
    """Return whether screening is faster, and precise enough to keep valid scores above 0."""
    is_precise = 8 * node.error_bound < float(node.impurity)
    return (
        is_precise
        and node.size > _MAX_UNSCREENED_SIZE
        and 1 < node.present_class_count <= MAX_SCREENED_CLASSES
    )


@jit_inline
def _get_binary_feature_score(
    features: RankedFeatures, parameters: TreeParameters, lane: int,
    workspace: ClassificationWorkspace, node: NodeCounts, node_index: int, scratch: ScratchBuffers,
) -> float:  # fmt: skip
    if scratch.block_node_indices[lane >> 3] != node_index:
        start, stop = mark_blocks_scored(features, parameters, lane, 0, node_index, scratch)
        for block in range(start, stop, WIDTH):
            store(scratch.max_scores, block, score_binary_block(features, block, workspace, node))
    return scratch.max_scores[lane]


@jit_inline
def _screen_feature(
    features: RankedFeatures, feature: int, workspace: ClassificationWorkspace,
    presorted: PresortedColumns, node: NodeCounts, best_score: float, scratch: ScratchBuffers,
) -> tuple[int, float, int]:  # fmt: skip
    """Return the update count or `NEEDS_EXACT_SCORES`, and the last update's score and split."""
    rank_count = features.distinct_counts[feature]
    ranks = offset_pointer(features.ranks, feature * features.row_count)
    keys, split_count, bin_stride = node.keys, node.size - 1, 0
    if _is_histogram_faster(rank_count, presorted.column_indices[feature] != NOT_PRESORTED, node):
        split_count, bin_stride = rank_count, (rank_count + WIDTH - 1) & -WIDTH
        fill_histogram(ranks, bin_stride, workspace, node)
    else:
        keys = _get_sorted_keys(features, feature, presorted, node, scratch)
    is_packed = (
        node.draw_count <= MAX_PACKED_DRAW_COUNT and not workspace.is_weighted and not bin_stride
    )
    if not is_packed:
        max_scores = screen_weighted_classes(keys, split_count, bin_stride, workspace, node)
    elif node.present_class_count == 2:
        max_scores = screen_two_classes(keys, workspace, node)
    else:
        max_scores = screen_class_pairs(keys, workspace, node)
    # The factor is half the roundings, each at most 2**-24, in a difference of two scores.
    float32_error = (
        where(is_packed, 12, 3 * node.present_class_count + 16) * _FLOAT32_ERROR * node.impurity
    )
    error_bound = np.float32(float32_error + _FLOAT64_ERROR * node.weight + node.error_bound)
    score_to_beat = np.float32(
        maximum(best_score - (node.weight - 2.0 * node.impurity), node.impurity / 2)
    )
    if not to_bitmask(max_scores > score_to_beat - error_bound):
        return 0, 0.0, 0
    has_ties = rank_count < features.row_count and not bin_stride
    update_count, index = count_maximum_updates(
        keys, ranks, has_ties, split_count, workspace, node, score_to_beat, error_bound
    )
    if update_count <= 0:
        return update_count, 0.0, 0
    split_point = index if bin_stride else ranks[keys[index] >> node.tag_bits]
    return update_count, score_screened_split(index, int(is_packed), workspace, node), split_point


@jit_inline
def _is_histogram_faster(rank_count: int, is_presorted: bool, node: NodeCounts) -> bool:
    """Return whether a histogram of `rank_count` bins beats sorted keys, by measured costs."""
    saved_per_row = 3 * node.present_class_count + where(is_presorted, -8, 72)
    return (
        rank_count <= MAX_BIN_COUNT
        and 12 * rank_count * (node.present_class_count + 2) + 240 < node.size * saved_per_row
    )


@jit_inline
def _score_feature_exactly(
    features: RankedFeatures, feature: int, workspace: ClassificationWorkspace,
    presorted: PresortedColumns, node: NodeCounts, exact_totals: ExactNodeTotals,
    scratch: ScratchBuffers,
) -> float:  # fmt: skip
    """Compute the exact scores of a feature's splits, and return the maximum."""
    keys = _get_sorted_keys(features, feature, presorted, node, scratch)
    return compute_exact_scores(
        keys, offset_pointer(features.ranks, feature * features.row_count), workspace, exact_totals,
        scratch,
    )  # fmt: skip


@jit_inline
def _select_split(
    scores: Pointer, split_points: Pointer, count: int, best_score: float, state: Pointer
) -> tuple[float, int]:
    """Return the new best score, and the accepted split point or else `NO_SPLIT`."""
    split_point, tie_count = NO_SPLIT, 1
    for i in range(count):
        if scores[i] >= best_score:
            is_accepted, tie_count = update_best_random_ties(
                scores[i], best_score, tie_count, state, True
            )
            best_score = scores[i]
            split_point = where(is_accepted, np.int64(split_points[i]), split_point)
    return best_score, split_point
