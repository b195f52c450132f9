"""Discrete, real and gentle AdaBoost, as the ada package. One fit serves every `iter`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from caretpy.inputs.grids import cross_columns
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.ada.fitted import Ada, ErrorHistory, compute_tree_scores
from caretpy.methods.rpart.fitted import Rpart
from caretpy.methods.rpart.fitting import (
    PartialSurrogateFit,
    ensure_surrogates,
    get_grower,
    grow_with_lazy_surrogates,
)
from caretpy.methods.rpart.options import (
    build_control_arguments,
    correct_minbucket,
    read_control,
    read_split_criterion,
    validate_tree_arguments,
)
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter, SubmodelGrouping
from caretpy.numerics.cart import Control, Grower
from caretpy.numerics.cart.boosting import (
    compute_half_log_odds,
    compute_row_weights,
    refine_step_size,
)
from caretpy.numerics.cart.layout import MAX_DEPTH
from caretpy.rcompat.factors import collation_key
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_sum
from caretpy.rcompat.weighted import draw_weighted
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

SWAPPED_LABELS = "ada's two labels are not in alphabetical order, for which caret swaps them."
_LOSSES = {
    **dict.fromkeys(("exponential", "e", "ada"), "exponential"),
    **dict.fromkeys(("logistic", "l", "l2"), "logistic"),
}


@dataclass(frozen=True, eq=False)
class _ResampleFit:
    """A resample's `model`, and the tree counts (`stages`) at which it will predict."""

    model: Ada | PartialSurrogateFit[Ada]
    stages: set[int]


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        steps = np.arange(1, length + 1)
        return cross_columns({"iter": 50 * steps, "maxdepth": steps, "nu": 0.1})
    sizes = stream.sample_int(1000, length, replace=True) + 1
    depths = stream.sample_int(10, length, replace=True) + 1
    rows = zip(sizes, depths, stream.runif(length, 0.001, 0.5), strict=True)
    return [{"iter": size, "maxdepth": depth, "nu": nu} for size, depth, nu in rows]


def _validate_arguments(training: FitContext) -> None:
    options = training.options
    validate_tree_arguments(training, tuned="maxdepth")
    validate_choice(str(options["loss"]).lower(), "loss", _LOSSES)
    validate_choice(options["type"], "type", ("discrete", "real", "gentle"))
    if options["type"] == "gentle" and options["parms"]:
        training.log.warn('`parms` has no effect on the regression trees of type="gentle".')
    validate_float(options["bag_frac"], "bag_frac", 0, 1)
    validate_float(options["delta"], "delta", low=0)
    validate_integer(options["max_iter"], "max_iter", 1, 2**31)
    validate_bool(options["model_coef"], "model_coef")
    validate_bool(options["bag_shift"], "bag_shift")
    validate_bool(options["verbose"], "verbose")


def _draw_bag(classes: IntArray, excluded_count: int, stream: Stream) -> IntArray:
    """Sample one row of each class, then the other rows without replacement.

    ada's ``bag.frac`` is the fraction of rows excluded, which gives `excluded_count`.
    """
    required_rows = []
    for class_rows in (np.flatnonzero(classes == 1), np.flatnonzero(classes == 0)):
        choices = (
            np.arange(class_rows[0] + 1) if len(class_rows) == 1 else class_rows
        )  # R's sample(n) is 1:n
        required_rows.append(choices[stream.sample_int(len(choices), 1)[0]])
    other_rows = np.delete(np.arange(len(classes)), required_rows)
    drawn = stream.sample_int(len(other_rows), max(len(classes) - excluded_count - 2, 0))
    return np.append(other_rows[drawn], required_rows)


def _compute_coefficient(
    weights: FloatArray, tree_scores: FloatArray, signs: FloatArray, options: Mapping[str, Any]
) -> float:
    """Return the tree's coefficient before shrinkage, given its scores and the row `weights`."""
    if not options["model_coef"]:
        return 1.0
    step_size = compute_half_log_odds(
        np.array([compute_sum(weights[np.sign(tree_scores) != signs])]), True
    )[0]
    is_logistic = _LOSSES[options["loss"].lower()] == "logistic"
    if options["type"] == "discrete" and not is_logistic:
        return step_size
    limits = int(options["max_iter"]), float(options["delta"])
    return refine_step_size(weights, tree_scores, signs, step_size, is_logistic, *limits)


