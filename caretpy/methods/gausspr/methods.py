"""The `Model` records of gaussprRadial and gaussprPoly, with their argument validation."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.gausspr.fitted import Gausspr
from caretpy.methods.gausspr.fitting import DEFAULT_TOLERANCE, SCALING, fit_gausspr
from caretpy.methods.spec import (
    Candidate,
    FitContext,
    FitDiagnostics,
    GridFromTraining,
    Model,
    Parameter,
)
from caretpy.methods.svm.fitted import MAX_DEGREE
from caretpy.methods.svm.grids import combine_columns, generate_polynomials, generate_sigmas
from caretpy.methods.svm.methods import check_kernlab_arguments, to_kpar
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_float

_ARGUMENTS = {
    "scaled": True,
    "type": None,
    "var": 1,
    "tol": DEFAULT_TOLERANCE,
    "cross": 0,
    "fit": True,
    "verbose": False,
}
MANY_ROWS = "A Gaussian process classified more rows than it was fitted to, where kernlab fails."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _ResampleModel(Gausspr):
    """A resample's model, with the `log` in which a prediction can record a deviation."""

    log: FitDiagnostics


def _build_radial_grid(
    training: FitContext, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return combine_columns(search, sigma=generate_sigmas(training, length, search, stream, SCALING))


def _build_polynomial_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return combine_columns(search, **generate_polynomials(length, search, stream, max_scale=1))


def _check_arguments(training: FitContext) -> None:
    task = training.y.task
    check_kernlab_arguments(training, task)
    validate_float(training.options["var"], "var", low=1e-3)
    unused_name = "tol" if task == "regression" else "var"
    warn_if_ineffective(training, {unused_name: _ARGUMENTS[unused_name]}, f"in {task}")


def _fit(training: FitContext, candidate: Candidate, stream: Stream) -> Gausspr:
    model = fit_gausspr(training, to_kpar(candidate), stream)
    return model if training.last else _ResampleModel(**vars(model), log=training.log)


def _predict(fitted: Gausspr, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    if isinstance(fitted, _ResampleModel) and fitted.levels and len(x) > len(fitted.xmatrix):
        if stream.emulation.reproduces_caret_bugs:
            return np.full(len(x), MISSING)
        fitted.log.record_deviation(MANY_ROWS)
    return fitted.predict_response(x)


def _predict_probabilities(
    fitted: Gausspr, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    return fitted.predict_probabilities(x)


_build_model = partial(
    Model,
    library="kernlab",
    fit=_fit,
    predict=_predict,
    prob=_predict_probabilities,
    arguments=_ARGUMENTS,
    check=_check_arguments,
)

MODELS = [
    _build_model(
        method="gaussprPoly",
        label="Gaussian Process with Polynomial Kernel",
        parameters=[
            Parameter("degree", int, "Polynomial Degree", low=1, high=MAX_DEGREE),
            Parameter("scale", float, "Scale", low=0),
        ],
        grid=_build_polynomial_grid,
    ),
    _build_model(
        method="gaussprRadial",
        label="Gaussian Process with Radial Basis Function Kernel",
        parameters=[Parameter("sigma", float, "Sigma", low=0)],
        grid=GridFromTraining(_build_radial_grid),
    ),
]
