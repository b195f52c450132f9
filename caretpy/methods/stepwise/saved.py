"""The saved class of lmStepAIC and glmStepAIC."""

import numpy as np

from caretpy.methods.linear.fitted import Glm, Lm
from caretpy.methods.stepwise.fitted import StepwiseModel
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import require_arrays, require_indices, require_instance


def _validate_model(fitted: StepwiseModel) -> None:
    require_instance("model", fitted.model, Lm | Glm)
    require_arrays(fitted, np.int64, selected=(len(fitted.model.xNames),))
    require_indices("selected", fitted.selected, len(fitted.xNames))


def _get_dimensions(fitted: StepwiseModel) -> Dimensions:
    is_classification = isinstance(fitted.model, Glm) and fitted.model.is_classification
    return Dimensions(len(fitted.xNames), 2 if is_classification else 0)


declare_class(
    "stepwise.model",
    StepwiseModel,
    "model xNames selected anova inputs",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
