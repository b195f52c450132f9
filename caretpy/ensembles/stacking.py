"""`caretStack` and `caretEnsemble`: a `train` call on the predictions of a list of models."""

from dataclasses import replace
from typing import Any

from caretpy.engine.checkpoint import StrPath
from caretpy.ensembles.defaults import draw_default_control, get_default_metric
from caretpy.ensembles.greedy import GREEDY_MSE
from caretpy.ensembles.leakage import check_held_out_leakage
from caretpy.ensembles.model_list import CaretList, read_model_list
from caretpy.ensembles.predictions import join_held_out
from caretpy.ensembles.stack import CaretStack
from caretpy.inputs import frames
from caretpy.methods.enclosing import group_equal_rows, take_source_rows
from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.session import select_stream, stream_transaction
from caretpy.rcompat.stream import Stream
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset, read_dataset
from caretpy.tuning.splitting import COPIES_GROUPED
from caretpy.tuning.training import train_on_dataset
from caretpy.tuning.validation import parse_train_arguments


def caretStack(
    all_models: Any,
    new_X: Any = None,
    new_y: Any = None,
    metric: str | None = None,
    trControl: TrainControl | None = None,
    excluded_class_id: int = 1,
    *,
    weights: Any = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **arguments: Any,
) -> CaretStack:
    """Train a model on the held-out predictions of `all_models`.

    The members were tuned on all the rows, so the stack's resampled score can be optimistic. For
    an unbiased one, call `caretList` and `caretStack` in a function, and pass it to `nestedTrain`.

    Args:
        all_models: The result of `caretList`, or a dict or list of `train` results for the same
            rows, with saved predictions and, for classes, probabilities.
        new_X, new_y: Train on the predictions for these rows instead. No member may have seen them.
        metric, trControl: For the stack, with the defaults of `caretList`.
        excluded_class_id: The class whose probabilities are left out, as they are redundant. As in
            R, 1 is the first class and 0 is none.
        weights, checkpoint, seed, **arguments: As for `train`, whose default `method` is "rf".

    >>> from caretpy import caretList, data
    >>> models = caretList("mpg ~ wt + hp", data("mtcars"), methodList=["lm", "knn"], seed=1)
    >>> stack = caretStack(models, method="lm", seed=1)
    >>> stack.predict(data("mtcars").head(2)).round(1)["pred"].tolist()
    [23.7, 23.0]
    """
    stream, log = select_stream(seed), FitDiagnostics()
    models = read_model_list(all_models, "all_models")
    call = parse_train_arguments({"trControl": trControl, **arguments})
    if (new_X is None) != (new_y is None):
        raise TypeError("Pass both `new_X` and `new_y`, or neither.")
    with stream_transaction(stream) as working_stream:
        if new_X is not None:
            data = _read_new_rows(models, new_X, new_y, weights, excluded_class_id, working_stream)
        else:
            if call.method is not GREEDY_MSE:  # its weights cannot reverse a member's predictions
                check_held_out_leakage(models, log)
            data = _read_held_out_rows(models, weights, excluded_class_id, log)
        control = call.trControl or draw_default_control(data, working_stream, log)
        call = replace(call, metric=metric or get_default_metric(data.y), trControl=control)
        fit = train_on_dataset(data, call, working_stream, log, checkpoint)
    log.emit_warnings()
    return CaretStack(models, fit, excluded_class_id, None if seed is None else stream.copy())


def caretEnsemble(
    all_models: Any, excluded_class_id: int = 0, tuneLength: int = 1, **arguments: Any
) -> CaretStack:
    """Blend `all_models` with non-negative weights that greedily minimise the squared error.

    This is `caretStack`, whose arguments it takes, with a fixed `method`. Its one tuning parameter
    is `max_iter`, the number of greedy steps.

    >>> from caretpy import caretList, data
    >>> models = caretList("mpg ~ wt + hp", data("mtcars"), methodList=["lm", "knn"], seed=1)
    >>> caretEnsemble(models, seed=1).ens_model.finalModel.model_weights["pred"].to_dict()
    {'lm': 0.71, 'knn': 0.29}
    """
    if "method" in arguments:
        raise TypeError("caretEnsemble takes no `method`. To choose one, use caretStack.")
    arguments |= {"method": GREEDY_MSE, "tuneLength": tuneLength}
    return caretStack(all_models, excluded_class_id=excluded_class_id, **arguments)


def _read_held_out_rows(
    models: CaretList, weights: Any, excluded_class_id: int, log: FitDiagnostics
) -> Dataset:
    predictions, y = join_held_out(models, excluded_class_id, log)
    data = read_dataset(predictions, y.to_series(predictions.index), weights=weights)
    if models.source_rows is not None:
        return replace(
            data, source_rows=take_source_rows(models.source_rows, predictions.index.to_numpy())
        )
    if data.source_rows is None and COPIES_GROUPED in models.differences:
        return replace(data, source_rows=group_equal_rows(data.x, data.y))  # fits without data
    return data


def _read_new_rows(
    models: CaretList, x: Any, y: Any, weights: Any, excluded_class_id: int, stream: Stream
) -> Dataset:
    frame, column = frames.as_frame(x, "new_X"), frames.as_series(y, "new_y")
    frames.check_paired(
        new_X=frames.get_pairing_view(x, frame), new_y=frames.get_pairing_view(y, column)
    )
    outcome = frames.read_complete_outcome(column, "new_y")
    if (outcome.levels is None) != (next(iter(models.values())).levels is None):
        raise TypeError(f"`new_y` is an outcome for {outcome.task}, but the members' is not.")
    predictions = models.predict_with(stream, frame, excluded_class_id)
    return read_dataset(predictions, outcome.to_series(predictions.index), weights=weights)
