"""R's contrasts. The defaults are treatment dummies, and polynomials for an ordered factor."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.polynomials import fit_orthogonal_polynomials
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import validate_choice

MAX_ORDERED_LEVELS = 95
CONTRAST_FUNCTIONS = ("contr.treatment", "contr.SAS", "contr.sum", "contr.helmert", "contr.poly")

type Contrasts = str | pd.DataFrame
"""One of `CONTRAST_FUNCTIONS`, or a table with a row for each level and a column per contrast."""


def read_contrasts(value: Any, variable: Any) -> Contrasts:
    """Validate the user's contrasts for `variable`. Unnamed columns are numbered from 1."""
    argument = f"contrasts[{variable!r}]"
    if isinstance(value, str):
        return validate_choice(value, argument, CONTRAST_FUNCTIONS)
    try:
        matrix = np.array(value, float)
    except TypeError, ValueError:
        matrix = np.empty(0)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError(
            f'`{argument}` must be a name such as "contr.sum", or a matrix of finite numbers with '
            f"a row for each level, not {value!r}."
        )
    has_names = isinstance(value, pd.DataFrame) and not isinstance(value.columns, pd.RangeIndex)
    names = value.columns if has_names else range(1, matrix.shape[1] + 1)
    return pd.DataFrame(matrix, columns=list(map(str, names)))


def build_contrast_table(contrasts: Contrasts, levels: Levels, variable: str) -> pd.DataFrame:
    """Return a row for each level's code, and a column, named by its suffix, for each contrast."""
    count = len(levels)
    if not isinstance(contrasts, str):
        if len(contrasts) != count or contrasts.shape[1] >= count:
            raise ValueError(
                f"`contrasts[{variable!r}]` has the shape {contrasts.shape}, but needs a row for "
                f"each of the {count} levels, and at most {count - 1} columns."
            )
        return contrasts
    require_memory(8 * count**2, f"The contrasts of {variable!r}", "Merge some of its levels.")
    codes, suffixes = np.arange(count, dtype=float), [str(j) for j in range(1, count)]
    match contrasts:
        case "contr.SAS":
            matrix, suffixes = np.eye(count, count - 1), levels.texts[:-1]
        case "contr.sum":
            matrix = np.eye(count, count - 1)
            matrix[-1] = -1
        case "contr.helmert":
            matrix = (np.diag(codes) - np.triu(np.ones((count, count)), 1))[:, 1:]
        case _:
            levels = replace(levels, ordered=contrasts == "contr.poly")
            suffixes, matrix = get_contrast_suffixes(levels), build_contrast_matrix(codes, levels)
    return pd.DataFrame(matrix, columns=suffixes)


def get_contrast_suffixes(levels: Levels) -> list[str]:
    """Return what R appends to a factor's name for each of its contrasts."""
    if not levels.ordered:
        return levels.texts[1:]
    if len(levels) > MAX_ORDERED_LEVELS:
        raise ValueError(
            f"An ordered factor has {len(levels)} levels, from {levels.labels[0]!r} to "
            f"{levels.labels[-1]!r}, but polynomial contrasts allow {MAX_ORDERED_LEVELS}. "
            "Use `.cat.codes` or `.cat.as_unordered()`."
        )
    return [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(levels)))][
        : len(levels) - 1
    ]


def build_indicator_matrix(codes: FloatArray, levels: Levels) -> FloatArray:
    """Return a column of 0 and 1 for every level. A code of NaN gives a row of NaN."""
    columns = np.equal.outer(codes, np.arange(len(levels))).astype(np.float64)
    columns[np.isnan(codes)] = np.nan
    return columns


def build_contrast_matrix(codes: FloatArray, levels: Levels) -> FloatArray:
    """Return a column for each contrast. A code of NaN gives a row of NaN."""
    if not levels.ordered or len(levels) < 2:
        return build_indicator_matrix(codes, levels)[:, 1:]
    return _build_polynomial_contrasts(len(levels))[np.nan_to_num(codes, nan=-1).astype(np.int64)]


@cache
def _build_polynomial_contrasts(n: int) -> FloatArray:
    """R's ``contr.poly(n)``, and a last row for a missing level."""
    table, _ = fit_orthogonal_polynomials(np.arange(1.0, n + 1), n - 1)
    return np.vstack([table, np.full(n - 1, np.nan)])


def expand_factors(x: Predictors) -> Predictors:
    """Replace each factor by its contrasts, as the formula ``~ .`` does."""
    if not x.factors:
        return x
    largest = max(x.factors, key=lambda j: len(x.factors[j]))
    width = len(x.names) + sum(len(levels) - 2 for levels in x.factors.values())
    require_memory(
        2 * 8 * len(x.values) * width,  # the blocks, and the matrix that joins them
        f"With dummies for factors, {width:,} columns of {len(x.values):,} rows",
        f"Drop, or merge levels of, the largest factor ({x.names[largest]!r}).",
    )
    blocks, names = [], []
    for j, name in enumerate(x.names):
        if j in x.factors:
            names += [f"{name}{suffix}" for suffix in get_contrast_suffixes(x.factors[j])]
            blocks.append(build_contrast_matrix(x.values[:, j], x.factors[j]))
        else:
            names.append(name)
            blocks.append(x.values[:, j : j + 1])
    return Predictors(np.ascontiguousarray(np.hstack(blocks)), tuple(names))
