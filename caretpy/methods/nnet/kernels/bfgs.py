"""BFGS with a backtracking line search, with the same iterates as R's ``optim``."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from caretpy.methods.nnet.kernels.loss_lower_bound import LossLowerBound
from caretpy.methods.nnet.kernels.network import (
    Network,
    build_lower_bound,
    compute_gradient,
    compute_objective,
)
from caretpy.methods.nnet.kernels.ordered_products import add_products
from caretpy.numerics.allocation import allocate_aligned_zeros
from caretpy.numerics.pointers import get_data_pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, broadcast, gather, load, pad_length, store
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

_BACKTRACKING_FACTOR = 0.2
_ARMIJO_CONSTANT = 1e-4  # the required fraction of the predicted decrease
_CHANGE_TEST_OFFSET = 10.0  # a weight has changed only if its sum with this has changed
_OPERATIONS_PER_CALL = 200_000_000
_LANE_INDICES = np.arange(WIDTH)

_STATE_DTYPE = np.dtype(
    [
        ("objective", np.float64),  # the objective at the last accepted point
        ("trial_objective", np.float64),  # the objective at the last trial point
        ("iteration", np.int64),
        (
            "update_count",
            np.int64,
        ),  # iterations since the inverse Hessian was reset to the identity
        ("finished", np.int64),
    ]
)


class StoppingCriteria(NamedTuple):
    maxit: int
    abstol: float
    reltol: float


def minimize_objective(
    network: Network,
    weights: FloatArray,
    free_indices: IntArray,
    stopping: StoppingCriteria,
    report: Callable[[str], None] | None,
) -> tuple[float, bool]:
    """Optimise ``weights[free_indices]`` in place. Return (objective, whether it converged)."""
    lower_bound = build_lower_bound(network)
    objective = compute_objective(network, lower_bound, weights, math.inf)
    if not stopping.maxit:
        return objective, True
    if not math.isfinite(objective):
        raise ValueError(
            "The network's initial loss overflows. Rescale the predictors and outcome."
        )
    gradient = np.empty(len(weights))
    inverse_hessian = allocate_aligned_zeros(pad_length(len(free_indices)), len(free_indices))
    compute_gradient(network, lower_bound, weights, gradient)
    state_array = np.array([(objective, objective, 1, 0, 0)], _STATE_DTYPE)
    state = state_array[0]
    max_line_searches = 1 + _OPERATIONS_PER_CALL // (
        inverse_hessian.size + network.row_count * (len(weights) + 200)
    )
    if report:
        report(f"initial  value {objective:f} ")
    while not state["finished"]:
        raise_if_cancelled()
        _run_iterations(
            network,
            lower_bound,
            weights,
            free_indices,
            gradient,
            inverse_hessian,
            state_array,
            stopping,
            1 if report else max_line_searches,
        )
        if report and state["iteration"] % 10 == 0:
            report(f"iter{state['iteration']:4d} value {state['trial_objective']:f}")
    converged = bool(state["iteration"] < stopping.maxit)
    if report:
        report(f"final  value {state['objective']:f} ")
        report("converged" if converged else f"stopped after {state['iteration']} iterations")
    return float(state["objective"]), converged


@jit_kernel
def _compute_dot_product(a: FloatArray, b: FloatArray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@jit_kernel
def _multiply_symmetric(lower_triangle: FloatArray, vector: FloatArray) -> FloatArray:
    """Multiply `vector` by the symmetric matrix with this `lower_triangle`, summing in order.

    Each band of `WIDTH` rows starts its own sums, then continues those of the rows above it. This
    makes multinom up to 1.3 times faster than a scalar loop, which its speed target needs.
    """
    size, stride = len(vector), lower_triangle.shape[1]
    result, rows, factors = (
        np.zeros(stride),
        get_data_pointer(lower_triangle),
        get_data_pointer(vector),
    )
    product, row_offsets = (
        get_data_pointer(result),
        load(get_data_pointer(_LANE_INDICES), 0) * stride,
    )
    for band_start in range(0, size, WIDTH):
        sums, band_stop = broadcast(0.0), min(band_start + WIDTH, size)
        for j in range(band_start):
            sums = (
                sums
                + gather(offset_pointer(rows, band_start * stride + j), row_offsets) * factors[j]
            )
        store(product, band_start, sums)
        for j in range(band_start, band_stop):
            for i in range(band_start, band_stop):
                product[i] += rows[max(i, j) * stride + min(i, j)] * factors[j]
        add_products(product, factors, rows, stride, band_start, band_stop, band_start)
    return result[:size]


@jit_kernel
def _update_inverse_hessian(
    inverse_hessian: FloatArray, step: FloatArray, gradient_change: FloatArray, curvature: float
) -> None:
    """Apply the BFGS update to the lower triangle. `curvature` is ``step · gradient_change``."""
    transformed_change = _multiply_symmetric(inverse_hessian, gradient_change)
    scale = 1 + _compute_dot_product(transformed_change, gradient_change) / curvature
    for i in range(len(step)):
        row, step_i, transformed_i = inverse_hessian[i], step[i], transformed_change[i]
        for j in range(i + 1):
            row[j] += (
                scale * step_i * step[j] - transformed_i * step[j] - step_i * transformed_change[j]
            ) / curvature


@jit_kernel
def _run_line_search(
    network: Network,
    lower_bound: LossLowerBound,
    weights: FloatArray,
    free_indices: IntArray,
    direction: FloatArray,
    directional_derivative: float,
    state: np.void,
    stopping: StoppingCriteria,
) -> float:
    """Backtrack until the Armijo condition holds. Return the step length, or 0 if no progress.

    As in R, `weights` keep the last trial point, even if it was rejected.
    """
    origin, objective, step_length = np.empty(len(free_indices)), state["objective"], 1.0
    for i in range(len(free_indices)):
        origin[i] = weights[free_indices[i]]
    tolerance = stopping.reltol * (abs(objective) + stopping.reltol)
    while step_length:
        has_moved = False
        for i in range(len(free_indices)):
            weights[free_indices[i]] = origin[i] + step_length * direction[i]
            has_moved |= (
                _CHANGE_TEST_OFFSET + origin[i] != _CHANGE_TEST_OFFSET + weights[free_indices[i]]
            )
        if not has_moved:
            step_length = 0.0
            break
        state["trial_objective"] = compute_objective(
            network, lower_bound, weights, max(objective + 2 * tolerance, stopping.abstol)
        )
        if (
            state["trial_objective"]
            <= objective + directional_derivative * step_length * _ARMIJO_CONSTANT
        ):
            break
        step_length *= _BACKTRACKING_FACTOR
    has_progressed = (
        state["trial_objective"] > stopping.abstol
        and abs(state["trial_objective"] - objective) > tolerance
    )
    if step_length or not has_progressed:
        state["objective"] = state["trial_objective"]
    return step_length if has_progressed else 0.0


@jit_kernel
def _run_iterations(
    network: Network,
    lower_bound: LossLowerBound,
    weights: FloatArray,
    free_indices: IntArray,
    gradient: FloatArray,
    inverse_hessian: FloatArray,
    state_array: np.ndarray,
    stopping: StoppingCriteria,
    max_line_searches: int,
) -> None:
    """Run up to `max_line_searches`. A failed one is retried once, by steepest descent."""
    free_count, state = len(free_indices), state_array[0]
    negative_gradient, gradient_change = np.empty(free_count), np.empty(free_count)
    for _ in range(max_line_searches):
        for i in range(free_count):
            negative_gradient[i] = -gradient[free_indices[i]]
            if state["update_count"] == 0:
                for j in range(i + 1):
                    inverse_hessian[i, j] = i == j
        step = _multiply_symmetric(inverse_hessian, negative_gradient)
        directional_derivative = -_compute_dot_product(step, negative_gradient)
        step_length = 0.0
        if directional_derivative < 0:
            step_length = _run_line_search(
                network,
                lower_bound,
                weights,
                free_indices,
                step,
                directional_derivative,
                state,
                stopping,
            )
        if step_length:
            compute_gradient(network, lower_bound, weights, gradient)
            for i in range(free_count):
                step[i] *= step_length
                gradient_change[i] = gradient[free_indices[i]] + negative_gradient[i]
            curvature = _compute_dot_product(step, gradient_change)
            state["iteration"] += 1
            state["update_count"] = (
                state["update_count"] + 1
                if curvature > 0 and state["update_count"] < 2 * free_count
                else 0
            )
            if state["update_count"]:
                _update_inverse_hessian(inverse_hessian, step, gradient_change, curvature)
        else:
            state["finished"], state["update_count"] = state["update_count"] == 0, 0
        if state["finished"] or state["iteration"] >= stopping.maxit:
            state["finished"] = 1
            break
