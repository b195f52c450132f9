"""ranger's arguments: their defaults, validation, and conversion to the kernels' settings."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from caretpy.methods.by_class import has_class_labels, read_class_values
from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.ranger.encoding import list_classes_by_occurrence
from caretpy.methods.ranger.kernels.layout import (
    EXHAUSTIVE,
    EXTRA_TREES,
    HELLINGER,
    MAXSTAT,
    GrowthSettings,
)
from caretpy.methods.ranger.kernels.sampling import SamplingPlan
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    format_close_matches,
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

ARGUMENTS: dict[str, Any] = {
    "num_trees": 500,
    "importance": "none",
    "scale_permutation_importance": False,
    "replace": True,
    "sample_fraction": None,
    "class_weights": None,
    "max_depth": None,
    "min_bucket": 1,
    "always_split_variables": None,
    "respect_unordered_factors": None,
    "num_random_splits": 1,
    "alpha": 0.5,
    "minprop": 0.1,
    "quantreg": False,
    "keep_inbag": False,
    "num_threads": None,
    "verbose": True,
}
SPLIT_RULES = {  # those of caret's grids
    "classification": ("gini", "extratrees"),
    "regression": ("variance", "extratrees", "maxstat"),
}
CORRECTED_MODES = ("impurity_corrected", "impurity_unbiased")  # R has two names for one mode
MATCHED_BY_NAME = "`{}` was matched to the classes by name; R takes it by position."

_MAX_INTEGER = 2**31 - 1
_MIN_INTEGERS = {"num_trees": 1, "num_random_splits": 1, "min_bucket": 0}
_KERNEL_RULES = {"extratrees": EXTRA_TREES, "maxstat": MAXSTAT, "hellinger": HELLINGER}
_IMPORTANCE_MODES = ("none", "impurity", "permutation", *CORRECTED_MODES)


def check_arguments(training: FitContext) -> dict[str, Any]:
    """Validate the arguments and the user's grid, and return the arguments as plain values."""
    options = dict(training.options)
    for name, low in _MIN_INTEGERS.items():
        options[name] = validate_integer(options[name], name, low, _MAX_INTEGER)
    for name in ("max_depth", "num_threads"):
        if options[name] is not None:
            options[name] = validate_integer(options[name], name, 0, _MAX_INTEGER)
    for name in ("replace", "quantreg", "keep_inbag", "scale_permutation_importance"):
        options[name] = validate_bool(options[name], name)
    if not isinstance(options["verbose"], bool | np.bool_):
        validate_integer(options["verbose"], "verbose", 0)
    options["alpha"] = validate_float(options["alpha"], "alpha", 0, 1)
    options["minprop"] = validate_float(options["minprop"], "minprop", 0, 0.5)
    validate_choice(options["importance"], "importance", _IMPORTANCE_MODES)
    if not isinstance(mode := options["respect_unordered_factors"], bool | np.bool_ | None):
        validate_choice(mode, "respect_unordered_factors", ("ignore", "order", "partition"))
    if options["quantreg"] and options["keep_inbag"]:
        raise ValueError(
            "`quantreg`=True with `keep_inbag`=True requests out-of-bag quantiles, which are not "
            "supported. Remove `keep_inbag`."
        )
    if options["quantreg"] and training.y.levels:
        raise ValueError("`quantreg`=True needs a numeric outcome, but this one has classes.")
    if isinstance(names := options["always_split_variables"], str):
        options["always_split_variables"] = [names]
    elif names is not None and np.ndim(names) != 1:
        raise TypeError(f"`always_split_variables` must be a list of column names, not {names!r}.")
    rules = SPLIT_RULES[training.y.task] + ("hellinger",) * (training.y.n_classes == 2)
    for candidate in training.grid:
        if candidate["splitrule"] == "hellinger" and "hellinger" not in rules:
            raise ValueError('`splitrule`="hellinger" needs an outcome with two classes.')
        validate_choice(candidate["splitrule"], "splitrule", rules)
    if options["importance"] in CORRECTED_MODES:
        _warn_of_corrected_importance(training)
    _read_class_weights(training)
    build_sampling_plan(training)
    _warn_of_ineffective_arguments(training)
    return options


def _warn_of_corrected_importance(training: FitContext) -> None:
    training.log.warn(
        f"`importance`={training.options['importance']!r} also splits on permuted predictors, "
        "which can make predictions worse. For prediction, train another forest without it."
    )
    if resolve_factor_mode(training.options, "gini") == "order" and training.x.factors:
        training.log.warn(
            'With `respect_unordered_factors`="order", the corrected importance of a factor can be '
            'biased. Use "ignore" or "partition".'
        )


def _warn_of_ineffective_arguments(training: FitContext) -> None:
    if training.options["importance"] != "permutation":
        defaults = {"scale_permutation_importance": False}
        warn_if_ineffective(training, defaults, 'without `importance`="permutation"')
    rules = {row["splitrule"] for row in training.grid} or set(SPLIT_RULES[training.y.task])
    for rule, names in (("extratrees", ["num_random_splits"]), ("maxstat", ["alpha", "minprop"])):
        if rule not in rules:
            defaults = {name: ARGUMENTS[name] for name in names}
            warn_if_ineffective(training, defaults, f'without `splitrule`="{rule}"')
    if rules == {"maxstat"}:
        warn_if_ineffective(training, {"min_bucket": 1}, 'with `splitrule`="maxstat"')


def resolve_factor_mode(options: Mapping[str, Any], split_rule: str) -> str:
    """Return "ignore", "order" or "partition"."""
    mode = options["respect_unordered_factors"]
    if mode is None:
        return "partition" if split_rule == "extratrees" else "ignore"
    return mode if isinstance(mode, str) else "order" if mode else "ignore"


