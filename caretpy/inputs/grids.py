"""R's evenly spaced sequences and Cartesian-product grids."""

import math
from collections.abc import Mapping, Sized
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.arrow import convert_to_pandas
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.messages import Argument, Message

MAX_CANDIDATES = 200_000
_MAX_ROWS = 10_000_000  # of any grid, such as one to predict over


def make_even_sequence(start: float, stop: float, length: int) -> FloatArray:
    """R's ``seq(start, stop, length.out = length)``."""
    if length < 2:
        return np.full(length, float(start))
    values = start + np.arange(length) * ((stop - start) / (length - 1))
    values[-1] = stop
    return values


def cross_columns(
    columns: Mapping[str, Any], max_size: int = MAX_CANDIDATES
) -> list[dict[str, Any]]:
    """Return every combination of the columns' values, the first column varying fastest."""
    choices = [_as_value_list(values) for values in columns.values()]
    check_grid_size(math.prod(map(len, choices)), max_size)
    return [dict(zip(columns, row[::-1], strict=True)) for row in product(*choices[::-1])]


def _as_value_list(values: Any) -> Any:
    if isinstance(values, str | Mapping) or not np.iterable(values):
        return [values.item() if isinstance(values, np.ndarray) else values]
    return values if isinstance(values, Sized) else list(values)


def check_grid_size(size: int, max_size: int = MAX_CANDIDATES) -> None:
    if size > max_size:
        raise ValueError(
            Message(
                t"The grid would have {size:,} rows, and the limit is {max_size:,}. "
                t"Give fewer values, or "
                t"a smaller {Argument('tuneLength')}."
            )
        )


class BestTune(dict[str, Any]):
    """A `bestTune`. When it is used as a grid, a tuple (such as layer sizes) is a single value."""


def read_candidates(grid: Any, argument: str) -> list[dict[str, Any]]:
    """Return the rows of a frame, the Cartesian product of a dict, or a list of dicts as is."""
    grid = convert_to_pandas(grid)
    if isinstance(grid, BestTune):
        grid = {name: [v] if isinstance(v, tuple) else v for name, v in grid.items()}
    if isinstance(grid, pd.DataFrame):
        if not grid.columns.is_unique:
            raise ValueError(f"`{argument}` repeats the name of a column.")
        grid = grid.to_dict("records")
    elif isinstance(grid, pd.Series) and all(isinstance(name, str) for name in grid.index):
        grid = [grid.to_dict()]
    elif isinstance(grid, Mapping):
        grid = cross_columns(grid)
    if not isinstance(grid, list) or not all(
        isinstance(row, Mapping) and row.keys() == grid[0].keys() for row in grid
    ):
        raise TypeError(f"`{argument}` must be a data frame or a dict of values, not {grid!r}.")
    if not grid:
        raise ValueError(f"`{argument}` has no rows.")
    return grid


def expand_grid(columns: Mapping[str, Any] | None = None, /, **named: Any) -> pd.DataFrame:
    """Return a frame of every combination of values, the first column varying fastest.

    >>> expand_grid(degree=[1, 2], C=[0.5, 1.0])
       degree    C
    0       1  0.5
    1       2  0.5
    2       1  1.0
    3       2  1.0
    """
    merged = {**(columns or {}), **named}
    rows = cross_columns(merged, _MAX_ROWS)
    return pd.DataFrame({k: _build_column([row[k] for row in rows], v) for k, v in merged.items()})


def _build_column(values: list[Any], original: Any) -> pd.Series:
    """Keep a factor's levels, and None, which pandas would turn into NaN among floats."""
    if isinstance(getattr(original, "dtype", None), pd.CategoricalDtype):
        return pd.Series(values, dtype=original.dtype)
    return pd.Series(values, dtype=object if any(value is None for value in values) else None)
