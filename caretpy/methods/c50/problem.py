"""The training problem that every tree and rule set of one fit shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from caretpy.methods.c50.classifiers import Rows
from caretpy.methods.c50.kernels.layout import Array, Table
from caretpy.runtime.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows, the options and the costs.

    Attributes:
        case_weights: The user's weights in single precision, where 0 stands for the mean.
        costs: From `get_effective_costs`.
    """

    table: Table
    case_weights: Array | None
    costs: Array | None
    control: dict[str, Any]

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.table.values, self.table.row_count, self.table.class_count, self.costs)

    @property
    def has_multipliers(self) -> bool:
        """Whether the costs are applied as class weights, which C50 does for two classes."""
        return self.costs is not None and self.table.class_count == 2

    @cached_property
    def class_multipliers(self) -> Array:
        if self.costs is None or not self.has_multipliers:
            return np.ones(self.table.class_count, np.float32)
        totals = np.bincount(self.table.classes, self._scale_case_weights(1.0), 2)
        error_costs = self.costs[[1, 0], [0, 1]]
        return error_costs / np.float32((totals * error_costs).sum() / totals.sum())

    @cached_property
    def min_weight(self) -> float:
        return float(np.float32(self.control["minCases"]) * self.class_multipliers.min())

    def _scale_case_weights(self, mean: float | None) -> FloatArray:
        if self.case_weights is None:
            return np.ones(self.table.row_count)
        weights = self.case_weights.astype(float)
        is_positive = weights > 0
        if mean is None:
            mean = weights[is_positive].mean() if is_positive.any() else 1.0
        return np.where(is_positive, weights / mean, 1.0)

    def build_weights(self, mean_case_weight: float | None = None) -> Array:
        """Return the rows' initial weights. By default, the case weights have the mean 1."""
        multipliers = self.class_multipliers[self.table.classes]
        return (multipliers * self._scale_case_weights(mean_case_weight)).astype(np.float32)

    @property
    def has_unit_weights(self) -> bool:
        return self.case_weights is None and not self.has_multipliers
