"""Convert what a fit from R needs for prediction: schema, preprocessing and final model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.formula.from_r import convert_design, strip_backticks
from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Predictors
from caretpy.methods.registry import METHODS, find_model, has_family_module, import_family_module
from caretpy.methods.spec import Candidate, Model, Parameter
from caretpy.r_import.class_order import has_reversed_classes
from caretpy.rcompat.factors import Levels, as_factor
from caretpy.rcompat.objects import RObject, to_python
from caretpy.rcompat.rds.levels import read_column_levels, read_levels
from caretpy.rcompat.rds.named import NamedComponents, get_components
from caretpy.runtime.validation import format_quoted_list
from caretpy.serialization.validation import validate_recursively
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.synthetic_sampling import reverse_levels

DECODE_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)
"""The exception types that converting a malformed R object can raise."""


@dataclass(frozen=True)
class UnreadMethod:
    """A placeholder for the `Model` of an R-only method. It is plain data, so it can be saved."""

    method: str
    label: str
    labels: dict[str, str]
    has_importance: bool

    prob = predictors = library = None

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(name, object, label) for name, label in self.labels.items()]

    @property
    def parameter_names(self) -> list[str]:
        return list(self.labels)

    @property
    def varImp(self) -> Any:
        """Raise on use if R has a model-specific importance, to prevent the filter fallback."""
        return self._raise_unsupported if self.has_importance else None

    def _raise_unsupported(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ValueError(f"The final model of method {self.method!r} can only be used in R.")


@dataclass(frozen=True)
class UnreadSteps:
    """A placeholder for an unsupported `PreProcess`. `method` maps each step to its columns."""

    method: dict[str, list[str]]

    def predict(self, newdata: Any) -> NoReturn:
        raise ValueError("This preprocessing could not be read from R, so it cannot be applied.")


class PredictionFields(NamedTuple):
    """The fields of a `Train` that `convert_prediction_fields` returns."""

    schema: Schema
    preProcess: Any = None
    finalModel: Any = None
    unusable: str | None = None
    has_reversed_classes: bool = False


def convert_method(fit: NamedComponents) -> Model:
    """Return the built-in `Model` of the fit's method, or else an `UnreadMethod`."""
    method, has_recipe = fit.get_string("method"), "recipe" in fit
    info = NamedComponents.from_object(fit["modelInfo"])
    if method in METHODS and not has_recipe and find_model(method).library:
        model = find_model(method)  # an earlier caret can lack its optional parameters
        saved_names = fit["bestTune"].get_attribute("names")
        return model.drop_parameters(model.defaults.keys() - set(saved_names))
    table = to_python(info["parameters"])
    labels = dict(zip(map(str, table["parameter"]), map(str, table["label"]), strict=True))
    has_importance = has_recipe or info["varImp"].type != "NULL"
    return cast(
        Model, UnreadMethod(method, " ".join(info.get_strings("label")), labels, has_importance)
    )


def list_recipe_steps(fit: NamedComponents) -> list[str] | None:
    if "recipe" not in fit:
        return None
    steps = NamedComponents.from_object(fit["recipe"])["steps"].values
    return [step.get_attribute("class")[0].removeprefix("step_") for step in steps]


def convert_prediction_fields(
    fit: NamedComponents,
    model: Model,
    frame: pd.DataFrame | None,
    levels: Levels | None,
    best_tune: Candidate,
) -> PredictionFields:
    """Convert each supported part; `unusable` is the first error. `frame` is ``trainingData``."""
    error_messages = _list_unsupported_reasons(fit, model)
    is_reversed = has_reversed_classes(fit, model, frame, levels)
    schema = Schema(tuple(fit.get_strings("coefnames")), {}, levels)
    if "recipe" not in fit:
        with _collect_errors(error_messages):
            schema = _build_schema(fit, frame, levels)
    steps, final = _build_unread_steps(fit["preProcess"], schema.names), None
    if schema.names and steps is not None:
        with _collect_errors(error_messages):
            from caretpy.preprocess.from_r import read_preprocessing

            steps = read_preprocessing(fit["preProcess"], schema.names, schema.factors)
    if (
        schema.names
        and not _list_unsupported_reasons(fit, model)
        and not isinstance(steps, UnreadSteps)
    ):
        inputs = (
            replace(schema, levels=reverse_levels(levels)) if levels and is_reversed else schema
        )
        with _collect_errors(error_messages):
            final = _convert_final_model(fit["finalModel"], model, inputs, steps, best_tune)
    unusable = error_messages[0] if error_messages else None
    return PredictionFields(schema, steps, final, unusable, is_reversed)


