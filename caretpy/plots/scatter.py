"""Scatter plots that encode classes by color and marker, and numeric outcomes by a colormap."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from caretpy.inputs import frames
from caretpy.plots import style
from caretpy.plots.canvas import Canvas

MAX_CLASS_COUNT = 48


def read_paired_outcome(y: Any, x: Any, argument: str = "x") -> pd.Series:
    """Return `y`, as categories or as floats, with the index of the table `x`."""
    column, table = frames.as_series(y), frames.as_frame(x, argument)
    frames.check_paired(
        **{argument: frames.get_pairing_view(x, table)}, y=frames.get_pairing_view(y, column)
    )
    outcome = frames.read_outcome(column)
    if outcome.levels is not None and len(outcome.levels) > MAX_CLASS_COUNT:
        raise ValueError(
            f"`y` has {len(outcome.levels)} classes, but a plot can distinguish at most "
            f"{MAX_CLASS_COUNT}. Select a subset."
        )
    return outcome.to_series(table.index).rename(column.name)


def get_classes(outcome: pd.Series) -> list[Any]:
    return outcome.cat.categories.tolist() if outcome.dtype == "category" else []


def draw_points(ax: Axes, x: Any, y: Any, outcome: pd.Series | None, **overrides: Any) -> list[Any]:
    """Draw the points, and return one artist per class, or a single artist without classes."""
    x, y = np.asarray(x), np.asarray(y)
    if outcome is None:
        return ax.plot(x, y, **style.get_point_style(point_count=len(x), **overrides))
    if classes := get_classes(outcome):
        codes = outcome.cat.codes.to_numpy()
        return [
            ax.plot(
                x[codes == k],
                y[codes == k],
                **style.get_point_style(k, len(classes), len(x), **overrides),
            )[0]
            for k in range(len(classes))
        ]
    size = style.get_point_style(point_count=len(x))["markersize"] ** 2
    return [
        ax.scatter(x, y, size, outcome, edgecolors=overrides.get("markeredgecolor"), linewidths=0.5)
    ]


def add_outcome_legend(canvas: Canvas, artists: list[Any], outcome: pd.Series) -> None:
    """Add the legend or the colorbar for the `artists` of an outcome."""
    if classes := get_classes(outcome):
        canvas.add_legend(
            list(zip(artists, style.format_labels(classes), strict=True)), outcome.name
        )
    else:
        ax = artists[0].axes
        ax.figure.colorbar(artists[0], ax=ax, label=format_outcome_title(outcome))


def format_outcome_title(outcome: pd.Series) -> str:
    return "Outcome" if outcome.name is None else style.format_label(outcome.name)
