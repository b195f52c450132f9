"""Choosing the resamples and candidates to evaluate next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from caretpy.engine.evaluation import Evaluation, Resample


@dataclass(frozen=True, eq=False)
class Batch:
    """Resamples that may run in parallel.

    Attributes:
        fits: The candidates of each fit, if not the task's `fits`. The first of each is fitted,
            and a resample's `seeds` pair with them by position.
        upcoming: The resamples that later batches are expected to have, in order. Idle workers
            evaluate them in advance, and one progress bar counts them all.
    """

    resamples: Sequence[Resample]
    fits: Sequence[list[int]] | None = None
    upcoming: Sequence[Resample] = ()


class Scheduler(Protocol):
    def select_batch(self, evaluations: Sequence[Evaluation]) -> Batch | None:
        """Return the next batch, or None to stop, given the `evaluations` so far.

        The choice must depend on `evaluations` alone, because a resumed run makes it again.
        """


@dataclass(frozen=True, eq=False)
class FullGrid:
    """Evaluates every candidate on all of `resamples`, in one batch."""

    resamples: Sequence[Resample]

    def select_batch(self, evaluations: Sequence[Evaluation]) -> Batch | None:
        return None if evaluations else Batch(self.resamples)
