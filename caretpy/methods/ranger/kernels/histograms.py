"""Ordering a node's rows by one feature without a comparison sort: they are binned by rank."""

from caretpy.methods.ranger.kernels.layout import Node, TrainingTable, Workspace
from caretpy.numerics.pointers import Pointer, find_lowest_bit, offset_pointer
from caretpy.runtime.jit import jit_inline

_MAX_BINS_PER_ROW = 12  # up to this ratio, scanning every bin is faster than a bitmap


@jit_inline
def list_occupied_ranks(work: Workspace, length: int, distinct_count: int) -> int:
    """Write the distinct ``keys[:length]`` to `sorted_ranks` and return their count.

    `bins` must be nonzero at exactly those keys.
    """
    count = 0
    if distinct_count <= _MAX_BINS_PER_ROW * length:
        for rank in range(distinct_count):
            work.sorted_ranks[count] = rank
            count += work.bins[rank] != 0
        return count
    for i in range(length):
        key = work.keys[i]
        work.rank_bitmap[key >> 6] |= 1 << (key & 63)
        work.word_bitmap[key >> 12] |= 1 << ((key >> 6) & 63)
    for group in range((distinct_count + 4095) >> 12):
        words, work.word_bitmap[group] = work.word_bitmap[group], 0
        # One flat loop: nested loops would mispredict a branch at the end of every word.
        while words:
            index = (group << 6) + find_lowest_bit(words)
            bits = work.rank_bitmap[index]
            work.sorted_ranks[count] = (index << 6) + find_lowest_bit(bits)
            count += 1
            bits &= bits - 1
            work.rank_bitmap[index] = bits
            words &= words - (bits == 0)
    return count


@jit_inline
def sum_by_rank(
    table: TrainingTable, work: Workspace, node: Node, feature: int, amounts: Pointer
) -> int:
    """Count the rows in `bins` and sum `amounts` in `bin_sums`; return the occupied bin count.

    Each bin is summed in the node's row order, which decides the last bits of ranger's scores.
    """
    ranks = offset_pointer(table.ranks, feature * table.row_count)
    rows = offset_pointer(work.rows, node.start)
    for i in range(node.length):
        rank = ranks[rows[i]]
        work.keys[i] = rank
        work.bins[rank] += 1
        work.bin_sums[rank] += amounts[i]
    return list_occupied_ranks(work, node.length, table.distinct_counts[feature])


@jit_inline
def link_by_rank(table: TrainingTable, work: Workspace, node: Node, feature: int) -> int:
    """Chain the rows of each rank, and return the occupied bin count.

    `bins` holds the head of each list and `links` the successors, as an index plus 1; 0 ends it.
    """
    ranks = offset_pointer(table.ranks, feature * table.row_count)
    rows = offset_pointer(work.rows, node.start)
    for i in range(node.length):
        rank = ranks[rows[i]]
        work.keys[i] = rank
        work.links[i] = work.bins[rank]
        work.bins[rank] = i + 1
    return list_occupied_ranks(work, node.length, table.distinct_counts[feature])


@jit_inline
def get_bin_value(table: TrainingTable, work: Workspace, feature: int, index: int) -> float:
    """Return the value of `feature` in the occupied bin number `index`."""
    return table.distinct_values[feature * table.row_count + work.sorted_ranks[index]]
