"""The regularisation path, from the largest lambda down, with warm starts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from caretpy.methods.glmnet.kernels.descent import (
    SOLVER_STATE,
    TRACKED_ITERATIONS,
    Problem,
    Workspace,
    sum_like_glmnet,
)
from caretpy.methods.glmnet.kernels.multinomial import solve_multinomial
from caretpy.methods.glmnet.kernels.single_response import (
    extend_strong_set,
    solve_binomial,
    solve_gaussian,
)
from caretpy.numerics.allocation import allocate_aligned_zeros, copy_aligned
from caretpy.numerics.linalg.products import BLOCK
from caretpy.numerics.pointers import Pointer, get_data_pointer, to_pointer_tuple
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

GAUSSIAN, BINOMIAL, MULTINOMIAL = range(3)
RUNNING, FINISHED, MAXIT_EXCEEDED, PMAX_EXCEEDED = range(4)
INFINITE_LAMBDA = 9.9e35
"""The first lambda of a generated sequence, at which only unpenalised columns are active."""
_BATCH_WORK = 10**9


class PathParameters(NamedTuple):
    """The lambda sequence of a path, and its stopping rules.

    Attributes:
        lambdas: The user's sequence, or a buffer that starts with `INFINITE_LAMBDA`.
        ratio: The ratio of consecutive lambdas, or 0 for a user's sequence.
        min_required_lambda: The smallest lambda at which the caller needs a solution.
        fdev, devmax, dfmax, mnlam: After `mnlam` solutions, a generated sequence stops when the
            deviance ratio gains less than `fdev` or exceeds `devmax`, or when more than `dfmax`
            columns are nonzero.
        pmax: The maximum size of the active set.
    """

    family: int
    lambdas: FloatArray
    ratio: float
    min_required_lambda: float
    fdev: float
    devmax: float
    dfmax: int
    pmax: int
    mnlam: int


@dataclass(frozen=True, eq=False)
class Path:
    """The coefficients `beta` at each of the `lambdas`, and the termination `status`."""

    lambdas: FloatArray
    beta: FloatArray
    deviance_ratio: FloatArray
    pass_count: int
    status: int


def compute_path(problem: Problem, parameters: PathParameters) -> Path:
    workspace = _initialize_workspace(problem, parameters.family)
    beta, deviance_ratios = (
        np.empty((len(parameters.lambdas), *workspace.beta.shape)),
        np.empty(len(parameters.lambdas)),
    )
    while workspace.state["status"] == RUNNING:
        raise_if_cancelled()
        _PATH_KERNELS[parameters.family](problem, workspace, parameters, beta, deviance_ratios)
    solution_count, pass_count, status = (
        int(workspace.state[name]) for name in ("solution_count", "pass_count", "status")
    )
    return Path(
        parameters.lambdas[:solution_count],
        beta[:solution_count],
        deviance_ratios[:solution_count],
        pass_count,
        status,
    )


def compute_null_probabilities(y: FloatArray, weights: FloatArray, intercept: bool) -> list[float]:
    """Return the null model's probability for each row of `y`."""
    return [sum_like_glmnet(weights * row) if intercept else 1 / max(len(y), 2) for row in y]


def _initialize_workspace(problem: Problem, family: int) -> Workspace:
    x, y, weights, p = problem.x[:-1], problem.y, problem.weights, problem.p
    beta, curvature = np.zeros((len(y), p + 1)), np.ones(p + 1)
    fitted, odds_sums, working_weights = (
        allocate_aligned_zeros(*y.shape),
        np.ones(problem.n),
        weights,
    )
    if family == GAUSSIAN:
        curvature[:p] = problem.gram.diagonal() if problem.covariance else (x * x) @ weights
        gram = problem.gram
    else:
        rows, max_gram_size = slice(problem.n_rows), min(p, problem.n)
        probabilities = compute_null_probabilities(y[:, rows], weights[rows], problem.intercept)
        gram = allocate_aligned_zeros(max_gram_size + 3, max_gram_size + 2)
    if family == BINOMIAL:
        (probability,) = probabilities
        beta[0, p], curvature[p] = (
            math.log(probability / (1 - probability)),
            probability * (1 - probability),
        )
        fitted[0], working_weights = probability, curvature[p] * weights
    elif family == MULTINOMIAL:
        logs = [math.log(probability) for probability in probabilities]
        beta[:, p] = np.subtract(logs, np.cumsum(logs)[-1] / len(y)) * problem.intercept
        fitted[:] = [[math.exp(intercept)] for intercept in beta[:, p]]
        odds_sums = fitted.sum(axis=0)
    residuals = weights * (y - fitted / odds_sums)
    gradients, state = residuals @ x.T, np.zeros(1, SOLVER_STATE)[0]
    state["gram_width"] = problem.gram.shape[1]
    return Workspace(
        beta=beta,
        previous_beta=np.empty(p + 1),
        strong_set=np.empty(p + 1, np.int64),
        is_strong=np.full(p, not problem.uses_screening, np.int64),
        active_set=np.empty(p, np.int64),
        is_active=np.zeros(p, np.int64),
        abs_gradients=np.abs(gradients).max(axis=0),
        residuals=copy_aligned(residuals),
        gram=gram,
        gradients=copy_aligned(np.append(gradients[0], [0, 0])),
        gram_indices=np.arange(p + 1),
        working_weights=copy_aligned(working_weights),
        curvature=curvature,
        fitted=fitted,
        odds_sums=copy_aligned(odds_sums),
        previous_pass_counts=np.zeros((len(y), TRACKED_ITERATIONS), np.int64),
        block_buffer=allocate_aligned_zeros(2 * BLOCK),
        state=state,
    )


