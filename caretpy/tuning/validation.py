"""Validation of a model, its data and its settings against each other, before any fit."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.arguments import drop_unused_arguments, resolve_options
from caretpy.methods.registry import find_model, is_built_in
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics, Model
from caretpy.methods.validation import check_magnitudes, check_task
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.messages import CONVERT_OUTCOME, Argument, Message
from caretpy.runtime.validation import format_quoted_list, validate_argument_names
from caretpy.tuning.candidates import convert_former_grid, has_preprocessed_grid, read_user_grid
from caretpy.tuning.control import TrainControl, validate_control
from caretpy.tuning.dataset import (
    UNUSED_LEVELS,
    WEIGHTS_EXCLUDED,
    Dataset,
    format_missing_values_error,
)
from caretpy.tuning.method_names import resolve_bootstrap_name
from caretpy.tuning.pipeline import Pipeline
from caretpy.tuning.selection_rules import bind_selection_rule, oneSE
from caretpy.tuning.splitting import require_unambiguous_rows
from caretpy.tuning.synthetic_sampling import check_synthetic_sampling, is_synthetic

_TRAIN_ARGUMENTS = (
    *("data", "method", "preProcess", "weights", "subset", "na_action", "metric", "maximize"),
    *("trControl", "tuneGrid", "tuneLength", "checkpoint", "seed"),
)


@dataclass(frozen=True, eq=False)
class TrainArguments:
    """The arguments of `train` other than the data, as they were given."""

    method: Any = "rf"
    preProcess: Any = None
    metric: str | None = None
    maximize: bool | None = None
    trControl: TrainControl | None = None
    tuneGrid: Any = None
    tuneLength: int | None = None
    dots: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None

    def snapshot(self) -> TrainArguments:
        """Return a copy that is unaffected by later mutation of the user's objects."""
        control = None if self.trControl is None else validate_control(self.trControl, "trControl")
        # A custom model may depend on the identity of an argument.
        dots = _copy_arguments(self.dots) if isinstance(self.method, str) else dict(self.dots)
        return replace(self, preProcess=deepcopy(self.preProcess), trControl=control, dots=dots)


def _copy_arguments(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _copy_arguments(item) for name, item in value.items()}
    return deepcopy(value)


def parse_train_arguments(arguments: Mapping[str, Any]) -> TrainArguments:
    """Partition keyword arguments into those of `train` and those of the model."""
    dots = dict(arguments)
    if "checkpoint" in dots:
        raise TypeError("`checkpoint` belongs to the outermost call, not to an inner `train`.")
    if "preProc" in dots:
        if "preProcess" in dots:
            raise TypeError("Pass only one of `preProcess` and `preProc`.")
        dots["preProcess"] = dots.pop("preProc")
    names = [field.name for field in fields(TrainArguments) if field.name not in ("dots", "seed")]
    train_arguments = {name: dots.pop(name) for name in names if name in dots}
    return TrainArguments(**train_arguments, dots=dots).snapshot()


@dataclass(frozen=True, eq=False)
class ValidatedArguments:
    """A call, validated against its data. `grid` is None unless the user passed `tuneGrid`.

    `dots` are the user's arguments that reach the model, and `options` add its defaults.
    """

    pipeline: Pipeline
    dots: dict[str, Any]
    options: dict[str, Any]
    control: TrainControl
    grid: list[Candidate] | None


def validate_arguments(
    data: Dataset, call: TrainArguments, log: FitDiagnostics
) -> ValidatedArguments:
    """Resolve the pipeline, options, control and grid of `call`; raise if invalid for `data`."""
    model = find_model(call.method, call.tuneGrid)
    user_grid, dots = convert_former_grid(call.tuneGrid, model, data.y, call.dots)
    dots = _validate_dots(model, dots, log)
    options = resolve_options(model, dots)
    control = _resolve_control(call.trControl, model, data.y, log)
    require_unambiguous_rows(control, data)
    pipeline = _build_pipeline(model, data, call.preProcess, control, log)
    grid = None if user_grid is None else read_user_grid(user_grid, model)
    if model.check is not None:
        rows = np.arange(len(data.y))
        training = FitContext(
            data.x,
            data.y,
            data.weights,
            rows,
            options,
            grid or (),
            control.classProbs,
            log=log,
            from_formula=data.design is not None,
        )
        options |= model.check(training) or {}
    if data.y.levels is None and _has_two_values(data.y):
        log.warn(
            Message(
                t"The outcome is numeric with only two values, so this is a regression. For "
                t"classification, {CONVERT_OUTCOME}."
            )
        )
    if data.dropped_levels:
        log.record_deviation(UNUSED_LEVELS)
    if data.excludes_weights:
        log.record_deviation(WEIGHTS_EXCLUDED)
    return ValidatedArguments(pipeline, dots, options, control, grid)


