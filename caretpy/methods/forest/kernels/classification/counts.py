"""Gini scores from per-class draw counts, which, unlike R's weights, can be summed in any order.

R's default class weight is mathematically 1, but may be off by one ulp. If all classes in a node
weigh exactly 1, every sum is an integer and a count-based score is exact. Otherwise it is
approximate: two scores compare as R's do if they differ by more than the node's `error_bound`.
"""

from typing import NamedTuple

import numpy as np

from caretpy.methods.forest.kernels.classification.workspace import ClassificationWorkspace
from caretpy.methods.forest.kernels.features import LOW_32_BITS, RankedFeatures
from caretpy.methods.forest.kernels.partition import MULTIPLICITY_BITS, MULTIPLICITY_MASK
from caretpy.methods.forest.kernels.random import INVALID_SCORE
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    convert_to_float,
    gather_shifted,
    load,
    store,
    where,
)
from caretpy.runtime.jit import jit_inline

_RELATIVE_ERROR = 2.0**-47


class NodeCounts(NamedTuple):
    """A node's `size` keys, sorted by class, with the sums of `ExactNodeTotals` from counts.

    Attributes:
        presorted_offset: The start of the node's segment in each presorted column.
        present_class_count: 0 if counts are unavailable, so that only exact scores apply.
        impurity: The weighted Gini impurity, ``weight - squared_totals / weight``.
    """

    keys: Pointer
    tag_bits: int
    presorted_offset: int
    size: int
    present_class_count: int
    draw_count: int
    weight: float
    squared_totals: float
    error_bound: float
    impurity: np.float32


@jit_inline
def get_key_class(key: Vector, tag_bits: int) -> Vector:
    return (key & (1 << tag_bits) - 1) >> MULTIPLICITY_BITS


@jit_inline
def count_node_classes(
    workspace: ClassificationWorkspace, keys: Pointer, tag_bits: int, presorted_offset: int,
    size: int,
) -> NodeCounts:  # fmt: skip
    """Find the classes in a node, with their draw counts and total weights.

    The right child's sum of squares dominates the error bound: each row can add a small multiple of
    ``weight**2 / 2**53`` to it, and its divisor can be as small as one draw's weight.
    """
    cumulative = 0
    for i in range(size):
        cumulative += (keys[i] & MULTIPLICITY_MASK) << 32 | 1
        workspace.cumulative_counts[get_key_class(keys[i], tag_bits)] = cumulative
    present_class_count, end, draw_count, weight, squared_totals, is_exact = 0, 0, 0, 0.0, 0.0, True
    while end < size:
        k: int = get_key_class(keys[end], tag_bits)
        end = workspace.cumulative_counts[k] & LOW_32_BITS
        class_draws = (workspace.cumulative_counts[k] >> 32) - draw_count
        class_weight = workspace.class_weights[k]
        workspace.present_classes[present_class_count] = k
        workspace.draw_counts[present_class_count] = class_draws
        workspace.class_totals[k] = class_weight * class_draws
        weight = weight + class_weight * class_draws
        squared_totals = squared_totals + (class_weight * class_draws) * (
            class_weight * class_draws
        )
        present_class_count = present_class_count + 1
        draw_count = draw_count + class_draws
        is_exact = is_exact & (class_weight == 1)
    error_bound = where(
        is_exact,
        0.0,
        _RELATIVE_ERROR
        * (size + present_class_count)
        * weight
        * weight
        / workspace.min_class_weight,
    )
    impurity = np.float32(weight - squared_totals / weight)
    return NodeCounts(
        keys, tag_bits, presorted_offset, size, present_class_count, draw_count, weight,
        squared_totals, error_bound, impurity,
    )  # fmt: skip


@jit_inline
def fill_histogram(
    ranks: Pointer, bin_stride: int, workspace: ClassificationWorkspace, node: NodeCounts
) -> None:
    """Count the draws into ``workspace.histogram[class * bin_stride + rank]``."""
    for i in range(0, node.size, WIDTH):
        key_ranks = gather_shifted(ranks, offset_pointer(node.keys, i), node.tag_bits)
        store(
            workspace.buffer,
            i,
            key_ranks + get_key_class(load(node.keys, i), node.tag_bits) * bin_stride,
        )
    for i in range(node.size):
        workspace.histogram[workspace.buffer[i]] += node.keys[i] & MULTIPLICITY_MASK


@jit_inline
def score_binary_block(
    features: RankedFeatures, lane: int, workspace: ClassificationWorkspace, node: NodeCounts
) -> Vector:
    """Score a block of binary features. Each has one split, so no sorting is needed."""
    high_weight = high_squares = low_squares = broadcast(0.0)
    flags, start = offset_pointer(features.binary_flags, lane), 0
    for local_class in range(node.present_class_count):
        k, high_counts = workspace.present_classes[local_class], broadcast(np.int32(0))
        class_weight, end = workspace.class_weights[k], workspace.cumulative_counts[k] & LOW_32_BITS
        for i in range(start, end):
            is_high = load(flags, (node.keys[i] >> node.tag_bits) * features.lane_count) > 0
            high_counts = high_counts + where(
                is_high, broadcast(np.int32(node.keys[i] & MULTIPLICITY_MASK)), 0
            )
        high = convert_to_float(high_counts, np.float64) * class_weight
        low, start = broadcast(class_weight * workspace.draw_counts[local_class]) - high, end
        high_weight, high_squares = high_weight + high, high_squares + high * high
        low_squares = low_squares + low * low
    scores = high_squares / high_weight + low_squares / (broadcast(node.weight) - high_weight)
    return where(high_squares * low_squares > 0.0, scores, INVALID_SCORE)
