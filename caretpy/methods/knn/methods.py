"""The `Model` record of knn: its grid, fitting and prediction."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.knn.fitted import Knn, NeighborIndex
from caretpy.methods.knn.kernels import argmax_random_ties
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_choice

ABSENT_CLASS = "knn was scored on resamples that lack a class, where caret's prediction fails."
LARGE_K = "knn used 500 neighbours or more, where caret fails."
_CARET_K_LIMIT = 500


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return [{"k": 5 + 2 * i} for i in range(length)]
    return [{"k": k} for k in draw_neighbor_counts(x, y, length, stream)]


def draw_neighbor_counts(x: Predictors, y: Outcome, length: int, stream: Stream) -> IntArray:
    """Draw the `length` neighbour counts of a random search, up to a third of the rows."""
    choices = np.arange(1, max(len(x) // 3, 1) + 1, max(y.n_classes, 1))
    return choices[stream.sample_int(len(choices), length, replace=True)]


def _check_arguments(training: FitContext) -> None:
    validate_choice(
        training.options["distance"], "distance", ("euclidean", "manhattan", "mahalanobis")
    )


def _fit(training: FitContext, candidate: Candidate, stream: Stream) -> Knn:
    k = candidate["k"]
    if k > len(training.y):
        training.log.warn(f"k = {k} exceeds the number of training rows, so all of them vote.")
    if min(k, len(training.y)) >= _CARET_K_LIMIT:
        fail_if_emulating(LARGE_K, training, stream)
    return Knn(k, training.x.shared("knn rows", lambda: _build_neighbor_index(training, k, stream)))


def _build_neighbor_index(training: FitContext, k: int, stream: Stream) -> NeighborIndex:
    y = training.y
    if y.levels and not np.bincount(y.values).all():
        fail_if_emulating(ABSENT_CLASS, training, stream)
    k_values = tuple(sorted({k, *(candidate["k"] for candidate in training.grid)}))
    return NeighborIndex(training.x.values, y, training.options["distance"], k_values)


def _predict(fitted: Knn, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    averages = fitted.average_outcomes(x)
    return argmax_random_ties(averages, stream.state) if fitted.learn.y.levels else averages[:, 0]


def _predict_probabilities(
    fitted: Knn, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    _predict(fitted, x, candidate, stream)  # R also predicts the classes, which consumes draws
    return fitted.average_outcomes(x)


MODELS = [
    Model(
        method="knn",
        label="k-Nearest Neighbors",
        library="caret",
        parameters=[Parameter("k", int, "#Neighbors", low=1)],
        grid=_build_grid,
        fit=_fit,
        predict=_predict,
        prob=_predict_probabilities,
        sort=OrderBy(["-k"]),
        arguments={"distance": "euclidean"},
        check=_check_arguments,
    )
]
