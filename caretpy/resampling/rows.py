"""Validation of row indices that the user passes."""

from typing import Any

import numpy as np

from caretpy.runtime.arrays import IntArray


def read_row_indices(rows: Any, name: str) -> IntArray:
    """Return `rows` as an integer array."""
    if isinstance(rows, tuple | list) and len(rows) == 2 and np.ndim(rows[0]):
        raise TypeError(
            f"`{name}` must hold row indices, not pairs of arrays. Give the training rows as "
            "`index`, and the held-out rows as `indexOut`."
        )
    array = np.asarray(rows)
    is_integral = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array % 1 == 0).all())
    if array.ndim != 1 or not is_integral:
        raise TypeError(
            f"`{name}` must hold arrays of integer row indices, as createFolds returns; "
            "np.flatnonzero turns a mask into one."
        )
    return array.astype(np.int64)


def validate_row_range(rows: IntArray, n: int, name: str) -> IntArray:
    """Return `rows` if they are valid indices into a table with `n` rows."""
    if len(rows) and (rows.min() < 0 or rows.max() >= n):
        invalid_index = rows.min() if rows.min() < 0 else rows.max()
        raise ValueError(
            f"`{name}` holds the row {invalid_index}, "
            f"but rows are 0-based and run from 0 to {n - 1}. "
            "Subtract 1 from 1-based rows that come from R."
        )
    return rows
