"""Feature selections: scores by size or iteration, and how often each predictor was chosen."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from caretpy.plots import intervals, profiles, style
from caretpy.plots.canvas import Canvas
from caretpy.runtime.validation import format_quoted_list, validate_choice, validate_integer
from caretpy.selection.filtering import Sbf
from caretpy.selection.iterative_control import ESTIMATES
from caretpy.selection.iterative_result import IterativeSelection
from caretpy.selection.result import Selection
from caretpy.selection.subset_resampling import SubsetSearchResult


def draw_size_profile(canvas: Canvas, x: Selection, metric: str | None = None) -> pd.DataFrame:
    metric = validate_choice(metric or x.metric, "metric", x.perfNames)
    table = x.results[["Variables", metric, *x.results.columns.intersection([f"{metric}SD"])]]
    table = table.assign(chosen=table["Variables"] == x.bestTune["Variables"])
    _draw_scores_by_size(canvas, table, metric, profiles.format_score_title(metric, x.control))
    return table


def _draw_scores_by_size(canvas: Canvas, table: pd.DataFrame, metric: str, title: str) -> None:
    ax, rows = canvas.add_panel(5.6, 3.8), table.sort_values("Variables")
    ax.plot(
        rows["Variables"], rows[metric], **style.get_line_style(0), markevery=1 + len(rows) // 50
    )
    profiles.configure_parameter_axis(ax, rows["Variables"])
    if best_entries := profiles.mark_best_candidate(ax, rows[rows["chosen"]], "Variables", metric):
        canvas.add_legend(best_entries)
    canvas.set_axis_labels("Predictors", title)


def draw_iteration_profile(
    canvas: Canvas,
    x: IterativeSelection,
    metric: str | None = None,
    estimate: str | Sequence[str] = ESTIMATES,
) -> pd.DataFrame:
    """Draw the mean "internal" or "external" fitness of each iteration, or both."""
    requested = [estimate] if isinstance(estimate, str) or not estimate else estimate
    metric, means = metric or x.metric, {}
    for name in sorted({validate_choice(each, "estimate", ESTIMATES) for each in requested}):
        names = x.perfNames if name == "external" else x.internal_metrics
        if metric not in names:
            raise ValueError(
                f"`metric` {metric!r} is not among the {name} scores, {format_quoted_list(names)}. "
                "Choose another `metric` or `estimate`."
            )
        scores = x.averages if name == "external" else x.internal
        means[name.title()] = scores.groupby("Iter")[metric].mean(skipna=False)
    ax, entries = canvas.add_panel(5.6, 3.8), []
    for index, (label, values) in enumerate(means.items()):
        line_style = style.get_line_style(index, len(means), markevery=1 + x.iters // 50)
        entries.append((ax.plot(values.index, values, **line_style)[0], label))
    table = pd.DataFrame(means).rename_axis(columns="Estimate").stack().reset_index(name="Mean")
    table["chosen"] = (table["Iter"] == x.optIter) & (table["Estimate"] == next(iter(means)))
    entries += profiles.mark_best_candidate(ax, table[table["chosen"]], "Iter", "Mean")
    ax.locator_params(axis="x", integer=True)
    ax.grid(color="0.92")
    canvas.add_legend(entries)
    iteration_title = "Generation" if x.method == "gafs" else "Iteration"
    canvas.set_axis_labels(iteration_title, f"Mean {style.format_label(metric)}")
    return table


def draw_subset_search(
    canvas: Canvas, x: SubsetSearchResult, plotType: str = "frequency", top: int = 30
) -> pd.DataFrame:
    """Draw the "frequency" of each predictor's selection, or the "search" on all the rows."""
    top = validate_integer(top, "top", 1, 500)
    if validate_choice(plotType, "plotType", ("frequency", "search")) == "frequency":
        return draw_selection_frequencies(canvas, x, top)
    table, score = x.search.rename(columns={"Selected": "chosen"}), x.search.columns[1]
    if "Variables" in table:
        _draw_scores_by_size(
            canvas, table, score, f"{style.format_label(score)} (of the search, so optimistic)"
        )
        return table
    table = table.nlargest(top, score)
    _draw_ranking(
        canvas, table.set_index("var"), score, "Importance" if score == "Overall" else score
    )
    return table


def draw_selection_frequencies(canvas: Canvas, x: Sbf, top: int = 30) -> pd.DataFrame:
    """Draw the `top` predictors by the percentage of resamples that selected them."""
    frequencies = x.varImp(onlyFinal=False)["Overall"].head(validate_integer(top, "top", 1, 500))
    if frequencies.empty:
        raise ValueError("No predictor was selected in any resample, so there is nothing to plot.")
    table = pd.DataFrame(
        {"Percent": 100 * frequencies, "chosen": frequencies.index.isin(x.optVariables)}
    )
    _draw_ranking(canvas, table, "Percent", "Resamples that selected it (%)")
    return table


def _draw_ranking(canvas: Canvas, table: pd.DataFrame, score: str, title: str) -> None:
    ax, chosen = (
        canvas.add_panel(5.5, style.compute_panel_height(len(table))),
        table["chosen"].to_numpy(),
    )
    intervals.draw_intervals(ax, table.index.tolist(), table[score], 0, table[score])
    marker_style: dict[str, Any] = style.HIGHLIGHT_MARKER | {"ms": 11 if len(table) <= 30 else 6}
    (rings,) = ax.plot(table[score][chosen], chosen.nonzero()[0], **marker_style)
    canvas.add_legend([(rings, "chosen")])
    canvas.set_axis_labels(title, "Predictor")
