"""The generic `plot`."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from caretpy.analysis.comparing import Resamples
from caretpy.analysis.differences import Differences
from caretpy.analysis.gains import Lift
from caretpy.analysis.importance import VarImp
from caretpy.analysis.reliability import Calibration
from caretpy.analysis.roc.curve import Roc
from caretpy.analysis.roc.intervals import CoordinateIntervals
from caretpy.methods.tree_nodes import DecisionTree
from caretpy.metrics.confusion import ConfusionMatrix, ResampledConfusion
from caretpy.nested import NestedStudy, NestedTrain
from caretpy.plots import (
    charts,
    comparisons,
    components,
    confusion,
    curves,
    nested,
    profiles,
    roc,
    selections,
    trees,
)
from caretpy.plots.canvas import LABEL_ARGUMENTS, Canvas, accept_labels
from caretpy.preprocess import PreProcess
from caretpy.runtime.validation import validate_argument_names
from caretpy.selection.filtering import Sbf
from caretpy.selection.iterative_result import IterativeSelection
from caretpy.selection.result import Selection
from caretpy.selection.subset_resampling import SubsetSearchResult
from caretpy.tuning.result import Train

_DRAW_FUNCTIONS: dict[type, Callable[..., pd.DataFrame]] = {
    Train: profiles.draw_tuning_profile,
    VarImp: comparisons.draw_importances,
    Resamples: comparisons.draw_score_boxes,
    Differences: comparisons.draw_score_intervals,
    NestedTrain: nested.draw_nested_result,
    NestedStudy: nested.draw_study_scores,
    ConfusionMatrix: confusion.draw_confusion_matrix,
    ResampledConfusion: confusion.draw_confusion_matrix,
    Calibration: curves.draw_calibration_curves,
    Roc: roc.draw_roc,
    CoordinateIntervals: roc.draw_roc_intervals,
    Lift: curves.draw_lift_curves,
    SubsetSearchResult: selections.draw_subset_search,  # before its bases, Sbf and Selection
    IterativeSelection: selections.draw_iteration_profile,
    Sbf: selections.draw_selection_frequencies,
    Selection: selections.draw_size_profile,
    DecisionTree: trees.draw_tree,
    PreProcess: components.draw_scores_and_scree,
}


@accept_labels
def plot(x: Any, *, ax: Any = None, figure: Any = None, **options: Any) -> Figure:
    """Draw a result, and return the figure. Its ``data`` is a frame of the plotted numbers.

    Args:
        x: A fit, `resamples` or their `diff`, a nested result or a feature selection (these take
            ``metric``); `varImp` (``top``); a `confusionMatrix` (``normalize``); `calibration`;
            `lift`; a `roc` or its band; a tree or a forest; or a `preProcess` with pca or kpca.
        ax: Axes to draw on, if the plot has one panel.
        figure: An empty figure or subfigure to fill. With neither, pyplot makes a new figure.
        main, xlab, ylab, xlim, ylim: The title, and the axes' labels and limits, as in every plot.

    >>> from caretpy import data, train
    >>> fit = train("Species ~ .", data=data("iris"), method="knn", seed=1)
    >>> plot(fit, metric="Kappa").data.columns.tolist()
    ['k', 'Kappa', 'KappaSD', 'chosen']
    """
    if isinstance(x, pd.DataFrame) and x.columns.tolist() == ["Overall"]:
        x = VarImp(x, "selection")  # as in caret, a selection's varImp is a bare frame
    draw = next((draw for kind, draw in _DRAW_FUNCTIONS.items() if isinstance(x, kind)), None)
    if draw is None and hasattr(x, "build_chart"):
        known = [*signature(x.build_chart).parameters, "ax", "figure", *LABEL_ARGUMENTS]
        validate_argument_names(options, known, f"The plot of a {type(x).__name__}")
        x, draw, options = x.build_chart(**options), charts.draw_chart, {}
    if draw is None:
        raise TypeError(f"plot() does not apply to a {type(x).__name__}. See help(plot).")
    known = [*list(signature(draw).parameters)[2:], "ax", "figure", *LABEL_ARGUMENTS]
    validate_argument_names(options, known, f"The plot of a {type(x).__name__}")
    canvas = Canvas(ax, figure)
    return canvas.attach_data(draw(canvas, x, **options))
