"""Corrected impurity importance (Nembrini, König and Wright, 2018).

Each feature competes with a shadow: a copy whose rows are permuted. The shadows follow the features
in the table, and a shadow's decrease in impurity is subtracted from its feature's.
"""

from dataclasses import replace

import numpy as np

from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.ranger.kernels.layout import GrowthSettings, TrainingTable
from caretpy.methods.ranger.kernels.sampling import SamplingPlan, draw_samples
from caretpy.methods.ranger.kernels.trees import Trees
from caretpy.methods.spec import FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray

FORCED_SHADOWS = (
    "Corrected importance always tries the permuted copies of `always_split_variables`; ranger "
    "tries those of the first columns instead."
)


def add_shadow_columns(table: TrainingTable, seed: int) -> TrainingTable:
    """Return `table` with a shadow of each feature, all permuted alike."""
    row_count, feature_count = table.x.shape
    indices, offsets = np.arange(row_count, dtype=np.int32), np.array([0, row_count])
    plan = SamplingPlan(indices, offsets, np.array([row_count]), np.empty(0), False)
    permutation = draw_samples(plan, np.array([seed])).rows[0]
    sources = [*range(feature_count), *range(feature_count + 1)]  # the outcome's ranks come last
    ranks = table.ranks[sources]
    ranks[feature_count:-1] = table.ranks[:-1, permutation]
    return table._replace(
        x=np.hstack([table.x, table.x[permutation]]),
        ranks=ranks,
        distinct_values=table.distinct_values[sources],
        distinct_counts=table.distinct_counts[sources],
        is_unordered=np.tile(table.is_unordered, 2),
        feature_count=2 * feature_count,
        sort_keys=np.hstack([table.sort_keys, table.sort_keys[permutation]]),
    )


def add_shadow_candidates(
    settings: GrowthSettings, training: FitContext, stream: Stream
) -> GrowthSettings:
    """Return `settings` with the shadows among the features that are drawn or always tried."""
    order, forced_count = settings.feature_order, settings.forced_count
    forced = shadowed = order[len(order) - forced_count :]
    if (forced >= forced_count).any() and should_reproduce_bug(FORCED_SHADOWS, training, stream):
        shadowed = np.arange(forced_count, dtype=np.int32)
    is_forced = np.isin(np.arange(2 * len(order)), [*forced, *(shadowed + len(order))])
    return settings._replace(
        feature_order=is_forced.argsort(kind="stable").astype(np.int32),
        forced_count=2 * forced_count,
    )


def merge_shadows(trees: Trees, importance: FloatArray) -> tuple[Trees, FloatArray]:
    """Return trees whose splits on a shadow test its feature, and the corrected importance."""
    actual, shadow = np.split(importance, 2)
    features = np.maximum(trees.features, ~trees.features) % len(actual)
    features = np.where(trees.features < 0, ~features, features)
    return replace(trees, features=features), actual - shadow
