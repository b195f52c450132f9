"""The ``initial``, ``perturb`` and ``prob`` entries of a `safs` function set.

A subset is an array of 0-based column indices.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_float, validate_integer


def safs_initial(vars: int, prob: float = 0.2, **dots: Any) -> IntArray:
    """Draw a subset of `vars` predictors: the fraction `prob` of them, rounded down, and one more.

    >>> len(safs_initial(vars=10))
    3
    """
    feature_count = validate_integer(vars, "vars", low=1)
    if validate_float(prob, "prob", low=0) >= 1:
        raise ValueError(f"`prob` must be less than 1, not {prob}.")
    size = math.floor(feature_count * prob) + 1
    return np.sort(get_current_stream().sample_int(feature_count, size))


def safs_perturb(x: ArrayLike, vars: int, number: int | None = None) -> IntArray:
    """Return the subset `x` of `vars` predictors with `number` random ones added or removed.

    By default `number` is 1% of the size of `x`, rounded down, plus 1.

    >>> safs_perturb([0, 2], vars=4, number=4).tolist()
    [1, 3]
    """
    feature_count = validate_integer(vars, "vars", low=1)
    columns = read_subset(x, feature_count, "`x`")
    if number is None:
        number = math.floor(len(columns) * 0.01) + 1
    change_count = validate_integer(number, "number", 0, feature_count)
    return np.setxor1d(columns, get_current_stream().sample_int(feature_count, change_count))


def safs_prob(old: float, new: float, iteration: float = 1) -> float:
    """Return the probability of accepting the loss `new`, when the best so far is `old`.

    It decays exponentially with the relative increase in the loss, times `iteration`.

    >>> round(safs_prob(old=0.8, new=0.9, iteration=5), 4)
    0.5353
    """
    if new < old:
        return 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        return math.exp(np.float64(old - new) / abs(old) * iteration)


def read_subset(subset: Any, feature_count: int, subject: str) -> IntArray:
    """Return `subset` as distinct column indices. `subject` names it in the error message."""
    values = np.atleast_1d(subset)
    if values.ndim == 1 and values.dtype.kind in "iuf":
        is_index = (values >= 0) & (values < feature_count) & (values == np.floor(values))
        if is_index.all() and len(np.unique(values)) == len(values):
            return values.astype(np.int64)
    raise ValueError(
        f"{subject} must be distinct column indices from 0 to {feature_count - 1}, not {subset!r}."
    )
