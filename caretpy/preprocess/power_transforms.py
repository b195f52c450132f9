"""Transforms towards symmetry that, unlike Box-Cox, also take zeros and negative values."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from caretpy.inputs.magnitudes import MAX_MAGNITUDE
from caretpy.inputs.tables import Predictors
from caretpy.preprocess.columns import count_distinct, count_nonmissing, find_collapsed_columns
from caretpy.preprocess.kernels.brent import MAX_FLOAT, minimize_batch
from caretpy.preprocess.kernels.powers import apply_manly, apply_yeo_johnson, compute_log
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    find_preserved_columns,
    get_values,
    replace_values,
    select_names,
)
from caretpy.rcompat import sums
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.rcompat.x87 import compute_residual_moments
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list

# An exponent this close to 0 means the logarithm: in recipes, and in car, which old caret used.
LOG_TOLERANCE = 1e-3
OLD_LOG_TOLERANCE = 1e-6

_CANCELLATION_THRESHOLD = -1e4  # below this, log(x + sqrt(x² + 1)) is off by more than 1e-8
_MAX_EXPONENT = 700.0  # exp() of more than this overflows

_Cost = Callable[[IntArray, FloatArray], FloatArray]  # (column indices, their λ) -> their costs


@dataclass(frozen=True, eq=False)
class InverseHyperbolicSine(Step):
    """caret's formula cancels for large negative values. `is_stable` uses ``arcsinh`` for them."""

    is_stable: bool = False

    def apply(self, x: Predictors) -> Predictors:
        values = get_values(x, self.columns)
        transformed = compute_log(values + np.sqrt(values * values + 1))
        if self.is_stable:
            np.arcsinh(values, out=transformed, where=values < _CANCELLATION_THRESHOLD)
        return replace_values(x, self.columns, transformed)


def fit_inverse_hyperbolic_sine(
    x: Predictors, columns: Columns, context: StepContext
) -> InverseHyperbolicSine:
    if (get_values(x, columns) < _CANCELLATION_THRESHOLD).any():
        context.try_correction(
            '"invHyperbolicSine" is exact for large negative values, whereas caret loses digits.'
        )
    return InverseHyperbolicSine(columns, not context.stream.emulation.reproduces_caret_bugs)


@dataclass(frozen=True, eq=False)
class YeoJohnson(Step):
    lambdas: FloatArray
    log_tolerance: float = LOG_TOLERANCE

    def apply(self, x: Predictors) -> Predictors:
        transformed = apply_yeo_johnson(
            get_values(x, self.columns), self.lambdas, self.log_tolerance
        )
        return replace_values(x, self.columns, transformed)


def fit_yeo_johnson(x: Predictors, columns: Columns, context: StepContext) -> YeoJohnson:
    """Search λ in [−3, 3], and skip a column whose estimate is at either bound."""
    if context.stream.emulation.is_caret_up_to("6.0-76"):
        return _fit_old_yeo_johnson(x, columns, context)
    columns, values = _select_estimable_columns(x, columns, context)
    lambdas = minimize_batch(
        _build_yeo_johnson_cost(values, LOG_TOLERANCE), len(columns), (-3.0, 3.0), 1e-4
    )
    inside = 3 - np.abs(lambdas) > 1e-3
    columns, lambdas = select_names(columns, inside), lambdas[inside]
    values = values.compress(inside, axis=1)
    transformed = apply_yeo_johnson(values, lambdas, LOG_TOLERANCE)
    is_preserved = find_preserved_columns(values, transformed, "YeoJohnson", context)
    return YeoJohnson(select_names(columns, is_preserved), lambdas[is_preserved])


