"""Approximate scores of one feature's splits, vectorised and in single precision.

An approximate score is twice the node's impurity minus the children's impurity. It orders splits as
the exact score does, is positive, and stays precise in a nearly pure node. Each ``screen_*``
function writes ``workspace.approximate_scores``, with 0 for an invalid split, and returns the
maximum per lane. It also leaves the left child's draw counts in ``workspace.prefix_counts``: for
every eight splits, one vector per local class, or per pair of classes *packed* as two int16.
"""

import numpy as np

from caretpy.methods.forest.kernels.classification.counts import NodeCounts, get_key_class
from caretpy.methods.forest.kernels.classification.workspace import (
    PREFIX_PADDING,
    ClassificationWorkspace,
)
from caretpy.methods.forest.kernels.partition import MULTIPLICITY_BITS, MULTIPLICITY_MASK
from caretpy.numerics.pointers import Pointer, count_bits, find_highest_bit, offset_pointer
from caretpy.numerics.simd.horizontal import prefix_max, prefix_sum, reduce_max, shift_lanes
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    compare_equal_int16,
    convert_to_float,
    gather_shifted,
    load,
    make_integer_range,
    maximum,
    multiply_add_int16,
    store,
    to_bitmask,
    where,
)
from caretpy.runtime.jit import jit_inline

MAX_PACKED_DRAW_COUNT = (1 << 15) - 1 - WIDTH * MULTIPLICITY_MASK
"""The largest draw count that fits in an int16, allowing for keys read past the node's end."""

NEEDS_EXACT_SCORES = -1

_HALF_BITS = 16
_HALF_MASK, _HALF_REPLICATOR = (1 << _HALF_BITS) - 1, (1 << _HALF_BITS) + 1
_LAST_LANE = WIDTH - 1


@jit_inline
def screen_two_classes(
    keys: Pointer, workspace: ClassificationWorkspace, node: NodeCounts
) -> Vector:
    """Screen the `keys` of two classes of weight 1, with both counts packed in each lane.

    The impurity decrease is ``2 (left[0] total[1] - left[1] total[0])**2 / (n n_left n_right)``.
    """
    prefix_counts = offset_pointer(workspace.prefix_counts, PREFIX_PADDING)
    max_scores = broadcast(np.float32(0))
    cross_totals = broadcast(
        np.int32(workspace.draw_counts[1] | -workspace.draw_counts[0] << _HALF_BITS)
    )
    scale, second_tag = 2 / node.draw_count, workspace.present_classes[1] << MULTIPLICITY_BITS
    for i in range(0, node.size - 1, WIDTH):
        tags = load(keys, i) & (1 << node.tag_bits) - 1
        counts = tags & MULTIPLICITY_MASK
        left = (
            prefix_sum(where(tags < second_tag, counts, counts * (1 << _HALF_BITS)))
            + prefix_counts[i - 1]
        )
        determinant = convert_to_float(multiply_add_int16(left, cross_totals), np.float32)
        left_count = convert_to_float(left * _HALF_REPLICATOR >> _HALF_BITS, np.float32)
        size_product = left_count * (broadcast(np.float32(node.draw_count)) - left_count)
        scores = where(
            size_product > 0.0,
            determinant * scale * determinant / size_product + node.impurity,
            0.0,
        )
        store(prefix_counts, i, left)
        store(workspace.approximate_scores, i, scores)
        max_scores = maximum(max_scores, scores)
    return max_scores


@jit_inline
def pack_class_pairs(workspace: ClassificationWorkspace, node: NodeCounts) -> None:
    """Fill ``workspace.class_pairs``. An unpaired last class gets a partner that matches no tag."""
    for local_class in range(0, node.present_class_count, 2):
        has_partner = local_class + 1 < node.present_class_count
        tag = workspace.present_classes[local_class + 1] << MULTIPLICITY_BITS
        tag = where(has_partner, tag, MULTIPLICITY_MASK)
        draw_count = has_partner * workspace.draw_counts[local_class + 1]
        workspace.class_pairs[local_class] = (
            tag << _HALF_BITS | workspace.present_classes[local_class] << MULTIPLICITY_BITS
        )
        workspace.class_pairs[local_class + 1] = (
            draw_count << _HALF_BITS | workspace.draw_counts[local_class]
        )


