"""Splitting functions of other R packages: caTools' ``sample.split`` and dismo's ``kfold``."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_series, check_paired, get_pairing_view
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.resampling.strata import group_rows
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_float, validate_integer

_SEQUENCE_TOLERANCE = 2.0**-23  # R's `1:n` includes an integer that exceeds n by no more than this


def sample_split(Y: Any, SplitRatio: float = 2 / 3, group: Any = None) -> BoolArray:
    """Flag the training rows, keeping each value's proportion in `Y`, as caTools does.

    A `Y` with more distinct values than half its length is not stratified.

    Args:
        SplitRatio: The fraction of the rows to flag or, from 1 on, their number.
        group: Rows of one group and class stay together, apart from the one group in each class
            that completes the count.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> sample_split(["a", "a", "a", "b", "b", "b"]).tolist()
    [True, True, False, False, True, True]
    """
    shape: Any = getattr(Y, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        raise ValueError(
            f"`Y` must be the outcome, not a table of shape {shape}. Given a data frame, R splits "
            "its columns: `np.resize(sample_split(range(d.shape[1]), ratio), len(d))` repeats that."
        )
    outcome = as_series(Y, "Y")
    codes, labels = pd.factorize(outcome.array)
    row_count, ratio = len(codes), abs(validate_float(SplitRatio, "SplitRatio"))
    if ratio >= row_count:
        raise ValueError(f"`SplitRatio` must be below the {row_count} rows of `Y`, not {ratio:g}.")
    target_count = validate_integer(ratio, "SplitRatio") if ratio >= 1 else None
    groups = None
    if group is not None:
        groups, _ = _encode_groups(group, "group", Y=get_pairing_view(Y, outcome))

    distinct_count = len(labels) + (codes.min() == MISSING)
    if distinct_count == 1 or 2 * distinct_count > row_count:
        strata = [np.arange(row_count)]
        counts = [target_count or int(ratio * row_count + _SEQUENCE_TOLERANCE)]
    else:
        strata = group_rows(codes + 1, len(labels) + 1)[1:]
        fraction = ratio / row_count if target_count else ratio
        counts = [round(len(rows) * fraction) for rows in strata]

    stream, is_training = get_current_stream(), np.zeros(row_count, bool)
    for rows, count in zip(strata, counts, strict=True):
        draws = stream.runif(len(rows))
        if groups is not None:
            row_groups = pd.factorize(groups[rows])[0]
            draws = (np.bincount(row_groups, draws) / np.bincount(row_groups))[row_groups]
        is_training[rows] = _flag_smallest(draws, max(count, 1))
    if target_count and (excess := int(is_training.sum()) - target_count):
        candidates = np.flatnonzero(is_training == (excess > 0))
        is_training[candidates[stream.sample_int(len(candidates), abs(excess))]] = excess < 0
    return is_training


def _flag_smallest(values: FloatArray, count: int) -> BoolArray:
    """Flag the first `count` values of a stable sort, in linear time."""
    threshold = np.partition(values, count - 1)[count - 1]
    flags = values < threshold
    flags[np.flatnonzero(values == threshold)[: count - np.count_nonzero(flags)]] = True
    return flags


def kfold(x: Any, k: int = 5, by: Any = None) -> IntArray:
    """Return each row's 0-based index among `k` folds of equal size, as dismo does.

    Args:
        x: A table, a vector, or the number of rows.
        by: Labels by which to stratify. A label with fewer than `k` rows gets fewer folds.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> kfold(6, k=3).tolist()
    [2, 0, 0, 1, 2, 1]
    """
    if isinstance(x, str) or not (isinstance(x, Real) or hasattr(x, "__len__")):
        raise TypeError(f"`x` must be a table, a vector or a number of rows, not {x!r}.")
    rows: Any = range(validate_integer(x, "x", low=1)) if isinstance(x, Real) else x
    k, stream = validate_integer(k, "k", low=1), get_current_stream()
    if by is None:
        if k > len(rows):
            raise ValueError(f"`k` must be at most the {len(rows)} rows of `x`, not {k}.")
        return _draw_folds(len(rows), k, stream)
    codes, labels = _encode_groups(by, "by", x=get_pairing_view(rows, rows))
    folds, strata = np.empty(len(codes), np.int64), group_rows(codes, len(labels))
    for stratum in strata:
        folds[stratum] = _draw_folds(len(stratum), min(k, len(stratum)), stream)
    if rare_labels := [labels[i] for i, stratum in enumerate(strata) if len(stratum) < k]:
        warnings.warn(
            f"The labels {format_quoted_list(rare_labels)} of `by` have fewer than k={k} rows, so "
            "they get fewer folds.",
            stacklevel=2,
        )
    return folds


def _draw_folds(row_count: int, fold_count: int, stream: Stream) -> IntArray:
    if fold_count == 1:
        return np.zeros(row_count, np.int64)
    # A uniform has 32 bits. With its index in the low bits, a plain sort is stable, and faster.
    keys = (stream.runif(row_count) * 2.0**32).astype(np.uint64) << 32
    keys |= np.arange(row_count, dtype=np.uint64)
    keys.sort()
    bounds = np.rint(row_count / fold_count * np.arange(fold_count + 1)).astype(np.int64)
    return np.arange(fold_count).repeat(bounds[1:] - bounds[:-1])[keys.astype(np.uint32)]


def _encode_groups(values: Any, argument: str, **paired: Any) -> tuple[IntArray, Any]:
    """Return codes and labels, in order of first appearance."""
    column = as_series(values, argument)
    check_paired(**paired, **{argument: get_pairing_view(values, column)})
    codes, labels = pd.factorize(column.array)
    if len(missing_rows := np.flatnonzero(codes == MISSING)):
        raise ValueError(f"`{argument}` is missing at rows {format_quoted_list(missing_rows)}.")
    return codes, labels
