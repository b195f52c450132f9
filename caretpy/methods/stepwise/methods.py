"""The `Model` records of lmStepAIC and glmStepAIC."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.contrasts import get_contrast_suffixes
from caretpy.inputs.tables import Predictors
from caretpy.methods.linear.design import build_design_columns
from caretpy.methods.linear.fitted import Glm
from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.linear.kernels.irls import IrlsSolver
from caretpy.methods.linear.kernels.logistic import LogisticSolver
from caretpy.methods.linear.methods import GLM, LM
from caretpy.methods.spec import Candidate, FitContext, Model
from caretpy.methods.stepwise.bounds import ENTROPIES
from caretpy.methods.stepwise.factorization import Factorization, Terms
from caretpy.methods.stepwise.fitted import StepwiseModel
from caretpy.methods.stepwise.scorers import IrlsScorer, LeastSquaresScorer, Score
from caretpy.methods.stepwise.search import StepwiseSearch
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_choice, validate_float, validate_integer

_ARGUMENTS = {"direction": "backward", "k": 2, "steps": 1000, "trace": 0}
_LM_TOLERANCE, _GLM_TOLERANCE = 1e-7, 1e-11  # of the test for aliased columns


def _validate_search_arguments(training: FitContext) -> None:
    options = training.options
    validate_choice(options["direction"], "direction", ["both", "backward", "forward"])
    validate_float(options["k"], "k", low=0)
    validate_integer(options["steps"], "steps", low=0)
    if not isinstance(options["trace"], bool | np.bool_):
        validate_float(options["trace"], "trace", low=0)


def _validate_lm_arguments(training: FitContext) -> None:
    _validate_search_arguments(training)
    if training.options["direction"] == "forward":
        training.log.warn(
            'With `direction`="forward", lmStepAIC starts from all predictors and so keeps them '
            'all, as in caret. Use method="glmStepAIC" for forward selection.'
        )


def _validate_glm_arguments(training: FitContext) -> None:
    _validate_search_arguments(training)
    assert GLM.check
    GLM.check(_build_submodel_context(GLM, training, ()))
    if (family := training.options["family"] or "").startswith("quasi"):
        raise ValueError(
            f"`family`={family!r} has no AIC. Use family={family.removeprefix('quasi')!r}."
        )


def _build_submodel_context(base: Model, training: FitContext, terms: Terms) -> FitContext:
    """Return the context in which `base` fits the predictors `terms`."""
    options = {
        name: training.options[name] if name in ("family", "link") else default
        for name, default in (base.arguments or {}).items()
    }
    return replace(training, x=training.x.select(terms), options=options)


def _build_design(x: Predictors) -> tuple[FloatArray, list[list[int]]]:
    """Return the design matrix by (column, row), and each predictor's column indices."""
    term_columns, stop = [], 1
    for j in range(len(x.names)):
        width = len(get_contrast_suffixes(x.factors[j])) if j in x.factors else 1
        term_columns.append(list(range(stop, stop + width)))
        stop += width
    return build_design_columns(x, intercept=True)[0], term_columns


def _build_lm_scorer(training: FitContext, stream: Stream) -> LeastSquaresScorer:
    y, weights, k = training.y.values, training.weights, training.options["k"]
    factorization = Factorization(*_build_design(training.x), y, weights, _LM_TOLERANCE)
    return LeastSquaresScorer(factorization, len(y), k, k * _count_zero_weights(training))


def _count_zero_weights(training: FitContext) -> int:
    """R counts each row with a weight of 0 as a parameter."""
    return 0 if training.weights is None else int((training.weights == 0).sum())


