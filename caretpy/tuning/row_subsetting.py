"""Restricting the row-indexed arguments of a `train` call to a subset of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.tuning.control import TrainControl
from caretpy.tuning.splitting import assign_splits
from caretpy.tuning.validation import TrainArguments

_ROW_WISE_ARGUMENTS = ("strata",)


def refers_to_rows(call: TrainArguments) -> bool:
    control = call.trControl or TrainControl()
    row_arguments = (
        control.index,
        control.indexOut,
        control.indexFinal,
        *map(call.dots.get, _ROW_WISE_ARGUMENTS),
    )
    return any(argument is not None for argument in row_arguments)


def subset_call_rows(call: TrainArguments, rows: IntArray, y: Outcome) -> TrainArguments:
    """Subset the arguments of `call` that index the rows of `y` to `rows`, and reindex them."""
    control = call.trControl or TrainControl()

    def reindex_rows(row_indices: IntArray) -> IntArray:
        return np.repeat(np.arange(len(rows)), np.bincount(row_indices, minlength=len(y))[rows])

    changes: dict[str, Any] = {}
    if control.index or control.indexOut:  # either implies the other, so nothing is drawn
        control = assign_splits(control, y, Stream(np.empty(0, np.uint32)))
    if control.index and control.indexOut:
        pairs = zip(control.index.items(), control.indexOut.values(), strict=True)
        splits = {
            name: (reindex_rows(training), reindex_rows(held_out))
            for (name, training), held_out in pairs
        }
        nonempty_splits = {name: split for name, split in splits.items() if all(map(len, split))}
        if not nonempty_splits:
            raise ValueError("None of the `index` of `trControl` splits these outer training rows.")
        changes["index"] = {name: split[0] for name, split in nonempty_splits.items()}
        changes["indexOut"] = {name: split[1] for name, split in nonempty_splits.items()}
    if control.indexFinal is not None:
        changes["indexFinal"] = reindex_rows(control.indexFinal)
    row_arguments = {
        k: pd.Series(v).iloc[rows]
        for k, v in call.dots.items()
        if k in _ROW_WISE_ARGUMENTS and v is not None
    }
    return replace(call, trControl=replace(control, **changes), dots=call.dots | row_arguments)
