"""Convert the results of ``rfe`` and ``sbf`` that R saved. They hold no training data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.formula.from_r import convert_design, strip_backticks
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.registry import find_model
from caretpy.r_import.control import convert_control
from caretpy.r_import.fit import convert_fit, convert_table
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import find_converter, register_r_class
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.selection.control import SelectionControl, extend_control
from caretpy.selection.elimination import Rfe
from caretpy.selection.filtering import Sbf
from caretpy.selection.fitting import BuiltInPredict, UntunedModel
from caretpy.serialization.saved import Unsaved
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.result import Train


@register_r_class("rfe")
def convert_rfe(saved: RObject) -> Rfe:
    parts = NamedComponents.from_object(saved)
    result = Rfe(
        **_convert_common_fields(parts, parts.get_strings("perfNames"), BuiltInPredict()),
        method="rfe",
        metric=parts.get_string("metric"),
        maximize=bool(parts.get_integer("maximize")),
        variables=convert_table(parts["variables"]),
        optsize=parts.get_integer("optsize"),
    )
    str(result)  # inconsistent tables must raise on loading, not on printing
    return result


@register_r_class("sbf")
def convert_sbf(saved: RObject) -> Sbf:
    parts = NamedComponents.from_object(saved)
    metric_names = parts.get_strings("metrics")
    result = Sbf(
        **_convert_common_fields(
            parts, metric_names, BuiltInPredict(always_try_probabilities=True)
        ),
        method="sbf",
        metric=metric_names[0],
        maximize=metric_names[0] not in ("RMSE", "MAE", "logLoss"),
        variables=[list(names.values) for names in parts["variables"].values],
    )
    str(result)
    return result


def _convert_common_fields(
    parts: NamedComponents, metric_names: list[str], pred: BuiltInPredict
) -> dict[str, Any]:
    labels = parts.get_strings("obsLevels")
    levels = Levels(tuple(labels)) if labels else None
    fit = _convert_selected_model(parts["fit"], levels)
    data = _build_empty_dataset(parts, fit.schema, levels)
    name_by_text = dict(zip(strip_backticks(data.x.names), data.x.names, strict=True))
    tables = ("results", "resample", "resampledCM", "pred")
    return {
        **{name: convert_table(parts[name]) for name in tables},
        "optVariables": [
            name_by_text[name] for name in strip_backticks(parts.get_strings("optVariables"))
        ],
        "fit": fit,
        "perfNames": metric_names,
        "control": _convert_selection_control(parts["control"], metric_names, pred),
        "data": data,
        "dots": {},
    }


def _convert_selected_model(saved: RObject, levels: Levels | None) -> Train | UntunedModel:
    if saved.inherits("train"):
        return convert_fit(saved)
    convert = find_converter(saved)
    model = convert(saved) if convert else None
    if model is None or getattr(model, "train_method", None) is None:
        name = next(iter(saved.get_attribute("class")), saved.type)
        raise ValueError(f"Its `fit` has the class {name!r}, which cannot be read.")
    schema = replace(model.require_inputs().schema, levels=levels)
    return UntunedModel(find_model(model.train_method), model, {}, schema)


def _build_empty_dataset(parts: NamedComponents, schema: Schema, levels: Levels | None) -> Dataset:
    """Describe the columns that new data need. `schema` is that of the selected model."""
    design = convert_design(parts, {}) if "coefnames" in parts else None
    names = design.names if design else tuple(parts.get_strings("optVariables"))
    known_levels: dict[Any, Any] = {schema.names[j]: each for j, each in schema.factors.items()}
    known_levels |= schema.design.fitted_terms if schema.design else {}
    factors = {j: known_levels[name] for j, name in enumerate(names) if name in known_levels}
    return Dataset(
        Predictors(np.empty((0, len(names))), names, factors),
        Outcome(np.empty(0, np.int64 if levels else float), levels),
        None,
        pd.RangeIndex(0),
        design,
    )


def _convert_selection_control(
    saved: RObject, metric_names: list[str], pred: BuiltInPredict
) -> SelectionControl:
    parts = NamedComponents.from_object(saved)
    functions = NamedComponents.from_object(parts["functions"])
    if list(functions["pred"].values) != ["caret"]:
        raise ValueError("It predicts with a function of the user's own, which only R can run.")
    parts["summaryFunction"] = functions["summary"]
    control = convert_control(parts, metric_names)
    built_in = {"summary": control.summaryFunction, "pred": pred}
    flags = {
        name: bool(parts.get_integer(name))
        for name in ("rerank", "multivariate", "saveDetails")
        if name in parts
    }
    return extend_control(
        control, functions={name: Unsaved(name) for name in functions} | built_in, **flags
    )
