"""Terms in earth's encoding: `dirs` and `cuts`, by (term, feature).

A direction of 1 is ``max(x - cut, 0)``, -1 is ``max(cut - x, 0)``, 2 is ``x``, and 0 is absent.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray

LINEAR = 2


def evaluate_terms(x: FloatArray, dirs: IntArray, cuts: FloatArray) -> FloatArray:
    """Return the value of each term, by (term, row)."""
    columns = np.ones((len(dirs), len(x)))
    for term, feature in np.argwhere(dirs).tolist():
        values, direction = x[:, feature], dirs[term, feature]
        if direction != LINEAR:
            values = np.maximum(direction * (values - cuts[term, feature]), 0)
        columns[term] *= values
    return columns


def format_term_names(
    x: FloatArray, names: Sequence[Any], dirs: IntArray, cuts: FloatArray
) -> tuple[str, ...]:
    """Return names such as ``h(wt-3.2)*am``."""

    def format_factor(term: int, feature: int) -> str:
        name, cut, values = names[feature], cuts[term, feature], x[:, feature]
        if dirs[term, feature] == -1:
            return f"h({cut:g}-{name})"
        is_identity = dirs[term, feature] == LINEAR or (
            cut == 0 == values.min() and values.max() < 100 and not (values % 1).any()
        )
        return str(name) if is_identity else f"h({name}-{cut:g})"

    return tuple(
        "*".join(format_factor(term, feature) for feature in np.flatnonzero(row).tolist())
        or "(Intercept)"
        for term, row in enumerate(dirs)
    )


def sort_terms(dirs: IntArray, cuts: FloatArray) -> list[int]:
    """Return the order of earth's summary: by degree, linear terms first, by feature, by cut."""

    def get_sort_key(term: int) -> tuple[Any, ...]:
        features = np.flatnonzero(dirs[term]).tolist()
        if not features:
            return (0,)
        first, linear_count = features[0], np.count_nonzero(dirs[term] == LINEAR)
        return len(features), -linear_count, features[:3], cuts[term, first], dirs[term, first] == 1

    return sorted(range(len(dirs)), key=get_sort_key)
