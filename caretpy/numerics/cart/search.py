"""Search for each column's best split of one node.

If no competitor splits are requested, columns whose gain bound cannot exceed the best gain are
skipped, and only the rest are searched with rpart's exact arithmetic.
"""

from caretpy.numerics.cart.bounds import compute_gain_bounds
from caretpy.numerics.cart.criteria import (
    compute_weighted_mean,
    emulate_read_past_end,
    filter_usable_entries,
    find_impurity_split,
    find_variance_split,
)
from caretpy.numerics.cart.factor_splits import find_impurity_subset, find_variance_subset
from caretpy.numerics.cart.layout import (
    NEITHER,
    RANK_SHIFT,
    ROW_MASK,
    ScratchBuffers,
    TrainingData,
    TreeParameters,
)
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.jit import jit_internal

_MIN_RELATIVE_GAIN = 1e-10  # relative to the largest gain so far in the tree


@jit_internal
def find_candidate_splits(
    data: TrainingData,
    scratch: ScratchBuffers,
    parameters: TreeParameters,
    start: int,
    stop: int,
    present_classes: IntArray,
    risk: float,
    max_gain: float,
) -> float:
    """Store each column's best split and score; return the tree's updated `max_gain`."""
    y, w, altered_prior_weights, split_scores = (
        data.y,
        data.w,
        data.altered_prior_weights,
        scratch.split_scores,
    )
    may_read_past_end = parameters.n_classes == 0 and parameters.minbucket == 0
    use_bounds = parameters.maxcompete == 0 and not parameters.information and not may_read_past_end
    first_column = (
        compute_gain_bounds(data, scratch, parameters, start, stop, present_classes)
        if use_bounds
        else 0
    )
    best_gain, n_columns = 0.0, len(split_scores)
    for offset in range(n_columns):
        column = first_column + offset - (n_columns if first_column + offset >= n_columns else 0)
        if use_bounds and split_scores[column] <= best_gain:
            split_scores[column] = 0.0
            continue
        entries, candidate = (
            data.sorted_entries[column, start:stop],
            scratch.candidate_splits[column],
        )
        if data.has_excluded_rows[column]:
            entries = scratch.entry_buffer[
                : filter_usable_entries(entries, w, scratch.entry_buffer)
            ]
        n_levels, gain, candidate.below_side = data.n_levels[column], 0.0, NEITHER
        is_past_end_read = may_read_past_end and emulate_read_past_end(
            entries, data.x[:, column], data.value_offsets[column], scratch.stale_values
        )
        if len(entries) and n_levels:
            sides = scratch.candidate_sides[column, :n_levels]
            if parameters.n_classes:
                gain = find_impurity_subset(
                    entries,
                    data.classes,
                    w,
                    altered_prior_weights,
                    present_classes,
                    parameters.minbucket,
                    parameters.information,
                    scratch.left,
                    scratch.right,
                    scratch.level_stats,
                    scratch.level_order,
                    scratch.level_sides,
                    sides,
                )
            else:
                gain = find_variance_subset(
                    entries,
                    y,
                    w,
                    parameters.minbucket,
                    scratch.level_stats,
                    scratch.level_order,
                    scratch.level_sides,
                    sides,
                )
        elif len(entries) and (entries[0] ^ entries[-1]) >> RANK_SHIFT:
            if parameters.n_classes:
                gain, split_index, candidate.below_side = find_impurity_split(
                    entries,
                    data.classes,
                    w,
                    altered_prior_weights,
                    present_classes,
                    parameters.minbucket,
                    parameters.information,
                    scratch.left,
                    scratch.right,
                )
            else:
                mean, weight = compute_weighted_mean(entries, y, w)
                gain, split_index, candidate.below_side = find_variance_split(
                    entries, y, w, mean, weight, parameters.minbucket, is_past_end_read
                )
            low_row, high_row = entries[split_index] & ROW_MASK, entries[split_index + 1] & ROW_MASK
            candidate.threshold = (data.x[low_row, column] + data.x[high_row, column]) / 2
        best_gain = gain if gain > best_gain else best_gain
        split_scores[column] = candidate.improve = gain if parameters.n_classes else gain / risk
        candidate.count, candidate.adj = len(entries), 0.0
    for column in range(n_columns):
        max_gain = split_scores[column] if split_scores[column] > max_gain else max_gain
        if not split_scores[column] > _MIN_RELATIVE_GAIN * max_gain:
            split_scores[column] = 0.0
    return max_gain
