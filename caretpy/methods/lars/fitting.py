"""Standardising the predictors, and computing a path with each package's tolerances."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.lars.fitted import EVENT_NAMES, TYPE_LABELS, CoefficientPath, Enet, Lars
from caretpy.methods.lars.kernels import path
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.memory import require_memory

ENET_ARGUMENTS = {
    "normalize": True,
    "intercept": True,
    "max_steps": None,
    "eps": MACHINE_EPSILON,
    "trace": False,
}
LARS_ARGUMENTS = ENET_ARGUMENTS | {"eps": 1e-12, "type": "lasso", "use_Gram": True}
PATH_TYPES = {"lasso": path.LASSO, "lar": path.LAR, "stepwise": path.STEPWISE}

IGNORED_ARGUMENTS = "enet and ridge use the arguments given to `train`; caret ignores them."
SINGLE_PREDICTOR = "The elastic net is fitted to a single predictor; elasticnet fails."

_SINGULAR_WARNING = (
    "With `lambda`=0, collinear columns were left out of the path. In R, rounding decides whether "
    "they enter, so its results can differ. Remove them, or give a positive `lambda`."
)
_ROUNDING_TOLERANCE = 1e-13  # elasticnet compares exactly, so rounding decides its ties and ranks
_MIN_DIRECT_PIVOT = 1e-6  # the smallest relative Cholesky pivot for which the path is skipped
_BLOCK_ELEMENTS = 2**16  # of the knots that one kernel call fills


class Design(NamedTuple):
    """The standardised `columns`, by (column, row). `gram` is empty for a wide matrix."""

    columns: FloatArray
    means: FloatArray
    norms: FloatArray
    is_constant: BoolArray
    gram: FloatArray


def _build_design(values: FloatArray, intercept: bool, normalize: bool, eps: float) -> Design:
    columns = np.array(values.T, order="C")
    column_count, row_count = columns.shape
    means = np.zeros(column_count)
    if intercept:
        means += columns[:, 0]
        columns -= means[:, None]  # makes a constant column exactly zero
        means += (offsets := columns.mean(axis=1))
        columns -= offsets[:, None]
    norms = np.sqrt(np.vecdot(columns, columns)) if normalize else np.ones(column_count)
    is_constant = norms <= eps * math.sqrt(row_count)
    norms[is_constant], columns[is_constant] = 1.0, 0.0
    columns *= 1 / norms[:, None]
    gram = columns @ columns.T if column_count <= 2 * row_count else np.empty((0, 0))
    return Design(columns, means, norms, is_constant, gram)


def _get_design(training: FitContext, options: Mapping[str, Any]) -> Design:
    key = bool(options["intercept"]), bool(options["normalize"]), options["eps"]
    return training.x.shared("lars", lambda: _build_design(training.x.values, *key), key)


def _compute_path(
    problem: path.PathProblem, correlations: FloatArray, max_active_count: int, max_steps: int
) -> dict[str, Any]:
    """Return the standardised `knots`, the `events` and the `max_correlations`."""
    column_count = len(correlations)
    require_memory(
        4 * 8 * max_active_count * column_count,
        f"A path over {column_count:,} columns",
        'Use fewer columns, or method="glmnet".',
    )
    state = path.build_initial_state(correlations, max_active_count)
    block_size = max(min(_BLOCK_ELEMENTS // column_count, 2 * max_active_count), 1)
    knots, max_correlations, events = [np.zeros((1, column_count))], [], []
    for first_step in range(0, max(max_steps, 1), block_size):
        raise_if_cancelled()
        shape = min(block_size, max_steps - first_step), column_count
        block = np.empty(shape), np.empty(shape[0]), np.zeros(shape, np.int8)
        step_count = path.advance_path(problem, state, *block)
        knots.append(block[0][:step_count])
        max_correlations.append(block[1][:step_count])
        steps, columns = np.nonzero(block[2][:step_count])
        events.append(np.array([first_step + steps + 1, columns, block[2][steps, columns]]))
        if step_count < shape[0]:
            break
    return {
        "knots": np.concatenate(knots),
        "events": np.hstack(events).T.copy(),
        "max_correlations": np.concatenate(max_correlations),
    }


def _solve_last_knot(
    design: Design, correlations: FloatArray, penalty: float
) -> dict[str, Any] | None:
    """Return a path of only its two ends, or None if the Gram matrix is absent or near singular."""
    if not len(design.gram):
        return None
    matrix = (design.gram + penalty * np.eye(len(correlations))) / (1 + penalty)
    factor, solution, error_code = dposv(matrix, correlations)
    if error_code or (factor.diagonal() ** 2 < _MIN_DIRECT_PIVOT * matrix.diagonal()).any():
        return None
    return {
        "knots": np.array([np.zeros_like(solution), solution]),
        "events": np.empty((0, 3), np.int64),
        "max_correlations": np.abs(correlations).max(keepdims=True),
    }


def _build_fields(
    training: FitContext, design: Design, mean: float, fields: dict[str, Any]
) -> dict[str, Any]:
    """Complete the `fields` of a path, and convert its knots to the predictors' units."""
    return fields | {
        "xNames": training.x.names,
        "knots": fields["knots"] / design.norms,
        "mu": mean,
        "meanx": design.means,
        "normx": design.norms,
    }


