"""`glmnet` and `cv_glmnet`, called directly."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.direct import (
    DirectData,
    convert_logical_outcome,
    convert_outcome_to_classes,
    fit_directly,
    format_call,
    read_direct_data,
)
from caretpy.methods.folds import draw_fold_numbers
from caretpy.methods.glmnet.arguments import read_column_values
from caretpy.methods.glmnet.cross_validation import CvGlmnet, FoldPlan, cross_validate_path
from caretpy.methods.glmnet.fitted import Glmnet
from caretpy.methods.glmnet.fitting import fit_glmnet
from caretpy.methods.glmnet.measures import MEASURE_NAMES, resolve_measure
from caretpy.methods.glmnet.methods import MODELS
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_integer

_MIN_FOLD_COUNT = 3
_MIN_GROUPED_FOLD_SIZE = 3


def glmnet(
    x: Any = None,
    y: Any = None,
    family: str = "gaussian",
    weights: Any = None,
    *,
    alpha: float = 1,
    exclude: Any = None,
    formula: str | None = None,
    data: Any = None,
    trace_it: int = 0,
    **options: Any,
) -> Glmnet:
    """Fit a path of the lasso, ridge regression or the elastic net, as R's ``glmnet`` does.

    Args:
        x, y: Numeric predictors and the outcome, or a formula and its `data`.
        family: "gaussian", "binomial" or "multinomial".
        alpha: The mixture of the penalties, from 0 for ridge to 1 for the lasso.
        exclude: The 0-based indices of columns to leave out.
        trace_it: Accepted for R's scripts. No progress bar is shown.
        **options: Those of the method "glmnet", such as ``lambda_`` and ``standardize``.

    >>> from caretpy import data, predict
    >>> cars = data("mtcars")
    >>> path = glmnet(cars[["wt", "hp", "qsec"]], cars["mpg"])
    >>> predict(path, s=2, type="nonzero").tolist()
    [0, 1]
    """
    training, family = _read_data(x, y, formula, data, weights, family)
    call = _format_call("glmnet", training, family, alpha, exclude=exclude, **options)
    options = _add_exclusions(options, exclude, training) | {"family": family}
    return fit_directly(
        replace(MODELS[0], fit=_fit_path), training, {"alpha": alpha}, options, call
    )


def cv_glmnet(
    x: Any = None,
    y: Any = None,
    weights: Any = None,
    *,
    type_measure: str = "default",
    nfolds: int = 10,
    foldid: Any = None,
    alignment: str = "lambda",
    grouped: bool = True,
    keep: bool = False,
    parallel: bool = False,
    family: str = "gaussian",
    alpha: float = 1,
    exclude: Any = None,
    formula: str | None = None,
    data: Any = None,
    trace_it: int = 0,
    **options: Any,
) -> CvGlmnet:
    """Choose `glmnet`'s lambda by cross-validation, as R's ``cv.glmnet`` does.

    Args:
        type_measure: "mse", "mae" or "deviance"; for classes also "class", and for two, "auc".
        foldid: An integer label for each row's fold, instead of `nfolds` random folds.
        alignment: Whether the folds' paths are matched by "lambda" or by step ("fraction").
        grouped: Whether the standard error is that of the folds' means, or of the rows' losses.
        keep: Whether to keep ``fit_preval`` and ``foldid``.
        parallel: Accepted for R's scripts. Large inputs always use threads.
        family, alpha, exclude, trace_it, **options: As for `glmnet`.

    >>> from caretpy import coef, data
    >>> cars = data("mtcars")
    >>> result = cv_glmnet(cars[["wt", "hp", "qsec"]], cars["mpg"], foldid=[0, 1, 2, 3] * 8)
    >>> result.lambda_min < result.lambda_1se
    True
    >>> coef(result, s="lambda.min").index.tolist()
    ['(Intercept)', 'wt', 'hp', 'qsec']
    """
    training, family = _read_data(x, y, formula, data, weights, family)
    row_count = len(training.x)
    alignment = match_choice(alignment, "alignment", ("lambda", "fraction"))
    grouped, keep = validate_bool(grouped, "grouped"), validate_bool(keep, "keep")
    validate_bool(parallel, "parallel")
    if options.get("lambda_") is not None and np.size(options["lambda_"]) < 2:
        raise ValueError("`lambda_` needs at least two values for cross-validation to compare.")
    if foldid is None:
        nfolds = validate_integer(nfolds, "nfolds", _MIN_FOLD_COUNT)
    else:
        foldid = _read_foldid(foldid, row_count)
    fold_size = row_count / (nfolds if foldid is None else foldid.max() + 1)

    def fit_and_score(context: FitContext, candidate: Candidate, stream: Stream) -> CvGlmnet:
        measure = resolve_measure(type_measure, family, fold_size, context.log)
        is_grouped = grouped and fold_size >= _MIN_GROUPED_FOLD_SIZE
        if grouped and not is_grouped:
            context.log.warn("A fold has under 3 rows on average, so `grouped` is set to False.")
        folds = draw_fold_numbers(row_count, nfolds, stream) if foldid is None else foldid
        path = _fit_path(context, candidate, stream).with_inputs(
            replace(training.inputs, call=path_call, x=context.x.with_rows(context.x.values))
        )
        plan = FoldPlan(folds, measure, alignment, is_grouped, keep)
        return cross_validate_path(path, context, candidate["alpha"], plan, stream)

    path_call = _format_call("glmnet", training, family, alpha, exclude=exclude, **options)
    shown_arguments = {
        "type_measure": None if type_measure == "default" else type_measure,
        "nfolds": None if nfolds == 10 else nfolds,
        "foldid": foldid,
    }
    call = _format_call("cv.glmnet", training, family, alpha, **shown_arguments, **options)
    options = _add_exclusions(options, exclude, training) | {"family": family}
    model = replace(MODELS[0], fit=fit_and_score)
    return fit_directly(model, training, {"alpha": alpha}, options, call)


def _read_data(
    x: Any, y: Any, formula: str | None, data: Any, weights: Any, family: str
) -> tuple[DirectData, str]:
    """Return the data with the outcome coded for `family`, and the family's full name."""
    family = match_choice(family, "family", MEASURE_NAMES)
    training = read_direct_data(x, y, data, formula=formula, weights=weights, na_action="fail")
    if family != "gaussian":
        return convert_outcome_to_classes(training), family
    training = convert_logical_outcome(training)
    if training.y.levels is not None:
        raise ValueError('`y` has classes, so `family` must be "binomial" or "multinomial".')
    return training, family


