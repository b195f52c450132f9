"""Horizontal box plots and interval plots, which the model comparisons share."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from caretpy.plots import style
from caretpy.runtime.arrays import FloatArray

_MAX_POINT_COUNT = 500


def draw_box(ax: Axes, position: float, values: Any, color: str = style.BLUE) -> None:
    """Draw R's box: Tukey's hinges, and whiskers out to the last values within 1.5 box lengths."""
    finite_values = np.asarray(values, float)
    finite_values = np.sort(finite_values[np.isfinite(finite_values)])
    if not len(finite_values):
        return
    half = (len(finite_values) + 1) // 2
    low, median, high = map(np.median, (finite_values[:half], finite_values, finite_values[-half:]))
    is_inlier = (finite_values >= low - 1.5 * (high - low)) & (
        finite_values <= high + 1.5 * (high - low)
    )
    draw, sides = partial(ax.plot, color=color), [position - 0.3, position + 0.3]
    draw(finite_values[is_inlier][[0, -1]], [position, position], lw=1, zorder=1.5, gid="whiskers")
    ax.fill(
        [low, high, high, low],
        np.repeat(sides, 2),
        fc=style.lighten_color(color, 0.2),
        ec=color,
        zorder=2,
    )
    draw([median, median], sides, lw=2, solid_capstyle="butt", gid="median")
    draw(
        finite_values[~is_inlier],
        np.full((~is_inlier).sum(), position),
        ls="none",
        marker="o",
        ms=4,
        mfc="none",
    )


def compute_jitter(count: int, max_offset: float = 0.2) -> FloatArray:
    """Return low-discrepancy offsets. They use no generator, so plotting changes no result."""
    golden = (5**0.5 - 1) / 2
    return max_offset * (2 * ((0.5 + golden * np.arange(count)) % 1) - 1)


def draw_boxes(ax: Axes, columns: list[tuple[Any, pd.Series]], min_box_size: int = 0) -> None:
    """Draw a labeled box for each column, with its points up to `_MAX_POINT_COUNT`.

    A column with fewer than `min_box_size` finite values gets only its points.
    """
    for index, (_, values) in enumerate(columns):
        point_style: dict[str, Any] = {"ms": 6, "color": style.BLUE, "alpha": 0.75}
        if np.isfinite(np.asarray(values, float)).sum() >= min_box_size:
            draw_box(ax, index, values)
            point_style = {"ms": 3, "color": "black", "alpha": 0.45}
        if len(values) <= _MAX_POINT_COUNT:
            ax.plot(
                values, index + compute_jitter(len(values)), "o", gid="values", mew=0, **point_style
            )
    _configure_axes(ax, [name for name, _ in columns])


def draw_intervals(ax: Axes, names: list[Any], center: Any, lower: Any, upper: Any) -> None:
    """Draw a point at each `center` and a bar from `lower` to `upper`, clipped if infinite."""
    rows = np.arange(len(names))
    ax.plot(center, rows, "o", color=style.BLUE, ms=6 if len(names) <= 30 else 3, zorder=2.1)
    ends = np.array(np.broadcast_arrays(lower, upper), float)
    if np.isinf(ends).any():
        ax.update_datalim([(end, 0) for end in ends.flat])
        ax.autoscale_view()
        ends = ends.clip(*ax.set_xlim(auto=False))
    ax.hlines(rows, *ends, color=style.BLUE)
    _configure_axes(ax, names)


def _configure_axes(ax: Axes, names: list[Any]) -> None:
    style.set_row_labels(ax, names)
    ax.grid(axis="x", color="0.92")
    ax.set_axisbelow(True)
    ax.locator_params(axis="x", nbins=5, min_n_ticks=3)
