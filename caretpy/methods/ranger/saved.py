"""The saved classes of ranger."""

import numpy as np

from caretpy.methods.ranger.fitted import RangerForest
from caretpy.methods.ranger.kernels.trees import Trees
from caretpy.rcompat.factors import MISSING
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_array,
    require_arrays,
    require_floats,
    require_indices,
    require_instance,
    require_offsets,
)


def _validate_trees(trees: Trees) -> None:
    node_count = len(trees.values)
    require_floats(trees, values=(node_count,), class_fractions=(None, None))
    require_arrays(trees, np.int32, features=(node_count,), left_children=(node_count,))
    require_arrays(trees, np.uint8, missing_goes_right=(node_count,))
    require_offsets("root_offsets", trees.root_offsets, node_count, minimum_step=1)
    require(all(array.flags.c_contiguous for array in trees.get_arrays()), "arrays need C order")
    last_nodes = (trees.root_offsets[1:] - 1).repeat(np.diff(trees.root_offsets))
    is_split = (trees.left_children > np.arange(node_count)) & (trees.left_children < last_nodes)
    require(
        (is_split | (trees.left_children == 0)).all(),
        "a node must precede its children within its tree",
    )


def _validate_model(model: RangerForest) -> None:
    feature_count, class_count = len(model.names), len(model.levels or ())
    require(model.forest, "`forest` must not be empty")
    for trees in model.forest:
        require_instance("forest", trees, Trees)
        require_indices("features", trees.features, feature_count, start=-feature_count)
        require_floats(trees, class_fractions=(None, class_count))
        if class_count:
            leaf_values = trees.values[trees.left_children == 0]
            require_indices("leaf values", leaf_values, class_count + len(trees.class_fractions))
    require(model.factors.keys() == model.level_values.keys(), "each factor needs `level_values`")
    require_indices("factors", list(model.factors), feature_count)
    for j, levels in model.factors.items():
        require_array("level_values", model.level_values[j], np.float64, (len(levels),))
    if model.leaf_outcomes is not None:
        for trees, outcomes in zip(model.forest, model.leaf_outcomes, strict=True):
            require_array("leaf_outcomes", outcomes, np.float64, trees.values.shape)
    require_floats(
        model, importance_values=(feature_count,), imported_confusion=(class_count, class_count)
    )
    _validate_row_arrays(model, class_count)


def _validate_row_arrays(model: RangerForest, class_count: int) -> None:
    row_count, dtype = model.num_samples, np.int64 if class_count else np.float64
    require_arrays(model, np.int32, inbag_counts=(model.num_trees, row_count))
    require_arrays(model, dtype, outcome=(row_count,))
    if class_count and model.outcome is not None:
        require_indices("outcome", model.outcome, class_count)
    if model.probability:
        require_floats(model, oob_predictions=(row_count, class_count))
        return
    require_arrays(model, dtype, oob_predictions=(row_count,))
    if class_count and model.oob_predictions is not None:
        require_indices("oob_predictions", model.oob_predictions, class_count, start=MISSING)


def _get_dimensions(model: RangerForest) -> Dimensions:
    return Dimensions(len(model.names), len(model.levels or ()))


declare_class(
    "ranger.trees",
    Trees,
    "root_offsets features left_children values missing_goes_right class_fractions",
    validate=_validate_trees,
)
declare_class(
    "ranger.model",
    RangerForest,
    "names levels factors level_values forest probability mtry min_node_size splitrule "
    "num_random_splits num_samples importance_mode importance_values outcome oob_predictions "
    "prediction_error inbag_counts leaf_outcomes lists_shifted_predictors imported_r_squared "
    "imported_confusion inputs",
    migrations=[add_fields(inputs=None)],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
