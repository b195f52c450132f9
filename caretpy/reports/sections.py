"""The sections of the page. Each yields its tables and figures, or nothing if it does not apply."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any

import pandas as pd

from caretpy.nested import NestedTrain
from caretpy.nested.result import TOP_RANK_COUNT
from caretpy.plots import plot
from caretpy.reports.figures import draw_held_out_predictions, render_image
from caretpy.reports.markup import (
    Html,
    choose_decimal_count,
    format_fixed,
    format_mean_and_sd,
    format_p_values,
    format_percents,
    format_significant,
    render_table,
    render_tag,
)
from caretpy.reports.tables import ReportData

_MAX_REPEATS_PER_TABLE = 10
_POOLED_SCORE_DEFINITIONS = {
    "Q2": "Q2 is the coefficient of determination, and Rsquared the squared correlation.",
    "MCC": "MCC is Gorodkin's RK.",
}


def _render_captioned_table(caption: str, columns: dict[Any, Any], label_count: int = 1) -> Html:
    rendered = render_table(list(columns), list(columns.values()), label_count)
    return render_tag("figure", render_tag("figcaption", caption), rendered, class_="table")


def _render_figure(caption: str, draw: Any, subject: Any) -> Html:
    return render_tag(
        "figure",
        render_image(draw, subject, caption),
        render_tag("figcaption", caption),
        class_="plot",
    )


def _format_model_names(report_data: ReportData, rows: pd.DataFrame, start: int = 0) -> list[str]:
    keys = rows.iloc[:, start : start + 2].itertuples(index=False, name=None)
    return [report_data.format_name(key) for key in keys]


def render_scores(report_data: ReportData) -> Iterator[Html]:
    best, study = report_data.best, report_data.study
    names = best.results.index
    definition = _POOLED_SCORE_DEFINITIONS["MCC" if best.levels else "Q2"]
    spread = ", as mean ± SD over the repeats" if len(best.repeats) > 1 else ""
    if study is None:
        results = best.results
        columns = {
            "Score": names,
            "Averaged over folds": format_mean_and_sd(results["mean"], results["SD"]),
            "Pooled": format_mean_and_sd(results["pooledMean"], results["pooledSD"]),
        }
        yield _render_captioned_table(f"Scores of the held-out rows{spread}. {definition}", columns)
        yield _render_figure(f"{best.metric}, as estimated by each loop.", plot, best)
        return
    by_row = best.control.method == "LOOCV"
    aggregation = "pooled" if by_row else f"averaged over folds, but {names[-1]} is pooled"
    if best.control.fits_all_rows:
        aggregation += (
            ". The averages have the bootstrap's correction, which draws on the training rows"
        )
    results, stacked = report_data.tables["comparison"], report_data.tables["scores"]
    yield _render_captioned_table(
        f"Scores of the held-out rows, best first{spread}. {definition} The null model ignores the "
        f"predictors. Scores are {aggregation}.",
        {"Model": _format_model_names(report_data, results)}
        | {name: format_mean_and_sd(results[name], results[f"{name}SD"]) for name in names},
    )
    yield _render_figure(f"The held-out {best.metric} of each model.", plot, study)
    by_score = dict(list(stacked.groupby("score", sort=False)))
    yield _render_captioned_table(
        "The same scores, computed from all the predictions of a repeat together.",
        {"Model": map(report_data.format_name, report_data.fits)}
        | {
            k: format_mean_and_sd(rows["pooledMean"], rows["pooledSD"])
            for k, rows in by_score.items()
        },
    )


def render_paired_tests(report_data: ReportData) -> Iterator[Html]:
    if (study := report_data.study) is None:
        return
    decimal_count = choose_decimal_count(
        report_data.tables["tests"][["lower", "upper"]].to_numpy().ravel()
    )

    def render_tests(rows: pd.DataFrame, caption: str) -> Html:
        bounds = zip(
            format_fixed(rows["lower"], decimal_count),
            format_fixed(rows["upper"], decimal_count),
            strict=True,
        )
        columns = {
            "Model": _format_model_names(report_data, rows),
            "Against": _format_model_names(report_data, rows, 2),
            "Difference": format_fixed(rows["difference"], decimal_count),
            "95% interval": [f"{lower} to {upper}" for lower, upper in bounds],
            "t": format_fixed(rows["t"], 2),
            "df": format_significant(rows["df"]),
            "p": format_p_values(rows["p"]),
            "Adjusted p": format_p_values(rows["pAdjusted"]),
        }
        adjustment = (
            f"Holm's adjustment covers the comparisons in this table ({len(rows)}); the intervals "
            "are not adjusted."
        )
        return _render_captioned_table(f"{caption} {adjustment}", columns, label_count=2)

    yield render_tests(
        study.compare_with_best(),
        f"Differences in {report_data.best.metric} on the same outer folds, by Nadeau and Bengio's "
        "corrected resampled t-test, which allows for overlapping training sets.",
    )
    if other_pairs := list(combinations(study.ranking[1:], 2)):
        other_tests = render_tests(study.compare_pairs(other_pairs), "The other pairs.")
        yield render_tag("details", render_tag("summary", "The other pairs"), other_tests)


def render_scrambling(report_data: ReportData) -> Iterator[Html]:
    rows, metric = report_data.tables["scrambling"], report_data.best.metric
    if report_data.study is None or rows.empty:
        return
    rows = rows.sort_values(metric, ascending=not report_data.best.maximize, kind="stable")
    count = len(report_data.study.scrambled[report_data.best_key])
    decimal_count = choose_decimal_count(rows[metric])
    yield _render_captioned_table(
        f"The whole procedure, repeated with the outcome shuffled (runs: {count}). p is the "
        "fraction of all runs that did as well as the real one, and cannot be below "
        f"{1 / (1 + count):.2g}.",
        {
            "Model": _format_model_names(report_data, rows),
            metric: format_fixed(rows[metric], decimal_count),
            "Scrambled, mean": format_fixed(rows["scrambledMean"], decimal_count),
            "Scrambled, best": format_fixed(rows["scrambledBest"], decimal_count),
            "p": format_p_values(rows["p"]),
        },
    )


def render_repeat_scores(report_data: ReportData) -> Iterator[Html]:
    best = report_data.best
    if len(best.repeats) == 1:
        return
    if report_data.study:
        subject, heading = best.metric, "Model"
        rows = [
            (report_data.format_name(key), fit.repeats[subject])
            for key, fit in report_data.fits.items()
        ]
    else:
        subject, heading, rows = "Scores", "Score", list(best.repeats.items())
    cells = pd.DataFrame([format_fixed(values) for _, values in rows], columns=best.repeats.index)
    for start in range(0, cells.shape[1], _MAX_REPEATS_PER_TABLE):
        block = cells.iloc[:, start : start + _MAX_REPEATS_PER_TABLE]
        yield _render_captioned_table(
            f"{subject} in each repeat, averaged over its folds. The spread is the noise of "
            "splitting these rows, not that of sampling others.",
            {heading: [name for name, _ in rows]} | dict(block.items()),
        )


def render_stability(report_data: ReportData) -> Iterator[Html]:
    if len(rows := report_data.tables["optimism"]):
        decimal_count = choose_decimal_count(rows["outer"])
        yield _render_captioned_table(
            "The inner estimate of the chosen candidate beside the held-out one. A positive "
            "optimism is the amount by which plain cross-validation would have overstated its "
            "performance.",
            {"Model": _format_model_names(report_data, rows), "Score": rows["score"]}
            | {
                name.title(): format_fixed(rows[name], decimal_count)
                for name in ("inner", "outer", "optimism")
            },
            label_count=2,
        )
    if len(rows := report_data.tables["parameters"]):
        spread = {"min": "Smallest", "median": "Median", "max": "Largest"}
        yield _render_captioned_table(
            "The parameters chosen in the outer training sets, and by the final model on all rows.",
            {
                "Model": _format_model_names(report_data, rows),
                "Parameter": rows["parameter"],
                "Mode": format_significant(rows["mode"]),
                "Frequency": format_percents(rows["share"]),
                "Distinct": rows["distinct"],
                **{
                    title: format_significant(rows[name])
                    for name, title in spread.items()
                    if name in rows
                },
                "Final": format_significant(rows["final"]),
            },
            label_count=2,
        )
    yield from _render_importances(report_data)


def _render_importances(report_data: ReportData) -> Iterator[Html]:
    """Render each table once: models without their own importances share a filter's table."""
    keys_by_table: dict[int, list[Any]] = {}
    for key, rows in report_data.importances.items():
        keys_by_table.setdefault(id(rows), []).append(key)
    tables = []
    for keys in keys_by_table.values():
        rows, names = (
            report_data.importances[keys[0]],
            ", ".join(map(report_data.format_name, keys)),
        )
        has_importances = report_data.fits[keys[0]].importances is not None
        source = (
            f"Importances of {names}"
            if has_importances
            else f"Each predictor alone, as a filter ({names})"
        )
        columns = {
            "Predictor": rows.index[:TOP_RANK_COUNT],
            "Importance": format_mean_and_sd(
                rows["mean"][:TOP_RANK_COUNT], rows["SD"][:TOP_RANK_COUNT], 0
            ),
            "Rank": format_fixed(rows["meanRank"][:TOP_RANK_COUNT], 1),
            "Top ten": format_percents(rows["inTopTen"][:TOP_RANK_COUNT]),
        }
        agreement = format_fixed([rows.attrs["agreement"]], 2)[0]
        caption = f"{source}, from 0 to 100. Rank correlation between outer folds: {agreement}."
        tables.append(_render_captioned_table(caption, columns))
    if tables:
        yield render_tag("div", *tables, class_="pair")


