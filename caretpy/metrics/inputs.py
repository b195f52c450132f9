"""Convert user-supplied predictions and outcomes to codes, floats or a count table."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import (
    as_numbers,
    as_series,
    check_paired,
    get_pairing_view,
    is_class_outcome,
    is_factor,
)
from caretpy.metrics.counts import Table
from caretpy.metrics.kernels import count_tables
from caretpy.rcompat.factors import MISSING, Levels, as_factor, sort_levels
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_choice

MAX_CLASS_COUNT = 5000
"""More distinct labels indicate measurements or identifiers, whose table would be too large."""


@dataclass(frozen=True, eq=False)
class ConfusionCounts:
    """Counts by (predicted, observed) class.

    Attributes:
        unanswered: By observed class, the number of rows with no prediction.
        missing_reference_count: The number of rows with no observed class.
    """

    table: Table
    levels: Levels
    missing_predictions: Table
    missing_reference_count: int = 0

    @property
    def has_missing(self) -> bool:
        return bool(self.missing_reference_count or self.missing_predictions.any())

    def find_level_index(self, label: Any, argument: str) -> int:
        return self.levels.labels.index(validate_choice(label, argument, self.levels.labels))


def read_paired_series(**columns: Any) -> list[pd.Series]:
    """Return `columns` as series that pair by position."""
    series = {name: as_series(values, name) for name, values in columns.items()}
    check_paired(
        **{name: get_pairing_view(columns[name], column) for name, column in series.items()}
    )
    return list(series.values())


def is_label_column(column: pd.Series, name: str) -> bool:
    return is_class_outcome(column, f"`{name}`")


def read_paired_numbers(pred: Any, obs: Any) -> tuple[FloatArray, FloatArray]:
    predicted, observed = read_paired_series(pred=pred, obs=obs)
    for name, column in (("pred", predicted), ("obs", observed)):
        if is_factor(column, f"`{name}`"):
            raise TypeError(f"`{name}` holds labels, not numbers. For classes use confusionMatrix.")
    return as_numbers(predicted), as_numbers(observed)


def read_paired_codes(**columns: Any) -> tuple[IntArray, IntArray, Levels]:
    """Return the codes of predicted and then observed labels, and the levels that they share.

    The levels are the outcome's categories; or else the predictions', if they cover the outcome;
    or else all the labels, sorted. Labels are matched by value, never by their codes.
    """
    (pred_name, obs_name), (pred, obs) = columns, read_paired_series(**columns)
    predicted, observed = _read_levels(pred, pred_name), _read_levels(obs, obs_name)
    levels = observed
    if not isinstance(obs.dtype, pd.CategoricalDtype):
        union = dict.fromkeys([*observed.labels, *predicted.labels])
        is_superset = isinstance(pred.dtype, pd.CategoricalDtype) and len(union) == len(predicted)
        levels = predicted if is_superset else Levels(tuple(sort_levels(union)))
    codes, unknown_labels = levels.encode(pred)
    is_disjoint = predicted and observed and set(predicted.labels).isdisjoint(observed.labels)
    if unknown_labels or (is_disjoint and len(levels) > 2):
        labels = format_quoted_list(unknown_labels or predicted.labels)
        raise ValueError(
            f"`{pred_name}` holds the labels {labels}, but the levels of `{obs_name}` are "
            f"{format_quoted_list(observed.labels)}. Give both the same labels, of the "
            "same type, or add the missing categories."
        )
    return codes, levels.encode(obs)[0], levels


def _read_levels(column: pd.Series, name: str) -> Levels:
    levels = as_factor(column)[1]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return levels
    has_fractions = any(
        isinstance(label, float) and not label.is_integer() for label in levels.labels
    )
    if has_fractions or len(levels) > MAX_CLASS_COUNT:
        raise ValueError(
            f"`{name}` must hold class labels, but it holds "
            f"{format_quoted_list(levels.labels, 3)}. "
            "Convert probabilities to classes first; for a numeric outcome use postResample."
        )
    # pandas converts integers to floats if one is missing.
    return Levels(tuple(int(x) if isinstance(x, float) else x for x in levels.labels))


def is_table(data: Any) -> bool:
    """Return whether `data` has several columns, and so holds counts rather than predictions."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and isinstance(data[0], list | np.ndarray) and len(data[0]) > 1
    shape: tuple[int, ...] = getattr(data, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def read_confusion_counts(data: Any, reference: Any) -> ConfusionCounts:
    """Count predictions against their `reference`, or read a table of counts."""
    if is_table(data):
        counts = _read_table(data)
    elif reference is None:
        raise TypeError("Give the true classes as `reference`, or a square table of counts.")
    else:
        pred, obs, levels = read_paired_codes(data=data, reference=reference)
        missing_predictions = np.bincount(
            obs[(pred == MISSING) & (obs != MISSING)], minlength=len(levels)
        )
        table = count_tables(pred[None], obs, len(levels))[0]
        counts = ConfusionCounts(
            table, levels, missing_predictions, int(np.count_nonzero(obs == MISSING))
        )
    if len(counts.levels) < 2:
        raise ValueError(
            "At least two classes are needed, but the labels are "
            f"[{format_quoted_list(counts.levels.labels)}]. "
            "Make `reference` a categorical that lists them all."
        )
    return counts


def _read_table(data: Any) -> ConfusionCounts:
    frame = _build_square_frame(data)
    if not all(dtype.kind in "iuf" for dtype in frame.dtypes):
        raise TypeError(
            "The table `data` must hold numeric counts. For predictions, pass one column as "
            "`data` and the observed classes as `reference`."
        )
    cells = np.array(frame.to_numpy(np.float64, na_value=np.nan), order="C")
    if not (np.isfinite(cells) & (cells >= 0)).all():
        raise ValueError("The counts in `data` must be finite and non-negative.")
    is_integral = (cells == np.round(cells)).all()
    levels = Levels(tuple(frame.columns.tolist()))
    return ConfusionCounts(
        cells.astype(np.int64) if is_integral else cells, levels, np.zeros(len(cells), np.int64)
    )


def _has_row_labels(frame: pd.DataFrame) -> bool:
    """pandas keeps a ``RangeIndex`` through reordering, so one can hold the classes 0, 1, ..."""
    if not isinstance(frame.index, pd.RangeIndex):
        return True
    rows, columns = frame.index.tolist(), frame.columns.tolist()
    if frame.columns.dtype == bool or set(rows) != set(columns):
        return False
    if rows != columns and rows == list(range(len(rows))):
        raise ValueError(
            f"The table's columns are {format_quoted_list(columns)}, and its rows could be "
            f"those or {format_quoted_list(rows)}. Say which, by setting its index to that list."
        )
    return True


def _build_square_frame(data: Any) -> pd.DataFrame:
    """Return a square frame. A cross-tabulation may lack the row or the column of a class."""
    frame = pd.DataFrame(data)
    rows, columns = frame.index.tolist(), frame.columns.tolist()
    if isinstance(data, pd.DataFrame) and _has_row_labels(frame):
        labels = max(columns, rows, key=len)
        if set(labels) == {*rows, *columns} and frame.index.is_unique and frame.columns.is_unique:
            return frame.reindex(index=labels, columns=labels, fill_value=0)
        raise ValueError(
            "A table needs the same classes in its rows and its columns, once each, but has "
            f"{format_quoted_list(rows)} and {format_quoted_list(columns)}."
        )
    if len(rows) != len(columns):
        raise ValueError(
            f"A table of counts must be square, but `data` has the shape {frame.shape}. "
            "Predictions must be one column of class labels."
        )
    if isinstance(data, pd.DataFrame):
        return frame
    letters = [ascii_uppercase[j % 26] + str(j // 26 or "") for j in range(len(rows))]
    return frame.set_axis(letters, axis=1)
