"""Fitting a forest: batches of trees, grown on threads and merged in order."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.ranger.arguments import (
    CORRECTED_MODES,
    build_growth_settings,
    build_sampling_plan,
    resolve_factor_mode,
)
from caretpy.methods.ranger.encoding import (
    LevelValues,
    build_training_table,
    compute_level_values,
    encode_predictors,
    find_unordered_features,
)
from caretpy.methods.ranger.fitted import RangerForest
from caretpy.methods.ranger.kernels.builder import grow_trees
from caretpy.methods.ranger.kernels.layout import GrowthSettings, TrainingTable
from caretpy.methods.ranger.kernels.permutation import compute_loss_increases
from caretpy.methods.ranger.kernels.sampling import SamplingPlan, draw_samples
from caretpy.methods.ranger.kernels.trees import PredictionTotals, Trees
from caretpy.methods.ranger.quantiles import draw_leaf_outcomes
from caretpy.methods.ranger.shadows import add_shadow_candidates, add_shadow_columns, merge_shadows
from caretpy.methods.ranger.votes import draw_seed, resolve_seed, select_majority_classes
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.memory import require_memory

MISSING_IN_PERMUTATION = (
    "Permutation importance routes missing values as prediction does; ranger sends them right in "
    "the permuted pass only, and attributes the resulting loss to every predictor."
)
OOB_FROM_PROBABILITIES = (
    "Out-of-bag scores use the most probable class; caret scores ranger's probability matrix as "
    "if it held classes, and fails."
)

# The batch size depends on the data alone, so sums do not depend on the thread count.
_ROWS_PER_BATCH = 1 << 17
_MAX_TREES_PER_BATCH = 125
_MIN_BYTES_PER_TREE = 32


class _Batch(NamedTuple):
    trees: Trees
    importance: FloatArray  # the sum over trees; for permutation, also the sum of squares
    oob_leaves: NDArray[np.int32] | None
    inbag_counts: NDArray[np.int32]


@dataclass(frozen=True)
class _BatchGrower:
    table: TrainingTable
    settings: GrowthSettings
    plan: SamplingPlan
    needs_oob: bool
    needs_permutation: bool
    sends_missing_right: bool
    has_shadows: bool

    def grow_batch(self, seeds: IntArray) -> _Batch:
        samples = draw_samples(self.plan, seeds)
        trees, importance = grow_trees(self.table, self.settings, samples)
        if self.has_shadows:
            trees, importance = merge_shadows(trees, importance)
        if self.needs_permutation:
            increases = compute_loss_increases(self.table, trees, samples, self.sends_missing_right)
            importance = np.stack([increases.sum(axis=0), (increases**2).sum(axis=0)])
        leaves = trees.find_leaves(self.table.x, samples.inbag_counts) if self.needs_oob else None
        return _Batch(trees, importance, leaves, samples.inbag_counts)


def fit_ranger(
    training: FitContext, candidate: Candidate, stream: Stream, seed: int | None = None
) -> RangerForest:
    """Grow the forest of `candidate`. Only the final model gets importances."""
    options, y, split_rule = training.options, training.y, candidate["splitrule"]
    tree_count, mode = options["num_trees"], options["importance"] if training.last else "none"
    require_memory(tree_count * _MIN_BYTES_PER_TREE, "This forest", "Lower `num_trees`.")
    table, level_values, has_missing = _prepare_table(training, split_rule)
    # R draws its seed before its C++ code rejects an `mtry` that is too large.
    plan, seed = build_sampling_plan(training), resolve_seed(seed, stream)
    settings = build_growth_settings(training, candidate)
    if has_shadows := options["importance"] in CORRECTED_MODES:  # they change every fit's trees
        table = add_shadow_columns(table, seed)
        settings = add_shadow_candidates(settings, training, stream)
    grower = _BatchGrower(
        table,
        settings,
        plan,
        needs_oob=training.last or training.out_of_bag,
        needs_permutation=mode == "permutation",
        sends_missing_right=mode == "permutation"
        and has_missing
        and should_reproduce_bug(MISSING_IN_PERMUTATION, training, stream),
        has_shadows=has_shadows,
    )
    if settings.probability and training.out_of_bag and not training.last:
        fail_if_emulating(OOB_FROM_PROBABILITIES, training, stream)
    seeds = np.arange(1, tree_count + 1) * seed % 2**32
    size = min(max(_ROWS_PER_BATCH // len(y), 1), _MAX_TREES_PER_BATCH)
    seed_batches = [seeds[start : start + size] for start in range(0, tree_count, size)]
    totals = PredictionTotals(len(y), y.n_classes)
    forest, inbag_counts, importance = [], [], np.zeros(1)
    for batch in _map_in_order(grower.grow_batch, seed_batches, _count_threads(training)):
        forest.append(batch.trees)
        importance = importance + batch.importance
        if batch.oob_leaves is not None:
            totals.add_batch(batch.trees, batch.oob_leaves)
        if options["keep_inbag"]:
            inbag_counts.append(batch.inbag_counts)
    model = RangerForest(
        names=training.x.names,
        levels=y.levels,
        factors=training.x.factors,
        level_values=level_values,
        forest=tuple(forest),
        probability=settings.probability,
        mtry=settings.mtry,
        min_node_size=settings.min_node_size,
        splitrule=split_rule,
        num_random_splits=settings.random_split_count,
        importance_mode=mode,
        importance_values=_finish_importance(importance / tree_count, mode, training),
        num_samples=len(y),
        outcome=y.values,
        inbag_counts=np.concatenate(inbag_counts) if inbag_counts else None,
        lists_shifted_predictors=stream.emulation.reproduces_caret_bugs,
        **(_summarize_oob(totals, training, seed) if grower.needs_oob else {}),
    )
    return _add_quantile_samples(model, table, stream) if options["quantreg"] else model


def _prepare_table(
    training: FitContext, split_rule: str
) -> tuple[TrainingTable, LevelValues, bool]:
    """Return the table, which the grid shares, its factors' encoding, and whether it has NaN."""
    x, y, mode = training.x, training.y, resolve_factor_mode(training.options, split_rule)
    if not x.is_finite and np.isinf(x.values).any():
        name = x.names[np.isinf(x.values).any(axis=0).argmax()]
        raise ValueError(f"The predictor {name!r} has infinite values. Replace them with NaN.")
    if not x.is_finite and split_rule not in ("gini", "variance"):
        raise ValueError(
            f'`splitrule`="{split_rule}" cannot handle missing predictor values. Impute them, or '
            f'tune only "{"gini" if y.levels else "variance"}".'
        )

    def build_table() -> tuple[TrainingTable, LevelValues]:
        level_values = compute_level_values(x, y, mode)
        return build_training_table(encode_predictors(x, level_values), y), level_values

    table, level_values = x.shared("ranger table", build_table, (y, mode == "order"))
    if mode == "partition" and (is_unordered := find_unordered_features(x, split_rule)).any():
        table = table._replace(is_unordered=is_unordered.astype(np.uint8), has_sort_keys=False)
    return table, level_values, not x.is_finite


