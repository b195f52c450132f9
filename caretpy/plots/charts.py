"""Drawing the `Chart` that a fitted model describes."""

import pandas as pd

from caretpy.methods.charts import Chart
from caretpy.plots import style
from caretpy.plots.canvas import Canvas

_MAX_LEGEND_ENTRIES = 32


def draw_chart(canvas: Canvas, chart: Chart) -> pd.DataFrame:
    ax, data = canvas.add_panel(), chart.data
    groups = [(None, data)] if chart.group is None else list(data.groupby(chart.group, sort=False))
    artists = []
    for index, (_, rows) in enumerate(groups):
        color = style.get_color(index, len(groups))
        if chart.interval:
            ax.vlines(rows[chart.x], *(rows[end] for end in chart.interval), color="0.65", lw=1)
        if chart.kind == "bars":
            ax.bar(range(len(rows)), rows[chart.y], color=color)
            style.set_column_labels(ax, rows[chart.x])
            continue
        line_style = (
            style.get_point_style(index, len(groups), len(data))
            if chart.kind == "points"
            else style.get_line_style(index, len(groups))
        )
        if chart.kind == "lines":
            line_style["marker"] = "none"
        artists += ax.plot(rows[chart.x], rows[chart.y], **line_style)
    for position in chart.x_references:
        ax.axvline(position, **style.REFERENCE_LINE)
    for position in chart.y_references:
        ax.axhline(position, **style.REFERENCE_LINE)
    if chart.has_log_x:
        style.set_grid_scale(ax, data[chart.x])
    canvas.set_axis_labels(*style.format_labels([chart.xlab or chart.x, chart.ylab or chart.y], 60))
    if chart.main:
        ax.set_title(style.format_label(chart.main, 70))
    if 1 < len(artists) <= _MAX_LEGEND_ENTRIES:
        labels = style.format_labels(name for name, _ in groups)
        canvas.add_legend(list(zip(artists, labels, strict=True)))
    return data
