"""The saved class of LogitBoost."""

import numpy as np

from caretpy.methods.logitboost.fitted import LogitBoost
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
)


def _validate_model(model: LogitBoost) -> None:
    require_arrays(model, np.int64, classes=(None,))
    class_count = len(model.classes)
    require(class_count > 1, "`classes` must have at least two codes")
    require_floats(model, thresholds=(1 if class_count == 2 else class_count, None))
    require_arrays(model, np.int64, features=model.thresholds.shape, signs=model.thresholds.shape)
    require_indices("features", model.features, len(model.xNames))
    require_indices("classes", model.classes, len(model.levels))


declare_class(
    "logitboost.model",
    LogitBoost,
    "features thresholds signs xNames levels classes abstains_on_ties",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.xNames), len(model.levels)),
)
