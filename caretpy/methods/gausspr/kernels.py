"""The posterior mode of a logistic Gaussian process (Rasmussen and Williams, 2006, section 3.4).

Each Newton step solves ``(I + W K) step = gradient`` only approximately, by biconjugate gradients.
Over hundreds of steps, one rounding error can grow to the size of the stopping tolerance. Matching
kernlab therefore needs its kernel matrix to the last bit, and R's BLAS routine for each product.
"""

import math

import numpy as np

from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel

_MAX_LINEAR_ITERATIONS = 51
_LINEAR_TOLERANCE = 1e-3  # of the mean absolute residual


@jit_kernel
def compute_kernel_columns(
    products: FloatArray, half_norms: FloatArray, parameters: tuple[int, float, float]
) -> FloatArray:
    """Return the columns of kernlab's kernel matrix, from the lower triangle of inner `products`.

    The radial kernel's rounding is not symmetric.
    """
    degree, scale, offset = parameters
    columns = np.empty_like(products)
    for i in range(len(products)):
        for j in range(i + 1):
            if degree == 0:
                first = products[i, j] - half_norms[i] - half_norms[j]
                second = products[i, j] - half_norms[j] - half_norms[i]
                value = columns[i, j] = math.exp(2 * scale * first)
                columns[j, i] = value if first == second else math.exp(2 * scale * second)
            else:
                base = scale * products[i, j] + offset
                value = base**degree if degree <= 2 else math.pow(base, float(degree))
                columns[i, j] = columns[j, i] = value
    return columns


@jit_kernel
def take_newton_step(
    columns: FloatArray,
    column_sums: FloatArray,
    signs: FloatArray,
    alpha: FloatArray,
    step: FloatArray,
) -> float:
    """Update `alpha` and `step` in place, and return the squared norm of the stopping criterion."""
    size = len(alpha)
    latent, loss_gradient, curvature = np.dot(columns, alpha), np.empty(size), np.empty(size)
    gradient, preconditioner = np.empty(size), np.empty(size)
    for i in range(size):
        odds = math.exp(signs[i] * latent[i])
        loss_gradient[i] = -signs[i] / (1 + odds)
        curvature[i] = odds / ((1 + odds) * (1 + odds))
        gradient[i] = loss_gradient[i] + alpha[i]
        preconditioner[i] = 1 + column_sums[i] + columns[i, i] * (curvature[i] - 1)
    _refine_step(columns.T, curvature, preconditioner, gradient, step)
    squared_norm = 0.0
    for i in range(size):
        alpha[i] -= step[i]
        squared_norm += (loss_gradient[i] + alpha[i]) ** 2
    return squared_norm


@jit_kernel
def _refine_step(
    kernel: FloatArray,
    curvature: FloatArray,
    preconditioner: FloatArray,
    gradient: FloatArray,
    step: FloatArray,
) -> None:
    """Run preconditioned BiCG from `step`. The shadow vectors belong to the transposed system."""
    size = len(step)
    residual, direction = np.empty(size), np.zeros(size)
    shadow_residual, shadow_direction, weighted = np.empty(size), np.zeros(size), np.empty(size)
    row = np.empty((1, size))  # a matrix, as R computes an inner product with dgemv
    product, previous_rho = np.dot(kernel, step), 1.0
    for i in range(size):
        residual[i] = shadow_residual[i] = gradient[i] - (step[i] + curvature[i] * product[i])
    for _ in range(_MAX_LINEAR_ITERATIONS):
        for i in range(size):
            row[0, i] = residual[i] / preconditioner[i]
        rho = np.dot(row, shadow_residual)[0]
        beta, previous_rho = rho / previous_rho, rho
        for i in range(size):
            direction[i] = beta * direction[i] + row[0, i]
            shadow_direction[i] = (
                beta * shadow_direction[i] + shadow_residual[i] / preconditioner[i]
            )
            weighted[i] = curvature[i] * shadow_direction[i]
        product = np.dot(kernel, direction)
        for i in range(size):
            row[0, i] = direction[i] + curvature[i] * product[i]
        step_length, residual_sum = rho / np.dot(row, shadow_direction)[0], 0.0
        for i in range(size):
            step[i] += step_length * direction[i]
            residual[i] -= step_length * row[0, i]
            residual_sum += abs(residual[i])
        if not residual_sum / size >= _LINEAR_TOLERANCE:
            return
        product = np.dot(kernel, weighted)
        for i in range(size):
            shadow_residual[i] -= step_length * (shadow_direction[i] + product[i])
