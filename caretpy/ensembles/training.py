"""`caretList`: one `train` call for each member, in order, on one stream."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from caretpy.engine.checkpoint import StrPath, validate_checkpoint_path
from caretpy.engine.loop import require_prediction_memory
from caretpy.ensembles.defaults import draw_default_control, get_default_metric
from caretpy.ensembles.model_list import CaretList
from caretpy.ensembles.predictions import average_by_row
from caretpy.methods.registry import find_model
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.resampled import select_best_rows
from caretpy.rcompat.names import make_names
from caretpy.rcompat.session import select_stream, stream_transaction
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import validate_bool
from caretpy.tuning.control import TrainControl, validate_control
from caretpy.tuning.dataset import Dataset, get_x_or_formula, read_dataset
from caretpy.tuning.result import Train
from caretpy.tuning.search import TrainingError
from caretpy.tuning.training import train_on_dataset
from caretpy.tuning.validation import TrainArguments, parse_train_arguments, validate_arguments

FOLDS_OF_SUBSET = (
    "The default folds split the rows of `subset`; caretEnsemble's index all the rows."
)
_DATA_ARGUMENTS = ("x", "y", "form", "data", "weights", "subset", "na_action")


class _Member(NamedTuple):
    data: Dataset
    call: TrainArguments


def caretModelSpec(method: Any = "rf", **arguments: Any) -> dict[str, Any]:
    """Describe a member for `caretList`'s `tuneList`, by any arguments of `train`.

    >>> caretModelSpec("knn", tuneLength=5)
    {'method': 'knn', 'tuneLength': 5}
    """
    return {"method": method, **arguments}


def caretList(
    x: Any = None,
    y: Any = None,
    *,
    trControl: TrainControl | None = None,
    methodList: Any = None,
    tuneList: Any = None,
    metric: str | None = None,
    continue_on_fail: bool = False,
    trim: bool = True,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **arguments: Any,
) -> CaretList:
    """Train several models on the same data, and keep their held-out predictions for stacking.

    Args:
        x, y, seed: As for `train`.
        trControl: By default, 5-fold cross-validation whose folds the members share. With your
            own control they share resamples only if it has an `index`, as in R. Class
            probabilities and the chosen candidate's predictions are always kept.
        methodList: Methods, each trained with the shared arguments.
        tuneList: A dict or list of `caretModelSpec`, whose arguments override the shared ones.
        metric: By default "ROC" for two classes, "Accuracy" for more, and otherwise "RMSE".
        continue_on_fail: Warn of a member that fails, and leave it out.
        trim: Drop the training data from the members.
        checkpoint: A directory that stores finished resamples, so that the same call can resume.
        **arguments: Any other argument of `train`, such as `data`, for every member.

    >>> from caretpy import data
    >>> models = caretList("mpg ~ wt + hp", data("mtcars"), methodList=["lm", "knn"], seed=1)
    >>> models.predict().shape, models["knn"].bestTune
    ((32, 2), {'k': 5})
    """
    stream, log = select_stream(seed), FitDiagnostics()
    skips_failures = validate_bool(continue_on_fail, "continue_on_fail")
    directory = None if checkpoint is None else validate_checkpoint_path(checkpoint)
    specs = _read_specs(tuneList, methodList, log)
    shared = {"x": x, "y": y, **arguments}
    with stream_transaction(stream) as working_stream:
        data = _read_member_data(shared, stream)
        if trControl is None:
            control = draw_default_control(data, working_stream, log)
            data = replace(data, is_renumbered=False)  # the folds index the remaining rows
            if shared.get("subset") is not None:
                log.record_deviation(FOLDS_OF_SUBSET)
        else:
            control = validate_control(trControl, "trControl")
        shared["metric"] = metric or get_default_metric(data.y)
        shared["trControl"] = replace(control, classProbs=data.y.levels is not None)
        members, fits = {}, {}
        for name, spec in specs.items():
            with _handle_failure(name, skips_failures, log):
                members[name] = _build_member(data, shared, spec, trim, stream)
        for name, member in members.items():
            member_log = FitDiagnostics(differences=dict(log.differences))
            with _handle_failure(name, skips_failures, log):
                fits[name] = _train_member(member, working_stream, member_log, directory, name)
            log.warnings |= member_log.warnings
    log.emit_warnings()
    if not fits:
        raise TrainingError(f"Every member failed: {', '.join(specs)}. See the warnings.")
    return CaretList(fits, data.source_rows, None if seed is None else stream.copy())


def _read_specs(tune_list: Any, method_list: Any, log: FitDiagnostics) -> dict[str, dict[str, Any]]:
    """Return each member's arguments by name: those of `tune_list`, then `method_list`."""
    if not isinstance(tune_list, Mapping | list | tuple | None):
        raise TypeError(f"`tuneList` must be a dict or list of caretModelSpec, not {tune_list!r}.")
    if isinstance(tune_list, Mapping):
        entries = list(tune_list.items())
    else:
        entries = [("", spec) for spec in tune_list or ()]
    for _, spec in entries:
        if not (isinstance(spec, Mapping) and "method" in spec):
            raise TypeError(f"Each entry of `tuneList` must be a caretModelSpec, not {spec!r}.")
        if "seed" in spec:
            raise TypeError("`seed` belongs to caretList, not to an entry of `tuneList`.")
    methods = [method_list] if isinstance(method_list, str) else method_list
    for method in () if methods is None else methods:
        if (entry := ("", caretModelSpec(method))) in entries[len(tune_list or ()) :]:
            log.warn(f"`methodList` repeats {method!r}, which is trained once.")
        else:
            entries.append(entry)
    if not entries:
        raise ValueError('Pass `methodList` or `tuneList`, such as methodList=["glm", "rf"].')
    method_names = [find_model(spec["method"], spec.get("tuneGrid")).method for _, spec in entries]
    labels = [str(label) or name for (label, _), name in zip(entries, method_names, strict=True)]
    return dict(zip(make_names(labels), (dict(spec) for _, spec in entries), strict=True))


