"""The arguments `subset`, `na_action` and `weights`, which select and weight the training rows."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.rcompat.emulation import current_emulation
from caretpy.resampling.rows import read_row_indices, validate_row_range
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import validate_choice


def validate_na_action(na_action: Any) -> str:
    if na_action is None:
        return "pass"
    action = str(na_action).removeprefix("na.").removeprefix("na_")
    return validate_choice(action, "na_action", ("fail", "omit", "exclude", "pass"))


def read_subset_rows(outcome: pd.Series, subset: Any) -> IntArray:
    if subset is None:
        return np.arange(len(outcome))
    selector = frames.as_series(subset, "subset")
    if not frames.is_logical(selector):
        return validate_row_range(read_row_indices(selector, "subset"), len(outcome), "subset")
    frames.check_paired(y=outcome, subset=frames.get_pairing_view(subset, selector))
    return np.flatnonzero(frames.as_numbers(selector) == 1)


def select_complete_rows(
    rows: IntArray, incomplete: BoolArray, weights: Any, frame: pd.DataFrame
) -> IntArray:
    if weights is not None:
        incomplete = incomplete | np.isnan(read_weights(weights, frame))
    return rows[~incomplete[rows]]


def read_weights(weights: Any, frame: pd.DataFrame) -> FloatArray:
    column = frames.as_series(weights, "weights")
    frames.check_paired(x=frame, weights=frames.get_pairing_view(weights, column))
    if frames.is_factor(column, "`weights`"):
        raise TypeError("`weights` must be numeric, not categorical or text.")
    return frames.as_numbers(column)


def validate_weights(values: FloatArray) -> FloatArray:
    if not (np.isfinite(values) & (values >= 0)).all() or not values.any():
        raise ValueError("`weights` must be finite and non-negative, with at least one positive.")
    return values


def separate_weights(
    formula: str, frame: pd.DataFrame, weights: Any
) -> tuple[pd.DataFrame, Any, bool]:
    """Return the frame, the weights, and whether their column was excluded from the dot."""
    if isinstance(weights, str):
        weights = frame[validate_choice(weights, "weights", frame.columns)]
    is_excluded = (
        not current_emulation.get().reproduces_caret_bugs
        and _is_column_of(weights, frame)
        and _is_only_in_dot(weights.name, formula)
    )
    return frame.drop(columns=weights.name) if is_excluded else frame, weights, is_excluded


def _is_column_of(weights: Any, frame: pd.DataFrame) -> bool:
    """Whether `weights` is a Series with the name and the values of a column of `frame`."""
    name = getattr(weights, "name", None)
    if not isinstance(name, str) or name not in frame:
        return False
    values = frames.as_series(weights, "weights").astype(object).reset_index(drop=True)
    return values.equals(frame[name].astype(object).reset_index(drop=True))


def _is_only_in_dot(column: str, formula: str) -> bool:
    from caretpy.inputs.formula.syntax import DOT, iterate_names, parse_formula

    names = [name for side in parse_formula(formula) for name in iterate_names(side)]
    return DOT in names and column not in names
