"""The Box-Cox transform, as a step and for a single variable."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.contrasts import expand_factors
from caretpy.inputs.frames import (
    as_frame,
    as_series,
    check_paired,
    get_pairing_view,
    read_predictors,
)
from caretpy.inputs.magnitudes import require_moderate_magnitudes
from caretpy.inputs.tables import Predictors
from caretpy.preprocess.columns import (
    build_series,
    compute_skewness,
    count_distinct,
    count_nonmissing,
    find_collapsed_columns,
    read_numbers,
)
from caretpy.preprocess.kernels.powers import apply_box_cox
from caretpy.preprocess.step import (
    Columns,
    Step,
    StepContext,
    find_complete_rows,
    find_preserved_columns,
    get_values,
    replace_values,
    select_names,
)
from caretpy.rcompat import sums
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin, format_html_report
from caretpy.rcompat.summaries import SUMMARY_NAMES, compute_summaries, format_summary
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.validation import validate_bool, validate_float, validate_integer

# Built as R's `seq` builds it. Its rounding errors decide whether 0.2 or 0.8 is within `fudge`.
_LAMBDA_GRID = -2 + np.arange(41) * 0.1


@dataclass(frozen=True, eq=False, repr=False)
class BoxCoxFit(RPrintMixin):
    """One variable's transform. `lambda_` is NaN if it could not be estimated."""

    lambda_: float
    fudge: float
    n: int
    summary: pd.Series
    skewness: float

    @property
    def ratio(self) -> float:
        """The ratio of the largest value to the smallest."""
        with np.errstate(all="ignore"):
            return float(self.summary["Max."] / self.summary["Min."])

    def predict(self, newdata: Any) -> pd.Series:
        """Transform a vector. Values that are not positive may become missing or infinite."""
        vector = as_series(newdata, "newdata")
        values = read_numbers(vector, "newdata").values
        transformed = _transform_values(values, np.array([self.lambda_]), self.fudge)[:, 0]
        return pd.Series(transformed, index=vector.index, name=vector.name)

    def __str__(self) -> str:
        return (
            f"Box-Cox Transformation\n\n{self.n} data points used to estimate Lambda\n\n"
            "Input data "
            f"summary:\n{format_summary(self.summary.to_numpy())}\n\n{self._format_estimate()}\n"
        )

    def _repr_html_(self) -> str:
        heading = f"Box-Cox Transformation, estimated from {self.n} data points"
        return format_html_report(heading, self.summary.to_frame().T, self._format_estimate())

    def _format_estimate(self) -> str:
        if math.isnan(self.lambda_):
            return "Lambda could not be estimated; no transformation is applied"
        ratio, skewness, power = (
            format_number(float(f"{value:.3g}"))
            for value in (self.ratio, self.skewness, self.lambda_)
        )
        text = f"Largest/Smallest: {ratio} \nSample Skewness: {skewness} \n\n"
        text += f"Estimated Lambda: {power} "
        if _is_near(0, self.lambda_, self.fudge):
            text += "\nWith fudge factor, Lambda = 0 will be used for transformations"
        if _is_near(1, self.lambda_, self.fudge):
            text += "\nWith fudge factor, no transformation is applied"
        return text


@dataclass(frozen=True, eq=False)
class BoxCox(Step):
    """`counts`, `summaries` and `skewnesses` describe the training columns, for printing."""

    lambdas: FloatArray
    fudge: float
    counts: IntArray
    summaries: FloatArray
    skewnesses: FloatArray

    def apply(self, x: Predictors) -> Predictors:
        transformed = _transform_values(get_values(x, self.columns), self.lambdas, self.fudge)
        return replace_values(x, self.columns, transformed)

    def build_column_fits(self) -> dict[Any, BoxCoxFit]:
        return {
            name: BoxCoxFit(
                float(self.lambdas[j]),
                self.fudge,
                int(self.counts[j]),
                build_series(self.summaries[:, j], SUMMARY_NAMES),
                float(self.skewnesses[j]),
            )
            for j, name in enumerate(self.columns)
        }


def fit_box_cox(x: Predictors, columns: Columns, context: StepContext) -> BoxCox:
    values = get_values(x, columns)
    is_estimable = _find_estimable_columns(values, context.options.numUnique)
    columns, values = select_names(columns, is_estimable), values.compress(is_estimable, axis=1)
    lambdas, fudge = _estimate_lambdas(values), context.options.fudge
    is_preserved = find_preserved_columns(
        values, _transform_values(values, lambdas, fudge), "BoxCox", context
    )
    return _build_box_cox(
        select_names(columns, is_preserved),
        values.compress(is_preserved, axis=1),
        lambdas[is_preserved],
        fudge,
    )


