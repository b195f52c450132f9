"""`train`'s learner: a model with its sampling and preprocessing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from caretpy.engine.evaluation import Resample
from caretpy.engine.learner import BoundLearner, ResamplingTask
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import AllAtOnce, Candidate, FitContext, FitDiagnostics, Table
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.tuning.bounds import BOUNDS_APPLIED, compute_outcome_limits, resolve_bounds
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.pipeline import Pipeline, PredictionInput
from caretpy.tuning.synthetic_sampling import restore_class_order


@dataclass(frozen=True, eq=False)
class PipelineLearner:
    """Fits `pipeline` to rows of `x` and `y`.

    Attributes:
        score_out_of_bag: Returns a fitted model's out-of-bag scores, under ``method="oob"``.
        folds: See `FitContext`.
        bounds: The control's `predictionBounds`, for numeric predictions.
        source_rows: See `Dataset`.
    """

    pipeline: Pipeline
    x: Predictors
    y: Outcome
    weights: FloatArray | None
    options: Mapping[str, Any]
    grid: list[Candidate]
    class_probs: bool
    score_out_of_bag: Callable[[Any], Any] | None
    folds: Sequence[IntArray]
    bounds: tuple[Any, Any]
    source_rows: IntArray | None

    def bind(self, resample: Resample, stream: Stream, log: FitDiagnostics) -> BoundLearner:
        return _BoundPipeline(self, resample, stream, log)


def build_task(
    pipeline: Pipeline,
    data: Dataset,
    options: Mapping[str, Any],
    grid: list[Candidate],
    fits: list[list[int]],
    control: TrainControl,
    stream: Stream,
) -> ResamplingTask:
    """Return the task of resampling `grid`, whose candidates are grouped into `fits`."""
    model = pipeline.model
    learner = PipelineLearner(
        pipeline=pipeline,
        x=data.x,
        y=data.y,
        weights=data.weights,
        options=options,
        grid=grid,
        class_probs=control.classProbs,
        score_out_of_bag=model.oob if control.method == "oob" else None,
        folds=control.folds,
        bounds=control.predictionBounds,
        source_rows=data.source_rows,
    )
    cell_count = len(data.x.names) * len(data.x) * len(control.index or ())
    return ResamplingTask(
        name=model.method,
        learner=learner,
        y=data.y,
        weights=data.weights,
        grid=grid,
        fits=fits,
        stream=stream,
        summary=None if control.method in ("LOOCV", "oob") else control.summaryFunction,
        class_probs=control.classProbs,
        verbose=control.verboseIter,
        is_exact=model.is_exact,
        fit_order=_order_fits(grid, fits, model.share),
        needs_processes=model.needs_processes and cell_count >= model.min_process_cell_count,
    )


def _order_fits(
    grid: list[Candidate], fits: list[list[int]], shared_parameters: Sequence[str]
) -> list[int]:
    """Order the fits so that those which can share work are consecutive."""
    groups: dict[tuple[Any, ...], list[int]] = {}
    for fit_index, candidate_indices in enumerate(fits):
        key = tuple(grid[candidate_indices[0]][name] for name in shared_parameters)
        groups.setdefault(key, []).append(fit_index)
    return [fit_index for group in groups.values() for fit_index in group]


class _PreparedData(NamedTuple):
    training: FitContext
    tests: list[PredictionInput]


class _BoundPipeline(BoundLearner):
    def __init__(
        self, learner: PipelineLearner, resample: Resample, stream: Stream, log: FitDiagnostics
    ) -> None:
        self._learner, self._resample, self._stream, self._log = learner, resample, stream, log
        self._bounds = self._resolve_bounds()
        self._reusable_data: _PreparedData | None = None
        self._tests: list[PredictionInput] = []
        self._has_incomplete_rows = False

    def _resolve_bounds(self) -> list[float | None]:
        """A bound of True comes from the training rows alone, as in a fit to those rows."""
        y, bounds = self._learner.y, self._learner.bounds
        is_unbounded = y.levels or all(bound is False for bound in bounds)
        if is_unbounded or self._stream.emulation.reproduces_caret_bugs:
            return []
        return resolve_bounds(bounds, compute_outcome_limits(y.take(self._resample.training)))

    def fit(self, candidate_indices: list[int]) -> Any:
        learner = self._learner
        training, self._tests = self._reusable_data or self._prepare_data(candidate_indices)
        return learner.pipeline.fit_model(
            training, learner.grid[candidate_indices[0]], self._stream, learner.source_rows
        )

    def _prepare_data(self, candidate_indices: list[int]) -> _PreparedData:
        """Sample and preprocess. Later fits reuse the result unless this drew random numbers."""
        learner, pipeline, start = self._learner, self._learner.pipeline, self._stream.copy()
        training, preprocessing = pipeline.prepare(self._build_context(), self._stream)
        if training.y.levels != learner.y.levels:
            model = restore_class_order(pipeline.model, self._stream.emulation)
            pipeline = replace(pipeline, model=model)
        tests = [
            pipeline.prepare_new_data(learner.x.take(rows), preprocessing)
            for rows in self._resample.tests
        ]
        self._has_incomplete_rows |= bool(tests) and tests[0].complete is not None
        if self._stream.matches(start):
            self._reusable_data = _PreparedData(training, tests)
            return self._reusable_data
        candidates = [learner.grid[index] for index in candidate_indices]
        return _PreparedData(replace(training, grid=candidates), tests)

    def _build_context(self) -> FitContext:
        learner, rows = self._learner, self._resample.training
        indices = self._resample.candidate_indices
        subset = Table(learner.x.take_lazily(rows), learner.y.take_lazily(rows))
        return FitContext(
            x=subset.x,
            y=subset.y,
            weights=None if learner.weights is None else learner.weights[rows],
            rows=rows,
            options=learner.options,
            grid=learner.grid if indices is None else [learner.grid[i] for i in indices],
            class_probs=learner.class_probs,
            last=False,
            log=self._log,
            out_of_bag=learner.score_out_of_bag is not None,
            cut=(Table(learner.x, learner.y), subset),
            folds=learner.folds,
        )

    def predict(self, fitted: Any, candidate_indices: list[int], test_index: int) -> ArrayLike:
        learner, test = self._learner, self._tests[test_index]
        candidates = [learner.grid[index] for index in candidate_indices]
        predictions = test.predict_each(fitted, candidates, learner.y.levels, self._stream)
        if not self._bounds:
            return predictions
        low, high = self._bounds
        bounded = np.clip(np.asarray(predictions, float), low, high)
        if not np.array_equal(bounded, predictions, equal_nan=True):
            self._log.record_deviation(BOUNDS_APPLIED)
        return bounded

    def predict_probabilities(
        self, fitted: Any, candidate_indices: list[int], test_index: int
    ) -> ArrayLike:
        grid, levels, test = self._learner.grid, self._learner.y.levels, self._tests[test_index]
        candidates, prob = [grid[index] for index in candidate_indices], test.model.prob
        if isinstance(prob, AllAtOnce) and test.complete is None:
            return prob.each(fitted, test.x, candidates, self._stream)
        return [
            test.predict_probabilities(fitted, each, levels, self._stream) for each in candidates
        ]

    def extract(self, fitted: Any) -> Any:
        score = self._learner.score_out_of_bag
        return None if score is None else score(fitted)

    def explain_missing_predictions(self) -> str:
        if not self._has_incomplete_rows:
            return super().explain_missing_predictions()
        return (
            "their predictors are missing or infinite after preprocessing, as when a value is "
            'outside the domain of "BoxCox"'
        )
