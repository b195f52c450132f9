"""Plots of resampled scores, paired differences between models, and variable importance."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caretpy.analysis.arguments import validate_choices
from caretpy.analysis.comparing import Resamples
from caretpy.analysis.differences import Differences
from caretpy.analysis.importance import VarImp
from caretpy.plots import intervals, style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.rcompat.inference import TTest, run_t_test

_MAX_PREDICTOR_COUNT = 500


@accept_labels
def bwplot(x: Any, metric: Any = None, *, ax: Any = None, figure: Any = None) -> Figure:
    """Draw box plots of `resamples` or of their `diff`, with a panel for each `metric`.

    >>> from caretpy import data, resamples, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> bwplot(resamples(fits), "RMSE").data.columns.tolist()
    ['Metric', 'Model', 'Resample', 'value']
    """
    canvas = Canvas(ax, figure)
    return canvas.attach_data(draw_score_boxes(canvas, x, metric))


@accept_labels
def dotplot(
    x: Any,
    metric: Any = None,
    conf_level: float | None = None,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Draw the means of `resamples` or of their `diff`, with t intervals.

    Differences get the intervals of the test that `diff` ran, at its adjusted level unless you give
    a `conf_level`. Otherwise that is 0.95 by default.

    >>> from caretpy import data, resamples, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> dotplot(resamples(fits).diff(), "RMSE").data.columns.tolist()
    ['Metric', 'Model', 'Estimate', 'LowerLimit', 'UpperLimit']
    """
    canvas = Canvas(ax, figure)
    return canvas.attach_data(draw_score_intervals(canvas, x, metric, conf_level))


def draw_score_boxes(canvas: Canvas, x: Any, metric: Any = None) -> pd.DataFrame:
    tables = select_scores(x, metric)
    for ax, table in zip(_add_metric_panels(canvas, x, tables), tables.values(), strict=True):
        intervals.draw_boxes(ax, list(table.items()))
    columns = {(name, model): v for name, table in tables.items() for model, v in table.items()}
    return pd.concat(columns, names=["Metric", "Model", "Resample"]).rename("value").reset_index()


def draw_score_intervals(
    canvas: Canvas, x: Any, metric: Any = None, conf_level: float | None = None
) -> pd.DataFrame:
    tables = select_scores(x, metric)
    rows = [
        (name, model, test.estimate, *getattr(test, "conf_int", (np.nan, np.nan)))
        for name, table in tables.items()
        for model, test in zip(table, _get_tests(x, name, conf_level), strict=True)
    ]
    data = pd.DataFrame(rows, columns=["Metric", "Model", "Estimate", "LowerLimit", "UpperLimit"])
    level = getattr(x, "confLevel", 0.95) if conf_level is None else conf_level
    for ax, name in zip(_add_metric_panels(canvas, x, tables), tables, strict=True):
        part = data[data["Metric"] == name]
        intervals.draw_intervals(ax, part["Model"].tolist(), *part.iloc[:, 2:].to_numpy(float).T)
        ax.set_xlabel(f"{ax.get_xlabel()}\n(estimate, {100 * level:.4g}% interval)")
    return data


def _get_tests(x: Resamples | Differences, metric: str, level: float | None) -> list[Any]:
    """Differences keep the tests that `diff` ran, which may be corrected or one-sided."""
    if isinstance(x, Differences):
        tests = list(x.statistics[metric].values())
    else:
        tests = [run_t_test(values) for _, values in x.scores(metric).items()]
    if level is None:
        return tests
    if not all(isinstance(test, TTest) for test in tests):
        raise ValueError("With your own `test`, set the level in diff(confLevel=), not here.")
    return [test.with_conf_level(level) for test in tests]


def select_scores(x: Any, metric: Any) -> dict[str, pd.DataFrame]:
    """Return, for each `metric`, a column of scores per model or of differences per pair."""
    if isinstance(x, Resamples):
        return {name: x.scores(name) for name in validate_choices(metric, "metric", x.metrics)}
    if not isinstance(x, Differences):
        raise TypeError(f"`x` must be a result of resamples or diff, not a {type(x).__name__}.")
    return {
        name: x.difs[name].rename(columns=lambda pair: pair.replace(".diff.", " − "))
        for name in validate_choices(metric, "metric", x.metric)
    }


def _add_metric_panels(canvas: Canvas, x: Any, tables: dict[str, pd.DataFrame]) -> list[Axes]:
    rows, paired = next(iter(tables.values())).shape[1], isinstance(x, Differences)
    width = 6 if len(tables) == 1 else 3.5
    axes = canvas.add_panels(len(tables), width, style.compute_panel_height(rows), sharey=True)
    for ax, name in zip(axes, tables, strict=True):
        ax.set_xlabel("Difference in " * paired + style.format_label(name))
        if paired:
            ax.axvline(0, **style.REFERENCE_LINE)
    axes[0].set_ylabel("Models" if paired else "Model")
    return axes


def draw_importances(canvas: Canvas, x: VarImp, top: int | None = None) -> pd.DataFrame:
    """Draw a row for each of the `top` predictors, and a panel for each importance column."""
    table = x.ranked(top)
    if not 0 < len(table) <= _MAX_PREDICTOR_COUNT:
        raise ValueError(f"There are {len(table)} predictors. Plot 1 to 500 of them, with `top`.")
    if table.shape[1] == 2 and table.iloc[:, 0].equals(table.iloc[:, 1]):
        table = table.iloc[:, :1].set_axis(["Overall"], axis=1)
    count = table.shape[1]
    width, height = (
        5.5 if count == 1 else max(7.5 / count, 1.25),
        style.compute_panel_height(len(table)),
    )
    axes = canvas.add_panels(count, width, height, min(count, 12), sharex=True, sharey=True)
    titles = style.format_labels(table, wrap=14)
    for ax, title, (_, values) in zip(axes, titles, table.items(), strict=True):
        intervals.draw_intervals(ax, table.index.tolist(), values, 0, values)
        if count > 1:
            ax.set_title(title, fontsize="medium")
            ax.locator_params(axis="x", nbins=2, min_n_ticks=2)
    canvas.set_axis_labels("Importance", "Predictor")
    return table
