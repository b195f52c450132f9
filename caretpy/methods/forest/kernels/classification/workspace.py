"""The class labels, class weights and buffers that classification trees are grown with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.features import Int32Array, RankedFeatures
from caretpy.methods.forest.kernels.layout import TreeParameters, get_row_capacity
from caretpy.methods.forest.kernels.partition import MULTIPLICITY_MASK
from caretpy.numerics.allocation import allocate_aligned
from caretpy.numerics.simd.vector import WIDTH
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray, IntArray

MAX_SCREENED_CLASSES = 48
"""With more classes in a node, exact scoring is faster than screening."""

MAX_BIN_COUNT = 1024
PREFIX_PADDING = MAX_SCREENED_CLASSES * WIDTH
_WEIGHT_LIMITS = 1e-3, 1e3  # minimum and ratio within which the screening error bound holds
_UNIT_WEIGHT_TOLERANCE = MACHINE_EPSILON


class ClassificationWorkspace(NamedTuple):
    """The outcome and the buffers of classification.

    A *local class* is an index into the classes that are present in the current node.

    Attributes:
        labels, rows_by_class: The class of each row, and the rows sorted by class.
        class_weights, float32_weights: Per class, the weight of one draw.
        min_class_weight: The smallest positive weight, or 0 to disable count-based scores.
        is_weighted: Whether any weight differs from 1 by more than rounding.
        needs_exact_gains: Whether importance is reported and R's sums are subject to rounding,
            which then decides the order of tied importances.
        tags: Per row, its class and its multiplicity in the current tree.
        tag_weights: Per tag, the class weight added up multiplicity times, as R computes it.
        order_features: Per node, the feature by which R has sorted its rows, or `feature_count` for
            the original order.
        ordered_keys: The current node's keys in that order.
        root_totals, class_totals, left_totals, right_totals: Per class, the total weight in the
            sample, in the current node, and in its two children.
        present_classes, draw_counts: Per local class, its class (ascending) and its draw count.
        cumulative_counts: Per class, ``draws << 32 | rows`` in the node up to and including it.
        class_pairs: Per pair of local classes, their two tags and their two draw counts, each
            packed into one int32.
        histogram: Draw counts by class and rank; all zero between uses.
        buffer: Three temporary integers per row.
        prefix_counts, approximate_scores: The output of `screening`. The former starts with
            `PREFIX_PADDING` zeros.
        scores: The exact score of each split of one feature.
    """

    class_count: int
    labels: Int32Array
    rows_by_class: IntArray
    class_weights: FloatArray
    min_class_weight: float
    is_weighted: bool
    needs_exact_gains: bool
    tags: Int32Array
    tag_weights: FloatArray
    order_features: IntArray
    ordered_keys: Int32Array
    root_totals: FloatArray
    class_totals: FloatArray
    left_totals: FloatArray
    right_totals: FloatArray
    present_classes: Int32Array
    draw_counts: Int32Array
    cumulative_counts: IntArray
    float32_weights: NDArray[np.float32]
    class_pairs: Int32Array
    histogram: Int32Array
    buffer: Int32Array
    prefix_counts: Int32Array
    approximate_scores: NDArray[np.float32]
    scores: FloatArray


def allocate_classification_workspace(
    features: RankedFeatures, parameters: TreeParameters, labels: IntArray,
    class_weights: FloatArray, reports_oob: bool,
) -> ClassificationWorkspace:  # fmt: skip
    class_count, positive_weights = len(class_weights), class_weights[class_weights > 0]
    min_weight, capacity = positive_weights.min(), get_row_capacity(features)
    is_within_limits = (
        _WEIGHT_LIMITS[0] <= min_weight and positive_weights.max() <= _WEIGHT_LIMITS[1] * min_weight
    )
    is_weighted = bool(np.abs(positive_weights - 1).max() > _UNIT_WEIGHT_TOLERANCE)
    prefix_counts = allocate_aligned(
        PREFIX_PADDING + min(class_count, MAX_SCREENED_CLASSES) * capacity, np.int32
    )
    prefix_counts[:PREFIX_PADDING] = 0
    return ClassificationWorkspace(
        class_count=class_count,
        labels=labels.astype(np.int32),
        rows_by_class=labels.astype(np.min_scalar_type(class_count)).argsort(kind="stable"),
        class_weights=class_weights,
        min_class_weight=float(min_weight * is_within_limits),
        is_weighted=is_weighted,
        needs_exact_gains=reports_oob and bool((positive_weights != 1).any()),
        tags=np.zeros(features.row_count + 1, np.int32),
        tag_weights=np.outer(class_weights, np.arange(MULTIPLICITY_MASK + 1) > 0).cumsum(axis=1),
        order_features=np.full(parameters.max_node_count, features.feature_count, np.int64),
        ordered_keys=np.empty(capacity, np.int32),
        root_totals=np.empty(class_count),
        class_totals=np.empty(class_count),
        left_totals=np.empty(class_count),
        right_totals=np.empty(class_count),
        present_classes=np.zeros(class_count + 1, np.int32),
        draw_counts=np.zeros(class_count + 1, np.int32),
        cumulative_counts=np.empty(class_count, np.int64),
        float32_weights=(class_weights * is_within_limits).astype(np.float32),
        class_pairs=np.empty(class_count + 1, np.int32),
        histogram=np.zeros(class_count * min(capacity, MAX_BIN_COUNT), np.int32),
        buffer=allocate_aligned(3 * capacity, np.int32),
        prefix_counts=prefix_counts,
        approximate_scores=allocate_aligned(capacity, np.float32),
        scores=allocate_aligned(capacity, np.float64),
    )
