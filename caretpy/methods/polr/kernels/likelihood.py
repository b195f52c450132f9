"""The negative log-likelihood of ``P(y <= k) = F(zeta[k] - x @ beta)``, and its gradient.

The parameters are `beta`, the first threshold, and the logarithms of the gaps between thresholds.
"""

import math
from typing import NamedTuple

import numpy as np

from caretpy.numerics.linalg.blas import add_multiple, dot
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

METHODS = ("logistic", "probit", "loglog", "cloglog", "cauchit")
_LOGISTIC, _PROBIT, _LOGLOG, _CLOGLOG = range(4)
_MAX_QUANTILE = 100.0  # MASS uses this in place of an infinite threshold, even for the cauchit


class Likelihood(NamedTuple):
    """The data, and the buffers that `compute_objective` fills for `compute_gradient`.

    Attributes:
        columns: The predictors, by (column, row).
        link: An index of `METHODS`.
        upper, lower: Each row's two thresholds, minus its linear predictor.
        probabilities: Each row's probability of its class.
    """

    columns: FloatArray
    y: IntArray
    weights: FloatArray
    link: int
    upper: FloatArray
    lower: FloatArray
    probabilities: FloatArray


@jit_inline
def _evaluate_cdf(link: int, z: float) -> float:
    """The formulas are R's, since a difference of two values near 1 depends on their rounding."""
    if link == _LOGISTIC:
        return 1 / (1 + math.exp(-z))
    if link == _PROBIT:
        tail = math.erfc(abs(z) / math.sqrt(2)) / 2
        return 1 - tail if z > 0 else tail
    if link == _LOGLOG:
        return math.exp(-math.exp(-z))
    if link == _CLOGLOG:
        return 1 - math.exp(-math.exp(z))
    if abs(z) <= 1:
        return 0.5 + math.atan(z) / math.pi
    tail = math.atan(1 / z) / math.pi
    return 0.5 - tail + 0.5 if z > 0 else -tail


@jit_inline
def _evaluate_density(link: int, z: float) -> float:
    if link == _LOGISTIC:
        odds = math.exp(-abs(z))
        return odds / ((1 + odds) * (1 + odds))
    if link == _PROBIT:
        return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    if link == _LOGLOG:
        return math.exp(-z - math.exp(-z))
    if link == _CLOGLOG:
        return math.exp(z - math.exp(z))
    return 1 / (math.pi * (1 + z * z))


@jit_kernel
def compute_class_probabilities(link: int, eta: FloatArray, zeta: FloatArray) -> FloatArray:
    """Return the probabilities by (row, class), from linear predictors and thresholds."""
    probabilities = np.empty((len(eta), len(zeta) + 1))
    for i in range(len(eta)):
        previous = 0.0
        for k in range(len(zeta) + 1):
            cumulative = _evaluate_cdf(link, zeta[k] - eta[i]) if k < len(zeta) else 1.0
            probabilities[i, k], previous = cumulative - previous, cumulative
    return probabilities


@jit_kernel
def compute_objective(likelihood: Likelihood, parameters: FloatArray, limit: float) -> float:
    """Return the negative log-likelihood, or infinity as soon as it exceeds `limit`."""
    columns, y, weights, link, upper, lower, probabilities = likelihood
    slope_count = len(columns)
    thresholds = np.empty(len(parameters) - slope_count + 2)
    thresholds[0], thresholds[1], thresholds[-1] = -math.inf, parameters[slope_count], math.inf
    for k in range(2, len(thresholds) - 1):
        thresholds[k] = thresholds[k - 1] + math.exp(parameters[slope_count + k - 1])
    eta = np.zeros(len(y))
    for j in range(slope_count):
        add_multiple(parameters[j], columns[j], eta)
    max_cdf, min_cdf = _evaluate_cdf(link, _MAX_QUANTILE), _evaluate_cdf(link, -_MAX_QUANTILE)
    total = 0.0
    for i in range(len(y)):
        upper[i] = min(thresholds[y[i] + 1] - eta[i], _MAX_QUANTILE)
        lower[i] = max(thresholds[y[i]] - eta[i], -_MAX_QUANTILE)
        upper_cdf = max_cdf if upper[i] == _MAX_QUANTILE else _evaluate_cdf(link, upper[i])
        lower_cdf = min_cdf if lower[i] == -_MAX_QUANTILE else _evaluate_cdf(link, lower[i])
        probabilities[i] = upper_cdf - lower_cdf
        total -= weights[i] * math.log(probabilities[i])
        if not total <= limit or not probabilities[i] > 0:
            return math.inf
    return total


@jit_kernel
def compute_gradient(likelihood: Likelihood, parameters: FloatArray) -> FloatArray:
    """Return the gradient at `parameters`, where `compute_objective` must have just been finite."""
    columns, y, weights, link, upper, lower, probabilities = likelihood
    slope_count, gradient = len(columns), np.empty(len(parameters))
    threshold_count = len(parameters) - slope_count
    eta_gradient, threshold_gradient = np.empty(len(y)), np.zeros(threshold_count + 2)
    top = _evaluate_density(link, _MAX_QUANTILE)
    bottom = _evaluate_density(link, -_MAX_QUANTILE)
    for i in range(len(y)):
        upper_density = top if upper[i] == _MAX_QUANTILE else _evaluate_density(link, upper[i])
        lower_density = bottom if lower[i] == -_MAX_QUANTILE else _evaluate_density(link, lower[i])
        scale = weights[i] / probabilities[i]
        eta_gradient[i] = scale * (upper_density - lower_density)
        threshold_gradient[y[i] + 1] -= scale * upper_density
        threshold_gradient[y[i]] += scale * lower_density
    for j in range(slope_count):
        gradient[j] = dot(columns[j], eta_gradient)
    total = 0.0
    for k in range(threshold_count - 1, -1, -1):
        total += threshold_gradient[k + 1]
        gradient[slope_count + k] = total * (math.exp(parameters[slope_count + k]) if k else 1.0)
    return gradient
