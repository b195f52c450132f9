"""Resampling a table in which some rows are copies of one source row, as in a bootstrap sample.

`source_rows` gives each row's index in the original table. A row that is held out while its copy
is trained on leaks into the training set.
"""

from collections.abc import Callable

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.resampling.schemes import Splits, require_split_memory
from caretpy.runtime.arrays import IntArray


def has_copies(source_rows: IntArray | None) -> bool:
    return source_rows is not None and bool(np.bincount(source_rows).max(initial=0) > 1)


def draw_over_sources(
    draw: Callable[[Outcome], Splits], y: Outcome, source_rows: IntArray
) -> Splits:
    """Apply `draw` to the distinct source rows, and replace each drawn row with all its copies."""
    _, first_copies, groups = np.unique(source_rows, return_index=True, return_inverse=True)
    splits = draw(y.take(first_copies))
    require_split_memory(len(splits), len(y))
    rows = np.arange(len(y))
    return {
        name: np.repeat(rows, np.bincount(drawn, minlength=len(first_copies))[groups])
        for name, drawn in splits.items()
    }


def remove_held_out_copies(
    training: IntArray, held_out: IntArray, source_rows: IntArray
) -> IntArray:
    """Return the `training` rows that share no source with a `held_out` row."""
    return training[~np.isin(source_rows[training], source_rows[held_out])]
