"""The "extratrees" rule: random thresholds, scored for `WIDTH` features at once.

Each SIMD lane holds one feature and sums in the node's row order, so it rounds as ranger does.
"""

import numpy as np

from caretpy.methods.ranger.kernels.generator import draw_uniform
from caretpy.methods.ranger.kernels.layout import (
    NO_SPLIT,
    GrowthSettings,
    Node,
    Split,
    TrainingTable,
    Workspace,
)
from caretpy.methods.ranger.kernels.subsets import search_random_subsets
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, Vector, broadcast, gather, load, store, where
from caretpy.runtime.jit import jit_inline

# Offsets of the vectors in `Workspace.lane_results`.
_MINIMA, _MAXIMA, _SCORES, _VALUES = range(0, 4 * WIDTH, WIDTH)


@jit_inline
def find_random_split(
    table: TrainingTable, settings: GrowthSettings, work: Workspace, node: Node, state: Pointer
) -> Split:
    """Return the first split with the largest score."""
    best, results = Split(NO_SPLIT, 0, 0.0, False), work.lane_results
    candidate_count = settings.mtry + settings.forced_count
    for first in range(0, candidate_count, WIDTH):
        lane_count = min(WIDTH, candidate_count - first)
        _gather_values(table, work, node, load(work.candidates, first))
        store(results, _SCORES, broadcast(NO_SPLIT))
        for lane in range(lane_count):
            feature = work.candidates[first + lane] + 0
            low, high = results[_MINIMA + lane], results[_MAXIMA + lane]
            if table.is_unordered[feature]:
                results[_SCORES + lane], results[_VALUES + lane] = search_random_subsets(
                    table, settings, work, node, feature, state
                )
                low = high
            thresholds = offset_pointer(work.lane_thresholds, lane)
            _draw_thresholds(thresholds, settings.random_split_count, low, high, state)
        for i in range(settings.random_split_count):
            thresholds = load(work.lane_thresholds, i * WIDTH)
            scores = _score_thresholds(settings, work, node, thresholds)
            is_better = scores > load(results, _SCORES)
            store(results, _SCORES, where(is_better, scores, load(results, _SCORES)))
            store(results, _VALUES, where(is_better, thresholds, load(results, _VALUES)))
        for lane in range(lane_count):
            if results[_SCORES + lane] > best.score:
                feature = work.candidates[first + lane] + 0
                best = Split(results[_SCORES + lane], feature, results[_VALUES + lane], False)
    return best


@jit_inline
def _gather_values(table: TrainingTable, work: Workspace, node: Node, features: Vector) -> None:
    """Copy the node's values of `features` to `lane_values`, and record their ranges."""
    minima, maxima = broadcast(np.inf), broadcast(-np.inf)
    for i in range(node.length):
        row = offset_pointer(table.x, work.rows[node.start + i] * table.feature_count)
        values = gather(row, features)
        store(work.lane_values, i * WIDTH, values)
        minima = where(values < minima, values, minima)
        maxima = where(values > maxima, values, maxima)
    store(work.lane_results, _MINIMA, minima)
    store(work.lane_results, _MAXIMA, maxima)


@jit_inline
def _draw_thresholds(
    thresholds: Pointer, count: int, low: float, high: float, state: Pointer
) -> None:
    """Fill one lane in ascending order. A constant feature takes no draws and cannot split."""
    for i in range(count):
        threshold = high if low == high else draw_uniform(state) * (high - low) + low
        j = i
        while j and thresholds[(j - 1) * WIDTH] > threshold:
            thresholds[j * WIDTH] = thresholds[(j - 1) * WIDTH]
            j -= 1
        thresholds[j * WIDTH] = threshold


@jit_inline
def _score_thresholds(
    settings: GrowthSettings, work: Workspace, node: Node, thresholds: Vector
) -> Vector:
    zeros = right_sizes = left_squares = right_squares = broadcast(0.0)
    if node.present_count:
        for i in range(node.length):
            is_right = load(work.lane_values, i * WIDTH) > thresholds
            offset = work.labels[i] * WIDTH
            counts = where(is_right, broadcast(work.amounts[i]), zeros)
            store(work.lane_class_sizes, offset, load(work.lane_class_sizes, offset) + counts)
        for i in range(node.present_count):
            label = work.present_classes[i]
            right = load(work.lane_class_sizes, label * WIDTH)
            store(work.lane_class_sizes, label * WIDTH, zeros)
            left = broadcast(float(work.class_sizes[label])) - right
            right_sizes = right_sizes + right
            left_squares = left_squares + left * settings.class_weights[label] * left
            right_squares = right_squares + right * settings.class_weights[label] * right
    else:
        right_sums = zeros
        for i in range(node.length):
            is_right = load(work.lane_values, i * WIDTH) > thresholds
            right_sums = right_sums + where(is_right, broadcast(work.amounts[i]), zeros)
            right_sizes = right_sizes + where(is_right, broadcast(1.0), zeros)
        left_sums = broadcast(node.total) - right_sums
        left_squares, right_squares = left_sums * left_sums, right_sums * right_sums
    left_sizes = broadcast(float(node.size)) - right_sizes
    smaller_sizes = where(left_sizes < right_sizes, left_sizes, right_sizes)
    scores = left_squares / left_sizes + right_squares / right_sizes
    return where(smaller_sizes >= settings.min_bucket, scores, NO_SPLIT)
