"""The pls package's own cross-validation, which `plsr` runs for ``validation="CV"``."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.pls.diagnostics import Validation
from caretpy.methods.pls.fitting import build_targets, fit_mvr
from caretpy.methods.spec import FitContext, Table
from caretpy.rcompat.stream import Stream
from caretpy.resampling.schemes import get_complement
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_integer


def build_segments(
    row_count: int, segments: Any, segment_type: str, length_seg: int | None, stream: Stream
) -> tuple[list[IntArray], str]:
    """Return the held-out rows of each fold, and the name of their type."""
    segment_type = match_choice(
        segment_type, "segment_type", ["random", "consecutive", "interleaved"]
    )
    if isinstance(segments, list | tuple | dict):
        return _read_segments(segments, row_count), "user supplied"
    if length_seg is None:
        count = validate_integer(segments, "segments", 2, row_count)
    else:
        count = -(-row_count // validate_integer(length_seg, "length_seg", 1, row_count - 1))
    rows = stream.sample_int(row_count) if segment_type == "random" else np.arange(row_count)
    if segment_type == "consecutive":
        folds = np.array_split(rows, count)
    else:
        folds = [rows[start::count].copy() for start in range(count)]
    return folds, "leave-one-out" if count == row_count else segment_type


def _read_segments(segments: Any, row_count: int) -> list[IntArray]:
    folds = [
        np.ravel(rows) for rows in (segments.values() if isinstance(segments, dict) else segments)
    ]
    is_valid = len(folds) > 1 and all(len(rows) and rows.dtype.kind in "iu" for rows in folds)
    if not is_valid or not np.array_equal(np.sort(np.concatenate(folds)), np.arange(row_count)):
        raise ValueError(
            f"`segments` must be two or more lists that hold each row index from 0 to "
            f"{row_count - 1} exactly once."
        )
    return [rows.astype(np.int64) for rows in folds]


def cross_validate(
    algorithm: str,
    training: FitContext,
    ncomp: int,
    segments: list[IntArray],
    segment_type: str,
    stream: Stream,
) -> Validation:
    """Fit `ncomp` components without each segment. Folds share their products, as in `train`."""
    whole, targets = Table(training.x, training.y), build_targets(training.y)
    row_count, response_count = targets.shape
    predictions = np.empty((row_count, response_count, ncomp))
    adjustments = np.zeros((response_count, ncomp))
    folds = [np.sort(segment) for segment in segments]
    for held_out in folds:
        raise_if_cancelled()
        rows = get_complement(held_out, row_count)
        part = Table(whole.x.take_lazily(rows), whole.y.take_lazily(rows))
        fold = replace(
            training, x=part.x, y=part.y, rows=rows, last=False, cut=(whole, part), folds=folds
        )
        model = fit_mvr(algorithm, fold, {"ncomp": ncomp}, stream)
        errors = model.predict_cumulatively(model.compute_scores(whole.x))
        predictions[held_out] = errors[held_out]
        errors -= targets[:, :, None]
        adjustments += len(held_out) * np.einsum("irc,irc->rc", errors, errors)
    null_errors = targets.var(axis=0, ddof=1) * row_count**2 / (row_count - 1)
    squared_errors = ((predictions - targets[:, :, None]) ** 2).sum(axis=0)
    return Validation(
        segments, segment_type, predictions, null_errors, squared_errors, adjustments / row_count**2
    )
