"""Outer resampling of a `SubsetStrategy`, together with the tuning that follows it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from caretpy.engine.checkpoint import StrPath
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.selection import filtering, outer
from caretpy.selection.control import SelectionControl, extend_control
from caretpy.selection.filtering import Sbf
from caretpy.selection.fitting import BuiltInPredict, TrainFit
from caretpy.selection.result import attach_timings_and_rng_state
from caretpy.selection.subset_strategies import SubsetStrategy
from caretpy.tuning.control import TrainControl, trainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.objective import find_objective
from caretpy.tuning.outer_control import (
    describe_resampling,
    validate_outer_control,
)
from caretpy.tuning.validation import parse_train_arguments

_TITLES = {
    "forwardSelection": "Greedy forward selection",
    "backwardSelection": "Greedy backward selection",
    "exhaustiveSelection": "Exhaustive selection",
    "varianceSelection": "Selection by variance",
    "importanceSelection": "Selection by tree importance",
}
_DATA_ARGUMENTS = ("form", "data", "subset", "na_action")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SubsetSearchResult(Sbf):
    """A `Selection` with one row of `results`: the outer score of the whole procedure.

    `search` shows how `optVariables` were selected on all rows: the best subset of each size, or
    each predictor's variance or importance. Its scores drove the selection, so they are optimistic.
    """

    search: pd.DataFrame

    def _get_title(self) -> str:
        return _TITLES[self.method]

    def _describe_outer(self) -> str:
        return describe_resampling(self.control, "index" in self.given)


def run_subset_search(
    name: str,
    build_strategy: Callable[[Dataset, dict[str, Any]], SubsetStrategy],
    x: Any,
    y: Any,
    method: Any,
    *,
    outerControl: TrainControl | None = None,
    trControl: TrainControl | None = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **dots: Any,
) -> tuple[SubsetSearchResult, FitDiagnostics]:
    """Read the data, resample a subset strategy and refit it: the body of each public selector.

    `build_strategy` receives the data and the arguments of `train`, and validates them.
    """
    start_time, log = time.perf_counter(), FitDiagnostics()
    with outer.open_selection_stream(seed) as stream:
        data = outer.read_selection_data(
            x, y, *(dots.pop(argument, None) for argument in _DATA_ARGUMENTS)
        )
        dots |= {"method": method, "trControl": trControl or trainControl("cv", number=5)}
        data = outer.convert_logical_columns(data, TrainFit(), dots)
        TrainFit().validate(data, dots, log)
        control = _build_outer_control(outerControl or trainControl("cv"), data, dots)
        dots["trControl"] = _build_inner_control(dots["trControl"], control)
        result = _resample_and_refit(
            name, build_strategy(data, dots), data, control, dots, stream, log, checkpoint
        )
        return attach_timings_and_rng_state(result, control, seed, start_time), log


def _build_outer_control(
    user_control: TrainControl, data: Dataset, dots: dict[str, Any]
) -> SelectionControl:
    control = validate_outer_control(user_control, parse_train_arguments(dots).trControl, data.y)
    functions = {"summary": control.summaryFunction, "fit": TrainFit(), "pred": BuiltInPredict()}
    return extend_control(
        control,
        functions=functions,
        saveDetails=control.savePredictions != "none",
        verbose=control.verboseIter,
        draws_seeds=True,
    )


def _build_inner_control(user_control: TrainControl, control: SelectionControl) -> TrainControl:
    if user_control.index or user_control.indexOut or user_control.indexFinal is not None:
        raise ValueError(
            "`trControl` cannot have an `index` here, as the rows differ between outer resamples. "
            "Pass it in `outerControl`."
        )
    return replace(
        user_control,
        classProbs=control.classProbs,
        allowParallel=user_control.allowParallel and control.allowParallel,
    )


def _select_columns(strategy: SubsetStrategy, training: FitContext) -> IntArray:
    return strategy(training).columns


def _resample_and_refit(
    name: str,
    strategy: SubsetStrategy,
    data: Dataset,
    control: SelectionControl,
    dots: dict[str, Any],
    stream: Stream,
    log: FitDiagnostics,
    checkpoint_directory: StrPath | None,
) -> SubsetSearchResult:
    """Draw the outer resamples and a seed for each. One more seed starts the final search."""
    control, metric_names = outer.prepare_resampling(data, control, dots, stream, log)
    objective = find_objective(metric_names, parse_train_arguments(dots), data.y, control, log)
    control = filtering.assign_resample_seeds(control, stream)
    select_columns, settings = partial(_select_columns, strategy), list(vars(strategy).values())
    fields = filtering.run_selection_resamples(
        name, select_columns, data, control, dots, metric_names, log, checkpoint_directory, settings
    )
    assert control.seeds is not None
    stream.reseed(control.seeds[-1][0])
    training = outer.build_final_fit_context(data, dots, log)
    selected = strategy(training)
    return SubsetSearchResult(
        **fields,
        **filtering.fit_final_model(control, training, selected.columns),
        search=pd.DataFrame(selected.search_table),
        metric=objective.metric,
        maximize=objective.maximize,
        differences=list(log.differences),
    )
