"""Exact Gini scores, in R's order of floating-point operations.

A split's score is the sum, over both children, of ``sum(class_total**2) / sum(class_total)``.
"""

from typing import NamedTuple

from caretpy.methods.forest.kernels.classification.workspace import ClassificationWorkspace
from caretpy.methods.forest.kernels.layout import ScratchBuffers
from caretpy.methods.forest.kernels.partition import MULTIPLICITY_BITS
from caretpy.methods.forest.kernels.random import INVALID_SCORE
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, gather_shifted, maximum, minimum, store, where
from caretpy.runtime.jit import jit_inline, jit_internal

INITIAL_SCORE = -1.0e25
NO_SPLIT = -1

MIN_CHILD_WEIGHT = 1.0e-5
"""A split is valid only if both children weigh more than this."""


class ExactNodeTotals(NamedTuple):
    """A node's `size` keys in R's order, with the sums that R computes from them.

    `weight` and `squared_totals` are the sums of the class totals and of their squares.
    """

    keys: Pointer
    tag_bits: int
    size: int
    present_class_count: int
    weight: float
    squared_totals: float
    is_pure: bool


@jit_inline
def get_tag(key: int, tag_bits: int, workspace: ClassificationWorkspace) -> int:
    return key & (1 << tag_bits) - 1 if tag_bits else workspace.tags[key]


@jit_internal
def compute_exact_totals(
    workspace: ClassificationWorkspace, keys: Pointer, size: int, tag_bits: int, is_root: bool
) -> ExactNodeTotals:
    """Sum a node's class weights as R does: in draw order for the root, otherwise in key order."""
    totals, ordered_keys = workspace.class_totals, workspace.ordered_keys
    for k in range(workspace.class_count):
        totals[k] = 0.0
    for i in range(size):
        ordered_keys[i], tag = keys[i], get_tag(keys[i], tag_bits, workspace)
        totals[tag >> MULTIPLICITY_BITS] += workspace.tag_weights[tag]
    for k in range(workspace.class_count if is_root else 0):
        totals[k] = workspace.root_totals[k]
    present_class_count, weight, squared_totals, max_total = 0, 0.0, 0.0, 0.0
    for k in range(workspace.class_count):
        workspace.present_classes[present_class_count] = k
        present_class_count += totals[k] > 0
    for local_class in range(present_class_count):
        total = totals[workspace.present_classes[local_class]]
        weight = weight + total
        squared_totals = squared_totals + total * total
        max_total = maximum(max_total, total)
    return ExactNodeTotals(
        ordered_keys, tag_bits, size, present_class_count, weight, squared_totals,
        max_total == weight,
    )  # fmt: skip


@jit_internal
def compute_exact_scores(
    keys: Pointer, ranks: Pointer, workspace: ClassificationWorkspace, node: ExactNodeTotals,
    scratch: ScratchBuffers,
) -> float:  # fmt: skip
    """Score each split of the sorted `keys` into ``workspace.scores``, and return the maximum.

    ``scratch.sorted_ranks`` receives the split points.
    """
    left, right = workspace.left_totals, workspace.right_totals
    for local_class in range(node.present_class_count):
        k = workspace.present_classes[local_class]
        left[k], right[k] = 0.0, workspace.class_totals[k]
    left_squares = 0.0
    left_weight = 0.0
    right_squares = node.squared_totals
    right_weight = node.weight
    sorted_ranks, max_score = scratch.sorted_ranks, INVALID_SCORE
    for i in range(0, node.size, WIDTH):  # a separate loop lets the cache misses overlap
        store(sorted_ranks, i, gather_shifted(ranks, offset_pointer(keys, i), node.tag_bits))
    for i in range(node.size - 1):
        tag = get_tag(keys[i], node.tag_bits, workspace)
        weight, k = workspace.tag_weights[tag], tag >> MULTIPLICITY_BITS
        left_squares += weight * (2 * left[k] + weight)
        right_squares += weight * (weight - 2 * right[k])
        left_weight, right_weight = left_weight + weight, right_weight - weight
        left[k], right[k] = left[k] + weight, right[k] - weight
        score = left_squares / left_weight + right_squares / right_weight
        # One comparison rejects both an empty child and a position between equal ranks.
        validity = minimum(
            minimum(left_weight, right_weight), float(sorted_ranks[i + 1] - sorted_ranks[i])
        )
        workspace.scores[i] = where(validity > MIN_CHILD_WEIGHT, score, INVALID_SCORE)
        max_score = maximum(max_score, workspace.scores[i])
    return max_score
