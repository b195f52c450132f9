"""The "gini", "hellinger" and "variance" rules, which score each candidate's every threshold."""

import math

from caretpy.methods.ranger.kernels.histograms import get_bin_value, link_by_rank, sum_by_rank
from caretpy.methods.ranger.kernels.layout import (
    HELLINGER,
    NO_SPLIT,
    GrowthSettings,
    Node,
    Split,
    TrainingTable,
    Workspace,
)
from caretpy.methods.ranger.kernels.subsets import search_all_subsets
from caretpy.numerics.pointers import Pointer
from caretpy.runtime.jit import jit_inline, jit_internal

_DENSE_NODE_RATIO = 0.02  # ranger changes algorithm at this ratio of draws to distinct values


@jit_inline
def find_exhaustive_split(
    table: TrainingTable,
    settings: GrowthSettings,
    work: Workspace,
    node: Node,
    candidate_count: int,
) -> Split:
    """Return the first split with the largest score."""
    best = Split(NO_SPLIT, 0, 0.0, False)
    for i in range(candidate_count):
        feature = work.candidates[i] + 0
        if table.is_unordered[feature]:
            score, mask = search_all_subsets(table, settings, work, node, feature)
            if score > best.score:
                best = Split(score, feature, mask, False)
            continue
        if table.class_count:
            score, index, goes_right = _scan_gini(table, settings, work, node, feature, best.score)
        else:
            score, index, goes_right = _scan_variance(
                table, settings, work, node, feature, best.score
            )
        if index >= 0:
            lower = get_bin_value(table, work, feature, index)
            upper = get_bin_value(table, work, feature, index + 1)
            midpoint = (lower + upper) / 2
            best = Split(score, feature, lower if midpoint == upper else midpoint, goes_right)
    return best


@jit_inline
def _scan_variance(
    table: TrainingTable,
    settings: GrowthSettings,
    work: Workspace,
    node: Node,
    feature: int,
    best_score: float,
) -> tuple[float, int, bool]:
    """Return the score, last left bin and side for NaN of a split above `best_score`, or bin -1."""
    bin_count = sum_by_rank(table, work, node, feature, work.amounts)
    last_rank, missing_size, missing_sum = work.sorted_ranks[bin_count - 1], 0, 0.0
    excluded_sum = 0.0
    if math.isnan(get_bin_value(table, work, feature, bin_count - 1)):
        missing_size, missing_sum = work.bins[last_rank], work.bin_sums[last_rank]
        work.bins[last_rank], work.bin_sums[last_rank] = 0, 0.0
        bin_count -= 1
        # In a dense node, ranger 0.18.0 leaves the rows with NaN in the right child's sum.
        if node.size / table.distinct_counts[feature] < _DENSE_NODE_RATIO:
            excluded_sum = missing_sum
    best_index, goes_right, left_size, left_sum = -1, False, 0, 0.0
    for index in range(bin_count):
        rank = work.sorted_ranks[index]
        left_size += work.bins[rank]
        left_sum += work.bin_sums[rank]
        work.bins[rank], work.bin_sums[rank] = 0, 0.0
        right_size, right_sum = node.size - missing_size - left_size, node.total - left_sum
        if min(left_size, right_size) < settings.min_bucket:
            continue
        if not missing_size:
            score = left_sum * left_sum / left_size + right_sum * right_sum / right_size
            if score > best_score:
                best_score, best_index = score, index
            continue
        right_sum -= excluded_sum
        joined_left, joined_right = left_sum + missing_sum, right_sum + missing_sum
        if_left = joined_left * joined_left / (left_size + missing_size)
        if_left += right_sum * right_sum / right_size
        if_right = joined_right * joined_right / (right_size + missing_size)
        if_right += left_sum * left_sum / left_size
        if max(if_left, if_right) > best_score:
            best_score, best_index, goes_right = max(if_left, if_right), index, if_right > if_left
    return best_score, best_index, goes_right


