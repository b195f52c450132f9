"""`train`: caret's steps in caret's order, which determines every random draw."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.engine.checkpoint import StrPath
from caretpy.methods.enclosing import report_differences
from caretpy.methods.registry import find_model
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics
from caretpy.rcompat.session import select_stream, stream_transaction
from caretpy.rcompat.stream import Stream
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import validate_integer
from caretpy.tuning.bounds import compute_outcome_limits
from caretpy.tuning.candidates import build_default_grid, group_candidates_by_fit
from caretpy.tuning.checkpoint_keys import describe_call, open_checkpoint
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset, get_x_or_formula, read_dataset
from caretpy.tuning.final import fit_final, time_prediction
from caretpy.tuning.learner import build_task
from caretpy.tuning.objective import find_objective, find_score_names
from caretpy.tuning.out_of_bag import validate_out_of_bag
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.result import Train
from caretpy.tuning.search import run_search, select_only_candidate
from caretpy.tuning.seeds import assign_seeds
from caretpy.tuning.splitting import SEED_RANGE, assign_splits, derive_resampling_stream
from caretpy.tuning.validation import TrainArguments, validate_arguments


def train(
    x: Any = None,
    y: Any = None,
    method: Any = "rf",
    preProcess: Any = None,
    *,
    form: str | None = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Mapping[str, Any] | None = None,
    metric: str | None = None,
    maximize: bool | None = None,
    trControl: TrainControl | None = None,
    tuneGrid: Any = None,
    tuneLength: int | None = None,
    preProc: Any = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **dots: Any,
) -> Train:
    """Tune a model by resampling, and fit the best candidate to all the rows.

    Args:
        x, y: Predictors and outcome; or a formula (also as `form`) with `data`. Categories, text
            and booleans are classified, and numbers are regressed.
        method: A name from `modelLookup`, a `Model`, a dict of caret-style functions, or a
            scikit-learn estimator.
        preProcess: Steps for `preProcess`, re-estimated in each resample. Also as `preProc`.
        weights: Case weights. With a formula, also a column's name. `.` excludes that column,
            whether it is passed by name or as a Series, such as ``data["w"]``.
        subset: The rows to use, as a boolean mask or 0-based indices.
        na_action: "omit" drops incomplete rows and "fail" raises an error. By default they are
            accepted only if an imputer or the model supports them.
        contrasts: For a formula, by factor: "contr.treatment", "contr.SAS", "contr.sum",
            "contr.helmert", "contr.poly", or a matrix with a row for each level.
        metric, maximize: The score to optimise (Accuracy or RMSE), and whether larger is better.
        trControl: From `trainControl`. The default is 25 bootstrap resamples.
        tuneGrid: A frame of candidates, or a dict of values, expanded to all combinations.
        tuneLength: Without a grid, the values per parameter (3), or the size of a random search.
        checkpoint: A directory that stores finished resamples, so that the same call can resume.
        seed: Gives the result of ``set_seed(seed); train(...)`` on a private stream.
        **dots: Passed to the model, such as ``ntree=1000``. Every model accepts `verbose`,
            `trace`, `allowParallel` and thread counts.

    >>> from caretpy import data, trainControl
    >>> iris = data("iris")
    >>> fit = train(iris.iloc[:, :4], iris["Species"], "knn", trControl=trainControl("cv"), seed=1)
    >>> fit.bestTune
    {'k': 9}
    """
    if preProc is not None and preProcess is not None:
        raise TypeError("Pass only one of `preProcess` and `preProc`.")
    stream = select_stream(seed)
    steps = preProc if preProcess is None else preProcess
    if contrasts is not None and not isinstance(form or x, str) and not isinstance(method, str):
        dots, contrasts = dots | {"contrasts": contrasts}, None  # a custom model's own argument
    call = TrainArguments(
        method, steps, metric, maximize, trControl, tuneGrid, tuneLength, dots, seed
    )
    keep_unused = stream.emulation.reproduces_caret_bugs
    dataset = read_dataset(
        get_x_or_formula(x, form), y, data, weights, subset, na_action, keep_unused, contrasts
    )
    log = FitDiagnostics()
    fit = train_on_dataset(dataset, call.snapshot(), stream, log, checkpoint)
    log.emit_warnings()
    return fit


def train_on_dataset(
    data: Dataset,
    call: TrainArguments,
    stream: Stream,
    log: FitDiagnostics,
    checkpoint_directory: StrPath | None = None,
) -> Train:
    """Run `call` on validated data. On success, `stream` advances as R's does under caret."""
    start_time = time.perf_counter()
    with stream_transaction(stream) as working_stream, single_threaded_blas:
        fit = _train(data, call, working_stream, log, checkpoint_directory)
    report_differences(fit.differences)
    fit.times = {"everything": time.perf_counter() - start_time, **fit.times}
    return fit


