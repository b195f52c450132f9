"""The sampling variation of a curve: DeLong's variance, and pROC's bootstrap."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from caretpy.analysis.roc.points import RankedScores, RocPoints
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool, validate_integer

type Placements = tuple[FloatArray, FloatArray]


def compute_placements(scores: RankedScores) -> Placements:
    """Return, for each control and each case, the share of the other class ranked correctly."""
    points = scores.points
    cases_below = (points.cases_below[:-1] + points.case_counts / 2) / points.case_count
    controls_below = (points.controls_below[:-1] + points.control_counts / 2) / points.control_count
    return 1 - cases_below[scores.control_ranks], controls_below[scores.case_ranks]


def compute_delong_variance(placements: Sequence[FloatArray]) -> float:
    """Return the variance of an area or, from the differences of placements, of a difference."""
    if min(map(len, placements)) < 2:
        return np.nan
    return float(sum(group.var(ddof=1) / len(group) for group in placements))


@dataclass(frozen=True)
class Bootstrap:
    """`count` resamples, drawn within each class if `is_stratified`."""

    count: int
    is_stratified: bool

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", validate_integer(self.count, "boot_n", low=1))
        validate_bool(self.is_stratified, "boot_stratified")

    def __str__(self) -> str:
        return f"{self.count} {'' if self.is_stratified else 'non-'}stratified bootstrap replicates"

    def draw_curves(
        self, paired: Sequence[RankedScores], stream: Stream
    ) -> Iterator[list[RocPoints]]:
        """Yield a curve for each of `paired`, on the same rows; none if a class is absent."""
        first = paired[0]
        sizes = len(first.control_ranks), len(first.case_ranks)
        for _ in range(self.count):
            if self.is_stratified:
                controls, cases = (stream.sample_int(size, replace=True) for size in sizes)
                yield [
                    s.count_points(s.control_ranks[controls], s.case_ranks[cases]) for s in paired
                ]
                continue
            rows = stream.sample_int(sum(sizes), replace=True)
            controls, cases = rows[~first.is_case[rows]], rows[first.is_case[rows]]
            is_defined = len(controls) and len(cases)
            yield [s.count_points(s.ranks[controls], s.ranks[cases]) for s in paired if is_defined]

    def compute_statistics(
        self,
        groups: Sequence[Sequence[RankedScores]],
        statistic: Callable[..., ArrayLike],
        stream: Stream,
    ) -> FloatArray:
        """Return ``statistic(*curves)`` of each resample. The `groups` are resampled in turn."""
        resamples = zip(*(self.draw_curves(group, stream) for group in groups), strict=True)
        values = [
            statistic(*(curve for group in resample for curve in group))
            for resample in resamples
            if all(resample)
        ]
        if not values:
            raise ValueError("No bootstrap resample has both classes. Use boot_stratified=True.")
        if skipped_count := self.count - len(values):
            message = f"{skipped_count} bootstrap resamples lack a class, and are ignored."
            warnings.warn(message, stacklevel=4)
        return np.array(values)
