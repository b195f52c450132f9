"""Exact rescaling by powers of two, for statistics whose squares would overflow or underflow."""

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray

MAX_SAFE_EXPONENT = 100
"""Magnitudes within 2 to the power of plus or minus this have representable eighth powers."""


def rescale_extremes(values: FloatArray, axis: int = 0) -> tuple[FloatArray, IntArray]:
    """Return `values` divided by ``2 ** exponents``, and one exponent per slice along `axis`.

    An exponent is 0 unless the slice's largest magnitude is finite and outside the safe range.
    """
    largest = np.fmax.reduce(np.abs(values), axis, initial=0.0)
    exponents = np.frexp(largest)[1].astype(np.int64)
    exponents = np.where(np.abs(exponents) > MAX_SAFE_EXPONENT, exponents, 0)
    if not exponents.any():
        return values, exponents
    return np.ldexp(values, -np.expand_dims(exponents, axis)), exponents
