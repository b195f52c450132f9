"""The saved classes of rf."""

import numpy as np

from caretpy.methods.forest.fitted import Forest
from caretpy.methods.forest.holdout import HoldoutResults
from caretpy.methods.forest.kernels.trees import Trees
from caretpy.rcompat.factors import MISSING
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
    require_offsets,
)


def _validate_trees(trees: Trees) -> None:
    node_count = len(trees.node_values)
    require_floats(trees, node_values=(node_count,), node_means=(None,))
    require_arrays(trees, np.int32, node_links=(node_count, 2))
    require(trees.node_links.flags.c_contiguous, "`node_links` must be in C order")
    require_offsets("root_offsets", trees.root_offsets, node_count, minimum_step=1)
    # A forest has millions of nodes, so this avoids masks and 64-bit temporaries.
    require(node_count < 2**31, "`node_links` must have fewer than 2**31 nodes")
    roots, sizes = (
        trees.root_offsets[:-1].astype(np.int32),
        np.diff(trees.root_offsets).astype(np.int32),
    )
    columns, left_children = np.ascontiguousarray(trees.node_links.T)
    node_indices = np.arange(node_count, dtype=np.int32) - roots.repeat(sizes)
    is_split = (left_children > node_indices) & (left_children < (sizes - 1).repeat(sizes))
    require(
        (is_split | ((left_children | columns) == 0)).all(),
        "a node must precede its children within its tree, and a leaf must have no column",
    )


def _validate_model(model: Forest) -> None:
    feature_count, row_count = len(model.names), len(model.outcome)
    class_count = len(model.levels or ())
    require(model.forest, "`forest` must not be empty")
    for trees in model.forest:
        columns, left_children = np.ascontiguousarray(trees.node_links.T)
        require_indices("split columns", columns, feature_count, start=-feature_count)
        if class_count:
            require_indices(
                "leaf values", trees.node_values.compress(left_children == 0), class_count
            )
    dtype = np.int64 if class_count else np.float64
    require_arrays(model, dtype, outcome=(row_count,), oob_predictions=(row_count,))
    require_arrays(model, np.int64, oob_times=(row_count,))
    require_arrays(model, np.int32, oob_votes=(row_count, class_count), inbag=(row_count, None))
    error_shape = (model.ntree, class_count + 1) if class_count else (model.ntree,)
    require_floats(
        model, oob_errors=error_shape, impurity_importance=(feature_count,), cutoff=(class_count,)
    )
    if class_count:
        require(model.cutoff is not None, "a classification must have a `cutoff`")
        require_indices("outcome", model.outcome, class_count)
        require_indices("oob_predictions", model.oob_predictions, class_count, start=MISSING)


def _get_dimensions(model: Forest) -> Dimensions:
    return Dimensions(len(model.names), len(model.levels or ()))


declare_class(
    "rf.trees",
    Trees,
    "starts links values means",
    renamed={
        "starts": "root_offsets",
        "links": "node_links",
        "values": "node_values",
        "means": "node_means",
    },
    validate=_validate_trees,
)
declare_class("rf.holdout", HoldoutResults, "predicted votes err_rate confusion mse rsq")
declare_class(
    "rf.model",
    Forest,
    "call mtry names levels outcome forest errors purity oob_predictions oob_times oob_votes "
    "norm_votes cutoff accuracy accuracy_sd localImportance proximity inbag "
    "reads_text_as_numbers inputs test",
    renamed={
        "errors": "oob_errors",
        "purity": "impurity_importance",
        "accuracy": "permutation_importance",
        "accuracy_sd": "permutation_importance_se",
    },
    migrations=[
        add_fields(reads_text_as_numbers=False),
        add_fields(inputs=None),
        add_fields(test=None),
    ],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
