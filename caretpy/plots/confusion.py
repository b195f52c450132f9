"""A confusion matrix as a heat map."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.plots import style
from caretpy.plots.canvas import Canvas
from caretpy.runtime.validation import validate_bool

_MAX_ANNOTATED_CLASS_COUNT = 30
_UNITS = {"overall": "Percent of held-out rows", "average": "Rows per resample"}


def draw_confusion_matrix(canvas: Canvas, matrix: Any, normalize: bool = False) -> pd.DataFrame:
    """Draw the heat map. `normalize` divides each cell by the total of its observed class."""
    table, unit = matrix.table, _UNITS.get(getattr(matrix, "norm", ""), "Rows")
    if validate_bool(normalize, "normalize"):
        table, unit = table / table.sum(), "Share of the true class"
    cells, size = table.to_numpy(float), len(table)
    side = min(2.8 + 0.3 * size, 16) + 0.05 * max(map(len, style.format_labels(table, 24)))
    ax = canvas.add_panel(side + 0.9, side - 0.2)
    image = ax.imshow(cells, cmap="Blues", vmin=0, vmax=1 if normalize else None, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=unit, fraction=0.05, pad=0.03)
    if size <= _MAX_ANNOTATED_CLASS_COUNT:
        digits = 2 if normalize else 0 if np.array_equal(cells, cells.round()) else 1
        for (row, column), value in np.ndenumerate(np.nan_to_num(cells)):
            color = "white" if value > 0.6 * image.get_clim()[1] else "black" if value else "0.6"
            text = f"{value:.{digits}f}" if value else "0"
            font = "medium" if size <= 6 else "x-small"
            ax.text(column, row, text, color=color, fontsize=font, ha="center", va="center")
    style.set_row_labels(ax, table.index.tolist(), 24)
    style.set_column_labels(ax, table.columns, max_characters=int(9 * side))
    ax.set_ylim(size - 0.5, -0.5)
    ax.spines[:].set_visible(True)
    x, y = table.columns.name or "Reference", table.index.name or "Prediction"
    canvas.set_axis_labels(style.format_label(x), style.format_label(y))
    return table.copy()
