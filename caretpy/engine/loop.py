"""The one resampling loop. Its unit of work is a resample with its whole grid."""

import heapq
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import batched, takewhile
from operator import itemgetter
from typing import Any

import numpy as np

from caretpy.engine.checkpoint import Checkpoint
from caretpy.engine.evaluation import Evaluation, Resample, merge_evaluations
from caretpy.engine.jobs import Job, run_job
from caretpy.engine.learner import ResamplingTask
from caretpy.engine.lookahead import Lookahead
from caretpy.engine.scheduler import Batch, Scheduler
from caretpy.engine.workers import run_in_caller, run_jobs, show_progress
from caretpy.rcompat.stream import Stream
from caretpy.runtime.backend import get_worker_count
from caretpy.runtime.memory import require_memory

type _Jobs = dict[int, Job]
"""By job number, which does not depend on the number of workers."""


def evaluate(
    task: ResamplingTask,
    scheduler: Scheduler,
    allow_parallel: bool = True,
    checkpoint: Checkpoint | None = None,
) -> list[Evaluation]:
    """Fit, predict and score what `scheduler` selects. Return an evaluation for each job, in order.

    A job is a resample, unless `task.job_unit` is "fit". Resamples without seeds leave
    `task.stream` where running them one by one would. If they follow a batch with seeds, they
    continue from the generator state after its last fit.
    """
    batch = scheduler.select_batch([])
    if batch is None:
        return []
    label, worker_count = None if task.verbose else task.name, get_worker_count(allow_parallel)
    if not batch.upcoming:
        return list(_Driver(task, worker_count, checkpoint, label).run_batches(scheduler, batch))
    results = _Driver(task, worker_count, checkpoint, None).run_batches(scheduler, batch)
    return list(show_progress(results, len(batch.resamples) + len(batch.upcoming), label))


def _plan_jobs(
    task: ResamplingTask, batch: Batch, resamples: Sequence[Resample], may_reorder: bool
) -> list[Job]:
    """Return the jobs of `batch`'s fits on `resamples`. Reordered fits share the most work."""
    groups = task.fits if batch.fits is None else batch.fits
    if not (groups and resamples):
        raise ValueError("A scheduler's `Batch` needs a resample and a candidate. None stops it.")
    fits = dict(enumerate(groups))
    if may_reorder and task.fit_order:
        ranks = {index: rank for rank, fit in enumerate(task.fit_order) for index in task.fits[fit]}
        fits = dict(sorted(fits.items(), key=lambda fit: ranks[fit[1][0]]))
    if batch.fits is not None:
        indices = sorted(index for group in groups for index in group)
        resamples = [replace(resample, candidate_indices=indices) for resample in resamples]
    parts = [{index: fits[index]} for index in fits] if task.job_unit == "fit" else [fits]
    return [Job(resample, part) for resample in resamples for part in parts]


def _check_prediction_memory(task: ResamplingTask, batch: Batch) -> None:
    resamples = *batch.resamples, *batch.upcoming[:1]
    row_count = sum(len(test) for resample in resamples for test in resample.tests)
    candidate_count = sum(map(len, batch.fits or task.fits))
    class_count = task.y.n_classes if task.class_probs else 0
    require_prediction_memory(candidate_count, row_count, class_count)


def require_prediction_memory(candidate_count: int, row_count: int, class_count: int) -> None:
    """Raise `TooLargeError` unless the predictions, with `class_count` probabilities, fit."""
    width = 1 + class_count
    require_memory(
        8 * candidate_count * row_count * width,
        f"The predictions of {candidate_count:,} candidates for {row_count:,} held-out rows",
        "Use a smaller grid or fewer resamples" + (", or no `classProbs`." if width > 1 else "."),
    )


