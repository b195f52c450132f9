"""``winnow``: removing the features that do not help a trial tree on half of the rows."""

from typing import NamedTuple

import numpy as np

from caretpy.methods.c50.classifiers import Tree
from caretpy.methods.c50.kernels.layout import Array
from caretpy.methods.c50.problem import Problem
from caretpy.methods.c50.trees import TreeBuilder, build_settings
from caretpy.runtime.arrays import IntArray


class Winnowing(NamedTuple):
    """The features that remain, and the factor by which the errors grow without each feature."""

    features: IntArray
    importances: Array


def _split_in_half(classes: IntArray) -> tuple[IntArray, IntArray]:
    """Return training and test rows, to which the rows of each class go alternately."""
    order = np.argsort(classes, kind="stable")
    is_odd = np.empty(len(classes), bool)
    is_odd[order] = (np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])) % 2
    rows = np.concatenate([np.flatnonzero(~is_odd), np.flatnonzero(is_odd)[::-1]])
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


def _build_trial_tree(
    problem: Problem, features: IntArray, rows: IntArray
) -> tuple[Tree, IntArray]:
    # With class multipliers, C50 has not yet divided the case weights by their mean.
    builder = TreeBuilder(problem, problem.build_weights(1.0 if problem.has_multipliers else None))
    settings = build_settings(problem, features, len(rows))._replace(
        min_weight=max(problem.min_weight / 2, 2.0), mean_gain_factor=0.0, description_factor=0.0
    )
    tree, grown_features = builder.build(settings, rows, rows, is_first=True)
    return builder.simplify(tree, prunes_globally=False, merges_empty_only=True), grown_features


def winnow_features(problem: Problem) -> Winnowing:
    """Keep the features that the trial tree splits on, unless it does better without them."""
    table = problem.table
    training_rows, test_rows = _split_in_half(table.classes)
    costs = (
        1 - np.eye(table.class_count, dtype=np.float32) if problem.costs is None else problem.costs
    )

    def measure_cost(tree: Tree, ignored_feature: int = -1) -> np.float32:
        labels = tree.classify(
            problem.rows, indices=test_rows, ignored_feature=ignored_feature
        ).labels
        return np.cumsum(costs[labels, table.classes[test_rows]])[-1]

    features = np.arange(len(table.values))
    tree, grown_features = _build_trial_tree(problem, features, training_rows)
    base_cost, importances = measure_cost(tree), np.zeros(len(features), np.float32)
    importances[grown_features] = 1
    with np.errstate(invalid="ignore", divide="ignore"):
        for feature in np.unique(tree.tested_features).tolist():
            cost = measure_cost(tree, feature)
            importances[feature] = -1 if cost < base_cost else cost / base_cost
    is_harmful = importances < 0
    if is_harmful.any():
        reduced_tree, _ = _build_trial_tree(problem, features[~is_harmful], training_rows)
        if measure_cost(reduced_tree) > base_cost:
            importances[is_harmful] = 1
    return Winnowing(np.intersect1d(grown_features, features[~(importances < 0)]), importances)
