"""Matrix products over a centred subset of rows, without copying the rows.

Allocating such a copy would take longer than extracting all the components.
"""

from typing import NamedTuple

import numpy as np

from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_sum
from caretpy.numerics.simd.vector import WIDTH, broadcast, fma, load, store
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel


class Sample(NamedTuple):
    """The `rows` of `x` and `targets`, which has one numeric column or one indicator per class."""

    x: FloatArray
    targets: FloatArray
    rows: IntArray


@jit_kernel
def compute_centered_products(
    x: FloatArray, targets: FloatArray, rows: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray, float]:
    """Return both means, the centred ``targets.T @ x``, and the centred sum of squares of `x`."""
    p, k = x.shape[1], targets.shape[1]
    x_means, y_means = compute_column_means(x, rows), compute_column_means(targets, rows)
    cross_products, squares, centered = np.zeros((k, p)), np.zeros(p), np.zeros(p)
    for i in rows:
        for j in range(p):
            centered[j] = x[i, j] - x_means[j]
            squares[j] += centered[j] * centered[j]
        for response in range(k):
            residual = targets[i, response] - y_means[response]
            for j in range(p):
                cross_products[response, j] += residual * centered[j]
    total = 0.0
    for square in squares:
        total += square
    return x_means, y_means, cross_products, total


@jit_kernel
def compute_column_means(x: FloatArray, rows: IntArray) -> FloatArray:
    means = np.zeros(x.shape[1])
    for i in rows:
        for j in range(len(means)):
            means[j] += x[i, j]
    for j in range(len(means)):
        means[j] /= len(rows)
    return means


@jit_internal
def accumulate_loadings(
    x: FloatArray, rows: IntArray, means: FloatArray, direction: FloatArray, loadings: FloatArray
) -> float:
    """Add ``t @ c`` to `loadings` and return ``t @ t``, where ``t = c @ direction``.

    ``c`` is ``x[rows] - means``. Both products are computed four rows at a time, so `x` is read
    from memory only once.
    """
    p = x.shape[1]
    center, direction_pointer, out = (
        get_data_pointer(means),
        get_data_pointer(direction),
        get_data_pointer(loadings),
    )
    vectorized_count, squares = p - p % WIDTH, 0.0
    for i in range(0, len(rows), 4):
        a, b = _get_row_pointer(x, rows, i, center), _get_row_pointer(x, rows, i + 1, center)
        c, d = _get_row_pointer(x, rows, i + 2, center), _get_row_pointer(x, rows, i + 3, center)
        sa = sb = sc = sd = broadcast(0.0)
        for j in range(0, vectorized_count, WIDTH):
            m, r = load(center, j), load(direction_pointer, j)
            sa, sb = fma(load(a, j) - m, r, sa), fma(load(b, j) - m, r, sb)
            sc, sd = fma(load(c, j) - m, r, sc), fma(load(d, j) - m, r, sd)
        ta, tb, tc, td = reduce_sum(sa), reduce_sum(sb), reduce_sum(sc), reduce_sum(sd)
        for j in range(vectorized_count, p):
            m, r = center[j], direction_pointer[j]
            ta, tb = ta + (a[j] - m) * r, tb + (b[j] - m) * r
            tc, td = tc + (c[j] - m) * r, td + (d[j] - m) * r
        for j in range(0, vectorized_count, WIDTH):
            m = load(center, j)
            partial_sum = fma(load(a, j) - m, ta, fma(load(b, j) - m, tb, load(out, j)))
            store(out, j, fma(load(c, j) - m, tc, fma(load(d, j) - m, td, partial_sum)))
        for j in range(vectorized_count, p):
            m = center[j]
            out[j] += (a[j] - m) * ta + (b[j] - m) * tb + (c[j] - m) * tc + (d[j] - m) * td
        squares += ta * ta + tb * tb + tc * tc + td * td
    return squares


@jit_inline
def _get_row_pointer(x: FloatArray, rows: IntArray, i: int, center: Pointer) -> Pointer:
    """Return a pointer to ``x[rows[i]]`` or, past the last row, to `center`, which centres to 0."""
    return offset_pointer(get_data_pointer(x), rows[i] * x.shape[1]) if i < len(rows) else center