def BoxCoxTrans(
    y: Any, x: Any = None, fudge: float = 0.2, numUnique: int = 3, na_rm: bool = False
) -> BoxCoxFit:
    """Estimate the power, from −2 to 2 by 0.1, that makes the positive values `y` most normal.

    Args:
        x: Predictors. With them, it is the residuals of a linear model that are made normal.
        fudge: A λ within this of 0 means the logarithm, and within this of 1 no change.
        numUnique: With fewer distinct values, nothing is estimated.
        na_rm: Omit rows with missing values, which otherwise raise `ValueError`.

    >>> from caretpy import data
    >>> transform = BoxCoxTrans(data("mtcars")["hp"])
    >>> round(transform.lambda_, 1), transform.predict([100]).round(3).tolist()
    (0.1, [4.605])
    """
    fudge, min_distinct_count = (
        validate_float(fudge, "fudge", low=0),
        validate_integer(numUnique, "numUnique", low=1),
    )
    vector = as_series(y)
    frame = pd.DataFrame(index=vector.index) if x is None else as_frame(x)
    check_paired(y=get_pairing_view(y, vector), x=get_pairing_view(x, frame))
    outcome, design = read_numbers(vector, "y"), expand_factors(read_predictors(frame))
    complete = find_complete_rows(outcome) & find_complete_rows(design)
    if not complete.any() or not (validate_bool(na_rm, "na_rm") or complete.all()):
        raise ValueError("`y` or `x` has missing values. Use `na_rm=True` to fit the other rows.")
    values, power = outcome.values[complete], np.array([np.nan])
    require_moderate_magnitudes(values, outcome.names)
    require_moderate_magnitudes(design.values, design.names)
    if _find_estimable_columns(values, min_distinct_count)[0]:
        power = _estimate_lambdas(
            values, None if x is None else _compute_centered_basis(design.values[complete])
        )
        collapses = find_collapsed_columns(values, _transform_values(values, power, fudge))[0]
        if collapses and not current_emulation.get().reproduces_caret_bugs:
            raise ValueError(
                f"With lambda = {power[0]:.1f}, rounding would merge most distinct values of `y`. "
                f"Divide `y` by a constant of its magnitude, such as {values.max():.0e}."
            )
    return _build_box_cox(("y",), values, power, fudge).build_column_fits()["y"]


def _build_box_cox(
    columns: Columns, values: FloatArray, lambdas: FloatArray, fudge: float
) -> BoxCox:
    description = count_nonmissing(values), compute_summaries(values), compute_skewness(values)
    return BoxCox(columns, lambdas, fudge, *description)


def _find_estimable_columns(values: FloatArray, min_distinct_count: int) -> Any:
    """Flag the positive columns that have at least `min_distinct_count` distinct values."""
    return (np.fmin.reduce(values) > 0) & (count_distinct(values) >= min_distinct_count)


def _compute_centered_basis(design: FloatArray) -> FloatArray:
    from scipy.linalg import orth

    return orth(design - sums.compute_mean(design))


def _estimate_lambdas(values: FloatArray, basis: FloatArray | None = None) -> FloatArray:
    """Return each column's maximum-likelihood λ, after regression on the orthonormal `basis`.

    For values divided by their geometric mean, maximizing the likelihood minimizes the residual
    sum of squares. A missing value is replaced by that mean, so that it adds 0 to every sum.
    """
    logs = np.log(values)
    logs, counts = np.nan_to_num(logs - sums.compute_mean(logs)), count_nonmissing(values)
    residuals = np.empty((len(_LAMBDA_GRID), values.shape[1]))
    with np.errstate(all="ignore"):
        for row, power in zip(residuals, _LAMBDA_GRID, strict=True):
            raise_if_cancelled()
            transformed = np.expm1(power * logs) if power else logs
            row[:] = (
                np.einsum("ij,ij->j", transformed, transformed)
                - transformed.sum(axis=0) ** 2 / counts
            )
            if basis is not None:
                row -= ((basis.T @ transformed) ** 2).sum(axis=0)
            row /= power**2 or 1
    return _LAMBDA_GRID[np.nan_to_num(residuals, nan=np.inf).argmin(axis=0)]


def _is_near(target: int, lambdas: Any, fudge: float) -> Any:
    return (lambdas > target - fudge) & (lambdas < target + fudge)


def _transform_values(values: FloatArray, lambdas: FloatArray, fudge: float) -> FloatArray:
    powers = np.where(_is_near(0, lambdas, fudge), 0.0, lambdas)
    unchanged = np.isnan(powers) | _is_near(1, powers, fudge)
    return np.where(unchanged, values, apply_box_cox(values, powers))
