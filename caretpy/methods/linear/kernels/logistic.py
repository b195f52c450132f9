"""A logistic regression in one kernel call, for problems so small that Python's overhead dominates.

It rounds exactly as `IrlsSolver` does, because that determines the estimates of separated classes.
"""

import math
from typing import Any

import numpy as np

from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.linear.kernels.irls import IrlsResult, IrlsSolver, Iterate
from caretpy.methods.linear.kernels.least_squares import LeastSquaresResult
from caretpy.numerics.linalg.blas import dot
from caretpy.numerics.linalg.qr import factorize_columns, solve_packed
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel

_MAX_WORK = 10**6  # n * p * p from which `IrlsSolver` solves the normal equations instead
_invert_logit = LINKS["logit"].invert
_compute_deviances = FAMILIES["binomial"].compute_deviances


class LogisticSolver(IrlsSolver):
    """An `IrlsSolver` for the binomial family and the logit link."""

    def run_iterations(self) -> IrlsResult:
        if self.columns.size * len(self.columns) >= _MAX_WORK or not self.weights.all():
            return super().run_iterations()
        initial_eta = self.link.apply(self.family.initialize_means(self.y, self.weights))
        fit, eta, weights, deviance, iterations, converged = _iterate_to_convergence(
            self.columns, self.y, np.array(self.weights), initial_eta, self.epsilon, self.maxit
        )
        if not math.isfinite(deviance):  # the step must be halved
            return super().run_iterations()
        regression = LeastSquaresResult(*fit)
        final_iterate = Iterate(regression.estimates, eta, *self.link.invert(eta), deviance)
        self._emit_warnings(final_iterate.mu, converged, was_halved=False)
        return IrlsResult(final_iterate, weights, regression, iterations, converged)


@jit_kernel
def _iterate_to_convergence(
    columns: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    eta: FloatArray,
    epsilon: float,
    maxit: int,
) -> tuple[tuple[FloatArray, IntArray, FloatArray], FloatArray, FloatArray, float, int, bool]:
    term_count, row_count = columns.shape
    packed, response, working_weights = np.empty(columns.shape), np.empty(row_count), y.copy()
    pivots, diagonal = np.empty(term_count, np.int64), np.empty(term_count)
    estimates, tolerance = np.empty(term_count), min(1e-7, epsilon / 1000)
    mu, mu_eta = _invert_logit(eta)
    deviance = dot(weights, _compute_deviances(y, mu))
    rank, iterations, converged = 0, 0, False
    while iterations < maxit and not converged and math.isfinite(deviance):
        for i in range(row_count):
            working_weights[i] = weights[i] * (mu_eta[i] * mu_eta[i]) / (mu[i] * (1 - mu[i]))
            root_weight = math.sqrt(working_weights[i])
            response[i] = (eta[i] + (y[i] - mu[i]) / mu_eta[i]) * root_weight
            for term in range(term_count):
                packed[term, i] = columns[term, i] * root_weight
        first: Any = np.int64(0)  # a literal 0 would compile the callee again
        rank = factorize_columns(packed, first, term_count, tolerance, pivots, diagonal, first)
        solution = solve_packed(packed, diagonal[:rank], response)
        estimates[:] = 0
        for k in range(rank):
            estimates[pivots[k]] = solution[k]
        eta = estimates @ columns
        mu, mu_eta = _invert_logit(eta)
        previous_deviance, deviance = deviance, dot(weights, _compute_deviances(y, mu))
        converged = abs(deviance - previous_deviance) / (0.1 + abs(deviance)) < epsilon
        iterations += 1
    r_factor = np.zeros((rank, rank))
    for k in range(rank):
        for i in range(k + 1):
            r_factor[i, k] = packed[k, i] if i < k else diagonal[k]
    fit = estimates, pivots[:rank], r_factor
    return fit, eta, working_weights, deviance, iterations, converged
