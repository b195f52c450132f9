"""A nested run's checkpoint, which may also hold folds of formats 1 and 2."""

import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

import caretpy
from caretpy.engine.checkpoint import Checkpoint, StrPath, list_mismatches, load_or_none
from caretpy.engine.evaluation import Evaluation
from caretpy.nested.checkpoint_keys import NestedRun
from caretpy.nested.legacy_folds import LegacyFolds


class NestedCheckpoint(Checkpoint):
    def __init__(self, directory: StrPath, run: NestedRun) -> None:
        self._run = run
        super().__init__(directory, run.compute_key)

    def _read_legacy_jobs(self, header: dict[str, Any]) -> dict[int, Evaluation]:
        """Return the reusable jobs of format 1 or 2, and warn about those to be recomputed."""
        run = self._run
        folds = LegacyFolds(run)
        mismatches = list_mismatches(header, run.compute_legacy_key(header["version"]))
        mismatch_cause = folds.explain_mismatches(mismatches) if mismatches else None
        if mismatches and not mismatch_cause:
            if self._has_current_header:
                return {}
            raise self._build_mismatch_error(
                mismatches,
                " It is from caretpy 0.1.2 or earlier: if the call is the same, a bug fix has "
                "changed its data or resamples (see the changelog), so its folds cannot be reused.",
            )
        reusable_jobs, cause_counts = {}, Counter[str]()
        for job in folds.list_jobs():
            evaluation = load_or_none(self.directory / f"job-{job:06}.zip")
            if not isinstance(evaluation, Evaluation) or self._read_current_job(job):
                continue
            with suppress(AttributeError, LookupError):  # a job of another shape is recomputed
                if cause := mismatch_cause or folds.find_correction(job, evaluation):
                    cause_counts[cause] += 1
                else:
                    reusable_jobs[job] = folds.rescore(evaluation)
        if stale_count := cause_counts.total():
            warnings.warn(
                f"{stale_count} of {stale_count + len(reusable_jobs)} folds from caretpy 0.1.2 or "
                f"earlier in {self.directory} are recomputed, as their results may differ now: "
                f"{'; '.join(cause_counts)}. Their files are kept.",
                skip_file_prefixes=tuple(caretpy.__path__),
            )
        if any(map(folds.has_user_code, reusable_jobs)):
            warnings.warn(
                f"Folds from caretpy 0.1.2 or earlier in {self.directory} are reused, but that "
                "format does not record the globals that your functions read. If one has changed "
                "since, the result is wrong: use a new directory.",
                skip_file_prefixes=tuple(caretpy.__path__),
            )
        return reusable_jobs
