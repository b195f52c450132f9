"""A tree or a rule set as R's summary lists it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from caretpy.methods.c50.classifiers import RuleSet, Tree
from caretpy.methods.c50.encoding import Encoding
from caretpy.methods.c50.kernels import layout
from caretpy.methods.c50.kernels.layout import MIN_BRANCH_WEIGHT, SUBSET, THRESHOLD
from caretpy.methods.c50.kernels.rounding import BOUND_DIGITS
from caretpy.methods.c50.kernels.rule_selection import MAX_VOTE
from caretpy.methods.c50.model_text import list_levels
from caretpy.rcompat.printing import CONSOLE_WIDTH

_OPEN_MARGIN, _CLOSED_MARGIN, _FIRST_MARGIN = ":   ", "    ", ":..."


def _format_weights(weights: layout.Array) -> list[str]:
    return [f"{value:.8g}" for value in (np.rint(weights * 10).astype(float) / 10).tolist()]


def _format_cut(value: float) -> str:
    return f"{value:.{BOUND_DIGITS}g}"


def _format_simple_levels(encoding: Encoding, feature: int, levels: list[str]) -> str | None:
    """Return a test of one level or of a range, or None if the `levels` must be listed."""
    name = encoding.feature_texts[feature]
    if len(levels) == 1:
        return f"{name} = {levels[0]}"
    return f"{name} in [{levels[0]}-{levels[-1]}]" if encoding.is_ordered[feature] else None


def _estimate_width(weight: float) -> int:
    return 3 if weight < 10 else int(3 + math.log(weight - 1) / math.log(10))


class _Node(NamedTuple):
    """The fields of `NODE`, as Python numbers."""

    kind: int
    feature: int
    parent: int
    first_child: int
    child_count: int
    label: int
    weight: float
    errors: float
    cut: float
    lower: float
    middle: float
    upper: float


class _TreeListing:
    """Lists shallow branches first, and moves a subtree that would be too wide to the end."""

    def __init__(self, tree: Tree, encoding: Encoding) -> None:
        self._tree, self._encoding = tree, encoding
        self._nodes = list(map(_Node._make, tree.nodes.tolist()))
        self._heights = [0] * len(self._nodes)
        for index in range(len(self._nodes) - 1, 0, -1):
            parent = self._nodes[index].parent
            self._heights[parent] = max(self._heights[parent], self._heights[index] + 1)
        errors = np.where(tree.is_filled_leaf, tree.leaf_errors, np.float32(0))
        self._counts = [
            f"{weight}/{error}" if has_errors else weight
            for weight, error, has_errors in zip(
                _format_weights(tree.nodes["weight"]),
                _format_weights(errors),
                (errors >= MIN_BRANCH_WEIGHT).tolist(),
                strict=True,
            )
        ]
        self._roots = [0]

    def format(self) -> str:
        parts = ["\nDecision tree:\n"]
        for number, root in enumerate(self._roots):  # the list grows meanwhile
            parts += [f"\nSubTree [S{number}]\n"] * (number > 0)
            parts += [*self._format_subtree(root, "", is_root=True), "\n"]
        return "".join(parts)

    def _list_levels(self, index: int, branch: int) -> list[str]:
        mask = self._tree.branches[index] == branch
        return list_levels(self._encoding, self._nodes[index].feature, mask)

    def _estimate_line_width(self, index: int) -> int:
        node, widest = self._nodes[index], 0
        for branch in range(node.child_count):
            if node.kind == THRESHOLD:
                width = 4 if node.lower == node.upper else 11
            else:
                padding = 6 if node.kind == SUBSET else 1
                width = max(
                    (len(text) + padding for text in self._list_levels(index, branch)), default=0
                )
            child = self._nodes[node.first_child + branch]
            if not child.child_count and (branch or child.weight > 0.01):
                width += len(self._encoding.class_texts[child.label]) + 6
            widest = max(widest, width)
        return len(self._encoding.feature_texts[node.feature]) + 4 + widest

    def _order_children(self, node: _Node) -> list[int]:
        """Return the empty leaves in reverse, then the other children by height."""
        start = node.first_child + (self._nodes[node.first_child].weight < 0.01)
        return sorted(
            range(start, node.first_child + node.child_count),
            key=lambda i: self._heights[i] if self._heights[i] or self._nodes[i].weight else -i,
        )

    def _format_subtree(self, index: int, margin: str, is_root: bool = False) -> Iterator[str]:
        node = self._nodes[index]
        if not node.child_count:
            yield f" {self._encoding.class_texts[node.label]} ({self._counts[index]})"
        elif not is_root and len(margin) + self._estimate_line_width(index) > CONSOLE_WIDTH:
            yield f" [S{len(self._roots)}]"
            self._roots.append(index)
        else:
            children = self._order_children(node)
            for position, child in enumerate(children):
                child_margin = margin + (_CLOSED_MARGIN if child == children[-1] else _OPEN_MARGIN)
                if test := self._format_test(index, child, child_margin):
                    is_first = not position and not is_root
                    yield f"\n{margin[:-4] + _FIRST_MARGIN if is_first else margin}{test}:"
                    yield from self._format_subtree(child, child_margin)

    def _format_test(self, index: int, child_index: int, child_margin: str) -> str | None:
        node, child = self._nodes[index], self._nodes[child_index]
        name, branch = self._encoding.feature_texts[node.feature], child_index - node.first_child
        if node.kind == THRESHOLD and node.lower == node.upper:
            return f"{name} {'<=' if branch == 1 else '>'} {_format_cut(node.cut)}"
        if node.kind == THRESHOLD:
            operator, bound = ("<=", node.lower) if branch == 1 else (">=", node.upper)
            return f"{name} {operator} {_format_cut(bound)} ({_format_cut(node.middle)})"
        if not (levels := self._list_levels(index, branch)):
            return None
        if simple := _format_simple_levels(self._encoding, node.feature, levels):
            return simple
        last_width = 1
        if not child.child_count:
            last_width = (
                5 + len(self._encoding.class_texts[child.label]) + _estimate_width(node.weight)
            )
            last_width += 0 if node.errors < MIN_BRANCH_WEIGHT else 1 + _estimate_width(node.errors)
        margin = child_margin[:-4] + _OPEN_MARGIN if child.child_count else child_margin
        indent, lines = margin + " " * (len(name) + 1), [""]
        for position, level in enumerate(levels, 1):
            width = len(level) + 1 + (last_width if position == len(levels) else 1)
            if lines[-1] and len(indent) + len(lines[-1]) + width > CONSOLE_WIDTH:
                lines.append("")
            lines[-1] += level + ("}" if position == len(levels) else ",")
        return f"{name} in {{" + f"\n{indent}".join(lines)


def _format_condition(rule_set: RuleSet, position: int, encoding: Encoding) -> str:
    feature, relation, cut = rule_set.conditions[position].item()
    name = encoding.feature_texts[feature]
    if relation != layout.IN_LEVELS:
        return f"{name} {'<=' if relation == layout.AT_MOST else '>'} {_format_cut(cut)}"
    levels = list_levels(encoding, feature, rule_set.level_masks[position])
    if simple := _format_simple_levels(encoding, feature, levels):
        return simple
    indent, lines = " " * (len(name) + 13), levels[:1]
    for level in levels[1:]:
        if len(indent) + len(lines[-1]) + len(level) + 2 >= CONSOLE_WIDTH:
            lines.append(level)
        else:
            lines[-1] += f", {level}"
    return f"{name} in {{" + f",\n{indent}".join(lines) + "}"


def format_rule_set(rule_set: RuleSet, encoding: Encoding, prefix: str) -> str:
    """List the rules, with `prefix` before each rule's number."""
    rules, lines = rule_set.rules, ["", "Rules:"]
    covers, errors = (
        _format_weights(rules["cover"]),
        _format_weights(rules["cover"] - rules["correct"]),
    )
    lifts = ((rules["correct"] + 1) / (rules["cover"] + 2) / rules["prior"]).tolist()
    for index, (label, vote, cover, correct, _) in enumerate(rules.tolist()):
        counts = covers[index] + f"/{errors[index]}" * (correct < cover - 0.1)
        lines += ["", f"Rule {prefix}{index + 1}: ({counts}, lift {lifts[index]:.1f})"]
        positions = range(*rule_set.offsets[index : index + 2])
        lines += [f"\t{_format_condition(rule_set, position, encoding)}" for position in positions]
        lines.append(f"\t->  class {encoding.class_texts[label]}  [{vote / MAX_VOTE:.3f}]")
    return "\n".join([*lines, "", f"Default class: {encoding.class_texts[rule_set.default]}", ""])


def format_tree(tree: Tree, encoding: Encoding) -> str:
    return _TreeListing(tree, encoding).format()
