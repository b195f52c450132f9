"""Conversion of R's ``randomForest`` objects, the final models of rf."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.forest.fitted import Forest
from caretpy.methods.forest.kernels.features import MAX_LEVEL_COUNT
from caretpy.methods.forest.kernels.trees import Trees
from caretpy.methods.forest.settings import ARGUMENTS, format_call
from caretpy.methods.from_r import convert_inputs, label_training_rows
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents, get_components, to_float_array
from caretpy.runtime.arrays import FloatArray, IntArray

_DAMAGED_MESSAGE = "The saved random forest is damaged, or does not match its predictors."
_TERMINAL = -1

Components = dict[str, RObject]


@register_r_class("randomForest")
def convert_forest(saved: RObject) -> Forest:
    """Convert a bare ``randomForest``, fitted by formula or to `x` and `y`."""
    parts = NamedComponents.from_object(saved)
    if parts.get_string("type") == "unsupervised":
        raise ValueError("An unsupervised forest cannot predict.")
    names = list(parts["importance"].get_attribute("dimnames")[0].values)
    forest = NamedComponents.from_object(parts["forest"])
    column_levels = {
        name: read_levels(labels.values, ordered=bool(count == 1))
        for name, labels, count in zip(
            names, forest["xlevels"].values, forest.get_numbers("ncat"), strict=False
        )
        if labels.type == "character"
    }
    classes = parts.get_strings("classes")
    levels = Levels(tuple(classes)) if classes else None
    inputs = convert_inputs(parts, names, levels, "kept", column_levels)
    model = convert_final_model(saved, inputs.schema.names, inputs.schema.factors, levels, {})
    inputs = label_training_rows(inputs, parts["predicted"], parts["na.action"])
    return replace(model, call=str(inputs.call)).with_inputs(inputs)


def convert_final_model(
    saved: RObject, names: tuple, factors: dict[int, Levels], levels: Levels | None, best: Candidate
) -> Forest:
    """Return the forest that R saved."""
    try:
        components = _get_non_null_components(saved)
        if "coefs" in components:
            raise ValueError("A forest with `corr.bias` cannot be read. Train it without.")
        if "forest" not in components:
            raise ValueError("This forest was saved without its trees (keep.forest = FALSE).")
        _require(list(components["type"].values) == ["classification" if levels else "regression"])
        trees = _read_trees(
            _get_non_null_components(components["forest"]), len(names), factors, len(levels or ())
        )
        row_count = len(components["y"].values)
        fields = (
            _read_classification_fields(components, len(levels), row_count)
            if levels
            else _read_regression_fields(components, row_count)
        )
        fields |= _read_importances(components, len(names), len(levels or ()))
        _require(len(fields["oob_errors"]) == len(trees))
        options = {
            "importance": "importanceSD" in components,
            "proximity": "proximity" in components,
        }
        return Forest(
            call=format_call(ARGUMENTS | options | {"ntree": len(trees)}),
            mtry=int(components["mtry"].values[0]),
            names=tuple(names),
            levels=levels,
            forest=(trees,),
            oob_times=_validate_integers(
                _read_array(components["oob.times"], row_count), 0, len(trees)
            ),
            **fields,
            **_read_optional_outputs(components, row_count, len(names), len(trees)),
        )
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(_DAMAGED_MESSAGE) from error


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError(_DAMAGED_MESSAGE)


def _get_non_null_components(saved: RObject) -> Components:
    return {
        name: component
        for name, component in get_components(saved).items()
        if component.type != "NULL"
    }


def _read_array(saved: RObject, *shape: int) -> FloatArray:
    """Return R's vector, matrix or array in `shape`, in which -1 is inferred from the size."""
    numbers, negated_size = to_float_array(saved), -np.prod(shape)
    _require(
        numbers.size % negated_size == 0 if negated_size > 0 else numbers.size == -negated_size
    )
    return numbers.reshape(shape, order="F")


def _validate_integers(numbers: FloatArray, low: Any, high: Any) -> IntArray:
    _require(((numbers >= low) & (numbers <= high) & (numbers == np.floor(numbers))).all())
    return numbers.astype(np.int64)


