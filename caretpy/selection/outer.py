"""The outer resampling of a selection, with a learner that selects columns and fits them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from caretpy.engine import tables
from caretpy.engine.checkpoint import Checkpoint, StrPath
from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.engine.jobs import format_candidate
from caretpy.engine.learner import BoundLearner, ResamplingTask
from caretpy.engine.logs import absorb_inner_logs
from caretpy.engine.loop import evaluate
from caretpy.engine.scheduler import FullGrid
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.enclosing import take_source_rows
from caretpy.methods.registry import find_model, needs_processes
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics, Table
from caretpy.metrics.scoring import HeldOut, Scores, score_predictions
from caretpy.rcompat.session import (
    get_current_stream,
    select_stream,
    stream_transaction,
)
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.validation import validate_integer
from caretpy.selection.control import SelectionControl
from caretpy.selection.fitting import BuiltInFit, TrainFit, call_fit, call_pred
from caretpy.tuning.checkpoint_keys import open_checkpoint, reset_display_options
from caretpy.tuning.control import TrainControl
from caretpy.tuning.copies import require_inner_holdout
from caretpy.tuning.dataset import Dataset, get_x_or_formula, read_dataset
from caretpy.tuning.search import TrainingError
from caretpy.tuning.splitting import assign_splits, require_unambiguous_rows
from caretpy.tuning.validation import parse_train_arguments

LOOCV_INDEX_OUT = 'With "LOOCV", the rows of `indexOut` were scored; caret ignores `indexOut`.'
_DUMMY_ROW_COUNT = 10


@contextmanager
def open_selection_stream(seed: int | None) -> Iterator[Stream]:
    """Yield the call's stream, which is committed on success, with BLAS limited to one thread."""
    with stream_transaction(select_stream(seed)) as stream, single_threaded_blas:
        yield stream


def read_selection_data(
    x: Any, y: Any, form: str | None, data: Any, subset: Any, na_action: Any, contrasts: Any = None
) -> Dataset:
    """Read the data as `train` does."""
    keep_unused = get_current_stream().emulation.reproduces_caret_bugs
    return read_dataset(
        get_x_or_formula(x, form), y, data, None, subset, na_action, keep_unused, contrasts
    )


def convert_logical_columns(data: Dataset, fit: Any, dots: Mapping[str, Any]) -> Dataset:
    """Convert boolean columns to factors, if `fit` tunes a model with `logicals_as_factors`."""
    if data.logicals and isinstance(fit, TrainFit):
        call = parse_train_arguments(dots)
        if find_model(call.method, call.tuneGrid).logicals_as_factors:
            return data.with_logical_factors()
    return data


def validate_sizes(sizes: Any) -> list[int]:
    """Return `sizes`, a scalar or an iterable, as sorted unique positive integers."""
    values = sizes if np.iterable(sizes) and not isinstance(sizes, str) else [sizes]
    return sorted({validate_integer(size, "sizes", low=1) for size in values})


def validate_model_arguments(
    data: Dataset, control: SelectionControl, dots: Mapping[str, Any], log: FitDiagnostics
) -> None:
    if isinstance(fit := control.functions["fit"], BuiltInFit):
        fit.validate(data, dots, log)


def assign_outer_splits(
    data: Dataset,
    control: SelectionControl,
    dots: Mapping[str, Any],
    stream: Stream,
    log: FitDiagnostics,
) -> SelectionControl:
    """Validate the model, and return `control` with its resamples."""
    validate_model_arguments(data, control, dots, log)
    require_unambiguous_rows(control, data)
    drawn = assign_splits(control, data.y, stream, data.source_rows, log)
    control = replace(control, index=drawn.index, indexOut=drawn.indexOut)
    require_inner_holdout(dots.get("trControl"), control, data.source_rows)
    return control


def prepare_resampling(
    data: Dataset,
    control: SelectionControl,
    dots: Mapping[str, Any],
    stream: Stream,
    log: FitDiagnostics,
) -> tuple[SelectionControl, list[str]]:
    """Validate the model, and return `control` with its resamples, and the metric names."""
    if control.method == "LOOCV" and control.indexOut:
        if stream.emulation.reproduces_caret_bugs:
            control = replace(control, indexOut=None)
        else:
            log.record_deviation(LOOCV_INDEX_OUT)
    control = assign_outer_splits(data, control, dots, stream, log)
    return control, list(
        score_predictions(
            control.summaryFunction, draw_dummy_predictions(data.y, stream), "selection"
        )
    )


