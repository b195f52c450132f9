"""Class balancing by down-sampling or up-sampling. The resulting rows are grouped by class."""

from collections.abc import Callable
from typing import Any

import numpy as np

from caretpy.inputs.frames import (
    as_frame,
    as_series,
    check_paired,
    get_pairing_view,
    read_complete_outcome,
)
from caretpy.inputs.tables import Outcome
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray


def draw_down_sample(y: Outcome, stream: Stream) -> IntArray:
    """Draw as many rows from each class as the smallest has. Even that class is shuffled."""
    classes = _group_rows_by_class(y)
    size = min(map(len, classes))
    return np.concatenate([rows[stream.sample_int(len(rows), size)] for rows in classes])


def draw_up_sample(y: Outcome, stream: Stream) -> IntArray:
    """Keep every row, and sample each class with replacement up to the size of the largest."""
    classes = _group_rows_by_class(y)
    size = max(map(len, classes))
    extras = [rows[stream.sample_int(len(rows), size - len(rows), True)] for rows in classes]
    return np.concatenate([part for pair in zip(classes, extras, strict=True) for part in pair])


def _group_rows_by_class(y: Outcome) -> list[IntArray]:
    return [np.flatnonzero(y.values == code) for code in np.unique(y.values)]


def downSample(x: Any, y: Any, list: bool = False, yname: str = "Class") -> Any:
    """Drop rows at random until every class is as small as the smallest.

    Returns one frame with the classes in the column `yname` or, with `list`, ``{"x":, "y":}``.

    >>> downSample({"dose": [1, 2, 3, 4]}, ["a", "a", "a", "b"])["Class"].tolist()
    ['a', 'b']
    """
    return _balance_classes(x, y, draw_down_sample, list, yname)


def upSample(x: Any, y: Any, list: bool = False, yname: str = "Class") -> Any:
    """Repeat rows at random until every class is as large as the largest. See `downSample`.

    >>> upSample({"dose": [1, 2, 3]}, ["a", "a", "b"])["dose"].tolist()
    [1, 2, 3, 3]
    """
    return _balance_classes(x, y, draw_up_sample, list, yname)


def _balance_classes(
    x: Any, y: Any, draw_rows: Callable[[Outcome, Stream], IntArray], as_dict: bool, name: str
) -> Any:
    frame, column = as_frame(x), as_series(y)
    check_paired(x=get_pairing_view(x, frame), y=get_pairing_view(y, column))
    outcome = read_complete_outcome(column)
    if outcome.levels is None:
        raise TypeError('`y` must hold classes. Convert it with `.astype("category")`.')
    if not as_dict and name in frame.columns:
        raise ValueError(f"`x` already has a column {name!r}. Drop it, or choose another `yname`.")
    rows = draw_rows(outcome, get_current_stream())
    sampled, classes = frame.iloc[rows].reset_index(drop=True), outcome.take(rows).to_series()
    return {"x": sampled, "y": classes} if as_dict else sampled.join(classes.rename(name))
