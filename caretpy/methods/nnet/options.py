"""The arguments of the network methods, and their validation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.nnet.kernels.bfgs import StoppingCriteria
from caretpy.methods.spec import FitContext
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool, validate_float, validate_integer

LINEAR_OUTPUT = (
    "nnet used a linear output, as the outcome is not within [0, 1]; caret keeps a logistic one."
)
_DEFAULT_RANG = 0.7
OPTIMISER_ARGUMENTS = {
    "maxit": 100,
    "abstol": 1e-4,
    "reltol": 1e-8,
    "MaxNWts": 1000,
    "trace": False,
}
NETWORK_ARGUMENTS = {
    "linout": None,
    "skip": False,
    "rang": _DEFAULT_RANG,
    "Wts": None,
    "mask": None,
} | OPTIMISER_ARGUMENTS


def read_stopping_criteria(options: Mapping[str, Any]) -> StoppingCriteria:
    return StoppingCriteria(
        validate_integer(options["maxit"], "maxit", 0, 2**31 - 1),
        validate_float(options["abstol"], "abstol"),
        validate_float(options["reltol"], "reltol", low=0),
    )


def validate_common_arguments(training: FitContext) -> None:
    options = training.options
    read_stopping_criteria(options)
    validate_float(options["MaxNWts"], "MaxNWts", low=1)
    for name in options.keys() & {"trace", "Hess", "skip"}:
        validate_bool(options[name], name)


def validate_network_arguments(training: FitContext) -> dict[str, bool]:
    """Validate the arguments, and return the `linout` that every fit of this call uses."""
    validate_common_arguments(training)
    options = training.options
    validate_float(options["rang"], "rang", low=0)
    for name in ("Wts", "mask"):
        value = np.asarray(() if options[name] is None else options[name])
        if value.ndim != 1 or value.dtype.kind not in "biuf" or not np.isfinite(value).all():
            raise ValueError(f"`{name}` must be a list with a finite value for each weight.")
    if options["Wts"] is not None:
        warn_if_ineffective(training, {"rang": _DEFAULT_RANG}, "when `Wts` is given")
    if not options["skip"] and any(candidate["size"] == 0 for candidate in training.grid):
        raise ValueError("A network of size 0 has no weights unless you pass skip=True.")
    return {"linout": _choose_linear_output(training)}


def validate_nnet_arguments(training: FitContext) -> dict[str, bool]:
    """Validate the arguments of the method nnet, which fits two classes by entropy."""
    resolved = validate_network_arguments(training)
    if resolved["linout"] and training.y.n_classes == 2:
        raise ValueError("Two classes need a logistic output. Drop `linout`.")
    return resolved


def _choose_linear_output(training: FitContext) -> bool:
    """Return `linout`. Unless given, it is whether a logistic output cannot reach the outcome."""
    y, value = training.y, training.options["linout"]
    if value is not None and validate_bool(value, "linout"):
        return True
    if y.levels is not None or 0 <= y.values.min() <= y.values.max() <= 1:
        return False
    if value is None and not current_emulation.get().reproduces_caret_bugs:
        training.log.record_deviation(LINEAR_OUTPUT)
        return True
    training.log.warn(
        "nnet's logistic output lies between 0 and 1, but the outcome runs from "
        f"{y.values.min():g} to {y.values.max():g}. Pass linout=True."
    )
    return False


def validate_weight_count(n_weights: int, options: Mapping[str, Any]) -> None:
    if n_weights > options["MaxNWts"]:
        raise ValueError(
            f"The model has {n_weights} weights, but `MaxNWts` is {options['MaxNWts']}. "
            f"Pass MaxNWts={n_weights} or more."
        )


def read_per_weight_option(options: Mapping[str, Any], name: str, n_weights: int) -> FloatArray:
    if len(options[name]) != n_weights:
        raise ValueError(f"`{name}` has {len(options[name])} values for {n_weights} weights.")
    return np.array(options[name], float)
