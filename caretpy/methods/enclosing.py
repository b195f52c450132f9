"""Context passed from a workflow to the `train` calls inside a user-supplied function.

Such a function receives plain frames, so a context variable tells the inner calls which rows are
copies of one row, and collects their deviations from caret in the workflow's log.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import FitDiagnostics
from caretpy.resampling.copies import has_copies
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class _Workflow:
    log: FitDiagnostics
    source_rows: IntArray | None
    index: pd.Index | None  # of the frames that the function receives; None is 0, 1, ...


_workflow: ContextVar[_Workflow | None] = ContextVar("enclosing_workflow", default=None)


@contextmanager
def enclose_calls(
    log: FitDiagnostics, source_rows: IntArray | None = None, index: pd.Index | None = None
) -> Iterator[None]:
    """Run a user's function on frames with `index`, whose rows come from `source_rows`."""
    token = _workflow.set(_Workflow(log, source_rows, index))
    try:
        yield
    finally:
        _workflow.reset(token)


def report_differences(differences: Iterable[str]) -> None:
    """Add `differences` to those of the enclosing workflow, if there is one."""
    if workflow := _workflow.get():
        for message in differences:
            workflow.log.record_deviation(message)


def encloses_copies() -> bool:
    """Return whether the enclosing workflow gave the user's function several copies of a row."""
    workflow = _workflow.get()
    return workflow is not None and workflow.source_rows is not None


def trace_source_rows(x: Predictors, y: Outcome, index: pd.Index) -> IntArray | None:
    """Return the source row of each row that a user's function passes to `train`, or None.

    None means that no row is duplicated. The function may have transformed, reordered or dropped
    rows. They are matched by position or else by index label, provided that the matched copies are
    equal. If both fail, equal rows count as copies, which can group too many but never too few.
    """
    workflow = _workflow.get()
    if workflow is None or workflow.source_rows is None:
        return None
    values = np.column_stack([x.values, y.values])
    for candidate in _match_rows(pd.Series(workflow.source_rows, workflow.index), index):
        if _are_copies_equal(values, candidate):
            return keep_if_repeated(candidate)
    return group_equal_rows(x, y)


def group_equal_rows(x: Predictors, y: Outcome) -> IntArray | None:
    """Return `source_rows` that treat equal rows as copies, or None if all rows are distinct."""
    keys = [row.tobytes() for row in np.column_stack([x.values, y.values])]
    return keep_if_repeated(pd.factorize(np.array(keys, object))[0])


def _match_rows(source_rows: pd.Series, index: pd.Index) -> Iterator[IntArray]:
    if len(index) == len(source_rows):
        yield source_rows.to_numpy()
    by_label = source_rows[~source_rows.index.duplicated()]
    positions = by_label.index.get_indexer(index)
    if (positions >= 0).all():
        yield by_label.to_numpy()[positions]


def _are_copies_equal(values: FloatArray, source_rows: IntArray) -> bool:
    """A matrix product can round two copies of a row differently, hence the tolerance."""
    _, first, inverse = np.unique(source_rows, return_index=True, return_inverse=True)
    return np.allclose(values, values[first[inverse]], equal_nan=True)


def take_source_rows(source_rows: IntArray | None, rows: IntArray) -> IntArray | None:
    """Return the `source_rows` of a table's `rows`, or None if they are all distinct."""
    return keep_if_repeated(rows if source_rows is None else source_rows[rows])


def keep_if_repeated(source_rows: IntArray) -> IntArray | None:
    """Return `source_rows` if any row occurs twice, or else None."""
    return source_rows if has_copies(source_rows) else None
