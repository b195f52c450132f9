"""Resampled scores against tuning parameters."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from caretpy.metrics.resampled import select_matching_rows
from caretpy.plots import style
from caretpy.plots.canvas import Canvas
from caretpy.plots.style import format_label
from caretpy.runtime.validation import validate_choice
from caretpy.tuning.race_settings import ADAPTIVE_METHODS
from caretpy.tuning.result import Train

_MAX_FACET_COUNT = 25
_SCHEMES = {
    "cv": "cross-validation",
    "repeatedcv": "repeated cross-validation",
    "LOOCV": "leave-one-out",
    "LGOCV": "repeated train/test splits",
    "oob": "out of bag",
    "timeslice": "time slices",
    "apparent": "apparent",
}


def format_score_title(metric: str, control: Any) -> str:
    method = ADAPTIVE_METHODS.get(control.method, control.method)
    scheme = "bootstrap" if "boot" in method else _SCHEMES.get(method, "resampled")
    return f"{format_label(metric)} ({'adaptive ' * (method != control.method)}{scheme})"


def draw_tuning_profile(canvas: Canvas, fit: Train, metric: str | None = None) -> pd.DataFrame:
    """The parameter with most values is the x axis, the next gives lines, and the rest panels.

    Candidates that form no grid, as from a random search, get a panel for each parameter.
    """
    metric = validate_choice(metric or fit.metric, "metric", fit.perfNames)
    names = list_varied_parameters(fit)
    if fit.control.is_adaptive:
        warnings.warn(
            "In a race, the candidates' means are over different resamples, so they may not be "
            "comparable. The column `.B` has each one's resample count.",
            stacklevel=4,
        )
    extra_columns = fit.results.columns.intersection([f"{metric}SD", ".B"])
    table = fit.results[[*names, metric, *extra_columns]]
    table = table.assign(chosen=table.index.isin(select_matching_rows(table, fit.bestTune).index))
    titles = get_parameter_titles(fit)
    plotted = table.assign(**{name: as_axis_values(table[name]) for name in names})
    counts = [plotted[name].nunique() for name in names]
    if math.prod(counts) > 2 * len(table) or math.prod(counts[2:]) > _MAX_FACET_COUNT:
        _draw_parameter_panels(canvas, plotted, names, metric, titles)
        for ax in canvas.axes:
            if ax.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                ax.set_ylabel(format_score_title(metric, fit.control))
    else:
        _draw_grid_profile(canvas, plotted, names, metric, titles)
        canvas.set_axis_labels(
            format_label(titles[names[0]]), format_score_title(metric, fit.control)
        )
    return table


def get_parameter_titles(fit: Train) -> dict[str, str]:
    return {
        parameter.name: parameter.label or parameter.name for parameter in fit.modelInfo.parameters
    }


def list_varied_parameters(fit: Train) -> list[str]:
    """Return the parameters with several values: numeric first, then by descending count."""
    if fit.control.method == "none":
        raise ValueError('A fit with method="none" has no resampled scores to plot.')
    columns = {name: as_axis_values(fit.results[name]) for name in fit.modelInfo.parameter_names}
    names = [name for name, values in columns.items() if values.nunique() > 1]
    if not names:
        raise ValueError(
            f"No tuning parameter of this {fit.method} fit has more than one value, so there is "
            "no profile to plot. Try plot(varImp(fit))."
        )
    return sorted(names, key=lambda n: (columns[n].dtype == "category", -columns[n].nunique()))


def as_axis_values(values: pd.Series) -> pd.Series:
    """Return numbers as they are, and any other values as categories of text."""
    values = values.infer_objects()
    if values.dtype.kind in "iuf" and np.isfinite(values).all():
        return values
    texts = [str(value) for value in values]
    return pd.Series(pd.Categorical(texts, list(dict.fromkeys(texts))), values.index)


def get_axis_positions(values: pd.Series) -> pd.Series:
    return values.cat.codes if values.dtype == "category" else values


def configure_parameter_axis(ax: Axes, values: pd.Series) -> None:
    if values.dtype == "category":
        style.set_column_labels(ax, values.cat.categories, max_characters=30)
        ax.set_xlim(-0.5, len(values.cat.categories) - 0.5)
    else:
        style.set_grid_scale(ax, values)
    ax.margins(y=0.08)
    ax.grid(color="0.92")


def _draw_grid_profile(
    canvas: Canvas, table: pd.DataFrame, names: list[str], metric: str, titles: dict[str, str]
) -> None:
    x_column, by_line, by_panel = names[0], names[1:2], names[2:]
    facets = list(table.groupby(by_panel, observed=True)) if by_panel else [((), table)]
    lines = table[by_line[0]].drop_duplicates().sort_values().tolist() if by_line else [None]
    size = (3.4, 2.8) if by_panel else (5.6, 3.8)
    columns = table[by_panel[1]].nunique() if len(by_panel) == 2 else 0
    axes = canvas.add_panels(len(facets), *size, columns, sharex=True, sharey=True)
    entries, best_entries = {}, []
    headings = style.format_panel_titles(by_panel, [key for key, _ in facets])
    for ax, heading, (_, facet) in zip(axes, headings, facets, strict=True):
        for index, value in enumerate(lines):
            rows = (facet[facet[by_line[0]] == value] if by_line else facet).sort_values(x_column)
            line_style = style.get_line_style(index, len(lines), markevery=1 + len(rows) // 30)
            (entries[index],) = ax.plot(
                get_axis_positions(rows[x_column]), rows[metric], **line_style
            )
        best_entries += mark_best_candidate(ax, facet[facet["chosen"]], x_column, metric)
        configure_parameter_axis(ax, table[x_column])
        ax.set_title(heading, fontsize="medium")
    texts = style.format_labels(style.format_parameter_values(lines)) if by_line else []
    legend_entries = [(entries[i], text) for i, text in enumerate(texts)] + best_entries[:1]
    if legend_entries:
        canvas.add_legend(legend_entries, titles[by_line[0]] if by_line else None)


def _draw_parameter_panels(
    canvas: Canvas, table: pd.DataFrame, names: list[str], metric: str, titles: dict[str, str]
) -> None:
    best_entries = []
    for ax, name in zip(canvas.add_panels(len(names), 3.4, 3.2, sharey=True), names, strict=True):
        ax.plot(get_axis_positions(table[name]), table[metric], **style.get_point_style())
        best_entries += mark_best_candidate(ax, table[table["chosen"]], name, metric)
        configure_parameter_axis(ax, table[name])
        ax.set_xlabel(format_label(titles[name]))
    if best_entries:
        canvas.add_legend(best_entries[:1])


def mark_best_candidate(
    ax: Axes, chosen: pd.DataFrame, x_column: str, metric: str
) -> list[tuple[Any, str]]:
    if chosen.empty:
        return []
    return [
        (
            ax.plot(get_axis_positions(chosen[x_column]), chosen[metric], **style.HIGHLIGHT_MARKER)[
                0
            ],
            "chosen",
        )
    ]
