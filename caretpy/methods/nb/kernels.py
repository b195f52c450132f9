"""Log likelihoods and posteriors with the rounding of klaR's ``predict.NaiveBayes``."""

import math

import numpy as np

from caretpy.rcompat.density import dnorm
from caretpy.rcompat.extended import add_extended
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

_ZERO_REPLACEMENT = 0.001


@jit_kernel
def sum_log_likelihoods(
    values: FloatArray,
    level_counts: IntArray,
    level_probabilities: FloatArray,
    parameters: FloatArray,
    densities: FloatArray,
) -> FloatArray:
    """Return the log likelihood by (class, row), summed over observed values as by ``rowSums``.

    The arguments are those of `caretpy.methods.bayes.kernels.add_log_likelihoods`.
    """
    shape = len(parameters), len(values)
    high, low, terms = np.zeros(shape), np.zeros(shape), np.empty(len(values))
    first_level = numeric_index = 0
    for j in range(values.shape[1]):
        for k in range(len(parameters)):
            for i in range(len(values)):
                x = values[i, j]
                if np.isnan(x) or (level_counts[j] and not 0 <= x < level_counts[j]):
                    likelihood = 1.0
                elif level_counts[j]:
                    likelihood = level_probabilities[first_level + int(x), k]
                else:
                    first, second = parameters[k, numeric_index, 0], parameters[k, numeric_index, 1]
                    if len(densities):
                        point = _find_nearest_point(first, second, densities.shape[2] - 1, x)
                        likelihood = densities[k, numeric_index, point]
                    else:
                        likelihood = dnorm(x, first, second)
                terms[i] = np.log(_ZERO_REPLACEMENT if likelihood == 0 else likelihood)
            for i in range(len(values)):
                high[k, i], low[k, i] = add_extended((high[k, i], low[k, i]), (terms[i], 0.0))
        first_level += level_counts[j]
        numeric_index += level_counts[j] == 0
    return high


@jit_inline
def _find_nearest_point(low: float, high: float, last: int, x: float) -> int:
    """Return the index of the point nearest `x` on an even grid; of two, the lower."""
    if not low < x < high:
        return 0 if x <= low else last
    step = (high - low) / last
    estimate = (x - low) / step
    i = int(estimate) if estimate < last else last - 1
    left, right = low + i * step, low + (i + 1) * step if i < last - 1 else high
    return i + ((right - x) * (right - x) < (left - x) * (left - x))


@jit_kernel
def normalize_exponentials(log_joint: FloatArray) -> FloatArray:
    """Return each row's exponentials over their sum, which is NaN if they all underflow."""
    posterior = np.empty(log_joint.shape)
    for i in range(len(log_joint)):
        total = (0.0, 0.0)
        for k in range(log_joint.shape[1]):
            posterior[i, k] = math.exp(log_joint[i, k])
            total = add_extended(total, (posterior[i, k], 0.0))
        for k in range(log_joint.shape[1]):
            posterior[i, k] /= total[0]
    return posterior
