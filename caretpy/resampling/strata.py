"""The strata of an outcome, in the order in which caret iterates over them.

That order determines the random draws. Folds use the labels sorted as text, even the labels of
numeric intervals. Partitions use the order of the levels or intervals.
"""

from itertools import accumulate, pairwise

import numpy as np

from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Outcome
from caretpy.rcompat.factors import collation_key
from caretpy.rcompat.formats import format_interval_labels
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.runtime.arrays import IntArray

Strata = dict[str, IntArray]


def build_strata(y: Outcome, break_count: int) -> Strata:
    """Return the rows of each class, or of each interval between `break_count` quantiles."""
    if y.levels is not None:
        labels, codes = y.levels.texts, y.values
        if len(set(labels)) < len(labels):
            ambiguous = [
                v for v, text in zip(y.levels.labels, labels, strict=True) if labels.count(text) > 1
            ]
            raise ValueError(
                f"The classes {ambiguous} differ, but have the same text. Merge or rename them."
            )
    else:
        breaks = np.unique(compute_quantiles(y.values, make_even_sequence(0, 1, break_count)))
        labels = format_interval_labels(breaks) or ["constant"]
        codes = breaks[1:].searchsorted(y.values)
    return dict(zip(labels, group_rows(codes, len(labels)), strict=True))


def group_rows(codes: IntArray, group_count: int) -> list[IntArray]:
    """Return the ascending row indices of each code."""
    rows = codes.astype(np.min_scalar_type(group_count)).argsort(kind="stable")  # a radix sort
    bounds = pairwise(accumulate(np.bincount(codes, minlength=group_count).tolist(), initial=0))
    return [rows[start:stop] for start, stop in bounds]


def sort_strata_by_label(groups: Strata) -> list[IntArray]:
    """Return the groups that have rows, ordered by their labels."""
    return [groups[label] for label in sorted(groups, key=collation_key) if len(groups[label])]
