"""The warning for scores that are NaN on some resamples, with the cause."""

from collections.abc import Mapping, Sequence

import numpy as np

from caretpy.engine.aggregation import stack_scores
from caretpy.engine.evaluation import Evaluation
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.scoring import HeldOut
from caretpy.rcompat.factors import MISSING
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list


def warn_of_undefined_scores(
    evaluations: Mapping[str, Evaluation], names: Sequence[str], log: FitDiagnostics
) -> None:
    """Warn if a score in `names` is NaN for a successful fit. Failures are reported separately."""
    results = list(evaluations.values())
    shape = len(results), len(names), len(results[0].candidate_indices)
    is_undefined = np.isnan(stack_scores(results, list(names), shape[2])).reshape(shape)
    if not is_undefined.any():
        return
    all_indices = np.arange(shape[2])
    for mask, result in zip(is_undefined, results, strict=True):
        fitted = np.setdiff1d(result.candidate_indices, list(result.failures))
        mask[:, ~np.isin(all_indices, fitted)] = False
    resamples, metrics, candidates = is_undefined.nonzero()
    if len(resamples):
        first = resamples[0]
        row = results[first].candidate_indices.index(candidates[0])
        cause = _find_cause(results[first].held_out[0], row)
        log.warn(
            Message(
                t"The scores {format_quoted_list(names[i] for i in np.unique(metrics))} "
                t"are undefined on "
                t"{len(set(resamples))} of {len(results)} resamples, which their means leave out. "
                t"In {list(evaluations)[first]}, {cause}."
            )
        )


def _find_cause(held_out: HeldOut, candidate_index: int) -> str:
    observed, predicted = held_out.obs.values, held_out.pred[candidate_index]
    levels = held_out.obs.levels
    if len(observed) < 2:
        return "fewer than two rows are held out"
    if (predicted == MISSING).any() if levels else not np.isfinite(predicted).all():
        return "some predictions are missing"
    if held_out.prob is not None and np.isnan(held_out.prob[candidate_index]).any():
        return "some class probabilities are missing"
    if levels is None:
        if np.ptp(observed) == 0:
            return "the held-out outcome is constant"
        if np.ptp(predicted) == 0:
            return "a candidate predicts one value for every row"
    else:
        for codes, subject in ((observed, "held-out row has"), (predicted, "row is predicted as")):
            if absent := sorted(set(range(len(levels))) - set(codes.tolist())):
                return (
                    f"no {subject} the class {format_quoted_list(levels.labels[i] for i in absent)}"
                )
    return Message(t"{Argument('summaryFunction')} returns NaN")
