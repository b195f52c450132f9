"""The saved classes of C5.0."""

import numpy as np

from caretpy.methods.c50.classifiers import RuleSet, Tree
from caretpy.methods.c50.control import C5_0Control
from caretpy.methods.c50.encoding import Encoding
from caretpy.methods.c50.fitted import C50
from caretpy.methods.c50.kernels import layout
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.serialization.declarations import Dimensions, RecordLayout, declare_class
from caretpy.serialization.validation import (
    require,
    require_array,
    require_floats,
    require_indices,
    require_instance,
    require_offsets,
)

_NODE_FIELDS = (
    "kind feature parent first_child child_count label weight errors cut lower middle upper"
)


def _validate_encoding(encoding: Encoding) -> None:
    require_instance("classes", encoding.classes, Levels)
    require(
        encoding.factors.keys() == encoding.declared_levels.keys(),
        "`declared_levels` must match `factors`",
    )
    require_indices("factors", list(encoding.factors), len(encoding.names))
    for feature, levels in encoding.declared_levels.items():
        require_indices("declared_levels", levels, len(encoding.factors[feature]), start=MISSING)


def _validate_tree(tree: Tree) -> None:
    require_array("nodes", tree.nodes, layout.NODE, (None,))
    nodes, count = tree.nodes, len(tree.nodes)
    require_array("class_weights", tree.class_weights, np.float32, (count, None))
    require_array("branches", tree.branches, np.int16, (count, None))
    require(count, "`nodes` must not be empty")
    require_indices("label", nodes["label"], tree.class_weights.shape[1])
    require_indices("child_count", nodes["child_count"], count)
    require_indices("first_child", nodes["first_child"], count + 1)
    parents, children = nodes["parent"][1:], np.arange(1, count)
    require((parents >= 0).all() and (parents < children).all(), "a node must precede its children")
    branches = children - nodes["first_child"][parents]
    require(
        nodes["child_count"].sum() == count - 1
        and ((branches >= 0) & (branches < nodes["child_count"][parents])).all(),
        "`first_child` and `child_count` must match `parent`",
    )
    require(
        (nodes["child_count"][nodes["kind"] == layout.THRESHOLD] == 3).all(),
        "a threshold must have 3 children",
    )
    require(
        (
            (tree.branches >= layout.NO_BRANCH) & (tree.branches < nodes["child_count"][:, None])
        ).all(),
        "`branches` must be below `child_count`",
    )


def _validate_rule_set(rule_set: RuleSet) -> None:
    require_array("rules", rule_set.rules, layout.RULE, (None,))
    require_array("conditions", rule_set.conditions, layout.CONDITION, (None,))
    require_array("level_masks", rule_set.level_masks, bool, (len(rule_set.conditions), None))
    require_array("offsets", rule_set.offsets, np.int64, (len(rule_set.rules) + 1,))
    require_instance("default", rule_set.default, int)
    if len(rule_set.rules):
        require_offsets("offsets", rule_set.offsets, len(rule_set.conditions), minimum_step=1)


def _validate_member(member: Tree | RuleSet, encoding: Encoding) -> None:
    """Check the indices that the kernels use without bounds checks."""
    class_count = len(encoding.classes)
    if isinstance(member, Tree):
        require_array("class_weights", member.class_weights, np.float32, (None, class_count))
        kinds = member.nodes["kind"][member.nodes["child_count"] > 0]
        tests_levels, code_table = kinds != layout.THRESHOLD, member.branches
    else:
        require_indices("label", [member.default, *member.rules["label"]], class_count)
        tests_levels = member.conditions["relation"] == layout.IN_LEVELS
        code_table = member.level_masks
    require_indices("feature", member.tested_features, len(encoding.names))
    require(
        code_table.shape[1] == encoding.code_count
        and ((encoding.max_codes[member.tested_features] > 0) == tests_levels).all(),
        "the tests must match the predictors' types",
    )


def _validate_model(model: C50) -> None:
    require_instance("encoding", model.encoding, Encoding)
    require(
        {type(member) for member in model.members} in ({Tree}, {RuleSet}),
        "`members` must be trees or rule sets",
    )
    for member in model.members:
        _validate_member(member, model.encoding)
    for name in ("text", "output", "call"):
        require_instance(name, getattr(model, name), str)
    require(model.control.keys() == C5_0Control().keys(), "`control` is incomplete")
    require_floats(model, cost_values=(len(model.levels), len(model.levels)))
    require_indices("usage", list(model.usage), len(model.encoding.names))


def _get_dimensions(model: C50) -> Dimensions:
    level_counts = {j: len(levels) for j, levels in model.encoding.factors.items()}
    return Dimensions(len(model.encoding.names), len(model.levels), level_counts)


declare_class(
    "c50.encoding", Encoding, "names factors classes declared_levels", validate=_validate_encoding
)
declare_class(
    "c50.tree",
    Tree,
    "nodes class_weights branches",
    validate=_validate_tree,
    layouts={"nodes": RecordLayout(layout.NODE, _NODE_FIELDS)},
)
declare_class(
    "c50.rule_set",
    RuleSet,
    "rules offsets conditions level_masks default",
    validate=_validate_rule_set,
    layouts={
        "rules": RecordLayout(layout.RULE, "label vote cover correct prior"),
        "conditions": RecordLayout(layout.CONDITION, "feature relation cut"),
    },
)
declare_class(
    "c50.model",
    C50,
    "members encoding requested_trials control cost_values dims caseWeights usage text output "
    "call inputs",
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
