"""The saved classes of the xgboost family."""

import numpy as np

from caretpy.methods.xgboost.fitted import XgbBooster
from caretpy.methods.xgboost.kernels import LEAF, NODE
from caretpy.methods.xgboost.objectives import list_objectives
from caretpy.serialization.declarations import Dimensions, RecordLayout, declare_class
from caretpy.serialization.validation import (
    require,
    require_array,
    require_arrays,
    require_indices,
    require_offsets,
)

_NODE_LAYOUT = RecordLayout(
    NODE, "left_child right_child column missing_goes_left value gain cover"
)


def _validate_model(model: XgbBooster) -> None:
    require(model.booster in ("gbtree", "dart", "gblinear"), "`booster` must be one of xgboost's")
    require(
        model.objective in list_objectives(model.class_count), "`objective` must suit the outcome"
    )
    require_indices("niter", model.niter, 2**31, start=1)
    output_count = model.class_count if model.class_count > 2 else 1
    is_linear = model.booster == "gblinear"
    require_arrays(model, np.int64, tree_outputs=(0 if is_linear else None,))
    tree_count = len(model.tree_outputs)
    require_arrays(model, np.int64, tree_offsets=(tree_count + 1,))
    require_arrays(
        model,
        np.float32,
        base_score=(output_count,),
        tree_weights=(tree_count,),
        coefficients=(model.nfeatures + 1 if is_linear else 0, output_count),
    )
    require_array("nodes", model.nodes, NODE, (0 if is_linear else None,))
    if not is_linear:
        require_indices("tree_outputs", model.tree_outputs, output_count)
        _validate_trees(model)


def _validate_trees(model: XgbBooster) -> None:
    nodes, offsets = model.nodes, model.tree_offsets
    require_offsets("tree_offsets", offsets, len(nodes), minimum_step=1)
    require_indices("column", nodes["column"], model.nfeatures)
    splits = np.flatnonzero(nodes["left_child"] != LEAF)
    trees = np.searchsorted(offsets, splits, side="right") - 1
    children = offsets[trees] + [nodes["left_child"][splits], nodes["right_child"][splits]]
    require(
        ((splits < children) & (children < offsets[trees + 1])).all(),
        "a node's children must follow it in its tree",
    )
    require(len(np.unique(children)) == children.size, "a node must have only one parent")


def _get_dimensions(model: XgbBooster) -> Dimensions:
    return Dimensions(model.nfeatures, model.class_count)


declare_class(
    "xgboost.model",
    XgbBooster,
    "version booster objective params feature_names class_count niter base_score nodes "
    "tree_offsets tree_outputs tree_weights coefficients",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
    layouts={"nodes": _NODE_LAYOUT},
)
