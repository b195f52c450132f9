"""`lm` and `glm`, called directly."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from caretpy.inputs.formula import Design
from caretpy.inputs.tables import Outcome
from caretpy.methods.direct import (
    DirectData,
    convert_logical_outcome,
    fit_directly,
    format_call,
    match_named_arguments_first,
    read_direct_data,
)
from caretpy.methods.linear.fitted import Glm, Lm
from caretpy.methods.linear.methods import GLM, LM
from caretpy.methods.spec import Model
from caretpy.rcompat.factors import MISSING


@match_named_arguments_first
def lm(
    formula: str,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: str = "omit",
    *,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
) -> Lm:
    """Fit a linear regression, as R's ``lm`` does.

    Args:
        subset: The rows to use, as a boolean mask or 0-based indices.
        weights: Case weights, or the name of their column.
        na_action: "omit" drops incomplete rows, "exclude" also gives them missing fitted values
            and residuals, and "fail" raises an error.
        contrasts: The coding of factors, as for `train`.
        offset: A known part of the linear predictor: a vector, or an expression of columns such
            as "log(exposure)", which is the same as an ``offset()`` term in the formula.

    >>> from caretpy import coef, data, predict
    >>> model = lm("mpg ~ wt + factor(cyl)", data("mtcars"))
    >>> coef(model).round(2).tolist()
    [33.99, -3.21, -4.26, -6.07]
    >>> predict(model, {"wt": [3.0], "cyl": [6]}).round(2).tolist()
    [20.12]
    """
    training = _read_formula_data(formula, data, subset, weights, na_action, contrasts, offset)
    if _get_design(training).has_count_outcome:
        raise ValueError("lm takes one outcome, not cbind(). Fit each column separately.")
    call = format_call("lm", training, subset=subset, weights=weights)
    return _fit_with_offset(LM, convert_logical_outcome(training), {}, call, offset)


@match_named_arguments_first
def glm(
    formula: str,
    family: str = "gaussian",
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    *,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
    **options: Any,
) -> Glm:
    """Fit a generalised linear model, as R's ``glm`` does.

    Args:
        family: "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial" or
            "quasipoisson". For the binomial ones, every class but the first is a success, or
            the outcome is "cbind(successes, failures)".
        weights, subset, na_action, contrasts, offset: As for `lm`.
        **options: ``link``; and ``maxit`` and ``epsilon``, or a dict of them as ``control``.

    >>> from caretpy import data, predict
    >>> model = glm("am ~ wt", data("mtcars"), family="binomial", link="probit")
    >>> predict(model, {"wt": [3.0]}, type="response").round(2).tolist()
    [0.48]
    """
    if not isinstance(family, str):
        raise TypeError(
            f'`family` must be a name such as "binomial", not a {type(family).__name__}. Pass the '
            "table as `data=`."
        )
    training = convert_logical_outcome(
        _read_formula_data(formula, data, subset, weights, na_action, contrasts, offset)
    )
    if _get_design(training).has_count_outcome and not family.endswith("binomial"):
        raise ValueError(f'A cbind() outcome needs the `family` "binomial", not {family!r}.')
    if training.y.levels is not None:
        if not family.endswith("binomial"):
            raise ValueError(
                f'The outcome has classes, so `family` must be "binomial", not {family!r}.'
            )
        successes = np.where(training.y.values == MISSING, np.nan, training.y.values > 0)
        training = replace(training, outcome=Outcome(successes))
    call = format_call("glm", training, family=family, weights=weights, subset=subset, **options)
    return _fit_with_offset(GLM, training, {"family": family, **options}, call, offset)


def _read_formula_data(
    formula: str, data: Any, subset: Any, weights: Any, na_action: str, contrasts: Any, offset: Any
) -> DirectData:
    if not isinstance(formula, str):
        raise TypeError(f'`formula` must be text such as "y ~ .", not a {type(formula).__name__}.')
    if isinstance(offset, str):
        formula, offset = f"{formula} + offset({offset})", None
    return read_direct_data(
        formula,
        data=data,
        subset=subset,
        weights=weights,
        na_action=na_action,
        drop_unused=True,
        contrasts=contrasts,
        is_linear_model=True,
        offset=offset,
    )


def _get_design(training: DirectData) -> Design:
    assert training.inputs.design is not None
    return training.inputs.design


def _fit_with_offset(
    model: Model, training: DirectData, options: dict[str, Any], call: str, offset_argument: Any
) -> Any:
    if training.offset is not None:
        if not np.isfinite(training.offset).all():
            raise ValueError("The offset has missing or infinite values. Drop those rows.")
        fit: Callable[..., Any] = model.fit
        model = replace(model, fit=partial(fit, offset=training.offset))
    candidate = {"intercept": _get_design(training).has_intercept}
    fitted = fit_directly(model, training, candidate, options, call)
    is_vector = not isinstance(offset_argument, str | None)
    return replace(fitted, has_offset_vector=True) if is_vector else fitted
