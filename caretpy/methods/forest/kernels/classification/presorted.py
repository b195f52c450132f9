"""Presorted columns: the rows of every node of one tree level, in the order of a feature.

If `mtry` is a large enough fraction of the features, each numeric feature with many distinct values
has a column of keys, grouped by node and sorted within each node. After a level is split, one
stable pass moves the keys of all left children to the front and those of all right children behind
them, and drops the leaves. The pass ignores node boundaries, so it is branch-free and vectorised.
Other features are sorted on demand.

    level d       | node 1           | node 2                |
    level d + 1   | left of 1 | left of 2 | sentinels | right of 1 | right of 2 | sentinels |

A key's tag holds the row's class and multiplicity (see `partition`).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.features import Int32Array, RankedFeatures
from caretpy.methods.forest.kernels.layout import ScratchBuffers, TreeParameters, get_row_capacity
from caretpy.methods.forest.kernels.node_sorting import bin_node_ranks
from caretpy.methods.forest.kernels.partition import (
    COMPRESS_TABLE,
    MULTIPLICITY_BITS,
    MULTIPLICITY_MASK,
    compress_store,
)
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.vector import (
    WIDTH,
    broadcast,
    gather_shifted,
    load,
    minimum,
    store,
    to_bitmask,
)
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.jit import jit_inline, jit_internal

DROPPED, LEFT, RIGHT = 0, -1, 1
NOT_PRESORTED = -1

_MAX_TAG_BITS = 15  # a tag must fit in an int16


class PresortedColumns(NamedTuple):
    """The presorted columns, and the buffers for advancing them by one level.

    Attributes:
        sort_positions: The result of `compute_sort_positions`.
        column_indices: Per feature, its presorted column or `NOT_PRESORTED`.
        tag_bits: The width of a tag, or 0 if it does not fit in a key.
        sentinel_key: The key of row `row_count`, which is always dropped. It pads every key array.
        initial_keys: Per column, all training rows in sorted order, as keys with a zero tag.
        keys, stride: The columns, and the distance between two. Each is partitioned into the slot
            that its neighbour has vacated, so all are shifted by `stride` in every other level.
        node_keys: The tree's keys, grouped by node and then by class.
        sides: Per row, `LEFT`, `RIGHT` or `DROPPED` in the next level.
        queue, segment_nodes: The splittable nodes, in breadth-first order and in column order.
        segment_sizes, segment_offsets: Per node, the length and start of its segment of a column.
        compress_table: `COMPRESS_TABLE`.
        sorted_keys, left_keys, right_keys: Buffers for one node's keys.
    """

    sort_positions: Int32Array
    column_count: int
    column_indices: IntArray
    tag_bits: int
    sentinel_key: int
    initial_keys: Int32Array
    keys: Int32Array
    stride: int
    node_keys: Int32Array
    sides: NDArray[np.int8]
    queue: IntArray
    segment_nodes: IntArray
    segment_sizes: IntArray
    segment_offsets: IntArray
    compress_table: Int32Array
    sorted_keys: Int32Array
    left_keys: Int32Array
    right_keys: Int32Array


class TreeLevel(NamedTuple):
    """A range of ``presorted.queue``, whose columns have `length` keys and are `shift` slots on."""

    start: int
    stop: int
    length: int
    shift: int


def allocate_presorted_columns(
    features: RankedFeatures, parameters: TreeParameters, sort_positions: Int32Array,
    class_count: int, draw_count: int,
) -> PresortedColumns:  # fmt: skip
    row_count, capacity = features.row_count, get_row_capacity(features)
    presorted_features = np.flatnonzero(
        (features.level_counts == 1) & (features.distinct_counts >= parameters.min_presort_distinct)
    )
    column_indices = np.full(features.feature_count + 1, NOT_PRESORTED, np.int64)
    column_indices[presorted_features] = np.arange(len(presorted_features))
    tag_bits = MULTIPLICITY_BITS + (class_count - 1).bit_length()
    tag_bits *= tag_bits <= min(_MAX_TAG_BITS, 31 - row_count.bit_length())
    initial_keys = np.full(
        (len(presorted_features), row_count + WIDTH), row_count << tag_bits, np.int32
    )
    untagged_keys = np.arange(row_count, dtype=np.int32) << tag_bits
    for column, feature in zip(initial_keys, presorted_features, strict=True):
        column.put(sort_positions[feature], untagged_keys)
    stride = min(row_count, draw_count) + 2 * WIDTH
    return PresortedColumns(
        sort_positions=sort_positions,
        column_count=len(presorted_features),
        column_indices=column_indices,
        tag_bits=tag_bits,
        sentinel_key=row_count << tag_bits,
        initial_keys=initial_keys,
        keys=np.empty((len(presorted_features) + 1) * stride, np.int32),
        stride=stride,
        node_keys=np.empty(capacity, np.int32),
        sides=np.full(row_count + 1, DROPPED, np.int8),
        queue=np.zeros(parameters.max_node_count + 1, np.int64),
        segment_nodes=np.zeros(parameters.max_node_count + 1, np.int64),
        segment_sizes=np.empty(parameters.max_node_count, np.int64),
        segment_offsets=np.empty(parameters.max_node_count, np.int64),
        compress_table=COMPRESS_TABLE,
        sorted_keys=np.empty(capacity, np.int32),
        left_keys=np.empty(capacity, np.int32),
        right_keys=np.empty(capacity, np.int32),
    )


@jit_inline
def initialize_root_level(
    row_count: int, size: int, tags: Pointer, presorted: PresortedColumns
) -> TreeLevel:
    """Fill the columns with the `size` in-bag rows, whose `tags` have a nonzero multiplicity."""
    for column in range(presorted.column_count):
        initial_keys = offset_pointer(presorted.initial_keys, column * (row_count + WIDTH))
        end = offset_pointer(presorted.keys, column * presorted.stride)
        for i in range(0, row_count, WIDTH):
            row_tags = gather_shifted(tags, offset_pointer(initial_keys, i), presorted.tag_bits)
            store(
                presorted.left_keys,
                i,
                load(initial_keys, i) | row_tags & (1 << presorted.tag_bits) - 1,
            )
            presorted.right_keys[i] = to_bitmask((row_tags & MULTIPLICITY_MASK) > 0)
        for i in range(0, row_count, WIDTH):
            end = compress_store(
                end, load(presorted.left_keys, i), presorted.right_keys[i], presorted.compress_table
            )
        write_sentinels(end, presorted)
    presorted.segment_offsets[0] = 0
    return TreeLevel(0, 1, size, 0)


@jit_inline
def advance_level(presorted: PresortedColumns, level: TreeLevel, links: Pointer) -> TreeLevel:
    """Partition the columns from the nodes of `level` to their children."""
    stop, length, left_length = level.stop, 0, 0
    for side in range(2):
        left_length, length = length, length + side * WIDTH
        for i in range(level.start, level.stop):
            left_child = links[2 * presorted.segment_nodes[i] + 1]
            size = presorted.segment_sizes[left_child + side] * (left_child > 0)
            presorted.segment_nodes[stop] = left_child + side
            presorted.segment_offsets[left_child + side] = length
            stop, length = stop + (size > 0), length + size
    for i in range(presorted.column_count):
        column = i if level.shift else presorted.column_count - 1 - i
        keys = offset_pointer(presorted.keys, (column + level.shift) * presorted.stride)
        destination = offset_pointer(presorted.keys, (column + 1 - level.shift) * presorted.stride)
        _partition_column(
            keys, level.length, presorted, destination,
            offset_pointer(destination, left_length + WIDTH),
        )  # fmt: skip
    return TreeLevel(level.stop, stop, length, 1 - level.shift)


@jit_inline
def _partition_column(
    keys: Pointer, length: int, presorted: PresortedColumns, left: Pointer, right: Pointer
) -> None:
    """Load `sides` one iteration early: loads stall behind a store to an unresolved address."""
    next_sides = gather_shifted(presorted.sides, keys, presorted.tag_bits)
    for i in range(0, length, WIDTH):
        sides, vector = next_sides, load(keys, i)
        next_sides = gather_shifted(
            presorted.sides, offset_pointer(keys, minimum(i + WIDTH, length)), presorted.tag_bits
        )
        left = compress_store(left, vector, to_bitmask(sides < DROPPED), presorted.compress_table)
        right = compress_store(right, vector, to_bitmask(sides > DROPPED), presorted.compress_table)
    write_sentinels(left, presorted)
    write_sentinels(right, presorted)


@jit_inline
def write_sentinels(end: Pointer, presorted: PresortedColumns) -> None:
    store(end, 0, broadcast(np.int32(presorted.sentinel_key)))


@jit_internal
def sort_node_keys(
    features: RankedFeatures, feature: int, presorted: PresortedColumns, keys: Pointer, size: int,
    scratch: ScratchBuffers,
) -> Pointer:  # fmt: skip
    """Return a node's `keys` sorted by `feature`, without using a presorted column."""
    row_count = features.row_count
    has_no_ties = (
        feature < features.feature_count and features.distinct_counts[feature] == features.row_count
    )
    # Without ties, the ranks are the positions and are more often cached.
    positions = offset_pointer(
        features.ranks if has_no_ties else presorted.sort_positions, feature * row_count
    )
    for i in range(size):
        scratch.node_ranks[i] = positions[keys[i] >> presorted.tag_bits]
    bin_node_ranks(row_count, size, scratch)
    for i in range(size):
        presorted.sorted_keys[scratch.bins[i]] = keys[i]
    write_sentinels(offset_pointer(presorted.sorted_keys, size), presorted)
    return presorted.sorted_keys
