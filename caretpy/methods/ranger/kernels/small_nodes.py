"""The "gini" and "variance" rules for a small node, with `WIDTH` features sorted at once.

A sort key is a row's rank above `PAYLOAD_BITS` bits of payload. In regression the payload is the
row's index in the node, so ties keep their order and the sums round as in `exhaustive`. In
classification it is the row's class and in-bag count.
"""

import numpy as np

from caretpy.methods.forest.kernels.sorting_networks import MAX_NETWORK_SIZE, sort_lanes
from caretpy.methods.ranger.kernels.layout import (
    NO_SPLIT,
    PAYLOAD_BITS,
    Node,
    Split,
    TrainingTable,
    Workspace,
)
from caretpy.numerics.pointers import offset_pointer
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    convert_to_float,
    gather,
    load,
    store,
    where,
)
from caretpy.runtime.jit import jit_inline

_COUNT_BITS = 5
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_MAX_CLASS_COUNT = 1 << (PAYLOAD_BITS - _COUNT_BITS)
_PAYLOAD_MASK = (1 << PAYLOAD_BITS) - 1


@jit_inline
def load_payloads(work: Workspace, node: Node) -> bool:
    """Write each row's payload to `links`, and return whether `find_small_node_split` applies."""
    if node.length > MAX_NETWORK_SIZE or node.present_count > _MAX_CLASS_COUNT:
        return False
    if not node.present_count:
        for i in range(node.length):
            work.links[i] = i
        return True
    for i in range(node.present_count):
        work.side_sizes[work.present_classes[i]] = i << _COUNT_BITS
    count_bits = 0
    for i in range(node.length):
        work.links[i] = work.side_sizes[work.labels[i]] + work.multiplicities[i]
        count_bits |= work.multiplicities[i]
    return count_bits <= _MAX_COUNT


@jit_inline
def find_small_node_split(
    table: TrainingTable, work: Workspace, node: Node, candidate_count: int
) -> Split:
    """Return the first split with the largest score."""
    best, keys = Split(NO_SPLIT, 0, 0.0, False), work.lane_keys
    for first in range(0, candidate_count, WIDTH):
        features = load(work.candidates, first)
        for i in range(node.length):
            row = offset_pointer(table.sort_keys, work.rows[node.start + i] * table.feature_count)
            store(keys, i * WIDTH, gather(row, features) + work.links[i])
        sort_lanes(keys, node.length, work.network_steps, work.network_offsets)
        scores, indices = (
            _scan_gini(work, node) if node.present_count else _scan_variance(work, node)
        )
        store(work.lane_results, 0, scores)
        store(work.lane_results, WIDTH, indices)
        for lane in range(min(WIDTH, candidate_count - first)):
            if work.lane_results[lane] > best.score:
                feature = work.candidates[first + lane] + 0
                values = offset_pointer(table.distinct_values, feature * table.row_count)
                offset = int(work.lane_results[WIDTH + lane]) * WIDTH + lane
                lower = values[keys[offset] >> PAYLOAD_BITS]
                upper = values[keys[offset + WIDTH] >> PAYLOAD_BITS]
                midpoint = (lower + upper) / 2
                threshold = lower if midpoint == upper else midpoint
                best = Split(work.lane_results[lane], feature, threshold, False)
        if node.present_count and best.score == node.size:
            break  # both children are pure, so no later feature can score higher
    return best


@jit_inline
def _scan_variance(work: Workspace, node: Node) -> tuple[Vector, Vector]:
    """Return each lane's best score, and the index of its last left row."""
    zeros = left_sums = bin_sums = best_indices = broadcast(0.0)
    best_scores = broadcast(NO_SPLIT)
    for i in range(node.length - 1):
        keys = load(work.lane_keys, i * WIDTH)
        ends_bin = load(work.lane_keys, (i + 1) * WIDTH) > (keys | _PAYLOAD_MASK)
        bin_sums = bin_sums + gather(work.amounts, keys & _PAYLOAD_MASK)
        left_sums = left_sums + where(ends_bin, bin_sums, zeros)
        bin_sums = where(ends_bin, zeros, bin_sums)
        right_sums = broadcast(node.total) - left_sums
        scores = left_sums * left_sums / (i + 1) + right_sums * right_sums / (node.size - i - 1)
        scores = where(ends_bin, scores, NO_SPLIT)
        best_indices = where(scores > best_scores, broadcast(float(i)), best_indices)
        best_scores = where(scores > best_scores, scores, best_scores)
    return best_scores, best_indices


@jit_inline
def _scan_gini(work: Workspace, node: Node) -> tuple[Vector, Vector]:
    """Like `_scan_variance`. The limits on length and counts keep the squares within int32."""
    zeros = left_sizes = broadcast(np.int32(0))
    best_scores, best_indices = broadcast(NO_SPLIT), broadcast(0.0)
    for j in range(node.present_count):
        store(work.lane_left_sizes, j * WIDTH, zeros)
    for i in range(node.length - 1):
        keys = load(work.lane_keys, i * WIDTH)
        counts, labels = keys & _MAX_COUNT, (keys & _PAYLOAD_MASK) >> _COUNT_BITS
        left_sizes = left_sizes + counts
        left_squares = right_squares = zeros
        for j in range(node.present_count):
            left = load(work.lane_left_sizes, j * WIDTH) + where(labels == j, counts, zeros)
            store(work.lane_left_sizes, j * WIDTH, left)
            negated_right = left - work.class_sizes[work.present_classes[j]]
            left_squares = left_squares + left * left
            right_squares = right_squares + negated_right * negated_right
        sizes = convert_to_float(left_sizes, np.float64)
        left_scores = convert_to_float(left_squares, np.float64) / sizes
        right_sizes = broadcast(float(node.size)) - sizes
        scores = left_scores + convert_to_float(right_squares, np.float64) / right_sizes
        ends_bin = load(work.lane_keys, (i + 1) * WIDTH) > (keys | _PAYLOAD_MASK)
        scores = where(ends_bin, scores, NO_SPLIT)
        best_indices = where(scores > best_scores, broadcast(float(i)), best_indices)
        best_scores = where(scores > best_scores, scores, best_scores)
    return best_scores, best_indices
