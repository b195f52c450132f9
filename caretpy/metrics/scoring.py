"""Held-out predictions as arrays, and the two forms that a summary function can take.

A user's function gets a frame for each candidate, as in caret. A built-in one can be called that
way too, but inside `train` it scores all the candidates at once, on arrays.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import update_wrapper
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.frames import as_frame
from caretpy.inputs.tables import Outcome
from caretpy.metrics.inputs import is_label_column, read_paired_codes, read_paired_numbers
from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list

Scores = dict[str, FloatArray]
"""For each metric, a value for each candidate."""

MINIMIZED_METRICS = frozenset({"RMSE", "MAE", "logLoss"})
_CLASS_RATES = (
    *("F1", "Sensitivity", "Specificity", "Pos_Pred_Value", "Neg_Pred_Value"),
    *("Precision", "Recall", "Detection_Rate", "Balanced_Accuracy"),
)
MAXIMIZED_METRICS = frozenset(
    {"Accuracy", "Kappa", "Rsquared", "ROC", "Sens", "Spec", "AUC", "prAUC", "F", "MCC"}
    | {prefix + rate for rate in _CLASS_RATES for prefix in ("", "Mean_", "Macro_", "Micro_")}
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What `m` candidates predicted for the same `n` rows.

    Attributes:
        obs: The true outcomes.
        pred: ``(m, n)`` class codes or numbers; `MISSING` or NaN where there is no prediction.
        prob: ``(m, n, levels)`` class probabilities, if they were requested.
        rows, weights: The row numbers, and their case weights if there are any.
        exact: Whether the predictions can be bit-identical to R's, so that the scores must be too.
    """

    obs: Outcome
    pred: NDArray[Any]
    prob: FloatArray | None = None
    rows: IntArray | None = None
    weights: FloatArray | None = None
    exact: bool = True

    def select_candidates(self, candidates: Sequence[int] | IntArray | slice) -> HeldOut:
        prob = None if self.prob is None else self.prob[candidates]
        return replace(self, pred=self.pred[candidates], prob=prob)

    def to_frame(self, extra_columns: Collection[str] = ()) -> pd.DataFrame:
        """Return caret's table of predictions, with the candidates stacked vertically.

        If a class label collides with another column name, or with a name in `extra_columns`, its
        probability column is named ``"<class>.prob"``.
        """
        m, levels = len(self.pred), self.obs.levels
        columns = {"pred": self.pred.ravel(), "obs": np.tile(self.obs.values, m)}
        table: dict[Any, Any] = {k: levels.decode(v) if levels else v for k, v in columns.items()}
        if self.weights is not None:
            table["weights"] = np.tile(self.weights, m)
        if self.prob is not None and levels:
            reserved_names = {*table, "rowIndex", *extra_columns}
            names = [
                f"{label}.prob" if label in reserved_names else label for label in levels.labels
            ]
            table |= dict(zip(names, self.prob.reshape(-1, len(levels)).T, strict=True))
        if self.rows is not None:
            table["rowIndex"] = np.tile(self.rows, m)
        return pd.DataFrame(table)

    @staticmethod
    def from_frame(data: Any, lev: Sequence[Any] | None = None) -> HeldOut:
        """Read one candidate from ``obs``, ``pred`` and, if present, a column for each class."""
        frame = as_frame(data, "data")
        truth, pred = (
            _require_column(frame, "obs"),
            frame.get("pred", pd.Series(np.nan, frame.index)),
        )
        if lev is not None:
            truth = _apply_levels(truth, Levels(tuple(lev)))
        elif not (is_label_column(truth, "obs") or is_label_column(pred, "pred")):
            numbers, values = read_paired_numbers(_require_column(frame, "pred"), truth)
            return HeldOut(Outcome(values), numbers[None])
        codes, obs, levels = read_paired_codes(pred=pred, obs=truth)
        prob = None
        names = [get_probability_column(frame, label) for label in levels.labels]
        if any(name in frame and name not in ("obs", "pred") for name in names):
            probabilities = frame.reindex(columns=names)
            prob = np.array(probabilities.to_numpy(np.float64, na_value=np.nan)[None], order="C")
        else:
            _require_column(frame, "pred")
        categories = list(getattr(frame["obs"].dtype, "categories", levels.labels))
        if categories != list(levels.labels) and set(categories) == set(levels.labels):
            original = HeldOut.from_frame(frame)
            return _Releveled(Outcome(obs, levels), codes[None], prob, original=original)
        return HeldOut(Outcome(obs, levels), codes[None], prob)

    def restore_level_order(self) -> HeldOut:
        """Return the rows in the order of the outcome's own categories, if `lev` changed it."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class _Releveled(HeldOut):
    """Rows read with a `lev` that lists the outcome's categories in another order."""

    original: HeldOut

    def restore_level_order(self) -> HeldOut:
        return self.original


