"""Branch-free, vectorised partitioning of keys.

A key is a row index followed by a tag, whose lowest bits hold the row's multiplicity. An array of
keys must be followed by valid keys up to a multiple of `WIDTH`.
"""

import numpy as np

from caretpy.numerics.pointers import Pointer, count_bits, offset_pointer
from caretpy.numerics.simd.horizontal import permute_lanes, reduce_max
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    gather_shifted,
    load,
    make_integer_range,
    maximum,
    store,
    to_bitmask,
    where,
)
from caretpy.runtime.arrays import IntScalar
from caretpy.runtime.jit import jit_inline

MULTIPLICITY_BITS = 5
MULTIPLICITY_MASK = (1 << MULTIPLICITY_BITS) - 1
"""Also the largest multiplicity. No sample exceeds its stratum, so P(more) is below 1e-35."""

_INT32_MIN = -(1 << 31)
_COMPRESS_ORDERS = np.argsort(
    ~np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1, kind="stable"
)

COMPRESS_TABLE = (_COMPRESS_ORDERS << 4 * np.arange(WIDTH)).sum(axis=1).astype(np.int32)
"""Per lane bitmask, the permutation that moves the selected lanes first, in 4 bits per lane."""


@jit_inline
def compress_store(end: Pointer, keys: Vector, lane_mask: int, compress_table: Pointer) -> Pointer:
    """Store the lanes of `keys` that `lane_mask` selects at `end`, and return the new end."""
    store(end, 0, permute_lanes(keys, compress_table[lane_mask]))
    return offset_pointer(end, count_bits(lane_mask))


@jit_inline
def partition_keys(
    keys: Pointer, size: int, tag_bits: int, ranks: Pointer, split_point: IntScalar, left: Pointer,
    right: Pointer, compress_table: Pointer,
) -> tuple[int, int]:  # fmt: skip
    """Stably copy the `keys` with rank <= `split_point` to `left`, and the others to `right`.

    `ranks` is a pointer or a (pointer, stride) pair. Return the left count and the lowest rank on
    the right.
    """
    left_count, max_right_difference = 0, broadcast(np.int32(_INT32_MIN))
    for i in range(0, size, WIDTH):
        difference = broadcast(np.int32(split_point)) - gather_shifted(
            ranks, offset_pointer(keys, i), tag_bits
        )
        in_range, vector = make_integer_range(np.int32(i)) < size, load(keys, i)
        right_mask = to_bitmask(difference < 0) & to_bitmask(in_range)
        left_mask = to_bitmask(in_range) - right_mask
        left = compress_store(left, vector, left_mask, compress_table)
        right = compress_store(right, vector, right_mask, compress_table)
        left_count += count_bits(left_mask)
        max_right_difference = maximum(
            max_right_difference,
            where(in_range, where(difference < 0, difference, _INT32_MIN), _INT32_MIN),
        )
    return left_count, split_point - reduce_max(max_right_difference)
