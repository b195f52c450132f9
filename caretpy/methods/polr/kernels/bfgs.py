"""Minimising the likelihood with the iterates of R's ``optim(method = "BFGS")``.

R stops well short of the optimum, so its estimates are reproduced only by taking the same steps.
"""

import math

import numpy as np

from caretpy.methods.polr.kernels.likelihood import Likelihood, compute_gradient, compute_objective
from caretpy.numerics.linalg.blas import dot
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel

_BACKTRACKING_FACTOR = 0.2
_ARMIJO_CONSTANT = 1e-4
_CHANGE_TEST_OFFSET = 10.0  # a parameter has changed only if its sum with this has changed


@jit_kernel
def minimize_objective(
    likelihood: Likelihood, parameters: FloatArray, maxit: int, reltol: float
) -> tuple[float, int, int]:
    """Optimise `parameters` in place. Return the objective, and the evaluation counts.

    The objective is infinite if it is so at the start.
    """
    size = len(parameters)
    objective = trial_objective = compute_objective(likelihood, parameters, np.float64(math.inf))
    objective_count, gradient_count, update_count = 1, 1, 0
    if objective == math.inf or maxit == 0:
        return objective, objective_count, gradient_count
    gradient = compute_gradient(likelihood, parameters)
    inverse_hessian = np.empty((size, size))
    origin, step = np.empty(size), np.empty(size)
    gradient_change, transformed_change = np.empty(size), np.empty(size)
    while True:
        for i in range(size):
            for j in range(0 if update_count else size):
                inverse_hessian[i, j] = i == j
            origin[i], step[i] = parameters[i], -dot(inverse_hessian[i], gradient)
        derivative, step_length, has_progressed = dot(step, gradient), 1.0, False
        tolerance = reltol * (abs(objective) + reltol)
        while derivative < 0:
            has_moved = False
            for i in range(size):
                parameters[i] = origin[i] + step_length * step[i]
                has_moved |= _CHANGE_TEST_OFFSET + origin[i] != _CHANGE_TEST_OFFSET + parameters[i]
            if not has_moved or step_length == 0:
                break
            trial_objective = compute_objective(likelihood, parameters, objective + 2 * tolerance)
            objective_count += 1
            if trial_objective <= objective + derivative * step_length * _ARMIJO_CONSTANT:
                has_progressed = abs(trial_objective - objective) > tolerance
                objective = trial_objective
                break
            step_length *= _BACKTRACKING_FACTOR

        if has_progressed:
            new_gradient = compute_gradient(likelihood, parameters)
            for i in range(size):
                step[i] *= step_length
                gradient_change[i] = new_gradient[i] - gradient[i]
            gradient, gradient_count = new_gradient, gradient_count + 1
            curvature = dot(step, gradient_change)
            update_count = update_count + 1 if curvature > 0 and update_count < 2 * size else 0
            if update_count:
                for i in range(size):
                    transformed_change[i] = dot(inverse_hessian[i], gradient_change)
                _update_inverse_hessian(
                    inverse_hessian, step, transformed_change, gradient_change, curvature
                )
        elif update_count:
            update_count = 0  # retry once by steepest descent, from the same gradient
        else:
            break
        if gradient_count >= maxit:
            break
    return objective, objective_count, gradient_count


@jit_kernel
def _update_inverse_hessian(
    matrix: FloatArray,
    step: FloatArray,
    transformed_change: FloatArray,
    gradient_change: FloatArray,
    curvature: float,
) -> None:
    scale = 1 + dot(transformed_change, gradient_change) / curvature
    for i in range(len(step)):
        for j in range(i + 1):
            cross_terms = transformed_change[i] * step[j] + step[i] * transformed_change[j]
            matrix[i, j] += (scale * step[i] * step[j] - cross_terms) / curvature
            matrix[j, i] = matrix[i, j]
