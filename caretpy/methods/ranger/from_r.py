"""Conversion of R's ``ranger`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.from_r import convert_inputs
from caretpy.methods.ranger.encoding import LevelValues
from caretpy.methods.ranger.fitted import RangerForest
from caretpy.methods.ranger.kernels.trees import Trees
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents, to_float_array
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.serialization.validation import require, require_indices

_DAMAGED_MESSAGE = "The saved ranger forest is damaged, or does not match its predictors."
_TREES_PER_BATCH = 125


@register_r_class("ranger")
def convert_forest(saved: RObject) -> RangerForest:
    """Convert a bare ``ranger``, which reads new data by its columns' names."""
    parts = NamedComponents.from_object(saved)
    forest = NamedComponents.from_object(parts["forest"])
    require(forest, "It was saved without its trees, under write.forest = FALSE.")
    names, labels = map(forest.get_strings, ("independent.variable.names", "levels"))
    is_regression = parts.get_string("treetype") == "Regression"
    require(labels or is_regression, "Its outcome is neither a factor nor a regression's.")
    levels = read_levels(labels) if labels else None
    column_levels = {
        name: read_levels(stored.values)
        for name, stored in zip(names, forest["covariate.levels"].values, strict=False)
        if len(stored.values)
    }
    inputs = convert_inputs(parts, names, levels, "kept", column_levels)
    model = convert_final_model(saved, tuple(names), inputs.schema.factors, levels, {})
    return model.with_inputs(inputs)


def convert_final_model(
    saved: RObject, names: tuple, factors: dict[int, Levels], levels: Levels | None, best: Candidate
) -> RangerForest:
    """Return the forest that R saved."""
    model = NamedComponents.from_object(saved)
    forest = NamedComponents.from_object(model["forest"])
    if "dependent.varID" in forest:
        raise ValueError("A forest from ranger before 0.11.5 cannot be read. Train it again.")
    tree_type = model.get_string("treetype")
    require((tree_type == "Regression") == (levels is None), _DAMAGED_MESSAGE)
    require(len(forest.get_strings("independent.variable.names")) == len(names), _DAMAGED_MESSAGE)
    tree_count, probability = forest.get_integer("num.trees"), tree_type.startswith("Probability")
    require(tree_count == len(forest["split.values"].values), _DAMAGED_MESSAGE)
    indices = range(tree_count)
    batches = [indices[i : i + _TREES_PER_BATCH] for i in indices[::_TREES_PER_BATCH]]
    trees = tuple(_read_trees(forest, batch, levels, probability) for batch in batches)
    importance, split_counts = (
        model.get_numbers(name) for name in ("variable.importance", "num.random.splits")
    )
    inbag_counts = [counts.values for counts in model["inbag.counts"].values]
    return RangerForest(
        names=tuple(names),
        levels=levels,
        factors=factors,
        level_values=_read_level_values(forest, factors),
        forest=trees,
        probability=probability,
        mtry=model.get_integer("mtry"),
        min_node_size=model.get_integer("min.node.size"),
        splitrule=model.get_string("splitrule"),
        num_random_splits=int(split_counts[0]) if len(split_counts) else 1,
        num_samples=model.get_integer("num.samples"),
        importance_mode=model.get_string("importance.mode"),
        importance_values=importance if len(importance) else None,
        inbag_counts=np.array(inbag_counts, np.int32) if inbag_counts else None,
        leaf_outcomes=_read_leaf_outcomes(model, trees, batches),
        **_read_oob_fields(model, levels, probability),
    )


def _find_class_codes(labels: list[str], levels: Levels) -> IntArray:
    require(set(labels) <= set(levels.texts), _DAMAGED_MESSAGE)
    return np.array([levels.texts.index(label) for label in labels], np.int64)


def _read_indices(saved: list[RObject], name: str, stop: int) -> IntArray:
    numbers = np.concatenate([to_float_array(vector) for vector in saved])
    require_indices(name, numbers, stop)
    return numbers.astype(np.int64)


