"""Rebuilding the library's ``Booster`` from an `XgbBooster`, through the JSON model format."""

import json
from itertools import pairwise
from typing import Any

import numpy as np

from caretpy.methods.xgboost.formats import KEY_BY_NODE_FIELD, Document
from caretpy.methods.xgboost.kernels import LEAF, Nodes
from caretpy.methods.xgboost.library import MINIMUM_VERSION, import_xgboost

_NO_PARENT = 2**31 - 1
_CATEGORY_KEYS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_OBJECTIVE_PARAMETERS = (
    "num_class", "scale_pos_weight", "huber_slope", "quantile_alpha", "tweedie_variance_power",
)  # fmt: skip


def build_library_booster(model: Any) -> Any:
    """Return the ``xgboost.Booster`` for `model`, an `XgbBooster`."""
    xgboost, output_count = import_xgboost(), len(model.base_score)
    settings = {
        "base_score": json.dumps(model.base_score.tolist(), separators=(",", ":")),
        "num_class": str(output_count if output_count > 1 else 0),
        "num_feature": str(model.nfeatures),
        "num_target": "1",
    }
    learner = {
        "attributes": {},
        "gradient_booster": _describe_booster(model),
        "learner_model_param": settings,
        "objective": _describe_objective(model, xgboost, settings),
    }
    text = json.dumps({"learner": learner, "version": [*MINIMUM_VERSION, 0]})
    return xgboost.Booster(model_file=bytearray(text.encode()))


def _describe_objective(model: Any, xgboost: Any, settings: Document) -> Document:
    """Take the description from an untrained booster, as each objective has its own keys."""
    params = {"quantile_alpha": 0.5} if model.objective == "reg:quantileerror" else {}
    params |= {name: model.params[name] for name in _OBJECTIVE_PARAMETERS if name in model.params}
    params |= {name: settings[name] for name in ("num_class", "num_feature")}
    untrained = xgboost.Booster({"objective": model.objective, **params})
    return json.loads(untrained.save_config())["learner"]["objective"]


def _describe_booster(model: Any) -> Document:
    if model.booster == "gblinear":
        weights = model.coefficients.ravel().tolist()
        return {"name": "gblinear", "model": {"weights": weights, "boosted_rounds": model.niter}}
    trees = [  # DART's weights are multiplied into the leaves
        _describe_tree(model.nodes[start:stop], weight, model.nfeatures) | {"id": index}
        for index, ((start, stop), weight) in enumerate(
            zip(pairwise(model.tree_offsets), model.tree_weights, strict=True)
        )
    ]
    parallel_count = max(1, len(trees) // (model.niter * len(model.base_score)))
    counts = {"num_trees": str(len(trees)), "num_parallel_tree": str(parallel_count)}
    tree_info = model.tree_outputs.tolist()
    return {
        "name": "gbtree",
        "model": {"gbtree_model_param": counts, "trees": trees, "tree_info": tree_info},
    }


def _describe_tree(nodes: Nodes, weight: np.float32, feature_count: int) -> Document:
    reachable = [0]  # pruning leaves unreachable nodes behind
    for index in reachable:
        if nodes["left_child"][index] != LEAF:
            reachable += nodes["left_child"][index], nodes["right_child"][index]
    nodes = nodes[reachable]
    is_leaf = nodes["left_child"] == LEAF
    splits = np.flatnonzero(~is_leaf)
    nodes["left_child"][splits] = 2 * np.arange(len(splits)) + 1
    nodes["right_child"] = np.where(is_leaf, LEAF, nodes["left_child"] + 1)
    nodes["value"][is_leaf] *= weight
    return {
        **{key: nodes[field].tolist() for field, key in KEY_BY_NODE_FIELD.items()},
        **{key: [] for key in _CATEGORY_KEYS},
        "parents": [_NO_PARENT, *np.repeat(splits, 2).tolist()],
        "base_weights": np.where(is_leaf, nodes["value"], 0.0).tolist(),
        "split_type": [0] * len(nodes),
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(feature_count),
            "num_nodes": str(len(nodes)),
            "size_leaf_vector": "1",
        },
    }
