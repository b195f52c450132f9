"""Checks that a model suits its training data, shared by `train` and the direct calls."""

from typing import Any

from caretpy.inputs.magnitudes import require_moderate_magnitudes
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.registry import METHODS
from caretpy.methods.spec import Model
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.messages import CONVERT_OUTCOME, Message


def check_magnitudes(model: Model, x: Predictors, y: Outcome, outcome_name: Any) -> None:
    """Reject values that could overflow or underflow. Custom models are not checked."""
    if model.method not in METHODS or current_emulation.get().reproduces_caret_bugs:
        return
    if not model.is_rank_based:
        require_moderate_magnitudes(x.values, x.names)
    if y.levels is None:
        require_moderate_magnitudes(y.values[:, None], [outcome_name])


def check_task(model: Model, y: Outcome) -> None:
    """Raise ValueError unless `model` supports the task and the classes of `y`."""
    if y.task not in model.tasks:
        remedy = Message(t" For classes, {CONVERT_OUTCOME}.") if y.levels is None else ""
        raise ValueError(
            Message(t"{model.method} does not support {y.task}, the outcome's task.{remedy}")
        )
    if model.max_classes and y.n_classes > model.max_classes:
        raise ValueError(
            f"{model.method} supports at most {model.max_classes} classes, but the outcome "
            f"has {y.n_classes}."
        )