def _build_glm_scorer(training: FitContext, stream: Stream) -> LeastSquaresScorer | IrlsScorer:
    null_model: Glm = GLM.fit(_build_submodel_context(GLM, training, ()), {}, stream)
    y, weights, k = null_model.y, null_model.prior_weights, training.options["k"]
    family, link = null_model.family, null_model.link
    columns, term_columns = _build_design(training.x)
    factorization = Factorization(columns, term_columns, y, training.weights, _GLM_TOLERANCE)
    if (family, link) == ("gaussian", "identity"):
        with np.errstate(divide="ignore"):
            offset = len(y) * (math.log(2 * math.pi) + 1) + 2 - np.log(weights).sum()
        return LeastSquaresScorer(factorization, len(y), k, offset)
    solver_class = LogisticSolver if (family, link) == ("binomial", "logit") else IrlsSolver
    solver = solver_class(
        *(columns, y, weights, FAMILIES[family], LINKS[link]),
        epsilon=1e-8,
        maxit=25,
        inference=False,
        warn=training.log.warn,
    )
    prints_every_neighbor = training.last and training.options["trace"]
    entropy = None if prints_every_neighbor else ENTROPIES.get((family, link))
    return IrlsScorer(factorization, solver, k, entropy, family == "gaussian")


def _tabulate_steps(history: list[tuple[str, Score]], row_count: int) -> pd.DataFrame:
    labels, scores = zip(*history, strict=True)
    ranks, deviances, aics = np.array(scores).T
    return pd.DataFrame(
        {
            "Step": labels,
            "Df": np.abs(np.diff(ranks, prepend=np.nan)),
            "Deviance": np.abs(np.diff(deviances, prepend=np.nan)),
            "Resid. Df": row_count - ranks,
            "Resid. Dev": deviances,
            "AIC": aics,
        }
    )


def _fit_stepwise(
    base: Model, training: FitContext, candidate: Candidate, stream: Stream
) -> StepwiseModel:
    options, names, is_glm = training.options, training.x.names, base.method == GLM.method
    search = StepwiseSearch(
        (_build_glm_scorer if is_glm else _build_lm_scorer)(training, stream),
        names,
        options["direction"],
        int(options["steps"]),
        trace=training.last and bool(options["trace"]),
    )
    starts_empty = is_glm and options["direction"] == "forward"
    terms, history = search.select_terms(() if starts_empty else tuple(range(len(names))))
    model = base.fit(_build_submodel_context(base, training, terms), {"intercept": True}, stream)
    row_count = len(training.y) - 2 * _count_zero_weights(training)
    anova = _tabulate_steps(history, row_count) if training.last else None
    return StepwiseModel(model, names, np.array(terms, np.int64), anova)


def _predict_selected(
    predict: Callable[..., Any], fitted: StepwiseModel, x: Predictors, *arguments: Any
) -> Any:
    return predict(fitted.model, x.select(fitted.selected), *arguments)


def _list_predictors(fitted: StepwiseModel) -> list[Any]:
    return list(fitted.model.xNames)


def _fit_lm(training: FitContext, candidate: Candidate, stream: Stream) -> StepwiseModel:
    return _fit_stepwise(LM, training, candidate, stream)


def _fit_glm(training: FitContext, candidate: Candidate, stream: Stream) -> StepwiseModel:
    return _fit_stepwise(GLM, training, candidate, stream)


assert GLM.prob
MODELS = [
    Model(
        method="lmStepAIC",
        label="Linear Regression with Stepwise Selection",
        library="MASS",
        tasks=["regression"],
        fit=_fit_lm,
        predict=partial(_predict_selected, LM.predict),
        arguments=_ARGUMENTS,
        check=_validate_lm_arguments,
        predictors=_list_predictors,
        factors="kept",
        takes_weights=True,
    ),
    Model(
        method="glmStepAIC",
        label="Generalized Linear Model with Stepwise Feature Selection",
        reversed_classes="swaps_both",
        library="MASS",
        fit=_fit_glm,
        predict=partial(_predict_selected, GLM.predict),
        prob=partial(_predict_selected, GLM.prob),
        arguments=_ARGUMENTS | {"family": None, "link": None},
        check=_validate_glm_arguments,
        predictors=_list_predictors,
        factors="kept",
        takes_weights=True,
        max_classes=2,
    ),
]
