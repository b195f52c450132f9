"""Stochastic gradient boosting, as R's gbm. A resample's columns are sorted once for all fits."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.grids import cross_columns
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.gbm.fitted import Gbm, recode_columns
from caretpy.methods.gbm.kernels.boosting import run_boosting_iterations
from caretpy.methods.gbm.kernels.splits import NODE, presort_columns
from caretpy.methods.gbm.kernels.tree import MAX_SPLIT_COUNT
from caretpy.methods.gbm.losses import Distribution, read_distribution, validate_outcome
from caretpy.methods.probabilities import expand_to_all_levels
from caretpy.methods.spec import (
    Candidate,
    FitContext,
    FormerGrid,
    Model,
    OrderBy,
    Parameter,
    SubmodelGrouping,
)
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_float,
    validate_integer,
)

ABSENT_CLASS = "gbm gave probability 0 to a class absent from its training rows, where caret fails."
EMPTY_COLUMN = "gbm ignored a column with only missing values, where caret fails."
TWO_CLASS_MULTINOMIAL = "gbm fitted a multinomial model to two classes, where caret fails."
ONE_COLUMN = "gbm fitted a multinomial model to a single column, where caret fails."
MONOTONE_ADABOOST = "gbm kept the directions in var_monotone, which R reverses for adaboost."
DIVERGED = "gbm gave missing predictions once its scores overflowed, where caret fails."
_TREE_PARAMETERS = ("shrinkage", "interaction.depth", "n.minobsinnode")
_CELLS_PER_BATCH = 100_000_000
_MONITORED_CELLS = 2**16  # how many scores are kept, so that their losses are computed together


@dataclass(frozen=True, eq=False)
class _TrainingData:
    """A resample's training data in the kernels' layout, shared by all its fits."""

    distribution: Distribution
    columns: FloatArray
    y: FloatArray
    w: FloatArray
    classes: IntArray
    seen_levels: dict[int, IntArray]
    level_counts: IntArray
    monotone: IntArray
    entries: IntArray
    inverse_order: IntArray  # restores the input order of the rows

    @property
    def n_train(self) -> int:
        return self.entries.shape[1]


def _prepare_data(training: FitContext, stream: Stream) -> _TrainingData:
    x, y, options = training.x, training.y, training.options
    distribution = read_distribution(options["distribution"], y.n_classes)
    w = np.ones(len(y)) if training.weights is None else training.weights
    if not w.any():
        raise ValueError("All the `weights` of the training rows are zero. One must be positive.")
    order = np.arange(len(y))
    classes, target = np.zeros(1, np.int64), y.values == 0 if distribution.is_binary else y.values
    if distribution.name == "multinomial":
        classes, first_rows, target = np.unique(y.values, return_index=True, return_inverse=True)
        order = np.append(first_rows, np.delete(order, first_rows))  # gbm's row order
        if y.n_classes == 2:
            fail_if_emulating(TWO_CLASS_MULTINOMIAL, training, stream)
        elif len(classes) < y.n_classes and training.class_probs:
            fail_if_emulating(ABSENT_CLASS, training, stream)
        if len(x.names) == 1:
            fail_if_emulating(ONE_COLUMN, training, stream)
    if np.isnan(x.values).all(axis=0).any():
        fail_if_emulating(EMPTY_COLUMN, training, stream)

    unique_codes = {j: np.unique(x.values[:, j]) for j in x.factors}
    seen_levels = {j: codes[~np.isnan(codes)].astype(np.int64) for j, codes in unique_codes.items()}
    level_counts = np.zeros(len(x.names), np.int64)
    for j, levels in x.factors.items():
        level_counts[j] = 0 if levels.ordered else len(seen_levels[j])
    monotone = _read_monotone_directions(options["var_monotone"], x)
    is_reversed = distribution.name == "adaboost" and monotone.any()
    if is_reversed and not should_reproduce_bug(MONOTONE_ADABOOST, training, stream):
        monotone = -monotone  # as its trees are fitted to the residuals' negatives
    columns = recode_columns(x.values[order], seen_levels)
    return _TrainingData(
        distribution=distribution,
        columns=columns,
        y=target[order].astype(float),
        w=w if training.weights is None else (w * len(w) / compute_sum(w))[order],
        classes=classes,
        seen_levels=seen_levels,
        level_counts=level_counts,
        monotone=monotone,
        entries=presort_columns(columns[:, : count_training_rows(options, len(y))]),
        inverse_order=np.argsort(order),
    )


def count_training_rows(options: Mapping[str, Any], n_rows: int) -> int:
    if options["train_fraction"] is None:
        requested_count = options["nTrain"]
        return (
            n_rows
            if requested_count is None
            else validate_integer(requested_count, "nTrain", 1, n_rows)
        )
    if options["nTrain"] is not None:
        raise ValueError("Give `nTrain` or `train_fraction`, not both.")
    n_train = math.floor(validate_float(options["train_fraction"], "train_fraction", 0, 1) * n_rows)
    if not n_train:
        raise ValueError(
            f"`train_fraction` {options['train_fraction']} leaves no rows to train on."
        )
    return n_train


def _read_monotone_directions(var_monotone: Any, x: Predictors) -> IntArray:
    if var_monotone is None:
        return np.zeros(len(x.names), np.int64)
    if len(var_monotone) != len(x.names):
        raise ValueError(
            f"`var_monotone` must have a direction for each of the {len(x.names)} "
            f"columns that gbm sees: {format_quoted_list(x.names)}."
        )
    return np.array(var_monotone, np.int64)


def _compute_bag_size(n_train: int, bag_fraction: float, min_leaf_size: int) -> int:
    if n_train * bag_fraction <= 2 * min_leaf_size + 1:
        raise ValueError(
            Message(
                t"gbm needs a bag of more than 2 * n.minobsinnode + 1 = {2 * min_leaf_size + 1} "
                t"rows, but `bag_fraction` {bag_fraction:g} of {n_train} rows is "
                t"{n_train * bag_fraction:g}. "
                t"Raise `bag_fraction`, or lower n.minobsinnode in {Argument('tuneGrid')}."
            )
        )
    return int(bag_fraction * n_train)


def _validate_arguments(training: FitContext) -> None:
    options, y = training.options, training.y
    validate_outcome(read_distribution(options["distribution"], y.n_classes), y, training.weights)
    validate_float(options["bag_fraction"], "bag_fraction", 0, 1)
    count_training_rows(options, len(y))
    if (directions := options["var_monotone"]) is not None and (
        np.ndim(directions) != 1 or not np.isin(directions, (-1, 0, 1)).all()
    ):
        raise ValueError("`var_monotone` must be a list with -1, 0 or 1 for each column.")
    validate_bool(options["verbose"], "verbose")
    validate_bool(options["keep_data"], "keep_data")


def _fit_gbm(training: FitContext, candidate: Candidate, stream: Stream) -> Gbm:
    data = training.x.shared("gbm rows", lambda: _prepare_data(training, stream))
    n_trees, depth = candidate["n.trees"], candidate["interaction.depth"]
    shrinkage, min_leaf_size = candidate["shrinkage"], candidate["n.minobsinnode"]
    bag_fraction, n_classes = float(training.options["bag_fraction"]), len(data.classes)
    bag_size = _compute_bag_size(data.n_train, bag_fraction, min_leaf_size)

    initial_score = data.distribution.compute_initial_score(
        data.y[: data.n_train], data.w[: data.n_train]
    )
    scores = np.full((n_classes, len(data.y)), initial_score)
    trees = np.zeros((n_trees * n_classes, 3 * depth + 1), NODE)
    goes_left = np.zeros((len(trees), depth, data.level_counts.max()), np.bool_)
    entry_buffers = np.empty((2, len(data.entries), bag_size + 1), np.int64)
    in_bag = np.empty(data.n_train, np.uint8)

    def run_iterations(first: int, last: int) -> NDArray[np.bool_]:
        """Run iterations `first` to `last` - 1, and return the last one's out-of-bag mask."""
        raise_if_cancelled()
        run_boosting_iterations(
            trees, goes_left, first, last, data.columns, data.entries, data.level_counts,
            data.monotone, data.y, data.w, data.distribution.code, data.distribution.alpha,
            min_leaf_size, shrinkage, scores, entry_buffers, in_bag, stream.state,
        )  # fmt: skip
        return in_bag == 0

    if training.last:
        batches = batched(range(n_trees), 1 + _MONITORED_CELLS // scores.size, strict=False)
        history = np.concatenate(
            [_run_monitored_iterations(data, scores, run_iterations, each) for each in batches]
        )
        if training.options["verbose"]:
            print(_format_trace(history, shrinkage))
    else:
        history = np.empty((0, 3))
        batch_size = 1 + _CELLS_PER_BATCH // (scores.size * (len(data.entries) + 10) * depth)
        for first in range(0, n_trees, batch_size):
            run_iterations(first, min(first + batch_size, n_trees))
    if np.isnan(scores).any():
        training.log.warn(f"gbm diverged at shrinkage {shrinkage:g}: some predictions are missing.")
        if n_classes > 1:
            fail_if_emulating(DIVERGED, training, stream)

    submodels = [
        c for c in training.grid if all(c[name] == candidate[name] for name in _TREE_PARAMETERS)
    ]
    return Gbm(
        distribution=data.distribution,
        initF=initial_score,
        trees=trees,
        c_splits=goes_left,
        var_names=training.x.names,
        var_levels=data.seen_levels,
        classes=data.classes,
        outcome_level_count=training.y.n_classes,
        stages=tuple(sorted({n_trees, *(min(c["n.trees"], n_trees) for c in submodels)})),
        shrinkage=shrinkage,
        n_minobsinnode=min_leaf_size,
        bag_fraction=bag_fraction,
        nTrain=data.n_train,
        fit=scores.T[data.inverse_order],
        train_error=history[:, 0],
        valid_error=history[:, 1],
        oobag_improve=history[:, 2],
        data=_export_data(data) if training.last and training.options["keep_data"] else None,
    )


def _export_data(data: _TrainingData) -> dict[str, FloatArray]:
    """Return the data in input order. A multinomial outcome has a column for each class."""
    y = data.y[data.inverse_order]
    if data.distribution.name == "multinomial":
        y = np.eye(len(data.classes))[y.astype(np.int64)]
    return {"x": data.columns.T[data.inverse_order], "y": y, "w": data.w[data.inverse_order]}


def _run_monitored_iterations(
    data: _TrainingData,
    scores: FloatArray,
    run_iterations: Callable[[int, int], NDArray[np.bool_]],
    iterations: Sequence[int],
) -> FloatArray:
    """Return each iteration's training and validation deviance, and its out-of-bag gain."""
    distribution, w, n = data.distribution, data.w, data.n_train
    path = np.empty((len(scores), len(iterations) + 1, len(w)))  # by (class, iteration, row)
    path[:, 0], out_of_bag = scores, np.empty((len(iterations), n))
    for step, iteration in enumerate(iterations):
        out_of_bag[step] = run_iterations(iteration, iteration + 1)
        path[:, step + 1] = scores
    out_of_bag *= w[:n]
    with np.errstate(all="ignore"):
        losses = distribution.compute_losses(data.y, path)
        reported_losses = new_losses = losses[1:]
        # For multinomial models gbm reports the deviance before the update, and applies the update
        # twice to all classes but the last when it computes the out-of-bag gain.
        if len(scores) > 1:
            path[:-1, 1:] += np.diff(path[:-1], axis=1)
            reported_losses = losses[:-1]
            new_losses = distribution.compute_losses(data.y, path[:, 1:])
        deviances = [
            distribution.deviance_per_loss * (reported_losses[:, rows] @ w[rows]) / w[rows].sum()
            for rows in (slice(n), slice(n, None))
        ]
        gains = np.einsum("ij,ij->i", (losses[:-1] - new_losses)[:, :n], out_of_bag)
        return np.column_stack([*deviances, gains / out_of_bag.sum(axis=1)])


def _format_trace(history: FloatArray, shrinkage: float) -> str:
    lines = [
        f"{i:6d} {train:13.4f} {valid:15.4f} {shrinkage:10.4f} {gain:9.4f}"
        for i, (train, valid, gain) in enumerate(history, 1)
        if i <= 10 or i % 20 == 0 or i == len(history)
    ]
    return "\n".join(["Iter   TrainDeviance   ValidDeviance   StepSize   Improve", *lines, ""])


def _predict_outcome(
    fitted: Gbm, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    response = fitted.predict_response(x, candidate["n.trees"])
    if not fitted.outcome_level_count:
        return response[0]
    if fitted.distribution.is_binary:
        codes = (response[0] < 0.5).astype(np.int64)
    else:
        codes = fitted.classes[response.argmax(axis=0)]
    return np.where(np.isnan(response).any(axis=0), MISSING, codes)


def _predict_probabilities(
    fitted: Gbm, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    response = fitted.predict_response(x, candidate["n.trees"])
    if fitted.distribution.is_binary:
        return np.column_stack([response[0], 1 - response[0]])
    return expand_to_all_levels(response.T, fitted.classes, fitted.outcome_level_count)


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        steps = np.arange(1, length + 1)
        fixed = {"shrinkage": 0.1, "n.minobsinnode": 10}
        return cross_columns({"interaction.depth": steps, "n.trees": 50 * steps, **fixed})
    samples = {
        "n.trees": np.floor(stream.runif(length, 1, 5000)),
        "interaction.depth": 1 + stream.sample_int(10, length, replace=True),
        "shrinkage": stream.runif(length, 0.001, 0.6),
        "n.minobsinnode": 5 + stream.sample_int(21, length, replace=True),
    }
    return [{name: values[i] for name, values in samples.items()} for i in range(length)]


def _compute_importance(fitted: Gbm, numTrees: int | None = None) -> pd.DataFrame:
    return fitted.relative_influence(numTrees).to_frame("Overall")


def _list_predictors(fitted: Gbm) -> list[Any]:
    return [name for name, gain in fitted.relative_influence().items() if gain > 0]


MODELS = [
    Model(
        method="gbm",
        label="Stochastic Gradient Boosting",
        reversed_classes="ignored",
        library="gbm",
        former_grids=[FormerGrid("6.0-41", {"n.minobsinnode": 10})],
        parameters=[
            Parameter("n.trees", int, "# Boosting Iterations", low=1),
            Parameter("interaction.depth", int, "Max Tree Depth", low=1, high=MAX_SPLIT_COUNT),
            Parameter("shrinkage", float, "Shrinkage", low=0),
            Parameter("n.minobsinnode", int, "Min. Terminal Node Size", low=0),
        ],
        grid=_build_grid,
        fit=_fit_gbm,
        predict=_predict_outcome,
        prob=_predict_probabilities,
        loop=SubmodelGrouping("n.trees", by=_TREE_PARAMETERS),
        lists_submodels_in_grid_order=True,
        sort=OrderBy(["n.trees", "interaction.depth", "shrinkage"]),
        arguments={
            "distribution": None,
            "bag_fraction": 0.5,
            "var_monotone": None,
            "nTrain": None,
            "train_fraction": None,
            "keep_data": False,
            "verbose": False,
        },
        check=_validate_arguments,
        varImp=_compute_importance,
        predictors=_list_predictors,
        factors="kept",
        is_rank_based=True,
        takes_weights=True,
        takes_missing=True,
    )
]
