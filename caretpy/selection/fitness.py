"""Scoring one subset of the predictors in `gafs` and `safs`.

The internal fitness drives a search, and sees only the search's own rows. The external fitness is
the score on rows outside the search.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.enclosing import enclose_calls, encloses_copies, take_source_rows
from caretpy.methods.registry import find_model
from caretpy.methods.spec import FitContext, Table
from caretpy.metrics.resampled import select_best_rows
from caretpy.metrics.scoring import HeldOut, Summary
from caretpy.rcompat.session import activate_stream, get_current_stream
from caretpy.resampling.copies import draw_over_sources
from caretpy.resampling.schemes import Splits, draw_partitions, get_complement
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.validation import format_quoted_list
from caretpy.selection.fitting import (
    BuiltInFit,
    BuiltInPredict,
    Prediction,
    UntunedFit,
    UntunedModel,
    call_fit,
    call_pred,
)
from caretpy.tuning.result import Train
from caretpy.tuning.splitting import COPIES_GROUPED

type Fitness = dict[str, float]

OUT_OF_BAG_FITNESS_COPIES = (
    "repeats rows, so the out-of-bag `fitness_intern` would score rows whose copies are in the "
    'bag. Use an outer "cv" or "LGOCV", or caretGA or caretSA with a `trControl` such as "cv".'
)
SIZE_CORRECTED = (
    "`fitness_extern` got the subset's size as `Size`; caret gives 1 or 0, by the first column."
)


@dataclass(frozen=True)
class BuiltInFitness:
    """The built-in ``fitness_intern``: out-of-bag scores, or those that `train` reports."""

    out_of_bag: bool

    def __call__(
        self, object: Any, x: Any = None, y: Any = None, maximize: Any = None, p: Any = None
    ) -> pd.Series:
        is_emulated = get_current_stream().emulation.reproduces_caret_bugs
        if self.out_of_bag and encloses_copies() and not is_emulated:
            raise ValueError(f"The search's training set {OUT_OF_BAG_FITNESS_COPIES}")
        return pd.Series(self.compute_scores(object))

    def compute_scores(self, fitted: Any) -> Fitness:
        if not self.out_of_bag:
            if not isinstance(fitted, Train):
                raise TypeError(
                    f"This `fitness_intern` needs a result of train, not a {type(fitted).__name__}."
                )
            row = select_best_rows(fitted.results, fitted)
            return {name: float(row[name].iloc[0]) for name in row if name in fitted.perfNames}
        if isinstance(fitted, UntunedModel):
            score, fitted = fitted.modelInfo.oob, fitted.finalModel
        else:
            method = getattr(fitted, "train_method", None)
            score = find_model(method).oob if method else None
        if score is None:
            raise TypeError(
                f"This `fitness_intern` needs out-of-bag scores, which a {type(fitted).__name__} "
                "lacks. Replace `fitness_intern` as well as `fit`."
            )
        scores = list(score(fitted).items())[:2]  # any further entries are SDs
        return {name: float(value) for name, value in scores}


def compute_external_fitness(
    summary: Callable[..., Any], held_out: HeldOut, size: int | IntArray
) -> Fitness:
    """Score one candidate. A custom `summary` also gets the subset's `size`, as ``Size``."""
    if isinstance(summary, Summary):
        return {name: float(values[0]) for name, values in summary.compute_scores(held_out).items()}
    levels = held_out.obs.levels
    frame = held_out.to_frame(["Size"]).assign(Size=size)
    scores = summary(frame, list(levels.labels) if levels else None, None)
    if not isinstance(scores, Mapping | pd.Series):
        scores = {f"external{number}": score for number, score in enumerate(np.ravel(scores), 1)}
    return _read_scores(scores, "fitness_extern")


def _read_scores(scores: Any, function_name: str) -> Fitness:
    if isinstance(scores, Mapping | pd.Series) and len(scores):
        values = {name: np.ravel(value) for name, value in scores.items()}
        if all(value.size == 1 and value.dtype.kind in "biuf" for value in values.values()):
            return {str(name): float(value[0]) for name, value in values.items()}
    raise TypeError(
        f"`{function_name}` must return named scores, one number each, as a dict or a Series such "
        f"as {{'RMSE': 0.1}}, not {scores!r}."
    )


def split_holdout(training: FitContext, fraction: float) -> tuple[FitContext, Table]:
    """Hold out a stratified `fraction` of the rows. Copies of a row stay on one side."""
    stream, y, source_rows = get_current_stream(), training.y, training.source_rows

    def draw_rows(outcome: Any) -> Splits:
        return draw_partitions(outcome, 1, fraction, min(5, len(outcome)), stream)

    if source_rows is None or stream.emulation.reproduces_caret_bugs:
        (held_out,) = draw_rows(y).values()
    else:
        training.log.record_deviation(COPIES_GROUPED)
        (held_out,) = draw_over_sources(draw_rows, y, source_rows).values()
    rows = get_complement(held_out, len(y))
    if not len(rows):
        raise ValueError(f"`holdout`={fraction} leaves none of {len(y)} rows to fit. Lower it.")
    assert training.rows is not None
    remaining = Table(training.x.take(rows), y.take(rows))
    context = replace(
        training,
        x=remaining.x,
        y=remaining.y,
        rows=training.rows[rows],
        cut=(training.cut[0] if training.cut else Table(training.x, y), remaining),
        source_rows=take_source_rows(source_rows, rows),
    )
    return context, Table(training.x.take(held_out), y.take(held_out))


