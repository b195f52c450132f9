"""`safs`: feature selection by simulated annealing."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from caretpy.engine.checkpoint import StrPath
from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.formats import as_text, format_number, round_to_digits
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.validation import validate_bool, validate_integer
from caretpy.selection import iterative_control, outer
from caretpy.selection.annealing_operators import read_subset
from caretpy.selection.control import SelectionControl, validate_selection_control
from caretpy.selection.fitness import ScoredSubset, SubsetScorer
from caretpy.selection.iterative_learner import SearchPath, compute_similarity, pad_count
from caretpy.selection.iterative_resampling import require_search_memory, resample_search
from caretpy.selection.iterative_result import IterativeSelection, SearchHistory
from caretpy.selection.result import attach_timings_and_rng_state
from caretpy.selection.variable_differences import build_membership_matrix

NO_DIFFERENCES_WARNING = (
    "No resample's search varied enough to compute the variable differences, so `varImp` is "
    "unavailable. Raise `iters`, or pass `differences=False`."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Safs(IterativeSelection):
    """An `IterativeSelection` by simulated annealing. It prints as in caret."""

    @property
    def sa(self) -> SearchHistory:
        return self.final_search

    @property
    def all_vars(self) -> list[Any]:
        return list(self.data.x.names)

    def _describe_search(self) -> tuple[str, list[str]]:
        lines = [f"Maximum search iterations: {self.iters} "]
        if math.isfinite(self.control.improve):
            restart_count = (self.internal["Note"] == "Restart").sum() / len(self.resampled_vars)
            lines.append(
                f"Restart after {self.control.improve} iterations without improvement "
                f"({as_text(round_to_digits(restart_count, 1))} restarts on average)"
            )
        return "Simulated Annealing Feature Selection", lines


def safs(
    x: Any = None,
    y: Any = None,
    iters: int = 10,
    differences: bool = True,
    safsControl: SelectionControl | None = None,
    *,
    form: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    contrasts: Any = None,
    checkpoint: StrPath | None = None,
    seed: int | None = None,
    **dots: Any,
) -> Safs:
    """Anneal a subset of predictors in each resample, and select an iteration by held-out score.

    The final model has the subset of that iteration in one more search, on all rows.

    Args:
        x, y, form, data, subset, na_action, contrasts, checkpoint, seed: As for `train`.
        iters: The number of subsets that each search evaluates.
        differences: Compute the statistics that `varImp` needs.
        safsControl: From `safsControl`. By default `train` fits each subset, in 10 folds.
        **dots: Passed to the ``fit`` function, e.g. ``ntree=`` for `rfSA`, or ``method=`` and
            ``trControl=`` for `caretSA`.

    >>> from caretpy import data, rfSA, safsControl
    >>> control = safsControl(rfSA, number=3)
    >>> safs("mpg ~ .", data=data("mtcars"), safsControl=control, ntree=20, seed=1).averages.shape
    (10, 4)
    """
    start_time, log = time.perf_counter(), FitDiagnostics()
    control = validate_selection_control(safsControl, iterative_control.safsControl)
    search = _AnnealingSearch(validate_integer(iters, "iters", low=1), control.improve)
    differences = validate_bool(differences, "differences")
    with outer.open_selection_stream(seed) as stream:
        dataset = outer.read_selection_data(x, y, form, data, subset, na_action, contrasts)
        dataset = outer.convert_logical_columns(dataset, control.functions["fit"], dots)
        if not callable(initial := control.functions["initial"]):
            read_subset(initial, len(dataset.x.names), "`initial`")
        require_search_memory(search, dataset, control)
        result = Safs(
            **resample_search(search, dataset, control, dots, differences, stream, log, checkpoint)
        )
        if differences and result.variable_differences is None:
            log.warn(NO_DIFFERENCES_WARNING)
        result = attach_timings_and_rng_state(result, control, seed, start_time)
    log.emit_warnings()
    return result


@dataclass(frozen=True, eq=False)
class _AnnealingSearch:
    """After `max_stall_count` iterations without improvement, it restarts from the best subset."""

    name: ClassVar[str] = "safs"
    abbreviation: ClassVar[str] = "SA"

    iteration_count: int
    max_stall_count: float

    def run(self, scorer: SubsetScorer, report: Callable[[str], None] | None) -> SearchPath:
        thresholds = get_current_stream().runif(self.iteration_count).tolist()
        subsets: list[ScoredSubset] = []
        rows, current = [], None
        best_index, cycle, cycle_start, stall_count = 0, 1, 0, 0
        for index, threshold in enumerate(thresholds):
            new = _score_next_subset(current, scorer)
            subsets.append(new)
            best, cycle_length = subsets[best_index], index + 1 - cycle_start
            if index == 0 or new.loss < best.loss:
                note, probability, best_index, stall_count = "Improved", 1.0, index, 0
            else:
                probability = float(
                    scorer.functions["prob"](old=best.loss, new=new.loss, iteration=cycle_length)
                )
                note = "Accepted" if probability > threshold else "Discarded"
                stall_count += 1
            if note != "Discarded":
                current = new
            row = {
                "Best": subsets[best_index].internal[scorer.metric],
                "Note": note,
                "Random": threshold,
                "Prob": probability,
                "Iter": index + 1,
                "Cycle": cycle,
                "SinceRestart": cycle_length,
                **_compare_with_earlier(subsets, best, scorer.feature_count),
            }
            if report:
                number = pad_count(index + 1, self.iteration_count)
                report(f"{number} {_format_step(row, new, best, scorer.metric)}")
            if stall_count == self.max_stall_count:
                row["Note"], current = "Restart", best
                cycle, cycle_start, stall_count = cycle + 1, index + 1, 0
                if report:
                    report(f"restart, goto iter {best_index + 1} ")
            rows.append(row)
        return SearchPath(subsets, rows, best_index)


def _score_next_subset(current: ScoredSubset | None, scorer: SubsetScorer) -> ScoredSubset:
    """Score a perturbation of `current`, or without one the initial subset."""
    functions, feature_count = scorer.functions, scorer.feature_count
    if current is not None:
        key, proposal = "perturb", functions["perturb"](current.columns.copy(), vars=feature_count)
    else:
        key, initial = "initial", functions["initial"]
        proposal = initial(vars=feature_count) if callable(initial) else initial
    columns = read_subset(proposal, feature_count, f"The result of `{key}`")
    if not len(columns):
        columns = get_current_stream().sample_int(feature_count, 1)
    scored = scorer.score(columns)
    if current is None and np.isnan(scored.loss):
        raise ValueError(
            f"The internal {scorer.metric} is undefined for the initial subset. Choose another "
            "`metric`."
        )
    return scored


def _compare_with_earlier(
    subsets: list[ScoredSubset], best: ScoredSubset, feature_count: int
) -> dict[str, Any]:
    """Return the last subset's size, and its similarity to the previous one and to `best`."""
    similarities = [np.nan, np.nan]
    if len(subsets) > 1:
        compared = [subset.columns for subset in (subsets[-1], subsets[-2], best)]
        masks = build_membership_matrix(compared, feature_count)
        similarities = compute_similarity(masks[0], masks[1:]).tolist()
    size = len(subsets[-1].columns)
    return {"Size": size, "Similarity": similarities[0], "Similarity_B": similarities[1]}


def _format_step(row: dict[str, Any], new: ScoredSubset, best: ScoredSubset, metric: str) -> str:
    score, best_size = format_number(new.internal[metric]), len(best.columns)
    if new is best:
        return f"{score} ({best_size})"
    change = f"{size_change:+}" if (size_change := len(new.columns) - best_size) else ""
    outcome = " *"
    if row["Note"] != "Improved":
        outcome = f"  {format_number(row['Prob'])}  {'A' * (row['Note'] == 'Accepted')}"
    return (
        f"{format_number(best.internal[metric])}->{score} "
        f"({best_size}{change}, {row['Similarity_B']:.1f}%){outcome}"
    )
