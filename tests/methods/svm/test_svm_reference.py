"""The optimised SMO solver equals a plain implementation on a dense kernel matrix.

The reference does not shrink. Shrinking reorders variables and sums, and so changes the steps.
"""

import math

import numpy as np
import pytest

from caretpy.methods.svm.kernels.kernel_matrix import allocate_kernel_matrix, reset_kernel_matrix
from caretpy.methods.svm.kernels.kernel_values import LINEAR, RADIAL, compute_kernel_diagonal
from caretpy.methods.svm.kernels.smo import Problems, solve_problems

ROW_COUNT, COST, EPSILON = 61, 4.0, 0.1
KERNELS = {"radial": (RADIAL, 0.3, 1.0), "linear": LINEAR, "quadratic": (2, 0.5, 1.0)}


def compute_kernel_matrix(x, parameters):
    degree, scale, offset = parameters
    products = np.cumsum(x[:, None] * x, axis=2)[:, :, -1]  # cumsum sums from left to right
    if degree != RADIAL:
        return (scale * products + offset) ** degree
    squared_norms = products.diagonal()
    return np.vectorize(math.exp)(-scale * (squared_norms[:, None] + squared_norms - 2 * products))


def find_last_maximum(values):
    return np.flatnonzero(values == values.max())[-1]


def run_smo(kernel, targets, bounds, tolerance):
    """Minimise ``β'Kβ / 2 - targets'β`` with ``sum(β) = 0``. Return β and the bias."""
    diagonal, kernel = kernel.diagonal(), kernel.astype(np.float32).astype(float)
    lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
    beta, negative_gradient = np.zeros(len(targets)), targets.copy()
    while True:
        can_increase, can_decrease = beta < upper, beta > lower
        i = find_last_maximum(np.where(can_increase, negative_gradient, -np.inf))
        violations = np.where(can_decrease, negative_gradient[i] - negative_gradient, 0).clip(0)
        if violations.max() < tolerance:
            free_gradients = negative_gradient[can_increase & can_decrease]
            return beta, -np.cumsum(free_gradients)[-1] / len(free_gradients)

        curvatures = diagonal[i] + diagonal - 2 * kernel[i]
        curvatures[curvatures <= 0] = 1e-12
        j = find_last_maximum(violations**2 / curvatures)
        step, total = violations[j] / curvatures[j], beta[i] + beta[j]
        new_i, new_j = beta[i] + step, beta[j] - step
        corner = upper[i] + lower[j]
        if total > corner or (total == corner and upper[i] == 0):  # i reaches its bound first
            if new_i > upper[i]:
                new_i, new_j = upper[i], total - upper[i]
        elif new_j < lower[j]:
            new_i, new_j = total - lower[j], lower[j]
        negative_gradient -= kernel[i] * (new_i - beta[i]) + kernel[j] * (new_j - beta[j])
        beta[i], beta[j] = new_i, new_j


def make_problem(task):
    """Return the training rows, the class offsets, and one dual problem."""
    rng = np.random.default_rng(1)
    x, rows = rng.normal(size=(ROW_COUNT, 5)), np.arange(ROW_COUNT)
    x[1] = x[0]  # causes ties, and a curvature of zero
    if task == "classification":
        class_starts, classes = [0, 27, ROW_COUNT], [0, 1]
        targets = np.where(rows < 27, -1.0, 1.0)
        x[:, 0] += 0.5 * targets
        weights = np.where(rows < 27, -1.5, 1.0)
    else:
        class_starts, classes = [0, ROW_COUNT], [0, 0]
        y = x[:, 0] + 0.5 * rng.normal(size=ROW_COUNT)
        rows, weights = np.tile(rows, 2), np.repeat([1.0, -1.0], ROW_COUNT)
        targets = y[rows] - EPSILON * weights
    problems = Problems(np.array([0, len(rows)]), np.array([classes]), rows, targets, weights)
    return x, np.array(class_starts), problems


def solve_both(task, parameters, tolerance, shrinking, megabytes=40, kernel_count=1):
    """Return the problem's kernel matrix, the solver's solution and the reference's (β, bias)."""
    x, class_starts, problems = make_problem(task)
    squared_norms = compute_kernel_diagonal(x, LINEAR)
    matrix = allocate_kernel_matrix(x, squared_norms, class_starts, megabytes, kernel_count)
    diagonal = reset_kernel_matrix(matrix, parameters)
    actual = solve_problems(problems, matrix, parameters, diagonal, COST, tolerance, shrinking)
    kernel = compute_kernel_matrix(x, parameters)[np.ix_(problems.rows, problems.rows)]
    return kernel, actual, run_smo(kernel, problems.targets, COST * problems.weights, tolerance)


@pytest.mark.parametrize(
    ("megabytes", "kernel_count"), [(40, 1), (40, 9), (0, 1)], ids=["cached", "products", "evicted"]
)
@pytest.mark.parametrize("kernel_name", KERNELS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_solver_matches_reference_bit_for_bit(task, kernel_name, megabytes, kernel_count):
    _, actual, (beta, bias) = solve_both(
        task, KERNELS[kernel_name], 1e-3, False, megabytes, kernel_count
    )
    np.testing.assert_array_equal(actual.beta, beta)
    assert actual.b[0] == bias


@pytest.mark.parametrize("kernel_name", KERNELS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_shrinking_converges_to_reference_decision_values(task, kernel_name):
    kernel, actual, (beta, bias) = solve_both(task, KERNELS[kernel_name], 1e-11, True)
    kernel = kernel.astype(np.float32)
    np.testing.assert_allclose(
        kernel @ actual.beta - actual.b, kernel @ beta - bias, rtol=0, atol=1e-8
    )
