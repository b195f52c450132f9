"""The `Model` record of glmnet, with its grid and predictions.

One path serves every lambda of an alpha: as in R, solutions between its points are interpolated.
"""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.grids import cross_columns, make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.glmnet.arguments import ARGUMENTS, check_arguments, resolve_family
from caretpy.methods.glmnet.fitted import Glmnet
from caretpy.methods.glmnet.fitting import check_class_counts, fit_glmnet
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics, Model, OrderBy, Parameter
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_float

IMPORTANCE_AT_S = "glmnet's importances are those at `s`; caret ignores `s`."


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "random":
        alphas, powers = stream.runif(length), stream.runif(length, -10, 3)
        return [{"alpha": a, "lambda": 2**b} for a, b in zip(alphas, powers, strict=True)]
    training = FitContext(x, y, options=ARGUMENTS | {"nlambda": length + 2})
    lambdas = fit_glmnet(training, {"alpha": 0.5, "lambda": math.inf}, stream).lambda_[1:-1]
    return cross_columns({"alpha": make_even_sequence(0.1, 1, length), "lambda": lambdas})


def _group_by_alpha(grid: list[Candidate]) -> list[list[Candidate]]:
    """Group the candidates by alpha, each group in descending order of lambda."""
    groups: dict[float, list[Candidate]] = {candidate["alpha"]: [] for candidate in grid}
    for candidate in sorted(grid, key=OrderBy(["-lambda"])):
        groups[candidate["alpha"]].append({name: candidate[name] for name in ("alpha", "lambda")})
    return list(groups.values())


def _check_training(training: FitContext) -> None:
    family = resolve_family(training.y, training.options)
    check_arguments(training.options)
    if family != "gaussian":
        warn_if_ineffective(training, {"type_gaussian": None}, f"in the {family} family")
    if training.options["lambda_"] is not None:
        path_defaults = {name: ARGUMENTS[name] for name in ("nlambda", "lambda_min_ratio")}
        warn_if_ineffective(training, path_defaults, "when `lambda_` is given")
    check_class_counts(training.y, FitDiagnostics())


def _predict(fitted: Glmnet, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    link = fitted.compute_link(x, candidate["lambda"])
    return fitted.classify(link) if fitted.levels else link[:, 0]


def _predict_probabilities(
    fitted: Glmnet, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    response = fitted.invert_link(fitted.compute_link(x, candidate["lambda"]))
    return np.hstack([1 - response, response]) if fitted.family == "binomial" else response


def compute_importance(fitted: Glmnet, lambda_: Any = None, s: Any = None) -> pd.DataFrame:
    """Return the absolute coefficients at `lambda_` or `s`, by default at `lambdaOpt`."""
    default = fitted.lambdaOpt if lambda_ is None else lambda_
    if s is not None and lambda_ is not None:
        raise TypeError("Pass only one of `lambda_` and `s`.")
    if s is None and default is None:
        raise ValueError("Pass `lambda_`, the point of glmnet's path at which to read it.")
    if s is None or (isinstance(s, str) and s == "lambda.min" and default is not None):
        return _tabulate_magnitudes(fitted, validate_float(default, "lambda_", low=0))
    s = validate_float(s, "s", low=0)
    if default is None or s == default:
        return _tabulate_magnitudes(fitted, s)
    if current_emulation.get().reproduces_caret_bugs:
        warnings.warn(f"caret ignores `s`={s:g}, and so does its emulation.", stacklevel=3)
        return _tabulate_magnitudes(fitted, default)
    table = _tabulate_magnitudes(fitted, s)
    table.attrs["differences"] = (IMPORTANCE_AT_S,)
    return table


def _tabulate_magnitudes(fitted: Glmnet, s: float) -> pd.DataFrame:
    magnitudes = fitted.coef(s).iloc[1:].abs()
    return magnitudes.to_frame("Overall") if isinstance(magnitudes, pd.Series) else magnitudes


def _get_used_predictors(fitted: Glmnet) -> list[Any]:
    """Return the predictors with a nonzero coefficient at `lambdaOpt`, class by class."""
    _, used_columns = np.nonzero(compute_importance(fitted).to_numpy().T)
    return [fitted.xNames[j] for j in dict.fromkeys(used_columns)]


MODELS = [
    Model(
        method="glmnet",
        label="glmnet",
        reversed_classes="swaps_prob",
        library="glmnet",
        parameters=[
            Parameter("alpha", float, "Mixing Percentage", low=0, high=1),
            Parameter("lambda", float, "Regularization Parameter", low=0),
        ],
        grid=_build_grid,
        fit=fit_glmnet,
        predict=_predict,
        prob=_predict_probabilities,
        loop=_group_by_alpha,
        lists_submodels_in_grid_order=True,
        sort=OrderBy(["-lambda", "alpha"]),
        arguments=ARGUMENTS,
        check=_check_training,
        varImp=compute_importance,
        predictors=_get_used_predictors,
        takes_weights=True,
    )
]
