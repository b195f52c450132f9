"""Strategies that select columns from one set of training rows, without held-out rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations
from typing import Any, Protocol

import numpy as np
import pandas as pd

from caretpy.engine.workers import run_jobs
from caretpy.methods.registry import needs_processes
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.metrics.resampled import select_best_rows
from caretpy.rcompat.rescaling import rescale_extremes
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_mean, compute_variance
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.backend import get_worker_count
from caretpy.selection.fitting import TrainFit
from caretpy.selection.ranking import BuiltInRank
from caretpy.tuning.search import TrainingError

ColumnIndices = tuple[int, ...]

SKIPPED_SUBSETS_WARNING = (
    "Some subsets could not be fitted, and were skipped. One failed with {cause}"
)


@dataclass(frozen=True, eq=False)
class SelectedColumns:
    """The indices of the selected `columns`, and the columns of the result's `search` table."""

    columns: IntArray
    search_table: dict[str, Any]


class SubsetStrategy(Protocol):
    def __call__(self, training: FitContext) -> SelectedColumns: ...


@dataclass(frozen=True)
class SubsetScore:
    """A subset's resampled `score`, also as a `loss` to minimize, or its `error_message`."""

    columns: ColumnIndices
    score: float = np.nan
    loss: float = np.inf
    metric: str = ""
    error_message: str = ""
    differences: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class SubsetEvaluator:
    """Scores subsets with `train`, each from a copy of `stream`, so that all share their folds."""

    training: FitContext
    stream: Stream = field(default_factory=lambda: get_current_stream().copy())

    def find_best_subset(self, subsets: Iterable[ColumnIndices]) -> SubsetScore:
        """Return the score with the lowest loss among `subsets`. A tie goes to the first."""
        options = self.training.options
        worker_count = get_worker_count(options["trControl"].allowParallel)
        in_processes = needs_processes(options.get("method"))
        scores = list(
            run_jobs(_score_subset, self, list(subsets), worker_count, needs_processes=in_processes)
        )
        best = min(scores, key=lambda score: score.loss)
        for note in chain.from_iterable(score.differences for score in scores):
            self.training.log.record_deviation(note)
        if failed := next((score for score in scores if score.error_message), None):
            if best.error_message:
                raise TrainingError(
                    f"No subset of size {len(failed.columns)} could be fitted. The first failed "
                    f"with {failed.error_message}"
                )
            self.training.log.warn(SKIPPED_SUBSETS_WARNING.format(cause=failed.error_message))
        return best

    def select_from_path(
        self, path: Sequence[SubsetScore], sizes: Sequence[int] | None
    ) -> SelectedColumns:
        """Select the best subset of `path` that has one of `sizes`. A tie goes to the smaller."""
        allowed = [score for score in path if sizes is None or len(score.columns) in sizes]
        best = min(allowed, key=lambda score: (score.loss, len(score.columns)))
        names = self.training.x.names
        search_table = {
            "Variables": [len(score.columns) for score in path],
            best.metric: [score.score for score in path],
            "subset": [[names[j] for j in score.columns] for score in path],
            "Selected": [score is best for score in path],
        }
        return SelectedColumns(np.array(best.columns, np.int64), search_table)


def _score_subset(evaluator: SubsetEvaluator, columns: ColumnIndices) -> SubsetScore:
    training = replace(
        evaluator.training, x=evaluator.training.x.select(columns), log=FitDiagnostics()
    )
    try:
        fit = TrainFit().tune_model(training, evaluator.stream.copy())
    except (TrainingError, ValueError) as error:
        return SubsetScore(columns, error_message=f"{type(error).__name__}: {error}")
    score = float(select_best_rows(fit.results, fit)[fit.metric].iloc[0])
    loss = -score if fit.maximize else score
    return SubsetScore(columns, score, loss, fit.metric, differences=fit.differences)


