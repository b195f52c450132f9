"""Collecting the warnings and differences of the fits to a workflow's outer resamples."""

import re
from collections.abc import Mapping, Sequence

from caretpy.engine.aggregation import Scheme
from caretpy.engine.evaluation import Evaluation
from caretpy.engine.undefined_scores import warn_of_undefined_scores
from caretpy.methods.spec import FitDiagnostics
from caretpy.runtime.messages import Message


def absorb_inner_logs(evaluations: Mapping[str, Evaluation], log: FitDiagnostics) -> None:
    """Add each resample's log to `log`. Of warnings that differ only in numbers, keep the first."""
    seen = set(map(_remove_digits, log.warnings))
    for name, evaluation in evaluations.items():
        log.differences |= evaluation.log.differences
        for message in evaluation.log.warnings:
            if (template := _remove_digits(message)) not in seen:
                seen.add(template)
                log.warn(
                    Message(t"{message} (First seen in the fit to the outer resample {name}.)")
                )


def _remove_digits(message: str) -> str:
    return re.sub(r"\d+", "", message)


def warn_of_undefined_outer_scores(
    evaluations: Mapping[str, Evaluation],
    control: Scheme,
    names: Sequence[str],
    subject: str,
    log: FitDiagnostics,
) -> None:
    """Warn if one of the scores `names` of `subject` is NaN on some outer resample."""
    if not control.scores_each_resample:
        return
    undefined = FitDiagnostics()
    warn_of_undefined_scores(evaluations, names, undefined)
    for message in undefined.warnings:
        log.warn(Message(t"Outer resampling of {subject}: {message}"))
