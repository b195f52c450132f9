"""The settings of the steps: `preProcess`'s arguments, and `trainControl`'s ``preProcOptions``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

KERNEL_PARAMETERS: dict[str, dict[str, float]] = {
    "rbfdot": {"sigma": 0.1},
    "laplacedot": {"sigma": 0.1},
    "polydot": {"degree": 1, "scale": 1.0, "offset": 1.0},
    "vanilladot": {},
}


@dataclass(frozen=True, eq=False)
class Options:
    """Validated settings, with the defaults of caret, fastICA and kernlab. See `preProcess`."""

    thresh: float = 0.95
    pcaComp: int | None = None
    na_remove: bool = True
    k: int = 5
    knnSummary: str = "mean"
    fudge: float = 0.2
    numUnique: int = 3
    verbose: bool = False
    freqCut: float = 95 / 5
    uniqueCut: float = 10.0
    cutoff: float = 0.9
    rangeBounds: tuple[float, float] = (0.0, 1.0)
    # fastICA's
    n_comp: int = 3
    alg_typ: str = "parallel"
    fun: str = "logcosh"
    alpha: float = 1.0
    maxit: int = 200
    tol: float = 1e-4
    # kpca's
    kernel: str = "rbfdot"
    kpar: dict[str, float] = field(default_factory=dict)
    features: int = 0
    th: float = 1e-4


def validate_options(values: Mapping[str, Any], owner: str) -> Options:
    """Return the defaults overridden by `values`, in which None also means the default."""
    named = {str(key).replace(".", "_"): value for key, value in values.items()}
    validate_argument_names(named, _VALIDATORS, owner)
    validated = {
        key: _VALIDATORS[key](value, key) for key, value in named.items() if value is not None
    }
    if "ICAcomp" in validated:
        validated["n_comp"] = validated.pop("ICAcomp")
    options = Options(**validated)
    validate_argument_names(
        options.kpar, KERNEL_PARAMETERS[options.kernel], f"`kpar` of {options.kernel}"
    )
    return options


def _validate_interval(value: Any, name: str) -> tuple[float, float]:
    if np.shape(value) != (2,):
        raise ValueError(f"`{name}` must be two numbers, such as (0, 1), not {value!r}.")
    lower, upper = (validate_float(bound, name) for bound in value)
    if lower >= upper:
        raise ValueError(f"`{name}` must give the lower bound first, not {value!r}.")
    return lower, upper


def _validate_kernel_parameters(value: Any, name: str) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise TypeError(f'`{name}` must be a dict such as {{"sigma": 0.1}}, not {value!r}.')
    return {
        key: _validate_count(item, key) if key == "degree" else _validate_nonnegative(item, key)
        for key, item in value.items()
    }


_validate_count = partial(validate_integer, low=1)
_validate_nonnegative = partial(validate_float, low=0)
_validate_fraction = partial(validate_float, low=0, high=1)

_VALIDATORS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(("thresh", "cutoff"), _validate_fraction),
    **dict.fromkeys(("pcaComp", "k", "numUnique", "n_comp", "ICAcomp", "maxit"), _validate_count),
    **dict.fromkeys(("fudge", "freqCut", "uniqueCut", "tol", "th"), _validate_nonnegative),
    **dict.fromkeys(("na_remove", "verbose"), validate_bool),
    "knnSummary": partial(validate_choice, allowed=("mean", "median")),
    "rangeBounds": _validate_interval,
    "alg_typ": partial(validate_choice, allowed=("parallel", "deflation")),
    "fun": partial(validate_choice, allowed=("logcosh", "exp")),
    "alpha": partial(validate_float, low=1, high=2),
    "kernel": partial(validate_choice, allowed=KERNEL_PARAMETERS),
    "kpar": _validate_kernel_parameters,
    "features": partial(validate_integer, low=0),
}
