"""Fitting one regularisation path."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.glmnet.arguments import read_column_values, resolve_control, resolve_family
from caretpy.methods.glmnet.fitted import Glmnet
from caretpy.methods.glmnet.kernels import path as paths
from caretpy.methods.glmnet.kernels.descent import Problem
from caretpy.methods.glmnet.kernels.scaling import StandardizedData, standardize_data
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import format_quoted_list

ONE_COLUMN = "glmnet was fitted to a single column, which R's glmnet rejects."
TWO_CLASS_MULTINOMIAL = (
    "A multinomial glmnet gave two classes' probabilities; caret misaligns them."
)
_ROUNDING_MARGIN = 1 - 1e-9  # lambdas are divided by the outcome's scale, and multiplied again
_FAMILIES = {
    "gaussian": paths.GAUSSIAN,
    "binomial": paths.BINOMIAL,
    "multinomial": paths.MULTINOMIAL,
}


def check_class_counts(y: Outcome, log: FitDiagnostics) -> None:
    if y.levels is None:
        return
    counts = y.count_class_rows()
    if counts.min() < 2:
        rare_labels = format_quoted_list(
            y.levels.labels[code] for code in np.flatnonzero(counts < 2)
        )
        raise ValueError(
            f"glmnet needs at least 2 rows of each class, but {rare_labels} has fewer. "
            "Drop or merge it."
        )
    if counts.min() < 8:
        log.warn("glmnet was fitted with fewer than 8 rows of some class, which is unreliable.")


def fit_glmnet(training: FitContext, candidate: Candidate, stream: Stream) -> Glmnet:
    x, options, alpha = training.x, training.options, candidate["alpha"]
    family = resolve_family(training.y, options)
    if len(x.names) == 1:
        fail_if_emulating(ONE_COLUMN, training, stream)
    if family == "multinomial" and training.y.n_classes == 2 and training.class_probs:
        training.log.record_deviation(TWO_CLASS_MULTINOMIAL)
    data = x.shared("glmnet", lambda: _standardize_training_data(training, family), key=training.y)
    # A resample's path can stop as soon as it has passed every lambda that will be scored.
    scored_lambdas = [other["lambda"] for other in training.grid if other["alpha"] == alpha]
    min_required_lambda = 0.0 if training.last else min(scored_lambdas, default=0.0)
    parameters = _build_path_parameters(training, family, data.y_scale, min_required_lambda)
    path = paths.compute_path(_build_problem(training, family, data, alpha), parameters)
    _report_truncation(path, options, training.log)
    lambdas = path.lambdas * data.y_scale
    if parameters.ratio and len(lambdas) > 2 and lambdas[2]:
        lambdas[0] = math.exp(2 * math.log(lambdas[1]) - math.log(lambdas[2]))
    # A path that stops before its planned end has converged, or has reported its own limit.
    if (
        training.last
        and len(lambdas) == len(parameters.lambdas)
        and candidate["lambda"] < lambdas[-1] * _ROUNDING_MARGIN
    ):
        remedy = "a smaller `lambda_min_ratio`" if parameters.ratio else "it in `lambda_`"
        training.log.warn(
            f"lambda = {candidate['lambda']:g} is below the end of glmnet's path, so the final "
            f"model is that of lambda = {lambdas[-1]:g}, as in R. To reach it, pass {remedy}."
        )
    intercepts, slopes = data.unscale_coefficients(path.beta, len(x.names))
    if family == "multinomial":
        intercepts -= intercepts.mean(axis=1, keepdims=True)
    return Glmnet(
        family=family,
        xNames=x.names,
        levels=training.y.levels,
        lambda_=lambdas,
        intercepts=intercepts,
        slopes=slopes,
        dev_ratio=path.deviance_ratio,
        nulldev=data.nulldev,
        npasses=path.pass_count,
        nobs=len(x),
        lambdaOpt=candidate["lambda"],
    )


def _standardize_training_data(training: FitContext, family: str) -> StandardizedData:
    x, y, options = training.x, training.y, training.options
    check_class_counts(y, training.log)
    targets = y.values[None]
    if y.levels:
        targets = targets == np.arange(family == "binomial", y.n_classes)[:, None]
    return standardize_data(
        x.values,
        targets.astype(np.float64),
        np.ones(len(y)) if training.weights is None else training.weights,
        _FAMILIES[family],
        scale=options["standardize"],
        intercept=options["intercept"],
        allowed_columns=np.flatnonzero(
            read_column_values(options, "penalty_factor", len(x.names)) < math.inf
        ),
    )


def _build_problem(
    training: FitContext, family: str, data: StandardizedData, alpha: float
) -> Problem:
    options, control, p = training.options, resolve_control(training.options), len(training.x.names)
    penalty = np.nan_to_num(read_column_values(options, "penalty_factor", p), posinf=1)
    lower, upper = (
        read_column_values(options, name, p)[data.columns] * data.x_scales / data.y_scale
        for name in ("lower_limits", "upper_limits")
    )
    method = options["type_gaussian"] or ("covariance" if p < 500 else "naive")
    return Problem(
        *(len(data.columns), len(data.weights), data.n_rows, len(data.y)),
        *(data.x, data.y, data.weights, data.gram),
        covariance=len(data.gram) > 0,
        penalty=(penalty * (p / penalty.sum()))[data.columns],
        lower=lower,
        upper=upper,
        alpha=float(alpha),
        null_loss=data.null_loss,
        threshold=float(control["thresh"] * data.null_loss),
        maxit=int(control["maxit"]),
        intercept=bool(options["intercept"]) and family != "gaussian",  # gaussian data are centred
        uses_screening=family != "gaussian" or method == "naive",
        can_stall=_can_stall(training),
    )


def _can_stall(training: FitContext) -> bool:
    """Return whether a limit is 0, which can stall the path, so small gains must not end it."""
    return not all(np.all(training.options[name]) for name in ("lower_limits", "upper_limits"))


def _build_path_parameters(
    training: FitContext, family: str, y_scale: float, min_required_lambda: float
) -> paths.PathParameters:
    """Return the path's lambdas and stopping rules, with lambdas divided by `y_scale`."""
    options, control = training.options, resolve_control(training.options)
    n, p = training.x.values.shape
    if options["lambda_"] is None:
        min_ratio = options["lambda_min_ratio"]
        min_ratio = (0.01 if n < p else 1e-4) if min_ratio is None else max(min_ratio, 1e-6)
        lambdas = np.full(int(options["nlambda"]), paths.INFINITE_LAMBDA)
        ratio = float(min_ratio ** (1 / max(len(lambdas) - 1, 1)))
    else:
        lambdas, ratio = np.sort(np.array(options["lambda_"], float, ndmin=1))[::-1] / y_scale, 0.0
    dfmax = int(control["dfmax"] or p + 1)
    return paths.PathParameters(
        family=_FAMILIES[family],
        lambdas=lambdas,
        ratio=ratio,
        min_required_lambda=min_required_lambda / y_scale,
        fdev=0.0 if _can_stall(training) else float(control["fdev"]),
        devmax=float(control["devmax"]),
        dfmax=dfmax,
        pmax=int(control["pmax"] or 2 * dfmax + 20),
        mnlam=int(control["mnlam"]),
    )


def _report_truncation(path: paths.Path, options: Mapping[str, Any], log: FitDiagnostics) -> None:
    """Warn if `maxit` or `pmax` truncated the path; raise ValueError if the path is empty."""
    maxit = resolve_control(options)["maxit"]
    causes = {
        paths.MAXIT_EXCEEDED: f"did not converge in maxit={maxit} passes",
        paths.PMAX_EXCEEDED: "needed more columns than `pmax` allows",
    }
    if path.status not in causes:
        return
    if not len(path.lambdas):
        raise ValueError(f"glmnet {causes[path.status]}, even at its first lambda.")
    log.warn(f"glmnet {causes[path.status]}, so its path ends at a larger lambda.")
