"""caret's printout of a fit, reproduced exactly, including its typos, spacing and line breaks."""

import re
from typing import Any, Protocol

import pandas as pd

from caretpy.methods.spec import Candidate, Model
from caretpy.rcompat.factors import collation_key
from caretpy.rcompat.formats import as_text, format_column, pad_to_common_width
from caretpy.rcompat.printing import CONSOLE_WIDTH, format_matrix
from caretpy.tuning.candidates import sort_candidate_indices
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset

_STEP_NAMES = {
    "BoxCox": "Box-Cox transformation",
    "YeoJohnson": "Yeo-Johnson transformation",
    "expoTrans": "exponential transformation",
    "center": "centered",
    "scale": "scaled",
    "range": "re-scaling to [0, 1]",
    "pca": "principal component signal extraction",
    "kpca": "kernel principal component signal extraction",
    "ica": "independent component signal extraction",
    "spatialSign": "spatial sign transformation",
    "knnImpute": "nearest neighbor imputation",
    "bagImpute": "bagged tree imputation",
    "medianImpute": "median imputation",
    "meanImpute": "mean imputation",
}
_SAMPLING_NAMES = {
    "down": "down-sampling",
    "up": "up-sampling",
    "smote": "SMOTE",
    "rose": "ROSE",
    "custom": "a custom function",
}
_HEADINGS = {".B": "Resamples"}


class PrintableFit(Protocol):
    """The fields of `Train` that its printout shows."""

    modelInfo: Model
    results: pd.DataFrame
    bestTune: Candidate
    preProcess: Any
    metric: str
    maximize: bool
    control: TrainControl
    data: Dataset | None
    differences: list[str]
    manual: bool
    recipe: list[str] | None


def format_fit(fit: PrintableFit) -> str:
    return (format_header(fit) + _format_results(fit) + format_footer(fit)).removesuffix("\n")


def format_header(fit: PrintableFit) -> str:
    """Return the part above the table: the model, the data and the resampling."""
    label = f"{fit.modelInfo.label} \n\n" if fit.modelInfo.label else ""
    return (
        label
        + _format_dimensions(fit)
        + _format_preprocessing(fit)
        + _format_resampling(fit)
        + _format_sampling(fit)
    )


def _format_dimensions(fit: PrintableFit) -> str:
    data = fit.data
    if data is None:
        return ""
    if data.frame is None:
        shape = [len(data.y), len(data.x.names) + (data.weights is not None)]
    else:
        shape = [len(data.frame), data.frame.shape[1] - 1 + data.lists_weights]
    rows, columns, classes = pad_to_common_width(
        [*map(str, shape), str(data.y.n_classes)], right=True
    )
    final_rows = fit.control.indexFinal
    lines = [
        f"{rows} samples"
        + ("" if final_rows is None else f", {len(final_rows)} used for final model")
    ]
    # caret compares the padded count as text, so a leading space makes it singular.
    lines.append(f"{columns} predictor" + "s" * bool(collation_key(columns) > collation_key("1")))
    if data.y.levels:
        quoted = ", ".join(f"'{label}'" for label in data.y.levels.texts)
        lines.append(f"{classes} classes: {quoted} ")
    return "\n".join(lines) + "\n\n"


def _format_preprocessing(fit: PrintableFit) -> str:
    if fit.recipe is not None:
        return _wrap_paragraph(f"Recipe steps: {', '.join(fit.recipe)}") + " \n"
    if fit.preProcess is None:
        return "No pre-processing\n"
    column_counts = {
        step: len(columns) for step, columns in fit.preProcess.method.items() if len(columns)
    }
    steps = ", ".join(
        f"{_STEP_NAMES.get(step, step)} ({count})" for step, count in column_counts.items()
    )
    return _wrap_paragraph(f"Pre-processing: {steps or ' (None)'}") + " \n"


def _format_resampling(fit: PrintableFit) -> str:
    control = fit.control
    if control.index is None:
        return ""
    line = f"Resampling: {control.description()} \n"
    if control.method == "none":
        return line
    sizes = [str(len(rows)) for rows in control.index.values()]
    displayed_sizes = [*sizes[:6], "..."] if len(sizes) > 5 else sizes
    return f"{line}Summary of sample sizes: {', '.join(displayed_sizes)} \n"


def _format_sampling(fit: PrintableFit) -> str:
    sampling = fit.control.sampling
    if sampling is None:
        return ""
    order_phrase = "" if fit.preProcess is None else " prior to" if sampling.first else " after to"
    name = _SAMPLING_NAMES.get(sampling.name, sampling.name)
    return f"Addtional sampling using {name}{order_phrase and order_phrase + ' pre-processing'}\n\n"


