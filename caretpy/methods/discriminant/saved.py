"""The saved classes of lda and qda."""

import numpy as np

from caretpy.methods.discriminant.fitted import Groups, Lda, Qda
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import require_arrays, require_floats, require_indices


def _validate_groups(groups: Groups) -> None:
    group_count = len(groups.codes)
    require_arrays(groups, np.int64, codes=(group_count,), counts=(group_count,))
    require_floats(groups, prior=(group_count,), centres=(group_count, len(groups.names)))
    require_indices("codes", groups.codes, len(groups.levels))


def _validate_lda(model: Lda) -> None:
    require_floats(model, svd=(None,), directions=(len(model.groups.names), len(model.svd)))


def _validate_qda(model: Qda) -> None:
    group_count, feature_count = model.groups.centres.shape
    require_floats(model, ldet=(group_count,), whitenings=(group_count, *(feature_count,) * 2))


def _get_dimensions(model: Lda | Qda) -> Dimensions:
    return Dimensions(len(model.groups.names), len(model.groups.levels))


declare_class(
    "discriminant.groups",
    Groups,
    "levels names codes counts prior centres",
    validate=_validate_groups,
)
declare_class(
    "discriminant.lda",
    Lda,
    "groups directions svd inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_lda,
    get_dimensions=_get_dimensions,
)
declare_class(
    "discriminant.qda",
    Qda,
    "groups whitenings ldet inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_qda,
    get_dimensions=_get_dimensions,
)
