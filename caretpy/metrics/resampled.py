"""Select a fit's records for its best candidate."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from caretpy.metrics.inputs import read_confusion_counts
from caretpy.metrics.result_interface import ResampledResult
from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import IntArray


def select_best_rows(table: pd.DataFrame, fit: ResampledResult) -> pd.DataFrame:
    """Return the rows of `table` for the fit's `bestTune`, or for a selection's `optsize`.

    In a nested result each resample made its own choice, so every row counts.
    """
    candidate = fit.selected_candidate
    return select_resampled_rows(table, candidate) if candidate else table


def select_resampled_rows(table: pd.DataFrame, candidate: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows for `candidate`, or raise if there are none, as after `update`."""
    if (rows := select_matching_rows(table, candidate)).empty:
        raise ValueError(
            f"The parameters {candidate} were not resampled, or only the best candidate's "
            "results were kept. Train with them as the `tuneGrid`."
        )
    return rows


def select_matching_rows(table: pd.DataFrame, candidate: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows that have `candidate`'s values, in those of its columns that `table` has."""
    for name in table.columns.intersection(list(candidate)):
        column, value = table[name], candidate[name]
        if np.ndim(value):  # pandas would compare a tuple item by item
            table = table[np.array([np.array_equal(cell, value) for cell in column], bool)]
        else:
            table = table[column.isna() if pd.isna(value) else column == value]
    return table


def sum_resampled_counts(fit: ResampledResult) -> tuple[IntArray, int, Levels]:
    """Return the sum of the resamples' confusion tables, their number, and the classes."""
    labels = fit.levels
    if not labels:
        raise ValueError("A confusion matrix needs a classification fit, not a regression.")
    if not fit.control.scores_each_resample:
        raise ValueError(
            f"A fit with method={fit.control.method!r} has no confusion matrices by resample. "
            "Give predictions and their `reference`: for LOOCV, they are in `fit.pred`."
        )
    levels = Levels(tuple(labels))
    if fit.resampledCM is not None:
        rows = select_best_rows(fit.resampledCM, fit)
        cells = rows[[name for name in rows if re.fullmatch(r"\.?cell\d+", str(name))]]
        return cells.to_numpy(np.int64).sum(axis=0).reshape(len(levels), -1).T, len(rows), levels
    if fit.pred is None:
        raise ValueError(
            "This fit kept neither counts nor predictions; counts are kept for at most 50 classes. "
            "Save its predictions, as with trainControl(savePredictions=True)."
        )
    rows = select_best_rows(fit.pred, fit)
    return (
        read_confusion_counts(rows["pred"], rows["obs"]).table,
        rows["Resample"].nunique(),
        levels,
    )
