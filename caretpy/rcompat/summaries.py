"""R's ``quantile`` and ``summary``, along a vector or down the columns of a matrix."""

import numpy as np
from numpy.typing import ArrayLike

from caretpy.rcompat import sums
from caretpy.rcompat.formats import format_numbers
from caretpy.rcompat.printing import format_vector
from caretpy.runtime.arrays import BoolArray, FloatArray

SUMMARY_NAMES = ("Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max.")


def find_constant_columns(values: FloatArray) -> BoolArray:
    """Return a mask of the constant columns. A column with a NaN is not constant."""
    return (values == values[0]).all(axis=0)


def compute_quantiles(values: ArrayLike, probabilities: ArrayLike) -> FloatArray:
    """R's default (type 7) quantiles, along a vector or down each column, skipping NaN.

    NumPy's interpolation differs in the last bit.
    """
    ordered = np.sort(np.asarray(values, float), axis=0)
    present_count = np.count_nonzero(ordered == ordered, axis=0)
    position = 1 + np.multiply.outer(
        np.asarray(probabilities, float), np.maximum(present_count - 1, 0)
    )
    columns = np.indices(ordered.shape[1:])
    lower = ordered[np.floor(position).astype(int) - 1, *columns]
    upper = ordered[np.ceil(position).astype(int) - 1, *columns]
    fraction = position - np.floor(position)
    return np.where(lower == upper, lower, (1 - fraction) * lower + fraction * upper)


def compute_medians(values: FloatArray) -> FloatArray:
    return compute_quantiles(values, [0.5])[0]


def compute_summaries(values: FloatArray) -> FloatArray:
    """Return R's ``summary``, with a row for each of `SUMMARY_NAMES`, skipping NaN."""
    return np.insert(
        compute_quantiles(values, [0, 0.25, 0.5, 0.75, 1]), 3, sums.compute_mean(values), axis=0
    )


def format_summary_cells(summary: FloatArray) -> dict[str, str]:
    """Format a ``summary`` by name. Values negligible relative to the largest print as 0."""
    largest = np.fmax.reduce(np.abs(summary))
    decimals = max(round(8 - np.log10(largest)), 0) if largest > 0 else 0
    cells = format_numbers([round(value, decimals) for value in summary.tolist()], digits=4)
    return dict(zip(SUMMARY_NAMES, cells, strict=True))


def format_summary(summary: FloatArray, missing_count: int = 0) -> str:
    """R's printout of a ``summary``."""
    missing = {"NA's": str(missing_count)} if missing_count else {}
    return format_vector(format_summary_cells(summary) | missing)
