"""Areas under ROC and precision-recall curves, for all candidates at once.

Each sum runs in the order of the R package that caret calls, because its last bit breaks ties.
"""

import numpy as np

from caretpy.metrics.versions import uses_yardstick
from caretpy.rcompat.extended import add_extended, to_double
from caretpy.rcompat.factors import MISSING
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel


def compute_roc_areas(scores: FloatArray, obs: IntArray, event: int) -> FloatArray:
    """Return yardstick's ROC area for each row of `scores`, which are high for class `event`."""
    masks = obs == event, (obs != event) & (obs != MISSING)
    return integrate_sorted_roc(*(np.sort(scores.compress(mask, axis=1)) for mask in masks))


@jit_kernel
def integrate_sorted_roc(event_scores: FloatArray, other_scores: FloatArray) -> FloatArray:
    """Merge each pair of ascending rows, adding a trapezoid per distinct non-event score.

    NaN, which sorts last, is skipped.
    """
    areas = np.empty(len(event_scores))
    for m in range(len(areas)):
        events, others = event_scores[m], other_scores[m]
        event_count, other_count = _count_before_nan(events), _count_before_nan(others)
        area, specificity, i = (0.0, 0.0), 0.0, 0
        for j in range(other_count):
            threshold = others[j]
            if j + 1 < other_count and others[j + 1] == threshold:
                continue
            while i < event_count and events[i] < threshold:
                i += 1
            sensitivity = (event_count - i) / event_count
            while i < event_count and events[i] == threshold:
                i += 1
            height = (sensitivity + (event_count - i) / event_count) / 2
            next_specificity = 1 - (other_count - j - 1) / other_count
            area = add_extended(area, (height * (next_specificity - specificity), 0.0))
            specificity = next_specificity
        areas[m] = to_double(area) if event_count and other_count else np.nan
    return areas


@jit_internal
def _count_before_nan(sorted_values: FloatArray) -> int:
    count = len(sorted_values)
    while count and np.isnan(sorted_values[count - 1]):
        count -= 1
    return count


def compute_proc_areas(scores: FloatArray, obs: IntArray, event: int) -> FloatArray:
    """Return `compute_roc_areas` as pROC rounds them, which caret used up to 7.0-1."""
    order = np.argsort(-scores, axis=1)
    is_event = np.where(obs == MISSING, np.nan, obs == event)
    return _integrate_proc(np.take_along_axis(scores, order, axis=1), is_event[order])


@jit_kernel
def _integrate_proc(scores: FloatArray, is_event: FloatArray) -> FloatArray:
    """Add one trapezoid per distinct score, in descending order."""
    areas = np.empty(len(scores))
    for m in range(len(scores)):
        event_count = other_count = 0.0
        for i in range(scores.shape[1]):
            if np.isfinite(scores[m, i] + is_event[m, i]):
                event_count += is_event[m, i]
                other_count += 1 - is_event[m, i]
        area, true_positives, true_negatives = (0.0, 0.0), 0.0, other_count
        sensitivity, specificity = 0.0, 1.0
        for i in range(scores.shape[1]):
            if np.isfinite(scores[m, i] + is_event[m, i]):
                true_positives += is_event[m, i]
                true_negatives -= 1 - is_event[m, i]
            if i + 1 == scores.shape[1] or scores[m, i + 1] != scores[m, i]:
                height = (true_negatives / other_count + specificity) / 2
                area = add_extended(
                    area, (height * (true_positives / event_count - sensitivity), 0.0)
                )
                sensitivity, specificity = (
                    true_positives / event_count,
                    true_negatives / other_count,
                )
        areas[m] = to_double(area)
    return areas


def compute_pr_areas(scores: FloatArray, obs: IntArray, event: int) -> FloatArray:
    """Return the area under the precision-recall curve of class `event` for each row of `scores`.

    The curve starts at recall 0 and precision 1, and skips missing values. Up to caret 7.0-1 it
    started at the highest score, and was undefined with a missing value or with only events.
    """
    known, from_zero_recall = obs != MISSING, uses_yardstick()
    scores, is_event = scores.compress(known, axis=1), obs[known] == event
    order = np.argsort(-scores, axis=1)
    sorted_scores = np.take_along_axis(scores, order, axis=1)
    areas = _integrate_pr(sorted_scores, is_event[order], from_zero_recall)
    if from_zero_recall:
        return areas
    return np.where(np.isnan(scores).any(axis=1) | ~known.all() | is_event.all(), np.nan, areas)


@jit_kernel
def _integrate_pr(scores: FloatArray, is_event: BoolArray, from_zero_recall: bool) -> FloatArray:
    areas = np.empty(len(scores))
    for m in range(len(scores)):
        row_count, event_count = _count_before_nan(scores[m]), 0
        for i in range(row_count):
            event_count += is_event[m, i]
        area, true_positives, recall, precision = (0.0, 0.0), 0.0, 0.0, 1.0
        has_started = from_zero_recall
        for i in range(row_count):
            true_positives += is_event[m, i]
            if i + 1 == row_count or scores[m, i + 1] != scores[m, i]:
                next_precision, next_recall = true_positives / (i + 1), true_positives / event_count
                if has_started:
                    height = (precision + next_precision) / 2
                    area = add_extended(area, (height * (next_recall - recall), 0.0))
                recall, precision, has_started = next_recall, next_precision, True
        areas[m] = to_double(area) if event_count else np.nan
    return areas
