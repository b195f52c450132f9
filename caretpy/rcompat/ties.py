"""R's ``max.col``, which breaks near-ties at random."""

import numpy as np

from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.generator import draw_uniform
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_kernel

_TOLERANCE = 1e-5


@jit_kernel
def find_max_columns(scores: FloatArray, state: GeneratorState) -> IntArray:
    """Return the column of each row's largest score, or `MISSING` if the row has a NaN.

    Columns are scanned from the left. Each score that is within a tolerance of the running maximum
    consumes a uniform, even if a later column exceeds both. The tolerance is 1e-5 times the row's
    largest magnitude.
    """
    max_columns = np.zeros(len(scores), np.int64)
    for i in range(len(scores)):
        tolerance = 0.0
        for score in scores[i]:
            if np.isnan(score):
                max_columns[i] = MISSING
            elif np.isfinite(score):
                tolerance = max(tolerance, _TOLERANCE * abs(score))
        if max_columns[i] == MISSING:
            continue
        running_max, tie_count = scores[i, 0], 1
        for j in range(1, scores.shape[1]):
            if scores[i, j] > running_max + tolerance:
                running_max, tie_count, max_columns[i] = scores[i, j], 1, j
            elif scores[i, j] >= running_max - tolerance:
                tie_count += 1
                if tie_count * draw_uniform(state) < 1:
                    max_columns[i] = j
    return max_columns
