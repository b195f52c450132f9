"""Plots of observed values and residuals against predictions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caretpy.analysis.held_out import get_held_out_predictions, is_result
from caretpy.inputs.frames import as_frame
from caretpy.metrics.inputs import (
    is_label_column,
    read_paired_codes,
    read_paired_numbers,
    read_paired_series,
)
from caretpy.plots import style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.runtime.validation import validate_bool

_SOURCE_COLUMNS = ["object", "dataType"]


@accept_labels
def plotObsVsPred(
    object: Any, obs: Any = None, equalRanges: bool = True, *, ax: Any = None, figure: Any = None
) -> Figure:
    """Plot observed against predicted values; for classes, the accuracy of each model.

    Args:
        object: Predictions; a fit or nested result, for its held-out predictions; or a frame
            with ``obs`` and ``pred``. That of `extractPrediction` gets a panel for each model.
        obs: The observed values, if `object` holds only predictions.
        equalRanges: Whether both axes cover the same range.

    >>> plotObsVsPred([1.5, 2.0, 3.5], [1, 2, 4]).data.columns.tolist()
    ['obs', 'pred']
    """
    canvas, equal, table = (
        Canvas(ax, figure),
        validate_bool(equalRanges, "equalRanges"),
        _read_predictions(object, obs),
    )
    if _has_class_labels(table):
        return canvas.attach_data(_draw_accuracies(canvas, table))
    table = _convert_to_numbers(table)
    for panel in _draw_scatter_panels(canvas, table, "obs", 4.2):
        panel.axline((table["obs"].mean(),) * 2, slope=1, **style.REFERENCE_LINE)
        if equal:
            panel.update_datalim([(end, end) for end in _compute_range(table)])
            panel.set_box_aspect(1)
            panel.autoscale_view()
    canvas.set_axis_labels(_get_prediction_title(object), "Observed")
    return canvas.attach_data(table)


@accept_labels
def plotResiduals(object: Any, obs: Any = None, *, ax: Any = None, figure: Any = None) -> Figure:
    """Plot observed minus predicted against predicted values. Input is as for `plotObsVsPred`.

    >>> plotResiduals([1.5, 2.0, 3.5], [1, 2, 4]).data["residual"].tolist()
    [-0.5, 0.0, 0.5]
    """
    canvas, table = Canvas(ax, figure), _read_predictions(object, obs)
    if _has_class_labels(table):
        raise TypeError("Residuals need a numeric outcome. Try plot(confusionMatrix(...)).")
    table = _convert_to_numbers(table)
    table = table.assign(residual=table["obs"] - table["pred"])
    for panel in _draw_scatter_panels(canvas, table, "residual", 3.6):
        panel.axhline(0, **style.REFERENCE_LINE)
    canvas.set_axis_labels(_get_prediction_title(object), "Residual (observed − predicted)")
    return canvas.attach_data(table)


def _has_class_labels(table: pd.DataFrame) -> bool:
    return any(is_label_column(table[name], name) for name in ("obs", "pred"))


def _get_prediction_title(source: Any) -> str:
    return "Predicted (held out)" if is_result(source) else "Predicted"


def _read_predictions(source: Any, obs: Any) -> pd.DataFrame:
    if is_result(source):
        if obs is not None:
            raise TypeError("With `obs`, give predictions, such as fit.predict(new), not the fit.")
        table = get_held_out_predictions(source)
    elif obs is None:
        table = as_frame(source, "object")
        if not {"obs", "pred"} <= {*table.columns}:
            raise ValueError("Give `obs`, or a frame with the columns 'obs' and 'pred'.")
    else:
        predicted, observed = read_paired_series(object=source, obs=obs)
        table = pd.DataFrame({"obs": observed.array, "pred": predicted.array})
    columns = [
        name for name in ("obs", "pred", "rowIndex", "Resample", *_SOURCE_COLUMNS) if name in table
    ]
    table = table[columns].dropna(subset=["obs", "pred"]).reset_index(drop=True)
    if table.empty:
        raise ValueError("No row has both an observed and a predicted value.")
    return table


def _convert_to_numbers(table: pd.DataFrame) -> pd.DataFrame:
    pred, obs = read_paired_numbers(table["pred"], table["obs"])
    if np.isinf([pred, obs]).any():
        raise ValueError("Some observed or predicted values are infinite. Drop those rows.")
    return table.assign(obs=obs, pred=pred)


def _compute_range(table: pd.DataFrame) -> tuple[float, float]:
    both = table[["obs", "pred"]].to_numpy()
    return both.min(), both.max()


def _group_rows(table: pd.DataFrame, by: str) -> list[tuple[Any, pd.DataFrame]]:
    return list(table.groupby(by, sort=False, observed=True)) if by in table else [("", table)]


def _draw_scatter_panels(canvas: Canvas, table: pd.DataFrame, y: str, height: float) -> list[Axes]:
    """Draw a panel for each model, with a point series for each ``dataType``."""
    models, data_types = (
        _group_rows(table, "object"),
        [data_type for data_type, _ in _group_rows(table, "dataType")],
    )
    size = (4.6, height) if len(models) == 1 else (3.3, 3.4)
    axes, entries = canvas.add_panels(len(models), *size, sharex=True, sharey=True), {}
    titles = style.format_labels(name for name, _ in models)
    for ax, title, (_, rows) in zip(axes, titles, models, strict=True):
        for data_type, part in _group_rows(rows, "dataType"):
            point_style = style.get_point_style(
                data_types.index(data_type), len(data_types), len(rows)
            )
            (entries[data_type],) = ax.plot(part["pred"], part[y], **point_style)
        ax.set_title(title, fontsize="medium")
    if "dataType" in table:
        canvas.add_legend(
            [(artist, style.format_label(data_type)) for data_type, artist in entries.items()]
        )
    return axes


def _draw_accuracies(canvas: Canvas, table: pd.DataFrame) -> pd.DataFrame:
    pred, obs, _ = read_paired_codes(pred=table["pred"], obs=table["obs"])
    sources = {name: table.get(name, "All") for name in _SOURCE_COLUMNS}
    row_accuracy = pd.DataFrame(sources | {"Accuracy": pred == obs})
    scores = row_accuracy.groupby(_SOURCE_COLUMNS, sort=False, observed=True, as_index=False).mean()
    models, data_types = scores["object"].unique().tolist(), _group_rows(scores, "dataType")
    ax, entries = canvas.add_panel(5.5, style.compute_panel_height(len(models))), []
    for index, (data_type, rows) in enumerate(data_types):
        point_style = style.get_point_style(index, len(data_types), markersize=8)
        (artist,) = ax.plot(rows["Accuracy"], [*map(models.index, rows["object"])], **point_style)
        entries.append((artist, style.format_label(data_type)))
    style.set_row_labels(ax, models)
    ax.grid(color="0.92")
    canvas.set_axis_labels("Accuracy", "Model")
    canvas.add_legend(entries)
    return scores
