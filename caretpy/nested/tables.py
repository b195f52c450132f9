"""Build the tables of a `NestedTrain` from one workflow's evaluations."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.engine.aggregation import stack_scores
from caretpy.engine.evaluation import Evaluation
from caretpy.engine.logs import absorb_inner_logs, warn_of_undefined_outer_scores
from caretpy.methods.enclosing import report_differences
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.counts import compute_matthews
from caretpy.metrics.scoring import HeldOut, pool_predictions, score_predictions
from caretpy.metrics.summaries import count_confusions
from caretpy.nested.outer import OuterResampling
from caretpy.nested.result import NestedTrain
from caretpy.nested.workflow import InnerTuningResult, Workflow
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_column_means
from caretpy.runtime.messages import Message
from caretpy.runtime.versions import get_python_versions
from caretpy.tuning.checkpoint_keys import compute_data_checksum
from caretpy.tuning.search import TrainingError
from caretpy.tuning.splitting import ALL_ROWS


def build_nested_result(
    workflow: Workflow, outer: OuterResampling, evaluations: list[Evaluation], log: FitDiagnostics
) -> NestedTrain:
    """Return the result of `workflow`, and merge the diagnostics of its fits into `log`.

    ``evaluations[0]`` is the final fit, to all rows; the others are the outer resamples.
    """
    control, names = outer.control, outer.objective.names
    assert control.index is not None
    folds = dict(zip(control.index, evaluations[1:], strict=True))
    log.merge(evaluations[0].log)
    absorb_inner_logs(folds, log)
    final_model = _get_inner_result(evaluations[0]).fit
    method = getattr(final_model, "method", type(final_model).__name__)
    failures = _report_failures(folds, method, log)
    if method != "null":  # its constant predictions never have an Rsquared
        warn_of_undefined_outer_scores(folds, control, names, method, log)
    report_differences(log.differences)

    inner_results = {name: _get_inner_result(fold) for name, fold in folds.items()}
    scores = pd.DataFrame(stack_scores(list(folds.values()), names, 1), columns=names)
    best_tunes = pd.DataFrame([result.bestTune for result in inner_results.values()], scores.index)
    repeats = _group_by_repeat(list(folds))
    pooled_predictions = {
        repeat: pool_predictions([evaluations[1 + i].held_out[0] for i in fold_indices])
        for repeat, fold_indices in repeats.items()
    }
    repeat_means = [
        compute_column_means(scores.to_numpy()[fold_indices]) for fold_indices in repeats.values()
    ]
    return NestedTrain(
        method=method,
        levels=list(workflow.data.y.levels.labels) if workflow.data.y.levels else None,
        metric=outer.objective.metric,
        maximize=outer.objective.maximize,
        perfNames=names,
        resample=scores.join(best_tunes).assign(Resample=list(folds)),
        pred=_tabulate_predictions(folds),
        tuning={name: result.results for name, result in inner_results.items()},
        innerScores=pd.Series(
            {name: result.score for name, result in inner_results.items()}, dtype=float
        ),
        estimate=outer.aggregate_scores(evaluations),
        repeats=pd.DataFrame(repeat_means, pd.Index(list(repeats), name="Repeat"), names),
        pooled=pd.DataFrame(
            [
                _compute_pooled_scores(held_out, outer, method)
                for held_out in pooled_predictions.values()
            ],
            pd.Index(list(repeats), name="Repeat"),
        ),
        confusion={
            name: _build_confusion_matrix(held_out) for name, held_out in pooled_predictions.items()
        }
        if workflow.data.y.levels
        else None,
        importances=_tabulate_importances(inner_results, workflow),
        finalModel=final_model,
        failures=failures,
        control=control,
        start=outer.start,
        starts=None if control.seeds else _collect_starts({ALL_ROWS: evaluations[0]} | folds),
        given=outer.user_supplied,
        versions=get_python_versions(),
        checksum=compute_data_checksum(workflow.data),
        differences=list(log.differences),
    )


def _collect_starts(evaluations: dict[str, Evaluation]) -> dict[str, Stream]:
    return {name: job.start for name, job in evaluations.items() if job.start is not None}


def _get_inner_result(evaluation: Evaluation) -> InnerTuningResult:
    return next(iter(evaluation.extracts.values()), InnerTuningResult({}, None, np.nan))


def _report_failures(
    folds: dict[str, Evaluation], method: str, log: FitDiagnostics
) -> pd.DataFrame | None:
    """Warn about failed `folds` and tabulate them. Raise TrainingError if all failed."""
    causes = {name: cause for name, fold in folds.items() for cause in fold.failures.values()}
    if not causes:
        return None
    name, cause = next(iter(causes.items()))
    message = Message(t"{method} failed on {len(causes)} outer resamples, first on {name}: {cause}")
    if len(causes) == len(folds):
        raise TrainingError(message) from folds[name].error
    log.warn(message)
    return pd.DataFrame({"Resample": list(causes), "error": list(causes.values())})


def _get_repeat_name(resample: str) -> str:
    """Return "Rep03" for "Fold07.Rep03". Other schemes have the single repeat "Rep1"."""
    suffix = resample.rpartition(".")[2]
    return suffix if suffix.startswith("Rep") and suffix != resample else "Rep1"


def _group_by_repeat(resamples: list[str]) -> dict[str, list[int]]:
    """Return the indices in `resamples` of each repeat's folds."""
    indices_by_repeat: dict[str, list[int]] = {}
    for i, name in enumerate(resamples):
        indices_by_repeat.setdefault(_get_repeat_name(name), []).append(i)
    return indices_by_repeat


