"""Orthogonalization and knot scores that round as earth's do.

Terms that span the same space, such as a dummy variable and its complement, have equal gains, and
earth's rounding errors decide between them. Every sum here is sequential or a call of BLAS, as R's.
"""

import math

import numpy as np

from caretpy.methods.earth.kernels.knots import MIN_SQUARED_NORM, get_min_residual_fraction
from caretpy.numerics.linalg.blas import add_multiple, dot
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def sum_products(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@jit_kernel
def compute_sequential_mean(values: FloatArray) -> float:
    mean = 0.0
    for value in values:
        mean += value / len(values)
    return mean


@jit_kernel
def orthonormalize_column(
    column: FloatArray, basis: FloatArray, min_squared_norm: float
) -> tuple[float, float]:
    """Apply modified Gram-Schmidt to `column` in place; return the residual's SS and mean.

    A residual whose sum of squares is at most `min_squared_norm` becomes zero.
    """
    if len(basis) == 1:
        mean = compute_sequential_mean(column)
        for i in range(len(column)):
            column[i] -= mean
    else:
        for slot in range(len(basis)):
            add_multiple(-sum_products(basis[slot], column), basis[slot], column)
    squared_norm = sum_products(column, column)
    is_retained = squared_norm > min_squared_norm
    mean, norm = compute_sequential_mean(column), math.sqrt(squared_norm)
    for i in range(len(column)):
        column[i] = column[i] / norm if is_retained else 0.0
    return squared_norm, mean if is_retained else 0.0


@jit_kernel
def rescore_knots(
    order: IntArray,
    values: FloatArray,
    parent: FloatArray,
    knot_indices: IntArray,
    variances: FloatArray,
    basis: FloatArray,
    offsets: FloatArray,
    coordinates: FloatArray,
    responses: FloatArray,
    centered_responses: FloatArray,
    allows_linear: bool,
    max_gain: float,
) -> tuple[float, int, bool]:
    """Return the gain, knot index and mirror flag of the best term of one parent and feature.

    `offsets` holds the mean of each `basis` column before it was normalized, which earth subtracts
    from the normalized column. `coordinates` is by (column, response).
    """
    column_count, response_count = coordinates.shape
    linear = np.empty(len(parent))
    for index, row in enumerate(order):
        linear[row] = values[index] * parent[row]
    linear_norm, linear_offset = orthonormalize_column(linear, basis, MIN_SQUARED_NORM)
    has_linear = allows_linear and linear_norm > MIN_SQUARED_NORM
    width = column_count + has_linear
    targets, linear_gain = np.zeros((response_count, column_count + 1)), 0.0
    for response in range(response_count):
        for column in range(column_count):
            targets[response, column] = coordinates[column, response]
        if has_linear:
            targets[response, column_count] = sum_products(centered_responses[response], linear)
            linear_gain += sum_products(responses[response], linear) ** 2

    basis_row, slopes, projections = np.zeros(column_count + 1), np.zeros(width), np.zeros(width)
    response_slopes, response_products = np.zeros(response_count), np.zeros(response_count)
    best_gain, best_index, upper = linear_gain, 0, len(order) - 1
    for knot, knot_index in enumerate(knot_indices):
        while upper > knot_index:
            row, gap = order[upper], values[upper] - values[upper - 1]
            if parent[row] != 0:
                for column in range(column_count):
                    basis_row[column] = basis[column, row] - offsets[column]
                basis_row[column_count] = linear[row] - linear_offset
                add_multiple(parent[row], basis_row[:width], slopes)
            if gap != 0:
                add_multiple(gap, slopes, projections)
            for response in range(response_count):
                response_slopes[response] += centered_responses[response, row] * parent[row]
                response_products[response] += gap * response_slopes[response]
            upper -= 1
        residual_norm, hinge_gain = variances[knot] - dot(projections, projections), 0.0
        if residual_norm / variances[knot] > get_min_residual_fraction(width):
            for response in range(response_count):
                product = response_products[response] - dot(targets[response, :width], projections)
                hinge_gain += product * product / residual_norm
        if best_gain < linear_gain + hinge_gain < max_gain:
            best_gain, best_index = linear_gain + hinge_gain, knot_index
    return best_gain, best_index, has_linear
