"""Standard-library, NumPy and pandas values, split into simpler ones and built from them again.

`split_format_1_value` is frozen, because the keys of old checkpoints are made with it. A new kind
of value goes into `split_value`, with a builder in `BUILDERS`.
"""

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

type Parts = tuple[str, dict[str, Any]]
"""A key of `BUILDERS`, and the arguments of that builder."""

_TEXT_TYPES: dict[str, type] = {
    "decimal": Decimal,
    "fraction": Fraction,
    "complex": complex,
    "uuid": UUID,
    "path": Path,
    "posix path": PurePosixPath,
    "windows path": PureWindowsPath,
}


def split_value(value: Any) -> Parts | None:
    """Return the parts of `value`, or None if it is of no kind that can be stored."""
    return _split_temporal(value) or _split_other(value) or split_format_1_value(value)


def _split_temporal(value: Any) -> Parts | None:
    match value:
        case pd.api.typing.NaTType():
            return "not a time", {}
        case pd.DatetimeIndex() | pd.TimedeltaIndex() if value.freq is not None:
            return "regular index", {"index": type(value)(value, freq=None), "freq": value.freq}
        case pd.offsets.BaseOffset():
            options = {name: item for name, item in value.kwds.items() if name != "calendar"}
            options |= {"n": value.n, "normalize": value.normalize}
            return "offset", {"name": type(value).__name__, "options": options}
        case pd.arrays.DatetimeArray() if value.tz is not None:
            return "zoned times", {"utc": value.tz_convert(None).to_numpy(), "zone": value.tz}
        case datetime.datetime() if value.tzinfo is not None:
            utc = pd.Timestamp(value).tz_convert(None)
            return "zoned time", {"utc": utc, "zone": value.tzinfo}
        case datetime.tzinfo():
            return _split_time_zone(value)
        case pd.Timedelta():
            return "pandas duration", {"value": value.to_timedelta64()}
        case datetime.timedelta(days=days, seconds=seconds, microseconds=microseconds):
            return "duration", {"days": days, "seconds": seconds, "microseconds": microseconds}
        case datetime.time():
            return "time of day", {"text": value.isoformat()}
        case np.datetime64() | np.timedelta64():
            return "scalar", {"array": np.asarray(value)}
    return None


def _split_time_zone(zone: datetime.tzinfo) -> Parts | None:
    if path := getattr(zone, "_filename", None):
        return "time zone", {"name": f"dateutil/{path.rpartition('zoneinfo/')[2]}"}
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo, pytz
        return "time zone", {"name": name}
    offset = zone.utcoffset(None)
    return None if offset is None else ("fixed time zone", {"seconds": offset.total_seconds()})


def _split_other(value: Any) -> Parts | None:
    for kind, text_type in _TEXT_TYPES.items():
        if isinstance(value, text_type):
            return kind, {"text": value.as_posix() if isinstance(value, PurePath) else str(value)}
    match value:
        case bytes():
            return "bytes", {"array": np.frombuffer(value, np.uint8)}
        case pd.arrays.SparseArray():
            return "sparse", {"dense": np.asarray(value), "fill_value": value.fill_value}
        case pd.arrays.ArrowExtensionArray() if isinstance(value.dtype, pd.ArrowDtype):
            return "arrow", {"stream": _write_arrow(value)}
        case pd.arrays.IntervalArray():
            bounds = {"left": value.left, "right": value.right, "closed": value.closed}
            return "intervals", bounds
    return None


def split_format_1_value(value: Any) -> Parts | None:
    match value:
        case tuple():
            return "tuple", {"items": list(value)}
        case np.ndarray():
            return "objects", {"items": value.ravel().tolist(), "shape": list(value.shape)}
        case pd.DataFrame():
            return "frame", _split_frame(value)
        case pd.Series():
            return "series", {"values": _get_array(value), "index": value.index, "name": value.name}
        case pd.RangeIndex():
            bounds = [value.start, value.stop, value.step]
            return "range index", {"bounds": bounds, "name": value.name}
        case pd.MultiIndex():
            levels = [value.get_level_values(level) for level in range(value.nlevels)]
            return "multi index", {"levels": levels}
        case pd.Index():
            return "index", {"values": _get_array(value), "name": value.name}
        case pd.Categorical():
            parts = {"codes": value.codes, "categories": value.categories, "ordered": value.ordered}
            return "categorical", parts
        case pd.api.extensions.ExtensionArray():
            items = np.where(value.isna(), np.array(None), value.astype(object)).tolist()
            return "extension", {"items": items, "dtype": str(value.dtype)}
        case pd.api.typing.NAType() | pd.api.typing.NaTType():
            return "missing", {}
        case pd.Interval():
            return "interval", {"left": value.left, "right": value.right, "closed": value.closed}
        case datetime.datetime():
            return "time", {"text": value.isoformat()}
        case datetime.date():
            return "date", {"text": value.isoformat()}
        case pd.Period():
            return "period", {"value": str(value), "freq": value.freqstr}
    return None


