"""`gafsControl` and `safsControl`: the outer resampling, function set and metrics of a search."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)
from caretpy.selection.control import SelectionControl, extend_control, validate_functions
from caretpy.selection.function_sets import caretGA, caretSA
from caretpy.tuning.control import trainControl

ESTIMATES = ("internal", "external")
_METHODS = ("cv", "boot", "repeatedcv", "LGOCV", "LOOCV")


def gafsControl(
    functions: Mapping[str, Any] | None = None,
    method: str = "repeatedcv",
    metric: Mapping[str, str] | None = None,
    maximize: Mapping[str, bool] | None = None,
    number: int | None = None,
    repeats: int | None = None,
    verbose: bool = False,
    returnResamp: str = "final",
    p: float = 0.75,
    index: Any = None,
    indexOut: Any = None,
    seeds: Any = None,
    holdout: float = 0,
    genParallel: bool = False,
    allowParallel: bool = True,
) -> SelectionControl:
    """Configure how `gafs` fits, scores and resamples. The arguments are caret's.

    Args:
        functions: `caretGA` by default; `rfGA` or `treebagGA`; or a modified copy.
        method: "cv", "boot", "repeatedcv", "LGOCV" or "LOOCV".
        metric, maximize: Dicts with the keys "internal", for the score that drives the search, and
            "external", for the score that selects the iteration. The default is Accuracy or RMSE.
        number, repeats, p, index, indexOut, allowParallel: As for `trainControl`.
        verbose: Print a line for each generation.
        returnResamp: Keep in `resample` the scores of "all" iterations, the "final" one or "none".
        seeds: A seed for each resample's search, and one for the final search. None draws them.
        holdout: The fraction of each search's rows that is withheld from ``fit``, and passed to
            ``fitness_intern`` instead.
        genParallel: Does not change the result or the workers. The individuals of a generation
            share one random stream, so it is the resamples that run in parallel.

    >>> from caretpy import rfGA
    >>> gafsControl(rfGA, number=5).description()
    'Cross-Validated (5 fold, repeated 1 times)'
    """
    return _build_control(
        validate_functions(functions, caretGA, list(caretGA), "rfGA to gafs"),
        *(method, metric, maximize, verbose, holdout),
        {"genParallel": validate_bool(genParallel, "genParallel")},
        number=number,
        repeats=repeats,
        returnResamp=returnResamp,
        p=p,
        index=index,
        indexOut=indexOut,
        seeds=seeds,
        allowParallel=allowParallel,
    )


def safsControl(
    functions: Mapping[str, Any] | None = None,
    method: str = "repeatedcv",
    metric: Mapping[str, str] | None = None,
    maximize: Mapping[str, bool] | None = None,
    number: int | None = None,
    repeats: int | None = None,
    verbose: bool = False,
    returnResamp: str = "final",
    p: float = 0.75,
    index: Any = None,
    indexOut: Any = None,
    seeds: Any = None,
    holdout: float = 0,
    improve: float = math.inf,
    allowParallel: bool = True,
) -> SelectionControl:
    """Configure how `safs` fits, scores and resamples. Most arguments are as for `gafsControl`.

    Args:
        functions: `caretSA` by default; `rfSA` or `treebagSA`; or a modified copy, whose
            ``initial`` may be the 0-based column indices of the first subset.
        improve: Restart from the best subset after this many iterations without improvement.

    >>> from caretpy import rfSA
    >>> safsControl(rfSA, improve=10).improve
    10
    """
    if not (isinstance(improve, float) and improve == math.inf):
        improve = validate_integer(improve, "improve", low=2)
    return _build_control(
        validate_functions(functions, caretSA, list(caretSA), "rfSA to safs", data_key="initial"),
        *(method, metric, maximize, verbose, holdout),
        {"improve": improve},
        number=number,
        repeats=repeats,
        returnResamp=returnResamp,
        p=p,
        index=index,
        indexOut=indexOut,
        seeds=seeds,
        allowParallel=allowParallel,
    )


def _build_control(
    functions: dict[str, Any],
    method: str,
    metric: Any,
    maximize: Any,
    verbose: bool,
    holdout: float,
    search_fields: dict[str, Any],
    **resampling_options: Any,
) -> SelectionControl:
    if validate_float(holdout, "holdout", low=0) >= 1:
        raise ValueError(f"`holdout` must be less than 1, not {holdout}.")
    resampling = trainControl(
        validate_choice(method, "method", _METHODS),
        summaryFunction=functions["fitness_extern"],
        **resampling_options,
    )
    return extend_control(
        resampling,
        **search_fields,
        functions=functions,
        metric=_read_pair(metric, "metric", _validate_name),
        maximize=_read_pair(maximize, "maximize", validate_bool),
        holdout=float(holdout),
        verbose=validate_bool(verbose, "verbose"),
        draws_seeds=resampling.seeds is None,
    )


def _read_pair(pair: Any, name: str, validate: Callable[[Any, str], Any]) -> dict[str, Any] | None:
    if pair is None:
        return None
    if not isinstance(pair, Mapping | pd.Series) or set(pair.keys()) != set(ESTIMATES):
        raise ValueError(
            f"`{name}` must be a dict with the keys 'internal' and 'external', not {pair!r}."
        )
    return {key: validate(value, name) for key, value in pair.items()}


def _validate_name(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"`{name}` must hold names of scores, such as 'RMSE', not {value!r}.")
    return value
