"""Entropy in bits, with C50's roundings."""

import math

from numpy import float32, float64, int32

from caretpy.numerics.pointers import Pointer
from caretpy.runtime.jit import jit_inline, jit_internal

_LOG_TWO = math.log(2)
_SQRT_HALF_BITS = int32(0x3F3504F3)
_SERIES = tuple(float32(2 / (power * _LOG_TWO)) for power in (1, 3, 5, 7))
_SMALLEST_TERM = float32(1e-30)


@jit_inline
def to_single(value: float) -> float:
    """Round `value` to single precision."""
    return float64(float32(value))


@jit_inline
def log2(value: float) -> float:
    """Return the binary logarithm, or 0 if `value` is not positive."""
    return 0.0 if value <= 0 else math.log(value) / _LOG_TWO


@jit_internal
def compute_information(weights: Pointer, start: int, count: int) -> float:
    """Return the entropy of ``weights[start:start + count]`` multiplied by their sum."""
    total = term_sum = 0.0
    for i in range(start, start + count):
        weight = to_single(weights[i])
        term_sum += weight * log2(weight)
        total += weight
    return total * log2(total) - term_sum


@jit_internal
def approximate_terms(terms: Pointer, count: int) -> None:
    """Replace each x by x * log2(x), with an error below ``x * (abs(log2(x)) + 2) * 2e-7``.

    All operations are in single precision and without branches, so LLVM vectorizes the loop.
    """
    for i in range(count):
        x = terms[i] if terms[i] > _SMALLEST_TERM else _SMALLEST_TERM
        bits = float32(x).view(int32)
        exponent = int32(int32(bits - _SQRT_HALF_BITS) >> 23)
        mantissa = int32(bits - (exponent << 23)).view(float32)
        ratio = (mantissa - float32(1)) / (mantissa + float32(1))
        square = ratio * ratio
        series = _SERIES[0] + square * (_SERIES[1] + square * (_SERIES[2] + square * _SERIES[3]))
        terms[i] = x * (float32(exponent) + ratio * series)
