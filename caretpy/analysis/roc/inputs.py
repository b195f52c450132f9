"""Reading the outcome and the scores of a ROC curve, in each form that pROC takes."""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.arrow import convert_to_pandas
from caretpy.inputs.formula import fit_design
from caretpy.rcompat.factors import MISSING, as_factor
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list


class Variables(NamedTuple):
    """An outcome and its named score columns. `call` is how R would echo their arguments."""

    response: pd.Series
    predictors: pd.DataFrame
    call: str


def read_variables(
    response: Any, predictor: Any, column: Any = None, data: Any = None
) -> Variables:
    """Read ``(response, predictor)``, ``(formula, data)`` or ``(data, response, predictor)``."""
    if isinstance(response, str):
        frame = frames.as_frame(predictor if data is None else data, "data")
        design = fit_design(response, frame, drop_unused=False)
        call = f"formula(formula = {response}, data = data)"
        return Variables(design.evaluate_response(frame), design.build_model_frame(frame), call)
    if data is not None:
        raise TypeError('`data` needs a formula, as in roc("outcome ~ score", data=data).')
    if column is not None:
        columns = frames.select_named_columns(frames.as_frame(response), [predictor, column])
        call = f"data.frame(data = data, response = {predictor}, predictor = {column})"
        return Variables(columns[predictor], columns[[column]], call)
    if response is None or predictor is None:
        raise TypeError("Give `response` and `predictor`, or a formula and `data`.")
    outcome = frames.as_series(response, "response")
    predictor = convert_to_pandas(predictor)
    if np.ndim(predictor) == 2:
        table = frames.as_frame(predictor, "predictor")
    else:
        scores = frames.as_series(predictor, "predictor")
        table = scores.to_frame("predictor" if scores.name is None else scores.name)
    frames.check_paired(
        response=frames.get_pairing_view(response, outcome),
        predictor=frames.get_pairing_view(predictor, table),
    )
    outcome = outcome.rename("response" if outcome.name is None else outcome.name)
    name = table.columns[0] if table.shape[1] == 1 else "predictor"
    return Variables(outcome, table, f"default(response = {outcome.name}, predictor = {name})")


def read_groups(controls: Any, cases: Any) -> Variables:
    """Return the scores of two groups as one column, with a response of 0 and 1."""
    if controls is None or cases is None:
        raise TypeError("Give both `controls` and `cases`.")
    groups = [frames.as_series(controls, "controls"), frames.as_series(cases, "cases")]
    response = pd.Series(np.repeat([0, 1], [len(group) for group in groups]))
    table = pd.concat(groups, ignore_index=True).to_frame("predictor")
    return Variables(response, table, "default(controls = controls, cases = cases)")


def read_scores(column: pd.Series) -> FloatArray:
    """Return numbers. An ordered factor gives its labels if they are numbers, or else its codes."""
    description = f"The predictor {column.name!r}"
    if not frames.is_factor(column, description):
        scores = frames.as_numbers(column)
    elif isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        level_scores = np.arange(1.0, len(column.dtype.categories) + 1)
        with suppress(ValueError):
            level_scores = column.dtype.categories.to_numpy(float)
        scores = np.append(level_scores, np.nan)[column.cat.codes]
    else:
        raise TypeError(
            f"{description} holds labels, but a ROC curve needs numbers or an ordered factor. Pass "
            'one column of predict(fit, newdata, type="prob").'
        )
    if np.isinf(scores).any():
        raise ValueError(f"{description} has infinite values, which no threshold can separate.")
    return scores


def encode_response(response: pd.Series, levels: Any) -> tuple[IntArray, list[Any]]:
    """Return each row's index in `levels`, which are all the classes by default, and the levels."""
    codes, classes = as_factor(response)
    if levels is None:
        return codes, list(classes.labels)
    levels = [levels] if isinstance(levels, str) else list(levels)
    texts = [as_text(level) for level in levels]  # as in R, "1" names the class 1
    if unknown := [level for level in texts if level not in classes.texts]:
        raise ValueError(
            f"`levels` has {format_quoted_list(unknown)}, but the classes of the response are "
            f"{format_quoted_list(classes.labels)}."
        )
    if len(set(texts)) < len(texts):
        raise ValueError(f"`levels` must be distinct, but is {levels!r}.")
    indices = [texts.index(text) if text in texts else MISSING for text in classes.texts]
    return np.array([*indices, MISSING])[codes], levels


def encode_two_classes(response: pd.Series, levels: Any) -> tuple[IntArray, list[Any]]:
    """Return 0 for controls, 1 for cases and `MISSING` for other rows, and the two levels."""
    codes, classes = encode_response(response, levels)
    if len(classes) < 2 or (levels is not None and len(classes) > 2):
        raise ValueError(
            f"A ROC curve needs two classes, but {'`response`' if levels is None else '`levels`'} "
            f"has {format_quoted_list(classes) or 'none'}."
        )
    if len(classes) > 2:
        warnings.warn(
            f"`response` has {len(classes)} classes, and only {format_quoted_list(classes[:2])} "
            "are used. Choose two with `levels`, or use multiclass_roc.",
            stacklevel=4,
        )
    return np.where(codes < 2, codes, MISSING), classes[:2]
