"""Decision regions: a fit's predictions on a grid of two predictors."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from caretpy.analysis.arguments import validate_choices, validate_fit
from caretpy.inputs import frames
from caretpy.plots import scatter, style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.validation import validate_integer
from caretpy.tuning.result import Train

_MAX_UNLABELED_CLASS_COUNT = 4  # with more classes, the light colors are hard to distinguish
_OUTLINED: dict[str, Any] = {"markeredgecolor": "black", "markeredgewidth": 0.4, "alpha": 1}


@accept_labels
def plotDecisionRegions(
    fit: Any, predictors: Any = None, resolution: int = 150, *, ax: Any = None, figure: Any = None
) -> Figure:
    """Shade the plane of two numeric `predictors` by the prediction, under the training rows.

    Other predictors are held at their median or mode. The grid has `resolution`
    points per axis, and the figure's ``data`` lists them with their ``.pred``.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ Petal.Length + Petal.Width", data=data("iris"), method="lda", seed=1)
    >>> plotDecisionRegions(fit, resolution=20).data.shape
    (400, 3)
    """
    canvas, resolution = Canvas(ax, figure), validate_integer(resolution, "resolution", 2, 2000)
    table, outcome = _get_training_data(validate_fit(fit, "fit"))
    x_name, y_name = _validate_axis_predictors(table, predictors)
    xs, ys = (_build_axis_grid(table[name], resolution) for name in (x_name, y_name))
    grid = pd.DataFrame({x_name: np.tile(xs, resolution), y_name: ys.repeat(resolution)})
    predicted = _predict_grid(fit, table, grid)
    panel = canvas.add_panel(5.2, 4.4)
    artists = scatter.draw_points(panel, table[x_name], table[y_name], outcome, **_OUTLINED)
    if fit.levels:
        _draw_class_regions(panel, xs, ys, predicted)
    else:
        scale = Normalize(*pd.concat([outcome, predicted]).agg(["min", "max"]))
        artists[0].set_norm(scale)
        _draw_mesh(panel, xs, ys, predicted.to_numpy(), norm=scale)
    scatter.add_outcome_legend(canvas, artists, outcome)
    if table.shape[1] > 2:
        panel.set_title("Other predictors at their median or mode", fontsize="medium")
    canvas.set_axis_labels(style.format_label(x_name), style.format_label(y_name))
    return canvas.attach_data(grid.assign(**{".pred": predicted}))


def _get_training_data(fit: Train) -> tuple[pd.DataFrame, pd.Series]:
    data = fit.require_data("plotDecisionRegions")
    table = data.get_raw_predictors()
    if data.design:
        table = table.filter(data.design.inputs)
    name = data.design and data.design.formula.partition("~")[0].strip(" `")
    return table, scatter.read_paired_outcome(data.y.to_series().array, table).rename(name)


def _validate_axis_predictors(table: pd.DataFrame, predictors: Any) -> list[Any]:
    names = validate_choices(predictors, "predictors", table.columns.tolist())
    if len(names) != 2:
        raise ValueError(f"Name two `predictors` to plot over; there are {len(names)}.")
    for name in names:
        if _is_categorical(table[name]) or table[name].nunique() < 2:
            raise ValueError(f"Predictor {name!r} must hold numbers that vary, to make an axis.")
    return names


def _is_categorical(values: pd.Series) -> bool:
    return frames.is_logical(values) or frames.is_factor(values, f"Column {values.name!r}")


def _build_axis_grid(values: pd.Series, count: int) -> np.ndarray:
    margin = 0.05 * (values.max() - values.min())
    return np.linspace(values.min() - margin, values.max() + margin, count)


def _predict_grid(fit: Train, table: pd.DataFrame, grid: pd.DataFrame) -> pd.Series:
    """Predict in batches, so that a wide table takes little memory."""
    fixed_values = {
        name: _compute_median_or_mode(values) for name, values in table.items() if name not in grid
    }
    stream, batch = (fit.end or get_current_stream()).copy(), max(2**21 // table.shape[1], 1)
    parts = (grid.iloc[start : start + batch] for start in range(0, len(grid), batch))
    return pd.concat(
        fit.predict_with(stream, pd.DataFrame(dict(part.items()) | fixed_values)) for part in parts
    )


def _compute_median_or_mode(values: pd.Series) -> Any:
    """The median is an observed value, because a formula may convert the column to a factor."""
    if _is_categorical(values):
        return values.value_counts().index[0]
    return values.quantile(0.5, interpolation="lower")


def _draw_class_regions(ax: Axes, xs: np.ndarray, ys: np.ndarray, predicted: pd.Series) -> None:
    count, codes = len(scatter.get_classes(predicted)), predicted.cat.codes.to_numpy()
    colormap = ListedColormap(
        [style.lighten_color(style.get_color(k, count), 0.28) for k in range(count)]
    )
    _draw_mesh(
        ax, xs, ys, np.where(codes < 0, np.nan, codes), cmap=colormap, vmin=-0.5, vmax=count - 0.5
    )
    for code in np.unique(codes)[1:]:
        inside = (codes == code).reshape(len(ys), len(xs))
        ax.contour(xs, ys, inside, [0.5], colors="0.3", linewidths=0.6, zorder=1)
    if count > _MAX_UNLABELED_CLASS_COUNT:
        _label_regions(ax, xs, ys, predicted)


def _label_regions(ax: Axes, xs: np.ndarray, ys: np.ndarray, predicted: pd.Series) -> None:
    """Label each class at the point farthest from the boundary of its region."""
    from scipy.ndimage import distance_transform_edt

    box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85}
    names = predicted.dropna().unique()
    for name, text in zip(names, style.format_labels(names, 12), strict=True):
        inside = (predicted == name).to_numpy().reshape(len(ys), len(xs))
        depth = distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        ax.text(xs[column], ys[row], text, ha="center", va="center", fontsize="small", bbox=box)


def _draw_mesh(
    ax: Axes, xs: np.ndarray, ys: np.ndarray, values: np.ndarray, **options: Any
) -> None:
    ax.pcolormesh(xs, ys, values.reshape(len(ys), len(xs)), rasterized=True, zorder=0, **options)