def _train(
    data: Dataset,
    call: TrainArguments,
    stream: Stream,
    log: FitDiagnostics,
    checkpoint_directory: StrPath | None = None,
) -> Train:
    start = stream.copy()
    if data.logicals and find_model(call.method, call.tuneGrid).logicals_as_factors:
        data = data.with_logical_factors()
    validated = validate_arguments(data, call, log)
    pipeline, options, control = validated.pipeline, validated.options, validated.control
    model, user_grid = pipeline.model, validated.grid
    call = replace(call, tuneGrid=user_grid, dots=validated.dots)
    full_context = FitContext(
        data.x, data.y, data.weights, np.arange(len(data.y)), options, log=log
    )

    control = assign_splits(
        control, data.y, derive_resampling_stream(stream), data.source_rows, log
    )
    validate_out_of_bag(pipeline, full_context, control, stream)
    original_grid = user_grid or _resolve_default_grid(
        pipeline, full_context, call.tuneLength, control, stream
    )
    grid, fits = group_candidates_by_fit(original_grid, model, stream)
    if control.method != "none":
        control = assign_seeds(control, len(fits), stream)
    elif len(grid) > 1:
        raise ValueError(
            Message(
                t"{Argument('method', 'none', 'trainControl')} fits one candidate, "
                t"but the grid has {len(grid)}."
            )
        )
    names = find_score_names(data, control, model.method, stream)
    if conflicting_names := [name for name in names if name in model.parameter_names]:
        raise ValueError(
            f"`summaryFunction` returns {conflicting_names[0]!r}, a parameter's name. Rename it."
        )
    objective = find_objective(names, call, data.y, control, log)

    working_data = data.copy_with_empty_cache()
    task = build_task(pipeline, working_data, options, grid, fits, control, stream)
    checkpoint = None
    if checkpoint_directory is not None:
        settings = describe_call(call)
        checkpoint = open_checkpoint(checkpoint_directory, data, settings, control, stream)
    if control.method == "none":
        search_result = select_only_candidate(task, model, objective)
    else:
        sorts_text = model.sorts_grid_text and user_grid is None
        search_result = run_search(
            task, model, original_grid, control, objective, log, checkpoint, sorts_text
        )

    final_start_time = time.perf_counter()
    final_model, preprocessing, is_reversed = fit_final(
        pipeline, working_data, options, control, search_result.bestTune, stream, log
    )
    times = {"final": time.perf_counter() - final_start_time}
    if control.timingSamps:
        final, candidate = (final_model, preprocessing), search_result.bestTune
        times["prediction"] = time_prediction(
            pipeline, data, final, candidate, control.timingSamps, stream
        )
    return Train(
        **vars(search_result),
        modelInfo=model,
        grid=grid,
        finalModel=final_model,
        preProcess=preprocessing,
        has_reversed_classes=is_reversed,
        metric=objective.metric,
        maximize=objective.maximize,
        perfNames=objective.names,
        control=control,
        call=call,
        schema=data.schema,
        data=data if control.returnData else None,
        yLimits=compute_outcome_limits(data.y),
        start=start,
        end=stream.copy(),
        differences=list(log.differences),
        times=times,
    )


def _resolve_default_grid(
    pipeline: Pipeline, full_context: FitContext, length: Any, control: TrainControl, stream: Stream
) -> list[Candidate]:
    if length is None:
        length = 1 if control.method == "none" else 3
    length = validate_integer(length, "tuneLength", low=1, high=SEED_RANGE)
    return build_default_grid(pipeline, full_context, length, control.search, stream)
