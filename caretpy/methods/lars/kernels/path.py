"""The piecewise linear LARS path (Efron et al., 2004), computed from the Gram matrix.

The elastic net is the lasso on ``(X'X + penalty * I) / (1 + penalty)`` (Zou and Hastie, 2005), so
one kernel serves both. The Cholesky factor of the active columns is updated at each knot, and a
step costs O(active columns * columns), whatever the row count.
"""

import math
from typing import NamedTuple

import numpy as np

from caretpy.numerics.linalg.blas import add_multiple, dot
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel

LASSO, LAR, STEPWISE = range(3)
"""The path types."""

INACTIVE, ADDED, DROPPED, COLLINEAR = range(4)
"""A column's status. The last three are also the events that are recorded for a step."""


class PathProblem(NamedTuple):
    """The inputs of a path.

    Attributes:
        columns: The standardised predictors, by (column, row).
        gram: Their cross-products, or an empty matrix to compute only the rows that are needed.
        penalty: The quadratic penalty.
        min_step: Shorter step lengths are ignored.
        tie_tolerance: Columns this close to the largest absolute correlation enter together.
        min_pivot: A column with no larger squared residual norm is collinear.
        min_correlation: The path ends when the largest absolute correlation is below this.
    """

    columns: FloatArray
    gram: FloatArray
    penalty: float
    path_type: int
    min_step: float
    tie_tolerance: float
    min_pivot: float
    min_correlation: float


class PathState(NamedTuple):
    """The state between steps. The first three arrays have an element for each column.

    The others have one for each position in the active set: its column index, the sign of its
    correlation, its row of the penalised Gram matrix, and its row of the lower Cholesky factor.
    """

    coefficients: FloatArray
    correlations: FloatArray
    status: IntArray
    active: IntArray
    signs: FloatArray
    gram_rows: FloatArray
    cholesky: FloatArray


def build_initial_state(correlations: FloatArray, max_active_count: int) -> PathState:
    column_count = len(correlations)
    return PathState(
        np.zeros(column_count),
        correlations.copy(),
        np.full(column_count, INACTIVE),
        np.zeros(max_active_count, np.int64),
        np.zeros(max_active_count),
        np.empty((max_active_count, column_count)),
        np.empty((max_active_count, max_active_count)),
    )


@jit_kernel
def _solve_lower(cholesky: FloatArray, vector: FloatArray, size: int) -> None:
    for i in range(size):
        vector[i] = (vector[i] - dot(vector[:i], cholesky[i])) / cholesky[i, i]


@jit_kernel
def _add_column(problem: PathProblem, state: PathState, column: int, position: int) -> bool:
    """Append `column` to the active set, unless it is collinear. Return whether it was added."""
    if position == len(state.active):
        return False
    row, factor_row = state.gram_rows[position], state.cholesky[position]
    for j in range(len(row)):
        product = (
            problem.gram[column, j]
            if len(problem.gram)
            else dot(problem.columns[column], problem.columns[j])
        )
        row[j] = (product + problem.penalty * (j == column)) / (1 + problem.penalty)
    for i in range(position):
        factor_row[i] = row[state.active[i]]
    _solve_lower(state.cholesky, factor_row, position)
    pivot = row[column] - dot(factor_row[:position], factor_row)
    factor_row[position] = math.sqrt(max(pivot, 0.0))
    state.active[position] = column
    state.signs[position] = math.copysign(1.0, state.correlations[column])
    return pivot > problem.min_pivot or position == 0


@jit_kernel
def _remove_column(state: PathState, position: int, active_count: int) -> None:
    """Delete `position` from the active set, and restore the factor by Givens rotations."""
    cholesky = state.cholesky
    cosines, sines = np.empty(active_count), np.empty(active_count)
    for i in range(position, active_count - 1):
        state.active[i], state.signs[i] = state.active[i + 1], state.signs[i + 1]
        source, target = state.gram_rows[i + 1], state.gram_rows[i]
        for j in range(len(source)):
            target[j] = source[j]
        source, target = cholesky[i + 1], cholesky[i]
        for j in range(position):
            target[j] = source[j]
        carry = source[position]
        for j in range(position, i):
            target[j] = cosines[j] * carry + sines[j] * source[j + 1]
            carry = cosines[j] * source[j + 1] - sines[j] * carry
        target[i] = math.hypot(carry, source[i + 1])
        cosines[i], sines[i] = carry / target[i], source[i + 1] / target[i]


