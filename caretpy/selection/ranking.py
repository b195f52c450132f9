"""The ``rank`` entry of a function set: predictors sorted by descending importance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.filters import compute_class_areas
from caretpy.analysis.importance import varImp
from caretpy.inputs.contrasts import get_contrast_suffixes
from caretpy.inputs.frames import read_complete_outcome, read_predictors
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.enclosing import enclose_calls, report_differences
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.rcompat.sums import compute_mean
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.validation import format_quoted_list
from caretpy.selection.fitting import UntunedModel

FILTER_CORRECTED = "The ranking used the corrected filter of `varImp`; see its `differences`."
FACTOR_RANKED_BY_CONTRAST = (
    "A factor was ranked by the best of its contrasts; caret cannot rank it."
)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Predictors' `names`, with a value for each in every column of `scores`."""

    names: list[Any]
    scores: dict[Any, np.ndarray]

    def take(self, indices: Sequence[int] | IntArray) -> Ranking:
        scores = {label: column[indices] for label, column in self.scores.items()}
        return Ranking([self.names[index] for index in indices], scores)

    def sort_by_importance(self) -> Ranking:
        """Sort by "Overall". Ties keep their order, and missing values come last."""
        return self.take(np.argsort(-self.scores["Overall"], kind="stable"))

    def restrict_to(self, names: Sequence[Any]) -> Ranking:
        retained_names = set(names)
        return self.take([index for index, name in enumerate(self.names) if name in retained_names])

    def append_unranked(self, names: Sequence[Any]) -> Ranking:
        """Append those of `names` that have no rank, with NaN scores."""
        ranked = set(self.names)
        unranked = [name for name in names if name not in ranked]
        missing_scores = np.full(len(unranked), np.nan)
        scores = {label: np.append(column, missing_scores) for label, column in self.scores.items()}
        return Ranking(self.names + unranked, scores)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.scores | {"var": self.names}, self.names)


@dataclass(frozen=True)
class BuiltInRank:
    """Ranks `by` model "importance", absolute "coefficients", or the area under the "roc" curve.

    "roc by class" also reports each class's area.
    """

    by: str

    def rank_arrays(self, fitted: Any, x: Predictors, y: Outcome, log: FitDiagnostics) -> Ranking:
        if self.by in ("roc", "roc by class"):
            assert y.levels is not None
            areas = compute_class_areas(x.values, y).T
            by_class = {} if self.by == "roc" else dict(zip(y.levels.labels, areas, strict=True))
            ranking = Ranking(list(x.names), by_class | {"Overall": compute_mean(areas)})
        elif self.by == "coefficients":
            non_intercept = slice(int(fitted.intercept), None)
            magnitudes = np.abs(fitted.estimates[non_intercept])
            ranking = Ranking(list(fitted.terms[non_intercept]), {"Overall": magnitudes})
        else:
            ranking = _compute_importances(fitted, log)
        return _collapse_contrasts(ranking.sort_by_importance(), x, log)

    def __call__(self, object: Any, x: Any, y: Any) -> pd.DataFrame:
        log = FitDiagnostics()
        ranking = self.rank_arrays(object, read_predictors(x), read_complete_outcome(y), log)
        report_differences(log.differences)
        return ranking.to_frame()


def _compute_importances(fitted: Any, log: FitDiagnostics) -> Ranking:
    """Return the unscaled importances. With one column per class, "Overall" is their mean."""
    if isinstance(fitted, UntunedModel):
        table = fitted.varImp()
    else:
        result = varImp(fitted, scale=False)
        table = result.importance
        if result.differences:  # their text varies by resample
            log.record_deviation(FILTER_CORRECTED)
    values = table.to_numpy(float).T
    scores = dict(zip(table.columns, values, strict=True))
    if "Overall" not in scores:
        scores["Overall"] = compute_mean(values)
    return Ranking(table.index.tolist(), scores)


def _collapse_contrasts(ranking: Ranking, x: Predictors, log: FitDiagnostics) -> Ranking:
    """Replace each factor's contrasts by one entry, that of the highest-ranked contrast."""
    factor_by_contrast = {
        f"{x.names[j]}{suffix}": x.names[j]
        for j, levels in x.factors.items()
        for suffix in get_contrast_suffixes(levels)
    }
    if not factor_by_contrast or set(ranking.names) <= set(x.names):
        return ranking
    log.record_deviation(FACTOR_RANKED_BY_CONTRAST)
    first_indices: dict[Any, int] = {}
    for index, name in enumerate(ranking.names):
        first_indices.setdefault(
            name if name in x.names else factor_by_contrast.get(name, name), index
        )
    return Ranking(list(first_indices), ranking.take(list(first_indices.values())).scores)


def call_rank(function: Callable[..., Any], fitted: Any, training: FitContext) -> Ranking:
    """Call a function set's ``rank``, and validate the column names that it returns."""
    x, y = training.x, training.y
    if isinstance(function, BuiltInRank):
        ranking = function.rank_arrays(fitted, x, y, training.log)
    else:
        with enclose_calls(training.log, training.source_rows):
            ranking = _read_ranking(function(fitted, x.to_frame(), y.to_series()))
    column_names = set(x.names)
    if unknown_names := [name for name in ranking.names if name not in column_names]:
        raise ValueError(
            f"`rank` returned {format_quoted_list(unknown_names)}, which are not columns of `x`. "
            'A step that creates columns, such as "pca", needs a custom `rank`.'
        )
    if len(set(ranking.names)) < len(ranking.names):
        raise ValueError("`rank` must name each predictor once.")
    return ranking


def _read_ranking(table: Any) -> Ranking:
    if not isinstance(table, pd.DataFrame) or "var" not in table:
        raise TypeError(
            "`rank` must return a data frame with the columns 'Overall' and 'var', the most "
            "important predictor first."
        )
    scores = {label: column.to_numpy() for label, column in table.items() if label != "var"}
    return Ranking(table["var"].tolist(), scores)
