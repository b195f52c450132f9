"""Training a stored result again, from its own data and seed, under another emulation."""

import io
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from caretpy.methods.spec import FitDiagnostics
from caretpy.nested import NestedTrain
from caretpy.nested.nested_train import run_nested_train
from caretpy.parity.request import get_logical_dtypes, get_text_dtypes
from caretpy.rcompat.emulation import Emulation
from caretpy.rcompat.session import activate_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import IntArray
from caretpy.tuning.dataset import Dataset, read_dataset
from caretpy.tuning.result import Train
from caretpy.tuning.search import TrainingError
from caretpy.tuning.training import train_on_dataset

PREVIOUS_CARET = "7.0-1"

type Result = Train | NestedTrain


@dataclass(frozen=True)
class CorrectedEmulation(Emulation):
    """A caret version with caretpy's corrections. caretpy 0.1's default was that of 7.0-1."""

    @property
    def reproduces_caret_bugs(self) -> bool:
        return False


def get_emulation(result: Result) -> Emulation:
    assert result.start is not None
    return result.start.emulation


def list_possible_emulations(result: Result) -> list[Emulation]:
    """Return the emulations that can have produced `result`, its own first.

    A result without `emulate` does not record which caret was the reference when it was saved.
    """
    emulation = get_emulation(result)
    if emulation.caret:
        return [emulation]
    previous = replace(emulation, caret=PREVIOUS_CARET)
    return [emulation, previous, CorrectedEmulation(**vars(previous))]


def retrain(result: Result, emulation: Emulation) -> Result | None:
    """Return the result of the same call under `emulation`, or None if the call fails there."""
    assert result.start is not None
    stream = replace(result.start.copy(), emulation=emulation)
    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        activate_stream(stream),
    ):
        try:
            if isinstance(result, NestedTrain):
                return _retrain_nested(result, stream)
            return train_on_dataset(
                result.require_data("Repeating a fit in R"), result.call, stream, FitDiagnostics()
            )
        except TrainingError, ValueError:
            return None


def _retrain_nested(nested: NestedTrain, stream: Stream) -> NestedTrain:
    """Call `nestedTrain` with the data and the call of the final model, which has all the rows."""
    data, call = nested.finalModel.require_data("Repeating a fit in R"), nested.finalModel.call
    rows, subset = np.arange(len(data.y)), None
    if data.source_rows is not None:  # repeat rows through `subset`, so that they count as copies
        _, rows, subset = np.unique(data.source_rows, return_index=True, return_inverse=True)
    keep_unused = stream.emulation.reproduces_caret_bugs
    dataset = read_dataset(
        **_build_data_arguments(data, rows), subset=subset, keep_unused=keep_unused
    )
    control = nested.control
    if "index" not in nested.given:
        control = replace(control, index=None, indexOut=None)
    if "seeds" not in nested.given:
        control = replace(control, seeds=None)
    reseed, log = nested.starts is None, FitDiagnostics()
    return run_nested_train(dataset, call, control, stream, log, reseed, starts=nested.starts)


def _build_data_arguments(data: Dataset, rows: IntArray) -> dict[str, Any]:
    """Return the arguments from which `nestedTrain` reads `rows` of `data`."""
    weights = None if data.weights is None else data.weights[rows]
    if data.design is not None and data.frame is not None:
        return {
            "x": data.design.formula,
            "data": data.frame.iloc[rows],
            "weights": weights,
            "contrasts": data.design.coding.contrasts,
        }
    x = data.x.take(rows).to_frame().astype(get_logical_dtypes(data) | get_text_dtypes(data))
    return {"x": x, "y": data.y.take(rows).to_series(), "weights": weights}
