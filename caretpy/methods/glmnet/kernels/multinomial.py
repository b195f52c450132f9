"""The multinomial solution at one lambda."""

import math

import numpy as np

from caretpy.methods.glmnet.kernels.descent import (
    Problem,
    Workspace,
    run_irls_iteration,
    sum_in_four_lanes,
)
from caretpy.methods.glmnet.kernels.single_response import (
    MIN_PROBABILITY,
    MIN_WEIGHT_SUM,
    add_kkt_violators,
    add_log_losses,
    compute_linear_predictors,
    has_coefficient_changed,
)
from caretpy.numerics.exponentials import store_exponentials
from caretpy.numerics.linalg.products import BLOCK
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_sum
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, maximum, minimum, store, where
from caretpy.runtime.jit import jit_inline

_MIN_RELATIVE_ODDS = MIN_PROBABILITY / (1 - MIN_PROBABILITY)
_MIN_ODDS, _MAX_ODDS = math.exp(-250), math.exp(250)  # bounds on the odds of one class


@jit_inline
def solve_multinomial(problem: Problem, workspace: Workspace, lambda_value: float) -> bool:
    """Cycle IRLS iterations over the classes; return False if `maxit` is exceeded."""
    state, iteration = workspace.state, np.int64(0)
    state.is_saturated, needs_iteration = True, True
    while needs_iteration:
        if state.pass_count > problem.maxit:
            return False
        needs_iteration = False
        for row in range(problem.n_outcomes):
            if _update_working_weights(problem, workspace, row) > MIN_WEIGHT_SUM:
                state.is_saturated, beta = (
                    False,
                    offset_pointer(workspace.beta, row * (problem.p + 1)),
                )
                if not run_irls_iteration(problem, workspace, row, lambda_value, iteration):
                    return False
                needs_iteration |= has_coefficient_changed(problem, workspace, beta)
                _update_odds(
                    problem, workspace, beta, offset_pointer(workspace.fitted, row * problem.n)
                )
        _center_coefficients(problem, workspace)
        iteration += 1
        if not needs_iteration and not state.is_saturated:
            _set_residuals(problem, workspace)
            needs_iteration = add_kkt_violators(problem, workspace, lambda_value)
    state.deviance_ratio = (
        problem.null_loss - _compute_log_loss(problem, workspace)
    ) / problem.null_loss
    return True


@jit_inline
def _update_working_weights(problem: Problem, workspace: Workspace, row: int) -> float:
    """Set the working weights and residuals of one class, and return the weights' sum."""
    one, offset = broadcast(1.0), row * problem.n
    for i in range(0, problem.n, WIDTH):
        weights, probability = (
            load(problem.weights, i),
            load(workspace.fitted, offset + i) / load(workspace.odds_sums, i),
        )
        probability = where(
            probability < (1 + MIN_PROBABILITY) * MIN_PROBABILITY, broadcast(0.0), probability
        )
        probability = where(
            probability > (1 - MIN_PROBABILITY) * (1 - MIN_PROBABILITY), one, probability
        )
        store(workspace.working_weights, i, weights * probability * (one - probability))
        store(
            workspace.residuals, offset + i, weights * (load(problem.y, offset + i) - probability)
        )
    workspace.curvature[problem.p] = sum_in_four_lanes(workspace.working_weights, problem.n_rows)
    return workspace.curvature[problem.p]


@jit_inline
def _update_odds(problem: Problem, workspace: Workspace, beta: Pointer, odds: Pointer) -> None:
    unclipped_odds = offset_pointer(workspace.block_buffer, BLOCK)
    for start in range(0, problem.n, BLOCK):
        block_size = compute_linear_predictors(problem, workspace, beta, 1.0, start)
        store_exponentials(workspace.block_buffer, unclipped_odds, block_size)
        for i in range(0, block_size, WIDTH):
            other_odds = load(workspace.odds_sums, start + i) - load(odds, start + i)
            new_odds = minimum(
                maximum(load(unclipped_odds, i), broadcast(_MIN_ODDS)), broadcast(_MAX_ODDS)
            )
            new_odds = minimum(
                maximum(new_odds, other_odds * _MIN_RELATIVE_ODDS),
                other_odds * (1 / _MIN_RELATIVE_ODDS),
            )
            store(odds, start + i, new_odds)
            store(workspace.odds_sums, start + i, other_odds + new_odds)