def _count_threads(training: FitContext) -> int:
    limit = training.options["num_threads"] or training.worker_count
    return min(training.worker_count, limit, os.process_cpu_count() or 1)


def _map_in_order(
    grow: Callable[[IntArray], _Batch], seed_batches: Sequence[IntArray], thread_count: int
) -> Iterator[_Batch]:
    """Yield the batches in order. Few are pending at once, which bounds memory and Ctrl-C delay."""
    if thread_count == 1 or len(seed_batches) == 1:
        for seeds in seed_batches:
            raise_if_cancelled()
            yield grow(seeds)
        return
    pending: deque[Future[_Batch]] = deque()
    with ThreadPoolExecutor(thread_count) as executor:
        for seeds in seed_batches:
            pending.append(executor.submit(grow, seeds))
            if len(pending) > 2 * thread_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _finish_importance(means: FloatArray, mode: str, training: FitContext) -> FloatArray | None:
    if mode != "permutation":
        return None if mode == "none" else means
    mean, mean_square = means
    if not training.options["scale_permutation_importance"]:
        return mean
    with np.errstate(divide="ignore", invalid="ignore"):
        standard_errors = np.sqrt((mean_square - mean**2) / training.options["num_trees"])
        return np.where(mean_square == 0, mean, mean / standard_errors)


def _summarize_oob(totals: PredictionTotals, training: FitContext, seed: int) -> dict[str, Any]:
    """Return the out-of-bag predictions, and their error rate, Brier score or MSE."""
    y, means = training.y, totals.compute_means()
    predictions: NDArray[Any]
    if y.levels is None:
        predictions = means[:, 0]
        errors = predictions - y.values
    elif training.class_probs:
        predictions, errors = means, 1 - means[np.arange(len(y)), y.values]
    else:
        predictions = select_majority_classes(totals.sums, totals.first_votes, seed)
        errors = (predictions != y.values).astype(float)
    losses = errors[totals.tree_counts > 0] ** 2
    error = float(losses.cumsum()[-1] / len(losses)) if len(losses) else np.nan
    return {"oob_predictions": predictions, "prediction_error": error}


def _add_quantile_samples(
    model: RangerForest, table: TrainingTable, stream: Stream
) -> RangerForest:
    draw_seed(stream)  # R finds the training rows' leaves with `predict`
    leaves = [trees.find_leaves(table.x) for trees in model.forest]
    leaf_outcomes = draw_leaf_outcomes(model.forest, leaves, table.y, stream)
    return replace(model, leaf_outcomes=leaf_outcomes)