@jit_inline
def _scan_gini(
    table: TrainingTable,
    settings: GrowthSettings,
    work: Workspace,
    node: Node,
    feature: int,
    best_score: float,
) -> tuple[float, int, bool]:
    """Like `_scan_variance`. The sums of squared class sizes are updated in O(1) per row."""
    bin_count = link_by_rank(table, work, node, feature)
    for i in range(node.present_count):
        work.side_sizes[work.present_classes[i]] = 0
    has_missing = math.isnan(get_bin_value(table, work, feature, bin_count - 1))
    is_general = has_missing or settings.has_class_weights or settings.min_bucket > 1
    if is_general or settings.split_rule == HELLINGER:
        return _scan_general_gini(settings, work, node, bin_count, has_missing, best_score)
    best_index, left_size, left_squares, cross_products = -1, 0, 0, 0
    for index in range(bin_count - 1):
        rank = work.sorted_ranks[index]
        link, work.bins[rank] = work.bins[rank], 0
        while True:
            label, count = work.labels[link - 1], work.multiplicities[link - 1]
            previous_size = work.side_sizes[label]
            work.side_sizes[label] = previous_size + count
            left_squares += count * (2 * previous_size + count)
            cross_products += count * work.class_sizes[label]
            left_size += count
            link = work.links[link - 1]
            if not link:
                break
        right_squares = node.total + (left_squares - 2 * cross_products)
        score = left_squares / left_size + right_squares / (node.size - left_size)
        if score > best_score:
            best_score, best_index = score, index
    work.bins[work.sorted_ranks[bin_count - 1]] = 0
    return best_score, best_index, False


@jit_internal
def _drain_bin(work: Workspace, index: int, class_sizes: Pointer) -> int:
    """Empty the occupied bin number `index` into `class_sizes`, and return its size."""
    rank, size = work.sorted_ranks[index], 0
    link, work.bins[rank] = work.bins[rank], 0
    while link:
        class_sizes[work.labels[link - 1]] += work.multiplicities[link - 1]
        size += work.multiplicities[link - 1]
        link = work.links[link - 1]
    return size


@jit_inline
def _compute_hellinger_distance(work: Workspace) -> float:
    """Return the distance between the two classes' distributions over the two children."""
    first, second = work.present_classes[0], work.present_classes[1]
    first_rate = (work.class_sizes[first] - work.side_sizes[first]) / work.class_sizes[first]
    second_rate = (work.class_sizes[second] - work.side_sizes[second]) / work.class_sizes[second]
    right = math.sqrt(first_rate) - math.sqrt(second_rate)
    left = math.sqrt(1 - first_rate) - math.sqrt(1 - second_rate)
    return math.sqrt(right * right + left * left)


@jit_internal
def _scan_general_gini(
    settings: GrowthSettings,
    work: Workspace,
    node: Node,
    bin_count: int,
    has_missing: bool,
    best_score: float,
) -> tuple[float, int, bool]:
    """Scan with class weights, NaN, `min_bucket` or "hellinger", which need every class size."""
    for i in range(node.present_count):
        work.missing_sizes[work.present_classes[i]] = 0
    missing_size = _drain_bin(work, bin_count - 1, work.missing_sizes) if has_missing else 0
    best_index, goes_right, left_size = -1, False, 0
    for index in range(bin_count - has_missing):
        left_size += _drain_bin(work, index, work.side_sizes)
        right_size = node.size - missing_size - left_size
        if min(left_size, right_size) < settings.min_bucket:
            for i in range(node.present_count):  # ranger omits a skipped bin from the class sizes
                work.side_sizes[work.present_classes[i]] = 0
            continue
        if settings.split_rule == HELLINGER:
            score = _compute_hellinger_distance(work)
            if score > best_score:
                best_score, best_index = score, index
            continue
        left_squares = right_squares = joined_left = joined_right = 0.0
        for i in range(node.present_count):
            label = work.present_classes[i]
            weight, missing = settings.class_weights[label], work.missing_sizes[label]
            left = work.side_sizes[label]
            right = work.class_sizes[label] - missing - left
            left_squares += weight * left * left
            right_squares += weight * right * right
            joined_left += weight * (left + missing) * (left + missing)
            joined_right += weight * (right + missing) * (right + missing)
        if_left = joined_left / (left_size + missing_size) + right_squares / right_size
        if_right = joined_right / (right_size + missing_size) + left_squares / left_size
        if max(if_left, if_right) > best_score:
            best_score, best_index, goes_right = max(if_left, if_right), index, if_right > if_left
    return best_score, best_index, goes_right
