"""Fitting one forest."""

from collections.abc import Container, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.forest.fitted import (
    Forest,
    encode_text_as_numbers,
    prepare_traversal_values,
    shift_numeric_factor_codes,
)
from caretpy.methods.forest.holdout import HoldoutData, summarize_means, summarize_votes
from caretpy.methods.forest.importance import PermutationImportanceAccumulator
from caretpy.methods.forest.kernels.builder import (
    BatchResult,
    ClassificationBuilder,
    RegressionBuilder,
    build_tree_parameters,
)
from caretpy.methods.forest.kernels.features import (
    MAX_LEVEL_COUNT,
    RankedFeatures,
    Ranking,
    build_ranked_features,
    compute_sort_positions,
)
from caretpy.methods.forest.kernels.layout import TreeParameters
from caretpy.methods.forest.kernels.trees import Trees
from caretpy.methods.forest.proximity import ProximityAccumulator
from caretpy.methods.forest.settings import (
    Settings,
    check_strata,
    check_unused_arguments,
    compute_class_weights,
    format_call,
    read_cutoffs,
    read_settings,
)
from caretpy.methods.spec import Candidate, FitContext, Table
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.rcompat.sums import compute_mean, compute_variance
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.messages import CONVERT_OUTCOME, Message
from caretpy.runtime.validation import format_quoted_list

ABSENT_CLASS = "rf was fitted to rows that lack a class, where randomForest stops."
TEXT_COLUMN = "rf read text columns as factors; randomForest reads them as the numbers 1, 2, 3, …"

_MAX_ABS_OUTCOME = 1e140  # sums of squares still fit in a double
_CLASS_LIKE_VALUE_COUNTS = (1, 3, 4, 5)  # `train` itself warns about 2 distinct values
# A resample with more than this fraction of all rows derives its ranks from the full data's.
_DERIVED_RANKS_MIN_FRACTION = 0.25


def check_forest(
    training: FitContext, class_like_counts: Container[int] = _CLASS_LIKE_VALUE_COUNTS
) -> None:
    """Raise an error for data or arguments from which no forest can be grown."""
    x, y = training.x, training.y
    check_strata(training)
    _check_optional_output_memory(training, read_settings(training).ntree)
    check_unused_arguments(training)
    _count_levels(encode_text_as_numbers(x) if current_emulation.get().reproduces_caret_bugs else x)
    if y.levels:
        compute_class_weights(training, y.levels)
        read_cutoffs(training.options["cutoff"], y.levels)
        _check_any_predictor_varies(x)
    elif np.abs(y.values).max() > _MAX_ABS_OUTCOME:
        raise ValueError(
            f"rf needs outcomes of magnitude at most {_MAX_ABS_OUTCOME:g}. Rescale `y`."
        )
    elif len(np.unique(y.values)) in class_like_counts:
        training.log.warn(
            Message(
                t"The outcome is numeric with five or fewer values, so this forest is a "
                t"regression. For classification, {CONVERT_OUTCOME}."
            )
        )


def _check_optional_output_memory(training: FitContext, ntree: int) -> None:
    row_count = len(training.y)
    for name, byte_count in (
        ("proximity", 20 * row_count * row_count),
        ("keep_inbag", 8 * row_count * ntree),
    ):
        if training.options[name]:
            require_memory(byte_count, f"`{name}` for {row_count:,} rows", "Set it to False.")


def _check_tree_memory(first_batch: BatchResult, ntree: int) -> None:
    """Extrapolate from `first_batch`, as tree size depends on how noisy the outcome is."""
    trees = first_batch.trees
    byte_count = first_batch.errors.nbytes + sum(array.nbytes for array in vars(trees).values())
    require_memory(
        byte_count * ntree // len(trees),
        f"{ntree:,} trees of about {len(trees.node_values) // len(trees):,} nodes",
        "Lower `ntree` or `maxnodes`, or raise `nodesize`.",
    )


def _check_any_predictor_varies(x: Predictors) -> None:
    if find_constant_columns(x.values).all():
        raise ValueError(
            f"Every predictor is constant ({format_quoted_list(x.names)}), so no tree can be "
            "split. rf needs a column that varies."
        )


def _count_levels(x: Predictors) -> np.ndarray:
    """Return R's ``ncat``: the level count of each unordered factor, and 1 for other columns."""
    counts = np.ones(len(x.names), np.int64)
    for j, levels in x.factors.items():
        counts[j] = 1 if levels.ordered else len(levels)
    if (oversized := np.flatnonzero(counts > MAX_LEVEL_COUNT)).size:
        raise ValueError(
            f"rf takes factors of up to {MAX_LEVEL_COUNT} levels, but "
            f"{format_quoted_list(x.names[j] for j in oversized)} has more. Merge rare "
            "levels, or use a formula, which creates a column for each level."
        )
    return counts


