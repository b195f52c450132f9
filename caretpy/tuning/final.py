"""Fitting the final model with the selected candidate, and timing its prediction."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from caretpy.engine.jobs import format_candidate
from caretpy.methods.spec import Candidate, FitContext, FitDiagnostics, Table
from caretpy.rcompat.stream import Stream
from caretpy.runtime.backend import get_worker_count
from caretpy.runtime.memory import require_memory
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.pipeline import Pipeline

if TYPE_CHECKING:
    from caretpy.preprocess import PreProcess


def fit_final(
    pipeline: Pipeline,
    data: Dataset,
    options: Mapping[str, Any],
    control: TrainControl,
    candidate: Candidate,
    stream: Stream,
    log: FitDiagnostics,
) -> tuple[Any, PreProcess | None, bool]:
    """Return the final model, its preprocessing, and whether ROSE reversed its classes.

    The last of `seeds`, if any, seeds it.
    """
    if control.verboseIter:
        print(
            f"Fitting {format_candidate(candidate).replace('=', ' = ')} on full training set",
            flush=True,
        )
    if control.seeds is not None:
        stream.reseed(control.seeds[-1][0])
    rows = np.arange(len(data.y)) if control.indexFinal is None else control.indexFinal
    subset = Table(data.x.take_lazily(rows), data.y.take_lazily(rows))  # a model may mutate these
    training = FitContext(
        x=subset.x,
        y=subset.y,
        weights=None if data.weights is None else data.weights[rows],
        rows=rows,
        options=options,
        grid=[candidate],
        class_probs=control.classProbs,
        log=log,
        cut=(Table(data.x, data.y), subset),
        folds=control.folds,
        worker_count=get_worker_count(control.allowParallel),
    )
    training, preprocessing = pipeline.prepare(training, stream)
    fitted = pipeline.fit_model(training, candidate, stream, data.source_rows)
    trim = pipeline.model.trim
    is_reversed = training.y.levels != data.y.levels
    return trim(fitted) if control.trim and trim else fitted, preprocessing, is_reversed


def time_prediction(
    pipeline: Pipeline,
    data: Dataset,
    final: tuple[Any, PreProcess | None],
    candidate: Candidate,
    row_count: int,
    stream: Stream,
) -> float:
    """Return the seconds that `final` takes to predict `row_count` rows, drawn as in caret."""
    require_memory(
        8 * row_count * len(data.x.names), f"A sample of {row_count:,} rows", "Lower `timingSamps`."
    )
    fitted, preprocessing = final
    x = data.x.take(stream.sample_int(len(data.x), row_count, replace=True))
    start_time = time.perf_counter()
    pipeline.prepare_new_data(x, preprocessing).predict(fitted, candidate, data.y.levels, stream)
    return time.perf_counter() - start_time
