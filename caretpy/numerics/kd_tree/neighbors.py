"""The nearest rows of a table's own rows, as ``RANN::nn2(searchtype = "priority")`` orders them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from caretpy.numerics.kd_tree.search import build_tree, scan_rows, search_tree
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

_BATCH_ROWS = 256
_NEAR_TIE = 1 + 1e-12  # the tree's bounds are rounded, so it can reorder such distances


def find_nearest_rows(
    values: FloatArray, queries: IntArray, count: int, worker_count: int = 1
) -> IntArray:
    """Return the `count` nearest rows to each of the rows `queries`, which count themselves.

    Of rows with equal values, any may be returned.
    """
    columns = np.ascontiguousarray(values.T)
    neighbors, is_pending = np.empty((len(queries), count), np.int64), np.ones(len(queries), bool)
    if 2 ** values.shape[1] > len(values) > count:  # with fewer columns, the tree prunes well

        def scan_batch(rows: IntArray) -> IntArray:
            nearest, distances = scan_rows(columns, rows, count + 1)
            nearest[:, count] = _has_ties(values, nearest, distances)
            return nearest

        scanned = _map_batches(scan_batch, queries, worker_count)
        neighbors, is_pending = scanned[:, :count], scanned[:, count] == 1
    if is_pending.any():
        links, cuts = build_tree(columns, np.array([columns.min(axis=1), columns.max(axis=1)]))
        neighbors[is_pending] = _map_batches(
            lambda rows: search_tree(values, links, cuts, rows, count),
            queries[is_pending],
            worker_count,
        )
    return neighbors


def _has_ties(values: FloatArray, nearest: IntArray, distances: FloatArray) -> BoolArray:
    """Whether distinct rows are equidistant, or may be so beyond the end of `nearest`."""
    is_tied = distances[:, 1:] <= distances[:, :-1] * _NEAR_TIE
    queries, ranks = np.nonzero(is_tied[:, :-1])
    first, second = nearest[queries, ranks], nearest[queries, ranks + 1]
    is_tied[queries, ranks] = (values[first] != values[second]).any(axis=1)
    return is_tied.any(axis=1)


def _map_batches(
    search: Callable[[IntArray], IntArray], queries: IntArray, worker_count: int
) -> IntArray:
    def search_batch(start: int) -> IntArray:
        raise_if_cancelled()
        return search(queries[start : start + _BATCH_ROWS])

    starts = range(0, len(queries), _BATCH_ROWS)
    if min(worker_count, len(starts)) == 1:
        return np.concatenate(list(map(search_batch, starts)))
    with ThreadPoolExecutor(worker_count) as executor:
        return np.concatenate(list(executor.map(search_batch, starts)))
