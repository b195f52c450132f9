"""Training and held-out scores by training set size and by model complexity."""

from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caretpy.analysis.arguments import validate_fit
from caretpy.inputs.frames import as_frame
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.resampled import select_matching_rows
from caretpy.plots import profiles, style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.validation import validate_choice
from caretpy.tuning.result import Train
from caretpy.tuning.training import train_on_dataset

_DATA_TYPES = ("Resampling", "Training", "Testing")
_KEYS = ["Data", "Training_Size"]


@accept_labels
def plotLearningCurve(
    x: Any, metric: str | None = None, *, ax: Any = None, figure: Any = None
) -> Figure:
    """Draw the frame from `learning_curve_dat`: each mean score, in a band of one SD.

    >>> table = {"RMSE": [4, 2, 1], "Training_Size": [10, 10, 20], "Data": "Resampling"}
    >>> plotLearningCurve(table).data["RMSE"].tolist()
    [3.0, 1.0]
    """
    canvas, table = Canvas(ax, figure), as_frame(x)
    metrics = [name for name in table if name not in _KEYS]
    if not metrics or not {*_KEYS} <= {*table.columns} or not table["Data"].isin(_DATA_TYPES).all():
        raise ValueError("`x` must be the frame that learning_curve_dat returns.")
    metric = validate_choice(metric or metrics[0], "metric", metrics)
    scores = table.groupby(_KEYS, observed=True)[metric]
    means = pd.DataFrame({metric: scores.mean(), f"{metric}SD": scores.std()}).reset_index()
    canvas.add_legend(_draw_bands(canvas.add_panel(5.2, 3.8), means, "Training_Size", metric))
    canvas.set_axis_labels("Training rows", style.format_label(metric))
    return canvas.attach_data(means)


@accept_labels
def plotComplexity(
    fit: Any,
    parameter: str | None = None,
    metric: str | None = None,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Plot training against resampled scores along one `parameter`, the others at their best.

    It fits each candidate to all the rows once more, on a private copy of the generator.

    >>> from caretpy import data, train
    >>> fit = train("mpg ~ .", data=data("mtcars"), method="pls", seed=1)
    >>> plotComplexity(fit).data.columns.tolist()
    ['Data', 'ncomp', 'RMSE', 'RMSESD']
    """
    canvas, varied = Canvas(ax, figure), profiles.list_varied_parameters(validate_fit(fit, "fit"))
    x_column = validate_choice(parameter or varied[0], "parameter", varied)
    metric = validate_choice(metric or fit.metric, "metric", fit.perfNames)
    held_out = select_matching_rows(
        fit.results, {k: v for k, v in fit.bestTune.items() if k != x_column}
    )
    if len(held_out) < 2:
        raise ValueError(f"No two candidates differ only in {x_column!r}. Train on a grid of it.")
    parts = {"Resampling": held_out, "Training": _compute_training_scores(fit, held_out)}
    table = pd.concat(parts, names=["Data"]).reset_index("Data").reset_index(drop=True)
    table = table.reindex(columns=["Data", x_column, metric, f"{metric}SD"])
    plotted, panel = (
        table.assign(**{x_column: profiles.as_axis_values(table[x_column])}),
        canvas.add_panel(5.2, 3.8),
    )
    entries = _draw_bands(panel, plotted, x_column, metric)
    chosen = plotted.index.isin(select_matching_rows(table, fit.bestTune).index[:1])
    entries += profiles.mark_best_candidate(panel, plotted[chosen], x_column, metric)
    profiles.configure_parameter_axis(panel, plotted[x_column])
    canvas.add_legend(entries)
    canvas.set_axis_labels(
        style.format_label(profiles.get_parameter_titles(fit)[x_column]), style.format_label(metric)
    )
    return canvas.attach_data(table)


def _compute_training_scores(fit: Train, candidates: pd.DataFrame) -> pd.DataFrame:
    """Run `train` again with one resample, which both trains and tests on every row."""
    data, log = fit.require_data("plotComplexity"), FitDiagnostics()
    control = replace(
        fit.control,
        method="apparent",
        index=None,
        indexOut=None,
        seeds=None,
        selectionFunction="best",
        verboseIter=False,
    )
    call = replace(fit.call, trControl=control, tuneGrid=candidates[fit.modelInfo.parameter_names])
    results = train_on_dataset(data, call, (fit.start or get_current_stream()).copy(), log).results
    log.emit_warnings()
    return results


def _draw_bands(ax: Axes, table: pd.DataFrame, x_column: str, metric: str) -> list[tuple[Any, str]]:
    entries = []
    for index, data_type in enumerate(_DATA_TYPES):
        rows = table[table["Data"] == data_type].sort_values(x_column)
        if len(rows):
            x, mean, sd = (
                profiles.get_axis_positions(rows[x_column]),
                rows[metric],
                rows[f"{metric}SD"],
            )
            line_style = style.get_line_style(
                index, len(_DATA_TYPES), markevery=1 + len(rows) // 30
            )
            ax.fill_between(x, mean - sd, mean + sd, color=line_style["color"], alpha=0.15, lw=0)
            entries.append(
                (ax.plot(x, mean, **line_style)[0], data_type + " ± SD" * int(sd.notna().any()))
            )
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    return entries
