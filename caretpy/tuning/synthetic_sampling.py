"""``sampling="smote"`` and ``"rose"``, and the order of the classes that ROSE leaves.

ROSE lists the majority class first. caret fits the model to that order, which decides ties and
starting values, so it is kept here, and the predictions are mapped back to the outcome's levels.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import AllAtOnce, FitContext, Model
from caretpy.rcompat.emulation import Emulation, current_emulation
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.stream import Stream
from caretpy.resampling import synthesis
from caretpy.runtime.validation import format_quoted_list
from caretpy.tuning.control import Sampling

SYNTHETIC_SAMPLERS = ("smote", "rose")
COLUMNS_KEPT = '`sampling` kept the predictors with ".y" in their names; caret drops them.'
LABELS_KEPT = "After ROSE, the two classes kept their labels; caret swaps them for this method."
ORDER_KEPT = (
    "After ROSE, the model's arguments kept the outcome's order of classes; caret puts the "
    "majority class first."
)


def is_synthetic(sampling: Sampling | None) -> bool:
    return sampling is not None and sampling.func is None and sampling.name in SYNTHETIC_SAMPLERS


def check_synthetic_sampling(
    sampling: Sampling, x: Predictors, y: Outcome, is_preprocessed: bool
) -> list[str]:
    """Raise if the sampler would fail on all the rows. Return the deviations from caret."""
    if not sampling.first and is_preprocessed:
        x = Predictors(np.empty((len(x), 0)), ())  # only the classes are known yet
    if sampling.name == "smote":
        synthesis.check_smote_predictors(x)
        synthesis.count_smote_rows(y, synthesis.SMOTE_NEIGHBOR_COUNT, 1)
    else:
        synthesis.split_rose_classes(x, y)
    dropped_names = [name for name in x.names if ".y" in str(name)]
    if dropped_names and current_emulation.get().reproduces_caret_bugs:
        raise ValueError(
            f"caret's sampling={sampling.name!r} drops the columns "
            f'{format_quoted_list(dropped_names)}, whose names contain ".y". Rename them.'
        )
    return [COLUMNS_KEPT] * bool(dropped_names)


def draw_synthetic_sample(
    training: FitContext, name: str, stream: Stream
) -> synthesis.SyntheticSample:
    x, y = training.x, training.y
    if name == "smote":
        return synthesis.draw_smote_sample(x, y, stream, worker_count=training.worker_count)
    classes = synthesis.split_rose_classes(x, y)
    if len(classes[0]) == len(classes[1]):
        training.log.record_deviation(synthesis.EQUAL_CLASSES)
    return synthesis.draw_rose_sample(x, classes, stream)


def order_rose_classes(training: FitContext, model: Model, emulation: Emulation) -> FitContext:
    """Reverse the levels if the majority class, whose rows come first, is the second level."""
    y = training.y
    assert y.levels is not None
    if y.values[0] == 0 or model.reversed_classes == "ignored":
        return training
    if not emulation.reproduces_caret_bugs:
        if _has_class_arguments(training.options, model):
            training.log.record_deviation(ORDER_KEPT)
            return training
        if model.reversed_classes != "followed":
            training.log.record_deviation(LABELS_KEPT)
    return replace(training, y=Outcome(1 - y.values, reverse_levels(y.levels)))


def _has_class_arguments(options: Mapping[str, Any], model: Model) -> bool:
    """Whether the user passed a value that may have an entry for each class, such as `classwt`."""
    defaults = model.arguments or {}
    return any(
        isinstance(value, Mapping) or len(value) == 2
        for name, value in options.items()
        if isinstance(value, Mapping | list | tuple | pd.Series) or np.ndim(value)
        if value is not defaults.get(name)
    )


def reverse_levels(levels: Levels) -> Levels:
    return replace(levels, labels=levels.labels[::-1])


def restore_class_order(model: Model, emulation: Emulation) -> Model:
    """Return a `model` that predicts in the outcome's order after a fit to the reversed levels."""
    swapped = model.reversed_classes if emulation.reproduces_caret_bugs else "followed"
    if swapped not in ("swaps_predict", "swaps_both"):
        model = replace(model, predict=_compose_output(model.predict, _reverse_codes))
    if model.prob and swapped not in ("swaps_prob", "swaps_both"):
        model = replace(model, prob=_compose_output(model.prob, _reverse_columns))
    return model


def _compose_output(function: Callable[..., Any], transform: Callable[..., Any]) -> Any:
    if isinstance(function, AllAtOnce):
        return replace(function, each=_compose_output(function.each, transform))
    return partial(_transform_output, function, transform)


def _transform_output(
    function: Callable[..., Any], transform: Callable[..., Any], *arguments: Any
) -> Any:
    return transform(np.asarray(function(*arguments)))


def _reverse_codes(codes: NDArray[Any]) -> NDArray[Any]:
    return np.where(codes == MISSING, MISSING, 1 - codes)


def _reverse_columns(probabilities: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(probabilities[..., ::-1])
