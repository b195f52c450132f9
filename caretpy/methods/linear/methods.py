"""Linear and generalised linear models, as R's ``lm`` and ``glm``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.linear.design import build_design_columns
from caretpy.methods.linear.fitted import Glm, LinearFit, Lm
from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.linear.kernels.irls import IrlsSolver
from caretpy.methods.linear.kernels.least_squares import solve_least_squares
from caretpy.methods.spec import Candidate, FitContext, FormerGrid, Model, Parameter
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_choice,
    validate_float,
    validate_integer,
)

RANK_DEFICIENT = (
    "Some columns are aliased with earlier ones, and get no coefficient. Prediction from a "
    "rank-deficient fit may be misleading."
)
ABSENT_LEVEL = "A factor level absent from a resample counts as an aliased column; caret fails."
_DEFAULT_CONTROL = {"epsilon": 1e-8, "maxit": 25}


def _find_rejected_levels(training: FitContext, stream: Stream) -> dict[int, IntArray]:
    """Return by column the levels absent from a resample that the model must not predict for."""
    x, rejected = training.x, {}
    for j, levels in ({} if training.last else x.factors).items():
        absent = np.setdiff1d(np.arange(len(levels)), x.values[:, j])
        if len(absent) and should_reproduce_bug(ABSENT_LEVEL, training, stream):
            rejected[j] = absent
    return rejected


def _fit_lm(
    training: FitContext, candidate: Candidate, stream: Stream, offset: FloatArray | None = None
) -> Lm:
    columns, terms = build_design_columns(training.x, candidate["intercept"])
    y, weights = training.y.values, training.weights
    y = y if offset is None else y - offset
    solution = solve_least_squares(columns, y, weights, 1e-7, inference=training.last)
    if len(solution.pivots) < len(terms):
        training.log.warn(RANK_DEFICIENT)
    fitted = y.copy() if len(solution.pivots) == len(y) else solution.estimates @ columns
    return Lm(
        xNames=training.x.names,
        rejected_levels=_find_rejected_levels(training, stream),
        terms=terms,
        intercept=candidate["intercept"],
        estimates=solution.estimates,
        pivots=solution.pivots,
        R=solution.r_factor,
        offset=offset,
        fitted_values=fitted if offset is None else fitted + offset,
        residuals=y - fitted,
        df_residual=(len(y) if weights is None else int(np.count_nonzero(weights)))
        - len(solution.pivots),
        weights=weights,
    )


def _predict_lm(fitted: Lm, x: Predictors, candidate: Candidate, stream: Stream) -> FloatArray:
    return fitted.compute_linear_predictor(x)


def _get_family_and_link(training: FitContext) -> tuple[str, str]:
    options = training.options
    family = options.get("family") or ("binomial" if training.y.levels else "gaussian")
    return family, options.get("link") or FAMILIES[family].links[0]


def _read_control(options: Mapping[str, Any]) -> dict[str, Any]:
    keyword_settings = {
        name: options[name] for name in _DEFAULT_CONTROL if options.get(name) is not None
    }
    control = options.get("control")
    if control is None:
        return _DEFAULT_CONTROL | keyword_settings
    if not isinstance(control, Mapping):
        raise TypeError(f'`control` must be a dict such as {{"maxit": 50}}, not {control!r}.')
    if keyword_settings:
        raise TypeError(f"With `control` given, put `{next(iter(keyword_settings))}` inside it.")
    validate_argument_names(control, [*_DEFAULT_CONTROL, "trace"], "glm's `control`")
    return {name: control.get(name, default) for name, default in _DEFAULT_CONTROL.items()}


def _validate_glm_arguments(training: FitContext) -> None:
    family, link = training.options["family"], training.options["link"]
    if isinstance(family, str) and "(" in family:
        raise ValueError('Give `family` and `link` as names: family="binomial", link="probit".')
    if family is not None:
        validate_choice(
            family, "family", ["binomial", "quasibinomial"] if training.y.levels else FAMILIES
        )
    if link is not None:
        if family is None:
            raise TypeError('`link` needs its `family`, as in family="binomial", link="probit".')
        validate_choice(link, "link", FAMILIES[family].links)
    control = _read_control(training.options)
    validate_integer(control["maxit"], "maxit", low=1)
    if validate_float(control["epsilon"], "epsilon") <= 0:
        raise ValueError(f"`epsilon` must be above 0, not {control['epsilon']}.")
    _validate_outcome(training.y, *_get_family_and_link(training))


def _validate_outcome(y: Outcome, family: str, link: str) -> None:
    low, high = FAMILIES[family].mean_bounds
    if family in ("Gamma", "inverse.gaussian") or (family, link) == ("gaussian", "log"):
        requirement, is_valid = "be above 0", y.values.min() > 0
    elif (family, link) == ("gaussian", "inverse"):
        requirement, is_valid = "never be 0", y.values.all()
    else:
        requirement = "lie from 0 to 1" if high == 1 else "not be negative"
        is_valid = low <= y.values.min() and y.values.max() <= high
    if not is_valid:
        raise ValueError(
            f"For the {family} family with the {link} link, the outcome must {requirement}. "
            f"It ranges from {y.values.min():g} to {y.values.max():g}, so choose another `family`."
        )


def _fit_glm(
    training: FitContext, candidate: Candidate, stream: Stream, offset: FloatArray | None = None
) -> Glm:
    family, link = _get_family_and_link(training)
    intercept = candidate.get("intercept", True)  # only a direct call's formula can remove it
    columns, terms = build_design_columns(training.x, intercept)
    y, weights = _encode_glm_outcome(training, family)
    solver = IrlsSolver(
        *(columns, y, weights, FAMILIES[family], LINKS[link]),
        **_read_control(training.options),
        inference=training.last,
        warn=training.log.warn,
        offset=offset,
    )
    result = solver.run_iterations()
    iterate, pivots = result.final_iterate, result.regression.pivots
    if len(pivots) < len(terms):
        training.log.warn(RANK_DEFICIENT)
    return Glm(
        xNames=training.x.names,
        rejected_levels=_find_rejected_levels(training, stream),
        terms=terms,
        intercept=intercept,
        estimates=iterate.estimates,
        pivots=pivots,
        R=result.regression.r_factor,
        offset=offset,
        fitted_values=iterate.mu,
        residuals=(y - iterate.mu) / iterate.mu_eta,
        df_residual=int(np.count_nonzero(weights)) - len(pivots),
        family=family,
        link=link,
        is_classification=training.y.levels is not None,
        y=y,
        linear_predictors=iterate.eta,
        weights=result.weights,
        prior_weights=weights,
        deviance=iterate.deviance,
        null_deviance=solver.compute_null_deviance(intercept, iterate.mu)
        if training.last
        else np.nan,
        aic=solver.compute_aic(iterate, len(pivots)) if training.last else np.nan,
        iter=result.iterations,
        converged=result.converged,
    )


def _encode_glm_outcome(training: FitContext, family: str) -> tuple[FloatArray, FloatArray]:
    """Return the outcome as numbers, with 1 for the second class, and the weights."""
    y = training.y.values.astype(np.float64)
    weights = np.ones(len(y)) if training.weights is None else training.weights
    if family.endswith("binomial"):
        y[weights == 0] = 0
    if family == "binomial" and np.abs(weights * y - np.rint(weights * y)).max() > 1e-3:
        training.log.warn("non-integer #successes in a binomial glm!")
    return y, weights


def _predict_response(fitted: Glm, x: Predictors) -> FloatArray:
    return LINKS[fitted.link].invert(fitted.compute_linear_predictor(x))[0]


def _predict_glm(fitted: Glm, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    response = _predict_response(fitted, x)
    return (response >= 0.5).astype(np.int64) if fitted.is_classification else response


def _predict_probabilities(
    fitted: Glm, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    event_probabilities = _predict_response(fitted, x)
    return np.column_stack([1 - event_probabilities, event_probabilities])


def _build_intercept_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"intercept": True}]


def _compute_importance(fitted: Lm | Glm) -> pd.DataFrame:
    """Return the absolute t or z statistics. Aliased columns have none, and are omitted."""
    # caret drops a glm's first coefficient even if it is not an intercept.
    drops_first = isinstance(fitted, Glm) and current_emulation.get().reproduces_caret_bugs
    statistics = fitted.summary().coefficients.iloc[int(fitted.intercept or drops_first) :, 2]
    return statistics.abs().to_frame("Overall")


def _list_predictors(fitted: LinearFit) -> list[Any]:
    return list(fitted.xNames)


LM = Model(
    method="lm",
    label="Linear Regression",
    library="stats",
    tasks=["regression"],
    parameters=[Parameter("intercept", bool, "intercept")],
    grid=_build_intercept_grid,
    former_grids=[FormerGrid("6.0-70", {"intercept": True}, ["parameter"])],
    fit=_fit_lm,
    predict=_predict_lm,
    varImp=_compute_importance,
    predictors=_list_predictors,
    factors="kept",  # the expansion of the first factor depends on `intercept`
    takes_weights=True,
)
GLM = Model(
    method="glm",
    label="Generalized Linear Model",
    reversed_classes="swaps_both",
    library="stats",
    fit=_fit_glm,
    predict=_predict_glm,
    prob=_predict_probabilities,
    arguments=dict.fromkeys(["family", "link", "control", *_DEFAULT_CONTROL]),
    check=_validate_glm_arguments,
    varImp=_compute_importance,
    predictors=_list_predictors,
    factors="kept",
    takes_weights=True,
    max_classes=2,
    trim=Glm.trim,
)
MODELS = [LM, GLM]
