"""The saved classes of enet, ridge, lasso and lars."""

import numpy as np

from caretpy.methods.lars.fitted import EVENT_NAMES, CoefficientPath, Enet, Lars
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
)

_PATH_FIELDS = "xNames knots mu meanx normx events max_correlations fraction inputs"


def _validate_model(model: CoefficientPath) -> None:
    column_count, knot_count = len(model.xNames), len(model.knots)
    require_floats(
        model,
        knots=(knot_count, column_count),
        meanx=(column_count,),
        normx=(column_count,),
        max_correlations=(knot_count - 1,),
    )
    require_floats(model, **{"RSS" if isinstance(model, Lars) else "Cp": (None,)})
    require_arrays(model, np.int64, events=(None, 3))
    require_indices("events", model.events[:, 0], knot_count)
    require_indices("events", model.events[:, 1], column_count)
    require(set(model.events[:, 2]) <= EVENT_NAMES.keys(), "`events` has an unknown event code")


def _get_dimensions(model: CoefficientPath) -> Dimensions:
    return Dimensions(len(model.xNames))


declare_class(
    "lars.model",
    Lars,
    f"{_PATH_FIELDS} type has_intercept RSS row_count",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class(
    "enet.model",
    Enet,
    f"{_PATH_FIELDS} method lambda_ Cp sigma2",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
