"""Sorting networks: branch-free, fixed sequences of compare-exchange operations.

Every lane of a vector takes the same operations, so one pass sorts eight features. A *step* sorts
eight vectors in registers, and replaces three layers of a bitonic sort.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, Vector, broadcast, load, store, where
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.jit import jit_inline

MAX_NETWORK_SIZE = 512
STEP_SIZE = 8

NETWORK_PADDING = (STEP_SIZE - 1) + (STEP_SIZE - 2)
"""Vectors overwritten past the end: up to a multiple of `STEP_SIZE`, plus the sentinel vectors."""

_INT32_MAX = (1 << 31) - 1


class SortingNetworks(NamedTuple):
    """One network for each multiple of `STEP_SIZE` up to `MAX_NETWORK_SIZE`.

    Attributes:
        steps: Per step, the element offsets of its eight vectors.
        offsets: The first step of each network, followed by the total step count.
    """

    steps: NDArray[np.uint16]
    offsets: IntArray


@cache
def build_sorting_networks() -> SortingNetworks:
    """Pad each size to a power of two, and map all the padding to a few sentinel vectors."""
    step_arrays = [np.empty((0, STEP_SIZE), np.int64)]
    for size in range(STEP_SIZE, MAX_NETWORK_SIZE + 1, STEP_SIZE):
        steps = _build_bitonic_steps(1 << (size - 1).bit_length())
        steps = steps[steps[:, 1] < size]
        step_arrays.append(np.where(steps < size, steps, size + np.arange(STEP_SIZE) - 2))
    offsets = np.cumsum([0, *map(len, step_arrays)], dtype=np.int64)
    return SortingNetworks((np.concatenate(step_arrays) * WIDTH).astype(np.uint16), offsets)


@cache
def _build_bitonic_steps(size: int) -> IntArray:
    """Sort both halves, compare one with the other reversed, then merge at decreasing strides."""
    indices = np.arange(size)
    if size == STEP_SIZE:
        return indices[None]
    half_steps, stride = _build_bitonic_steps(size // 2), size // STEP_SIZE
    lower = indices[: size // 2].reshape(-1, stride).T
    steps = [
        np.stack([half_steps, half_steps + size // 2], axis=1),
        np.hstack([lower, size - 1 - lower[:, ::-1]]),
    ]
    while stride > 1:
        stride = max(stride // STEP_SIZE, 1)
        steps.append(indices.reshape(-1, STEP_SIZE, stride).transpose(0, 2, 1))
    return np.concatenate([step_array.reshape(-1, STEP_SIZE) for step_array in steps])


@jit_inline
def sort_lanes(keys: Pointer, size: int, steps: Pointer, offsets: Pointer) -> None:
    """Sort each lane of the `size` vectors in `keys`."""
    for i in range(NETWORK_PADDING):
        store(keys, (size + i) * WIDTH, broadcast(np.int32(_INT32_MAX)))
    network = (size + STEP_SIZE - 1) >> 3
    for step in range(offsets[network], offsets[network + 1]):
        _sort_eight_vectors(keys, offset_pointer(steps, step * STEP_SIZE))


@jit_inline
def _sort_eight_vectors(keys: Pointer, offsets: Pointer) -> None:
    """Apply Batcher's network of 19 comparators."""
    i0, i1, i2, i3 = offsets[0], offsets[1], offsets[2], offsets[3]
    i4, i5, i6, i7 = offsets[4], offsets[5], offsets[6], offsets[7]
    a, b, c, d = _load_and_sort_four(keys, i0, i1, i2, i3)
    e, f, g, h = _load_and_sort_four(keys, i4, i5, i6, i7)
    a, e = _compare_exchange(a, e)
    b, f = _compare_exchange(b, f)
    c, g = _compare_exchange(c, g)
    d, h = _compare_exchange(d, h)
    (c, e), (d, f) = _compare_exchange(c, e), _compare_exchange(d, f)
    b, c = _compare_exchange(b, c)
    d, e = _compare_exchange(d, e)
    f, g = _compare_exchange(f, g)
    store(keys, i0, a), store(keys, i1, b), store(keys, i2, c), store(keys, i3, d)
    store(keys, i4, e), store(keys, i5, f), store(keys, i6, g), store(keys, i7, h)


@jit_inline
def _load_and_sort_four(keys: Pointer, i: int, j: int, k: int, m: int) -> tuple[Vector, ...]:
    a, b = _compare_exchange(load(keys, i), load(keys, j))
    c, d = _compare_exchange(load(keys, k), load(keys, m))
    (a, c), (b, d) = _compare_exchange(a, c), _compare_exchange(b, d)
    b, c = _compare_exchange(b, c)
    return a, b, c, d


@jit_inline
def _compare_exchange(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    return where(a < b, a, b), where(a < b, b, a)
