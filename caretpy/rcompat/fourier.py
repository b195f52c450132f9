"""R's ``fft`` of 1,024 points, with the same rounding errors.

Far from the data, R's ``density`` consists only of those errors, and naive Bayes multiplies by
them. R makes five radix-4 decimation-in-frequency passes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from caretpy.runtime.jit import jit_kernel

ComplexArray = NDArray[np.complex128]

LENGTH = 1024
_PASS_COUNT = 5
_RECOMPUTE_INTERVAL = 32


def _compute_twiddle_factors(span: int) -> list[complex]:
    """Return ``exp(-2πij / span)`` for ``j < span / 4``, by R's recurrence."""
    angle = -2 * math.pi / span
    half_sine = math.sin(angle / 2)
    step = complex(-2 * half_sine * half_sine, math.sin(angle))
    factors: list[complex] = []
    for j in range(span // 4):
        exact = complex(math.cos(j * angle), math.sin(j * angle))
        factors.append(factors[-1] + step * factors[-1] if j % _RECOMPUTE_INTERVAL else exact)
    return factors


_TWIDDLE_FACTORS = np.array(
    [turn for k in range(_PASS_COUNT) for turn in _compute_twiddle_factors(LENGTH // 4**k)]
)
_REVERSED_DIGITS = np.arange(LENGTH).reshape((4,) * _PASS_COUNT).T.ravel()


@jit_kernel
def fft(z: ComplexArray) -> ComplexArray:
    """Return the transform of `z`, which is overwritten."""
    quarter, twiddle_offset = LENGTH // 4, 0
    while quarter:
        for j in range(quarter):
            twiddle = _TWIDDLE_FACTORS[twiddle_offset + j]
            twiddle_2 = twiddle * twiddle
            twiddle_3 = twiddle_2 * twiddle
            for start in range(j, LENGTH, 4 * quarter):
                a, b = (
                    np.uint64(start),
                    np.uint64(start + quarter),
                )  # unsigned: no negative-index check
                c, d = np.uint64(start + 2 * quarter), np.uint64(start + 3 * quarter)
                even_sum, even_difference = z[a] + z[c], z[a] - z[c]
                odd_sum, odd_difference = z[b] + z[d], z[b] - z[d]
                rotated = complex(odd_difference.imag, -odd_difference.real)
                z[a] = even_sum + odd_sum
                z[b] = (even_difference + rotated) * twiddle
                z[c] = (even_sum - odd_sum) * twiddle_2
                z[d] = (even_difference - rotated) * twiddle_3
        twiddle_offset += quarter
        quarter //= 4
    ordered = np.empty_like(z)
    for k in range(LENGTH):
        ordered[k] = z[_REVERSED_DIGITS[k]]
    return ordered
