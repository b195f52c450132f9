"""The best threshold of a numeric feature.

No node sorts its rows: their weights are added into presorted cells. Every cut is then scored
approximately, and only those that may be the best are scored with C50's arithmetic.
"""

import math

from numpy import float64

from caretpy.methods.c50.kernels.entropy import (
    approximate_terms,
    compute_information,
    log2,
    to_single,
)
from caretpy.methods.c50.kernels.layout import SplitBuffers, Table, ThresholdBuffers
from caretpy.numerics.pointers import Pointer, find_lowest_bit
from caretpy.runtime.jit import jit_inline, jit_internal

TERM_BLOCK = 32  # the vectorized loop's step
_DENSE_CELLS_PER_ROW = 4
_MAX_SIDE_WEIGHT = 25.0
_RELATIVE_TOLERANCE = 1e-6  # bounds the error in the difference of two approximate scores


@jit_inline
def _collect_cells(
    table: Table, work: ThresholdBuffers, feature: int, rows: Pointer, weights: Pointer,
    start: int, stop: int,
) -> int:  # fmt: skip
    """Add the rows' weights into cells, list the occupied cells in order, and return the count."""
    offset, cell_count, count = feature * table.row_count, table.cell_counts[feature], 0
    if cell_count <= _DENSE_CELLS_PER_ROW * (stop - start):
        for i in range(start, stop):
            work.cell_weights[table.cells[offset + rows[i]]] += weights[i]
        for cell in range(cell_count):
            work.entry_cells[count] = cell
            count += work.cell_weights[cell] != 0
        return count
    for i in range(start, stop):
        cell = table.cells[offset + rows[i]]
        work.cell_weights[cell] += weights[i]
        work.cell_bitmap[cell >> 6] |= 1 << (cell & 63)
        work.word_bitmap[cell >> 12] |= 1 << (cell >> 6 & 63)
    for block in range((cell_count >> 12) + 1):
        words = work.word_bitmap[block]
        work.word_bitmap[block] = 0
        while words:
            word_index = 64 * block + find_lowest_bit(words)
            words &= words - 1
            word = work.cell_bitmap[word_index]
            work.cell_bitmap[word_index] = 0
            while word:
                work.entry_cells[count] = 64 * word_index + find_lowest_bit(word)
                word &= word - 1
                count += 1
    return count


@jit_inline
def _score_cuts(
    table: Table, work: ThresholdBuffers, feature: int, count: int, known_weight: float,
    min_side_weight: float,
) -> tuple[int, float, float]:  # fmt: skip
    """Approximate the information that remains after a cut behind each entry; inf if invalid.

    Return the number of valid cuts, the lowest score, and the information before any cut.
    An entry changes only its own class, so it needs four terms whatever the number of classes.
    """
    offset, terms, cumulative = feature * table.row_count, work.terms, 0.0
    for label in range(table.class_count):
        work.below[label] = 0.0
        terms[4 * count + 1 + label] = work.known[label]
    terms[4 * count] = known_weight
    for i in range(count):
        cell = work.entry_cells[i]
        weight, label = work.cell_weights[cell], table.cell_classes[offset + cell]
        work.cell_weights[cell] = 0.0
        below = work.below[label] + weight
        work.below[label] = below
        cumulative += weight
        work.entry_values[i] = table.cell_values[offset + cell]
        work.entry_classes[i] = label
        work.entry_weights[i] = weight
        work.cumulative_weights[i] = cumulative
        terms[4 * i] = below
        terms[4 * i + 1] = work.known[label] - below
        terms[4 * i + 2] = cumulative
        terms[4 * i + 3] = known_weight - cumulative
    approximate_terms(terms, (4 * count + table.class_count + TERM_BLOCK) & -TERM_BLOCK)

    class_terms, class_term_sum = work.above, 0.0
    for label in range(table.class_count):
        class_terms[label] = terms[4 * count + 1 + label]
        class_term_sum += class_terms[label]
    information = terms[4 * count] - class_term_sum
    cut_count, lowest = 0, math.inf
    low, high = min_side_weight - 1e-5, known_weight - min_side_weight + 1e-11
    for i in range(count - 1):
        label, cumulative = work.entry_classes[i], work.cumulative_weights[i]
        term = float64(terms[4 * i] + terms[4 * i + 1])
        class_term_sum += term - class_terms[label]
        class_terms[label] = term
        is_distinct = work.entry_values[i] < work.entry_values[i + 1]
        is_valid = is_distinct & (cumulative >= low) & (cumulative <= high)
        score = (terms[4 * i + 2] + terms[4 * i + 3]) - class_term_sum
        score = score if is_valid else math.inf
        work.scores[i] = score
        lowest = score if score < lowest else lowest
        cut_count += is_valid
    work.scores[count - 1] = math.inf
    return cut_count, lowest, information