def _read_trees(
    components: Components, feature_count: int, factors: dict[int, Levels], class_count: int
) -> Trees:
    """Convert the trees. A child must follow its parent within its tree, so traversal ends."""
    ntree = len(components["ndbigtree"].values)
    _require(ntree)
    node_capacity = len(components["nodestatus"].values) // ntree
    sizes = _validate_integers(_read_array(components["ndbigtree"], ntree), 1, node_capacity)
    root_offsets = np.append(0, np.cumsum(sizes))
    tree = np.repeat(np.arange(ntree), sizes)
    node = np.arange(len(tree)) - root_offsets[tree]
    stored_indices = tree * node_capacity + node
    is_split = (
        _read_elements(components["nodestatus"], node_capacity * ntree, stored_indices) != _TERMINAL
    )
    splits, leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    split_tree, stored_splits = tree[splits], stored_indices[splits]

    def read_split_values(name: str) -> FloatArray:
        return _read_elements(components[name], node_capacity * ntree, stored_splits)

    if "treemap" in components:
        left_indices = stored_splits + split_tree * node_capacity
        left, right = _read_elements(
            components["treemap"],
            2 * node_capacity * ntree,
            np.stack([left_indices, left_indices + node_capacity]),
        )
    else:
        left, right = read_split_values("leftDaughter"), read_split_values("rightDaughter")
    _require((right == left + 1).all())
    predictions = _read_elements(components["nodepred"], node_capacity * ntree, stored_indices)
    links, values = np.zeros((len(node), 2), np.int32), predictions.copy()
    links[:, 1][splits] = _validate_integers(left - 1, node[splits] + 1, sizes[split_tree] - 2)
    columns, ncat = (
        _validate_integers(read_split_values("bestvar") - 1, 0, feature_count - 1),
        _read_array(components["ncat"], feature_count),
    )
    links[:, 0][splits], values[splits] = _encode_splits(
        columns, read_split_values("xbestsplit"), ncat, factors
    )
    if class_count:
        values[leaves] = _validate_integers(predictions[leaves] - 1, 0, class_count - 1)
    return Trees(root_offsets, links, values, np.empty(0) if class_count else predictions)


def _read_elements(saved: RObject, size: int, indices: IntArray) -> FloatArray:
    """Return `indices` of a vector of length `size`, as half of R's node slots are unused."""
    _require(len(saved.values) == size)
    return np.asarray(saved.values).take(indices).astype(np.float64, copy=False)


def _encode_splits(
    columns: IntArray, thresholds: FloatArray, ncat: FloatArray, factors: dict[int, Levels]
) -> tuple[IntArray, FloatArray]:
    """Return the split features and thresholds in the encoding of `Trees`.

    R splits a text column as the numbers 1, 2, 3, ..., whereas level codes start at 0.
    """
    expected = np.ones(len(ncat))
    for j, levels in factors.items():
        expected[j] = 1 if levels.ordered else len(levels)
    _require(((ncat == expected) | (ncat == 1)).all() and ncat.max() <= MAX_LEVEL_COUNT)
    if not factors:
        return columns, thresholds
    is_bitmask = ncat[columns] > 1
    _validate_integers(thresholds[is_bitmask], 0, 2**MAX_LEVEL_COUNT)
    return np.where(is_bitmask, ~columns, columns), thresholds - (ncat != expected)[columns]


def _read_classification_fields(
    components: Components, class_count: int, row_count: int
) -> dict[str, Any]:
    votes, oob_times = (
        np.nan_to_num(_read_array(components["votes"], row_count, class_count)),
        _read_array(components["oob.times"], row_count),
    )
    has_raw_counts = np.array_equal(votes.sum(axis=1), oob_times)
    predicted = np.nan_to_num(_read_array(components["predicted"], row_count) - 1, nan=MISSING)
    cutoff = _read_array(_get_non_null_components(components["forest"])["cutoff"], class_count)
    _require((cutoff > 0).all())
    counts = _validate_integers(
        votes if has_raw_counts else np.rint(votes * oob_times[:, None]), 0, oob_times[:, None]
    )
    return {
        "outcome": _validate_integers(
            _read_array(components["y"], row_count) - 1, 0, class_count - 1
        ),
        "oob_errors": _read_array(components["err.rate"], -1, class_count + 1),
        "oob_predictions": _validate_integers(predicted, MISSING, class_count - 1),
        "oob_votes": counts.astype(np.int32),
        "norm_votes": not has_raw_counts,
        "cutoff": cutoff,
    }


def _read_regression_fields(components: Components, row_count: int) -> dict[str, Any]:
    return {
        "outcome": _read_array(components["y"], row_count),
        "oob_errors": _read_array(components["mse"], -1),
        "oob_predictions": _read_array(components["predicted"], row_count),
    }


def _read_importances(
    components: Components, feature_count: int, class_count: int
) -> dict[str, Any]:
    if "importanceSD" not in components:
        return {"impurity_importance": _read_array(components["importance"], feature_count)}
    importances = _read_array(components["importance"], feature_count, class_count + 2)
    errors = _read_array(components["importanceSD"], feature_count, class_count + 1)
    return {
        "impurity_importance": importances[:, -1],
        "permutation_importance": importances[:, :-1],
        "permutation_importance_se": errors,
    }


def _read_optional_outputs(
    components: Components, row_count: int, feature_count: int, ntree: int
) -> dict[str, Any]:
    shapes = {"proximity": (row_count, row_count), "localImportance": (feature_count, row_count)}
    outputs = {
        name: _read_array(components[name], *shape)
        for name, shape in shapes.items()
        if name in components
    }
    if "inbag" not in components:
        return outputs
    return outputs | {
        "inbag": _validate_integers(
            _read_array(components["inbag"], row_count, ntree), 0, row_count
        ).astype(np.int32)
    }
