"""Coordinate descent on one penalised weighted least-squares problem, and its data structures.

Internal kernels receive `Problem` and `Workspace` with each array replaced by a pointer, which
greatly reduces compilation time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from caretpy.numerics.allocation import STRIDE
from caretpy.numerics.linalg.products import add_multiple, compute_cross_products, dot
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_sum
from caretpy.numerics.simd.vector import WIDTH, broadcast, fma, load, store
from caretpy.runtime.arrays import BoolScalar, FloatArray, IntArray, IntScalar
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

TRACKED_ITERATIONS = 8
"""The number of IRLS iterations per lambda whose pass counts are recorded separately."""
_NOT_COMPUTED = -1.0  # sentinel for a curvature that is computed on demand


class Problem(NamedTuple):
    """Standardised data with `p` columns and `n_rows` rows, padded to `n` with zero-weight rows.

    Attributes:
        x: The transposed design matrix, with a last row of ones for the intercept.
        y: Shape ``(n_outcomes, n)``: one response, or one indicator per class if multinomial.
        weights: Row weights that sum to 1.
        gram, covariance: The weighted Gram matrix, and whether it is precomputed. That requires
            constant weights.
        penalty, lower, upper: Per column, the penalty factor and the coefficient's bounds.
        null_loss: Half the null deviance.
        threshold: The convergence threshold on the change in the objective.
        uses_screening: Whether passes are restricted to the strong set.
        can_stall: Whether a bound of 0 can keep the solution constant between lambdas. The last
            bit of the deviance then decides whether the path stops early.
    """

    p: int
    n: int
    n_rows: int
    n_outcomes: int
    x: FloatArray
    y: FloatArray
    weights: FloatArray
    gram: FloatArray
    covariance: bool
    penalty: FloatArray
    lower: FloatArray
    upper: FloatArray
    alpha: float
    null_loss: float
    threshold: float
    maxit: int
    intercept: bool
    uses_screening: bool
    can_stall: bool


_INTEGER_FIELDS = (
    "solution_count",
    "pass_count",
    "strong_count",
    "active_count",
    "gram_width",
    "is_warm",
    "is_saturated",
    "status",
)
SOLVER_STATE = np.dtype(
    [*((name, np.int64) for name in _INTEGER_FIELDS), ("deviance_ratio", np.float64)]
)


class Workspace(NamedTuple):
    """The solver's state, which warm-starts each lambda from the previous one.

    Attributes:
        beta: One row of coefficients per row of `y`, with the intercept last.
        previous_beta: The current row of `beta` before the latest IRLS iteration.
        strong_set, is_strong: The columns that passed screening, as sorted indices and a mask.
        active_set, is_active: The ever-active columns, in order of entry and as a mask.
        abs_gradients: Each column's absolute gradient at its last screening.
        residuals: One row of weighted residuals per row of `y`.
        gram, gradients, gram_indices: For covariance updates, with column k at
            ``gram_indices[k]``. They replace `residuals` while ``state.gram_width`` is not 0.
        working_weights, curvature: The IRLS weights, and each column's weighted sum of squares.
        fitted, odds_sums: Probabilities if binomial; if multinomial, odds and their row sums.
        previous_pass_counts: The passes at the previous lambda, by (class, IRLS iteration).
        block_buffer: Scratch buffer for two blocks of rows.
        state: A `SOLVER_STATE` record.
    """

    beta: FloatArray
    previous_beta: FloatArray
    strong_set: IntArray
    is_strong: IntArray
    active_set: IntArray
    is_active: IntArray
    abs_gradients: FloatArray
    residuals: FloatArray
    gram: FloatArray
    gradients: FloatArray
    gram_indices: IntArray
    working_weights: FloatArray
    curvature: FloatArray
    fitted: FloatArray
    odds_sums: FloatArray
    previous_pass_counts: IntArray
    block_buffer: FloatArray
    state: Any


@jit_kernel
def sum_like_glmnet(values: FloatArray) -> float:
    return sum_in_four_lanes(get_data_pointer(values), len(values))


@jit_internal
def sum_in_four_lanes(values: Pointer, n: int) -> float:
    """Sum `n` values in the order of glmnet's SIMD reduction.

    With balanced classes and no active column, the intercept equals this sum's rounding error,
    whose sign determines every predicted class.
    """
    a = b = c = d = 0.0
    for i in range(0, n - 3, 4):
        a, b, c, d = a + values[i], b + values[i + 1], c + values[i + 2], d + values[i + 3]
    a, b = a + c, b + d
    if n % 4 >= 2:
        a, b = a + values[n - n % 4], b + values[n - n % 4 + 1]
    return a + b + (values[n - 1] if n % 2 else 0.0)


@jit_internal
def run_coordinate_descent(
    problem: Problem,
    workspace: Workspace,
    row: IntScalar,
    lambda_value: float,
    full_pass: BoolScalar,
) -> bool:
    """Minimise over ``beta[row]`` at `lambda_value`; return False if `maxit` is exceeded.

    A full pass over the strong set alternates with passes over the active set until convergence.
    With covariance updates, a coordinate costs one operation per column instead of two per row.
    """
    state = workspace.state
    while True:
        state.pass_count += 1
        columns, count = (
            (workspace.strong_set, state.strong_count)
            if full_pass
            else (workspace.active_set, state.active_count)
        )
        converged = (
            _run_pass(problem, workspace, row, lambda_value, columns, count) < problem.threshold
        )
        if full_pass if converged else state.pass_count > problem.maxit:
            return converged
        full_pass = converged


@jit_inline
def _run_pass(
    problem: Problem,
    workspace: Workspace,
    row: IntScalar,
    lambda_value: float,
    columns: Pointer,
    count: int,
) -> float:
    """Update `count` `columns`, then the intercept; return the largest weighted squared step."""
    p, n, state, curvature = problem.p, problem.n, workspace.state, workspace.curvature
    beta, residual = (
        offset_pointer(workspace.beta, row * (p + 1)),
        offset_pointer(workspace.residuals, row * n),
    )
    max_change, step, column = 0.0, 0.0, problem.x
    for index in range(count + problem.intercept):
        k = columns[index] if index < count else p
        previous_column, column, old_coefficient = column, offset_pointer(problem.x, k * n), beta[k]
        if state.gram_width:
            gradient = workspace.gradients[workspace.gram_indices[k]]
        elif step:
            gradient, squares = _update_residuals(
                workspace.working_weights, previous_column, step, residual, column, n
            )
            curvature[k] = squares if curvature[k] == _NOT_COMPUTED else curvature[k]
        else:
            gradient = dot(column, residual, n)
        if k == p:
            gradient = gradient if state.gram_width else sum_in_four_lanes(residual, problem.n_rows)
            step = gradient / curvature[k]
            beta[k] += step
        elif old_coefficient or abs(gradient) > problem.penalty[k] * (lambda_value * problem.alpha):
            if curvature[k] == _NOT_COMPUTED:
                curvature[k] = _sum_weighted_squares(column, workspace.working_weights, n)
            beta[k] = _solve_coordinate(
                problem, k, gradient + old_coefficient * curvature[k], curvature[k], lambda_value
            )
            step = beta[k] - old_coefficient
        else:
            step = 0.0
        if step == 0:
            continue
        if k < p and not workspace.is_active[k]:
            workspace.is_active[k], workspace.active_set[state.active_count] = 1, k
            state.active_count += 1
        max_change = max(max_change, curvature[k] * step * step)
        state.deviance_ratio += step * (2 * gradient - step * curvature[k])
        if state.gram_width:
            products = offset_pointer(workspace.gram, workspace.gram_indices[k] * state.gram_width)
            add_multiple(-step, products, workspace.gradients, state.gram_width)
    if step and not state.gram_width:
        _update_residuals(workspace.working_weights, column, step, residual, column, n)
    return max_change


@jit_inline
def _update_residuals(
    weights: Pointer, column: Pointer, step: float, residual: Pointer, next_column: Pointer, n: int
) -> tuple[float, float]:
    """Update the residuals; return the gradient and curvature of `next_column` from that loop."""
    gradient = squares = broadcast(0.0)
    for i in range(0, n, WIDTH):
        weight, value = load(weights, i), load(next_column, i)
        new_residual = load(residual, i) - weight * load(column, i) * step
        store(residual, i, new_residual)
        gradient, squares = (
            fma(new_residual, value, gradient),
            fma(weight * value, value, squares),
        )
    return reduce_sum(gradient), reduce_sum(squares)


@jit_inline
def _solve_coordinate(
    problem: Problem, k: int, partial_covariance: float, curvature: float, lambda_value: float
) -> float:
    """Return the soft-thresholded, bounded minimiser for column `k`, with the others fixed."""
    lasso, ridge = lambda_value * problem.alpha, lambda_value * (1 - problem.alpha)
    soft_thresholded = math.copysign(
        max(abs(partial_covariance) - problem.penalty[k] * lasso, 0.0), partial_covariance
    )
    unconstrained = (
        soft_thresholded / (curvature + problem.penalty[k] * ridge) if soft_thresholded else 0.0
    )
    return max(problem.lower[k], min(problem.upper[k], unconstrained))


@jit_internal
def run_irls_iteration(
    problem: Problem,
    workspace: Workspace,
    row: IntScalar,
    lambda_value: float,
    iteration: IntScalar,
) -> bool:
    """Solve for ``beta[row]`` under the current working weights.

    The Gram matrix is computed only if the same `iteration` at the previous lambda took enough
    passes to amortise it, as a first iteration usually does. It is never computed with an empty
    active set, because its rounding error could end the path early if `can_stall`.
    """
    state, n, strong_count = workspace.state, problem.n, workspace.state.strong_count
    previous_pass_count = offset_pointer(
        workspace.previous_pass_counts,
        row * TRACKED_ITERATIONS + min(iteration, TRACKED_ITERATIONS - 1),
    )
    if (
        state.active_count > 0
        and strong_count <= n
        and previous_pass_count[0] * (n - strong_count / 3)
        > n * (0.25 + strong_count / 7) + 3 * strong_count
    ):
        _compute_gram(problem, workspace, row)
    else:
        state.gram_width = 0
        for index in range(strong_count):
            workspace.curvature[workspace.strong_set[index]] = _NOT_COMPUTED
    for k in range(problem.p + 1):
        workspace.previous_beta[k] = workspace.beta[row * (problem.p + 1) + k]
    initial_pass_count = state.pass_count
    converged = run_coordinate_descent(
        problem, workspace, row, lambda_value, np.bool_(True)
    )  # np.bool_ avoids a specialisation for the literal
    previous_pass_count[0] = state.pass_count - initial_pass_count
    return converged


@jit_inline
def _sum_weighted_squares(column: Pointer, weights: Pointer, n: int) -> float:
    sums = broadcast(0.0)
    for i in range(0, n, WIDTH):
        sums = sums + load(column, i) * load(column, i) * load(weights, i)
    return reduce_sum(sums)


@jit_inline
def _compute_gram(problem: Problem, workspace: Workspace, row: IntScalar) -> None:
    """Compute the Gram matrix and the gradients of the strong set and the intercept."""
    n, count = problem.n, workspace.state.strong_count + 1
    workspace.strong_set[count - 1] = problem.p
    workspace.state.gram_width = width = (count // STRIDE + 1) * STRIDE
    residual = offset_pointer(workspace.residuals, row * n)
    compute_cross_products(
        problem.x,
        n,
        n,
        workspace.strong_set,
        count,
        workspace.working_weights,
        residual,
        workspace.gram,
        width,
        workspace.block_buffer,
    )
    for gram_index in range(count):
        k = workspace.strong_set[gram_index]
        workspace.gram_indices[k], workspace.curvature[k] = (
            gram_index,
            workspace.gram[gram_index * width + gram_index],
        )
        workspace.gradients[gram_index] = workspace.gram[count * width + gram_index]
