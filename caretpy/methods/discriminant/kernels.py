"""Within-class centring."""

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def center_by_class(
    values: FloatArray, codes: IntArray, counts: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the class means, and the rows minus their class mean, sorted by class.

    Each class is first shifted by its first row, so that a constant column becomes exactly 0.
    """
    p, class_stops, offset = values.shape[1], np.empty(len(counts), np.int64), 0
    for k in range(len(counts)):
        class_stops[k], offset = offset, offset + counts[k]
    row_order = np.empty(len(values), np.int64)
    for i in range(len(values)):
        row_order[class_stops[codes[i]]] = i
        class_stops[codes[i]] += 1
    class_means, rows = np.zeros((len(counts), p)), np.empty(values.shape)
    for k in range(len(counts)):
        start, shift = class_stops[k] - counts[k], class_means[k]
        if not counts[k]:
            continue
        origin = values[row_order[start]]
        for i in range(start, class_stops[k]):
            row = values[row_order[i]]
            for j in range(p):
                rows[i, j] = row[j] - origin[j]
                shift[j] += rows[i, j]
        for j in range(p):
            shift[j] /= counts[k]
        for i in range(start, class_stops[k]):
            for j in range(p):
                rows[i, j] -= shift[j]
        for j in range(p):
            shift[j] += origin[j]
    return class_means, rows
