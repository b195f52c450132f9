"""kknn's kernels, and the predictions that the weighted neighbours give."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from caretpy.methods.kknn.kernels import sum_votes
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray

MIN_VALUE = 1e-6
"""kknn's lower limit of a bandwidth, of a relative distance, and of a sum of weights."""


def _compute_beta_density(relative: FloatArray, power: int, constant: float) -> FloatArray:
    position = (relative + 1) / 2
    return constant * (position * (1 - position)) ** power


def _compute_gaussian_weights(relative: FloatArray) -> FloatArray:
    from scipy.special import ndtri

    z = relative * ndtri(1 / (2 * (relative.shape[1] + 1)))
    return np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)


def _compute_rank_weights(distances: FloatArray) -> FloatArray:
    from scipy.stats import rankdata

    return distances.shape[1] + 1 - rankdata(distances, axis=1)


@lru_cache(maxsize=256)
def _compute_optimal_weights(k: int, dimension: int) -> FloatArray:
    """Samworth's asymptotically optimal weights, which depend only on the rank."""
    exponent = 2 / dimension
    increments = np.diff([math.pow(rank, 1 + exponent) for rank in range(k + 1)])
    return 1 / k * (1 + dimension / 2 - dimension / (2 * math.pow(k, exponent)) * increments)


_WEIGHT_FUNCTIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "rectangular": np.ones_like,
    "triangular": lambda relative: 1 - relative,
    "epanechnikov": lambda relative: 0.75 * (1 - relative * relative),
    "biweight": lambda relative: _compute_beta_density(relative, 2, 30),
    "triweight": lambda relative: _compute_beta_density(relative, 3, 140),
    "cos": lambda relative: np.cos(relative * math.pi / 2),
    "inv": lambda relative: 1 / relative,
    "gaussian": _compute_gaussian_weights,
    "rank": _compute_rank_weights,
}
KERNELS = (*_WEIGHT_FUNCTIONS, "optimal")


@dataclass(frozen=True)
class VotingRule:
    """How neighbours vote.

    Attributes:
        dimension: The number of predictors, on which the "optimal" kernel depends.
        levels: The outcome's classes, or None for regression.
        ykernel: For ordered classes, how many classes on either side share in a vote.
    """

    kernel: str
    dimension: int
    levels: Levels | None
    ykernel: int

    def compute_weights(self, distances: FloatArray, k: int, is_training: bool) -> FloatArray:
        """Weight the `k` nearest by their distance relative to that of the next neighbour."""
        if self.kernel == "optimal":
            return np.tile(_compute_optimal_weights(k, self.dimension), (len(distances), 1))
        if self.kernel == "rank" and not is_training:  # in training, kknn ranks after clipping
            return _compute_rank_weights(distances[:, :k])
        bandwidths = np.maximum(distances[:, min(k, distances.shape[1] - 1), None], MIN_VALUE)
        relative = np.clip(distances[:, :k] / bandwidths, MIN_VALUE, 1 - MIN_VALUE)
        return _WEIGHT_FUNCTIONS[self.kernel](relative)

    def sum_votes(self, weights: FloatArray, outcomes: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the total for each class, or the weighted sum; and their common denominator."""
        class_count = len(self.levels) if self.levels else 0
        totals = sum_votes(
            np.ascontiguousarray(weights), np.ascontiguousarray(outcomes), class_count
        )
        return totals[:, :-1], totals[:, -1:]

    def compute_probabilities(self, weights: FloatArray, outcomes: FloatArray) -> FloatArray:
        votes, totals = self.sum_votes(weights, outcomes)
        probabilities = votes / totals
        if not (self.levels and self.levels.ordered):
            return probabilities
        codes = np.arange(len(self.levels))
        smoothed = probabilities @ np.maximum(self.ykernel + 1.0 - abs(codes - codes[:, None]), 0)
        return smoothed / compute_sum(smoothed.T)[:, None]

    def choose_classes(self, probabilities: FloatArray) -> IntArray:
        """Return the first most probable class; of ordered classes, the median."""
        if self.levels and self.levels.ordered:
            return (accumulate_probabilities(probabilities) >= 0.5).argmax(axis=1)
        return probabilities.argmax(axis=1)


def accumulate_probabilities(probabilities: FloatArray) -> FloatArray:
    """Return R's ``cumsum`` of each row."""
    stops = range(1, probabilities.shape[1] + 1)
    return np.column_stack([compute_sum(probabilities.T[:stop]) for stop in stops])


def break_ties_by_rank(probabilities: FloatArray, outcomes: FloatArray) -> IntArray:
    """Of the most probable classes, return the one whose farthest vote is nearest."""
    last_ranks, rows = np.zeros(probabilities.shape), np.arange(len(outcomes))
    for rank, codes in enumerate(outcomes.T.astype(np.int64)):
        last_ranks[rows, codes] = rank
    is_tied = probabilities == probabilities.max(axis=1, keepdims=True)
    return np.where(is_tied, last_ranks, np.inf).argmin(axis=1)