def _rank_features(training: FitContext, full_data: Table | None) -> RankedFeatures:
    """Rank the predictors, reusing the ranks of `full_data` where that is faster than sorting."""
    x = training.x
    if not x.is_finite:
        raise ValueError("rf needs finite predictors, but preprocessing left some that are not.")
    values, rows = shift_numeric_factor_codes(x), None if training.last else training.rows
    if (
        full_data
        and rows is not None
        and full_data.x.is_finite
        and len(x) > _DERIVED_RANKS_MIN_FRACTION * len(full_data.x)
    ):
        full_ranking = full_data.x.shared(
            "rf ranking", lambda: Ranking.from_matrix(shift_numeric_factor_codes(full_data.x))
        )
        ranking = full_ranking.select_rows(rows)
    else:
        ranking = Ranking.from_matrix(values)
    return build_ranked_features(
        values, ranking, _count_levels(x), sorts_blocks=not training.y.levels
    )


def fit_forest(
    training: FitContext, candidate: Candidate, stream: Stream, holdout: HoldoutData | None = None
) -> Forest:
    has_text = any(levels.from_text for levels in training.x.factors.values())
    reads_text_as_numbers = has_text and should_reproduce_bug(TEXT_COLUMN, training, stream)
    if reads_text_as_numbers:
        x = training.x.shared("rf text", partial(encode_text_as_numbers, training.x))
        training = replace(training, x=x, cut=None)
        holdout = holdout and replace(holdout, x=encode_text_as_numbers(holdout.x))
    full_data, task = training.whole_if_unread, training.y.task
    features = training.x.shared(
        "rf features", lambda: _rank_features(training, full_data), key=task
    )
    settings = read_settings(training)
    if candidate["mtry"] > features.feature_count:
        training.log.warn(
            f"mtry = {candidate['mtry']} exceeds the number of columns, so all are candidates."
        )
    mtry = min(round(candidate["mtry"]), features.feature_count)
    parameters = build_tree_parameters(
        features, mtry, settings.nodesize, settings.max_node_count, settings.permutation_count
    )
    grow = _grow_classification_forest if training.y.levels else _grow_regression_forest
    return Forest(
        call=format_call(training.options),
        mtry=mtry,
        names=training.x.names,
        levels=training.y.levels,
        reads_text_as_numbers=reads_text_as_numbers,
        **grow(training, features, settings, parameters, stream, holdout),
    )


def _needs_oob_predictions(training: FitContext, settings: Settings) -> bool:
    """Return whether the out-of-bag predictions will be read."""
    return training.last or training.out_of_bag or settings.trace_interval > 0


def _grow_classification_forest(
    training: FitContext,
    features: RankedFeatures,
    settings: Settings,
    parameters: TreeParameters,
    stream: Stream,
    holdout: HoldoutData | None,
) -> dict[str, Any]:
    """Grow the trees, and return the task-specific fields of `Forest`."""
    y, levels = training.y.values, training.y.levels
    assert levels is not None
    present_class_count = np.count_nonzero(np.bincount(y))
    if present_class_count < 2:
        raise ValueError("The training rows hold only one class, but rf needs two.")
    if present_class_count < len(levels):
        fail_if_emulating(ABSENT_CLASS, training, stream)
    if (features.distinct_counts == 1).all():  # avoids rescanning the values
        _check_any_predictor_varies(training.x)
    weights, cutoff = (
        compute_class_weights(training, levels),
        read_cutoffs(training.options["cutoff"], levels),
    )
    # Sums of integer weights do not depend on the order of tied rows.
    matches_r_tie_order = bool((weights % 1).any())
    sort_positions = training.x.shared(
        "rf sort positions",
        lambda: compute_sort_positions(features, matches_r_tie_order),
        key=matches_r_tie_order,
    )
    builder = ClassificationBuilder(
        features, settings.sampler, parameters, settings.ntree, sort_positions, y, weights, cutoff,
        _needs_oob_predictions(training, settings),
    )  # fmt: skip
    if holdout is not None:
        labels = np.zeros(len(holdout.x), np.int64) if holdout.y is None else holdout.y.values
        builder.set_holdout_rows(prepare_traversal_values(holdout.x), labels)
    norm_votes = bool(training.options["norm_votes"])
    fields = _collect_batches(builder.grow_batches(stream.state), training, features, settings, y)
    return fields | {
        "outcome": y,
        "cutoff": cutoff,
        "impurity_importance": builder.impurity_decreases / settings.ntree,
        "oob_predictions": builder.oob.predictions,
        "oob_times": builder.oob.counts,
        "oob_votes": builder.oob.votes,
        "norm_votes": norm_votes,
        "test": holdout and summarize_votes(holdout, builder, training.y, norm_votes),
    }


