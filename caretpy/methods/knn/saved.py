"""The saved classes of knn."""

from caretpy.methods.knn.fitted import Knn, NeighborIndex
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import require, require_floats, require_indices


def _validate_training_rows(index: NeighborIndex) -> None:
    y = index.y
    require_floats(index, X=(len(y), None))
    require(index.X.size, "`X` must not be empty")
    if y.levels is not None:
        require_indices("y", y.values, len(y.levels))
    require_indices("k_values", index.k_values, 2**63, start=1)
    require(list(index.k_values) == sorted(index.k_values), "`k_values` must be ascending")


def _validate_model(model: Knn) -> None:
    require(model.k in model.learn.k_values, "`k` must be one of `k_values`")


def _get_dimensions(model: Knn) -> Dimensions:
    return Dimensions(model.learn.X.shape[1], model.learn.y.n_classes)


declare_class(
    "knn.training_rows",
    NeighborIndex,
    "X y distance ks",
    renamed={"ks": "k_values"},
    validate=_validate_training_rows,
)
declare_class(
    "knn.model",
    Knn,
    "k learn inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
