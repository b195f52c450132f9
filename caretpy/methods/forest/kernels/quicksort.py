"""R's ``sort(method = "quick")``: Singleton's CACM Algorithm 347, with Peto's choice of pivot.

It is unstable, and its order of ties determines the order of later floating-point sums.
"""

import numpy as np

from caretpy.numerics.pointers import Pointer, find_highest_bit, find_lowest_bit, get_data_pointer
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, to_bitmask
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

SORT_STACK_SIZE = 128
"""The stack of pending ranges. The shorter range is sorted first, so 64 pairs suffice."""

_INSERTION_SORT_LIMIT = 12  # shorter ranges use insertion sort, unless they start at index 0
_CHUNK_SIZE = 7 * WIDTH  # its comparison bitmask fits in an int64


def argsort_quicksort(values: FloatArray | IntArray, max_key: float = np.inf) -> IntArray:
    """Return the permutation that `quicksort` applies to `values`."""
    order = np.arange(len(values), dtype=np.int64)
    _sort_arrays(
        np.append(values, np.zeros(WIDTH)), order, np.empty(SORT_STACK_SIZE, np.int64), max_key
    )
    return order


@jit_kernel
def _sort_arrays(keys: FloatArray, items: IntArray, stack: IntArray, max_key: float) -> None:
    quicksort(
        get_data_pointer(keys), get_data_pointer(items), len(items), get_data_pointer(stack),
        max_key,
    )  # fmt: skip


@jit_internal
def quicksort(keys: Pointer, items: Pointer, size: int, stack: Pointer, max_key: float) -> None:
    """Sort the first `size` keys in place, and `items` with them. No key may be NaN.

    Keys above `max_key` end up last, in unspecified order; the other keys are ordered as by a full
    sort. `keys` needs `WIDTH` elements of padding, and `stack` `SORT_STACK_SIZE` elements.
    """
    fraction = 0.375
    first, last, stack_size = 0, size - 1, 0
    while True:
        if last - first >= _INSERTION_SORT_LIMIT - 1 or first == 0 < last:
            if last - first < _INSERTION_SORT_LIMIT - 1 or last - first == size - 1:
                fraction += 0.0390625 if fraction < 0.5898437 else -0.21875
            middle = first + int((last - first) * fraction)
            if keys[first] > keys[middle]:
                _swap_entries(keys, items, first, middle)
            if keys[last] < keys[middle]:
                _swap_entries(keys, items, last, middle)
                if keys[first] > keys[middle]:
                    _swap_entries(keys, items, first, middle)
            pivot = keys[middle]
            low, high = _partition_range(keys, items, first, last, pivot)
            if pivot > max_key:
                last = high
                continue
            if high - first <= last - low:
                stack[stack_size], stack[stack_size + 1], last = low, last, high
            else:
                stack[stack_size], stack[stack_size + 1], first = first, high, low
            stack_size += 2
            continue
        for i in range(first + 1, last + 1):
            key, item, j = keys[i], items[i], i
            while keys[j - 1] > key:  # the preceding range is a sentinel
                keys[j], items[j] = keys[j - 1], items[j - 1]
                j -= 1
            keys[j], items[j] = key, item
        if stack_size == 0:
            return
        stack_size -= 2
        first, last = stack[stack_size], stack[stack_size + 1]


@jit_internal
def _partition_range(
    keys: Pointer, items: Pointer, first: int, last: int, pivot: float
) -> tuple[int, int]:
    """Hoare-partition the keys in (first, last); return the upper start and the lower end.

    The k-th key from the left that is >= `pivot` is swapped with the k-th from the right that is <=
    `pivot`. Comparing a chunk at a time avoids a mispredicted branch per key. The bitmasks may be
    stale beyond the last swapped pair, which therefore bounds the result.
    """
    last_low, last_high = first, last
    left_start, left_mask, right_start, right_mask = first + 1 - _CHUNK_SIZE, 0, last, 0
    while True:
        while not left_mask:
            left_start += _CHUNK_SIZE
            left_mask = _compare_with_pivot(
                keys, left_start, min(last + 1 - left_start, _CHUNK_SIZE), pivot, above=True
            )
        while not right_mask:
            count = min(right_start - first, _CHUNK_SIZE)
            right_start -= count
            right_mask = _compare_with_pivot(keys, right_start, count, pivot, above=False)
        low = left_start + find_lowest_bit(left_mask)
        high = right_start + find_highest_bit(right_mask)
        if low >= high:
            return min(low, last_high) + (low == high), max(high, last_low) - (low == high)
        _swap_entries(keys, items, low, high)
        last_low, last_high = low, high
        left_mask = left_mask & (left_mask - 1)
        right_mask = right_mask - (1 << (high - right_start))


@jit_inline
def _compare_with_pivot(keys: Pointer, start: int, count: int, pivot: float, above: bool) -> int:
    """Return the bitmask of ``key >= pivot`` if `above`, or else of ``key <= pivot``."""
    mask = 0
    for i in range(0, count, WIDTH):
        vector = load(keys, start + i)
        mask |= to_bitmask(vector >= pivot if above else broadcast(pivot) >= vector) << i
    return mask & ((1 << count) - 1)


@jit_inline
def _swap_entries(keys: Pointer, items: Pointer, i: int, j: int) -> None:
    keys[i], keys[j] = keys[j], keys[i]
    items[i], items[j] = items[j], items[i]
