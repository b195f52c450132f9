"""A fitted k-nearest neighbour model, and its search over the training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.knn.kernels import (
    MAX_ABS_VALUE,
    argmax_random_ties,
    average_neighbors,
    center_queries,
)
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.printing import format_vector
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice

_TARGET_BLOCK_DISTANCES = 1 << 17  # per block of queries, chosen to fit in the CPU cache
_MIN_BLOCK_QUERIES = 96  # overrides that target, as BLAS needs this many to run at full speed
_MAX_BLOCK_DISTANCES = 1 << 22  # overrides both, unless a single query exceeds it


def get_block_size(row_count: int) -> int:
    """Return how many queries to compare at once with `row_count` training rows."""
    return min(
        max(_TARGET_BLOCK_DISTANCES // row_count, _MIN_BLOCK_QUERIES),
        max(_MAX_BLOCK_DISTANCES // row_count, 1),
    )


@dataclass(frozen=True, eq=False)
class NeighborIndex:
    """The training rows, searched once for all the `k_values`, which are ascending."""

    X: FloatArray
    y: Outcome
    distance: str
    k_values: tuple[int, ...]

    @cached_property
    def _whitening(self) -> FloatArray:
        """The linear map under which Euclidean distance is Mahalanobis distance."""
        scales = np.std(self.X, axis=0, ddof=1)
        scales[scales == 0] = 1
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(self.X / scales, rowvar=False)))
        has_variance = variances > max(variances[-1], 1) * len(variances) * MACHINE_EPSILON
        return axes[:, has_variance] / np.sqrt(variances[has_variance]) / scales[:, None]

    def _transform_rows(self, values: FloatArray) -> FloatArray:
        return values @ self._whitening if self.distance == "mahalanobis" else values

    @cached_property
    def _search_arrays(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The rows, their mean, and a column ``[-2 t, |t|²]`` for each centred row t.

        The product of a centred query ``[q, 1]`` and a column is their squared distance minus
        ``|q|²``.
        """
        rows = np.ascontiguousarray(self._transform_rows(self.X))
        mean = rows.mean(axis=0)
        augmented_rows = np.empty((len(rows), rows.shape[1] + 1))
        np.subtract(rows, mean, out=augmented_rows[:, :-1])
        augmented_rows[:, -1] = np.einsum(
            "ij,ij->i", augmented_rows[:, :-1], augmented_rows[:, :-1]
        )
        augmented_rows[:, :-1] *= -2
        return rows, mean, augmented_rows.T

    def approximate_distances(self, queries: FloatArray) -> tuple[FloatArray, FloatArray, float]:
        """Return approximate distances, each query's offset, and the largest squared row norm."""
        rows, mean, augmented_rows = self._search_arrays
        centred, offsets, in_range = center_queries(queries, mean)
        if not (in_range and self._max_squared_norm**0.5 <= MAX_ABS_VALUE):
            raise ValueError(
                f"knn needs predictors of magnitude at most {MAX_ABS_VALUE:g}. Rescale them."
            )
        if self.distance == "manhattan":
            from scipy.spatial.distance import cdist

            return cdist(queries, rows, "cityblock"), np.zeros(len(queries)), 0.0
        return centred @ augmented_rows, offsets, self._max_squared_norm

    @cached_property
    def _max_squared_norm(self) -> float:
        return float(self._search_arrays[2][-1].max())

    @cached_property
    def _kernel_arguments(self) -> tuple[FloatArray, IntArray, FloatArray, IntArray, bool]:
        """The leading arguments of `average_neighbors`, which do not depend on the queries."""
        y = self.y
        labels = y.values if y.levels else np.zeros(len(y), np.int64)
        values = np.ones(len(y)) if y.levels else y.values
        k_values = np.array([min(k, len(y)) for k in self.k_values], np.int64)
        return self._search_arrays[0], labels, values, k_values, self.distance == "manhattan"

    def average_outcomes(self, x: Predictors) -> FloatArray:
        """Return vote fractions by (k, query, class); for regression, the neighbours' mean."""
        queries, row_count = self._transform_rows(x.values), len(self.X)
        averages = np.zeros((len(self.k_values), len(queries), max(self.y.n_classes, 1)))
        scratch = np.empty((2, row_count + 1), np.int64), np.empty((2, row_count + 1))
        block_size = get_block_size(row_count)
        for start in range(0, len(queries), block_size):
            block = np.ascontiguousarray(queries[start : start + block_size])
            approximations = self.approximate_distances(block)
            average_neighbors(
                *self._kernel_arguments, block, *approximations, averages, start, *scratch
            )
        return averages


@dataclass(frozen=True, eq=False, repr=False)
class Knn(FittedModel):
    """A fitted k-nearest neighbour model: `k`, and the training rows in `learn`."""

    k: int
    learn: NeighborIndex

    train_method = "knn"

    def predict(self, newdata: Any = None, type: str = "prob") -> pd.Series | pd.DataFrame:
        """Predict values, or for classes their vote fractions ("prob") or the winner ("class")."""
        levels = self.learn.y.levels
        type = match_choice(type, "type", ("prob", "class") if levels else ("prob",))
        if newdata is None:
            x = self.require_inputs().columns.with_rows(self.learn.X)
            rows = self.training_rows
        else:
            x, rows = self.read_newdata(newdata)
        averages = self.average_outcomes(x)
        if levels is None:
            return rows.to_series(averages[:, 0])
        codes = argmax_random_ties(averages, get_current_stream().state)  # R draws for either type
        if type == "class":
            return rows.to_series(codes, levels)
        return rows.to_frame(averages, levels.labels)

    def average_outcomes(self, x: Predictors) -> FloatArray:
        """Return the slice of `NeighborIndex.average_outcomes` for this model's `k`."""
        averages_by_k = x.shared(
            "knn", lambda: x.map_rows(self.learn.average_outcomes, axis=1), key=self.learn
        )
        return averages_by_k[self.learn.k_values.index(self.k)]

    def __str__(self) -> str:
        y = self.learn.y
        if y.levels is None:
            return f"{self.k}-nearest neighbor regression model"
        counts = map(str, y.count_class_rows())
        table = format_vector(dict(zip(y.levels.texts, counts, strict=True)))
        return f"{self.k}-nearest neighbor model\nTraining set outcome distribution:\n\n{table}\n"
