"""`confusionMatrix`, of predictions, of a table of counts, or of a fit's resamples."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.metrics import confusion_text
from caretpy.metrics.counts import Table, compute_class_rates
from caretpy.metrics.inputs import ConfusionCounts, is_table, read_confusion_counts
from caretpy.metrics.kernels import compute_agreement
from caretpy.metrics.resampled import sum_resampled_counts
from caretpy.metrics.result_interface import ResampledResult
from caretpy.metrics.versions import use_recorded_emulation, uses_yardstick
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.inference import (
    compute_binomial_interval,
    compute_binomial_upper_tail,
    compute_mcnemar_p_value,
)
from caretpy.rcompat.printing import RPrintMixin, format_html_report
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_choice,
    validate_float,
    validate_integer,
)

_AXES = ("Prediction", "Reference")
_OVERALL = (
    *("Accuracy", "Kappa", "AccuracyLower", "AccuracyUpper"),
    *("AccuracyNull", "AccuracyPValue", "McnemarPValue"),
)
_NORMS = {
    "overall": "percentual average cell counts across resamples",
    "average": "average cell counts across resamples",
    "none": "un-normalized aggregated counts",
}


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix(RPrintMixin):
    """A cross-tabulation of predicted and observed classes, with its statistics.

    Attributes:
        table: The counts, with a row for each predicted class.
        overall: Accuracy with its exact interval and its test, Kappa, and McNemar's test.
        byClass: The rates of the `positive` class; for more than two, a row for each class.
        prints_nan: Whether a rate of 0 / 0 prints as NaN, as up to caret 7.0-1, instead of NA.
    """

    positive: Any
    table: pd.DataFrame
    overall: pd.Series
    byClass: pd.Series | pd.DataFrame
    mode: str
    prints_nan: bool = True

    def to_text(self, mode: str | None = None, digits: int = 4, printStats: bool = True) -> str:
        """Return the printout, with the options of R's ``print``."""
        printed = validate_choice(mode or self.mode, "mode", confusion_text.HIDDEN_RATES)
        digits = validate_integer(digits, "digits", 1, 15)
        heading = f"Confusion Matrix and Statistics\n\n{confusion_text.format_table(self.table)}"
        if not printStats:
            return heading
        statistics = confusion_text.format_statistics(
            self.overall, self.byClass, self.positive, printed, digits, self.prints_nan
        )
        return f"{heading}\n{statistics}"

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        rates = self.byClass
        if isinstance(rates, pd.Series):
            rates = rates.to_frame(f"'Positive' Class: {self.positive}").T
        printed = rates.T.drop(list(confusion_text.HIDDEN_RATES[self.mode]))
        overall = self.overall.to_frame("Overall")
        return format_html_report("Confusion Matrix and Statistics", self.table, overall, printed)


@dataclass(frozen=True, eq=False, repr=False)
class ResampledConfusion(RPrintMixin):
    """The confusion table of a fit's held-out predictions, over its `B` resamples."""

    table: pd.DataFrame
    norm: str
    B: int
    text: str
    prints_nan: bool = True

    def __str__(self) -> str:
        heading = f"{self.text} \n\n(entries are {_NORMS[self.norm]})\n \n"
        if self.norm == "none" and self.B == 1:
            return heading + str(replace(confusionMatrix(self.table), prints_nan=self.prints_nan))
        return heading + confusion_text.format_average_table(self.table)

    def _repr_html_(self) -> str:
        return format_html_report(f"{self.text}\n(entries are {_NORMS[self.norm]})", self.table)


