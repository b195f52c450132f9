"""The members' predictions, held out or for new rows, as the columns of one table."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.resampled import select_best_rows
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_mean
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_integer
from caretpy.tuning.result import Train

ROWS_MATCHED = (
    "Only the rows with a held-out prediction from every member were stacked; caretEnsemble "
    "fails, or pairs predictions for different rows."
)


class HeldOutTable(NamedTuple):
    """Held-out predictions, indexed by the rows' positions in the training data, and outcomes."""

    predictions: pd.DataFrame
    y: Outcome


def average_by_row(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each `rowIndex`: the mean of each float column, and the first of others."""
    order = np.argsort(table["rowIndex"].to_numpy(), kind="stable")
    rows, starts, counts = np.unique(
        table["rowIndex"].to_numpy()[order], return_index=True, return_counts=True
    )
    averaged = table.take(order[starts]).reset_index(drop=True)
    if len(rows) < len(table):
        for name in table.select_dtypes(float):
            averaged[name] = _average_groups(table[name].to_numpy()[order], starts, counts)
    averaged.insert(0, "rowIndex", averaged.pop("rowIndex"))
    return averaged


def _average_groups(values: FloatArray, starts: IntArray, counts: IntArray) -> FloatArray:
    """R's ``mean`` of consecutive groups: its last bits decide ties in a stack's model."""
    means = np.empty(len(starts))
    for count in np.unique(counts):
        groups = np.flatnonzero(counts == count)
        block = values[starts[groups] + np.arange(count)[:, None]]
        means[groups] = np.where(np.isnan(block).any(axis=0), np.nan, compute_mean(block))
    return means


def list_included_classes(fit: Train, excluded_class_id: Any) -> list[Any] | None:
    """Return the classes other than the 1-based `excluded_class_id`, or None for regression."""
    high = np.inf if fit.levels is None else len(fit.levels)
    class_id = validate_integer(excluded_class_id, "excluded_class_id", low=0, high=high)
    return fit.levels and [label for i, label in enumerate(fit.levels, 1) if i != class_id]


def predict_member(
    fit: Train, newdata: Any, excluded_class_id: int, stream: Stream
) -> pd.DataFrame:
    """Return a column for each included class's probability, or the column "pred"."""
    classes = list_included_classes(fit, excluded_class_id)
    if classes is None:
        return fit.predict_with(stream, newdata).to_frame("pred")
    probabilities = fit.predict_with(stream, newdata, "prob")
    return probabilities.iloc[:, [label in classes for label in probabilities]]


def read_held_out(name: str, fit: Train, excluded_class_id: int) -> HeldOutTable:
    """Like `predict_member`, from the saved predictions of the chosen candidate."""
    classes = list_included_classes(fit, excluded_class_id)
    if fit.pred is None or fit.control.method == "apparent":
        raise ValueError(
            f"{name!r} has no held-out predictions. Train it with a resampling `method` such as "
            '"cv", and trainControl(savePredictions="final").'
        )
    if classes and not fit.control.classProbs:
        raise ValueError(
            f"{name!r} has no held-out class probabilities. Train it with a method that has them, "
            "and trainControl(classProbs=True)."
        )
    table = average_by_row(select_best_rows(fit.pred, fit))
    columns = [f"{label}.prob" if f"{label}.prob" in table else label for label in classes or ()]
    values = np.column_stack([table[column].to_numpy(float) for column in columns or ["pred"]])
    index, levels = pd.Index(table["rowIndex"]), fit.schema.levels
    y = Outcome(levels.encode(table["obs"])[0] if levels else table["obs"].to_numpy(float), levels)
    return HeldOutTable(pd.DataFrame(values, index, classes or ["pred"]), y)


def join_columns(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join by position. A member's only column has its name, and others are "member_class"."""
    names = [
        name if table.shape[1] == 1 else f"{name}_{label}"
        for name, table in tables.items()
        for label in table.columns
    ]
    values = np.hstack([table.to_numpy(float) for table in tables.values()])
    return pd.DataFrame(values, next(iter(tables.values())).index, names)


def join_held_out(
    members: Mapping[str, Train], excluded_class_id: int, log: FitDiagnostics
) -> HeldOutTable:
    """Return the held-out predictions for the rows that every member predicted."""
    tables = {name: read_held_out(name, fit, excluded_class_id) for name, fit in members.items()}
    if current_emulation.get().reproduces_caret_bugs:
        if len(row_counts := {len(table.y) for table in tables.values()}) > 1:
            raise ValueError(
                f"The members held out {sorted(row_counts)} rows, so caretEnsemble fails. "
                "Give them the same `index` in trainControl."
            )
    else:
        tables = _select_shared_rows(tables, log)
    predictions = join_columns({name: table.predictions for name, table in tables.items()})
    return HeldOutTable(predictions, next(iter(tables.values())).y)


def _select_shared_rows(
    tables: dict[str, HeldOutTable], log: FitDiagnostics
) -> dict[str, HeldOutTable]:
    predicted_rows = [
        frame.index.to_numpy()[np.isfinite(frame.to_numpy()).all(axis=1)]
        for frame, _ in tables.values()
    ]
    rows = reduce(np.intersect1d, predicted_rows)
    if not len(rows):
        raise ValueError(
            "No row has a held-out prediction from every member. Give the members the same "
            "`index` in trainControl."
        )
    if (row_count := max(len(table.y) for table in tables.values())) > len(rows):
        log.record_deviation(ROWS_MATCHED)
        log.warn(
            f"Only {len(rows)} rows have a held-out prediction from every member, though one held "
            f"out {row_count}. Give the members the same `index`, and check their `failures`."
        )
    shared = {}
    for name, (frame, y) in tables.items():
        positions = np.searchsorted(frame.index, rows)
        shared[name] = HeldOutTable(frame.take(positions), y.take(positions))
    (first_name, first), *others = shared.items()
    for name, table in others:
        if not np.array_equal(table.y.values, first.y.values):
            raise ValueError(
                f"The outcomes of {first_name!r} and {name!r} differ, so their rows cannot be "
                "paired. Train the members on the same rows, in the same order."
            )
    return shared
