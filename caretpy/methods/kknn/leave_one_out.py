"""The leave-one-out errors by which kknn chooses `k`, with work shared across a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from caretpy.methods.kknn.search import Neighbors, Space
from caretpy.methods.kknn.voting import VotingRule
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled

type VoteCounter = Callable[[VotingRule, FloatArray, FloatArray], FloatArray]
"""``(rule, weights, outcomes)`` returns a class code or a number for each row."""


@dataclass(eq=False)
class LeaveOneOut:
    """The training rows' own `neighbors`. As in kknn, the nearest is taken to be the row itself.

    Lists of different sizes differ only in the order of ties. So predictions from the longest are
    cached, and a shorter list predicts again only the rows where it differs.
    """

    space: Space
    neighbors: Neighbors
    _predictions: dict[tuple[VotingRule, int], FloatArray] = field(default_factory=dict)

    def compute_errors(
        self, rule: VotingRule, size: int, ks: Sequence[int], count_votes: VoteCounter
    ) -> FloatArray:
        """Return the errors by (k, `ERROR_NAMES`), from the neighbour lists of this `size`."""
        observed, (distances, lists) = self.space.outcomes, self.neighbors
        distances, shared_outcomes = distances[:, 1:], observed[lists[max(lists)][:, 1:size]]
        outcomes = observed[lists[size][:, 1:]]
        changed_rows = np.flatnonzero((outcomes != shared_outcomes).any(axis=1))

        def predict(k: int, distances: FloatArray, outcomes: FloatArray) -> FloatArray:
            weights = rule.compute_weights(distances, k, is_training=True)
            return count_votes(rule, weights, outcomes[:, :k])

        residuals = np.empty((len(observed), len(ks)))
        for column, k in enumerate(ks):
            raise_if_cancelled()
            if (rule, k) not in self._predictions:
                self._predictions[rule, k] = predict(k, distances, shared_outcomes)
            residuals[:, column] = self._predictions[rule, k]
            if changed_rows.size:
                residuals[changed_rows, column] = predict(
                    k, distances[changed_rows], outcomes[changed_rows]
                )
        residuals -= observed[:, None]
        errors = np.full((len(ks), 3), np.nan)
        if rule.levels:
            errors[:, 0] = np.count_nonzero(residuals, axis=0)
        if not rule.levels or rule.levels.ordered:
            errors[:, 1], errors[:, 2] = compute_sum(abs(residuals)), compute_sum(residuals**2)
        return errors / len(observed)
