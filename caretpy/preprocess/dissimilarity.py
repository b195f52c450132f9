"""Maximum dissimilarity sampling."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_frame, is_logical, read_predictors, select_named_columns
from caretpy.preprocess.columns import require_nonempty
from caretpy.preprocess.kernels import dissimilarities as kernels
from caretpy.rcompat import sums
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

_METRICS = {
    **dict.fromkeys(("euclidean", "l2"), kernels.EUCLIDEAN),
    **dict.fromkeys(("manhattan", "city-block", "l1"), kernels.MANHATTAN),
    **dict.fromkeys(("supremum", "maximum", "max", "chebyshev"), kernels.MAXIMUM),
    **dict.fromkeys(("gower", "jaccard", "binary"), kernels.GOWER),
    "cosine": kernels.COSINE,
}
_TIE_TOLERANCE = 1e-9  # far above the relative error of a running sum


def minDiss(u: Any) -> float:
    """Return the smallest of a candidate's dissimilarities, for `maxDissim`.

    >>> minDiss([2.0, 0.5, float("nan")])
    0.5
    """
    return float(np.fmin.reduce(np.asarray(u, float), initial=np.inf))


def sumDiss(u: Any) -> float:
    """Return the sum of a candidate's dissimilarities, for `maxDissim`.

    >>> sumDiss([2.0, 0.5, float("nan")])
    2.5
    """
    return sums.compute_sum(u)


def maxDissim(
    a: Any,
    b: Any,
    n: int = 2,
    obj: Callable[[FloatArray], float] = minDiss,
    useNames: bool = False,
    randomFrac: float = 1,
    verbose: bool = False,
    method: str | None = None,
) -> IntArray | list[Any]:
    """Select `n` rows of `b` in turn, each the most dissimilar to `a` and to those selected.

    Returns their 0-based indices in `b` or, with `useNames`, their labels.

    Args:
        obj: Reduces a candidate's dissimilarities to the score that is maximized.
        randomFrac: The fraction of the remaining rows that is drawn as candidates at each step.
        method: "Euclidean", "Manhattan", "maximum", "cosine", "Jaccard" or "Gower". The default is
            Euclidean for numbers, Jaccard for booleans, and otherwise Gower.

    >>> maxDissim({"x": [0]}, {"x": [1, 4, 10, 9]}, n=2)
    array([2, 1])
    """
    candidates = as_frame(b, "b")
    if len(candidates) < 2:
        raise ValueError(f"`b` must have at least 2 rows, not {len(candidates)}.")
    n = validate_integer(n, "n", low=1, high=len(candidates))
    if not (fraction := validate_float(randomFrac, "randomFrac", low=0, high=1)):
        raise ValueError("`randomFrac` must be above 0.")
    if not callable(obj):
        raise TypeError(f"`obj` must be a function such as minDiss or sumDiss, not {obj!r}.")
    useNames, verbose = validate_bool(useNames, "useNames"), validate_bool(verbose, "verbose")
    space = _build_space(a, candidates, method)
    search = _Search(space, np.arange(len(candidates), len(space.values)), obj, fraction == 1)
    stream, free_rows = get_current_stream(), np.arange(len(candidates))
    selected = np.empty(n, np.int64)
    if verbose:
        print("  adding:", end="")
    for i in range(n):
        pool = free_rows if fraction == 1 else _draw_pool(free_rows, fraction, stream)
        selected[i] = row = search.select_row(pool)
        if verbose:
            print(f"\nIter {i + 1} \nNumber of candidates: {len(free_rows)} ")
            print(f"Sampling from {len(pool)} samples")
            print(f"new sample: {candidates.index[row] if useNames else row} ")
        free_rows = free_rows[free_rows != row]
    return candidates.index[selected].tolist() if useNames else selected


def _draw_pool(free_rows: IntArray, fraction: float, stream: Stream) -> IntArray:
    if len(free_rows) > 1:
        size = max(2, int(fraction * len(free_rows)))
        return free_rows[stream.sample_int(len(free_rows), size)]
    # Given one row, R's `sample` draws from all rows up to it, which were already selected.
    drawn = stream.sample_int(free_rows[0] + 1, 2) if free_rows[0] else free_rows
    return drawn if stream.emulation.reproduces_caret_bugs else free_rows


@dataclass(frozen=True, eq=False)
class _Space:
    """The rows of `b` and then of `a`, with their metric."""

    values: FloatArray
    metric: int
    column_kinds: IntArray

    @property
    def depends_on_ranges(self) -> bool:
        return self.metric == kernels.GOWER and kernels.NUMERIC in self.column_kinds

    def rescale(self, rows: Any) -> _Space:
        """Give the numeric columns unit range over `rows`, if the metric requires it."""
        if not self.depends_on_ranges:
            return self
        low, high = np.fmin.reduce(self.values[rows]), np.fmax.reduce(self.values[rows])
        scaled = (self.values - low) / np.where(high > low, high - low, 1)
        is_numeric = self.column_kinds == kernels.NUMERIC
        return replace(self, values=np.where(is_numeric, scaled, self.values))

    def compute_dissimilarities(self, rows: IntArray, other_rows: IntArray) -> FloatArray:
        return kernels.compute_dissimilarities(
            self.values, rows, other_rows, self.metric, self.column_kinds
        )


def _build_space(a: Any, candidates: pd.DataFrame, method: str | None) -> _Space:
    initial = as_frame(a, "a")
    if initial.shape[1] != candidates.shape[1] or not len(initial):
        raise ValueError(
            f"`a` must have at least one row, and the {candidates.shape[1]} columns of `b`, but "
            f"its shape is {initial.shape}. Select a single row with `.iloc[[i]]`."
        )
    frame = pd.concat([candidates, select_named_columns(a, candidates.columns, "a")])
    x = require_nonempty(read_predictors(frame, "b"), "b")
    kinds = np.full(len(x.names), kernels.NUMERIC)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iuf":
            kinds[j] = kernels.LOGICAL if is_logical(frame.iloc[:, j]) else kernels.NUMERIC
    kinds[list(x.factors)] = kernels.FACTOR
    default = "euclidean" if (kinds == kernels.NUMERIC).all() else "gower"
    name = validate_choice(str(method or default).lower(), "method", _METRICS)
    unusable = [x.names[j] for j, each in x.factors.items() if each.ordered or name != "gower"]
    if unusable:
        raise TypeError(
            f'The factors {format_quoted_list(unusable)} need method="Gower", and must be '
            "unordered. Convert them to numbers, for example with dummyVars."
        )
    if name in ("jaccard", "binary"):
        return _Space(
            np.abs(np.sign(x.values)), kernels.GOWER, np.full_like(kinds, kernels.LOGICAL)
        )
    return _Space(x.values, _METRICS[name], kinds)


class _Search:
    """The selected rows and, for `minDiss` and `sumDiss`, the running score of every row.

    A step then costs one dissimilarity for each row, however many rows are selected.
    """

    def __init__(
        self, space: _Space, initial_rows: IntArray, obj: Callable[..., float], uses_all_rows: bool
    ) -> None:
        self.rescales = space.depends_on_ranges and not uses_all_rows
        self.space = space if self.rescales else space.rescale(slice(None))
        self.obj, self.rows, self.scored_count = obj, initial_rows.tolist(), 0
        self.scores = np.full(len(space.values), np.inf if obj is minDiss else 0.0)

    def select_row(self, pool: IntArray) -> int:
        """Add the first of the best rows in `pool` to the selection, and return it."""
        space = self.space.rescale([*self.rows, *pool]) if self.rescales else self.space
        if self.obj in (minDiss, sumDiss) and not self.rescales:
            self._update_scores()
            scores = self.scores[pool]
            if self.obj is minDiss:
                pool = pool[[scores.argmax()]]
            else:  # R sums in extended precision, which decides between near ties
                pool = pool[scores >= scores.max() - _TIE_TOLERANCE * abs(scores.max())]
        best = 0
        if len(pool) > 1:
            matrix = space.compute_dissimilarities(pool, np.array(self.rows))
            best = int(np.nanargmax(self._compute_scores(matrix)))
        self.rows.append(int(pool[best]))
        return self.rows[-1]

    def _update_scores(self) -> None:
        all_rows = np.arange(len(self.scores))
        for row in self.rows[self.scored_count :]:
            (new,) = self.space.compute_dissimilarities(np.array([row]), all_rows)
            if self.obj is minDiss:
                np.fmin(self.scores, new, out=self.scores)
            else:
                np.add(self.scores, new, out=self.scores, where=~np.isnan(new))
        self.scored_count = len(self.rows)

    def _compute_scores(self, matrix: FloatArray) -> Any:
        if self.obj is sumDiss:
            return sums.compute_sum(matrix.T)
        return [self.obj(dissimilarities) for dissimilarities in matrix]
