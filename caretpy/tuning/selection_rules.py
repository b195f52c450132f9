"""Selecting a candidate from a table of results sorted by increasing complexity."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.validation import validate_bool, validate_choice, validate_integer
from caretpy.tuning.control import TrainControl

type Table = pd.DataFrame | Mapping[str, Any]


def best(x: Table, metric: str, maximize: bool) -> int:
    """Return the 0-based index of the first row of `x` with the best `metric`.

    >>> best({"RMSE": [3.0, 2.0, 2.0]}, "RMSE", maximize=False)
    1
    """
    return int(np.nanargmin(_compute_losses(x, metric, maximize)))


def oneSE(x: Table, metric: str, num: int, maximize: bool) -> int:
    """Return the first row within one standard error of the best, over `num` resamples.

    >>> oneSE({"RMSE": [3.0, 2.1, 2.0], "RMSESD": [1.0, 1.0, 1.0]}, "RMSE", 25, maximize=False)
    1
    """
    losses, best_index = _compute_losses(x, metric, maximize), best(x, metric, maximize)
    standard_error = np.asarray(x[f"{metric}SD"], float)[best_index] / math.sqrt(num)
    return int(np.argmax(losses <= losses[best_index] + np.nan_to_num(standard_error)))


def tolerance(x: Table, metric: str, tol: float = 1.5, maximize: bool | None = None) -> int:
    """Return the first row that is less than `tol` percent worse than the best.

    `maximize` is required.

    >>> tolerance({"Accuracy": [0.8, 0.89, 0.9]}, "Accuracy", maximize=True)
    1
    """
    maximize = validate_bool(maximize, "maximize")
    losses, values = _compute_losses(x, metric, maximize), np.asarray(x[metric], float)
    best_index = best(x, metric, maximize)
    # caret divides by the signed score, so that below zero every candidate passes.
    scale = (
        values[best_index]
        if current_emulation.get().reproduces_caret_bugs
        else abs(values[best_index])
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        is_within_tolerance = (losses - losses[best_index]) / scale * 100 < tol
    return int(np.argmax(is_within_tolerance | (losses == losses[best_index])))


def _compute_losses(x: Table, metric: str, maximize: bool) -> np.ndarray:
    return np.asarray(x[validate_choice(metric, "metric", list(x))], float) * (
        -1 if maximize else 1
    )


def apply_selection_rule(
    table: dict[str, Any], metric: str, maximize: bool, control: TrainControl
) -> int:
    """Apply the `selectionFunction` of `control`."""
    rule = control.selectionFunction
    if rule in ("oneSE", oneSE):
        return oneSE(table, metric, len(control.index or ()), maximize)
    if not callable(rule):
        built_in_rule = tolerance if rule == "tolerance" else best
        return built_in_rule(table, metric, maximize=maximize)
    call = bind_selection_rule(rule, pd.DataFrame(table), metric, maximize)
    row = rule(*call.args, **call.kwargs)
    return validate_integer(row, "selectionFunction's row", 0, len(table[metric]) - 1)


def bind_selection_rule(
    rule: Callable[..., int], x: Table, metric: str, maximize: bool
) -> inspect.BoundArguments:
    """Bind a user's rule: `maximize` by keyword if the rule accepts it, or else by position."""
    signature = inspect.signature(rule)
    for arguments, keywords in (((x, metric), {"maximize": maximize}), ((x, metric, maximize), {})):
        with suppress(TypeError):
            return signature.bind(*arguments, **keywords)
    raise TypeError(f"`selectionFunction` must take (x, metric, maximize), not {signature}.")
