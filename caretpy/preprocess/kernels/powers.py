"""Power and exponential transformations, with one λ per column.

These are kernels so that they call the C library, as R does. NumPy's ``log``, ``exp`` and ``pow``
differ in the last bit, which would change the iterates of the search for λ.
"""

import math

import numpy as np

from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def _transform_value(value: float, exponent: float, zero_tolerance: float) -> float:
    if abs(exponent) <= zero_tolerance:
        return math.log(value)
    return ((value * value if exponent == 2 else math.pow(value, exponent)) - 1) / exponent


@jit_kernel
def apply_box_cox(x: FloatArray, lambdas: FloatArray) -> FloatArray:
    """``(x^λ − 1) / λ``, or the logarithm where λ is 0."""
    transformed = np.empty(x.shape)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            transformed[i, j] = _transform_value(x[i, j], lambdas[j], 0.0)
    return transformed


@jit_kernel
def apply_yeo_johnson(x: FloatArray, lambdas: FloatArray, zero_tolerance: float) -> FloatArray:
    """Box-Cox of ``x + 1``, mirrored below zero. An exponent up to `zero_tolerance` counts as 0."""
    transformed = np.empty(x.shape)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            if x[i, j] < 0:
                transformed[i, j] = -_transform_value(1 - x[i, j], 2 - lambdas[j], zero_tolerance)
            else:
                transformed[i, j] = _transform_value(x[i, j] + 1, lambdas[j], zero_tolerance)
    return transformed


@jit_kernel
def apply_manly(x: FloatArray, lambdas: FloatArray) -> FloatArray:
    """``(exp(λx) − 1) / λ``, or x itself where λ is 0."""
    transformed = np.empty(x.shape)
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            lambda_value = lambdas[j]
            transformed[i, j] = (
                (math.exp(lambda_value * x[i, j]) - 1) / lambda_value if lambda_value else x[i, j]
            )
    return transformed


def compute_log(values: FloatArray) -> FloatArray:
    """R's ``log`` of an array of any shape."""
    return apply_box_cox(np.array(values, order="C").reshape(-1, 1), np.zeros(1)).reshape(
        values.shape
    )