def draw_dummy_predictions(y: Outcome, stream: Stream) -> HeldOut:
    """Draw random predictions for a test call of the summary function, with caret's draws."""
    size = min(_DUMMY_ROW_COUNT, len(y))
    pred, obs = stream.sample_int(len(y), size), stream.sample_int(len(y), size)
    prob = stream.runif(size * y.n_classes).reshape(-1, size).T[None].copy() if y.levels else None
    return HeldOut(y.take(obs), y.values[pred][None], prob, obs)


@dataclass(frozen=True, eq=False)
class SubsetFit:
    """A `model` fitted to `training`, whose predictors are the `columns` of `all_predictors`."""

    model: Any
    columns: IntArray
    training: FitContext
    all_predictors: Predictors


def fit_subset(
    functions: Mapping[str, Any], full_context: FitContext, columns: IntArray, /, **flags: bool
) -> SubsetFit:
    training = replace(full_context, x=full_context.x.select(columns))
    model = call_fit(functions["fit"], training, **flags)
    return SubsetFit(model, columns, training, full_context.x)


def build_final_fit_context(
    data: Dataset, dots: Mapping[str, Any], log: FitDiagnostics
) -> FitContext:
    rows = np.arange(len(data.y))
    source_rows = take_source_rows(data.source_rows, rows)
    return FitContext(data.x, data.y, None, rows, dots, log=log, source_rows=source_rows)


@dataclass(frozen=True, eq=False)
class OuterLearner:
    """The base class of learners that run a whole selection on each resample's training rows."""

    name: str
    data: Dataset
    control: SelectionControl
    dots: Mapping[str, Any]
    grid: list[Candidate] = field(default_factory=lambda: [{}], kw_only=True)

    @property
    def keeps_probabilities(self) -> bool:
        return self.data.y.levels is not None

    @property
    def prints_fits(self) -> bool:
        """Whether the engine prints a line as each fit starts and ends."""
        return self.control.verbose

    def group_candidates(self) -> list[list[int]]:
        """Return the indices in `grid` that each fit predicts for."""
        return [[index] for index in range(len(self.grid))]

    def bind(self, resample: Resample, stream: Stream, log: FitDiagnostics) -> BoundLearner:
        raise NotImplementedError

    def build_fit_context(self, resample: Resample, log: FitDiagnostics) -> FitContext:
        data, rows = self.data, resample.training
        resample_table = Table(data.x.take_lazily(rows), data.y.take_lazily(rows))
        return FitContext(
            x=resample_table.x,
            y=resample_table.y,
            rows=rows,
            options=self.dots,
            grid=self.grid,
            class_probs=data.y.levels is not None,
            last=False,
            log=log,
            cut=(Table(data.x, data.y), resample_table),
            source_rows=take_source_rows(data.source_rows, rows),
        )


@dataclass(frozen=True, eq=False)
class SelectionLearner(OuterLearner):
    """Fits one subset of the columns for each candidate, and scores it after the last.

    Attributes:
        fit: Selects columns and fits them, for each candidate of `grid` in order.
        extract: Returns the ranking or selected names, after the held-out rows are predicted.
    """

    fit: Callable[[FitContext, Candidate], SubsetFit]
    extract: Callable[[SubsetFit], Any]

    def bind(self, resample: Resample, stream: Stream, log: FitDiagnostics) -> BoundLearner:
        return _BoundSelection(self, resample, log)


class _BoundSelection(BoundLearner):
    def __init__(self, learner: SelectionLearner, resample: Resample, log: FitDiagnostics) -> None:
        self._learner, self._resample = learner, resample
        self._training = learner.build_fit_context(resample, log)
        self._tests = [learner.data.x.take(rows) for rows in resample.tests]
        self._probabilities: dict[int, FloatArray | None] = {}

    def fit(self, candidate_indices: list[int]) -> SubsetFit:
        return self._learner.fit(self._training, self._learner.grid[candidate_indices[0]])

    def predict(self, fitted: Any, candidate_indices: list[int], test_index: int) -> ArrayLike:
        """Call ``pred``, and cache its probabilities for `predict_probabilities`."""
        x, functions = self._tests[test_index], self._learner.control.functions
        prediction = call_pred(
            functions["pred"], fitted.model, x.select(fitted.columns), self._training.y.levels
        )
        self._probabilities[test_index] = prediction.prob
        return [prediction.pred]

    def predict_probabilities(
        self, fitted: Any, candidate_indices: list[int], test_index: int
    ) -> ArrayLike:
        if (probabilities := self._probabilities[test_index]) is None:
            return np.full((1, len(self._tests[test_index]), self._training.y.n_classes), np.nan)
        return [probabilities]

    def extract(self, fitted: Any) -> Any:
        return self._learner.extract(fitted)

    def finalize(self, evaluation: Evaluation) -> None:
        """Raise if a fit failed, as each size depends on the previous one. Otherwise score them."""
        name, grid, control = self._learner.name, self._learner.grid, self._learner.control
        if evaluation.failures:
            index, cause = min(evaluation.failures.items())
            job = " with ".join(filter(None, [self._resample.name, format_candidate(grid[index])]))
            raise TrainingError(f"{name} failed on {job}: {cause}") from evaluation.error
        if control.method == "LOOCV":
            return
        smallest_first = np.arange(len(grid))[::-1]  # as caret scores them
        for held_out, scores in zip(evaluation.held_out, evaluation.scores, strict=True):
            predictions = _drop_missing_probabilities(held_out.select_candidates(smallest_first))
            ascending = score_predictions(control.summaryFunction, predictions, name)
            scores |= {metric: values[::-1] for metric, values in ascending.items()}


