"""Aggregating the scores of the resamples into one estimate for each candidate."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from caretpy.engine.evaluation import Evaluation
from caretpy.metrics.scoring import Scores, pool_predictions, score_predictions
from caretpy.rcompat.sums import compute_column_means, compute_sd
from caretpy.runtime.arrays import FloatArray

_BOOTSTRAP_WEIGHT = 1 - math.exp(-1)


class Scheme(Protocol):
    """The part of a `trainControl` that determines how scores are aggregated."""

    method: str

    @property
    def summaryFunction(self) -> Callable[..., Any]: ...
    @property
    def fits_all_rows(self) -> bool: ...
    @property
    def measures_optimism(self) -> bool: ...
    @property
    def scores_each_resample(self) -> bool: ...


def aggregate_scores(
    control: Scheme, evaluations: list[Evaluation], names: list[str], method: str
) -> Scores:
    """Return the columns of the results table, with a value for each candidate."""
    candidate_count = len(evaluations[0].candidate_indices)
    if control.method == "oob":
        out_of_bag_scores = [evaluations[0].extracts.get(fit, {}) for fit in range(candidate_count)]
        return {
            n: np.array([row.get(n, np.nan) for row in out_of_bag_scores])
            for n in max(out_of_bag_scores, key=len)
        }
    if control.method == "LOOCV":
        pooled = pool_predictions([evaluation.held_out[0] for evaluation in evaluations])
        scores = score_predictions(control.summaryFunction, pooled, method)
        return {name: scores[name] for name in names}
    resampled = evaluations[control.fits_all_rows :]
    by_resample = stack_scores(resampled, names, candidate_count)
    table = _split_by_metric(compute_column_means(by_resample), names) | _split_by_metric(
        compute_sd(by_resample), names, "SD"
    )
    if not control.fits_all_rows:
        return table
    apparent = _split_by_metric(stack_scores(evaluations[:1], names, candidate_count)[0], names)
    reports_all_estimates = control.method == "boot_all"
    apparent_columns = {f"{name}Apparent": apparent[name] for name in names}
    table = apparent_columns | table if reports_all_estimates else table | apparent_columns
    if control.method != "optimism_boot":
        for name in names:
            estimate_632 = (
                _BOOTSTRAP_WEIGHT * table[name] + (1 - _BOOTSTRAP_WEIGHT) * apparent[name]
            )
            table[f"{name}_632" if reports_all_estimates else name] = estimate_632
    if control.measures_optimism:
        all_row_scores, training_scores = (
            compute_column_means(stack_scores(resampled, names, candidate_count, test_index))
            for test_index in (1, 2)
        )
        for name, optimism in _split_by_metric(all_row_scores - training_scores, names).items():
            table[f"{name}Optimism"] = optimism
            table[f"{name}_OptBoot" if reports_all_estimates else name] = apparent[name] + optimism
    return table


def stack_scores(
    evaluations: Sequence[Evaluation], names: list[str], candidate_count: int, test_index: int = 0
) -> FloatArray:
    """Return a row for each resample: the first metric for every candidate, then the second, ...

    A candidate that was not evaluated on a resample has NaN there.
    """
    parts = []
    for evaluation in evaluations:
        scores, indices = evaluation.scores[test_index], evaluation.candidate_indices
        for name in names:
            values = scores.get(name)
            if values is None or len(values) != candidate_count:
                values = np.full(candidate_count, np.nan)
                values[indices] = scores.get(name, np.nan)
            parts.append(values)
    return np.concatenate(parts, dtype=float).reshape(len(evaluations), -1)


def _split_by_metric(row: FloatArray, names: list[str], suffix: str = "") -> Scores:
    return dict(zip((name + suffix for name in names), row.reshape(len(names), -1), strict=True))
