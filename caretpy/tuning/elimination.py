"""The statistical tests by which a race eliminates candidates (Kuhn 2014, arXiv:1405.6974).

Each takes `gains`, with a row for each resample and a column for each candidate: the metric, signed
so that larger is better, and NaN where it is missing. The earlier column wins a tie.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.rcompat.sums import compute_column_means, compute_column_moments, compute_mean
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.memory import require_memory

type Mask = NDArray[np.bool_]

_EPSILON = float(np.finfo(float).eps)
_EQUIVALENT_EFFECT_SIZE = 0.001
_MAX_CORRELATION_LOGIT = 20.0
_SLOPE_STEP, _STATIONARY_SLOPE = 1e-4, 1e-6
_MIN_WINLESS_RESAMPLES = 5  # after this many, a candidate with no win is eliminated
_DIVERGED_STANDARD_ERROR = 100.0
_GLM_MAX_ITERATIONS, _GLM_TOLERANCE, _GLM_MAX_LOGIT = 25, 1e-8, 30.0


class Verdict(NamedTuple):
    """Which candidates stay in the race, and whether caret's test raises an error instead."""

    is_kept: Mask
    fails_in_caret: bool = False


def drop_equivalent(gains: FloatArray, is_old_caret: bool) -> Mask:
    """Keep the better of any two candidates whose difference is constant, or zero on average.

    caret up to 7.0-1 permutes both the lower triangle of the comparisons and the result.
    """
    count = gains.shape[1]
    require_memory(
        3 * 8 * count**2, f"Comparing {count:,} candidates in pairs", "Use a smaller grid."
    )
    effect_sizes = np.empty((count, count))
    for index in range(count):
        means, variances, _ = compute_column_moments(
            np.subtract(gains[:, [index]], gains, order="C")
        )
        deviations = np.sqrt(variances)
        is_constant = deviations < np.sqrt(_EPSILON)
        effect_sizes[index] = np.abs(means) / np.where(is_constant, np.inf, deviations)
    np.fill_diagonal(effect_sizes, np.nan)
    if is_old_caret:
        transposed = effect_sizes.T
        transposed[np.triu_indices(count, 1)] = transposed[np.tril_indices(count, -1)]
    order = np.argsort(-compute_mean(effect_sizes), kind="stable")
    means, is_kept = compute_column_means(gains)[order], np.ones(count, bool)
    is_equivalent = np.triu((effect_sizes < _EQUIVALENT_EFFECT_SIZE)[np.ix_(order, order)])
    for first, second in np.argwhere(is_equivalent).tolist():
        if is_kept[first] and is_kept[second]:
            is_kept[first if means[first] < means[second] else second] = False
    return is_kept[np.argsort(order[order] if is_old_caret else order)]


def run_gls_test(gains: FloatArray, repeat_counts: IntArray, alpha: float) -> Verdict:
    """Keep the candidates whose deficit from the best is not significant in a one-sided test.

    The deficits on one resample are equally correlated, as in nlme's ``gls`` with ``corCompSymm``.
    Two candidates get a paired t-test. Each row counts `repeat_counts` times.
    """
    from scipy.special import stdtrit

    is_kept = ~np.isnan(gains).all(axis=0)
    if is_kept.sum() < 2:
        return Verdict(is_kept if is_kept.any() else ~is_kept, True)
    best_index = _find_best(gains.repeat(repeat_counts, axis=0))
    others = np.setdiff1d(is_kept.nonzero()[0], best_index)
    with np.errstate(invalid="ignore"):
        deficits = gains[:, [best_index]] - gains[:, others]
    weights = ~np.isnan(deficits) * repeat_counts[:, None] ** 2  # caret joins the rows in pairs
    is_pair, is_compared = len(others) == 1, weights.any(axis=0)
    degrees_of_freedom = weights.sum() - is_compared.sum()
    if degrees_of_freedom < 1 or np.isinf(deficits).any():
        return Verdict(is_kept, is_pair)
    if not is_pair and is_compared.sum() < 2:
        return Verdict(is_kept)
    rows = weights.any(axis=1)
    deficits, weights = np.nan_to_num(deficits[rows][:, is_compared]), weights[rows][:, is_compared]
    means = (weights * deficits).sum(axis=0) / weights.sum(axis=0)
    residuals = deficits - means
    squares = (weights * residuals**2).sum()
    if is_pair:
        errors = np.sqrt([squares / degrees_of_freedom / weights.sum()])
        if errors[0] < 10 * _EPSILON * abs(means[0]):
            return Verdict(is_kept, True)
    elif squares <= _EPSILON * (weights * deficits**2).sum():  # nlme rejects an exact fit
        return Verdict(is_kept)
    elif (weights == weights[0, 0]).all() and weights[0, 0] == 1:
        errors = _compute_balanced_errors(residuals)
    else:
        means, errors = _fit_unbalanced_gls(deficits, weights)
    with np.errstate(invalid="ignore"):
        lower_limits = means + stdtrit(degrees_of_freedom, alpha) * errors
    is_kept[others] = False
    is_kept[others[is_compared]] = (lower_limits <= 0) & (errors > 0)  # a copy of the best goes
    return Verdict(is_kept)


