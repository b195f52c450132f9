"""The radial, polynomial and linear kernel functions.

`compute_exact_kernel` reproduces kernlab's solver bit for bit, one entry at a time.
`compute_kernel_vector` is the SIMD version, which takes inner products summed in any order.
"""

import math

import numpy as np

from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    fma,
    gather,
    load,
    make_integer_range,
    maximum,
    minimum,
    shift_into_exponent,
    store,
)
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

KernelParameters = tuple[int, float, float]
"""``(degree, scale, offset)`` for ``(scale u·v + offset)^degree``, or ``(RADIAL, σ, 1)``."""

RADIAL = 0
LINEAR: KernelParameters = (1, 1.0, 0.0)

APPROXIMATION_ERROR = 1.2e-11
"""The largest relative error of `compute_kernel_vector` with ``precise=False``."""

_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_EXPONENT_SHIFT = 1.5 * 2.0**52 + 1023  # adding it puts the biased exponent in the lowest bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))
_EXP_RANGE = -709.0, 709.0  # at the lower end, the bits of 2^n are those of 0


@jit_internal
def compute_exact_kernel(x: FloatArray, i: int, j: int, parameters: KernelParameters) -> float:
    """Return the kernel of rows `i` and `j`, with sequential sums and powers by squaring."""
    degree, scale, offset = parameters
    uu = vv = uv = 0.0
    for column in range(x.shape[1]):
        uu += x[i, column] * x[i, column]
        vv += x[j, column] * x[j, column]
        uv += x[i, column] * x[j, column]
    if degree == RADIAL:
        return math.exp(-scale * (uu + vv - 2 * uv))
    value, factor = 1.0, scale * uv + offset
    while degree:
        if degree & 1:
            value *= factor
        factor *= factor
        degree >>= 1
    return value


@jit_kernel
def compute_kernel_diagonal(x: FloatArray, parameters: KernelParameters) -> FloatArray:
    """Return the kernel of each row with itself. For `LINEAR` that is its squared norm."""
    values = np.empty(len(x))
    for i in range(len(x)):
        values[i] = compute_exact_kernel(x, i, i, parameters)
    return values


@jit_inline
def _compute_exp(x: Vector, precise: bool) -> Vector:
    """Return ``exp(x)`` as ``2^n e^r``, summing the even and odd Taylor terms independently."""
    x = minimum(broadcast(_EXP_RANGE[1]), maximum(broadcast(_EXP_RANGE[0]), x))
    shifted = fma(x, _LOG2_E, _EXPONENT_SHIFT)
    n = shifted - _EXPONENT_SHIFT
    r = fma(n, -_LN2_HIGH, x)
    square, even, odd = r * r, broadcast(_TAYLOR[8]), broadcast(_TAYLOR[9])
    if precise:
        r = fma(n, -_LN2_LOW, r)
        square = r * r
        even = fma(fma(square, _TAYLOR[12], _TAYLOR[10]), square, even)
        odd = fma(fma(square, _TAYLOR[13], _TAYLOR[11]), square, odd)
    even = fma(fma(fma(even, square, _TAYLOR[6]), square, _TAYLOR[4]), square, _TAYLOR[2])
    odd = fma(fma(fma(odd, square, _TAYLOR[7]), square, _TAYLOR[5]), square, _TAYLOR[3])
    return (fma(fma(odd, r, even), square, r) + 1.0) * shift_into_exponent(shifted)


@jit_inline
def compute_kernel_vector(
    products: Vector, norm_sums: Vector, parameters: KernelParameters, precise: bool
) -> Vector:
    """Return kernel values from `products` (u·v) and `norm_sums` (u·u + v·v)."""
    degree, scale, offset = parameters
    if degree == RADIAL:
        return _compute_exp(fma(products, -2.0, norm_sums) * -scale, precise)
    values = base = products * scale + offset
    for _ in range(1, degree):
        values = values * base
    return values


@jit_kernel
def compute_kernel_block(
    products: FloatArray,
    row_squared_norms: FloatArray,
    column_squared_norms: FloatArray,
    parameters: KernelParameters,
) -> FloatArray:
    """Return the kernel values for a matrix of inner products."""
    row_count, column_count = products.shape
    values = np.empty(row_count * column_count + WIDTH)  # padded for the last vector store
    for i in range(row_count):
        row = offset_pointer(get_data_pointer(products), i * column_count)
        for k in range(0, column_count, WIDTH):
            norm_sums = (
                _load_clamped(get_data_pointer(column_squared_norms), k, column_count)
                + row_squared_norms[i]
            )
            kernel_values = compute_kernel_vector(
                _load_clamped(row, k, column_count), norm_sums, parameters, True
            )
            store(get_data_pointer(values), i * column_count + k, kernel_values)
    return values[: row_count * column_count].reshape(row_count, column_count)


@jit_inline
def _load_clamped(pointer: Pointer, start: int, length: int) -> Vector:
    """Load a vector, with its indices clamped to ``length - 1``."""
    if start + WIDTH <= length:
        return load(pointer, start)
    return gather(pointer, minimum(make_integer_range(start), broadcast(length - 1)))


@jit_kernel
def sum_weighted_rows(
    values: FloatArray, starts: IntArray, rows: IntArray, weights: FloatArray
) -> FloatArray:
    """Return the weighted sum of ``values[rows]`` over each segment that `starts` delimits."""
    sums = np.zeros((len(starts) - 1, values.shape[1]))
    for segment in range(len(sums)):
        for term in range(starts[segment], starts[segment + 1]):
            if not (0 <= term < min(len(rows), len(weights)) and 0 <= rows[term] < len(values)):
                raise ValueError("This SVM is damaged: a coefficient has no support vector.")
            row, weight = rows[term], weights[term]
            for k in range(values.shape[1]):
                sums[segment, k] += weight * values[row, k]
    return sums
