"""Conversion of caret's ``knn3`` and ``knnreg`` objects, which store the training rows."""

from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.from_r import convert_inputs, label_training_rows, read_matrix_names
from caretpy.methods.knn.fitted import Knn, NeighborIndex
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.validation import validate_integer


@register_r_class("knn3")
@register_r_class("knnreg")
def convert_neighbors(saved: RObject) -> Knn:
    """Convert a bare ``knn3`` or ``knnreg``."""
    parts = NamedComponents.from_object(saved)
    learn = NamedComponents.from_object(parts["learn"])
    levels = read_levels(learn["y"].get_attribute("levels")) if saved.inherits("knn3") else None
    table = learn["X"]  # knnreg keeps a data frame as it is
    is_frame = table.inherits("data.frame")
    names = table.get_attribute("names") if is_frame else read_matrix_names(table, axis=1)
    inputs = convert_inputs(parts, names, levels)
    model = convert_final_model(saved, inputs.schema.names, {}, levels, {})
    return model.with_inputs(label_training_rows(inputs, learn["y"], parts["na.action"]))


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Knn:
    """Convert ``fit$finalModel`` of knn."""
    components = NamedComponents.from_object(saved)
    if len(components["theDots"].values):
        raise ValueError("The saved knn model has further arguments, which caretpy lacks.")
    learn = NamedComponents.from_object(components["learn"])
    k = validate_integer(components.get_integer("k"), "k", 1, 2**31)
    y = learn.get_numbers("y")
    if learn["X"].inherits("data.frame"):
        columns = NamedComponents.from_object(learn["X"])
        x = np.column_stack([columns.get_matrix(name, len(y), 1) for name in names])
    else:
        x = learn.get_matrix("X", len(y), len(names))
    if not (x.size and np.isfinite(x).all() and np.isfinite(y).all()):
        raise ValueError("The saved knn model's rows are absent or not finite.")
    if levels is None:
        return Knn(k, NeighborIndex(x, Outcome(y), "euclidean", (k,)))
    has_valid_codes = 1 <= y.min() <= y.max() <= len(levels)
    if learn["y"].get_attribute("levels") != levels.texts or not has_valid_codes:
        raise ValueError("The saved knn model's classes are not those of the outcome.")
    return Knn(k, NeighborIndex(x, Outcome(y.astype(np.int64) - 1, levels), "euclidean", (k,)))