def open_selection_checkpoint(
    directory: StrPath | None, learner: OuterLearner, settings: Any
) -> Checkpoint | None:
    """Open `directory`, if given. `settings` are the arguments that `learner` has no field for."""
    if directory is None:
        return None
    control, dots = learner.control, dict(sorted(learner.dots.items()))
    if isinstance(dots.get("trControl"), TrainControl):
        dots["trControl"] = reset_display_options(dots["trControl"])
    scheme = replace(control, index=None, indexOut=None, seeds=None, verbose=False)
    arguments = [learner.name, reset_display_options(scheme), dots, learner.grid, settings]
    return open_checkpoint(directory, learner.data, arguments, control, get_current_stream())


def evaluate_selection(
    learner: OuterLearner,
    resamples: Sequence[Resample],
    log: FitDiagnostics,
    checkpoint: Checkpoint | None = None,
) -> tables.Evaluations:
    """Run `resamples`, and leave the current stream where R would after running them serially."""
    y, control, stream = learner.data.y, learner.control, get_current_stream()
    task = ResamplingTask(
        name=learner.name,
        learner=learner,
        y=y,
        weights=None,
        grid=learner.grid,
        fits=learner.group_candidates(),
        stream=stream,
        summary=None,
        class_probs=learner.keeps_probabilities,
        verbose=learner.prints_fits,
        job_unit="resample",
        needs_processes=needs_processes(learner.dots.get("method")),
    )
    results = evaluate(task, FullGrid(resamples), control.allowParallel, checkpoint)
    if resamples[-1].seeds is not None and (end := results[-1].end):
        stream.state[:] = end.state
    _drop_probabilities_if_all_missing(results)
    evaluations = {resample.name: each for resample, each in zip(resamples, results, strict=True)}
    absorb_inner_logs(evaluations, log)
    return evaluations


def _lacks_probabilities(held_out: HeldOut) -> bool:
    return held_out.prob is None or bool(np.isnan(held_out.prob).all())


def _drop_missing_probabilities(held_out: HeldOut) -> HeldOut:
    is_missing = len(held_out.obs) and _lacks_probabilities(held_out)
    return replace(held_out, prob=None) if is_missing else held_out


def _drop_probabilities_if_all_missing(evaluations: list[Evaluation]) -> None:
    if all(_lacks_probabilities(evaluation.held_out[0]) for evaluation in evaluations):
        for evaluation in evaluations:
            evaluation.held_out = [replace(held_out, prob=None) for held_out in evaluation.held_out]


def build_results_table(scores: Scores, metric_names: list[str]) -> pd.DataFrame:
    """Return the estimates, and their SDs if there are any."""
    columns = [*metric_names, *(f"{name}SD" for name in metric_names)]
    return pd.DataFrame({name: scores[name] for name in columns if name in scores})


def build_confusion_table(
    evaluations: tables.Evaluations,
    grid: list[Candidate],
    candidate_indices: Sequence[int],
    y: Outcome,
) -> pd.DataFrame | None:
    """Return the confusion counts, under the names that `rfe` and `sbf` give them."""
    if not 0 < y.n_classes <= tables.MAX_COUNTED_CLASSES:
        return None
    labels = tables.build_label_columns(evaluations, grid, candidate_indices)
    cells = tables.build_cell_table(
        labels, tables.count_resample_confusions(evaluations), candidate_indices
    )
    return cells.rename(columns=lambda name: f".{name}" if name.startswith("cell") else name)


def build_prediction_table(evaluations: tables.Evaluations, grid: list[Candidate]) -> pd.DataFrame:
    """Return every held-out prediction, with the columns in the order of `rfe` and `sbf`."""
    table = tables.build_prediction_table(evaluations, grid, range(len(grid)))
    return table[
        [
            *table.columns.drop(last_columns := ["obs", *grid[0], "Resample", "rowIndex"]),
            *last_columns,
        ]
    ]
