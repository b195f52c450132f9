"""Format a confusion matrix exactly as caret prints it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.formats import (
    as_text,
    format_numbers,
    format_p_values,
    pad_to_common_width,
    round_to_digits,
)
from caretpy.rcompat.printing import format_matrix

HIDDEN_RATES = {
    "sens_spec": ("Precision", "Recall", "F1"),
    "prec_recall": ("Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"),
    "everything": (),
}
"""The rates that each `mode` omits."""

_RATE_INPUTS = {
    "Pos Pred Value": ["Sensitivity", "Specificity"],
    "Neg Pred Value": ["Sensitivity", "Specificity"],
    "F1": ["Precision", "Recall"],
}
"""In caret 7.0-1, one of these rates that is undefined although its inputs are known is ``NaN``."""

_PROPORTIONS = ("Prevalence", "Detection Rate", "Detection Prevalence")
"""These are ``NaN`` for an empty table. Any other undefined rate is R's ``NA``."""

Lines = list[tuple[str, str]]
_BLANK = ("", "")


def format_statistics(
    overall: pd.Series,
    by_class: pd.Series | pd.DataFrame,
    positive: Any,
    mode: str,
    digits: int,
    prints_nan: bool,
) -> str:
    """Return the text below the table, from the fields of a `ConfusionMatrix`."""
    lines = _format_overall(overall, digits)
    names = [name for name in by_class.axes[-1] if name not in HIDDEN_RATES[mode]]
    if isinstance(by_class, pd.Series):
        rates = zip(names, _format_rates(by_class, names, digits, prints_nan), strict=True)
        event = ("'Positive' Class", as_text(positive))
        return _format_listing([*lines, _BLANK, *rates, _BLANK, event, _BLANK])
    columns = [
        (label, _format_rates(row, names, digits, prints_nan)) for label, row in by_class.iterrows()
    ]
    return (
        f"\nOverall Statistics\n{_format_listing(lines)}\n\n"
        f"Statistics by Class:\n\n{format_matrix(columns, names)}"
    )


def format_average_table(table: pd.DataFrame) -> str:
    """Return the text below the heading of a fit's confusion matrix."""
    cells = table.to_numpy()
    accuracy = f"{math.fsum(cells.diagonal() / math.fsum(cells.ravel())):.4g}"
    rounded = table.map(lambda cell: round_to_digits(cell, 1))
    return f"{format_table(rounded)}\n{_format_listing([('Accuracy (average)', accuracy)])}\n"


def format_table(table: pd.DataFrame) -> str:
    """Format a two-way table as R does: one number format for all cells, and axis titles."""
    values, labels = table.to_numpy(), [as_text(label) for label in table.columns]
    if values.dtype.kind == "f":
        cells = format_numbers(values.ravel("F"))
    else:
        cells = pad_to_common_width([str(count) for count in values.ravel("F")], right=True)
    columns = zip(labels, np.reshape(cells, values.shape).tolist(), strict=True)
    row_title, column_title = (axis.name for axis in table.axes)
    if row_title is None and column_title is None:
        return format_matrix(columns, labels)
    corner, width = as_text(row_title or ""), max(map(len, labels))
    indent = " " * max(len(corner) - width, 2)
    lines = format_matrix(columns, [indent + label for label in labels], corner=corner).split("\n")
    header, height = indent + " " * width + as_text(column_title or ""), len(labels) + 1
    return "\n".join(line if i % height else f"{header}\n{line}" for i, line in enumerate(lines))


def _format_overall(overall: pd.Series, digits: int) -> Lines:
    printed = {name: as_text(round_to_digits(value, digits)) for name, value in overall.items()}
    printed |= {name: "NaN" for name in ("Accuracy", "Kappa") if math.isnan(overall[name])}
    accuracy_p_value, mcnemar_p_value = format_p_values(
        overall[["AccuracyPValue", "McnemarPValue"]], digits
    )
    return [
        ("Accuracy", printed["Accuracy"]),
        ("95% CI", f"({printed['AccuracyLower']}, {printed['AccuracyUpper']})"),
        ("No Information Rate", printed["AccuracyNull"]),
        ("P-Value [Acc > NIR]", accuracy_p_value),
        _BLANK,
        ("Kappa", printed["Kappa"]),
        _BLANK,
        ("Mcnemar's Test P-Value", mcnemar_p_value),
    ]


def _format_rates(
    rates: pd.Series, printed: Sequence[str], digits: int, prints_nan: bool
) -> list[str]:
    def format_undefined(name: str, cell: str) -> str:
        has_inputs = name in _RATE_INPUTS and rates[_RATE_INPUTS[name]].notna().all()
        is_nan = name in _PROPORTIONS or (prints_nan and has_inputs)
        return "NaN" if cell == "NA" and is_nan else cell

    cells = map(str.strip, format_numbers(rates[printed], digits))
    return pad_to_common_width(list(map(format_undefined, printed, cells, strict=True)), right=True)


def _format_listing(lines: Lines) -> str:
    names = pad_to_common_width([name and f"{name} :" for name, _ in lines], right=True)
    columns = [("", names), ("", [value for _, value in lines])]
    return format_matrix(columns, [""] * len(lines), right=False)
