"""`nestedStudy`: descriptor sets and methods, compared on the same outer folds."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from caretpy.engine.checkpoint import StrPath
from caretpy.engine.evaluation import Evaluation
from caretpy.inputs.frames import check_paired
from caretpy.inputs.tables import Predictors
from caretpy.methods.registry import find_model
from caretpy.methods.spec import FitDiagnostics
from caretpy.nested.outer import (
    OuterResampling,
    assign_outer_seeds,
    build_workflow,
    draw_outer_resamples,
    evaluate_workflows,
)
from caretpy.nested.significance import StudyKey
from caretpy.nested.study_result import NULL_MODEL_KEY, NestedStudy
from caretpy.nested.tables import build_nested_result
from caretpy.nested.workflow import Workflow
from caretpy.rcompat.session import select_stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list, validate_integer
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset, read_dataset
from caretpy.tuning.validation import TrainArguments, parse_train_arguments


def nestedStudy(
    x: Any,
    y: Any,
    methods: Any,
    *,
    outerControl: TrainControl | None = None,
    trControl: TrainControl | None = None,
    metric: str | None = None,
    maximize: bool | None = None,
    scrambles: int = 0,
    reseed: bool = True,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **arguments: Any,
) -> NestedStudy:
    """Run `nestedTrain` for each descriptor set and method, and a null model, on the same folds.

    Each (descriptor set, method) pair matches a separate `nestedTrain` call with the same seed,
    unless `reseed` is False.

    Args:
        x: A dict of descriptor tables for the same rows, by name; or a single table. Factors
            become dummy variables for the methods that need numbers.
        y: The outcome.
        methods: A list of methods; or a dict from a label to `train` arguments, in which
            ``"method"`` is the label unless it is given.
        scrambles: The number of times to repeat the study with a randomly permuted outcome.
        reseed: If False, all pairs draw from the one stream, as in an R loop over the outer
            resamples, then the descriptor sets, then the methods, each in the order given.
        outerControl, trControl, metric, maximize, checkpoint, seed: See `nestedTrain`.
        **arguments: `train` arguments for every method, such as `preProcess`.

    >>> from caretpy import data, trainControl
    >>> cars = data("mtcars")
    >>> sets = {"engine": cars[["cyl", "disp", "hp"]], "body": cars[["wt", "drat", "qsec"]]}
    >>> outer = trainControl("cv", number=4)
    >>> study = nestedStudy(sets, cars["mpg"], ["knn", "pls"], outerControl=outer, seed=1)
    >>> len(study.results), study.results["method"].iloc[-1]
    (5, 'null')
    """
    stream, log = select_stream(seed), FitDiagnostics()
    scramble_count = validate_integer(scrambles, "scrambles", low=0)
    row_arguments = {name: arguments.pop(name, None) for name in ("weights", "subset")}
    keep_unused = stream.emulation.reproduces_caret_bugs
    datasets = _read_descriptor_sets(x, y, keep_unused=keep_unused, **row_arguments)
    shared_arguments = {"trControl": trControl, "metric": metric, "maximize": maximize}
    calls = {
        label: parse_train_arguments(shared_arguments | arguments | method_arguments)
        for label, method_arguments in _parse_methods(methods).items()
    }
    workflow_logs: dict[StudyKey, FitDiagnostics] = defaultdict(FitDiagnostics)
    workflows = {
        (name, label): _build_study_workflow(name, dataset, call, workflow_logs[name, label])
        for name, dataset in datasets.items()
        for label, call in calls.items()
    }
    first_dataset = next(iter(datasets.values()))
    null_workflow = _build_null_workflow(first_dataset, parse_train_arguments(shared_arguments))
    outer = draw_outer_resamples(
        outerControl, Workflow(first_dataset, null_workflow.call), stream, log, reseed
    )
    # A hand-written loop has no null model or permutations, so they must not advance its stream.
    baseline_stream = stream if reseed else stream.copy()
    baseline_outer = outer if reseed else assign_outer_seeds(outer, baseline_stream)
    permutations = [baseline_stream.sample_int(len(first_dataset.y)) for _ in range(scramble_count)]
    permuted_workflows = [
        replace(workflow, permutation=permutation)
        for workflow in workflows.values()
        for permutation in permutations
    ]
    observed_workflows = workflows | {NULL_MODEL_KEY: null_workflow}
    baselines = [null_workflow, *permuted_workflows]
    if reseed:
        runs = evaluate_workflows([*workflows.values(), *baselines], outer, stream, checkpoint)
    else:
        runs = evaluate_workflows(list(workflows.values()), outer, stream, checkpoint)
        directory = None if checkpoint is None else Path(checkpoint, "baselines")
        runs += evaluate_workflows(baselines, baseline_outer, baseline_stream, directory)

    fits = {}
    for (key, workflow), run in zip(observed_workflows.items(), runs, strict=False):
        workflow_logs[key].differences |= log.differences  # those of the outer resamples
        resampling = baseline_outer if key == NULL_MODEL_KEY else outer
        fits[key] = build_nested_result(workflow, resampling, run, workflow_logs[key])
        log.warnings |= workflow_logs[key].warnings
    scrambled = {}
    for i, key in enumerate(workflows if scramble_count else ()):
        permuted_runs = runs[len(observed_workflows) + i * scramble_count :][:scramble_count]
        scrambled[key] = _compute_scrambled_scores(key, permuted_runs, outer, log)
    log.emit_warnings()
    return NestedStudy(fits, scrambled)


def _compute_scrambled_scores(
    key: StudyKey, runs: list[list[Evaluation]], outer: OuterResampling, log: FitDiagnostics
) -> FloatArray:
    """Return the metric of each permutation's run, and warn about failures and NaN scores."""
    metric = outer.objective.metric
    scores = np.array([outer.aggregate_scores(run)[metric] for run in runs])
    if causes := [cause for run in runs for fold in run for cause in fold.failures.values()]:
        log.warn(
            Message(t"{key} failed on {len(causes)} scrambled resamples, first with {causes[0]}")
        )
    if nan_count := np.isnan(scores).sum():
        log.warn(f"{nan_count} permutations of {key} have no {metric}, so `p` excludes them.")
    return scores


