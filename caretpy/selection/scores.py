"""The ``score`` and ``filter`` entries of a function set: univariate tests of predictors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from caretpy.inputs.frames import as_series, check_paired, read_outcome, read_predictors
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.enclosing import enclose_calls, report_differences
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import LOGICAL
from caretpy.rcompat.formats import format_column
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list

CONSTANT_SCORED = "A constant column was assigned a p-value of 1; caret tests its rounding errors."
MIXED_COLUMNS = (
    "Numeric columns were scored as numeric; caret's final filter converts them to factors if any "
    "column is a factor."
)
EXTREMES_RESCALED = "Values of extreme magnitude were rescaled; caret's F test squares them as is."
# The square of a magnitude beyond 2 ** ±500 is at or beyond the limits of a double.
_MAX_SQUARABLE_EXPONENT = 500


def anovaScores(x: Any, y: Any) -> float:
    """Return the F test's p-value for numeric `x` against a categorical or numeric `y`.

    Incomplete rows are omitted. If the test is undefined, as for a constant `x`, it returns 1.

    >>> round(anovaScores([1.0, 2.0, 3.0, 5.0, 6.0, 7.0], list("aaabbb")), 5)
    0.00805
    """
    return AnovaScore()(x, y)


def find_nonlogical_factors(x: Predictors) -> list[int]:
    """Return the indices of the factor columns that are not boolean."""
    return [j for j, levels in x.factors.items() if levels != LOGICAL]


def _has_mixed_columns(x: Predictors) -> bool:
    return 0 < len(find_nonlogical_factors(x)) < len(x.names)


def _has_extreme_values(x: Predictors, y: Outcome) -> bool:
    exponents = np.append(rescale_extremes(x.values)[1], rescale_extremes(y.values)[1])
    return bool((np.abs(exponents) > _MAX_SQUARABLE_EXPONENT).any())


def coerce_for_final_filter(score: Any, x: Predictors) -> Predictors:
    """Under `emulate`, convert mixed columns to factors, as caret's final filter does."""
    if (
        isinstance(score, AnovaScore)
        and _has_mixed_columns(x)
        and current_emulation.get().reproduces_caret_bugs
    ):
        labels = pd.DataFrame(x.values, columns=list(x.names)).apply(format_column)
        return read_predictors(labels.astype("category"))
    return x


@dataclass(frozen=True)
class AnovaScore:
    """Scores by an F test. With `outcome_is_response`, predictors may be factors.

    For numeric outcomes caret names ``gamScores``, which falls back to this test unless the
    gam package is attached.
    """

    outcome_is_response: bool = False

    def validate(self, x: Predictors, y: Outcome, log: FitDiagnostics) -> None:
        if self.outcome_is_response and y.levels:
            raise ValueError("This `score` needs a numeric outcome. For classes, use anovaScores.")
        if (factors := find_nonlogical_factors(x)) and not self.outcome_is_response:
            raise TypeError(
                "anovaScores needs numeric columns, but `x` has the factors "
                f"{format_quoted_list(x.names[j] for j in factors)}. "
                "Use a formula, or encode them with dummyVars."
            )
        if _has_mixed_columns(x) and not current_emulation.get().reproduces_caret_bugs:
            log.record_deviation(MIXED_COLUMNS)
        if _has_extreme_values(x, y) and not current_emulation.get().reproduces_caret_bugs:
            log.record_deviation(EXTREMES_RESCALED)

    def score_arrays(self, x: Predictors, y: Outcome) -> FloatArray:
        outcome = np.where(y.values < 0, np.nan, y.values) if y.levels else y.values
        scores = _compute_p_values(x.values, y.values, grouped=y.levels is not None)
        factors = find_nonlogical_factors(x)
        is_incomplete = np.isnan(x.values).any(axis=0) | np.isnan(outcome).any()
        for j in {*np.flatnonzero(is_incomplete).tolist(), *factors}:
            pairs = np.column_stack([x.values[:, j], outcome])
            pairs = pairs[~np.isnan(pairs).any(axis=1), :: -1 if j in factors else 1]
            scores[j] = _compute_p_values(
                pairs[:, :1], pairs[:, 1], bool(y.levels) or j in factors
            )[0]
        if not self.outcome_is_response and current_emulation.get().reproduces_caret_bugs:
            for j in _find_nonzero_constants(x):
                scores[j] = _compute_constant_p_value(x.values[:, j], y)
        return scores

    def __call__(self, x: Any, y: Any) -> float:
        column, outcome = read_predictors(as_series(x, "x")), read_outcome(y)
        check_paired(x=x, y=y)
        self.validate(column, outcome, FitDiagnostics())
        return float(self.score_arrays(column, outcome)[0])


