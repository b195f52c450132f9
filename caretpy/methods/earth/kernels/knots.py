"""Incremental scoring of every knot of one parent term.

A knot is an index into a feature's sorted values. Its hinge is ``parent * max(x - cut, 0)``, and
the hinge at index 0 stands for the linear term. `KnotTable.moments` holds inner products of each
hinge after projecting out the basis, so a new basis column costs one pass over the rows, whatever
the number of terms.
"""

from typing import NamedTuple

import numpy as np

from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

MIN_SQUARED_NORM = 0.01
"""earth treats a column whose squared residual norm is at most this as dependent, at any scale."""

_ROUNDING_FRACTION = 1e-13  # a smaller fraction of a squared norm is cancellation error
_ACCURATE_FRACTION = 1e-6  # a larger fraction of a squared norm has about 9 accurate digits
_WEIGHTED_MIN_FRACTION = 1e-11
_WEIGHTED_MIN_IMPROVEMENT = 1e-10
_SELF, _LINEAR, _RESPONSES = range(3)


class SortedFeatures(NamedTuple):
    """Each feature's stable sort `order` and its sorted `values`, both by (feature, index)."""

    order: IntArray
    values: FloatArray


class KnotTable(NamedTuple):
    """The candidate knots of one parent, by feature, in descending order.

    Attributes:
        counts: The number of knots. The entry after the last knot is the linear term.
        indices: Each knot's index in the sorted feature.
        squared_norms: Each hinge's squared norm; centered first, unless there are case weights.
        moments: By (feature, partner, knot), the product of the residual hinge with itself, with
            the linear term, and with each response.
    """

    counts: IntArray
    indices: IntArray
    squared_norms: FloatArray
    moments: FloatArray


@jit_kernel
def sort_by_ranks(ranks: IntArray, rank_count: int) -> IntArray:
    """Return the stable sort order of each row of `ranks`, by counting sort."""
    order = np.empty(ranks.shape, np.int64)
    for feature in range(len(ranks)):
        offsets = np.zeros(rank_count + 1, np.int64)
        for rank in ranks[feature]:
            offsets[rank + 1] += 1
        for rank in range(rank_count):
            offsets[rank + 1] += offsets[rank]
        for row, rank in enumerate(ranks[feature]):
            order[feature, offsets[rank]] = row
            offsets[rank] += 1
    return order


@jit_inline
def get_min_residual_fraction(column_count: int) -> float:
    """Return the fraction of its variance that a hinge must retain after projection."""
    return 0.01 if column_count < 15 else 1e-5


@jit_internal
def _list_knots(
    order: IntArray,
    values: FloatArray,
    parent: FloatArray,
    spans: tuple[int, int, int],
    is_weighted: bool,
    indices: IntArray,
    squared_norms: FloatArray,
) -> int:
    """Fill `indices` and `squared_norms` for one feature, and return the number of knots.

    Without weights, only rows at which the variance is positive count towards the span. Among
    tied maxima its sign is rounding error, so the recurrence has earth's order of operations.
    """
    countdown, min_span, end_span = spans
    row_count, count = len(order), 0
    total = squares = moment = square_moment = hinge_total = squared_norm = 0.0
    for index in range(row_count - 2, end_span - 1, -1):
        factor, upper, cut = parent[order[index + 1]], values[index + 1], values[index]
        gap = upper - cut
        squares += factor * factor
        if is_weighted:
            squared_norm += gap * (2 * square_moment + gap * squares)
            square_moment += gap * squares
        else:
            total += factor
            moment += factor * upper
            square_moment += factor * factor * upper
            previous_total, hinge_total = hinge_total, moment - total * cut
            squared_norm += (
                gap * (2 * square_moment - squares * (cut + upper))
                + (previous_total * previous_total - hinge_total * hinge_total) / row_count
            )
        countdown -= (factor > 0) & (is_weighted | (squared_norm > 0))
        if countdown == 0:
            indices[count], squared_norms[count] = index, squared_norm
            count, countdown = count + 1, min_span
    return count


@jit_internal
def _multiply_hinges(
    order: IntArray, values: FloatArray, vectors: FloatArray, products: FloatArray
) -> None:
    """Set ``products[i]`` to ``max(x - values[i], 0) @ vectors``, for two-column `vectors`."""
    first_slope = second_slope = first = second = 0.0
    for offset in range(1, len(order)):
        upper = np.uint64(len(order) - offset)  # unsigned indices skip the wraparound check
        index, row = upper - np.uint64(1), np.uint64(order[upper])
        gap = values[upper] - values[index]
        first_slope += vectors[row, 0]
        second_slope += vectors[row, 1]
        first += gap * first_slope
        second += gap * second_slope
        products[index, 0], products[index, 1] = first, second


