"""Printing a fitted preprocessing: caret's exact text, and an HTML table for notebooks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from caretpy.preprocess.components import Projection
from caretpy.preprocess.options import Options
from caretpy.preprocess.step import Columns, Step
from caretpy.rcompat.factors import collation_key
from caretpy.rcompat.formats import as_text, format_number
from caretpy.rcompat.printing import format_html_report
from caretpy.rcompat.summaries import compute_summaries, format_summary

_LABELS = {
    "invHyperbolicSine": "Inverve Hyperbolic Sine transformation",  # caret's spelling
    "BoxCox": "Box-Cox transformation",
    "YeoJohnson": "Yeo-Johnson transformation",
    "expoTrans": "exponential transformation",
    "center": "centered",
    "scale": "scaled",
    "range": "re-scaling to [{lower}, {upper}]",
    "knnImpute": "{k} nearest neighbor imputation",
    "bagImpute": "bagged tree imputation",
    "medianImpute": "median imputation",
    "meanImpute": "mean imputation",
    "pca": "principal component signal extraction",
    "ica": "independent component signal extraction",
    "kpca": "kernel principal component signal extraction",
    "spatialSign": "spatial sign transformation",
    "remove": "removed",
    "ignore": "ignored",
}
_MAX_LISTED_LAMBDAS = 10  # a longer list is printed as a summary


class PreProcessSummary(NamedTuple):
    """The fields of a `PreProcess` that its printout shows."""

    dim: tuple[int, int]
    method: dict[str, Columns]
    steps: dict[str, Step]
    options: Options
    differences: tuple[str, ...]


def format_text(summary: PreProcessSummary) -> str:
    steps = [f"  - {label} ({count})" for label, count in _count_step_columns(summary)]
    return "\n".join(
        [_format_heading(summary), "", "Pre-processing:", *steps, "", *_format_details(summary)]
    )


def format_html(summary: PreProcessSummary) -> str:
    steps = pd.DataFrame(_count_step_columns(summary), columns=["Pre-processing", "Columns"])
    return format_html_report(_format_heading(summary), steps, *_format_details(summary))


def _format_heading(summary: PreProcessSummary) -> str:
    return "Created from {} samples and {} variables".format(*summary.dim)


def _count_step_columns(summary: PreProcessSummary) -> list[tuple[str, int]]:
    counts = {name: len(columns) for name, columns in summary.method.items()}
    if "spatialSign" in summary.steps:
        counts["spatialSign"] = len(summary.steps["spatialSign"].columns)
    lower, upper = map(as_text, summary.options.rangeBounds)
    return [
        (
            _LABELS.get(name, name).format(lower=lower, upper=upper, k=summary.options.k),
            counts[name],
        )
        for name in sorted(counts, key=collation_key)
    ]


def _format_details(summary: PreProcessSummary) -> Iterator[str]:
    for name in ("BoxCox", "YeoJohnson"):
        if name in summary.method:
            lambdas = getattr(summary.steps.get(name), "lambdas", np.empty(0))
            if len(lambdas) > _MAX_LISTED_LAMBDAS:
                formatted = format_summary(compute_summaries(lambdas)) + "\n"
            else:
                formatted = ", ".join(as_text(round(power, 2) + 0.0) for power in lambdas.tolist())
            yield f"Lambda estimates for {_LABELS[name]}:\n{formatted}"
    signed = summary.steps["spatialSign"].columns if "spatialSign" in summary.steps else ()
    for name, step in summary.steps.items():
        if isinstance(step, Projection):
            used = " and will be used in the spatial sign transformation"
            yield _format_component_count(summary, name, step.component_count) + (
                used if step.names[0] in signed else ""
            )
    yield from (f"Note: {sentence}" for sentence in summary.differences)


def _format_component_count(summary: PreProcessSummary, name: str, count: int) -> str:
    if name != "pca":
        return f"{'ICA' if name == 'ica' else 'Kernel PCA'} used {count} components"
    count = summary.options.pcaComp or count
    components = f"{count} component{'s' if count > 1 else ''}"
    if summary.options.pcaComp:
        return f"PCA used {components} as specified"
    percent = format_number(round(summary.options.thresh * 100, 2))
    return f"PCA needed {components} to capture {percent} percent of the variance"
