"""R's factors: levels, their order, and codes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from caretpy.rcompat.collation import collation_key as collation_key
from caretpy.rcompat.collation import select_sort_key
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import IntArray

MISSING = -1
"""The code of a missing label."""


def sort_levels(labels: Iterable[Any]) -> list[Any]:
    """Order distinct labels as ``factor`` does: numbers by value, anything else as text."""
    distinct = list(labels)
    if all(isinstance(label, Real) for label in distinct):
        return sorted(distinct)
    compute_key = select_sort_key(map(as_text, distinct))
    return sorted(distinct, key=lambda label: compute_key(as_text(label)))


@dataclass(frozen=True)
class Levels:
    """The labels of a factor, in order and as the user gave them.

    `from_text` is true for a predictor that was a text column rather than a categorical.
    """

    labels: tuple[Any, ...]
    ordered: bool = False
    from_text: bool = field(default=False, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(list(self.labels), self.ordered)

    @property
    def texts(self) -> list[str]:
        """The labels as R's ``as.character`` formats them."""
        return [as_text(label) for label in self.labels]

    def decode(self, codes: ArrayLike) -> pd.Categorical:
        """Return the labels for `codes`. NaN and `MISSING` give a missing label."""
        integer_codes = np.nan_to_num(np.asarray(codes), nan=MISSING).astype(np.int64)
        return pd.Categorical.from_codes(integer_codes, dtype=self.dtype, validate=False)

    def encode(self, values: Any) -> tuple[IntArray, list[Any]]:
        """Return the codes of `values`, and the labels among them that are not levels."""
        codes, unique_labels = pd.factorize(pd.Series(values))
        code_by_label = {label: code for code, label in enumerate(self.labels)}
        level_codes = np.array(
            [*(code_by_label.get(label, MISSING) for label in unique_labels), MISSING], np.int64
        )
        return level_codes[codes], [label for label in unique_labels if label not in code_by_label]


LOGICAL = Levels((False, True))


def as_factor(values: pd.Series, drop_unused: bool = False) -> tuple[IntArray, Levels]:
    """Return the codes and levels of `values`. A categorical keeps its order of categories."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        levels = Levels(tuple(sort_levels(pd.Series(values.dropna().unique()).tolist())))
        return levels.encode(values)[0], levels
    categorical = values.array
    if drop_unused:
        counts = np.bincount(categorical.codes + 1, minlength=1 + len(categorical.categories))
        if not counts[1:].all():
            categorical = categorical.remove_unused_categories()
    levels = Levels(tuple(categorical.categories.tolist()), bool(categorical.ordered))
    return categorical.codes.astype(np.int64), levels
