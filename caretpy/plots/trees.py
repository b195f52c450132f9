"""The diagram of an rpart tree."""

import textwrap
from dataclasses import asdict
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.text import Text

from caretpy.methods.tree_nodes import DecisionTree, Node
from caretpy.plots import style
from caretpy.plots.canvas import Canvas
from caretpy.rcompat.formats import as_text
from caretpy.runtime.validation import validate_integer

_MAX_LEAF_COUNT = 128
_MAX_TOP_DOWN_LEAF_COUNT = 7
_LINE_WIDTH = 20  # characters
_FONT_SIZE = 8


class _NodeText(Text):
    """Text that shrinks when its axes are smaller than `required_size`, in inches."""

    required_size: tuple[float, float]

    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        self.set_fontsize(_FONT_SIZE * min(1, *(ax.bbox.size / ax.figure.dpi / self.required_size)))
        super().draw(renderer)


def draw_tree(canvas: Canvas, tree: DecisionTree, maxdepth: int = 30) -> pd.DataFrame:
    """Each box has the rule that leads to it, its prediction and its rows.

    A tree with many leaves grows to the right, where they can be stacked. Branches below
    `maxdepth` are left out.
    """
    max_depth = validate_integer(maxdepth, "maxdepth", low=0)
    nodes = {node.number: node for node in tree.nodes(digits=4) if node.depth <= max_depth}
    positions = _compute_node_positions(nodes)
    leaf_count, levels = int(max(positions.values())) + 1, max(nodes).bit_length()
    if leaf_count > _MAX_LEAF_COUNT:
        raise ValueError(
            f"The tree has {leaf_count} leaves, but at most {_MAX_LEAF_COUNT} can be drawn. "
            "Lower `maxdepth`."
        )
    texts = {
        number: _format_node(node, nodes.get(number // 2), max_depth)
        for number, node in nodes.items()
    }
    height = 0.2 + 0.14 * max(text.count("\n") + 1 for text in texts.values())
    is_top_down = leaf_count <= _MAX_TOP_DOWN_LEAF_COUNT
    coordinates: dict[int, tuple[float, float]]
    if is_top_down:
        coordinates = {k: (positions[k], node.depth) for k, node in nodes.items()}
        columns, rows, required_size = (
            leaf_count,
            levels,
            (1.5 * leaf_count, (height + 0.3) * levels),
        )
    else:
        coordinates = {k: (node.depth, positions[k]) for k, node in nodes.items()}
        columns, rows, required_size = levels, leaf_count, (1.7 * levels, height * leaf_count)
    ax = canvas.add_panel(required_size[0] + 0.2, required_size[1] + 0.2)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    ax.set_axis_off()
    for number, color in zip(nodes, _compute_node_colors(tree, list(nodes.values())), strict=True):
        if number > 1:
            _draw_branch(ax, coordinates[number // 2], coordinates[number], is_top_down)
        box = _create_node_text(coordinates[number], texts[number], color, nodes[number].is_leaf)
        box.required_size = required_size
        ax.add_artist(box)
    table = [
        asdict(node) | dict(zip("xy", coordinates[k], strict=True)) for k, node in nodes.items()
    ]
    return pd.DataFrame(table).drop(columns="yprob").set_index("number")


def _compute_node_positions(nodes: dict[int, Node]) -> dict[int, float]:
    """Number the leaves from the left, and put each parent halfway between its children."""
    leaf_numbers = [number for number in nodes if 2 * number not in nodes]
    positions = {number: float(index) for index, number in enumerate(leaf_numbers)}
    for number in sorted(nodes.keys() - positions.keys(), reverse=True):
        positions[number] = (positions[2 * number] + positions[2 * number + 1]) / 2
    return positions


def _format_rule(node: Node, parent: Node) -> str:
    """Return rpart's rule with spaces, at which its lines can break."""
    name = as_text(parent.variable)
    test = node.rule.removeprefix(name)
    if test.startswith("="):
        return f"{name} = {test[1:].replace(',', ', ')}"
    return f"{name} {test.replace('>=', '≥ ')}"


def _format_node(node: Node, parent: Node | None, max_depth: int) -> str:
    lines = textwrap.wrap(_format_rule(node, parent) if parent else "All rows", _LINE_WIDTH)
    if len(lines) > 4:
        lines = [*lines[:2], "…", lines[-1]]
    prediction = as_text(node.yval, 4)
    if node.yprob:
        names = dict(zip(node.yprob, style.format_labels(node.yprob, _LINE_WIDTH - 6), strict=True))
        prediction = f"{names[node.yval]} ({node.yprob[node.yval]:.0%})"
    suffix = " (splits again)" if node.depth == max_depth and not node.is_leaf else ""
    return "\n".join([*map(style.format_label, lines), prediction, f"n = {node.n}{suffix}"])


def _compute_node_colors(tree: DecisionTree, nodes: list[Node]) -> list[str]:
    """A class gives the hue and its probability the saturation; for numbers, higher is darker."""
    if tree.ylevels:
        labels = tree.ylevels.labels
        hues = [style.get_color(labels.index(node.yval), len(labels)) for node in nodes]
        strengths = [(node.yprob or {})[node.yval] for node in nodes]
    else:
        values = pd.Series([node.yval for node in nodes])
        hues = [style.BLUE] * len(nodes)
        strengths = ((values - values.min()) / (values.max() - values.min())).fillna(0.5).tolist()
    return [
        style.lighten_color(hue, 0.05 + 0.4 * strength)
        for hue, strength in zip(hues, strengths, strict=True)
    ]


def _create_node_text(
    position: tuple[float, float], text: str, color: str, is_leaf: bool
) -> _NodeText:
    frame = {"boxstyle": "round,pad=0.35", "fc": color, "ec": "0.3", "lw": 1.4 if is_leaf else 0.5}
    return _NodeText(
        *position,
        text,
        ha="center",
        va="center",
        size=_FONT_SIZE,
        bbox=frame,
        clip_on=False,
        in_layout=False,
    )


def _draw_branch(ax: Axes, parent: Any, child: Any, is_top_down: bool) -> None:
    corner = (child[0], parent[1]) if is_top_down else (parent[0], child[1])
    ax.plot(*zip(parent, corner, child, strict=True), color="0.4", linewidth=1)
