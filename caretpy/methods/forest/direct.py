"""`randomForest`, called directly, and the search of ``tuneRF``."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.direct import DirectData, fit_directly, format_call, read_direct_data
from caretpy.methods.forest.fitted import Forest
from caretpy.methods.forest.fitting import check_forest, fit_forest
from caretpy.methods.forest.holdout import read_holdout_data
from caretpy.methods.forest.methods import RF, get_default_mtry
from caretpy.methods.spec import FitContext
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.formats import as_text, format_number, round_to_digits
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool, validate_float, validate_integer

_UNSUPPORTED_ARGUMENTS = {
    "weights": "Use `classwt`, or `sampsize` with `strata`.",
    "corr_bias": "Remove it.",
}


def randomForest(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    subset: Any = None,
    na_action: str = "fail",
    mtry: float | None = None,
    **options: Any,
) -> Forest:
    """Grow a random forest, as R's ``randomForest`` does. Factors are split by sets of levels.

    Args:
        x, y: Predictors and outcome; or a formula (also as `formula`) with `data`.
        subset: The rows to use, as a boolean mask or 0-based indices.
        na_action: "fail" raises an error for incomplete rows; "omit" and "exclude" drop them;
            "roughfix" fills in each column's median, or its most frequent level.
        mtry: The predictors tried at each split. The default is the square root of their number,
            or a third of it in regression.
        **options: The arguments of method "rf", such as ``ntree=`` and ``importance=``; and
            ``xtest=`` and ``ytest=``, whose predictions and errors are the forest's `test`.

    >>> from caretpy import data, set_seed
    >>> set_seed(1)
    >>> forest = randomForest("Species ~ .", data("iris"), ntree=50)
    >>> forest.mtry, forest.predict(data("iris").head(1)).tolist()
    (2, ['setosa'])
    """
    imputes = na_action in ("roughfix", "na.roughfix", "na_roughfix")
    action = "pass" if imputes else na_action
    training = read_direct_data(
        x, y, data, formula=formula, subset=subset, na_action=action, factors="kept"
    )
    return grow_forest(_impute_training_data(training) if imputes else training, mtry, options)


def _impute_training_data(training: DirectData) -> DirectData:
    """Apply R's ``na.roughfix``, which imputes the outcome too."""
    x, y = training.x, training.y
    values = x.values.copy()
    for j, name in enumerate(x.names):
        values[:, j] = _impute_column(values[:, j], j in x.factors, name)
    numbers = np.where(y.values == MISSING, np.nan, y.values) if y.levels else y.values
    outcome = _impute_column(numbers, y.levels is not None, "y").astype(y.values.dtype)
    return replace(training, x=x.with_rows(values), outcome=replace(y, values=outcome))


def _impute_column(values: FloatArray, is_factor: bool, name: Any) -> FloatArray:
    is_missing = np.isnan(values)
    if not len(known := values[~is_missing]):
        raise ValueError(f'{name!r} has only missing values, so "roughfix" cannot fill it.')
    typical = np.bincount(known.astype(np.int64)).argmax() if is_factor else np.median(known)
    return np.where(is_missing, typical, values)


def grow_forest(training: DirectData, mtry: float | None, options: dict[str, Any]) -> Forest:
    call = format_call("randomForest", training, mtry=mtry, **options)
    options = dict(options)
    for name, remedy in _UNSUPPORTED_ARGUMENTS.items():
        if (value := options.pop(name, None)) is not None and value is not False:
            raise ValueError(f"randomForest does not support `{name}`. {remedy}")
    validate_bool(options.pop("keep_forest", True), "keep_forest")  # the trees are always kept
    candidate = {"mtry": get_default_mtry(training.x, training.y) if mtry is None else mtry}
    model = replace(RF, check=_check_arguments)
    xtest, ytest = options.pop("xtest", None), options.pop("ytest", None)
    if xtest is not None or ytest is not None:
        holdout = read_holdout_data(training.inputs, xtest, ytest)
        model = replace(model, fit=partial(fit_forest, holdout=holdout))
    forest = fit_directly(model, training, candidate, options, call)
    return replace(forest, call=call)


def _check_arguments(training: FitContext) -> None:
    check_forest(training, class_like_counts=range(1, 6))


def search_mtry(
    training: DirectData,
    start: int | None,
    ntree: int,
    step_factor: float,
    min_improvement: float,
    trace: bool,
    options: dict[str, Any],
) -> pd.DataFrame:
    """Step `mtry` down and then up from `start`, while the out-of-bag error improves enough."""
    feature_count, has_classes = len(training.x.names), training.y.levels is not None
    if start is None:
        start = math.isqrt(feature_count) if has_classes else feature_count // 3
    else:
        start = validate_integer(start, "mtryStart", low=1)
    step_factor = validate_float(step_factor, "stepFactor", low=0)
    min_improvement = validate_float(min_improvement, "improve", low=0)
    if not step_factor:
        raise ValueError("`stepFactor` must be above 0.")
    errors: dict[int, float] = {}

    def report(text: str) -> None:
        if trace:
            print(text)

    def score_mtry(mtry: int, separator: str) -> float:
        forest = grow_forest(training, max(mtry, 1), options | {"ntree": ntree})
        errors[mtry] = error = forest.oob_errors[-1, 0] if has_classes else forest.oob_errors[-1]
        text = (
            f"{as_text(100 * round_to_digits(error, 4))}%" if has_classes else format_number(error)
        )
        report(f"mtry = {mtry} {separator}OOB error = {text} ")
        return error

    best_error = score_mtry(start, " ")
    for direction in ("left", "right"):
        report(f"Searching {direction} ...")
        mtry, improvement = start, math.inf
        while improvement >= min_improvement:
            previous, mtry = mtry, _step_mtry(mtry, direction, step_factor, feature_count)
            if mtry == previous:
                break
            error = score_mtry(mtry, "\t")
            with np.errstate(all="ignore"):
                improvement = 1 - error / best_error
            report(f"{format_number(improvement)} {format_number(min_improvement)} ")
            best_error = error if improvement > min_improvement else best_error
    values = sorted(errors)
    return pd.DataFrame({"mtry": values, "OOBError": [errors[v] for v in values]}, values)


def _step_mtry(mtry: int, direction: str, factor: float, feature_count: int) -> int:
    if direction == "left":
        return max(1, math.ceil(mtry / factor))
    return min(feature_count, math.floor(mtry * factor))
