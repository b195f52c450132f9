"""Validation of users' data frames, and their conversion to `Predictors` and `Outcome`."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import (
    infer_dtype,
    is_bool_dtype,
    is_complex_dtype,
    is_numeric_dtype,
    is_scalar,
)

from caretpy.inputs.arrow import convert_to_pandas
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.rcompat.factors import MISSING, Levels, as_factor
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TEXT_KINDS = {"string", "mixed", "mixed-integer", "unknown-array"}
_NUMBER_AS_TEXT = r"\s*[-+−]?(?:\d[\d.,\s]*|[.,]\d+)(?:[eE][-+]?\d+)?\s*%?\s*"
_DATE_AS_TEXT = r"(?:\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})(?:[ T]\d\d?:\d\d.*)?"
_MAX_NUMBERED_CLASSES = 20


def as_frame(data: Any, argument: str = "x") -> pd.DataFrame:
    """Return a pandas, polars or Arrow table, a dict of columns, or a matrix as a frame."""
    data = convert_to_pandas(data)
    if isinstance(data, pd.Series):
        data = data.to_frame("V1" if data.name is None else data.name)
    elif isinstance(data, Mapping):
        one_row = len(data) and all(map(is_scalar, data.values()))
        data = pd.DataFrame([data] if one_row else _convert_columns(data))
    elif not isinstance(data, pd.DataFrame):
        data = _build_frame_from_rows(data, argument)
    if not data.columns.is_unique:
        repeated = data.columns[data.columns.duplicated()].unique()
        raise ValueError(
            f"`{argument}` repeats the column names {format_quoted_list(repeated)}. Rename them."
        )
    return data


def _convert_columns(columns: Mapping[Any, Any]) -> dict[Any, Any]:
    """Columns that had no index get none, so that they pair by position."""
    converted = {name: convert_to_pandas(column) for name, column in columns.items()}
    return {
        name: column.array
        if isinstance(column, pd.Series) and not isinstance(columns[name], pd.Series)
        else column
        for name, column in converted.items()
    }


def _build_frame_from_rows(rows: Any, argument: str) -> pd.DataFrame:
    if hasattr(rows, "toarray"):
        raise TypeError(f"`{argument}` is a sparse matrix. Pass `{argument}.toarray()`.")
    if isinstance(rows, str) or not np.iterable(rows):
        raise TypeError(f"`{argument}` must be a data frame or a matrix, not {rows!r}.")
    if len(shape := getattr(rows, "shape", ())) > 2:
        raise ValueError(f"`{argument}` must have rows and columns, but its shape is {shape}.")
    frame = pd.DataFrame(rows)
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        frame.columns = [f"V{j + 1}" for j in range(frame.shape[1])]
    return frame


def as_series(values: Any, argument: str = "y") -> pd.Series:
    """Return a series, a one-column frame, an array or a list as a series."""
    values = convert_to_pandas(values)
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, str) or not np.iterable(values):
        raise TypeError(f"`{argument}` must hold one value for each row, not {values!r}.")
    if len(shape := getattr(values, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise ValueError(f"`{argument}` must be one column, but its shape is {shape}.")
        return pd.DataFrame(values).iloc[:, 0]
    return pd.Series(values)


def get_pairing_view(original: Any, converted: Sized) -> Sized:
    """Return the argument for `check_paired`: `original` if it has an index, or else a range."""
    return original if isinstance(original, pd.Series | pd.DataFrame) else range(len(converted))


def check_paired(**tables: Any) -> None:
    """Raise `ValueError` if `tables` differ in length, or have permutations of one index."""
    (first_name, first), *others = tables.items()
    for name, other in others:
        if len(other) != len(first):
            raise ValueError(
                f"`{first_name}` has {len(first)} rows but `{name}` has {len(other)}. "
                "They must have the same length."
            )
        if not all(isinstance(table, pd.Series | pd.DataFrame) for table in (first, other)):
            continue
        if not first.index.equals(other.index) and set(first.index) == set(other.index):
            raise ValueError(
                f"The index of `{first_name}` and the index of `{name}` hold the same labels in "
                f"different orders, and rows pair by position. Use `{name}.loc[{first_name}.index]`"
                f" to pair them by label, or `{name}.to_numpy()` to pair them by position."
            )


def is_factor(column: pd.Series, description: str) -> bool:
    """Return True for labels and False for numbers. Otherwise raise, naming `description`."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if is_numeric_dtype(column.dtype) and not is_complex_dtype(column.dtype):
        return False
    kind = infer_dtype(column.dropna().astype(object))
    if kind in _NUMBER_KINDS:
        return False
    if kind in _TEXT_KINDS:
        _reject_numbers_and_dates_as_text(column, description)
        return True
    if kind.startswith(("date", "time", "period")):
        raise TypeError(
            f"{description} holds dates or times, which no model can use as they are. Turn it into "
            "numbers (such as days since a start, or the month), or drop it."
        )
    raise TypeError(f"{description} holds values of kind {kind!r}. Pass numbers or labels.")


