"""Vector-matrix products that sum term by term, in the order of a scalar loop.

BLAS reorders and fuses its sums, which changes last bits. Here the sums of adjacent columns
advance together in SIMD vectors, so none is reordered.
"""

import numpy as np

from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, load, store
from caretpy.runtime.arrays import IntScalar
from caretpy.runtime.jit import jit_inline, jit_internal


@jit_internal
def add_products(
    out: Pointer,
    factors: Pointer,
    rows: Pointer,
    stride: IntScalar,
    start: IntScalar,
    stop: IntScalar,
    width: IntScalar,
) -> None:
    """Add ``factors[start:stop] @ rows[start:stop]`` to ``out[:width]``, in full vectors."""
    for j in range(0, width, 4 * WIDTH):
        sums, first_row, count = (
            offset_pointer(out, j),
            offset_pointer(rows, start * stride + j),
            stop - start,
        )
        if width - j > 3 * WIDTH:
            _accumulate_columns(
                sums, offset_pointer(factors, start), first_row, stride, count, np.int64(4)
            )
        elif width - j > 2 * WIDTH:
            _accumulate_columns(
                sums, offset_pointer(factors, start), first_row, stride, count, np.int64(3)
            )
        elif width - j > WIDTH:
            _accumulate_columns(
                sums, offset_pointer(factors, start), first_row, stride, count, np.int64(2)
            )
        else:
            _accumulate_columns(
                sums, offset_pointer(factors, start), first_row, stride, count, np.int64(1)
            )


@jit_inline
def _accumulate_columns(
    out: Pointer,
    factors: Pointer,
    rows: Pointer,
    stride: IntScalar,
    count: IntScalar,
    vector_count: IntScalar,
) -> None:
    """Accumulate up to four vectors of sums in registers, to hide the latency of addition.

    `vector_count` is a constant. Surplus accumulators duplicate the last, and are optimised away.
    """
    second = WIDTH * min(1, vector_count - 1)
    third = WIDTH * min(2, vector_count - 1)
    fourth = WIDTH * (vector_count - 1)
    a, b, c, d = load(out, 0), load(out, second), load(out, third), load(out, fourth)
    for k in range(count):
        factor, row = factors[k], offset_pointer(rows, k * stride)
        a, b = a + load(row, 0) * factor, b + load(row, second) * factor
        c, d = c + load(row, third) * factor, d + load(row, fourth) * factor
    store(out, fourth, d)
    store(out, third, c)
    store(out, second, b)
    store(out, 0, a)
