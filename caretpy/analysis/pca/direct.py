"""`prcomp`."""

from typing import Any

import numpy as np

from caretpy.analysis.pca.fitted import Prcomp
from caretpy.methods.direct import read_direct_data
from caretpy.numerics.linalg.svd import compute_right_singular_vectors
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.sums import compute_column_means, compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_float,
    validate_integer,
)


def prcomp(
    x: Any = None,
    data: Any = None,
    *,
    retx: bool = True,
    center: Any = True,
    scale_: Any = False,
    tol: float | None = None,
    rank_: int | None = None,
    formula: str | None = None,
    subset: Any = None,
    na_action: str | None = None,
) -> Prcomp:
    """Find principal components, as R's ``prcomp`` does, with the same signs.

    Args:
        x: A numeric table, or a formula without an outcome, such as "~ .", for `data`.
        retx: Whether to keep the rows' components, as the field ``x``.
        center, scale_: Whether to centre and scale the columns, or a number for each column.
        tol, rank_: Keep only the components whose standard deviation exceeds `tol` times the
            first's, and at most `rank_` of them.
        na_action: By default a formula omits incomplete rows, and a table must have none.

    >>> from caretpy import data, summary
    >>> components = prcomp(data("iris").iloc[:, :4], scale_=True)
    >>> summary(components).importance.loc["Cumulative Proportion"].tolist()
    [0.72962, 0.95813, 0.99482, 1.0]
    """
    action = na_action or ("omit" if formula or isinstance(x, str) else "fail")
    training = read_direct_data(
        x, data=data, formula=formula, subset=subset, na_action=action, has_outcome=False
    )
    values, names, design = training.x.values, training.x.names, training.inputs.design
    terms = design.fitted_terms.values() if design else ()
    if training.inputs.schema.factors or any(isinstance(term, Levels) for term in terms):
        raise TypeError("prcomp needs numeric columns. Drop the factors, or use dummyVars.")
    if not (names and training.x.is_finite):
        raise ValueError("prcomp needs at least one column, and no missing or infinite values.")
    count = len(names) if rank_ is None else validate_integer(rank_, "rank_", 1)
    tol, retx = None if tol is None else validate_float(tol, "tol", 0), validate_bool(retx, "retx")
    degrees_of_freedom = max(len(values) - 1, 1)

    offsets = _read_column_values(center, "center", len(names))
    if offsets is None and center:
        offsets = compute_column_means(values)
    values = values if offsets is None else values - offsets
    divisors = _read_column_values(scale_, "scale_", len(names))
    if divisors is None and scale_:
        divisors = np.sqrt(compute_sum(values * values) / degrees_of_freedom)
    if divisors is not None and not divisors.all():
        constant = format_quoted_list(names[j] for j in np.flatnonzero(divisors == 0))
        raise ValueError(f"`scale_` is 0 for the columns {constant}. Drop constant columns.")
    values = values if divisors is None else values / divisors

    with single_threaded_blas:
        singular_values, axes = compute_right_singular_vectors(values)
        if tol is not None:
            count = min(count, int(np.count_nonzero(singular_values > tol * singular_values[0])))
        axes = np.ascontiguousarray(axes[:count].T)
        scores = values @ axes if retx else None
    sdev = singular_values / np.sqrt(degrees_of_freedom)
    return Prcomp(names, sdev, axes, offsets, divisors, scores).with_inputs(training.inputs)


def _read_column_values(value: Any, name: str, column_count: int) -> FloatArray | None:
    """Return the numbers that `value` gives for the columns, or None if it is a boolean."""
    if not np.ndim(value):
        validate_bool(value, name)
        return None
    if len(value) != column_count:
        raise ValueError(f"`{name}` has {len(value)} values for {column_count} columns.")
    return np.array([validate_float(number, name) for number in value])
