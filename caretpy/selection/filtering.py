"""`sbf`: selection by filter, and the resampling of any rule that selects one column subset."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caretpy.engine import tables
from caretpy.engine.aggregation import aggregate_scores
from caretpy.engine.checkpoint import StrPath
from caretpy.engine.logs import warn_of_undefined_outer_scores
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics
from caretpy.metrics.scoring import MINIMIZED_METRICS
from caretpy.rcompat.formats import as_text, round_to_digits
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_bool
from caretpy.selection import control as controls
from caretpy.selection import outer
from caretpy.selection.control import SelectionControl
from caretpy.selection.outer import SelectionLearner, SubsetFit, fit_subset
from caretpy.selection.result import (
    Selection,
    attach_timings_and_rng_state,
    count_selections,
    format_selection_rates,
)
from caretpy.selection.scores import AnovaScore, apply_filter, coerce_for_final_filter
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.seeds import draw_seeds, plan_resamples
from caretpy.tuning.splitting import ALL_ROWS

APPARENT_NOT_AVERAGED = (
    'With "boot632", only held-out scores were averaged; caret adds the fit to all rows to them.'
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sbf(Selection):
    """A `Selection` with one row of `results`. It prints as in caret.

    `variables` lists the predictors that were selected in each resample.
    """

    variables: list[list[Any]]

    @property
    def metrics(self) -> list[str]:
        return self.perfNames

    def varImp(self, onlyFinal: bool = True) -> pd.DataFrame:
        """Return the fraction of resamples that selected each predictor.

        With `onlyFinal`, only `optVariables` are listed. As in caret, a predictor that no resample
        selected has no row.
        """
        counts = count_selections(self.variables)
        if validate_bool(onlyFinal, "onlyFinal"):
            counts = {name: count for name, count in counts.items() if name in self.optVariables}
        frequencies = np.array(list(counts.values()), float) / len(self.control.index or ())
        return pd.DataFrame({"Overall": frequencies}, list(counts))

    def _get_title(self) -> str:
        return "Selection By Filter"

    def _build_report_sections(self, top: int) -> tuple[str, pd.DataFrame, str]:
        heading = self._format_heading(self._get_title(), "Resampling performance")
        return (
            heading,
            self.results,
            f"{self._format_final_selection(top)}\n\n{self._format_resampled_selections(top)}",
        )

    def _format_final_selection(self, top: int) -> str:
        if not (count := len(self.optVariables)):
            return "No variables were selected from the training set."
        names = ", ".join(map(as_text, self.optVariables[:top])) + ("..." if count > top else ".")
        subject = "variables were" if count > 1 else "variable was"
        return f"Using the training set, {count} {subject} selected:\n   {names}"

    def _format_resampled_selections(self, top: int) -> str:
        if not (counts := count_selections(self.variables)):
            return "During resampling, no variables were selected.\n"
        resample_count = len(self.control.index or ())
        rates = format_selection_rates(counts, top, resample_count)
        sizes = [len(names) for names in self.variables]
        mean_size = as_text(round_to_digits(sum(sizes) / len(sizes), 1))
        return (
            f"During resampling, the top {min(top, len(counts))} selected variables (out of a "
            f"possible {len(counts)}):\n   {rates}\n\n"
            f"On average, {mean_size} variables were selected "
            f"(min = {min(sizes)}, max = {max(sizes)})"
        )


def sbf(
    x: Any = None,
    y: Any = None,
    sbfControl: SelectionControl | None = None,
    *,
    form: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Any = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **dots: Any,
) -> Sbf:
    """Score each predictor, and fit a model to those that pass: in each resample, and on all rows.

    Args:
        x, y, form, data, subset, na_action, contrasts, checkpoint, seed: As for `train`.
        sbfControl: From `sbfControl`. By default `train` fits the model, on 25 bootstraps.
        **dots: Passed to the ``fit`` function, e.g. ``ntree=`` for `rfSBF`, or ``method=`` and
            ``trControl=`` for `caretSBF`.

    >>> from caretpy import data, lmSBF, sbfControl
    >>> control = sbfControl(lmSBF, method="cv")
    >>> sbf("qsec ~ hp + drat + wt", data=data("mtcars"), sbfControl=control, seed=1).optVariables
    ['hp']
    """
    start_time, log = time.perf_counter(), FitDiagnostics()
    control = user_control = controls.validate_selection_control(sbfControl, controls.sbfControl)
    with outer.open_selection_stream(seed) as stream:
        dataset = outer.read_selection_data(x, y, form, data, subset, na_action, contrasts)
        dataset = outer.convert_logical_columns(dataset, control.functions["fit"], dots)
        if isinstance(score := control.functions["score"], AnovaScore):
            score.validate(dataset.x, dataset.y, log)
        control, metric_names = outer.prepare_resampling(dataset, control, dots, stream, log)
        control = assign_resample_seeds(control, stream)
        select_columns = partial(apply_filter, control.functions, control.multivariate)
        training = outer.build_final_fit_context(dataset, dots, log)
        fields = run_selection_resamples(
            "sbf", select_columns, dataset, control, dots, metric_names, log, checkpoint
        )
        columns = select_columns(replace(training, x=coerce_for_final_filter(score, training.x)))
        result = Sbf(
            **fields,
            **fit_final_model(control, training, columns),
            metric=metric_names[0],
            maximize=metric_names[0] not in MINIMIZED_METRICS,
            differences=list(log.differences),
        )
        result = attach_timings_and_rng_state(result, user_control, seed, start_time)
    log.emit_warnings()
    return result


def assign_resample_seeds(control: SelectionControl, stream: Stream) -> SelectionControl:
    """Draw or validate one seed for each resample, and one more."""
    count = len(control.index or ()) + 1
    if control.draws_seeds and control.seeds is None:
        return replace(control, seeds=[[seed] for seed in draw_seeds(count, stream)])
    if control.seeds is not None and list(map(len, control.seeds)) != [1] * count:
        raise ValueError(f"`seeds` must be {count} integers: one for each resample, and one more.")
    return control


def run_selection_resamples(
    name: str,
    select_columns: Callable[[FitContext], IntArray],
    data: Dataset,
    control: SelectionControl,
    dots: dict[str, Any],
    metric_names: list[str],
    log: FitDiagnostics,
    checkpoint_directory: StrPath | None,
    settings: Any = None,
) -> dict[str, Any]:
    """Resample `select_columns` and the subsequent fit. Return those fields of the result.

    `settings` identify `select_columns` in the checkpoint key, unless `control` does.
    """
    fit = partial(_select_and_fit, control.functions, select_columns)
    learner = SelectionLearner(name, data, control, dots, fit, _get_selected_names)
    checkpoint = outer.open_selection_checkpoint(checkpoint_directory, learner, settings)
    resamples = plan_resamples(control, len(data.y), 1)
    evaluations = outer.evaluate_selection(learner, resamples, log, checkpoint)
    warn_of_undefined_outer_scores(evaluations, control, metric_names, name, log)
    apparent = []
    if control.fits_all_rows and name == "sbf":
        # caret takes the apparent score from a second fit, and averages the first as a resample.
        unseeded = [replace(resamples[0], seeds=None)]
        apparent = list(outer.evaluate_selection(learner, unseeded, log).values())
        if not get_current_stream().emulation.reproduces_caret_bugs:
            log.record_deviation(APPARENT_NOT_AVERAGED)
            del evaluations[ALL_ROWS]
    elif control.fits_all_rows:
        apparent = [evaluations.pop(ALL_ROWS)]
    scores = aggregate_scores(control, [*apparent, *evaluations.values()], metric_names, name)
    grid, is_pooled = learner.grid, control.method == "LOOCV"
    return {
        "method": name,
        "results": outer.build_results_table(scores, metric_names),
        "resample": None
        if is_pooled
        else _build_resample_table(evaluations, control, metric_names),
        "resampledCM": None
        if is_pooled
        else outer.build_confusion_table(evaluations, grid, [0], data.y),
        "pred": outer.build_prediction_table(evaluations, grid)
        if control.saveDetails or is_pooled
        else None,
        "variables": [evaluation.extracts[0] for evaluation in evaluations.values()],
        "perfNames": metric_names,
        "control": control,
        "data": data,
        "dots": dots,
    }


def _select_and_fit(
    functions: Mapping[str, Any],
    select_columns: Callable[[FitContext], IntArray],
    training: FitContext,
    candidate: Candidate,
) -> SubsetFit:
    return fit_subset(functions, training, select_columns(training))


def _get_selected_names(subset: SubsetFit) -> list[Any]:
    return list(subset.training.x.names)


def _build_resample_table(
    evaluations: tables.Evaluations, control: SelectionControl, metric_names: list[str]
) -> pd.DataFrame | None:
    if control.returnResamp == "none":
        return None
    scores = tables.build_score_table(evaluations, [{}], metric_names, [0])
    return pd.DataFrame(scores | {"Resample": list(evaluations)})


def fit_final_model(
    control: SelectionControl, training: FitContext, columns: IntArray
) -> dict[str, Any]:
    """Fit `columns` of all the rows, and return those fields of the result."""
    start_time = time.perf_counter()
    final = fit_subset(control.functions, training, columns)
    times = {"final": time.perf_counter() - start_time}
    return {"fit": final.model, "optVariables": _get_selected_names(final), "times": times}
