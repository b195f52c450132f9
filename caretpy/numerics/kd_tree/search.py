"""Kernels that find each query row's nearest rows: best-bin-first search, and a linear scan.

The search is that of Arya and Mount (1993). It visits the cells by increasing distance from the
query, and the first of equidistant rows to be visited comes first.
"""

import numpy as np

from caretpy.numerics.kd_tree.splitting import select_split_axis, split_rows
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

_AXIS, _LEFT, _RIGHT = range(3)  # columns of `links`; a leaf's link is ~row
_THRESHOLD, _LOW, _HIGH = range(
    3
)  # columns of `cuts`: the split, and the cell's extent on its axis
_SCAN_BLOCK_ROWS = 512


@jit_kernel
def build_tree(columns: FloatArray, box: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return `links` and `cuts`, with a row for each split. `box` holds the minima and maxima."""
    rows = np.arange(columns.shape[1])
    links, cuts = np.empty((len(rows) - 1, 3), np.int64), np.empty((len(rows) - 1, 3))
    pending, node_count = [(0, 0, len(rows), box)], 1
    while pending:
        node, start, stop, cell = pending.pop()
        axis = select_split_axis(columns, rows[start:stop], cell[0], cell[1])
        low, high = cell[0, axis], cell[1, axis]
        threshold, left_count = split_rows(columns[axis], rows[start:stop], (low + high) / 2)
        links[node, _AXIS] = axis
        cuts[node, _THRESHOLD], cuts[node, _LOW], cuts[node, _HIGH] = threshold, low, high
        for side in (_LEFT, _RIGHT):
            first = start if side == _LEFT else start + left_count
            last = start + left_count if side == _LEFT else stop
            if last - first == 1:
                links[node, side] = ~rows[first]
                continue
            child_cell = cell.copy()
            child_cell[1 if side == _LEFT else 0, axis] = threshold
            links[node, side] = node_count
            pending.append((node_count, first, last, child_cell))
            node_count += 1
    return links, cuts


@jit_kernel
def search_tree(
    values: FloatArray, links: IntArray, cuts: FloatArray, queries: IntArray, count: int
) -> IntArray:
    """Return the `count` nearest rows of `values` to each of its rows `queries`, nearest first."""
    neighbors, distances = np.empty((len(queries), count), np.int64), np.empty(count)
    keys, nodes = np.empty(len(values) + 1), np.empty(len(values) + 1, np.int64)
    for i in range(len(queries)):
        query, nearest = values[queries[i]], neighbors[i]
        distances[:] = np.inf
        keys[1], nodes[1], heap_size = 0.0, 0, 1
        while heap_size and keys[1] < distances[count - 1]:
            cell_distance, node = keys[1], nodes[1]
            heap_size = _pop_heap(keys, nodes, heap_size)
            while node >= 0:
                coordinate = query[links[node, _AXIS]]
                offset = coordinate - cuts[node, _THRESHOLD]
                is_left = offset < 0
                gap = cuts[node, _LOW] - coordinate if is_left else coordinate - cuts[node, _HIGH]
                gap = max(gap, 0.0)
                key = cell_distance + (offset * offset - gap * gap)
                heap_size = _push_heap(keys, nodes, heap_size, key, links[node, _LEFT + is_left])
                node = links[node, _RIGHT - is_left]
            distance = 0.0
            for j in range(len(query)):
                distance += (query[j] - values[~node, j]) ** 2
            _insert_neighbor(distances, nearest, distance, ~node)
    return neighbors


@jit_kernel
def scan_rows(columns: FloatArray, queries: IntArray, count: int) -> tuple[IntArray, FloatArray]:
    """Like `search_tree`, with the squared distances, but with ties in the order of the rows."""
    neighbors = np.zeros((len(queries), count), np.int64)
    distances, buffer = np.full((len(queries), count), np.inf), np.empty(_SCAN_BLOCK_ROWS)
    for start in range(0, columns.shape[1], _SCAN_BLOCK_ROWS):
        size = min(_SCAN_BLOCK_ROWS, columns.shape[1] - start)
        for i in range(len(queries)):
            buffer[:] = 0.0
            for j in range(len(columns)):
                coordinate, block = columns[j, queries[i]], columns[j, start:]
                for row in range(size):
                    buffer[row] += (coordinate - block[row]) ** 2
            limit = distances[i, count - 1]
            for row in range(size):
                if buffer[row] < limit:
                    _insert_neighbor(distances[i], neighbors[i], buffer[row], start + row)
                    limit = distances[i, count - 1]
    return neighbors, distances


@jit_inline
def _insert_neighbor(distances: FloatArray, rows: IntArray, distance: float, row: int) -> None:
    """Insert `row` after those that are no farther, unless all are."""
    index = len(distances) - 1
    if distance < distances[index]:
        while index and distances[index - 1] > distance:
            distances[index], rows[index] = distances[index - 1], rows[index - 1]
            index -= 1
        distances[index], rows[index] = distance, row


@jit_inline
def _push_heap(keys: FloatArray, nodes: IntArray, size: int, key: float, node: int) -> int:
    """Add to a 1-based binary min-heap, and return its size. Equal keys are never swapped."""
    index = size + 1
    while index > 1 and keys[index >> 1] > key:
        keys[index], nodes[index] = keys[index >> 1], nodes[index >> 1]
        index >>= 1
    keys[index], nodes[index] = key, node
    return size + 1


@jit_inline
def _pop_heap(keys: FloatArray, nodes: IntArray, size: int) -> int:
    """Remove the heap's root, and return its size. Of equal children, the left one moves up."""
    key, node, index = keys[size], nodes[size], 1
    while 2 * index < size:
        child = 2 * index
        if child + 1 < size and keys[child] > keys[child + 1]:
            child += 1
        if key <= keys[child]:
            break
        keys[index], nodes[index], index = keys[child], nodes[child], child
    keys[index], nodes[index] = key, node
    return size - 1
