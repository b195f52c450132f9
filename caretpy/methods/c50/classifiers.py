"""One tree or rule set, and how it classifies rows.

R saves a model as text and predicts from that, with other formulas than those of training. So each
class has `classify` for training, and `round_as_text` and `predict` for new rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from caretpy.methods.c50.kernels.classification import accumulate_leaves, accumulate_votes
from caretpy.methods.c50.kernels.layout import MIN_BRANCH_WEIGHT, WORD_BITS, Array
from caretpy.methods.c50.kernels.rounding import round_rules, round_tree
from caretpy.methods.c50.kernels.voting import add_prior, score_votes, write_largest
from caretpy.runtime.arrays import FloatArray, IntArray

_NO_USAGE = np.zeros((0, 0), bool)


class Rows(NamedTuple):
    """Encoded rows to classify, with the number of classes and any matrix of their costs."""

    values: Array
    row_count: int
    class_count: int
    costs: Array | None


class Predictions(NamedTuple):
    """Each row's class and its confidence. `scores` has a column for each class."""

    labels: IntArray
    confidences: FloatArray
    scores: FloatArray


def sum_in_order(values: Array) -> Array:
    """Sum the last axis from left to right, which ``np.sum`` does not."""
    return values.cumsum(axis=-1)[..., -1]


def select_largest(scores: Array, default: int) -> IntArray:
    """Return the class with the largest score. A tie goes to `default`, or else to the first."""
    labels = np.empty(len(scores), np.int64)
    write_largest(scores, default, labels)
    return labels


def compute_expected_costs(scores: Array, costs: Array) -> FloatArray:
    """Return the cost of predicting each class, for each row of class `scores`."""
    return sum(np.outer(scores[:, j].astype(float), costs[:, j]) for j in range(len(costs)))  # type: ignore[return-value]


def take_labelled(scores: Array, labels: IntArray) -> Array:
    return scores[np.arange(len(scores)), labels]