def _get_array(values: pd.Series | pd.Index) -> Any:
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def _split_frame(frame: pd.DataFrame) -> dict[str, Any]:
    """The float columns, which are usually most, go into one matrix."""
    floats = [j for j, dtype in enumerate(frame.dtypes.tolist()) if dtype == np.float64]
    others = sorted(set(range(frame.shape[1])) - set(floats))
    return {
        "index": frame.index,
        "columns": frame.columns,
        "floats": frame.iloc[:, floats].to_numpy(np.float64),
        "others": {j: _get_array(frame.iloc[:, j]) for j in others},
    }


def _build_frame(
    index: pd.Index, columns: pd.Index, floats: np.ndarray, others: dict[int, Any]
) -> pd.DataFrame:
    if lengths := {len(floats), *map(len, others.values())} - {len(index)}:
        raise ValueError(f"a frame of {len(index)} rows has columns of length {lengths}")
    positions = pd.Index([j for j in range(len(columns)) if j not in others], dtype=int)
    series = [pd.Series(values, dtype=values.dtype, name=j) for j, values in others.items()]
    frame = pd.concat([pd.DataFrame(floats, columns=positions), *series], axis=1)
    return frame.sort_index(axis=1).set_axis(index).set_axis(columns, axis=1)


def _build_extension_array(items: list[Any], dtype: str) -> Any:
    """Format 1 also wrote the names of sparse and Arrow dtypes, which pandas cannot all parse."""
    if sparse := re.fullmatch(r"Sparse\[(\w+), (.*)\]", dtype):
        dense = np.array(items, sparse[1])
        fill_value = np.array(sparse[2] == "True" if dense.dtype == bool else sparse[2], sparse[1])
        return pd.arrays.SparseArray(dense, fill_value=fill_value.item())
    if dtype.startswith("dictionary<"):
        return pd.Categorical(items, ordered="ordered=1" in dtype)
    if dtype.endswith(")[pyarrow]"):  # decimals, which 0.1.2 saved only if all were missing
        return np.array(items, object)
    return pd.array(items, dtype=dtype)


def _write_arrow(array: pd.arrays.ArrowExtensionArray) -> np.ndarray:
    import pyarrow as pa

    table, sink = pa.table({"values": pa.array(array)}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _read_arrow(stream: np.ndarray) -> pd.arrays.ArrowExtensionArray:
    import pyarrow as pa

    table = pa.ipc.open_stream(stream.tobytes()).read_all()
    table.validate(full=True)
    return pd.arrays.ArrowExtensionArray(table["values"])


def _build_offset(name: str, options: dict[str, Any]) -> pd.offsets.BaseOffset:
    if not issubclass(offset_type := getattr(pd.offsets, name), pd.offsets.BaseOffset):
        raise ValueError(f"{name!r} is not a pandas offset")
    return offset_type(**options)


def _accept_text(text_type: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: text_type(text)


BUILDERS: dict[str, Callable[..., Any]] = {
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "tuple": lambda items: tuple(items),
    "objects": lambda items, shape: np.fromiter(items, object, len(items)).reshape(shape),
    "scalar": lambda array: array[()],
    "bytes": lambda array: array.tobytes(),
    "frame": _build_frame,
    "series": lambda values, index, name: pd.Series(values, index, values.dtype, name),
    "range index": lambda bounds, name: pd.RangeIndex(*bounds, name=name),
    "multi index": lambda levels: pd.MultiIndex.from_arrays(levels),
    "index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "regular index": lambda index, freq: type(index)(index, freq=freq),
    "categorical": lambda codes, categories, ordered: pd.Categorical.from_codes(
        codes, categories, ordered
    ),
    "extension": _build_extension_array,
    "sparse": lambda dense, fill_value: pd.arrays.SparseArray(dense, fill_value=fill_value),
    "arrow": _read_arrow,
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "missing": lambda: pd.NA,
    "not a time": lambda: pd.NaT,
    "interval": pd.Interval,
    "period": pd.Period,
    "offset": _build_offset,
    "duration": datetime.timedelta,
    "pandas duration": pd.Timedelta,
    "time": _accept_text(pd.Timestamp),
    "date": _accept_text(datetime.date.fromisoformat),
    "time of day": _accept_text(datetime.time.fromisoformat),
    "zoned time": lambda utc, zone: utc.tz_localize("UTC").tz_convert(zone),
    "zoned times": lambda utc, zone: pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).array,
    "time zone": lambda name: pd.DatetimeTZDtype(tz=name).tz,
    "fixed time zone": lambda seconds: datetime.timezone(datetime.timedelta(seconds=seconds)),
    **{kind: _accept_text(text_type) for kind, text_type in _TEXT_TYPES.items()},
}