def render_model_plots(report_data: ReportData) -> Iterator[Html]:
    for key, fit in report_data.models.items():
        if report_data.study:
            yield render_tag("h3", report_data.format_name(key))
        yield render_tag("div", *_render_model_figures(fit), class_="pair")


def _render_model_figures(fit: NestedTrain) -> Iterator[Html]:
    kind = "Held-out predictions by true class" if fit.levels else "Held-out predictions"
    repeats = f", of all {len(fit.repeats)} repeats" if len(fit.repeats) > 1 else ""
    yield _render_figure(f"{kind}{repeats}.", draw_held_out_predictions, fit)
    with suppress(TypeError, ValueError):  # it has no profile, as when nothing was tuned
        yield _render_figure(
            "Tuning profile of the final model, on all rows.", plot, fit.finalModel
        )


def render_failures_and_notes(report_data: ReportData) -> Iterator[Html]:
    failures, notes = report_data.tables["failures"], report_data.tables["notes"]
    if failures.empty:
        yield render_tag("p", "No outer resample failed.")
    else:
        columns = {"Resample": failures["Resample"], "Error": failures["error"]}
        caption = "Outer resamples that failed. The scores leave them out."
        yield _render_captioned_table(
            caption, {"Model": _format_model_names(report_data, failures)} | columns, label_count=3
        )
    if len(notes):
        columns = {"Model": _format_model_names(report_data, notes), "Note": notes["note"]}
        yield _render_captioned_table(
            "Where a result deliberately differs from caret's.", columns, label_count=2
        )


