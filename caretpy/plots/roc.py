"""pROC's plots: a curve with its area, thresholds and confidence band."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from caretpy.analysis.roc.coordinates import coords
from caretpy.analysis.roc.curve import Roc
from caretpy.analysis.roc.intervals import AreaInterval, CoordinateIntervals, ci_se
from caretpy.plots import style
from caretpy.plots.canvas import Canvas
from caretpy.rcompat.session import activate_stream, get_current_stream
from caretpy.runtime.choices import match_choice

_CURVE_ID = "roc"
_BAND_POINT_COUNT = 41
_LINE_TYPES = {1: "solid", 2: "dashed", 3: "dotted", 4: "dashdot"}


def draw_roc(
    canvas: Canvas,
    x: Roc,
    add: bool = False,
    ci: Any = None,
    col: Any = None,
    lwd: float = 2,
    lty: Any = 1,
    legacy_axes: bool = False,
    grid: Any = False,
    auc_polygon: bool = False,
    auc_polygon_col: Any = None,
    max_auc_polygon: bool = False,
    print_auc: bool = False,
    print_auc_col: Any = None,
    print_auc_x: float | None = None,
    print_auc_y: float | None = None,
    print_thres: Any = False,
    print_thres_best_method: str = "youden",
) -> pd.DataFrame:
    """Draw a curve. `ci` is a result of `ci_se` or `ci_sp`, or True for a 95% band."""
    scale, band = x.points.scale, _select_band(x, ci)
    points = "best" if print_thres is True else print_thres
    marked = None if points is False else coords(x, points, best_method=print_thres_best_method)
    ax = _select_axes(canvas, x, add, legacy_axes)
    curve_count = len(_list_curves(ax))
    color = col or style.get_color(curve_count, curve_count + 1)
    rates = x.specificities, x.sensitivities
    ax.plot(*rates, color=color, linewidth=lwd, linestyle=_LINE_TYPES.get(lty, lty), gid=_CURVE_ID)
    if band is not None:
        _draw_band(ax, band, "shape", color)
    if max_auc_polygon:
        ax.fill_between([0, scale], scale, color="0.95", linewidth=0, zorder=0)
    if auc_polygon:
        opacity = 0.12 if auc_polygon_col is None else 1
        ax.fill_between(*rates, color=auc_polygon_col or color, alpha=opacity, linewidth=0)
    if grid:
        ax.grid(linestyle=":")
    digits, unit = (1, "%") if x.percent else (3, "")
    if print_auc:
        text = f"{'Partial ' * bool(x.area_settings.limits)}AUC: {x.auc:.{digits}f}{unit}"
        if isinstance(x.ci, AreaInterval):
            text += f" ({x.ci[0]:.{digits}f}{unit}–{x.ci[2]:.{digits}f}{unit})"
        left = scale * 0.6 if print_auc_x is None else print_auc_x
        top = scale * (0.4 - 0.07 * curve_count) if print_auc_y is None else print_auc_y
        ax.text(left, top, text, color=print_auc_col or color, va="top")
    for threshold, *point in () if marked is None else marked.to_numpy():
        ax.plot(*point, "o", color=color)
        text = f"{threshold:.{digits}f} ({', '.join(f'{rate:.{digits}f}{unit}' for rate in point)})"
        ax.annotate(
            text, (point[0], point[1]), (5, -12), textcoords="offset points", fontsize="small"
        )
    return coords(x, ignore_partial_auc=True)


def draw_roc_intervals(
    canvas: Canvas, x: CoordinateIntervals, type: str = "bars", col: Any = None
) -> pd.DataFrame:
    """Draw a band as "bars" or a "shape": on the current ROC plot, or else with its own curve."""
    kind, ax = match_choice(type, "type", ("bars", "shape")), _find_current_roc_axes(canvas)
    (table,) = _require_band(x).tables.values()
    if ax is None:
        draw_roc(canvas, x.roc, ci=False)
    else:
        canvas.ax = ax
        canvas.add_panel()
    _draw_band(canvas.axes[0], x, kind, col or _list_curves(canvas.axes[0])[-1].get_color())
    return table.rename_axis(x.input).reset_index()


def _select_band(curve: Roc, ci: Any) -> CoordinateIntervals | None:
    if ci is None or isinstance(ci, bool):
        if ci is not False and isinstance(curve.ci, CoordinateIntervals):
            return _require_band(curve.ci)
        if not ci:
            return None
        with activate_stream(get_current_stream().copy()):  # R's plot takes no draws
            return ci_se(curve, np.linspace(0, curve.points.scale, _BAND_POINT_COUNT))
    return _require_band(ci)


def _require_band(ci: Any) -> CoordinateIntervals:
    if not (isinstance(ci, CoordinateIntervals) and ci.is_band):
        raise TypeError("Only the intervals of `ci_se` and `ci_sp` can be drawn on a ROC plot.")
    return ci


def _list_curves(ax: Axes) -> list[Any]:
    return [line for line in ax.lines if line.get_gid() == _CURVE_ID]


def _find_current_roc_axes(canvas: Canvas) -> Axes | None:
    """Return the given axes, or else pyplot's current ones, if they have a ROC curve."""
    import matplotlib.pyplot as plt

    figure = canvas.figure or (plt.gcf() if canvas.ax is None and plt.get_fignums() else None)
    ax = canvas.ax or (figure.axes[-1] if figure and figure.axes else None)
    return ax if ax is not None and _list_curves(ax) else None


def _select_axes(canvas: Canvas, curve: Roc, add: bool, legacy_axes: bool) -> Axes:
    if (add or canvas.ax is not None) and (ax := _find_current_roc_axes(canvas)):
        canvas.ax = ax
        return canvas.add_panel()
    if add and canvas.ax is None:
        raise ValueError("add=True needs an open ROC plot. Plot the first curve without it.")
    ax, scale, unit = canvas.add_panel(4.6, 4.4), curve.points.scale, " (%)" * curve.percent
    ax.plot([scale, 0], [0, scale], **style.REFERENCE_LINE)
    ax.set(xlim=(1.02 * scale, -0.02 * scale), ylim=(-0.02 * scale, 1.02 * scale), aspect=1)
    if legacy_axes:
        ax.xaxis.set_major_formatter(lambda value, _: f"{abs(round(scale - value, 6)):g}")
    prefix = f"{scale:g} − " * legacy_axes
    canvas.set_axis_labels(f"{prefix}Specificity{unit}", f"Sensitivity{unit}")
    return ax


def _draw_band(ax: Axes, band: CoordinateIntervals, kind: str, color: Any) -> None:
    (table,) = band.tables.values()
    table, is_vertical = table.sort_index(), band.input == "specificity"
    bounds = table.index.to_numpy(), table.iloc[:, 0].to_numpy(), table.iloc[:, 2].to_numpy()
    if kind == "shape":
        fill = ax.fill_between if is_vertical else ax.fill_betweenx
        fill(*bounds, color=color, alpha=0.2, linewidth=0)
    else:
        (ax.vlines if is_vertical else ax.hlines)(*bounds, color=color, linewidth=1)
