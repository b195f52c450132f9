"""The saved class of rda."""

from caretpy.methods.rda.fitted import Rda
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import require_floats


def _validate_model(model: Rda) -> None:
    class_count, feature_count = model.groups.centres.shape
    shape = feature_count, feature_count
    require_floats(model, class_covariances=(class_count, *shape), pooled_covariance=shape)


declare_class(
    "rda.model",
    Rda,
    "groups class_covariances pooled_covariance gamma lambda_ apparent_error",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.groups.names), len(model.groups.levels)),
)
