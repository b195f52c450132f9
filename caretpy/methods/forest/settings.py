"""randomForest's arguments, validated against the rows of one fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.inputs.frames import as_series
from caretpy.methods.by_class import read_class_values
from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.forest.kernels.layout import RowSampler
from caretpy.methods.forest.kernels.regression.exact import MAX_ROW_COUNT
from caretpy.methods.spec import FitContext
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import MISSING, Levels, as_factor
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_float,
    validate_integer,
)

ARGUMENTS = {
    "ntree": 500,
    "replace": True,
    "classwt": None,
    "cutoff": None,
    "strata": None,
    "sampsize": None,
    "nodesize": None,
    "maxnodes": None,
    "importance": False,
    "localImp": False,
    "nPerm": 1,
    "proximity": False,
    "oob_prox": True,
    "norm_votes": True,
    "do_trace": False,
    "keep_forest": True,
    "keep_inbag": False,
}
"""The defaults, in the order of R's signature, which the printed call follows."""

STRATA_FOLLOW_ROWS = "`strata` followed its rows into each resample; caret passes it on unchanged."

_BOOLEAN_ARGUMENTS = [name for name, default in ARGUMENTS.items() if isinstance(default, bool)]
_SAMPLE_FRACTION_WITHOUT_REPLACEMENT = 0.632


@dataclass(frozen=True, eq=False)
class Settings:
    """The validated arguments.

    Attributes:
        permutation_count: Permutations per tree and predictor; 0 without permutation importance.
        trace_interval: Trees between the lines of the trace; 0 without a trace.
    """

    ntree: int
    sampler: RowSampler
    nodesize: int
    max_node_count: int
    permutation_count: int
    trace_interval: int


def read_settings(training: FitContext) -> Settings:
    options, is_classification = training.options, training.y.levels is not None
    for name in _BOOLEAN_ARGUMENTS:
        if name != "do_trace":
            validate_bool(options[name], name)
    if not options["keep_forest"]:
        raise ValueError("`keep_forest` must be True, as `train` needs the trees to predict.")
    if not is_classification and len(training.y) > MAX_ROW_COUNT:
        raise ValueError(
            f"A regression forest takes up to {MAX_ROW_COUNT:,} rows. Train on a sample."
        )
    sampler = _build_sampler(training)
    nodesize = options["nodesize"]
    if nodesize is None:
        nodesize = 1 if is_classification else 5
    max_leaf_count = sampler.draw_count
    if options["maxnodes"] is not None:
        max_leaf_count = min(
            max_leaf_count,
            validate_integer(options["maxnodes"], "maxnodes", low=1 + is_classification),
        )
    permutation_count = validate_integer(options["nPerm"], "nPerm", low=1, high=10_000)
    if not isinstance(trace := options["do_trace"], bool):
        trace = validate_integer(trace, "do_trace", 0)
    return Settings(
        ntree=validate_integer(options["ntree"], "ntree", low=1),
        sampler=sampler,
        nodesize=int(min(validate_float(nodesize, "nodesize", low=0), sampler.draw_count)),
        max_node_count=2 * max_leaf_count - 1,
        permutation_count=(options["importance"] or options["localImp"])
        * (1 if is_classification else permutation_count),
        trace_interval=int(trace),
    )


def check_unused_arguments(training: FitContext) -> None:
    """Reject arguments that randomForest silently ignores in this configuration."""
    options = training.options
    if training.y.levels is None:
        ignored, condition = ["classwt", "cutoff", "strata"], "on a regression forest"
    else:
        ignored = [] if _is_stratified(options["sampsize"]) else ["strata"]
        condition = "unless `sampsize` has a number for each stratum"
    for name in ignored:
        if options[name] is not None:
            message = f"`{name}` has no effect {condition}. Remove it."
            if not current_emulation.get().reproduces_caret_bugs:
                raise ValueError(message)
            training.log.warn(message)
    if training.y.levels or not (options["importance"] or options["localImp"]):
        warn_if_ineffective(
            training, {"nPerm": 1}, "except on a regression forest with importance=True"
        )


def _is_stratified(sampsize: Any) -> bool:
    return _is_vector(sampsize) and len(sampsize) > 1


def _build_sampler(training: FitContext) -> RowSampler:
    row_count, size, replace = (
        len(training.y),
        training.options["sampsize"],
        training.options["replace"],
    )
    if size is None:
        size = row_count if replace else math.ceil(_SAMPLE_FRACTION_WITHOUT_REPLACEMENT * row_count)
    if _is_stratified(size):
        return _build_stratified_sampler(training)
    if _is_vector(size) and len(size) == 1:
        (size,) = size.values() if isinstance(size, Mapping) else size
    size = validate_float(size, "sampsize", low=2 if training.y.levels else 1)
    if size > row_count:
        raise ValueError(
            f"`sampsize` is {size:g}, but there are only {row_count} rows to train on."
        )
    return RowSampler(
        1,
        np.arange(row_count),
        np.array([0, row_count]),
        np.array([int(size)]),
        int(size),
        bool(replace),
    )


