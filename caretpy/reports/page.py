"""The page's layout: its header, table of contents and footer."""

from importlib.resources import files

from caretpy.inputs.formula import Polynomials, Scaling
from caretpy.reports import markup, sections
from caretpy.reports.markup import Html, join_html, render_tag
from caretpy.reports.tables import ReportData

_SECTIONS = {
    "Held-out scores": sections.render_scores,
    "Paired tests": sections.render_paired_tests,
    "Scrambled outcome": sections.render_scrambling,
    "Scores by repeat": sections.render_repeat_scores,
    "Optimism and stability": sections.render_stability,
    "Predictions and tuning": sections.render_model_plots,
    "Failures and notes": sections.render_failures_and_notes,
    "Reproducing this": sections.render_provenance,
}
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,">'
)


def render_page(report_data: ReportData, directory_name: str) -> str:
    """Return the HTML document. `directory_name` names the directory of the CSV files."""
    title = (
        "Nested study" if report_data.study else f"Nested resampling of {report_data.best.method}"
    )
    rendered = {
        name: parts for name, render in _SECTIONS.items() if (parts := list(render(report_data)))
    }
    anchors = {name: name.lower().replace(" ", "-") for name in rendered}
    contents = render_tag(
        "nav", *(render_tag("a", name, href=f"#{anchor}") for name, anchor in anchors.items())
    )
    table_names = ", ".join(name for name, table in report_data.tables.items() if len(table))
    body = [
        render_tag(
            "header",
            render_tag("h1", title),
            render_tag("p", _render_summary(report_data)),
            _render_overview(report_data),
            contents,
        ),
        *(
            render_tag("section", render_tag("h2", n), *parts, id=anchors[n])
            for n, parts in rendered.items()
        ),
        render_tag(
            "footer",
            "In full precision, as CSV in ",
            render_tag("code", directory_name),
            f": {table_names}.",
        ),
    ]
    stylesheet = Html((files(__package__) / "page.css").read_text(encoding="utf-8"))
    head = render_tag("head", _HEAD, render_tag("title", title), render_tag("style", stylesheet))
    document = render_tag("html", head, render_tag("body", join_html(body, "\n")), lang="en")
    return f"<!DOCTYPE html>\n{document}\n"


def _render_summary(report_data: ReportData) -> Html:
    best, count = report_data.best, len(report_data.models)
    name = render_tag("strong", report_data.format_name(report_data.best_key))
    if report_data.study:
        row = report_data.tables["comparison"].iloc[
            list(report_data.fits).index(report_data.best_key)
        ]
        score = row[best.metric]
    else:
        score = best.estimate[best.metric]
    opening = [f"The best of {count} models is ", name, ", with"] if count > 1 else [name, " has"]
    ending = f" a held-out {best.metric} of {markup.format_fixed([score])[0]}."
    if best.control.fits_all_rows:
        held_out_score = markup.format_fixed([best.results["mean"][best.metric]])[0]
        ending = (
            f" a bootstrap-corrected {best.metric} of {markup.format_fixed([score])[0]}, which "
            "draws on the training rows too. Held-out rows alone, as in the tests and figures, "
            f"give {held_out_score}."
        )
    caveat = report_data.study and report_data.study.describe_null_comparison()
    emphasis = [" ", render_tag("strong", caveat)] if caveat else []
    closing = " No held-out row had any part in preprocessing or tuning."
    design = best.training_data.design if best.training_data else None
    if design and any(
        isinstance(state, Polynomials | Scaling) for state in design.fitted_terms.values()
    ):
        closing += " The formula's poly() and scale() were computed from all rows."
    return join_html([*opening, ending, *emphasis, closing])


def _render_overview(report_data: ReportData) -> Html:
    best, settings = report_data.best, report_data.tables["settings"]
    classes = f", {len(best.levels)} classes" if best.levels else ""
    facts = {
        "Task": f"{best.modelType}{classes}, {best.pred['rowIndex'].nunique():,} rows held out",
        "Outer loop": best.outerDescription,
        "Inner loop": "; ".join(dict.fromkeys(settings.get("inner", ()))),
        "Metric": f"{best.metric} ({'larger' if best.maximize else 'smaller'} is better)",
    }
    return render_tag(
        "dl",
        *(join_html([render_tag("dt", k), render_tag("dd", v)]) for k, v in facts.items() if v),
    )
