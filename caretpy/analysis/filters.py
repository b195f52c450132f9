"""Model-free importance: the univariate association of each predictor with the outcome."""

from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import (
    as_frame,
    as_numbers,
    as_series,
    check_paired,
    get_pairing_view,
    read_complete_outcome,
    read_predictors,
)
from caretpy.inputs.tables import Outcome
from caretpy.metrics.areas import integrate_sorted_roc
from caretpy.metrics.counts import divide_or_nan
from caretpy.metrics.versions import reproduces_caret_bugs, uses_yardstick
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
)

_MIN_LOESS_DISTINCT_PERCENT = 20
"""The percentage of distinct values below which a line is fitted in place of a loess curve."""

_BATCH_CELLS = 1 << 21


def filterVarImp(
    x: Any, y: Any, nonpara: bool = False, *, all_pairs: bool | None = None, **options: Any
) -> pd.DataFrame:
    """Score each column of `x` by itself, on its non-missing rows.

    For classes, the score is the area under the ROC curve, in whichever direction is larger; with
    more than two, each class gets the largest area over the pairs that include it. For numbers it
    is the absolute t value of a straight line or, with `nonpara`, the R² of a loess curve. Factors
    count as their level numbers.

    Args:
        all_pairs: False selects caret 7.0-1's pairs, which from four classes up need not include
            the class. By default they are used only when that version is emulated.
        **options: For a numeric `y`, the rows' ``weights``; with `nonpara`, also loess's ``span``,
            ``degree`` and ``family``.

    >>> from caretpy import data
    >>> filterVarImp(data("mtcars")[["wt", "hp"]], data("mtcars")["mpg"]).round(2)
        Overall
    wt     9.56
    hp     6.74
    """
    nonpara = validate_bool(nonpara, "nonpara")
    all_pairs = None if all_pairs is None else validate_bool(all_pairs, "all_pairs")
    frame, outcome = as_frame(x), read_complete_outcome(y)
    check_paired(x=get_pairing_view(x, frame), y=get_pairing_view(y, outcome))
    if len(frame) < 2 or not frame.shape[1]:
        raise ValueError(f"`x` needs at least 2 rows and 1 column, but its shape is {frame.shape}.")
    values = read_predictors(frame).values
    if outcome.levels is None:
        weights, loess_options = _read_options(options, nonpara, get_pairing_view(y, outcome))
        values, truth = rescale_extremes(values)[0], rescale_extremes(outcome.values)[0]
        if nonpara:
            scores = _compute_r_squared(values, truth, weights, loess_options)
        else:
            scores = _compute_t_values(values, truth, weights)
        return pd.DataFrame({"Overall": scores}, frame.columns)
    validate_argument_names(options, (), "filterVarImp for classes")
    if len(outcome.levels) < 2:
        raise ValueError(
            f"`y` has only one class, {format_quoted_list(outcome.levels.labels)}. It needs two."
        )
    areas = compute_class_areas(values, outcome, all_pairs)
    return pd.DataFrame(areas, frame.columns, list(outcome.levels.labels))


def _read_options(
    options: dict[str, Any], nonpara: bool, y: Any
) -> tuple[FloatArray, dict[str, Any]]:
    """Return the rows' weights, and the arguments for loess."""
    known = ("weights", "span", "degree", "family") if nonpara else ("weights",)
    validate_argument_names(options, known, f"filterVarImp with nonpara={nonpara}")
    options = options if uses_yardstick() else {}  # caret 7.0-1 ignores them
    weights = np.ones(len(y))
    if (user_weights := options.get("weights")) is not None:
        column = as_series(user_weights, "weights")
        check_paired(y=y, weights=get_pairing_view(user_weights, column))
        weights = rescale_extremes(as_numbers(column))[0]
        if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
            raise ValueError("`weights` must be finite and not negative, and not all 0.")
    span = validate_float(options.get("span", 0.75), "span", low=0)
    if not span:
        raise ValueError("`span` must be above 0, not 0. The default is 0.75.")
    degree = validate_choice(options.get("degree", 2), "degree", (0, 1, 2))
    family = validate_choice(options.get("family", "gaussian"), "family", ("gaussian", "symmetric"))
    return weights, {"span": span, "degree": int(degree), "family": family}


