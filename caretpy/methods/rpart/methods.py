"""One tree, tuned by its complexity (rpart), by its depth (rpart2), or not at all (rpart1SE)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.rpart.cross_validation import (
    cross_validate_tree,
    draw_folds,
    find_growth_nodes,
)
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
    move_keywords_to_control,
    read_control,
    read_split_criterion,
    validate_tree_arguments,
)
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter, SubmodelGrouping
from caretpy.numerics.cart import Control, Grower, SplitCriterion, Tree
from caretpy.numerics.cart.layout import MAX_DEPTH
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.lazy import make_lazy
from caretpy.runtime.validation import validate_bool

ABSENT_CLASS = "Trees were scored where a resample lacks the last class, on which caret fails."
NO_SPLIT = "Trees were scored where a resample's tree has no split, on which caret fails."
IGNORED_WEIGHTS = "rpart1SE used `weights`; caret ignores them."
SUBMODEL_DEPTH = (
    "rpart2 scored a tree of each `maxdepth`; caret prunes the deepest one to that many splits."
)


@dataclass(frozen=True, eq=False)
class _ResampleFit:
    """A resample's tree, and the `candidate` that it was grown for.

    Other candidates prune it, unless ``grow_to_depth(maxdepth)`` gives each its own tree.
    """

    tree: Tree | PartialSurrogateFit[Tree]
    candidate: Candidate
    grow_to_depth: Callable[[int], Tree | PartialSurrogateFit[Tree]] | None = None


def _compute_full_cp_table(x: Predictors, y: Outcome, stream: Stream) -> FloatArray:
    """Return the cp table from which caret takes its grids. It ignores weights and `control`."""
    grower, control = Grower(x.values, x.factors, y.values, y.n_classes, y.values), Control(cp=0)
    control.consume_xval_draws(int(grower.has_observed_value.sum()), stream)
    return grower.grow_tree(
        np.arange(len(y)), None, control, SplitCriterion(), complete=False
    ).cp_table


def _sample_unique(values: NDArray[Any], length: int, stream: Stream) -> list[Any]:
    """Return R's ``unique(sample(values, length, replace = TRUE))``."""
    if len(values) == 1 and values[0] >= 1:  # R then samples from 1 up to that value
        values = np.arange(1, values[0] + 1)
    return list(dict.fromkeys(values[stream.sample_int(len(values), length, replace=True)]))


def _build_cp_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    cps = _compute_full_cp_table(x, y, stream)[:, 0]
    if search == "random":
        return [{"cp": cp} for cp in _sample_unique(cps, length, stream)]
    if len(cps) < length:
        cps = make_even_sequence(cps.min(), cps.max(), length)
    return [{"cp": cp} for cp in cps[:length]]


def _build_depth_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    split_counts = _compute_full_cp_table(x, y, stream)[1:, 1]
    depths = split_counts[split_counts <= MAX_DEPTH]
    chosen = (
        _sample_unique(depths, length, stream) if search == "random" and len(depths) else depths
    )
    return [{"maxdepth": depth} for depth in chosen[:length]]


def _read_settings(training: FitContext, stream: Stream, **overrides: Any) -> Control:
    """Return the user's `control`, with the settings in `overrides`."""
    control = replace(read_control(training, stream), **overrides)
    return correct_minbucket(control, training.y.levels is None, stream, training.log)


def _grow_tree(training: FitContext, stream: Stream, **overrides: Any) -> Any:
    y, grower = training.y, get_grower(training)
    control = _read_settings(training, stream, **overrides)
    criterion = read_split_criterion(training)
    if y.levels and y.values.max() < y.n_classes - 1:
        has_prior_or_loss = criterion.prior is not None or criterion.loss is not None
        if training.class_probs or has_prior_or_loss or not y.values.any():
            fail_if_emulating(ABSENT_CLASS, training, stream)

    def grow(stream: Stream, complete: bool) -> Tree:
        return grower.grow_tree(np.arange(len(y)), training.weights, control, criterion, complete)

    return grow_with_lazy_surrogates(grow, grower, training.last, stream)


