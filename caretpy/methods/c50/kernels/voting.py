"""Turning the sums over leaves or rules into classes, confidences and scores."""

import math

from numpy import float64

from caretpy.methods.c50.kernels.layout import Array
from caretpy.methods.c50.kernels.rule_selection import MAX_VOTE
from caretpy.runtime.jit import jit_inline, jit_kernel

_DEFAULT_CLASS_CONFIDENCE = 0.5


@jit_inline
def compute_vote(correct: float, cover: float) -> int:
    """Return a rule's Laplace accuracy, in thousandths."""
    return int(MAX_VOTE * (float64(correct) + 1) / (float64(cover) + 2) + 0.5)


@jit_kernel
def assign_votes(rules: Array) -> None:
    for i in range(len(rules)):
        rules[i].vote = compute_vote(rules[i].correct, rules[i].cover)


@jit_kernel
def add_votes(labels: Array, confidences: Array, votes: Array) -> None:
    """Add each row's confidence to its `votes` for its label."""
    for row in range(len(labels)):
        votes[row, labels[row]] += confidences[row]


@jit_inline
def _find_largest(scores: Array, row: int, default: int) -> int:
    """As in ``np.argmax``, the first NaN is the largest."""
    best = 0
    for label in range(scores.shape[1]):
        if math.isnan(scores[row, label]):
            return label
        if scores[row, label] > scores[row, best]:
            best = label
    return default if scores[row, default] == scores[row, best] else best


@jit_kernel
def write_largest(scores: Array, default: int, labels: Array) -> None:
    for row in range(len(labels)):
        labels[row] = _find_largest(scores, row, default)


@jit_kernel
def add_prior(
    nodes: Array, class_weights: Array, supports: Array, labels: Array, confidences: Array,
    scores: Array,
) -> None:  # fmt: skip
    """Add the root's class proportions to `scores` as one further row, and fill `confidences`."""
    for row in range(len(labels)):
        for label in range(scores.shape[1]):
            prior = class_weights[0, label] / nodes[0].weight
            scores[row, label] = (supports[row] * scores[row, label] + prior) / (supports[row] + 1)
        confidences[row] = scores[row, labels[row]]


@jit_kernel
def score_votes(
    votes: Array, specific_votes: Array, match_counts: Array, default: int, is_training: bool,
    labels: Array, confidences: Array, scores: Array,
) -> None:  # fmt: skip
    """Fill `labels`, `confidences` and `scores` from the results of `accumulate_votes`.

    While it `is_training`, the scores are the votes, and the confidence is the most specific vote.
    Otherwise the winner scores the larger of its mean and most specific vote, others the smaller.
    """
    for row in range(len(labels)):
        winner = labels[row] = _find_largest(votes, row, default)
        for label in range(scores.shape[1]):
            mean = votes[row, label] / (MAX_VOTE * max(match_counts[row], 1))
            specific = specific_votes[row, label] / MAX_VOTE
            if is_training:
                scores[row, label] = votes[row, label]
            else:
                scores[row, label] = max(mean, specific) if label == winner else min(mean, specific)
        if not match_counts[row]:
            confidences[row] = _DEFAULT_CLASS_CONFIDENCE
        elif is_training:
            confidences[row] = specific_votes[row, winner] / MAX_VOTE
        else:
            confidences[row] = scores[row, winner]
