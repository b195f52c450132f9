"""`gbm_perf`, which selects a boosted model's number of iterations and plots its deviances."""

from typing import Any

import pandas as pd

from caretpy.methods.charts import Chart
from caretpy.plots.canvas import Canvas
from caretpy.plots.charts import draw_chart
from caretpy.runtime.validation import validate_bool


def gbm_perf(object: Any, plot_it: bool = True, *, method: str | None = None) -> int:
    """Return the best number of iterations of a `gbm` model, as R's ``gbm.perf`` does.

    Args:
        plot_it: Whether to plot the training deviance, and any test and cross-validated ones.
        method: "test" for the rows beyond ``train_fraction``, "cv" for ``cv_folds``, or "OOB" for
            the smoothed out-of-bag improvements. The default is the first that is available.

    >>> from caretpy import data, gbm
    >>> model = gbm("mpg ~ wt + hp", data("mtcars"), n_minobsinnode=3, cv_folds=3)
    >>> gbm_perf(model, plot_it=False) == int(model.cv_error.argmin()) + 1
    True
    """
    if not hasattr(object, "find_best_iteration"):
        hint = " Pass its `finalModel`." * hasattr(object, "finalModel")
        raise TypeError(f"gbm_perf needs a gbm model, not a {type(object).__name__}.{hint}")
    best: int = object.find_best_iteration(method)
    if validate_bool(plot_it, "plot_it"):
        _draw_deviances(object, best)
    return best


def _draw_deviances(model: Any, best_iteration: int) -> None:
    curves = {"train": model.train_error, "test": model.valid_error, "cv": model.cv_error}
    wide = pd.DataFrame(curves, pd.RangeIndex(1, model.n_trees + 1, name="Iteration"), dtype=float)
    table = wide.reset_index().melt("Iteration", var_name="rows", value_name="Deviance").dropna()
    canvas = Canvas()
    chart = Chart(table, "Iteration", "Deviance", group="rows", x_references=[best_iteration])
    canvas.attach_data(draw_chart(canvas, chart))