def _build_final_model(tree: Tree, training: FitContext, stream: Stream) -> Rpart:
    x, y = training.x, training.y
    weights = training.weights
    if weights is None:
        weights = get_grower(training).has_observed_value.astype(float)
    indices = find_growth_nodes(
        tree, x.values, weights, np.zeros(len(y), bool), read_control(training, stream)
    )
    return Rpart(
        tree,
        x.names,
        x.factors,
        y.levels,
        omitted=len(y) - int(tree.nodes["n"][0]),
        y=y.values.astype(float),
        terminal_numbers=tree.nodes["number"][indices],
        loss=read_split_criterion(training).loss,
    )


def _fit_by_cp(training: FitContext, candidate: Candidate, stream: Stream) -> Rpart | _ResampleFit:
    cp = candidate["cp"]
    if not training.last:
        return _ResampleFit(_grow_tree(training, stream, cp=cp), candidate)
    return _build_final_model(_grow_tree(training, stream, cp=0.0), training, stream).prune(cp)


def _fit_by_depth(
    training: FitContext, candidate: Candidate, stream: Stream
) -> Rpart | _ResampleFit:
    fitted_tree = _grow_tree(training, stream, maxdepth=candidate["maxdepth"])
    if training.last:
        return _build_final_model(fitted_tree, training, stream)
    if len(fitted_tree.model.nodes) == 1 and len(training.grid) > 1:
        fail_if_emulating(NO_SPLIT, training, stream)
    if stream.emulation.reproduces_caret_bugs:
        return _ResampleFit(fitted_tree, candidate)

    @cache
    def grow_to_depth(depth: int) -> PartialSurrogateFit[Tree]:
        """Grow a new tree: truncation would retain splits that pass `cp` only via descendants."""
        partial_fit: PartialSurrogateFit[Tree] = _grow_tree(training, stream, maxdepth=depth)
        pruned = fitted_tree.model.prune(_interpolate_cp(fitted_tree.model, depth))
        if not np.array_equal(partial_fit.model.nodes["number"], pruned.nodes["number"]):
            training.log.record_deviation(SUBMODEL_DEPTH)
        return partial_fit

    return _ResampleFit(fitted_tree, candidate, grow_to_depth)


def _fit_untuned(
    training: FitContext, candidate: Candidate, stream: Stream
) -> Rpart | _ResampleFit:
    """Fit rpart1SE, which in spite of its name is R's ``rpart`` without further pruning."""
    if training.weights is not None and should_reproduce_bug(IGNORED_WEIGHTS, training, stream):
        training = replace(training, weights=None)
    return fit_cross_validated_tree(training, candidate, stream)


def fit_cross_validated_tree(
    training: FitContext, candidate: Candidate, stream: Stream, fold_indices: IntArray | None = None
) -> Rpart | _ResampleFit:
    """Fit as R's ``rpart``. A resample makes the draws of its cross-validation, but skips it.

    `fold_indices` has each row's fold, instead of `xval` random ones.
    """
    training = move_keywords_to_control(training)
    control = _read_settings(training, stream)
    rows = get_grower(training).select_usable_rows(np.arange(len(training.y)), training.weights)
    if fold_indices is None and control.xval:
        fold_indices = draw_folds(len(rows), control.xval, stream)
    tree = _grow_tree(training, stream)
    if not training.last:
        return _ResampleFit(tree, candidate)
    model = _build_final_model(tree, training, stream)
    if fold_indices is None or not fold_indices.any():
        return model
    criterion = read_split_criterion(training)
    arguments = tree, training, control, criterion, rows, fold_indices, stream.copy()
    if criterion.loss is not None or control.usesurrogate < 2:  # it may record a deviation
        return replace(model, xval_errors=cross_validate_tree(*arguments))
    # It costs as much as ten folds of `train`, whose result does not depend on it.
    return replace(model, xval_errors=make_lazy(cross_validate_tree, *arguments))


