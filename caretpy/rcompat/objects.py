"""R's values as a tree of `RObject`, and their conversion to NumPy and pandas types."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat import times

ATOMIC = ("logical", "integer", "double", "complex", "raw", "character")
_POSIXLT_FIELDS = ("year", "mon", "mday", "hour", "min", "sec", "isdst", "gmtoff")
_PERIOD_SLOTS = ("year", "month", "day", "hour", "minute")


@dataclass
class RObject:
    """An R value.

    `type` is the result of R's ``typeof``. `values` is a list of further objects for a "list", a
    "pairlist" or a call ("language"). For an atomic vector it is a list or an array, with None or
    NaN for ``NA``. A "symbol" holds its name, and a "closure" the name of its package, if any.
    The slots of an "S4" object are its attributes.
    """

    type: str
    values: Any = ()
    attributes: dict[str, RObject] = field(default_factory=dict)

    def get_attribute(self, name: str) -> list[Any]:
        """Return the values of an attribute, or an empty list if it is absent."""
        return list(self.attributes[name].values) if name in self.attributes else []

    def inherits(self, name: str) -> bool:
        return name in self.get_attribute("class")


def to_python(value: RObject) -> Any:
    """Convert `value` by the table below. Anything else, such as a function, becomes None.

    =======================  ==========================================
    vector, array            array (a length of one is still an array)
    named vector             Series
    matrix with dimnames     DataFrame
    factor                   Categorical
    Date, POSIXct, difftime  pandas' array of times or durations
    POSIXlt, lubridate's     likewise
    data frame               DataFrame
    list, named list         list, dict
    =======================  ==========================================
    """
    names = value.get_attribute("names")
    if value.inherits("data.frame"):
        return _convert_frame(value)
    if value.inherits("POSIXlt"):
        return _convert_posixlt(value)
    if value.type in ("list", "pairlist"):
        return collect_items(names, [to_python(item) for item in value.values])
    if value.type not in ATOMIC:
        return None
    vector = _convert_vector(value)
    if value.inherits("factor"):
        return _convert_factor(vector, value)
    if shape := value.get_attribute("dim"):
        return _convert_array(
            np.asarray(vector).reshape(shape, order="F"), value.get_attribute("dimnames")
        )
    return pd.Series(vector, index=names) if names else vector


def collect_items(names: list[Any], items: list[Any]) -> dict[Any, Any] | list[Any]:
    """Return `items`, keyed by `names` if any. An empty or duplicate name becomes the index."""
    if not names:
        return items
    by_name: dict[Any, Any] = {}
    for index, (name, item) in enumerate(zip(names, items, strict=True)):
        by_name[name if name and name not in by_name else index] = item
    return by_name


def _convert_vector(value: RObject) -> Any:
    if value.type == "character":
        texts = np.array(value.values, object)
        if value.inherits("haven_labelled_spss"):
            texts[_find_user_missing(texts, value)] = None
        return texts
    if value.type in ("complex", "raw"):
        return np.asarray(value.values)
    numbers = np.array(value.values, float)
    if value.inherits("integer64"):  # the bit64 package stores its integers in the bits of doubles
        integers = numbers.view(np.int64)
        return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)
    if (converted := _convert_times(numbers, value)) is not None:
        return converted
    if value.inherits("haven_labelled_spss"):
        numbers[_find_user_missing(numbers, value)] = np.nan
    if value.type == "double" or np.isnan(numbers).any():
        return numbers
    return numbers.astype(bool if value.type == "logical" else np.int64)


def _find_user_missing(values: np.ndarray, value: RObject) -> np.ndarray:
    """Return a mask of SPSS's user-defined missing values, for which R's ``is.na`` is true."""
    mask = pd.Series(values).isin(value.get_attribute("na_values"))
    if bounds := value.get_attribute("na_range"):
        mask |= pd.Series(values).between(*bounds)
    return mask.to_numpy()


def _convert_times(numbers: np.ndarray, value: RObject) -> Any:
    """Return `numbers` as times or durations, or None if the class of `value` is neither."""
    if value.inherits("Date"):
        return times.convert_naive_times(numbers * times.SECONDS_PER_UNIT["days"])
    if value.inherits("POSIXct"):
        return times.convert_posixct(numbers, _get_zone_name(value))
    if value.inherits("difftime"):
        unit = next(iter(value.get_attribute("units")), "secs")
        return times.convert_durations(numbers * times.SECONDS_PER_UNIT[unit])
    if "class" not in value.attributes:
        return None
    if value.attributes["class"].get_attribute("package") != ["lubridate"]:
        return None
    if value.inherits("Period"):
        slots = {name: np.array(value.get_attribute(name), float) for name in _PERIOD_SLOTS}
        return times.convert_periods(numbers, slots)
    return times.convert_durations(numbers)


def _convert_posixlt(value: RObject) -> Any:
    fields = {
        name: np.array(field.values, float)
        for name, field in zip(value.get_attribute("names"), value.values, strict=True)
        if name in _POSIXLT_FIELDS
    }
    return times.convert_posixlt(fields, _get_zone_name(value))


def _get_zone_name(value: RObject) -> str | None:
    return next(iter(value.get_attribute("tzone")), None)


def _convert_factor(numbers: np.ndarray, value: RObject) -> pd.Categorical:
    """R allows ``NA`` as a level, and duplicate levels. pandas allows neither."""
    level_codes, levels = pd.factorize(np.array(value.get_attribute("levels"), object))
    codes = np.append(-1, level_codes)[np.nan_to_num(numbers).astype(np.uint32)]
    return pd.Categorical.from_codes(codes, levels.tolist(), value.inherits("ordered"))


def _convert_array(array: np.ndarray, dimnames: list[RObject]) -> Any:
    labels = [list(names.values) or None for names in dimnames]
    if not any(labels) or array.ndim > 2:
        return array
    return pd.DataFrame(array, *labels) if array.ndim == 2 else pd.Series(array, labels[0])


def _convert_frame(value: RObject) -> pd.DataFrame:
    """Convert a data frame. The value labels of haven's columns go into ``attrs["labels"]``."""
    saved_columns = list(zip(value.get_attribute("names"), value.values, strict=True))
    columns = [part for name, saved in saved_columns for part in _split_column(name, saved)]
    rows = value.attributes.get("row.names", RObject("NULL"))
    index = list(rows.values) if rows.type == "character" and len(rows.values) else None
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), index=index)
    frame.columns = [name for name, _ in columns]
    value_labels = {
        name: dict(
            zip(_convert_vector(labels).tolist(), labels.get_attribute("names"), strict=True)
        )
        for name, saved in saved_columns
        if (saved.inherits("haven_labelled") or saved.inherits("labelled"))
        and (labels := saved.attributes.get("labels"))
        and labels.type in ATOMIC
    }
    if value_labels:
        frame.attrs["labels"] = value_labels
    return frame


def _split_column(name: str, saved: RObject) -> list[tuple[str, Any]]:
    """Return the named pandas columns of one R column: several for a matrix or a data frame.

    These are named ``name.part``, with unnamed parts numbered from 1 as in R. A matrix of one
    column, such as ``scale`` returns, keeps `name`.
    """
    column = to_python(saved)
    if isinstance(column, np.ndarray) and column.ndim > 2:
        column = column.reshape(len(column), -1, order="F")
    if getattr(column, "ndim", 1) == 2:
        parts = pd.DataFrame(column)
        if saved.type != "list" and parts.shape[1] == 1:
            return [(name, parts.iloc[:, 0].array)]
        return [
            (f"{name}.{key if isinstance(key, str) else index}", part.array)
            for index, (key, part) in enumerate(parts.items(), 1)
        ]
    if isinstance(column, dict | list):
        column = np.fromiter(column.values() if isinstance(column, dict) else column, object)
    return [(name, column.array if isinstance(column, pd.Series) else column)]
