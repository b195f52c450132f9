"""Scores as plain functions of a count table, or of a stack of them.

The last two axes are (predicted class, observed class). A rate with a zero denominator is NaN.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.metrics.versions import uses_yardstick
from caretpy.runtime.arrays import FloatArray

Table = NDArray[Any]

AVERAGES = ("macro", "micro", "weighted")


def divide_or_nan(numerator: Any, denominator: Any) -> FloatArray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(numerator, denominator)


@dataclass(frozen=True, eq=False)
class OneVsRest:
    """True and false positives and negatives, with each class in turn as the event."""

    tp: Table
    fp: Table
    fn: Table
    tn: Table

    @staticmethod
    def from_table(table: Table) -> OneVsRest:
        true_positives = table.diagonal(axis1=-2, axis2=-1)
        predicted, observed = table.sum(axis=-1), table.sum(axis=-2)
        negatives = observed.sum(axis=-1, keepdims=True) - observed
        return OneVsRest(
            true_positives,
            predicted - true_positives,
            observed - true_positives,
            negatives - (predicted - true_positives),
        )

    def compute_rate(self, name: str, beta: float = 1.0) -> FloatArray:
        """Return the rate `name`, one of those that do not depend on the prevalence."""
        weighted_tp = (1 + beta**2) * self.tp
        successes, failures = {
            "Recall": (self.tp, self.fn),
            "Precision": (self.tp, self.fp),
            "Specificity": (self.tn, self.fp),
            "Neg Pred Value": (self.tn, self.fn),
            "F1": (weighted_tp, beta**2 * self.fn + self.fp),
        }[name]
        return divide_or_nan(successes, successes + failures)


def compute_class_rates(table: Table, prevalence: Any = None) -> dict[str, FloatArray]:
    """Return caret's ``byClass``. The predictive values apply Bayes' rule to `prevalence`."""
    counts = OneVsRest.from_table(table)
    n = table.sum(axis=(-2, -1))[..., None]
    sensitivity, specificity = counts.compute_rate("Recall"), counts.compute_rate("Specificity")
    precision = counts.compute_rate("Precision")
    event_rate = (
        divide_or_nan(counts.tp + counts.fn, n) if prevalence is None else np.asarray(prevalence)
    )
    tp_fraction, tn_fraction = sensitivity * event_rate, specificity * (1 - event_rate)
    return {
        "Sensitivity": sensitivity,
        "Specificity": specificity,
        "Pos Pred Value": divide_or_nan(
            tp_fraction, tp_fraction + (1 - specificity) * (1 - event_rate)
        ),
        "Neg Pred Value": divide_or_nan(tn_fraction, (1 - sensitivity) * event_rate + tn_fraction),
        "Precision": precision,
        "Recall": sensitivity,
        "F1": compute_f_measure(precision, sensitivity),
        "Prevalence": np.broadcast_to(event_rate, sensitivity.shape),
        "Detection Rate": divide_or_nan(counts.tp, n),
        "Detection Prevalence": divide_or_nan(counts.tp + counts.fp, n),
        "Balanced Accuracy": (sensitivity + specificity) / 2,
    }


def compute_f_measure(precision: Any, recall: Any, beta: float = 1.0) -> FloatArray:
    """Return the F measure. It is 0 if both rates are 0, where caret 7.0-1's is undefined."""
    measure = divide_or_nan((1 + beta**2) * precision * recall, beta**2 * precision + recall)
    return np.where((precision == 0) & (recall == 0) & uses_yardstick(), 0.0, measure)


def compute_average_rate(table: Table, name: str, average: str, beta: float = 1.0) -> FloatArray:
    """Average the `OneVsRest` rate `name` over the classes that were observed or predicted.

    "micro" pools the classes' counts. "macro" is the mean of their rates, and "weighted" weights
    that by the observed counts. As in scikit-learn, an undefined rate counts as 0, so a model
    gains nothing by never predicting a hard class.
    """
    counts = OneVsRest.from_table(table)
    is_present = counts.tp + counts.fp + counts.fn > 0
    if average == "micro":
        pooled = ((cells * is_present).sum(axis=-1) for cells in vars(counts).values())
        return OneVsRest(*pooled).compute_rate(name, beta)
    weights = is_present if average == "macro" else counts.tp + counts.fn
    return divide_or_nan(
        (np.nan_to_num(counts.compute_rate(name, beta)) * weights).sum(axis=-1), weights.sum(-1)
    )


def compute_matthews(table: Table) -> FloatArray:
    """Return the Matthews correlation coefficient, or for more than two classes Gorodkin's RK.

    It is 0 if only one class was predicted or observed, and NaN for an empty table.

    >>> float(compute_matthews(np.array([[3, 1], [1, 3]])))
    0.5
    """
    cells = np.asarray(table, float)
    predicted, observed = cells.sum(axis=-1), cells.sum(axis=-2)
    n = observed.sum(axis=-1)
    covariance = n * cells.trace(axis1=-2, axis2=-1) - (predicted * observed).sum(axis=-1)
    denominator = np.sqrt(_count_discordant_pairs(predicted) * _count_discordant_pairs(observed))
    return np.where((denominator == 0) & (n > 0), 0.0, divide_or_nan(covariance, denominator))


def _count_discordant_pairs(sizes: FloatArray) -> FloatArray:
    return (sizes * (sizes.sum(axis=-1, keepdims=True) - sizes)).sum(axis=-1)