def _read_trees(
    forest: NamedComponents, batch: range, levels: Levels | None, probability: bool
) -> Trees:
    def select_trees(name: str) -> list[RObject]:
        return [forest[name].values[tree] for tree in batch]

    tree_values = [to_float_array(vector) for vector in select_trees("split.values")]
    sizes, values = [len(vector) for vector in tree_values], np.concatenate(tree_values)
    root_offsets, children = np.cumsum([0, *sizes]), select_trees("child.nodeIDs")
    left, right, *default_children = (
        _read_indices([tree.values[side] for tree in children], "child.nodeIDs", max(sizes))
        for side in range(len(children[0].values))
    )
    is_leaf, is_ordered = left == 0, forest.get_numbers("is.ordered") != 0
    require((is_leaf | (right == left + 1)).all(), _DAMAGED_MESSAGE)
    features = _read_indices(select_trees("split.varIDs"), "split.varIDs", len(is_ordered))
    goes_right = (default_children[0] if default_children else left) > left
    fractions = np.empty((0, len(levels or ())))
    if levels:
        codes = _find_class_codes(forest.get_strings("levels"), levels)
        stored_codes = forest.get_numbers("class.values") if probability else values[is_leaf]
        require_indices("class.values", stored_codes, len(codes) + 1, start=1)
        codes = codes[stored_codes.astype(np.int64) - 1]
        if probability:
            nodes = [node for tree in select_trees("terminal.class.counts") for node in tree.values]
            fractions = np.zeros((is_leaf.sum(), len(levels)))
            fractions[:, codes] = [nodes[i].values for i in np.flatnonzero(is_leaf)]
            codes = len(levels) + np.arange(len(fractions))
        values[is_leaf] = codes
    return Trees(
        root_offsets,
        np.where(is_ordered[features] | is_leaf, features, ~features).astype(np.int32),
        np.where(is_leaf, 0, left + root_offsets[:-1].repeat(sizes)).astype(np.int32),
        values,
        goes_right.astype(np.uint8),
        fractions,
    )


def _read_level_values(forest: NamedComponents, factors: dict[int, Levels]) -> LevelValues:
    """A level that the forest lacks is numbered after its own, as in R."""
    stored, level_values = forest["covariate.levels"].values, {}
    for j, levels in factors.items():
        labels = dict.fromkeys([*(stored[j].values if stored else ()), *levels.texts])
        numbers = {label: number for number, label in enumerate(labels, 1)}
        level_values[j] = np.array([numbers[text] for text in levels.texts], float)
    return level_values


def _read_leaf_outcomes(
    model: NamedComponents, forest: tuple[Trees, ...], batches: list[range]
) -> tuple[FloatArray, ...] | None:
    if not len(numbers := model.get_numbers("random.node.values")):
        return None
    by_tree = numbers.reshape(batches[-1].stop, -1)
    return tuple(
        by_tree[batch][np.arange(by_tree.shape[1]) < np.diff(trees.root_offsets)[:, None]]
        for trees, batch in zip(forest, batches, strict=True)
    )


def _read_oob_fields(
    model: NamedComponents, levels: Levels | None, probability: bool
) -> dict[str, Any]:
    row_count, saved = model.get_integer("num.samples"), model["predictions"]
    if saved.type in ("NULL", "list"):  # oob.error = FALSE
        return {}
    numbers = model.get_numbers("predictions")
    fields: dict[str, Any] = {"prediction_error": model.get_number("prediction.error")}
    if levels is None:
        r_squared = model.get_number("r.squared")
        return fields | {"oob_predictions": numbers, "imported_r_squared": r_squared}
    if probability:
        codes = _find_class_codes(list(saved.get_attribute("dimnames")[1].values), levels)
        probabilities = np.zeros((row_count, len(levels)))
        probabilities[:, codes] = model.get_matrix("predictions", row_count, len(codes))
        return fields | {"oob_predictions": probabilities}
    codes = np.append(MISSING, _find_class_codes(saved.get_attribute("levels"), levels))
    # A last column counts the rows that were never out of bag, if there are any.
    counts = model.get_numbers("confusion.matrix").reshape(-1, len(codes) - 1)[: len(codes) - 1]
    confusion = np.zeros((len(levels), len(levels)))
    confusion[np.ix_(codes[1:], codes[1:])] = counts.T
    predictions = codes[np.nan_to_num(numbers).astype(np.int64)]
    return fields | {"oob_predictions": predictions, "imported_confusion": confusion}