def _read_by_class(training: FitContext, name: str) -> FloatArray:
    """Return the argument `name` with a number per level. Under `emulate`, labels are ignored."""
    values, levels = training.options[name], training.y.levels
    if levels is None:
        raise ValueError(f"`{name}` has a value per class, but the outcome is numeric.")
    numbers = read_class_values(values, name, levels)
    if has_class_labels(values, levels):
        by_position = np.array([value for _, value in values.items()], float)
        if current_emulation.get().reproduces_caret_bugs:
            return by_position
        if (by_position != numbers).any():
            training.log.record_deviation(MATCHED_BY_NAME.format(name))
    return numbers


def _read_class_weights(training: FitContext) -> FloatArray:
    if training.options["class_weights"] is None:
        return np.ones(training.y.n_classes)
    weights = _read_by_class(training, "class_weights")
    if not weights.all():
        raise ValueError(f"`class_weights` must all be positive, not {weights.tolist()}.")
    return weights


def build_sampling_plan(training: FitContext) -> SamplingPlan:
    """Return how each tree samples these rows, or raise ValueError if it cannot."""
    fraction, replace = training.options["sample_fraction"], bool(training.options["replace"])
    row_count, weights = len(training.y), training.weights
    if isinstance(fraction, Mapping) or np.ndim(fraction):
        return _build_stratified_plan(training)
    if fraction is None:
        fraction = 1.0 if replace else 0.632
    size = int(row_count * validate_float(fraction, "sample_fraction", 0, 1))
    if not size:
        raise ValueError(f"`sample_fraction`={fraction} samples none of the {row_count} rows.")
    cumulative = np.empty(0)
    if weights is not None and (weights != weights[0]).any():
        cumulative = np.cumsum(weights / np.cumsum(weights)[-1])
        cumulative[-1] = 1
        available = np.count_nonzero((np.diff(cumulative, prepend=0) > 0) & (weights > 0))
        if not replace and available < size:
            raise ValueError(
                f"`replace`=False must sample {size} rows, but only {available} have positive "
                "`weights`. Lower `sample_fraction`."
            )
    rows = np.arange(row_count, dtype=np.int32)
    return SamplingPlan(rows, np.array([0, row_count]), np.array([size]), cumulative, replace)


def _build_stratified_plan(training: FitContext) -> SamplingPlan:
    y, replace = training.y, bool(training.options["replace"])
    fractions = _read_by_class(training, "sample_fraction")
    if training.weights is not None:
        raise ValueError("A `sample_fraction` per class cannot be combined with `weights`.")
    classes = list_classes_by_occurrence(y)
    counts, targets = y.count_class_rows()[classes], len(y) * fractions[classes]
    sizes = (np.floor(targets) + (targets % 1 >= 0.5)).astype(np.int64)
    if fractions.max() > 1 or not sizes.any():
        raise ValueError(
            f"`sample_fraction`={fractions.tolist()} must be at most 1 per class, and must sample "
            f"at least one of the {len(y)} rows."
        )
    if not replace and (targets > counts).any():
        index = (targets > counts).argmax()
        assert y.levels is not None
        raise ValueError(
            f"`sample_fraction` requests {targets[index]:g} rows of class "
            f"{y.levels.labels[classes[index]]!r}, which has {counts[index]}. Lower it, or set "
            "`replace`=True."
        )
    rows = np.concatenate([np.flatnonzero(y.values == code) for code in classes])
    offsets = np.append(0, counts.cumsum())
    return SamplingPlan(rows.astype(np.int32), offsets, sizes, np.empty(0), replace)


def _find_forced_features(training: FitContext) -> list[int]:
    """Return the sorted indices of `always_split_variables` among the preprocessed columns."""
    requested, names = training.options["always_split_variables"], training.x.names
    if requested is None:
        return []
    for name in requested:
        if name not in names:
            raise ValueError(
                f"`always_split_variables` names {name!r}, which is not one of the model's "
                f"columns.{format_close_matches(name, names)}"
            )
    return sorted({names.index(name) for name in requested})


def build_growth_settings(training: FitContext, candidate: Candidate) -> GrowthSettings:
    """Return the settings of `candidate`, or raise ValueError if these columns cannot serve it."""
    options, feature_count = training.options, len(training.x.names)
    mtry, forced = int(candidate["mtry"]), _find_forced_features(training)
    if mtry + len(forced) > feature_count:
        addition = f" plus {len(forced)} `always_split_variables`" if forced else ""
        raise ValueError(f"`mtry`={mtry}{addition} exceeds the {feature_count} predictors.")
    is_forced = np.zeros(feature_count, bool)
    is_forced[forced] = True
    probability = bool(training.class_probs and training.y.levels)
    default_node_size = 10 if probability else 1 if training.y.levels else 5
    class_weights = _read_class_weights(training)
    return GrowthSettings(
        split_rule=_KERNEL_RULES.get(candidate["splitrule"], EXHAUSTIVE),
        mtry=mtry,
        feature_order=is_forced.argsort(kind="stable").astype(np.int32),
        forced_count=len(forced),
        min_node_size=math.trunc(candidate["min.node.size"]) or default_node_size,
        min_bucket=options["min_bucket"] or 1,
        max_depth=options["max_depth"] or 0,
        random_split_count=options["num_random_splits"],
        alpha=options["alpha"],
        minprop=options["minprop"],
        class_weights=class_weights,
        has_class_weights=bool((class_weights != 1).any()),
        probability=probability,
    )
