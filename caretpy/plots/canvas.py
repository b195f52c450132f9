"""Where a plot is drawn: on the caller's axes or figure, or else on a new pyplot figure."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from caretpy.plots.style import format_label
from caretpy.runtime.validation import validate_float

MAX_PANEL_COUNT = 64
_LEGEND_ROWS = 16
LABEL_ARGUMENTS = ("main", "xlab", "ylab", "xlim", "ylim")


class PlotFigure(Figure):
    """A figure that a notebook shows once, whether or not it is a cell's last value."""

    def _repr_mimebundle_(self, **_: Any) -> None:
        if "inline" in matplotlib.get_backend():  # which shows every open figure after the cell
            import matplotlib.pyplot as plt

            plt.close(self)


@dataclass
class Canvas:
    """A plot's destination. The figure is created with its panels, so earlier errors leak none."""

    ax: Any = None
    figure: Any = None
    axes: list[Axes] = field(default_factory=list)
    is_auto_sized: bool = False

    def __post_init__(self) -> None:
        if self.ax is not None and self.figure is not None:
            raise TypeError("Give `ax` or `figure`, not both.")
        if not isinstance(self.ax, Axes | None):
            raise TypeError(f"`ax` must be one Matplotlib Axes, not a {type(self.ax).__name__}.")
        if not isinstance(self.figure, FigureBase | None):
            type_name = type(self.figure).__name__
            raise TypeError(
                f"`figure` must be a Matplotlib figure or subfigure, not a {type_name}."
            )

    def add_panel(self, width: float = 6.0, height: float = 4.0) -> Axes:
        return self.add_panels(1, width, height)[0]

    def add_panels(
        self, count: int, width: float, height: float, columns: int = 0, **subplot_options: Any
    ) -> list[Axes]:
        """Return `count` axes, row by row. `width` and `height` are inches per panel."""
        if count > MAX_PANEL_COUNT:
            raise ValueError(
                f"This plot would have {count} panels. Select at most {MAX_PANEL_COUNT}."
            )
        if self.ax is not None:
            if count > 1:
                raise ValueError(f"This plot has {count} panels, so give `figure`, not `ax`.")
            self.figure, self.axes = self.ax.figure, [self.ax]
            return self.axes
        columns = columns or (count if count <= 3 else math.ceil(math.sqrt(count)))
        rows = math.ceil(count / columns)
        self._prepare_figure((width * columns, height * rows))
        grid = (
            self.figure.subplots(rows, columns, squeeze=False, **subplot_options).ravel().tolist()
        )
        for index in range(count, len(grid)):
            grid[index].remove()
            grid[index - columns].tick_params(labelbottom=True)
        self.axes = grid[:count]
        for ax in self.axes:
            ax.spines[["top", "right"]].set_visible(False)
        return self.axes

    def _prepare_figure(self, size: tuple[float, float]) -> None:
        if self.figure is None:
            import matplotlib.pyplot as plt

            self.figure = plt.figure(FigureClass=PlotFigure)
        if isinstance(self.figure, Figure):
            if self.figure.get_layout_engine() is None:
                self.figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
            if self._has_default_size():
                self.figure.set_size_inches(size)
                self.is_auto_sized = True

    def _has_default_size(self) -> bool:
        return list(self.figure.get_size_inches()) == list(matplotlib.rcParams["figure.figsize"])

    def set_axis_labels(self, x: Any, y: Any) -> None:
        """Label the axes of the only panel, or of all panels together."""
        if len(self.axes) == 1:
            self.axes[0].set(xlabel=x, ylabel=y)
        else:
            self.figure.supxlabel(x, fontsize="medium")
            self.figure.supylabel(y, fontsize="medium")

    def add_legend(self, entries: list[tuple[Any, str]], title: Any = None) -> None:
        """List (artist, text) pairs to the right of the panels, where they hide no data."""
        columns = math.ceil(len(entries) / _LEGEND_ROWS)
        options: dict[str, Any] = {
            "title": None if title is None else format_label(title, wrap=18),
            "frameon": False,
            "ncols": columns,
            "fontsize": "small",
            "handlelength": 2.6,
        }
        placeholders = [artist for artist, _ in entries], [""] * len(entries)
        if len(self.axes) == 1:
            legend = self.axes[0].legend(
                *placeholders, loc="upper left", bbox_to_anchor=(1, 1), **options
            )
        else:
            legend = self.figure.legend(*placeholders, loc="outside right upper", **options)
        # Set afterwards, because Matplotlib drops an entry that starts with an underscore.
        for text_artist, (_, text) in zip(legend.get_texts(), entries, strict=True):
            text_artist.set_text(text)
        handle: Any
        for handle in legend.legend_handles:
            handle.set_markersize(min(max(handle.get_markersize(), 6), 10))
        if self.is_auto_sized:
            inches = 0.65 + 0.07 * max(len(text) for _, text in entries)
            self.figure.set_figwidth(self.figure.get_figwidth() + columns * inches)

    def attach_data(self, data: pd.DataFrame) -> Figure:
        """Return the figure, with the plotted numbers as its ``data``."""
        self.figure.data, self.figure.panels = data, self.axes
        return self.figure


def accept_labels(plot_function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a function that returns a figure R's arguments `LABEL_ARGUMENTS`."""

    @wraps(plot_function)
    def plot_with_labels(*arguments: Any, **options: Any) -> Any:
        labels = {name: options.pop(name, None) for name in LABEL_ARGUMENTS}
        limits = {name: _validate_limits(labels.pop(name), name) for name in ("xlim", "ylim")}
        figure = plot_function(*arguments, **options)
        if isinstance(figure, FigureBase):
            _apply_labels(figure, labels, limits)
        return figure

    signature = inspect.signature(plot_function)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in LABEL_ARGUMENTS
    ]
    parameters = sorted([*signature.parameters.values(), *added], key=lambda each: each.kind)
    vars(plot_with_labels)["__signature__"] = signature.replace(parameters=parameters)
    return plot_with_labels


def _validate_limits(limits: Any, name: str) -> list[float] | None:
    if limits is None:
        return None
    if isinstance(limits, str) or not hasattr(limits, "__len__") or len(limits) != 2:
        raise ValueError(f"`{name}` must be two numbers, such as (0, 1), not {limits!r}.")
    return [validate_float(end, name) for end in limits]


def _apply_labels(figure: Any, labels: dict[str, Any], limits: dict[str, Any]) -> None:
    """Set the limits of every panel. Several panels share one title and their axis labels."""
    panels = figure.panels
    for name, ends in limits.items():
        for ax in panels if ends else ():
            ax.set(**{name: ends})
    for name, kind in (("main", "title"), ("xlab", "xlabel"), ("ylab", "ylabel")):
        if labels[name] is None:
            continue
        text = str(labels[name]).replace("$", r"\$")
        if len(panels) == 1:
            panels[0].set(**{kind: text})
        elif name == "main":
            figure.suptitle(text)
        else:
            for ax in panels:
                ax.set(**{kind: ""})
            getattr(figure, f"sup{kind}")(text, fontsize="medium")