def _fit_old_yeo_johnson(x: Predictors, columns: Columns, context: StepContext) -> YeoJohnson:
    """Fit as the car package does: refine the bounded search's result without bounds."""
    columns, values = _select_estimable_columns(x, columns, context)
    compute_cost = _build_yeo_johnson_cost(values, OLD_LOG_TOLERANCE)
    starts = minimize_batch(compute_cost, len(columns), (-3.0, 3.0), MACHINE_EPSILON**0.25)
    lambdas = np.array(
        [_refine_lambda(compute_cost, j, start) for j, start in enumerate(starts)], float
    )
    is_estimated = ~np.isnan(lambdas)
    return YeoJohnson(select_names(columns, is_estimated), lambdas[is_estimated], OLD_LOG_TOLERANCE)


def _refine_lambda(compute_cost: _Cost, column: int, start: float) -> float:
    """Minimize as R's ``optim(method = "L-BFGS-B")``. Return NaN if a cost is not finite."""
    from scipy.optimize import minimize

    def compute_cost_and_gradient(point: FloatArray) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            below, center, above = costs = compute_cost(
                np.full(3, column), point + np.array([-1e-3, 0, 1e-3])
            )
        if not np.isfinite(costs).all():
            raise FloatingPointError
        return center, (above - below) / 2e-3

    limits = {"maxcor": 5, "ftol": 1e7 * MACHINE_EPSILON, "gtol": 0, "maxiter": 100}
    try:
        return minimize(
            compute_cost_and_gradient, [start], jac=True, method="L-BFGS-B", options=limits
        ).x[0]
    except FloatingPointError:
        return math.nan


def _build_yeo_johnson_cost(values: FloatArray, log_tolerance: float) -> _Cost:
    """Return the negated normal log-likelihood."""
    counts = count_nonmissing(values)
    jacobians = sums.compute_sum(np.sign(values) * compute_log(np.abs(values) + 1))

    def compute_cost(indices: IntArray, lambdas: FloatArray) -> FloatArray:
        n, transformed = (
            counts[indices],
            apply_yeo_johnson(values.take(indices, axis=1), lambdas, log_tolerance),
        )
        variances = sums.compute_variance(transformed) * (n - 1) / n
        return 0.5 * n * compute_log(variances) - (lambdas - 1) * jacobians[indices]

    return compute_cost


@dataclass(frozen=True, eq=False)
class Exponential(Step):
    """Manly's transform."""

    lambdas: FloatArray

    def apply(self, x: Predictors) -> Predictors:
        return replace_values(
            x, self.columns, apply_manly(get_values(x, self.columns), self.lambdas)
        )


def fit_exponential(x: Predictors, columns: Columns, context: StepContext) -> Exponential:
    """Search λ in [−4, 4], and skip a column that would overflow or become constant."""
    columns, values = _select_estimable_columns(x, columns, context)
    lambdas, usable = estimate_exponential_lambdas(values, context, (-4.0, 4.0))
    if skipped := select_names(columns, ~usable):
        context.warn(
            f'"expoTrans" overflows or underflows on the columns {format_quoted_list(skipped)}, '
            'and leaves them unchanged. Rescale them, or use "YeoJohnson".'
        )
    return Exponential(select_names(columns, usable), lambdas[usable])


def estimate_exponential_lambdas(
    values: FloatArray,
    context: StepContext,
    bounds: tuple[float, float],
    keeps_overflow: bool = False,
) -> tuple[FloatArray, BoolArray]:
    """Return each column's λ, and whether its transform is usable.

    With `keeps_overflow`, a λ that makes values infinite is corrected, or kept under `emulate`.
    """
    compute_cost = _build_exponential_cost(values)
    lambdas = minimize_batch(compute_cost, values.shape[1], bounds, math.sqrt(MACHINE_EPSILON))
    transformed = apply_manly(values, lambdas)
    # For caret, a missing value is a second distinct value.
    usable = ~find_constant_columns(transformed) & (
        keeps_overflow | ~np.isinf(transformed).any(axis=0)
    )
    is_flat = usable & (count_distinct(transformed) < 2)
    if is_flat.any() and context.try_correction(
        '"expoTrans" was estimated from the known values, whereas caret makes a column constant '
        "because it has a missing value."
    ):
        usable &= ~is_flat
    is_spurious = usable & _find_spurious_lambdas(values, lambdas, compute_cost)
    if is_spurious.any() and context.try_correction(
        '"expoTrans" maximized the likelihood, whereas caret accepts a lambda at which its '
        "computation overflows or underflows."
    ):
        subset = values.compress(is_spurious, axis=1)
        lambdas[is_spurious] = np.clip(_maximize_exponential_likelihood(subset), *bounds)
        transformed = apply_manly(subset, lambdas[is_spurious])
        is_moderate = np.fmax.reduce(np.abs(transformed)) <= MAX_MAGNITUDE
        usable[is_spurious] = is_moderate & ~find_collapsed_columns(subset, transformed)
    return lambdas, usable


