"""The saved classes of kknn."""

import numpy as np

from caretpy.methods.kknn.fitted import ERROR_NAMES, Kknn
from caretpy.methods.kknn.search import Space
from caretpy.methods.kknn.voting import KERNELS
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
)


def _validate_space(space: Space) -> None:
    require_arrays(space, np.int64, columns=(None,))
    shape = space.columns.shape
    require_floats(space, rows=(len(space.y), *shape), scales=shape, weights=shape)
    require(np.isfinite(space.rows).all(), "`rows` must be finite")
    for name in ("scales", "weights"):
        values = getattr(space, name)
        require(((values > 0) & (values < np.inf)).all(), f"`{name}` must be positive and finite")
    if space.y.levels is not None:
        require_indices("y", space.y.values, len(space.y.levels))


def _validate_model(model: Kknn) -> None:
    require_indices("k", model.k, len(model.space.y), start=1)
    require_indices("factors", list(model.factors), len(model.names))
    require_floats(model, errors=(len(model.ks), len(ERROR_NAMES)))
    require(model.kernel in KERNELS, f"`kernel` must be in {KERNELS}")
    require(0 < model.distance < np.inf, "`distance` must be positive and finite")


declare_class("kknn.space", Space, "y rows columns scales weights", validate=_validate_space)
declare_class(
    "kknn.model",
    Kknn,
    "space names factors distance kernel ykernel k ks errors",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.names), model.space.y.n_classes),
)
