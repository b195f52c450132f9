"""The design matrix of a linear model."""

from typing import Any

import numpy as np

from caretpy.inputs.contrasts import build_indicator_matrix, expand_factors
from caretpy.inputs.tables import Predictors
from caretpy.runtime.arrays import FloatArray

INTERCEPT = "(Intercept)"


def expand_predictors(x: Predictors, intercept: bool) -> Predictors:
    """Expand the factors. With no intercept, the first of them gets a column for every level."""
    if intercept or not x.factors:
        return expand_factors(x)
    first = min(x.factors)
    texts, rest = x.factors[first].texts, expand_factors(x.select(range(first + 1, len(x.names))))
    dummies = build_indicator_matrix(x.values[:, first], x.factors[first])
    return Predictors(
        np.hstack([x.values[:, :first], dummies, rest.values]),
        (*x.names[:first], *(f"{x.names[first]}{text}" for text in texts), *rest.names),
    )


def build_design_columns(x: Predictors, intercept: bool) -> tuple[FloatArray, tuple[Any, ...]]:
    """Return the transposed design matrix, by (term, row), and the term names."""
    x = expand_predictors(x, intercept)
    columns = np.empty((intercept + len(x.names), len(x)))
    columns[: int(intercept)], columns[int(intercept) :] = 1, x.values.T
    return columns, (INTERCEPT, *x.names) if intercept else x.names