@dataclass(frozen=True, eq=False)
class _Driver:
    task: ResamplingTask
    worker_count: int
    checkpoint: Checkpoint | None
    progress_label: str | None
    broadcasts: dict[Any, Any] = field(default_factory=dict)

    def run_batches(self, scheduler: Scheduler, batch: Batch | None) -> Iterator[Evaluation]:
        """Yield the evaluations of `batch`, and of those that `scheduler` selects after it."""
        task, evaluations = self.task, list[Evaluation]()
        lookahead, follows_seeded = Lookahead(not task.verbose and task.job_unit != "fit"), False
        while batch is not None:
            _check_prediction_memory(task, batch)
            is_seeded = all(resample.seeds is not None for resample in batch.resamples)
            planned = _plan_jobs(task, batch, batch.resamples, is_seeded)
            jobs = dict(enumerate(planned, len(evaluations)))
            if follows_seeded and not is_seeded and (end := evaluations[-1].end):
                self._restore_stream(end)
                lookahead.is_enabled &= end.is_fresh
            results: Iterable[Evaluation]
            if is_seeded:
                results = self._run_seeded(jobs)
            elif len(jobs) == 1 and (batch.upcoming or evaluations):
                results = [self._run_step(len(evaluations), planned[0], batch, lookahead)]
            else:
                results = self._run_unseeded(jobs)
            for evaluation in results:
                evaluations.append(evaluation)
                yield evaluation
            batch, follows_seeded = scheduler.select_batch(evaluations), is_seeded

    def _restore_stream(self, state: Stream) -> None:
        self.task.stream.state[:], self.task.stream.seed = state.state, state.seed

    def _run_in_parallel[Work](
        self, function: Callable[[ResamplingTask, Work], Evaluation], jobs: Sequence[Work]
    ) -> Generator[Evaluation]:
        task, options = self.task, (self.progress_label, self.task.needs_processes, self.broadcasts)
        return run_jobs(function, task, jobs, self.worker_count, *options)

    def _run_on_copies(self, jobs: Sequence[Job]) -> Generator[Evaluation]:
        """Run each job on its own copy of the stream. A worker's task may hold an earlier state."""
        copies = [(job, self.task.stream.copy()) for job in jobs]
        return self._run_in_parallel(_run_on_stream, copies)

    def _run_seeded(self, jobs: _Jobs) -> Iterator[Evaluation]:
        """Run independent jobs in parallel, except those that the checkpoint holds."""
        stored = {n: result for n, job in jobs.items() if (result := self._read(n, job))}
        pending = {number: job for number, job in jobs.items() if number not in stored}
        with closing(self._run_pending(pending)) as computed:
            for _, evaluation in heapq.merge(stored.items(), computed, key=itemgetter(0)):
                yield evaluation

    def _run_pending(self, jobs: _Jobs) -> Generator[tuple[int, Evaluation]]:
        if not jobs:
            return
        part_count = self._count_parts(list(jobs.values()))
        parts = [part for job in jobs.values() for part in _split_job(job, part_count)]
        with closing(self._run_in_parallel(run_job, parts)) as run:
            for number, group in zip(jobs, batched(run, part_count, strict=True), strict=True):
                merged = merge_evaluations(group)
                self._write(number, jobs[number], merged)
                yield number, merged

    def _count_parts(self, jobs: Sequence[Job]) -> int:
        """With fewer resamples than workers, each resample's fits are divided among them."""
        if self.task.job_unit != "auto":
            return 1
        return min(-(-self.worker_count // len(jobs)), len(jobs[0].fits))

    def _run_step(self, number: int, job: Job, batch: Batch, lookahead: Lookahead) -> Evaluation:
        """Run one job without seeds. While no fit draws, idle workers run the upcoming ones."""
        stream = self.task.stream
        evaluation = lookahead.pop(job, stream)
        if evaluation is None and lookahead.is_enabled and not self._read(number, job):
            resamples = job.resample, *batch.upcoming[: self.worker_count - 1]
            jobs = _plan_jobs(self.task, batch, resamples, may_reorder=True)
            lookahead.store(jobs, list(self._run_on_copies(jobs)), stream)
            evaluation = lookahead.pop(job, stream)
        if evaluation is None:
            (evaluation,) = self._run_in_order([(number, job)], None)
        else:
            self._write(number, job, evaluation)
        return evaluation

    def _run_unseeded(self, jobs: _Jobs) -> list[Evaluation]:
        """Run jobs that draw from one shared stream, in order.

        If the first takes no draws, the others run speculatively in parallel, and are kept up to
        the first that does draw.
        """
        numbered, stream = list(jobs.items()), self.task.stream
        start = stream.copy()
        results = list(self._run_in_order(numbered[:1], None))
        if self.worker_count > 1 and stream.matches(start) and not self.task.verbose:
            results += self._run_speculatively(dict(numbered[1:]))
        remaining = numbered[len(results) :]
        results += self._run_in_order(remaining, self.progress_label)
        return results

    def _run_in_order(
        self, numbered_jobs: list[tuple[int, Job]], progress_label: str | None
    ) -> Iterator[Evaluation]:
        if self.worker_count == 1:
            return run_jobs(_Driver._run_serially, self, numbered_jobs, 1, progress_label)
        return run_in_caller(self._run_serially, numbered_jobs, progress_label)

    def _run_serially(self, numbered_job: tuple[int, Job]) -> Evaluation:
        (number, job), stream = numbered_job, self.task.stream
        if stored := self._read(number, job):
            if stored.end and job.resample.seeds is None:
                self._restore_stream(stored.end)
            return stored
        start = stream.copy()
        evaluation = run_job(self.task, job)
        evaluation.start = start
        self._write(number, job, evaluation)
        return evaluation

    def _run_speculatively(self, jobs: _Jobs) -> Iterator[Evaluation]:
        start = self.task.stream.copy()
        stored = {number: self._read(number, job) for number, job in jobs.items()}
        pending = [job for number, job in jobs.items() if not stored[number]]
        run = self._run_on_copies(pending)
        with closing(run):
            results = (stored[number] or next(run) for number in jobs)
            valid = takewhile(lambda result: result.end and result.end.matches(start), results)
            for evaluation, number in zip(valid, jobs, strict=False):
                if not stored[number]:
                    evaluation.start = start
                    self._write(number, jobs[number], evaluation)
                yield evaluation

    def _read(self, number: int, job: Job) -> Evaluation | None:
        """Return the stored result of `job`, if it has the same candidates and generator state."""
        if self.checkpoint is None or job.resample.is_final:
            return None
        stored = self.checkpoint.read(number)
        if stored is None or stored.candidate_indices != job.list_candidate_indices():
            return None
        if job.resample.seeds is None and not (
            stored.start and stored.start.matches(self.task.stream)
        ):
            return None
        return stored

    def _write(self, number: int, job: Job, evaluation: Evaluation) -> None:
        if self.checkpoint is not None and not job.resample.is_final:
            self.checkpoint.write(number, evaluation)


def _split_job(job: Job, part_count: int) -> list[Job]:
    if part_count == 1:
        return [job]
    parts = np.array_split(list(job.fits), part_count)
    return [Job(job.resample, {i: job.fits[i] for i in part.tolist()}) for part in parts]


def _run_on_stream(task: ResamplingTask, work: tuple[Job, Stream]) -> Evaluation:
    job, stream = work
    return run_job(replace(task, stream=stream), job)
