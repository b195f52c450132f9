"""A fitted rda model: class covariances, shrunk towards their pool and towards the identity."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caretpy.methods.discriminant.fitted import Groups
from caretpy.methods.prediction_log import PredictionLogMixin
from caretpy.rcompat.formats import as_text, round_to_digits
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.printing import RPrintMixin, format_series
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled

_CELLS_PER_BATCH = 2**16


class Precisions(NamedTuple):
    """The inverse covariances, and the log determinants of those inverses.

    There is one for each class, or one for all. At gamma = 1 each is a scalar, not a matrix.
    """

    inverses: FloatArray
    log_determinants: FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class Rda(RPrintMixin, PredictionLogMixin):
    """A fitted rda model, with klaR's fields.

    Attributes:
        class_covariances, pooled_covariance: The covariances before regularization.
        apparent_error: The prior-weighted error rate on the training rows; NaN if not estimated.
    """

    groups: Groups
    class_covariances: FloatArray
    pooled_covariance: FloatArray
    gamma: float
    lambda_: float
    apparent_error: float = math.nan

    @property
    def regularization(self) -> pd.Series:
        return pd.Series({"gamma": self.gamma, "lambda": self.lambda_})

    @property
    def classes(self) -> list[Any]:
        return self.groups.labels

    @property
    def varnames(self) -> list[Any]:
        return list(self.groups.names)

    @property
    def prior(self) -> pd.Series:
        return pd.Series(self.groups.prior, self.classes, copy=True)

    @property
    def means(self) -> pd.DataFrame:
        return pd.DataFrame(self.groups.centres.T, self.varnames, self.classes, copy=True)

    @property
    def covariances(self) -> FloatArray:
        """Class k has the covariance ``covariances[:, :, k]``."""
        return self.class_covariances.transpose(1, 2, 0).copy()

    @property
    def covpooled(self) -> pd.DataFrame:
        return pd.DataFrame(self.pooled_covariance, self.varnames, self.varnames, copy=True)

    @property
    def error_rate(self) -> pd.Series:
        return pd.Series({"APER": self.apparent_error})

    @cached_property
    def precisions(self) -> Precisions:
        """Raises ValueError for a covariance that R's ``solve`` rejects as singular."""
        gamma, lambda_, feature_count = self.gamma, self.lambda_, len(self.groups.names)
        covariances = self.class_covariances[: 1 if lambda_ == 1 else None]
        variances = (1 - lambda_) * covariances.diagonal(axis1=1, axis2=2)
        mean_variances = (variances + lambda_ * self.pooled_covariance.diagonal()).mean(axis=1)
        # A NaN, from a class of one row under `emulate`, propagates as it does in R.
        if (gamma == 1 and mean_variances.all()) or np.isnan(mean_variances).any():
            return Precisions(1 / mean_variances, -feature_count * np.log(mean_variances))
        regularized = (1 - gamma) * ((1 - lambda_) * covariances + lambda_ * self.pooled_covariance)
        diagonal = np.arange(feature_count)
        regularized[:, diagonal, diagonal] += gamma * mean_variances[:, None]
        if (precisions := _invert_covariances(regularized)) is None:
            raise ValueError(
                f"At gamma = {gamma:g} and lambda = {lambda_:g}, a class has a singular "
                "covariance: its predictors are constant, collinear, or more than its rows. "
                "Increase `gamma`."
            )
        return precisions

    def compute_distances(self, values: FloatArray) -> FloatArray:
        """Return the squared Mahalanobis distance from each class mean, by (row, class)."""
        inverses, centres = self.precisions.inverses, self.groups.centres
        distances = np.empty((len(values), len(centres)))
        batch_size = max(_CELLS_PER_BATCH // centres.size, 64)
        for start in range(0, len(values), batch_size):
            raise_if_cancelled()
            centred = values[start : start + batch_size] - centres[:, None]
            products = centred if inverses.ndim == 1 else centred @ inverses
            distances[start : start + batch_size] = np.einsum("kij,kij->ik", products, centred)
        return distances * inverses if inverses.ndim == 1 else distances

    def __str__(self) -> str:
        percent = (
            "--"
            if math.isnan(self.apparent_error)
            else as_text(round_to_digits(100 * self.apparent_error, 3))
        )
        return (
            "Call: \nrda.default(x = x, grouping = y, gamma = param$gamma, "
            "lambda = param$lambda)\n\n"
            f"Regularization parameters: \n{format_series(self.regularization)}\n\n"
            f"Prior probabilities of groups: \n{format_series(self.prior)}\n\n"
            f"Misclassification rate: \n       apparent: {percent} %"
        )


def _invert_covariances(covariances: FloatArray) -> Precisions | None:
    """Return None if a matrix is not positive definite to working precision."""
    try:
        inverses = np.linalg.inv(covariances)
    except np.linalg.LinAlgError:
        return None
    with np.errstate(all="ignore"):
        norms = [np.abs(matrices).sum(axis=1).max(axis=1) for matrices in (covariances, inverses)]
        signs, log_determinants = np.linalg.slogdet(inverses)
        is_invertible = (norms[0] * norms[1] * MACHINE_EPSILON <= 1) & (signs > 0)
    return Precisions(inverses, log_determinants) if is_invertible.all() else None
