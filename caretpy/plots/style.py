"""Colors, markers, labels and scales that all plots share."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import FloatArray

# Okabe and Ito's colors for color-blind readers, then some of Paul Tol's.
_COLORS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#777777", "#117733", "#000000"),
)
_MARKERS = "os^DvPX<>*hp"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
BLUE = _COLORS[0]
REFERENCE_LINE: dict[str, Any] = {
    "color": "0.55",
    "linestyle": (0, (2, 2)),
    "linewidth": 1,
    "zorder": 1,
}
HIGHLIGHT_MARKER: dict[str, Any] = {
    "marker": "o",
    "ms": 14,
    "mfc": "none",
    "mec": "black",
    "ls": "none",
}
_MAX_TICK_COUNT = 9


def get_color(index: int, count: int = 1) -> str:
    if count <= len(_COLORS):
        return _COLORS[index]
    return to_hex(matplotlib.colormaps["viridis"](0.9 * index / (count - 1)))


def lighten_color(color: str, strength: float) -> str:
    """Return `color` mixed with white."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(color))
    return to_hex((red, green, blue))


def get_line_style(index: int, count: int = 1, **overrides: Any) -> dict[str, Any]:
    """Return the style of curve `index` of `count`. No two differ by color alone."""
    return {
        "color": get_color(index, count),
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 5,
        **overrides,
    }


def get_point_style(
    index: int = 0, count: int = 1, point_count: int = 0, **overrides: Any
) -> dict[str, Any]:
    """Return the style of series `index` of `count`. Markers shrink as `point_count` grows."""
    size, alpha = (5, 0.8) if point_count <= 400 else (4, 0.7) if point_count <= 4000 else (2, 0.4)
    point_style = {"linestyle": "none", "markersize": size, "alpha": alpha, "markeredgewidth": 0}
    return (
        get_line_style(index, count) | point_style | {"rasterized": point_count > 4000} | overrides
    )


def format_labels(names: Iterable[Any], max_length: int = 40, wrap: int = 0) -> list[str]:
    """Return `names` as literal text, shortened to `max_length` if they stay distinct."""
    texts = [as_text(name, 10) for name in names]
    for head in sorted(range(max_length), key=lambda head: abs(head - max_length // 2)):
        short = [
            text
            if len(text) <= max_length
            else f"{text[:head]}…{text[len(text) + head + 1 - max_length :]}"
            for text in texts
        ]
        if len(set(short)) == len(set(texts)):
            texts = short
            break
    return [(textwrap.fill(text, wrap) if wrap else text).replace("$", r"\$") for text in texts]


def format_label(name: Any, max_length: int = 40, wrap: int = 0) -> str:
    return format_labels([name], max_length, wrap)[0]


def format_parameter_values(values: Sequence[Any]) -> list[str]:
    """Return `values` as text, with the fewest digits (at least four) that distinguish them."""
    alternatives = [[as_text(value, digits) for value in values] for digits in range(4, 16)]
    return max(alternatives, key=lambda texts: len(set(texts)))


def format_panel_titles(names: Sequence[Any], keys: Sequence[Sequence[Any]]) -> list[str]:
    """Return a title for each panel, such as ``"degree = 2"``, from its key of values."""
    lines = [
        [
            f"{format_label(name, 20)} = {text}"
            for text in format_labels(format_parameter_values([key[j] for key in keys]), 16)
        ]
        for j, name in enumerate(names)
    ]
    return ["\n".join(line[i] for line in lines) for i in range(len(keys))]


def set_row_labels(ax: Axes, names: Sequence[Any], max_length: int = 40) -> None:
    """Put `names` down the y axis, the first at the top."""
    size = "medium" if len(names) <= 30 else "x-small"
    ax.set_yticks(range(len(names)), format_labels(names, max_length), fontsize=size)
    ax.set_ylim(len(names) - 0.4, -0.6)


def compute_panel_height(count: int) -> float:
    """Return the height in inches of a panel with `count` labeled rows."""
    return 1.2 + count * (0.42 if count <= 8 else 0.24 if count <= 30 else 0.125)


def set_column_labels(ax: Axes, names: Iterable[Any], max_characters: int = 50) -> None:
    """Put `names` along the x axis, rotated unless they fit in `max_characters` characters."""
    texts = format_labels(names, 24)
    needs_rotation = len(texts) * (1 + max(map(len, texts))) > max_characters
    rotation: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(texts)), texts, **(rotation if needs_rotation else {}))


def set_grid_scale(ax: Axes, values: Any) -> None:
    """Give the x axis a log scale if `values` are roughly geometric, and ticks that suit them."""
    grid = np.unique(np.asarray(values, float))
    grid = grid[np.isfinite(grid)]
    if _is_geometric(grid[grid != 0]):
        if grid[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=grid[1], linscale=0.5)
        if (
            len(grid) <= _MAX_TICK_COUNT
            and _compute_spacing_variation(np.log(grid[grid > 0])) < 0.5
        ):
            ax.set_xticks(grid)
        if len(grid) <= _MAX_TICK_COUNT or grid[-1] / grid[grid > 0][0] >= 100:
            ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}"))
    elif np.array_equal(grid, grid.round()):
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if 1 < len(grid) <= _MAX_TICK_COUNT and _compute_spacing_variation(grid) < 0.5:
            ax.set_xticks(grid)


def _is_geometric(grid: FloatArray) -> bool:
    if len(grid) < 2 or grid[0] <= 0:
        return False
    if len(grid) == 2:
        return grid[1] >= 100 * grid[0]
    return grid[-1] >= 4 * grid[0] and _compute_spacing_variation(
        np.log(grid)
    ) < 0.75 * _compute_spacing_variation(grid)


def _compute_spacing_variation(grid: FloatArray) -> float:
    spacings = np.diff(grid)
    return spacings.std() / spacings.mean()
