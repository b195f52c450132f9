"""Centering and scaling, bit-identical to R's, since the last bit can change a forest's splits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_frame, as_series
from caretpy.inputs.magnitudes import require_moderate_magnitudes
from caretpy.inputs.tables import Predictors
from caretpy.preprocess.columns import read_numbers
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    get_values,
    replace_values,
    select_names,
)
from caretpy.rcompat import sums
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list


@dataclass(frozen=True, eq=False)
class Center(Step):
    mean: FloatArray

    def apply(self, x: Predictors) -> Predictors:
        return replace_values(x, self.columns, get_values(x, self.columns) - self.mean)


def fit_center(x: Predictors, columns: Columns, context: StepContext) -> Center:
    return Center(columns, sums.compute_mean(get_values(x, columns)))


@dataclass(frozen=True, eq=False)
class Scale(Step):
    std: FloatArray

    def apply(self, x: Predictors) -> Predictors:
        return replace_values(x, self.columns, get_values(x, self.columns) / self.std)


def fit_scale(x: Predictors, columns: Columns, context: StepContext) -> Scale:
    std = sums.compute_sd(get_values(x, columns))
    if constant := select_names(columns, ~(std > 0)):
        context.warn(
            f"Columns {format_quoted_list(constant)} have zero variance, so they are not scaled."
        )
    return Scale(columns, np.where(std > 0, std, 1.0))


@dataclass(frozen=True, eq=False)
class Range(Step):
    """Maps each column's `ranges` (a row of minima, and one of maxima) onto `bounds`."""

    ranges: FloatArray
    bounds: tuple[float, float]

    def apply(self, x: Predictors) -> Predictors:
        (low, high), (lower, upper) = self.ranges, self.bounds
        unit = (high - low) / (upper - lower)
        return replace_values(x, self.columns, (get_values(x, self.columns) - low) / unit + lower)


def fit_range(x: Predictors, columns: Columns, context: StepContext) -> Range:
    values = get_values(x, columns)
    ranges = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    varies = ranges[0] < ranges[1]
    if constant := select_names(columns, ~varies):
        context.warn(
            f"Columns {format_quoted_list(constant)} have zero variance, so they are not rescaled."
        )
    return Range(select_names(columns, varies), ranges[:, varies], context.options.rangeBounds)


@dataclass(frozen=True, eq=False)
class SpatialSign(Step):
    def apply(self, x: Predictors) -> Predictors:
        return replace_values(x, self.columns, normalize_rows(get_values(x, self.columns)))


def normalize_rows(values: FloatArray) -> FloatArray:
    """Divide each row by the norm of its non-missing values. A near-zero row becomes zeros."""
    lengths = np.sqrt(sums.compute_sum((values * values).T))
    return values / np.where(lengths > MACHINE_EPSILON, lengths, np.inf)[:, None]


def spatialSign(x: Any) -> pd.DataFrame | pd.Series:
    """Project each row of a table, or one vector, onto the unit sphere. Missing values stay.

    >>> spatialSign([3, 4]).tolist()
    [0.6, 0.8]
    """
    if np.ndim(x) == 1:
        vector = as_series(x, "x")
        values = normalize_rows(_read_moderate_values(vector).T)[0]
        return pd.Series(values, index=vector.index, name=vector.name)
    frame = as_frame(x)
    return pd.DataFrame(normalize_rows(_read_moderate_values(frame)), frame.index, frame.columns)


def _read_moderate_values(x: pd.DataFrame | pd.Series) -> FloatArray:
    table = read_numbers(x)
    require_moderate_magnitudes(table.values, table.names)
    return table.values
