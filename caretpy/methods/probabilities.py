"""Conversions from a model's scores to its class probabilities."""

import numpy as np

from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray


def softmax(scores: FloatArray) -> FloatArray:
    """Return each row's exponentials divided by their sum."""
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def normalize_rows(scores: FloatArray) -> FloatArray:
    """Return each row divided by its sum, which is accumulated as in R."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return scores / compute_sum(scores.T)[:, None]


def expand_to_all_levels(
    probabilities: FloatArray, classes: IntArray, level_count: int
) -> FloatArray:
    """Return a column for every level: those of the training `classes`, and zeros for the rest."""
    expanded = np.zeros((len(probabilities), level_count))
    expanded[:, classes] = probabilities
    return expanded