def _compute_rss(
    training: FitContext, design: Design, mean: float, knots: FloatArray
) -> FloatArray:
    """Return the residual sum of squares at each standardised knot; NaN in a resample."""
    if not training.last:
        return np.full(len(knots), np.nan)
    centered = training.y.values - mean
    return np.array([np.square(centered - knot @ design.columns).sum() for knot in knots])


def _print_trace(model: CoefficientPath, algorithm: str) -> None:
    for step, column, event in model.events:
        print(f"{algorithm} Step {step} :\t Variable {column + 1} \t{EVENT_NAMES[event]}")


def fit_lars(training: FitContext, candidate: Candidate, stream: Stream) -> Lars:
    options, y = training.options, training.y.values
    design, eps = _get_design(training, options), float(options["eps"])
    mean = float(y.mean()) if options["intercept"] else 0.0
    max_active_count = min(len(design.columns), len(y) - bool(options["intercept"]))
    problem = path.PathProblem(
        design.columns, design.gram, 0.0, PATH_TYPES[options["type"]], eps, eps, eps, 100 * eps
    )
    max_steps = int(options["max_steps"] or 8 * max_active_count)
    fields = _compute_path(problem, design.columns @ (y - mean), max_active_count, max_steps)
    model = Lars(
        **_build_fields(training, design, mean, fields),
        fraction=candidate["fraction"],
        type=TYPE_LABELS[options["type"]],
        has_intercept=bool(options["intercept"]),
        RSS=_compute_rss(training, design, mean, fields["knots"]),
        row_count=len(y),
    )
    if training.last and options["trace"]:
        _print_trace(model, "LARS")
    return model


def _get_enet_options(method: str, training: FitContext, stream: Stream) -> Mapping[str, Any]:
    has_arguments = {**training.options, "trace": False} != ENET_ARGUMENTS
    is_ignored = has_arguments and method != "lasso"
    if is_ignored and should_reproduce_bug(IGNORED_ARGUMENTS, training, stream):
        return ENET_ARGUMENTS
    return training.options


def fit_enet(method: str, training: FitContext, candidate: Candidate, stream: Stream) -> Enet:
    options, y = _get_enet_options(method, training, stream), training.y.values
    design, eps = _get_design(training, options), float(options["eps"])
    if design.is_constant.any():
        names = [training.x.names[j] for j in np.flatnonzero(design.is_constant)[:5]]
        raise ValueError(
            f'Some of the columns of x have zero variance, such as {names}. Use preProcess="zv".'
        )
    if (column_count := len(design.columns)) == 1:
        fail_if_emulating(SINGLE_PREDICTOR, training, stream, "elasticnet")
    penalty = float(candidate.get("lambda", 0))
    mean, scale = float(y.mean()) if options["intercept"] else 0.0, math.sqrt(1 + penalty)
    correlations = design.columns @ (y - mean) / scale
    max_active_count = column_count if penalty else min(column_count, len(y) - 1)
    fields = None
    needs_path = training.last or options["max_steps"] or max_active_count < column_count
    if method == "ridge" and not needs_path:
        fields = _solve_last_knot(design, correlations, penalty)
    if fields is None:
        noise = _ROUNDING_TOLERANCE * float(np.abs(correlations).max())
        problem = path.PathProblem(
            design.columns, design.gram, penalty, path.LASSO, eps, noise, _ROUNDING_TOLERANCE, noise
        )
        max_steps = int(options["max_steps"] or 50 * max_active_count)
        fields = _compute_path(problem, correlations, max_active_count, max_steps)
        if not options["max_steps"] and np.count_nonzero(fields["knots"][-1]) < max_active_count:
            training.log.warn(_SINGULAR_WARNING)
    fields["knots"] *= scale
    rss = _compute_rss(training, design, mean, fields["knots"])
    with np.errstate(all="ignore"):
        variance = rss[-1] / (len(y) - column_count - 1)
        cp = rss / variance - len(y) + 2 * (np.count_nonzero(fields["knots"], axis=1) + 1)
    model = Enet(
        **_build_fields(training, design, mean, fields),
        fraction=candidate.get("fraction", 1.0),
        method=method,
        lambda_=penalty,
        Cp=cp,
        sigma2=float(variance),
    )
    if training.last and options["trace"]:
        _print_trace(model, "LARS-EN")
    return model
