"""Fitting a sequence of classifiers to reweighted rows, and combining their predictions."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from caretpy.methods.c50.classifiers import (
    Classifier,
    Predictions,
    Rows,
    Tree,
    select_largest,
    sum_in_order,
)
from caretpy.methods.c50.kernels.layout import SUBSET, Array
from caretpy.methods.c50.kernels.reweighting import (
    exclude_uncorrectable_rows,
    shift_weights,
    sum_weights,
)
from caretpy.methods.c50.kernels.simplification import snap_thresholds
from caretpy.methods.c50.kernels.voting import add_votes
from caretpy.methods.c50.problem import Problem
from caretpy.methods.c50.rules import RuleBuilder
from caretpy.methods.c50.soft_thresholds import soften_thresholds
from caretpy.methods.c50.trees import TreeBuilder, build_settings
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

type StopReason = Literal["accurate", "inaccurate"]

_MIN_USEFUL_TRIAL_COUNT = 3
_LARGE_ROW_COUNT = 4002  # from this size, the lightest rows are left out of growing


class Boosting(NamedTuple):
    """Every classifier that was fitted. `stop` is the reason and the count at an early stop."""

    fitted: list[Classifier]
    stop: tuple[StopReason, int] | None
    is_abandoned: bool

    @property
    def members(self) -> list[Classifier]:
        return self.fitted[: 1 if self.is_abandoned else self.stop[1] if self.stop else None]


class _Totals(NamedTuple):
    """The rows that one classifier gets right and wrong, without the excluded rows."""

    right_weight: float
    wrong_weight: float
    wrong_count: int


class _Reweighting:
    """The state of boosting between trials. It modifies `weights` in place."""

    def __init__(self, problem: Problem, weights: Array, trial_count: int) -> None:
        self.classes, self.weights, self.trial_count = problem.table.classes, weights, trial_count
        self.votes = np.zeros((len(weights), problem.table.class_count), np.float32)
        self.row_count = len(weights)  # without the excluded rows
        self.lowest_weight = min(float(problem.class_multipliers.min()), 1.0)
        self.growth_rows = np.arange(len(weights))

    def record_trial(self, trial: int, predictions: Predictions) -> _Totals:
        """Exclude uncorrectable rows, and return the totals of the others."""
        add_votes(predictions.labels, predictions.confidences, self.votes)
        if trial + 1 > self.trial_count / 2:
            self.row_count -= exclude_uncorrectable_rows(
                self.votes, self.classes, trial, self.trial_count, self.weights
            )
        self.growth_rows = (self.weights > 0).nonzero()[0]
        return _Totals(
            *sum_weights(self.growth_rows, predictions.labels, self.classes, self.weights)
        )

    def update_weights(self, labels: IntArray, totals: _Totals) -> None:
        self.lowest_weight *= shift_weights(
            self.growth_rows, labels, self.classes, self.weights, self.row_count, *totals
        )
        if len(self.weights) >= _LARGE_ROW_COUNT and self.lowest_weight <= 0.2:
            limit = np.float64(self.lowest_weight + 1e-3)
            self.growth_rows = self.growth_rows[self.weights[self.growth_rows] > limit]


def _count_expanded_leaves(tree: Tree) -> int:
    """Count a leaf of a subset split once for each of its levels."""
    leaves = np.flatnonzero(tree.is_filled_leaf)
    parents = tree.nodes["parent"][leaves]
    branches = leaves - tree.nodes["first_child"][parents]
    level_counts = (tree.branches[parents] == branches[:, None]).sum(axis=1)
    return int(np.where(tree.nodes["kind"][parents] == SUBSET, level_counts, 1).sum())


def boost(
    problem: Problem, features: IntArray, trial_count: int, uses_rules: bool, sorts_rules: bool
) -> Boosting:
    """Fit up to `trial_count` trees or rule sets that may split on `features`."""
    table, control = problem.table, problem.control
    builder = TreeBuilder(problem, problem.build_weights())
    state = _Reweighting(problem, builder.weights, trial_count)
    settings, all_rows = build_settings(problem, features, table.row_count), state.growth_rows
    fitted: list[Classifier] = []
    stop: tuple[StopReason, int] | None = None
    for trial in range(trial_count):
        raise_if_cancelled()
        tree, _ = builder.build(settings, state.growth_rows, all_rows, is_first=not trial)
        tree = builder.simplify(tree, not control["noGlobalPruning"], uses_rules or trial > 0)
        snap_thresholds(tree.nodes, table.cell_values, table.cell_counts)
        if control["fuzzyThreshold"]:
            soften_thresholds(tree, problem, builder.weights, builder.has_unit_weights)
        if not trial:  # later trees may be only a little larger than the first
            size = tree.size if uses_rules or control["subset"] else _count_expanded_leaves(tree)
            limit = float(np.float32(1.1 * size / table.row_count))
            settings = settings._replace(leaves_per_weight=limit)
            rule_builder = RuleBuilder(problem, features, tree) if uses_rules else None
        member = rule_builder.build(tree, builder.weights, sorts_rules) if rule_builder else tree
        fitted.append(member)
        if trial == trial_count - 1:
            break
        predictions = member.classify(problem.rows)
        totals = state.record_trial(trial, predictions)
        if control["earlyStopping"]:
            is_constant = trial > 0 and not len(member.tested_features)
            if totals.wrong_weight < 0.1:
                stop = "accurate", trial + 1
            elif is_constant or totals.wrong_weight / state.row_count >= 0.49:
                stop = "inaccurate", max(trial, 1)
            if stop:
                break
        state.update_weights(predictions.labels, totals)
        builder.has_unit_weights = False
    is_too_short = (stop[1] if stop else trial_count) < _MIN_USEFUL_TRIAL_COUNT
    return Boosting(fitted, stop, control["earlyStopping"] and trial_count > 1 and is_too_short)


def accumulate_predictions(
    predictions: Iterator[Predictions], counts: Collection[int], default: int
) -> Iterator[tuple[int, IntArray, FloatArray]]:
    """For each of `counts`, yield it with the classes and scores from that many classifiers."""
    for count, (labels, confidences, scores) in enumerate(predictions, 1):
        if count == 1:
            votes, totals = np.zeros(scores.shape, np.float32), np.zeros(len(labels))
        add_votes(labels, confidences, votes)
        totals += confidences
        if count == 1 and count in counts:
            yield count, labels, scores
        elif count in counts:
            yield count, select_largest(votes, default), votes / totals[:, None]


def predict_stages(
    members: Sequence[Classifier], rows: Rows, counts: Collection[int]
) -> dict[int, tuple[IntArray, FloatArray]]:
    """Return the classes and probabilities from the first `members`, for each of `counts`."""
    predictions = (member.predict(rows) for member in members[: max(counts)])
    stages = {}
    for count, labels, scores in accumulate_predictions(predictions, counts, members[0].default):
        totals = sum_in_order(scores)[:, None]
        uniform = np.full(scores.shape, 1 / rows.class_count)
        stages[count] = labels, np.divide(scores, totals, out=uniform, where=totals != 0)
    return stages
