"""R's ``rpart`` objects, the final models of this family."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.from_r import convert_inputs, label_training_rows
from caretpy.methods.rpart.fitted import LEAF, Rpart
from caretpy.methods.spec import Candidate
from caretpy.numerics.cart import Tree
from caretpy.numerics.cart.layout import MAX_DEPTH, NODE, SPLIT, Records, Sides
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject, to_python
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents, get_components, to_float_array
from caretpy.runtime.arrays import FloatArray

_INVALID_MODEL_MESSAGE = (
    "The saved rpart model is damaged, or does not match its predictors. Save it again in R."
)


@register_r_class("rpart")
def convert_tree(saved: RObject) -> Rpart:
    """Convert a bare ``rpart``, which keeps its levels in attributes."""
    parts = NamedComponents(saved.attributes | get_components(saved))
    levels = read_levels(parts["ylevels"].values, False) if "ylevels" in parts else None
    inputs = convert_inputs(parts, parts["ordered"].get_attribute("names"), levels, "kept")
    model = convert_final_model(saved, inputs.schema.names, inputs.schema.factors, levels, {})
    return model.with_inputs(label_training_rows(inputs, parts["where"], parts["na.action"]))


def convert_final_model(
    saved: RObject, names: tuple, factors: dict[int, Levels], levels: Levels | None, best: Candidate
) -> Rpart:
    """Convert ``fit$finalModel``, or raise ValueError if its fields are inconsistent."""
    try:
        parts = get_components(saved)
        tree = _read_tree(parts, len(names), factors, levels)
        cp_table = _read_matrix(parts["cptable"])
        last_cp = float(cp_table[-1, 0])
        training_fields = _read_training_fields(NamedComponents(parts), tree, levels)
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(_INVALID_MODEL_MESSAGE) from error
    if not tree.has_valid_indices(len(names)):
        raise ValueError(_INVALID_MODEL_MESSAGE)
    omitted = len(parts["na.action"].values) if "na.action" in parts else 0
    xval_errors = cp_table[:, 3:].copy() if cp_table.shape[1] == 5 else None
    return Rpart(
        tree, tuple(names), factors, levels, omitted, last_cp, xval_errors, **training_fields
    )


def _read_training_fields(
    parts: NamedComponents, tree: Tree, levels: Levels | None
) -> dict[str, Any]:
    """Return those fields about the training rows that were not trimmed."""
    fields: dict[str, Any] = {}
    if "where" in parts:
        fields["terminal_numbers"] = tree.nodes["number"][
            parts.get_numbers("where").astype(int) - 1
        ]
        if "y" in parts:
            fields["y"] = parts.get_numbers("y") - bool(levels)
    loss = NamedComponents.from_object(parts["parms"]).get_numbers("loss")
    if levels and len(loss) == len(levels) ** 2:
        fields["loss"] = loss.reshape(len(levels), -1).T.copy()
    return fields


def _read_matrix(matrix: RObject) -> FloatArray:
    return to_float_array(matrix).reshape(matrix.get_attribute("dim"), order="F")


def _read_tree(
    parts: Mapping[str, RObject], n_columns: int, factors: dict[int, Levels], levels: Levels | None
) -> Tree:
    nodes, n_classes = _read_nodes(parts["frame"]), len(levels or ())
    if list(parts["method"].values) != ["class" if levels else "anova"]:
        raise ValueError(
            f"The saved rpart model has the `method` {list(parts['method'].values)}. "
            'Only "class" and "anova" can be read.'
        )
    counts, prior = np.zeros((len(nodes), n_classes)), np.zeros(n_classes)
    if levels:
        nodes["value"] -= 1
        stored_prior = to_float_array(get_components(parts["parms"])["prior"])
        prior[: len(stored_prior)] = stored_prior
        counts[:, : len(stored_prior)] = _read_matrix(get_components(parts["frame"])["yval2"])[
            :, 1 : 1 + len(stored_prior)
        ]
        if not np.isin(nodes["value"], range(n_classes)).all():
            raise ValueError(_INVALID_MODEL_MESSAGE)
    splits, sides = np.zeros(0, SPLIT), np.zeros((0, 0), np.int8)
    if len(nodes) > 1:
        splits, sides = _read_splits(parts, n_columns, factors)
    usesurrogate = int(get_components(parts["control"])["usesurrogate"].values[0])
    tree = Tree(
        nodes, counts, splits, sides, prior, prior / np.maximum(counts[0], 1), 0.0, usesurrogate
    )
    if (tree.is_split + nodes["ncompete"] + nodes["nsurrogate"]).sum() != len(splits):
        raise ValueError(_INVALID_MODEL_MESSAGE)
    return tree


def _read_nodes(frame: RObject) -> Records:
    columns = get_components(frame)
    is_split = np.asarray(to_python(columns["var"])) != LEAF
    nodes = np.zeros(len(is_split), NODE)
    nodes["number"], nodes["right"] = _reconstruct_topology(is_split.tolist())
    fields = {"weight": "wt", "risk": "dev", "value": "yval"}
    for field in ("n", "ncompete", "nsurrogate", "complexity", *fields):
        nodes[field] = np.nan_to_num(to_float_array(columns[fields.get(field, field)]))
    nodes["complexity"] *= nodes["risk"][0]
    extra_split_counts = np.array([nodes["ncompete"], nodes["nsurrogate"]])
    if (extra_split_counts < 0).any() or extra_split_counts[:, ~is_split].any():
        raise ValueError(_INVALID_MODEL_MESSAGE)
    nodes["primary_split"][1:] = np.cumsum(is_split + extra_split_counts.sum(axis=0))[:-1]
    return nodes


def _reconstruct_topology(is_split: list[bool]) -> tuple[list[int], list[int]]:
    """Return each node's number and right child index, from `is_split` in preorder."""
    numbers, right, stack = [], [0] * len(is_split), [(1, 0)]
    for position, splits in enumerate(is_split):
        number, parent = stack.pop()
        numbers.append(number)
        if number % 2:
            right[parent] = position
        if splits and number < 2**MAX_DEPTH:
            stack += [(2 * number + 1, position), (2 * number, position)]
    if stack or [position > 0 for position in right] != is_split:
        raise ValueError(_INVALID_MODEL_MESSAGE)
    return numbers, right


