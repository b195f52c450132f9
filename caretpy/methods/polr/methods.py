"""The `Model` record of polr."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.linear.design import build_design_columns
from caretpy.methods.linear.kernels.families import FAMILIES, LINKS
from caretpy.methods.linear.kernels.irls import IrlsResult, IrlsSolver
from caretpy.methods.polr.fitted import Polr
from caretpy.methods.polr.kernels.bfgs import minimize_objective
from caretpy.methods.polr.kernels.likelihood import (
    METHODS,
    Likelihood,
    compute_gradient,
    compute_objective,
)
from caretpy.methods.spec import Candidate, FitContext, FormerGrid, Model, Parameter
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.ties import find_max_columns
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

ALIASED_COLUMNS = "polr predicts without the aliased columns that it dropped; MASS fails."
_DEFAULT_CONTROL = {"maxit": 100, "reltol": math.sqrt(MACHINE_EPSILON)}
_START_LINKS = {"logistic": "logit", "cauchit": "cauchit"}  # the others start from a probit fit
_PROBIT_SCALE = 1.7  # the ratio of logistic to normal quantiles that MASS assumes
_HESSIAN_STEP = 1e-3


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return [{"method": method} for method in METHODS]
    return [{"method": METHODS[i]} for i in stream.sample_int(len(METHODS), length, replace=True)]


def _read_control(options: Mapping[str, Any]) -> tuple[int, float]:
    """Return `maxit` and `reltol`."""
    control = {} if options["control"] is None else options["control"]
    if not isinstance(control, Mapping):
        raise TypeError(f'`control` must be a dict such as {{"maxit": 500}}, not {control!r}.')
    validate_argument_names(control, _DEFAULT_CONTROL, "polr's `control`")
    control = _DEFAULT_CONTROL | dict(control)
    return (
        validate_integer(control["maxit"], "maxit", 0, 2**31 - 1),
        validate_float(control["reltol"], "reltol", low=0),
    )


def _validate_arguments(training: FitContext) -> None:
    if (class_count := training.y.n_classes) < 3:
        raise ValueError(f'polr needs 3 or more classes, not {class_count}. Use method="glm".')
    _read_control(training.options)
    validate_bool(training.options["Hess"], "Hess")
    if (start := training.options["start"]) is not None:
        values = np.asarray(start)
        if values.ndim != 1 or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            raise ValueError(f"`start` must be a list of finite numbers, not {start!r}.")
        if not (np.diff(values[1 - class_count :]) > 0).all():
            raise ValueError(f"`start` must end with {class_count - 1} increasing thresholds.")


def _estimate_start(
    training: FitContext, columns: FloatArray, weights: FloatArray, method: str
) -> tuple[IntArray, FloatArray]:
    """Return the slopes that are not aliased, and MASS's starting slopes and thresholds.

    They come from a binomial GLM of the upper half of the classes against the lower half.
    """
    class_count, link = training.y.n_classes, _START_LINKS.get(method, "probit")

    def fit_binomial() -> IrlsResult:
        y = ((training.y.values >= class_count // 2) & (weights > 0)).astype(np.float64)
        problem = columns, y, weights, FAMILIES["binomial"], LINKS[link]
        return IrlsSolver(*problem, 1e-8, 25, False, training.log.warn).run_iterations()

    result = training.x.shared(f"polr {link}", fit_binomial)
    if not result.converged:
        raise ValueError(
            f"polr found no starting values for `method`={method!r}, as in R: the lower and upper "
            "classes may be separated. Give `start`, or use fewer predictors."
        )
    estimates, pivots = result.final_iterate.estimates, result.regression.pivots[1:]
    proportions = np.arange(1, class_count) / class_count
    spacing = np.log(proportions / (1 - proportions))
    spacing /= 1 if method == "logistic" else _PROBIT_SCALE
    thresholds = spacing - estimates[0] - spacing[class_count // 2 - 1]
    return pivots - 1, np.append(estimates[pivots], thresholds)


def _estimate_hessian(likelihood: Likelihood, parameters: FloatArray) -> FloatArray:
    """Take central differences of the gradient, with the step of R's ``optim``."""

    def evaluate_gradient(point: FloatArray) -> FloatArray:
        raise_if_cancelled()
        is_finite = compute_objective(likelihood, point, math.inf) < math.inf
        return compute_gradient(likelihood, point) if is_finite else np.full(len(point), np.nan)

    differences = np.array(
        [
            evaluate_gradient(parameters + step) - evaluate_gradient(parameters - step)
            for step in _HESSIAN_STEP * np.eye(len(parameters))
        ]
    )
    return (differences + differences.T) / (4 * _HESSIAN_STEP)


