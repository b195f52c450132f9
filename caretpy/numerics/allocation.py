"""Arrays that start at a cache line boundary, as a vector store across two lines is slow."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.numerics.simd.vector import WIDTH, pad_length
from caretpy.runtime.arrays import FloatArray

STRIDE = 2 * WIDTH
"""The number of elements per iteration of a vector loop that is unrolled twice."""

_CACHE_LINE_BYTES = 64


def allocate_aligned(
    size: int, dtype: type, allocate: Callable[..., NDArray[Any]] = np.empty
) -> NDArray[Any]:
    """Return an aligned one-dimensional array, uninitialised unless `allocate` is ``np.zeros``."""
    buffer = allocate(size + _CACHE_LINE_BYTES, dtype)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size]


def allocate_aligned_zeros(*shape: int) -> FloatArray:
    """Return zeros whose rows are padded to a multiple of `STRIDE`, so that each is aligned."""
    shape = (*shape[:-1], pad_length(shape[-1], STRIDE))
    return allocate_aligned(math.prod(shape), np.float64, np.zeros).reshape(shape)


def copy_aligned(values: FloatArray) -> FloatArray:
    """Return a copy of `values` with the layout of `allocate_aligned_zeros`."""
    copy = allocate_aligned_zeros(*values.shape)
    copy[..., : values.shape[-1]] = values
    return copy
