"""The saved classes of cubist."""

import numpy as np

from caretpy.methods.cubist.encoding import UNUSED_LEVEL, Encoding
from caretpy.methods.cubist.fitted import Cubist
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import (
    require,
    require_floats,
    require_indices,
    require_instance,
)


def _validate_encoding(encoding: Encoding) -> None:
    require_instance("column_count", encoding.column_count, int)
    for name in ("level_codes", "ordered_columns", "ignored_columns"):
        columns = list(getattr(encoding, name))
        require(all(type(column) is int for column in columns), f"`{name}` must hold integers")
        require_indices(name, columns, encoding.column_count)
    for codes in encoding.level_codes.values():
        require(len(codes) >= 2, "`level_codes` must have at least 2 levels for each factor")


def _validate_model(model: Cubist) -> None:
    require_instance("encoding", model.encoding, Encoding)
    require_instance("maxd", model.maxd, float)
    for name in ("model", "call", "output"):
        require_instance(name, getattr(model, name), str)
    require(
        len(model.var_names) == model.encoding.column_count, "`var_names` must match `encoding`"
    )
    require_floats(model, y=(None,))
    require_floats(model, x=(len(model.y), len(model.var_names)))
    require(len(model.y) >= 2 and np.isfinite(model.y).all(), "`y` must have 2 finite values")
    require(
        model.var_levels.keys() == model.encoding.level_codes.keys(),
        "`var_levels` must match `encoding`",
    )
    for column, codes in model.encoding.level_codes.items():
        require_indices("level_codes", codes, len(model.var_levels[column]), start=UNUSED_LEVEL)
    require(
        {"unbiased", "extrapolation", "sample"} <= model.control.keys(), "`control` is incomplete"
    )
    require(model.parsed.members, "`model` must have rules")


declare_class(
    "cubist.encoding",
    Encoding,
    "column_count level_codes ordered_columns ignored_columns",
    validate=_validate_encoding,
)
declare_class(
    "cubist.model",
    Cubist,
    "model maxd encoding x y var_names var_levels control call output caseWeights omits_last_usage",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.var_names)),
)