def _find_spurious_lambdas(
    values: FloatArray, lambdas: FloatArray, compute_cost: _Cost
) -> BoolArray:
    """Flag the estimates at which caret's objective overflowed, or that fit worse than λ = 0."""
    with np.errstate(all="ignore"):
        overflows = compute_cost(np.arange(len(lambdas)), lambdas) == -MAX_FLOAT
        identity_cost = count_nonmissing(values) * _compute_log_sd(values)
        return np.asarray(overflows | (_compute_stable_cost(values, lambdas) > identity_cost + 1))


def _compute_stable_cost(values: FloatArray, lambdas: FloatArray) -> FloatArray:
    """Return the negated log-likelihood, which a shift leaves unchanged: no exponent is above 0."""
    shifted = values - np.where(lambdas > 0, np.fmax.reduce(values), np.fmin.reduce(values))
    transformed = np.where(lambdas == 0, shifted, np.expm1(lambdas * shifted) / lambdas)
    jacobians = lambdas * sums.compute_sum(shifted)
    return count_nonmissing(values) * _compute_log_sd(transformed) - jacobians


def _compute_log_sd(values: FloatArray) -> FloatArray:
    return np.log(np.sqrt(compute_residual_moments(values)[0]))


def _maximize_exponential_likelihood(values: FloatArray) -> FloatArray:
    """Search on columns of unit range, so that the tolerance does not depend on their scale."""
    ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
    scaled = values / ranges

    def compute_cost(indices: IntArray, lambdas: FloatArray) -> FloatArray:
        return _compute_stable_cost(scaled.take(indices, axis=1), lambdas)

    bounds = -_MAX_EXPONENT, _MAX_EXPONENT
    return minimize_batch(compute_cost, len(ranges), bounds, math.sqrt(MACHINE_EPSILON)) / ranges


def _build_exponential_cost(values: FloatArray) -> _Cost:
    """Return caret's criterion, in which a λ that overflows counts as the best possible."""
    counts, totals = count_nonmissing(values), sums.compute_sum(values)

    def compute_cost(indices: IntArray, lambdas: FloatArray) -> FloatArray:
        transformed = apply_manly(values.take(indices, axis=1), lambdas)
        variances, residual_sums = compute_residual_moments(transformed)
        # Zero in exact arithmetic, but its rounding error affects the last steps of the search.
        residual_term = np.divide(0.5 * residual_sums, variances)
        variance_term = counts[indices] * compute_log(math.sqrt(2 * math.pi) * np.sqrt(variances))
        likelihood = lambdas * totals[indices] - residual_term - variance_term
        return -np.where(np.isfinite(likelihood), likelihood, MAX_FLOAT)

    return compute_cost


def _select_estimable_columns(
    x: Predictors, columns: Columns, context: StepContext
) -> tuple[Columns, FloatArray]:
    """Return those `columns` that have enough distinct values, and their matrix."""
    values = get_values(x, columns)
    is_estimable = count_distinct(values) >= context.options.numUnique
    return select_names(columns, is_estimable), values.compress(is_estimable, axis=1)
