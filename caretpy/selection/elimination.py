"""`rfe`: recursive feature elimination."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.engine import tables
from caretpy.engine.aggregation import aggregate_scores
from caretpy.engine.checkpoint import StrPath
from caretpy.engine.logs import warn_of_undefined_outer_scores
from caretpy.inputs.tables import Predictors
from caretpy.methods.enclosing import enclose_calls
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.session import activate_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_integer
from caretpy.selection import control as controls
from caretpy.selection import outer
from caretpy.selection.control import SelectionControl
from caretpy.selection.outer import SelectionLearner, SubsetFit, fit_subset
from caretpy.selection.ranking import Ranking, call_rank
from caretpy.selection.result import Selection, attach_timings_and_rng_state, get_column_indices
from caretpy.selection.size_rules import compute_mean_importances
from caretpy.tuning.dataset import Dataset, read_dataset
from caretpy.tuning.objective import Objective, find_objective
from caretpy.tuning.search import TrainingError
from caretpy.tuning.seeds import draw_seeds, plan_resamples
from caretpy.tuning.splitting import ALL_ROWS
from caretpy.tuning.validation import TrainArguments

UNRANKED_WARNING = (
    "Some predictors have no importance value, and were ranked last. They may be constant, "
    "aliased, or removed by `preProcess`."
)
APPARENT_NOT_LISTED = (
    'With "boot632", `resample` and `pred` hold only held-out rows; caret adds the fit to all rows.'
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Rfe(Selection):
    """A `Selection` whose `results` have one row per subset size. It prints as in caret.

    `variables` has the importance of each retained predictor, by resample and size.
    """

    variables: pd.DataFrame
    optsize: int

    @property
    def bestSubset(self) -> int:
        return self.optsize

    @property
    def bestTune(self) -> Candidate:
        return {"Variables": self.optsize}

    def varImp(self, drop: bool = False) -> pd.DataFrame:
        """Average the importances at the chosen size; with `drop`, of `optVariables` only."""
        rows = self.variables[self.variables["Variables"] == self.optsize]
        if rows.empty:
            raise ValueError(
                f"`optsize` {self.optsize} was not resampled, so it has no importances. Include "
                "it in the `sizes` of rfe."
            )
        means = compute_mean_importances(rows).to_frame()
        return means[means.index.isin(self.optVariables)] if validate_bool(drop, "drop") else means

    def update(self, x: Any = None, y: Any = None, size: int | None = None) -> Rfe:
        """Return a copy refitted to the best `size` predictors: of `x` and `y`, if given."""
        size = validate_integer(size, "size", 1, len(self.data.x.names))
        data = self.data if x is None and y is None else read_dataset(x, y)
        data = outer.convert_logical_columns(data, self.control.functions["fit"], self.dots)
        stream, log = self._get_stream(), FitDiagnostics()
        outer.validate_model_arguments(data, self.control, self.dots, log)
        with activate_stream(stream):
            final_fields = _fit_final_model(
                data, self.control, self.dots, self.variables, size, log
            )
        log.emit_warnings()
        differences = list(dict.fromkeys([*self.differences, *log.differences]))
        updated = replace(
            self, **final_fields, data=data, end=stream.copy(), differences=differences
        )
        if self.resample is None or self.control.returnResamp == "all" or size == self.optsize:
            return updated
        warnings.warn(
            f"`resample` held the scores of size {self.optsize}, not {size}, and was removed.",
            stacklevel=2,
        )
        return replace(updated, resample=None)

    def _build_report_sections(self, top: int) -> tuple[str, pd.DataFrame, str]:
        marks = np.where(self.results["Variables"] == self.optsize, "*", "")
        names = ", ".join(map(as_text, self.optVariables[:top]))
        return (
            self._format_heading(
                "Recursive feature selection", "Resampling performance over subset size"
            ),
            self.results.assign(Selected=marks),
            f"The top {min(top, self.optsize)} variables (out of {self.optsize}):\n   {names}\n",
        )


def rfe(
    x: Any = None,
    y: Any = None,
    sizes: Any = (4, 8, 16),
    metric: str | None = None,
    maximize: bool | None = None,
    rfeControl: SelectionControl | None = None,
    *,
    form: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Any = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **dots: Any,
) -> Rfe:
    """Rank the predictors inside each resample, and score the top-ranked subsets of `sizes`.

    The final model is fitted to all rows, with the best size and the highest mean importances.

    Args:
        x, y, form, data, subset, na_action, contrasts, metric, maximize, checkpoint, seed: As
            for `train`.
        sizes: The numbers of predictors to evaluate. The full set is always evaluated.
        rfeControl: From `rfeControl`. By default `train` fits each subset, on 25 bootstraps.
        **dots: Passed to the ``fit`` function, e.g. ``ntree=`` for `rfFuncs`, or ``method=`` and
            ``trControl=`` for `caretFuncs`.

    >>> from caretpy import data, ldaFuncs, rfeControl
    >>> control = rfeControl(ldaFuncs, method="cv")
    >>> rfe("Species ~ .", data=data("iris"), sizes=[1, 2], rfeControl=control, seed=1).optsize
    4
    """
    start_time, log = time.perf_counter(), FitDiagnostics()
    control = user_control = controls.validate_selection_control(rfeControl, controls.rfeControl)
    with outer.open_selection_stream(seed) as stream:
        dataset = outer.read_selection_data(x, y, form, data, subset, na_action, contrasts)
        dataset = outer.convert_logical_columns(dataset, control.functions["fit"], dots)
        grid = _build_size_grid(sizes, len(dataset.x.names))
        control, metric_names = outer.prepare_resampling(dataset, control, dots, stream, log)
        objective = find_objective(
            metric_names,
            TrainArguments(metric=metric, maximize=maximize),
            dataset.y,
            _enable_class_probs(control),
            log,
        )
        control = _assign_seeds(control, len(grid), stream)
        result = _run_elimination(dataset, control, dots, grid, objective, stream, log, checkpoint)
        result = attach_timings_and_rng_state(result, user_control, seed, start_time)
    log.emit_warnings()
    return result


def _enable_class_probs(control: SelectionControl) -> SelectionControl:
    """Set `classProbs`, so that no message asks for it: ``pred`` returns the probabilities."""
    return replace(control, classProbs=True)


def _build_size_grid(sizes: Any, feature_count: int) -> list[Candidate]:
    """Return one candidate per size in descending order, starting with `feature_count`."""
    unique_sizes = {min(size, feature_count) for size in outer.validate_sizes(sizes)} | {
        feature_count
    }
    return [{"Variables": size} for size in sorted(unique_sizes, reverse=True)]


def _assign_seeds(control: SelectionControl, size_count: int, stream: Stream) -> SelectionControl:
    """Draw or validate `size_count` seeds for each resample, and one more."""
    resample_count, seeds = len(control.index or ()), control.seeds
    if control.draws_seeds and seeds is None:
        return replace(
            control,
            seeds=[draw_seeds(count, stream) for count in [size_count] * resample_count + [1]],
        )
    if seeds is not None and (
        len(seeds) <= resample_count or min(map(len, seeds[:-1])) < size_count or not seeds[-1]
    ):
        raise ValueError(
            f"`seeds` must be a list of length {resample_count + 1}: {size_count} seeds for each "
            f"of the {resample_count} resamples, and then one more."
        )
    return control


def _extend_boot632_seeds(
    control: SelectionControl, size_count: int, stream: Stream
) -> SelectionControl:
    """Derive the missing seeds of the last "boot632" resample from the only one that it has."""
    if control.seeds is None or not control.fits_all_rows:
        return control
    *resample_seeds, last_seeds = control.seeds
    return replace(
        control,
        seeds=[
            *resample_seeds,
            last_seeds + draw_seeds(size_count, stream.copy_with_seed(last_seeds[0])),
        ],
    )


@dataclass(frozen=True, eq=False)
class _EliminationSteps:
    """Fits the sizes of one resample, largest first. Each caches its ranking for the next."""

    functions: Mapping[str, Any]
    rerank: bool

    def fit(self, training: FitContext, candidate: Candidate) -> SubsetFit:
        x, size = training.x, candidate["Variables"]
        is_first = size == len(x.names)
        columns = (
            np.arange(size)
            if is_first
            else get_column_indices(_get_cached_rankings(x)[-1].names[:size], x)
        )
        # A model that will be ranked needs a final fit's outputs, such as importances.
        training = replace(training, last=is_first or self.rerank)
        return fit_subset(self.functions, training, columns, first=is_first, last=False)

    def rank(self, subset: SubsetFit) -> Ranking:
        rankings, training = _get_cached_rankings(subset.all_predictors), subset.training
        if self.rerank or not rankings:
            ranking = call_rank(self.functions["rank"], subset.model, training)
            if len(ranking.names) < len(training.x.names):
                training.log.warn(UNRANKED_WARNING)
                ranking = ranking.append_unranked(subset.all_predictors.names)
            rankings.append(ranking)
        return rankings[-1].restrict_to(training.x.names)


def _get_cached_rankings(x: Predictors) -> list[Ranking]:
    return x.shared("rankings", list)


def _run_elimination(
    data: Dataset,
    control: SelectionControl,
    dots: dict[str, Any],
    grid: list[Candidate],
    objective: Objective,
    stream: Stream,
    log: FitDiagnostics,
    checkpoint_directory: StrPath | None,
) -> Rfe:
    steps = _EliminationSteps(control.functions, control.rerank)
    learner = SelectionLearner("rfe", data, control, dots, steps.fit, steps.rank, grid=grid)
    settings = objective.metric, objective.maximize
    checkpoint = outer.open_selection_checkpoint(checkpoint_directory, learner, settings)
    seeded_control = _extend_boot632_seeds(control, len(grid), stream)
    resamples = plan_resamples(seeded_control, len(data.y), len(grid))
    evaluations = outer.evaluate_selection(learner, resamples, log, checkpoint)
    results = _build_results_table(evaluations, control, grid, objective.names)
    variables = _build_variables_table(evaluations, control, grid)
    with enclose_calls(log):
        size = _select_size(results, control, objective, len(data.x.names))
    warn_of_undefined_outer_scores(evaluations, control, objective.names, "rfe", log)
    if control.fits_all_rows and not stream.emulation.reproduces_caret_bugs:
        del evaluations[ALL_ROWS]
        if control.saveDetails or control.returnResamp != "none":
            log.record_deviation(APPARENT_NOT_LISTED)
    start_time = time.perf_counter()
    return Rfe(
        **_fit_final_model(data, control, dots, variables, size, log),
        times={"final": time.perf_counter() - start_time},
        **_build_resample_tables(evaluations, control, grid, objective.names, size, data),
        method="rfe",
        results=results,
        variables=variables,
        pred=outer.build_prediction_table(evaluations, grid) if control.saveDetails else None,
        metric=objective.metric,
        maximize=objective.maximize,
        perfNames=objective.names,
        control=control,
        data=data,
        dots=dots,
        differences=list(log.differences),
    )


def _build_results_table(
    evaluations: tables.Evaluations,
    control: SelectionControl,
    grid: list[Candidate],
    metric_names: list[str],
) -> pd.DataFrame:
    scores = aggregate_scores(control, list(evaluations.values()), metric_names, "rfe")
    table = outer.build_results_table(scores, metric_names)
    table.insert(0, "Variables", [candidate["Variables"] for candidate in grid])
    return table[::-1].reset_index(drop=True)


def _build_variables_table(
    evaluations: tables.Evaluations, control: SelectionControl, grid: list[Candidate]
) -> pd.DataFrame:
    candidate_indices = range(len(grid))
    rankings = [
        each.extracts[index] for each in evaluations.values() for index in candidate_indices
    ]
    lengths = [len(ranking.names) for ranking in rankings]
    labels = dict.fromkeys(label for ranking in rankings for label in ranking.scores)
    scores = {
        label: np.concatenate(
            [each.scores.get(label, np.full(len(each.names), np.nan)) for each in rankings]
        )
        for label in labels
    }
    label_columns = {
        label: np.repeat(values, lengths)
        for label, values in tables.build_label_columns(
            evaluations, grid, candidate_indices
        ).items()
    }
    if control.method == "LOOCV":
        del label_columns["Resample"]
    names = [name for ranking in rankings for name in ranking.names]
    return pd.DataFrame(scores | {"var": names} | label_columns)


def _select_size(
    results: pd.DataFrame, control: SelectionControl, objective: Objective, feature_count: int
) -> int:
    if results[objective.metric].isna().all():
        raise TrainingError(
            f"{objective.metric} is undefined for every size, as when the held-out outcomes or "
            "predictions are constant. Choose another `metric`, or hold out more rows."
        )
    select_size = control.functions["selectSize"]
    size = select_size(results.copy(), objective.metric, maximize=objective.maximize)
    return validate_integer(size, "selectSize()", 1, feature_count)


def _fit_final_model(
    data: Dataset,
    control: SelectionControl,
    dots: Mapping[str, Any],
    variables: pd.DataFrame,
    size: int,
    log: FitDiagnostics,
) -> dict[str, Any]:
    """Select `size` predictors and fit them to all rows. Return those fields of the result."""
    names, column_names = (
        list(control.functions["selectVar"](variables.copy(), size)),
        set(data.x.names),
    )
    if unknown_names := [name for name in names if name not in column_names]:
        raise ValueError(
            f"The selected predictors {format_quoted_list(unknown_names)} are not columns of `x`."
        )
    training, columns = (
        outer.build_final_fit_context(data, dots, log),
        get_column_indices(names, data.x),
    )
    final = fit_subset(control.functions, training, columns, first=False, last=True)
    return {"optVariables": names, "optsize": size, "fit": final.model}


def _build_resample_tables(
    evaluations: tables.Evaluations,
    control: SelectionControl,
    grid: list[Candidate],
    metric_names: list[str],
    size: int,
    data: Dataset,
) -> dict[str, Any]:
    """Return `resample`, which as in R holds the confusion counts too, and `resampledCM`."""
    if control.method == "LOOCV":
        return {"resample": None, "resampledCM": None}
    candidate_indices: Sequence[int] = range(len(grid))[::-1]
    labels = tables.build_label_columns(evaluations, grid, candidate_indices)
    scores = tables.build_score_table(evaluations, grid, metric_names, candidate_indices)
    cells = outer.build_confusion_table(evaluations, grid, candidate_indices, data.y)
    counts = {} if cells is None else dict(cells.drop(columns=list(labels)).items())
    table = pd.DataFrame(
        {"Variables": labels["Variables"], **scores, **counts, "Resample": labels["Resample"]}
    )
    if control.returnResamp == "final":
        table = table[table["Variables"] == size].reset_index(drop=True)
    return {
        "resample": None if control.returnResamp == "none" else table,
        "resampledCM": None if cells is None else cells[cells["Resample"] != ALL_ROWS],
    }
