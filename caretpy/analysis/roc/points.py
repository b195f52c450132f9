"""The operating points of an empirical ROC curve, and the area under them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class RocPoints:
    """A curve, given by how many controls and cases have each of the ascending `values`.

    Cases are expected at high `values`, which are the scores times `sign`. Point ``k`` classifies
    ``values[k:]`` as cases, so specificity ascends. Rates run from 0 to `scale`.
    """

    values: FloatArray
    control_counts: IntArray
    case_counts: IntArray
    sign: float = 1.0
    scale: float = 1.0

    @cached_property
    def controls_below(self) -> IntArray:
        return np.concatenate([[0], self.control_counts.cumsum()])

    @cached_property
    def cases_below(self) -> IntArray:
        return np.concatenate([[0], self.case_counts.cumsum()])

    @property
    def control_count(self) -> int:
        return int(self.controls_below[-1])

    @property
    def case_count(self) -> int:
        return int(self.cases_below[-1])

    @cached_property
    def specificities(self) -> FloatArray:
        return self.controls_below / self.control_count * self.scale

    @cached_property
    def sensitivities(self) -> FloatArray:
        return (self.case_count - self.cases_below) / self.case_count * self.scale

    @cached_property
    def thresholds(self) -> FloatArray:
        """Midpoints of the scores. One that rounds to the lower score would misclassify it."""
        lower, upper = self.values[:-1], self.values[1:]
        midpoints = lower / 2 + upper / 2
        inner = np.where(midpoints == lower, upper, midpoints)
        return self.sign * np.concatenate([[-np.inf], inner, [np.inf]]) + 0.0  # no negative zero


@dataclass(frozen=True, eq=False)
class RankedScores:
    """Scores that are sorted once, so that any resample's curve is a count of their `ranks`."""

    values: FloatArray
    ranks: IntArray
    is_case: BoolArray
    sign: float
    scale: float

    @cached_property
    def control_ranks(self) -> IntArray:
        return self.ranks[~self.is_case]

    @cached_property
    def case_ranks(self) -> IntArray:
        return self.ranks[self.is_case]

    @cached_property
    def points(self) -> RocPoints:
        return self.count_points(self.control_ranks, self.case_ranks)

    def count_points(self, control_ranks: IntArray, case_ranks: IntArray) -> RocPoints:
        controls = np.bincount(control_ranks, minlength=len(self.values))
        cases = np.bincount(case_ranks, minlength=len(self.values))
        present = np.flatnonzero((controls + cases) > 0)
        return RocPoints(
            self.values[present], controls[present], cases[present], self.sign, self.scale
        )


def rank_scores(
    scores: FloatArray, is_case: BoolArray, sign: float = 1.0, scale: float = 1.0
) -> RankedScores:
    values, ranks = np.unique(sign * scores, return_inverse=True)
    return RankedScores(values, ranks, is_case, sign, scale)


@dataclass(frozen=True)
class AreaSettings:
    """Which area to measure: between `limits` of the rate `focus`, upper first, or the whole."""

    limits: tuple[float, float] | None = None
    focus: str = "specificity"
    is_corrected: bool = False


def compute_area(points: RocPoints, settings: AreaSettings) -> float:
    """Return the area by trapezoids. McClish's correction maps chance to half the scale."""
    x, y, scale = points.specificities, points.sensitivities, points.scale
    if settings.limits is None:
        return float(compute_sum((y[1:] + y[:-1]) / 2 * (x[1:] - x[:-1]))) / scale
    if settings.focus == "sensitivity":
        x, y = y[::-1], x[::-1]
    upper, lower = settings.limits
    clipped = x.clip(lower, upper)
    inside = np.flatnonzero(clipped[1:] > clipped[:-1])
    left, right = clipped[inside], clipped[inside + 1]
    slopes = (y[inside + 1] - y[inside]) / (x[inside + 1] - x[inside])
    area = float((y[inside] + slopes * ((left + right) / 2 - x[inside])) @ (right - left)) / scale
    if not settings.is_corrected:
        return area
    chance = (2 * scale - upper - lower) * (upper - lower) / 2 / scale
    return scale * (1 + (area - chance) / (upper - lower - chance)) / 2
