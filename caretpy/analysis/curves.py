"""ROC and precision-recall curves, of all rows, by resample, by class or by model."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caretpy.analysis.curve_points import PRECISION_RECALL, ROC, CurveType
from caretpy.analysis.differences import join_names
from caretpy.analysis.held_out import get_held_out_predictions, is_result
from caretpy.analysis.probabilities import read_classes, read_scores, stack_with_keys
from caretpy.inputs import frames
from caretpy.metrics.inputs import is_table
from caretpy.metrics.scoring import get_probability_column
from caretpy.metrics.versions import use_recorded_emulation
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.validation import format_quoted_list, validate_choice


def rocCurve(x: Any, obs: Any = None, positive: Any = None, by: str | None = None) -> pd.DataFrame:
    """Return the points of ROC curves, as pROC's, with each curve's name, `kind` and `AUC`.

    Args:
        x: Scores that are high for the event; class probabilities, with a column for each class;
            a fit or nested result that saved them; a dict of these; or `extractProb`'s frame.
        obs: The observed classes, unless `x` holds them.
        positive: The event. Of two classes it is the first by default, as in caret, unless a
            single column of scores is named after the other.
        by: "resample" gives a curve for each and their mean, "class" sets each class against the
            rest and adds the micro and macro averages, and "pooled" gives one curve. By default,
            the first of these that applies. A dict gets the last curve of each of its values.

    >>> rocCurve([0.9, 0.6, 0.7, 0.2], ["a", "a", "b", "b"])["sensitivity"].tolist()
    [0.0, 0.5, 0.5, 1.0, 1.0]
    """
    return _build_curve_table(ROC, x, obs, positive, by)


def prCurve(x: Any, obs: Any = None, positive: Any = None, by: str | None = None) -> pd.DataFrame:
    """Return the points of precision-recall curves. The arguments are those of `rocCurve`.

    `AP` is the average precision, and `AUC` the area that `prSummary` reports.

    >>> prCurve([0.9, 0.6, 0.7, 0.2], ["a", "a", "b", "b"])["recall"].tolist()
    [0.5, 0.5, 1.0, 1.0]
    """
    return _build_curve_table(PRECISION_RECALL, x, obs, positive, by)


class _Curve(NamedTuple):
    name: Any
    kind: str
    points: pd.DataFrame


@dataclass(frozen=True)
class _ClassScores:
    """Complete rows: for each class that may be the event, its scores and its event mask."""

    classes: dict[Any, tuple[FloatArray, BoolArray]]
    resample: np.ndarray | None


def _build_curve_table(
    curve_type: CurveType, x: Any, obs: Any, positive: Any, by: str | None
) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame) and {"obs", "object", "dataType"} <= {*x.columns}:
        sets = x.dropna(subset="obs").groupby(["object", "dataType"], sort=False)
        x = {join_names(names): rows for names, rows in sets}  # from extractProb
    if isinstance(x, Mapping):
        if not x:
            raise ValueError("`x` is empty. Give it at least one model.")
        curves = [
            _Curve(
                name, "model", _build_curves(curve_type, model_input, obs, positive, by)[-1].points
            )
            for name, model_input in x.items()
        ]
    else:
        curves = _build_curves(curve_type, x, obs, positive, by)
    keys = pd.DataFrame([curve[:2] for curve in curves], columns=["curve", "kind"], dtype=object)
    return stack_with_keys(keys, [curve.points for curve in curves])


def _build_curves(
    curve_type: CurveType, x: Any, obs: Any, positive: Any, by: str | None
) -> list[_Curve]:
    validate_choice(by, "by", (None, "resample", "class", "pooled"))
    if by == "class" and positive is not None:
        raise ValueError('by="class" makes each class the event in turn. Omit `positive`.')
    with use_recorded_emulation(x if is_result(x) else None):
        return _compute_curves(curve_type, _read_class_scores(x, obs, positive, by), by)


def _compute_curves(curve_type: CurveType, scored: _ClassScores, by: str | None) -> list[_Curve]:
    if len(scored.classes) > 1:
        parts = _compute_defined_curves(curve_type, scored.classes, "class")
        micro = curve_type.compute_points(
            *map(np.concatenate, zip(*scored.classes.values(), strict=True))
        )
        macro = curve_type.average_curves([part.points for part in parts])
        return [
            *parts,
            _Curve("Micro average", "micro", micro),
            _Curve("Macro average", "macro", macro),
        ]
    if by == "pooled" or (by is None and scored.resample is None):
        return _compute_defined_curves(curve_type, scored.classes, "pooled")
    if scored.resample is None:
        raise ValueError(
            'by="resample" needs predictions from two or more resamples of several rows.'
        )
    ((scores, is_event),) = scored.classes.values()
    folds = pd.Series(scores).groupby(scored.resample, sort=False).indices
    parts = _compute_defined_curves(
        curve_type, {name: (scores[i], is_event[i]) for name, i in folds.items()}, "resample"
    )
    return [
        *parts,
        _Curve("Mean", "mean", curve_type.average_curves([part.points for part in parts])),
    ]


def _compute_defined_curves(
    curve_type: CurveType, parts: dict[Any, tuple[FloatArray, BoolArray]], kind: str
) -> list[_Curve]:
    undefined_names = [
        name for name, (_, is_event) in parts.items() if is_event.all() or not is_event.any()
    ]
    if len(undefined_names) == len(parts):
        hint = ' Try by="pooled".' if kind == "resample" else ""
        raise ValueError(
            f"A curve needs complete rows both of the event and of another class.{hint}"
        )
    if undefined_names:
        names = format_quoted_list(undefined_names)
        message = f"No curve for {names}: it needs both events and non-events."
        warnings.warn(message, stacklevel=6)
    return [
        _Curve(name, kind, curve_type.compute_points(*part))
        for name, part in parts.items()
        if name not in undefined_names
    ]


def _read_class_scores(x: Any, obs: Any, positive: Any, by: str | None) -> _ClassScores:
    table, outcome = _read_scores_and_outcome(x, obs)
    if isinstance(table, pd.Series):
        if by == "class":
            raise ValueError('by="class" needs a column of probabilities for each class.')
        by = "pooled"
    codes, levels = read_classes(outcome, positive, "positive", isinstance(table, pd.Series))
    if isinstance(x, np.ndarray | list) and table.shape[1:] == (len(levels),):
        table.columns = _infer_column_labels(levels)
    # Only text counts as a name, as pandas numbers a column that has none.
    name = table.name if isinstance(table, pd.Series) and isinstance(table.name, str) else None
    if positive is None and name in levels.labels:
        positive = name
    events = [levels.labels[0] if positive is None else positive]
    if positive is None and (by == "class" or len(levels) > 2):
        if by in ("resample", "pooled"):
            raise ValueError(f"There are {len(levels)} classes, so name the event as `positive`.")
        events = list(levels.labels)
    scores = np.array([read_scores(_get_event_column(table, event), event) for event in events])
    is_complete = (codes != MISSING) & ~np.isnan(scores).any(axis=0)
    classes = {
        event: (row[is_complete], codes[is_complete] == levels.labels.index(event))
        for event, row in zip(events, scores, strict=True)
    }
    folds = table.get("Resample") if isinstance(table, pd.DataFrame) else None
    if folds is None or not 1 < folds.nunique() < len(folds):
        return _ClassScores(classes, None)
    return _ClassScores(classes, folds.to_numpy()[is_complete])


def _infer_column_labels(levels: Levels) -> list[Any]:
    """caret orders a matrix's columns as the levels, and scikit-learn as Python sorts them."""
    labels = list(levels.labels)
    if len({type(label) for label in labels}) == 1 and labels != sorted(labels):
        raise ValueError(
            f"The columns of `x` could be {format_quoted_list(labels)} or "
            f"{format_quoted_list(sorted(labels))}. Name them, "
            "as in pd.DataFrame(x, columns=model.classes_)."
        )
    return labels