def _compute_p_values(responses: FloatArray, term: np.ndarray, grouped: bool) -> FloatArray:
    """F-test each column of `responses` on `term`: one-way ANOVA if `grouped`, else linear."""
    if len(term) < 2:
        return np.ones(responses.shape[1])
    if not current_emulation.get().reproduces_caret_bugs:  # F is invariant to both scales
        responses, term = rescale_extremes(responses)[0], rescale_extremes(term)[0]
    centered = _center_columns(responses)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if grouped:
            _, groups, group_sizes = np.unique(term, return_inverse=True, return_counts=True)
            indicators = np.equal.outer(np.arange(len(group_sizes)), groups).astype(float)
            fitted, model_df = (
                (indicators @ centered / group_sizes[:, None])[groups],
                len(group_sizes) - 1,
            )
        else:
            centered_term = _center_columns(term)
            fitted, model_df = (
                np.outer(centered_term, centered_term @ centered / (centered_term @ centered_term)),
                1,
            )
        residual_df = len(term) - model_df - 1
        f_statistics = (_sum_column_squares(fitted) / model_df) / (
            _sum_column_squares(centered - fitted) / residual_df
        )
    return np.nan_to_num(fdtrc(model_df, residual_df, f_statistics), nan=1.0)


def _find_nonzero_constants(x: Predictors) -> IntArray:
    first_row = x.values[:1]
    return np.flatnonzero(((x.values == first_row) & (first_row != 0)).all(axis=0) & (len(x) > 1))


def _compute_constant_p_value(constant: FloatArray, y: Outcome) -> float:
    """Return caret's p-value for a `constant` column: a test of rounding errors in lm's QR."""
    from caretpy.numerics.linalg.qr import compute_pivoted_qr

    is_known = y.values >= 0 if y.levels else ~np.isnan(y.values)
    values = y.values[is_known]
    terms = np.equal.outer(np.unique(values)[1:], values) if y.levels else values
    qr = compute_pivoted_qr(np.vstack([np.ones(len(values)), terms]))
    squares, rank = qr.apply_q_transpose(constant[is_known]) ** 2, len(qr.pivots)
    model_df, residual_df = rank - 1, len(values) - rank
    with np.errstate(divide="ignore", invalid="ignore"):
        f_statistic = (squares[1:rank].sum() / model_df) / (squares[rank:].sum() / residual_df)
    return float(np.nan_to_num(fdtrc(model_df, residual_df, f_statistic), nan=1.0))


def _center_columns(values: FloatArray) -> FloatArray:
    shifted = values - values[0]  # so that a constant becomes exactly 0
    return shifted - shifted.mean(axis=0)


def _sum_column_squares(values: FloatArray) -> FloatArray:
    return np.einsum("ij,ij->j", values, values)


@dataclass(frozen=True)
class ThresholdFilter:
    """Keeps the predictors whose score is at most `limit`."""

    limit: float

    def __call__(self, score: Any, x: Any = None, y: Any = None) -> Any:
        return np.less_equal(score, self.limit)


def apply_filter(
    functions: Mapping[str, Any], multivariate: bool, training: FitContext
) -> IntArray:
    """Call a function set's ``score`` and ``filter``; return the indices of selected columns."""
    with enclose_calls(training.log, training.source_rows):
        return _filter_columns(functions, multivariate, training.x, training.y)


def _filter_columns(
    functions: Mapping[str, Any], multivariate: bool, x: Predictors, y: Outcome
) -> IntArray:
    score, filter_function = functions["score"], functions["filter"]
    if isinstance(score, AnovaScore):
        scores = score.score_arrays(x, y)
        if not (score.outcome_is_response or current_emulation.get().reproduces_caret_bugs):
            _report_constant_columns(x, y, filter_function)
    else:
        frame, outcome = x.to_frame(), y.to_series()
        output = (
            score(frame, outcome)
            if multivariate
            else [score(column, outcome) for _, column in frame.items()]
        )
        scores = _align_with_columns(output, x, "score").astype(float)
    if isinstance(filter_function, ThresholdFilter):
        return np.flatnonzero(filter_function(scores))
    output = filter_function(pd.Series(scores, list(x.names)), x.to_frame(), y.to_series())
    is_selected: BoolArray = _align_with_columns(output, x, "filter")
    if is_selected.dtype != bool:
        raise TypeError("`filter` must return True or False for each predictor.")
    return np.flatnonzero(is_selected)


def _report_constant_columns(x: Predictors, y: Outcome, filter_function: Any) -> None:
    """Report a difference if caret's score for a constant column could pass `filter_function`."""
    caret_scores = (
        _compute_constant_p_value(x.values[:, j], y) for j in _find_nonzero_constants(x)
    )
    if any(
        filter_function(p_value) if isinstance(filter_function, ThresholdFilter) else p_value < 1
        for p_value in caret_scores
    ):
        report_differences([CONSTANT_SCORED])


def _align_with_columns(output: Any, x: Predictors, function_key: str) -> np.ndarray:
    """Return `output` as one value per column of `x`, reordered if it is keyed by their names."""
    if isinstance(output, Mapping | pd.Series) and set(output.keys()) == set(x.names):
        output = [output[name] for name in x.names]
    values = np.asarray(output)
    if values.shape != (len(x.names),):
        raise ValueError(
            f"`{function_key}` must return one value for each of the {len(x.names)} predictors, "
            f"not shape {values.shape}."
        )
    return values