def _build_stratified_sampler(training: FitContext) -> RowSampler:
    codes, levels = _read_strata(training)
    sizes = _read_positive_level_values(training.options["sampsize"], "sampsize", levels, low=1)
    counts = np.bincount(codes, minlength=len(levels))
    # R compares `sampsize` with all of `strata`, not with a resample's subset of it.
    is_unchecked = (
        current_emulation.get().reproduces_caret_bugs
        and training.options["replace"]
        and training.options["strata"] is not None
        and not training.last
    )
    for label, size, count in zip(levels.labels, sizes, counts, strict=True):
        if size > count and not (is_unchecked and count):
            raise ValueError(
                f"`sampsize` asks for {size:g} rows of {label!r}, but there are only {count} to "
                "train on. Each resample must have enough."
            )
    rows, offsets = np.argsort(codes, kind="stable"), np.append(0, np.cumsum(counts))
    sample_sizes, replace = sizes.astype(np.int64), bool(training.options["replace"])
    return RowSampler(len(levels), rows, offsets, sample_sizes, int(sample_sizes.sum()), replace)


def _read_strata(training: FitContext) -> tuple[IntArray, Levels]:
    """Return each training row's stratum code, and the strata's levels."""
    y, rows = training.y, training.rows
    if y.levels is None:
        raise ValueError("`sampsize` must be one number for a regression forest.")
    if training.options["strata"] is None:
        return y.values, y.levels
    if rows is None:
        raise ValueError(
            "`strata` cannot be matched to the rows that a custom `sampling` function returns. "
            "Remove one of the two."
        )
    codes, levels = as_factor(as_series(training.options["strata"], "strata"))
    if (codes == MISSING).any():
        raise ValueError("`strata` has missing values. Give every row a stratum.")
    if np.array_equal(codes[rows], codes[: len(rows)]):
        return codes[rows], levels
    if current_emulation.get().reproduces_caret_bugs:
        if len(rows) > len(codes):
            raise ValueError("randomForest reads past the end of `strata` on these rows.")
        return codes[: len(rows)], levels
    training.log.record_deviation(STRATA_FOLLOW_ROWS)
    return codes[rows], levels


def check_strata(training: FitContext) -> None:
    """Require one value of `strata` for each row. `training` must hold the full data."""
    strata = training.options["strata"]
    if strata is not None and (count := len(as_series(strata, "strata"))) != len(training.y):
        raise ValueError(
            f"`strata` has {count} values, but there are {len(training.y)} rows to train on."
        )


def compute_class_weights(training: FitContext, levels: Levels) -> FloatArray:
    """Return the weight of one sampled row of each class.

    The default is mathematically 1, but R's value often differs in the last bit, which changes
    the trees.
    """
    row_count, counts = len(training.y), training.y.count_class_rows()
    priors = counts / row_count
    if training.options["classwt"] is not None:
        classwt = _read_positive_level_values(training.options["classwt"], "classwt", levels)
        priors = classwt / np.cumsum(classwt)[-1]
    return np.where(counts > 0, priors * row_count / np.maximum(counts, 1), 0.0)


def read_cutoffs(argument: Any, levels: Levels) -> FloatArray:
    if argument is None:
        return np.full(len(levels), 1 / len(levels))
    cutoff = _read_positive_level_values(argument, "cutoff", levels)
    if compute_sum(cutoff) > 1 + 1e-12:
        raise ValueError(f"`cutoff` must sum to at most 1, not {compute_sum(cutoff):g}.")
    return cutoff


def _is_vector(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def _read_positive_level_values(
    argument: Any, name: str, levels: Levels, low: float = 0
) -> FloatArray:
    """Read one positive number per level, from a sequence in level order or a mapping by label."""
    values = read_class_values(argument, name, levels, low)
    if not values.all():
        raise ValueError(
            f"`{name}` must be above 0 for each of {format_quoted_list(levels.labels)}."
        )
    return values


def format_call(options: Mapping[str, Any]) -> str:
    """Return caret's call of randomForest, with the line breaking of R's printout."""
    arguments = [
        f"{name.replace('_', '.')} = {_format_argument(name, options[name])}"
        for name, default in ARGUMENTS.items()
        if _is_vector(options[name]) or options[name] != default
    ]
    arguments.insert(options["ntree"] != ARGUMENTS["ntree"], "mtry = param$mtry")
    lines = ["randomForest(x = x, y = y"]
    for argument in arguments:
        lines[-1] += ", "
        if len(lines[-1]) > 60:
            lines.append("    ")
        lines[-1] += argument
    return " ".join(lines) + ")"


def _format_argument(name: str, value: Any) -> str:
    """Format an argument. A vector is shown by the argument's `name`, as R shows a variable."""
    return name if _is_vector(value) else as_text(value)
