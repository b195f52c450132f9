"""Parallel prediction over fixed-size blocks of rows."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.engine.workers import run_jobs
from caretpy.inputs.tables import Predictors
from caretpy.methods.registry import METHODS, find_model
from caretpy.methods.spec import Candidate, Model
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.backend import get_worker_count

BLOCK_ROWS = 16_384  # independent of the worker count, so that rounding is too

PredictFunction = Callable[[Any, Predictors, Candidate, Stream], NDArray[Any]]


def wrap_in_row_blocks(model: Model, allow_parallel: bool) -> Model:
    """Return a model that predicts blocks of rows as separate jobs.

    Only the built-in models are known to predict each row independently.
    """
    if model.method not in METHODS:
        return model
    built_in, worker_count = find_model(model.method), get_worker_count(allow_parallel)
    if (model.predict, model.prob) != (built_in.predict, built_in.prob):
        return model
    prob = model.prob and partial(_predict_in_blocks, model.prob, worker_count)
    return replace(
        model, predict=partial(_predict_in_blocks, model.predict, worker_count), prob=prob
    )


@dataclass(frozen=True, eq=False)
class _BlockedPredictors(Predictors):
    worker_count: int = 1

    def map_blocks(self, compute: Callable[[Predictors], Any]) -> Generator[Any]:
        blocks = [self.values[i : i + BLOCK_ROWS] for i in range(0, len(self), BLOCK_ROWS)]
        return run_jobs(_run_block, (compute, self.names, self.factors), blocks, self.worker_count)

    def map_rows(self, compute: Callable[[Predictors], FloatArray], axis: int = 0) -> FloatArray:
        return np.concatenate(list(self.map_blocks(compute)), axis)


def _run_block(shared: tuple[Any, ...], values: FloatArray) -> Any:
    compute, names, factors = shared
    return compute(Predictors(values, names, factors))


def _predict_in_blocks(
    predict: PredictFunction,
    worker_count: int,
    fitted: Any,
    x: Predictors,
    candidate: Candidate,
    stream: Stream,
) -> NDArray[Any]:
    """Predict block by block, or all rows in one call if any block draws from `stream`.

    Random tie-breaking must consume `stream` in row order. In the single call, the model can still
    count votes in parallel through `Predictors.map_rows`.
    """
    blocks = _BlockedPredictors(x.values, x.names, x.factors, worker_count)
    with closing(
        blocks.map_blocks(partial(_predict_if_deterministic, predict, fitted, candidate, stream))
    ) as run:
        predictions = list(takewhile(lambda block_predictions: block_predictions is not None, run))
    if sum(map(len, predictions)) == len(x):
        return np.concatenate(predictions)
    return predict(fitted, blocks, candidate, stream)


def _predict_if_deterministic(
    predict: PredictFunction, fitted: Any, candidate: Candidate, start: Stream, block: Predictors
) -> NDArray[Any] | None:
    stream = start.copy()
    predictions = predict(fitted, block, candidate, stream)
    is_stream_unchanged = stream.matches(start) and np.array_equal(
        stream.get_unsaved_state(), start.state
    )
    return predictions if is_stream_unchanged else None
