"""The saved classes of this package. R's code and objects are data until R is asked to use them."""

import json
from dataclasses import asdict

from caretpy.r_methods.definition import RDefinition
from caretpy.r_methods.fitted import RFittedModel
from caretpy.r_methods.model import RModel, build_model
from caretpy.r_methods.session import RSource
from caretpy.serialization.declarations import (
    CustomInstance,
    Dimensions,
    declare_class,
    declare_reference,
)
from caretpy.serialization.validation import require, require_instance


def _encode_definition(model: RModel) -> str | None:
    return json.dumps(asdict(model.definition)) if model.is_unmodified else None


def _decode_definition(text: str) -> RModel:
    fields = json.loads(text)
    return build_model(RDefinition(RSource(**fields.pop("source")), **fields))


def _describe_variant(model: RModel) -> CustomInstance:
    original = build_model(model.definition)
    own = {name: value for name, value in vars(model).items() if value != vars(original)[name]}
    return CustomInstance(str(_encode_definition(original)), {}, own)


def _validate_fitted(fitted: RFittedModel) -> None:
    require_instance("source", fitted.source, RSource)
    require_instance("serialized", fitted.serialized, bytes)
    require(len(fitted.classes) == len(fitted.levels or ()), "`classes` must match `levels`")


declare_reference(
    "r_method",
    RModel,
    get_name=_encode_definition,
    find_instance=_decode_definition,
    describe_custom=_describe_variant,
)
declare_class("r_method.source", RSource, "method code variable")
declare_class(
    "r_method.model",
    RFittedModel,
    "source serialized printout packages attached candidate names factors is_matrix levels classes",
    validate=_validate_fitted,
    get_dimensions=lambda fitted: Dimensions(len(fitted.names), len(fitted.classes)),
)