def _fit_polr(training: FitContext, candidate: Candidate, stream: Stream) -> Polr:
    x, y, method = training.x, training.y, candidate["method"]
    validate_choice(method, "method", METHODS)
    assert y.levels is not None
    columns, column_names = x.shared("polr design", lambda: build_design_columns(x, intercept=True))
    terms = column_names[1:]
    weights = np.ones(len(y)) if training.weights is None else np.array(training.weights)
    if training.options["start"] is None:
        pivots, start = _estimate_start(training, columns, weights, method)
    else:
        pivots, start = np.arange(len(terms)), np.array(training.options["start"], np.float64)
        if len(start) != (length := len(terms) + y.n_classes - 1):
            raise ValueError(f"`start` needs {length} slopes and thresholds, not {len(start)}.")
    if (slope_count := len(pivots)) < len(terms):
        training.log.warn("design appears to be rank-deficient, so dropping some coefs")
        fail_if_emulating(ALIASED_COLUMNS, training, stream, "MASS")
    parameters = np.append(start[: slope_count + 1], np.log(np.diff(start[slope_count:])))
    columns = columns[1:] if slope_count == len(terms) else columns[pivots + 1]
    likelihood = Likelihood(
        columns, np.array(y.values), weights, METHODS.index(method), *np.empty((3, len(y)))
    )
    maxit, reltol = _read_control(training.options)
    objective, objective_count, gradient_count = minimize_objective(
        likelihood, parameters, maxit, reltol
    )
    if objective == math.inf:
        raise ValueError(
            f"For `method`={method!r}, a row has probability 0 at the starting values, as in R. "
            "Give another `start`."
        )
    slopes = parameters[:slope_count].copy()
    return Polr(
        xNames=x.names,
        terms=terms,
        levels=y.levels,
        method=method,
        pivots=pivots,
        slopes=slopes,
        thresholds=np.append(
            parameters[slope_count], np.exp(parameters[slope_count + 1 :])
        ).cumsum(),
        lp=slopes @ columns,
        Hessian=_estimate_hessian(likelihood, parameters) if training.last else np.empty((0, 0)),
        deviance=2 * objective,
        nobs=float(weights.sum()),
        niter=(objective_count, gradient_count),
        convergence=int(0 < maxit <= gradient_count),
    )


def _predict_probabilities(
    fitted: Polr, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    return fitted.compute_probabilities(fitted.compute_linear_predictor(x))


def _predict_classes(fitted: Polr, x: Predictors, candidate: Candidate, stream: Stream) -> IntArray:
    return find_max_columns(_predict_probabilities(fitted, x, candidate, stream), stream.state)


def _compute_importance(fitted: Polr) -> pd.DataFrame:
    """Return the slopes' absolute t values."""
    statistics = fitted.summary().coefficients["t value"].iloc[: len(fitted.slopes)]
    return statistics.abs().to_frame("Overall")


MODELS = [
    Model(
        method="polr",
        label="Ordered Logistic or Probit Regression",
        library="MASS",
        former_grids=[FormerGrid("6.0-68", {"method": "logistic"}, ["parameter"])],
        tasks=["classification"],
        parameters=[Parameter("method", str, "parameter")],
        grid=_build_grid,
        fit=_fit_polr,
        predict=_predict_classes,
        prob=_predict_probabilities,
        arguments={"start": None, "control": None, "Hess": True},
        check=_validate_arguments,
        varImp=_compute_importance,
        factors="kept",
        takes_weights=True,
        sorts_grid_text=True,
    )
]
