"""ROC, precision-recall, calibration and lift curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caretpy.analysis.curves import prCurve, rocCurve
from caretpy.analysis.gains import Lift
from caretpy.analysis.reliability import Calibration
from caretpy.plots import style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.plots.style import format_label
from caretpy.runtime.validation import validate_choice, validate_float

_CURVE_STYLES: dict[str, dict[str, Any]] = {
    "resample": {"color": "#56b4e9", "linewidth": 0.8, "alpha": 0.6},
    "mean": {"color": style.BLUE, "linewidth": 2.4},
    "pooled": {"color": style.BLUE, "linewidth": 2},
    "micro": {"color": "black", "linewidth": 2.4, "linestyle": ":"},
    "macro": {"color": "black", "linewidth": 2.4},
}


@accept_labels
def plotROC(
    x: Any,
    obs: Any = None,
    positive: Any = None,
    by: str | None = None,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Draw the curves of `rocCurve`, which explains the arguments, with their areas.

    >>> float(plotROC([0.9, 0.6, 0.7, 0.2], ["a", "a", "b", "b"]).data["AUC"].iloc[0])
    0.75
    """
    canvas, table = Canvas(ax, figure), rocCurve(x, obs, positive, by)
    _draw_curves(canvas, table.assign(x=1 - table["specificity"], y=table["sensitivity"]), "AUC")
    canvas.axes[0].plot([0, 1], [0, 1], **style.REFERENCE_LINE)
    canvas.set_axis_labels("1 − specificity", "Sensitivity")
    return canvas.attach_data(table)


