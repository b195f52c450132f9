"""The text in which R's ``C5.0`` object holds its trees or rules: writing it and parsing it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from caretpy.methods.c50.classifiers import (
    Classifier,
    RuleSet,
    Tree,
    sum_in_order,
)
from caretpy.methods.c50.encoding import Encoding
from caretpy.methods.c50.kernels import layout
from caretpy.methods.c50.kernels.layout import MULTIWAY, SUBSET, THRESHOLD
from caretpy.methods.c50.kernels.rounding import BOUND_DIGITS, CUT_DIGITS
from caretpy.methods.c50.kernels.voting import assign_votes

RELEASE = "2.07 GPL Edition"
_STRING = r'"((?:[^"\\]|\\.)*)"'
_PROPERTY = re.compile(rf"(\w+)=((?:{_STRING},?)+)")
_SIDES = {layout.AT_MOST: "<", layout.ABOVE: ">"}

type _Line = dict[str, list[list[str]]]
"""The strings of each occurrence of each property."""


def _quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def list_levels(encoding: Encoding, feature: int, mask: layout.Array) -> list[str]:
    """Return the labels of the codes at which `mask` is true."""
    return [encoding.code_texts[feature][code] for code in mask.nonzero()[0].tolist()]


def _format_tree(tree: Tree, encoding: Encoding) -> Iterator[str]:
    nodes, class_weights, stack = tree.nodes.tolist(), tree.class_weights.tolist(), [0]
    class_texts = [_quote(text) for text in encoding.class_texts]
    while stack:
        index = stack.pop()
        kind, feature, _, first, child_count, label, weight, _, cut, *bounds = nodes[index]
        line = f'type="{kind}" class={class_texts[label]}'
        if weight > 0:
            line += f' freq="{",".join([f"{value:g}" for value in class_weights[index]])}"'
        if kind:
            line += f' att={_quote(encoding.feature_texts[feature])} forks="{child_count}"'
        if kind == THRESHOLD:
            line += f' cut="{cut:.{CUT_DIGITS}g}"'
            if bounds[-1] > cut:
                for name, value in zip(("low", "mid", "high"), bounds, strict=True):
                    line += f' {name}="{value:.{BOUND_DIGITS}g}"'
        elif kind == SUBSET:
            for branch in range(child_count):
                levels = list_levels(encoding, feature, tree.branches[index] == branch)
                line += f" elts={','.join(map(_quote, levels or ['N/A']))}"
        yield line
        stack += reversed(range(first, first + child_count))


def _format_rule_set(rule_set: RuleSet, encoding: Encoding) -> Iterator[str]:
    rules, offsets = rule_set.rules, rule_set.offsets.tolist()
    lifts = ((rules["correct"] + 1) / ((rules["cover"] + 2) * rules["prior"])).tolist()
    conditions = rule_set.conditions.tolist()
    yield f'rules="{len(rules)}" default={_quote(encoding.class_texts[rule_set.default])}'
    for index, (label, _, cover, correct, _) in enumerate(rules.tolist()):
        yield (
            f'conds="{offsets[index + 1] - offsets[index]}" cover="{cover:g}" ok="{correct:g}" '
            f'lift="{lifts[index]:g}" class={_quote(encoding.class_texts[label])}'
        )
        for position in range(offsets[index], offsets[index + 1]):
            feature, relation, cut = conditions[position]
            if relation in _SIDES:
                kind, test = THRESHOLD, f'cut="{cut:.{CUT_DIGITS}g}" result="{_SIDES[relation]}"'
            else:
                levels = list_levels(encoding, feature, rule_set.level_masks[position])
                kind, name = (MULTIWAY, "val") if len(levels) == 1 else (SUBSET, "elts")
                test = f"{name}={','.join(map(_quote, levels))}"
            yield f'type="{kind}" att={_quote(encoding.feature_texts[feature])} {test}'


def format_model(
    members: Sequence[Classifier], encoding: Encoding, has_costs: bool, sample: float, seed: int
) -> str:
    """Return R's text, without its date."""
    lines = [f'id="See5/C5.0 {RELEASE}"', *['costs="1"'] * has_costs]
    lines += [f'sample="{sample:g}" init="{seed}"'] * (sample > 0) + [f'entries="{len(members)}"']
    for member in members:
        is_tree = isinstance(member, Tree)
        lines += (_format_tree if is_tree else _format_rule_set)(member, encoding)  # type: ignore[arg-type]
    return "\n".join([*lines, ""])


def unescape(text: str) -> str:
    """Remove backslashes and collapse white space, as C50 does when it reads a name."""
    return " ".join(re.sub(r"\\(.)", r"\1", text).split())


def _parse_line(line: str) -> _Line:
    properties: _Line = {}
    for match in _PROPERTY.finditer(line):
        strings = [unescape(text) for text in re.findall(_STRING, match[2])]
        properties.setdefault(match[1], []).append(strings)
    return properties


