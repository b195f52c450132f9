"""Forward selection and exhaustive search of subsets, for one response.

Both work on a `factor`: the R factor of the terms, with Q'y as one more column and the root of the
residual sum of squares below it. The intercept is in every subset.
"""

import math

import numpy as np

from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

_WORK_PER_CALL = 10**8  # bounds the delay of Ctrl-C


def select_forward(factor: FloatArray) -> tuple[BoolArray, FloatArray, IntArray]:
    """Return a mask of terms for each size, its RSS, and the terms in the order of selection.

    As in the leaps package, the leading terms replace a greedy subset that is no better.
    """
    term_count = len(factor) - 1
    subsets = np.tri(term_count, dtype=bool)
    subset_rss = np.cumsum(factor[:0:-1, -1] ** 2)[::-1].copy()
    residuals, is_selected, order = factor[1:], subsets[0].copy(), [0]
    for index in range(1, term_count - 1):
        candidates = np.flatnonzero(~is_selected)
        directions = residuals[:, candidates] / np.linalg.norm(residuals[:, candidates], axis=0)
        best = np.abs(residuals[:, -1] @ directions).argmax()
        residuals = residuals - np.outer(directions[:, best], directions[:, best] @ residuals)
        is_selected[candidates[best]] = True
        order.append(candidates[best])
        if (rss := residuals[:, -1] @ residuals[:, -1]) < subset_rss[index]:
            subsets[index], subset_rss[index] = is_selected, rss
    return subsets, subset_rss, np.append(order, np.flatnonzero(~is_selected))


def improve_exhaustively(
    factor: FloatArray, order: IntArray, subsets: BoolArray, subset_rss: FloatArray
) -> None:
    """Replace each of `subsets`, and its `subset_rss`, by the best subset of that size.

    This is branch and bound. It is fastest if `order` lists the strongest terms first.
    """
    term_count = len(order)
    factors = np.zeros((term_count, term_count + 1, term_count + 1))
    factors[0] = np.linalg.qr(factor[:, [*order, term_count]], mode="r")
    orders, next_indices = np.tile(order, (term_count, 1)), np.full(term_count, -1)
    depth, step_count = 0, _WORK_PER_CALL // term_count**2 + 1
    while depth >= 0:
        raise_if_cancelled()
        depth = _search_subsets(
            factors, orders, next_indices, depth, step_count, subsets, subset_rss
        )


@jit_kernel
def _search_subsets(
    factors: FloatArray,
    orders: IntArray,
    next_indices: IntArray,
    depth: int,
    step_count: int,
    subsets: BoolArray,
    subset_rss: FloatArray,
) -> int:
    """Advance the depth-first search by `step_count` steps; return its depth, or -1 at its end.

    The node at `depth` lacks that many terms, and its prefixes are the candidates. A child drops
    the term at one index, and its descendants only later ones. `next_indices` holds the index that
    each node drops next, in descending order, or -1 before the node's first visit.
    """
    for _ in range(step_count):
        factor, order, size = factors[depth], orders[depth], len(orders) - depth
        first_index = next_indices[depth - 1] + 1 if depth else 1
        if next_indices[depth] < 0:
            rss = 0.0
            for last in range(size - 1, first_index - 1, -1):
                rss += factor[last + 1, size] ** 2
                if last < len(subsets) and rss < subset_rss[last]:
                    subset_rss[last] = rss
                    subsets[last] = False
                    for term in order[: last + 1]:
                        subsets[last, term] = True
            next_indices[depth] = max(min(size - 2, len(subsets) - 1), 0)
        index = next_indices[depth]
        if index < first_index:
            depth -= 1
            if depth < 0:
                break
            continue
        next_indices[depth] -= 1
        # No subset fits better than its superset, and the smallest new one has index + 1 terms.
        if factor[size, size] ** 2 < subset_rss[index]:
            depth += 1
            next_indices[depth] = -1
            for j in range(size - 1):
                orders[depth, j] = order[j + (j >= index)]
            _drop_column(factor, index, size, factors[depth])
    return depth


@jit_kernel
def _drop_column(factor: FloatArray, index: int, size: int, output: FloatArray) -> None:
    """Write the triangular factor without column `index`. Only rows from `index` on are valid."""
    for column in range(index, size):
        output[index, column] = factor[index, column + 1]
    for row in range(index, size):
        norm = math.hypot(output[row, row], factor[row + 1, row + 1])
        cosine = output[row, row] / norm if norm else 1.0
        sine = factor[row + 1, row + 1] / norm if norm else 0.0
        for column in range(row, size):
            upper, lower = output[row, column], factor[row + 1, column + 1]
            output[row, column] = cosine * upper + sine * lower
            output[row + 1, column] = cosine * lower - sine * upper
