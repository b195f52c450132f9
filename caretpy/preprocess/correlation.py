"""Choosing which of two highly correlated columns to drop.

A correlation that is undefined, as with a constant column, exceeds no cutoff and enters no mean.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.preprocess.columns import read_numbers
from caretpy.preprocess.kernels.pearson import compute_correlations
from caretpy.preprocess.step import Columns, StepContext, select_names
from caretpy.rcompat import sums
from caretpy.rcompat.emulation import Emulation, current_emulation
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.memory import require_memory
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_float

_EXACT_COLUMN_LIMIT = 100  # with this many columns or more, caret uses `exact = FALSE`
_TIE_TOLERANCE = 1e-13  # a smaller difference may be rounding error

_Removal = tuple[int, int]  # a column to drop, and the column that it is correlated with


def findCorrelation(
    x: Any,
    cutoff: float = 0.9,
    verbose: bool = False,
    names: bool = False,
    exact: bool | None = None,
) -> IntArray | list[Any]:
    """Return the columns to drop so that no correlation in the matrix `x` exceeds `cutoff` in size.

    With ``exact=False``, every such pair loses the column with the larger mean absolute
    correlation. With ``exact=True``, pairs are visited in decreasing order of that mean. The first
    column is dropped if its mean over the remaining columns exceeds the mean of the remaining
    matrix without the second column's row; otherwise the second is. As in caret, that need not be
    the more correlated of the two.

    Args:
        verbose: Print the reason for each.
        names: Return the columns' names, instead of their indices.
        exact: Update the means after each drop. The default is True below 100 columns.

    >>> from caretpy import data
    >>> findCorrelation(data("mtcars").corr(), cutoff=0.85, names=True)
    ['cyl', 'disp', 'mpg']
    """
    table, cutoff = read_numbers(x), validate_float(cutoff, "cutoff", 0, 1)
    matrix, labels = table.values, table.names
    if len(matrix) != len(labels) or not np.allclose(matrix, matrix.T, equal_nan=True):
        raise ValueError("`x` must be a symmetric matrix of correlations, such as `frame.corr()`.")
    _check_undefined_columns(matrix, labels)
    exact = len(labels) < _EXACT_COLUMN_LIMIT if exact is None else validate_bool(exact, "exact")
    removals = _select_removals(np.abs(matrix), cutoff, exact, current_emulation.get())
    if validate_bool(verbose, "verbose"):
        for j, other in removals.items():
            print(f"Flagging {labels[j]}: correlation {matrix[j, other]:.3f} with {labels[other]}")
    return (
        [labels[j] for j in removals]
        if validate_bool(names, "names")
        else np.array([*removals], int)
    )


def _check_undefined_columns(matrix: FloatArray, labels: Columns) -> None:
    """Reject a matrix whose computation overflowed, and warn of columns with no correlation.

    In pandas, a column whose variance overflows has NaN on the diagonal and 0 elsewhere. One whose
    variance underflows is NaN throughout, exactly as a constant column is.
    """
    is_undefined = np.isnan(matrix).all(axis=0)
    has_overflowed = np.isnan(matrix.diagonal()) & (np.nan_to_num(matrix) == 0).all(axis=0)
    has_overflowed &= ~is_undefined | is_undefined.all()
    cause = (
        "have undefined correlations in `x`: they are constant, or of a magnitude whose square "
        "overflows or underflows. Drop or rescale them before computing the matrix."
    )
    if invalid := select_names(labels, has_overflowed):
        raise ValueError(f"The columns {format_quoted_list(invalid)} {cause}")
    if undefined := select_names(labels, is_undefined):
        warnings.warn(f"The columns {format_quoted_list(undefined)} {cause}", stacklevel=3)


def find_correlated(x: Predictors, context: StepContext) -> Columns:
    cutoff, exact = context.options.cutoff, len(x.names) < _EXACT_COLUMN_LIMIT
    require_memory(
        10 * len(x.names) ** 2,  # a double and two flags for each pair
        f"The correlations of {len(x.names):,} columns",
        'Give "corr" fewer columns, or use "pca".',
    )
    magnitudes = compute_correlations(x.values)
    np.minimum(np.abs(magnitudes, out=magnitudes), 1, out=magnitudes)
    _recompute_near_ties(magnitudes, x.values, cutoff, exact)
    undefined_pairs = (
        _find_flagged_pairs(np.isnan(magnitudes)) if np.isnan(magnitudes.sum()) else None
    )
    removals = _select_removals(magnitudes, cutoff, exact, context.stream.emulation)
    if (
        undefined_pairs is not None
        and (not exact or _reaches_undefined_pair(magnitudes, removals, undefined_pairs))
        and not context.try_correction(
            '"corr" skipped undefined correlations, whereas caret fails.'
        )
    ):
        name = x.names[np.isnan(magnitudes).sum(axis=0).argmax()]
        raise ValueError(
            f'The emulated "corr" fails because the column {name!r} has undefined correlations. '
            'Add the step "zv", or drop the column.'
        )
    return tuple(x.names[j] for j in removals)


def _reaches_undefined_pair(
    magnitudes: FloatArray, removals: dict[int, int], undefined_pairs: tuple[IntArray, IntArray]
) -> bool:
    """Whether caret's exact algorithm compares a NaN before it has dropped either column.

    It visits pairs in lexicographic order of rank, up to the last row that drops a column.
    """
    ranks = np.argsort(_order_by_mean(magnitudes)).tolist()
    dropped_at = {ranks[j]: sorted((ranks[j], ranks[other])) for j, other in removals.items()}
    last_row = max((row for row, _ in dropped_at.values()), default=-1)
    pairs = (sorted((ranks[i], ranks[j])) for i, j in zip(*undefined_pairs, strict=True))
    return any(
        pair[0] <= last_row and all(dropped_at.get(rank, pair) >= pair for rank in pair)
        for pair in pairs
    )


def _order_by_mean(magnitudes: FloatArray) -> IntArray:
    return np.argsort(-sums.compute_mean(magnitudes), kind="stable")


def _recompute_near_ties(
    magnitudes: FloatArray, values: FloatArray, cutoff: float, exact: bool
) -> None:
    """Recompute with R's rounding the entries whose last bit can change the result.

    BLAS rounds differently. These are the entries near `cutoff` and, if `exact`, all entries of
    columns with tied means, such as one length in inches and in centimeters.
    """
    close = (magnitudes > cutoff - _TIE_TOLERANCE) & (magnitudes < cutoff + _TIE_TOLERANCE)
    if exact:
        averages = sums.compute_column_means(magnitudes)
        tied = (np.abs(averages - averages[:, None]) < _TIE_TOLERANCE).sum(axis=1) > 1
        close |= tied | tied[:, None]
    for i, j in zip(*_find_flagged_pairs(close), strict=True):
        raise_if_cancelled()
        if not np.isnan(magnitudes[i, j]):
            both = ~np.isnan(values[:, i] + values[:, j])
            (correlation,) = sums.compute_correlations(
                values[both, i].reshape(-1, 1), values[both, j]
            )
            magnitudes[i, j] = magnitudes[j, i] = abs(correlation)


def _find_flagged_pairs(flags: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the later and the earlier column of each flagged pair, in order of the later."""
    later, earlier = np.divmod(np.flatnonzero(flags), len(flags))  # much faster than `np.nonzero`
    return later[earlier < later], earlier[earlier < later]