def _find_best(gains: FloatArray) -> int:
    return int(np.nanargmax(compute_mean(gains)))


def _compute_balanced_errors(residuals: FloatArray) -> FloatArray:
    """Return the standard errors of the column means, by restricted maximum likelihood.

    The variance estimate is the pooled one, unless the residuals are equal within each row, or sum
    to zero in each. The correlation is then at a bound, where the estimate is smaller.
    """
    row_count, column_count = residuals.shape
    row_means = residuals.mean(axis=1, keepdims=True)
    between, within = column_count * (row_means**2).sum(), ((residuals - row_means) ** 2).sum()
    variance = (between + within) / (column_count * (row_count - 1))
    if within < _EPSILON * between:
        variance /= column_count
    elif between < _EPSILON * within:
        variance *= 1 - 1 / column_count
    return np.full(column_count, np.sqrt(variance / row_count))


def _fit_unbalanced_gls(values: FloatArray, weights: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the column effects and their standard errors, by restricted maximum likelihood.

    Each cell of `values` is observed `weights` times. The inverse of a row's correlation matrix
    scales its mean by one number and the deviations from its mean by another.
    """
    sizes = weights.sum(axis=1)
    shares, degrees_of_freedom = weights / sizes[:, None], sizes.sum() - values.shape[1]
    row_means = (shares * values).sum(axis=1)
    within_matrix = np.diag(weights.sum(axis=0)) - weights.T @ shares
    within_vector = (weights * (values - row_means[:, None])).sum(axis=0)
    min_correlation = -1 / max(int(sizes.max()) - 1, 1)

    def fit_at(logit: float) -> tuple[float, FloatArray, FloatArray]:
        within_scale = (1 - min_correlation) / (1 + np.exp(logit))
        between_scales = sizes - (sizes - 1) * within_scale
        scaled_weights = weights.T / between_scales
        information = within_matrix / within_scale + scaled_weights @ shares
        inverse = np.linalg.inv(information)
        effects = inverse @ (within_vector / within_scale + scaled_weights @ row_means)
        residual_means = row_means - shares @ effects
        squares = (weights * (values - effects - residual_means[:, None]) ** 2).sum() / within_scale
        squares += (sizes * residual_means**2 / between_scales).sum()
        log_determinant = (np.log(between_scales) + (sizes - 1) * np.log(within_scale)).sum()
        deviance = degrees_of_freedom * np.log(squares) + log_determinant
        errors = np.sqrt(np.diag(inverse) * squares / degrees_of_freedom)
        return deviance + np.linalg.slogdet(information)[1], effects, errors

    return fit_at(_find_nearest_minimum(lambda x: fit_at(x)[0], np.log(-min_correlation)))[1:]


def _find_nearest_minimum(deviance: Callable[[float], float], start: float) -> float:
    """Descend from the logit `start`, as nlme does from no correlation: there may be two minima."""
    from scipy.optimize import minimize_scalar

    slope = (deviance(start + _SLOPE_STEP) - deviance(start - _SLOPE_STEP)) / (2 * _SLOPE_STEP)
    if abs(slope) < _STATIONARY_SLOPE:  # nlme stays at any stationary point, which ties can make
        return start
    step = 1.0 if slope < 0 else -1.0
    previous = current = start
    while abs(current) < _MAX_CORRELATION_LOGIT and deviance(current + step) < deviance(current):
        previous, current = current, current + step
    bounds = sorted([previous, current + step])
    return minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-7}).x


def run_bradley_terry_test(
    gains: FloatArray, alpha: float, maximize: bool, is_old_caret: bool
) -> Verdict:
    """Keep the candidates whose ability, from pairwise wins, is not significantly below the best's.

    The conventions are caret's. If the metric is minimised, a tie is worth one and a half wins, and
    of the diverged abilities it is the positive ones that are eliminated. Of two candidates, only
    the better is kept.
    """
    is_present = ~np.isnan(gains)
    is_kept, counts = is_present.any(axis=0), is_present.sum(axis=1)
    if not is_kept.any():
        return Verdict(~is_kept, True)
    wins = np.zeros((len(is_kept), len(is_kept)))
    for row in gains:
        wins += (row[:, None] > row) + (0.5 if maximize else 1.5) * (row[:, None] == row)
    np.fill_diagonal(wins, 0)
    if np.count_nonzero(counts) >= _MIN_WINLESS_RESAMPLES and not is_old_caret:
        is_kept &= wins.sum(axis=1) >= 1
    best_index = _find_best(gains)
    fails_in_caret = bool((counts == 1).any() or is_kept.sum() < 2 or not is_kept[best_index])
    is_kept[best_index] = False
    others = is_kept.nonzero()[0]
    is_kept[best_index] = True
    if len(others) < 2:
        is_kept[others] = False
        return Verdict(is_kept, fails_in_caret)
    players = np.append(best_index, others)
    try:
        abilities, errors = _fit_abilities(wins[np.ix_(players, players)])
    except np.linalg.LinAlgError:  # missing scores leave some candidates with no comparison
        return Verdict(is_kept, fails_in_caret)
    quantile = -NormalDist().inv_cdf(alpha) if alpha < 1 else -np.inf
    is_dominated = (errors > _DIVERGED_STANDARD_ERROR) & (abilities * (1 if maximize else -1) <= 0)
    is_kept[others] = (abilities + quantile * errors >= 0) & ~is_dominated
    return Verdict(is_kept, fails_in_caret)


def _fit_abilities(wins: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each ability relative to the first, and its standard error.

    The iterations are those of R's ``glm``, as they set the standard error of an ability that
    diverges. The normal equations are a weighted graph Laplacian, so no design matrix is built.
    """
    from scipy.special import expit, xlogy

    totals = wins + wins.T
    shares = wins / np.where(totals > 0, totals, 1)
    saturated = xlogy(wins, shares).sum()
    logits = np.log((wins + 0.5) / (wins.T + 0.5))
    abilities, deviance = np.zeros(len(wins)), np.inf
    for iteration in range(_GLM_MAX_ITERATIONS + 1):
        is_extreme = np.abs(logits) > _GLM_MAX_LOGIT
        fitted = expit(np.where(is_extreme, -np.log(_EPSILON) * np.sign(logits), logits))
        previous, deviance = deviance, 2 * (saturated - (wins * np.log(fitted)).sum())
        has_converged = abs(deviance - previous) / (abs(deviance) + 0.1) < _GLM_TOLERANCE
        if has_converged or iteration == _GLM_MAX_ITERATIONS:
            break
        weights = totals * fitted * fitted.T
        laplacian = (np.diag(weights.sum(axis=1)) - weights)[1:, 1:]
        working_sums = (weights * logits + wins * fitted.T - wins.T * fitted).sum(axis=1)
        abilities[1:] = np.linalg.solve(laplacian, working_sums[1:])
        logits = abilities[:, None] - abilities
    return abilities[1:], np.sqrt(np.abs(np.diag(np.linalg.inv(laplacian))))