@jit_internal
def _compute_cut_cost(values: Pointer, count: int, index: int, cut_count: int) -> float:
    """Return the bits that identify a cut: by its rank, or by its gap if that takes fewer."""
    gaps_in_range = (values[count - 1] - values[0]) / (values[index + 1] - values[index])
    return log2(min(float64(gaps_in_range), float64(cut_count)))


@jit_inline
def _find_best_cut(
    work: ThresholdBuffers, class_count: int, stop: int, score_limit: float
) -> tuple[int, float]:
    """Score the cuts within `score_limit` exactly. Return the first best, and its score."""
    for label in range(class_count):
        work.below[label] = 0.0
        work.above[label] = work.known[label]
    best, lowest = -1, math.inf
    for i in range(stop):
        label = work.entry_classes[i]
        work.below[label] += work.entry_weights[i]
        work.above[label] -= work.entry_weights[i]
        if work.scores[i] > score_limit:
            continue
        # Entropy is concave within a run of one class, so only rounding could favour this cut.
        is_in_run = i > 0 and label == work.entry_classes[i + 1]
        if is_in_run and work.scores[i - 1] + work.scores[i + 1] < math.inf:
            continue
        score = compute_information(work.below, 0, class_count)
        score += compute_information(work.above, 0, class_count)
        if score < lowest:
            best, lowest = i, score
    return best, lowest


@jit_internal
def find_threshold(
    table: Table, work: ThresholdBuffers, splits: SplitBuffers, feature: int, rows: Pointer,
    start: int, stop: int, entropy: float, min_weight: float,
) -> None:  # fmt: skip
    """Store the feature's best cut in `splits`, if its gain exceeds the cost of identifying it."""
    count = _collect_cells(table, work, feature, rows, splits.row_weights, start, stop)
    offset, total_weight, missing_weight = feature * table.row_count, 0.0, 0.0
    for label in range(table.class_count):
        work.known[label] = splits.class_totals[label]
        total_weight += splits.class_totals[label]
    while count and math.isnan(table.cell_values[offset + work.entry_cells[count - 1]]):
        count -= 1
        cell = work.entry_cells[count]
        work.known[table.cell_classes[offset + cell]] -= work.cell_weights[cell]
        missing_weight += work.cell_weights[cell]
        work.cell_weights[cell] = 0.0
    if not count:
        return
    known_weight = total_weight - missing_weight
    min_side_weight = max(min(0.1 * known_weight / table.class_count, _MAX_SIDE_WEIGHT), min_weight)
    cut_count, lowest, information = _score_cuts(
        table, work, feature, count, known_weight, min_side_weight
    )
    if not cut_count or known_weight < 2 * min_weight:
        return

    tolerance = _RELATIVE_TOLERANCE * (abs(work.terms[4 * count]) + 6 * known_weight)
    candidate_stop, may_gain = 0, False
    for i in range(count - 1):
        if work.scores[i] <= lowest + tolerance:
            candidate_stop = i + 1
            if not may_gain:
                cost = _compute_cut_cost(work.entry_values, count, i, cut_count)
                may_gain = information - work.scores[i] + 2 * tolerance > cost
    if not may_gain:
        return
    best, lowest = _find_best_cut(work, table.class_count, candidate_stop, lowest + tolerance)
    if best < 0:
        return

    if missing_weight > 0:
        entropy = compute_information(work.known, 0, table.class_count) / known_weight
    missing_rate = 1 - known_weight / total_weight
    gain = (1 - missing_rate) * (entropy - lowest / known_weight)
    gain -= _compute_cut_cost(work.entry_values, count, best, cut_count) / total_weight
    split_information, below_weight = 0.0, work.cumulative_weights[best]
    for weight in (missing_weight, below_weight, known_weight - below_weight):
        split_information -= weight * log2(weight / total_weight)
    low, high = work.entry_values[best], work.entry_values[best + 1]
    midpoint = to_single(0.5 * (low + high))
    splits.gains[feature] = gain
    splits.split_entropies[feature] = split_information / total_weight
    splits.cuts[feature] = low if midpoint >= high else midpoint
    splits.branch_counts[feature] = 3