def confusionMatrix(
    data: Any,
    reference: Any = None,
    positive: Any = None,
    dnn: Sequence[str] | None = None,
    prevalence: Any = None,
    mode: str = "sens_spec",
    *,
    norm: str | None = None,
) -> Any:
    """Cross-tabulate predicted and true classes, with caret's statistics.

    Args:
        data: Predicted classes; a square table of counts, with predictions in its rows; or a fit.
        reference: The true classes. Rows with a missing label on either side are left out.
        positive: Which of two classes is the event. The default is the first level.
        dnn: The names of the table's axes, by default "Prediction" and "Reference".
        prevalence: The event's proportion in the population, for the predictive values; with more
            than two classes, a dict by class. The default is its proportion in `reference`.
        mode: Which rates are printed: "sens_spec", "prec_recall" or "everything".
        norm: For a fit: percentages ("overall", the default), mean counts ("average") or sums
            ("none") over the resamples.

    >>> matrix = confusionMatrix(["a", "b", "b", "b"], ["a", "a", "b", "b"])
    >>> matrix.table.to_numpy().tolist(), float(matrix.byClass["Sensitivity"])
    ([[1, 0], [1, 2]], 0.5)
    """
    if dnn is not None and (isinstance(dnn, str) or not np.iterable(dnn) or len(dnn) != 2):
        raise ValueError(f"`dnn` must be two names, for the rows and the columns, not {dnn!r}.")
    if isinstance(data, ResampledResult):
        if positive is not None or prevalence is not None or mode != "sens_spec":
            raise TypeError(
                "For a fit, confusionMatrix takes `norm` and `dnn` only. For rates, use "
                'confusionMatrix(confusionMatrix(fit, norm="none").table, positive=...).'
            )
        return _build_resampled_confusion(
            data, next((n for n in (norm, reference) if n is not None), "overall"), dnn
        )
    if norm is not None:
        raise TypeError("`norm` applies only to the confusion matrix of a fit.")
    validate_choice(mode, "mode", confusion_text.HIDDEN_RATES)
    axes: Sequence[Any] = _AXES
    if is_table(data):
        if reference is not None and positive is not None:
            raise TypeError("`data` is a table: pass `positive` and later arguments by keyword.")
        positive = reference if positive is None else positive  # R's second argument
        axes = [axis.name for axis in pd.DataFrame(data).axes]
    return _build_confusion_matrix(
        read_confusion_counts(data, reference), positive, dnn, axes, prevalence, mode
    )


def _build_confusion_matrix(
    counts: ConfusionCounts,
    positive: Any,
    dnn: Any,
    axes: Sequence[Any],
    prevalence: Any,
    mode: str,
) -> ConfusionMatrix:
    levels = counts.levels
    event = 0 if positive is None else counts.find_level_index(positive, "positive")
    rates = pd.DataFrame(
        compute_class_rates(counts.table, _read_prevalences(prevalence, levels)),
        [f"Class: {text}" for text in levels.texts],
    )
    return ConfusionMatrix(
        positive=levels.labels[event] if len(levels) == 2 or positive is not None else None,
        table=_build_table_frame(counts.table, levels, axes if dnn is None else dnn),
        overall=pd.Series(_compute_overall(counts.table), _OVERALL, float),
        byClass=rates.iloc[event].rename(None) if len(levels) == 2 else rates,
        mode=mode,
        prints_nan=not uses_yardstick(),
    )


def _read_prevalences(prevalence: Any, levels: Levels) -> Any:
    if prevalence is None:
        return None
    if len(levels) == 2:
        return validate_float(prevalence, "prevalence", 0, 1)
    if not isinstance(prevalence, Mapping | pd.Series) or {*prevalence.keys()} != {*levels.labels}:
        raise ValueError(
            f"`prevalence` must be a dict with the keys {format_quoted_list(levels.labels)}."
        )
    prevalence_by_label = dict(prevalence.items())
    return [
        validate_float(prevalence_by_label[label], "prevalence", 0, 1) for label in levels.labels
    ]


def _compute_overall(table: Table) -> list[float]:
    """The binomial interval and test need integer counts, so they are NaN for averages."""
    accuracy, kappa = (scores[0] for scores in compute_agreement(table[None]))
    binomial = [math.nan] * 4
    correct_count, n = round(table.trace()), round(table.sum())
    if n and max(abs(correct_count - table.trace()), abs(n - table.sum())) <= 1e-7:
        no_information_rate = table.sum(axis=0).max() / table.sum()
        binomial = [
            *compute_binomial_interval(correct_count, n),
            no_information_rate,
            compute_binomial_upper_tail(correct_count, n, no_information_rate),
        ]
    return [accuracy, kappa, *binomial, compute_mcnemar_p_value(table)]


def _build_resampled_confusion(
    fit: Any, norm: str, dnn: Sequence[str] | None
) -> ResampledConfusion:
    validate_choice(norm, "norm", _NORMS)
    total, resample_count, levels = sum_resampled_counts(fit)
    cells = total if norm == "none" else total / resample_count
    if norm == "overall":
        cells = cells / math.fsum(cells.ravel()) * 100
    table = _build_table_frame(cells, levels, _AXES if dnn is None else dnn)
    heading = f"{fit.control.description()} Confusion Matrix"
    with use_recorded_emulation(fit):
        return ResampledConfusion(
            table, norm, len(fit.control.index), heading, not uses_yardstick()
        )


def _build_table_frame(cells: Table, levels: Levels, axes: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame(cells, *(pd.Index(list(levels.labels), name=name) for name in axes))
