"""Fitted linear and generalised linear models, with R's fields, predictions and printouts."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dtrtri

from caretpy.inputs.frames import as_frame
from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel, RowLabels
from caretpy.methods.linear.design import expand_predictors
from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.linear.summaries import GlmSummary, LmSummary, format_significant
from caretpy.rcompat.formats import format_numbers
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.printing import format_vector
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_choice, validate_float

_TRIMMED_MESSAGE = (
    "This model was trimmed, so it can only predict new data. Train it without `trim`."
)


_RESIDUAL_TYPES = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, eq=False, repr=False)
class LinearFit(FittedModel):
    """The fields that `Lm` and `Glm` share.

    Attributes:
        xNames: The predictors, before any factor was expanded.
        terms: The name of each coefficient.
        estimates: The coefficients, with zeros where `coefficients` has NaN.
        pivots, R: The indices of the non-aliased terms, and the R factor of their QR decomposition.
        rejected_levels: Under `emulate`, by column, the level codes absent from a resample.
        offset: The training rows' known part of the linear predictor.
        has_offset_vector: Whether `offset` includes a vector, which new data cannot supply.
    """

    xNames: tuple[Any, ...]
    terms: tuple[Any, ...]
    intercept: bool
    estimates: FloatArray
    pivots: IntArray
    R: FloatArray
    fitted_values: FloatArray
    residuals: FloatArray
    df_residual: int
    rejected_levels: dict[int, IntArray] = field(default_factory=dict, kw_only=True)
    offset: FloatArray | None = field(default=None, kw_only=True)
    has_offset_vector: bool = field(default=False, kw_only=True)

    keeps_training_predictors = True

    @property
    def rank(self) -> int:
        return len(self.pivots)

    @property
    def coefficients(self) -> pd.Series:
        """The estimates by name, with NaN for a column that is aliased with earlier ones."""
        values = np.full(len(self.terms), np.nan)
        values[self.pivots] = self.estimates[self.pivots]
        return pd.Series(values, list(self.terms))

    def coef(self, complete: bool = True) -> pd.Series:
        """Return `coefficients`; unless `complete`, without those of aliased columns."""
        return (
            self.coefficients if validate_bool(complete, "complete") else self.coefficients.dropna()
        )

    def get_fitted(self) -> pd.Series:
        return self._label_training_values(self.fitted_values)

    def _label_training_values(self, values: FloatArray) -> pd.Series:
        if not len(values):
            raise ValueError(_TRIMMED_MESSAGE)
        return self.training_rows.to_series(values)

    def compute_linear_predictor(self, x: Predictors) -> FloatArray:
        for j, codes in self.rejected_levels.items():
            if np.isin(x.values[:, j], codes).any():
                raise ValueError(f"caret fails here: the factor {x.names[j]!r} has new levels.")
        values = expand_predictors(x, self.intercept).values
        if self.intercept:
            return values @ self.estimates[1:] + self.estimates[0]
        return values @ self.estimates

    def _evaluate_offset(self, newdata: Any, rows: RowLabels) -> FloatArray | float:
        if self.offset is None or newdata is None:
            return 0.0 if self.offset is None else self.offset
        if self.has_offset_vector:
            raise ValueError(
                "`offset` was a vector of the training rows, so `newdata` has none. Put it in the "
                'formula, as in "y ~ x + offset(log(exposure))".'
            )
        design = self.require_inputs().design
        assert design is not None
        offset = design.evaluate_offset(as_frame(newdata, "newdata"))
        return offset if rows.is_present is None else offset[rows.is_present]

    def _compute_unscaled_variances(self, x: Predictors) -> FloatArray:
        """Return the variance of each row's linear predictor, for a dispersion of 1."""
        if len(self.R) < self.rank:
            raise ValueError(_TRIMMED_MESSAGE)
        inverse = np.zeros((len(self.terms), self.rank))  # aliased terms have rows of 0
        inverse[self.pivots] = dtrtri(self.R)[0]
        with single_threaded_blas:
            solved = expand_predictors(x, self.intercept).values @ inverse[int(self.intercept) :]
        if self.intercept:
            solved += inverse[0]
        return np.einsum("ij,ij->i", solved, solved)

    def _compute_inference(self, dispersion: float, estimated: bool) -> dict[str, Any]:
        """Return the fields that both summaries share: t tests if `estimated`, else z tests."""
        if len(self.R) < self.rank:
            raise ValueError(_TRIMMED_MESSAGE)
        names, estimates = [self.terms[j] for j in self.pivots], self.estimates[self.pivots]
        unscaled = cho_solve((self.R, False), np.eye(self.rank))
        standard_errors = np.sqrt(unscaled.diagonal() * dispersion)
        statistics, letter = estimates / standard_errors, "t" if estimated else "z"
        negative_statistics = -np.abs(statistics)
        tail_probabilities = (
            special.stdtr(self.df_residual, negative_statistics)
            if estimated
            else special.ndtr(negative_statistics)
        )
        table = {
            "Estimate": estimates,
            "Std. Error": standard_errors,
            f"{letter} value": statistics,
            f"Pr(>|{letter}|)": 2 * tail_probabilities,
        }
        return {
            "coefficients": pd.DataFrame(table, names),
            "aliased": self.coefficients.isna(),
            "df": (self.rank, self.df_residual, len(self.terms)),
            "cov_unscaled": pd.DataFrame(unscaled, names, names),
            "omitted": self.training_rows.format_omitted(),
        }

    def _format_coefficients(self) -> str:
        cells = dict(zip(self.terms, format_numbers(self.coefficients, 4), strict=True))
        return f"Coefficients:\n{format_vector(cells, gap=2)}"