def _partition_parameters(fit: PrintableFit) -> tuple[list[str], list[str]]:
    """Return the parameters that vary, and those that do not, in the order they are shown."""
    names = [name for name in fit.bestTune if name != "parameter"]
    constant = [name for name in names if len(set(map(repr, fit.results[name]))) == 1]
    return [name for name in fit.results if name in names and name not in constant], constant


def _format_results(fit: PrintableFit) -> str:
    if fit.control.method == "none":
        return ""
    varying, _ = _partition_parameters(fit)
    hidden_suffix = re.compile("(SD|Apparent|Optimism)$")
    scores = [n for n in fit.results if n not in fit.bestTune and not hidden_suffix.search(n)]
    factors = fit.results.select_dtypes("category")
    codes = {name: column.cat.codes for name, column in factors.items()}
    records = fit.results.assign(**codes).to_dict("records")
    table = fit.results.iloc[sort_candidate_indices(records, varying, fit.control.search)]
    columns = [(name, _format_cells(table[name])) for name in varying]
    columns += [
        (
            _HEADINGS.get(name, name),
            _format_cells(table[name], _list_undefined_markers(fit, table, name)),
        )
        for name in scores
    ]
    title_suffix = " across tuning parameters" if len(table) > 1 else ""
    layout = format_matrix(columns, [""] * len(table), right=False, gap=2)
    return f"Resampling results{title_suffix}:\n\n{layout}\n\n"


def _list_undefined_markers(fit: PrintableFit, table: pd.DataFrame, score: str) -> list[str]:
    """R has NaN for a mean over no resamples and for a 0 / 0 in a rate, and else NA."""
    is_averaged = fit.control.method not in ("LOOCV", "oob", "boot632", "optimism_boot")
    is_nan = [is_averaged or score.endswith("Pred_Value")] * len(table)
    if not is_averaged and score.endswith("F1"):  # 0 / 0, unless one of its inputs is NA
        is_nan = table.filter(regex="(Precision|Recall)$").notna().all(axis=1).tolist()
    return ["NaN" if value else "NA" for value in is_nan]


def _format_cells(values: Any, markers: list[str] | None = None) -> list[str]:
    cells = format_column(float(value) if type(value) is int else value for value in values)
    if "NA" not in map(str.strip, cells):
        return cells
    pairs = zip(cells, markers or ["NA"] * len(cells), strict=True)
    return pad_to_common_width(
        [marker if cell.strip() == "NA" else cell for cell, marker in pairs], right=True
    )


def format_footer(fit: PrintableFit) -> str:
    """Return the part below the table: what was held constant, what was chosen, and any notes."""
    lines = []
    if fit.control.method != "none":
        constant_notes = [
            f"Tuning parameter '{name}' was held constant at a value of "
            + _format_cells(fit.results[name].iloc[:1])[0]
            for name in _partition_parameters(fit)[1]
        ]
        lines += [_wrap_paragraph("\n".join(constant_notes)) + "\n"] if constant_notes else []
    if len(fit.results) > 1:
        values = [f"{name} = {_format_cells([value])[0]}" for name, value in fit.bestTune.items()]
        subject = "values used for the model were" if values[1:] else "value used for the model was"
        lines += [
            _wrap_paragraph(_format_selection_rule(fit)),
            _wrap_paragraph(f"The final {subject} {_join_with_and(values)}.") + "\n",
        ]
    return "".join(lines + [f"Note: {message}\n" for message in fit.differences])


def _format_selection_rule(fit: PrintableFit) -> str:
    if fit.manual:
        return f"The tuning parameter{'s' * (len(fit.bestTune) > 1)} was set manually.\n"
    rule = fit.control.selectionFunction
    rule_text = {
        "best": f"the {'largest' if fit.maximize else 'smallest'} value",
        "oneSE": " the one SE rule",
        "tolerance": " a tolerance rule",
    }.get(as_text(rule), " a custom selection rule")
    return f"{fit.metric} was used to select the optimal model using {rule_text}.\n"


def _join_with_and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _wrap_paragraph(paragraph: str) -> str:
    """Break long lines as caret does. Beyond three lines, it drops the middle ones."""
    lines = [paragraph]
    while len(lines[-1]) > CONSOLE_WIDTH:
        spaces = [space.start() for space in re.finditer(r"\s", lines[-1][:CONSOLE_WIDTH])]
        if len(spaces) < 2 or not spaces[-2]:
            break
        lines = [*lines[:-1][:1], lines[-1][: spaces[-2]], lines[-1][spaces[-2] :]]
    return "\n".join(lines)
