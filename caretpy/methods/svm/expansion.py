"""Decision functions as weighted sums of a kernel over training rows, and their evaluation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.svm.kernels.kernel_values import (
    LINEAR,
    KernelParameters,
    compute_kernel_block,
    compute_kernel_diagonal,
    sum_weighted_rows,
)
from caretpy.methods.svm.scaling import Scaling
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

SIGMOID = -1
"""The degree that stands for ``tanh(scale u·v + offset)``, which kernlab's solver here lacks."""

_MAX_CACHED_ENTRIES = 1 << 21  # the largest kernel matrix that is cached for the next candidate
_TILE_SIZE = 256  # vectors and queries per tile, chosen to fit in the CPU cache
_MAX_BLOCK_ENTRIES = 1 << 20  # the largest block of queries or of decision values


def _compute_block(
    products: FloatArray,
    row_squared_norms: FloatArray,
    column_squared_norms: FloatArray,
    parameters: KernelParameters,
) -> FloatArray:
    degree, scale, offset = parameters
    if degree == SIGMOID:
        return np.tanh(scale * products + offset)
    return compute_kernel_block(products, row_squared_norms, column_squared_norms, parameters)


@dataclass(frozen=True, eq=False)
class Basis:
    """Training rows (`vectors`) after `scaling`, with each one's row `index` in the data."""

    vectors: FloatArray
    index: IntArray
    scaling: Scaling | None

    @cached_property
    def squared_norms(self) -> FloatArray:
        return compute_kernel_diagonal(self.vectors, LINEAR)

    def scale_rows(self, values: FloatArray) -> FloatArray:
        return values if self.scaling is None else self.scaling.transform(values)


@dataclass(frozen=True, eq=False)
class KernelExpansion:
    """Decision functions: function p sums the terms ``starts[p]:starts[p + 1]``, minus ``b[p]``.

    Term t is ``weights[t]`` times the kernel of the query and ``basis.vectors[rows[t]]``.
    """

    basis: Basis
    kernel_parameters: KernelParameters
    starts: IntArray
    rows: IntArray
    weights: FloatArray
    b: FloatArray

    def prune_basis(self) -> KernelExpansion:
        """Return the same functions on a basis of only the support vectors."""
        support_rows, rows = np.unique(self.rows, return_inverse=True)
        if len(support_rows) == len(self.basis.index):
            return self
        basis = Basis(
            self.basis.vectors[support_rows], self.basis.index[support_rows], self.basis.scaling
        )
        return replace(self, basis=basis, rows=rows)

    def evaluate_in_blocks(self, x: Predictors) -> Iterator[tuple[slice, FloatArray]]:
        """Yield slices of the rows of `x`, each with its decision values by (row, function)."""
        if self.kernel_parameters != LINEAR and self._fits_in_cache(x):
            sums = sum_weighted_rows(
                self._get_kernel_values(x), self.starts, self.rows, self.weights
            )
            yield slice(0, len(x)), sums.T - self.b
            return
        block_size = max(_MAX_BLOCK_ENTRIES // max(x.values.shape[1], len(self.b), _TILE_SIZE), 1)
        for start in range(0, max(len(x), 1), block_size):
            block = slice(start, min(start + block_size, len(x)))
            queries = self.basis.scale_rows(x.values[block])
            sums = (
                queries @ self._linear_coefficients
                if self.kernel_parameters == LINEAR
                else self._sum_terms_by_tile(queries)
            )
            yield block, sums - self.b

    def map_decisions(self, x: Predictors, convert: Callable[[FloatArray], Any]) -> NDArray[Any]:
        """Return the concatenated results of `convert` on each block of decision values."""
        parts = [convert(values) for _, values in self.evaluate_in_blocks(x)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def compute_decisions(self, x: Predictors) -> FloatArray:
        """Return the decision values by (row, function), on the scale of the fit."""
        return self.map_decisions(x, lambda values: values)

    def _fits_in_cache(self, x: Predictors) -> bool:
        return len(x) * max(len(self.basis.index), len(self.b)) <= _MAX_CACHED_ENTRIES

    def _get_kernel_values(self, x: Predictors) -> FloatArray:
        """Return the kernel of the basis and `x`, cached across the candidates of a resample."""
        basis = self.basis

        def compute_products() -> tuple[FloatArray, FloatArray, FloatArray]:
            queries = np.require(basis.scale_rows(x.values), requirements="W")
            return (
                basis.vectors @ queries.T,
                basis.squared_norms,
                compute_kernel_diagonal(queries, LINEAR),
            )

        def compute_values() -> FloatArray:
            return _compute_block(
                *x.shared("svm products", compute_products, basis), self.kernel_parameters
            )

        return x.shared("svm kernel values", compute_values, (basis, self.kernel_parameters))

    @cached_property
    def _linear_coefficients(self) -> FloatArray:
        """For a linear kernel, the terms collapsed to one coefficient per column and function."""
        return sum_weighted_rows(self.basis.vectors, self.starts, self.rows, self.weights).T

    @cached_property
    def _tiles(self) -> list[tuple[FloatArray, FloatArray, tuple[IntArray, IntArray, FloatArray]]]:
        """The support vectors in tiles: each tile's vectors, squared norms and terms."""
        pruned, tiles = self.prune_basis(), []
        functions = np.repeat(np.arange(len(self.b)), np.diff(self.starts))
        order = np.argsort(pruned.rows // _TILE_SIZE, kind="stable")
        boundaries = np.bincount(pruned.rows // _TILE_SIZE).cumsum()[:-1]
        for tile, terms in enumerate(np.split(order, boundaries)):
            tile_slice = slice(tile * _TILE_SIZE, (tile + 1) * _TILE_SIZE)
            starts = np.searchsorted(functions[terms], np.arange(len(self.b) + 1))
            tile_terms = starts, pruned.rows[terms] % _TILE_SIZE, self.weights[terms]
            tiles.append(
                (
                    pruned.basis.vectors[tile_slice],
                    pruned.basis.squared_norms[tile_slice],
                    tile_terms,
                )
            )
        return tiles

    def _sum_terms_by_tile(self, queries: FloatArray) -> FloatArray:
        sums = np.zeros((len(self.b), len(queries)))
        query_squared_norms = compute_kernel_diagonal(np.require(queries, requirements="W"), LINEAR)
        for start in range(0, len(queries), _TILE_SIZE):
            raise_if_cancelled()
            tile_slice = slice(start, start + _TILE_SIZE)
            for vectors, squared_norms, terms in self._tiles:
                products = vectors @ queries[tile_slice].T
                values = _compute_block(
                    products, squared_norms, query_squared_norms[tile_slice], self.kernel_parameters
                )
                sums[:, tile_slice] += sum_weighted_rows(values, *terms)
        return sums.T
