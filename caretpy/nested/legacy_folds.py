"""Detect stored outer folds of caretpy 0.1.2 or earlier that a later correction could change.

Each condition is conservative: if in doubt, the fold is recomputed. The conditions describe past
releases, so they name methods and preprocessing steps, and a new method needs no entry.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from caretpy.engine.checkpoint import DATA, SETTINGS
from caretpy.engine.evaluation import Evaluation
from caretpy.methods.enclosing import take_source_rows
from caretpy.methods.registry import find_model, is_built_in
from caretpy.methods.saved import describe_custom_model
from caretpy.methods.spec import Model
from caretpy.metrics.scoring import Summary
from caretpy.nested.checkpoint_keys import NestedRun
from caretpy.nested.workflow import InnerTuningResult, Workflow
from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.serialization.fingerprints import Fingerprinter
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.selection_rules import best, tolerance

_PROJECTIONS = {"pca", "ica", "kpca"}
_FILTERS = {"zv", "nzv", "corr", "conditionalX", "remove"}
_PLS_METHODS = {"pls", "kernelpls", "simpls", "pcr"}
_FIXED_GRID_METHODS = {"knn", "lm", "glm", "lda", "qda", "multinom", "svmLinear", "treebag"}
_CORRECTED_SUMMARIES = {"prSummary", "multiClassSummary", "mnLogLoss"}
_CORRECTED_FORMULA = re.compile(r"\b1 *[*/]|\(.*\b(scale|as\.numeric)\(")


class LegacyFolds:
    """The outer folds of `run`, as an earlier release may have stored them."""

    def __init__(self, run: NestedRun) -> None:
        self._run = run
        self._training_rows = list((run.outer_control.index or {}).values())
        self._fingerprinters = [Fingerprinter() for _ in run.workflows]
        for workflow, fingerprinter in zip(run.workflows, self._fingerprinters, strict=True):
            fingerprinter.encode([workflow.call, run.outer_control.summaryFunction], "arguments")

    def list_jobs(self) -> range:
        """Return the folds' job numbers. The final models come first, and are never stored."""
        workflow_count = len(self._run.workflows)
        return range(workflow_count, workflow_count * (len(self._training_rows) + 1))

    def has_user_code(self, job: int) -> bool:
        """Whether `job` calls a user's function, whose globals the legacy key leaves out."""
        return self._fingerprinters[job % len(self._fingerprinters)].has_user_code

    def explain_mismatches(self, mismatches: list[str]) -> str | None:
        """Return why an unchanged call could have these key `mismatches`, or None if it cannot."""
        datasets = [workflow.data for workflow in self._run.workflows]
        has_user_code = any(fingerprinter.has_user_code for fingerprinter in self._fingerprinters)
        if mismatches == [SETTINGS] and has_user_code:
            return "your functions were identified by bytecode, which no longer matches"
        if mismatches == [DATA] and any(data.excludes_weights for data in datasets):
            return "the formula's `.` leaves out the `weights` column"
        all_levels = [
            levels for data in datasets for levels in (data.y.levels, *_list_levels(data))
        ]
        if SETTINGS not in mismatches and any(map(_has_non_ascii_label, all_levels)):
            return "non-ASCII labels are sorted as in R"
        return None

    def find_correction(self, job: int, evaluation: Evaluation) -> str | None:
        """Return a correction that could change the stored `evaluation` of `job`, if any could."""
        resample_number, workflow_index = divmod(job, len(self._run.workflows))
        workflow = self._run.workflows[workflow_index]
        if workflow.is_selector:
            return "feature selection was corrected"
        if self._fingerprinters[workflow_index].calls_caretpy:
            return "your function or estimator uses caretpy, which was corrected"
        fold = _StoredFold(
            workflow, self._training_rows[resample_number - 1], evaluation.extracts[workflow_index]
        )
        is_emulated = self._run.start.emulation.reproduces_caret_bugs
        checks = (
            (_check_any_call, _check_emulated_call)
            if is_emulated
            else (_check_any_call, _check_resampling, _check_scores, _check_method, _check_steps)
        )
        return next((cause for check in checks for cause, applies in check(fold) if applies), None)

    def rescore(self, evaluation: Evaluation) -> Evaluation:
        """Recompute the scores from the stored predictions, if the summary function is built in."""
        summary = self._run.outer_control.summaryFunction
        if not isinstance(summary, Summary):
            return evaluation
        return replace(evaluation, scores=list(map(summary.compute_scores, evaluation.held_out)))


