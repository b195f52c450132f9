"""Adaptive resampling: a scheduler that stops resampling the candidates that are clearly worse."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.engine.learner import ResamplingTask
from caretpy.engine.scheduler import Batch
from caretpy.methods.spec import Candidate, FitDiagnostics, Model
from caretpy.rcompat.factors import collation_key
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.memory import require_memory
from caretpy.runtime.messages import Argument, Message
from caretpy.tuning.elimination import drop_equivalent, run_bradley_terry_test, run_gls_test
from caretpy.tuning.objective import Objective

REPEATED_RESAMPLE = (
    "Each resample counted once; after its test fails, caret counts one in place of the next."
)
UNEMULATED_SUBMODELS = (
    "caret up to 7.0-1 completes a race by scoring eliminated submodels as the winner. That is not "
    "emulated: the winner's scores are its own, as in caret 7.1-0."
)


class Race:
    """Scores the whole grid on the first resamples, then tests and eliminates after each one.

    `original_grid` has the candidates as they were before being grouped into fits.

    Attributes:
        scored: The name and evaluation of each resample that counts. When emulating caret, one
            may be repeated.
    """

    def __init__(
        self,
        task: ResamplingTask,
        model: Model,
        original_grid: list[Candidate],
        resamples: list[Resample],
        settings: dict[str, Any],
        objective: Objective,
        log: FitDiagnostics,
    ) -> None:
        _check_grid(task.grid, settings["method"])
        self.scored: list[tuple[str, Evaluation]] = []
        self._task, self._model, self._resamples = task, model, resamples
        self._settings, self._objective, self._log = settings, objective, log
        self._index_by_key = {self._get_key(each): i for i, each in enumerate(task.grid)}
        self._tie_order = self._order_as_caret_scores(original_grid)
        merge_order = sort_as_merged(task.grid, self._tie_order, model.parameter_names)
        self._merge_ranks = {index: rank for rank, index in enumerate(merge_order)}
        self._scores = np.full((len(resamples), len(task.grid)), np.nan)
        self._repeat_counts = np.zeros(len(resamples), np.int64)
        self._batches = self._plan_batches()
        self._evaluations: Sequence[Evaluation] = ()

    def select_batch(self, evaluations: Sequence[Evaluation]) -> Batch | None:
        self._evaluations = evaluations
        return next(self._batches, None)

    def _plan_batches(self) -> Generator[Batch]:
        """caret seeds the fits before the first test and after the last, but not those between."""
        resamples, first_tested = self._resamples, self._settings["min"] - 1
        unseeded = [replace(resample, seeds=None) for resample in resamples]
        yield Batch(resamples[:first_tested], upcoming=unseeded[first_tested:])
        self._record(range(first_tested))
        if np.isnan(self._scores).all():
            return  # the search reports why
        active, fits, repeats_last = self._tie_order, None, False
        for index in range(first_tested, len(resamples)):
            if repeats_last:
                self.scored.append(self.scored[-1])
                self._repeat_counts[self._repeat_counts.nonzero()[0][-1]] += 1
            else:
                yield Batch([unseeded[index]], fits, unseeded[index + 1 :])
                self._record([index])
            survivors, fails_in_caret = self._select_survivors(active, index == first_tested + 1)
            repeats_last = fails_in_caret and self._task.stream.emulation.reproduces_caret_bugs
            if repeats_last:
                continue
            if fails_in_caret and index + 1 < len(resamples):
                self._log.record_deviation(REPEATED_RESAMPLE)
            self._print_progress(len(active) - len(survivors), len(survivors))
            active = survivors
            if len(active) == 1:
                yield from self._complete(active, index + 1)
                return
            fits = self._group_by_fit(active, is_sorted=index > first_tested)

    def _complete(self, winner: list[int], first_index: int) -> Generator[Batch]:
        if not (self._settings["complete"] and self._resamples[first_index:]):
            return
        if self._task.stream.emulation.is_caret_up_to("7.0-1") and len(self._task.fits[0]) > 1:
            self._log.warn(UNEMULATED_SUBMODELS)
        yield Batch(self._resamples[first_index:], [winner])
        self._record(range(first_index, len(self._resamples)))

    def _record(self, indices: Sequence[int]) -> None:
        """Record the latest evaluations, which are those of the resamples at `indices`."""
        for index, evaluation in zip(indices, self._evaluations[-len(indices) :], strict=True):
            self.scored.append((self._resamples[index].name, evaluation))
            scores = evaluation.scores[0].get(self._objective.metric, np.nan)
            self._scores[index, evaluation.candidate_indices] = scores
            self._repeat_counts[index] = 1

    def _select_survivors(
        self, active: list[int], drops_equivalent: bool
    ) -> tuple[list[int], bool]:
        """Return those of `active` that stay in the race, and whether caret's test fails."""
        maximize, alpha = self._objective.maximize, self._settings["alpha"]
        is_old_caret = self._task.stream.emulation.is_caret_up_to("7.0-1")
        is_scored = self._repeat_counts > 0
        gains: FloatArray = self._scores[is_scored] * (1 if maximize else -1)
        repeat_counts, columns = self._repeat_counts[is_scored], np.array(active)
        if drops_equivalent:
            columns = columns[drop_equivalent(gains[:, columns], is_old_caret)]
        if self._settings["method"] == "gls":
            verdict = run_gls_test(gains[:, columns], repeat_counts, alpha)
        elif repeat_counts.max() > 1:  # BradleyTerry2 rejects a repeated resample
            return active, True
        else:
            verdict = run_bradley_terry_test(gains[:, columns], alpha, maximize, is_old_caret)
        return columns[verdict.is_kept].tolist(), verdict.fails_in_caret

    def _group_by_fit(self, active: list[int], is_sorted: bool) -> list[list[int]]:
        """Return the fits of `active` in caret's order, which determines the draws of each."""
        grid, model = self._task.grid, self._model
        indices = sorted(active, key=self._merge_ranks.__getitem__) if is_sorted else active
        if model.loop is None:
            return [[index] for index in indices]
        groups = model.loop([grid[index] for index in indices])
        return [[self._index_by_key[self._get_key(each)] for each in group] for group in groups]

    def _order_as_caret_scores(self, original_grid: list[Candidate]) -> list[int]:
        """Return the order in which caret first scores the candidates. Earlier ones win ties."""
        if not self._model.lists_submodels_in_grid_order:
            return list(range(len(self._task.grid)))
        keys = dict.fromkeys(map(self._get_key, original_grid))
        ranks = {self._index_by_key.get(key): rank for rank, key in enumerate(keys)}
        return [
            index
            for fitted, *submodels in self._task.fits
            for index in (fitted, *sorted(submodels, key=lambda each: ranks.get(each, len(ranks))))
        ]

    def _get_key(self, candidate: Candidate) -> str:
        return repr([candidate[name] for name in self._model.parameter_names])

    def _print_progress(self, eliminated_count: int, remaining_count: int) -> None:
        if self._task.verbose:
            eliminated = f"o {eliminated_count or 'no models'} eliminated;"
            print(eliminated, remaining_count, "remain" + "s" * (remaining_count == 1), flush=True)


def _check_grid(grid: list[Candidate], test_name: str) -> None:
    if len(grid) < 2:
        raise ValueError(
            Message(
                t"Adaptive resampling compares candidates, but the grid has only one. Give a "
                t"larger {Argument('tuneGrid')} or {Argument('tuneLength')}, or resample with "
                t"another method."
            )
        )
    if test_name == "BT":
        require_memory(
            8 * 8 * len(grid) ** 2,
            f"The Bradley-Terry comparisons of {len(grid):,} candidates",
            'Use a smaller grid, or adaptive={"method": "gls"}.',
        )


def sort_as_merged(grid: list[Candidate], indices: list[int], names: list[str]) -> list[int]:
    """Sort `indices` as R's ``merge`` by the parameters `names` does: as text, unless by one."""
    if len(names) == 1 and all(isinstance(grid[i][names[0]], int | float) for i in indices):
        return sorted(indices, key=lambda index: grid[index][names[0]])
    return sorted(indices, key=lambda i: [collation_key(as_text(grid[i][name])) for name in names])
