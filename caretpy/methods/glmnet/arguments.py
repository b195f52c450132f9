"""The arguments that `train` passes on to glmnet: their defaults and validation."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

_TOP_LEVEL_CONTROLS = ("thresh", "maxit", "dfmax", "pmax")  # also valid outside `control`
_DEFAULT_CONTROL = {"thresh": 1e-7, "maxit": 100_000, "dfmax": None, "pmax": None}
_DEFAULT_CONTROL |= {"fdev": 1e-5, "devmax": 0.999, "mnlam": 5}
ARGUMENTS = {
    "family": None,
    "standardize": True,
    "intercept": True,
    "nlambda": 100,
    "lambda_min_ratio": None,
    "lambda_": None,
    "penalty_factor": None,
    "lower_limits": -math.inf,
    "upper_limits": math.inf,
    "type_gaussian": None,
    "control": None,
    **dict.fromkeys(_TOP_LEVEL_CONTROLS),
}
_MAX_COUNT = 2**31 - 1


def resolve_family(y: Outcome, options: Mapping[str, Any]) -> str:
    """Return the validated `family` argument, or the default family for `y`."""
    if y.levels is None:
        allowed = ["gaussian"]
    else:
        allowed = ["multinomial"] if y.n_classes > 2 else ["binomial", "multinomial"]
    return (
        allowed[0]
        if options["family"] is None
        else validate_choice(options["family"], "family", allowed)
    )


def resolve_control(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `control`, merged with its defaults and with the top-level arguments."""
    top_level = {name: options[name] for name in _TOP_LEVEL_CONTROLS if options[name] is not None}
    return _DEFAULT_CONTROL | top_level | dict(options["control"] or {})


def read_column_values(options: Mapping[str, Any], name: str, column_count: int) -> FloatArray:
    """Return the penalty factors or limits `name`, broadcast to `column_count` values."""
    values = np.array(1.0 if options[name] is None else options[name], np.float64, ndmin=1)
    if len(values) not in (1, column_count):
        raise ValueError(
            f"`{name}` has {len(values)} values, but glmnet is given {column_count} columns "
            "(after any formula and preprocessing). Give one value for each."
        )
    return np.broadcast_to(values, column_count)


def check_arguments(options: Mapping[str, Any]) -> None:
    validate_bool(options["standardize"], "standardize")
    validate_bool(options["intercept"], "intercept")
    validate_integer(options["nlambda"], "nlambda", 1, 10**5)
    validate_choice(options["type_gaussian"], "type_gaussian", [None, "covariance", "naive"])
    ratio = options["lambda_min_ratio"]
    if ratio is not None and validate_float(ratio, "lambda_min_ratio", low=0) >= 1:
        raise ValueError(f"`lambda_min_ratio` must be below 1, not {ratio}.")
    _check_numbers(options, "lower_limits", -math.inf, 0, "not be positive")
    _check_numbers(options, "upper_limits", 0, math.inf, "not be negative")
    if options["lambda_"] is not None:
        _check_numbers(options, "lambda_", 0, 1e300, "be finite, and not negative")
    if options["penalty_factor"] is not None:
        _check_numbers(options, "penalty_factor", 0, math.inf, "not be negative")
        if not np.any(options["penalty_factor"]):
            raise ValueError("`penalty_factor` must be above 0 for at least one column.")
    _check_control(options)


def _check_numbers(
    options: Mapping[str, Any], name: str, low: float, high: float, requirement: str
) -> None:
    values = np.array(options[name], ndmin=1)
    if values.dtype.kind not in "fiu" or values.ndim > 1 or not values.size:
        raise TypeError(f"`{name}` must be a number or a list of them, not {options[name]!r}.")
    if not ((low <= values) & (values <= high)).all():
        raise ValueError(f"The values of `{name}` must {requirement}.")


def _check_control(options: Mapping[str, Any]) -> None:
    user_control = {} if options["control"] is None else options["control"]
    if not isinstance(user_control, Mapping):
        raise TypeError(
            f'`control` must be a dict such as {{"thresh": 1e-10}}, not {user_control!r}.'
        )
    validate_argument_names(user_control, _DEFAULT_CONTROL, "glmnet's `control`")
    for name in _TOP_LEVEL_CONTROLS:
        if name in user_control and options[name] is not None:
            raise TypeError(f"`{name}` is given both by itself and in `control`. Remove one.")
    control = resolve_control(options)
    if validate_float(control["thresh"], "thresh") <= 0:
        raise ValueError(f"`thresh` must be above 0, not {control['thresh']}.")
    for name in ("fdev", "devmax"):
        validate_float(control[name], name, 0, 1)
    for name in ("maxit", "mnlam", "dfmax", "pmax"):
        if control[name] is not None or _DEFAULT_CONTROL[name] is not None:
            validate_integer(control[name], name, 1, _MAX_COUNT)
