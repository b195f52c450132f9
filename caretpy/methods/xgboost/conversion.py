"""Conversion of xgboost's serialized model to an `XgbBooster`."""

from typing import Any

import numpy as np

from caretpy.methods.xgboost.fitted import XgbBooster
from caretpy.methods.xgboost.formats import KEY_BY_NODE_FIELD, Document, decode_model
from caretpy.methods.xgboost.kernels import LEAF, LOG, LOGIT, NODE, Float32Array, Nodes
from caretpy.methods.xgboost.objectives import (
    OBJECTIVES,
    list_objectives,
    resolve_objective_alias,
)
from caretpy.serialization.validation import require


def read_booster(
    raw: bytes, names: tuple[Any, ...], class_count: int, round_count: int, params: dict[str, Any]
) -> XgbBooster:
    """Convert `raw`, in any of xgboost's formats, which was trained for at most `round_count`."""
    document = decode_model(raw)
    learner, version = document["learner"], [int(part) for part in document["version"]]
    settings, booster = learner["learner_model_param"], learner["gradient_booster"]
    objective = resolve_objective_alias(learner["objective"]["name"])
    require(
        objective in list_objectives(class_count),
        f"its objective {objective!r} is not supported for this outcome",
    )
    output_count = class_count if class_count > 2 else 1
    require(
        max(int(settings["num_class"]), int(settings.get("num_target", 1))) == output_count,
        f"it does not have the {output_count} outputs that the outcome needs",
    )
    require(
        int(settings["num_feature"]) == len(names),
        f"it has {settings['num_feature']} features, not {len(names)}",
    )
    model = booster.get("gbtree", booster)["model"]
    trees, attributes = model.get("trees", []), learner.get("attributes", {})
    if trees and "best_iteration" in attributes:  # after early stopping, R predicts with these
        round_count = int(attributes["best_iteration"]) + 1
        parallel_count = int(model.get("gbtree_model_param", {}).get("num_parallel_tree", 0))
        parallel_count = parallel_count or int(params.get("num_parallel_tree", 1))
        trees = trees[: round_count * output_count * parallel_count]
    tree_weights = booster.get("weight_drop", model.get("weight_drop", ()))
    return XgbBooster(
        version=".".join(map(str, version)),
        booster="dart" if len(tree_weights) else booster["name"],
        objective=objective,
        params=params,
        feature_names=names,
        class_count=class_count,
        niter=round_count,
        base_score=_read_base_score(settings["base_score"], objective, version, output_count),
        nodes=_read_nodes(trees),
        tree_offsets=np.cumsum([0, *(len(t["left_children"]) for t in trees)], dtype=np.int64),
        tree_outputs=np.array(model.get("tree_info", ())[: len(trees)], np.int64),
        tree_weights=np.array(
            tree_weights[: len(trees)] if len(tree_weights) else np.ones(len(trees)), np.float32
        ),
        coefficients=np.array(model.get("weights", ()), np.float32).reshape(-1, output_count),
    )


def _read_base_score(text: str, objective: str, version: list[int], count: int) -> Float32Array:
    scores = np.array(text.strip("[]").split(","), np.float64)
    if version < [1]:  # these versions stored the margin
        link = OBJECTIVES[objective].link
        if link == LOGIT:
            scores = 1 / (1 + np.exp(-scores))
        elif link == LOG:
            scores = np.exp(scores)
    elif version < [1, 3] and objective == "binary:logitraw":  # these applied the logit to it
        scores = np.log(scores / (1 - scores))
    return np.broadcast_to(scores, count).astype(np.float32)


def _read_nodes(trees: list[Document]) -> Nodes:
    nodes = np.zeros(sum(len(tree["left_children"]) for tree in trees), NODE)
    if not trees:
        return nodes
    for tree in trees:
        require(not np.any(tree.get("split_type", 0)), "it has categorical splits")
        leaf_size = int(tree.get("tree_param", {}).get("size_leaf_vector", 1))
        require(leaf_size <= 1, "its leaves are vectors")
    for field, key in KEY_BY_NODE_FIELD.items():
        nodes[field] = np.concatenate([tree[key] for tree in trees])
    nodes["column"][nodes["left_child"] == LEAF] = 0  # pruned nodes hold a sentinel
    return nodes
