"""The control of a workflow that resamples a whole `train`: a selection or a nested run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from caretpy.inputs.tables import Outcome
from caretpy.metrics.summaries import defaultSummary
from caretpy.tuning.control import TrainControl, trainControl, validate_control
from caretpy.tuning.method_names import resolve_bootstrap_name

TRAINING_SETTINGS = (
    "sampling",
    "preProcOptions",
    "indexFinal",
    "search",
    "selectionFunction",
    "predictionBounds",
    "trim",
)


def find_changed_setting(control: TrainControl, names: Sequence[str]) -> str | None:
    """Return the first of `names` whose value in `control` is not the default."""
    default = TrainControl()
    return next((n for n in names if repr(getattr(control, n)) != repr(getattr(default, n))), None)


def validate_outer_control(
    outer: TrainControl | None, inner: TrainControl | None, y: Outcome
) -> TrainControl:
    """Return a validated `outerControl`, whose scoring settings default to those of `inner`."""
    control = validate_control(
        outer or trainControl("repeatedcv", number=10, repeats=10), "outerControl"
    )
    if control.method in ("oob", "none", "apparent"):
        raise ValueError(f"`outerControl` must hold rows out, which {control.method!r} does not.")
    if control.is_adaptive:
        raise ValueError(
            f"method={control.method!r} tunes a model: set it in `trControl`, not `outerControl`."
        )
    if name := find_changed_setting(control, TRAINING_SETTINGS):
        raise ValueError(
            f"`{name}` is part of training: set it in `trControl`, not `outerControl`."
        )
    inner = inner or TrainControl()
    summary: Callable[..., Any] = control.summaryFunction
    return replace(
        control,
        method=resolve_bootstrap_name(control.method),
        summaryFunction=inner.summaryFunction if summary is defaultSummary else summary,
        classProbs=(control.classProbs or inner.classProbs) and y.levels is not None,
    )


def describe_resampling(control: TrainControl, index_given: bool) -> str:
    """Describe the resamples of `control`. Its `method` does not describe a user's `index`."""
    if not index_given or not control.index:
        return control.description()
    count = len(control.index)
    estimator = f", {control.method} estimate" if control.fits_all_rows else ""
    return f"User-supplied index ({count} resample{'s' * (count != 1)}{estimator})"
