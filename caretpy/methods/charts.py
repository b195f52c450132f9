"""A plot described as data, so that a fitted model has one without importing Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd


@dataclass(frozen=True, eq=False)
class Chart:
    """One panel, which a model's ``build_chart(**options)`` returns for `plot` to draw.

    Attributes:
        data: The plotted numbers. `x`, `y`, `group` and `interval` name its columns.
        group: One series is drawn for each value of this column.
        interval: The lower and upper ends of a vertical error bar at each point.
        x_references, y_references: Where to draw vertical and horizontal reference lines.
        xlab, ylab: The axes' labels, if they differ from the columns' names.
    """

    data: pd.DataFrame
    x: Any
    y: Any
    kind: Literal["lines", "points", "lines and points", "bars"] = "lines"
    group: Any = None
    interval: tuple[Any, Any] | None = None
    x_references: Sequence[float] = ()
    y_references: Sequence[float] = ()
    has_log_x: bool = False
    xlab: str | None = None
    ylab: str | None = None
    main: str | None = None
