"""caret's splitting functions. Row indices are 0-based."""

import warnings
from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_series, read_complete_outcome, read_outcome
from caretpy.inputs.tables import Outcome
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.session import get_current_stream
from caretpy.resampling import schemes
from caretpy.resampling.schemes import Splits
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_float,
    validate_integer,
)

_MAX_TIMES = 1_000_000  # `train` has no more seeds than this


def createFolds(y: Any, k: int = 10, list: bool = True, returnTrain: bool = False) -> Any:
    """Split the rows into `k` folds that are stratified by `y`.

    Returns each fold's rows by name or, with `returnTrain`, the rows outside it. With
    ``list=False``, returns each row's 0-based fold index.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> createFolds(["a", "a", "a", "b", "b", "b"], k=3)
    {'Fold1': array([0, 3]), 'Fold2': array([1, 4]), 'Fold3': array([2, 5])}
    """
    fold_indices = schemes.assign_folds(
        _read_splittable_outcome(y), validate_integer(k, "k", low=1), get_current_stream()
    )
    return (
        schemes.split_by_fold(fold_indices, validate_bool(returnTrain, "returnTrain"))
        if list
        else fold_indices
    )


def createMultiFolds(y: Any, k: int = 10, times: int = 5) -> Splits:
    """Return the training rows of `k`-fold cross-validation, repeated `times` times.

    >>> list(createMultiFolds(range(20), k=2, times=2))
    ['Fold1.Rep1', 'Fold2.Rep1', 'Fold1.Rep2', 'Fold2.Rep2']
    """
    k, times = validate_integer(k, "k", low=2), _validate_times(times)
    return schemes.draw_repeated_folds(_read_splittable_outcome(y), k, times, get_current_stream())


def createDataPartition(
    y: Any, times: int = 1, p: float = 0.5, list: bool = True, groups: int | None = None
) -> Any:
    """Draw the fraction `p` of the rows for training, stratified by `y`.

    A numeric `y` is stratified at `groups` quantiles (5 by default). With ``list=False``,
    returns an array: one-dimensional, or with a column for each of several `times`.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> createDataPartition(["a"] * 4 + ["b"] * 4, p=0.5, list=False)
    array([0, 2, 4, 5])
    """
    outcome = _read_splittable_outcome(y)
    _warn_of_rare_classes(outcome)
    splits = schemes.draw_partitions(
        outcome,
        _validate_times(times),
        validate_float(p, "p", low=0, high=1),
        min(5, len(outcome)) if groups is None else validate_integer(groups, "groups", low=1),
        get_current_stream(),
    )
    return splits if list else _stack_splits(splits)


def createResample(y: Any, times: int = 10, list: bool = True) -> Any:
    """Draw `times` bootstrap samples of the rows of `y`, each sorted.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> createResample(range(5), times=1)
    {'Resample1': array([0, 0, 1, 3, 4])}
    """
    splits = schemes.draw_bootstraps(_count_rows(y), _validate_times(times), get_current_stream())
    return splits if list else _stack_splits(splits)


def createTimeSlices(
    y: Any, initialWindow: int, horizon: int = 1, fixedWindow: bool = True, skip: int = 0
) -> dict[str, Splits]:
    """Return the ``"train"`` and ``"test"`` rows of a rolling forecast over `y`.

    >>> createTimeSlices(range(5), initialWindow=3)["test"]
    {'Testing3': array([3]), 'Testing4': array([4])}
    """
    training, testing = schemes.make_time_slices(
        _count_rows(y),
        validate_integer(initialWindow, "initialWindow", low=1),
        validate_integer(horizon, "horizon", low=1),
        fixedWindow,
        validate_integer(skip, "skip", low=0),
    )
    return {"train": training, "test": testing}


def groupKFold(group: Any, k: int | None = None) -> Splits:
    """Return training rows such that no group is ever split between training and held-out rows.

    Each group draws its fold independently, as in caret. If that leaves some of the `k` folds
    empty, they take groups from the largest folds; caret would return fewer folds.

    >>> from caretpy import set_seed
    >>> set_seed(1)
    >>> groupKFold(["a", "a", "b", "b", "c"], k=2)
    {'Fold1': array([2, 3]), 'Fold2': array([0, 1, 4])}
    """
    codes, distinct = pd.factorize(as_series(group, "group"))
    if (codes == MISSING).any():
        raise ValueError(
            f"`group` is missing at rows {format_quoted_list(np.flatnonzero(codes == MISSING))}."
        )
    if len(distinct) < 2:
        raise ValueError("`group` must have at least 2 groups to be split.")
    k = len(distinct) if k is None else validate_integer(k, "k", low=2, high=len(distinct))
    stream = get_current_stream()
    if stream.emulation.is_caret_up_to("6.0-84"):
        fold_indices = schemes.assign_folds(read_outcome(distinct, "group"), k, stream)
    else:
        fold_indices = stream.sample_int(k, len(distinct), replace=True)
        if not stream.emulation.reproduces_caret_bugs:
            _fill_empty_folds(fold_indices, k)
    return schemes.split_by_fold(fold_indices[codes], training=True)


def _fill_empty_folds(group_folds: IntArray, fold_count: int) -> None:
    """Reassign groups in place. No random numbers are drawn, so the stream's state matches R's."""
    empty_folds = np.setdiff1d(np.arange(fold_count), group_folds)
    rank_in_fold = pd.Series(group_folds).groupby(group_folds).cumcount().to_numpy()
    group_folds[np.argsort(-rank_in_fold, kind="stable")[: len(empty_folds)]] = empty_folds


def _validate_times(times: int) -> int:
    return validate_integer(times, "times", low=1, high=_MAX_TIMES)


def _count_rows(y: Any) -> int:
    if isinstance(y, str) or not isinstance(y, Sized):
        raise TypeError(f"`y` must hold one value for each row, such as range(100), not {y!r}.")
    return len(y)


def _read_splittable_outcome(y: Any) -> Outcome:
    outcome = read_complete_outcome(y)
    if len(outcome) < 2:
        raise ValueError("`y` must have at least 2 values to be split.")
    return outcome


def _warn_of_rare_classes(y: Outcome) -> None:
    if y.levels is not None:
        counts = y.count_class_rows()
        if singleton_classes := [y.levels.labels[code] for code in np.flatnonzero(counts == 1)]:
            names = format_quoted_list(singleton_classes)
            message = f"The classes {names} have one row each, which goes to training."
            warnings.warn(message, stacklevel=3)


def _stack_splits(splits: Splits) -> np.ndarray:
    columns = np.column_stack(tuple(splits.values()))
    return columns[:, 0] if len(splits) == 1 else columns