@dataclass(frozen=True, eq=False, repr=False)
class Lm(LinearFit):
    """A linear regression, with the fields of R's ``lm``.

    >>> from caretpy import data, train
    >>> model = train("mpg ~ wt", data=data("mtcars"), method="lm", seed=1).finalModel
    >>> model.coefficients.round(2).to_dict(), round(model.summary().r_squared, 3)
    ({'(Intercept)': 37.29, 'wt': -5.34}, 0.753)
    """

    weights: FloatArray | None

    train_method = "lm"

    def predict(
        self,
        newdata: Any = None,
        se_fit: bool = False,
        interval: str = "none",
        level: float = 0.95,
        type: str = "response",
        weights: Any = None,
    ) -> pd.Series | pd.DataFrame | NamedList:
        """Predict `newdata`, or the training rows, as R's ``predict.lm`` does.

        An `interval`, "confidence" or "prediction", gives the columns fit, lwr and upr. `weights`
        are the inverse variances of the rows in a prediction interval: 1, or the training weights.
        """
        validate_choice(type, "type", ["response"])
        interval = match_choice(interval, "interval", ("none", "confidence", "prediction"))
        if not validate_bool(se_fit, "se_fit") and interval == "none" and newdata is None:
            return self.get_fitted()
        x, rows = self.read_newdata(newdata, "keep")
        predicted = self.compute_linear_predictor(x) + self._evaluate_offset(newdata, rows)
        fit = rows.to_series(predicted)
        if not se_fit and interval == "none":
            return fit
        variance = self.deviance / self.df_residual if self.df_residual else math.nan
        variances = self._compute_unscaled_variances(x) * variance
        if interval != "none":
            if weights is None:
                weights = 1 if newdata is not None or self.weights is None else self.weights
            noise = variance / np.asarray(weights, float) if interval == "prediction" else 0
            tail = (1 - validate_float(level, "level", 0, 1)) / 2
            margin = -special.stdtrit(self.df_residual, tail) * np.sqrt(variances + noise)
            bounds = np.column_stack([predicted, predicted - margin, predicted + margin])
            fit = rows.to_frame(bounds, ["fit", "lwr", "upr"])
        if not se_fit:
            return fit
        errors = rows.to_series(np.sqrt(variances))
        return NamedList(
            fit=fit, se_fit=errors, df=self.df_residual, residual_scale=math.sqrt(variance)
        )

    def get_residuals(self, type: str = "working") -> pd.Series:
        """The "deviance" and "pearson" residuals are scaled by the square roots of the weights."""
        is_scaled = match_choice(type, "type", _RESIDUAL_TYPES) in ("deviance", "pearson")
        scales = np.sqrt(self.weights) if is_scaled and self.weights is not None else 1
        return self._label_training_values(self.residuals * scales)

    @property
    def call(self) -> str:
        if self.direct_call:
            return self.direct_call
        weights = "" if self.weights is None else ", weights = wts"
        return f"lm(formula = .outcome ~ {'' if self.intercept else '0 + '}., data = dat{weights})"

    @property
    def deviance(self) -> float:
        """The (weighted) residual sum of squares."""
        return float(np.sum(self.residuals**2 * (1 if self.weights is None else self.weights)))

    @np.errstate(all="ignore")
    def summary(self) -> LmSummary:
        """Return the coefficients' tests, and the measures of fit."""
        fitted, df_residual, slope_count = (
            self.fitted_values - (0 if self.offset is None else self.offset),
            self.df_residual,
            self.rank - self.intercept,
        )
        weights = np.ones(len(fitted)) if self.weights is None else self.weights
        centre = np.average(fitted, weights=weights) if self.intercept else 0
        explained = weights @ (fitted - centre) ** 2 if slope_count else np.float64(0)
        variance = self.deviance / df_residual if df_residual else math.nan
        r_squared = explained / (explained + self.deviance) if slope_count else np.float64(0)
        f_statistic = {
            "value": float(explained / slope_count / variance),
            "numdf": slope_count,
            "dendf": df_residual,
        }
        return LmSummary(
            **self._compute_inference(variance, estimated=True),
            call=self.call,
            residuals=self.residuals * np.sqrt(weights),
            weighted=bool(np.ptp(weights)),
            sigma=math.sqrt(variance),
            r_squared=float(r_squared),
            adj_r_squared=float(1 - (1 - r_squared) * (df_residual + slope_count) / df_residual),
            fstatistic=f_statistic if slope_count else None,
        )

    def __str__(self) -> str:
        return f"\nCall:\n{self.call}\n\n{self._format_coefficients()}\n{self.format_notes()}"


