"""Filters for columns with zero or near-zero variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_frame, as_series, check_paired, get_pairing_view
from caretpy.inputs.tables import Predictors
from caretpy.preprocess.columns import count_distinct, require_nonempty
from caretpy.preprocess.step import Columns, Step, StepContext, drop_columns, select_names
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import MISSING, as_factor
from caretpy.rcompat.formats import format_numbers
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.resampling.strata import group_rows
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_float

_SCREENED_ROW_COUNT = 32


@dataclass(frozen=True, eq=False)
class Remove(Step):
    def apply(self, x: Predictors) -> Predictors:
        return drop_columns(x, self.columns)


def find_zero_variance(x: Predictors, context: StepContext) -> Columns:
    return select_names(x.names, _has_no_variance(x.values))


def _has_no_variance(values: FloatArray) -> BoolArray:
    return np.asarray(~(np.fmin.reduce(values) < np.fmax.reduce(values)))


def find_near_zero_variance(x: Predictors, context: StepContext) -> Columns:
    options = context.options
    return select_names(
        x.names, _compute_frequency_metrics(x.values, options.freqCut, options.uniqueCut)["nzv"]
    )


def find_constant_within_class(x: Predictors, context: StepContext) -> Columns:
    """Return the columns whose known values are constant in some class."""
    assert context.y is not None
    selected, selected_by_caret = _find_constant_indices(x.values, context.y.values)
    if selected == selected_by_caret or not context.try_correction(
        '"conditionalX" ignored missing values, whereas caret counts them as a distinct value.'
    ):
        selected = selected_by_caret
    return tuple(x.names[j] for j in selected)


def _find_constant_indices(
    values: FloatArray, codes: IntArray
) -> tuple[dict[int, None], dict[int, None]]:
    """Return two ordered sets of columns: without and with missing values as a distinct value."""
    selected: dict[int, None] = {}
    selected_by_caret: dict[int, None] = {}
    for rows in group_rows(codes, int(codes.max()) + 1):
        if not len(rows):
            continue
        # Most columns vary within the first rows, and need no further reading.
        columns = np.flatnonzero(_has_no_variance(values[rows[:_SCREENED_ROW_COUNT]]))
        if len(columns):
            subset = values[np.ix_(rows, columns)]
            selected |= dict.fromkeys(columns[_has_no_variance(subset)].tolist())
            is_uniform = find_constant_columns(subset) | np.isnan(subset).all(axis=0)
            selected_by_caret |= dict.fromkeys(columns[is_uniform].tolist())
    return selected, selected_by_caret


def checkConditionalX(x: Any, y: Any) -> IntArray:
    """Return the 0-based indices of the columns of `x` that are constant in some class of `y`.

    >>> checkConditionalX({"a": [1, 2, 3, 4], "b": [0, 0, 0, 1]}, ["u", "u", "v", "v"])
    array([1])
    """
    return _check_row_subsets([slice(None)], *_read_classes(x, y))


def checkResamples(index: Any, x: Any, y: Any) -> IntArray:
    """Return the columns that `checkConditionalX` finds in any resample.

    `index` is a dict or list of 0-based training rows, such as `createResample` returns.

    >>> checkResamples([[0, 1, 2, 3]], {"a": [1, 2, 3, 3, 4]}, ["u", "u", "v", "v", "v"])
    array([0])
    """
    values, codes = _read_classes(x, y)
    if codes.min() == codes.max():
        raise ValueError("`y` must have at least 2 classes.")
    subsets = [np.asarray(rows) for rows in (index.values() if hasattr(index, "keys") else index)]
    for rows in subsets:
        is_vector = rows.ndim == 1 and len(rows) and rows.dtype.kind in "iu"
        if not (is_vector and rows.min() >= 0 and rows.max() < len(codes)):
            raise ValueError(
                f"`index` must hold a list of row indices from 0 to {len(codes) - 1} for each "
                f"resample, not {rows!r}."
            )
    return _check_row_subsets(subsets, values, codes)


def _read_classes(x: Any, y: Any) -> tuple[FloatArray, IntArray]:
    frame, column = as_frame(x), as_series(y)
    check_paired(x=get_pairing_view(x, frame), y=get_pairing_view(y, column))
    codes, _ = as_factor(column)
    if len(missing_rows := np.flatnonzero(codes == MISSING)):
        raise ValueError(f"`y` is missing at rows {format_quoted_list(missing_rows)}. Drop them.")
    return require_nonempty(_encode_columns(frame)).values, codes


def _check_row_subsets(subsets: list[Any], values: FloatArray, codes: IntArray) -> IntArray:
    selected: dict[int, None] = {}
    for rows in subsets:
        corrected, by_caret = _find_constant_indices(values[rows], codes[rows])
        selected |= by_caret if current_emulation.get().reproduces_caret_bugs else corrected
    return np.fromiter(selected, np.int64)


def nzv(
    x: Any,
    freqCut: float = 95 / 5,
    uniqueCut: float = 10,
    saveMetrics: bool = False,
    names: bool = False,
) -> IntArray | list[Any] | pd.DataFrame:
    """caret's original version of `nearZeroVar`, which gives the same result.

    >>> nzv({"age": range(40), "rare": [0] * 39 + [1]})
    array([1])
    """
    return nearZeroVar(x, freqCut, uniqueCut, saveMetrics, names)


def nearZeroVar(
    x: Any,
    freqCut: float = 95 / 5,
    uniqueCut: float = 10,
    saveMetrics: bool = False,
    names: bool = False,
    foreach: bool = False,
    allowParallel: bool = True,
) -> IntArray | list[Any] | pd.DataFrame:
    """Find the columns that are constant, or that have one dominant value and few others.

    Args:
        freqCut: A value dominates if it is more than this many times as common as the next.
        uniqueCut: Values are few if they number at most this percentage of the rows.
        saveMetrics: Return a table of these measures for every column.
        names: Return the columns' names, instead of their indices.
        foreach, allowParallel: R's options for parallel work, which do not affect the result.

    >>> nearZeroVar({"age": range(40), "rare": [0] * 39 + [1]}, names=True)
    ['rare']
    """
    validate_bool(foreach, "foreach")
    validate_bool(allowParallel, "allowParallel")
    cutoffs = (
        validate_float(freqCut, "freqCut", low=0),
        validate_float(uniqueCut, "uniqueCut", low=0),
    )
    frame = as_frame(x)
    metrics = _compute_frequency_metrics(require_nonempty(_encode_columns(frame)).values, *cutoffs)
    if validate_bool(saveMetrics, "saveMetrics"):
        return pd.DataFrame(metrics, index=frame.columns)
    selected = np.flatnonzero(metrics["nzv"])
    return frame.columns[selected].tolist() if validate_bool(names, "names") else selected


def _encode_columns(frame: pd.DataFrame) -> Predictors:
    """Replace each non-numeric column by integer codes, since only equality matters."""
    dtypes = frame.dtypes.tolist()
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        return Predictors(frame.to_numpy(float), tuple(frame.columns.tolist()))
    values = np.empty(frame.shape)
    # With a column of labels, caret compares every column's values as text of 7 digits.
    compares_text = current_emulation.get().reproduces_caret_bugs and any(
        dtype.kind not in "iufb" for dtype in dtypes
    )
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "f" and compares_text:
            texts = np.array(format_numbers(column.to_numpy(float, na_value=np.nan), 7))
            values[:, j] = np.where(column.isna(), np.nan, pd.factorize(texts)[0])
        elif column.dtype.kind in "iuf":
            values[:, j] = column.to_numpy(float, na_value=np.nan)
        else:
            values[:, j] = np.where(column.isna(), np.nan, pd.factorize(column)[0])
    return Predictors(values, tuple(frame.columns))


def _compute_frequency_metrics(
    values: FloatArray, freq_cut: float, unique_cut: float
) -> dict[str, Any]:
    second, first = _count_two_most_frequent(values)
    ratio = np.divide(first, second, out=np.zeros(len(first)), where=second > 0)
    distinct = count_distinct(values)
    percent = 100 * distinct / len(values)
    return {
        "freqRatio": ratio,
        "percentUnique": percent,
        "zeroVar": distinct <= 1,
        "nzv": (distinct <= 1) | (ratio > freq_cut) & (percent <= unique_cut),
    }


def _count_two_most_frequent(values: FloatArray) -> IntArray:
    """Return the counts of each column's second most frequent and most frequent values."""
    ordered = np.sort(np.ascontiguousarray(values.T))
    width = len(values) + 1
    runs = np.zeros(ordered.shape, np.int64)
    np.cumsum(_differs_from_previous(ordered), axis=1, out=runs[:, 1:])
    runs += width * np.arange(len(ordered))[:, None]
    counts = np.bincount(runs[~np.isnan(ordered)], minlength=width * len(ordered))
    return np.sort(counts.reshape(-1, width))[:, -2:].T


def _differs_from_previous(ordered: FloatArray) -> Any:
    """Compare adjacent values to 15 significant digits, as R's ``table`` does."""
    before, after = ordered[:, :-1], ordered[:, 1:]
    differs = after > before
    with np.errstate(invalid="ignore"):
        close = differs & (after - before <= 1e-14 * np.abs(after))
    pairs = zip(before[close].tolist(), after[close].tolist(), strict=True)
    differs[close] = [f"{a:.14e}" != f"{b:.14e}" for a, b in pairs]
    return differs
