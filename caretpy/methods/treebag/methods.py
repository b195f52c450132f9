"""Bagged trees, as ipred's ``ipredbagg``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import should_reproduce_bug, warn_if_ineffective
from caretpy.methods.enclosing import report_differences
from caretpy.methods.fitted_model import FittedModel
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
    validate_tree_arguments,
)
from caretpy.methods.spec import Candidate, FitContext, Model
from caretpy.metrics.kernels import compute_e1071_agreement, count_tables
from caretpy.metrics.regression import compute_regression_errors
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_mean, compute_sd
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_integer

EMPTY_ROWS = "treebag predicted rows that lack every value, where caret shifts the rows after them."
ENSEMBLE_OUT_OF_BAG = (
    "treebag's out-of-bag scores are those of the ensemble; caret averages those of single trees."
)
_MIN_OOB_TREE_COUNT = 10


@dataclass(frozen=True, eq=False)
class Bag:
    """One tree, `btree`, and the rows that it was grown on, `bindx`."""

    bindx: IntArray
    btree: Rpart


@dataclass(frozen=True, eq=False, repr=False)
class Bagging(FittedModel):
    """Bagged trees: `mtrees`, the outcome `y`, and with ``keepX`` the predictors `X`.

    With ``coob``, `err` is the out-of-bag error rate, or RMSE.

    >>> from caretpy import data, train
    >>> fit = train("mpg ~ .", data=data("mtcars"), method="treebag", nbagg=5, seed=1)
    >>> len(fit.finalModel.mtrees)
    5
    """

    mtrees: list[Bag]
    y: Outcome
    X: Predictors | None = None
    err: float | None = None

    train_method = "treebag"

    def predict(self, newdata: Any, type: str = "class") -> pd.Series | pd.DataFrame:
        """Predict values or classes, or with ``type="prob"`` each class's fraction of the votes."""
        type = match_choice(type, "type", ("class", "prob") if self.y.levels else ("class",))
        (x, rows), stream = self.read_newdata(newdata, "keep"), get_current_stream()
        if type == "prob" and self.y.levels:
            return rows.to_frame(_predict_probabilities(self, x, {}, stream), self.y.levels.labels)
        return rows.to_series(_predict_outcome(self, x, {}, stream), self.y.levels)

    def trim(self) -> Bagging:
        """Return a copy without each tree's training rows."""
        return replace(self, mtrees=[Bag(np.empty(0, np.int64), bag.btree) for bag in self.mtrees])

    def aggregate_predictions(self, x: FloatArray, out_of_bag: bool = False) -> FloatArray:
        """Return each row's votes by class; for regression, its sum and count of predictions."""
        totals, rows = np.zeros((len(x), self.y.n_classes or 2)), np.arange(len(x))
        for bag in self.mtrees:
            is_included = np.bincount(bag.bindx, minlength=len(x)) == 0 if out_of_bag else 1
            predicted = bag.btree.tree.predict(x)
            if self.y.levels:
                totals[rows, predicted.astype(np.int64)] += is_included
            else:
                totals[:, 0] += predicted * is_included
                totals[:, 1] += is_included
        return totals

    def __str__(self) -> str:
        task, size = self.y.task, len(self.mtrees)
        title = f"Bagging {task} trees with {size} bootstrap replications"
        lines = ["", f"{title if size > 1 else task.capitalize() + ' tree'} "]
        if self.err is not None:
            error = "misclassification error" if self.y.levels else "root mean squared error"
            lines.append(f"Out-of-bag estimate of {error}:  {format_number(round(self.err, 4))} ")
        return "\n".join([*lines, ""])


def _validate_arguments(training: FitContext) -> None:
    options = training.options
    validate_tree_arguments(training)
    validate_bool(options["keepX"], "keepX")
    nbagg = validate_integer(options["nbagg"], "nbagg", low=1)
    if options["ns"] is not None:
        validate_integer(options["ns"], "ns", low=1)
    if nbagg == 1:
        warn_if_ineffective(training, {"ns": None}, "on a single tree, which uses all the rows")
    if validate_bool(options["coob"], "coob") and nbagg < _MIN_OOB_TREE_COUNT:
        raise ValueError(f"`coob` needs `nbagg` to be at least {_MIN_OOB_TREE_COUNT}, not {nbagg}.")


