"""Convert the ``trainControl`` of a fit saved by R."""

from collections.abc import Callable
from typing import Any

import numpy as np

from caretpy.metrics import defaultSummary, mnLogLoss, multiClassSummary, prSummary, twoClassSummary
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.resampling.schemes import Splits, name_splits
from caretpy.runtime.arrays import IntArray
from caretpy.serialization.saved import Unsaved
from caretpy.tuning.control import Sampling, TrainControl
from caretpy.tuning.race_settings import DEFAULT_RACE_SETTINGS

_INTEGER_FIELDS = ("number", "repeats", "initialWindow", "horizon", "skip", "timingSamps")
_BOOLEAN_FIELDS = (
    "fixedWindow",
    "verboseIter",
    "returnData",
    "classProbs",
    "allowParallel",
    "trim",
)
_STRING_FIELDS = ("method", "search", "returnResamp", "savePredictions", "selectionFunction")
_SUMMARY_BY_METRICS = {
    ("Accuracy", "Kappa"): defaultSummary,
    ("RMSE", "Rsquared"): defaultSummary,
    ("RMSE", "Rsquared", "MAE"): defaultSummary,
    ("ROC", "Sens", "Spec"): twoClassSummary,
    ("AUC", "Precision", "Recall", "F"): prSummary,
    ("logLoss",): mnLogLoss,
}


def convert_control(control: NamedComponents, metric_names: list[str]) -> TrainControl:
    """Convert R's `control`, with 0-based row indices. `metric_names` is the fit's perfNames."""
    arguments: dict[str, Any] = {
        key: control.get_integer(key) for key in _INTEGER_FIELDS if _has_numeric_value(control, key)
    }
    arguments |= {
        key: bool(control.get_integer(key))
        for key in _BOOLEAN_FIELDS
        if _has_numeric_value(control, key)
    }
    arguments |= {
        key: control.get_string(key) for key in _STRING_FIELDS if control[key].type == "character"
    }
    if control["savePredictions"].type == "logical":  # in early caret versions
        arguments["savePredictions"] = "all" if control.get_integer("savePredictions") else "none"
    if control["selectionFunction"].type == "closure":
        arguments["selectionFunction"] = Unsaved("selectionFunction")
    options, seeds = NamedComponents.from_object(control["preProcOptions"]), control["seeds"]
    return TrainControl(
        **arguments,
        p=control.get_number("p"),
        summaryFunction=_identify_summary(control["summaryFunction"], metric_names),
        preProcOptions={
            key: _convert_option(options, key)
            for key in options
            if _has_numeric_value(options, key)
        },
        sampling=_convert_sampling(NamedComponents.from_object(control["sampling"])),
        index=_convert_splits(control["index"]),
        indexOut=_convert_splits(control["indexOut"]),
        indexFinal=_convert_row_indices(control["indexFinal"])
        if _has_numeric_value(control, "indexFinal")
        else None,
        predictionBounds=_convert_bounds(control),
        seeds=[_convert_integers(row).tolist() for row in seeds.values]
        if seeds.type == "list"
        else None,
        adaptive=_convert_race_settings(NamedComponents.from_object(control["adaptive"])),
    )


def _convert_race_settings(adaptive: NamedComponents) -> dict[str, Any]:
    settings: dict[str, Any] = {
        key: _convert_option(adaptive, key) for key in adaptive if _has_numeric_value(adaptive, key)
    }
    if adaptive["method"].type == "character":
        settings["method"] = adaptive.get_string("method")
    return DEFAULT_RACE_SETTINGS | settings


def _has_numeric_value(components: NamedComponents, name: str) -> bool:
    """Return whether the component `name` is numeric or logical, and not all ``NA``."""
    numeric = components[name].type in ("logical", "integer", "double")
    return numeric and not np.isnan(components.get_numbers(name)).all()


def _convert_option(options: NamedComponents, name: str) -> Any:
    values = [
        int(value) if value.is_integer() else value for value in options.get_numbers(name).tolist()
    ]
    if len(values) > 1:
        return tuple(values)
    return bool(values[0]) if options[name].type == "logical" else values[0]


def _identify_summary(function: RObject, metric_names: list[str]) -> Callable[..., Any]:
    """Identify a caret summary function by its `metric_names`: R does not save its name."""
    if list(function.values) == ["caret"]:
        if tuple(metric_names) in _SUMMARY_BY_METRICS:
            return _SUMMARY_BY_METRICS[tuple(metric_names)]
        if any(name.endswith("Balanced_Accuracy") for name in metric_names):
            return multiClassSummary
    return Unsaved("summaryFunction")


def _convert_sampling(sampling: NamedComponents) -> Sampling | None:
    if not sampling:
        return None
    name, first = sampling.get_string("name"), bool(sampling.get_integer("first"))
    if name in ("down", "up", "smote", "rose"):
        return Sampling(name, None, first)
    return Sampling(name, Unsaved(name), first)


def _convert_integers(saved: RObject) -> IntArray:
    numbers = NamedComponents(control=saved).get_numbers("control")
    if not (abs(numbers) < 2**53).all():
        raise ValueError("its control's row indices or seeds are not finite integers.")
    return numbers.astype(np.int64)


def _convert_row_indices(saved: RObject) -> IntArray:
    return _convert_integers(saved) - 1


def _convert_splits(saved: RObject) -> Splits | None:
    if saved.type != "list" or not saved.values:
        return None
    rows, names = (
        [_convert_row_indices(split) for split in saved.values],
        saved.get_attribute("names"),
    )
    return dict(zip(names, rows, strict=True)) if names else name_splits("Resample", rows)


def _convert_bounds(control: NamedComponents) -> tuple[Any, Any]:
    if not _has_numeric_value(control, "predictionBounds"):
        return False, False
    bound_type = bool if control["predictionBounds"].type == "logical" else float
    low, high = (
        False if np.isnan(x) else bound_type(x) for x in control.get_numbers("predictionBounds")
    )
    return low, high
