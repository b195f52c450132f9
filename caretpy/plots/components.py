"""Score plots and scree plots of PCA and kernel PCA."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caretpy.analysis.arguments import validate_choices
from caretpy.plots import scatter, style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.preprocess import PreProcess
from caretpy.preprocess.components import KernelPca, Pca
from caretpy.runtime.validation import validate_integer


@accept_labels
def plotPCA(
    object: Any,
    newdata: Any,
    y: Any = None,
    components: Sequence[str] | None = None,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Plot the scores of `newdata` on two `components` of a `preProcess` with pca or kpca.

    The default is the first two. `y`, classes or numbers, colors the points.

    >>> from caretpy import data, preProcess
    >>> iris = data("iris")
    >>> plotPCA(preProcess(iris, "pca"), iris, iris["Species"]).data.columns.tolist()
    ['PC1', 'PC2', '.outcome']
    """
    canvas, (scores, outcome) = Canvas(ax, figure), _compute_scores(object, newdata, y, components)
    _draw_scores(canvas, canvas.add_panel(5, 4.2), _find_component_step(object), scores, outcome)
    return canvas.attach_data(_append_outcome(scores, outcome))


@accept_labels
def plotScree(object: Any, top: int | None = None, *, ax: Any = None, figure: Any = None) -> Figure:
    """Plot the variance of the `top` components of a `preProcess` with pca or kpca.

    By default these are the components that it keeps, and up to ten more.

    >>> from caretpy import data, preProcess
    >>> plotScree(preProcess(data("iris"), "pca")).data["Cumulative"].round(1).tolist()
    [73.0, 95.8, 99.5, 100.0]
    """
    canvas, table = Canvas(ax, figure), _tabulate_variances(_find_component_step(object), top)
    _draw_scree(canvas.add_panel(5.6, 3.8), table)
    return canvas.attach_data(table)


def draw_scores_and_scree(
    canvas: Canvas,
    x: PreProcess,
    newdata: Any = None,
    y: Any = None,
    components: Sequence[str] | None = None,
    top: int | None = None,
) -> pd.DataFrame:
    """A `preProcess` keeps no rows, so without `newdata` only the scree plot is drawn."""
    variances = _tabulate_variances(_find_component_step(x), top)
    if newdata is None:
        if y is not None or components is not None:
            raise TypeError("`y` and `components` are for the scores, which need `newdata`.")
        _draw_scree(canvas.add_panel(5.6, 3.8), variances)
        return variances
    scores, outcome = _compute_scores(x, newdata, y, components)
    left, right = canvas.add_panels(2, 4.6, 4)
    _draw_scree(left, variances)
    _draw_scores(canvas, right, _find_component_step(x), scores, outcome)
    return _append_outcome(scores, outcome)


def _find_component_step(fitted: Any) -> Pca | KernelPca:
    if not isinstance(fitted, PreProcess):
        type_name = type(fitted).__name__
        raise TypeError(f"Give a result of preProcess, such as fit.preProcess, not a {type_name}.")
    for step in fitted.steps.values():
        if isinstance(step, Pca | KernelPca):
            return step
    raise ValueError('This preProcess has no "pca" or "kpca" step, so it has nothing to plot.')


def _compute_scores(
    fitted: Any, newdata: Any, y: Any, components: Sequence[str] | None
) -> tuple[pd.DataFrame, pd.Series | None]:
    known = _find_component_step(fitted).names
    names = (
        list(known[:2]) if components is None else validate_choices(components, "components", known)
    )
    if len(names) != 2:
        raise ValueError(f"The scores need two components, but there are {len(names)}.")
    outcome = None if y is None else scatter.read_paired_outcome(y, newdata, "newdata")
    return fitted.predict(newdata)[names], outcome


def _append_outcome(scores: pd.DataFrame, outcome: pd.Series | None) -> pd.DataFrame:
    return scores if outcome is None else scores.assign(**{".outcome": outcome.array})


def _draw_scores(
    canvas: Canvas, ax: Axes, step: Pca | KernelPca, scores: pd.DataFrame, y: pd.Series | None
) -> None:
    artists = scatter.draw_points(ax, scores.iloc[:, 0], scores.iloc[:, 1], y)
    x_name, y_name = scores.columns
    if isinstance(step, Pca) and step.explained_variance_ratio is not None:
        variance_ratios = dict(zip(step.names, step.explained_variance_ratio, strict=False))
        x_name, y_name = (f"{name} ({variance_ratios[name]:.1%} of variance)" for name in scores)
    ax.set(xlabel=x_name, ylabel=y_name)
    if y is not None:
        scatter.add_outcome_legend(canvas, artists, y)


def _tabulate_variances(step: Pca | KernelPca, top: int | None) -> pd.DataFrame:
    component_count = (
        step.component_count + 10 if top is None else validate_integer(top, "top", low=1)
    )
    if isinstance(step, KernelPca):
        table = pd.DataFrame({"Eigenvalue": step.eig})
    elif step.explained_variance_ratio is None:
        raise ValueError("A PCA read from R has no variances. plotPCA can draw its scores.")
    else:
        table = pd.DataFrame(
            {
                "Percent": 100 * step.explained_variance_ratio,
                "Cumulative": 100 * step.explained_variance_ratio.cumsum(),
            }
        )
    table.insert(0, "Component", [f"{step.prefix}{j + 1}" for j in table.index])
    return table.assign(kept=table.index < step.component_count).head(component_count)


def _draw_scree(ax: Axes, table: pd.DataFrame) -> None:
    numbers, kept = np.arange(1, len(table) + 1), table["kept"].to_numpy()
    heights = table.iloc[:, 1].to_numpy()
    ax.bar(numbers[kept], heights[kept], color=style.BLUE, label="Kept")
    if not kept.all():
        ax.bar(numbers[~kept], heights[~kept], color="0.75", label="Dropped")
    if "Cumulative" in table:
        line_style = style.get_line_style(1, 2, markersize=4, markevery=1 + len(table) // 30)
        ax.plot(numbers, table["Cumulative"], label="Cumulative", **line_style)
        ax.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize="small"
        )
    ax.set(xlabel="Component", ylabel="Variance (%)" if "Percent" in table else "Eigenvalue")
    ax.set_xlim(0.3, len(table) + 0.7)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
