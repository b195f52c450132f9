"""Resampled scores of a two-class fit at other probability thresholds."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.arguments import validate_choices, validate_fit
from caretpy.metrics.counts import compute_class_rates
from caretpy.metrics.kernels import compute_agreement
from caretpy.metrics.resampled import select_resampled_rows
from caretpy.metrics.scoring import get_probability_column
from caretpy.metrics.versions import use_recorded_emulation
from caretpy.rcompat.sums import compute_column_means
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list, validate_bool, validate_float
from caretpy.tuning.candidates import sort_candidate_indices
from caretpy.tuning.result import Train


def thresholder(
    x: Train, threshold: Any, final: bool = True, statistics: str | Sequence[str] = "all"
) -> pd.DataFrame:
    """Score the held-out predictions with each `threshold`, and average over the resamples.

    A row counts as the first class if its probability is above the threshold. The fit needs
    ``classProbs`` and ``savePredictions``.

    Args:
        final: Whether to score only the chosen candidate, or all whose predictions were saved.
        statistics: Any of a confusion matrix's ``byClass``, "Accuracy", "Kappa", Youden's "J",
            and "Dist", the distance to the ROC curve's perfect corner.

    >>> from caretpy import data, train, trainControl
    >>> control = trainControl("cv", classProbs=True, savePredictions=True)
    >>> fit = train("Class ~ .", data=data("Sonar"), method="knn", trControl=control, seed=1)
    >>> thresholder(fit, [0.3, 0.5], statistics="J").columns.tolist()
    ['k', 'prob_threshold', 'J']
    """
    saved = _require_saved_probabilities(validate_fit(x, "x"))
    thresholds = threshold if np.ndim(threshold) else [threshold]
    cuts = np.unique([validate_float(cut, "threshold", 0, 1) for cut in thresholds])
    if not len(cuts):
        raise ValueError("`threshold` is empty. Give at least one probability.")
    chosen = None if isinstance(statistics, str) and statistics == "all" else statistics
    names = validate_choices(
        chosen, "statistics", _compute_statistics(np.ones((1, 2, 2), np.int64))
    )
    rows, undefined = [], set()
    for candidate in _list_candidates(x, validate_bool(final, "final")):
        with use_recorded_emulation(x):
            scores = _compute_statistics(
                _count_threshold_tables(x, select_resampled_rows(saved, candidate), cuts)
            )
        by_resample = {name: scores[name].reshape(-1, len(cuts)) for name in names}
        undefined |= {name for name in names if np.isnan(by_resample[name]).any()}
        means = {name: compute_column_means(values) for name, values in by_resample.items()}
        settings = {name: [value] * len(cuts) for name, value in candidate.items()}
        rows.append(pd.DataFrame(settings | {"prob_threshold": cuts} | means))
    if undefined:
        undefined_names = format_quoted_list(sorted(undefined))
        message = f"{undefined_names} were undefined in some resamples, which were skipped."
        warnings.warn(message, stacklevel=2)
    return pd.concat(rows, ignore_index=True)


def _require_saved_probabilities(fit: Train) -> pd.DataFrame:
    if len(fit.levels or ()) != 2:
        raise ValueError(f"thresholder needs two classes, but the fit has {len(fit.levels or ())}.")
    if not fit.control.classProbs or fit.pred is None:
        raise ValueError(
            "thresholder needs held-out probabilities. Resample with "
            "trainControl(classProbs=True, savePredictions=True)."
        )
    return fit.pred


def _list_candidates(fit: Train, final: bool) -> list[dict[str, Any]]:
    if final or fit.control.savePredictions == "final":
        return [fit.bestTune]
    grid = fit.results[list(fit.bestTune)].to_dict("records")
    return [grid[index] for index in sort_candidate_indices(grid, list(fit.bestTune))]


def _count_threshold_tables(fit: Train, rows: pd.DataFrame, cuts: FloatArray) -> IntArray:
    """Return a confusion table for each resample and cut. LOOCV counts as one resample."""
    event = rows["obs"].cat.categories[0]
    column = get_probability_column(rows, event)
    rows = rows[rows[column].notna()]
    pooled = fit.control.method == "LOOCV"
    resample = np.zeros(len(rows), int) if pooled else pd.factorize(rows["Resample"], sort=True)[0]
    # A row is predicted as the second class from the first cut that it does not exceed.
    first_cut = np.searchsorted(cuts, rows[column].to_numpy())
    counts = np.zeros((resample.max(initial=0) + 1, len(cuts) + 1, 2), np.int64)
    np.add.at(counts, (resample, first_cut, (rows["obs"] != event).to_numpy(int)), 1)
    second = counts.cumsum(axis=1)
    return np.stack([second[:, -1:] - second[:, :-1], second[:, :-1]], axis=2).reshape(-1, 2, 2)


def _compute_statistics(tables: IntArray) -> dict[str, FloatArray]:
    scores = {name: values[:, 0] for name, values in compute_class_rates(tables).items()}
    scores["Accuracy"], scores["Kappa"] = compute_agreement(tables)
    sensitivity, specificity = scores["Sensitivity"], scores["Specificity"]
    scores["J"] = sensitivity + specificity - 1
    scores["Dist"] = np.sqrt((sensitivity - 1) ** 2 + (specificity - 1) ** 2)
    return scores
