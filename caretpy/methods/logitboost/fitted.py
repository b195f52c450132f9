"""A fitted LogitBoost model, with caTools' fields."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.probabilities import expand_to_all_levels, normalize_rows
from caretpy.numerics.exponentials import compute_exponentials
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.printing import RPrintMixin, format_text_report
from caretpy.runtime.arrays import FloatArray, IntArray


def replace_missing_values(values: FloatArray) -> FloatArray:
    """Return `values` with infinity for NaN, so that a missing value exceeds every threshold."""
    return np.where(np.isnan(values), np.inf, values)


@dataclass(frozen=True, eq=False, repr=False)
class LogitBoost(RPrintMixin):
    """One sequence of stumps for two classes, or else one for each class against the rest.

    Attributes:
        features, thresholds, signs: By (sequence, iteration). A stump votes with its sign if the
            feature is at most its threshold. A positive vote is against the sequence's class.
        levels, classes: The outcome's levels, and the codes of those in the training rows.
        abstains_on_ties: Whether a row whose best classes tie gets no class, as in caTools, rather
            than the first of them.

    >>> from caretpy import data, train
    >>> fit = train("Class ~ .", data=data("Sonar"), method="LogitBoost", tuneGrid={"nIter": 3})
    >>> fit.finalModel.predictors()[0], fit.finalModel.Stump.shape
    ('V11', (3, 3))
    """

    features: IntArray
    thresholds: FloatArray
    signs: IntArray
    xNames: tuple[Any, ...]
    levels: Levels
    classes: IntArray
    abstains_on_ties: bool

    @property
    def lablist(self) -> list[Any]:
        return [self.levels.labels[code] for code in self.classes]

    @property
    def Stump(self) -> pd.DataFrame:
        """A row for each iteration, and R's three columns, as it spells them, for each sequence."""
        arrays = zip(self.features, self.thresholds, self.signs, strict=True)
        names = "feature", "threshhold", "sign"
        return pd.concat([pd.DataFrame(dict(zip(names, a, strict=True))) for a in arrays], axis=1)

    def predictors(self) -> list[Any]:
        """Return the predictors in use. caret lists only those of the first sequence."""
        features = self.features[: 1 if current_emulation.get().reproduces_caret_bugs else None]
        return [self.xNames[j] for j in dict.fromkeys(features.ravel().tolist())]

    def predict_scores(self, x: Predictors, iteration_count: int) -> FloatArray:
        """Return the logistic function of each class's votes, by (row, class)."""
        columns = x.shared("LogitBoost columns", lambda: replace_missing_values(x.values.T.copy()))
        margins = np.empty((len(x), len(self.features)))
        for index, (features, thresholds, signs) in enumerate(
            zip(self.features, self.thresholds, self.signs, strict=True)
        ):
            is_below = columns[features[:iteration_count]] <= thresholds[:iteration_count, None]
            votes = signs[:iteration_count].astype(float)
            margins[:, index] = 2 * (votes @ is_below) - votes.sum()
        against = 1 / (1 + compute_exponentials(-margins.ravel()).reshape(margins.shape))
        return np.hstack([1 - against, against]) if len(self.classes) == 2 else 1 - against

    def predict_classes(self, x: Predictors, iteration_count: int) -> tuple[IntArray, bool]:
        """Return the class codes, and whether any row's highest scores are tied."""
        scores = self.predict_scores(x, iteration_count)
        is_tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
        codes = self.classes[scores.argmax(axis=1)]
        return np.where(is_tied & self.abstains_on_ties, MISSING, codes), bool(is_tied.any())

    def predict_probabilities(self, x: Predictors, iteration_count: int) -> FloatArray:
        probabilities = normalize_rows(self.predict_scores(x, iteration_count))
        return expand_to_all_levels(probabilities, self.classes, len(self.levels))

    def __str__(self) -> str:
        heading = (
            f"LogitBoost with {self.features.shape[1]} iterations and {len(self.classes)} classes"
        )
        return format_text_report(heading, self.Stump)