@jit_kernel
def fill_knot_table(
    table: KnotTable,
    features: SortedFeatures,
    parent: FloatArray,
    is_allowed: BoolArray,
    intercept: FloatArray,
    responses: FloatArray,
    spans: tuple[int, int, int],
    is_weighted: bool,
) -> None:
    """Fill the zeroed `table` for a basis of the unit `intercept`, given centered `responses`."""
    row_count = len(parent)
    vectors, products = np.empty((row_count, 2)), np.empty((row_count, 2))
    for feature in range(len(is_allowed)):
        if not is_allowed[feature]:
            continue
        order, values = features.order[feature], features.values[feature]
        indices, norms = table.indices[feature], table.squared_norms[feature]
        moments = table.moments[feature]
        count = _list_knots(order, values, parent, spans, is_weighted, indices, norms)
        table.counts[feature] = count
        for index, row in enumerate(order):
            vectors[row, 0] = parent[row] * parent[row] * (values[index] - values[0])
            vectors[row, 1] = parent[row] * intercept[row]
        _multiply_hinges(order, values, vectors, products)
        norms[count] = products[0, 0]
        for knot in range(count + 1):
            projection = products[indices[knot], 1]
            moments[_SELF, knot] = norms[knot] - is_weighted * projection * projection
            moments[_LINEAR, knot] = products[indices[knot], 0] - projection * products[0, 1]
        for response in range(len(responses)):
            for row in range(row_count):
                vectors[row, 0] = parent[row] * responses[response, row]
            _multiply_hinges(order, values, vectors, products)
            for knot in range(count + 1):
                moments[_RESPONSES + response, knot] = products[indices[knot], 0]


@jit_kernel
def project_out_columns(
    table: KnotTable,
    features: SortedFeatures,
    parent: FloatArray,
    is_allowed: BoolArray,
    columns: FloatArray,
    coordinates: FloatArray,
) -> None:
    """Update `table` for an even number of orthonormal (or zero) `columns`.

    `coordinates` holds their products with the responses, by (column, response).
    """
    vectors, products = np.empty((len(parent), 2)), np.empty((len(parent), 2))
    for column in range(0, len(columns), 2):
        for row in range(len(parent)):
            vectors[row, 0] = parent[row] * columns[column, row]
            vectors[row, 1] = parent[row] * columns[column + 1, row]
        for feature in range(len(is_allowed)):
            if not is_allowed[feature]:
                continue
            _multiply_hinges(features.order[feature], features.values[feature], vectors, products)
            indices, moments = table.indices[feature], table.moments[feature]
            for knot in range(table.counts[feature] + 1):
                first, second = products[indices[knot], 0], products[indices[knot], 1]
                moments[_SELF, knot] -= first * first + second * second
                moments[_LINEAR, knot] -= first * products[0, 0] + second * products[0, 1]
                for response in range(coordinates.shape[1]):
                    moments[_RESPONSES + response, knot] -= (
                        first * coordinates[column, response]
                        + second * coordinates[column + 1, response]
                    )


@jit_kernel
def score_knots(
    table: KnotTable,
    features: SortedFeatures,
    is_allowed: BoolArray,
    sole_feature: int,
    column_count: int,
    max_gain: float,
    is_weighted: bool,
    scores: FloatArray,
) -> None:
    """Write each feature's (gain, knot index, has mirror, runner-up gain) into `scores`.

    The gain is the reduction in RSS. The runner-up is the best term with another cut, or NaN if
    cancellation makes the scores unreliable. `sole_feature` gets no linear term.
    """
    slopes = np.empty(table.moments.shape[1] - _RESPONSES)
    for feature in range(len(is_allowed)):
        if not is_allowed[feature]:
            continue
        count, moments = table.counts[feature], table.moments[feature]
        norms = table.squared_norms[feature]
        linear_norm = moments[_LINEAR, count]
        if is_weighted:
            has_linear = linear_norm > _WEIGHTED_MIN_FRACTION * norms[count]
        else:
            has_linear = linear_norm > max(MIN_SQUARED_NORM, _ROUNDING_FRACTION * norms[count])
        has_linear &= feature != sole_feature
        inverse_norm, linear_gain = 1 / linear_norm if has_linear else 0.0, 0.0
        for response in range(len(slopes)):
            slopes[response] = moments[_RESPONSES + response, count] * inverse_norm
            linear_gain += slopes[response] * moments[_RESPONSES + response, count]
        min_fraction = get_min_residual_fraction(column_count + has_linear)
        if is_weighted:
            min_fraction = _WEIGHTED_MIN_FRACTION
        best_gain, best_index, best_cut, runner_up = linear_gain, 0, np.nan, -1.0
        for knot in range(count):
            overlap = moments[_LINEAR, knot]
            residual_norm = moments[_SELF, knot] - overlap * overlap * inverse_norm
            if residual_norm <= min_fraction * norms[knot]:
                continue
            explained = 0.0
            for response in range(len(slopes)):
                explained += (
                    moments[_RESPONSES + response, knot] - overlap * slopes[response]
                ) ** 2
            gain = linear_gain + explained / residual_norm
            index = table.indices[feature, knot]
            if is_weighted:
                if gain > best_gain + _WEIGHTED_MIN_IMPROVEMENT * (1 + best_gain):
                    best_gain, best_index = gain, index
            elif runner_up < gain < max_gain:
                cut = features.values[feature, index]
                if cut != best_cut:
                    runner_up = min(gain, best_gain)
                if gain > best_gain:
                    best_gain, best_index, best_cut = gain, index, cut
        if has_linear and not is_weighted and linear_norm < _ACCURATE_FRACTION * norms[count]:
            runner_up = np.nan
        scores[feature, 0], scores[feature, 1] = best_gain, best_index
        scores[feature, 2] = feature != sole_feature if is_weighted else has_linear
        scores[feature, 3] = runner_up
