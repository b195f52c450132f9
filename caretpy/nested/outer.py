"""The outer loop: draw its resamples and seeds, and evaluate each workflow on each resample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from caretpy.engine.aggregation import aggregate_scores
from caretpy.engine.checkpoint import StrPath
from caretpy.engine.evaluation import Evaluation, Resample
from caretpy.engine.learner import ResamplingTask
from caretpy.engine.loop import evaluate
from caretpy.engine.scheduler import FullGrid
from caretpy.methods.registry import needs_processes
from caretpy.methods.spec import FitDiagnostics
from caretpy.nested.checkpoint import NestedCheckpoint
from caretpy.nested.checkpoint_keys import NestedRun
from caretpy.nested.workflow import Workflow, WorkflowLearner
from caretpy.rcompat.stream import Stream
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import validate_bool
from caretpy.tuning.control import TrainControl, trainControl
from caretpy.tuning.copies import require_inner_holdout, validate_inner_call
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.objective import Objective, find_objective, find_score_names
from caretpy.tuning.outer_control import (
    TRAINING_SETTINGS,
    find_changed_setting,
    validate_outer_control,
)
from caretpy.tuning.seeds import draw_seeds, plan_resamples
from caretpy.tuning.splitting import ALL_ROWS, assign_splits, require_unambiguous_rows
from caretpy.tuning.validation import TrainArguments


@dataclass(frozen=True, eq=False)
class OuterResampling:
    """The outer resamples and how they are scored.

    Attributes:
        control: Includes `index`, `indexOut` and `seeds`; the last seed is the final model's.
            Without `seeds`, the resamples run in order on one stream.
        start: The stream before the resamples were drawn.
        user_supplied: Which of "index" and "seeds" the user supplied.
    """

    control: TrainControl
    objective: Objective
    start: Stream
    user_supplied: list[str]

    def aggregate_scores(self, evaluations: list[Evaluation]) -> pd.Series:
        """Aggregate one workflow's `evaluations` as `train` would for this resampling scheme."""
        names = self.objective.names
        scored = evaluations if self.control.fits_all_rows else evaluations[1:]
        scores = aggregate_scores(self.control, scored, names, "nested")
        return pd.Series({name: scores[name][0] for name in names})


def build_workflow(data: Dataset, call: TrainArguments, log: FitDiagnostics) -> Workflow:
    """Return the workflow of `call`, raising any error that `train` would on the first fold."""
    control = call.trControl or trainControl("cv")
    workflow = Workflow(data, replace(call, trControl=control))
    if workflow.is_selector:
        train_only_values = (
            call.preProcess,
            call.tuneGrid,
            call.tuneLength,
            data.weights,
            data.design,
        )
        if call.dots or any(value is not None for value in train_only_values):
            raise TypeError(
                "A callable `method` receives only `x` and `y`, so it cannot be combined with a "
                "formula or other `train` arguments. Bind its arguments with functools.partial."
            )
        if name := find_changed_setting(control, ("index", "indexOut", *TRAINING_SETTINGS)):
            raise TypeError(
                f"A callable `method` does not receive `trControl`, so `{name}` would be "
                "ignored. Bind the control to the function with functools.partial."
            )
        return workflow
    validated = validate_inner_call(data, workflow.call, log)
    if control.index or control.indexOut:
        # Derive the missing one now, as each outer training set takes a subset of both.
        control = assign_splits(control, data.y, Stream(np.empty(0, np.uint32)), log=log)
    return Workflow(data, replace(call, trControl=control, tuneGrid=validated.grid))


def draw_outer_resamples(
    outer_control: TrainControl | None,
    workflow: Workflow,
    stream: Stream,
    log: FitDiagnostics,
    reseed: bool,
) -> OuterResampling:
    """Draw the outer resamples and then, if `reseed`, their seeds."""
    if not validate_bool(reseed, "reseed") and outer_control and outer_control.seeds:
        raise ValueError(
            Message(
                t"`seeds` in `outerControl` would reseed each outer resample. Remove them, or "
                t"leave out {Argument('reseed')}."
            )
        )
    control = validate_outer_control(outer_control, workflow.call.trControl, workflow.data.y)
    data, start = workflow.data, stream.copy()
    names = find_score_names(data, control, "nested", start.copy())
    objective = find_objective(names, workflow.call, data.y, control, FitDiagnostics())
    settings = {"index": control.index or control.indexOut, "seeds": control.seeds}
    user_supplied = [name for name, value in settings.items() if value]
    require_unambiguous_rows(control, data)
    control = assign_splits(control, data.y, stream, data.source_rows, log)
    outer = OuterResampling(control, objective, start, user_supplied)
    return assign_outer_seeds(outer, stream) if reseed else outer


