"""Resampling every candidate, and selecting the best."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from caretpy.engine.aggregation import aggregate_scores
from caretpy.engine.checkpoint import Checkpoint
from caretpy.engine.evaluation import Evaluation
from caretpy.engine.jobs import format_candidate
from caretpy.engine.learner import ResamplingTask
from caretpy.engine.loop import evaluate
from caretpy.engine.scheduler import FullGrid
from caretpy.engine.tables import Evaluations, build_parameter_columns
from caretpy.engine.undefined_scores import warn_of_undefined_scores
from caretpy.inputs.grids import BestTune
from caretpy.inputs.tables import build_frame
from caretpy.methods.custom import order_by_complexity
from caretpy.methods.spec import (
    Candidate,
    FitDiagnostics,
    Model,
    OrderByFirstColumn,
    OrderByTable,
    order_text_values,
)
from caretpy.runtime.messages import Argument, Message
from caretpy.tuning.candidates import sort_candidate_indices
from caretpy.tuning.control import TrainControl
from caretpy.tuning.details import build_detail_tables
from caretpy.tuning.objective import Objective
from caretpy.tuning.race import Race, sort_as_merged
from caretpy.tuning.race_settings import require_resamples_to_race
from caretpy.tuning.seeds import plan_resamples
from caretpy.tuning.selection_rules import apply_selection_rule, oneSE, tolerance

FAILED_CANDIDATE = (
    "caret would have chosen a candidate that failed on more resamples than others did."
)
NEGATIVE_TOLERANCE = (
    "The tolerance rule used the size of a negative best score; caret accepts every candidate."
)
ONE_SE_COUNT = (
    "The one SE rule counted the resamples that were scored; caret counts those never run too."
)
RESAMPLE_COUNT = ".B"


class TrainingError(RuntimeError):
    """A model could not be fitted or scored. The underlying error is the ``__cause__``."""


@dataclass(frozen=True, eq=False)
class SearchResult:
    """The tuning results, under `Train`'s field names. `resample` and `resampledCM` are lazy."""

    results: pd.DataFrame
    bestTune: Candidate
    resample: pd.DataFrame | None = None
    resampledCM: pd.DataFrame | None = None
    pred: pd.DataFrame | None = None
    failures: pd.DataFrame | None = None


def select_only_candidate(task: ResamplingTask, model: Model, objective: Objective) -> SearchResult:
    """Select the grid's only candidate without resampling, for ``method="none"``."""
    columns = {name: np.empty(0) for name in objective.names}
    empty = pd.DataFrame(columns | build_parameter_columns(task.grid, slice(0)))
    candidate, names = task.grid[0], model.parameter_names
    return SearchResult(empty, BestTune({name: candidate[name] for name in names}))


def run_search(
    task: ResamplingTask,
    model: Model,
    original_grid: list[Candidate],
    control: TrainControl,
    objective: Objective,
    log: FitDiagnostics,
    checkpoint: Checkpoint | None,
    sorts_text: bool = False,
) -> SearchResult:
    """Resample every candidate, tabulate the results and select the best.

    `original_grid` has the candidates as they were before being grouped into fits. `sorts_text`
    orders text parameters alphabetically, as a random search always does.
    """
    grid = task.grid
    resamples = plan_resamples(control, len(task.y), len(task.fits))
    if control.is_adaptive:
        require_resamples_to_race(control.adaptive, len(resamples))
        race = Race(task, model, original_grid, resamples, control.adaptive, objective, log)
        evaluate(task, race, control.allowParallel, checkpoint)
        scored = race.scored
    else:
        results = evaluate(task, FullGrid(resamples), control.allowParallel, checkpoint)
        scored = list(zip((resample.name for resample in resamples), results, strict=True))
    evaluations, evaluation_list = dict(scored), [evaluation for _, evaluation in scored]
    for evaluation in evaluation_list:
        log.merge(evaluation.log)
    failures = _report_failures(grid, evaluations, log)
    if control.method == "boot632" and control.seeds is None:
        task.stream.sample_int(len(task.y))  # old caret shuffled y to name the scores
    scores = aggregate_scores(control, evaluation_list, objective.names, model.method)
    if control.scores_each_resample:
        warn_of_undefined_scores(evaluations, objective.names, log)

    search = "random" if sorts_text else control.search
    order = sort_candidate_indices(grid, model.parameter_names, search)
    order = _drop_duplicate_candidates(grid, order)
    parameters = build_parameter_columns(grid, slice(None))
    if control.method == "LOOCV":
        parameters = {name: parameters[name] for name in model.parameter_names}
    columns = scores | parameters if control.method == "oob" else parameters | scores
    selection_order = order
    if control.is_adaptive:
        columns[RESAMPLE_COUNT] = _count_resamples(evaluation_list)
        selection_order = sort_as_merged(grid, order, list(grid[0]))
    if isinstance(model.sort, OrderByTable):
        table = model.sort(_build_unsorted_table(grid, control, columns, selection_order))
        selection_order = table.index.tolist()
        order = table.sort_values(model.parameter_names, kind="stable").index.tolist()
        factors = table.select_dtypes("category").reindex(range(len(grid)))
        columns |= {name: column.array for name, column in factors.items()}
    best_index = _select_best_candidate(
        task, model, control, objective, evaluations, columns, selection_order, log
    )

    scored = scored[control.fits_all_rows :]
    return SearchResult(
        results=build_frame(_take_rows(columns, order)),
        bestTune=BestTune({name: grid[best_index][name] for name in model.parameter_names}),
        failures=failures,
        **build_detail_tables(task, control, objective, scored, order, best_index),
    )


