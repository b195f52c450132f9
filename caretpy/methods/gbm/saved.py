"""The saved classes of gbm."""

import numpy as np

from caretpy.methods.gbm.fitted import Gbm
from caretpy.methods.gbm.kernels.splits import NODE
from caretpy.methods.gbm.kernels.tree import MAX_SPLIT_COUNT
from caretpy.methods.gbm.losses import Distribution
from caretpy.serialization.declarations import Dimensions, RecordLayout, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_array,
    require_arrays,
    require_floats,
    require_indices,
)

_NODE_LAYOUT = RecordLayout(NODE, "column cut gain child count weight value")


def _validate_model(model: Gbm) -> None:
    require_arrays(model, np.bool, c_splits=(None, None, None))
    tree_count, depth, max_level_count = model.c_splits.shape
    require(depth <= MAX_SPLIT_COUNT, f"a tree must have at most {MAX_SPLIT_COUNT} splits")
    require_array("trees", model.trees, NODE, (tree_count, 3 * depth + 1))
    require_arrays(model, np.int64, classes=(None,))
    require(
        len(model.classes) and not tree_count % len(model.classes), "`classes` must fit `trees`"
    )
    require_indices("classes", model.classes, max(model.outcome_level_count, 1))
    require_indices("stages", model.stages, model.n_trees + 1)
    require_floats(
        model,
        fit=(None, len(model.classes)),
        **dict.fromkeys(["train_error", "valid_error", "oobag_improve", "cv_error"], (None,)),
    )
    require(len(model.fit), "`fit` must have rows")
    require_indices("var_levels", list(model.var_levels), len(model.var_names))
    for codes in model.var_levels.values():
        require_array("var_levels", codes, np.int64, (None,))

    is_split = model.trees["first_child"] != 0
    splits = model.trees[is_split]
    require_indices("first_child", splits["first_child"], 3 * depth - 1)
    require(
        (splits["first_child"] > is_split.nonzero()[1]).all(), "a node must precede its children"
    )
    require_indices("column", splits["column"], len(model.var_names))
    factor_columns = set(splits["column"][np.isnan(splits["threshold"])].tolist())
    require(
        factor_columns <= model.var_levels.keys(), "a split without `threshold` must be of a factor"
    )
    level_counts = [len(model.var_levels[column]) for column in factor_columns]
    require(max(level_counts, default=0) <= max_level_count, "`c_splits` must have each level")


def _get_dimensions(model: Gbm) -> Dimensions:
    return Dimensions(len(model.var_names), model.outcome_level_count)


declare_class("gbm.distribution", Distribution, "name alpha")
declare_class(
    "gbm.model",
    Gbm,
    "distribution initF trees c_splits var_names var_levels classes n_levels stages shrinkage "
    "n_minobsinnode bag_fraction nTrain fit train_error valid_error oobag_improve data "
    "cv_folds cv_error cv_fitted inputs",
    migrations=[add_fields(cv_folds=0, cv_error=None, cv_fitted=None, inputs=None)],
    renamed={"n_levels": "outcome_level_count"},
    validate=_validate_model,
    get_dimensions=_get_dimensions,
    layouts={"trees": _NODE_LAYOUT},
)
