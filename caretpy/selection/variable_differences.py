"""How the external fitness of a search's iterations differs with and without each predictor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.sums import compute_column_moments, compute_mean
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray

_MIN_GROUP_SIZE = 2


def build_membership_matrix(subsets: Sequence[IntArray], feature_count: int) -> BoolArray:
    """Return a row for each subset, which is True in that subset's columns."""
    membership = np.zeros((len(subsets), feature_count), bool)
    for row, columns in zip(membership, subsets, strict=True):
        row[columns] = True
    return membership


def compute_t_statistics(
    subsets: Sequence[IntArray], scores: pd.DataFrame, feature_count: int
) -> pd.DataFrame | None:
    """Return Welch's t of each metric in `scores`, for the subsets with and without a predictor.

    The rows, labelled by column index, are the predictors with two subsets in each group. As in
    caret, the result is None if there is no such predictor, or if R's ``t.test`` rejects any pair.
    """
    membership = build_membership_matrix(subsets, feature_count)
    counts = membership.sum(axis=0)
    columns = np.flatnonzero(np.minimum(counts, len(subsets) - counts) >= _MIN_GROUP_SIZE)
    if not len(columns):
        return None
    membership, statistics = np.ascontiguousarray(membership[:, columns]), {}
    for metric, column in scores.items():
        if (statistic := _compute_welch_t(column.to_numpy(float), membership)) is None:
            return None
        statistics[metric] = statistic
    return pd.DataFrame(statistics, columns)


def _compute_welch_t(values: FloatArray, membership: BoolArray) -> FloatArray | None:
    groups = [np.where(mask, values[:, None], np.nan) for mask in (membership, ~membership)]
    if min(np.count_nonzero(~np.isnan(group), axis=0).min() for group in groups) < _MIN_GROUP_SIZE:
        return None
    means, variances, counts = np.stack([compute_column_moments(group) for group in groups], axis=1)
    standard_errors = np.sqrt((np.sqrt(variances / counts) ** 2).sum(axis=0))
    if (standard_errors < 10 * MACHINE_EPSILON * np.abs(means).max(axis=0)).any():
        return None
    with np.errstate(invalid="ignore"):
        return (means[0] - means[1]) / standard_errors


def average_t_statistics(
    tables: Sequence[pd.DataFrame | None], names: Sequence[Any]
) -> pd.DataFrame | None:
    """Average the resamples' `tables`. Predictors are in order of first appearance, as in caret."""
    available = [table for table in tables if table is not None]
    if not available:
        return None
    columns = pd.unique(np.concatenate([*(table.index for table in available), range(len(names))]))
    stacked = np.array([table.reindex(columns).to_numpy().ravel() for table in available])
    means = pd.DataFrame(
        compute_mean(stacked).reshape(len(columns), -1), columns=available[0].columns
    )
    means.insert(0, "Variable", [names[column] for column in columns])
    return means
