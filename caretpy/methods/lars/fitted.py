"""Fitted paths, interpolation along them, and R's printouts."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.lars.kernels.path import ADDED, COLLINEAR, DROPPED
from caretpy.rcompat.formats import as_text, format_number, format_numbers, round_to_digits
from caretpy.rcompat.printing import format_matrix
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice

EVENT_NAMES = {ADDED: "added", DROPPED: "dropped", COLLINEAR: "collinear"}
TYPE_LABELS = {"lasso": "LASSO", "lar": "LAR", "stepwise": "Forward Stepwise"}


@dataclass(frozen=True, eq=False, repr=False)
class CoefficientPath(FittedModel):
    """The fields that `Lars` and `Enet` share.

    Attributes:
        knots: The coefficients in the predictors' units, by (step, column). Row 0 is zero.
        mu, meanx, normx: The outcome's mean, and the columns' means and norms.
        events: A row of (step, column index, event) for each change of the active set.
        max_correlations: The largest absolute correlation at the start of each step.
        fraction: The tuned fraction of the last knot's L1 norm.
        penalty_mode: The `mode` in which `s` is a `penalty`.
    """

    xNames: tuple[Any, ...]
    knots: FloatArray
    mu: float
    meanx: FloatArray
    normx: FloatArray
    events: IntArray
    max_correlations: FloatArray
    fraction: float

    penalty_mode: ClassVar[str]

    @property
    def penalty(self) -> FloatArray:
        """The L1 penalty at each knot."""
        return np.append(self.max_correlations, 0.0)

    @property
    def actions(self) -> pd.DataFrame:
        """The variable that is added, dropped or found collinear at each step."""
        rows = [(step, self.xNames[j], EVENT_NAMES[event]) for step, j, event in self.events]
        return pd.DataFrame(rows, columns=["step", "variable", "action"])

    @property
    def coefficients(self) -> pd.Series:
        """The slopes at the tuned `fraction`."""
        return pd.Series(self.interpolate([self.fraction])[0], list(self.xNames))

    @property
    def intercept(self) -> float:
        """The intercept at the tuned `fraction`."""
        return float(self.mu - self.meanx @ self.coefficients.to_numpy())

    def coef(self, s: ArrayLike | None = None, mode: str = "step") -> pd.Series | pd.DataFrame:
        """Return the slopes at `s`, in the units of `mode`; by default, at every knot.

        Several values of `s` give a row each.
        """
        if s is None:
            s, mode = np.arange(1, len(self.knots) + 1), "step"
        points = np.atleast_1d(np.asarray(s, np.float64))
        slopes = pd.DataFrame(self.interpolate(points, mode), points, list(self.xNames))
        return slopes if np.ndim(s) else slopes.iloc[0].rename(None)

    def predict(
        self, newx: Any = None, s: ArrayLike | None = None, type: str = "fit", mode: str = "step"
    ) -> pd.Series | pd.DataFrame:
        """Predict `newx` with a column for each `s`, or return `coef` if `type` says so."""
        slopes = self.coef(s, mode)
        if match_choice(type, "type", ("fit", "coefficients")) == "coefficients":
            return slopes
        if newx is None:
            raise TypeError('Give `newx`, or type="coefficients".')
        x, rows = self.read_newdata(newx)
        values = (x.values - self.meanx) @ slopes.to_numpy().T + self.mu
        return rows.to_series(values) if slopes.ndim == 1 else rows.to_frame(values, slopes.index)

    def interpolate(self, points: ArrayLike, mode: str = "fraction") -> FloatArray:
        """Return a row of slopes for each of `points`, which are in the units of `mode`."""
        mode = match_choice(mode, "mode", ("step", "fraction", "norm", self.penalty_mode))
        knots, positions = self._locate_knots(mode)
        points = np.asarray(points, np.float64)
        max_point = {"fraction": 1, self.penalty_mode: math.inf}.get(mode, positions[-1])
        if not (points.min() >= 0 and points.max() <= max_point):
            raise ValueError(f"`s`={points.tolist()} is outside the path for mode={mode!r}.")
        # R interpolates the knot index, which matters if the norm is not monotonic along the path.
        first_indices = np.sort(np.unique(positions, return_index=True)[1])
        order = np.argsort(positions[first_indices])
        coordinates = np.interp(points, positions[first_indices[order]], order)
        left = first_indices[np.floor(coordinates).astype(np.int64)]
        right = first_indices[np.ceil(coordinates).astype(np.int64)]
        widths = np.where(left == right, 1, positions[right] - positions[left])
        weights = (points - positions[left]) / widths
        return knots[left] + weights[:, None] * (knots[right] - knots[left])

    def _locate_knots(self, mode: str) -> tuple[FloatArray, FloatArray]:
        """Return the knots, and their positions in the units of `mode`."""
        if mode == "step":
            return self.knots, np.arange(1.0, len(self.knots) + 1)
        if mode == self.penalty_mode:
            return self.knots, self.penalty
        norms = np.abs(self._norm_knots) @ self.normx
        return self._norm_knots, norms / norms[-1] if mode == "fraction" and norms[-1] else norms

    @cached_property
    def _norm_knots(self) -> FloatArray:
        """The knots, and the points between them where a slope changes sign.

        The L1 norm is linear between these. A lasso path has no such points.
        """
        knots = self.knots
        steps, columns = np.nonzero(knots[:-1] * knots[1:] < 0)
        if not len(steps):
            return knots
        weights = knots[steps, columns] / (knots[steps, columns] - knots[steps + 1, columns])
        crossings = knots[steps] + weights[:, None] * (knots[steps + 1] - knots[steps])
        order = np.argsort(np.append(np.arange(len(knots)), steps + weights), stable=True)
        return np.vstack([knots, crossings])[order]

    def _format_events(self, *extra_columns: tuple[str, list[str]]) -> str:
        """R numbers the variables from 1, and negates those that leave."""
        columns = [
            (as_text(self.xNames[j]), [str(j + 1 if event == ADDED else -j - 1), str(step)])
            for step, j, event in self.events
        ]
        return format_matrix([*columns, *extra_columns], ["Var", "Step"])


@dataclass(frozen=True, eq=False, repr=False)
class Lars(CoefficientPath):
    """A path with the fields of R's ``lars``.

    >>> from caretpy import data, train
    >>> model = train("mpg ~ .", data=data("mtcars"), method="lars", seed=1).finalModel
    >>> model.actions["variable"].head(3).tolist(), round(float(model.R2[-1]), 3)
    (['wt', 'cyl', 'hp'], 0.869)
    """

    type: str
    has_intercept: bool
    RSS: FloatArray
    row_count: int

    train_method = "lars"
    penalty_mode = "lambda"

    @property
    def beta(self) -> pd.DataFrame:
        return pd.DataFrame(self.knots, columns=list(self.xNames))

    @property
    def lambda_(self) -> FloatArray:
        return self.max_correlations

    @property
    def R2(self) -> FloatArray:
        return 1 - self.RSS / self.RSS[0]

    @property
    def df(self) -> IntArray:
        """As in R, a collinear column counts as a dropped one."""
        changes = np.where(self.events[:, 2] == ADDED, 1, -1)
        net_changes = np.bincount(self.events[:, 0], changes, len(self.knots))
        return net_changes.cumsum().astype(np.int64) + self.has_intercept

    @property
    def Cp(self) -> FloatArray:
        df_residual = self.row_count - self.df[-1]
        is_defined = df_residual > 0 and self.RSS[-1] >= 1e-12
        variance = self.RSS[-1] / df_residual if is_defined else math.nan
        return self.RSS / variance - self.row_count + 2 * self.df

    def summary(self) -> pd.DataFrame:
        """Return the degrees of freedom, residual sum of squares and Mallows' Cp of each step."""
        return pd.DataFrame({"Df": self.df, "Rss": self.RSS, "Cp": self.Cp})

    def __str__(self) -> str:
        return (
            "\nCall:\nlars::lars(x = as.matrix(x), y = y)\n"
            f"R-squared: {format_number(round_to_digits(self.R2[-1], 3))} \n"
            f"Sequence of {self.type} moves:\n{self._format_events()}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Enet(CoefficientPath):
    """A path with the fields of R's ``enet``. `method` is "enet", "ridge" or "lasso".

    >>> from caretpy import data, train
    >>> fit = train("mpg ~ .", data=data("mtcars"), method="lasso", seed=1)
    >>> slopes = fit.finalModel.predict(s=0.1, type="coefficients", mode="fraction")
    >>> list(slopes.index[slopes != 0])
    ['cyl', 'wt']
    """

    method: str
    lambda_: float
    Cp: FloatArray
    sigma2: float

    train_method = "enet"
    penalty_mode = "penalty"

    @property
    def allset(self) -> IntArray:
        """The indices of the columns that are active at some step."""
        return np.flatnonzero(self.knots.any(axis=0))

    @property
    def beta_pure(self) -> pd.DataFrame:
        return pd.DataFrame(self.knots, columns=list(self.xNames)).iloc[:, self.allset]

    @property
    def L1norm(self) -> FloatArray:
        return np.abs(self.knots) @ self.normx

    @property
    def penalty(self) -> FloatArray:
        return super().penalty * 2 * math.sqrt(1 + self.lambda_)

    @property
    def df(self) -> IntArray:
        return np.count_nonzero(self.knots, axis=1) + 1

    def __str__(self) -> str:
        penalty = "0" if self.method == "lasso" else "param$lambda"
        text = f"\nCall:\nelasticnet::enet(x = as.matrix(x), y = y, lambda = {penalty})\n"
        if self.lambda_ == 0:
            cp = " ".join(format_numbers([round_to_digits(value, 3) for value in self.Cp]))
            df = " ".join(format_numbers(self.df))
            text += f"Cp statistics of the Lasso fit \nCp: {cp} \nDF: {df} \n"
        last_column = "", [str(len(self.knots))] * 2  # R appends an unnamed step
        return f"{text}Sequence of  moves:\n{self._format_events(last_column)}"
