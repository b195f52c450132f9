"""The `ModelInputs` of a bare model object that R saved."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.formula.from_r import convert_terms, deparse_r_code, strip_backticks
from caretpy.inputs.schema import Schema
from caretpy.methods.direct import FactorCoding
from caretpy.methods.fitted_model import ModelInputs, RowLabels
from caretpy.rcompat.factors import LOGICAL, Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.levels import read_column_levels
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.validation import format_quoted_list

_ROW_NUMBERS = re.compile(r"(?:[1-9][0-9]{0,9}\0)*+")


def convert_inputs(
    parts: NamedComponents,
    names: Sequence[Any],
    levels: Levels | None = None,
    factors: FactorCoding = "expanded",
    column_levels: Mapping[str, Levels] | None = None,
    allows_offset: bool = False,
) -> ModelInputs:
    """Build the inputs from the components ``terms``, ``xlevels``, ``contrasts`` and ``call``.

    Args:
        parts: The object's components. Without ``terms``, the model was fitted to `x` and `y`.
        names: The columns that the model receives, without the intercept, in its order.
        levels: The classes.
        factors: As in `read_direct_data`.
        column_levels: The levels of factors by name, for a model that has no ``xlevels``.
        allows_offset: Whether the model adds the formula's ``offset()`` terms to its predictions.
    """
    known_levels = read_column_levels(parts["model"]) | dict(column_levels or {})
    call = deparse_call(parts["call"])
    if parts["terms"].type != "language":
        by_index = {j: known_levels[name] for j, name in enumerate(names) if name in known_levels}
        return ModelInputs(Schema(tuple(names), by_index, levels), call=call)
    design = convert_terms(parts, known_levels)
    if design.has_offset and not allows_offset:
        raise ValueError("The saved model has an offset, which only lm and glm support.")
    columns = design.names if factors == "expanded" else design.variable_names
    if strip_backticks(columns) != strip_backticks(names):
        raise ValueError(
            f"Its formula gives the columns {format_quoted_list(columns)}, but the model has "
            f"{format_quoted_list(names)}."
        )
    if factors == "expanded":
        return ModelInputs(Schema(columns, {}, levels, design), call=call)
    by_index = {
        j: fitted_term
        for j, name in enumerate(columns)
        if isinstance(fitted_term := design.fitted_terms.get(name), Levels)
        and fitted_term is not LOGICAL
    }
    classes = NamedComponents.from_object(parts["terms"])["dataClasses"]
    class_by_name = dict(zip(classes.get_attribute("names"), classes.values, strict=False))
    numbered = tuple(
        name
        for j, name in enumerate(columns)
        if j not in by_index and class_by_name.get(name) == "ordered"
    )
    schema = Schema(columns, by_index, levels)
    return ModelInputs(schema, design, call=call, numbered_columns=numbered)


def label_training_rows(inputs: ModelInputs, values: RObject, na_action: RObject) -> ModelInputs:
    """Return `inputs` with the row names of `values`, a vector with one item per training row.

    Names that are row numbers become 0-based. `na_action` is the model's ``na.action``.
    """
    labels = np.array(values.get_attribute("names"), object)
    if not len(labels) or len(labels) != len(values.values):
        return inputs
    is_present = None
    if na_action.inherits("exclude"):
        excluded = np.array(na_action.values, np.int64) - 1
        is_present = np.ones(len(labels) + len(excluded), bool)
        is_present[excluded] = False
        padded = np.empty(len(is_present), object)
        padded[is_present], padded[excluded] = labels, na_action.get_attribute("names")
        labels = padded
    names = labels.tolist()
    is_numbered = _ROW_NUMBERS.fullmatch("\0".join(names) + "\0") is not None
    index = pd.Index(labels.astype(np.int64) - 1 if is_numbered else names)
    return replace(inputs, rows=RowLabels(index, is_present, len(na_action.values)))


def read_matrix_names(matrix: RObject, axis: int) -> tuple[str, ...]:
    """Return the predictors' names along `axis`, or else those that an array's columns get."""
    dimnames = matrix.attributes.get("dimnames")
    if dimnames is not None and len(names := dimnames.values[axis].values):
        return tuple(names)
    if (count := int(matrix.get_attribute("dim")[axis])) > len(matrix.values):
        raise ValueError("A matrix of the saved model is smaller than its dimensions.")
    return tuple(f"V{j + 1}" for j in range(count))


def deparse_call(call: RObject) -> str:
    """Return a saved call for a printout, or "NULL" if it holds more than code."""
    try:
        text = deparse_r_code(call)
    except ValueError:
        return "NULL"
    return re.sub(r"(?<![\w.])(\d+)\.0\b", r"\1", text).replace(" : ", ":").replace(" ^ ", "^")
