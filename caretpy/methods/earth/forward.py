"""The forward pass, which adds the best term or pair of terms until a stopping rule applies."""

import math
from dataclasses import dataclass, field
from enum import IntEnum

from caretpy.methods.earth.search import TermSearch

_MIN_GRSQ = -10
_NEGLIGIBLE = 1e-10
_MIN_VARIANCE = 1e-8


class Termination(IntEnum):
    """The values of earth's ``termcond``."""

    NK_BELOW_THREE = 1
    GRSQ_INFINITE = 2
    GRSQ_NEGATIVE = 3
    SMALL_IMPROVEMENT = 4
    MAX_RSQ = 5
    NO_IMPROVEMENT = 6
    REACHED_NK = 7


def compute_gcv(rss: float, term_count: int, penalty: float, row_count: int) -> float:
    """Return the generalized cross-validation error; a `penalty` of -1 makes terms free."""
    cost = 0 if penalty < 0 else (term_count + penalty * (term_count - 1) / 2) / row_count
    return math.inf if cost >= 1 else rss / (row_count * (1 - cost) ** 2)


@dataclass
class ParentQueue:
    """Fast MARS (Friedman, 1993): parents are ranked by their last gain, and by its age.

    The queue has one entry for each term, but its entries index slots. After an omitted mirror,
    the newest slots are therefore not yet parents, as in earth.
    """

    limit: int
    aging_rate: float
    gains: list[float] = field(default_factory=lambda: [math.inf])
    timestamps: list[int] = field(default_factory=lambda: [1])

    def add_entries(self, count: int, timestamp: int) -> None:
        self.gains += [math.inf] * count
        self.timestamps += [timestamp] * count

    def select_slots(self) -> list[int]:
        by_gain = sorted(range(len(self.gains)), key=self.gains.__getitem__, reverse=True)
        now = self.timestamps[-1]
        priorities = {
            slot: rank + self.aging_rate * (now - self.timestamps[slot])
            for rank, slot in enumerate(by_gain)
        }
        return sorted(by_gain, key=priorities.__getitem__)[: self.limit]


def run_forward_pass(search: TermSearch) -> Termination:
    """Add terms to `search`, and return the reason for stopping."""
    settings, row_count = search.settings, len(search.x)
    if settings.nk < 3:
        return Termination.NK_BELOW_THREE
    null_rss = 0.0
    for response in search.centered:
        null_rss = max(null_rss + float(response @ response), _MIN_VARIANCE * row_count)
    null_gcv = compute_gcv(null_rss, 1, settings.penalty, row_count)
    queue = ParentQueue(max(3, settings.fast_k or settings.nk), settings.fast_beta)
    rss, gain, term_count = null_rss, null_rss, 1
    while True:
        slot = search.slot_count
        parents = list(filter(search.can_extend, queue.select_slots()))
        max_gain = min(1.01 * rss, 10 * gain)  # earth takes a larger gain for rounding error
        steps = search.find_best_steps(parents, rss, max_gain) if parents else []
        for step in steps:
            queue.gains[step.parent], queue.timestamps[step.parent] = step.gain, slot
        best = max((s for s in steps if s.gain > 0), key=lambda s: s.gain, default=None)
        gain, added_count = (best.gain, search.add_step(best)) if best else (0.0, 1)
        term_count += added_count
        rss = 0.0 if abs(rss - gain) < _NEGLIGIBLE else rss - gain
        grsq = 1 - compute_gcv(rss, term_count, settings.penalty, row_count) / null_gcv
        if settings.thresh and (grsq < _MIN_GRSQ or gain / null_rss < settings.thresh):
            search.is_active[slot:] = False
            if grsq < _MIN_GRSQ:
                return Termination.GRSQ_INFINITE if grsq < -1000 else Termination.GRSQ_NEGATIVE
            return Termination.SMALL_IMPROVEMENT
        if best is None:
            return Termination.NO_IMPROVEMENT
        if rss <= settings.thresh * null_rss:
            return Termination.MAX_RSQ
        if search.slot_count >= settings.nk - 1:
            return Termination.REACHED_NK
        queue.add_entries(added_count, slot)
