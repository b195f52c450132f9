"""The results for randomForest's `xtest` and `ytest`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.fitted_model import ModelInputs, RowLabels
from caretpy.methods.forest.kernels.builder import ClassificationBuilder
from caretpy.methods.forest.kernels.trees import Trees
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.sums import compute_variance
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class HoldoutData:
    """`xtest`, and `ytest` if it was given."""

    x: Predictors
    y: Outcome | None
    rows: RowLabels


@dataclass(frozen=True, eq=False)
class HoldoutResults:
    """R's ``forest$test``. `err_rate`, `mse` and `rsq` are given after each tree."""

    predicted: pd.Series
    votes: pd.DataFrame | None = None
    err_rate: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    mse: FloatArray | None = None
    rsq: FloatArray | None = None


def read_holdout_data(inputs: ModelInputs, xtest: Any, ytest: Any) -> HoldoutData:
    """Read `xtest` and `ytest` with the columns and classes of the training data."""
    if xtest is None:
        raise TypeError("`ytest` needs `xtest`.")
    x, index = inputs.read(xtest)
    if not len(x) or not x.is_finite:
        raise ValueError("`xtest` must have at least one row, and no missing values.")
    if ytest is None:
        return HoldoutData(x, None, RowLabels(index))
    observed, levels = frames.as_series(ytest, "ytest"), inputs.schema.levels
    if len(observed) != len(x):
        raise ValueError(f"`ytest` has {len(observed)} values, but `xtest` has {len(x)} rows.")
    if levels is None:
        values = pd.to_numeric(observed, errors="coerce").to_numpy(float)
    else:
        values = pd.Index(levels.labels).get_indexer(observed).astype(np.int64)
    if (values == MISSING if levels else ~np.isfinite(values)).any():
        expected = "classes of `y`" if levels else "numbers"
        raise ValueError(f"`ytest` must hold {expected}, with no missing values.")
    return HoldoutData(x, Outcome(values, levels), RowLabels(index))


def count_confusions(observed: IntArray, predicted: IntArray, class_count: int) -> IntArray:
    """Count the rows by observed and predicted class, leaving out those with no prediction."""
    cells = (observed * class_count + predicted)[predicted != MISSING]
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def build_confusion_table(counts: IntArray, classes: list[Any]) -> pd.DataFrame:
    """Label `counts`, and append each observed class's ``class.error``."""
    table = pd.DataFrame(counts, classes, classes)
    errors = 1 - np.diag(table) / table.sum(axis=1)
    table.insert(len(table), "class.error", errors, allow_duplicates=True)
    return table


def summarize_votes(
    holdout: HoldoutData, builder: ClassificationBuilder, y: Outcome, norm_votes: bool
) -> HoldoutResults:
    """Label the votes that `builder` counted while it grew the trees."""
    assert builder.holdout is not None
    assert y.levels is not None
    votes, classes = builder.holdout.votes, list(y.levels.labels)
    predicted = holdout.rows.to_series(votes.predictions, y.levels)
    table = holdout.rows.to_frame(
        votes.votes / builder.ntree if norm_votes else votes.votes, classes
    )
    if holdout.y is None:
        return HoldoutResults(predicted, table)
    errors = pd.DataFrame(np.concatenate(builder.holdout_errors), columns=["Test", *classes])
    counts = count_confusions(holdout.y.values, votes.predictions, len(classes))
    return HoldoutResults(predicted, table, errors, build_confusion_table(counts, classes))


def summarize_means(
    holdout: HoldoutData, values: FloatArray, forest: tuple[Trees, ...], training_row_count: int
) -> HoldoutResults:
    """Predict the rows `values` after each tree of a regression forest."""
    totals, errors = np.zeros(len(values)), []
    tree_count = 0
    for trees in forest:
        for tree in range(len(trees)):
            leaves = trees.find_leaves(values, tree, 1)[0]
            totals += trees.node_values[trees.root_offsets[tree] + leaves]
            tree_count += 1
            if holdout.y is not None:
                errors.append(np.mean((holdout.y.values - totals / tree_count) ** 2))
    predicted = holdout.rows.to_series(totals / tree_count)
    if holdout.y is None:
        return HoldoutResults(predicted)
    # R rescales the variance of `ytest` by the number of training rows.
    variance = compute_variance(holdout.y.values) * (1 - 1 / training_row_count)
    with np.errstate(divide="ignore", invalid="ignore"):
        return HoldoutResults(predicted, mse=np.array(errors), rsq=1 - np.array(errors) / variance)
