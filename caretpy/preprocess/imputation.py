"""Imputation by a column's mean or median, or from the nearest complete rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.numerics.kd_tree.splitting import find_first_visited
from caretpy.preprocess.kernels.nearest import find_nearest_rows
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    find_complete_rows,
    get_values,
    replace_values,
    select_names,
)
from caretpy.rcompat import sums
from caretpy.rcompat.summaries import compute_medians
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.validation import format_quoted_list

_SUMMARIES: dict[str, Callable[[FloatArray], FloatArray]] = {
    "mean": sums.compute_mean,
    "median": compute_medians,
}


@dataclass(frozen=True, eq=False)
class MedianImpute(Step):
    fill: FloatArray

    def apply(self, x: Predictors) -> Predictors:
        return _fill_missing(x, self.columns, self.fill)


def fit_median_imputer(x: Predictors, columns: Columns, context: StepContext) -> MedianImpute:
    return MedianImpute(
        columns,
        _replace_undefined_with_zero(compute_medians(get_values(x, columns)), columns, context),
    )


@dataclass(frozen=True, eq=False)
class MeanImpute(Step):
    fill: FloatArray

    def apply(self, x: Predictors) -> Predictors:
        return _fill_missing(x, self.columns, self.fill)


def fit_mean_imputer(x: Predictors, columns: Columns, context: StepContext) -> MeanImpute:
    return MeanImpute(
        columns,
        _replace_undefined_with_zero(sums.compute_mean(get_values(x, columns)), columns, context),
    )


def _fill_missing(x: Predictors, columns: Columns, fill: FloatArray) -> Predictors:
    values = get_values(x, columns)
    return replace_values(x, columns, np.where(np.isnan(values), fill, values))


def _replace_undefined_with_zero(
    centers: FloatArray, columns: Columns, context: StepContext
) -> FloatArray:
    if empty := select_names(columns, np.isnan(centers)):
        context.warn(
            f"Columns {format_quoted_list(empty)} have no known value, so they are filled with 0."
        )
    return np.where(np.isnan(centers), 0.0, centers)


@dataclass(frozen=True, eq=False)
class KnnImpute(Step):
    """Imputes a row from the `k` `donors` that are nearest in the row's non-missing columns."""

    donors: FloatArray
    k: int
    summary: str

    def apply(self, x: Predictors) -> Predictors:
        values = get_values(x, self.columns).copy()
        by_column, summarize = np.ascontiguousarray(self.donors.T), _SUMMARIES[self.summary]
        for row in np.flatnonzero(np.isnan(values).any(axis=1)):
            raise_if_cancelled()
            query = values[row]
            nearest = self.donors[_find_nearest_donors(by_column, query, self.k)]
            query[np.isnan(query)] = summarize(nearest[:, np.isnan(query)])
        return replace_values(x, self.columns, values)


def fit_knn_imputer(x: Predictors, columns: Columns, context: StepContext) -> KnnImpute:
    values, k = get_values(x, columns), context.options.k
    complete, usable = find_complete_rows(x), ~np.isnan(values).any(axis=1)
    if (usable != complete).any() and context.try_correction(
        '"knnImpute" took neighbors from every row that is complete in its own columns, whereas '
        "caret also drops the rows with a missing value in another column."
    ):
        complete = usable
    donors = values[complete]
    if not len(donors):
        raise ValueError('"knnImpute" needs complete rows, and there are none. Try "medianImpute".')
    if len(donors) < k:
        if not usable.all() and not context.try_correction(
            '"knnImpute" had fewer than `k` complete rows and used them all, whereas caret fails.'
        ):
            raise ValueError(
                f'The emulated "knnImpute" needs k = {k} complete rows, but there are '
                f'{len(donors)}. Lower `k`, or use "medianImpute".'
            )
        context.warn(f'"knnImpute" has fewer than k = {k} complete rows, so it uses them all.')
    return KnnImpute(columns, donors, k, context.options.knnSummary)


def _find_nearest_donors(by_column: FloatArray, query: FloatArray, k: int) -> IntArray:
    """Return the indices of the `k` nearest donors, or of all if `query` has no finite value."""
    known = np.isfinite(query)
    if k >= by_column.shape[1] or not known.any():
        return np.arange(by_column.shape[1])
    distances, nearest, tie_count = find_nearest_rows(by_column, query, k)
    tied_indices = np.flatnonzero(distances[nearest] == distances[nearest[-1]])
    if tie_count == len(tied_indices):
        return nearest
    tied = distances == distances[nearest[-1]]
    donor_values = by_column[np.ix_(~known, tied)]
    if (donor_values != donor_values[:, :1]).any():
        coordinates, point = by_column[known], query[known]
        low, high = coordinates.min(axis=1), coordinates.max(axis=1)
        for index in tied_indices:
            nearest[index] = find_first_visited(coordinates, low.copy(), high.copy(), point, tied)
            tied[nearest[index]] = False
    return nearest
