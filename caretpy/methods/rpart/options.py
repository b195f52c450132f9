"""rpart's ``control`` and ``parms``, as the tree methods read them from `train`'s arguments."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from caretpy.methods.by_class import read_prior
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.numerics.cart import Control, SplitCriterion
from caretpy.numerics.cart.layout import MAX_DEPTH
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_argument_names,
    validate_float,
    validate_integer,
)

KEYWORD_SETTINGS = (
    "Settings of `control` passed as keyword arguments were applied; caret does not apply them."
)
EMPTY_BUCKETS = "A `minbucket` of 0 was taken as 1, where rpart stops growing a regression tree."
MAX_LEVEL_COUNT = 25  # with three classes or more, every subset of a factor's levels is tried

_SETTING_NAMES = tuple(field.name for field in fields(Control))
_UPPER_BOUNDS = {"usesurrogate": 2, "surrogatestyle": 1, "maxdepth": MAX_DEPTH}


def build_control_arguments(*tuned: str) -> dict[str, None]:
    """Return `control`, and its settings other than `tuned`, which are also keyword arguments."""
    return dict.fromkeys(name for name in ("control", *_SETTING_NAMES) if name not in tuned)


def read_control(training: FitContext, stream: Stream | None, **defaults: float) -> Control:
    """Return the user's `control`, or else `defaults`, updated with any keyword settings."""
    options = training.options
    control = defaults if options["control"] is None else options["control"]
    if not isinstance(control, Mapping):
        raise TypeError(f'`control` must be a dict such as {{"minsplit": 5}}, not {control!r}.')
    validate_argument_names(control, _SETTING_NAMES, "`control`")
    keyword_settings = {
        name: options[name] for name in _SETTING_NAMES if options.get(name) is not None
    }
    if keyword_settings and not (stream and stream.emulation.reproduces_caret_bugs):
        training.log.record_deviation(KEYWORD_SETTINGS)
        control = {**control, **keyword_settings}
    return build_control(control)


def build_control(control: Mapping[str, Any]) -> Control:
    """Validate the settings, and derive `minsplit` or `minbucket` from the other."""
    settings: dict[str, Any] = {
        name: _validate_setting(name, value) for name, value in control.items()
    }
    if "minsplit" in settings:
        settings.setdefault("minbucket", round(settings["minsplit"] / 3))
    elif "minbucket" in settings:
        settings["minsplit"] = 3 * settings["minbucket"]
    return Control(**settings)


def move_keywords_to_control(training: FitContext) -> FitContext:
    """Make the keyword settings the `control`, if there is none, as R's ``rpart`` does."""
    options = training.options
    if options["control"] is not None:
        return training
    control = {name: options[name] for name in _SETTING_NAMES if options[name] is not None}
    return replace(training, options={**options, **dict.fromkeys(control), "control": control})


def _validate_setting(name: str, value: Any) -> float:
    if name == "cp":
        return validate_float(value, name)
    return validate_integer(value, name, int(name == "maxdepth"), _UPPER_BOUNDS.get(name, 2**31))


def correct_minbucket(
    control: Control, is_regression: bool, stream: Stream, log: FitDiagnostics
) -> Control:
    """Raise a regression `minbucket` of 0 to 1, unless caret's bugs are emulated.

    `criteria.emulate_read_past_end` describes the bug in rpart that this avoids.
    """
    if control.minbucket or not is_regression or stream.emulation.reproduces_caret_bugs:
        return control
    log.record_deviation(EMPTY_BUCKETS)
    return replace(control, minbucket=1)


def read_split_criterion(training: FitContext) -> SplitCriterion:
    """Return `parms` as a `SplitCriterion`. Regression uses the default one."""
    parms, levels = training.options.get("parms"), training.y.levels
    if parms is None:
        return SplitCriterion()
    if not isinstance(parms, Mapping):
        raise TypeError(f'`parms` must be a dict such as {{"split": "gini"}}, not {parms!r}.')
    validate_argument_names(parms, ("prior", "loss", "split"), "`parms`")
    split = parms.get("split", "gini")
    rules = [rule for rule in ("gini", "information") if split and rule.startswith(str(split))]
    if not rules:
        raise ValueError(f'`split` must be "gini" or "information", not {split!r}.')
    prior, loss = parms.get("prior"), parms.get("loss")
    if levels is None:
        if prior is not None or loss is not None:
            raise ValueError(
                "`prior` and `loss` apply only to classification. Drop them from `parms`."
            )
        return SplitCriterion()
    return SplitCriterion(
        prior=None if prior is None else _validate_prior(prior, training),
        loss=None if loss is None else _validate_loss(loss, len(levels)),
        information=rules == ["information"],
    )


def _read_nonnegative_array(values: Any, name: str) -> FloatArray:
    try:
        array = np.array(values, float)
    except TypeError, ValueError:
        raise TypeError(f"`{name}` must hold numbers, not {values!r}.") from None
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError(f"`{name}` must hold finite, non-negative numbers, not {values!r}.")
    return array


def _validate_prior(values: Any, training: FitContext) -> FloatArray:
    prior = read_prior(values, training)
    if not math.isclose(prior.sum(), 1):
        raise ValueError(f"`prior` must sum to 1, not to {prior.sum():g}.")
    return prior


def _validate_loss(values: Any, n_classes: int) -> FloatArray:
    loss = _read_nonnegative_array(values, "loss")
    if loss.shape not in ((n_classes, n_classes), (n_classes**2,)):
        raise ValueError(
            f"`loss` must be a {n_classes} × {n_classes} matrix, with a row for each true class "
            "and a column for each predicted one."
        )
    loss = np.ascontiguousarray(loss.reshape(n_classes, n_classes, order="F"))
    if loss.diagonal().any() or not loss.any(axis=1).all():
        raise ValueError("`loss` must have zeros on its diagonal, and no row of only zeros.")
    return loss


def validate_tree_arguments(training: FitContext, tuned: str | None = None) -> None:
    """Validate `control` and `parms`, and reject factors with too many level subsets.

    `tuned` is the setting of `control` that the grid overrides.
    """
    x, options = training.x, training.options
    read_control(replace(training, log=FitDiagnostics()), None)
    read_split_criterion(training)
    control = options["control"] or {}
    if tuned and tuned in control and control[tuned] != getattr(Control, tuned):
        training.log.warn(
            Message(
                t"`{tuned}`={control[tuned]!r} in `control` has no effect, as the grid sets it. "
                t"Move it to {Argument('tuneGrid')}."
            )
        )
    if options.get("parms") and training.y.levels is None:
        training.log.warn("`parms` has no effect on a regression tree. Remove it.")
    oversized_columns = [
        j for j, levels in x.factors.items() if len(levels) > MAX_LEVEL_COUNT and not levels.ordered
    ]
    if oversized_columns and training.y.n_classes > 2:
        raise ValueError(
            f"The factors {format_quoted_list(x.names[j] for j in oversized_columns)} have more "
            f"than {MAX_LEVEL_COUNT} levels, and with three or more classes a tree evaluates every "
            "subset of them. Merge rare levels, or train by formula, which creates dummy columns."
        )
