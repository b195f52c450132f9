"""caret's resampling schemes, on validated inputs and an explicit random stream."""

import math

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.rcompat.formats import make_numbered_names
from caretpy.rcompat.stream import Stream
from caretpy.resampling.strata import build_strata, sort_strata_by_label
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.memory import require_memory

Splits = dict[str, IntArray]
"""Row indices by resample name."""


def name_splits(prefix: str, splits: list[IntArray]) -> Splits:
    return dict(zip(make_numbered_names(prefix, range(1, len(splits) + 1)), splits, strict=True))


def require_split_memory(split_count: int, row_count: int) -> None:
    """Raise `TooLargeError` if `split_count` arrays of `row_count` indices exceed the memory."""
    description = f"The row indices of {split_count:,} resamples of {row_count:,} rows"
    require_memory(
        8 * split_count * row_count, description, "Use fewer resamples, such as 10 folds."
    )


def get_complement(rows: IntArray, n: int) -> IntArray:
    """Return the rows below `n` that are not in `rows`."""
    is_excluded = np.ones(n, bool)
    is_excluded[rows] = False
    return is_excluded.nonzero()[0]


def assign_folds(y: Outcome, k: int, stream: Stream) -> IntArray:
    """Distribute each stratum's rows evenly over `k` folds, and return each row's fold index."""
    if k >= len(y):
        return np.arange(len(y))
    folds = np.empty(len(y), np.int64)
    for rows in sort_strata_by_label(build_strata(y, min(max(len(y) // k, 2), 5))):
        rows_per_fold, remainder = divmod(len(rows), k)
        stratum_folds = np.concatenate(
            [np.arange(rows_per_fold * k) % k, stream.sample_int(k, remainder)]
        )
        if rows_per_fold or stream.emulation.is_caret_up_to("6.0-41"):
            # For a single fold index x, old caret's `sample(x)` permutes 1:x instead.
            population = (
                stratum_folds if len(stratum_folds) > 1 else np.arange(stratum_folds[0] + 1)
            )
            stratum_folds = population[stream.sample_int(len(population))][: len(rows)]
        folds[rows] = stratum_folds
    return folds


def split_by_fold(fold_indices: IntArray, training: bool) -> Splits:
    """Return the rows inside each fold or, for `training`, outside it. Empty folds are omitted."""
    folds = np.flatnonzero(np.bincount(fold_indices))
    if training:
        require_split_memory(len(folds), len(fold_indices) - len(fold_indices) // len(folds))
    return name_splits(
        "Fold", [(fold_indices != k if training else fold_indices == k).nonzero()[0] for k in folds]
    )


def draw_repeated_folds(y: Outcome, k: int, times: int, stream: Stream) -> Splits:
    """Return the training rows of `times` repeats of `k`-fold cross-validation."""
    require_split_memory(min(k, len(y)) * times, len(y) - math.ceil(len(y) / k))
    return {
        f"{fold}.{repeat}": rows
        for repeat in make_numbered_names("Rep", range(1, times + 1))
        for fold, rows in split_by_fold(assign_folds(y, k, stream), training=True).items()
    }


def draw_partitions(y: Outcome, times: int, p: float, break_count: int, stream: Stream) -> Splits:
    """Return `times` samples of the fraction `p` of each stratum."""
    require_split_memory(times, int(len(y) * p))
    groups = build_strata(y, max(break_count, 2))
    is_old_caret = stream.emulation.is_caret_up_to("6.0-41")
    if y.levels is not None and not is_old_caret and not all(map(len, groups.values())):
        ordered_strata = sort_strata_by_label(groups)
    else:
        ordered_strata = [rows for rows in groups.values() if len(rows)]

    def sample_stratum(rows: IntArray) -> IntArray:
        size = min(math.ceil(len(rows) * p), len(rows) - is_old_caret)
        return np.sort(rows[stream.sample_int(len(rows), size)]) if len(rows) > 1 else rows[:size]

    samples = [
        np.concatenate([sample_stratum(rows) for rows in ordered_strata]) for _ in range(times)
    ]
    return name_splits("Resample", samples if is_old_caret else [np.sort(rows) for rows in samples])


def draw_bootstraps(n: int, times: int, stream: Stream) -> Splits:
    require_split_memory(times, n)
    return name_splits("Resample", [np.sort(stream.sample_int(n, n, True)) for _ in range(times)])


def make_time_slices(
    n: int, window: int, horizon: int, fixed: bool, skip: int
) -> tuple[Splits, Splits]:
    """Return the training and the test rows of a rolling forecast."""
    if window + horizon > n:
        raise ValueError(
            f"`initialWindow` ({window}) and `horizon` ({horizon}) together exceed the {n} rows."
        )
    stops = range(window, n - horizon + 1, skip + 1)
    require_split_memory(len(stops), horizon + (window if fixed else (window + stops[-1]) // 2))
    training = [np.arange(stop - window if fixed else 0, stop) for stop in stops]
    testing = [np.arange(stop, stop + horizon) for stop in stops]
    return (
        dict(zip(make_numbered_names("Training", stops), training, strict=True)),
        dict(zip(make_numbered_names("Testing", stops), testing, strict=True)),
    )
