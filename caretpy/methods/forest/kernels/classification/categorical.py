"""Classification splits on unordered factors, as bitmasks of the levels that go left.

A bitmask is accepted only if its score is strictly higher, so there is no random tie-breaking.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.classification.exact import (
    INITIAL_SCORE,
    MIN_CHILD_WEIGHT,
    NO_SPLIT,
    ExactNodeTotals,
    get_tag,
)
from caretpy.methods.forest.kernels.classification.workspace import ClassificationWorkspace
from caretpy.methods.forest.kernels.features import (
    MAX_EXHAUSTIVE_LEVEL_COUNT,
    MAX_LEVEL_COUNT,
    RankedFeatures,
)
from caretpy.methods.forest.kernels.layout import ScratchBuffers
from caretpy.methods.forest.kernels.partition import MULTIPLICITY_BITS
from caretpy.methods.forest.kernels.quicksort import quicksort
from caretpy.methods.forest.kernels.random import draw_bits
from caretpy.numerics.pointers import Pointer, find_lowest_bit, offset_pointer, to_pointer_tuple
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, store, where
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal

_MIN_LEFT_WEIGHT = 1.0e-8
_RANDOM_MASK_COUNT = 512


class FactorBuffers(NamedTuple):
    """A factor's weights by class and level, and the candidate bitmasks with their scores."""

    level_weights: FloatArray
    random_bits: NDArray[np.int8]
    masks: IntArray
    mask_scores: FloatArray


def allocate_factor_buffers(features: RankedFeatures, class_count: int) -> FactorBuffers | None:
    """Return None if there is no factor, so that numba compiles nothing in this module."""
    if (features.level_counts == 1).all():
        return None
    return FactorBuffers(
        level_weights=np.empty(class_count * MAX_LEVEL_COUNT),
        random_bits=np.empty(_RANDOM_MASK_COUNT * MAX_LEVEL_COUNT, np.int8),
        masks=np.zeros(_RANDOM_MASK_COUNT, np.int64),
        mask_scores=np.empty(WIDTH),
    )


@jit_internal
def find_factor_split(
    features: RankedFeatures, feature: int, workspace: ClassificationWorkspace,
    node: ExactNodeTotals, best_score: float, factor_buffers: FactorBuffers,
    scratch: ScratchBuffers, state: Pointer,
) -> tuple[float, int]:  # fmt: skip
    """Return the new best score, and the bitmask that exceeds `best_score` or else `NO_SPLIT`."""
    buffers = to_pointer_tuple(factor_buffers)
    level_count = features.level_counts[feature]
    codes = offset_pointer(features.ranks, feature * features.row_count)
    for local_class in range(node.present_class_count):
        weights = offset_pointer(
            buffers.level_weights, workspace.present_classes[local_class] * MAX_LEVEL_COUNT
        )
        for level in range(level_count):
            weights[level] = 0.0
    present_levels = 0
    for i in range(node.size):
        level = codes[node.keys[i] >> node.tag_bits]
        tag = get_tag(node.keys[i], node.tag_bits, workspace)
        buffers.level_weights[(tag >> MULTIPLICITY_BITS) * MAX_LEVEL_COUNT + level] += (
            workspace.tag_weights[tag]
        )
        present_levels |= 1 << level
    if not present_levels & (present_levels - 1):
        return best_score, NO_SPLIT
    if level_count <= MAX_EXHAUSTIVE_LEVEL_COUNT:
        mask_count = _enumerate_masks(level_count, present_levels, buffers.masks)
    elif workspace.class_count > 2:
        mask_count = _draw_random_masks(level_count, buffers, state)
    else:
        return _find_two_class_mask(workspace, buffers, node, level_count, best_score, scratch)
    return _find_best_mask(workspace, buffers, node, present_levels, mask_count, best_score)


@jit_inline
def _enumerate_masks(level_count: int, present_levels: int, masks: Pointer) -> int:
    """List subsets of `present_levels` in ascending order, never including the last level.

    A subset with an absent level could only tie with an earlier one.
    """
    free_levels = present_levels & ((1 << (level_count - 1)) - 1)
    mask_count, mask = 0, -free_levels & free_levels
    while mask:
        masks[mask_count], mask = mask, (mask - free_levels) & free_levels
        mask_count += 1
    return mask_count


