"""Finding columns that are linear combinations of others."""

from typing import Any

import numpy as np

from caretpy.inputs.magnitudes import require_moderate_magnitudes
from caretpy.numerics.linalg.qr import compute_pivoted_qr
from caretpy.preprocess.columns import read_numbers
from caretpy.preprocess.step import select_names
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.validation import format_quoted_list

_NEGLIGIBLE_WEIGHT = 1e-6
# Thresholds on a term's norm relative to the dependent column's. Below the first, the term is
# rounding error. Above the second, it is listed regardless of its coefficient.
_ROUNDING_RATIO = 1e-13
_SIGNIFICANT_RATIO = 1e-4


def findLinearCombos(x: Any) -> dict[str, Any]:
    """Find the columns that are linear combinations of earlier ones.

    Returns:
        ``"linearCombos"``: for each such column, its index followed by those it depends on.
        ``"remove"``: the indices to drop so that no dependence is left.

    >>> found = findLinearCombos({"a": [1, 0, 0, 2], "b": [0, 1, 5, 0], "total": [1, 1, 5, 2]})
    >>> found["linearCombos"], found["remove"]
    ([array([2, 0, 1])], array([2]))
    """
    table = read_numbers(x)
    if incomplete := select_names(table.names, np.isnan(table.values).any(axis=0)):
        raise ValueError(
            f"Columns {format_quoted_list(incomplete)} have missing values. Impute or drop them."
        )
    require_moderate_magnitudes(table.values, table.names)
    columns = table.values.T
    qr = compute_pivoted_qr(columns)
    dependent = np.setdiff1d(np.arange(len(columns)), qr.pivots)
    if len(qr.pivots) == len(table):  # R stops at full rank, and lists the columns left over first
        dependent = np.roll(dependent, np.count_nonzero(dependent > qr.pivots[-1]))
    norms, combos = np.linalg.norm(columns, axis=1), []
    for j in dependent:
        weights = np.abs(qr.solve(columns[j]))
        is_term = weights >= _NEGLIGIBLE_WEIGHT
        if not current_emulation.get().reproduces_caret_bugs:
            # caret's absolute threshold depends on the columns' units.
            contributions = weights * norms[qr.pivots]
            is_term &= contributions > _ROUNDING_RATIO * norms[j]
            is_term |= contributions > _SIGNIFICANT_RATIO * norms[j]
        combos.append(np.append(j, qr.pivots[is_term]))
    return {"linearCombos": combos, "remove": dependent}
