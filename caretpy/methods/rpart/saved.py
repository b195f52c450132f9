"""The saved classes of the rpart methods, whose trees ada and treebag hold too."""

from collections.abc import Sequence

import numpy as np

from caretpy.methods.rpart.fitted import Rpart
from caretpy.methods.tree_nodes import Node
from caretpy.numerics.cart.layout import LEFT, MAX_DEPTH, NODE, RIGHT, SPLIT
from caretpy.numerics.cart.tree import Tree
from caretpy.serialization.declarations import Dimensions, RecordLayout, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_array,
    require_arrays,
    require_floats,
    require_indices,
)

_NODE_FIELDS = "number n right first ncompete nsurrogate weight risk value complexity"
_SPLIT_FIELDS = "column count below cut improve adj"


def _validate_tree(tree: Tree) -> None:
    require_array("nodes", tree.nodes, NODE, (None,))
    require_array("splits", tree.splits, SPLIT, (None,))
    node_count, split_count = len(tree.nodes), len(tree.splits)
    require(node_count, "`nodes` must not be empty")
    require_floats(tree, counts=(node_count, None))
    require_floats(tree, prior=(None,), probability_scales=(tree.counts.shape[1],))
    require_arrays(tree, np.int8, sides=(split_count, None))
    require_indices("sides", tree.sides, RIGHT + 1, start=LEFT)
    require_indices("right", tree.nodes["right"], node_count)
    parent_indices = np.flatnonzero(tree.is_split)
    parents = tree.nodes[parent_indices]
    require((parents["right"] > parent_indices + 1).all(), "a node must precede its children")
    numbers = tree.nodes["number"]
    child_numbers = numbers[[parent_indices + 1, parents["right"]]]
    is_heap_order = (child_numbers == [2 * parents["number"], 2 * parents["number"] + 1]).all()
    require(
        numbers[0] == 1 and is_heap_order and node_count == 2 * len(parents) + 1,
        "the root must have the number 1, and the children of node k the numbers 2k and 2k + 1",
    )
    for name in ("primary_split", "ncompete", "nsurrogate"):
        require_indices(name, parents[name], split_count)
    last_splits = parents["primary_split"] + parents["ncompete"] + parents["nsurrogate"]
    require_indices("last split", last_splits, split_count)


def _validate_model(model: Rpart) -> None:
    require_indices("column", model.tree.splits["column"], len(model.xNames))
    require_indices("xlevels", list(model.xlevels), len(model.xNames))
    require_floats(model, xval_errors=(None, 2), loss=(len(model.ylevels or ()),) * 2)
    require_arrays(model, np.int64, terminal_numbers=(None,))
    if model.terminal_numbers is not None:
        require_indices("terminal_numbers", model.terminal_numbers, 2 ** (MAX_DEPTH + 1), start=1)
        require_floats(model, y=model.terminal_numbers.shape)
    if model.y is not None and model.ylevels is not None:
        require_indices("y", model.y, len(model.ylevels))
    if model.ylevels is not None:
        require(
            model.tree.counts.shape[1] == len(model.ylevels), "`counts` needs a column per class"
        )
        require(model.tree.counts[0].any(), "`counts` must not be zero at the root")
        require_indices("value", model.tree.nodes["value"], len(model.ylevels))


def _get_dimensions(model: Rpart) -> Dimensions:
    return Dimensions(len(model.xNames), len(model.ylevels or ()))


def validate_ensemble(trees: Sequence[Rpart], class_count: int) -> None:
    """Check that `trees` share their predictors, and have at most `class_count` classes."""
    dimensions = [_get_dimensions(tree) for tree in trees]
    feature_counts = {each.feature_count for each in dimensions}
    require(len(feature_counts) == 1, "there must be trees, all with the same predictors")
    require_indices("class counts", [each.class_count for each in dimensions], class_count + 1)


declare_class(
    "rpart.tree",
    Tree,
    "nodes counts splits sides prior scales alpha usesurrogate",
    renamed={"scales": "probability_scales"},
    validate=_validate_tree,
    layouts={
        "nodes": RecordLayout(NODE, _NODE_FIELDS),
        "splits": RecordLayout(SPLIT, _SPLIT_FIELDS),
    },
)
declare_class(
    "rpart.model",
    Rpart,
    "tree xNames xlevels ylevels omitted cp xval_errors y terminal_numbers loss inputs",
    migrations=[
        add_fields(xval_errors=None),
        add_fields(y=None, terminal_numbers=None, loss=None, inputs=None),
    ],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class("rpart.node", Node, "number rule variable n dev yval yprob is_leaf")