@jit_inline
def _draw_random_masks(level_count: int, buffers: FactorBuffers, state: Pointer) -> int:
    draw_bits(_RANDOM_MASK_COUNT * level_count, buffers.random_bits, state)
    for i in range(_RANDOM_MASK_COUNT):
        mask = 0
        for level in range(level_count):
            mask |= buffers.random_bits[i * level_count + level] << level
        buffers.masks[i] = mask
    return _RANDOM_MASK_COUNT


@jit_inline
def _find_best_mask(
    workspace: ClassificationWorkspace, buffers: FactorBuffers, node: ExactNodeTotals,
    present_levels: int, mask_count: int, best_score: float,
) -> tuple[float, int]:  # fmt: skip
    """Score eight bitmasks at a time. Adding 0 for an excluded level leaves the sums exact."""
    best_mask = NO_SPLIT
    for first in range(0, mask_count, WIDTH):
        masks = load(buffers.masks, first)
        left_squares = left_weight = right_squares = broadcast(0.0)
        for local_class in range(node.present_class_count):
            k = workspace.present_classes[local_class]
            left = broadcast(0.0)
            remaining_levels = present_levels
            while remaining_levels:
                level = find_lowest_bit(remaining_levels)
                remaining_levels = remaining_levels & (remaining_levels - 1)
                weight = broadcast(buffers.level_weights[k * MAX_LEVEL_COUNT + level])
                left = left + where((masks & (1 << level)) > 0, weight, 0.0)
            right = broadcast(workspace.class_totals[k]) - left
            left_squares, left_weight = left_squares + left * left, left_weight + left
            right_squares = right_squares + right * right
        right_weight = broadcast(node.weight) - left_weight
        scores = left_squares / left_weight + right_squares / right_weight
        scores = where(left_weight > _MIN_LEFT_WEIGHT, scores, INITIAL_SCORE)
        store(buffers.mask_scores, 0, where(right_weight > MIN_CHILD_WEIGHT, scores, INITIAL_SCORE))
        for i in range(first, min(first + WIDTH, mask_count)):
            if buffers.mask_scores[i - first] > best_score:
                best_score, best_mask = buffers.mask_scores[i - first], buffers.masks[i]
    return best_score, best_mask


@jit_internal
def _find_two_class_mask(
    workspace: ClassificationWorkspace, buffers: FactorBuffers, node: ExactNodeTotals,
    level_count: int, best_score: float, scratch: ScratchBuffers,
) -> tuple[float, int]:  # fmt: skip
    """With two classes, the best subset is a prefix of the levels sorted by class proportion."""
    proportions, order = scratch.sort_keys, scratch.sort_indices
    first_weights = buffers.level_weights
    second_weights = offset_pointer(buffers.level_weights, MAX_LEVEL_COUNT)
    for level in range(level_count):
        for k in range(2):
            if not workspace.class_totals[k]:
                buffers.level_weights[k * MAX_LEVEL_COUNT + level] = 0.0
        total = first_weights[level] + second_weights[level]
        proportions[level], order[level] = first_weights[level] / total if total else 0.0, level
    quicksort(proportions, order, level_count, scratch.sort_stack, np.inf)
    first_left, second_left, left_weight, midpoint = 0.0, 0.0, 0.0, np.nan
    first_right = workspace.class_totals[0]
    second_right = workspace.class_totals[1]
    right_weight = node.weight
    for i in range(level_count - 1):
        level = order[i]
        first_left = first_left + first_weights[level]
        first_right = first_right - first_weights[level]
        second_left = second_left + second_weights[level]
        second_right = second_right - second_weights[level]
        total = first_weights[level] + second_weights[level]
        left_weight, right_weight = left_weight + total, right_weight - total
        if (
            proportions[i] < proportions[i + 1]
            and min(left_weight, right_weight) > MIN_CHILD_WEIGHT
        ):
            score = (first_left * first_left + second_left * second_left) / left_weight
            score += (first_right * first_right + second_right * second_right) / right_weight
            if score > best_score:
                best_score, midpoint = score, 0.5 * (proportions[i] + proportions[i + 1])
    mask = 0
    for i in range(level_count):
        mask |= (proportions[i] < midpoint) << order[i]
    return best_score, mask if mask else NO_SPLIT
