"""The training and cross-validated errors of a PLS model, and its summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caretpy.rcompat.printing import RPrintMixin, format_frame
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class TrainingScores:
    """The training rows' `scores` and `targets`, and the centred predictors' sum of squares."""

    scores: FloatArray
    targets: FloatArray
    Xtotvar: float


@dataclass(frozen=True, eq=False, repr=False)
class Validation(RPrintMixin):
    """The pls package's cross-validation.

    Attributes:
        segments, segment_type: The held-out row indices of each fold, and how they were chosen.
        pred: The held-out predictions, by row, response and component count.
        PRESS0, PRESS: The squared errors of the mean by response, and by response and count.
        adj: The folds' weighted mean squared error on all rows, which "adjCV" subtracts.
    """

    segments: list[IntArray]
    segment_type: str
    pred: FloatArray
    PRESS0: FloatArray
    PRESS: FloatArray
    adj: FloatArray

    @property
    def error_reductions(self) -> FloatArray:
        """The decrease in `PRESS` with each component, by response."""
        return -np.diff(self.PRESS, prepend=self.PRESS0[:, None])

    def __str__(self) -> str:
        return f"Cross-validated using {len(self.segments)} {self.segment_type} segments."


def _compute_training_errors(training: TrainingScores, y_loadings: FloatArray) -> FloatArray:
    """Return the sums of squared residuals, by response and component count from 0."""
    errors = training.targets - training.targets.mean(axis=0)
    sums = [(errors**2).sum(axis=0)]
    for scores, loadings in zip(training.scores.T, y_loadings.T, strict=True):
        errors -= np.outer(scores, loadings)
        sums.append((errors**2).sum(axis=0))
    return np.column_stack(sums)


def _list_headings(ncomp: int) -> list[str]:
    return [f"{count} comps" for count in range(1, ncomp + 1)]


def compute_msep(
    training: TrainingScores, y_loadings: FloatArray, validation: Validation | None
) -> list[pd.DataFrame]:
    """Return a table for each response, of mean squared errors by estimate and component count."""
    row_count, ncomp = training.scores.shape
    fitted = _compute_training_errors(training, y_loadings) / row_count
    estimates = {"train": fitted}
    if validation is not None:
        held_out = np.column_stack([validation.PRESS0, validation.PRESS]) / row_count
        correction = np.insert(fitted[:, 1:] - validation.adj, 0, 0, axis=1)
        estimates = {"CV": held_out, "adjCV": held_out + correction}
    headings = ["(Intercept)", *_list_headings(ncomp)]
    return [
        pd.DataFrame(table, list(estimates), headings)
        for table in np.stack(list(estimates.values()), axis=1)
    ]


def tabulate_explained_variance(
    training: TrainingScores, loadings: FloatArray, y_loadings: FloatArray, responses: list[str]
) -> pd.DataFrame:
    """Return the cumulative percentages of the variance of the predictors and of each response."""
    x_squares = (loadings**2).sum(axis=0) * (training.scores**2).sum(axis=0)
    errors = _compute_training_errors(training, y_loadings)
    with np.errstate(invalid="ignore"):
        fractions = np.vstack(
            [x_squares.cumsum() / training.Xtotvar, 1 - errors[:, 1:] / errors[:, :1]]
        )
    return pd.DataFrame(100 * fractions, ["X", *responses], _list_headings(len(x_squares)))


@dataclass(frozen=True, eq=False, repr=False)
class MvrSummary(RPrintMixin):
    """R's ``summary`` of a PLS model. `RMSEP` has a table for each response, with `validation`."""

    method: str
    shape: tuple[int, int]
    explained: pd.DataFrame
    RMSEP: list[pd.DataFrame]
    validation: Validation | None
    omitted_count: int
    digits: int

    def __str__(self) -> str:
        (row_count, column_count), responses = self.shape, self.explained.index[1:]
        lines = [
            f"Data: \tX dimension: {row_count} {column_count} ",
            f"\tY dimension: {row_count} {len(responses)}",
            f"Fit method: {self.method}",
            f"Number of components considered: {self.explained.shape[1]}",
        ]
        if self.validation:
            lines += ["", "VALIDATION: RMSEP", str(self.validation)]
            for response, table in zip(responses, self.RMSEP, strict=True):
                lines += ["", f"Response: {response} "] if len(responses) > 1 else []
                lines.append(format_frame(table, self.digits, gap=2))
            lines.append("")
        lines += [
            "TRAINING: % variance explained",
            format_frame(self.explained, self.digits, gap=2),
        ]
        if self.omitted_count:
            lines.append(f"({self.omitted_count} observations deleted due to missingness)")
        return "\n".join(lines)
