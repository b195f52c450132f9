"""`nestedTrain`: the held-out performance of a model that is itself tuned by resampling."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from caretpy.engine.checkpoint import StrPath
from caretpy.inputs.frames import is_class_outcome, is_logical
from caretpy.methods.spec import FitDiagnostics
from caretpy.nested.outer import build_workflow, draw_outer_resamples, evaluate_workflows
from caretpy.nested.result import NestedTrain
from caretpy.nested.tables import build_nested_result
from caretpy.rcompat.factors import as_factor
from caretpy.rcompat.session import select_stream
from caretpy.rcompat.stream import Stream
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset, get_x_or_formula, read_dataset
from caretpy.tuning.validation import TrainArguments, parse_train_arguments


def nestedTrain(
    x: Any = None,
    y: Any = None,
    method: Any = "rf",
    *,
    outerControl: TrainControl | None = None,
    trControl: TrainControl | None = None,
    form: str | None = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Mapping[str, Any] | None = None,
    reseed: bool = True,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **arguments: Any,
) -> NestedTrain:
    """Run `train` on each outer training set, and score it on that resample's held-out rows.

    To reproduce it in R, draw the B outer resamples, then their seeds with
    ``sample.int(1000000, B)``, then one seed for the final model. For each resample, set its seed,
    train and predict.

    Args:
        x, y, form, data, weights, subset, na_action, contrasts, seed: As for `train`.
        method: As for `train`; or a function ``f(x, y)`` that returns a fit, such as
            ``functools.partial(rfe, sizes=[5, 10])``.
        outerControl: The outer resamples; 10-fold cross-validation repeated 10 times by default.
            They are scored by its `summaryFunction` if it has one, or else by that of `trControl`.
        trControl: The inner resamples; 10-fold cross-validation by default. An `index` here
            holds row positions in the full dataset; each outer resample uses only those that are
            in its training set.
        reseed: If False, no seeds are drawn: the outer resamples run in order on the one stream,
            as in an R loop after a single ``set.seed``. Only the inner resamples run in parallel.
        checkpoint: A directory that stores each completed fold, so that the same call can resume.
        **arguments: Any other argument of `train`, or of the model.

    >>> from caretpy import data, trainControl
    >>> outer = trainControl("repeatedcv", number=5, repeats=2)
    >>> nested = nestedTrain("Species ~ .", data("iris"), "knn", outerControl=outer, seed=1)
    >>> list(nested.resample.columns), len(nested.pred)
    (['Accuracy', 'Kappa', 'k', 'Resample'], 300)
    """
    stream, log = select_stream(seed), FitDiagnostics()
    keep_unused = stream.emulation.reproduces_caret_bugs
    dataset = read_dataset(
        get_x_or_formula(x, form), y, data, weights, subset, na_action, keep_unused, contrasts
    )
    call = parse_train_arguments({"method": method, "trControl": trControl, **arguments})
    result = run_nested_train(dataset, call, outerControl, stream, log, reseed, checkpoint)
    log.emit_warnings()
    return result


def run_nested_train(
    dataset: Dataset,
    call: TrainArguments,
    outer_control: TrainControl | None,
    stream: Stream,
    log: FitDiagnostics,
    reseed: bool,
    checkpoint: StrPath | None = None,
    starts: Mapping[str, Stream] | None = None,
) -> NestedTrain:
    """Run `nestedTrain` on parsed arguments. `starts` are those of a result to repeat."""
    dataset = _freeze_factor_levels(dataset, stream.emulation.reproduces_caret_bugs)
    workflow = build_workflow(dataset, call, log)
    outer = draw_outer_resamples(outer_control, workflow, stream, log, reseed)
    (evaluations,) = evaluate_workflows([workflow], outer, stream, checkpoint, starts)
    return build_nested_result(workflow, outer, evaluations, log)


def _freeze_factor_levels(data: Dataset, keep_unused: bool) -> Dataset:
    """Convert a formula's factor columns to categoricals, so all folds share levels, as in R."""
    if data.frame is None:
        return data
    frame = data.frame.copy()
    for name, column in data.frame.items():
        if is_class_outcome(column, f"Column {name!r}") and not is_logical(column):
            level_source = column if keep_unused else column.iloc[data.rows]
            _, levels = as_factor(level_source, drop_unused=not keep_unused)
            frame[name] = levels.decode(levels.encode(column)[0])
    return replace(data, frame=frame)
