"""Dissimilarities between rows, with the proxy package's rules for missing values."""

import math

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

EUCLIDEAN, MANHATTAN, MAXIMUM, COSINE, GOWER = range(5)
NUMERIC, LOGICAL, FACTOR = range(3)


@jit_kernel
def compute_dissimilarities(
    values: FloatArray, rows: IntArray, other_rows: IntArray, metric: int, column_kinds: IntArray
) -> FloatArray:
    """Return a matrix of `rows` by `other_rows`. For `GOWER`, numbers must have unit range."""
    result = np.empty((len(rows), len(other_rows)))
    for i in range(len(rows)):
        for k in range(len(other_rows)):
            first, second = values[rows[i]], values[other_rows[k]]
            if metric == GOWER:
                result[i, k] = _compute_gower(first, second, column_kinds)
            elif metric == COSINE:
                result[i, k] = _compute_cosine(first, second)
            else:
                result[i, k] = _compute_norm(first, second, metric)
    return result


@jit_inline
def _compute_norm(first: FloatArray, second: FloatArray, metric: int) -> float:
    """A sum over the columns that both rows have is scaled up to all columns."""
    total, count = 0.0, 0
    for j in range(len(first)):
        difference = abs(first[j] - second[j])
        if difference == difference:
            count += 1
            if metric == MAXIMUM:
                total = max(total, difference)
            else:
                total += difference * difference if metric == EUCLIDEAN else difference
    if not count:
        return math.nan
    if count < len(first) and metric != MAXIMUM:
        total /= count / len(first)
    return math.sqrt(total) if metric == EUCLIDEAN else total


@jit_inline
def _compute_cosine(first: FloatArray, second: FloatArray) -> float:
    product = first_square = second_square = 0.0
    for j in range(len(first)):
        if first[j] == first[j] and second[j] == second[j]:
            product += first[j] * second[j]
            first_square += first[j] * first[j]
            second_square += second[j] * second[j]
    if not (first_square and second_square):
        return 0.0 if first_square == second_square else 1.0
    return 1 - product / math.sqrt(first_square) / math.sqrt(second_square)


@jit_inline
def _compute_gower(first: FloatArray, second: FloatArray, column_kinds: IntArray) -> float:
    """A logical column counts only where one of the rows is true, as in Jaccard's index."""
    similarity, count = 0.0, 0
    for j in range(len(first)):
        difference = abs(first[j] - second[j])
        if column_kinds[j] == LOGICAL and not (first[j] == 1 or second[j] == 1):
            continue
        if difference == difference:
            count += 1
            similarity += 1 - difference if column_kinds[j] == NUMERIC else difference == 0
    return 1 - similarity / count if count else 0.0
