"""Arrow, polars and Parquet data as pandas data, with categoricals' levels and orderedness."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from caretpy.rcompat.factors import sort_levels


def convert_to_pandas(data: Any) -> Any:
    """Convert Arrow and polars data, and Arrow dictionaries within pandas data, to pandas types.

    Any other `data` is returned unchanged.
    """
    if isinstance(data, pd.DataFrame):
        indices = [j for j, dtype in enumerate(data.dtypes.tolist()) if _is_dictionary(dtype)]
        data = data.copy(deep=False) if indices else data
        for j in indices:
            data.isetitem(j, convert_to_pandas(data.iloc[:, j]).array)
        return data
    if isinstance(data, pd.Series):
        if not _is_dictionary(data.dtype):
            return data
        return pd.Series(convert_to_pandas(pa.array(data)).array, data.index, name=data.name)
    if isinstance(data, pd.arrays.ArrowExtensionArray):
        return convert_to_pandas(pd.Series(data))
    if isinstance(data, pa.Array | pa.ChunkedArray):
        is_dictionary = pa.types.is_dictionary(data.type)
        return (_normalize_dictionary(data) if is_dictionary else data).to_pandas()
    if not hasattr(type(data), "to_pandas"):
        return data
    if isinstance(data, pa.Table | pa.RecordBatch):
        return convert_to_pandas(restore_categoricals(pa.table(data)).to_pandas())
    if type(data).__module__.startswith("polars."):
        is_series = hasattr(data, "to_frame")
        frame = convert_to_pandas((data.to_frame() if is_series else data).to_arrow())
        return frame.iloc[:, 0] if is_series else frame
    return data.to_pandas()


def _is_dictionary(dtype: Any) -> bool:
    return type(dtype) is pd.ArrowDtype and pa.types.is_dictionary(dtype.pyarrow_dtype)


def restore_categoricals(table: pa.Table, declared: Mapping[str, bool] | None = None) -> pa.Table:
    """Return `table` with each categorical as a dictionary whose values are its levels, in order.

    Parquet stores only text as a dictionary. Other categoricals are named, with their
    orderedness, by pandas' metadata or by `declared`; their levels are sorted.
    """
    declared = {**(declared or {})} | {
        entry["field_name"]: entry["metadata"]["ordered"]
        for entry in (table.schema.pandas_metadata or {}).get("columns", ())
        if entry["pandas_type"] == "categorical"
    }
    for j, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            # polars lists a Categorical's values as first seen, and flags every Enum as ordered.
            keys = b" ".join(field.metadata or ())
            ordered = field.type.ordered and b"_PL_ENUM" not in keys
            column = _normalize_dictionary(table[j], ordered, sort=b"_PL_CATEGORICAL" in keys)
        elif field.name in declared:
            encoded = table[j].dictionary_encode()
            column = _normalize_dictionary(encoded, declared[field.name], sort=True)
        else:
            continue
        table = table.set_column(j, field.name, column)
    return table


def _normalize_dictionary(
    column: pa.Array | pa.ChunkedArray, ordered: bool | None = None, sort: bool = False
) -> pa.DictionaryArray:
    """Return `column` in one chunk, with a dictionary that has no nulls or duplicates."""
    chunks = (column.chunks if isinstance(column, pa.ChunkedArray) else [column]) or [
        pa.array([], column.type)
    ]
    dictionaries = [cast_string_view(chunk.dictionary) for chunk in chunks]
    levels = pa.concat_arrays(dictionaries).drop_null().unique()
    if sort:
        used = [
            values.take(c.indices.unique()) for values, c in zip(dictionaries, chunks, strict=True)
        ]
        labels = pa.concat_arrays(used).drop_null().unique().to_pylist()
        levels = pa.array(sort_levels(labels), levels.type)
    codes = [
        pc.index_in(values, levels).take(chunk.indices)
        for values, chunk in zip(dictionaries, chunks, strict=True)
    ]
    ordered = column.type.ordered if ordered is None else ordered
    return pa.DictionaryArray.from_arrays(pa.concat_arrays(codes), levels, ordered=ordered)


def cast_string_view(values: pa.Array) -> pa.Array:
    """Return string views as plain strings, since few of Arrow's functions accept views."""
    return values.cast(pa.large_string()) if pa.types.is_string_view(values.type) else values
