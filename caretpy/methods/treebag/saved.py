"""The saved classes of treebag."""

import numpy as np

from caretpy.methods.rpart.saved import validate_ensemble
from caretpy.methods.treebag.methods import Bag, Bagging
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import require_arrays, require_indices


def _validate_model(model: Bagging) -> None:
    validate_ensemble([bag.btree for bag in model.mtrees], model.y.n_classes)
    for bag in model.mtrees:
        require_arrays(bag, np.int64, bindx=(None,))
        require_indices("bindx", bag.bindx, len(model.y))


def _get_dimensions(model: Bagging) -> Dimensions:
    return Dimensions(len(model.mtrees[0].btree.xNames), model.y.n_classes)


declare_class("treebag.bag", Bag, "bindx btree")
declare_class(
    "treebag.model",
    Bagging,
    "mtrees y X err inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
