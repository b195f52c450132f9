"""Iteratively reweighted least squares (Fisher scoring), as in R's ``glm.fit``.

With separated classes no maximum exists, so the stopping rule determines the estimates.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from caretpy.methods.linear.kernels.families import Family, Link
from caretpy.methods.linear.kernels.least_squares import LeastSquaresResult, solve_least_squares
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled


@dataclass(frozen=True, eq=False)
class Iterate:
    """The fit at one set of `estimates`. `deviance` is NaN if the means are invalid."""

    estimates: FloatArray
    eta: FloatArray
    mu: FloatArray
    mu_eta: FloatArray
    deviance: float


@dataclass(frozen=True, eq=False)
class IrlsResult:
    """The final iterate, with the working `weights` and the `regression` of the last iteration."""

    final_iterate: Iterate
    weights: FloatArray
    regression: LeastSquaresResult
    iterations: int
    converged: bool


@dataclass(frozen=True, eq=False)
class IrlsSolver:
    """One GLM problem. `columns` is the transposed design matrix."""

    columns: FloatArray
    y: FloatArray
    weights: FloatArray
    family: Family
    link: Link
    epsilon: float
    maxit: int
    inference: bool
    warn: Callable[[str], None]
    offset: FloatArray | None = None

    @np.errstate(all="ignore")
    def run_iterations(self) -> IrlsResult:
        return self._iterate_from(self.family.initialize_means(self.y, self.weights))

    def _iterate_from(self, initial_means: FloatArray) -> IrlsResult:
        current = self._evaluate_iterate(np.empty(0), self.link.apply(initial_means))
        iterations, converged, was_halved = 0, False, False
        while iterations < self.maxit and not converged:
            raise_if_cancelled()
            weights, regression = self._solve_working_regression(current)
            proposed, was_halved = self._halve_step(regression.estimates, current)
            relative_change = abs(proposed.deviance - current.deviance) / (
                0.1 + abs(proposed.deviance)
            )
            current, iterations, converged = (
                proposed,
                iterations + 1,
                relative_change < self.epsilon,
            )
        self._emit_warnings(current.mu, converged, was_halved)
        return IrlsResult(current, weights, regression, iterations, converged)

    @np.errstate(all="ignore")
    def compute_null_deviance(
        self, intercept: bool, fitted_means: FloatArray | None = None
    ) -> float:
        if intercept and self.offset is not None:
            null_solver = replace(self, columns=self.columns[:1], inference=False)
            assert fitted_means is not None
            return null_solver._iterate_from(fitted_means).final_iterate.deviance
        if intercept:
            mean = np.full(len(self.y), np.average(self.y, weights=self.weights))
        else:
            mean = self.link.invert(self._add_offset(np.zeros(len(self.y))))[0]
        return float(np.nansum(self.weights * self.family.compute_deviances(self.y, mean)))

    @np.errstate(all="ignore")
    def compute_aic(self, final_iterate: Iterate, rank: int) -> float:
        return (
            float(
                self.family.compute_base_aic(
                    self.y, final_iterate.mu, self.weights, final_iterate.deviance
                )
            )
            + 2 * rank
        )

    def _add_offset(self, eta: FloatArray) -> FloatArray:
        return eta if self.offset is None else eta + self.offset

    def _evaluate_iterate(self, estimates: FloatArray, eta: FloatArray) -> Iterate:
        mu, mu_eta = self.link.invert(eta)
        low, high = self.family.mean_bounds
        is_valid = low < mu.min() and mu.max() < high and self.link.is_valid_eta(eta)
        deviance = (
            float(self.weights @ self.family.compute_deviances(self.y, mu))
            if is_valid
            else math.nan
        )
        return Iterate(estimates, eta, mu, mu_eta, deviance)

    def _solve_working_regression(self, current: Iterate) -> tuple[FloatArray, LeastSquaresResult]:
        """Regress the working response. Aliased columns, detected anew each time, get 0."""
        weights = (
            self.weights * (current.mu_eta * current.mu_eta) / self.family.variance(current.mu)
        )
        eta = current.eta if self.offset is None else current.eta - self.offset
        working_response = np.where(weights == 0, 0, eta + (self.y - current.mu) / current.mu_eta)
        tolerance = min(1e-7, self.epsilon / 1000)
        return weights, solve_least_squares(
            self.columns, working_response, weights, tolerance, self.inference
        )

    def _halve_step(self, estimates: FloatArray, previous: Iterate) -> tuple[Iterate, bool]:
        """Halve the step until the means are valid; return the iterate and whether it halved."""
        for halvings in range(self.maxit + 1):
            proposed = self._evaluate_iterate(estimates, self._add_offset(estimates @ self.columns))
            if math.isfinite(proposed.deviance):
                return proposed, halvings > 0
            if not len(previous.estimates):
                break
            self.warn("glm: step size truncated, as the means were out of bounds.")
            estimates = (estimates + previous.estimates) / 2
        raise ValueError("glm found no coefficients with valid means for `family`. Change `link`.")

    def _emit_warnings(self, mu: FloatArray, converged: bool, was_halved: bool) -> None:
        if not converged:
            self.warn("glm.fit: algorithm did not converge")
        if was_halved:
            self.warn("glm.fit: algorithm stopped at boundary value")
        low, high = self.family.mean_bounds
        if (
            not self.family.estimates_dispersion
            and min(mu.min() - low, high - mu.max()) < 10 * MACHINE_EPSILON
        ):
            description = "probabilities numerically 0 or 1" if high == 1 else "rates numerically 0"
            self.warn(f"glm.fit: fitted {description} occurred")
