"""e1071's internal cross-validations: for probabilities, and for the ``cross`` argument."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.libsvm.fitted import SvmSettings
from caretpy.methods.libsvm.solver import Solver
from caretpy.methods.svm.kernels.platt import fit_sigmoids, list_class_pairs
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray

_PROBABILITY_FOLD_COUNT = 5
_SIGMOID_RIDGE = 1e-12
_OUTLIER_DEVIATIONS = 5


def shuffle_rows(rows: IntArray, stream: Stream) -> IntArray:
    """Return `rows` after a forward Fisher-Yates shuffle, which takes one uniform draw for each."""
    shuffled = rows.tolist()
    offsets = (stream.runif(len(rows)) * np.arange(len(rows), 0, -1)).astype(np.int64)
    for i, offset in enumerate(offsets.tolist()):
        shuffled[i], shuffled[i + offset] = shuffled[i + offset], shuffled[i]
    return np.array(shuffled)


def _split_into_folds(rows: IntArray, fold_count: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the training and held-out rows of each nonempty contiguous fold."""
    for start, stop in pairwise(np.arange(fold_count + 1) * len(rows) // fold_count):
        if start < stop:
            yield np.concatenate([rows[:start], rows[stop:]]), rows[start:stop]


def _predict_held_out(
    rows: IntArray, predict: Callable[[IntArray, IntArray], FloatArray], stream: Stream
) -> FloatArray:
    """Return the cross-validated ``predict(training_rows, held_out_rows)`` of each of `rows`."""
    values, positions = np.empty(len(rows)), shuffle_rows(np.arange(len(rows)), stream)
    for training, held_out in _split_into_folds(positions, _PROBABILITY_FOLD_COUNT):
        values[held_out] = predict(rows[training], rows[held_out])
    return values


def fit_platt_sigmoids(
    solver: Solver, settings: SvmSettings, x: Predictors, labels: IntArray, stream: Stream
) -> FloatArray:
    """Return Platt's A and B for each pair of `labels`."""
    pairs = labels[list_class_pairs(len(labels))]
    return np.vstack([_fit_pair_sigmoid(solver, settings, x, pair, stream) for pair in pairs])


def _fit_pair_sigmoid(
    solver: Solver, settings: SvmSettings, x: Predictors, pair: IntArray, stream: Stream
) -> FloatArray:
    y = solver.y.values

    def compute_decisions(training_rows: IntArray, held_out_rows: IntArray) -> FloatArray:
        is_first = y[training_rows] == pair[0]
        if is_first.all() or not is_first.any():
            return np.full(len(held_out_rows), 1.0 if is_first[0] else -1.0)
        expansion = solver.fit(settings, training_rows, pair).expansion
        return expansion.compute_decisions(x.take(held_out_rows))[:, 0]

    rows = np.concatenate([np.flatnonzero(y == label) for label in pair])
    decisions = _predict_held_out(rows, compute_decisions, stream)
    return fit_sigmoids(decisions, y[rows] == pair[0], np.array([0, len(rows)]), _SIGMOID_RIDGE)[0]


def estimate_laplace_scale(
    solver: Solver, settings: SvmSettings, x: Predictors, stream: Stream
) -> float:
    """Return the mean absolute cross-validated residual, without outliers."""
    predicted = _predict_held_out(
        solver.basis.index,
        lambda training, held_out: solver.fit(settings, training).predict(x.take(held_out)),
        stream,
    )
    errors = np.abs(solver.y.values - predicted)
    return float(errors[errors <= _OUTLIER_DEVIATIONS * math.sqrt(2) * errors.mean()].mean())


def cross_validate(
    solver: Solver,
    settings: SvmSettings,
    x: Predictors,
    fold_count: int,
    stream: Stream,
) -> dict[str, Any]:
    """Return e1071's cross-validation fields."""
    rows, predictions = shuffle_rows(solver.basis.index, stream), []
    for training_rows, held_out_rows in _split_into_folds(rows, fold_count):
        if settings.probability:
            # e1071 fits an unused probability model to each fold, and shuffles each pair's rows.
            class_count = len(np.unique(solver.y.values[training_rows])) if solver.y.levels else 2
            stream.runif(len(training_rows) * (class_count - 1))
        predictions.append(solver.fit(settings, training_rows).predict(x.take(held_out_rows)))
    observed, predicted = solver.y.values[rows], np.concatenate(predictions)
    boundaries = np.cumsum([len(each) for each in predictions])[:-1]

    def average_by_fold(values: NDArray[Any]) -> FloatArray:
        return np.array([each.mean() for each in np.split(values, boundaries)])

    if solver.y.levels is not None:
        percentages = 100.0 * (predicted == observed)
        return {
            "accuracies": average_by_fold(percentages),
            "tot_accuracy": float(percentages.mean()),
        }
    squares = ((predicted - observed) * (solver.y_scale.scale if solver.y_scale else 1)) ** 2
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = float(np.corrcoef(predicted, observed)[0, 1])
    return {
        "MSE": average_by_fold(squares),
        "tot_MSE": float(squares.mean()),
        "scorrcoeff": correlation**2,
    }
