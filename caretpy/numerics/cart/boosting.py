"""Arithmetic of one boosting iteration of R's ada. Outcomes are coded -1 and 1.

Sums use R's extended precision and ``exp`` is the C library's, because the last bits of the row
weights break ties in the next tree.
"""

import math

import numpy as np

from caretpy.rcompat.extended import add_extended, to_double
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel

_NEAR_0, _NEAR_1 = 1e-4, 0.9999  # substitutes for probabilities of 0 and 1


@jit_kernel
def compute_half_log_odds(probabilities: FloatArray, is_complement: bool) -> FloatArray:
    """Return half the log odds of each probability, or of its complement if `is_complement`."""
    half_log_odds = np.empty(len(probabilities))
    for i in range(len(probabilities)):
        p = probabilities[i]
        if p == 1 or 1 - p == 1:
            p = (1 - p) * _NEAR_0 + p * _NEAR_1
        half_log_odds[i] = 0.5 * math.log((1 - p) / p if is_complement else p / (1 - p))
    return half_log_odds


@jit_kernel
def refine_step_size(
    w: FloatArray,
    f: FloatArray,
    y: FloatArray,
    step_size: float,
    logistic: bool,
    max_iter: int,
    delta: float,
) -> float:
    """Refine `step_size` along `f` by Newton's method.

    For the logistic loss, ada applies each Newton step twice.
    """
    initial_step_size = step_size
    for _ in range(max_iter):
        curvature = negative_gradient = (0.0, 0.0)
        for i in range(len(w)):
            row_weight = w[i] * math.exp(-y[i] * f[i] * step_size)
            row_weight = 1 - 1 / (1 + row_weight) if logistic else row_weight
            curvature = add_extended(curvature, (f[i] * row_weight * f[i], 0.0))
            negative_gradient = add_extended(negative_gradient, (y[i] * row_weight * f[i], 0.0))
        if to_double(curvature) == 0:
            step_size = initial_step_size
            break
        previous_step_size, newton_step = (
            step_size,
            to_double(negative_gradient) / to_double(curvature),
        )
        step_size += newton_step
        if (step_size - previous_step_size) ** 2 < delta:
            break
        step_size += newton_step if logistic else 0.0
    return 2 * step_size if logistic else step_size


@jit_kernel
def compute_row_weights(y: FloatArray, margins: FloatArray, logistic: bool) -> FloatArray:
    """Return the magnitude of the loss gradient at each row, normalised to sum to 1."""
    w, total = np.empty(len(y)), (0.0, 0.0)
    for i in range(len(y)):
        loss = math.exp(-y[i] * margins[i])
        w[i] = loss / (1 + loss) if logistic else loss
        total = add_extended(total, (w[i], 0.0))
    for i in range(len(y)):
        w[i] /= to_double(total)
    return w


@jit_kernel
def accumulate_extended(high: FloatArray, low: FloatArray, terms: FloatArray) -> None:
    """Add `terms` in place to the double-double sums ``(high, low)``."""
    for i in range(len(terms)):
        high[i], low[i] = add_extended((high[i], low[i]), (terms[i], 0.0))
