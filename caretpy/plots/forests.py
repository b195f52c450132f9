"""The functions of R's randomForest package that draw a plot."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from caretpy.methods.charts import Chart
from caretpy.methods.direct import read_direct_data
from caretpy.methods.registry import import_family_module
from caretpy.plots import style
from caretpy.plots.canvas import Canvas, accept_labels
from caretpy.plots.charts import draw_chart
from caretpy.runtime.validation import validate_bool, validate_integer

_DEFAULT_MAX_PREDICTOR_COUNT = 30


@accept_labels
def varImpPlot(
    x: Any,
    sort: bool = True,
    n_var: int | None = None,
    type: int | None = None,
    class_: Any = None,
    scale: bool = True,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure:
    """Draw a dot chart of each overall measure of a forest's `importance`, for `n_var` predictors.

    >>> from caretpy import data, randomForest
    >>> forest = randomForest("mpg ~ .", data("mtcars"), ntree=20, importance=True)
    >>> varImpPlot(forest).data.columns.tolist()
    ['%IncMSE', 'IncNodePurity']
    """
    scores = _require_forest(x).get_importance(type, class_, scale).iloc[:, -2:]
    count = _DEFAULT_MAX_PREDICTOR_COUNT if n_var is None else validate_integer(n_var, "n_var", 1)
    is_sorted, canvas = validate_bool(sort, "sort"), Canvas(ax, figure)
    panels = canvas.add_panels(
        scores.shape[1], 4.5, style.compute_panel_height(min(count, len(scores)))
    )
    for panel, (measure, values) in zip(panels, scores.items(), strict=True):
        shown = values.sort_values(ascending=False, kind="stable") if is_sorted else values
        shown = shown.head(count)
        panel.plot(shown, range(len(shown)), **style.get_point_style())
        panel.grid(axis="y", linestyle=":")
        panel.set_xlabel(style.format_label(measure))
        style.set_row_labels(panel, shown.index.tolist())
    return canvas.attach_data(scores)


@accept_labels
def partialPlot(
    x: Any,
    pred_data: Any,
    x_var: Any,
    which_class: Any = None,
    w: Any = None,
    plot: bool = True,
    n_pt: int | None = None,
    rug: bool = True,
    *,
    ax: Any = None,
    figure: Any = None,
) -> Figure | pd.DataFrame:
    """Draw a forest's mean prediction for `pred_data`, as the predictor `x_var` is varied.

    Args:
        which_class: The class whose centred log-probability is averaged; by default the first.
        w: The weights of the rows.
        plot: If False, return the frame of ``x`` and ``y`` that is otherwise the figure's ``data``.
        n_pt: The number of points of a numeric predictor; by default at most 51.
        rug: Whether to mark the deciles of a numeric predictor.

    >>> from caretpy import data, randomForest
    >>> forest = randomForest("mpg ~ .", data("mtcars"), ntree=20)
    >>> partialPlot(forest, data("mtcars"), "cyl", plot=False)["x"].tolist()
    [4.0, 6.0, 8.0]
    """
    table = _require_forest(x).compute_partial_dependence(pred_data, x_var, which_class, w, n_pt)
    if not validate_bool(plot, "plot"):
        return table
    canvas, is_factor = Canvas(ax, figure), table["x"].dtype == "category"
    kind: Any = "bars" if is_factor else "lines"
    title = f"Partial Dependence on {x_var}"
    draw_chart(canvas, Chart(table, "x", "y", kind, xlab=str(x_var), ylab=" ", main=title))
    predictors = x.read_newdata(pred_data)[0]
    if validate_bool(rug, "rug") and (j := predictors.names.index(x_var)) not in predictors.factors:
        deciles = pd.Series(predictors.values[:, j]).quantile([k / 10 for k in range(1, 10)])
        panel = canvas.axes[0]
        panel.vlines(deciles, 0, 0.03, color="black", transform=panel.get_xaxis_transform())
    return canvas.attach_data(table)


def tuneRF(
    x: Any,
    y: Any,
    mtryStart: int | None = None,
    ntreeTry: int = 50,
    stepFactor: float = 2,
    improve: float = 0.05,
    trace: bool = True,
    plot: bool = True,
    doBest: bool = False,
    **options: Any,
) -> Any:
    """Search for the `mtry` of least out-of-bag error, and return a frame of the errors.

    Args:
        mtryStart, stepFactor: The first value, and the factor by which each step changes it.
        ntreeTry: The number of trees in each forest of the search.
        improve: The relative decrease in error that a step needs for the search to continue.
        trace, plot: Whether to print each step, and to draw the errors on a new pyplot figure.
        doBest: Return a forest grown with the best value instead.
        **options: Passed to `randomForest`.

    >>> from caretpy import data
    >>> iris = data("iris")
    >>> tuneRF(iris.iloc[:, :4], iris["Species"], trace=False, plot=False)["mtry"].tolist()
    [1, 2, 4]
    """
    # R completes these two names, which scripts often pass.
    ntreeTry, mtryStart = options.pop("ntree", ntreeTry), options.pop("mtry", mtryStart)
    forests = import_family_module("rf", "direct")
    training = read_direct_data(x, y, na_action="fail", factors="kept")
    draws_plot, grows_best = validate_bool(plot, "plot"), validate_bool(doBest, "doBest")
    errors = forests.search_mtry(
        training, mtryStart, ntreeTry, stepFactor, improve, validate_bool(trace, "trace"), options
    )
    if draws_plot:
        canvas = Canvas()
        chart = Chart(
            errors, "mtry", "OOBError", "lines and points", has_log_x=True, ylab="OOB Error"
        )
        canvas.attach_data(draw_chart(canvas, chart))
    if not grows_best:
        return errors
    return forests.grow_forest(training, max(errors["OOBError"].idxmin(), 1), options)


def _require_forest(x: Any) -> Any:
    if not hasattr(x, "compute_partial_dependence"):
        hint = " Pass its `finalModel`." * hasattr(x, "finalModel")
        raise TypeError(f"`x` must be a result of randomForest, not a {type(x).__name__}.{hint}")
    return x
