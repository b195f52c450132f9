"""The `Model` records of enet, ridge, lasso and lars. One path serves every `fraction`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from caretpy.inputs.grids import cross_columns, make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.lars.fitted import CoefficientPath
from caretpy.methods.lars.fitting import (
    ENET_ARGUMENTS,
    LARS_ARGUMENTS,
    PATH_TYPES,
    fit_enet,
    fit_lars,
)
from caretpy.methods.spec import (
    AllAtOnce,
    Candidate,
    FitContext,
    Model,
    OrderBy,
    Parameter,
    SubmodelGrouping,
)
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

_FRACTION = Parameter("fraction", float, "Fraction of Full Solution", low=0, high=1)
_LAMBDA = Parameter("lambda", float, "Weight Decay", low=0)


def _build_fraction_grid(
    low: float, high: float, x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    values = make_even_sequence(low, high, length) if search == "grid" else stream.runif(length)
    return [{"fraction": fraction} for fraction in values.tolist()]


def _build_penalties(length: int, search: str, stream: Stream) -> list[float]:
    if search == "grid":
        return [0.0, *(10**power for power in make_even_sequence(-1, -4, length - 1).tolist())]
    return [10**power for power in stream.runif(length, -5, 1).tolist()]


def _build_ridge_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"lambda": penalty} for penalty in _build_penalties(length, search, stream)]


def _build_enet_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    penalties = _build_penalties(length, search, stream)
    if search == "grid":
        return cross_columns({"lambda": penalties, "fraction": make_even_sequence(0.05, 1, length)})
    pairs = zip(penalties, stream.runif(length).tolist(), strict=True)
    return [{"lambda": penalty, "fraction": fraction} for penalty, fraction in pairs]


def _group_by_penalty(grid: list[Candidate]) -> list[list[Candidate]]:
    """caret fits the largest `lambda` first."""
    return SubmodelGrouping("fraction", by=["lambda"])(grid)[::-1]


def _validate_arguments(training: FitContext) -> None:
    options = training.options
    for name in options.keys() & {"normalize", "intercept", "trace", "use_Gram"}:
        validate_bool(options[name], name)
    validate_float(options["eps"], "eps", low=0)
    if options["max_steps"] is not None:
        validate_integer(options["max_steps"], "max_steps", low=1)
    if "type" in options:
        validate_choice(options["type"], "type", PATH_TYPES)


def _predict_candidates(
    fitted: CoefficientPath, x: Predictors, candidates: Sequence[Candidate], stream: Stream
) -> FloatArray:
    slopes = fitted.interpolate([candidate.get("fraction", 1.0) for candidate in candidates])
    return slopes @ (x.values - fitted.meanx).T + fitted.mu


def _list_predictors(fitted: CoefficientPath) -> list[Any]:
    return [fitted.xNames[j] for j in np.flatnonzero(fitted.coefficients)]


_build_model = partial(
    Model,
    library="elasticnet",
    tasks=["regression"],
    predict=AllAtOnce(_predict_candidates, exact=False),
    arguments=ENET_ARGUMENTS,
    check=_validate_arguments,
    predictors=_list_predictors,
)
MODELS = [
    _build_model(
        method="enet",
        label="Elasticnet",
        parameters=[_FRACTION, _LAMBDA],
        grid=_build_enet_grid,
        fit=partial(fit_enet, "enet"),
        loop=_group_by_penalty,
        sort=OrderBy(["fraction", "-lambda"]),
    ),
    _build_model(
        method="ridge",
        label="Ridge Regression",
        parameters=[_LAMBDA],
        grid=_build_ridge_grid,
        fit=partial(fit_enet, "ridge"),
        sort=OrderBy(["-lambda"]),
    ),
    _build_model(
        method="lasso",
        label="The lasso",
        parameters=[_FRACTION],
        grid=partial(_build_fraction_grid, 0.1, 0.9),
        fit=partial(fit_enet, "lasso"),
        loop=SubmodelGrouping("fraction"),
        sort=OrderBy(["fraction"]),
    ),
    _build_model(
        method="lars",
        label="Least Angle Regression",
        library="lars",
        parameters=[Parameter("fraction", float, "Fraction", low=0, high=1)],
        grid=partial(_build_fraction_grid, 0.05, 1),
        fit=fit_lars,
        loop=SubmodelGrouping("fraction"),
        sort=OrderBy(["fraction"]),
        arguments=LARS_ARGUMENTS,
    ),
]
