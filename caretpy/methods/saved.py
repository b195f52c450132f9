"""How method records, and the classes that all families share, are stored."""

import numpy as np

from caretpy.methods.custom import CustomFit
from caretpy.methods.fitted_model import ModelInputs, RowLabels
from caretpy.methods.registry import METHODS, describe_fields, find_model, getModelInfo
from caretpy.methods.spec import (
    AllAtOnce,
    FitDiagnostics,
    Model,
    OrderBy,
    Parameter,
    SubmodelGrouping,
)
from caretpy.serialization.declarations import (
    CustomInstance,
    add_fields,
    declare_class,
    declare_reference,
)

_CORE_FUNCTIONS = ("fit", "predict", "prob", "check", "varImp")
_DROPPED_SEPARATOR = " -"
_DEFAULT_MODEL = Model(method="", fit=lambda *_: None, predict=lambda *_: np.empty(0))


def _get_method_name(model: Model) -> str | None:
    """Return a built-in method's name, followed by any optional parameters that `model` lacks."""
    if model.method not in METHODS:
        return None
    built_in = find_model(model.method)
    dropped = [name for name in built_in.defaults if name not in model.parameter_names]
    is_same = describe_fields(model) == describe_fields(built_in.drop_parameters(dropped))
    return _DROPPED_SEPARATOR.join([model.method, *dropped]) if is_same else None


def _find_saved_method(name: str) -> Model:
    method, *dropped = name.split(_DROPPED_SEPARATOR)
    return find_model(method).drop_parameters(dropped)


def describe_custom_model(model: Model) -> CustomInstance:
    """Describe `model` by its differences from the built-in record that it was made from, if any.

    So neither a renamed function nor a new field of `Model` changes the description.
    """
    sources = {"": _DEFAULT_MODEL, **getModelInfo()}

    def list_changed_fields(name: str) -> list[str]:
        source = vars(sources[name])
        return sorted(key for key, value in vars(model).items() if repr(value) != repr(source[key]))

    def is_borrowed(field: str, name: str) -> bool:
        value = getattr(model, field)
        return value is getattr(sources[name], field) and (callable(value) or field == "parameters")

    source_names = [
        name for name in sources if any(is_borrowed(key, name) for key in _CORE_FUNCTIONS)
    ]
    base = min(["", *source_names], key=lambda name: len(list_changed_fields(name)))
    borrowed, own = {}, {}
    for field in list_changed_fields(base):
        if names := [name for name in ("", *source_names, *sources) if is_borrowed(field, name)]:
            borrowed[field] = names[0]
        else:
            own[field] = getattr(model, field)
    return CustomInstance(base, borrowed, own)


declare_reference(
    "method",
    Model,
    get_name=_get_method_name,
    find_instance=_find_saved_method,
    describe_custom=describe_custom_model,
)
declare_class("method.parameter", Parameter, "name type label low high")
declare_class("method.sort_key", OrderBy, "names")
declare_class("method.submodel_grouping", SubmodelGrouping, "parameter by largest")
declare_class("method.batch_predictor", AllAtOnce, "each exact")
declare_class("method.custom_fit", CustomFit, "model levels")
declare_class("diagnostics", FitDiagnostics, "warnings differences")
declare_class("method.row_labels", RowLabels, "index is_present omitted_count")
declare_class(
    "method.inputs",
    ModelInputs,
    "schema variables expands_factors call rows x differences numbered_columns y",
    migrations=[add_fields(y=None)],
)
