"""Exact x87 80-bit arithmetic on positive numbers, in integers, for use inside kernels.

A value is ``(significand, exponent)``, meaning ``significand * 2**exponent``. Bit 63 of the
significand is set, and the exponent is unbounded. Results round to nearest, ties to even.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy import uint64

from caretpy.runtime.jit import jit_inline, jit_internal

type Float80 = tuple[uint64, int]

_TOP_BIT, _LOW_HALF = uint64(1 << 63), uint64((1 << 32) - 1)
_0, _1, _32, _63 = map(uint64, (0, 1, 32, 63))  # numba promotes uint64 with int64 to a float
_MAX_DOUBLE_SIGNIFICAND, _MAX_DOUBLE_EXPONENT = uint64(((1 << 53) - 1) << 11), 960
_MIN_SUBNORMAL_EXPONENT = -1074


@intrinsic
def _count_leading_zeros(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.uint64), generate


@jit_inline
def from_integer(integer: uint64, exponent: int) -> Float80:
    """Return ``integer * 2**exponent``, where `integer` is not zero."""
    shift = _count_leading_zeros(integer)
    return integer << uint64(shift), exponent - shift


@jit_inline
def _round(significand: uint64, fraction: uint64, exponent: int) -> Float80:
    """Round away `fraction`, the 64 bits below `significand`."""
    significand += uint64(fraction > _TOP_BIT - (significand & _1))
    return (significand, exponent) if significand else (_TOP_BIT, exponent + 1)


@jit_inline
def add_digit(value: Float80, digit: uint64) -> Float80:
    """Add a `digit` from 0 to 9 to a `value` of at least ``2**63``."""
    significand, exponent = value
    shift = uint64(min(exponent, 63))
    total, fraction = significand + (digit >> shift), digit << (_63 - shift) << _1
    if total < significand:  # carry out of bit 63
        return _round(_TOP_BIT | total >> _1, total << _63 | fraction >> _1, exponent + 1)
    return _round(total, fraction, exponent)


@jit_internal
def multiply(a: Float80, b: Float80) -> Float80:
    a_high, a_low, b_high, b_low = a[0] >> _32, a[0] & _LOW_HALF, b[0] >> _32, b[0] & _LOW_HALF
    first_cross = a_high * b_low + (a_low * b_low >> _32)
    second_cross = a_low * b_high + (first_cross & _LOW_HALF)
    high, low = a_high * b_high + (first_cross >> _32) + (second_cross >> _32), a[0] * b[0]
    if high >= _TOP_BIT:
        return _round(high, low, a[1] + b[1] + 64)
    return _round(high << _1 | low >> _63, low << _1, a[1] + b[1] + 63)


@jit_internal
def divide(a: Float80, b: Float80) -> Float80:
    exceeds_one = a[0] >= b[0]
    high, remainder = _divide_shifted(a[0] - b[0] if exceeds_one else a[0], b[0])
    low, remainder = _divide_shifted(remainder, b[0])
    quotient = high << _32 | low
    # No quotient of two 64-bit significands is a tie, so one further bit decides the rounding.
    if exceeds_one:
        return _round(_TOP_BIT | quotient >> _1, quotient << _63 | _1, a[1] - b[1] - 63)
    return _round(quotient, ~_0 if remainder > b[0] - remainder else _0, a[1] - b[1] - 64)


@jit_inline
def _divide_shifted(dividend: uint64, divisor: uint64) -> tuple[uint64, uint64]:
    """Return ``divmod(dividend << 32, divisor)`` for ``dividend < divisor``, by long division."""
    high, low = divisor >> _32, divisor & _LOW_HALF
    quotient = dividend // high  # at most 2 too large
    partial = dividend - quotient * high
    while partial <= _LOW_HALF and quotient * low > partial << _32:
        quotient -= _1
        partial += high
    return quotient, (partial << _32) - quotient * low


@jit_inline
def round_to_double(value: Float80) -> float:
    """Return the nearest double, or infinity if `value` exceeds the largest one, as R does."""
    significand, exponent = value
    if exponent + (significand > _MAX_DOUBLE_SIGNIFICAND) > _MAX_DOUBLE_EXPONENT:
        return math.inf
    dropped_count = max(11, _MIN_SUBNORMAL_EXPONENT - exponent)
    if dropped_count > 64:
        return 0.0
    kept = significand >> uint64(dropped_count - 1) >> _1
    kept += uint64(significand << uint64(64 - dropped_count) > _TOP_BIT - (kept & _1))
    # The leading bit of `kept`, or a carry from the rounding, adds itself to the exponent field.
    exponent_field = uint64(exponent + dropped_count - _MIN_SUBNORMAL_EXPONENT)
    return float(uint64((exponent_field << uint64(52)) + kept).view(np.float64))