@dataclass(frozen=True)
class ForwardSearch:
    """Greedily adds columns, up to the largest of `sizes`, or else while the loss decreases."""

    sizes: Sequence[int] | None

    def __call__(self, training: FitContext) -> SelectedColumns:
        evaluator, feature_count = SubsetEvaluator(training), len(training.x.names)
        path = [evaluator.find_best_subset((j,) for j in range(feature_count))]
        while len(selected := path[-1].columns) < max(self.sizes or [feature_count]):
            path.append(
                evaluator.find_best_subset(
                    tuple(sorted((*selected, j))) for j in range(feature_count) if j not in selected
                )
            )
            if self.sizes is None and path[-1].loss >= path[-2].loss:
                break
        return evaluator.select_from_path(path, self.sizes)


@dataclass(frozen=True)
class BackwardSearch:
    """Greedily removes columns, down to the smallest of `sizes`, or else until the loss rises."""

    sizes: Sequence[int] | None

    def __call__(self, training: FitContext) -> SelectedColumns:
        evaluator = SubsetEvaluator(training)
        path = [evaluator.find_best_subset([tuple(range(len(training.x.names)))])]
        while len(selected := path[-1].columns) > min(self.sizes or [1]):
            path.append(evaluator.find_best_subset(combinations(selected, len(selected) - 1)))
            if self.sizes is None and path[-1].loss > path[-2].loss:
                break
        return evaluator.select_from_path(path, self.sizes)


@dataclass(frozen=True)
class ExhaustiveSearch:
    """Evaluates every subset of each of `sizes`."""

    sizes: Sequence[int]

    def __call__(self, training: FitContext) -> SelectedColumns:
        evaluator, columns = SubsetEvaluator(training), range(len(training.x.names))
        return evaluator.select_from_path(
            [evaluator.find_best_subset(combinations(columns, size)) for size in self.sizes], None
        )


@dataclass(frozen=True)
class VarianceFilter:
    """Keeps the columns whose variance is above `threshold`."""

    threshold: float

    def __call__(self, training: FitContext) -> SelectedColumns:
        # Compare in rescaled units, as the variance itself may overflow or underflow.
        scaled_values, exponents = rescale_extremes(training.x.values)
        scaled_variances = compute_variance(scaled_values)
        with np.errstate(over="ignore"):
            is_selected = scaled_variances > np.ldexp(self.threshold, -2 * exponents)
            variances = np.ldexp(scaled_variances, 2 * exponents)
        return _select_by_mask(training, "Variance", variances, is_selected)


@dataclass(frozen=True, eq=False)
class ImportanceFilter:
    """Keeps the `size` most important columns of `ranker`, or else all that reach `threshold`.

    `ranker` holds the arguments with which `train` fits it.
    """

    ranker: dict[str, Any]
    threshold: float | str
    size: int | None

    def __call__(self, training: FitContext) -> SelectedColumns:
        x = training.x
        fit = TrainFit().tune_model(replace(training, options=self.ranker), get_current_stream())
        ranking = BuiltInRank("importance").rank_arrays(fit, x, training.y, training.log)
        importance_by_name = dict(zip(ranking.names, ranking.scores["Overall"], strict=True))
        scores = np.nan_to_num([importance_by_name.get(name, 0.0) for name in x.names])
        if self.size is not None:
            is_selected = (
                pd.Series(scores).rank(method="first", ascending=False).to_numpy() <= self.size
            )
        elif isinstance(self.threshold, str):
            cutoff = compute_mean(scores) if self.threshold == "mean" else np.median(scores)
            is_selected = (scores >= cutoff) & (scores > 0)
        else:
            is_selected = scores >= self.threshold
        return _select_by_mask(training, "Overall", scores, is_selected)


def _select_by_mask(
    training: FitContext, label: str, scores: FloatArray, is_selected: np.ndarray
) -> SelectedColumns:
    search_table = {"var": list(training.x.names), label: scores, "Selected": is_selected}
    return SelectedColumns(np.flatnonzero(is_selected), search_table)