@contextmanager
def _collect_errors(error_messages: list[str]) -> Iterator[None]:
    """Suppress a decoding error in the block, and append its message to `error_messages`."""
    try:
        yield
    except DECODE_ERRORS as error:
        error_messages.append(describe_decode_error(error))


def describe_decode_error(error: BaseException) -> str:
    message = isinstance(error, ValueError) and str(error)
    return message or f"Its components do not have caret's structure: {error!r}."


def _list_unsupported_reasons(fit: NamedComponents, model: Model) -> list[str]:
    if "recipe" in fit:
        return ["It was trained with a recipe, which only R can apply."]
    if not has_family_module(model.method, "from_r"):
        readable = ", ".join(name for name in METHODS if has_family_module(name, "from_r"))
        return [f"Models of the method {model.method!r} cannot be read; those of {readable} can."]
    return []


def _build_unread_steps(saved: RObject, names: tuple[Any, ...]) -> Any:
    if saved.type == "NULL":
        return None
    components = NamedComponents.from_object(saved)
    if components["method"].type == "character":  # early caret versions store only the step names
        return UnreadSteps({step: list(names) for step in components.get_strings("method")})
    method = NamedComponents.from_object(components["method"])
    return UnreadSteps({step: method.get_strings(step) for step in method})


def _build_schema(
    fit: NamedComponents, frame: pd.DataFrame | None, levels: Levels | None
) -> Schema:
    """Build the input schema. ``ptype`` is a zero-row predictor frame, added in caret 6.0-89."""
    columns = to_python(fit["ptype"]) if frame is None else frame
    column_levels = read_column_levels(fit["ptype" if frame is None else "trainingData"])
    if "terms" in fit:
        design = convert_design(fit, column_levels)
        schema = Schema(design.names, {}, levels, design)
    elif isinstance(columns, pd.DataFrame):
        x = columns.drop(columns=[".outcome", ".weights"], errors="ignore")
        schema = Schema(
            tuple(x.columns), _read_factor_levels(x, column_levels, fit["finalModel"]), levels
        )
    else:
        stages = NamedComponents.from_object(
            NamedComponents.from_object(fit["preProcess"])["method"]
        )
        names = [name for step in stages for name in stages.get_strings(step)]
        names = names or _read_model_columns(fit["finalModel"])
        schema = Schema(tuple(dict.fromkeys(names)), {}, levels)
    if not schema.names:
        raise ValueError("It does not name its predictors. Train it with returnData = TRUE.")
    return schema


def _read_model_columns(final: RObject) -> list[str]:
    """Return ``xNames``, which caret stores as an attribute if the model cannot take components."""
    return NamedComponents(final.attributes | get_components(final)).get_strings("xNames")


def _read_factor_levels(
    x: pd.DataFrame, column_levels: dict[str, Levels], final: RObject
) -> dict[int, Levels]:
    """Return the levels of each factor in `x`, by column index.

    The final model's ``xlevels`` take precedence: a linear model drops unused levels, and linear
    models and trees record the levels of text columns.
    """
    model_levels = NamedComponents.from_object(
        final.attributes.get("xlevels") or NamedComponents.from_object(final)["xlevels"]
    )
    factors = {}
    for j, (name, dtype) in enumerate(frames.as_frame(x).dtypes.items()):
        if name in model_levels:
            factors[j] = read_levels(
                model_levels[name].values, bool(getattr(dtype, "ordered", False))
            )
        elif column_levels.get(name):
            factors[j] = column_levels[name]
        elif dtype.kind not in "biuf":
            if not frames.is_factor(x[name], f"Column {name!r}") or not len(
                observed_levels := as_factor(x[name])[1]
            ):
                raise ValueError(f"The levels of the column {name!r} were not saved with it.")
            factors[j] = observed_levels
    return factors


def _convert_final_model(
    saved: RObject, model: Model, schema: Schema, steps: Any, best_tune: Candidate
) -> Any:
    empty_predictors = Predictors(np.empty((0, len(schema.names))), schema.names, schema.factors)
    transformed = empty_predictors if steps is None else steps.transform(empty_predictors)
    expected_names = _read_model_columns(saved)
    if expected_names and strip_backticks(expected_names) != strip_backticks(transformed.names):
        raise ValueError(
            f"Its model was fitted to other columns than {format_quoted_list(transformed.names)}."
        )
    if transformed.factors and model.factors == "refused":
        raise ValueError(f"It was given factors as `x`, which {model.method} here does not take.")
    for parameter in model.parameters:
        parameter.checked(best_tune[parameter.name])
    x = Pipeline(model).prepare_new_data(transformed, None).x
    converter = import_family_module(model.method, "from_r")
    final = converter.convert_final_model(saved, x.names, x.factors, schema.levels, best_tune)
    validate_recursively(final)
    return final