def _format_call(
    function: str, training: DirectData, family: str, alpha: float, **arguments: Any
) -> str:
    return format_call(
        function,
        training,
        family=None if family == "gaussian" else family,
        weights=training.weights,
        alpha=None if np.array_equal(alpha, 1) else alpha,
        **arguments,
    )


def _add_exclusions(options: dict[str, Any], exclude: Any, training: DirectData) -> dict[str, Any]:
    """Return `options` with an infinite `penalty_factor` for each column in `exclude`."""
    if exclude is None:
        return options
    count = len(training.x.names)
    factors = read_column_values({"penalty_factor": None} | options, "penalty_factor", count).copy()
    for index in np.ravel(exclude).tolist():
        factors[validate_integer(index, "exclude", 0, count - 1)] = math.inf
    return options | {"penalty_factor": factors}


def _read_foldid(foldid: Any, row_count: int) -> IntArray:
    labels = np.asarray(foldid)
    if labels.shape != (row_count,) or labels.dtype.kind not in "fiu" or (labels % 1 != 0).any():
        raise ValueError(f"`foldid` must have an integer for each of the {row_count} rows.")
    folds = np.unique(labels, return_inverse=True)[1]
    if folds.max() + 1 < _MIN_FOLD_COUNT:
        raise ValueError(f"`foldid` has {folds.max() + 1} folds. It needs {_MIN_FOLD_COUNT}.")
    return folds


def _fit_path(training: FitContext, candidate: Candidate, stream: Stream) -> Glmnet:
    path = fit_glmnet(replace(training, grid=()), {**candidate, "lambda": math.inf}, stream)
    return replace(path, lambdaOpt=None)