@jit_inline
def screen_class_pairs(
    keys: Pointer, workspace: ClassificationWorkspace, node: NodeCounts
) -> Vector:
    """Screen the `keys` of any number of classes of weight 1, using `pack_class_pairs`."""
    previous_counts = workspace.prefix_counts
    prefix_counts = offset_pointer(workspace.prefix_counts, PREFIX_PADDING)
    max_scores = broadcast(np.float32(0))
    vector_count = (node.present_class_count + 1) >> 1
    sums = workspace.buffer
    for i in range(0, node.size - 1, WIDTH):
        tags = (load(keys, i) & (1 << node.tag_bits) - 1) * _HALF_REPLICATOR
        counts = tags & MULTIPLICITY_MASK * _HALF_REPLICATOR
        left_sums = left_squares = right_squares = broadcast(np.int32(0))
        for pair in range(vector_count):
            pair_counts = (
                compare_equal_int16(tags - counts, broadcast(workspace.class_pairs[2 * pair]))
                & counts
            )
            left = prefix_sum(pair_counts) + previous_counts[pair * WIDTH + _LAST_LANE]
            right = broadcast(workspace.class_pairs[2 * pair + 1]) - left
            left_sums = left_sums + left
            left_squares = left_squares + multiply_add_int16(left, left)
            right_squares = right_squares + multiply_add_int16(right, right)
            store(prefix_counts, pair * WIDTH, left)
        store(sums, 3 * i, left_sums * _HALF_REPLICATOR >> _HALF_BITS)
        store(sums, 3 * i + WIDTH, left_squares)
        store(sums, 3 * i + 2 * WIDTH, right_squares)
        previous_counts = prefix_counts
        prefix_counts = offset_pointer(prefix_counts, vector_count * WIDTH)
    for i in range(0, node.size - 1, WIDTH):  # two short loops pipeline better than one
        left_count = load(sums, 3 * i)
        right_count = broadcast(np.int32(node.draw_count)) - left_count
        left_products = convert_to_float(
            left_count * left_count - load(sums, 3 * i + WIDTH), np.float32
        )
        right_products = convert_to_float(
            right_count * right_count - load(sums, 3 * i + 2 * WIDTH), np.float32
        )
        left = convert_to_float(left_count, np.float32)
        right = convert_to_float(right_count, np.float32)
        impurity = (left_products * right + right_products * left) / (left * right)
        scores = where(right_count > 0, broadcast(node.impurity + node.impurity) - impurity, 0.0)
        store(workspace.approximate_scores, i, scores)
        max_scores = maximum(max_scores, scores)
    return max_scores


@jit_inline
def screen_weighted_classes(
    keys: Pointer, split_count: int, bin_stride: int, workspace: ClassificationWorkspace,
    node: NodeCounts,
) -> Vector:  # fmt: skip
    """Screen `keys` with any weights; if `bin_stride` is nonzero, consume the histogram."""
    previous_counts = workspace.prefix_counts
    prefix_counts = offset_pointer(workspace.prefix_counts, PREFIX_PADDING)
    max_scores, zeros = broadcast(np.float32(0)), broadcast(np.int32(0))
    for i in range(0, split_count, WIDTH):
        left_weight = right_weight = left_products = right_products = broadcast(np.float32(0))
        bin_counts = zeros
        for local_class in range(node.present_class_count):
            k = workspace.present_classes[local_class]
            if bin_stride:
                class_counts = load(workspace.histogram, k * bin_stride + i)
                store(workspace.histogram, k * bin_stride + i, zeros)
            else:
                key = load(keys, i)
                class_counts = where(
                    get_key_class(key, node.tag_bits) == k, key & MULTIPLICITY_MASK, 0
                )
            counts = prefix_sum(class_counts) + previous_counts[local_class * WIDTH + _LAST_LANE]
            bin_counts = bin_counts + class_counts
            class_weight = workspace.float32_weights[k]
            left = convert_to_float(counts, np.float32) * class_weight
            right = (
                convert_to_float(broadcast(workspace.draw_counts[local_class]) - counts, np.float32)
                * class_weight
            )
            left_products = left_products + left * left_weight
            right_products = right_products + right * right_weight
            left_weight, right_weight = left_weight + left, right_weight + right
            store(prefix_counts, local_class * WIDTH, counts)
        half_impurity = left_products / left_weight + right_products / right_weight
        scores = where(right_weight > 0.0, (broadcast(node.impurity) - half_impurity) * 2.0, 0.0)
        scores = where(
            where(make_integer_range(np.int32(i)) < split_count, bin_counts, 0) > 0, scores, 0.0
        )
        store(workspace.approximate_scores, i, scores)
        max_scores = maximum(max_scores, scores)
        previous_counts = prefix_counts
        prefix_counts = offset_pointer(prefix_counts, node.present_class_count * WIDTH)
    return max_scores


