"""The `Model` record of LogitBoost. The longest fit contains every other candidate."""

from typing import NamedTuple

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.deviations import fail_if_emulating
from caretpy.methods.logitboost.fitted import LogitBoost, replace_missing_values
from caretpy.methods.logitboost.kernels import SortedColumns, add_stump, sort_columns
from caretpy.methods.spec import (
    Candidate,
    FitContext,
    FitDiagnostics,
    Model,
    OrderBy,
    Parameter,
    SubmodelGrouping,
)
from caretpy.numerics.ranking import compute_dense_ranks
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

ABSENT_CLASS = "A class absent from the training rows got probability 0, where caret fails."
TIED_MISSING_VALUES = "LogitBoost used a column whose only ties are missing, where caTools fails."
TIED_VOTES = (
    "LogitBoost gave a row with tied votes the first of those classes; caret predicts NA, and "
    "leaves the row out of the scores."
)


class _ResampleFit(NamedTuple):
    """A resample's model, and the log in which its predictions record a deviation."""

    model: LogitBoost
    log: FitDiagnostics


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return [{"nIter": 11 + 10 * index} for index in range(length)]
    draws = stream.sample_int(100, length, replace=True).tolist()
    return [{"nIter": 1 + draw} for draw in dict.fromkeys(draws)]


def _sort_training_rows(training: FitContext) -> SortedColumns:
    """Sort each column, from ranks of the full data that all resamples share if possible."""
    x, rows = training.x, np.arange(len(training.y))
    if training.whole and training.rows is not None:
        x, rows = training.whole.x, training.rows
    ranks = x.shared(
        "LogitBoost ranks", lambda: compute_dense_ranks(replace_missing_values(x.values.T)).ranks
    )
    return sort_columns(ranks, rows)


def _boost_stumps(columns: SortedColumns, targets: BoolArray, iteration_count: int) -> IntArray:
    """Return a row for each stump, in the layout of `add_stump`."""
    stumps, stump = np.empty((iteration_count, 3), np.int64), np.full(3, -1)
    margins = np.zeros(len(targets), np.int64)
    for iteration in range(iteration_count):
        raise_if_cancelled()
        add_stump(columns, targets, margins, stump)
        if stump[0] < 0:
            raise ValueError("No threshold on any predictor reduces LogitBoost's loss.")
        stumps[iteration] = stump
    return stumps


def _has_only_missing_ties(x: Predictors, columns: SortedColumns) -> bool:
    missing_counts = np.isnan(x.values).sum(axis=0)
    tie_counts = len(x) - columns.is_boundary.sum(axis=1)
    return bool(((missing_counts > 1) & (tie_counts == missing_counts - 1)).any())


def _fit(training: FitContext, candidate: Candidate, stream: Stream) -> LogitBoost | _ResampleFit:
    x, y = training.x, training.y
    assert y.levels is not None
    classes = np.flatnonzero(y.count_class_rows())
    if len(classes) < 2:
        raise ValueError(
            "The training rows hold only one class, and LogitBoost needs at least two. "
            "Use stratified or larger resamples."
        )
    if len(classes) < y.n_classes and training.class_probs:
        fail_if_emulating(ABSENT_CLASS, training, stream)
    columns = _sort_training_rows(training)
    if not x.is_finite and _has_only_missing_ties(x, columns):
        fail_if_emulating(TIED_MISSING_VALUES, training, stream, "caTools")
    stumps = [
        _boost_stumps(columns, y.values != code, candidate["nIter"])
        for code in classes[: 1 if len(classes) == 2 else None]
    ]
    features, positions, signs = np.moveaxis(np.array(stumps), 2, 0).copy()
    thresholds = replace_missing_values(x.values[columns.rows[features, positions], features])
    abstains_on_ties = stream.emulation.reproduces_caret_bugs
    model = LogitBoost(features, thresholds, signs, x.names, y.levels, classes, abstains_on_ties)
    if not training.last:
        return _ResampleFit(model, training.log)
    _predict_classes(_ResampleFit(model, training.log), x, candidate, stream)  # reports any tie
    return model


def _predict_classes(
    fitted: LogitBoost | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> IntArray:
    if isinstance(fitted, LogitBoost):
        return fitted.predict_classes(x, candidate["nIter"])[0]
    codes, has_ties = fitted.model.predict_classes(x, candidate["nIter"])
    if has_ties and not fitted.model.abstains_on_ties:
        fitted.log.record_deviation(TIED_VOTES)
    return codes


def _predict_probabilities(
    fitted: LogitBoost | _ResampleFit, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    model = fitted if isinstance(fitted, LogitBoost) else fitted.model
    return model.predict_probabilities(x, candidate["nIter"])


MODELS = [
    Model(
        method="LogitBoost",
        label="Boosted Logistic Regression",
        library="caTools",
        tasks=["classification"],
        parameters=[Parameter("nIter", int, "# Boosting Iterations", low=1)],
        grid=_build_grid,
        fit=_fit,
        predict=_predict_classes,
        prob=_predict_probabilities,
        loop=SubmodelGrouping("nIter"),
        lists_submodels_in_grid_order=True,
        sort=OrderBy(["nIter"]),
        predictors=LogitBoost.predictors,
        is_rank_based=True,
        takes_missing=True,
    )
]
