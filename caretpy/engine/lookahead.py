"""Results computed ahead of a sequential scheduler, so that it keeps every worker busy."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from caretpy.engine.evaluation import Evaluation, select_candidates
from caretpy.engine.jobs import Job
from caretpy.rcompat.stream import Stream


@dataclass(eq=False)
class Lookahead:
    """Evaluations of upcoming resamples without seeds, made on the assumption that no fit draws.

    Attributes:
        is_enabled: Whether the assumption has held so far.
    """

    is_enabled: bool = True
    _results: dict[str, tuple[Job, Evaluation]] = field(default_factory=dict)

    def store(self, jobs: Sequence[Job], evaluations: Sequence[Evaluation], start: Stream) -> None:
        """Keep `evaluations`, each run on a copy of `start`, up to the first that drew from it."""
        self._results.clear()
        for job, evaluation in zip(jobs, evaluations, strict=True):
            if not (evaluation.end and evaluation.end.matches(start)):
                self.is_enabled = False
                return
            self._results[job.resample.name] = job, evaluation

    def pop(self, job: Job, stream: Stream) -> Evaluation | None:
        """Return the result that `job` would have on `stream`, if a stored one contains it."""
        if job.resample.name not in self._results:
            return None
        stored_job, stored = self._results.pop(job.resample.name)
        fits, stored_fits = ({*map(tuple, each.fits.values())} for each in (job, stored_job))
        if not (fits <= stored_fits and stored.end and stored.end.matches(stream)):
            return None
        if fits != stored_fits:
            if stored.failures or stored.log.warnings or stored.log.differences:
                return None  # they may concern a fit that `job` lacks
            stored = select_candidates(stored, job.list_candidate_indices())
        stored.start = stored.end = stream.copy()
        return stored
