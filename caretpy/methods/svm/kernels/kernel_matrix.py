"""A float32 kernel matrix whose rows are computed on demand and cached.

A two-class problem reads only those classes' segments of a row, so each segment is computed
separately. Slots are assigned in order, as untouched pages use no memory. When all are in use,
the least recently used row is evicted.
"""

from contextlib import suppress
from threading import Event
from typing import NamedTuple
from weakref import WeakKeyDictionary, finalize

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.svm.kernels.kernel_values import (
    APPROXIMATION_ERROR,
    RADIAL,
    KernelParameters,
    compute_exact_kernel,
    compute_kernel_diagonal,
    compute_kernel_vector,
)
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    all_true,
    broadcast,
    fma,
    load,
    maximum,
    round_to_float32,
    store,
    where,
)
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import cancellation_event
from caretpy.runtime.jit import jit_inline, jit_internal

Float32Array = NDArray[np.float32]

_FLOAT32_MAX = float(np.finfo(np.float32).max)
_MAX_RELATIVE_ERROR = 1e-6  # the first-order error bound is valid only below this
_MIN_POOLED_SIZE = 1 << 23  # larger arrays get new pages from the operating system
_NO_SLOT = -1

_buffer_pools: WeakKeyDictionary[Event, list[Float32Array]] = WeakKeyDictionary()


class KernelMatrix(NamedTuple):
    """The training rows `x`, and the cached part of their kernel matrix.

    Either `products` holds all inner products, or `blocks` holds `x` by (group of `WIDTH` rows,
    column, row), so that the products with one row need one sequential pass. `operation_count`
    estimates the work done, including the solver's, and is the timestamp in `last_used`.
    """

    x: FloatArray
    squared_norms: FloatArray
    class_starts: IntArray
    products: FloatArray
    blocks: FloatArray
    values: Float32Array
    is_computed: BoolArray
    row_slots: IntArray
    slot_rows: IntArray
    last_used: IntArray
    used_slot_count: IntArray
    operation_count: IntArray