def _count_resamples(evaluations: list[Evaluation]) -> np.ndarray:
    return np.bincount(np.concatenate([each.candidate_indices for each in evaluations]))


def _take_rows(columns: dict[str, np.ndarray], indices: list[int]) -> dict[str, np.ndarray]:
    rows = np.array(indices, np.int64)
    return {name: values[rows] for name, values in columns.items()}


def _drop_duplicate_candidates(grid: list[Candidate], order: list[int]) -> list[int]:
    """Old versions of caret fit a repeated candidate twice, but show it once."""
    return list({repr(grid[index]): index for index in reversed(order)}.values())[::-1]


def _report_failures(
    grid: list[Candidate], evaluations: Evaluations, log: FitDiagnostics
) -> pd.DataFrame | None:
    """List the failed fits and warn of them, or raise if every fit failed."""
    failed = [
        (name, grid[index], cause)
        for name, evaluation in evaluations.items()
        for index, cause in sorted(evaluation.failures.items())
    ]
    if not failed:
        return None
    name, candidate, cause = failed[0]
    first_failure = Message(t"{name} with {format_candidate(candidate)}: {cause}")
    fit_count = sum(len(evaluation.candidate_indices) for evaluation in evaluations.values())
    if len(failed) == fit_count:
        raise TrainingError(
            Message(t"Every fit failed. The first was {first_failure}")
        ) from evaluations[name].error
    log.warn(
        Message(
            t"{len(failed)} of {fit_count} fits failed; see `failures`. "
            t"The first was {first_failure}"
        )
    )
    return pd.DataFrame(
        {"Resample": name, **parameters, "error": cause} for name, parameters, cause in failed
    )


def _select_best_candidate(
    task: ResamplingTask,
    model: Model,
    control: TrainControl,
    objective: Objective,
    evaluations: Evaluations,
    columns: dict[str, np.ndarray],
    order: list[int],
    log: FitDiagnostics,
) -> int:
    """Return the best candidate's grid index.

    Only those with the most resamples and, among them, the fewest failures are eligible.
    """
    grid, complexity_key = task.grid, model.sort
    if isinstance(complexity_key, OrderByFirstColumn):
        order = _sort_by_first_column(grid, control, columns, order)
    elif complexity_key is not None and not isinstance(complexity_key, OrderByTable):
        order = order_by_complexity(complexity_key, grid, columns, order)
    if control.is_adaptive:
        counts = columns[RESAMPLE_COUNT]
        order = np.array(order)[counts[order] == counts.max()].tolist()
    is_undefined = np.isnan(columns[objective.metric]).tolist()
    scored = [index for index in order if not is_undefined[index]]
    if not scored:
        raise TrainingError(
            Message(
                t"{objective.metric} is undefined for every candidate, as when held-out rows or "
                t"predictions are constant. Choose another {Argument('metric')}, or hold out "
                t"more rows."
            )
        )

    def select_best(indices: list[int], control: TrainControl = control) -> int:
        table = _take_rows(columns, indices)
        return indices[apply_selection_rule(table, objective.metric, objective.maximize, control)]

    failure_counts = Counter(
        index for evaluation in evaluations.values() for index in evaluation.failures
    )
    min_failure_count, caret_best_index = (
        min(failure_counts[index] for index in scored),
        select_best(order),
    )
    eligible = [index for index in scored if failure_counts[index] == min_failure_count]
    if task.stream.emulation.reproduces_caret_bugs:
        return caret_best_index
    uses_tolerance = control.selectionFunction in ("tolerance", tolerance)
    if (
        uses_tolerance
        and caret_best_index != scored[0]
        and columns[objective.metric][caret_best_index] < 0
    ):
        log.record_deviation(NEGATIVE_TOLERANCE)
    best_index = caret_best_index
    if control.index and control.selectionFunction in ("oneSE", oneSE) and control.is_adaptive:
        control = replace(control, index=dict(islice(control.index.items(), len(evaluations))))
        if (best_index := select_best(order, control)) != caret_best_index:
            log.record_deviation(ONE_SE_COUNT)
    if best_index in eligible:
        return best_index
    log.record_deviation(FAILED_CANDIDATE)
    return select_best(eligible, control)


def _build_unsorted_table(
    grid: list[Candidate], control: TrainControl, columns: dict[str, np.ndarray], order: list[int]
) -> pd.DataFrame:
    """Return the results, indexed by candidate, as caret passes them to a model's ``sort``."""
    if control.method != "oob" and not control.is_adaptive:
        order = _sort_by_first_column(grid, control, columns, order)
    parameters = {name: order_text_values([each[name] for each in grid]) for name in grid[0]}
    return pd.DataFrame(columns | parameters).iloc[order]


def _sort_by_first_column(
    grid: list[Candidate], control: TrainControl, columns: dict[str, np.ndarray], order: list[int]
) -> list[int]:
    """Sort `order` as caret's table is sorted. Under "oob", its first column is a score."""
    if control.method == "oob":
        indices = np.argsort(next(iter(columns.values())), kind="stable").tolist()
    else:
        names = [name for name in columns if name in grid[0]]
        indices = sort_candidate_indices(grid, names, control.search)
        if control.fits_all_rows or control.is_adaptive:  # these merge in further columns first
            first_values = list(dict.fromkeys(grid[index][names[0]] for index in indices))
            indices = sort_as_merged(grid, indices, names)
            indices.sort(key=lambda index: first_values.index(grid[index][names[0]]))
    distinct = set(order)
    return [index for index in indices if index in distinct]