@dataclass(frozen=True, eq=False)
class _StoredFold:
    """One workflow on the outer training set `rows`, with its stored tuning result."""

    workflow: Workflow
    rows: IntArray
    inner_result: InnerTuningResult

    @property
    def control(self) -> TrainControl:
        return self.workflow.call.trControl or TrainControl()

    @cached_property
    def model(self) -> Model:
        return find_model(self.workflow.call.method, self.workflow.call.tuneGrid)

    @cached_property
    def methods(self) -> set[str]:
        """The built-in methods whose code the model runs."""
        if is_built_in(self.model):
            return {self.model.method}
        base_method, inherited_fields, _ = describe_custom_model(self.model)
        return {base_method, *inherited_fields.values()} - {""}

    @property
    def steps(self) -> set[str]:
        steps = self.workflow.call.preProcess
        return {steps} if isinstance(steps, str) else set(() if steps is None else steps)

    @cached_property
    def options(self) -> dict[str, Any]:
        dots = self.workflow.call.dots.items()
        return {name.replace(".", "_"): value for name, value in dots if value is not None}

    @cached_property
    def x(self) -> FloatArray:
        permutation = self.workflow.permutation
        return self.workflow.data.x.values[
            self.rows if permutation is None else permutation[self.rows]
        ]

    @property
    def y(self) -> np.ndarray:
        return self.workflow.data.y.values[self.rows]

    @property
    def class_count(self) -> int:
        return self.workflow.data.y.n_classes

    @property
    def has_missing_values(self) -> bool:
        return not self.workflow.data.x.is_finite

    def get_candidates(self, parameter: str) -> np.ndarray:
        """Return the values of the tuning `parameter` that were evaluated."""
        results, best_tune = self.inner_result.results, self.inner_result.bestTune
        values = results[parameter].tolist() if results is not None and parameter in results else []
        return np.unique([*values, *([best_tune[parameter]] if parameter in best_tune else [])])

    def estimate_smallest_inner_size(self) -> float:
        """Return a lower bound on the number of distinct rows in an inner training set."""
        control, sampling = self.control, self.control.sampling
        if control.index or control.method == "timeslice" or (sampling and sampling.name != "up"):
            return 0
        fractions = {"none": 1, "oob": 1, "LOOCV": 1, "LGOCV": control.p}
        is_cv = control.method in ("cv", "repeatedcv")
        fraction = 1 - 1 / control.number if is_cv else fractions.get(control.method, 0.4)
        return fraction * len(self.rows) - max(self.class_count, 5)  # rounding in each stratum


type _Conditions = Iterator[tuple[str, Any]]
"""Pairs of a correction's description and a value that is true if it could apply."""


def _check_any_call(fold: _StoredFold) -> _Conditions:
    data = fold.workflow.data
    yield "non-ASCII labels are sorted as in R", _has_non_ascii_label(data.y.levels)
    yield "formulas were corrected", data.design and _CORRECTED_FORMULA.search(data.design.formula)
    magnitudes = np.abs(np.append(data.x.values, data.y.values))
    is_extreme = (magnitudes > 1e100) | ((magnitudes > 0) & (magnitudes < 1e-100))
    yield "values of extreme magnitude are checked", is_extreme.any()
    has_default_grid = fold.workflow.call.tuneGrid is None
    yield "the default grid's ICA uses `n_comp`", has_default_grid and "ica" in fold.steps
    has_class_options = fold.options.keys() & {"classwt", "cutoff"} and not fold.class_count
    yield (
        "rf's `strata`, `classwt` and `cutoff` are checked",
        "rf" in fold.methods and (has_class_options or "strata" in fold.options),
    )


def _check_resampling(fold: _StoredFold) -> _Conditions:
    control = fold.control
    has_copies = take_source_rows(fold.workflow.data.source_rows, fold.rows) is not None
    holds_out_rows = control.method != "none"
    yield "inner resamples keep copies of a row together", has_copies and holds_out_rows
    is_oob = control.method == "oob" and (control.sampling or "treebag" in fold.methods)
    yield "out-of-bag scores were corrected", is_oob
    has_bounds = any(bound is not None and bound is not False for bound in control.predictionBounds)
    yield "`predictionBounds` apply to resampled predictions", has_bounds and not fold.class_count
    yield "the default grid is built after preprocessing", _may_have_different_grid(fold)


def _may_have_different_grid(fold: _StoredFold) -> bool:
    if fold.workflow.call.tuneGrid is not None or not fold.steps:
        return False
    if len(fold.model.parameters) > 1:
        return "pcaComp" in fold.control.preProcOptions
    if fold.control.search == "random" or "bagImpute" in fold.steps:  # both use the generator
        return True
    if not is_built_in(fold.model):
        return "parameter" not in fold.model.parameter_names
    if fold.methods <= _PLS_METHODS | {"rf"}:  # their grids depend on the number of columns
        return bool(fold.steps & (_FILTERS | _PROJECTIONS))
    return not fold.methods <= _FIXED_GRID_METHODS


