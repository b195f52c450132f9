"""The arguments that `train` passes on to xgboost, and their validation."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from caretpy.methods.spec import FitContext
from caretpy.methods.xgboost.kernels import LOG
from caretpy.methods.xgboost.library import import_xgboost
from caretpy.methods.xgboost.objectives import OBJECTIVES, list_objectives, resolve_objective_alias
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_choice,
    validate_float,
    validate_integer,
)

type Validator = Callable[[Any, str], Any]

LAST_CARET_FOR_XGBOOST_1 = "7.0-1"
OLD_CARET_WARNING = (
    f"caret up to {LAST_CARET_FOR_XGBOOST_1} ran xgboost 1.x, which sampled rows, columns and "
    "dropped trees differently, so results that involve sampling cannot be reproduced. This fit "
    'uses the installed xgboost with the defaults of 1.x: tree_method="exact", base_score=0.5.'
)
MAX_INTEGER = 2**31 - 1
_MAX_FLOAT = float(np.finfo(np.float32).max)


def _validate_flag(value: Any, name: str) -> int:
    return validate_integer(int(value) if isinstance(value, bool | np.bool_) else value, name, 0, 1)


def _validate_directions(value: Any, name: str) -> list[int]:
    if np.ndim(value) != 1 or not np.isin(value, (-1, 0, 1)).all():
        raise ValueError(f"`{name}` must be a list with -1, 0 or 1 for each column, not {value!r}.")
    return [int(direction) for direction in value]


def _validate_column_groups(value: Any, name: str) -> list[list[int]]:
    if not isinstance(value, list | tuple) or any(np.ndim(group) != 1 for group in value):
        raise ValueError(f"`{name}` must be a list of lists of column indices, not {value!r}.")
    return [[validate_integer(index, name, 0) for index in group] for group in value]


def _allow_choices(*allowed: str) -> Validator:
    return partial(validate_choice, allowed=allowed)


_validate_fraction = partial(validate_float, low=0, high=1)
_validate_non_negative = partial(validate_float, low=0, high=_MAX_FLOAT)
_validate_count = partial(validate_integer, low=0, high=MAX_INTEGER)

_GENERAL: dict[str, Validator] = {
    "nthread": _validate_count,
    "verbosity": partial(validate_integer, low=0, high=3),
    "base_score": partial(validate_float, low=-_MAX_FLOAT, high=_MAX_FLOAT),
    "scale_pos_weight": _validate_non_negative,
    "huber_slope": _validate_non_negative,
    "quantile_alpha": _validate_fraction,
    "tweedie_variance_power": partial(validate_float, low=1, high=2),
}
_TREE: dict[str, Validator] = {
    "tree_method": _allow_choices("auto", "hist", "exact", "approx"),
    "grow_policy": _allow_choices("depthwise", "lossguide"),
    "max_bin": partial(validate_integer, low=2, high=MAX_INTEGER),
    "max_leaves": _validate_count,
    "max_delta_step": _validate_non_negative,
    "colsample_bylevel": _validate_fraction,
    "colsample_bynode": _validate_fraction,
    "num_parallel_tree": partial(validate_integer, low=1, high=MAX_INTEGER),
    "monotone_constraints": _validate_directions,
    "interaction_constraints": _validate_column_groups,
}
_TUNED_BY_XGBTREE: dict[str, Validator] = {
    "max_depth": _validate_count,
    "gamma": _validate_non_negative,
    "min_child_weight": _validate_non_negative,
    "subsample": _validate_fraction,
    "colsample_bytree": _validate_fraction,
}
_DROPOUT: dict[str, Validator] = {
    "sample_type": _allow_choices("uniform", "weighted"),
    "normalize_type": _allow_choices("tree", "forest"),
    "one_drop": _validate_flag,
}
_VALIDATORS = _GENERAL | _TREE | _TUNED_BY_XGBTREE | _DROPOUT
# These concern xgb.train's `evals`.
_EVALUATION_ARGUMENTS = ("verbose", "eval_metric", "print_every_n")
_OBJECTIVES_BY_ARGUMENT = {
    "huber_slope": ("reg:pseudohubererror",),
    "quantile_alpha": ("reg:quantileerror",),
    "tweedie_variance_power": ("reg:tweedie",),
    "scale_pos_weight": ("binary:logistic", "binary:logitraw", "reg:logistic"),
}
_OUTCOME_DOMAINS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "reg:logistic": ("from 0 to 1", lambda y: (y >= 0) & (y <= 1)),
    "reg:squaredlogerror": ("above -1", lambda y: y > -1),
    "count:poisson": ("of at least 0", lambda y: y >= 0),
    "reg:tweedie": ("of at least 0", lambda y: y >= 0),
    "reg:gamma": ("above 0", lambda y: y > 0),
}

TREE_ARGUMENTS = dict.fromkeys(
    ["objective", "booster", "num_class", *_EVALUATION_ARGUMENTS, *_GENERAL, *_TREE]
)
DART_ARGUMENTS = TREE_ARGUMENTS | dict.fromkeys(_DROPOUT)
LINEAR_ARGUMENTS = TREE_ARGUMENTS | dict.fromkeys(_TUNED_BY_XGBTREE)


def read_options(options: Mapping[str, Any], class_count: int) -> dict[str, Any]:
    """Return xgboost's parameters for the `options` that are set, and for the outcome."""
    objectives, objective = list_objectives(class_count), options["objective"]
    objective = objectives[0] if objective is None else resolve_objective_alias(objective)
    params = {"objective": validate_choice(objective, "objective", objectives), "nthread": 1}
    if class_count > 2:
        params["num_class"] = class_count
    return params | {
        name: _VALIDATORS[name](value, name)
        for name, value in options.items()
        if name in _VALIDATORS and value is not None
    }


