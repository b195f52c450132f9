"""The ``selectSize`` and ``selectVar`` entries of a function set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.enclosing import report_differences
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import sort_levels
from caretpy.rcompat.sums import compute_mean
from caretpy.runtime.validation import validate_float
from caretpy.tuning.selection_rules import Table, best

NEGATIVE_BEST = (
    "`tol` was applied to the absolute value of a negative best score; caret accepts any size."
)


def pickSizeBest(x: Table, metric: str, maximize: bool) -> int:
    """Return the number of ``Variables`` with the best `metric` in the results `x`.

    >>> pickSizeBest({"Variables": [2, 4, 8], "RMSE": [3.0, 2.01, 2.0]}, "RMSE", maximize=False)
    8
    """
    return int(np.asarray(x["Variables"])[best(x, metric, maximize)])


def pickSizeTolerance(x: Table, metric: str, tol: float = 1.5, *, maximize: bool) -> int:
    """Return the fewest ``Variables`` whose `metric` is at most `tol` percent worse than the best.

    >>> results = {"Variables": [2, 4, 8], "RMSE": [3.0, 2.01, 2.0]}
    >>> pickSizeTolerance(results, "RMSE", maximize=False)
    4
    """
    values = np.asarray(x[metric], float)
    best_value = values[best(x, metric, maximize)]
    sizes, tol = np.asarray(x["Variables"]), validate_float(tol, "tol", low=0)

    def find_smallest_size(reference: float) -> int:
        with np.errstate(divide="ignore", invalid="ignore"):
            is_within_tolerance = np.abs(values - best_value) / reference * 100 <= tol
        return int(sizes[is_within_tolerance | (values == best_value)].min())

    size, caret_size = find_smallest_size(abs(best_value)), find_smallest_size(best_value)
    if size == caret_size or current_emulation.get().reproduces_caret_bugs:
        return caret_size
    report_differences([NEGATIVE_BEST])
    return size


def pickVars(y: pd.DataFrame | Mapping[str, Any], size: int) -> list[Any]:
    """Return the `size` predictors with the largest mean importance in the table `y`.

    >>> pickVars({"var": ["a", "b", "a", "b"], "Overall": [1.0, 2.0, 4.0, 2.5]}, 1)
    ['a']
    """
    return compute_mean_importances(pd.DataFrame(y)).index[:size].tolist()


def compute_mean_importances(table: pd.DataFrame) -> pd.Series:
    """Average "Overall" by "var", the largest first. As in R, ties are in order of name."""
    if "Overall" not in table:
        raise ValueError("`rank` must return a column 'Overall', by which predictors are selected.")
    names = pd.Index(sort_levels(table["var"].unique()), tupleize_cols=False)
    columns = names.get_indexer(table["var"])
    rows = pd.Series(columns).groupby(columns).cumcount().to_numpy()
    values = np.full((rows.max() + 1, len(names)), np.nan)
    values[rows, columns] = table["Overall"]
    means = pd.Series(compute_mean(values), names, name="Overall")
    return means.iloc[np.argsort(-means.to_numpy(), kind="stable")]
