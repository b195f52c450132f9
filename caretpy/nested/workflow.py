"""A workflow is a dataset with a tuning call. The engine treats each workflow as a candidate."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.engine.learner import BoundLearner
from caretpy.inputs.tables import Predictors
from caretpy.methods.enclosing import enclose_calls, take_source_rows
from caretpy.methods.spec import Candidate, FitDiagnostics
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.tuning.dataset import Dataset, check_trainable, read_dataset
from caretpy.tuning.pipeline import validate_output_shape
from caretpy.tuning.result import Train
from caretpy.tuning.row_subsetting import subset_call_rows
from caretpy.tuning.training import train_on_dataset
from caretpy.tuning.validation import TrainArguments


@dataclass(frozen=True, eq=False)
class InnerTuningResult:
    """The result of tuning on one outer training set.

    Attributes:
        score: The inner resampling estimate of the metric for `bestTune`.
        variables: The predictors that a selector chose.
        fit: The complete fit, which is retained for the final model only.
    """

    bestTune: Candidate
    results: pd.DataFrame | None
    score: float
    importance: pd.Series | None = None
    variables: list[Any] | None = None
    fit: Any = None


@dataclass(frozen=True, eq=False)
class Workflow:
    """A dataset, and a call of `train` or (if `call.method` is a function) of a selector.

    `permutation` pairs outcome ``i`` with the predictors of row ``permutation[i]``. This is
    y-scrambling that leaves the folds unchanged.
    """

    data: Dataset
    call: TrainArguments
    permutation: IntArray | None = None

    @property
    def is_selector(self) -> bool:
        return callable(self.call.method) and not hasattr(self.call.method, "get_params")

    def fit(self, rows: IntArray, stream: Stream, log: FitDiagnostics) -> Any:
        """Tune on `rows` only, refitting a formula's terms such as ``poly`` and ``scale``."""
        data = self.data
        weights = None if data.weights is None else data.weights[rows]
        if data.design is not None:
            subset = read_dataset(
                data.design.formula,
                data=self._take_frame(rows),
                weights=weights,
                keep_unused=True,
                contrasts=data.design.coding.contrasts,
            )
        else:
            x, y = self._take_predictors(rows), data.y.take(rows).drop_absent_classes()
            check_trainable(x, y)
            subset = Dataset(x, y, weights, data.index[rows], logicals=data.logicals)
        subset = replace(subset, source_rows=take_source_rows(data.source_rows, rows))
        if self.is_selector:
            with enclose_calls(log, subset.source_rows, subset.index):
                return self.call.method(
                    subset.x.to_frame(subset.index), subset.y.to_series(subset.index)
                )
        return train_on_dataset(subset, subset_call_rows(self.call, rows, data.y), stream, log)

    def predict(
        self, fit: Any, rows: IntArray, prediction_type: str, stream: Stream
    ) -> NDArray[Any]:
        """Return class codes or numbers; for ``"prob"``, a column for each outcome level."""
        levels = self.data.y.levels
        if self.is_selector:
            predictions = fit.predict(self._take_predictors(rows).to_frame(), type=prediction_type)
        else:
            newdata = (
                self._take_predictors(rows) if self.data.design is None else self._take_frame(rows)
            )
            predictions = fit.predict_with(stream, newdata, prediction_type)
        if levels is None:
            return np.asarray(predictions, float)
        if prediction_type == "prob":
            return predictions.reindex(columns=list(levels.labels), fill_value=0).to_numpy(float)
        labels = predictions["pred"] if isinstance(predictions, pd.DataFrame) else predictions
        return levels.encode(labels)[0]

    def _take_predictors(self, rows: IntArray) -> Predictors:
        return self.data.x.take(rows if self.permutation is None else self.permutation[rows])

    def _take_frame(self, rows: IntArray) -> pd.DataFrame:
        frame, frame_rows, design = self.data.frame, self.data.rows, self.data.design
        assert frame is not None
        assert frame_rows is not None
        assert design is not None
        subset = frame.iloc[frame_rows[rows]]
        if self.permutation is None:
            return subset
        permuted = frame.iloc[frame_rows[self.permutation[rows]]]
        return permuted.assign(**{design.outcome: subset[design.outcome].array})


@dataclass(frozen=True, eq=False)
class WorkflowLearner:
    """The learner of a nested run. Each candidate is one of `workflows`.

    `starts` repeats an earlier run on one stream: it has the stream before each resample.
    """

    workflows: Sequence[Workflow]
    starts: Mapping[str, Stream] | None = None

    def bind(self, resample: Resample, stream: Stream, log: FitDiagnostics) -> BoundLearner:
        if self.starts:
            stream.state[:] = self.starts[resample.name].state
        return _BoundWorkflows(self.workflows, resample, stream, log)


@dataclass(frozen=True, eq=False)
class _BoundWorkflows(BoundLearner):
    """A fitted value is a workflow with its fit to the resample's training rows."""

    workflows: Sequence[Workflow]
    resample: Resample
    stream: Stream
    log: FitDiagnostics

    def fit(self, candidate_indices: list[int]) -> tuple[Workflow, Any]:
        workflow = self.workflows[candidate_indices[0]]
        return workflow, workflow.fit(self.resample.training, self.stream, self.log)

    def predict(self, fitted: Any, candidate_indices: list[int], test_index: int) -> ArrayLike:
        (workflow, fit), rows = fitted, self.resample.tests[test_index]
        predictions = workflow.predict(fit, rows, "raw", self.stream)
        return validate_output_shape(predictions, rows.shape, "predict")[None]

    def predict_probabilities(
        self, fitted: Any, candidate_indices: list[int], test_index: int
    ) -> ArrayLike:
        (workflow, fit), rows = fitted, self.resample.tests[test_index]
        shape = len(rows), workflow.data.y.n_classes
        if isinstance(fit, Train) and fit.modelInfo.prob is None:
            return np.full((1, *shape), np.nan)
        probabilities = workflow.predict(fit, rows, "prob", self.stream)
        return validate_output_shape(probabilities, shape, "prob")[None]

    def extract(self, fitted: Any) -> InnerTuningResult:
        """Return the fields that the result tables need, so that the fit can be freed."""
        workflow, fit = fitted
        # A user's function may return an object of any class, with any of these fields.
        best_tune, results = dict(getattr(fit, "bestTune", {})), getattr(fit, "results", None)
        variables = getattr(fit, "optVariables", None)
        score = _find_best_score(results, best_tune, getattr(fit, "metric", None))
        importance = None
        if isinstance(fit, Train) and fit.modelInfo.varImp and workflow.permutation is None:
            with suppress(RuntimeError, ValueError):  # some models need an argument to have one
                importance = fit.modelInfo.varImp(fit.finalModel).mean(axis=1)
        final_fit = fit if self.resample.is_final else None
        return InnerTuningResult(best_tune, results, score, importance, variables, final_fit)

    def explain_missing_predictions(self) -> str:
        return "the tuned model returned missing values, as it does for incomplete predictors"

    def finalize(self, evaluation: Evaluation) -> None:
        if self.resample.is_final and evaluation.error:
            raise evaluation.error


def _find_best_score(
    results: pd.DataFrame | None, best_tune: Candidate, metric: str | None
) -> float:
    """Return `metric` in the row of `results` that matches `best_tune`, or NaN if none does."""
    if results is None or metric not in results:
        return np.nan
    parameter_names = [name for name in best_tune if name in results]
    for score, *values in zip(
        *(results[name].tolist() for name in (metric, *parameter_names)), strict=True
    ):
        if repr(values) == repr([best_tune[name] for name in parameter_names]):
            return score
    return np.nan
