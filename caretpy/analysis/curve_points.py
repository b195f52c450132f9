"""The points of one ROC or precision-recall curve, and of the average of several."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from caretpy.analysis.roc.points import AreaSettings, compute_area, rank_scores
from caretpy.metrics.areas import compute_pr_areas
from caretpy.runtime.arrays import BoolArray, FloatArray


class CurveType(NamedTuple):
    """The functions that compute and average one type of curve. Points descend by threshold."""

    compute_points: Callable[[FloatArray, BoolArray], pd.DataFrame]
    average_curves: Callable[[list[pd.DataFrame]], pd.DataFrame]


def _compute_roc_points(scores: FloatArray, is_event: BoolArray) -> pd.DataFrame:
    points = rank_scores(scores, is_event).points
    columns = {
        "threshold": points.thresholds[::-1],
        "specificity": points.specificities[::-1],
        "sensitivity": points.sensitivities[::-1],
        "AUC": compute_area(points, AreaSettings()),
    }
    return pd.DataFrame(columns)


def _average_roc_curves(curves: list[pd.DataFrame]) -> pd.DataFrame:
    """Average the bottom and the top of every vertical step, so that the areas average too."""
    grid = np.unique(np.concatenate([curve["specificity"] for curve in curves]))[::-1]
    total = np.zeros((len(grid), 2))
    for curve in curves:
        x, y = curve["specificity"].to_numpy(), curve["sensitivity"].to_numpy()
        # At a repeated x, interp takes the last point.
        total += np.column_stack([np.interp(grid, x[::-1], y[::-1]), np.interp(-grid, -x, y)])
    columns = {"specificity": grid.repeat(2), "sensitivity": total.ravel() / len(curves)}
    return pd.DataFrame(columns).drop_duplicates().assign(**_average_areas(curves, "AUC"))


def _compute_pr_points(scores: FloatArray, is_event: BoolArray) -> pd.DataFrame:
    points = rank_scores(scores, is_event).points
    events, others = points.case_counts[::-1].cumsum(), points.control_counts[::-1].cumsum()
    recall, precision = events / events[-1], events / (events + others)
    columns = {
        "threshold": points.values[::-1],
        "recall": recall,
        "precision": precision,
        "AP": np.diff(recall, prepend=0) @ precision,
        "AUC": compute_pr_areas(scores[None], is_event.astype(np.int64), 1)[0],
    }
    return pd.DataFrame(columns)


def _average_pr_curves(curves: list[pd.DataFrame]) -> pd.DataFrame:
    """Average each curve's precision at the first threshold that reaches a recall."""
    grid = np.unique(np.concatenate([curve["recall"] for curve in curves]))
    total = sum(c["precision"].to_numpy()[np.searchsorted(c["recall"], grid)] for c in curves)
    columns = {"recall": grid, "precision": total / len(curves)}
    return pd.DataFrame(columns | _average_areas(curves, "AP", "AUC"))


def _average_areas(curves: list[pd.DataFrame], *names: str) -> dict[str, float]:
    return {name: np.mean([curve[name].iloc[0] for curve in curves]) for name in names}


ROC = CurveType(_compute_roc_points, _average_roc_curves)
PRECISION_RECALL = CurveType(_compute_pr_points, _average_pr_curves)