@dataclass(frozen=True, eq=False)
class Tree:
    """A decision tree whose nodes precede their children.

    Attributes:
        nodes: Records of the dtype `NODE`.
        class_weights: Each node's training weight in each class.
        branches: For each node that splits on a factor, the branch of each code.
    """

    nodes: Array
    class_weights: Array
    branches: Array

    @property
    def default(self) -> int:
        return int(self.nodes["label"][0])

    @property
    def is_filled_leaf(self) -> Array:
        return (self.nodes["child_count"] == 0) & (self.nodes["weight"] >= MIN_BRANCH_WEIGHT)

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.is_filled_leaf))

    @property
    def tested_features(self) -> IntArray:
        return self.nodes["feature"][self.nodes["child_count"] > 0]

    @property
    def leaf_errors(self) -> Array:
        """Each node's errors as a leaf."""
        return self.nodes["weight"] - take_labelled(self.class_weights, self.nodes["label"])

    def _sum_leaves(
        self, values: Array, rows: IntArray, is_training: bool, is_used: Array = _NO_USAGE,
        root: int = 0, ignored_feature: int = -1,
    ) -> tuple[FloatArray, FloatArray]:  # fmt: skip
        sums, supports = np.zeros((len(rows), self.class_weights.shape[1])), np.zeros(len(rows))
        accumulate_leaves(
            self.nodes, self.class_weights, self.branches, root, values, rows, ignored_feature,
            is_training, is_used, sums, supports, np.empty(len(self.nodes), np.int64),
            np.empty(len(self.nodes), np.float32),
        )  # fmt: skip
        return sums, supports

    def classify(
        self, rows: Rows, is_used: Array = _NO_USAGE, indices: IntArray | None = None,
        root: int = 0, ignored_feature: int = -1,
    ) -> Predictions:  # fmt: skip
        """Classify the rows `indices` from the node `root`, with `ignored_feature` as missing."""
        indices = np.arange(rows.row_count) if indices is None else indices
        sums, _ = self._sum_leaves(rows.values, indices, True, is_used, root, ignored_feature)
        if (costs := rows.costs) is None:
            labels = sums.argmax(axis=1)
            return Predictions(labels, take_labelled(sums, labels), sums)
        expected = compute_expected_costs(sums, costs)
        labels = expected.argmin(axis=1)
        return Predictions(
            labels, 1 - take_labelled(expected, labels) / sum_in_order(expected), sums
        )

    def round_as_text(self) -> Tree:
        nodes, class_weights = self.nodes.copy(), self.class_weights.copy()
        round_tree(nodes, class_weights)
        return Tree(nodes, class_weights, self.branches)

    def predict(self, rows: Rows) -> Predictions:
        """The scores are the leaves' proportions, with the prior added as one further row."""
        sums, supports = self._sum_leaves(rows.values, np.arange(rows.row_count), False)
        if (costs := rows.costs) is None:
            labels = select_largest(sums, self.default)
        else:
            labels = np.where(sums == 0, np.inf, compute_expected_costs(sums, costs)).argmin(axis=1)
        confidences = np.empty(rows.row_count)
        add_prior(self.nodes, self.class_weights, supports, labels, confidences, sums)
        return Predictions(labels, confidences, sums)


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules that vote, and the `default` class of a row that satisfies none.

    Attributes:
        rules: Records of the dtype `RULE`.
        offsets: Rule i has ``conditions[offsets[i]:offsets[i + 1]]``.
        conditions: Records of the dtype `CONDITION`.
        level_masks: For each condition on a factor, whether each code satisfies it.
    """

    rules: Array
    offsets: IntArray
    conditions: Array
    level_masks: Array
    default: int

    @property
    def size(self) -> int:
        return len(self.rules)

    @property
    def tested_features(self) -> IntArray:
        return self.conditions["feature"]

    def take(self, indices: IntArray, default: int) -> RuleSet:
        """Return the rules at `indices`, with the class `default`."""
        starts, offsets = self.offsets[indices], np.zeros(len(indices) + 1, np.int64)
        lengths = self.offsets[indices + 1] - starts
        lengths.cumsum(out=offsets[1:])
        positions = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
        return RuleSet(
            rules=self.rules.take(indices),  # for records, several times faster than indexing
            offsets=offsets,
            conditions=self.conditions.take(positions),
            level_masks=self.level_masks.take(positions, axis=0),
            default=default,
        )

    def _score_rows(self, rows: Rows, is_training: bool, is_used: Array) -> Predictions:
        values, row_count, class_count, _ = rows
        votes = np.zeros((values.shape[1], class_count), np.int64)
        specific_votes = np.zeros(votes.shape, np.int64)
        match_counts = np.zeros(values.shape[1], np.int64)
        accumulate_votes(
            self.rules, self.offsets, self.conditions, self.level_masks.view(np.uint8), values,
            is_used, votes, specific_votes, match_counts,
            np.empty((2, values.shape[1] // WORD_BITS), np.int64),
            np.lexsort((self.rules["vote"], -self.rules["cover"])),
        )  # fmt: skip
        predictions = Predictions(
            np.empty(row_count, np.int64), np.empty(row_count), np.empty((row_count, class_count))
        )
        score_votes(votes, specific_votes, match_counts, self.default, is_training, *predictions)
        return predictions

    def classify(self, rows: Rows, is_used: Array = _NO_USAGE) -> Predictions:
        return self._score_rows(rows, True, is_used)

    def round_as_text(self) -> RuleSet:
        rules, conditions = self.rules.copy(), self.conditions.copy()
        round_rules(rules, conditions)
        return RuleSet(rules, self.offsets, conditions, self.level_masks, self.default)

    def predict(self, rows: Rows) -> Predictions:
        return self._score_rows(rows, False, _NO_USAGE)


type Classifier = Tree | RuleSet
