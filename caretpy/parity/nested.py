"""Comparing a nested result with R's, or with another nested result."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.nested import NestedTrain
from caretpy.parity.bridge import run_r
from caretpy.parity.comparison import Check, compute_max_difference, encode_predictions
from caretpy.parity.request import (
    RequestBuilder,
    get_r_rng_state,
    get_summary_name,
    read_r_script,
    to_one_based,
)
from caretpy.rcompat.objects import to_python

_SCHEME_FIELDS = (
    "method",
    "number",
    "repeats",
    "p",
    "initialWindow",
    "horizon",
    "fixedWindow",
    "skip",
)
_EXACT_STAGES = ("outer resamples", "outer seeds")


def compare_nested_with_r(nested: NestedTrain, tolerance: float) -> list[Check]:
    """Compare the outer folds. R draws resamples and seeds, then trains on those of `nested`."""
    script = read_r_script("nested.R", nested.finalModel.modelInfo)
    r_result = to_python(run_r(script, request=_build_request(nested)))

    def collect_component(component: str) -> list[Any]:
        return [fold[component] for fold in r_result["folds"].values()]

    expected = {
        "outer resamples": r_result["index"],
        "outer seeds": r_result["seeds"],
        "inner tuning tables": dict(
            zip(r_result["folds"], collect_component("results"), strict=True)
        )
        if _is_tuned(nested)
        else None,
        "choices": pd.concat(collect_component("bestTune"))[list(nested.bestTune)],
        "held-out predictions": np.concatenate(collect_component("pred")),
        "outer scores": pd.concat(map(pd.DataFrame, collect_component("scores")))[nested.perfNames],
    }
    return _compare_stages(nested, expected, tolerance)


def compare_nested_results(
    actual: NestedTrain, expected: NestedTrain, tolerance: float
) -> list[Check]:
    """Compare the outer folds of two results, and their summaries, which R does not compute."""
    return _compare_stages(actual, _get_stages(expected), tolerance)


def _compare_stages(nested: NestedTrain, expected: dict[str, Any], tolerance: float) -> list[Check]:
    actual = _get_stages(nested)
    return [
        Check(
            stage,
            compute_max_difference(actual[stage], value),
            0.0 if stage in _EXACT_STAGES else tolerance,
            "nested",
        )
        for stage, value in expected.items()
    ]


def _is_tuned(nested: NestedTrain) -> bool:
    return nested.finalModel.control.method != "none"


def _get_stages(nested: NestedTrain) -> dict[str, Any]:
    summaries = ("estimate", "innerScores", "repeats", "pooled")
    return {
        "outer resamples": to_one_based(nested.control.index),
        "outer seeds": nested.seeds.to_numpy(int)[:-1],
        "inner tuning tables": nested.tuning if _is_tuned(nested) else None,
        "choices": nested.resample[list(nested.bestTune)],
        "held-out predictions": encode_predictions(nested.pred["pred"]),
        "outer scores": nested.resample[nested.perfNames],
        "outer summaries": {name: getattr(nested, name) for name in summaries},
    }


def _build_request(nested: NestedTrain) -> dict[str, Any]:
    builder, control = RequestBuilder(nested.finalModel), nested.control
    request = builder.build_request(nested.start)
    if (rows := request["table"].pop("subset", None)) is not None:
        table = request["table"]
        table |= {"data": table["data"].iloc[rows - 1]}
        table |= {"weights": table["weights"][rows - 1]} if "weights" in table else {}
    outer = {name: getattr(control, name) for name in _SCHEME_FIELDS} | {
        "given": to_one_based(control.index) if "index" in nested.given else None,
        "draws_seeds": nested.starts is None and "seeds" not in nested.given,
        "index": to_one_based(control.index),
        "indexOut": to_one_based(control.indexOut),
        "seeds": nested.seeds.to_numpy(int)[:-1],
        "generators": nested.starts
        and [get_r_rng_state(nested.starts[name]) for name in control.index or ()],
        "summaryFunction": get_summary_name(control.summaryFunction),
    }
    return request | {"outer": outer, "outcome": builder.build_outcome()}
