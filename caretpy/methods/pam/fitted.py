"""A fitted nearest shrunken centroid model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.discriminant.fitted import Groups
from caretpy.methods.prediction_log import PredictionLogMixin
from caretpy.rcompat.formats import format_number, round_to_digits
from caretpy.rcompat.printing import RPrintMixin, format_matrix
from caretpy.runtime.arrays import FloatArray

SIGN_CONTRASTS = ("both", "positive", "negative")


@dataclass(frozen=True, eq=False, repr=False)
class Pam(RPrintMixin, PredictionLogMixin):
    """A fitted pam model, with pamr's fields.

    Attributes:
        centroid_overall, sd: Each predictor's mean, and its pooled standard deviation plus offset.
        threshold_scale, se_scale: The factors of `threshold` for each class.
        norm_cent: Under `hetero`, the centroid from which absolute differences are taken.
        errors: The number of misclassified training rows; None except in the final model.
    """

    groups: Groups
    centroid_overall: FloatArray
    sd: FloatArray
    threshold_scale: FloatArray
    se_scale: FloatArray
    sign_contrast: str
    norm_cent: FloatArray | None
    threshold: float
    errors: int | None = None

    @property
    def centroids(self) -> pd.DataFrame:
        """The class means, before shrinkage."""
        return self.label_centroids(self.groups.centres)

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self.groups.prior, self.groups.labels, copy=True)

    @property
    def nonzero(self) -> int:
        """The number of predictors in use."""
        return len(self.list_predictors())

    @cached_property
    def contrasts(self) -> FloatArray:
        """The t statistic of each class mean against the overall mean, by (class, predictor)."""
        standardized = (self.groups.centres - self.centroid_overall) / self.sd
        statistics = standardized / (self.threshold_scale * self.se_scale)[:, None]
        if self.sign_contrast == "both":
            return statistics
        return (np.maximum if self.sign_contrast == "positive" else np.minimum)(statistics, 0)

    def label_centroids(self, centroids: FloatArray) -> pd.DataFrame:
        return pd.DataFrame(centroids.T, list(self.groups.names), self.groups.labels, copy=True)

    def shrink_centroids(self, thresholds: Sequence[float]) -> FloatArray:
        """Return the standardized, soft-thresholded centroids by (threshold, class, predictor)."""
        limits = np.array(thresholds)[:, None, None]
        shrunken = self.contrasts - np.clip(self.contrasts, -limits, limits)
        return shrunken / (1 / (self.threshold_scale * self.se_scale))[:, None]

    def list_predictors(self) -> list[Any]:
        is_used = (np.abs(self.contrasts) > self.threshold).any(axis=0)
        return [self.groups.names[j] for j in np.flatnonzero(is_used)]

    def compute_scores(self, values: FloatArray, thresholds: Sequence[float]) -> FloatArray:
        """Return the log posterior by (row, threshold, class), up to a constant for the row."""
        if self.norm_cent is not None:
            values = np.abs(values - self.norm_cent)
        centroids = self.shrink_centroids(thresholds).reshape(-1, len(self.sd))
        scores = (values - self.centroid_overall) @ (centroids / self.sd).T
        with np.errstate(divide="ignore"):  # a prior may be 0
            log_priors = np.tile(np.log(self.groups.prior), len(thresholds))
        scores -= np.einsum("ij,ij->i", centroids, centroids) / 2 - log_priors
        return scores.reshape(len(values), len(thresholds), -1)

    def __str__(self) -> str:
        columns = [
            ("threshold", [format_number(round_to_digits(self.threshold, 3))]),
            ("nonzero", [str(self.nonzero)]),
            ("errors", [str(self.errors)]),
        ]
        return (
            "Call:\npamr::pamr.train(data = list(x = t(x), y = y), threshold = param$threshold)\n"
            + format_matrix(columns, ["1"], right=False)
        )