def _select_removals(
    magnitudes: FloatArray, cutoff: float, exact: bool, emulation: Emulation
) -> dict[int, int]:
    """Map each column to drop, in caret's order, to a column whose correlation exceeds `cutoff`."""
    is_old_rule = emulation.is_caret_up_to("6.0-47")
    if not exact and not is_old_rule:
        return dict(_select_removals_simultaneously(magnitudes, cutoff))
    np.fill_diagonal(magnitudes, np.nan)
    order = _order_by_mean(magnitudes)
    removals = sorted(
        _select_removals_sequentially(
            magnitudes[np.ix_(order, order)], cutoff, updates_means=not is_old_rule
        )
    )
    return {int(order[dropped]): int(order[other]) for dropped, other in removals}


def _select_removals_simultaneously(magnitudes: FloatArray, cutoff: float) -> Iterator[_Removal]:
    """Drop one of every pair: the earlier, unless the later has the higher average.

    caret compares 15 digits. A tolerance finds the same ties, in a matrix from pandas too.
    """
    averages = sums.compute_column_means(magnitudes)
    later, earlier = _find_flagged_pairs(magnitudes > cutoff)
    higher = averages[later] > averages[earlier] * (1 + _TIE_TOLERANCE)
    for dropped, other in ((later[higher], earlier[higher]), (earlier[~higher], later[~higher])):
        first = np.sort(np.unique(dropped, return_index=True)[1])
        yield from zip(dropped[first].tolist(), other[first].tolist(), strict=True)


def _select_removals_sequentially(
    magnitudes: FloatArray, cutoff: float, updates_means: bool
) -> Iterator[_Removal]:
    """Visit the pairs of remaining columns, which are sorted by decreasing mean correlation."""
    averages = _UpdatedMeans(magnitudes) if updates_means else _FixedMeans(magnitudes)
    is_remaining = np.ones(len(magnitudes), bool)
    for i in range(len(magnitudes)):
        for j in (
            np.flatnonzero(is_remaining & (magnitudes[i] > cutoff)).tolist()
            if is_remaining[i]
            else ()
        ):
            dropped, other = (i, j) if averages.should_drop_first(i, j) else (j, i)
            is_remaining[dropped] = False
            averages.remove_column(dropped)
            yield dropped, other
            if dropped == i:
                break


class _FixedMeans:
    """The rule up to caret 6.0-47, which compares the two columns' original averages."""

    def __init__(self, magnitudes: FloatArray) -> None:
        self.averages = sums.compute_mean(magnitudes)

    def should_drop_first(self, i: int, j: int) -> bool:
        return bool(self.averages[i] > self.averages[j])

    def remove_column(self, column: int) -> None:
        pass


class _UpdatedMeans:
    """caret compares the first column's average with that of all the others but the second."""

    def __init__(self, magnitudes: FloatArray) -> None:
        self.magnitudes = magnitudes.copy()
        self.totals, self.counts = (
            np.nansum(magnitudes, axis=1),
            (~np.isnan(magnitudes)).sum(axis=1),
        )

    def should_drop_first(self, i: int, j: int) -> bool:
        first_mean = self.totals[i] / self.counts[i]
        other_mean = (self.totals.sum() - self.totals[j]) / (self.counts.sum() - self.counts[j])
        if abs(first_mean - other_mean) < 1e-9:  # within the rounding error of the running totals
            first_mean = sums.compute_mean(self.magnitudes[i])
            other_mean = sums.compute_mean(np.delete(self.magnitudes, j, axis=0).ravel("F"))
        return bool(first_mean > other_mean)

    def remove_column(self, column: int) -> None:
        known = ~np.isnan(self.magnitudes[column])
        self.totals[known] -= self.magnitudes[column, known]
        self.counts -= known
        self.totals[column] = self.counts[column] = 0
        self.magnitudes[column] = self.magnitudes[:, column] = np.nan
