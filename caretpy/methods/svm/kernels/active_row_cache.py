"""A cache of kernel rows permuted to the solver's positions, for contiguous reads.

A row is gathered from the kernel matrix once. Shrinking only logs its moves, which are applied to
a cached row when it is next read. Slots are evicted round-robin, and the buffer is divided into
more, narrower slots as the active set shrinks. The cache makes `train` about 1.2 times faster on
20,000 rows, which the speed target needs.
"""

from typing import NamedTuple

import numpy as np

from caretpy.methods.svm.kernels.kernel_matrix import Float32Array
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, all_true, gather, load, make_integer_range, store
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.jit import jit_inline, jit_internal

_MAX_ENTRIES = 1 << 22
_CAPACITY, _SLOT_WIDTH, _SLOT_COUNT, _USED_SLOT_COUNT, _NEXT_SLOT, _MOVE_LOG_LENGTH = range(6)


class ActiveRowCache(NamedTuple):
    """The cache's arrays. Compiled functions receive a pointer in place of each.

    ``row_slots[row]`` is valid only if `slot_rows` maps that slot back to the row. `moves` holds
    (destination, source) positions; `applied_move_counts` is each slot's offset into it.
    """

    values: Float32Array
    row_slots: IntArray
    slot_rows: IntArray
    applied_move_counts: IntArray
    moves: IntArray
    counters: IntArray


def allocate_row_cache(row_count: int, position_count: int) -> ActiveRowCache:
    """Allocate a cache for `row_count` rows and problems of up to `position_count` variables."""
    capacity = max(min(row_count * position_count, _MAX_ENTRIES), 2 * position_count)
    counters = np.zeros(_MOVE_LOG_LENGTH + 1, np.int64)
    counters[_CAPACITY] = capacity
    row_slots, slot_rows, applied_move_counts = np.zeros((3, row_count), np.int64)
    moves = np.empty(2 * position_count, np.int64)
    return ActiveRowCache(
        np.empty(capacity, np.float32), row_slots, slot_rows, applied_move_counts, moves, counters
    )


@jit_internal
def clear_row_cache(cache: ActiveRowCache, active_count: int) -> None:
    """Empty the cache, and size its slots for `active_count` positions."""
    counters, width = cache.counters, (active_count // WIDTH + 1) * WIDTH
    counters[_SLOT_WIDTH], counters[_SLOT_COUNT] = width, counters[_CAPACITY] // width
    counters[_USED_SLOT_COUNT] = counters[_NEXT_SLOT] = counters[_MOVE_LOG_LENGTH] = 0


@jit_inline
def record_move(cache: ActiveRowCache, destination: int, source: int) -> None:
    end = cache.counters[_MOVE_LOG_LENGTH]
    cache.moves[end] = destination
    cache.moves[end + 1] = source
    cache.counters[_MOVE_LOG_LENGTH] = end + 2


@jit_inline
def resize_slots(cache: ActiveRowCache, active_count: int) -> None:
    """Clear the cache if it has too few slots and their width can be halved."""
    if cache.counters[_SLOT_COUNT] < active_count <= cache.counters[_SLOT_WIDTH] // 2:
        clear_row_cache(cache, active_count)


@jit_inline
def is_row_cached(cache: ActiveRowCache, i: int) -> bool:
    return (
        cache.row_slots[i] < cache.counters[_USED_SLOT_COUNT]
        and cache.slot_rows[cache.row_slots[i]] == i
    )


@jit_inline
def get_cached_row(cache: ActiveRowCache, i: int) -> Pointer:
    """Return the cached row `i`, after applying its pending moves."""
    slot = cache.row_slots[i]
    row = offset_pointer(cache.values, slot * cache.counters[_SLOT_WIDTH])
    for move in range(cache.applied_move_counts[slot], cache.counters[_MOVE_LOG_LENGTH], 2):
        row[cache.moves[move]] = row[cache.moves[move + 1]]
    cache.applied_move_counts[slot] = cache.counters[_MOVE_LOG_LENGTH]
    return row


@jit_inline
def insert_row(
    cache: ActiveRowCache,
    i: int,
    full_row: Pointer,
    columns: Pointer,
    active_count: int,
    pinned_row: int,
) -> None:
    """Cache the active `columns` of row `i`, without evicting `pinned_row`."""
    counters = cache.counters
    slot = counters[_NEXT_SLOT] if counters[_NEXT_SLOT] < counters[_SLOT_COUNT] else 0
    if slot < counters[_USED_SLOT_COUNT] and cache.slot_rows[slot] == pinned_row:
        slot = slot + 1 if slot + 1 < counters[_SLOT_COUNT] else 0
    counters[_NEXT_SLOT], counters[_USED_SLOT_COUNT] = (
        slot + 1,
        max(counters[_USED_SLOT_COUNT], slot + 1),
    )
    cache.row_slots[i] = slot
    cache.slot_rows[slot] = i
    cache.applied_move_counts[slot] = counters[_MOVE_LOG_LENGTH]
    row = offset_pointer(cache.values, slot * counters[_SLOT_WIDTH])
    for k in range(0, active_count, WIDTH):
        column_indices = load(columns, k)
        if all_true(column_indices == make_integer_range(columns[k])):
            store(row, k, load(full_row, columns[k]))
        else:
            store(row, k, gather(full_row, column_indices))
