"""The tables of a search that have rows for each resample: `resample`, `resampledCM` and `pred`."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from caretpy.engine import tables
from caretpy.engine.evaluation import Evaluation
from caretpy.engine.learner import ResamplingTask
from caretpy.inputs.tables import build_frame
from caretpy.methods.spec import Candidate
from caretpy.runtime.lazy import make_lazy
from caretpy.tuning.control import TrainControl
from caretpy.tuning.objective import Objective


class _Stage(NamedTuple):
    """Consecutive resamples that evaluated the same `grid`, and the indices in it to tabulate."""

    evaluations: tables.Evaluations
    grid: list[Candidate]
    indices: list[int]


def build_detail_tables(
    task: ResamplingTask,
    control: TrainControl,
    objective: Objective,
    scored: list[tuple[str, Evaluation]],
    order: list[int],
    best_index: int,
) -> dict[str, Any]:
    """Return those of `resample`, `resampledCM` and `pred` that `control` requests and supports."""
    details: dict[str, Any] = {}
    if control.method == "oob":
        return details
    groups = _group_by_candidates(scored)
    all_stages, best_stages = (
        [_build_stage(evaluations, task.grid, indices) for evaluations in groups]
        for indices in (order, [best_index])
    )
    if control.savePredictions != "none" or control.method == "LOOCV":
        stages = best_stages if control.savePredictions == "final" else all_stages
        details["pred"] = _stack_tables(tables.build_prediction_table, stages)
    if control.method == "LOOCV":
        return details
    if control.returnResamp != "none":
        has_all = control.returnResamp == "all"
        stages = all_stages if has_all else best_stages
        columns = [(_build_score_columns(stage, objective.names, has_all),) for stage in stages]
        details["resample"] = make_lazy(_stack_tables, build_frame, columns)
    if 0 < task.y.n_classes <= tables.MAX_COUNTED_CLASSES:
        cells = [
            (
                tables.build_label_columns(*stage),
                tables.count_resample_confusions(stage.evaluations),
                stage.indices,
            )
            for stage in all_stages
        ]
        details["resampledCM"] = make_lazy(_stack_tables, tables.build_cell_table, cells)
    return details


def _group_by_candidates(scored: list[tuple[str, Evaluation]]) -> list[tables.Evaluations]:
    """Start a group when a race has eliminated candidates, or repeats a resample."""
    groups: list[tables.Evaluations] = []
    candidate_count = None
    for name, evaluation in scored:
        if len(evaluation.candidate_indices) != candidate_count or name in groups[-1]:
            candidate_count = len(evaluation.candidate_indices)
            groups.append({})
        groups[-1][name] = evaluation
    return groups


def _build_stage(
    evaluations: tables.Evaluations, grid: list[Candidate], indices: list[int]
) -> _Stage:
    evaluated = next(iter(evaluations.values())).candidate_indices
    rows = {index: row for row, index in enumerate(evaluated)}
    return _Stage(
        evaluations, [grid[i] for i in evaluated], [rows[i] for i in indices if i in rows]
    )


def _build_score_columns(stage: _Stage, names: list[str], has_parameters: bool) -> dict[str, Any]:
    labels = tables.build_label_columns(*stage)
    scores = tables.build_score_table(stage.evaluations, stage.grid, names, stage.indices)
    return scores | (labels if has_parameters else {"Resample": labels["Resample"]})


def _stack_tables(build: Callable[..., pd.DataFrame], arguments: Iterable[Any]) -> pd.DataFrame:
    first, *others = (build(*each) for each in arguments)
    return pd.concat([first, *others], ignore_index=True) if others else first
