"""Scatter plots and densities of the scores in `resamples`."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from caretpy.analysis.arguments import validate_choices
from caretpy.analysis.comparing import Resamples
from caretpy.analysis.differences import Differences
from caretpy.plots import style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.plots.comparisons import select_scores
from caretpy.plots.densities import draw_density, stack_tables
from caretpy.rcompat.inference import run_t_test
from caretpy.runtime.validation import validate_choice

_TIMINGS = {
    "tTime": ("Everything", "Total time"),
    "mTime": ("FinalModel", "Final model time"),
    "pTime": ("Prediction", "Prediction time"),
}
_SECONDS_PER_UNIT = {"sec": 1, "min": 60, "hour": 3600}


@accept_labels
def xyplot(
    x: Any,
    what: str = "scatter",
    models: Any = None,
    metric: str | None = None,
    units: str = "min",
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Plot two models' `resamples` against each other, or each model's time against its score.

    Args:
        what: "scatter"; "BlandAltman", for the difference against the average; or the time of the
            whole call ("tTime"), the final model ("mTime") or its prediction ("pTime").
        models: The first two by default, or all of them for a time.
        metric: The first by default.
        units: "sec", "min" or "hour".

    >>> from caretpy import data, resamples, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> xyplot(resamples(fits), "BlandAltman").data.columns.tolist()
    ['knn', 'pls', 'Average', 'Difference']
    """
    if not isinstance(x, Resamples):
        raise TypeError(f"`x` must be a result of resamples, not a {type(x).__name__}.")
    validate_choice(what, "what", ("scatter", "BlandAltman", *_TIMINGS))
    validate_choice(units, "units", _SECONDS_PER_UNIT)
    metric = x.metrics[0] if metric is None else metric
    if models is None and what not in _TIMINGS:
        models = x.models[:2]
    scores = x.scores(metric)[validate_choices(models, "models", x.models)]
    canvas = Canvas(ax, figure)
    if what in _TIMINGS:
        return canvas.attach_data(_draw_times(canvas, scores, x.timings, what, metric, units))
    if scores.shape[1] != 2:
        raise ValueError(f"what={what!r} needs two `models`, not {scores.shape[1]}.")
    draw = _draw_pair if what == "scatter" else _draw_differences
    table = draw(canvas, scores)
    canvas.axes[0].set_title(style.format_label(metric))
    return canvas.attach_data(table)


def _draw_pair(canvas: Canvas, scores: pd.DataFrame) -> pd.DataFrame:
    (_, first), (_, second) = scores.items()
    ax, ends = canvas.add_panel(4.6, 4.6), scores.stack().agg(["min", "max"]).fillna(0)
    ax.plot(second, first, **style.get_point_style(point_count=len(scores)))
    ax.axline((ends["min"],) * 2, slope=1, **style.REFERENCE_LINE)
    ax.update_datalim([(end, end) for end in ends])
    ax.set_box_aspect(1)
    ax.autoscale_view()
    canvas.set_axis_labels(*style.format_labels(scores)[::-1])
    return scores


def _draw_differences(canvas: Canvas, scores: pd.DataFrame) -> pd.DataFrame:
    (_, first), (_, second) = scores.items()
    ax, average, difference = canvas.add_panel(), (first + second) / 2, first - second
    ax.plot(average, difference, **style.get_point_style(point_count=len(scores)))
    ax.axhline(0, **style.REFERENCE_LINE)
    canvas.set_axis_labels("Average", " − ".join(style.format_labels(scores)))
    return pd.concat([scores, average.rename("Average"), difference.rename("Difference")], axis=1)


def _draw_times(
    canvas: Canvas, scores: pd.DataFrame, timings: pd.DataFrame, what: str, metric: str, units: str
) -> pd.DataFrame:
    column, title = _TIMINGS[what]
    times = timings.loc[scores.columns, column] / _SECONDS_PER_UNIT[units]
    if times.isna().all():
        remedy = " Train with trainControl(timingSamps=100)." * (what == "pTime")
        raise ValueError(f"what={what!r} needs a time that no model has recorded.{remedy}")
    tests = [run_t_test(values) for _, values in scores.items()]
    table = pd.DataFrame(
        [(test.estimate, *test.conf_int) for test in tests],
        pd.Index(scores.columns, name="Model"),
        ["Estimate", "LowerLimit", "UpperLimit"],
    ).assign(Time=times)
    ax, points = canvas.add_panel(), []
    for index, (estimate, lower, upper, time) in enumerate(table.to_numpy()):
        point_style = style.get_point_style(index, len(table), markersize=7, alpha=1)
        ax.hlines(time, lower, upper, color=point_style["color"])
        points += ax.plot(estimate, time, **point_style)
    canvas.set_axis_labels(
        f"{style.format_label(metric)} (mean, 95% interval)", f"{title} ({units})"
    )
    canvas.add_legend(list(zip(points, style.format_labels(scores), strict=True)))
    return table.reset_index()


@accept_labels
def densityplot(
    x: Any, models: Any = None, metric: Any = None, *, ax: Any = None, figure: Any = None
) -> Figure:
    """Draw each model's density of `resamples`, or of their `diff`, with a panel for each `metric`.

    >>> from caretpy import data, resamples, train
    >>> fits = {m: train("mpg ~ .", data=data("mtcars"), method=m, seed=1) for m in ("knn", "pls")}
    >>> densityplot(resamples(fits), metric="RMSE").data.columns.tolist()
    ['Metric', 'Model', 'x', 'Density']
    """
    canvas, tables, curves = Canvas(ax, figure), select_scores(x, metric), {}
    if models is not None and isinstance(x, Differences):
        raise TypeError("For differences, select the `models` in diff(), not here.")
    names = validate_choices(models, "models", list(next(iter(tables.values()))))
    axes = canvas.add_panels(len(tables), *((6, 4) if len(tables) == 1 else (3.5, 3)))
    for panel, (name, table) in zip(axes, tables.items(), strict=True):
        lines = []
        for index, model in enumerate(names):
            line, curves[name, model] = draw_density(panel, table[model], index, len(names))
            panel.plot(table[model], [0] * len(table), "|", color=line.get_color(), alpha=0.6)
            lines.append(line)
        if isinstance(x, Differences):
            panel.axvline(0, **style.REFERENCE_LINE)
        panel.set_xlabel("Difference in " * isinstance(x, Differences) + style.format_label(name))
    axes[0].set_ylabel("Density")
    canvas.add_legend(list(zip(lines, style.format_labels(names), strict=True)))
    return canvas.attach_data(stack_tables(curves, ["Metric", "Model"]))