def _read_member_data(arguments: Mapping[str, Any], stream: Stream) -> Dataset:
    x, y, form, data, weights, subset, na_action = map(arguments.get, _DATA_ARGUMENTS)
    keep_unused = stream.emulation.reproduces_caret_bugs
    return read_dataset(get_x_or_formula(x, form), y, data, weights, subset, na_action, keep_unused)


def _build_member(
    data: Dataset, shared: dict[str, Any], spec: dict[str, Any], trim: bool, stream: Stream
) -> _Member:
    """Return a member's data and call, or raise what `train` would, before any member is fitted."""
    arguments = shared | spec
    if spec.keys() & _DATA_ARGUMENTS:
        if "x" in spec or "form" in spec:
            arguments |= {"x": spec.get("x"), "form": spec.get("form")}
        own_data = _read_member_data(arguments, stream)
        if len(own_data.y) != len(data.y) or (own_data.y.values != data.y.values).any():
            raise ValueError(
                "A member may have its own predictors or `weights`, but not other rows or another "
                "outcome. Pass `subset` and `na_action` to caretList, and drop incomplete rows."
            )
        data = replace(own_data, is_renumbered=data.is_renumbered)
    call = parse_train_arguments({k: v for k, v in arguments.items() if k not in _DATA_ARGUMENTS})
    control = call.trControl or TrainControl()
    keeps_data = control.returnData and not validate_bool(trim, "trim")
    control = replace(control, savePredictions="final", returnData=keeps_data)
    call = replace(call, trControl=control)
    validated = validate_arguments(data, call, FitDiagnostics())
    class_count = data.y.n_classes * validated.control.classProbs
    row_count = _estimate_held_out_count(control, len(data.y))
    require_prediction_memory(len(validated.grid or [None]), row_count, class_count)
    return _Member(data, call)


def _estimate_held_out_count(control: TrainControl, row_count: int) -> int:
    """Return a lower bound for the held-out rows of all resamples, without drawing any."""
    if control.indexOut:
        return sum(map(len, control.indexOut.values()))
    if control.method in ("timeslice", "oob", "none") or "adaptive" in control.method:
        return 0
    if control.index:
        return sum(max(row_count - len(rows), 0) for rows in control.index.values())
    if control.method.lower() in ("cv", "repeatedcv", "loocv"):
        return row_count * (control.repeats or 1)
    return int(control.number * row_count * min(1 - control.p, 0.3) / 2)


def _train_member(
    member: _Member, stream: Stream, log: FitDiagnostics, directory: Path | None, name: str
) -> Train:
    checkpoint = None if directory is None else directory / f"member-{name}"
    fit = train_on_dataset(member.data, member.call, stream, log, checkpoint)
    if fit.pred is not None:
        fit.pred = average_by_row(select_best_rows(fit.pred, fit))
    return fit


@contextmanager
def _handle_failure(name: str, skips_failures: bool, log: FitDiagnostics) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not skips_failures:
            error.add_note(f"This was raised by the member {name!r} of caretList.")
            raise
        log.warn(f"The member {name!r} failed, and is left out: {error}")
