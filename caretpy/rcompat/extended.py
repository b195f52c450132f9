"""Software emulation of the 80-bit floats in which R accumulates on x86.

A value is a pair of doubles: the nearest double, and the remaining 11 bits. Each operation is
computed to about 106 bits and rounded to 64, so it can differ from the hardware only when the exact
result is within 2⁻⁴¹ ulp of a rounding tie. No operation branches, so loops over columns vectorize.
"""

import math
from typing import Any

import numpy as np
from numba import float64
from numba.extending import intrinsic

from caretpy.runtime.jit import jit_inline, jit_kernel

Extended = tuple[float, float]

_EXPONENT_BITS = 0x7FF0000000000000
_ROUNDING_OFFSET = 1.5 * 2.0**-11  # times 2**exponent: adding and subtracting it rounds to 64 bits


@intrinsic
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` with one rounding, for use inside kernels."""
    return float64(float64, float64, float64), lambda _, builder, __, args: builder.fma(*args)


@jit_inline
def add_with_error(a: float, b: float) -> Extended:
    """Return ``a + b``, and its rounding error (the TwoSum algorithm)."""
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)


@jit_inline
def _round_to_64_bits(leading: float, trailing: float) -> Extended:
    """Round ``leading + trailing`` to 64 bits. `leading` has no bit below `trailing`'s last."""
    high = leading + trailing
    low = trailing - (high - leading)
    # Just below a power of two in magnitude, the ulp is half as large.
    bits = np.float64(high).view(np.int64) - ((low != 0) & ((low < 0) != (high < 0)))
    offset = float(np.int64(bits & _EXPONENT_BITS).view(np.float64)) * _ROUNDING_OFFSET
    is_finite = math.isfinite(leading)
    return (high if is_finite else leading), ((low + offset) - offset if is_finite else 0.0)


@jit_inline
def add_extended(a: Extended, b: Extended) -> Extended:
    total, error = add_with_error(a[0], b[0])
    return _round_to_64_bits(total, error + (a[1] + b[1]))


@jit_inline
def multiply_extended(a: Extended, b: Extended) -> Extended:
    product = a[0] * b[0]
    error = fused_multiply_add(a[0], b[0], -product)
    return _round_to_64_bits(product, error + (a[0] * b[1] + a[1] * b[0]) + a[1] * b[1])


@jit_kernel
def divide_extended(a: Extended, divisor: float) -> Extended:
    quotient = a[0] / divisor
    remainder = fused_multiply_add(-quotient, divisor, a[0]) + a[1]
    return _round_to_64_bits(quotient, remainder / divisor)


@jit_inline
def divide_by_extended(a: Extended, b: Extended) -> Extended:
    """Return ``a / b`` for an extended-precision divisor."""
    quotient = a[0] / b[0]
    remainder = fused_multiply_add(-quotient, b[0], a[0]) + a[1] - quotient * b[1]
    return _round_to_64_bits(quotient, remainder / b[0])


@jit_inline
def sqrt_extended(a: Extended) -> Extended:
    """Return the square root of `a`, by one Newton step from the double-precision root."""
    estimate = math.sqrt(a[0])
    return _round_to_64_bits(
        estimate, (fused_multiply_add(-estimate, estimate, a[0]) + a[1]) / (2 * estimate)
    )


@jit_inline
def to_double(a: Extended) -> float:
    return a[0] + a[1]
