"""The saved classes of predictors and outcomes."""

import numpy as np

from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.rcompat.factors import MISSING
from caretpy.serialization.declarations import declare_class
from caretpy.serialization.validation import require, require_array, require_floats, require_indices


def _validate_predictors(x: Predictors) -> None:
    require_floats(x, values=(None, len(x.names)))
    require_indices("factors", list(x.factors), len(x.names))
    for column, levels in x.factors.items():
        codes = x.values[:, column]
        require_indices("factor codes", codes[~np.isnan(codes)], len(levels))


def _validate_outcome(y: Outcome) -> None:
    require_array("values", y.values, np.float64 if y.levels is None else np.int64, (None,))
    if y.levels is not None:
        require_indices("values", y.values, len(y.levels), start=MISSING)


def _validate_schema(schema: Schema) -> None:
    require_indices("factors", list(schema.factors), len(schema.names))
    if schema.design is not None:
        has_same_columns = len(schema.design.names) == len(schema.names) and not schema.factors
        require(has_same_columns, "`names` must be the columns of `design`")


declare_class("train.schema", Schema, "names factors levels design", validate=_validate_schema)
declare_class("predictors", Predictors, "values names factors", validate=_validate_predictors)
declare_class("outcome", Outcome, "values levels", validate=_validate_outcome)
