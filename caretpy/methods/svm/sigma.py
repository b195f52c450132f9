"""kernlab's estimate of the radial kernel's σ, from the distances between random pairs of rows."""

import math

import numpy as np

from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.messages import Argument, Message


def estimate_sigmas(values: FloatArray, stream: Stream, fraction: float = 0.5) -> FloatArray:
    """Return a low, a median and a high σ, from ``fraction * len(values)`` random row pairs."""
    row_count, pair_count = len(values), math.floor(fraction * len(values))
    first, second = (stream.sample_int(row_count, pair_count, replace=True) for _ in range(2))
    distances = compute_sum(((values[first] - values[second]) ** 2).T)
    if not distances.any():
        raise ValueError(
            Message(
                t"sigma cannot be estimated: the rows of all {pair_count} sampled pairs are "
                t"identical. Use {Argument('method', 'svmRadial', 'train')} with a "
                t"{Argument('tuneGrid')}."
            )
        )
    return 1 / compute_quantiles(distances[distances != 0], [0.9, 0.5, 0.1])


def drop_incomplete_rows(values: FloatArray) -> FloatArray:
    """Return the rows without missing values, of which there must be at least two."""
    complete = values[~np.isnan(values).any(axis=1)]
    if len(complete) < 2:
        raise ValueError(
            f"sigma needs at least 2 rows without missing values, but there are {len(complete)}. "
            "Impute the missing values first."
        )
    return complete
