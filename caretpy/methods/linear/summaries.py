"""The summaries of linear and generalised linear models, with R's printouts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from caretpy.rcompat.coefficients import format_coefficient_table
from caretpy.rcompat.formats import format_number, format_numbers, format_p_values, zap_small
from caretpy.rcompat.printing import RPrintMixin, format_vector
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.runtime.arrays import FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class LinearSummary(RPrintMixin):
    """`coefficients` omits the `aliased` terms. `df` is (rank, residual df, term count)."""

    coefficients: pd.DataFrame
    aliased: pd.Series
    df: tuple[int, int, int]
    cov_unscaled: pd.DataFrame
    omitted: str

    def coef(self) -> pd.DataFrame:
        return self.coefficients

    def _format_omitted(self) -> str:
        return f"  ({self.omitted})\n" if self.omitted else ""

    def _format_table(self) -> str:
        values = np.full((len(self.aliased), 4), np.nan)
        values[~self.aliased.to_numpy()] = self.coefficients
        table = pd.DataFrame(values, self.aliased.index, self.coefficients.columns)
        aliased_count = self.aliased.sum()
        note = f" ({aliased_count} not defined because of singularities)" if aliased_count else ""
        return f"Coefficients:{note}\n{format_coefficient_table(table)}"


@dataclass(frozen=True, eq=False, repr=False)
class LmSummary(LinearSummary):
    """R's ``summary.lm``. The `residuals` are scaled by the square roots of the weights."""

    call: str
    residuals: FloatArray
    weighted: bool
    sigma: float
    r_squared: float
    adj_r_squared: float
    fstatistic: dict[str, float] | None

    def __str__(self) -> str:
        return (
            f"\nCall:\n{self.call}\n\n{'Weighted ' * self.weighted}Residuals:\n"
            f"{self._format_residuals()}\n\n{self._format_table()}\n\nResidual standard error: "
            f"{format_significant(self.sigma)} on {self.df[1]} degrees of freedom\n"
            f"{self._format_omitted()}{self._format_f_test()}"
        )

    def _format_residuals(self) -> str:
        rank, df_residual, _ = self.df
        if not df_residual:
            return f"ALL {rank} residuals are 0: no residual degrees of freedom!"
        printed_values: dict[Any, float] = dict(enumerate(self.residuals))
        if df_residual > 5:
            quartiles = zap_small(compute_quantiles(self.residuals, np.arange(5) / 4), 5)
            printed_values = dict(zip(("Min", "1Q", "Median", "3Q", "Max"), quartiles, strict=True))
        return format_vector(
            dict(zip(printed_values, format_numbers(printed_values.values(), 4), strict=True))
        )

    def _format_f_test(self) -> str:
        if self.fstatistic is None:
            return ""
        value, numerator_df, denominator_df = self.fstatistic.values()
        r2, adjusted, f_value = (
            _format_c_style(v) for v in (self.r_squared, self.adj_r_squared, value)
        )
        p_value = format_p_values([special.fdtrc(numerator_df, denominator_df, value)], 4)[0]
        return (
            f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} \n"
            f"F-statistic: {f_value} on {numerator_df} and {denominator_df} DF,  "
            f"p-value: {p_value}\n"
        )


@dataclass(frozen=True, eq=False, repr=False)
class GlmSummary(LinearSummary):
    """R's ``summary.glm``."""

    call: str
    family: str
    dispersion: float
    deviance: float
    null_deviance: float
    df_residual: int
    df_null: int
    aic: float
    iter: int
    deviance_resid: FloatArray

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return self.cov_unscaled * self.dispersion

    def __str__(self) -> str:
        null, residual = format_numbers([self.null_deviance, self.deviance], 5)
        dispersion = format_number(self.dispersion).replace("NA", "NaN")
        width = len(str(self.df_null))
        return (
            f"\nCall:\n{self.call}\n\n{self._format_table()}\n\n"
            f"(Dispersion parameter for {self.family} family taken to be {dispersion})\n\n"
            f"    Null deviance: {null}  on {self.df_null}  degrees of freedom\n"
            f"Residual deviance: {residual}  on {self.df_residual:{width}}  degrees of freedom\n"
            f"{self._format_omitted()}AIC: {format_number(self.aic, 5)}\n\n"
            f"Number of Fisher Scoring iterations: {self.iter}\n"
        )


def format_significant(value: float) -> str:
    return "NaN" if math.isnan(value) else format_number(float(f"{value:.4g}"))


def _format_c_style(value: float) -> str:
    """R's ``formatC(value, digits = 4)``."""
    return f"{value:5.4g}".replace("nan", "NaN").replace("inf", "Inf")
