"""`gbm`, called directly, with its own cross-validation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.direct import (
    DirectData,
    convert_logical_outcome,
    convert_outcome_to_classes,
    fit_directly,
    format_call,
    read_direct_data,
)
from caretpy.methods.folds import draw_fold_numbers, map_folds
from caretpy.methods.gbm.fitted import Gbm, recode_columns
from caretpy.methods.gbm.losses import BINARY_LEVELS, Distribution
from caretpy.methods.gbm.methods import MODELS, count_training_rows
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import validate_bool, validate_integer

FOLD_WEIGHTS = "gbm's folds kept each row's weight; R gives the weights to other rows."
_GBM = MODELS[0]


def gbm(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    distribution: Any = None,
    data: Any = None,
    weights: Any = None,
    n_trees: int = 100,
    interaction_depth: int = 1,
    n_minobsinnode: int = 10,
    shrinkage: float = 0.1,
    cv_folds: int = 0,
    keep_data: bool = True,
    class_stratify_cv: bool | None = None,
    n_cores: int | None = None,
    **options: Any,
) -> Gbm:
    """Fit a gradient boosted model, as R's ``gbm`` does.

    Args:
        x, y: The predictors and the outcome, or a formula and its `data`.
        distribution: The loss, by default chosen from the outcome. As in R, "bernoulli" and
            "adaboost" need an outcome of 0 and 1.
        cv_folds: Above 1, the number of folds that give ``cv_error``, for `gbm_perf`.
        class_stratify_cv: Whether the folds are stratified; by default only if multinomial.
        n_cores: As in R, with 1 the final model continues the last fold's random stream.
        **options: Those of the method "gbm", such as ``bag_fraction`` and ``train_fraction``.

    >>> from caretpy import data
    >>> model = gbm("mpg ~ wt + hp", data("mtcars"), n_minobsinnode=3, cv_folds=3)
    >>> model.distribution.name, model.cv_error.shape
    ('gaussian', (100,))
    """
    training = read_direct_data(
        x,
        y,
        data,
        formula=formula,
        weights=weights,
        na_action="pass",
        factors="kept",
        drop_unused=True,
    )
    training, distribution = _encode_outcome(training, distribution)
    fold_count = validate_integer(cv_folds, "cv_folds", 0, len(training.x))
    is_serial = n_cores is not None and validate_integer(n_cores, "n_cores", 1) == 1
    is_stratified = distribution == "multinomial"
    if class_stratify_cv is not None:
        is_stratified = validate_bool(class_stratify_cv, "class_stratify_cv")

    def fit_model(context: FitContext, candidate: Candidate, stream: Stream) -> Gbm:
        if fold_count <= 1:
            return _GBM.fit(context, candidate, stream)
        folds = _draw_folds(context, fold_count, is_stratified, stream)
        fields = _cross_validate(context, candidate, folds, is_serial, stream)
        return replace(_GBM.fit(context, candidate, stream), cv_folds=fold_count, **fields)

    candidate = {
        "n.trees": n_trees,
        "interaction.depth": interaction_depth,
        "n.minobsinnode": n_minobsinnode,
        "shrinkage": shrinkage,
    }
    shown_arguments = {"distribution": distribution, "weights": weights, **candidate, **options}
    call = format_call("gbm", training, **shown_arguments, cv_folds=cv_folds or None)
    options |= {"distribution": distribution, "keep_data": keep_data}
    return fit_directly(replace(_GBM, fit=fit_model), training, candidate, options, call)


def _encode_outcome(training: DirectData, distribution: Any) -> tuple[DirectData, Any]:
    """Return the data with the outcome coded for the loss, and the loss, by name if possible."""
    if isinstance(distribution, Mapping) and list(distribution) == ["name"]:
        distribution = distribution["name"]
    training = convert_logical_outcome(training)
    y = training.y
    if distribution is None:
        has_two_values = len(np.unique(y.values)) == 2
        distribution = "bernoulli" if has_two_values else "multinomial" if y.levels else "gaussian"
    if distribution == "multinomial":
        training = convert_outcome_to_classes(training)
    elif Distribution(distribution).is_binary:
        if y.levels is not None or not np.isin(y.values, (0, 1)).all():
            raise ValueError(
                f"`distribution` {distribution!r} needs an outcome of 0 and 1, with no missing "
                'values. Recode it, as with `y == "yes"`.'
            )
        training = training.with_outcome(Outcome(1 - y.values.astype(np.int64), BINARY_LEVELS))
    return training, distribution


def _draw_folds(
    training: FitContext, fold_count: int, is_stratified: bool, stream: Stream
) -> IntArray:
    """Return the fold of each row that `train_fraction` leaves for training."""
    y = training.y
    codes = y.values[: count_training_rows(training.options, len(y))]
    if is_stratified and training.options["distribution"] not in ("bernoulli", "multinomial"):
        training.log.warn("`class_stratify_cv` applies only to bernoulli and multinomial models.")
        is_stratified = False
    if not is_stratified:
        return draw_fold_numbers(len(codes), fold_count, stream)
    counts = np.bincount(codes, minlength=y.n_classes)
    if counts.min() < fold_count:
        raise ValueError(f"`cv_folds` is {fold_count}, but a class has only {counts.min()} rows.")
    folds = np.empty(len(codes), np.int64)
    for code in (1, 0) if y.levels is BINARY_LEVELS else range(y.n_classes):
        folds[codes == code] = draw_fold_numbers(counts[code], fold_count, stream)
    return folds


def _cross_validate(
    training: FitContext, candidate: Candidate, folds: IntArray, is_serial: bool, stream: Stream
) -> dict[str, Any]:
    """Return `cv_error` and `cv_fitted`. Each fold is a model's validation rows."""
    x, weights, sizes = training.x, training.weights, np.bincount(folds)
    seeds = stream.runif(len(sizes), -(2**31 - 1), 2**31).astype(np.int64)
    streams = [stream.copy_with_seed(int(seed)) for seed in seeds]
    misaligns_weights = (
        weights is not None
        and np.ptp(weights) > 0
        and should_reproduce_bug(FOLD_WEIGHTS, training, stream)
    )

    def fit_fold(fold: int) -> Gbm:
        order = np.argsort(folds == fold, kind="stable")
        weight_rows = np.arange(len(order)) if misaligns_weights else order
        overrides = {"train_fraction": None, "keep_data": False, "verbose": False}
        subset = replace(
            training,
            x=x.take(order),
            y=training.y.take(order),
            weights=None if weights is None else weights[weight_rows],
            options={**training.options, **overrides, "nTrain": len(order) - sizes[fold]},
        )
        return _GBM.fit(subset, candidate, streams[fold])

    models = map_folds(fit_fold, len(sizes), training)
    if is_serial:
        stream.state[...] = streams[-1].state
    errors = sizes @ np.array([model.valid_error for model in models]) / len(folds)
    best = int(np.nan_to_num(errors, nan=np.inf).argmin()) + 1
    scores = np.empty((len(folds), models[0].num_classes))
    for fold, model in enumerate(models):
        rows = np.flatnonzero(folds == fold)
        columns = recode_columns(x.values[rows], model.var_levels)
        scores[rows] = model.compute_scores(columns, (best,))[best].T
    return {"cv_error": errors, "cv_fitted": scores if scores.shape[1] > 1 else scores[:, 0]}
