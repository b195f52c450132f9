"""The distribution of predicted class probabilities, by observed class."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from caretpy.analysis.held_out import get_held_out_predictions, is_result
from caretpy.inputs.frames import as_frame
from caretpy.plots import style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.plots.densities import draw_density, stack_tables
from caretpy.rcompat.factors import as_factor
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_choice

_RANGE_MARGIN = 0.04  # lattice's, as a fraction of the range
_TITLE_PREFIXES = {"Class": "Prob: ", "Observed": "Data: "}


@accept_labels
def plotClassProbs(
    object: Any,
    plotType: str = "histogram",
    useObjects: bool = False,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Plot class probabilities by observed class; of two classes, those of the first.

    Args:
        object: The frame from `extractProb`, which gets panels for each model and data type; or a
            fit or nested result, for its held-out probabilities.
        plotType: "histogram", with a panel for each observed class, or "densityplot", with a curve.
        useObjects: Whether fits of the same method get separate panels.

    >>> from caretpy import data, extractProb, train
    >>> fit = train("Class ~ .", data=data("Sonar"), method="knn", seed=1)
    >>> plotClassProbs(extractProb([fit])).data.columns.tolist()
    ['Class', 'Observed', 'lower', 'upper', 'Percent']
    """
    validate_choice(plotType, "plotType", ("histogram", "densityplot"))
    canvas, table = Canvas(ax, figure), _stack_probabilities(object)
    sources = ["dataType", "model", *["object"] * validate_bool(useObjects, "useObjects")]
    keys = [*(name for name in sources if name in table and table[name].nunique() > 1), "Class"]
    draw = _draw_histograms if plotType == "histogram" else _draw_densities
    data = draw(canvas, table, keys)
    first, *others = table["Class"].unique()
    canvas.set_axis_labels(
        "Probability" if others else f"Probability of {style.format_label(first)}",
        "Percent of total" if plotType == "histogram" else "Density",
    )
    return canvas.attach_data(data)


def _stack_probabilities(source: Any) -> pd.DataFrame:
    """Return a row for each prediction and plotted ``Class``, with ``Observed`` as a category."""
    frame = get_held_out_predictions(source) if is_result(source) else as_frame(source, "object")
    if "obs" not in frame:
        raise ValueError("`object` needs the column 'obs', as in the frame from extractProb.")
    codes, levels = as_factor(frame["obs"], drop_unused=False)
    classes = list(levels.labels[:1] if len(levels) == 2 else levels.labels)
    if absent := [label for label in classes if label not in frame]:
        raise ValueError(
            f"`object` has no probabilities for the classes {format_quoted_list(absent)}. Use "
            "extractProb, or train with classProbs=True."
        )
    sources = frame.filter(["dataType", "model", "object"]).assign(Observed=levels.decode(codes))
    parts = [sources.assign(Probability=frame[label].to_numpy(float)) for label in classes]
    table = pd.concat(parts).assign(Class=pd.Categorical(classes, classes).repeat(len(frame)))
    table = table.dropna(subset=["Observed", "Probability"])
    if table.empty:
        raise ValueError("No row has both an observed class and a probability.")
    return table


def _add_group_panels(
    canvas: Canvas, table: pd.DataFrame, keys: list[str]
) -> list[tuple[Any, tuple[Any, ...], pd.DataFrame]]:
    """Return the axes, key and rows of each group. The last key that varies spans a row."""
    groups = list(table.groupby(keys, observed=True))
    shown = [name for name in keys if table[name].nunique() > 1]
    width, height, column_count = (3, 2.3, table[shown[-1]].nunique()) if shown else (6, 4, 1)
    axes = canvas.add_panels(
        len(groups), width, height, column_count, sharex=True, sharey="Observed" in keys
    )
    for ax, (_, rows) in zip(axes, groups, strict=True):
        texts = [
            _TITLE_PREFIXES.get(name, "") + style.format_label(rows[name].iloc[0], 24)
            for name in shown
        ]
        ax.set_title("\n".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]])), size="medium")
    return [(ax, key, rows) for ax, (key, rows) in zip(axes, groups, strict=True)]


def _compute_breaks(values: pd.Series) -> FloatArray:
    """Return lattice's breaks: Sturges' number of bins, over a slightly extended range."""
    low, high = values.min(), values.max()
    margin = _RANGE_MARGIN * (high - low) or 0.5
    return np.linspace(low - margin, high + margin, round(math.log2(len(values)) + 1) + 1)


def _draw_histograms(canvas: Canvas, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    keys, breaks, histograms = [*keys, "Observed"], _compute_breaks(table["Probability"]), {}
    for ax, key, rows in _add_group_panels(canvas, table, keys):
        # R's bins are closed on the right, with a tolerance of 1e-7 bin widths.
        bins = np.searchsorted(breaks + 1e-7 * (breaks[1] - breaks[0]), rows["Probability"]) - 1
        percents = 100 * np.bincount(bins, minlength=len(breaks) - 1) / len(rows)
        ax.bar(breaks[:-1], percents, np.diff(breaks), align="edge", fc=style.BLUE, ec="white")
        histograms[key] = pd.DataFrame(
            {"lower": breaks[:-1], "upper": breaks[1:], "Percent": percents}
        )
    return stack_tables(histograms, keys)


def _draw_densities(canvas: Canvas, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    classes, lines, curves = table["Observed"].cat.categories.tolist(), {}, {}
    for ax, key, rows in _add_group_panels(canvas, table, keys):
        for index, label in enumerate(classes):
            values = rows.loc[rows["Observed"] == label, "Probability"]
            lines[label], curves[*key, label] = draw_density(ax, values, index, len(classes))
    canvas.add_legend(
        list(zip(lines.values(), style.format_labels(lines), strict=True)), "Observed"
    )
    return stack_tables(curves, [*keys, "Observed"])