@jit_kernel
def _compute_direction(state: PathState, direction: FloatArray, slopes: FloatArray) -> float:
    """Fill the unit equiangular `direction`, and the rate at which each correlation decreases.

    Return that rate for the active columns.
    """
    size = len(direction)
    for i in range(size):
        direction[i] = state.signs[i]
    _solve_lower(state.cholesky, direction, size)
    active_slope = 1 / math.sqrt(dot(direction, direction))
    for i in range(size - 1, -1, -1):
        direction[i] /= state.cholesky[i, i]
        add_multiple(-direction[i], state.cholesky[i, :i], direction)
    slopes[:] = 0.0
    for i in range(size):
        direction[i] *= active_slope
        add_multiple(direction[i], state.gram_rows[i], slopes)
    return active_slope


@jit_kernel
def _find_entry_step(
    state: PathState, slopes: FloatArray, active_slope: float, correlation: float, min_step: float
) -> float:
    """Return the step length at which an inactive column's correlation equals the active ones'."""
    step_length = math.inf
    for j in range(len(slopes)):
        if state.status[j] in (INACTIVE, DROPPED):
            for sign in (-1.0, 1.0):
                gap = correlation + sign * state.correlations[j]
                candidate_length = gap / (active_slope + sign * slopes[j])
                if min_step < candidate_length < step_length:
                    step_length = candidate_length
    return step_length


@jit_kernel
def advance_path(
    problem: PathProblem,
    state: PathState,
    knots: FloatArray,
    max_correlations: FloatArray,
    events: np.ndarray,
) -> int:
    """Take up to ``len(knots)`` steps, and return how many were taken.

    For each step, fill the coefficients at its end, the largest absolute correlation at its start,
    and each column's event. `events` must be `INACTIVE` on entry.
    """
    status, active, coefficients = state.status, state.active, state.coefficients
    column_count, active_count, collinear_count = len(status), 0, 0
    slopes, buffer = np.empty(column_count), np.empty(len(active))
    for j in range(column_count):
        active_count += status[j] == ADDED
        collinear_count += status[j] == COLLINEAR
    for step in range(len(knots)):
        correlation, has_dropped = 0.0, False
        for j in range(column_count):
            if status[j] in (INACTIVE, DROPPED):
                correlation = max(correlation, abs(state.correlations[j]))
                has_dropped |= status[j] == DROPPED
        if active_count == len(active) or correlation <= problem.min_correlation:
            return step
        min_entry_correlation = math.inf if has_dropped else correlation - problem.tie_tolerance
        for j in range(column_count):
            if status[j] == DROPPED:
                status[j], events[step, j] = INACTIVE, DROPPED
            elif status[j] == INACTIVE and abs(state.correlations[j]) >= min_entry_correlation:
                is_added = _add_column(problem, state, j, active_count)
                status[j] = events[step, j] = ADDED if is_added else COLLINEAR
                active_count += is_added
                collinear_count += not is_added

        direction = buffer[:active_count]
        active_slope = _compute_direction(state, direction, slopes)
        step_length = correlation / active_slope
        if problem.path_type == STEPWISE:
            state.signs[:] = 0.0  # the least-squares step leaves the active columns uncorrelated
        elif active_count < min(len(active), column_count - collinear_count):
            entry_step = _find_entry_step(
                state, slopes, active_slope, correlation, problem.min_step
            )
            step_length = min(step_length, entry_step)
        drop_step = math.inf
        for i in range(active_count if problem.path_type == LASSO else 0):
            zero_crossing = -coefficients[active[i]] / direction[i]
            if problem.min_step < zero_crossing < step_length:
                step_length = drop_step = zero_crossing

        add_multiple(-step_length, slopes, state.correlations)
        for i in range(active_count - 1, -1, -1):
            j = active[i]
            if drop_step < math.inf and -coefficients[j] / direction[i] == drop_step:
                coefficients[j], status[j] = 0.0, DROPPED
                _remove_column(state, i, active_count)
                active_count -= 1
            else:
                coefficients[j] += step_length * direction[i]
        max_correlations[step] = correlation
        for j in range(column_count):
            knots[step, j] = coefficients[j]
    return len(knots)