def assign_outer_seeds(outer: OuterResampling, stream: Stream) -> OuterResampling:
    """Draw a seed for each outer resample, then one for the final model, unless they are given."""
    control, seeds = outer.control, outer.control.seeds
    assert control.index is not None
    if seeds is None:
        seeds = [[seed] for seed in draw_seeds(len(control.index), stream) + draw_seeds(1, stream)]
    elif len(seeds) != len(control.index) + 1 or not all(seeds):
        raise ValueError(
            f"`seeds` in `outerControl` needs {len(control.index) + 1} non-empty entries, one for "
            f"each resample and one for the final model; it has {sum(map(bool, seeds))}."
        )
    return replace(outer, control=replace(control, seeds=seeds))


def _request_probabilities(workflow: Workflow, outer: OuterResampling) -> Workflow:
    """Copy the outer `classProbs` to the inner control, without which a fit may lack them."""
    control = workflow.call.trControl or TrainControl()
    if not outer.control.classProbs or control.classProbs:
        return workflow
    return replace(
        workflow, call=replace(workflow.call, trControl=replace(control, classProbs=True))
    )


def evaluate_workflows(
    workflows: Sequence[Workflow],
    outer: OuterResampling,
    stream: Stream,
    checkpoint: StrPath | None,
    starts: Mapping[str, Stream] | None = None,
) -> list[list[Evaluation]]:
    """Return each workflow's evaluations: the final fit, then one for each outer resample.

    Resamples without seeds advance `stream`, unless `starts` has the state to start each from.
    """
    workflows = [_request_probabilities(workflow, outer) for workflow in workflows]
    control, data = outer.control, workflows[0].data
    for workflow in workflows:
        if not workflow.is_selector:
            require_inner_holdout(workflow.call.trControl, control, data.source_rows)
    task = ResamplingTask(
        name="nested",
        learner=WorkflowLearner(workflows, starts),
        y=data.y,
        weights=data.weights,
        grid=[{"workflow": index} for index in range(len(workflows))],
        fits=[[index] for index in range(len(workflows))],
        stream=stream,
        summary=control.summaryFunction,
        class_probs=control.classProbs,
        verbose=control.verboseIter,
        job_unit="fit",
        needs_processes=any(needs_processes(workflow.call.method) for workflow in workflows),
    )
    run = NestedRun(workflows, control, outer.start)
    store = None if checkpoint is None else NestedCheckpoint(checkpoint, run)
    final, *folds = _plan_outer_resamples(control, len(data.y), len(workflows))
    if control.seeds is not None:
        evaluations = evaluate(task, FullGrid([final, *folds]), control.allowParallel, store)
    else:
        evaluations = evaluate(task, FullGrid(folds), control.allowParallel, store)
        # A hand-written loop has no final model, so `stream` stays where that loop ends.
        final_task = replace(task, stream=stream.copy())
        evaluations[:0] = evaluate(final_task, FullGrid([final]), control.allowParallel)
    return [evaluations[index :: len(workflows)] for index in range(len(workflows))]


def _plan_outer_resamples(
    control: TrainControl, row_count: int, workflow_count: int
) -> list[Resample]:
    """Return the final fit's resample, followed by the outer resamples.

    All workflows share each resample's seed, so each matches a separate `nestedTrain` call.
    """
    seeds = [[row[0]] * workflow_count for row in control.seeds or ()]
    final_seeds = seeds.pop() if seeds else None
    if final_seeds and control.fits_all_rows:
        seeds.insert(0, final_seeds)
    resamples = plan_resamples(replace(control, seeds=seeds), row_count, workflow_count)
    if control.fits_all_rows:
        return [replace(resamples[0], is_final=True), *resamples[1:]]
    return [Resample(ALL_ROWS, np.arange(row_count), [], final_seeds, is_final=True), *resamples]