@jit_inline
def count_maximum_updates(
    keys: Pointer, ranks: Pointer, has_ties: bool, split_count: int,
    workspace: ClassificationWorkspace, node: NodeCounts, max_score: np.float32,
    error_bound: np.float32,
) -> tuple[int, int]:  # fmt: skip
    """Return the number of updates of `max_score`, and the index of the last one.

    The number is `NEEDS_EXACT_SCORES` if any comparison is within `error_bound`. If the feature
    `has_ties`, positions between equal `ranks` are excluded only here.
    """
    update_count, near_tie_mask, last_update_mask, last_update_offset = 0, 0, 1, 0
    for i in range(0, split_count, WIDTH):
        scores = load(workspace.approximate_scores, i)
        if to_bitmask(scores > max_score - error_bound):
            if has_ties:
                next_ranks = gather_shifted(ranks, offset_pointer(keys, i + 1), node.tag_bits)
                is_split = shift_lanes(next_ranks, ranks[keys[i] >> node.tag_bits]) < next_ranks
                scores = where(is_split, scores, 0.0)
            increase = scores - prefix_max(shift_lanes(scores, max_score))
            update_mask = to_bitmask(increase > error_bound)
            near_tie_mask |= update_mask ^ to_bitmask(increase > -error_bound)
            update_count = update_count + count_bits(update_mask)
            max_score = maximum(max_score, reduce_max(scores))
            last_update_mask = where(update_mask > 0, update_mask, last_update_mask)
            last_update_offset = where(update_mask > 0, i, last_update_offset)
    return where(
        near_tie_mask > 0, NEEDS_EXACT_SCORES, update_count
    ), last_update_offset + find_highest_bit(last_update_mask)


@jit_inline
def score_screened_split(
    index: int, is_packed: int, workspace: ClassificationWorkspace, node: NodeCounts
) -> float:
    """Return the float64 score of split `index` of the last screening. `is_packed` is 0 or 1."""
    vector_count = (node.present_class_count + is_packed) >> is_packed
    count_mask = where(is_packed > 0, _HALF_MASK, -1)
    prefix_counts = offset_pointer(
        workspace.prefix_counts,
        PREFIX_PADDING + (index & -WIDTH) * vector_count + (index & _LAST_LANE),
    )
    weight, left_squares, right_squares = 0.0, 0.0, 0.0
    for local_class in range(node.present_class_count):
        left_count = (
            prefix_counts[(local_class >> is_packed) * WIDTH]
            >> (local_class & is_packed) * _HALF_BITS
            & count_mask
        )
        class_weight = workspace.class_weights[workspace.present_classes[local_class]]
        left = class_weight * left_count
        right = class_weight * (workspace.draw_counts[local_class] - left_count)
        weight, left_squares = weight + left, left_squares + left * left
        right_squares += right * right
    return left_squares / weight + right_squares / (node.weight - weight)
