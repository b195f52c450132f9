"""Lower bounds on the deviance of every neighbouring GLM, from the current fit's factorisation.

With a canonical link, any valid means ``m`` with ``X' w (y - m) = 0`` are dual feasible: the
deviance is at least ``2 * sum(w * (entropy(m) - entropy(y)))``. One Newton step from the current
fit gives such means for each neighbour. A neighbour whose bound exceeds the best AIC is not fitted.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dtrtri

from caretpy.methods.linear.kernels.irls import IrlsResult, IrlsSolver
from caretpy.runtime.arrays import FloatArray, IntArray

_MAX_VIF_SUM = 1e9  # beyond this, rounding makes the means infeasible
_ROUNDING_MARGIN = 1e-6  # relative to the current deviance
_MAX_ETA_CHANGE = 100.0  # bounds the cost of clipping a mean to its valid range
_BLOCK_ELEMENTS = 2**14  # keeps the temporary arrays in the cache
_SMALLEST = float(np.finfo(np.float64).tiny)


def _compute_shannon_terms(values: FloatArray) -> FloatArray:
    return -values * np.log(values + _SMALLEST)


ENTROPIES: dict[tuple[str, str], Callable[[FloatArray], FloatArray]] = {
    ("binomial", "logit"): lambda m: _compute_shannon_terms(m) + _compute_shannon_terms(1 - m),
    ("poisson", "log"): lambda m: _compute_shannon_terms(m) + m,
}
"""The negated convex conjugate of the cumulant function, by (family, link)."""


class DevianceBounds:
    """The bounds around `result`, a full-rank fit of `solver`. An unknown bound is 0."""

    def __init__(
        self, solver: IrlsSolver, result: IrlsResult, entropy: Callable[[FloatArray], FloatArray]
    ) -> None:
        self._solver, self._entropy = solver, entropy
        self._iterate, self._working_weights = result.final_iterate, result.weights
        r_factor = result.regression.r_factor
        self._inverse = dtrtri(r_factor)[0]
        vif_sum = np.square(self._inverse.T * np.linalg.norm(r_factor, axis=0)).sum()
        self.is_accurate = bool(vif_sum <= _MAX_VIF_SUM)
        self._basis = self._inverse.T @ solver.columns  # orthonormal under the working weights
        scores = solver.weights * (solver.y - self._iterate.mu)
        self._scores = scores - self._working_weights * (self._basis @ scores @ self._basis)
        self._saturated_entropy = entropy(solver.y) @ solver.weights
        self._inverse_weights = 1 / np.where(solver.weights > 0, solver.weights, np.inf)
        self._clipping_costs = solver.weights * (_MAX_ETA_CHANGE + 2 * np.abs(self._iterate.eta))

    def bound_drops(self, widths: IntArray, k: float) -> FloatArray:
        """Bound the deviance without each term. `widths` are the terms' column counts."""
        estimates, rows = self._iterate.estimates[1:], self._inverse[1:]
        membership = np.repeat(np.eye(len(widths)), widths, axis=1)  # by (term, column)
        block_covariance = rows @ rows.T * (membership.T @ membership)
        multipliers = membership * np.linalg.solve(block_covariance, estimates)
        wald_statistics = multipliers @ estimates
        # A shorter step keeps the means valid, and still rules out a clearly needed term.
        thresholds = 2 * max(k, 1) * widths
        step_lengths = thresholds / np.maximum(wald_statistics, thresholds)
        return self._evaluate_duals(-step_lengths[:, None] * multipliers @ rows @ self._basis)

    def bound_additions(self, columns: FloatArray, widths: IntArray) -> FloatArray:
        """Bound the deviance with each further term. Their `columns` must not be aliased."""
        residuals = columns - columns * self._working_weights @ self._basis.T @ self._basis
        membership = np.repeat(np.eye(len(widths)), widths, axis=1)
        information = residuals * self._working_weights @ residuals.T
        block_information = information * (membership.T @ membership)
        estimates = np.linalg.solve(block_information, residuals @ self._scores)
        return self._evaluate_duals(membership * estimates @ residuals)

    def _evaluate_duals(self, eta_changes: FloatArray) -> FloatArray:
        """Return the bound for each row of `eta_changes`, a Newton step of the linear predictor."""
        solver, bounds = self._solver, np.empty(len(eta_changes))
        block_size = max(_BLOCK_ELEMENTS // len(solver.y), 1)
        for start in range(0, len(bounds), block_size):
            block = slice(start, start + block_size)
            scores = self._scores - self._working_weights * eta_changes[block]
            means = solver.y - scores * self._inverse_weights
            valid_means = means.clip(*solver.family.mean_bounds)
            entropies = self._entropy(valid_means) @ solver.weights - self._saturated_entropy
            bounds[block] = 2 * (entropies - np.abs(means - valid_means) @ self._clipping_costs)
        return np.fmax(bounds - _ROUNDING_MARGIN * (1 + self._iterate.deviance), 0)
