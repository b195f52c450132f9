"""randomForest's printout."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.formats import as_text, format_number, format_numbers, round_to_digits
from caretpy.rcompat.printing import format_matrix


def format_forest(forest: Any) -> str:
    lines = [
        f"\nCall:\n {forest.call} ",
        f"               Type of random forest: {forest.type}",
        f"                     Number of trees: {forest.ntree}",
        f"No. of variables tried at each split: {forest.mtry}\n",
    ]
    test = forest.test
    if (confusion := forest.confusion) is None:
        lines.append(
            f"          Mean of squared residuals: {_format_number(forest.oob_errors[-1])}"
        )
        percentage = _format_percentage(forest.rsq[-1])
        lines.append(f"                    % Var explained: {percentage}")
        if test is not None and test.mse is not None:
            error = _format_number(round_to_digits(test.mse[-1], 2))
            lines.append(f"                       Test set MSE: {error}")
            lines.append(f"                    % Var explained: {_format_percentage(test.rsq[-1])}")
    else:
        percentage = _format_percentage(forest.oob_errors[-1, 0])
        lines.append(f"        OOB estimate of  error rate: {percentage}%")
        lines.append(_format_confusion(confusion))
        if test is not None and test.confusion is not None:
            percentage = _format_percentage(test.err_rate.iloc[-1, 0])
            lines.append(f"                Test set error rate: {percentage}%")
            lines.append(_format_confusion(test.confusion))
    return "\n".join(lines) + forest.format_notes()


def _format_confusion(confusion: pd.DataFrame) -> str:
    columns = [
        (as_text(label), format_numbers(cells.astype(float), undefined="NaN"))
        for label, cells in confusion.items()
    ]
    table = format_matrix(columns, [as_text(label) for label in confusion.index])
    return f"Confusion matrix:\n{table}"


def _format_number(value: float) -> str:
    return "NaN" if np.isnan(value) else format_number(value)


def _format_percentage(fraction: float) -> str:
    return _format_number(round_to_digits(100 * fraction, 2))