def _read_splits(
    parts: Mapping[str, RObject], n_columns: int, factors: dict[int, Levels]
) -> tuple[Records, Sides]:
    """Return the splits and their levels' sides. R stores sides for ordered factors too."""
    count, ncat, improve, index, adj = _read_matrix(parts["splits"]).T
    splits = np.zeros(len(count), SPLIT)
    splits["column"] = _find_split_columns(parts, n_columns)
    splits["count"], splits["improve"], splits["adj"] = np.nan_to_num(count), improve, adj
    sides = np.zeros((len(splits), max(map(len, factors.values()), default=0)), np.int8)
    level_sides = _read_matrix(parts["csplit"]) - 2 if "csplit" in parts else np.empty((0, 0))
    for position, column in enumerate(splits["column"].tolist()):
        if column not in factors and abs(ncat[position]) == 1:
            splits["below_side"][position], splits["threshold"][position] = (
                ncat[position],
                index[position],
            )
        elif column in factors and ncat[position] == (size := len(factors[column])):
            sides[position, :size] = np.sign(
                np.nan_to_num(level_sides[int(index[position]) - 1, :size])
            )
        else:
            raise ValueError(_INVALID_MODEL_MESSAGE)
    return splits, sides


def _find_split_columns(parts: Mapping[str, RObject], n_columns: int) -> Any:
    """Return the column of each split. ``ordered`` is named by the predictors, in their order."""
    names = pd.Index([name.strip("`") for name in parts["ordered"].get_attribute("names")])
    split_names = [name.strip("`") for name in parts["splits"].get_attribute("dimnames")[0].values]
    if len(names) != n_columns or not names.is_unique:
        raise ValueError(_INVALID_MODEL_MESSAGE)
    return names.get_indexer(split_names)
