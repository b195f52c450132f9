"""SIMD exponentials and logarithms, several times faster than scalar library calls."""

import math
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np

from caretpy.numerics.pointers import Pointer, find_lowest_bit, get_data_pointer, intrinsic_optsize
from caretpy.numerics.simd.vector import (
    WIDTH,
    SimdType,
    Vector,
    fma,
    gather,
    load,
    store,
    to_bitmask,
    where,
)
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

LOG_ERROR = 2.0**-49
"""A conservative bound on the relative error of `approximate_log` against the C library."""

_TABLE_SIZE = 256  # table entries per power of two
_EXP_ERROR_BOUND = 2.0**-58  # twice the sum of glibc's unrounded relative error and ours
_ROUNDING_SHIFT = 1.5 * 2.0**52  # adding it rounds to an integer, held in the low bits
_EXPONENT_UNIT = 1 << 52  # the lowest exponent bit of a double
_SQRT_HALF_BITS, _ONE_BITS, _ROUNDING_SHIFT_BITS = (
    np.array([math.sqrt(0.5), 1, _ROUNDING_SHIFT]).view(np.int64).tolist()
)
_LOG_2 = math.log(2)


def _build_exp_table() -> tuple[float, float, FloatArray, FloatArray]:
    """Return the table step, its rounding error, the powers and their relative rounding errors."""
    with localcontext(Context(prec=40)):
        step = Decimal(2).ln() / _TABLE_SIZE
        ratio = step.exp()
        powers = [ratio**j for j in range(_TABLE_SIZE)]
        errors = [float(power / Decimal(float(power)) - 1) for power in powers]
        step_error = float(step - Decimal(float(step)))
    return float(step), step_error, np.array(powers, float), np.array(errors)


_STEP, _STEP_ERROR, _POWERS, _POWER_ERRORS = _build_exp_table()


@intrinsic_optsize
def _bitcast(typing: Any, values: Any, dtype: Any) -> Any:
    """Reinterpret the bits of a vector as `dtype`, which must have the same size."""
    result = SimdType(dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(values, dtype), emit


@jit_kernel
def compute_exponentials(values: FloatArray) -> FloatArray:
    """Return the C library's ``exp`` of each of the contiguous `values`."""
    out, vectorized_count = np.empty(len(values)), len(values) // WIDTH * WIDTH
    store_exponentials(get_data_pointer(values), get_data_pointer(out), vectorized_count)
    for i in range(vectorized_count, len(values)):
        out[i] = math.exp(values[i])
    return out


@jit_kernel
def compute_logarithms(values: FloatArray) -> FloatArray:
    """Return the ``log`` of each of the contiguous `values`, to within `LOG_ERROR`."""
    out, vectorized_count = np.empty(len(values)), len(values) // WIDTH * WIDTH
    for i in range(0, vectorized_count, WIDTH):
        store(get_data_pointer(out), i, approximate_log(load(get_data_pointer(values), i)))
    for i in range(len(values)):
        if i >= vectorized_count or np.isnan(out[i]):
            out[i] = np.log(values[i])
    return out


@jit_internal
def store_exponentials(values: Pointer, out: Pointer, count: int) -> None:
    """Store the C library's ``exp`` of `count` values, a multiple of `WIDTH`, in `out`.

    `out` must not overlap `values`. The SIMD result is within `_EXP_ERROR_BOUND` of the library's
    unrounded one. If both ends of that interval round to the same double, so does the library's
    result. Otherwise (about 5% of values) the library is called.
    """
    for first in range(0, count, 64):
        fallback_mask = 0
        for i in range(first, min(first + 64, count), WIDTH):
            low, high = _compute_exp_bounds(load(values, i))
            fallback_mask |= (to_bitmask(low == high) ^ 0xFF) << (i - first)
            store(out, i, high)
        while fallback_mask:
            i = first + find_lowest_bit(fallback_mask)
            out[i] = math.exp(values[i])
            fallback_mask &= fallback_mask - 1


@jit_inline
def _compute_exp_bounds(x: Vector) -> tuple[Vector, Vector]:
    """Bound ``exp(x)`` by range reduction: a table lookup, and a Taylor series of the remainder."""
    rounded = fma(x, 1 / _STEP, _ROUNDING_SHIFT)
    steps, bits = rounded - _ROUNDING_SHIFT, _bitcast(rounded, np.int64)
    r = fma(steps, -_STEP_ERROR, fma(steps, -_STEP, x))
    table_indices, exponent = (
        bits & (_TABLE_SIZE - 1),
        (bits & -_TABLE_SIZE) * (_EXPONENT_UNIT // _TABLE_SIZE),
    )
    power = _bitcast(
        _bitcast(gather(get_data_pointer(_POWERS), table_indices), np.int64) + exponent, np.float64
    )
    series = fma(fma(r, 1 / 120, 1 / 24), r * r, fma(r, 1 / 6, 1 / 2))
    expm1_remainder = fma(series, r * r, gather(get_data_pointer(_POWER_ERRORS), table_indices)) + r
    low, high = (
        fma(power, expm1_remainder - _EXP_ERROR_BOUND, power),
        fma(power, expm1_remainder + _EXP_ERROR_BOUND, power),
    )
    return where(x * x < 700.0**2, low, math.nan), high


@jit_inline
def approximate_log(x: Vector) -> Vector:
    """Return ``log(x)`` to within `LOG_ERROR`, or NaN unless `x` lies between 1e-300 and 1e300.

    With x a power of two times m, which is near 1, ``log(m) = 2 atanh((m - 1) / (m + 1))``.
    """
    bits = _bitcast(x, np.int64) + (_ONE_BITS - _SQRT_HALF_BITS)
    exponent = _bitcast((bits >> 52) & 0x7FF | _ROUNDING_SHIFT_BITS, np.float64) - (
        _ROUNDING_SHIFT + 1023
    )
    m = _bitcast((bits & (_EXPONENT_UNIT - 1)) + _SQRT_HALF_BITS, np.float64)
    s = (m - 1.0) / (m + 1.0)
    z = s * s
    zz = z * z
    odd = fma(fma(fma(fma(zz, 2 / 19, 2 / 15), zz, 2 / 11), zz, 2 / 7), zz, 2 / 3)
    even = fma(fma(fma(zz, 2 / 17, 2 / 13), zz, 2 / 9), zz, 2 / 5)
    result = fma(exponent, _LOG_2, fma(fma(even, z, odd), z * s, s + s))
    return where((x > 1e-300) & (x < 1e300), result, math.nan)
