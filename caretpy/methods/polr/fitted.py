"""A fitted cumulative link model, its summary, and R's printouts of them."""

import math
import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.contrasts import expand_factors
from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.polr.kernels.likelihood import METHODS, compute_class_probabilities
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.formats import as_text, format_number, format_numbers, round_to_digits
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.printing import RPrintMixin, format_frame, format_matrix, format_vector
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.ties import find_max_columns
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice


@dataclass(frozen=True, eq=False, repr=False)
class Polr(FittedModel):
    """A cumulative link model, with the fields of R's ``polr``.

    Attributes:
        xNames, terms: The predictors, before and after factors are expanded.
        pivots, slopes: The indices of the terms that are not aliased, and their coefficients.
        thresholds: The values of `zeta`.
        lp: The training rows' linear predictors.
        Hessian: With respect to the slopes, the first threshold and the logarithms of the gaps.
        niter: How many times the objective and the gradient were evaluated.
        convergence: 1 if the optimiser reached `maxit`, or else 0.

    >>> from caretpy import data, train, trainControl
    >>> cars = data("mtcars").astype({"gear": "category"})
    >>> fit = train("gear ~ wt", data=cars, method="polr", tuneGrid={"method": "logistic"},
    ...             trControl=trainControl("none"))
    >>> fit.finalModel.coefficients.round(2).to_dict()
    {'wt': -1.83}
    """

    xNames: tuple[Any, ...]
    terms: tuple[Any, ...]
    levels: Levels
    method: str
    pivots: IntArray
    slopes: FloatArray
    thresholds: FloatArray
    lp: FloatArray
    Hessian: FloatArray
    deviance: float
    nobs: float
    niter: tuple[int, int]
    convergence: int

    train_method = "polr"

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.slopes, [self.terms[j] for j in self.pivots])

    @property
    def zeta(self) -> pd.Series:
        return pd.Series(self.thresholds, [f"{a}|{b}" for a, b in pairwise(self.levels.texts)])

    @property
    def lev(self) -> list[Any]:
        return list(self.levels.labels)

    @property
    def edf(self) -> int:
        return len(self.slopes) + len(self.thresholds)

    @property
    def df_residual(self) -> float:
        return self.nobs - self.edf

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.edf

    @property
    def fitted_values(self) -> pd.DataFrame:
        return pd.DataFrame(self.compute_probabilities(self.lp), columns=self.lev)

    def coef(self) -> pd.Series:
        return self.coefficients

    def get_fitted(self) -> pd.DataFrame:
        return self.training_rows.to_frame(self.compute_probabilities(self.lp), self.lev)

    def predict(self, newdata: Any = None, type: str = "class") -> pd.Series | pd.DataFrame:
        """Predict the "class" or the "probs" of `newdata`, or of the training rows."""
        type = match_choice(type, "type", ("class", "probs"))
        eta, rows = self.lp, self.training_rows
        if newdata is not None:
            x, rows = self.read_newdata(newdata)
            eta = self.compute_linear_predictor(x)
        probabilities = self.compute_probabilities(eta)
        if type == "probs":
            return rows.to_frame(probabilities, self.lev)
        classes = find_max_columns(probabilities, get_current_stream().state)
        return rows.to_series(classes, self.levels)

    def compute_linear_predictor(self, x: Predictors) -> FloatArray:
        slopes = np.zeros(len(self.terms))
        slopes[self.pivots] = self.slopes
        return expand_factors(x).values @ slopes

    def compute_probabilities(self, eta: FloatArray) -> FloatArray:
        """Return the class probabilities of the linear predictors `eta`."""
        return compute_class_probabilities(METHODS.index(self.method), eta, self.thresholds)

    def vcov(self) -> pd.DataFrame:
        """Return the covariance of the coefficients and `zeta`, from a pseudo-inverse as in R."""
        if not np.isfinite(self.Hessian).all():
            raise ValueError("polr's Hessian is not finite. Centre and scale the predictors.")
        tolerance = math.sqrt(MACHINE_EPSILON)
        if np.linalg.matrix_rank(self.Hessian, rtol=tolerance, hermitian=True) < self.edf:
            warnings.warn(
                "polr's Hessian is numerically singular, so the standard errors are unreliable, "
                'as in R. Use preProcess=["center", "scale"].',
                stacklevel=2,
            )
        jacobian, block = np.eye(self.edf), slice(len(self.slopes), None)
        jacobian[block, block] = np.tri(len(self.thresholds)) * [1, *np.diff(self.thresholds)]
        inverse = np.linalg.pinv(self.Hessian, rtol=tolerance, hermitian=True)
        names = [*self.coefficients.index, *self.zeta.index]
        return pd.DataFrame(jacobian @ inverse @ jacobian.T, names, names)

    @np.errstate(all="ignore")
    def summary(self) -> PolrSummary:
        """Return the estimates with their standard errors and t values."""
        covariance, values = self.vcov(), np.append(self.slopes, self.thresholds)
        errors = np.sqrt(np.diag(covariance))
        table = {"Value": values, "Std. Error": errors, "t value": values / errors}
        return PolrSummary(
            pd.DataFrame(table, covariance.index), len(self.slopes), self.deviance, self.aic
        )

    def __str__(self) -> str:
        slopes = _format_named_values(self.coefficients) if len(self.slopes) else ""
        text = _format_sections(slopes, _format_named_values(self.zeta), self.deviance, self.aic)
        return text + "\nWarning: did not converge as iteration limit reached" * self.convergence


@dataclass(frozen=True, eq=False, repr=False)
class PolrSummary(RPrintMixin):
    """R's ``summary.polr``. The first `pc` rows of `coefficients` are slopes."""

    coefficients: pd.DataFrame
    pc: int
    deviance: float
    aic: float

    def coef(self) -> pd.DataFrame:
        return self.coefficients

    def __str__(self) -> str:
        table = self.coefficients
        rounded = [round_to_digits(value, 4) for value in table.to_numpy().ravel()]
        cells = np.reshape(format_numbers(rounded, undefined="NaN"), table.shape)[self.pc :]
        thresholds = format_matrix(
            zip(table.columns, cells.T.tolist(), strict=True),
            [as_text(name) for name in table.index[self.pc :]],
            right=False,
        )
        slopes = format_frame(table.iloc[: self.pc], 4) if self.pc else ""
        return _format_sections(slopes, thresholds, self.deviance, self.aic)


def _format_named_values(values: pd.Series) -> str:
    return format_vector(dict(zip(values.index, format_numbers(values), strict=True)))


def _format_sections(slopes: str, thresholds: str, deviance: float, aic: float) -> str:
    return (
        f"\n{f'Coefficients:\n{slopes}' if slopes else 'No coefficients'}\n\n"
        f"Intercepts:\n{thresholds}\n\n"
        f"Residual Deviance: {format_number(deviance, nsmall=2)} \n"
        f"AIC: {format_number(aic, nsmall=2)} "
    )