def _run_boosting(
    training: FitContext,
    candidate: Candidate,
    grower: Grower,
    control: Control,
    stream: Stream,
    complete: bool,
) -> Ada:
    x, y, options, nu = training.x, training.y, training.options, candidate["nu"]
    row_count, signs, boosting_type = len(y), 2.0 * y.values - 1, options["type"]
    loss, levels = _LOSSES[options["loss"].lower()], None if boosting_type == "gentle" else y.levels
    criterion = read_split_criterion(replace(training, y=Outcome(y.values, levels)))
    excluded_count = math.floor(options["bag_frac"] * row_count)
    bags = [
        _draw_bag(y.values, excluded_count, stream)
        if excluded_count < row_count
        else np.arange(row_count)
        for _ in range(candidate["iter"])
    ]
    weights, margins, history = (
        np.ones(row_count) / row_count,
        np.zeros(row_count),
        ErrorHistory(y.values),
    )
    trees, alpha = [], np.empty(len(bags))
    for stage, bag in enumerate(bags):
        control.consume_xval_draws(len(bag), stream)
        tree = grower.grow_tree(bag, weights, control, criterion, complete)
        trees.append(Rpart(tree, x.names, x.factors, levels))
        tree_scores = compute_tree_scores(tree, x.values, boosting_type)
        alpha[stage] = nu * _compute_coefficient(weights, tree_scores, signs, options)
        margins += alpha[stage] * tree_scores
        weights = compute_row_weights(signs, margins, loss == "logistic")
        if not np.isfinite(weights).all():
            raise ValueError(f"ada's weights overflowed at tree {stage + 1}. Lower `nu` or `iter`.")
        if training.last:
            history.record_iteration(margins, bag)
    if options["bag_shift"]:
        alpha, margins = 1 - nu + alpha, (1 - nu) * tree_scores + margins
    errs = history.to_frame() if training.last else None
    margins = np.where(margins == 0, _compute_signs(margins, stream), margins)
    return Ada(
        trees, alpha, loss, boosting_type, nu, options["bag_frac"], y, margins, weights, errs
    )


def _compute_signs(margins: FloatArray, stream: Stream) -> FloatArray:
    """Return -1 or 1 for each margin. A margin of exactly 0 gets a random sign."""
    signs = np.sign(margins)
    if tie_count := int(np.count_nonzero(signs == 0)):
        signs[signs == 0] = 2 * draw_weighted(np.full(2, 0.5), tie_count, True, stream.state) - 1
    return signs


def _is_alphabetical(y: Outcome) -> bool:
    assert y.levels is not None
    first, second = map(collation_key, y.levels.texts)
    return bool(first < second)


def _fit_ada(training: FitContext, candidate: Candidate, stream: Stream) -> Ada | _ResampleFit:
    y, is_gentle = training.y, training.options["type"] == "gentle"
    if y.values.min() == y.values.max():
        raise ValueError(
            "ada needs both classes among the training rows, but `y` has only one. "
            "Use stratified or larger resamples."
        )
    if not _is_alphabetical(y) and not stream.emulation.reproduces_caret_bugs:
        training.log.record_deviation(SWAPPED_LABELS)
    control = read_control(training, stream, cp=-1, minsplit=0, xval=0)
    control = replace(control, maxdepth=candidate["maxdepth"])
    control = correct_minbucket(control, is_gentle, stream, training.log)
    target = Outcome(2.0 * y.values - 1) if is_gentle else y
    grower = get_grower(replace(training, y=target), reweighted=True)
    grow = partial(_run_boosting, training, candidate, grower, control)
    model = grow_with_lazy_surrogates(grow, grower, training.last, stream)
    if isinstance(model, Ada):
        return model
    return _ResampleFit(model, {each["iter"] for each in (candidate, *training.grid)})


def _get_margins(
    fitted: Ada | _ResampleFit, x: Predictors, tree_count: int
) -> tuple[Ada, FloatArray]:
    if isinstance(fitted, Ada):
        return fitted, fitted.compute_margins(x.values, {fitted.iter})[fitted.iter]
    model = ensure_surrogates(fitted.model, x)
    margins = x.shared("ada", lambda: model.compute_margins(x.values, fitted.stages), key=fitted)
    return model, margins[tree_count] if tree_count in margins else model.compute_margins(
        x.values, {tree_count}
    )[tree_count]


def _predict_classes(
    fitted: Ada | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    model, margins = _get_margins(fitted, x, candidate["iter"])
    swapped = stream.emulation.reproduces_caret_bugs and not _is_alphabetical(model.actual)
    return ((_compute_signs(margins, stream) > 0) != swapped).astype(np.int64)


def _predict_probabilities(
    fitted: Ada | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    margins = _get_margins(fitted, x, candidate["iter"])[1]
    _compute_signs(margins, stream)  # R predicts the classes again, which advances the generator
    odds = np.exp(np.minimum(np.outer(margins, [-2, 2]), 0))
    return odds / odds.sum(axis=1, keepdims=True)


MODELS = [
    Model(
        method="ada",
        label="Boosted Classification Trees",
        reversed_classes="swaps_prob",
        library="ada",
        tasks=["classification"],
        parameters=[
            Parameter("iter", int, "#Trees", low=1),
            Parameter("maxdepth", int, "Max Tree Depth", low=1, high=MAX_DEPTH),
            Parameter("nu", float, "Learning Rate", low=0),
        ],
        grid=_build_grid,
        fit=_fit_ada,
        predict=_predict_classes,
        prob=_predict_probabilities,
        loop=SubmodelGrouping("iter", by=["nu", "maxdepth"]),
        lists_submodels_in_grid_order=True,
        sort=OrderBy(["iter", "maxdepth", "nu"]),
        arguments={
            "loss": "exponential",
            "type": "discrete",
            "bag_frac": 0.5,
            "model_coef": True,
            "bag_shift": False,
            "max_iter": 20,
            "delta": 1e-10,
            "verbose": False,
            "parms": None,
            **build_control_arguments("maxdepth"),
        },
        check=_validate_arguments,
        factors="kept",
        is_rank_based=True,
        takes_missing=True,
        max_classes=2,
    )
]