def get_probability_column(table: pd.DataFrame, label: Any) -> Any:
    """Return the name under which a table of predictions has the probabilities of a class."""
    return f"{label}.prob" if f"{label}.prob" in table else label


def _require_column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame:
        raise ValueError(
            f"`data` needs a column {name!r}. It has {format_quoted_list(frame.columns)}."
        )
    return frame[name]


def _apply_levels(column: pd.Series, levels: Levels) -> pd.Series:
    codes, unseen = levels.encode(column)
    if unseen:
        raise ValueError(f"`lev` lacks {format_quoted_list(unseen)}, which the column 'obs' holds.")
    return pd.Series(levels.decode(codes), column.index)


def pool_predictions(parts: Sequence[HeldOut]) -> HeldOut:
    """Concatenate the rows of several resamples."""

    def concatenate_field(name: str, axis: int = 0) -> Any:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays, axis)

    obs = Outcome(np.concatenate([part.obs.values for part in parts]), parts[0].obs.levels)
    return HeldOut(
        obs,
        concatenate_field("pred", 1),
        concatenate_field("prob", 1),
        concatenate_field("rows"),
        concatenate_field("weights"),
    )


class Summary:
    """Wraps a function of `HeldOut` as a summary function with caret's arguments."""

    __name__: str

    def __init__(self, compute_scores: Callable[[HeldOut], Scores]) -> None:
        self.compute_scores = compute_scores
        update_wrapper(self, compute_scores)
        del self.__dict__["__wrapped__"]  # or help() would show the wrong arguments

    def __call__(self, data: Any, lev: Sequence[Any] | None = None, model: Any = None) -> pd.Series:
        return self.score_single_candidate(HeldOut.from_frame(data, lev))

    def score_single_candidate(self, held_out: HeldOut) -> pd.Series:
        return pd.Series(
            {name: values[0] for name, values in self.compute_scores(held_out).items()}
        )

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return self.__name__


def score_predictions(summary: Callable[..., Any], held_out: HeldOut, method: str) -> Scores:
    """Score every candidate in `held_out` with a built-in or a user's `summary`."""
    if isinstance(summary, Summary):
        return summary.compute_scores(held_out)
    labels = list(held_out.obs.levels.labels) if held_out.obs.levels else None
    frames = (held_out.select_candidates([i]).to_frame() for i in range(len(held_out.pred)))
    results = [summary(frame, labels, method) for frame in frames]
    if not _is_score_mapping(results[0]):
        raise TypeError(
            "`summaryFunction` must return named scores, one number each, as a dict or a Series "
            f"such as {{'MAPE': 0.1}}, not {results[0]!r}."
        )
    return {name: np.array([a[name] for a in results], float).ravel() for name in dict(results[0])}


def _is_score_mapping(result: Any) -> bool:
    scores = dict(result) if isinstance(result, Mapping | pd.Series) else {}
    return bool(scores) and all(
        isinstance(name, str) and np.size(value) == 1 and not isinstance(value, str)
        for name, value in scores.items()
    )
