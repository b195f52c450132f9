"""The "maxstat" rule: maximally selected rank statistics, with a test of significance."""

import math

from caretpy.methods.ranger.kernels.histograms import get_bin_value, sum_by_rank
from caretpy.methods.ranger.kernels.layout import (
    NO_SPLIT,
    GrowthSettings,
    Node,
    Split,
    TrainingTable,
    Workspace,
)
from caretpy.runtime.jit import jit_inline, jit_internal


@jit_internal
def find_maxstat_split(
    table: TrainingTable, settings: GrowthSettings, work: Workspace, node: Node
) -> Split:
    """Return the split with the smallest p-value, if Benjamini-Hochberg rejects at `alpha`."""
    squares = _rank_outcomes(table, work, node)
    best, test_count = Split(NO_SPLIT, 0, 0.0, False), 0
    for i in range(settings.mtry + settings.forced_count):
        feature = work.candidates[i] + 0
        bin_count = sum_by_rank(table, work, node, feature, work.rank_scores)
        statistic, index = _maximize_statistic(work, node.size, bin_count, squares, settings)
        if index < 0:
            continue
        p_value = min(
            _approximate_brownian_p_value(statistic, settings.minprop),
            _approximate_bonferroni_p_value(statistic, work, node.size, bin_count),
        )
        if not test_count or p_value < work.p_values[0]:
            lower = get_bin_value(table, work, feature, index)
            upper = get_bin_value(table, work, feature, index + 1)
            best = Split(statistic, feature, (lower + upper) / 2, False)
        j = test_count
        while j and work.p_values[j - 1] > p_value:
            work.p_values[j] = work.p_values[j - 1]
            j -= 1
        work.p_values[j] = p_value
        test_count += 1
    for i in range(test_count):
        if test_count / (i + 1) * work.p_values[i] <= settings.alpha:
            return best
    return Split(NO_SPLIT, 0, 0.0, False)


@jit_inline
def _rank_outcomes(table: TrainingTable, work: Workspace, node: Node) -> float:
    """Write the outcome's midranks to `rank_scores`, and return their centred sum of squares."""
    bin_count, smaller_count = sum_by_rank(table, work, node, table.feature_count, work.amounts), 0
    for index in range(bin_count):
        rank = work.sorted_ranks[index]
        work.bin_sums[rank] = smaller_count + (work.bins[rank] + 1) / 2
        smaller_count += work.bins[rank]
    squares = 0.0
    for i in range(node.length):
        work.rank_scores[i] = work.bin_sums[work.keys[i]]
        deviation = work.rank_scores[i] - (node.size + 1) / 2
        squares += deviation * deviation
    for index in range(bin_count):
        work.bins[work.sorted_ranks[index]], work.bin_sums[work.sorted_ranks[index]] = 0, 0.0
    return squares


@jit_inline
def _maximize_statistic(
    work: Workspace, size: int, bin_count: int, squares: float, settings: GrowthSettings
) -> tuple[float, int]:
    """Return the largest statistic and its last left bin. `links` gets the cumulative sizes."""
    min_left, max_left = int(size * settings.minprop), int(size * (1 - settings.minprop))
    best_statistic, best_index, left_size, left_sum = NO_SPLIT, -1, 0, 0.0
    for index in range(bin_count):
        rank = work.sorted_ranks[index]
        left_size += work.bins[rank]
        left_sum += work.bin_sums[rank]
        work.bins[rank], work.bin_sums[rank], work.links[index] = 0, 0.0, left_size
        if min_left <= left_size <= max_left and left_size < size:
            expected = left_size / size * (size * (size + 1) / 2)
            variance = left_size * (size - left_size) / (size * (size - 1)) * squares
            statistic = abs((left_sum - expected) / math.sqrt(variance))
            if statistic > best_statistic:
                best_statistic, best_index = statistic, index
    return best_statistic, best_index


@jit_inline
def _approximate_brownian_p_value(statistic: float, minprop: float) -> float:
    """Return the approximation of Lausen and Schumacher (1992)."""
    if statistic < 1:
        return 1.0
    maxprop = 1 - minprop
    log_odds_ratio = math.log(maxprop * maxprop / ((1 - maxprop) * minprop))
    density = math.exp(-0.5 * statistic * statistic) / math.sqrt(2 * math.pi)
    p_value = 4 * density / statistic + density * (statistic - 1 / statistic) * log_odds_ratio
    return p_value if p_value > 0 else 0.0


@jit_inline
def _approximate_bonferroni_p_value(
    statistic: float, work: Workspace, size: int, bin_count: int
) -> float:
    """Return the improved Bonferroni bound of Lausen, Sauerbrei and Schumacher (1994)."""
    square, correction = statistic * statistic, 0.0
    scale = 1 / math.pi * math.exp(-square / 2)
    for index in range(bin_count - 1):
        left, next_left = float(work.links[index]), float(work.links[index + 1])
        t = math.sqrt(1 - left * (size - next_left) / ((size - left) * next_left))
        correction += scale * (t - (square / 4 - 1) * (t * t * t) / 6)
    return 2 * (1 - 0.5 * (1 + math.erf(statistic / math.sqrt(2.0)))) + correction
