"""Gram matrices, which are sufficient statistics for PLS.

They are additive over rows, so a training set's matrix is the full table's minus that of its
held-out rows.
"""

import threading
from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from caretpy.methods.pls.kernels.products import Sample, compute_column_means
from caretpy.numerics.linalg.blas import add_gram, add_multiple
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel

_BLOCK_ROWS = 256  # large enough for full BLAS throughput, small enough for the CPU cache
_MIN_REMAINING_FRACTION = 0.01  # of a sum of squares; less implies catastrophic cancellation
_MATMUL_SPEEDUP = 10  # throughput of a matrix product relative to a pass over the rows
_OVERHEAD_ROWS = 150  # fixed cost of using a Gram matrix, in rows
_MIN_FOLD_ROWS_PER_COLUMN = 0.25  # caching smaller folds would use too much memory


def estimate_break_even_rows(n: int, p: int, ncomp: int) -> float:
    """Return the row count whose Gram matrix costs as much as `ncomp` passes over `n` rows."""
    return _MATMUL_SPEEDUP * ncomp * n / p - _OVERHEAD_ROWS if n > 2 * _OVERHEAD_ROWS else 0


class Gram(NamedTuple):
    """The lower triangle of the Gram matrix of ``[x | targets | 1]``, shifted by `origin`.

    `origin` is close to the means, so later centring loses no precision. `raw_squares` is the
    diagonal before any subtraction; the rounding errors are proportional to it.
    """

    p: int
    origin: FloatArray
    products: FloatArray
    raw_squares: FloatArray

    @staticmethod
    def from_sample(sample: Sample) -> Gram:
        origin = _compute_origin(sample)
        products = _compute_products(sample, origin, sample.rows)
        return Gram(sample.x.shape[1], origin, products, products.diagonal().copy())

    def center_products(self) -> tuple[FloatArray, FloatArray] | None:
        """Centre `products` in place; return the column means and the target cross-products.

        Return None if the excluded rows held nearly all the variance.
        """
        means, cross_products, is_accurate = _center_products(
            self.products, self.origin, self.raw_squares, self.p
        )
        return (means, cross_products) if is_accurate else None


class FoldProducts:
    """A table's Gram matrix as the sum of its folds', so that each row is processed once.

    Concurrent threads divide the folds between them.
    """

    def __init__(self, x: FloatArray, targets: FloatArray, folds: Sequence[IntArray]) -> None:
        self._table = Sample(x, targets, np.arange(len(x)))
        self._origin = _compute_origin(self._table)
        partitions = _partition_rows(len(x), folds, _MIN_FOLD_ROWS_PER_COLUMN * len(self._origin))
        self._folds = {int(rows[0]): _Fold(rows) for rows in partitions}
        self._total_products: FloatArray | None = None

    def exclude_rows(self, rows: IntArray) -> Gram:
        """Return the Gram matrix of the table without `rows`."""
        if self._total_products is None:
            self._total_products = self._sum_fold_products()
        fold = self._folds.get(int(rows[0])) if len(rows) else None
        if fold and np.array_equal(fold.rows, rows):
            products = self._total_products - fold.products
        else:
            products = _compute_products(self._table, self._origin, rows)
            np.subtract(self._total_products, products, out=products)
        return Gram(self._table.x.shape[1], self._origin, products, self._total_products.diagonal())

    def _sum_fold_products(self) -> FloatArray:
        """Compute the folds that no other thread has locked, wait for the rest, and sum them."""
        for blocking, fold in product((False, True), self._folds.values()):
            if fold.lock.acquire(blocking):
                try:
                    if fold.products is None:
                        fold.products = _compute_products(self._table, self._origin, fold.rows)
                finally:
                    fold.lock.release()
        return reduce(np.add, [fold.products for fold in self._folds.values()])


class _Fold:
    def __init__(self, rows: IntArray) -> None:
        self.rows, self.lock = rows, threading.Lock()
        self.products: Any = None


def _partition_rows(n: int, folds: Sequence[IntArray], min_row_count: float) -> list[IntArray]:
    """Return the leading disjoint folds of at least `min_row_count` rows, then any other rows."""
    partitions, is_assigned = [], np.zeros(n, bool)
    for rows in folds:
        if len(rows) < min_row_count or is_assigned[rows].any() or not (rows[1:] > rows[:-1]).all():
            break
        partitions.append(rows)
        is_assigned[rows] = True
    return partitions if is_assigned.all() else [*partitions, (~is_assigned).nonzero()[0]]


def _compute_origin(sample: Sample) -> FloatArray:
    return np.concatenate(
        [compute_column_means(matrix, sample.rows) for matrix in (sample.x, sample.targets)]
    )


def _compute_products(sample: Sample, origin: FloatArray, rows: IntArray) -> FloatArray:
    products = np.zeros((len(origin) + 1, len(origin) + 1))
    _accumulate_products(sample.x, sample.targets, origin, rows, products)
    return products


@jit_kernel
def _accumulate_products(
    x: FloatArray, targets: FloatArray, origin: FloatArray, rows: IntArray, products: FloatArray
) -> None:
    p, block = x.shape[1], np.zeros((min(len(rows), _BLOCK_ROWS), len(products)))
    for start in range(0, len(rows), _BLOCK_ROWS):
        block_size = min(_BLOCK_ROWS, len(rows) - start)
        for i in range(block_size):
            row, shifted = rows[start + i], block[i]
            for j in range(p):
                shifted[j] = x[row, j] - origin[j]
            for j in range(targets.shape[1]):
                shifted[p + j] = targets[row, j] - origin[p + j]
            shifted[len(origin)] = 1.0
        add_gram(block[:block_size], products)


@jit_kernel
def _center_products(
    products: FloatArray, origin: FloatArray, raw_squares: FloatArray, p: int
) -> tuple[FloatArray, FloatArray, bool]:
    width = len(origin)
    totals, means, cross_products = products[width], np.zeros(width), np.zeros((width - p, p))
    x_excess = y_excess = 0.0
    for i in range(width):
        shift = totals[i] / totals[width]
        add_multiple(-shift, totals[: i + 1], products[i])
        means[i], excess = (
            origin[i] + shift,
            products[i, i] - _MIN_REMAINING_FRACTION * raw_squares[i],
        )
        if i < p:
            x_excess += excess
        else:
            y_excess += excess
            add_multiple(1.0, products[i, :p], cross_products[i - p])
    return means, cross_products, x_excess > 0 and y_excess > 0