@dataclass(frozen=True, eq=False)
class ScoredSubset:
    """The scores of `columns`. `loss` is the internal metric, negated if that is maximized."""

    columns: IntArray
    loss: float
    internal: Fitness
    external: Fitness | None = None
    prediction: Prediction | None = None


@dataclass(frozen=True, eq=False)
class SubsetScorer:
    """Fits and scores subsets of the columns of `training`, for one search.

    Attributes:
        metric, maximize: The internal metric and its direction.
        holdout: The rows that ``fitness_intern`` receives, if not those of `training`.
        test: The rows of the external fitness, if there are any.
        is_final: Whether this is the search on all rows.
    """

    functions: Mapping[str, Any]
    metric: str
    maximize: bool
    training: FitContext
    holdout: Table | None
    test: Table | None
    is_final: bool

    @property
    def feature_count(self) -> int:
        return len(self.training.x.names)

    @property
    def has_built_in_model(self) -> bool:
        """Whether only built-in functions see a model, so that none reads its optional outputs."""
        functions = self.functions
        return (
            isinstance(functions["fit"], BuiltInFit)
            and isinstance(functions["pred"], BuiltInPredict)
            and isinstance(functions["fitness_intern"], BuiltInFitness)
        )

    def fit(self, columns: IntArray, last: bool) -> Any:
        return fit_columns(self.functions["fit"], self.training, columns, last)

    def score(self, columns: IntArray, loss_limit: float | None = None) -> ScoredSubset:
        """Score `columns`. The external scores may be omitted if the loss reaches `loss_limit`."""
        raise_if_cancelled()
        model = self.fit(columns, self._needs_complete_models())
        internal = self._compute_internal_fitness(model, columns)
        if self.metric not in internal:
            raise ValueError(
                f"The internal `metric` {self.metric!r} is not among the scores of "
                f"`fitness_intern`, {format_quoted_list(internal)}."
            )
        loss = -internal[self.metric] if self.maximize else internal[self.metric]
        scored = ScoredSubset(columns, loss, internal)
        is_needed = loss_limit is None or loss < loss_limit
        if self.test is None or not (is_needed or self._may_draw_in_test()):
            return scored
        x, y = self.test
        prediction = call_pred(self.functions["pred"], model, x.select(columns), y.levels)
        external = self._compute_external_fitness(prediction, columns)
        return replace(scored, external=external, prediction=prediction)

    def _needs_complete_models(self) -> bool:
        """Return ``last``. A built-in ``fit`` takes it to mean that optional outputs are read."""
        is_built_in = isinstance(self.functions["fit"], BuiltInFit)
        return not self.has_built_in_model if is_built_in else self.is_final

    def _may_draw_in_test(self) -> bool:
        """Whether predicting and scoring the test rows can advance the stream."""
        fit, summary = self.functions["fit"], self.functions["fitness_extern"]
        if not (self.has_built_in_model and isinstance(summary, Summary)):
            return True
        # randomForest breaks ties without saving the generator's state.
        return not (
            isinstance(fit, UntunedFit) and (fit.method == "rf" or not self.training.y.levels)
        )

    def _compute_internal_fitness(self, model: Any, columns: IntArray) -> Fitness:
        function, training = self.functions["fitness_intern"], self.training
        if isinstance(function, BuiltInFitness):
            with enclose_calls(training.log):
                return function.compute_scores(model)
        x, y = self.holdout or (training.x, training.y)
        frames = x.select(columns).to_frame(), y.to_series()
        with enclose_calls(training.log, training.source_rows):
            scores = function(model, *frames, self.maximize, self.feature_count)
        return _read_scores(scores, "fitness_intern")

    def _compute_external_fitness(self, prediction: Prediction, columns: IntArray) -> Fitness:
        assert self.test is not None
        summary, stream = self.functions["fitness_extern"], get_current_stream()
        prob = None if prediction.prob is None else prediction.prob[None]
        held_out = HeldOut(self.test.y, prediction.pred[None], prob)
        if prob is not None or isinstance(summary, Summary):
            return compute_external_fitness(summary, held_out, len(columns))
        # If `pred` returns a vector, caret's `Size` is 1 if the first column is selected, else 0.
        caret_size = int(0 in columns)
        if stream.emulation.reproduces_caret_bugs:
            return compute_external_fitness(summary, held_out, caret_size)
        caret_scores = None
        with activate_stream(stream.copy()), suppress(ArithmeticError, ValueError):
            caret_scores = compute_external_fitness(summary, held_out, caret_size)
        scores = compute_external_fitness(summary, held_out, len(columns))
        if repr(scores) != repr(caret_scores):
            self.training.log.record_deviation(SIZE_CORRECTED)
        return scores


def fit_columns(
    function: Callable[..., Any], training: FitContext, columns: IntArray, last: bool
) -> Any:
    """Call a search's ``fit(x, y, lev, last, **dots)`` on `columns` of `training`."""
    levels = training.y.levels
    context = replace(training, x=training.x.select(columns), last=last)
    return call_fit(function, context, lev=list(levels.labels) if levels else None, last=last)
