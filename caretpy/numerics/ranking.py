"""Dense rank encoding of columns, shared by the forest, CART and gbm.

Equal values share a rank, and a column's ranks are consecutive from 0. Callers rank one batch of
columns at a time, so that the temporary arrays stay in the CPU cache.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.numerics.pointers import get_data_pointer, offset_pointer
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

_VALUES_PER_BATCH = 1 << 16


class DenseRanks(NamedTuple):
    """The rank encoding of a batch of columns. Every array is C-contiguous.

    Attributes:
        ranks: Indexed by column and row.
        values: Indexed by column and rank; uninitialised from the column's distinct count onwards.
        distinct_counts: Per column, the number of distinct values.
    """

    ranks: NDArray[np.int32]
    values: FloatArray
    distinct_counts: IntArray


def make_column_batches(row_count: int, column_count: int) -> list[slice]:
    """Partition the column indices into batches that fit in the CPU cache."""
    batch_size = max(_VALUES_PER_BATCH // row_count, 1)
    return [slice(start, start + batch_size) for start in range(0, column_count, batch_size)]


def compute_dense_ranks(columns: FloatArray, out: DenseRanks | None = None) -> DenseRanks:
    """Rank `columns`, of shape (column_count, row_count), which must contain no NaN.

    The result is written to `out`, if given.
    """
    raise_if_cancelled()
    columns = np.require(columns, np.float64, ["C", "W"])
    if out is None:
        shape = columns.shape
        out = DenseRanks(np.empty(shape, np.int32), np.empty(shape), np.empty(shape[0], np.int64))
    _fill_dense_ranks(columns, _argsort_columns(columns), *out)
    return out


def _argsort_columns(columns: FloatArray) -> IntArray:
    """Argsort each of `columns`. Those with at most two values use NumPy's faster radix sort."""
    is_binary = _find_binary_columns(columns)
    if not is_binary.any():
        return columns.argsort(axis=1)
    order, binary_columns = np.empty(columns.shape, np.int64), columns[is_binary]
    is_maximum = binary_columns == binary_columns.max(axis=1, keepdims=True)
    order[is_binary] = is_maximum.argsort(axis=1, kind="stable")
    order[~is_binary] = columns[~is_binary].argsort(axis=1)
    return order


@jit_kernel
def _find_binary_columns(columns: FloatArray) -> BoolArray:
    """Return, per column, whether it has at most two distinct values."""
    is_binary = np.ones(len(columns), np.bool_)
    for j in range(len(columns)):
        column, i = columns[j], 0
        first = second = column[0]
        while i < len(column) and second == first:
            second, i = column[i], i + 1
        for value in column[i:]:
            if (value != first) & (value != second):
                is_binary[j] = False
                break
    return is_binary


@jit_kernel
def _fill_dense_ranks(
    columns: FloatArray,
    order: IntArray,
    ranks: NDArray[np.int32],
    values: FloatArray,
    distinct_counts: IntArray,
) -> None:
    column_count, row_count = columns.shape
    for j in range(column_count):
        column = offset_pointer(get_data_pointer(columns), j * row_count)
        rows = offset_pointer(get_data_pointer(order), j * row_count)
        column_ranks = offset_pointer(get_data_pointer(ranks), j * row_count)
        distinct_values = offset_pointer(get_data_pointer(values), j * row_count)
        rank, previous_value = 0, column[rows[0]]
        for i in range(row_count):
            value = column[rows[i]]
            rank += previous_value < value
            column_ranks[rows[i]], distinct_values[rank], previous_value = rank, value, value
        distinct_counts[j] = rank + 1
