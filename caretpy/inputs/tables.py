"""Predictors and outcomes as plain arrays: caretpy's internal representation of data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.lazy import declare_lazy_fields, make_lazy


@declare_lazy_fields("values")
@dataclass(frozen=True, eq=False)
class Predictors:
    """A table of predictors. `values` must not be modified.

    `values` is a C-ordered matrix, with NaN where a value is missing. The columns whose positions
    are keys of `factors` hold 0-based level codes.
    """

    values: FloatArray
    names: tuple[Any, ...]
    factors: dict[int, Levels] = field(default_factory=dict)
    _cache: dict[str, tuple[Any, Any]] = field(default_factory=dict, init=False, repr=False)
    _lock: RLock = field(default_factory=RLock, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictors, (self.values, self.names, self.factors)  # the cache is not pickled

    @cached_property
    def is_finite(self) -> bool:
        """Whether no value is missing or infinite. Rows taken from it need not be checked again."""
        return bool(np.isfinite(self.values).all())

    def take(self, rows: IntArray | BoolArray) -> Predictors:
        # NumPy's own `take` copies whole rows, and so is faster than indexing.
        values = self.values[rows] if rows.dtype == bool else self.values.take(rows, axis=0)
        return self.with_rows(values)

    def take_lazily(self, rows: IntArray) -> Predictors:
        """Like `take`, but nothing is copied unless `values` is read."""
        return self.with_rows(make_lazy(self.values.take, rows, 0))

    def with_rows(self, values: FloatArray) -> Predictors:
        """Return a table of `values`, which must be rows of this one, with an empty cache."""
        subset = Predictors(values, self.names, self.factors)
        if vars(self).get("is_finite"):
            vars(subset)["is_finite"] = True
        return subset

    def select(self, columns: Sequence[int] | IntArray) -> Predictors:
        return Predictors(
            self.values.take(np.asarray(columns, np.int64), axis=1),
            tuple(self.names[j] for j in columns),
            {new: self.factors[old] for new, old in enumerate(columns) if old in self.factors},
        )

    def shared[Shared](self, slot: str, compute: Callable[[], Shared], key: Any = None) -> Shared:
        """Return ``compute()``, or the result cached under `slot` if its `key` is equal.

        Every candidate of a resample receives the same table, so a model can reuse work across its
        grid. Each `slot` caches one result, which bounds the memory.
        """
        with self._lock:
            entry = self._cache.get(slot)
            if entry is None or entry[0] != key:
                del entry  # frees the old result first
                self._cache.pop(slot, None)
                entry = self._cache[slot] = key, compute()
        return entry[1]

    def map_rows(self, compute: Callable[[Predictors], FloatArray], axis: int = 0) -> FloatArray:
        """Return ``compute(self)``, which must treat rows independently and return them on `axis`.

        The subclass that `predict` uses for many rows runs `compute` in parallel on row blocks.
        """
        return compute(self)

    def to_frame(self, index: pd.Index | None = None) -> pd.DataFrame:
        frame = pd.DataFrame(self.values, index=index, columns=list(self.names), copy=True)
        for j, levels in self.factors.items():
            frame.isetitem(j, levels.decode(self.values[:, j]))
        return frame


@declare_lazy_fields("values")
@dataclass(frozen=True, eq=False)
class Outcome:
    """The response: ``int64`` class codes if there are `levels`, or else floats."""

    values: NDArray[Any]
    levels: Levels | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def task(self) -> str:
        return "regression" if self.levels is None else "classification"

    @property
    def n_classes(self) -> int:
        """The number of levels, whether or not these rows hold them all; 0 for regression."""
        return 0 if self.levels is None else len(self.levels)

    def count_class_rows(self) -> IntArray:
        """Return the number of rows of each class."""
        return np.bincount(self.values, minlength=self.n_classes)

    def take(self, rows: IntArray | BoolArray) -> Outcome:
        return Outcome(self.values[rows], self.levels)

    def take_lazily(self, rows: IntArray) -> Outcome:
        return Outcome(make_lazy(self.values.take, rows), self.levels)

    def drop_absent_classes(self) -> Outcome:
        if self.levels is None:
            return self
        present, codes = np.unique(self.values, return_inverse=True)
        labels = tuple(self.levels.labels[i] for i in present)
        return Outcome(codes, replace(self.levels, labels=labels))

    def to_series(self, index: pd.Index | None = None, name: Any = None) -> pd.Series:
        values = self.values if self.levels is None else self.levels.decode(self.values)
        return pd.Series(values, index=index, name=name, copy=True)


def build_frame(columns: Mapping[str, NDArray[Any]]) -> pd.DataFrame:
    """Return a frame of the arrays `columns` without copying, in half the time pandas needs."""
    frame = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
    frame.columns = _build_column_index(tuple(columns)).copy()
    return frame


@lru_cache(maxsize=32)
def _build_column_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
