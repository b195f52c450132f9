"""Convert a ``train`` object saved by R to a `Train`, with its tables, control and data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import Candidate, Model, Parameter
from caretpy.r_import.control import convert_control
from caretpy.r_import.final_model import (
    DECODE_ERRORS,
    convert_method,
    convert_prediction_fields,
    list_recipe_steps,
)
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject, to_python
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.serialization.validation import validate_recursively
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.result import Train
from caretpy.tuning.synthetic_sampling import LABELS_KEPT
from caretpy.tuning.validation import TrainArguments

_SIZE_COLUMN = (Parameter("Variables", int),)  # of a feature selection


def convert_fit(saved: RObject) -> Train:
    """Convert R's fit. If its model is unsupported, convert the rest and set `unusable`."""
    components = NamedComponents.from_object(saved)
    if "modelInfo" not in components:
        raise ValueError("its fit has no modelInfo: it is damaged, or from caret 5 or earlier.")
    model, levels, metric_names = (
        convert_method(components),
        _read_class_levels(components),
        components.get_strings("perfNames"),
    )
    control = convert_control(NamedComponents.from_object(components["control"]), metric_names)
    metric, maximize = components.get_string("metric"), bool(components.get_integer("maximize"))
    best_tune, frame = _read_best_tune(components, model), _read_training_frame(components)
    final = convert_prediction_fields(components, model, frame, levels, best_tune)
    limits, times = (
        components.get_numbers("yLimits").tolist(),
        NamedComponents.from_object(components["times"]),
    )
    fit = Train(
        **final._asdict(),
        results=convert_table(components["results"], model.parameters),
        resample=convert_table(components["resample"], model.parameters),
        resampledCM=convert_table(components["resampledCM"], model.parameters),
        pred=convert_table(components["pred"], model.parameters),
        modelInfo=model,
        bestTune=best_tune,
        metric=metric,
        maximize=maximize,
        perfNames=metric_names,
        control=control,
        call=TrainArguments(
            model.method, None, metric, maximize, control, dots=_convert_dots(components["dots"])
        ),
        data=None if frame is None else _build_dataset(components, frame, final.schema),
        yLimits=(limits[0], limits[1]) if limits else None,
        times={
            key: float(times.get_numbers(key)[2]) for key in ("everything", "final") if key in times
        },
        manual="update" in components,
        differences=[LABELS_KEPT]
        if final.has_reversed_classes and model.reversed_classes != "followed"
        else [],
        recipe=list_recipe_steps(components),
    )
    validate_recursively(fit)
    str(fit)  # inconsistent tables must raise on loading, not on printing
    return fit


def _read_class_levels(components: NamedComponents) -> Levels | None:
    if components.get_string("modelType") != "Classification":
        return None
    final = NamedComponents.from_object(
        components["finalModel"]
    )  # early caret versions store the levels here
    for container, name in ((components, "levels"), (final, "obsLevels"), (final, "lev")):
        if name in container and len(set(labels := container.get_strings(name))) == len(labels) > 1:
            return Levels(tuple(labels), container[name].get_attribute("ordered") == [True])
    raise ValueError("its fit does not name the outcome's classes.")


def convert_table(
    saved: RObject, parameters: Sequence[Parameter] = _SIZE_COLUMN
) -> pd.DataFrame | None:
    """Convert a table to `train`'s format: 0-based `rowIndex`, integer and string columns."""
    if not saved.inherits("data.frame"):
        return None
    table = to_python(saved).reset_index(drop=True)
    integer_parameters = [parameter.name for parameter in parameters if parameter.type is int]
    for name in {*(parameter.name for parameter in parameters), "Resample"}.intersection(
        table.columns
    ):
        if table[name].dtype == "category":
            table[name] = table[name].to_numpy(object)
        elif (
            name in integer_parameters
            and table[name].between(0, 2**53).all()
            and not (table[name] % 1).any()
        ):
            table[name] = table[name].astype(np.int64)
    if "rowIndex" in table:
        table["rowIndex"] -= 1
    return table


def _read_best_tune(components: NamedComponents, model: Model) -> Candidate:
    table = convert_table(components["bestTune"], model.parameters)
    if table is None or not len(table):
        raise ValueError("its fit has no bestTune.")
    return table.head(1).to_dict("records")[0]


def _convert_dots(saved: RObject) -> dict[str, Any]:
    """Convert the model's extra arguments; vectors of length 1 become scalars."""
    dots = {
        name.replace(".", "_"): to_python(value)
        for name, value in NamedComponents.from_object(saved).items()
    }
    scalar_names = [name for name, value in dots.items() if getattr(value, "shape", None) == (1,)]
    return dots | {name: dots[name].tolist()[0] for name in scalar_names}


def _read_training_frame(components: NamedComponents) -> pd.DataFrame | None:
    """Return ``trainingData``, renaming a recipe's outcome column to ``.outcome``."""
    if not components["trainingData"].inherits("data.frame"):
        return None
    frame = to_python(components["trainingData"])
    roles = NamedComponents.from_object(
        NamedComponents.from_object(components["recipe"])["var_info"]
    )
    variable_roles = zip(roles["variable"].values, roles["role"].values, strict=True)
    return frame.rename(
        columns={name: ".outcome" for name, role in variable_roles if role == "outcome"}
    )


def _build_dataset(components: NamedComponents, frame: pd.DataFrame, schema: Schema) -> Dataset:
    """Build the training dataset. If its predictors cannot be built, it holds only `frame`."""
    levels, rows = schema.levels, np.arange(len(frame))
    weights = frames.as_numbers(frame[".weights"]) if ".weights" in frame else None
    column = frame.get(".outcome", pd.Series(np.nan, frame.index))
    y = Outcome(levels.encode(column)[0], levels) if levels else frames.read_outcome(column)
    data = Dataset(
        Predictors(np.empty((len(y), 0)), ()), y, weights, frame.index, None, frame, rows
    )
    with suppress(*DECODE_ERRORS):
        if schema.design is None:
            return replace(data, x=schema.read(frame)[0])
        if "subset" not in components["call"].get_attribute(
            "names"
        ):  # otherwise na.action indexes the subset
            rows = np.setdiff1d(rows, components.get_numbers("na.action") - 1)
        design, formula_frame = (
            schema.design,
            frame.rename(columns={".outcome": schema.design.outcome}),
        )
        training_frame = formula_frame.iloc[rows]
        y = (
            y.take(rows)
            if levels
            else frames.read_outcome(design.evaluate_response(training_frame))
        )
        return Dataset(
            design.build_predictors(training_frame),
            y,
            None,
            training_frame.index,
            design,
            formula_frame,
            rows,
        )
    return data
