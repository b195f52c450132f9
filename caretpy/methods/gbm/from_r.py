"""R's saved ``gbm`` object as a `Gbm`."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.from_r import convert_inputs
from caretpy.methods.gbm.fitted import Gbm
from caretpy.methods.gbm.kernels.splits import NODE, Nodes
from caretpy.methods.gbm.kernels.tree import MAX_SPLIT_COUNT
from caretpy.methods.gbm.losses import BINARY_LEVELS, Distribution, read_distribution
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents, get_components, to_float_array
from caretpy.runtime.arrays import BoolArray, IntArray


@register_r_class("gbm")
def convert_boosted_model(saved: RObject) -> Gbm:
    """Convert a bare ``gbm``, which lists each factor's levels in ``var.levels``."""
    parts = NamedComponents.from_object(saved)
    names = parts.get_strings("var.names")
    distribution = NamedComponents.from_object(parts["distribution"]).get_string("name")
    levels = BINARY_LEVELS if Distribution(distribution).is_binary else None
    if distribution == "multinomial":
        levels = read_levels(parts.get_strings("classes"))
    columns = zip(names, parts["var.levels"].values, parts.get_numbers("var.type"), strict=True)
    column_levels = {
        name: read_levels(labels.values, ordered=not level_count)
        for name, labels, level_count in columns
        if labels.type == "character"
    }
    parts["terms"] = parts["Terms"]
    inputs = convert_inputs(parts, names, levels, "kept", column_levels)
    best = {"n.trees": parts.get_integer("n.trees")}
    model = convert_final_model(saved, inputs.schema.names, inputs.schema.factors, levels, best)
    if "cv.error" in parts:
        scores = parts.get_numbers("cv.fitted").reshape(model.num_classes, -1).T
        model = replace(
            model,
            cv_folds=parts.get_integer("cv.folds"),
            cv_error=parts.get_numbers("cv.error"),
            cv_fitted=scores.copy() if model.num_classes > 1 else scores[:, 0],
        )
    return model.with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Gbm:
    """Convert ``fit$finalModel``, or raise ValueError if its fields are inconsistent."""
    try:
        return _convert_model(get_components(saved), names, factors, levels, best)
    except (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"The saved gbm model cannot be read: {error}") from error


def _require(condition: Any, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _find_level_codes(texts: RObject, levels: Levels) -> IntArray:
    """Return the index in `levels` of each of `texts`, which must be in the same order."""
    code_by_text = {text: code for code, text in enumerate(levels.texts)}
    codes = np.array([code_by_text[text] for text in texts.values], np.int64)
    _require(len(codes) and (np.diff(codes) > 0).all(), "its levels are not those of the data.")
    return codes


def _convert_model(
    fields: dict[str, RObject],
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Gbm:
    def read_scalar(name: str) -> float:
        return float(fields[name].values[0])

    distribution_fields = {
        name: part.values[0] for name, part in get_components(fields["distribution"]).items()
    }
    distribution = read_distribution(distribution_fields, len(levels) if levels else 0)
    classes = np.zeros(1, np.int64)
    if levels and distribution.name == "multinomial":
        classes = _find_level_codes(fields["classes"], levels)

    level_counts = to_float_array(fields["var.type"])
    _require(
        len(level_counts) == len(names), f"it has {len(level_counts)} predictors, not {len(names)}."
    )
    seen_levels = {
        j: _find_level_codes(fields["var.levels"].values[j], factors[j]) for j in factors
    }
    expected = [
        len(seen_levels[j]) if j in seen_levels and level_counts[j] else 0
        for j in range(len(names))
    ]
    _require(level_counts.tolist() == expected, "its factors are not those of the data.")

    n_trees, depth = int(read_scalar("n.trees")), int(read_scalar("interaction.depth"))
    saved_trees = fields["trees"].values
    _require(1 <= depth <= MAX_SPLIT_COUNT, f"`interaction.depth` {depth} is out of range.")
    _require(
        0 < len(saved_trees) == n_trees * len(classes),
        f"`trees` has {len(saved_trees)} elements for `n.trees` {n_trees}.",
    )
    _require(best["n.trees"] == n_trees, "it was not fitted with the chosen n.trees.")
    trees = np.zeros((len(saved_trees), 3 * depth + 1), NODE)
    goes_left = np.zeros((len(trees), depth, max(expected)), np.bool_)
    for t, tree in enumerate(saved_trees):
        _read_tree(tree, fields["c.splits"].values, expected, trees[t], goes_left[t])

    history = [
        to_float_array(fields[name]) for name in ("train.error", "valid.error", "oobag.improve")
    ]
    _require(
        all(len(part) == n_trees for part in history),
        "its deviances do not have one value per iteration.",
    )
    scores = to_float_array(fields["fit"]).reshape(len(classes), -1).T
    _require(0 < read_scalar("nTrain") <= len(scores), f"`nTrain` must be from 1 to {len(scores)}.")
    return Gbm(
        distribution=distribution,
        initF=read_scalar("initF"),
        trees=trees,
        c_splits=goes_left,
        var_names=names,
        var_levels=seen_levels,
        classes=classes,
        outcome_level_count=len(levels) if levels else 0,
        stages=(n_trees,),
        shrinkage=read_scalar("shrinkage"),
        n_minobsinnode=int(read_scalar("n.minobsinnode")),
        bag_fraction=read_scalar("bag.fraction"),
        nTrain=int(read_scalar("nTrain")),
        fit=scores,
        train_error=history[0],
        valid_error=history[1],
        oobag_improve=history[2],
    )


def _read_tree(
    saved: RObject,
    factor_splits: list[RObject],
    level_counts: list[int],
    tree: Nodes,
    goes_left: BoolArray,
) -> None:
    """Fill `tree` breadth-first, so that siblings are adjacent. A cycle exceeds its capacity."""
    columns, thresholds, *child_indices, gains, weights, values = (
        list(part.values) for part in saved.values
    )
    _require(len(child_indices) == 3, "a tree has the wrong number of fields.")
    queue = [0]
    for node_index, r_index in enumerate(queue):
        _require(
            0 <= r_index < len(columns) and node_index < len(tree),
            "a tree has an invalid child index.",
        )
        column, threshold = int(columns[r_index]), float(thresholds[r_index])
        if column == -1:
            tree[node_index] = (0, 0, 0, 0, 0, weights[r_index], threshold)
            continue
        _require(
            0 <= column < len(level_counts) and threshold == threshold,
            "a tree has an invalid split column or threshold.",
        )
        if level_counts[column]:
            _require(
                0 <= threshold < len(factor_splits), "a tree has an invalid index into `c.splits`."
            )
            directions = to_float_array(factor_splits[int(threshold)])
            _require(len(directions) == level_counts[column], "a split does not match its factor.")
            goes_left[len(queue) // 3, : len(directions)], threshold = directions < 0, np.nan
        tree[node_index] = (
            column,
            threshold,
            gains[r_index],
            len(queue),
            0,
            weights[r_index],
            values[r_index],
        )
        queue.extend(int(side[r_index]) for side in child_indices)