def _reject_numbers_and_dates_as_text(column: pd.Series, description: str) -> None:
    """Raise if `column` has numbers or dates as text: each value would become a factor level."""
    counts = column.dropna().astype(str).value_counts()
    if counts.index.str.fullmatch(_DATE_AS_TEXT).all():
        raise TypeError(
            f"{description} holds dates stored as text. "
            "Turn it into numbers (such as days since a start),"
            ' drop it, or convert it with `.astype("category")` if each date is a label.'
        )
    numeric = np.asarray(counts.index.str.fullmatch(_NUMBER_AS_TEXT), bool)
    if 2 * counts[numeric].sum() > counts.sum() or 2 * numeric.sum() > len(numeric):
        exceptions = (
            f" (apart from {format_quoted_list(counts.index[~numeric], 3)})"
            if not numeric.all()
            else ""
        )
        raise ValueError(
            f"{description} holds numbers stored as text{exceptions}. "
            "Convert it with `pd.to_numeric`, "
            'or with `.astype("category")` if they are labels.'
        )


def is_logical(column: pd.Series) -> bool:
    return is_bool_dtype(column.dtype) or (
        column.dtype == object and infer_dtype(column) == "boolean"
    )


def is_class_outcome(column: pd.Series, description: str) -> bool:
    """Whether an outcome is categorical: labels, booleans, or a few integers stored as text."""
    return is_logical(column) or _has_integer_labels(column) or is_factor(column, description)


def _has_integer_labels(column: pd.Series) -> bool:
    if infer_dtype(column) != "string":
        return False
    labels = pd.Series(column.dropna().unique())
    has_few_labels = 0 < len(labels) <= min(max(len(column) / 2, 3), _MAX_NUMBERED_CLASSES)
    return has_few_labels and bool(labels.str.fullmatch(r"[-+]?\d+").all())


def as_numbers(column: pd.Series) -> FloatArray:
    """Return a column of numbers or booleans as floats, with NaN where a value is missing."""
    return column.to_numpy(np.float64, na_value=np.nan, copy=True)


def read_predictors(data: Any, argument: str = "x", drop_unused: bool = False) -> Predictors:
    """Return `data` as predictors. Booleans become 0 and 1, and text columns become factors."""
    frame = as_frame(data, argument)
    return encode_predictors(frame, frame.dtypes.tolist(), drop_unused)


def encode_predictors(frame: pd.DataFrame, dtypes: list[Any], drop_unused: bool) -> Predictors:
    """`read_predictors` for a caller that already has `dtypes`, which pandas is slow to list."""
    values, others = _copy_numeric_columns(frame, dtypes)
    factors = {}
    for j in others:
        column = frame.iloc[:, j]
        if is_factor(column, f"Column {column.name!r}"):
            codes, levels = as_factor(column, drop_unused)
            is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
            factors[j] = levels if is_categorical else replace(levels, from_text=True)
            values[:, j] = _convert_codes_to_floats(codes)
        else:
            values[:, j] = as_numbers(column)
    return require_finite(Predictors(values, tuple(frame.columns.tolist()), factors))


def read_new_predictors(
    data: Any, names: Sequence[Any], factors: Mapping[int, Levels], argument: str = "newdata"
) -> Predictors:
    """Return the columns `names` of new data, coded with the levels known from training."""
    frame = select_named_columns(data, names, argument)
    values, others = _copy_numeric_columns(frame, frame.dtypes.tolist())
    for j in sorted({*others, *factors}):
        column = frame.iloc[:, j]
        if j in factors:
            values[:, j] = _convert_codes_to_floats(
                encode_known_levels(_convert_to_level_type(column, factors[j]), factors[j])
            )
        elif is_factor(column, f"Column {column.name!r}"):
            raise TypeError(
                f"Column {column.name!r} held numbers in training, but holds labels in "
                f"`{argument}`. Convert it with `pd.to_numeric`."
            )
        else:
            values[:, j] = as_numbers(column)
    return require_finite(Predictors(values, tuple(names), dict(factors)))


