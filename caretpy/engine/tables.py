"""A run's details as caret's data frames: scores, counts and predictions, resample by resample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from caretpy.engine.aggregation import stack_scores
from caretpy.engine.evaluation import Evaluation
from caretpy.inputs.tables import build_frame
from caretpy.methods.spec import Candidate
from caretpy.metrics.scoring import pool_predictions
from caretpy.metrics.summaries import count_confusions
from caretpy.runtime.arrays import IntArray

Evaluations = dict[str, Evaluation]
"""By resample name."""

MAX_COUNTED_CLASSES = 50


def build_score_table(
    evaluations: Evaluations, grid: list[Candidate], names: list[str], indices: Sequence[int]
) -> dict[str, np.ndarray]:
    """Return the scores of the candidates at `indices`, ordered by resample."""
    scores = stack_scores(list(evaluations.values()), names, len(grid))
    by_metric = scores.reshape(len(evaluations), len(names), len(grid))[:, :, indices]
    return {name: by_metric[:, i].ravel() for i, name in enumerate(names)}


def build_label_columns(
    evaluations: Evaluations, grid: list[Candidate], indices: Sequence[int]
) -> dict[str, np.ndarray]:
    """Return the parameters and the resample of each row of `build_score_table`."""
    resample = np.repeat(np.array(list(evaluations), object), len(indices))
    return build_parameter_columns(grid, np.tile(indices, len(evaluations))) | {
        "Resample": resample
    }


def count_resample_confusions(evaluations: Evaluations) -> list[IntArray]:
    """Return each resample's confusion counts."""
    return [count_confusions(evaluation.held_out[0]) for evaluation in evaluations.values()]


def build_cell_table(
    label_columns: dict[str, np.ndarray], counts: list[IntArray], indices: Sequence[int]
) -> pd.DataFrame:
    """Return ``resampledCM``: `label_columns`, then the cells, predictions varying fastest."""
    cells = (
        np.stack(counts)[:, indices].transpose(0, 1, 3, 2).reshape(len(counts) * len(indices), -1)
    )
    names = [f"cell{j + 1}" for j in range(cells.shape[1])]
    return pd.concat(
        [build_frame(label_columns), pd.DataFrame(cells, columns=names, copy=False)], axis=1
    )


def build_prediction_table(
    evaluations: Evaluations, grid: list[Candidate], indices: Sequence[int]
) -> pd.DataFrame:
    """Return every held-out prediction of the candidates at `indices`, resample by resample."""
    parts = [
        evaluation.held_out[0].select_candidates(indices) for evaluation in evaluations.values()
    ]
    resample: IntArray = np.repeat(np.arange(len(parts)), [len(part.obs) for part in parts])
    resample, candidate = np.tile(resample, len(indices)), np.repeat(indices, len(resample))
    names = np.array(list(evaluations), object)
    label_columns = pd.DataFrame(
        build_parameter_columns(grid, candidate) | {"Resample": names[resample]}
    )
    table = pd.concat(
        [pool_predictions(parts).to_frame(list(label_columns)), label_columns], axis=1
    )
    return table.take(np.argsort(resample, kind="stable")).reset_index(drop=True)


def build_parameter_columns(grid: list[Candidate], indices: Any) -> dict[str, np.ndarray]:
    """Return a column for each parameter, with a row for each of `indices` in the grid."""
    return {
        name: _build_column([candidate[name] for candidate in grid])[indices] for name in grid[0]
    }


def _build_column(values: list[Any]) -> np.ndarray:
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    return np.fromiter(values, object, len(values))