def _get_text(line: _Line, name: str) -> str:
    return line[name][0][0]


class ModelParser:
    """Reads classifiers from R's text. Damaged text raises LookupError or ValueError."""

    def __init__(
        self, text: str, encoding: Encoding, feature_texts: list[str], class_texts: list[str]
    ) -> None:
        """`feature_texts` and `class_texts` are the names as C50 read them."""
        self._lines = [_parse_line(line) for line in reversed(text.splitlines())]
        self._encoding = encoding
        self._features = {name: index for index, name in enumerate(feature_texts)}
        self._labels = {name: index for index, name in enumerate(class_texts)}
        self._codes = {
            feature: {unescape(text): code for code, text in reversed([*enumerate(texts)][1:])}
            for feature, texts in encoding.code_texts.items()
        }

    def parse(self, has_rules: bool) -> list[Classifier]:
        while "entries" not in (line := self._lines.pop()):
            pass
        parse_member = self._parse_rule_set if has_rules else self._parse_tree
        return [parse_member() for _ in range(int(_get_text(line, "entries")))]

    def _parse_tree(self) -> Tree:
        lines, parents, first_children, stack = {}, [-1], {}, [0]
        while stack:
            index = stack.pop()
            lines[index], first_children[index] = self._lines.pop(), len(parents)
            child_count = int(_get_text(lines[index], "forks")) if "forks" in lines[index] else 0
            if not 0 <= child_count <= len(self._lines):
                raise ValueError(f"a node has {child_count} branches")
            stack += reversed(range(len(parents), len(parents) + child_count))
            parents += [index] * child_count
        tree = Tree(
            np.zeros(len(lines), layout.NODE),
            np.zeros((len(lines), len(self._labels)), np.float32),
            np.full((len(lines), self._encoding.code_count), layout.NO_BRANCH, np.int16),
        )
        for index, line in lines.items():
            tree.nodes[index]["first_child"] = first_children[index]
            self._fill_node(tree, index, line)
        tree.nodes["parent"], tree.nodes["weight"] = parents, sum_in_order(tree.class_weights)
        return tree

    def _fill_node(self, tree: Tree, index: int, line: _Line) -> None:
        node = tree.nodes[index]
        node["kind"], node["label"] = int(_get_text(line, "type")), self._get_label(line, "class")
        if "freq" in line:
            tree.class_weights[index] = [float(text) for text in _get_text(line, "freq").split(",")]
        if node["kind"] == layout.LEAF:
            return
        feature = node["feature"] = self._features[_get_text(line, "att")]
        node["child_count"] = int(_get_text(line, "forks"))
        if node["kind"] == THRESHOLD:
            for field, name in {
                "cut": "cut",
                "lower": "low",
                "middle": "mid",
                "upper": "high",
            }.items():
                node[field] = float(_get_text(line, name if name in line else "cut"))
        elif node["kind"] == MULTIWAY:
            tree.branches[index, 1 : node["child_count"] + 1] = range(node["child_count"])
        else:  # the first branch that lists a level takes it
            for branch, levels in reversed([*enumerate(line["elts"])]):
                tree.branches[index, [self._codes[feature][level] for level in levels]] = branch

    def _get_label(self, line: _Line, name: str) -> int:
        return self._labels[_get_text(line, name)]

    def _parse_rule_set(self) -> RuleSet:
        header, rules, offsets = self._lines.pop(), [], [0]
        condition_lines: list[_Line] = []
        for _ in range(int(_get_text(header, "rules"))):
            line = self._lines.pop()
            cover, correct, lift = (
                float(_get_text(line, name)) for name in ("cover", "ok", "lift")
            )
            if not (0 <= correct < cover + 1 < np.inf and lift > 0):
                raise ValueError(f"a rule covers {cover} rows, of which {correct} are correct")
            prior = (correct + 1) / ((cover + 2) * lift)
            rules.append((self._get_label(line, "class"), 0, cover, correct, prior))
            condition_lines += [self._lines.pop() for _ in range(int(_get_text(line, "conds")))]
            offsets.append(len(condition_lines))
        conditions = np.zeros(len(condition_lines), layout.CONDITION)
        masks = np.zeros((len(conditions), self._encoding.code_count), bool)
        for position, line in enumerate(condition_lines):
            feature = self._features[_get_text(line, "att")]
            if "cut" in line:
                relation = layout.AT_MOST if _get_text(line, "result") == "<" else layout.ABOVE
                conditions[position] = feature, relation, np.float32(float(_get_text(line, "cut")))
            else:
                conditions[position] = feature, layout.IN_LEVELS, 0
                levels = line["elts" if "elts" in line else "val"][0]
                masks[position, [self._codes[feature][level] for level in levels]] = True
        records = np.array(rules, layout.RULE)
        assign_votes(records)
        default = self._get_label(header, "default")
        return RuleSet(records, np.array(offsets), conditions, masks, default)