@dataclass(frozen=True, eq=False, repr=False)
class Glm(LinearFit):
    """A generalised linear model, with the fields of R's ``glm``.

    As in R, `residuals` and `weights` are the working residuals and weights of the last iteration.

    >>> from caretpy import data, train
    >>> fit = train("breaks ~ .", data=data("warpbreaks"), method="glm", family="poisson", seed=1)
    >>> round(fit.finalModel.aic, 2), fit.finalModel.iter
    (493.06, 4)
    """

    family: str
    link: str
    is_classification: bool
    y: FloatArray
    linear_predictors: FloatArray
    weights: FloatArray
    prior_weights: FloatArray
    deviance: float
    null_deviance: float
    aic: float
    iter: int
    converged: bool

    train_method = "glm"

    def predict(
        self, newdata: Any = None, type: str = "link", se_fit: bool = False
    ) -> pd.Series | NamedList:
        """Predict `newdata`, or the training rows, on the scale of the "link" or the "response".

        With `se_fit`, the result has ``fit``, ``se_fit`` and ``residual_scale``.
        """
        is_response = match_choice(type, "type", ("link", "response")) == "response"
        if not validate_bool(se_fit, "se_fit") and newdata is None:
            return self._label_training_values(
                self.fitted_values if is_response else self.linear_predictors
            )
        x, rows = self.read_newdata(newdata)
        eta = self.compute_linear_predictor(x) + self._evaluate_offset(newdata, rows)
        predicted, slopes = LINKS[self.link].invert(eta) if is_response else (eta, 1.0)
        if not se_fit:
            return rows.to_series(predicted)
        scale = math.sqrt(self._compute_dispersion())
        errors = np.sqrt(self._compute_unscaled_variances(x)) * scale * np.abs(slopes)
        return NamedList(
            fit=rows.to_series(predicted), se_fit=rows.to_series(errors), residual_scale=scale
        )

    def predict_point(self, newdata: Any) -> Any:
        return self.predict(newdata, "response")

    def predict_distribution(self, newdata: Any) -> Any:
        if not self.family.endswith("binomial"):
            raise ValueError(f"A glm of the family {self.family!r} has no class probabilities.")
        return self.predict(newdata, "response")

    def get_residuals(self, type: str = "deviance") -> pd.Series:
        """Return the "deviance", "pearson", "working" or "response" residuals."""
        match match_choice(type, "type", _RESIDUAL_TYPES):
            case "deviance":
                values = self._compute_deviance_residuals()
            case "pearson":
                variances = FAMILIES[self.family].variance(self.fitted_values)
                values = (self.y - self.fitted_values) * np.sqrt(self.prior_weights / variances)
            case "working":
                values = self.residuals
            case _:
                values = self.y - self.fitted_values
        return self._label_training_values(values)

    def trim(self) -> Glm:
        """Return a copy without the values of the training rows, or the QR decomposition."""
        names = ("y", "fitted_values", "residuals", "linear_predictors", "weights", "prior_weights")
        row_values: dict[str, Any] = dict.fromkeys(names, np.empty(0))
        return replace(self, R=np.empty((0, 0)), **row_values)

    @np.errstate(all="ignore")
    def _compute_deviance_residuals(self) -> FloatArray:
        deviances = FAMILIES[self.family].compute_deviances(self.y, self.fitted_values)
        squares = self.prior_weights * deviances * (self.df_residual > 0)
        return np.sqrt(np.maximum(squares, 0)) * np.sign(self.y - self.fitted_values)

    def _compute_dispersion(self) -> float:
        if not FAMILIES[self.family].estimates_dispersion:
            return 1.0
        pearson = float(self.weights @ self.residuals**2)
        return pearson / self.df_residual if self.df_residual else math.nan

    @property
    def call(self) -> str:
        return self.direct_call or "NULL"

    @property
    def df_null(self) -> int:
        return self.df_residual + self.rank - self.intercept

    @np.errstate(all="ignore")
    def summary(self) -> GlmSummary:
        """Return the coefficients' tests, and the measures of fit."""
        if not len(self.y) == len(self.fitted_values) > 0:
            raise ValueError(_TRIMMED_MESSAGE)
        family, dispersion = FAMILIES[self.family], self._compute_dispersion()
        copied_fields = (
            "call",
            "family",
            "deviance",
            "null_deviance",
            "df_residual",
            "df_null",
            "aic",
            "iter",
        )
        return GlmSummary(
            **self._compute_inference(dispersion, family.estimates_dispersion),
            **{name: getattr(self, name) for name in copied_fields},
            dispersion=dispersion,
            deviance_resid=self._compute_deviance_residuals(),
        )

    def __str__(self) -> str:
        aic = "NA" if math.isnan(self.aic) else format_significant(self.aic)
        omitted = self.training_rows.format_omitted()
        return (
            f"\nCall:  {self.call}\n\n{self._format_coefficients()}\n\n"
            f"Degrees of Freedom: {self.df_null} Total (i.e. Null);  {self.df_residual} Residual\n"
            f"{omitted and f'  ({omitted})\n'}"
            f"Null Deviance:\t    {format_significant(self.null_deviance)} \n"
            f"Residual Deviance: {format_significant(self.deviance)} \tAIC: {aic}"
            f"{self.format_notes()}"
        )
