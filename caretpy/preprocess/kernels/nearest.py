"""The nearest rows to a query that has missing coordinates."""

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def find_nearest_rows(
    columns: FloatArray, query: FloatArray, k: int
) -> tuple[FloatArray, IntArray, int]:
    """Return all squared distances, the `k` nearest rows in order, and how many tie with the last.

    `columns` has one row per coordinate. Only the finite coordinates of `query` count. Of tied
    rows, the first is nearer.
    """
    distances = np.zeros(columns.shape[1])
    for axis in range(len(query)):
        if np.isfinite(query[axis]):
            column, coordinate = columns[axis], query[axis]
            for row in range(len(distances)):
                distances[row] += (column[row] - coordinate) ** 2
    nearest, limit = np.empty(k, np.int64), np.inf
    for row in range(len(distances)):
        if row < k or distances[row] < limit:
            rank = min(row, k - 1)
            while rank and distances[row] < distances[nearest[rank - 1]]:
                nearest[rank] = nearest[rank - 1]
                rank -= 1
            nearest[rank] = row
            limit = distances[nearest[min(row, k - 1)]]
    tie_count = 0
    for row in range(len(distances)):
        tie_count += distances[row] == limit
    return distances, nearest, tie_count