def validate_call(training: FitContext, boosters: Sequence[str]) -> None:
    """Check the library, the arguments and the data. The method allows these `boosters`."""
    import_xgboost()
    if training.options["booster"] is not None:
        validate_choice(training.options["booster"], "booster", boosters)
    _validate_class_count(training.options["num_class"], training.y.n_classes)
    params = read_options(training.options, training.y.n_classes)
    _validate_objective_inputs(training, params)
    if params.get("tree_method") == "exact" and (
        params.get("grow_policy") == "lossguide" or params.get("colsample_bynode", 1) < 1
    ):
        raise ValueError(
            '`tree_method`="exact" supports neither `grow_policy`="lossguide" nor '
            '`colsample_bynode`. Use "hist".'
        )
    too_large = (np.abs(training.x.values) > _MAX_FLOAT).any(axis=0)
    if too_large.any():
        names = format_quoted_list(training.x.names[j] for j in np.flatnonzero(too_large))
        raise ValueError(
            f"xgboost computes in single precision, but the columns {names} have magnitudes "
            f"above {_MAX_FLOAT:.2g}. Rescale them."
        )
    if np.abs(training.y.values).max() > _MAX_FLOAT:
        raise ValueError(
            "xgboost computes in single precision, but the outcome has magnitudes above "
            f"{_MAX_FLOAT:.2g}. Rescale it."
        )
    _warn_of_ineffective_arguments(training, params)
    if current_emulation.get().is_caret_up_to(LAST_CARET_FOR_XGBOOST_1):
        training.log.warn(OLD_CARET_WARNING)


def _validate_class_count(value: Any, class_count: int) -> None:
    if value is not None and (
        class_count < 3 or _validate_count(value, "num_class") != class_count
    ):
        raise ValueError(
            f"`num_class`={value!r} applies from 3 classes, and must be their number, but the "
            f"outcome has {class_count or 'none'}. Remove it."
        )


def validate_constraints(params: Mapping[str, Any], names: tuple[Any, ...]) -> None:
    """Check the constraints against the columns `names`, which preprocessing can change."""
    columns = f"the {len(names)} columns that xgboost sees: {format_quoted_list(names)}"
    if len(params.get("monotone_constraints", names)) != len(names):
        raise ValueError(f"`monotone_constraints` must have a direction for each of {columns}.")
    if any(j >= len(names) for group in params.get("interaction_constraints", ()) for j in group):
        raise ValueError(f"`interaction_constraints` must have indices of {columns}.")


def _validate_objective_inputs(training: FitContext, params: Mapping[str, Any]) -> None:
    objective, y = params["objective"], training.y
    if objective == "reg:quantileerror" and "quantile_alpha" not in params:
        raise ValueError('`objective`="reg:quantileerror" needs `quantile_alpha`, such as 0.5.')
    if params.get("tweedie_variance_power") == 2 or params.get("huber_slope") == 0:
        raise ValueError("`tweedie_variance_power` must be below 2, and `huber_slope` above 0.")
    if OBJECTIVES[objective].link == LOG and params.get("base_score", 1) <= 0:
        raise ValueError(f"`base_score` must be above 0 for `objective`={objective!r}.")
    if objective.endswith(":logistic") and not 0 < params.get("base_score", 0.5) < 1:
        raise ValueError(f"`base_score` must be between 0 and 1 for `objective`={objective!r}.")
    if y.levels is None and objective in _OUTCOME_DOMAINS:
        domain, is_in_domain = _OUTCOME_DOMAINS[objective]
        if not is_in_domain(y.values).all():
            raise ValueError(
                f"`objective`={objective!r} needs outcomes {domain}, but they range from "
                f"{y.values.min():g} to {y.values.max():g}."
            )


def _warn_of_ineffective_arguments(training: FitContext, params: Mapping[str, Any]) -> None:
    conditions = {
        name: "in `train`, which scores the held-out rows itself"
        for name in _EVALUATION_ARGUMENTS
        if np.any(training.options[name])
    }
    for name, objectives in _OBJECTIVES_BY_ARGUMENT.items():
        if name in params and params["objective"] not in objectives:
            conditions[name] = f"with `objective`={params['objective']!r}"
    if training.options["booster"] == "gblinear":
        names = [name for name in (*_TREE, *_TUNED_BY_XGBTREE) if name in params]
        conditions |= dict.fromkeys(names, 'with `booster`="gblinear"')
    for name, condition in conditions.items():
        value = training.options[name]
        training.log.warn(f"`{name}`={value!r} has no effect {condition}. Remove it.")
