"""Cumulative gains and lift: the events among the rows with the highest probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.differences import format_call, join_names
from caretpy.analysis.probabilities import read_cuts, read_probabilities, stack_tables
from caretpy.inputs.grids import make_even_sequence
from caretpy.metrics.versions import reproduces_caret_bugs
from caretpy.rcompat.formats import as_text, format_number, round_to_digits
from caretpy.rcompat.printing import RPrintMixin, format_html_report
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.validation import format_quoted_list


@dataclass(frozen=True, eq=False, repr=False)
class Lift(RPrintMixin):
    """`data` has a row for each model and threshold, describing the `n` rows at or above it.

    `pct` is the percentage of all rows that are events.
    """

    data: pd.DataFrame
    class_: Any
    probNames: list[Any]
    pct: float
    formula: str

    def _format_heading(self) -> str:
        models, percent = (
            join_names(self.data["liftModelVar"].unique()),
            round_to_digits(self.pct, 1),
        )
        return f"Models: {models} \nEvent: {as_text(self.class_)} ({format_number(percent)}%)"

    def __str__(self) -> str:
        return (
            format_call(f"lift.formula(x = {self.formula}, data = data)") + self._format_heading()
        )

    def _repr_html_(self) -> str:
        return format_html_report(self._format_heading())


def lift(
    x: Any,
    data: Any = None,
    class_: Any = None,
    subset: Any = None,
    cuts: Any = None,
    labels: Mapping[Any, Any] | None = None,
) -> Lift:
    """Count the events among the rows whose probability reaches each threshold.

    Args:
        x, data, class_, subset: As for `calibration`.
        cuts: A number of evenly spaced thresholds, or the thresholds. Default: every probability.
        labels: A new name for each model.

    >>> table = {"obs": ["a", "a", "b", "b"], "model": [0.9, 0.6, 0.2, 0.7]}
    >>> lift("obs ~ model", table).data["CumEventPct"].tolist()
    [0.0, 50.0, 50.0, 100.0, 100.0, 100.0]
    """
    inputs = read_probabilities(x, data, class_, subset)
    models, requested_cuts = list(inputs.by_model), None if cuts is None else read_cuts(cuts)
    if labels is not None and not (
        isinstance(labels, Mapping)
        and {*labels} == {*models}
        and len({*labels.values()}) == len(models)
    ):
        raise ValueError(
            "`labels` must be a dict with a different name for each of "
            f"{format_quoted_list(models)}."
        )
    table = stack_tables(
        [
            (names, _compute_gains(_build_thresholds(requested_cuts, prob), prob, is_event))
            for names, prob, is_event in inputs.iterate_groups("liftModelVar")
        ]
    )
    if reproduces_caret_bugs():  # caret counts each row once for every model
        table[["events", "n"]] *= len(models)
    if labels is not None:
        original = table["liftModelVar"]
        table = table.assign(liftModelVar=original.map(dict(labels)), originalName=original)
    return Lift(table, inputs.event, models, float(inputs.is_event.mean() * 100), inputs.formula)


def _build_thresholds(cuts: int | tuple[float, ...] | None, prob: FloatArray) -> FloatArray:
    if isinstance(cuts, int):
        return make_even_sequence(0, 1, cuts)[::-1]
    return np.unique(np.concatenate([prob if cuts is None else cuts, [0.0, 1.0]]))[::-1]


def _compute_gains(cuts: FloatArray, prob: FloatArray, is_event: BoolArray) -> dict[str, Any]:
    n, events = (
        len(values) - np.searchsorted(np.sort(values), cuts) for values in (prob, prob[is_event])
    )
    all_events, others = is_event.sum(), (~is_event).sum()
    with np.errstate(invalid="ignore"):
        return {
            "cuts": cuts,
            "events": events,
            "n": n,
            "Sn": events / all_events,
            "Sp": (others - (n - events)) / others,
            "EventPct": events / np.maximum(n, 1) * 100,
            "CumEventPct": events / all_events * 100,
            "lift": events / n / is_event.mean(),
            "CumTestedPct": n / len(prob) * 100,
        }
