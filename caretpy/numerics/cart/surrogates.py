"""Surrogate splits, which approximate the primary split for rows that lack its value.

`row_sides` holds each row's side under the primary split. A search returns the weight on which the
surrogate agrees with it, then the left and right weights of the rows whose surrogate value is
observed. The agreement is 0 unless each side has at least two rows.
"""

from caretpy.numerics.cart.factor_splits import clear_level_stats
from caretpy.numerics.cart.layout import (
    LEFT,
    MISSING_BIT,
    NEITHER,
    RANK_SHIFT,
    RIGHT,
    ROW_MASK,
    ScratchBuffers,
    Sides,
    TrainingData,
)
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal

_MIN_ADJUSTED_AGREEMENT = 1e-10


@jit_internal
def find_candidate_surrogates(
    data: TrainingData,
    scratch: ScratchBuffers,
    start: int,
    stop: int,
    primary_column: int,
    primary_weights: tuple[float, float],
    observed_only: bool,
) -> None:
    """Store each column's best surrogate, with a score of 0 unless it beats the majority rule.

    `primary_weights` are the left and right weights of the primary split. Agreement is a fraction
    of their sum or, if `observed_only`, of the weight of the rows whose surrogate value is
    observed.
    """
    for i in range(start, stop):
        row = data.sorted_entries[primary_column, i] & ROW_MASK
        scratch.left_right_weights[row, 0] = data.w[row] * (scratch.row_sides[row] == LEFT)
        scratch.left_right_weights[row, 1] = data.w[row] * (scratch.row_sides[row] == RIGHT)
    for column in range(len(data.sorted_entries)):
        entries, candidate = (
            data.sorted_entries[column, start:stop],
            scratch.candidate_splits[column],
        )
        scratch.split_scores[column] = 0.0
        if column == primary_column:
            continue
        if data.n_levels[column]:
            sides = scratch.candidate_sides[column, : data.n_levels[column]]
            agreement, left, right = _find_factor_surrogate(
                entries, data.w, scratch.row_sides, scratch.level_stats, sides
            )
            candidate.below_side = NEITHER
        else:
            agreement, left, right, low_row, high_row, candidate.below_side = (
                _find_numeric_surrogate(entries, scratch.left_right_weights)
            )
            candidate.threshold = (data.x[low_row, column] + data.x[high_row, column]) / 2
        if not observed_only:
            left, right = primary_weights
        majority_agreement = max(left, right) / (left + right)
        candidate.count, candidate.improve = 0, agreement / (left + right)
        candidate.adj = (candidate.improve - majority_agreement) / (1 - majority_agreement)
        if agreement > 0 and candidate.adj > _MIN_ADJUSTED_AGREEMENT:
            scratch.split_scores[column] = candidate.improve


@jit_internal
def _find_numeric_surrogate(
    entries: IntArray, left_right_weights: FloatArray
) -> tuple[float, float, float, int, int, int]:
    """Also return the two rows adjacent to the threshold, and the side of the lower values."""
    left = right = 0.0
    for i in range(len(entries)):
        entry = entries[len(entries) - 1 - i & ROW_MASK]
        if not entry & MISSING_BIT:
            left, right = (
                left + left_right_weights[entry & ROW_MASK, 0],
                right + left_right_weights[entry & ROW_MASK, 1],
            )
    first, last = _find_search_bounds(entries, left_right_weights)
    best_agreement, low_row, high_row, below_side = max(left, right), 0, 0, NEITHER
    left_above, right_above, left_below, right_below = left, right, 0.0, 0.0
    previous = entries[0]
    for i in range(last + 1):
        if entries[i] & MISSING_BIT:
            continue
        row = entries[i] & ROW_MASK
        reversed_agreement, direct_agreement = left_above + right_below, left_below + right_above
        if (
            max(reversed_agreement, direct_agreement) > best_agreement
            and i > first
            and (entries[i] ^ previous) >> RANK_SHIFT
        ):
            best_agreement, below_side = (
                (reversed_agreement, RIGHT)
                if reversed_agreement > best_agreement
                else (direct_agreement, LEFT)
            )
            low_row, high_row = previous & ROW_MASK, row
        left_above, left_below = (
            left_above - left_right_weights[row, 0],
            left_below + left_right_weights[row, 0],
        )
        right_above, right_below = (
            right_above - left_right_weights[row, 1],
            right_below + left_right_weights[row, 1],
        )
        previous = entries[i]
    return (
        (0.0 if below_side == NEITHER else best_agreement),
        left,
        right,
        low_row,
        high_row,
        below_side,
    )


@jit_internal
def _find_search_bounds(entries: IntArray, left_right_weights: FloatArray) -> tuple[int, int]:
    """Return the indices of the second and second-last observed entries with positive weight."""
    first, last, front_count, back_count = -1, len(entries), 0, 0
    while front_count < 2 and first + 1 < len(entries):
        first += 1
        front_count += _is_weighted_and_observed(entries[first], left_right_weights)
    while back_count < 2 and last > 0:
        last -= 1
        back_count += _is_weighted_and_observed(entries[last], left_right_weights)
    return first, last


@jit_internal
def _is_weighted_and_observed(entry: int, left_right_weights: FloatArray) -> bool:
    row = entry & ROW_MASK
    return not entry & MISSING_BIT and left_right_weights[row, 0] + left_right_weights[row, 1] > 0


@jit_internal
def _find_factor_surrogate(
    entries: IntArray, w: FloatArray, row_sides: Sides, level_stats: FloatArray, sides: Sides
) -> tuple[float, float, float]:
    """Assign each level to its majority side. rpart requires 2 agreeing and 2 disagreeing rows.

    A row of `level_stats` holds the level's left and right weights, then its left and right counts.
    """
    clear_level_stats(level_stats, len(sides))
    for i in range(len(entries)):
        row, level = entries[i] & ROW_MASK, entries[i] >> RANK_SHIFT
        if not entries[i] & MISSING_BIT and row_sides[row] != NEITHER:
            is_right = int(row_sides[row] == RIGHT)
            level_stats[level, is_right] += w[row]
            level_stats[level, 2 + is_right] += w[row] > 0
    left = right = agreement = n_agreeing = n_disagreeing = 0.0
    for level in range(len(sides)):
        left += level_stats[level, 0]
        right += level_stats[level, 1]
    for level in range(len(sides)):
        tied = level_stats[level, 0] == level_stats[level, 1]
        is_right = int(left <= right if tied else level_stats[level, 0] < level_stats[level, 1])
        is_observed = level_stats[level, 2] + level_stats[level, 3] > 0
        sides[level] = (RIGHT if is_right else LEFT) if is_observed else NEITHER
        agreement += level_stats[level, is_right]
        n_agreeing += level_stats[level, 2 + is_right]
        n_disagreeing += level_stats[level, 3 - is_right]
    return (agreement if min(n_agreeing, n_disagreeing) >= 2 else 0.0), left, right
