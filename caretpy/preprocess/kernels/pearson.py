"""Pearson correlations over pairwise complete observations."""

import numpy as np

from caretpy.rcompat import sums
from caretpy.runtime.arrays import FloatArray

_CONSTANT_TOLERANCE = 1e-12  # centred / raw sum of squares at which a column is constant


def compute_correlations(x: FloatArray) -> FloatArray:
    """Return the correlation matrix, using BLAS (not bit-identical to R); NaN if constant."""
    centered, is_observed = x - sums.compute_mean(x), ~np.isnan(x)
    with np.errstate(all="ignore"):
        if is_observed.all():
            centered /= np.sqrt(sums.compute_sum(centered * centered))
            return centered.T @ centered
        centered, indicators = np.where(is_observed, centered, 0.0), is_observed.astype(float)
        count, totals = indicators.T @ indicators, centered.T @ indicators
        squares = (centered * centered).T @ indicators
        centered_squares = squares - totals * totals / count
        centered_squares[centered_squares <= _CONSTANT_TOLERANCE * squares] = np.nan
        return (centered.T @ centered - totals * totals.T / count) / np.sqrt(
            centered_squares * centered_squares.T
        )