def _check_scores(fold: _StoredFold) -> _Conditions:
    """Kappa, Rsquared and ROC changed in their last bits, which matters only in a tie."""
    summary, rule = fold.control.summaryFunction, fold.control.selectionFunction
    results = fold.inner_result.results
    if fold.control.method == "none" or results is None:
        return
    if isinstance(summary, Summary):
        yield f"{summary.__name__} follows caret 7.1-0", summary.__name__ in _CORRECTED_SUMMARIES
        metric = next(
            (name for name in (fold.workflow.call.metric, "Accuracy", "RMSE") if name in results),
            "ROC",
        )
        if metric not in ("Accuracy", "RMSE", "MAE", "Sens", "Spec") and len(results) > 1:
            tie_count = np.isclose(
                results[metric], fold.inner_result.score, rtol=0, atol=1e-12
            ).sum()
            has_unique_best = tie_count == 1 and results[metric].notna().all()
            yield (
                f"rounding can break a tie in {metric}",
                not has_unique_best or not _is_rule(rule, best),
            )
    scores = results.select_dtypes("number").drop(
        columns=list(fold.inner_result.bestTune), errors="ignore"
    )
    yield "`tolerance` was corrected", _is_rule(rule, tolerance) and (scores < 0).any(axis=None)


def _is_rule(rule: Any, function: Any) -> bool:
    return rule == function.__name__ or getattr(rule, "func", rule) is function


def _check_method(fold: _StoredFold) -> _Conditions:
    methods, options = fold.methods, fold.options
    if any(name.startswith("svm") for name in methods):
        yield "an SVM scales its columns even if one is constant", _may_have_constant_column(fold)
    if "nnet" in methods and not fold.class_count and "linout" not in options:
        yield "nnet regression has a linear output", fold.y.min() < 0 or fold.y.max() > 1
    if "rpart2" in methods:
        yield "rpart2 scores each depth", len(fold.get_candidates("maxdepth")) > 1
    yield "gentle ada was corrected", "ada" in methods and options.get("type") == "gentle"


def _may_have_constant_column(fold: _StoredFold) -> bool:
    sampling = fold.control.sampling
    filters_all_columns = fold.steps & {"zv", "nzv"} and not isinstance(
        fold.workflow.call.preProcess, Mapping
    )
    if filters_all_columns and (sampling is None or sampling.first):
        return False
    inner_size = fold.estimate_smallest_inner_size()
    for column in fold.x.T:
        is_missing = np.isnan(column)
        mode_count = np.unique_counts(column[~is_missing]).counts.max(initial=0)
        if mode_count + is_missing.sum() >= inner_size:
            return True
    return False


def _check_steps(fold: _StoredFold) -> _Conditions:
    steps, values = fold.steps, fold.workflow.data.x.values
    if not steps:
        return
    yield (
        "preprocessing of missing values was corrected",
        fold.has_missing_values and steps & {*_PROJECTIONS, "knnImpute", "conditionalX"},
    )
    yield (
        "projections were corrected",
        steps >= {"pca", "range"} or ("spatialSign" in steps and steps & _PROJECTIONS),
    )
    yield '"expoTrans" and "corr" were corrected', steps & {"expoTrans", "corr"}
    yield (
        "power transforms of large values were corrected",
        steps & {"BoxCox", "YeoJohnson", "invHyperbolicSine"} and (np.abs(values) >= 1e4).any(),
    )
    yield (
        "each step in a dict gets only its own columns",
        isinstance(fold.workflow.call.preProcess, Mapping) and steps & {*_FILTERS, "ignore"},
    )


def _check_emulated_call(fold: _StoredFold) -> _Conditions:
    """`emulate` now reproduces more of caret's bugs and failures."""
    data, methods, steps = fold.workflow.data, fold.methods, fold.steps
    has_text = any(levels.from_text for levels in data.x.factors.values())
    has_rare_class = fold.class_count and np.bincount(fold.y, minlength=fold.class_count).min() < 10
    conditions = [
        fold.options.keys() & {"prior", "parms", "var_monotone"},
        "rf" in methods and has_text,
        "gbm" in methods,
        "knn" in methods and (fold.get_candidates("k") >= 500).any(),
        "glmnet" in methods and (fold.x.shape[1] == 1 or steps & (_FILTERS | _PROJECTIONS)),
        methods & _PLS_METHODS and _may_exceed_rank(fold),
        methods & {"lm", "glm"} and data.x.factors,
        "nnet" in methods and has_rare_class,
        steps and data.logicals,
        steps & {"pca", "corr", "knnImpute"} or ("kpca" in steps and fold.has_missing_values),
    ]
    yield "`emulate` reproduces caret more exactly", any(conditions)


def _may_exceed_rank(fold: _StoredFold) -> bool:
    if fold.has_missing_values or fold.steps & (_FILTERS | _PROJECTIONS):
        return True
    rank = np.linalg.matrix_rank(fold.x - fold.x.mean(axis=0))
    component_count = fold.get_candidates("ncomp").max(initial=0)
    return component_count > rank or (
        component_count >= fold.estimate_smallest_inner_size() or _may_have_constant_column(fold)
    )


def _list_levels(data: Dataset) -> list[Levels]:
    fitted_terms = [] if data.design is None else data.design.fitted_terms.values()
    return [*data.x.factors.values(), *(term for term in fitted_terms if isinstance(term, Levels))]


def _has_non_ascii_label(levels: Levels | None) -> bool:
    return levels is not None and any(re.search(r"[^ -~\t\n\r]", text) for text in levels.texts)
