"""The numeric encoding of predictors, and the training table that the kernels read."""

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.ranger.kernels.layout import PAYLOAD_BITS, TrainingTable
from caretpy.numerics.ranking import DenseRanks, compute_dense_ranks, make_column_batches
from caretpy.rcompat.sums import compute_mean, compute_sum
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray

MAX_PARTITION_LEVELS = 53  # a split's bitmask is stored in a float64

type LevelValues = dict[int, FloatArray]
"""For the index of each factor column, the number from 1 that represents each level."""


def encode_predictors(x: Predictors, level_values: LevelValues) -> FloatArray:
    """Return the values of `x`, with the factors' codes replaced by `level_values`."""
    if not level_values:
        return np.require(x.values, np.float64, ["C", "W"])
    values = np.array(x.values, order="C")
    for j, numbers in level_values.items():
        codes = np.nan_to_num(values[:, j], nan=len(numbers)).astype(np.int64)
        values[:, j] = np.append(numbers, np.nan)[codes]
    return values


def compute_level_values(x: Predictors, y: Outcome, factor_mode: str) -> LevelValues:
    """Number the levels of each factor as ``respect.unordered.factors = factor_mode`` does."""
    level_values = {}
    for j, levels in x.factors.items():
        is_known = ~np.isnan(x.values[:, j])
        codes = x.values[is_known, j].astype(np.int64)
        # R makes a factor of a text column within each fit, from the values that occur in it.
        order = np.unique(codes) if levels.from_text else np.arange(len(levels))
        if factor_mode == "order" and not levels.ordered:
            order = _order_levels(codes, y.take(is_known))
        order = np.concatenate([order, np.setdiff1d(np.arange(len(levels)), order)])
        level_values[j] = np.argsort(order) + 1.0
    return level_values


def _order_levels(codes: IntArray, y: Outcome) -> IntArray:
    """Sort the observed levels by mean outcome, or by a principal component of 3+ classes."""
    observed, indices = np.unique(codes, return_inverse=True)
    if len(observed) < 2:
        return observed
    if y.n_classes > 2:
        scores = _compute_component_scores(indices, y.drop_absent_classes())
    else:
        outcomes = y.values + 1.0 if y.levels else y.values
        scores = np.array([compute_mean(outcomes[codes == code]) for code in observed])
    return observed[np.argsort(scores, kind="stable")]


def _compute_component_scores(indices: IntArray, y: Outcome) -> FloatArray:
    counts = np.zeros((indices.max() + 1, y.n_classes))
    np.add.at(counts, (indices, y.values), 1)
    sizes = counts.sum(axis=1, keepdims=True)
    fractions, weights = counts / sizes, sizes / len(indices)
    deviations = np.sqrt(weights) * (fractions - compute_sum(weights * fractions))
    covariance = deviations.T @ deviations / (1 - compute_sum(weights**2))
    component = np.linalg.svd(covariance - covariance.mean(axis=0))[2][0]
    return (fractions * component).cumsum(axis=1)[:, -1]  # equal rows must give equal scores


def build_training_table(values: FloatArray, y: Outcome) -> TrainingTable:
    """Rank the encoded predictors `values`. No feature of the result is marked as unordered."""
    row_count, feature_count = values.shape
    outcome = y.values.astype(np.float64)
    shape = (feature_count + 1, row_count)
    ranks = DenseRanks(np.empty(shape, np.int32), np.empty(shape), np.empty(shape[0], np.int64))
    for batch in make_column_batches(row_count, feature_count):
        columns = values[:, batch].T
        # The predictors are finite, so infinity can stand for NaN and sorts last.
        output = DenseRanks(*(array[:-1][batch] for array in ranks))  # type: ignore[arg-type]
        compute_dense_ranks(np.where(np.isnan(columns), np.inf, columns), output)
    last_ranks = np.arange(feature_count), ranks.distinct_counts[:-1] - 1
    maxima = ranks.values[last_ranks]
    ranks.values[last_ranks] = np.where(maxima == np.inf, np.nan, maxima)
    compute_dense_ranks(outcome[None], DenseRanks(*(array[-1:] for array in ranks)))  # type: ignore[arg-type]
    class_order = list_classes_by_occurrence(y)
    return TrainingTable(
        values, *ranks, np.zeros(feature_count, np.uint8), outcome, class_order,
        y.n_classes, len(class_order), row_count, feature_count,
        sort_keys=np.left_shift(ranks.ranks[:-1].T, PAYLOAD_BITS, order="C"),
        has_sort_keys=row_count < 2 ** (31 - PAYLOAD_BITS) and bool((maxima < np.inf).all()),
    )  # fmt: skip


def list_classes_by_occurrence(y: Outcome) -> IntArray:
    if y.levels is None:
        return np.empty(0, np.int64)
    return y.values[np.sort(np.unique(y.values, return_index=True)[1])].astype(np.int64)


def find_unordered_features(x: Predictors, split_rule: str) -> BoolArray:
    """Return the mask of the factors that "partition" splits by subsets, or raise ValueError."""
    is_unordered = np.zeros(len(x.names), bool)
    for j, levels in x.factors.items():
        if levels.ordered:
            continue
        column, problem = x.values[:, j], None
        level_count = len(np.unique(column)) if levels.from_text else len(levels)
        if split_rule in ("maxstat", "hellinger"):
            problem = f'with `splitrule`="{split_rule}"'
        elif level_count > MAX_PARTITION_LEVELS:
            problem = f"which has {level_count} levels; the limit is {MAX_PARTITION_LEVELS}"
        elif np.isnan(column).any():
            problem = "which has missing values"
        if problem:
            raise ValueError(
                f'`respect_unordered_factors`="partition" cannot split the factor {x.names[j]!r}, '
                f'{problem}. Use "order" or "ignore".'
            )
        is_unordered[j] = True
    return is_unordered
