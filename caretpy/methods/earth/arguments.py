"""earth's arguments: their defaults and their validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.methods.spec import Candidate, FitContext
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

DEFAULT_ARGUMENTS: dict[str, Any] = {
    "pmethod": "backward",
    "penalty": None,
    "nk": None,
    "thresh": 0.001,
    "minspan": 0,
    "endspan": 0,
    "fast_k": 20,
    "fast_beta": 1,
    "trace": 0,
    "keepxy": False,
}
_SINGLE_RESPONSE_METHODS = ("forward", "exhaustive")


@dataclass(frozen=True)
class Settings:
    """The arguments of one fit, with every default resolved.

    `max_subset_size` limits an exhaustive search. The other methods visit every size.
    """

    degree: int
    pmethod: str
    penalty: float
    nk: int
    thresh: float
    minspan: int
    endspan: int
    fast_k: int
    fast_beta: float
    max_subset_size: int | None


def resolve_settings(
    options: Mapping[str, Any], candidate: Candidate, feature_count: int
) -> Settings:
    penalty, nk, degree = options["penalty"], options["nk"], candidate["degree"]
    return Settings(
        degree=degree,
        pmethod=options["pmethod"],
        penalty=float((3 if degree > 1 else 2) if penalty is None else penalty),
        nk=min(200, max(20, 2 * feature_count)) + 1 if nk is None else int(nk),
        thresh=float(options["thresh"]),
        minspan=int(options["minspan"]),
        endspan=int(options["endspan"]),
        fast_k=int(options["fast_k"]),
        fast_beta=float(options["fast_beta"]),
        max_subset_size=candidate.get("nprune") if options["pmethod"] == "exhaustive" else None,
    )


def read_glm_control(glm: Mapping[str, Any] | None) -> tuple[float, int]:
    """Return `epsilon` and `maxit`. caret raises `maxit` to 100 only if `glm` is not given."""
    control = {"maxit": 100} if glm is None else glm
    return control.get("epsilon", 1e-8), control.get("maxit", 25)


def validate_arguments(training: FitContext) -> None:
    options, row_count = training.options, len(training.x)
    pmethod = options["pmethod"]
    validate_choice(pmethod, "pmethod", ["backward", "none", *_SINGLE_RESPONSE_METHODS])
    if pmethod in _SINGLE_RESPONSE_METHODS and training.y.n_classes > 2:
        raise ValueError(
            f"`pmethod`={pmethod!r} needs a numeric outcome or two classes, not "
            f'{training.y.n_classes}. Use "backward".'
        )
    if not isinstance(options["trace"], bool | np.bool_):
        validate_float(options["trace"], "trace", -1)
    validate_bool(options["keepxy"], "keepxy")
    penalty = options["penalty"]
    if penalty is not None and -1 < validate_float(penalty, "penalty", -1, 1000) < 0:
        raise ValueError(f"`penalty` must be -1 or from 0 to 1000, not {penalty}.")
    if options["nk"] is not None:
        validate_integer(options["nk"], "nk", 1, 1000)
    if validate_float(options["thresh"], "thresh", 0, 1) == 1:
        raise ValueError("`thresh` must be below 1, not 1.")
    validate_integer(options["minspan"], "minspan", high=row_count)
    validate_integer(options["endspan"], "endspan", 0, row_count)
    validate_integer(options["fast_k"], "fast_k", low=0)
    validate_float(options["fast_beta"], "fast_beta", 0, 1000)
    if options.get("glm") is not None:
        _validate_glm(options["glm"], training.y.task)


def _validate_glm(glm: Any, task: str) -> None:
    if task == "regression":
        raise ValueError("`glm` is supported only for classification. Remove it.")
    if not isinstance(glm, Mapping):
        raise TypeError(f'`glm` must be a dict such as {{"family": "binomial"}}, not {glm!r}.')
    validate_argument_names(glm, ["family", "epsilon", "maxit"], "earth's `glm`")
    validate_choice(glm.get("family"), "family", ["binomial"])
    epsilon, maxit = read_glm_control(glm)
    validate_integer(maxit, "maxit", low=1)
    if validate_float(epsilon, "epsilon") <= 0:
        raise ValueError(f"`epsilon` must be above 0, not {epsilon}.")
