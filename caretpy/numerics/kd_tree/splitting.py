"""RANN's tie-breaking between equidistant neighbours.

RANN searches a k-d tree, visiting the query's side first, and keeps the first of tied rows. The
tree has one row per leaf and uses the sliding-midpoint rule of Maneewongvatana and Mount. Only the
path to the result is built here.
"""

import numpy as np

from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel

_LONGEST_SIDE_FRACTION = 1 - 0.001  # sides above this fraction of the longest tie with it


@jit_kernel
def find_first_visited(
    columns: FloatArray,
    low: FloatArray,
    high: FloatArray,
    query: FloatArray,
    is_candidate: BoolArray,
) -> int:
    """Return the first row in search order for which `is_candidate` is true. One must exist.

    `columns` has one row per coordinate. `low` and `high` are the bounding box, and are
    overwritten.
    """
    rows = np.arange(columns.shape[1])
    while len(rows) > 1:
        axis = select_split_axis(columns, rows, low, high)
        threshold, left_count = split_rows(columns[axis], rows, (low[axis] + high[axis]) / 2)
        if query[axis] < threshold:
            go_left = _contains_candidate(rows[:left_count], is_candidate)
        else:
            go_left = not _contains_candidate(rows[left_count:], is_candidate)
        if go_left:
            rows, high[axis] = rows[:left_count], threshold
        else:
            rows, low[axis] = rows[left_count:], threshold
    return rows[0]


@jit_kernel
def _contains_candidate(rows: IntArray, is_candidate: BoolArray) -> bool:
    found = False
    for row in rows:
        found |= is_candidate[row]
    return found


@jit_kernel
def _compute_range(values: FloatArray, rows: IntArray) -> tuple[float, float]:
    min_value, max_value = np.inf, -np.inf
    for row in rows:
        min_value, max_value = min(min_value, values[row]), max(max_value, values[row])
    return min_value, max_value


@jit_kernel
def select_split_axis(
    columns: FloatArray, rows: IntArray, low: FloatArray, high: FloatArray
) -> int:
    """Among the longest sides of the box, return the first axis with the largest spread."""
    max_side_length = 0.0
    for axis in range(len(low)):
        max_side_length = max(max_side_length, high[axis] - low[axis])
    best_axis, max_spread = 0, -1.0
    for axis in range(len(low)):
        if high[axis] - low[axis] >= _LONGEST_SIDE_FRACTION * max_side_length:
            min_value, max_value = _compute_range(columns[axis], rows)
            if max_value - min_value > max_spread:
                best_axis, max_spread = axis, max_value - min_value
    return best_axis


@jit_kernel
def split_rows(values: FloatArray, rows: IntArray, midpoint: float) -> tuple[float, int]:
    """Partition `rows` in place; return the threshold and the size of the left child."""
    min_value, max_value = _compute_range(values, rows)
    threshold = min(max(midpoint, min_value), max_value)
    below_count = _partition_rows(values, rows, threshold)
    at_most_count = below_count + _partition_rows(
        values, rows[below_count:], np.nextafter(threshold, np.inf)
    )
    if midpoint < min_value or midpoint > max_value:  # slide to the nearest row and isolate it
        return threshold, 1 if midpoint < min_value else len(rows) - 1
    return threshold, min(max(len(rows) // 2, below_count), at_most_count)


@jit_kernel
def _partition_rows(values: FloatArray, rows: IntArray, threshold: float) -> int:
    """Hoare partition: move the rows below `threshold` to the front, and return their count."""
    left, right = 0, len(rows) - 1
    while left <= right:
        if values[rows[left]] < threshold:
            left += 1
        elif values[rows[right]] >= threshold:
            right -= 1
        else:
            rows[left], rows[right] = rows[right], rows[left]
    return left
