"""Hyvärinen's fixed-point algorithm for independent components, as in R's fastICA.

An unconverged iteration amplifies rounding errors, so products, means and the contrast function all
use R's order of operations.
"""

import math
from collections.abc import Callable

import numpy as np

from caretpy.rcompat import sums
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

Contrast = Callable[[FloatArray], tuple[FloatArray, FloatArray]]


def multiply_matrices(first: FloatArray, *others: FloatArray) -> FloatArray:
    """R's ``%*%``: pass column-major matrices to BLAS, so that it sums in the same order."""
    for other in others:
        first = (np.ascontiguousarray(other.T) @ np.array(first.T, order="C")).T
    return first


@jit_kernel
def compute_contrast_derivatives(
    sources: FloatArray, gaussian: bool, alpha: float
) -> tuple[FloatArray, FloatArray]:
    """Return the first and second derivatives of log cosh, or of ``-exp(-u²/2)`` if `gaussian`."""
    first_derivative, second_derivative = np.empty(sources.shape), np.empty(sources.shape)
    for i in range(sources.shape[0]):
        for j in range(sources.shape[1]):
            value = sources[i, j]
            if gaussian:
                gaussian_value = math.exp(-(value * value) / 2)
                first_derivative[i, j], second_derivative[i, j] = (
                    value * gaussian_value,
                    (1 - value * value) * gaussian_value,
                )
            else:
                first_derivative[i, j] = math.tanh(alpha * value)
                second_derivative[i, j] = alpha * (
                    1 - first_derivative[i, j] * first_derivative[i, j]
                )
    return first_derivative, second_derivative


def run_parallel_ica(
    whitened: FloatArray,
    initial_directions: FloatArray,
    contrast: Contrast,
    max_iterations: int,
    tol: float,
) -> FloatArray:
    """Estimate all directions simultaneously, one per row. `whitened` has one row per sample."""
    directions = _orthonormalize_symmetric(initial_directions)
    for _ in range(max_iterations):
        raise_if_cancelled()
        first_derivative, second_derivative = contrast(multiply_matrices(directions, whitened.T).T)
        previous = directions
        directions = _orthonormalize_symmetric(
            multiply_matrices(first_derivative.T, whitened) / len(whitened)
            - sums.compute_mean(second_derivative)[:, None] * previous
        )
        if np.abs(np.abs(np.diag(multiply_matrices(directions, previous.T))) - 1).max() <= tol:
            break
    return directions


def run_deflation_ica(
    whitened: FloatArray,
    initial_directions: FloatArray,
    contrast: Contrast,
    max_iterations: int,
    tol: float,
) -> FloatArray:
    """Estimate the directions sequentially, each orthogonal to the previous ones."""
    basis: list[FloatArray] = []
    for initial_direction in initial_directions:
        direction = _orthonormalize_against(basis, initial_direction)
        for _ in range(max_iterations):
            raise_if_cancelled()
            first_derivative, second_derivative = contrast(
                multiply_matrices(direction[None], whitened.T).T
            )
            previous = direction
            direction = _orthonormalize_against(
                basis,
                sums.compute_mean(whitened * first_derivative)
                - sums.compute_mean(second_derivative) * previous,
            )
            if abs(abs(sums.compute_sum(direction * previous)) - 1) <= tol:
                break
        basis.append(direction)
    return np.array(basis)


def _orthonormalize_symmetric(directions: FloatArray) -> FloatArray:
    left_vectors, singular_values, _ = np.linalg.svd(directions)
    return multiply_matrices(left_vectors * (1 / singular_values), left_vectors.T, directions)


def _orthonormalize_against(basis: list[FloatArray], direction: FloatArray) -> FloatArray:
    direction = direction - sum(sums.compute_sum(direction * other) * other for other in basis)
    return direction / math.sqrt(sums.compute_sum(direction * direction))
