"""R's printout of a table of coefficients and their tests."""

import math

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
from caretpy.runtime.arrays import FloatArray

_STARS = {0.001: "***", 0.01: "**", 0.05: "*", 0.1: ".", 1.0: " "}
_LEGEND = "\n---\nSignif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"


def format_coefficient_table(table: pd.DataFrame, digits: int = 4) -> str:
    """R's ``printCoefmat`` of estimates, standard errors, statistics and p-values.

    A row with no estimate is written ``NA``, and any other missing value ``NaN``.
    """
    values, test_digits = table.to_numpy(float), max(1, min(5, digits - 1))
    cells = np.empty(values.shape, object)
    cells[:, :2] = _format_estimates(values[:, :2].ravel(), digits).reshape(-1, 2)
    cells[:, 2] = format_numbers([round_to_digits(t, test_digits) for t in values[:, 2]], digits)
    cells[:, 3] = format_p_values(values[:, 3], test_digits)
    cells[np.isnan(values)] = "NaN"
    cells[np.isnan(values[:, 0])] = "NA"
    columns = [(str(name), cells[:, j].tolist()) for j, name in enumerate(table.columns)]
    if has_stars := bool((values[:, 3] < 0.1).any()):
        stars = [next((_STARS[cut] for cut in _STARS if p <= cut), "") for p in values[:, 3]]
        columns.append(("", pad_to_common_width(stars, right=False)))
    return format_matrix(columns, [as_text(name) for name in table.index]) + _LEGEND * has_stars


def _format_estimates(values: FloatArray, digits: int) -> np.ndarray:
    """Round `values` to the decimals that the smallest needs. Never print a nonzero value as 0."""
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(magnitudes):
        return np.array(format_numbers(values, digits), object)
    decimals = max(1, digits - 1 - math.floor(math.log10(magnitudes.min())))
    rounded = [round_to_digits(value, decimals) for value in values]
    cells = np.array(format_numbers(rounded, digits), object)
    rounds_to_zero = np.isfinite(values) & (values != 0)
    rounds_to_zero[rounds_to_zero] = cells[rounds_to_zero].astype(float) == 0
    cells[rounds_to_zero] = format_numbers(values[rounds_to_zero], max(1, digits - 1))
    return cells
