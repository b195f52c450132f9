"""Vectorized column statistics, which ignore missing values."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import read_predictors
from caretpy.inputs.tables import Predictors
from caretpy.rcompat import sums
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list


def read_numbers(data: Any, argument: str = "x") -> Predictors:
    """Return `data` as a nonempty table, or raise if it has factors."""
    x = read_predictors(data, argument)
    if x.factors:
        raise TypeError(
            f"`{argument}` must hold numbers only, but "
            f"{format_quoted_list(x.names[j] for j in x.factors)} hold labels. Drop them, or "
            "encode them with dummyVars."
        )
    return require_nonempty(x, argument)


def require_nonempty(x: Predictors, argument: str = "x") -> Predictors:
    if not x.values.size:
        raise ValueError(f"`{argument}` is empty: it has {len(x)} rows and {len(x.names)} columns.")
    return x


def count_nonmissing(values: FloatArray) -> IntArray:
    return len(values) - np.isnan(values).sum(axis=0)


def count_distinct(values: FloatArray) -> IntArray:
    ordered = np.sort(values, axis=0)
    return (ordered[1:] > ordered[:-1]).sum(axis=0) + ~np.isnan(ordered[0])


def find_collapsed_columns(values: FloatArray, transformed: FloatArray) -> BoolArray:
    """Flag the columns in which rounding in a transform merged most of the distinct values."""
    low, high = np.fmin.reduce(transformed), np.fmax.reduce(transformed)
    with np.errstate(invalid="ignore"):
        collapsed = np.asarray(high - low <= 1e-8 * np.abs(high))  # only these need sorting
    before, after = (count_distinct(matrix[:, collapsed]) for matrix in (values, transformed))
    collapsed[collapsed] = 2 * after <= before
    return collapsed


def compute_skewness(values: FloatArray) -> FloatArray:
    """Return the third central moment divided by the cubed sample standard deviation, as e1071."""
    centered = values - sums.compute_mean(values)
    with np.errstate(all="ignore"):
        return (
            sums.compute_column_means(centered * centered * centered) / sums.compute_sd(values) ** 3
        )


def build_series(values: FloatArray, columns: tuple[Any, ...]) -> pd.Series:
    return pd.Series(values, index=list(columns), dtype=float, copy=True)
