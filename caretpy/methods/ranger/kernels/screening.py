"""Discarding the candidate features that cannot have the best "variance" or two-class "gini" split.

The centered outcomes are summed in coarse buckets of ranks, which needs no sort. That gives the
gain of each split between two buckets, and a bound for the splits inside a bucket. A feature whose
bound is below another's gain is discarded, so the chosen split is the same as without screening.
With two classes, the Gini gain is twice the variance gain of a class indicator.
"""

from caretpy.methods.ranger.kernels.layout import (
    BUCKET_SIZE,
    MAX_BUCKET_COUNT,
    Node,
    TrainingTable,
    Workspace,
)
from caretpy.numerics.pointers import find_highest_bit, offset_pointer
from caretpy.numerics.simd.vector import WIDTH, Vector, broadcast, load, maximum, minimum, store
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.runtime.jit import jit_inline, jit_internal

_MIN_LENGTH = 64
_ROWS_PER_BUCKET = 2
# Offsets within a bucket, of vectors with a lane per feature.
_COUNT, _POSITIVE_SUM, _NEGATIVE_SUM, _SQUARES = range(0, BUCKET_SIZE, WIDTH)
_TERM_COUNT = 3  # a row's contributions: to the count, to one of the sums, and to the squares


@jit_inline
def is_worth_screening(node: Node, candidate_count: int, is_sortable: bool) -> bool:
    """A sortable node scores `WIDTH` features for the cost of one."""
    return (
        node.length >= _MIN_LENGTH
        and node.present_count <= 2
        and candidate_count > (2 * WIDTH if is_sortable else 1)
    )


@jit_internal
def screen_candidates(
    table: TrainingTable, work: Workspace, node: Node, candidate_count: int
) -> int:
    """Move the remaining `candidates` to the front, in order, and return their count."""
    bits = find_highest_bit(min(node.length // _ROWS_PER_BUCKET, MAX_BUCKET_COUNT))
    max_square, best_gain = _load_terms(work, node), 0.0
    for first in range(0, candidate_count, WIDTH):
        lane_count, bucket_count = min(WIDTH, candidate_count - first), 0
        for lane in range(lane_count):
            feature = work.candidates[first + lane] + 0
            max_rank = table.distinct_counts[feature] - 1
            shift = max(find_highest_bit(max_rank | 1) + 1 - bits, 0)
            bucket_count = max(bucket_count, (max_rank >> shift) + 1)
            _fill_buckets(table, work, node, feature, shift, lane)
        gains, bounds = _scan_buckets(work, float(node.size), bucket_count)
        store(work.lane_results, 0, gains)
        store(work.gain_bounds, first, bounds)
        for lane in range(lane_count):
            best_gain = max(best_gain, work.lane_results[lane])
            if table.distinct_counts[work.candidates[first + lane]] <= 1 << bits:
                work.gain_bounds[first + lane] = work.lane_results[lane]  # a value per bucket
    # The margin exceeds the rounding error of these gains and of ranger's. NaN discards nothing.
    threshold = best_gain - 16 * MACHINE_EPSILON * node.size * node.size * max_square
    remaining_count = 0
    for i in range(candidate_count):
        work.candidates[remaining_count] = work.candidates[i]
        remaining_count += not work.gain_bounds[i] < threshold
    return remaining_count


@jit_inline
def _load_terms(work: Workspace, node: Node) -> float:
    """Write each row's terms to `lane_values`, and the offset of its sum to `keys`.

    Return the largest squared outcome.
    """
    event = work.present_classes[0]
    mean = (work.class_sizes[event] if node.present_count else node.total) / node.size
    max_square = 0.0
    for i in range(node.length):
        outcome, count = work.amounts[i], 1.0
        if node.present_count:
            outcome, count = 1.0 * (work.labels[i] == event), work.amounts[i]
        deviation, terms = outcome - mean, offset_pointer(work.lane_values, i * _TERM_COUNT)
        terms[0], terms[1], terms[2] = count, count * deviation, count * deviation * deviation
        work.keys[i] = _POSITIVE_SUM + (_NEGATIVE_SUM - _POSITIVE_SUM) * (deviation < 0)
        max_square = maximum(max_square, outcome * outcome)
    return max_square


@jit_inline
def _fill_buckets(
    table: TrainingTable, work: Workspace, node: Node, feature: int, shift: int, lane: int
) -> None:
    ranks = offset_pointer(table.ranks, feature * table.row_count)
    rows = offset_pointer(work.rows, node.start)
    for i in range(node.length):
        bucket = offset_pointer(work.buckets, (ranks[rows[i]] >> shift) * BUCKET_SIZE + lane)
        terms = offset_pointer(work.lane_values, i * _TERM_COUNT)
        bucket[_COUNT] += terms[0]
        bucket[work.keys[i]] += terms[1]
        bucket[_SQUARES] += terms[2]


@jit_inline
def _drain_vector(work: Workspace, offset: int) -> Vector:
    values = load(work.buckets, offset)
    store(work.buckets, offset, broadcast(0.0))
    return values


@jit_inline
def _scan_buckets(work: Workspace, size: float, bucket_count: int) -> tuple[Vector, Vector]:
    """Return each lane's best gain between buckets and its bound, and zero the buckets.

    A split's gain is the squared sum of its left child, times the sum of the children's reciprocal
    sizes. Inside a bucket, it is at most that of the most extreme sum with the largest factor. Near
    either end, the gain of predicting each of the bucket's rows exactly is a tighter bound.
    """
    gains = bounds = left_sizes = left_sums = left_gains = broadcast(0.0)
    ones, factors = broadcast(1.0), broadcast(size / (size - 1))
    for offset in range(0, bucket_count * BUCKET_SIZE, BUCKET_SIZE):
        negative_sums = _drain_vector(work, offset + _NEGATIVE_SUM)
        lowest = left_sums + negative_sums
        highest = left_sums + _drain_vector(work, offset + _POSITIVE_SUM)
        left_sums = highest + negative_sums
        left_sizes = left_sizes + _drain_vector(work, offset + _COUNT)
        clipped_sizes = minimum(maximum(left_sizes, ones), broadcast(size - 1))
        left_factors = ones / clipped_sizes
        right_factors = ones / (broadcast(size) - clipped_sizes)
        previous_factors, factors = factors, left_factors + right_factors
        squares = left_sums * left_sums
        extreme = maximum(lowest * lowest, highest * highest) * maximum(previous_factors, factors)
        exact = left_gains + _drain_vector(work, offset + _SQUARES) + squares * right_factors
        gains, bounds = maximum(gains, squares * factors), maximum(bounds, minimum(extreme, exact))
        left_gains = squares * left_factors
    return gains, bounds
