"""Regression metrics, and `postResample`, which covers regression and classification."""

import math
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.metrics.counts import divide_or_nan
from caretpy.metrics.inputs import (
    is_label_column,
    read_paired_codes,
    read_paired_numbers,
    read_paired_series,
)
from caretpy.metrics.regression import compute_regression_scores
from caretpy.metrics.scoring import HeldOut
from caretpy.metrics.summaries import defaultSummary
from caretpy.metrics.versions import reproduces_caret_bugs, uses_yardstick
from caretpy.rcompat import sums
from caretpy.rcompat.factors import as_factor
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool, validate_choice


def postResample(pred: Any, obs: Any) -> pd.Series:
    """RMSE, Rsquared and MAE for numbers; Accuracy and Kappa if `pred` or `obs` holds labels.

    Incomplete rows are left out. Integers are treated as numeric, as in R: make `pred` or `obs` a
    categorical if they are class labels.

    >>> postResample([1.0, 2.0, 4.0], [1.0, 2.0, 3.0]).round(3).to_dict()
    {'RMSE': 0.577, 'Rsquared': 0.964, 'MAE': 0.333}
    """
    predicted, observed = read_paired_series(pred=pred, obs=obs)
    if is_label_column(observed, "obs") or is_label_column(predicted, "pred"):
        if reproduces_caret_bugs():  # caret drops a prediction whose label is not a level of `obs`
            pred = (
                predicted.where(predicted.isin(as_factor(observed)[1].labels)).astype(object).array
            )
        codes, truth, levels = read_paired_codes(pred=pred, obs=obs)
        return defaultSummary.score_single_candidate(HeldOut(Outcome(truth, levels), codes[None]))
    numbers, values = read_paired_numbers(pred, obs)
    return defaultSummary.score_single_candidate(HeldOut(Outcome(values), numbers[None]))


def RMSE(pred: Any, obs: Any, na_rm: bool = False) -> float:
    """The root mean squared error. It is NaN if a value is missing, unless `na_rm` is set.

    >>> RMSE([1.0, 5.0], [3.0, 3.0])
    2.0
    """
    return _compute_scores(*read_paired_numbers(pred, obs), na_rm)[0]


def MAE(pred: Any, obs: Any, na_rm: bool = False) -> float:
    """The mean absolute error. It is NaN if a value is missing, unless `na_rm` is set.

    >>> MAE([1.0, 4.0], [3.0, 3.0])
    1.5
    """
    return _compute_scores(*read_paired_numbers(pred, obs), na_rm)[2]


def R2(pred: Any, obs: Any, formula: str = "corr", na_rm: bool = False) -> float:
    """The squared correlation, or with ``formula="traditional"`` the explained variance ratio.

    >>> pred, obs = [2.0, 3.0, 4.0], [1.0, 2.0, 3.0]
    >>> round(R2(pred, obs), 8), R2(pred, obs, "traditional")
    (1.0, -0.5)
    """
    predicted, observed = read_paired_numbers(pred, obs)
    if validate_choice(formula, "formula", ("corr", "traditional")) == "corr":
        return _compute_scores(predicted, observed, na_rm)[1]
    if _propagates_missing(predicted, observed, na_rm):
        return math.nan
    with np.errstate(over="ignore", invalid="ignore"):
        return _compute_explained_variance(predicted, observed)


def _compute_explained_variance(pred: FloatArray, obs: FloatArray) -> float:
    if not uses_yardstick():  # caret 7.0-1 counts different rows in each term
        total_squares = (np.count_nonzero(~np.isnan(pred)) - 1) * sums.compute_variance(obs)
        return float(1 - divide_or_nan(sums.compute_sum((obs - pred) ** 2), total_squares))
    complete = ~(np.isnan(pred) | np.isnan(obs))
    pred, obs = pred[complete], obs[complete]
    if not reproduces_caret_bugs():
        obs, exponent = rescale_extremes(obs)
        pred = np.ldexp(pred, -exponent)
    return float(
        1
        - divide_or_nan(
            sums.compute_sum((obs - pred) ** 2),
            sums.compute_sum((obs - sums.compute_mean(obs)) ** 2),
        )
    )


def _compute_scores(pred: FloatArray, obs: FloatArray, na_rm: bool) -> list[float]:
    if _propagates_missing(pred, obs, na_rm):
        return [math.nan] * 3
    return [float(scores[0]) for scores in compute_regression_scores(pred[None], obs)]


def _propagates_missing(pred: FloatArray, obs: FloatArray, na_rm: bool) -> bool:
    return not validate_bool(na_rm, "na_rm") and bool((np.isnan(pred) | np.isnan(obs)).any())