@accept_labels
def plotPR(
    x: Any,
    obs: Any = None,
    positive: Any = None,
    by: str | None = None,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Draw the curves of `prCurve` as steps, whose area is the average precision (AP).

    >>> round(float(plotPR([0.9, 0.6, 0.7, 0.2], ["a", "a", "b", "b"]).data["AP"].iloc[0]), 3)
    0.833
    """
    canvas, table = Canvas(ax, figure), prCurve(x, obs, positive, by)
    _draw_curves(canvas, table.assign(x=table["recall"], y=table["precision"]), "AP", steps=True)
    canvas.set_axis_labels("Recall", "Precision")
    return canvas.attach_data(table)


def _draw_curves(canvas: Canvas, table: pd.DataFrame, area: str, steps: bool = False) -> None:
    ax, entries = canvas.add_panel(4.4, 4.2), {}
    curves = [rows for _, rows in table.groupby(["kind", "curve"], sort=False)]
    folds = [rows[area].iloc[0] for rows in curves if rows["kind"].iloc[0] == "resample"]
    count = sum(rows["kind"].iloc[0] not in _CURVE_STYLES for rows in curves)
    names = style.format_labels((rows["curve"].iloc[0] for rows in curves), 24)
    for index, (name, rows) in enumerate(zip(names, curves, strict=True)):
        kind, size = rows[["kind", area]].iloc[0]
        x, y = rows["x"].to_numpy(), rows["y"].to_numpy()
        if steps:
            x, y = np.append(0, x), np.append(y[0], y)
        line_style = _CURVE_STYLES.get(kind) or _get_sparse_marker_style(index, count)
        (line,) = ax.plot(x, y, drawstyle="steps-pre" if steps else "default", **line_style)
        if kind == "resample":
            entries[0] = line, f"{len(folds)} resamples"
        else:
            spread = f" ± {np.std(folds, ddof=1):.3f}" if len(folds) > 1 else ""
            entries[index] = line, f"{name} ({area} {size:.3f}{spread})"
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    canvas.add_legend(list(entries.values()))


def _get_sparse_marker_style(index: int, count: int) -> dict[str, Any]:
    """Markers are spaced by distance, and staggered so that coinciding curves all show."""
    return style.get_line_style(index, count, markevery=(0.2 * index / count, 0.2), linewidth=1.3)


def draw_calibration_curves(canvas: Canvas, x: Calibration) -> pd.DataFrame:
    """Draw each model's non-empty bins, offset horizontally so that intervals do not overlap."""
    entries, count = {}, len(x.probNames)
    for ax, panel in _add_group_panels(canvas, x.data, "bin"):
        ax.plot([0, 100], [0, 100], **style.REFERENCE_LINE)
        for index, model in enumerate(x.probNames):
            rows = panel[panel["calibModelVar"] == model].dropna(subset="Lower")
            line_style, shift = (
                style.get_line_style(index, count),
                (index - (count - 1) / 2) * min(1, 4 / count),
            )
            ax.vlines(
                rows["midpoint"] + shift,
                rows["Lower"],
                rows["Upper"],
                line_style["color"],
                alpha=0.3,
            )
            (entries[model],) = ax.plot(rows["midpoint"] + shift, rows["Percent"], **line_style)
    canvas.set_axis_labels("Bin midpoint (%)", f"Observed {format_label(x.class_)} (%)")
    canvas.add_legend(list(zip(entries.values(), style.format_labels(entries), strict=True)))
    return x.data.copy()


def draw_lift_curves(
    canvas: Canvas, x: Lift, plot: str = "gain", values: Any = None
) -> pd.DataFrame:
    """Draw a "gain" or "lift" chart, with reference lines at the event percentages `values`."""
    gain = validate_choice(plot, "plot", ("gain", "lift")) == "gain"
    targets = (
        [] if values is None else [validate_float(v, "values", 0, 100) for v in np.ravel(values)]
    )
    if targets and not gain:
        raise ValueError('`values` applies only to plot="gain".')
    entries, models = {}, x.data["liftModelVar"].unique().tolist()
    for ax, panel in _add_group_panels(canvas, x.data, "cuts"):
        if gain:
            ax.fill([0, panel["EventPct"].iloc[-1], 100], [0, 100, 100], color="0.93", zorder=0)
        else:
            ax.axhline(1, **style.REFERENCE_LINE)
        for model, rows in panel.groupby("liftModelVar", sort=False):
            line_style = _get_sparse_marker_style(models.index(model), len(models))
            if gain:
                entries[model] = _draw_gain_curve(ax, rows, targets, line_style)
            else:
                (entries[model],) = ax.plot(
                    *rows[["cuts", "lift"]].dropna().to_numpy().T, **line_style
                )
    gain_title = f"{format_label(x.class_)} found (%)"
    canvas.set_axis_labels(*(("Rows tested (%)", gain_title) if gain else ("Cut-off", "Lift")))
    canvas.add_legend(list(zip(entries.values(), style.format_labels(entries), strict=True)))
    return x.data.copy()


def _draw_gain_curve(
    ax: Axes, rows: pd.DataFrame, targets: list[float], line_style: dict[str, Any]
) -> Any:
    tested, event_percent = np.append(0, rows["CumTestedPct"]), np.append(0, rows["CumEventPct"])
    (line,) = ax.plot(tested, event_percent, **line_style)
    for target in targets:
        tested_percent = np.interp(
            -target, -event_percent[::-1], tested[::-1]
        )  # where it is first reached
        ax.plot(
            [0, tested_percent, tested_percent],
            [target, target, 0],
            color=line_style["color"],
            linewidth=0.7,
        )
    return line


def _add_group_panels(
    canvas: Canvas, table: pd.DataFrame, first_data_column: str
) -> list[tuple[Axes, pd.DataFrame]]:
    """Split by the formula's groups, whose columns precede `first_data_column`."""
    keys = table.columns[1 : table.columns.get_loc(first_data_column)].tolist()
    groups = list(table.groupby(keys, observed=True)) if keys else [((), table)]
    size = (3.3, 3.2) if keys else (4.6, 4.2)
    axes = canvas.add_panels(len(groups), *size, sharex=True, sharey=True)
    for ax, title in zip(
        axes, style.format_panel_titles(keys, [key for key, _ in groups]), strict=True
    ):
        ax.set_title(title, fontsize="medium")
    return [(ax, rows) for ax, (_, rows) in zip(axes, groups, strict=True)]