def _grow_regression_forest(
    training: FitContext,
    features: RankedFeatures,
    settings: Settings,
    parameters: TreeParameters,
    stream: Stream,
    holdout: HoldoutData | None,
) -> dict[str, Any]:
    """Grow the trees on the centred outcome, and return the task-specific fields of `Forest`."""
    y_mean = compute_mean(training.y.values)
    y = training.y.values - y_mean
    reports_oob = _needs_oob_predictions(training, settings)
    builder = RegressionBuilder(
        features, settings.sampler, parameters, settings.ntree, y, training.last, reports_oob
    )
    fields = _collect_batches(builder.grow_batches(stream.state), training, features, settings, y)
    for trees in fields["forest"]:
        trees.node_values[np.flatnonzero(trees.node_links[:, 1] == 0)] += y_mean
        np.add(trees.node_means, y_mean, out=trees.node_means)
    if holdout is not None:
        values = prepare_traversal_values(holdout.x)
        fields["test"] = summarize_means(holdout, values, fields["forest"], len(y))
    return fields | {
        "outcome": training.y.values,
        "impurity_importance": builder.impurity_decreases / settings.ntree,
        "oob_predictions": np.where(builder.oob_counts, builder.oob_predictions + y_mean, np.nan),
        "oob_times": builder.oob_counts,
    }


def _collect_batches(
    batches: Iterable[BatchResult],
    training: FitContext,
    features: RankedFeatures,
    settings: Settings,
    y: Any,
) -> dict[str, Any]:
    """Collect `batches` into fields of `Forest`. Only the final fit computes optional outputs."""
    options, is_final_fit = training.options, training.last
    permutations = proximities = None
    if is_final_fit and settings.permutation_count:
        outcome = replace(training.y, values=y)
        permutations = PermutationImportanceAccumulator(
            features.x, outcome, settings.permutation_count, options["localImp"]
        )
    if is_final_fit and options["proximity"]:
        proximities = ProximityAccumulator(features.x, options["oob_prox"])
    forest: list[Trees] = []
    errors, inbag_counts, grown_count = [], [], 0
    for batch in batches:
        if not forest:
            _check_tree_memory(batch, settings.ntree)
        forest.append(batch.trees)
        errors.append(batch.errors)
        if is_final_fit and options["keep_inbag"]:
            inbag_counts.append(batch.inbag_counts.copy())
        if permutations:
            permutations.add(batch)
        if proximities:
            proximities.add(batch)
        if settings.trace_interval:
            _print_trace(training, batch.errors, grown_count, settings.trace_interval)
        grown_count += len(batch.trees)
    return {
        "forest": tuple(forest),
        "oob_errors": np.concatenate(errors),
        "inbag": np.concatenate(inbag_counts).T if inbag_counts else None,
        "proximity": proximities and proximities.compute_fractions(),
        **(permutations.compute_fields() if permutations else {}),
    }


def _print_trace(training: FitContext, errors: FloatArray, grown_count: int, interval: int) -> None:
    """Print the out-of-bag error after every `interval` trees, as ``do.trace`` does."""
    y, row_count, lines = training.y, len(training.y), []
    if grown_count == 0 and y.levels:
        lines = ["ntree      OOB" + "".join(f"{k + 1:7}" for k in range(y.n_classes))]
    elif grown_count == 0:
        lines = ["     |      Out-of-bag   |", "Tree |      MSE  %Var(y) |"]
    for tree in range(
        grown_count + interval - grown_count % interval, grown_count + len(errors) + 1, interval
    ):
        error = errors[tree - grown_count - 1]
        if y.levels:
            lines.append(f"{tree:5}: " + "".join(f"{100 * rate:6.2f}%" for rate in error))
        else:
            percentage = (
                100 * error / (compute_variance(y.values) * (row_count - 1) / row_count or np.nan)
            )
            lines.append(f"{tree:4} | {error:8.4g} {percentage:8.2f} |")
    print("".join(line + "\n" for line in lines), end="", flush=True)
