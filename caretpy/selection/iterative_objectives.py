"""Validating the internal and external metrics of `gafs` and `safs`, before any fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from caretpy.methods.enclosing import take_source_rows
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.scoring import MAXIMIZED_METRICS, MINIMIZED_METRICS
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import format_quoted_list
from caretpy.selection.control import SelectionControl
from caretpy.selection.fitness import OUT_OF_BAG_FITNESS_COPIES, BuiltInFitness
from caretpy.selection.fitting import TrainFit
from caretpy.selection.iterative_control import ESTIMATES
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.objective import find_objective, find_score_names
from caretpy.tuning.validation import TrainArguments

DIRECTION_CORRECTED = (
    "Each metric was optimized in its own direction; caret uses that of the other or default one."
)


def resolve_objectives(
    control: SelectionControl,
    external_names: list[str],
    data: Dataset,
    stream: Stream,
    log: FitDiagnostics,
) -> SelectionControl:
    """Return `control` with both entries of `metric` and `maximize` filled in."""
    requested = control.metric or dict.fromkeys(ESTIMATES, "Accuracy" if data.y.levels else "RMSE")
    call = TrainArguments(metric=requested["external"], maximize=True)
    # `classProbs` is set so that no message asks for it: `pred` returns the probabilities.
    external = find_objective(external_names, call, data.y, replace(control, classProbs=True), log)
    metric = {"internal": requested["internal"], "external": external.metric}
    if control.maximize is not None:
        return replace(control, metric=metric, maximize=control.maximize)
    # caret assigns the directions by position, and before it replaces a missing metric.
    directions = [name not in MINIMIZED_METRICS for name in requested.values()]
    maximize = dict(zip(ESTIMATES, directions, strict=True))
    if not stream.emulation.reproduces_caret_bugs:
        caret_maximize, maximize = maximize, {key: _get_direction(metric[key]) for key in metric}
        if maximize != caret_maximize:
            log.record_deviation(DIRECTION_CORRECTED)
    return replace(control, metric=metric, maximize=maximize)


def _get_direction(metric: str) -> bool:
    if metric not in MAXIMIZED_METRICS | MINIMIZED_METRICS:
        raise ValueError(
            f"The direction of the metric {metric!r} is unknown. Pass `maximize` to the control, "
            "such as {'internal': True, 'external': False}."
        )
    return metric in MAXIMIZED_METRICS


def validate_internal_fitness(
    control: SelectionControl, data: Dataset, dots: Mapping[str, Any], stream: Stream
) -> None:
    """Raise an error if a built-in ``fitness_intern`` would leak, or lack the internal metric."""
    fitness, inner = control.functions["fitness_intern"], dots.get("trControl") or TrainControl()
    if not isinstance(fitness, BuiltInFitness):
        return
    if fitness.out_of_bag:
        inner = TrainControl("oob")
        if not stream.emulation.reproduces_caret_bugs:
            _require_distinct_rows(control, data)
    elif not isinstance(control.functions["fit"], TrainFit):
        return
    elif inner.method == "none":
        raise ValueError(
            'Subsets are compared by resampling, so the `method` of `trControl` cannot be "none".'
        )
    assert control.metric is not None
    names = find_score_names(data, inner, "selection", stream.copy())
    if control.metric["internal"] not in names:
        raise ValueError(
            f"The internal `metric` {control.metric['internal']!r} is not among the scores of "
            f"`fitness_intern`, {format_quoted_list(names)}. Pass one of them to the control, as "
            f"in metric={{'internal': {names[0]!r}, 'external': {control.metric['external']!r}}}."
        )


def _require_distinct_rows(control: SelectionControl, data: Dataset) -> None:
    if data.source_rows is not None:
        raise ValueError(f"An outer bootstrap, `index` or `subset` {OUT_OF_BAG_FITNESS_COPIES}")
    for name, rows in (control.index or {}).items():
        if take_source_rows(None, rows) is not None:
            raise ValueError(f"The outer resample {name!r} {OUT_OF_BAG_FITNESS_COPIES}")
