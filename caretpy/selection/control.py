"""`rfeControl` and `sbfControl`: the outer resampling and function set of a selection."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from inspect import signature
from typing import Any

import pandas as pd

from caretpy.runtime.validation import (
    format_quoted_list,
    validate_argument_names,
    validate_bool,
    validate_integer,
)
from caretpy.selection.function_sets import caretFuncs, caretSBF
from caretpy.tuning.control import TrainControl, trainControl
from caretpy.tuning.method_names import read_method_name, resolve_bootstrap_name
from caretpy.tuning.outer_control import (
    TRAINING_SETTINGS,
    find_changed_setting,
)

_METHODS = ("boot", "boot632", "cv", "repeatedcv", "LOOCV", "LGOCV")
_RFE_FUNCTION_KEYS = ("summary", "fit", "pred", "rank", "selectSize", "selectVar")
_SBF_FUNCTION_KEYS = ("summary", "fit", "pred", "score", "filter")
_FUNCTION_SET_HINT = "rfFuncs to rfe, and one such as rfSBF to sbf"


@dataclass(eq=False, slots=True)
class SelectionControl(TrainControl):
    """The outer resampling of a selection. A result's copy has `index` and `indexOut` filled in.

    If `seeds` is None and `draws_seeds` is False, the resamples share one stream sequentially.
    The fields from `metric` on are those of `gafsControl` and `safsControl`.
    """

    functions: dict[str, Callable[..., Any]] = field(default_factory=dict, repr=False)
    rerank: bool = False
    multivariate: bool = False
    saveDetails: bool = False
    verbose: bool = False
    draws_seeds: bool = False
    metric: dict[str, str] | None = None
    maximize: dict[str, bool] | None = None
    holdout: float = 0.0
    improve: float = math.inf
    genParallel: bool = False


def rfeControl(
    functions: Mapping[str, Callable[..., Any]] | None = None,
    rerank: bool = False,
    method: str = "boot",
    saveDetails: bool = False,
    number: int | None = None,
    repeats: int | None = None,
    verbose: bool = False,
    returnResamp: str = "final",
    p: float = 0.75,
    index: Any = None,
    indexOut: Any = None,
    timingSamps: int = 0,
    seeds: Any = math.nan,
    allowParallel: bool = True,
) -> SelectionControl:
    """Configure how `rfe` fits, ranks and resamples. The arguments and defaults are caret's.

    Args:
        functions: `caretFuncs` by default; another set such as `rfFuncs`; or a modified copy.
        rerank: Rank the predictors again after each elimination.
        method: "boot", "boot632", "cv", "repeatedcv", "LOOCV" or "LGOCV".
        saveDetails: Keep the held-out predictions.
        number, repeats, p, index, indexOut, allowParallel: As for `trainControl`.
        verbose: Print a line as each fit starts and ends.
        returnResamp: Keep each resample's scores for "all" sizes, the "final" one or "none".
        timingSamps: Time the prediction of this many rows.
        seeds: NaN (R's ``NA``) sets no seeds, so resamples that draw random numbers run
            sequentially. None (R's ``NULL``) draws seeds, so that they can run in parallel. A list
            gives one seed per size for each resample, followed by one more seed.

    >>> from caretpy import rfFuncs
    >>> rfeControl(rfFuncs, method="cv").description()
    'Cross-Validated (10 fold)'
    """
    return _build_control(
        validate_functions(functions, caretFuncs, _RFE_FUNCTION_KEYS, _FUNCTION_SET_HINT),
        *(method, saveDetails, verbose, timingSamps, seeds),
        {"rerank": validate_bool(rerank, "rerank")},
        number=number,
        repeats=repeats,
        returnResamp=returnResamp,
        p=p,
        index=index,
        indexOut=indexOut,
        allowParallel=allowParallel,
    )


def sbfControl(
    functions: Mapping[str, Callable[..., Any]] | None = None,
    method: str = "boot",
    saveDetails: bool = False,
    number: int | None = None,
    repeats: int | None = None,
    verbose: bool = False,
    returnResamp: str = "final",
    p: float = 0.75,
    index: Any = None,
    indexOut: Any = None,
    timingSamps: int = 0,
    seeds: Any = math.nan,
    allowParallel: bool = True,
    multivariate: bool = False,
) -> SelectionControl:
    """Configure how `sbf` scores, filters and resamples. Most arguments are as for `rfeControl`.

    Args:
        functions: `caretSBF` by default; another set such as `ldaSBF`; or a modified copy.
        seeds: NaN or None, as for `rfeControl`; or a seed for each resample, and one more.
        multivariate: Call a custom ``score`` function once with all predictors, not per column.

    >>> from caretpy import ldaSBF
    >>> sbfControl(ldaSBF, method="repeatedcv", repeats=5).description()
    'Cross-Validated (10 fold, repeated 5 times)'
    """
    return _build_control(
        validate_functions(functions, caretSBF, _SBF_FUNCTION_KEYS, _FUNCTION_SET_HINT),
        *(method, saveDetails, verbose, timingSamps, seeds),
        {"multivariate": validate_bool(multivariate, "multivariate")},
        number=number,
        repeats=repeats,
        returnResamp=returnResamp,
        p=p,
        index=index,
        indexOut=indexOut,
        allowParallel=allowParallel,
    )


def validate_functions(
    user_functions: Any,
    default: Mapping[str, Any],
    required_keys: Sequence[str],
    example: str,
    data_key: str | None = None,
) -> dict[str, Callable[..., Any]]:
    """Return a copy of a function set. Its entry `data_key` may be a value instead."""
    functions = default if user_functions is None else user_functions
    if not isinstance(functions, Mapping):
        raise TypeError(
            f"`functions` must be a dict with the keys {format_quoted_list(required_keys)}, "
            f"not {user_functions!r}."
        )
    if missing_keys := [
        key
        for key in required_keys
        if (functions.get(key) is None if key == data_key else not callable(functions.get(key)))
    ]:
        raise TypeError(
            f"`functions` has no function for {format_quoted_list(missing_keys)}. Pass a set "
            f"such as {example}."
        )
    validate_argument_names(functions, required_keys, "`functions`")
    return dict(functions)


def _build_control(
    functions: dict[str, Callable[..., Any]],
    method: str,
    save_details: bool,
    verbose: bool,
    timing_row_count: int,
    seeds: Any,
    selection_fields: dict[str, Any],
    **resampling_options: Any,
) -> SelectionControl:
    is_unseeded = pd.api.types.is_scalar(seeds) and pd.isna(seeds)
    name = resolve_bootstrap_name(read_method_name(method, _METHODS))
    if name != method and resampling_options["number"] is None:
        resampling_options["number"] = 25  # R's default is 10 only for the exact names
    resampling = trainControl(
        name,
        summaryFunction=functions["summary"],
        seeds=None if is_unseeded else seeds,
        **resampling_options,
    )
    return extend_control(
        resampling,
        **selection_fields,
        functions=functions,
        saveDetails=validate_bool(save_details, "saveDetails"),
        verbose=validate_bool(verbose, "verbose"),
        timingSamps=validate_integer(timing_row_count, "timingSamps", low=0),
        draws_seeds=seeds is None,
    )


def extend_control(control: TrainControl, **selection_fields: Any) -> SelectionControl:
    """Return a `SelectionControl` with the fields of `control` plus `selection_fields`."""
    train_fields = {each.name: getattr(control, each.name) for each in fields(TrainControl)}
    return SelectionControl(**train_fields | selection_fields)


def validate_selection_control(
    control: Any, factory: Callable[..., SelectionControl]
) -> SelectionControl:
    """Rebuild `control` with `factory` (such as `rfeControl`), as it may have been modified."""
    if control is None:
        return factory()
    if not isinstance(control, SelectionControl):
        raise TypeError(
            f"`{factory.__name__}` must be created by {factory.__name__}(), not {control!r}."
        )
    if name := find_changed_setting(control, TRAINING_SETTINGS):
        raise ValueError(
            f"`{name}` is a training setting: pass it in `trControl`, not `{factory.__name__}`."
        )
    arguments = {name: getattr(control, name) for name in signature(factory).parameters}
    if control.seeds is None and not control.draws_seeds:
        del arguments["seeds"]
    return factory(**arguments)
