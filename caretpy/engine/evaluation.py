"""A resample, and the predictions and scores that evaluating it produces."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.scoring import HeldOut, Scores
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray


@dataclass(frozen=True, eq=False)
class Resample:
    """Rows to train on, any number of sets of rows to predict, and a seed for each fit.

    A resample that `is_final` gives the final model, so a checkpoint never stores it. The engine
    sets `candidate_indices` if only those candidates are evaluated on it.
    """

    name: str
    training: IntArray
    tests: Sequence[IntArray]
    seeds: Sequence[int] | None
    is_final: bool = False
    candidate_indices: Sequence[int] | None = None


@dataclass(eq=False)
class Evaluation:
    """The results of some or all of the candidates on one resample.

    Attributes:
        candidate_indices: The candidates' indices in the grid, in increasing order.
        held_out, scores: An entry for each set of test rows, with a row for each candidate.
        failures: The cause of each failure, by candidate index. `error` is the first exception.
        extracts: What `BoundLearner.extract` returned, by the index of the fitted candidate.
        start: The generator before a job without seeds, if a checkpoint needs it.
        end: The generator after the fit with the highest index.
    """

    candidate_indices: list[int]
    held_out: list[HeldOut]
    scores: list[Scores]
    failures: dict[int, str] = field(default_factory=dict)
    extracts: dict[int, Any] = field(default_factory=dict)
    log: FitDiagnostics = field(default_factory=FitDiagnostics)
    error: Exception | None = field(default=None, init=False)
    start: Stream | None = field(default=None, init=False, repr=False)
    end: Stream | None = field(default=None, init=False, repr=False)


def merge_evaluations(parts: Sequence[Evaluation]) -> Evaluation:
    """Merge the partial evaluations of one resample, sorted by candidate index."""
    if len(parts) == 1:
        return parts[0]
    indices = [index for part in parts for index in part.candidate_indices]
    order = np.argsort(indices)
    merged = Evaluation(sorted(indices), [], [])
    merged.end = max(parts, key=lambda part: part.candidate_indices[-1]).end
    for test_index, first in enumerate(parts[0].held_out):
        pred = np.concatenate([part.held_out[test_index].pred for part in parts])
        probs = [prob for part in parts if (prob := part.held_out[test_index].prob) is not None]
        prob = np.concatenate(probs) if probs else None
        merged.held_out.append(replace(first, pred=pred, prob=prob).select_candidates(order))
        scores: Scores = {}
        for part in parts:
            for name, values in part.scores[test_index].items():
                rows = np.searchsorted(merged.candidate_indices, part.candidate_indices)
                scores.setdefault(name, np.full(len(indices), np.nan))[rows] = values
        merged.scores.append(scores)
    for part in parts:
        merged.failures |= part.failures
        merged.extracts |= part.extracts
        merged.log.merge(part.log)
        merged.error = merged.error or part.error
    return merged


def select_candidates(evaluation: Evaluation, candidate_indices: list[int]) -> Evaluation:
    """Return the predictions, scores and extracts of the sorted `candidate_indices`."""
    rows = np.searchsorted(evaluation.candidate_indices, candidate_indices)
    return Evaluation(
        candidate_indices,
        [held_out.select_candidates(rows) for held_out in evaluation.held_out],
        [{name: values[rows] for name, values in scores.items()} for scores in evaluation.scores],
        extracts={i: evaluation.extracts[i] for i in candidate_indices if i in evaluation.extracts},
    )
