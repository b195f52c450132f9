"""caret's default and random grids. The order of a random grid's columns is that of its draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from caretpy.inputs.grids import cross_columns, make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import Candidate
from caretpy.methods.xgboost.arguments import LAST_CARET_FOR_XGBOOST_1
from caretpy.rcompat.stream import Stream

PENALTY_DEFAULTS = {"lambda": 1.0, "alpha": 0.0}

_INTEGER_RANGES = {"nrounds": (1, 1000), "max_depth": (1, 10), "min_child_weight": (0, 20)}
_UNIFORM_RANGES = {
    "eta": (0.001, 0.6),
    "gamma": (0, 10),
    "colsample_bytree": (0.3, 0.7),
    "subsample": (0.25, 1),
    "rate_drop": (0.01, 0.5),
    "skip_drop": (0.05, 0.95),
}
_TREE_COLUMNS = ("eta", "gamma", "colsample_bytree", "min_child_weight", "subsample")
_DART_COLUMNS = (
    "eta", "gamma", "subsample", "colsample_bytree", "rate_drop", "skip_drop", "min_child_weight",
)  # fmt: skip


def build_tree_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return _cross_defaults(("max_depth", "nrounds", *_TREE_COLUMNS), length)
    return _draw_candidates(("nrounds", "max_depth", *_TREE_COLUMNS), length, stream)


def build_dart_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    names = ("nrounds", "max_depth", *_DART_COLUMNS)
    if search == "grid":
        return _cross_defaults(names, length)
    return _draw_candidates(names, length, stream)


def build_linear_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        penalties = [0.0, *(10 ** float(e) for e in make_even_sequence(-1, -4, length - 1))]
        round_counts = 50 * np.arange(1, length + 1)
        return cross_columns(
            {"lambda": penalties, "alpha": penalties, "nrounds": round_counts, "eta": 0.3}
        )
    columns = _draw_penalties(length, stream)
    columns["nrounds"] = 1 + stream.sample_int(100, length, replace=True)
    columns["eta"] = stream.runif(length, 0, 3)
    return _zip_columns(columns, length)


def _cross_defaults(names: tuple[str, ...], length: int) -> list[Candidate]:
    steps = np.arange(1, length + 1)
    values = {
        "nrounds": 50 * steps,
        "max_depth": steps,
        "eta": [0.3, 0.4],
        "gamma": 0.0,
        "colsample_bytree": [0.6, 0.8],
        "min_child_weight": 1.0,
        "subsample": make_even_sequence(0.5, 1, length),
        "rate_drop": [0.01, 0.5],
        "skip_drop": [0.05, 0.95],
    }
    return cross_columns({name: values[name] for name in names} | PENALTY_DEFAULTS)


def _draw_candidates(names: tuple[str, ...], length: int, stream: Stream) -> list[Candidate]:
    columns: dict[str, Any] = {}
    for name in names:
        if name in _INTEGER_RANGES:
            low, high = _INTEGER_RANGES[name]
            columns[name] = low + stream.sample_int(high - low + 1, length, replace=True)
        else:
            columns[name] = stream.runif(length, *_UNIFORM_RANGES[name])
    if not stream.emulation.is_caret_up_to(LAST_CARET_FOR_XGBOOST_1):
        columns |= _draw_penalties(length, stream)
    return _zip_columns(columns, length)


def _draw_penalties(length: int, stream: Stream) -> dict[str, Any]:
    return {
        name: [10**exponent for exponent in stream.runif(length, -5, 0).tolist()]
        for name in PENALTY_DEFAULTS
    }


def _zip_columns(columns: Mapping[str, Any], length: int) -> list[Candidate]:
    return [{name: values[index] for name, values in columns.items()} for index in range(length)]
