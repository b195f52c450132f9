"""SIMD dot products and weighted cross-products of padded vectors.

BLAS's call overhead dominates on short vectors, and it would need a weighted copy of the matrix.
"""

import numpy as np

from caretpy.numerics.allocation import STRIDE, allocate_aligned_zeros
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_sum
from caretpy.numerics.simd.vector import WIDTH, broadcast, fma, load, store
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

BLOCK = 512
"""Rows per block, chosen to fit in the L1 cache."""
_MAX_SIMD_COLUMNS = 64  # above this, BLAS is faster despite the copy


def compute_weighted_gram(columns: FloatArray, weights: FloatArray) -> FloatArray:
    """Return ``columns * weights @ columns.T``. Neither need be padded."""
    p, n = columns.shape
    if p > _MAX_SIMD_COLUMNS:
        weighted_columns = columns * np.sqrt(weights)
        return weighted_columns @ weighted_columns.T
    out, vectorized_count = allocate_aligned_zeros(p + 2, p + 1), n // WIDTH * WIDTH
    columns, weights = (np.require(array, float, ["C", "W"]) for array in (columns, weights))
    _fill_weighted_gram(
        columns, vectorized_count, np.arange(p), weights, out, allocate_aligned_zeros(2 * BLOCK)
    )
    tail = columns[:, vectorized_count:]
    return out[:p, :p] + tail * weights[vectorized_count:] @ tail.T


@jit_kernel
def _fill_weighted_gram(
    x: FloatArray,
    n: int,
    columns: IntArray,
    weights: FloatArray,
    out: FloatArray,
    buffer: FloatArray,
) -> None:
    table, column_indices, w = (
        get_data_pointer(x),
        get_data_pointer(columns),
        get_data_pointer(weights),
    )
    compute_cross_products(
        table,
        x.shape[1],
        n,
        column_indices,
        len(x),
        w,
        w,
        get_data_pointer(out),
        out.shape[1],
        get_data_pointer(buffer),
    )


@jit_inline
def dot(a: Pointer, b: Pointer, n: int) -> float:
    even = odd = broadcast(0.0)
    for i in range(0, n, STRIDE):
        even = fma(load(a, i), load(b, i), even)
        odd = fma(load(a, i + WIDTH), load(b, i + WIDTH), odd)
    return reduce_sum(even + odd)


@jit_inline
def add_multiple(step: float, source: Pointer, target: Pointer, n: int) -> None:
    for i in range(0, n, WIDTH):
        store(target, i, fma(load(source, i), step, load(target, i)))


@jit_internal
def compute_cross_products(
    x: Pointer,
    stride: int,
    n: int,
    columns: Pointer,
    count: int,
    weights: Pointer,
    extra_vector: Pointer,
    out: Pointer,
    width: int,
    buffer: Pointer,
) -> None:
    """Fill `count` rows of `out` with the weighted cross-products of the given `columns` of `x`.

    Row `count` receives their unweighted products with `extra_vector`; the next row may be
    overwritten.

    Args:
        x: Column-major with `stride`. The first `n` rows, a multiple of `WIDTH`, are used.
        width: The row length of `out`, greater than `count`.
        buffer: Scratch buffer of ``2 * BLOCK`` values.
    """
    for i in range(0, (count + 2) * width, WIDTH):
        store(out, i, broadcast(0.0))
    for start in range(0, n, BLOCK):
        block_size, block = min(BLOCK, n - start), offset_pointer(x, start)
        for j in range(0, count + 1, 2):
            for side in range(2):
                left = offset_pointer(buffer, side * BLOCK)
                if j + side < count:
                    column = offset_pointer(block, columns[j + side] * stride)
                    for i in range(0, block_size, WIDTH):
                        store(left, i, load(column, i) * load(weights, start + i))
                else:
                    for i in range(0, block_size, WIDTH):
                        store(left, i, load(extra_vector, start + i))
            for k in range(0, min(j + 1, count), 2):
                first, second = columns[k] * stride, columns[min(k + 1, count - 1)] * stride
                tile = offset_pointer(out, j * width + k)
                _add_tile(
                    buffer,
                    offset_pointer(block, first),
                    offset_pointer(block, second),
                    block_size,
                    tile,
                    width,
                )
    for j in range(count):
        for k in range(j):
            out[k * width + j] = out[j * width + k]


@jit_inline
def _add_tile(
    left: Pointer, first: Pointer, second: Pointer, block_size: int, tile: Pointer, width: int
) -> None:
    """Accumulate a 2x2 tile of dot products, which halves the number of loads."""
    a = b = c = d = broadcast(0.0)
    for i in range(0, block_size, WIDTH):
        upper, lower, u, v = load(left, i), load(left, BLOCK + i), load(first, i), load(second, i)
        a, b = fma(upper, u, a), fma(upper, v, b)
        c, d = fma(lower, u, c), fma(lower, v, d)
    tile[0] += reduce_sum(a)
    tile[1] += reduce_sum(b)
    tile[width] += reduce_sum(c)
    tile[width + 1] += reduce_sum(d)