def allocate_kernel_matrix(
    x: FloatArray,
    squared_norms: FloatArray,
    class_starts: IntArray,
    megabytes: float,
    kernel_count: int,
) -> KernelMatrix:
    """Allocate up to `megabytes` for the matrix. Call `reset_kernel_matrix` before reading it."""
    (row_count, column_count), byte_limit, padded = x.shape, int(megabytes * 2**20), _pad_rows(x)
    products, blocks = np.empty((0, 0)), np.empty((0, 0, WIDTH))
    if (
        _should_store_products(row_count, column_count, kernel_count)
        and (8 + 4) * row_count * row_count <= byte_limit
    ):
        products = padded @ padded.T
    else:
        blocks = np.zeros((len(padded) // WIDTH, column_count + -column_count % 4, WIDTH))
        blocks[:, :column_count] = padded.reshape(-1, WIDTH, column_count).swapaxes(1, 2)
    slot_count = min(max(byte_limit // (4 * len(padded)), 1), row_count)
    return KernelMatrix(
        *(x, _pad_rows(squared_norms), class_starts, products, blocks),
        values=_allocate_from_pool(slot_count, len(padded), byte_limit // 4),
        is_computed=np.empty((row_count, len(class_starts) - 1), bool),
        row_slots=np.empty(row_count, np.int64),
        slot_rows=np.empty(slot_count, np.int64),
        last_used=np.empty(slot_count, np.int64),
        used_slot_count=np.zeros(1, np.int64),
        operation_count=np.zeros(1, np.int64),
    )


def _pad_rows(array: FloatArray) -> FloatArray:
    """Return a copy of `array`, padded with zero rows to a multiple of `WIDTH`."""
    padded = np.zeros((len(array) + -len(array) % WIDTH, *array.shape[1:]))
    padded[: len(array)] = array
    return padded


def _should_store_products(row_count: int, column_count: int, kernel_count: int) -> bool:
    """Return whether recomputing inner products for each kernel costs more than storing them.

    Storing them makes svmPoly 3 times faster on 300 columns.
    """
    return column_count * kernel_count > 24 + row_count // 40


def _allocate_from_pool(row_count: int, column_count: int, max_size: int) -> Float32Array:
    """Return an uninitialised matrix, reusing a buffer that an earlier resample has released.

    Not zeroing new pages makes `train` 1.1 times faster on 20,000 rows, as its speed target needs.
    Each resampling run has one pool, keyed weakly by its stop signal and so freed with it.
    """
    run, size = cancellation_event.get(), row_count * column_count
    if run is None or not _MIN_POOLED_SIZE <= size <= max_size:
        return np.empty((row_count, column_count), np.float32)
    free_buffers, buffer = _buffer_pools.setdefault(run, []), np.empty(0, np.float32)
    with suppress(IndexError):
        buffer = free_buffers.pop()
    if len(buffer) < size:
        buffer = np.empty(min(size + size // 8, max_size), np.float32)
    matrix = buffer[:size].reshape(row_count, column_count)
    finalize(matrix, free_buffers.append, buffer)
    return matrix


def reset_kernel_matrix(matrix: KernelMatrix, parameters: KernelParameters) -> FloatArray:
    """Invalidate all cached rows, and return the float64 diagonal for these `parameters`."""
    matrix.is_computed.fill(False)
    matrix.row_slots.fill(_NO_SLOT)
    matrix.used_slot_count.fill(0)
    values = compute_kernel_diagonal(matrix.x, parameters)
    if not values.max() < _FLOAT32_MAX / 2:
        raise ValueError("The kernel overflows. Scale the predictors, or lower the degree.")
    return values


@jit_internal
def get_kernel_row(
    matrix: KernelMatrix, parameters: KernelParameters, i: int, classes: tuple[int, int]
) -> Pointer:
    """Return row `i`, after computing any missing segment of the two `classes`."""
    if matrix.row_slots[i] == _NO_SLOT:
        _assign_slot(matrix, i)
    slot = matrix.row_slots[i]
    row = offset_pointer(get_data_pointer(matrix.values), slot * matrix.values.shape[1])
    for class_index in classes:
        if not matrix.is_computed[i, class_index]:
            start, stop = matrix.class_starts[class_index], matrix.class_starts[class_index + 1]
            _compute_row_segment(matrix, parameters, i, start - start % WIDTH, stop, row)
            matrix.is_computed[i, class_index] = True
            matrix.operation_count[0] += (stop - start) * (1 + matrix.blocks.shape[1] // 8)
    matrix.last_used[slot] = matrix.operation_count[0]
    return row


@jit_internal
def _assign_slot(matrix: KernelMatrix, i: int) -> None:
    """Assign row `i` a free slot, or else the least recently used one."""
    slot = matrix.used_slot_count[0]
    if slot < len(matrix.slot_rows):
        matrix.used_slot_count[0] += 1
    else:
        slot, oldest_time = 0, matrix.last_used[0]
        for other in range(len(matrix.slot_rows)):
            if matrix.last_used[other] < oldest_time:
                slot, oldest_time = other, matrix.last_used[other]
        matrix.row_slots[matrix.slot_rows[slot]] = _NO_SLOT
        for class_index in range(matrix.is_computed.shape[1]):
            matrix.is_computed[matrix.slot_rows[slot], class_index] = False
    matrix.row_slots[i], matrix.slot_rows[slot] = slot, i


@jit_internal
def _compute_row_segment(
    matrix: KernelMatrix, parameters: KernelParameters, i: int, start: int, stop: int, row: Pointer
) -> None:
    """Compute ``row[start:stop]`` approximately, and exactly where rounding could differ.

    One differently rounded entry can change the solver's steps. An approximation is accepted if
    both ends of its error interval round to the same float32, as all but one in thousands do.
    This makes `train` 1.4 (linear kernel) to 13 (polynomial, 300 columns) times faster.
    """
    squared_norms, squared_norm = get_data_pointer(matrix.squared_norms), matrix.squared_norms[i]
    product_error = (matrix.x.shape[1] + 8) * MACHINE_EPSILON
    products = _compute_inner_products(matrix, i, start)
    for k in range(start, stop, WIDTH):
        norm_sums = load(squared_norms, k) + squared_norm
        approximate = compute_kernel_vector(products, norm_sums, parameters, False)
        error = _bound_relative_error(products, norm_sums, parameters, product_error)
        if k + WIDTH < stop:  # one iteration ahead, to overlap the loads with the exponential
            products = _compute_inner_products(matrix, i, k + WIDTH)
        lower = round_to_float32(approximate - approximate * error)
        upper = round_to_float32(fma(approximate, error, approximate))
        store(row, k, lower)
        if not (all_true(lower == upper) and all_true(error < _MAX_RELATIVE_ERROR)):
            lower = where(error < _MAX_RELATIVE_ERROR, lower, np.nan)
            store(row, k, where(lower == upper, lower, np.nan))
            for j in range(k, min(k + WIDTH, len(matrix.x))):
                if row[j] != row[j]:
                    row[j] = compute_exact_kernel(matrix.x, i, j, parameters)


@jit_inline
def _compute_inner_products(matrix: KernelMatrix, i: int, k: int) -> Vector:
    """Return the inner products of row `i` with `WIDTH` rows from `k`, using four accumulators."""
    column_count = matrix.blocks.shape[1]
    if not column_count:
        return load(get_data_pointer(matrix.products), i * len(matrix.products) + k)
    row_i = offset_pointer(
        get_data_pointer(matrix.blocks), (i - i % WIDTH) * column_count + i % WIDTH
    )
    block = offset_pointer(get_data_pointer(matrix.blocks), k * column_count)
    a = b = c = d = broadcast(0.0)
    for j in range(0, column_count * WIDTH, 4 * WIDTH):
        a = fma(load(block, j), row_i[j], a)
        b = fma(load(block, j + WIDTH), row_i[j + WIDTH], b)
        c = fma(load(block, j + 2 * WIDTH), row_i[j + 2 * WIDTH], c)
        d = fma(load(block, j + 3 * WIDTH), row_i[j + 3 * WIDTH], d)
    return (a + b) + (c + d)


@jit_inline
def _bound_relative_error(
    products: Vector, norm_sums: Vector, parameters: KernelParameters, product_error: float
) -> Vector:
    """Bound an approximate value's relative error, given that of an inner product."""
    degree, scale, offset = parameters
    if degree == RADIAL:
        return fma(norm_sums, product_error * scale, product_error + APPROXIMATION_ERROR)
    base = products * scale + offset
    return fma(norm_sums, scale, offset) * (product_error * degree) / maximum(base, base * -1.0)
