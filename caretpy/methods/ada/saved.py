"""The saved class of ada."""

from caretpy.methods.ada.fitted import Ada
from caretpy.methods.rpart.saved import validate_ensemble
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import require_floats


def _validate_model(model: Ada) -> None:
    validate_ensemble(model.trees, 2)
    row_count = len(model.actual)
    require_floats(model, alpha=(len(model.trees),), F=(row_count,), lw=(row_count,))


def _get_dimensions(model: Ada) -> Dimensions:
    return Dimensions(len(model.trees[0].xNames), model.actual.n_classes)


declare_class(
    "ada.model",
    Ada,
    "trees alpha loss type nu bag_frac actual F lw errs",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
