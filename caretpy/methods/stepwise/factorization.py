"""One QR decomposition that gives the rank and residual sum of squares of every submodel."""

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dtrtri

from caretpy.methods.stepwise.kernels.rotations import triangularize_columns
from caretpy.runtime.arrays import FloatArray, IntArray

type Terms = tuple[int, ...]
"""The indices of a model's predictors, in the order of its formula."""


class Factorization:
    """``Q' [X y]``, with Q updated so that the columns of the current `terms` are triangular.

    After the first decomposition, no operation depends on the row count.

    Args:
        columns: The design matrix by (column, row), with the intercept first.
        term_columns: Each term's column indices.
        tolerance: The relative residual norm below which a column is aliased.
    """

    def __init__(
        self,
        columns: FloatArray,
        term_columns: list[list[int]],
        y: FloatArray,
        weights: FloatArray | None,
        tolerance: float,
    ) -> None:
        augmented = np.vstack([columns, y])
        if weights is not None:
            augmented = (augmented * np.sqrt(weights)).compress(weights != 0, axis=1)
        r_factor = qr(augmented.T, overwrite_a=True, mode="raw", check_finite=False)[1]
        self.term_columns = term_columns
        self._matrix = np.ascontiguousarray(r_factor)
        self._min_norms = tolerance * np.linalg.norm(r_factor, axis=0)
        self._is_single = np.array([len(indices) == 1 for indices in term_columns], bool)
        self._last_columns = np.cumsum([len(indices) for indices in term_columns], dtype=np.int64)

    def list_columns(self, terms: Terms) -> IntArray:
        return np.array([0, *(j for term in terms for j in self.term_columns[term])], np.int64)

    def move_to(self, terms: Terms) -> None:
        """Make `terms` the current model."""
        self.terms, self._columns = terms, self.list_columns(terms)
        self._pivots = triangularize_columns(self._matrix, self._columns, self._min_norms)
        self.rank = len(self._pivots)
        self.has_full_rank = self.rank == len(self._columns)
        self.rss = self._compute_rss(self._matrix, self.rank)

    def find_redundant_term(self) -> int | None:
        """Return the last term whose removal leaves the rank unchanged, if there is one."""
        if self.has_full_rank:
            return None
        aliased = set(self._columns.tolist()) - set(self._pivots.tolist())
        may_be_redundant = False  # terms after the last aliased column are independent
        for term in reversed(self.terms):
            may_be_redundant |= not aliased.isdisjoint(self.term_columns[term])
            if may_be_redundant and self._evaluate_change(term)[0] == self.rank:
                return term
        return None

    def evaluate_drops(self) -> tuple[IntArray, FloatArray]:
        """Return the rank and residual sum of squares without each current term."""
        terms = np.array(self.terms, np.int64)
        ranks, rss = np.full(len(terms), self.rank - 1), np.empty(len(terms))
        is_simple = self._is_single[terms] & self.has_full_rank
        if is_simple.any():
            inverse = dtrtri(self._matrix[: self.rank, self._pivots])[0]
            increases = np.empty(len(self._min_norms))
            estimates = inverse @ self._matrix[: self.rank, -1]
            increases[self._pivots] = estimates**2 / np.vecdot(inverse, inverse)
            rss[is_simple] = self.rss + increases[self._last_columns[terms[is_simple]]]
        for i in np.flatnonzero(~is_simple):
            ranks[i], rss[i] = self._evaluate_change(terms[i])
        return ranks, rss

    def evaluate_additions(self, additions: Terms) -> tuple[IntArray, FloatArray]:
        """Return the rank and residual sum of squares with each term of `additions`."""
        terms = np.array(additions, np.int64)
        columns = self._last_columns[terms]
        residuals, y = self._matrix[self.rank :, columns].T, self._matrix[self.rank :, -1]
        squares = np.vecdot(residuals, residuals)
        is_independent = np.sqrt(squares) > self._min_norms[columns]
        slopes = residuals @ y / np.where(is_independent, squares, np.inf)
        ranks = self.rank + is_independent.astype(np.int64)
        rss = np.square(y - slopes[:, None] * residuals).sum(axis=1)
        for i in np.flatnonzero(~self._is_single[terms]):
            ranks[i], rss[i] = self._evaluate_change(terms[i])
        return ranks, rss

    def _evaluate_change(self, term: int) -> tuple[int, float]:
        matrix, columns = self._matrix.copy(), self.list_columns(toggle_term(self.terms, term))
        rank = len(triangularize_columns(matrix, columns, self._min_norms))
        return rank, self._compute_rss(matrix, rank)

    @staticmethod
    def _compute_rss(matrix: FloatArray, rank: int) -> float:
        return float(matrix[rank:, -1] @ matrix[rank:, -1])


def toggle_term(terms: Terms, term: int) -> Terms:
    """Remove `term` from `terms` if it is present, or else append it."""
    return tuple(other for other in terms if other != term) if term in terms else (*terms, term)