@jit_kernel
def _extend_gaussian_path(
    data: Problem,
    arrays: Workspace,
    parameters: PathParameters,
    beta: FloatArray,
    deviance_ratios: FloatArray,
) -> None:
    """Append solutions to `beta` until the path ends or `_BATCH_WORK` is reached.

    Each family has a separate kernel, so that only the one in use is compiled.
    """
    problem, workspace, first_pass = (
        to_pointer_tuple(data),
        to_pointer_tuple(arrays),
        arrays.state.pass_count,
    )
    while _should_continue(problem, workspace, first_pass):
        converged = solve_gaussian(
            problem, workspace, _advance_lambda(problem, workspace, parameters)
        )
        _record_solution(
            problem,
            workspace,
            parameters,
            converged,
            get_data_pointer(beta),
            get_data_pointer(deviance_ratios),
        )


@jit_kernel
def _extend_binomial_path(
    data: Problem,
    arrays: Workspace,
    parameters: PathParameters,
    beta: FloatArray,
    deviance_ratios: FloatArray,
) -> None:
    problem, workspace, first_pass = (
        to_pointer_tuple(data),
        to_pointer_tuple(arrays),
        arrays.state.pass_count,
    )
    while _should_continue(problem, workspace, first_pass):
        converged = solve_binomial(
            problem, workspace, _advance_lambda(problem, workspace, parameters)
        )
        _record_solution(
            problem,
            workspace,
            parameters,
            converged,
            get_data_pointer(beta),
            get_data_pointer(deviance_ratios),
        )


@jit_kernel
def _extend_multinomial_path(
    data: Problem,
    arrays: Workspace,
    parameters: PathParameters,
    beta: FloatArray,
    deviance_ratios: FloatArray,
) -> None:
    problem, workspace, first_pass = (
        to_pointer_tuple(data),
        to_pointer_tuple(arrays),
        arrays.state.pass_count,
    )
    while _should_continue(problem, workspace, first_pass):
        converged = solve_multinomial(
            problem, workspace, _advance_lambda(problem, workspace, parameters)
        )
        _record_solution(
            problem,
            workspace,
            parameters,
            converged,
            get_data_pointer(beta),
            get_data_pointer(deviance_ratios),
        )


_PATH_KERNELS = {
    GAUSSIAN: _extend_gaussian_path,
    BINOMIAL: _extend_binomial_path,
    MULTINOMIAL: _extend_multinomial_path,
}


@jit_inline
def _should_continue(problem: Problem, workspace: Workspace, first_pass: int) -> bool:
    cost = problem.p * (problem.p if problem.covariance else problem.n)
    return (
        workspace.state.status == RUNNING
        and (workspace.state.pass_count - first_pass) * cost < _BATCH_WORK
    )


@jit_internal
def _advance_lambda(problem: Problem, workspace: Workspace, parameters: PathParameters) -> float:
    """Return the next lambda, after extending the strong set by the sequential strong rule."""
    m, lambdas = workspace.state.solution_count, parameters.lambdas
    previous = lambdas[m - 1] if m else 0.0
    if parameters.ratio and m:
        previous = _compute_lambda_max(problem, workspace) if m == 1 else previous
        lambdas[m] = previous * parameters.ratio
    extend_strong_set(problem, workspace, problem.alpha * (2 * lambdas[m] - previous))
    return lambdas[m]


@jit_inline
def _compute_lambda_max(problem: Problem, workspace: Workspace) -> float:
    """Return the smallest lambda at which every penalised coefficient is 0."""
    max_gradient = 0.0
    for k in range(problem.p):
        if problem.penalty[k] > 0:
            max_gradient = max(max_gradient, workspace.abs_gradients[k] / problem.penalty[k])
    return max_gradient / max(problem.alpha, 1e-3)


@jit_internal
def _record_solution(
    problem: Problem,
    workspace: Workspace,
    parameters: PathParameters,
    converged: bool,
    beta: Pointer,
    deviance_ratios: Pointer,
) -> None:
    """Append the solution to the path if it `converged`, and update the termination status."""
    state, coefficient_count = workspace.state, problem.n_outcomes * (problem.p + 1)
    if not converged or state.active_count > parameters.pmax:
        state.status = PMAX_EXCEEDED if converged else MAXIT_EXCEEDED
        return
    for k in range(coefficient_count):
        beta[state.solution_count * coefficient_count + k] = workspace.beta[k]
    deviance_ratios[state.solution_count] = state.deviance_ratio
    state.solution_count += 1
    if _is_path_complete(problem, workspace, parameters, deviance_ratios):
        state.status = FINISHED


@jit_inline
def _is_path_complete(
    problem: Problem, workspace: Workspace, parameters: PathParameters, deviance_ratios: Pointer
) -> bool:
    m = workspace.state.solution_count - 1
    # The first lambda is reported by extrapolating from the next two.
    if m + 1 == len(parameters.lambdas) or (
        m >= 2 and parameters.lambdas[m] < parameters.min_required_lambda
    ):
        return True
    if m + 1 < parameters.mnlam or not parameters.ratio:
        return False
    gain, nonzero_count = deviance_ratios[m] - (deviance_ratios[m - 1] if m else 0.0), 0
    if parameters.family == GAUSSIAN:
        gain = gain / deviance_ratios[m] if deviance_ratios[m] else math.inf
    for index in range(workspace.state.active_count):
        for row in range(problem.n_outcomes):
            if workspace.beta[row * (problem.p + 1) + workspace.active_set[index]] != 0:
                nonzero_count += 1
                break
    meets_stopping_rule = (
        gain < parameters.fdev
        or deviance_ratios[m] > parameters.devmax
        or workspace.state.is_saturated != 0
    )
    return meets_stopping_rule or nonzero_count > parameters.dfmax
