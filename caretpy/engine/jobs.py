"""Running one job: fitting, predicting and scoring some candidates on one resample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.engine.learner import ResamplingTask
from caretpy.methods.spec import Candidate
from caretpy.metrics.scoring import HeldOut, Summary, score_predictions
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.session import activate_stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.messages import Message

type _Rows = slice | list[int]


@dataclass(frozen=True, eq=False)
class Job:
    """Fits of one resample. `fits` maps each index to its candidates, the fitted one first."""

    resample: Resample
    fits: dict[int, list[int]]

    def list_candidate_indices(self) -> list[int]:
        return sorted(index for indices in self.fits.values() for index in indices)


def run_job(task: ResamplingTask, job: Job) -> Evaluation:
    """Evaluate `job`, on any worker. Without seeds it advances `task.stream`."""
    return _JobRunner(task, job).run()


class _JobRunner:
    def __init__(self, task: ResamplingTask, job: Job) -> None:
        self._task, self._job, self._resample = task, job, job.resample
        self._stream = task.stream if job.resample.seeds is None else task.stream.copy()
        indices = job.list_candidate_indices()
        self._row_by_candidate = {index: row for row, index in enumerate(indices)}
        held_out = [self._allocate_held_out(rows) for rows in job.resample.tests]
        self._result = Evaluation(indices, held_out, [{} for _ in held_out])
        self._learner = task.learner.bind(job.resample, self._stream, self._result.log)
        tests = [(index, part) for index, part in enumerate(held_out) if part.pred.size]
        # caret predicts the first set before the others, which matters for random tie-breaking.
        self._test_groups = [tests[:1], tests[1:]] if tests and tests[0][0] == 0 else [tests]

    def run(self) -> Evaluation:
        result, last_fit_index = self._result, max(self._job.fits)
        with activate_stream(self._stream):
            for fit_index, candidate_indices in self._job.fits.items():
                raise_if_cancelled()
                self._run_fit(fit_index, candidate_indices)
                if fit_index == last_fit_index and self._resample.seeds is not None:
                    result.end = self._stream.copy()
            if isinstance(summary := self._task.summary, Summary):
                result.scores = [summary.compute_scores(part) for part in result.held_out]
            self._warn_of_missing_predictions()
            self._learner.finalize(result)
        result.end = result.end or self._stream
        return result

    def _allocate_held_out(self, rows: IntArray) -> HeldOut:
        y, weights = self._task.y, self._task.weights
        shape = len(self._row_by_candidate), len(rows)
        return HeldOut(
            obs=y.take(rows),
            pred=np.full(shape, MISSING if y.levels else np.nan),
            prob=np.full((*shape, y.n_classes), np.nan) if self._task.class_probs else None,
            rows=rows,
            weights=None if weights is None else weights[rows],
            exact=self._task.is_exact,
        )

    def _run_fit(self, fit_index: int, candidate_indices: list[int]) -> None:
        """If the fit fails, its candidates keep missing predictions."""
        result, rows = self._result, self._find_rows(candidate_indices)
        if self._resample.seeds is not None:
            self._stream.reseed(self._resample.seeds[fit_index])
        self._print_progress("+", candidate_indices[0])
        try:
            fitted = self._learner.fit(candidate_indices)
            self._predict(fitted, candidate_indices, rows)
            if (extract := self._learner.extract(fitted)) is not None:
                result.extracts[candidate_indices[0]] = extract
        except MemoryError:
            raise
        except Exception as error:
            result.error = result.error or error
            result.failures |= dict.fromkeys(
                candidate_indices, Message(t"{type(error).__name__}: {error}")
            )
            for held_out in result.held_out:
                held_out.pred[rows] = MISSING if held_out.obs.levels else np.nan
        else:
            self._score_with_user_function(rows)
        self._print_progress("-", candidate_indices[0])

    def _find_rows(self, candidate_indices: list[int]) -> _Rows:
        """Return a slice if possible, as it is the faster index."""
        rows = [self._row_by_candidate[index] for index in candidate_indices]
        first, end = rows[0], rows[0] + len(rows)
        return slice(first, end) if rows == list(range(first, end)) else rows

    def _predict(self, fitted: Any, indices: list[int], rows: _Rows) -> None:
        learner = self._learner
        for tests in self._test_groups:
            for test_index, held_out in tests:
                held_out.pred[rows] = learner.predict(fitted, indices, test_index)
            for test_index, held_out in tests:
                if held_out.prob is not None:
                    held_out.prob[rows] = learner.predict_probabilities(fitted, indices, test_index)

    def _score_with_user_function(self, rows: _Rows) -> None:
        """Call a user's summary right after its fit, as caret does: it may draw random numbers."""
        summary, candidate_count = self._task.summary, len(self._row_by_candidate)
        if summary is None or isinstance(summary, Summary):
            return
        for held_out, scores in zip(self._result.held_out, self._result.scores, strict=True):
            fit_scores = score_predictions(
                summary, held_out.select_candidates(rows), self._task.name
            )
            for name, values in fit_scores.items():
                scores.setdefault(name, np.full(candidate_count, np.nan))[rows] = values

    def _warn_of_missing_predictions(self) -> None:
        result = self._result
        if not result.held_out:
            return
        pred = result.held_out[0].pred
        is_missing = pred == MISSING if self._task.y.levels else np.isnan(pred)
        if result.failures:
            is_missing[[self._row_by_candidate[index] for index in result.failures]] = False
        if np.count_nonzero(is_missing):
            result.log.warn(
                "Some held-out rows got no prediction, so the scores do not cover them: "
                f"{self._learner.explain_missing_predictions()}."
            )

    def _print_progress(self, sign: str, candidate_index: int) -> None:
        if self._task.verbose:
            settings = format_candidate(self._task.grid[candidate_index])
            print(f"{sign} {self._resample.name}: {settings} \n", end="", flush=True)


def format_candidate(candidate: Candidate) -> str:
    return ", ".join(f"{name}={as_text(value, digits=4)}" for name, value in candidate.items())
