"""Manly's exponential transform of a single variable."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_series
from caretpy.preprocess.columns import compute_skewness, count_distinct, read_numbers
from caretpy.preprocess.kernels.powers import apply_manly
from caretpy.preprocess.options import Options
from caretpy.preprocess.power_transforms import estimate_exponential_lambdas
from caretpy.preprocess.step import StepContext
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.summaries import SUMMARY_NAMES, compute_summaries, format_summary
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

_SUMMARY_INDEX = pd.Index(SUMMARY_NAMES)


@dataclass(frozen=True, eq=False, repr=False)
class ExponentialFit(RPrintMixin):
    """One variable's transform. `lambda_` is NaN if it could not be estimated.

    `est` holds the transformed training values, and `differences` any deviations from caret.
    """

    lambda_: float
    est: pd.Series
    summary: pd.Series
    skewness: float
    differences: tuple[str, ...]

    @property
    def n(self) -> int:
        return int(self.est.count())

    @property
    def ratio(self) -> float:
        """The ratio of the largest value to the smallest."""
        with np.errstate(all="ignore"):
            return float(self.summary["Max."] / self.summary["Min."])

    def predict(self, newdata: Any) -> pd.Series:
        """Transform a vector."""
        vector = as_series(newdata, "newdata")
        return _transform_vector(_read_vector(vector, "newdata"), self.lambda_, vector)

    def __str__(self) -> str:
        ratio, skewness, power = (
            format_number(float(f"{value:.4g}"))
            for value in (self.ratio, self.skewness, self.lambda_)
        )
        estimate = f"Estimated Lambda: {power} "
        if math.isnan(self.lambda_):
            estimate = "Lambda could not be estimated; no transformation is applied"
        summary = format_summary(self.summary.to_numpy(), len(self.est) - self.n)
        return (
            f"Exponential Transformation\n\n{self.n} data points used to estimate Lambda\n\n"
            f"Input data summary:\n{summary}\n\nLargest/Smallest: {ratio} \n"
            f"Sample Skewness: {skewness} \n\n{estimate}\n"
        ) + "".join(f"\nNote: {difference}\n" for difference in self.differences)


def expoTrans(
    y: Any,
    na_rm: bool = True,
    init: float = 0,
    lim: Sequence[float] = (-4, 4),
    method: str = "Brent",
    numUnique: int = 3,
) -> ExponentialFit:
    """Estimate the λ for which ``(exp(λy) − 1) / λ`` is most normal. `y` may be negative.

    Args:
        na_rm: Skip missing values, which otherwise raise `ValueError`.
        init, method: The search is always Brent's, which takes no initial value.
        lim: The bounds of λ.
        numUnique: With fewer distinct values, nothing is estimated.

    >>> from caretpy import data
    >>> round(expoTrans(data("mtcars")["wt"]).lambda_, 3)
    -0.158
    """
    validate_float(init, "init")
    validate_choice(method, "method", ["Brent"])
    bounds = [validate_float(bound, "lim") for bound in np.ravel(lim).tolist()]
    if len(bounds) != 2 or bounds[0] >= bounds[1]:
        raise ValueError(f"`lim` must be a lower and a higher bound, not {lim!r}.")
    vector = as_series(y)
    values = _read_vector(vector, "y")
    known = values[~np.isnan(values[:, 0])]
    if not len(known):
        raise ValueError("`y` has only missing values.")
    if not validate_bool(na_rm, "na_rm") and len(known) < len(values):
        raise ValueError("`y` has missing values. Use `na_rm=True` to fit the others.")
    context, power = StepContext(Options(), None, get_current_stream(), warnings.warn, ()), math.nan
    if count_distinct(known)[0] >= validate_integer(numUnique, "numUnique", low=1):
        lambdas, usable = estimate_exponential_lambdas(
            values, context, (bounds[0], bounds[1]), keeps_overflow=True
        )
        power = float(lambdas[0]) if usable[0] else math.nan
    return ExponentialFit(
        power,
        _transform_vector(values, power, vector),
        pd.Series(compute_summaries(known)[:, 0], _SUMMARY_INDEX.copy()),
        float(compute_skewness(known)[0]),
        tuple(context.differences),
    )


def _read_vector(vector: pd.Series, argument: str) -> FloatArray:
    """Return a matrix of one column. Finite floats skip the slower validation of a table."""
    if vector.dtype == np.float64 and not np.isinf(values := vector.to_numpy(copy=True)).any():
        return values.reshape(-1, 1)
    return read_numbers(vector, argument).values


def _transform_vector(values: FloatArray, power: float, template: pd.Series) -> pd.Series:
    transformed = values if math.isnan(power) else apply_manly(values, np.array([power]))
    return pd.Series(transformed[:, 0], template.index, name=template.name)
