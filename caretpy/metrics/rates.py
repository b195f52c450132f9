"""Scalar classification metrics.

Each takes predictions and their `reference`, or a table of counts with predictions in its rows.
The event is the first level unless one is named; naming several merges them. With `average`, each
class is the event in turn: see `counts.compute_average_rate`. Rows with a missing label are
dropped; with ``na_rm=False`` they make the score NaN.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.metrics.counts import (
    AVERAGES,
    Table,
    compute_average_rate,
    compute_class_rates,
    compute_f_measure,
    compute_matthews,
    divide_or_nan,
)
from caretpy.metrics.inputs import ConfusionCounts, is_table, read_confusion_counts
from caretpy.metrics.versions import uses_yardstick
from caretpy.runtime.validation import validate_bool, validate_choice, validate_float


def sensitivity(
    data: Any,
    reference: Any = None,
    positive: Any = None,
    na_rm: bool = True,
    *,
    average: str | None = None,
) -> float:
    """The proportion of events that are predicted as events.

    >>> sensitivity(["a", "b", "b", "b"], ["a", "a", "b", "b"])
    0.5
    """
    arguments = _RateArguments.read(data, reference, "positive", positive, average, na_rm=na_rm)
    return arguments.compute_average("Recall") if average else arguments.compute_recall(0)


def specificity(
    data: Any,
    reference: Any = None,
    negative: Any = None,
    na_rm: bool = True,
    *,
    average: str | None = None,
) -> float:
    """The proportion of non-events (by default all levels but the first) predicted as such.

    >>> specificity(["a", "b", "b", "b"], ["a", "a", "b", "b"], negative="a")
    0.5
    """
    arguments = _RateArguments.read(data, reference, "negative", negative, average, na_rm=na_rm)
    return arguments.compute_average("Specificity") if average else arguments.compute_recall(1)


def posPredValue(
    data: Any,
    reference: Any = None,
    positive: Any = None,
    prevalence: float | None = None,
    *,
    average: str | None = None,
) -> float:
    """The probability that a predicted event is correct, at the given `prevalence` of events.

    >>> posPredValue([[9, 1], [1, 9]], prevalence=0.25)
    0.75
    """
    arguments = _RateArguments.read(data, reference, "positive", positive, average, prevalence)
    return (
        arguments.compute_average("Precision")
        if average
        else arguments.compute_predictive_value("Pos Pred Value")
    )


def negPredValue(
    data: Any,
    reference: Any = None,
    negative: Any = None,
    prevalence: float | None = None,
    *,
    average: str | None = None,
) -> float:
    """The probability that a predicted non-event is correct, at the given `prevalence` of events.

    >>> negPredValue([[9, 1], [1, 9]], prevalence=0.75)
    0.75
    """
    arguments = _RateArguments.read(data, reference, "negative", negative, average, prevalence)
    return (
        arguments.compute_average("Neg Pred Value")
        if average
        else arguments.compute_predictive_value("Neg Pred Value")
    )


def precision(
    data: Any,
    reference: Any = None,
    relevant: Any = None,
    na_rm: bool = True,
    *,
    average: str | None = None,
) -> float:
    """The proportion of predicted events that are events.

    >>> precision(["a", "b", "c", "c"], ["a", "b", "b", "c"], average="micro")
    0.75
    """
    arguments = _RateArguments.read(data, reference, "relevant", relevant, average, na_rm=na_rm)
    return (
        arguments.compute_average("Precision") if average else arguments.compute_rate("Precision")
    )


def recall(
    data: Any,
    reference: Any = None,
    relevant: Any = None,
    na_rm: bool = True,
    *,
    average: str | None = None,
) -> float:
    """The proportion of events that are predicted as events.

    >>> recall(["a", "b", "c", "c"], ["a", "b", "b", "c"], relevant="b")
    0.5
    """
    arguments = _RateArguments.read(data, reference, "relevant", relevant, average, na_rm=na_rm)
    return arguments.compute_average("Recall") if average else arguments.compute_rate("Recall")


def F_meas(
    data: Any,
    reference: Any = None,
    relevant: Any = None,
    beta: float = 1,
    na_rm: bool = True,
    *,
    average: str | None = None,
) -> float:
    """The harmonic mean of precision and recall, with recall `beta` times as important.

    >>> round(F_meas(["a", "b", "c", "c"], ["a", "b", "b", "c"], average="macro"), 4)
    0.7778
    """
    beta = validate_float(beta, "beta", low=0)
    arguments = _RateArguments.read(data, reference, "relevant", relevant, average, na_rm=na_rm)
    if average:
        return arguments.compute_average("F1", beta)
    rates = compute_class_rates(arguments.merge_classes())
    return float(compute_f_measure(rates["Precision"], rates["Recall"], beta)[0])


def MCC(data: Any, reference: Any = None) -> float:
    """The Matthews correlation coefficient; for more than two classes, Gorodkin's RK.

    >>> round(MCC(["a", "b", "c", "c"], ["a", "b", "b", "c"]), 4)
    0.7
    """
    if is_table(data) and reference is not None:
        raise TypeError("`data` is a table of counts, so it takes no `reference`.")
    return float(compute_matthews(read_confusion_counts(data, reference).table))


@dataclass(frozen=True, eq=False)
class _RateArguments:
    """The validated arguments of a rate function.

    Attributes:
        membership: A row for events and one for the rest, with 1 for each member class.
        lacks_event: Whether caret 7.0-1 selects no event: by default, in a table of 3+ classes.
    """

    counts: ConfusionCounts
    membership: Table
    average: str | None
    prevalence: float | None
    na_rm: bool
    lacks_event: bool

    @staticmethod
    def read(
        data: Any,
        reference: Any,
        argument: str,
        selected_labels: Any,
        average: Any,
        prevalence: Any = None,
        na_rm: Any = True,
    ) -> _RateArguments:
        if is_table(data) and reference is not None:  # in R the class follows a table directly
            if selected_labels is not None:
                raise TypeError(
                    f"`data` is a table: pass `{argument}` and later arguments by keyword."
                )
            selected_labels = reference
        counts = read_confusion_counts(data, reference)
        if average is not None:
            validate_choice(average, "average", AVERAGES)
            if selected_labels is not None or prevalence is not None:
                raise ValueError(
                    f"`average` covers all classes: drop `{argument}` and `prevalence`."
                )
        elif selected_labels is None and len(counts.levels) > 2 and not is_table(data):
            raise ValueError(
                f"There are {len(counts.levels)} classes, not two levels. Name one as "
                f'`{argument}`, or give average="macro", "micro" or "weighted".'
            )
        is_matrix = is_table(data) and not isinstance(data, pd.DataFrame)
        if is_matrix and argument != "relevant" and not uses_yardstick():
            selected_labels = None  # caret 7.0-1 ignores `positive` and `negative` for a matrix
        lacks_event = selected_labels is None and len(counts.levels) > 2 and not uses_yardstick()
        is_event = np.arange(len(counts.levels)) == 0
        if selected_labels is not None:
            labels = selected_labels if np.ndim(selected_labels) else [selected_labels]
            is_event[:] = argument == "negative"
            is_event[[counts.find_level_index(label, argument) for label in labels]] = (
                argument != "negative"
            )
        event_rate = None if prevalence is None else validate_float(prevalence, "prevalence", 0, 1)
        membership = np.array([is_event, ~is_event], np.int64)
        if not validate_bool(na_rm, "na_rm") and uses_yardstick() and counts.has_missing:
            counts = replace(counts, table=np.zeros_like(counts.table))  # every rate is then 0 / 0
        return _RateArguments(counts, membership, average, event_rate, na_rm, lacks_event)

    def compute_average(self, name: str, beta: float = 1.0) -> float:
        return float(compute_average_rate(self.counts.table, name, str(self.average), beta))

    def merge_classes(self) -> Table:
        """Return the 2 x 2 table of the events against the rest."""
        return self.membership @ self.counts.table @ self.membership.T

    def compute_rate(self, name: str, prevalence: Any = None) -> float:
        rate = compute_class_rates(self.merge_classes(), prevalence)[name][0]
        return math.nan if self.lacks_event else float(rate)

    def compute_predictive_value(self, name: str) -> float:
        if self.prevalence is not None or uses_yardstick():
            return self.compute_rate(name, self.prevalence)
        # caret 7.0-1 takes the default prevalence from all of `reference`.
        sizes = self._count_references(include_missing=True)
        prevalence = (
            math.nan
            if self.counts.missing_reference_count
            else divide_or_nan(sizes[0], sizes.sum())
        )
        return self.compute_rate(name, prevalence)

    def compute_recall(self, group_index: int) -> float:
        """With ``na_rm=False``, caret 7.0-1 counts a missing prediction as an error."""
        sizes = self._count_references(include_missing=not (self.na_rm or uses_yardstick()))
        recall = divide_or_nan(self.merge_classes()[group_index, group_index], sizes[group_index])
        return math.nan if self.lacks_event else float(recall)

    def _count_references(self, include_missing: bool) -> Table:
        return self.membership @ (
            self.counts.table.sum(axis=0) + include_missing * self.counts.missing_predictions
        )
