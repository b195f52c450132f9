"""A fitted kknn model: the training rows, and the `k` that leave-one-out errors chose."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.kknn.search import Space
from caretpy.methods.kknn.voting import VotingRule
from caretpy.methods.prediction_log import PredictionLogMixin
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin
from caretpy.runtime.arrays import FloatArray, IntArray

ERROR_NAMES = ("MISCLASS", "MEAN.ABS", "MEAN.SQU")


@dataclass(frozen=True, eq=False, repr=False)
class Kknn(RPrintMixin, PredictionLogMixin):
    """A fitted kknn model, with the fields of ``train.kknn``.

    Attributes:
        names, factors: The predictors, as in `Predictors`.
        k: The number of neighbours that vote, chosen among `ks`.
        errors: The leave-one-out errors by (k, `ERROR_NAMES`); NaN where one does not apply.
    """

    space: Space
    names: tuple[Any, ...]
    factors: dict[int, Levels]
    distance: float
    kernel: str
    ykernel: int
    k: int
    ks: IntArray
    errors: FloatArray

    @property
    def best_parameters(self) -> dict[str, Any]:
        return {"kernel": self.kernel, "k": self.k}

    @property
    def response(self) -> str:
        levels = self.space.y.levels
        return "continuous" if levels is None else "ordinal" if levels.ordered else "nominal"

    @property
    def MISCLASS(self) -> pd.DataFrame:
        return self._tabulate_errors("MISCLASS")

    @property
    def MEAN_ABS(self) -> pd.DataFrame:
        return self._tabulate_errors("MEAN.ABS")

    @property
    def MEAN_SQU(self) -> pd.DataFrame:
        return self._tabulate_errors("MEAN.SQU")

    @property
    def voting_rule(self) -> VotingRule:
        return VotingRule(self.kernel, len(self.names), self.space.y.levels, self.ykernel)

    def _tabulate_errors(self, name: str) -> pd.DataFrame:
        return pd.DataFrame({self.kernel: self.errors[:, ERROR_NAMES.index(name)]}, self.ks)

    def find_votes(self, x: Predictors) -> tuple[FloatArray, FloatArray]:
        """Return the weights and the outcomes of each row's `k` neighbours."""
        space, k = self.space, self.k
        # Candidates that chose the same k share the search.
        cached: dict[int, Any] = x.shared("kknn neighbors", dict, key=(space, self.distance))
        if k not in cached:
            cached[k] = space.find_neighbors(space.transform_rows(x), self.distance, [k + 1])
        distances, indices = cached[k]
        weights = self.voting_rule.compute_weights(distances, k, is_training=False)
        return weights, space.outcomes[indices[k + 1][:, :k]]

    def __str__(self) -> str:
        misclassification, absolute, squared = map(format_number, self.errors.min(axis=0))
        lines = [f"Type of response variable: {self.response}"]
        if self.response != "nominal":
            lines += [
                f"minimal mean absolute error: {absolute}",
                f"Minimal mean squared error: {squared}",
            ]
        if self.response != "continuous":
            lines.append(f"Minimal misclassification: {misclassification}")
        return (
            "\nCall:\nkknn::train.kknn(formula = .outcome ~ ., data = dat, kmax = param$kmax,     "
            "distance = param$distance, kernel = as.character(param$kernel))\n\n"
        ) + "\n".join([*lines, f"Best kernel: {self.kernel}", f"Best k: {self.k}"])
