"""The space in which kknn measures distances, and the search for neighbours in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.contrasts import build_indicator_matrix
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.kknn.kernels import approximate_minkowski, find_neighbors
from caretpy.methods.knn.fitted import NeighborIndex, get_block_size
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.sums import compute_mean, compute_sd, compute_variance
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.memory import require_memory

_POWER_ERROR = 1e-5  # twice the relative error of an approximate power, per unit of 1 + exponent
_SMALLEST_POWER = 1e-290  # approximate powers are clipped below this


class Neighbors(NamedTuple):
    """The ascending `distances`, and the neighbours' row `indices` for each list size."""

    distances: FloatArray
    indices: dict[int, NDArray[np.int32]]


def _expand_factors(x: Predictors) -> tuple[FloatArray, IntArray]:
    """Return numeric columns, and the index of the predictor that each one encodes.

    A factor has an indicator for each level; an ordered one has a step of ±0.5 between levels.
    """
    if not x.factors:
        return x.values, np.arange(len(x.names))
    blocks = []
    for j, column in enumerate(x.values.T):
        if (levels := x.factors.get(j)) is None:
            blocks.append(column[:, None])
        elif levels.ordered:
            blocks.append(0.5 - np.greater.outer(column, np.arange(len(levels) - 1)))
        else:
            blocks.append(build_indicator_matrix(column, levels))
    widths = [block.shape[1] for block in blocks]
    return np.hstack(blocks), np.repeat(np.arange(len(blocks)), widths)


@dataclass(frozen=True, eq=False)
class Space:
    """The training rows, with the `columns` that vary divided by their `scales`.

    `columns` are in the order in which R sums their terms. A factor's columns share one unit of
    `weights`.
    """

    y: Outcome
    rows: FloatArray
    columns: IntArray
    scales: FloatArray
    weights: FloatArray

    @classmethod
    def from_training(cls, x: Predictors, y: Outcome, scale: bool) -> Space:
        values, predictor_indices = _expand_factors(x)
        variances = compute_variance(values)
        for j in x.factors:
            if (is_member := predictor_indices == j).any():
                variances[is_member] = compute_mean(variances[is_member])
        if not np.isfinite(variances).all():
            raise ValueError("kknn needs predictors with a finite variance. Rescale them.")
        columns = np.flatnonzero(variances)
        scales = np.sqrt(variances[columns]) if scale else np.ones(len(columns))
        weights = 1 / np.bincount(predictor_indices)[predictor_indices[columns]]
        rows = values.take(columns, axis=1) / scales
        order = np.argsort(-weights * compute_sd(rows), kind="stable")
        return cls(y, rows.take(order, axis=1), columns[order], scales[order], weights[order])

    @cached_property
    def outcomes(self) -> FloatArray:
        return self.y.values.astype(np.float64)

    @cached_property
    def _euclidean_index(self) -> NeighborIndex:
        return NeighborIndex(self.rows * np.sqrt(self.weights), self.y, "euclidean", ())

    @cached_property
    def _transposed_rows(self) -> FloatArray:
        return np.ascontiguousarray(self.rows.T)

    def transform_rows(self, x: Predictors) -> FloatArray:
        return _expand_factors(x)[0].take(self.columns, axis=1) / self.scales

    def _approximate_distances(
        self, queries: FloatArray, power: float
    ) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        """Return the approximations, offsets and errors that `find_neighbors` takes."""
        rounding_error = 16 * (len(self.weights) + 4) * MACHINE_EPSILON
        if power == 2:
            approximations, offsets, max_squared_norm = self._euclidean_index.approximate_distances(
                queries * np.sqrt(self.weights)
            )
            absolute_errors = rounding_error * (offsets + max_squared_norm)
            return approximations, offsets, absolute_errors, rounding_error
        return (
            approximate_minkowski(self._transposed_rows, self.weights, power, queries),
            np.zeros(len(queries)),
            np.full(len(queries), _SMALLEST_POWER),
            rounding_error + _POWER_ERROR * (1 + power),
        )

    def find_neighbors(self, queries: FloatArray, power: float, sizes: Sequence[int]) -> Neighbors:
        """Search once for the nearest rows to the transformed `queries`, for ascending `sizes`."""
        require_memory(
            len(queries) * (8 * sizes[-1] + 4 * sum(sizes)),
            f"The neighbours of {len(queries)} rows",
            "Use fewer or smaller values of `kmax`.",
        )
        distances = np.empty((len(queries), sizes[-1]))
        indices = np.empty((len(queries), sum(sizes)), np.int32)
        arguments = self.rows, self.weights, float(power), self.outcomes, np.array(sizes, np.int64)
        block_size = get_block_size(len(self.rows))
        for start in range(0, len(queries), block_size):
            raise_if_cancelled()
            block = slice(start, start + block_size)
            approximations = self._approximate_distances(queries[block], float(power))
            find_neighbors(
                *arguments, queries[block], *approximations, distances[block], indices[block]
            )
        lists = np.split(indices, np.cumsum(sizes)[:-1], axis=1)
        return Neighbors(distances, dict(zip(sizes, lists, strict=True)))