@dataclass(frozen=True, eq=False)
class _ResampleFit(PartialSurrogateFit[Bagging]):
    """A resample's model. ``score_out_of_bag()`` gives the scores of ``trainControl("oob")``."""

    score_out_of_bag: Callable[[], dict[str, float]]


def _fit_treebag(
    training: FitContext, candidate: Candidate, stream: Stream
) -> Bagging | PartialSurrogateFit[Bagging]:
    x, y, options, grower = training.x, training.y, training.options, get_grower(training)
    defaults = {"minsplit": 2, "cp": 0} if y.levels else {}
    control = read_control(training, stream, xval=0, **defaults)
    control = correct_minbucket(control, y.levels is None, stream, training.log)
    size, nbagg = int(options["ns"] or len(y)), int(options["nbagg"])
    if not grower.has_observed_value.all() and not stream.emulation.reproduces_caret_bugs:
        training.log.record_deviation(EMPTY_ROWS)

    def grow(stream: Stream, complete: bool) -> Bagging:
        trees = grower.grow_bagged_trees(size, nbagg, control, complete, stream)
        bags = [Bag(rows, Rpart(tree, x.names, x.factors, y.levels)) for rows, tree in trees]
        model = Bagging(bags, y, x if options["keepX"] else None)
        return (
            replace(model, err=_compute_out_of_bag_error(model, x, stream))
            if options["coob"]
            else model
        )

    fitted = grow_with_lazy_surrogates(grow, grower, training.last, stream)
    if not isinstance(fitted, PartialSurrogateFit):
        return fitted
    score = partial(_score_out_of_bag, fitted.model, training, stream.copy())
    return _ResampleFit(fitted.model, fitted.has_missing_values, fitted.regrow, score)


def _compute_out_of_bag_error(model: Bagging, x: Predictors, stream: Stream) -> float:
    """Return the out-of-bag misclassification rate, or RMSE for regression."""
    totals, y = model.aggregate_predictions(x.values, out_of_bag=True), model.y
    if y.levels:
        return compute_mean(_argmax_random_ties(totals, stream) != y.values)
    with np.errstate(invalid="ignore"):
        return compute_mean((totals[:, 0] / totals[:, 1] - y.values) ** 2) ** 0.5


def _argmax_random_ties(votes: FloatArray, stream: Stream) -> IntArray:
    """Return each row's class with the most votes, breaking ties at random."""
    is_maximum = votes == votes.max(axis=1, keepdims=True)
    classes = is_maximum.argmax(axis=1)
    for row in np.flatnonzero(is_maximum.sum(axis=1) > 1):
        tied = np.flatnonzero(is_maximum[row])
        classes[row] = tied[stream.sample_int(len(tied), 1)[0]]
    return classes


def _emulate_row_shift(x: FloatArray, stream: Stream) -> FloatArray:
    """Under emulation, drop all-missing rows and recycle the others, as ipred does."""
    if not stream.emulation.reproduces_caret_bugs:
        return x
    nonempty_rows = np.flatnonzero(~np.isnan(x).all(axis=1))
    return x[np.resize(nonempty_rows, len(x))] if len(nonempty_rows) else x


def _get_prediction_totals(model: Bagging, x: Predictors, stream: Stream) -> FloatArray:
    return x.shared(
        "treebag",
        lambda: model.aggregate_predictions(_emulate_row_shift(x.values, stream)),
        key=model,
    )


def _predict_outcome(
    fitted: Bagging | PartialSurrogateFit[Bagging],
    x: Predictors,
    candidate: Candidate,
    stream: Stream,
) -> NDArray[Any]:
    model = ensure_surrogates(fitted, x)
    totals = _get_prediction_totals(model, x, stream)
    return _argmax_random_ties(totals, stream) if model.y.levels else totals[:, 0] / totals[:, 1]