def _read_descriptor_sets(x: Any, y: Any, **read_options: Any) -> dict[Any, Dataset]:
    """Return a dataset for each descriptor set in `x`. A single table is named "all"."""
    has_named_sets = isinstance(x, Mapping) and all(
        isinstance(table, Mapping) or np.ndim(table) == 2 for table in x.values()
    )
    tables = x if has_named_sets else {"all": x}
    if not tables:
        raise ValueError("`x` is empty. Pass at least one descriptor set.")
    datasets = {}
    for name, table in tables.items():
        with _label_errors(name):
            datasets[name] = read_dataset(table, y, **read_options)
    frames = {
        f"x[{name!r}]": table for name, table in tables.items() if isinstance(table, pd.DataFrame)
    }
    if frames:
        check_paired(**frames)
    return datasets


@contextmanager
def _label_errors(set_name: Any) -> Iterator[None]:
    """Prefix the message of a TypeError or ValueError with the descriptor set's name."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(Message(t"With the descriptors {set_name!r}: {error}")) from error


def _parse_methods(methods: Any) -> dict[Any, dict[str, Any]]:
    """Return the `train` arguments of each of `methods`, by label."""
    if not isinstance(methods, Mapping):
        method_list = [methods] if isinstance(methods, str) else list(methods)
        labels = [find_model(method).method for method in method_list]
        if duplicates := [label for label, count in Counter(labels).items() if count > 1]:
            raise ValueError(
                Message(
                    t"{Argument('methods')} repeats {format_quoted_list(duplicates)}. "
                    t"Pass a dict with a unique label for each method."
                )
            )
        methods = {
            label: {"method": method} for label, method in zip(labels, method_list, strict=True)
        }
    if not methods:
        raise ValueError(Message(t"{Argument('methods')} is empty. Pass at least one method."))
    return {
        label: {"method": label, **(value or {})}
        if value is None or isinstance(value, Mapping)
        else {"method": value}
        for label, value in methods.items()
    }


def _build_study_workflow(
    set_name: Any, dataset: Dataset, call: TrainArguments, log: FitDiagnostics
) -> Workflow:
    """Return the workflow of `call`, dummy-coding factors if its method needs numeric input."""
    if invalid_names := call.dots.keys() & {"data", "weights", "subset", "na_action", "seed"}:
        raise TypeError(
            f"{format_quoted_list(sorted(invalid_names))} cannot be passed to a study's methods, "
            "which must all use the same rows and folds. Drop incomplete rows first, or pass "
            "`subset`, `weights` or `seed` to nestedStudy itself."
        )
    if (
        dataset.x.factors
        and not Workflow(dataset, call).is_selector
        and find_model(call.method, call.tuneGrid).factors == "refused"
    ):
        frame = replace(dataset, weights=None).to_frame()
        formula = f"{frame.columns[-1]} ~ ."  # so that the final model encodes new data too
        dataset = replace(
            read_dataset(formula, data=frame, weights=dataset.weights, keep_unused=True),
            dropped_levels=dataset.dropped_levels,
            source_rows=dataset.source_rows,
            is_renumbered=dataset.is_renumbered,
        )
    with _label_errors(set_name):
        return build_workflow(dataset, call, log)


def _build_null_workflow(dataset: Dataset, call: TrainArguments) -> Workflow:
    """Return the workflow of the null model, which ignores the predictors and is not tuned."""
    inner_control = call.trControl or TrainControl()
    control = TrainControl(
        "none", classProbs=inner_control.classProbs, summaryFunction=inner_control.summaryFunction
    )
    constant_column = Predictors(np.zeros((len(dataset.y), 1)), ("none",))
    return Workflow(
        Dataset(constant_column, dataset.y, None, dataset.index),
        replace(call, method="null", trControl=control),
    )
