"""The saved class of pam."""

from caretpy.methods.pam.fitted import SIGN_CONTRASTS, Pam
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import require, require_floats


def _validate_model(model: Pam) -> None:
    class_count, feature_count = model.groups.centres.shape
    require_floats(model, threshold_scale=(class_count,), se_scale=(class_count,))
    shape = (feature_count,)
    require_floats(model, centroid_overall=shape, sd=shape, norm_cent=shape)
    require(model.sign_contrast in SIGN_CONTRASTS, f"`sign_contrast` must be in {SIGN_CONTRASTS}")


declare_class(
    "pam.model",
    Pam,
    "groups centroid_overall sd threshold_scale se_scale sign_contrast norm_cent threshold errors",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.groups.names), len(model.groups.levels)),
)
