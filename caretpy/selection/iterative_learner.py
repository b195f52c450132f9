"""The learner of `gafs` and `safs`.

To the engine, a search is one fit, whose iterations are the candidates that it predicts for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.engine.learner import BoundLearner
from caretpy.methods.spec import FitContext, FitDiagnostics, Table
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import format_quoted_list
from caretpy.selection import outer
from caretpy.selection.fitness import (
    ScoredSubset,
    SubsetScorer,
    split_holdout,
)
from caretpy.selection.iterative_result import (
    BOOKKEEPING_COLUMNS,
    SearchHistory,
)
from caretpy.selection.variable_differences import compute_t_statistics
from caretpy.tuning.search import TrainingError


@dataclass(frozen=True, eq=False)
class SearchPath:
    """Each iteration's subset, its bookkeeping columns of `internal`, and the best iteration."""

    subsets: list[ScoredSubset]
    rows: list[dict[str, Any]]
    best_index: int


class IterativeSearch(Protocol):
    """A search algorithm with its settings, which are its attributes."""

    name: ClassVar[str]
    abbreviation: ClassVar[str]

    @property
    def iteration_count(self) -> int: ...

    def run(self, scorer: SubsetScorer, report: Callable[[str], None] | None) -> SearchPath:
        """Search, drawing from the current stream. `report` takes each line of verbose output."""


@dataclass(frozen=True, eq=False)
class SearchLearner(outer.OuterLearner):
    search: IterativeSearch
    computes_differences: bool

    def group_candidates(self) -> list[list[int]]:
        return [list(range(len(self.grid)))]

    @property
    def keeps_probabilities(self) -> bool:
        return self.control.method == "LOOCV" and self.data.y.levels is not None

    @property
    def prints_fits(self) -> bool:
        return False

    def bind(self, resample: Resample, stream: Stream, log: FitDiagnostics) -> BoundLearner:
        return _BoundSearch(self, resample, log)

    def run_search(
        self, label: str, training: FitContext, holdout: Table | None, test: Table | None
    ) -> tuple[SearchHistory, SearchPath]:
        """Search `training`. `label` is the resample's name, or empty for the final search."""
        control = self.control
        assert control.metric is not None
        assert control.maximize is not None
        objective = control.metric["internal"], control.maximize["internal"]
        scorer = SubsetScorer(control.functions, *objective, training, holdout, test, not label)

        def report(line: str) -> None:
            print(f"{label} {line}\n", end="", flush=True)

        path = self.search.run(scorer, report if control.verbose else None)
        subsets, model = [subset.columns for subset in path.subsets], None
        # A resample's model is discarded, but its draws precede those of the final `holdout`.
        if scorer.is_final or control.holdout or not scorer.has_built_in_model:
            model = scorer.fit(subsets[path.best_index], last=True)
        scores = _build_score_table([each.internal for each in path.subsets], "fitness_intern")
        internal, external, differences = pd.DataFrame(path.rows).join(scores), None, None
        if test is not None:
            scores = _build_score_table([each.external for each in path.subsets], "fitness_extern")
            external = internal[["Iter"]].join(scores)
            if self.computes_differences:
                differences = compute_t_statistics(subsets, scores, scorer.feature_count)
        names = [training.x.names[j] for j in subsets[path.best_index]]
        model = model if scorer.is_final else None
        return SearchHistory(internal, subsets, external, names, model, differences), path


def _build_score_table(rows: list[Any], function_name: str) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    reserved_names = (
        BOOKKEEPING_COLUMNS if function_name == "fitness_intern" else ("Iter", "Resample")
    )
    if conflicts := [name for name in table if name in reserved_names]:
        raise ValueError(
            f"`{function_name}` returns {format_quoted_list(conflicts)}, which the search's tables "
            "use for another column. Rename the score."
        )
    return table


class _BoundSearch(BoundLearner):
    def __init__(self, learner: SearchLearner, resample: Resample, log: FitDiagnostics) -> None:
        self._learner, self._resample = learner, resample
        self._training = learner.build_fit_context(resample, log)
        data, (test_rows,) = learner.data, resample.tests
        self._test = Table(data.x.take(test_rows), data.y.take(test_rows))

    def fit(self, candidate_indices: list[int]) -> tuple[SearchHistory, SearchPath]:
        training, holdout = self._training, None
        if fraction := self._learner.control.holdout:
            training, holdout = split_holdout(training, fraction)
        return self._learner.run_search(self._resample.name, training, holdout, self._test)

    def predict(self, fitted: Any, candidate_indices: list[int], test_index: int) -> ArrayLike:
        return [subset.prediction.pred for subset in fitted[1].subsets]

    def predict_probabilities(
        self, fitted: Any, candidate_indices: list[int], test_index: int
    ) -> ArrayLike:
        missing = np.full((len(self._test.y), self._test.y.n_classes), np.nan)
        probabilities = (subset.prediction.prob for subset in fitted[1].subsets)
        return [missing if each is None else each for each in probabilities]

    def extract(self, fitted: Any) -> SearchHistory:
        return fitted[0]

    def finalize(self, evaluation: Evaluation) -> None:
        if evaluation.failures:
            job = f"{self._learner.name} failed on {self._resample.name}"
            raise TrainingError(f"{job}: {evaluation.failures[0]}") from evaluation.error


def compute_similarity(first: np.ndarray, second: np.ndarray) -> Any:
    """Return the Jaccard index, as a percentage, of masks whose last axis is the predictors."""
    return (first & second).sum(axis=-1) / (first | second).sum(axis=-1) * 100


def pad_count(count: int, max_count: int) -> str:
    """Right-align `count` to the width of `max_count`, for verbose output."""
    return str(count).rjust(len(str(max_count)))
