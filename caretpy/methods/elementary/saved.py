"""The saved class of multinomial_nb and perceptron."""

from caretpy.methods.elementary.methods import LinearClassifier
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import require_floats


def _get_dimensions(model: LinearClassifier) -> Dimensions:
    return Dimensions(len(model.xNames), len(model.levels))


def _validate_model(model: LinearClassifier) -> None:
    class_count = len(model.levels)
    require_floats(model, weights=(class_count, len(model.xNames)), intercepts=(class_count,))


declare_class(
    "linear_classifier.model",
    LinearClassifier,
    "label xNames levels weights intercepts",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
