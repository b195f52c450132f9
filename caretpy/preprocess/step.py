"""The base class of preprocessing steps, and the column operations that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.preprocess.columns import find_collapsed_columns
from caretpy.preprocess.options import Options
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.validation import format_quoted_list

Columns = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """One fitted transform, which reads the `columns` of these names."""

    columns: Columns

    @abstractmethod
    def apply(self, x: Predictors) -> Predictors:
        """Return `x` transformed, without writing to it."""


@dataclass(frozen=True, eq=False)
class StepContext:
    """The inputs of fitting a step, other than the predictors.

    `retained_columns` stay in the output beside the components computed from them.
    `differences` collects the deviations from caret, as an ordered set.
    """

    options: Options
    y: Outcome | None
    stream: Stream
    warn: Callable[[str], None]
    retained_columns: Columns
    differences: dict[str, None] = field(default_factory=dict)

    def try_correction(self, description: str) -> bool:
        """Record a deviation from caret and return True, or return False under `emulate`."""
        if self.stream.emulation.reproduces_caret_bugs:
            return False
        self.differences[description] = None
        return True


StepFitter = Callable[[Predictors, Columns, StepContext], Step]


def find_column_indices(x: Predictors, columns: Sequence[Any]) -> list[int]:
    index_by_name = {name: j for j, name in enumerate(x.names)}
    return [index_by_name[name] for name in columns]


def get_values(x: Predictors, columns: Columns) -> FloatArray:
    """Return the matrix of `columns`, which may be the one that `x` itself holds."""
    return (
        x.values if columns == x.names else x.values.take(find_column_indices(x, columns), axis=1)
    )


def replace_values(x: Predictors, columns: Columns, values: FloatArray) -> Predictors:
    """Return `x` with new `values` in `columns`."""
    if columns == x.names:
        return Predictors(np.ascontiguousarray(values), x.names, x.factors)
    merged = x.values.copy()
    merged[:, find_column_indices(x, columns)] = values
    return Predictors(merged, x.names, x.factors)


def drop_columns(x: Predictors, columns: Iterable[Any]) -> Predictors:
    dropped = set(columns)
    return x.select([j for j, name in enumerate(x.names) if name not in dropped]) if dropped else x


def append_columns(x: Predictors, names: Columns, values: FloatArray) -> Predictors:
    """Return `x` with further columns at its end."""
    reject_name_clashes(x.names, names)
    return Predictors(
        np.ascontiguousarray(np.hstack([x.values, values])), x.names + names, x.factors
    )


def find_complete_rows(x: Predictors) -> BoolArray:
    return np.asarray(~np.isnan(x.values).any(axis=1))


def find_preserved_columns(
    values: FloatArray, transformed: FloatArray, step_name: str, context: StepContext
) -> BoolArray:
    """Flag the columns that a power transform may keep: those that it does not collapse."""
    collapsed = find_collapsed_columns(values, transformed)
    if collapsed.any() and context.try_correction(
        f'"{step_name}" left unchanged the columns whose distinct values it would merge by '
        "rounding, whereas caret transforms them."
    ):
        return ~collapsed
    return np.ones(len(collapsed), bool)


def reject_name_clashes(existing_names: Iterable[Any], new_names: Columns) -> None:
    if clashes := set(new_names).intersection(existing_names):
        raise ValueError(
            f"The columns {format_quoted_list(clashes)} have components' names. Rename them."
        )


def select_names(columns: Columns, flags: BoolArray) -> Columns:
    return tuple(compress(columns, flags.tolist()))
