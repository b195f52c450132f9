"""The saved class of the null model."""

import numpy as np

from caretpy.methods.null.methods import NullModel
from caretpy.serialization.declarations import declare_class
from caretpy.serialization.validation import require_arrays


def _validate_model(model: NullModel) -> None:
    require_arrays(model, np.int64, counts=(len(model.levels or ()),))


declare_class("null.model", NullModel, "value n levels counts", validate=_validate_model)