def _convert_to_level_type(column: pd.Series, levels: Levels) -> pd.Series:
    """Levels that R saved are all text, so numbers and booleans are then matched as text."""
    kind = getattr(column.dtype, "categories", column).dtype.kind
    as_labels = kind in "biuf" and all(isinstance(label, str) for label in levels.labels)
    return column.astype(object).map(as_text, na_action="ignore") if as_labels else column


def select_named_columns(
    data: Any, names: Sequence[Any], argument: str = "newdata"
) -> pd.DataFrame:
    """Return the columns `names` of `data`. An array has no names, so it is matched by position."""
    frame = as_frame(data, argument)
    required_names, actual_names = list(names), frame.columns.tolist()
    if actual_names == required_names:
        return frame
    if isinstance(data, np.ndarray | list) and frame.columns[:1].tolist() == ["V1"]:
        if frame.shape[1] != len(required_names):
            raise ValueError(
                f"`{argument}` has {frame.shape[1]} unnamed columns, "
                f"but {len(required_names)} are needed."
            )
        return frame.set_axis(required_names, axis=1)
    index_by_name = {name: j for j, name in enumerate(actual_names)}
    if missing_names := [name for name in required_names if name not in index_by_name]:
        raise ValueError(
            f"`{argument}` lacks the columns {format_quoted_list(missing_names)}, "
            "which training had."
        )
    return frame.take(np.array([index_by_name[name] for name in required_names], np.int64), axis=1)


def encode_known_levels(column: pd.Series, levels: Levels) -> IntArray:
    """Return the codes of `column`, or raise `ValueError` if a label is not in `levels`."""
    codes, unseen = levels.encode(column)
    if unseen:
        raise ValueError(
            f"Column {column.name!r} has levels the model was not trained on: "
            f"{format_quoted_list(unseen)}. The training levels are "
            f"{format_quoted_list(levels.labels)}. Recode or drop those "
            f"{column.isin(unseen).sum()} rows, or train with them."
        )
    return codes


def _copy_numeric_columns(frame: pd.DataFrame, dtypes: list[Any]) -> tuple[FloatArray, list[int]]:
    """Copy the NumPy-typed numeric columns in one operation; also return the others' indices."""
    is_numpy_numeric = [isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in dtypes]
    if all(is_numpy_numeric):
        return np.array(frame.to_numpy(np.float64), order="C"), []
    values = np.empty(frame.shape)
    values[:, is_numpy_numeric] = frame.loc[:, is_numpy_numeric].to_numpy(np.float64)
    return values, [j for j, is_copied in enumerate(is_numpy_numeric) if not is_copied]


def _convert_codes_to_floats(codes: IntArray) -> FloatArray:
    return np.where(codes == MISSING, np.nan, codes)


def require_finite(x: Predictors) -> Predictors:
    """Return `x` if none of its values is infinite."""
    if not x.is_finite and (infinite := np.isinf(x.values)).any():
        names = [x.names[j] for j in np.flatnonzero(infinite.any(axis=0))]
        raise ValueError(
            f"Columns {format_quoted_list(names)} have infinite values. "
            "Replace them, or drop those rows."
        )
    return x


def read_outcome(values: Any, argument: str = "y", drop_unused: bool = False) -> Outcome:
    """Return `values` as an outcome: classes for categories, text and booleans, or else numbers."""
    column = as_series(values, argument)
    if is_class_outcome(column, f"The outcome `{argument}`"):
        return Outcome(*as_factor(column, drop_unused))
    return Outcome(as_numbers(column))


def read_complete_outcome(values: Any, argument: str = "y", drop_unused: bool = False) -> Outcome:
    """Return `values` as an outcome, or raise `ValueError` if any is missing or infinite."""
    y = read_outcome(values, argument, drop_unused)
    unusable = ~np.isfinite(y.values) if y.levels is None else y.values == MISSING
    if unusable.any():
        raise ValueError(
            f"The outcome `{argument}` has missing or infinite values, at rows "
            f"{format_quoted_list(np.flatnonzero(unusable))}. Drop those rows."
        )
    return y
