"""Exploratory plots of each predictor against the outcome."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caretpy.inputs import frames
from caretpy.plots import intervals, scatter, style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.plots.densities import draw_density
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.runtime.validation import format_quoted_list, validate_choice, validate_integer


@accept_labels
def featurePlot(
    x: Any,
    y: Any,
    plot: str | None = None,
    labels: Sequence[str] | None = None,
    top: int | None = None,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Plot numeric predictors against the outcome, a panel for each.

    Args:
        plot: For classes "strip" (the default), "box", "density" or "pairs"; for a numeric
            outcome "scatter" (the default) or "pairs".
        labels: The titles of the x and y axes.
        top: The maximum number of predictors: 24 by default, and 5 for "pairs". If `x` has more,
            those with the highest univariate R² are drawn, and the figure says so.

    >>> from caretpy import data
    >>> iris = data("iris")
    >>> len(featurePlot(iris.iloc[:, :4], iris["Species"], "box").axes)
    4
    """
    canvas, table, outcome = (
        Canvas(ax, figure),
        _read_numeric_predictors(x),
        scatter.read_paired_outcome(y, x),
    )
    kinds = ("strip", "box", "density") if scatter.get_classes(outcome) else ("scatter",)
    kind = validate_choice(plot or kinds[0], "plot", (*kinds, "pairs"))
    if labels is not None and (np.ndim(labels) != 1 or len(labels) != 2):
        raise ValueError(f"`labels` must be two titles, for the x and y axes, not {labels!r}.")
    max_count = (
        (5 if kind == "pairs" else 24) if top is None else validate_integer(top, "top", low=1)
    )
    plotted = (
        table
        if table.shape[1] <= max_count
        else table.iloc[:, _rank_predictors(table, outcome)[:max_count]]
    )
    titles = (
        _draw_pairs(canvas, plotted, outcome)
        if kind == "pairs"
        else _draw_predictor_panels(canvas, plotted, outcome, kind)
    )
    if titles or labels is not None:
        canvas.set_axis_labels(*(titles if labels is None else map(style.format_label, labels)))
    if plotted is not table and ax is None:
        note = f"The {max_count} of {table.shape[1]} predictors most related to the outcome"
        canvas.figure.suptitle(note, fontsize="medium")
    return canvas.attach_data(pd.concat([plotted, outcome.rename(".outcome")], axis=1))


def _read_numeric_predictors(x: Any) -> pd.DataFrame:
    table = frames.as_frame(x)
    if table.empty:
        raise ValueError("`x` is empty.")
    predictors = frames.read_predictors(table)
    if predictors.factors:
        names = format_quoted_list(predictors.names[j] for j in predictors.factors)
        raise TypeError(f"Columns {names} hold labels. Drop them, or encode them with dummyVars.")
    return pd.DataFrame(predictors.values, table.index, table.columns)


def _rank_predictors(table: pd.DataFrame, outcome: pd.Series) -> np.ndarray:
    """Order the columns by the R² of the class means, or of a straight line."""
    table = pd.DataFrame(rescale_extremes(table.to_numpy())[0])
    outcome = outcome.reset_index(drop=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        if scatter.get_classes(outcome):
            r_squared = table.groupby(outcome, observed=True).transform("mean").var() / table.var()
        else:
            r_squared = table.corrwith(pd.Series(rescale_extremes(outcome.to_numpy(float))[0])) ** 2
    return np.argsort(-r_squared.fillna(0).to_numpy(), kind="stable")


def _draw_predictor_panels(
    canvas: Canvas, table: pd.DataFrame, outcome: pd.Series, kind: str
) -> tuple[str, ...]:
    count, classes = table.shape[1], scatter.get_classes(outcome)
    width, height = (4.8, 3.6) if count == 1 else (3.0, 2.4) if count <= 9 else (2.3, 1.8)
    in_rows = kind in ("strip", "box")
    if in_rows:
        height = max(0.8 + 0.17 * len(classes), height - 0.5)
    axes = canvas.add_panels(count, width, height, sharey=kind != "density")
    titles = style.format_labels(table, int(8 * width))
    for ax, title, (_, values) in zip(axes, titles, table.items(), strict=True):
        if kind == "scatter":
            scatter.draw_points(ax, values, outcome, None)
        elif in_rows:
            _draw_class_rows(ax, values.to_numpy(), outcome, kind)
        else:
            curves = _draw_densities(ax, values.to_numpy(), outcome)
        ax.set_title(title, fontsize="medium")
        ax.locator_params(axis="x", nbins=4)
    if kind == "density":
        scatter.add_outcome_legend(canvas, curves, outcome)
    return "Value", "Density" if kind == "density" else scatter.format_outcome_title(outcome)


def _draw_class_rows(ax: Axes, values: np.ndarray, outcome: pd.Series, kind: str) -> None:
    classes, codes = scatter.get_classes(outcome), outcome.cat.codes.to_numpy()
    if kind == "strip":
        scatter.draw_points(
            ax, values, codes + intervals.compute_jitter(len(codes), 0.3), outcome, markersize=3.5
        )
    else:
        for k in range(len(classes)):
            intervals.draw_box(ax, k, values[codes == k], style.get_color(k, len(classes)))
    style.set_row_labels(ax, classes, 24)


def _draw_densities(ax: Axes, values: np.ndarray, outcome: pd.Series) -> list[Any]:
    """Draw R's ``density`` of each class that has two values."""
    count, codes = len(scatter.get_classes(outcome)), outcome.cat.codes.to_numpy()
    return [draw_density(ax, values[codes == k], k, count)[0] for k in range(count)]


def _draw_pairs(canvas: Canvas, table: pd.DataFrame, outcome: pd.Series) -> tuple[str, ...]:
    """Draw the lower triangle of a scatter-plot matrix. A numeric outcome is its last row."""
    columns = list(table.set_axis(style.format_labels(table, 30, wrap=18), axis=1).items())
    groups = outcome if scatter.get_classes(outcome) else None
    if groups is None:
        columns.append((scatter.format_outcome_title(outcome), outcome))
    size = len(columns) - 1
    if not size:
        raise ValueError('"pairs" needs at least two predictors.')
    side = max(5 / size, 1.9)
    axes = canvas.add_panels(size * size, side, side, size, sharex="col", sharey="row")
    for ax, (row, column) in zip(axes, product(range(size), repeat=2), strict=True):
        if column > row:
            ax.remove()
            continue
        (x_name, x_values), (y_name, y_values) = columns[column], columns[row + 1]
        artists = scatter.draw_points(ax, x_values, y_values, groups, markersize=3.5)
        ax.set(xlabel=x_name if row == size - 1 else "", ylabel="" if column else y_name)
        ax.locator_params(nbins=4)
    if groups is not None:
        scatter.add_outcome_legend(canvas, artists, groups)
    return ()
