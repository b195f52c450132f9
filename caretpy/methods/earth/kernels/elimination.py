"""Backward elimination on the inverse of the R factor, without revisiting the rows."""

import math

import numpy as np

from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.jit import jit_internal, jit_kernel


@jit_internal
def _find_weakest_term(inverse: FloatArray, effects: FloatArray, size: int) -> int:
    """Return the term, other than the intercept, whose removal adds least to the RSS."""
    weakest, min_increase = 1, np.inf
    for term in range(1, size):
        variance = explained = 0.0
        for column in range(term, size):
            variance += inverse[term, column] ** 2
        for response in range(len(effects)):
            coefficient = 0.0
            for column in range(term, size):
                coefficient += inverse[term, column] * effects[response, column]
            explained += coefficient * coefficient
        if explained / variance < min_increase:
            weakest, min_increase = term, explained / variance
    return weakest


@jit_internal
def _rotate_columns(matrix: FloatArray, column: int, cosine: float, sine: float) -> None:
    for row in range(len(matrix)):
        left, right = matrix[row, column], matrix[row, column + 1]
        matrix[row, column] = cosine * left - sine * right
        matrix[row, column + 1] = sine * left + cosine * right


@jit_kernel
def eliminate_terms(
    inverse: FloatArray, effects: FloatArray, full_rss: float, compares_prefixes: bool
) -> tuple[BoolArray, FloatArray]:
    """Return the best subset of each size, as a mask by (size - 1, term), and its RSS.

    `inverse` is the inverse R factor and `effects` is Q'y by (response, term); both are modified.
    With `compares_prefixes`, the leading terms of every visited model are candidates too, as in
    the leaps package, so that the subsets need not be nested.
    """
    term_count = len(inverse)
    terms = np.arange(term_count)
    subsets, subset_rss = np.zeros((term_count, term_count), np.bool_), np.full(term_count, np.inf)
    for size in range(term_count, 0, -1):
        rss = full_rss
        for last in range(term_count - 1, -1, -1):
            if (last == size - 1 or (compares_prefixes and last < size)) and rss < subset_rss[last]:
                subset_rss[last] = rss
                subsets[last] = False
                for term in terms[: last + 1]:
                    subsets[last, term] = True
            for response in range(len(effects)):
                rss += effects[response, last] ** 2
        # Givens rotations move the weakest term's direction into the last column.
        for term in range(_find_weakest_term(inverse, effects, size), size - 1):
            norm = math.hypot(inverse[term, term], inverse[term, term + 1])
            cosine, sine = inverse[term, term + 1] / norm, inverse[term, term] / norm
            _rotate_columns(inverse, term, cosine, sine)
            _rotate_columns(effects, term, cosine, sine)
            for column in range(size):
                inverse[term, column], inverse[term + 1, column] = (
                    inverse[term + 1, column],
                    inverse[term, column],
                )
            terms[term] = terms[term + 1]
    return subsets, subset_rss