@jit_inline
def _set_residuals(problem: Problem, workspace: Workspace) -> None:
    for offset in range(0, problem.n_outcomes * problem.n, problem.n):
        for i in range(0, problem.n, WIDTH):
            residual = load(problem.y, offset + i) - load(workspace.fitted, offset + i) / load(
                workspace.odds_sums, i
            )
            store(workspace.residuals, offset + i, load(problem.weights, i) * residual)


@jit_inline
def _compute_log_loss(problem: Problem, workspace: Workspace) -> float:
    loss = broadcast(0.0)
    for offset in range(0, problem.n_outcomes * problem.n, problem.n):
        for i in range(0, problem.n, WIDTH):
            probabilities = load(workspace.fitted, offset + i) / load(workspace.odds_sums, i)
            observed_probabilities = where(load(problem.y, offset + i) > 0, probabilities, 1.0)
            loss = add_log_losses(loss, observed_probabilities, i, problem, workspace)
    return reduce_sum(loss)


@jit_inline
def _center_coefficients(problem: Problem, workspace: Workspace) -> None:
    """Shift each column's coefficients to minimise the penalty; probabilities are invariant."""
    shifts, factors = workspace.previous_beta, offset_pointer(workspace.block_buffer, BLOCK)
    for index in range(workspace.state.active_count + 1):
        k = workspace.active_set[index] if index < workspace.state.active_count else problem.p
        shifts[k] = _shift_column(problem, offset_pointer(workspace.beta, k), k)
    for start in range(0, problem.n, BLOCK):
        block_size = compute_linear_predictors(problem, workspace, shifts, -1.0, start)
        store_exponentials(workspace.block_buffer, factors, block_size)
        for i in range(start, start + block_size, WIDTH):
            factor, total = load(factors, i - start), broadcast(0.0)
            for offset in range(i, problem.n_outcomes * problem.n, problem.n):
                store(workspace.fitted, offset, load(workspace.fitted, offset) * factor)
                total = total + load(workspace.fitted, offset)
            # glmnet's running sum drifts, even below 0. Reproduce it only where it breaks ties.
            store(
                workspace.odds_sums,
                i,
                total if workspace.state.active_count else load(workspace.odds_sums, i) * factor,
            )


@jit_inline
def _shift_column(problem: Problem, values: Pointer, k: int) -> float:
    """Shift the coefficients of column `k`, which start at `values`, and return the shift."""
    n, stride = problem.n_outcomes, problem.p + 1
    penalised = k < problem.p and problem.penalty[k] > 0
    shift = _find_min_penalty_shift(values, n, stride, problem.alpha if penalised else 0.0)
    if penalised:
        for row in range(n):
            shift = min(shift, values[row * stride] - problem.lower[k])
        for row in range(n):
            shift = max(shift, values[row * stride] - problem.upper[k])
    for row in range(n):
        values[row * stride] -= shift
    return shift


@jit_inline
def _find_min_penalty_shift(values: Pointer, n: int, stride: int, alpha: float) -> float:
    """Return the shift of `n` values that minimises the penalty, between mean and median.

    With j values below the shift, the penalty is stationary at ``mean + rank_slope * (n - 2j)``.
    This decreases in j, so the minimum is where it crosses the sorted values.
    """
    mean = 0.0
    for row in range(n):
        mean += values[row * stride]
    mean /= n
    if alpha == 0 or n == 2:
        return mean
    rank_slope = alpha / ((1 - alpha) * n)
    center, lower_median, upper_median = mean - rank_slope * n, -math.inf, -math.inf
    for row in range(n):
        value, smaller_count = values[row * stride], 0
        for other in range(n):
            smaller_count += values[other * stride] < value
        center = max(center, min(value, mean + rank_slope * (n - 2 * smaller_count)))
        lower_median = max(lower_median, value) if smaller_count <= (n - 1) // 2 else lower_median
        upper_median = max(upper_median, value) if smaller_count <= n // 2 else upper_median
    return (lower_median + upper_median) / 2 if alpha == 1 else center
