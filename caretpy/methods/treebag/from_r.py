"""ipred's ``classbagg`` and ``regbagg`` objects."""

from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.from_r import convert_inputs
from caretpy.methods.rpart import from_r as rpart_from_r
from caretpy.methods.spec import Candidate
from caretpy.methods.treebag.methods import Bag, Bagging
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents


@register_r_class("classbagg")
@register_r_class("regbagg")
def convert_bagging(saved: RObject) -> Bagging:
    """Convert a bare ensemble, whose first tree names the columns and their levels."""
    parts = NamedComponents.from_object(saved)
    labels = parts["y"].get_attribute("levels")
    levels = read_levels(labels) if labels else None
    tree = NamedComponents.from_object(parts["mtrees"].values[0])["btree"]
    is_ordered = NamedComponents.from_object(tree)["ordered"]
    names = [name.strip("`") for name in is_ordered.get_attribute("names")]
    tree_levels = NamedComponents.from_object(NamedComponents(tree.attributes)["xlevels"])
    column_levels = {
        name: read_levels(tree_levels[name].values, bool(ordered))
        for name, ordered in zip(names, is_ordered.values, strict=True)
        if name in tree_levels
    }
    inputs = convert_inputs(parts, names, levels, "kept", column_levels)
    model = convert_final_model(saved, tuple(names), inputs.schema.factors, levels, {})
    return model.with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Bagging:
    """Convert ``fit$finalModel`` of treebag. Trimming leaves each `bindx` empty."""
    parts = NamedComponents.from_object(saved)
    if parts.get_integer("comb"):
        raise ValueError("The saved treebag model has `comb` models, which caretpy lacks.")
    if list(parts["y"].get_attribute("levels")) != (levels.texts if levels else []):
        raise ValueError("The saved treebag model's classes are not those of the outcome.")
    bags = [
        Bag(
            bag.get_numbers("bindx").astype(np.int64) - 1,
            rpart_from_r.convert_final_model(bag["btree"], names, factors, levels, {}),
        )
        for bag in map(NamedComponents.from_object, parts["mtrees"].values)
    ]
    y = parts.get_numbers("y")
    outcome = Outcome(y.astype(np.int64) - 1, levels) if levels else Outcome(y)
    return Bagging(bags, outcome, err=parts.get_number("err") if "err" in parts else None)