def compute_class_areas(x: FloatArray, y: Outcome, all_pairs: bool | None = None) -> FloatArray:
    """Return the ROC filter's score of each column, for each class."""
    class_count = y.n_classes
    pairs = np.array(list(combinations(range(class_count), 2)))
    if class_count <= 3 or (uses_yardstick() if all_pairs is None else all_pairs):
        pair_indices = np.array(
            [np.flatnonzero((pairs == j).any(axis=1)) for j in range(class_count)]
        )
    else:
        pair_indices = pairs[:class_count]  # the classes of pair j, misread as indices of pairs
    batch_size, batches = max(_BATCH_CELLS // (len(x) + 2 * len(pairs)), 1), []
    for start in range(0, x.shape[1], batch_size):
        raise_if_cancelled()
        columns = x[:, start : start + batch_size].T
        if not uses_yardstick():  # caret 7.0-1 ranks a missing value above all others
            columns = np.where(np.isnan(columns), np.inf, columns)
        by_class = [np.sort(columns.compress(y.values == j, axis=1)) for j in range(class_count)]
        areas = np.column_stack([_compute_pair_areas(by_class[i], by_class[j]) for i, j in pairs])
        batches.append(areas[:, pair_indices].max(axis=2))
    return np.concatenate(batches)


def _compute_pair_areas(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return the larger of the two directions' ROC areas, from two classes' sorted values."""
    areas = integrate_sorted_roc(first, second)
    if not uses_yardstick():  # caret 7.0-1 divides the second class's exact Mann-Whitney count
        maximum_count = 2 * first.shape[1] * second.shape[1]
        areas = (maximum_count - np.rint(areas * maximum_count)) / maximum_count
    return np.maximum(areas, 1 - areas)


def _fit_lines(x: FloatArray, y: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Fit a line on each column's non-missing rows.

    Returns:
        The weighted explained sum of squares, and the residuals, which are 0 where `x` is missing.
        Both are NaN for a constant column.
    """
    known = ~np.isnan(x)
    centered_x, centered_y = _center(x, known, weights), _center(y[:, None], known, weights)
    fitted_rows = x if weights.all() else x[weights > 0]
    varies = np.fmax.reduce(fitted_rows) > np.fmin.reduce(fitted_rows)
    squares = np.where(varies, _sum_rows(centered_x**2, weights), np.nan)
    slopes = _sum_rows(centered_x * centered_y, weights) / squares
    return slopes**2 * squares, centered_y - slopes * centered_x


def _sum_rows(values: FloatArray | BoolArray, weights: FloatArray) -> FloatArray:
    """A matrix product could give equal columns different last bits, and so break their tie."""
    return np.einsum("ij,i->j", values, weights)


def _center(values: FloatArray, known: BoolArray, weights: FloatArray) -> FloatArray:
    means = divide_or_nan(_sum_rows(np.where(known, values, 0), weights), _sum_rows(known, weights))
    return np.where(known, values - means, 0)


def _compute_t_values(x: FloatArray, y: FloatArray, weights: FloatArray) -> FloatArray:
    explained_squares, residuals = _fit_lines(x, y, weights)
    degrees_of_freedom = (~np.isnan(x))[weights > 0].sum(axis=0) - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = _sum_rows(residuals**2, weights) / degrees_of_freedom
        return np.where(degrees_of_freedom > 0, np.sqrt(explained_squares / variances), np.nan)


def _compute_r_squared(
    x: FloatArray, y: FloatArray, weights: FloatArray, loess_options: dict[str, Any]
) -> FloatArray:
    known = ~np.isnan(x)
    residual_squares = (_fit_lines(x, y, weights)[1] ** 2).sum(axis=0)
    distinct = 1 + (np.diff(np.sort(x, axis=0), axis=0) > 0).sum(axis=0)
    for j in np.flatnonzero(
        (distinct > 1) & (100 * distinct / len(x) >= _MIN_LOESS_DISTINCT_PERCENT)
    ):
        raise_if_cancelled()
        rows = known[:, j]
        smoothed = _compute_loess_squares(x[rows, j], y[rows], weights[rows], loess_options)
        residual_squares[j] = residual_squares[j] if np.isnan(smoothed) else smoothed
    total_squares = np.full(x.shape[1], ((y - y.mean()) ** 2).sum())
    # caret's total counts rows that have no residual, which inflates R².
    if not reproduces_caret_bugs():
        for j in np.flatnonzero(known.any(axis=0) & ~known.all(axis=0)):
            total_squares[j] = y[known[:, j]].var() * known[:, j].sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.maximum(1 - residual_squares / total_squares, 0)


def _compute_loess_squares(
    x: FloatArray, y: FloatArray, weights: FloatArray, options: dict[str, Any]
) -> float:
    """Return the residual sum of squares. The exact trace of the hat matrix is slow, and unused."""
    from skmisc.loess import loess

    # R's 4 iterations of a robust fit include the first fit; this library counts only the refits.
    curve = loess(x, y, weights, iterations=3, trace_hat="approximate", **options)
    with suppress(ValueError):  # raised once the fit is complete, where R only warns
        curve.fit()
    return float(((y - curve.outputs.fitted_values) ** 2).sum())
