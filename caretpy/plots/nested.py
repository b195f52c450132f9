"""The results of nested resampling."""

import pandas as pd

from caretpy.nested.result import NestedTrain
from caretpy.nested.study_result import NULL_MODEL_KEY, NestedStudy
from caretpy.plots import intervals, style
from caretpy.plots.canvas import Canvas
from caretpy.plots.profiles import as_axis_values
from caretpy.rcompat.formats import as_text
from caretpy.runtime.validation import validate_choice, validate_integer

_MAX_BAR_COUNT = 12
_MIN_BOX_SIZE = 6  # with up to five values, a box's five statistics are only the values themselves


def draw_nested_result(
    canvas: Canvas,
    nested: NestedTrain,
    plotType: str = "scores",
    metric: str | None = None,
    top: int = 20,
) -> pd.DataFrame:
    """Draw outer and inner "scores", counts of the chosen "parameters", or the "importance"."""
    metric = validate_choice(metric or nested.metric, "metric", nested.pooled.columns)
    top = validate_integer(top, "top", low=1)
    if (
        validate_choice(plotType, "plotType", ("scores", "parameters", "importance"))
        == "parameters"
    ):
        return _draw_parameter_counts(canvas, nested)
    if plotType == "importance":
        return _draw_importances(canvas, nested, top)
    columns = {}
    if metric == nested.inner_metric and nested.innerScores.notna().any():
        columns["Inner, by resample"] = nested.innerScores
    if _has_fold_scores(nested, metric):
        columns["Outer, by resample"] = nested.resample.set_index("Resample")[metric]
    if len(nested.repeats) > 1 or not _has_fold_scores(nested, metric):
        columns["Outer, by repeat"] = _get_repeat_scores(nested, metric)
    intervals.draw_boxes(
        canvas.add_panel(6.4, style.compute_panel_height(len(columns))),
        list(columns.items()),
        _MIN_BOX_SIZE,
    )
    canvas.set_axis_labels(style.format_label(metric), "Estimate")
    stacked = pd.concat(columns, names=["estimate", "Resample"])
    return stacked.rename(metric).reset_index()


def _has_fold_scores(nested: NestedTrain, metric: str) -> bool:
    return metric in nested.perfNames and nested.control.method != "LOOCV"


def _get_repeat_scores(nested: NestedTrain, metric: str) -> pd.Series:
    return (nested.repeats if _has_fold_scores(nested, metric) else nested.pooled)[metric]


def _draw_parameter_counts(canvas: Canvas, nested: NestedTrain) -> pd.DataFrame:
    names = [name for name in nested.bestTune if name != "parameter"]
    if not names:
        raise ValueError(f"{nested.method} has no tuning parameters, so none were chosen.")
    parts = []
    for ax, name in zip(canvas.add_panels(len(names), 4.2, 3.2), names, strict=True):
        chosen = as_axis_values(nested.resample[name].dropna())
        counts = chosen.value_counts().sort_index()
        if len(counts) > _MAX_BAR_COUNT and chosen.dtype != "category":
            ax.hist(chosen, _MAX_BAR_COUNT, color=style.BLUE, edgecolor="white")
        else:
            ax.bar(range(len(counts)), counts, 0.7, color=style.BLUE)
            style.set_column_labels(
                ax, style.format_parameter_values(counts.index.tolist()), max_characters=40
            )
        ax.set(xlabel=f"Chosen {style.format_label(name)}", ylabel="Outer resamples")
        ax.locator_params(axis="y", integer=True)
        values = counts.index.astype(object)
        parts.append(pd.DataFrame({"parameter": name, "value": values, "count": counts.array}))
    return pd.concat(parts, ignore_index=True)


def _draw_importances(canvas: Canvas, nested: NestedTrain, top: int) -> pd.DataFrame:
    table = nested.importanceStability().head(top)
    mean, sd = table["mean"], table["SD"]
    ax = canvas.add_panel(6, style.compute_panel_height(len(table)))
    intervals.draw_intervals(ax, table.index.tolist(), mean, mean - sd, mean + sd)
    canvas.set_axis_labels("Importance (mean ± SD over outer resamples)", "Predictor")
    return table


def draw_study_scores(
    canvas: Canvas, study: NestedStudy, metric: str | None = None
) -> pd.DataFrame:
    """Draw each pair's scores, best first: by repeat, or by resample if there is one repeat."""
    null = study[NULL_MODEL_KEY]
    metric = validate_choice(metric or study.metric, "metric", null.pooled.columns)
    by_fold = len(null.repeats) == 1 and _has_fold_scores(null, metric)
    pairs = study.ranking
    scores = [
        study[pair].resample.set_index("Resample")[metric]
        if by_fold
        else _get_repeat_scores(study[pair], metric)
        for pair in pairs
    ]
    names = [
        "null model" if pair == NULL_MODEL_KEY else ", ".join(map(as_text, pair)) for pair in pairs
    ]
    ax = canvas.add_panel(6.4, style.compute_panel_height(len(pairs)))
    intervals.draw_boxes(ax, list(zip(names, scores, strict=True)), _MIN_BOX_SIZE)
    unit = "resample" if by_fold else "repeat"
    canvas.set_axis_labels(
        f"{style.format_label(metric)} (outer, by {unit})", "Descriptors, method"
    )
    stacked = pd.concat(scores, keys=pairs, names=["descriptors", "method", unit.title()])
    return stacked.rename(metric).reset_index()
