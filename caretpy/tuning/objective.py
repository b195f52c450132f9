"""The metric that tuning optimises, and its direction."""

from dataclasses import dataclass

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.scoring import MAXIMIZED_METRICS, MINIMIZED_METRICS, HeldOut, score_predictions
from caretpy.metrics.summaries import defaultSummary
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import format_close_matches, format_quoted_list, validate_bool
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.validation import TrainArguments

_PROBE_ROW_COUNT = 10
_REGRESSION_METRICS = ("RMSE", "Rsquared")
_CLASS_METRICS = ("Accuracy", "Kappa", "ROC")


@dataclass(frozen=True)
class Objective:
    """The names of all the scores, and the metric that selects the best candidate."""

    names: list[str]
    metric: str
    maximize: bool


def find_score_names(
    data: Dataset, control: TrainControl, method: str, stream: Stream
) -> list[str]:
    """Return the score names, by calling the summary function on random predictions.

    The draws match caret's. They affect results when `stream` is not reseeded afterwards: with
    ``method="none"``, and in old versions of caret.
    """
    names = list(_CLASS_METRICS[:2] if data.y.levels else _REGRESSION_METRICS)
    if control.method == "oob":
        return names
    row_count, probe_size = len(data.y), min(_PROBE_ROW_COUNT, len(data.y))
    pred, obs = (
        _draw_probe_values(data.y, probe_size, stream),
        _draw_probe_values(data.y, probe_size, stream),
    )
    prob = weights = None
    if control.classProbs:
        uniforms = stream.runif(probe_size * data.y.n_classes).reshape(-1, probe_size)
        prob = np.ascontiguousarray((uniforms / uniforms.sum(axis=0)).T[None])
    if data.weights is not None:
        weights = data.weights[stream.sample_int(row_count, probe_size)]
    rows = (
        np.arange(probe_size)
        if stream.emulation.is_caret_up_to("6.0-41")
        else stream.sample_int(row_count, probe_size)
    )
    if control.summaryFunction is defaultSummary:
        return (
            names if data.y.levels or stream.emulation.is_caret_up_to("6.0-76") else [*names, "MAE"]
        )
    probe = HeldOut(Outcome(obs, data.y.levels), pred[None], prob, rows, weights)
    return list(score_predictions(control.summaryFunction, probe, method))


def _draw_probe_values(y: Outcome, probe_size: int, stream: Stream) -> np.ndarray:
    if y.levels is None or stream.emulation.is_caret_up_to("6.0-71"):
        return y.values[stream.sample_int(len(y), probe_size)]
    if stream.emulation.is_caret_up_to("6.0-76"):
        return stream.sample_int(y.n_classes, probe_size, replace=True)
    return stream.sample_int(probe_size) % y.n_classes


def find_objective(
    names: list[str], call: TrainArguments, y: Outcome, control: TrainControl, log: FitDiagnostics
) -> Objective:
    """Resolve the metric. As in caret, a known metric not in `names` falls back to the first."""
    requested_metric = call.metric or ("Accuracy" if y.levels else "RMSE")
    if not isinstance(requested_metric, str):
        raise TypeError(
            f"`metric` must be one name, such as {names[0]!r}, not {requested_metric!r}."
        )
    if requested_metric not in names:
        _check_metric_fallback(requested_metric, names, y, control)
        if control.method != "none":
            log.warn(
                f"The metric {requested_metric!r} is not among the scores, so {names[0]!r} is used."
            )
        requested_metric = names[0]
    if call.maximize is not None:
        return Objective(names, requested_metric, validate_bool(call.maximize, "maximize"))
    if requested_metric not in MAXIMIZED_METRICS | MINIMIZED_METRICS and control.method != "none":
        raise ValueError(
            f"The direction of metric={requested_metric!r} is unknown. "
            "Pass maximize=True or maximize=False."
        )
    return Objective(names, requested_metric, requested_metric not in MINIMIZED_METRICS)


def _check_metric_fallback(
    metric: str, names: list[str], y: Outcome, control: TrainControl
) -> None:
    if metric in (_REGRESSION_METRICS if y.levels else _CLASS_METRICS):
        raise ValueError(
            f"The metric {metric!r} does not apply to {y.task}. Use {format_quoted_list(names)}."
        )
    if metric == "ROC" and not control.classProbs:
        raise ValueError(
            "The metric 'ROC' needs trainControl(classProbs=True, summaryFunction=twoClassSummary)."
        )
    is_known = metric in MAXIMIZED_METRICS | MINIMIZED_METRICS
    if not (is_known or current_emulation.get().reproduces_caret_bugs):
        raise ValueError(
            f"The metric {metric!r} is not among the scores, {format_quoted_list(names)}."
            + format_close_matches(metric, names)
        )