def _interpolate_cp(tree: Tree, depth: int) -> float:
    """Interpolate `cp` in the cp table, treating `depth` as a split count, as caret does."""
    cps, split_counts = tree.cp_table[:, 0], tree.cp_table[:, 1]
    if depth > split_counts[-1]:
        return cps[-1] * 0.99
    i = np.searchsorted(split_counts, depth, side="right") - 1
    if split_counts[i] == depth:
        return cps[i]
    return cps[i] + (cps[i + 1] - cps[i]) * (
        (depth - split_counts[i]) / (split_counts[i + 1] - split_counts[i])
    )


def _find_terminal_nodes(
    fitted: Rpart | _ResampleFit, x: Predictors, candidate: Candidate
) -> tuple[Tree, IntArray]:
    """Return the tree for `candidate`, and the index of each row's terminal node."""
    if isinstance(fitted, Rpart):
        return fitted.tree, fitted.tree.find_terminal_nodes(x.values)
    is_submodel = candidate != fitted.candidate
    if is_submodel and fitted.grow_to_depth:
        tree = ensure_surrogates(fitted.grow_to_depth(candidate["maxdepth"]), x)
        return tree, tree.find_terminal_nodes(x.values)
    tree = ensure_surrogates(fitted.tree, x)
    if not is_submodel:
        return tree, tree.find_terminal_nodes(x.values)
    cp = candidate["cp"] if "cp" in candidate else _interpolate_cp(tree, candidate["maxdepth"])
    return tree, tree.find_terminal_nodes(x.values, cp)


def _predict_outcome(
    fitted: Rpart | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    tree, terminal_nodes = _find_terminal_nodes(fitted, x, candidate)
    values = tree.nodes["value"][terminal_nodes]
    return values.astype(np.int64) if len(tree.prior) else values


def _predict_probabilities(
    fitted: Rpart | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    tree, terminal_nodes = _find_terminal_nodes(fitted, x, candidate)
    return tree.probabilities[terminal_nodes]


def _compute_importance(
    fitted: Rpart, surrogates: bool = False, competes: bool = True
) -> pd.DataFrame:
    """Sum the split improvements. Predictors with splits come first, sorted by name."""
    sums, split_counts = fitted.sum_improvements(
        validate_bool(surrogates, "surrogates"), validate_bool(competes, "competes")
    )
    order = [
        *fitted.sort_columns_by_name(np.flatnonzero(split_counts)),
        *np.flatnonzero(split_counts == 0),
    ]
    return pd.DataFrame({"Overall": sums}, list(fitted.xNames)).iloc[order]


_build_model = partial(
    Model,
    label="CART",
    library="rpart",
    predict=_predict_outcome,
    prob=_predict_probabilities,
    varImp=_compute_importance,
    predictors=Rpart.predictors,
    trim=Rpart.trim,
    factors="kept",
    is_rank_based=True,
    takes_weights=True,
    takes_missing=True,
)

UNTUNED_TREE = _build_model(
    method="rpart1SE",
    fit=_fit_untuned,
    check=validate_tree_arguments,
    arguments={**build_control_arguments(), "parms": None},
)

MODELS = [
    _build_model(
        method="rpart",
        parameters=[Parameter("cp", float, "Complexity Parameter")],
        grid=_build_cp_grid,
        fit=_fit_by_cp,
        loop=SubmodelGrouping("cp", largest=False),
        check=partial(validate_tree_arguments, tuned="cp"),
        sort=OrderBy(["-cp"]),
        arguments={**build_control_arguments("cp", "xval"), "parms": None},
    ),
    UNTUNED_TREE,
    _build_model(
        method="rpart2",
        parameters=[Parameter("maxdepth", int, "Max Tree Depth", low=1, high=MAX_DEPTH)],
        grid=_build_depth_grid,
        fit=_fit_by_depth,
        loop=SubmodelGrouping("maxdepth"),
        check=partial(validate_tree_arguments, tuned="maxdepth"),
        sort=OrderBy(["maxdepth"]),
        arguments={**build_control_arguments("maxdepth", "xval"), "parms": None},
    ),
]