def _tabulate_predictions(folds: dict[str, Evaluation]) -> pd.DataFrame:
    parts = [fold.held_out[0] for fold in folds.values()]
    row_counts = [len(part.obs) for part in parts]
    labels = {"Resample": list(folds), "Repeat": list(map(_get_repeat_name, folds))}
    table = pool_predictions(parts).to_frame(extra_columns=labels)
    return table.assign(**{name: np.repeat(values, row_counts) for name, values in labels.items()})


def _compute_pooled_scores(
    held_out: HeldOut, outer: OuterResampling, method: str
) -> dict[str, Any]:
    """Score a repeat's pooled predictions; add `MCC` for classification, `Q2` for regression."""
    scores = score_predictions(outer.control.summaryFunction, held_out, method)
    pooled_scores = {name: scores[name][0] for name in outer.objective.names}
    if held_out.obs.levels:
        return pooled_scores | {"MCC": float(compute_matthews(count_confusions(held_out)[0]))}
    is_predicted = ~np.isnan(held_out.pred[0])
    obs, pred = held_out.obs.values[is_predicted], held_out.pred[0, is_predicted]
    total_sum_of_squares = ((obs - obs.mean()) ** 2).sum() if len(obs) else 0
    if not total_sum_of_squares:
        return pooled_scores | {"Q2": np.nan}
    return pooled_scores | {"Q2": 1 - ((obs - pred) ** 2).sum() / total_sum_of_squares}


def _build_confusion_matrix(held_out: HeldOut) -> pd.DataFrame:
    assert held_out.obs.levels is not None
    labels = list(held_out.obs.levels.labels)
    axes = pd.Index(labels, name="Prediction"), pd.Index(labels, name="Reference")
    return pd.DataFrame(count_confusions(held_out)[0], *axes)


def _tabulate_importances(
    inner_results: dict[str, InnerTuningResult], workflow: Workflow
) -> pd.DataFrame | None:
    """Return the models' own importances or, for a selector, 1 for each selected predictor."""
    columns = {
        name: result.importance
        for name, result in inner_results.items()
        if result.importance is not None
    }
    predictors = pd.Index(list(workflow.data.x.names))
    columns |= {
        name: pd.Series(predictors.isin(result.variables), predictors, float)
        for name, result in inner_results.items()
        if result.variables is not None
    }
    return pd.concat(columns, axis=1).fillna(0) if columns else None