def _has_two_values(y: Outcome) -> bool:
    others = y.values[y.values != y.values[0]]
    return len(others) > 0 and bool((others == others[0]).all())


def _validate_dots(model: Model, dots: Mapping[str, Any], log: FitDiagnostics) -> dict[str, Any]:
    """Return those of `dots` that the model uses. Raise TypeError for an unknown name."""
    if model.arguments is None:
        return dict(dots)
    known = [*model.arguments, *_TRAIN_ARGUMENTS]
    dots = drop_unused_arguments(model, dots, known, log)
    for name in dots:
        if (
            name.strip("_").replace("_", ".") in model.parameter_names
            and name not in model.arguments
        ):
            raise TypeError(
                Message(
                    t"{model.method} tunes {name!r}, so give it in the grid, as in "
                    t"{Argument('tuneGrid', {name: dots[name]})}."
                )
            )
    validate_argument_names(dots, known, f"train(method={model.method!r})")
    return dots


def _resolve_control(
    control: TrainControl | None, model: Model, y: Outcome, log: FitDiagnostics
) -> TrainControl:
    """Check `control` against the model and the task."""
    control = control or TrainControl()
    if (method := resolve_bootstrap_name(control.method, log)) != control.method:
        control = replace(control, method=method)
    if control.method == "oob" and model.oob is None:
        raise ValueError(f'{model.method} has no out-of-bag estimate, so "oob" cannot be used.')
    if control.sampling and y.levels is None:
        raise ValueError(
            Message(t"{Argument('sampling')} balances classes, so it does not apply to regression.")
        )
    rule = control.selectionFunction
    if rule in ("oneSE", oneSE):
        if control.method in ("LOOCV", "oob", "apparent"):
            raise ValueError(f'"oneSE" needs a standard deviation, which {control.method} lacks.')
    elif callable(rule):
        bind_selection_rule(rule, {}, "", True)
    if control.classProbs and (y.levels is None or model.prob is None):
        subject = "Regression" if y.levels is None else model.method
        log.warn(f"{subject} has no class probabilities, so `classProbs` is ignored.")
        return replace(control, classProbs=False)
    return control


def _build_pipeline(
    model: Model, data: Dataset, steps: Any, control: TrainControl, log: FitDiagnostics
) -> Pipeline:
    """Return the pipeline for `data`, or raise if `model` cannot be fitted to it."""
    check_task(model, data.y)
    check_magnitudes(model, data.x, data.y, data.design.outcome if data.design else "y")
    for difference in data.design.differences if data.design else ():
        log.record_deviation(difference)
    unimputed, grid_steps = data.x, None
    if steps is not None:
        from caretpy.preprocess import (
            adjust_plan_for_formula,
            has_imputer,
            select_unimputed,
            validate_steps,
        )

        steps = validate_steps(
            steps, control.preProcOptions, data.x, log.warn, log.record_deviation, data.logicals
        )
        # Sampling turns a formula's matrix back into a frame, but the grid is made without it.
        is_sampled_first = control.sampling is not None and control.sampling.first
        if data.design is not None and (not is_sampled_first or has_preprocessed_grid(model)):
            grid_steps = adjust_plan_for_formula(
                steps, current_emulation.get(), log.record_deviation
            )
            steps = steps if is_sampled_first else grid_steps
        if has_imputer(steps):
            unimputed = select_unimputed(steps, data.x)
    if data.x.factors and model.factors == "refused":
        raise TypeError(
            f"{model.method} needs numeric predictors, but the columns "
            f"{format_quoted_list(data.x.names[j] for j in data.x.factors)} are factors. "
            'Use a formula, as in train("y ~ .", data=frame), or encode them with dummyVars.'
        )
    if not (model.takes_missing or unimputed.is_finite) and np.isnan(unimputed.values).any():
        raise ValueError(format_missing_values_error(unimputed))
    if data.weights is not None and not model.takes_weights:
        problem = f"{model.method} cannot use case `weights`"
        if not (current_emulation.get().reproduces_caret_bugs and is_built_in(model)):
            raise ValueError(f"{problem}. Drop them, or change method.")
        log.warn(f"{problem}, so its fits ignore them, as in R.")
    if data.weights is not None and control.sampling and control.sampling.func:
        raise ValueError("`weights` cannot be combined with a custom `sampling` function.")
    if control.sampling and is_synthetic(control.sampling):
        for difference in check_synthetic_sampling(control.sampling, data.x, data.y, bool(steps)):
            log.record_deviation(difference)
    return Pipeline(model, steps or {}, control.preProcOptions, control.sampling, grid_steps)