def _read_scores_and_outcome(x: Any, obs: Any) -> tuple[pd.Series | pd.DataFrame, pd.Series]:
    if is_result(x):
        if obs is not None:
            raise TypeError('With `obs`, give fit.predict(new, type="prob"), not the fit.')
        x = get_held_out_predictions(x)
        if x["obs"].dtype.kind == "f":
            raise TypeError("These curves are for classes. For a regression, use plotObsVsPred.")
    table = frames.as_frame(x) if is_table(x) else frames.as_series(x, "x")
    if obs is None:
        if "obs" not in getattr(table, "columns", ()):
            raise TypeError("Give the observed classes as `obs`.")
        return table, table["obs"]
    outcome = frames.as_series(obs, "obs")
    frames.check_paired(
        x=frames.get_pairing_view(x, table), obs=frames.get_pairing_view(obs, outcome)
    )
    return table, outcome


def _get_event_column(table: pd.Series | pd.DataFrame, event: Any) -> pd.Series:
    if isinstance(table, pd.Series):
        return table
    if event not in table.columns.tolist():
        raise ValueError(
            f"There is no column of probabilities named {event!r}. Name a column after each "
            "class; a fit needs trainControl(classProbs=True)."
        )
    return table.iloc[:, table.columns.tolist().index(get_probability_column(table, event))]
