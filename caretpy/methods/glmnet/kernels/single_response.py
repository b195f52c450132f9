"""The Gaussian and binomial solutions at one lambda, and screening for all families.

Each solver returns False if `maxit` is exceeded.
"""

import math

import numpy as np

from caretpy.methods.glmnet.kernels.descent import (
    Problem,
    Workspace,
    run_coordinate_descent,
    run_irls_iteration,
    sum_in_four_lanes,
)
from caretpy.numerics.exponentials import approximate_log, store_exponentials
from caretpy.numerics.linalg.products import BLOCK, add_multiple, dot
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_sum
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    load,
    maximum,
    minimum,
    store,
    where,
)
from caretpy.runtime.jit import jit_inline, jit_internal

MIN_PROBABILITY = 1e-9
"""Probabilities within this distance of 0 or 1 are treated as 0 or 1."""
MIN_WEIGHT_SUM = (1 + MIN_PROBABILITY) * MIN_PROBABILITY * (1 - MIN_PROBABILITY)
_MAX_LOGIT = math.log(1 / MIN_PROBABILITY - 1)


@jit_internal
def extend_strong_set(problem: Problem, workspace: Workspace, threshold: float) -> bool:
    """Add the columns whose gradient exceeds `threshold` times their penalty; return if any did."""
    previous_count, count = workspace.state.strong_count, 0
    for k in range(problem.p):
        workspace.is_strong[k] |= workspace.abs_gradients[k] > threshold * problem.penalty[k]
        workspace.strong_set[count] = k
        count += workspace.is_strong[k]
    workspace.state.strong_count = count
    return count > previous_count


@jit_internal
def add_kkt_violators(problem: Problem, workspace: Workspace, lambda_value: float) -> bool:
    """Add the columns that violate the KKT conditions to the strong set; return if any did."""
    n = problem.n
    for k in range(problem.p):
        if workspace.is_strong[k] and problem.uses_screening:
            continue
        workspace.abs_gradients[k] = abs(workspace.gradients[k]) if problem.covariance else 0.0
        for row in range(0 if problem.covariance else problem.n_outcomes):
            gradient = dot(
                offset_pointer(problem.x, k * n), offset_pointer(workspace.residuals, row * n), n
            )
            workspace.abs_gradients[k] = max(abs(gradient), workspace.abs_gradients[k])
    return extend_strong_set(problem, workspace, lambda_value * problem.alpha)


@jit_inline
def solve_gaussian(problem: Problem, workspace: Workspace, lambda_value: float) -> bool:
    state, full_pass = workspace.state, not workspace.state.is_warm
    while True:
        initial_pass_count = state.pass_count
        if not run_coordinate_descent(problem, workspace, np.int64(0), lambda_value, full_pass):
            return False
        state.is_warm |= state.pass_count > initial_pass_count + 1
        full_pass = add_kkt_violators(problem, workspace, lambda_value)
        if not full_pass:
            return True


@jit_internal
def compute_linear_predictors(
    problem: Problem, workspace: Workspace, beta: Pointer, sign: float, start: int
) -> int:
    """Store `sign` times one block's linear predictors in `block_buffer`; return its size."""
    block_size = min(BLOCK, problem.n - start)
    for i in range(0, block_size, WIDTH):
        store(workspace.block_buffer, i, broadcast(sign * beta[problem.p]))
    for index in range(workspace.state.active_count):
        k = workspace.active_set[index]
        if beta[k] != 0:
            add_multiple(
                sign * beta[k],
                offset_pointer(problem.x, k * problem.n + start),
                workspace.block_buffer,
                block_size,
            )
    return block_size


@jit_inline
def has_coefficient_changed(problem: Problem, workspace: Workspace, beta: Pointer) -> bool:
    """Return whether the last IRLS iteration changed `beta` by more than the threshold."""
    for k in range(problem.p + 1):
        change = beta[k] - workspace.previous_beta[k]
        if change != 0 and workspace.curvature[k] * change * change > problem.threshold:
            return True
    return False


@jit_inline
def solve_binomial(problem: Problem, workspace: Workspace, lambda_value: float) -> bool:
    state, row, iteration = workspace.state, np.int64(0), np.int64(0)
    while True:
        if state.pass_count > problem.maxit or not run_irls_iteration(
            problem, workspace, row, lambda_value, iteration
        ):
            return False
        iteration += 1
        _update_binomial_fit(problem, workspace)
        workspace.curvature[problem.p] = sum_in_four_lanes(
            workspace.working_weights, problem.n_rows
        )
        state.is_saturated = workspace.curvature[problem.p] <= MIN_WEIGHT_SUM
        if state.is_saturated:
            break
        if not has_coefficient_changed(
            problem, workspace, workspace.beta
        ) and not add_kkt_violators(problem, workspace, lambda_value):
            break
    loss = broadcast(0.0)
    for i in range(0, problem.n, WIDTH):
        probability = minimum(
            maximum(load(workspace.fitted, i), broadcast(MIN_PROBABILITY)),
            broadcast(1 - MIN_PROBABILITY),
        )
        probabilities = where(load(problem.y, i) > 0, probability, broadcast(1.0) - probability)
        loss = add_log_losses(loss, probabilities, i, problem, workspace)
    state.deviance_ratio = (problem.null_loss - reduce_sum(loss)) / problem.null_loss
    return True


@jit_inline
def add_log_losses(
    loss: Vector, probabilities: Vector, first: int, problem: Problem, workspace: Workspace
) -> Vector:
    """Add the log losses of one vector of rows from `first`; bit-identical to R if `can_stall`."""
    if not problem.can_stall:
        return loss - load(problem.weights, first) * approximate_log(probabilities)
    store(workspace.block_buffer, 0, loss)
    store(workspace.block_buffer, WIDTH, probabilities)
    for i in range(min(WIDTH, problem.n_rows - first)):
        workspace.block_buffer[0] -= problem.weights[first + i] * math.log(
            workspace.block_buffer[WIDTH + i]
        )
    return load(workspace.block_buffer, 0)


@jit_inline
def _update_binomial_fit(problem: Problem, workspace: Workspace) -> None:
    """Set the probabilities of the second class, and their working weights and residuals."""
    one, odds = broadcast(1.0), offset_pointer(workspace.block_buffer, BLOCK)
    for start in range(0, problem.n, BLOCK):
        block_size = compute_linear_predictors(problem, workspace, workspace.beta, -1.0, start)
        store_exponentials(workspace.block_buffer, odds, block_size)
        for i in range(0, block_size, WIDTH):
            negative_logit, weights = (
                load(workspace.block_buffer, i),
                load(problem.weights, start + i),
            )
            probability = where(
                negative_logit > _MAX_LOGIT, broadcast(0.0), one / (one + load(odds, i))
            )
            probability = where(negative_logit < -_MAX_LOGIT, one, probability)
            store(workspace.fitted, start + i, probability)
            store(workspace.working_weights, start + i, weights * probability * (one - probability))
            store(
                workspace.residuals, start + i, weights * (load(problem.y, start + i) - probability)
            )