def render_provenance(report_data: ReportData) -> Iterator[Html]:
    tables, start = report_data.tables, report_data.best.start
    if len(rows := tables["settings"]):
        titles = {
            "model": "Method",
            "preProcess": "Preprocessing",
            "arguments": "Arguments",
            "candidates": "Candidates",
        }
        columns = {title: format_significant(rows[name]) for name, title in titles.items()}
        yield _render_captioned_table(
            "Settings.", {"Model": _format_model_names(report_data, rows)} | columns, label_count=4
        )
    rows = tables["checksums"]
    yield _render_captioned_table(
        "The data. A checksum covers the values, names and levels that the models were given.",
        {
            "Descriptors": rows["descriptors"],
            "SHA-256": [render_tag("code", checksum) for checksum in rows["SHA256"]],
            "Rows": format_significant(rows["rows"]),
            "Predictors": format_significant(rows["predictors"]),
        },
        label_count=2,
    )
    versions = {name: [version] for name, version in tables["versions"].to_numpy()}
    yield _render_captioned_table("Software.", versions, label_count=len(versions))
    origin = f"seed {start.seed}" if start.is_fresh else "a generator that was not freshly seeded"
    seeds = tables["seeds"].to_numpy()
    one_stream = "The outer resamples then ran in order on that one stream."
    yield render_tag(
        "p",
        f"The run started from {origin} (Mersenne-Twister, sample kind {start.sample_kind}). "
        + ("Each outer resample was then tuned from its own seed:" if len(seeds) else one_stream),
    )
    items = (
        render_tag("li", render_tag("span", f"{name} ", class_="quiet"), seed)
        for name, seed in seeds
    )
    yield render_tag("ul", *items, class_="seeds")