def _predict_probabilities(
    fitted: Bagging | PartialSurrogateFit[Bagging],
    x: Predictors,
    candidate: Candidate,
    stream: Stream,
) -> FloatArray:
    model = ensure_surrogates(fitted, x)
    return _get_prediction_totals(model, x, stream) / len(model.mtrees)


def _score_predictions(predicted: NDArray[Any], observed: Outcome) -> dict[str, float]:
    if observed.levels:
        table = count_tables(predicted[None].astype(np.int64), observed.values, observed.n_classes)
        accuracy, kappa = compute_e1071_agreement(table)
        return {"Accuracy": float(accuracy[0]), "Kappa": float(kappa[0])}
    rmse, r_squared, _ = compute_regression_errors(predicted[None], observed.values)
    return {"RMSE": float(rmse[0]), "Rsquared": float(r_squared[0])}


def _score_out_of_bag(model: Bagging, training: FitContext, stream: Stream) -> dict[str, float]:
    """Score each row with the trees for which it is out of bag. Skip rows that never are."""
    x, y = training.x.values, training.y
    if should_reproduce_bug(ENSEMBLE_OUT_OF_BAG, training, stream):
        return _score_single_trees(model, x)
    totals = model.aggregate_predictions(x, out_of_bag=True)
    has_votes = totals.any(axis=1)
    if not has_votes.any():
        raise ValueError(
            f"No row is out of bag with `nbagg`={len(model.mtrees)}. Raise it, or resample."
        )
    totals = totals[has_votes]
    predicted = _argmax_random_ties(totals, stream) if y.levels else totals[:, 0] / totals[:, 1]
    return _score_predictions(predicted, y.take(has_votes))


def _score_single_trees(model: Bagging, x: FloatArray) -> dict[str, float]:
    """Return the mean and SD of the single trees' out-of-bag scores, as caret does."""
    scores = []
    for bag in model.mtrees:
        is_out_of_bag = np.bincount(bag.bindx, minlength=len(x)) == 0
        scores.append(
            _score_predictions(
                bag.btree.tree.predict(x[is_out_of_bag]), model.y.take(is_out_of_bag)
            )
        )
    table = np.array([list(each.values()) for each in scores])
    columns = [*scores[0], *(f"{name}SD" for name in scores[0])]
    return dict(zip(columns, [*compute_mean(table), *compute_sd(table)], strict=True))


def _get_out_of_bag_scores(fitted: Bagging | _ResampleFit) -> dict[str, float]:
    if isinstance(fitted, _ResampleFit):
        return fitted.score_out_of_bag()
    if fitted.X is None:
        raise ValueError("The out-of-bag scores of bagged trees need `keepX=True`.")
    training = FitContext(fitted.X, fitted.y)
    scores = _score_out_of_bag(fitted, training, get_current_stream().copy())
    report_differences(training.log.differences)
    return scores


def _compute_importance(fitted: Bagging) -> pd.DataFrame:
    """Average the trees' importances."""
    trees = [bag.btree for bag in fitted.mtrees]
    means = compute_mean(
        [tree.sum_improvements(surrogates=False, competes=True)[0] for tree in trees]
    )
    order = trees[0].sort_columns_by_name(range(len(means)))
    return pd.DataFrame({"Overall": means}, list(trees[0].xNames)).iloc[order]


def _list_predictors(fitted: Bagging, surrogate: bool = True) -> list[Any]:
    names = (name for bag in fitted.mtrees for name in bag.btree.predictors(surrogate))
    return list(dict.fromkeys(names))


MODELS = [
    Model(
        method="treebag",
        label="Bagged CART",
        library="ipred",
        trim=Bagging.trim,
        fit=_fit_treebag,
        predict=_predict_outcome,
        prob=_predict_probabilities,
        arguments={
            "nbagg": 25,
            "ns": None,
            "coob": False,
            "keepX": False,
            **build_control_arguments(),
        },
        check=_validate_arguments,
        oob=_get_out_of_bag_scores,
        varImp=_compute_importance,
        predictors=_list_predictors,
        factors="kept",
        is_rank_based=True,
        takes_missing=True,
    )
]
