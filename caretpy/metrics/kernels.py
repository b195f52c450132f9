"""Classification metrics for all candidates at once, bit-identical to R's.

The last bit matters: candidates often tie, and the tie is broken by comparing these numbers.
"""

import numpy as np

from caretpy.metrics.versions import uses_yardstick
from caretpy.rcompat.extended import add_extended, to_double
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.sums import compute_mean
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def count_tables(pred: IntArray, obs: IntArray, class_count: int) -> IntArray:
    """Return counts by (candidate, predicted class, observed class), skipping missing labels."""
    tables = np.zeros((len(pred), class_count, class_count), np.int64)
    for m in range(len(pred)):
        for i in range(len(obs)):
            if pred[m, i] >= 0 and obs[i] >= 0:
                tables[m, pred[m, i], obs[i]] += 1
    return tables


@jit_kernel
def compute_e1071_agreement(tables: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return each table's accuracy and Cohen's kappa, as e1071's ``classAgreement`` rounds them."""
    accuracy, kappa = np.empty(len(tables)), np.empty(len(tables))
    for m in range(len(tables)):
        n, correct_count, expected_agreement = 0.0, 0, (0.0, 0.0)
        for k in range(tables.shape[1]):
            for other in range(tables.shape[1]):
                n += tables[m, k, other]
        for k in range(tables.shape[1]):
            predicted = observed = 0
            for other in range(tables.shape[1]):
                predicted += tables[m, k, other]
                observed += tables[m, other, k]
            correct_count += tables[m, k, k]
            expected_agreement = add_extended(
                expected_agreement, ((observed / n) * (predicted / n), 0.0)
            )
        accuracy[m] = correct_count / n
        kappa[m] = (accuracy[m] - to_double(expected_agreement)) / (
            1 - to_double(expected_agreement)
        )
    return accuracy, kappa


def compute_agreement(tables: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return each table's accuracy and Cohen's kappa, as caret's summary functions round them."""
    return (
        _compute_yardstick_agreement(tables)
        if uses_yardstick()
        else compute_e1071_agreement(tables)
    )


@jit_kernel
def _compute_yardstick_agreement(tables: IntArray) -> tuple[FloatArray, FloatArray]:
    """Kappa is 1 minus the ratio of observed to expected errors, summed in column-major order."""
    table_count, class_count = tables.shape[:2]
    margins = np.zeros((2, class_count, table_count))
    correct_counts, row_counts = np.zeros(table_count), np.zeros(table_count)
    for m in range(table_count):
        for predicted in range(class_count):
            predicted_count = 0
            for observed in range(class_count):
                predicted_count += tables[m, predicted, observed]
                margins[1, observed, m] += tables[m, predicted, observed]
            margins[0, predicted, m] = predicted_count
            correct_counts[m] += tables[m, predicted, predicted]
            row_counts[m] += predicted_count
    # Each table's sum is sequential, so the tables are interleaved to overlap the additions.
    high, low = np.zeros(table_count), np.zeros(table_count)
    for observed in range(class_count):
        for predicted in range(class_count):
            if predicted != observed:
                for m in range(table_count):
                    expected = margins[0, predicted, m] * margins[1, observed, m] / row_counts[m]
                    high[m], low[m] = add_extended((high[m], low[m]), (expected, 0.0))
    accuracy, kappa = np.empty(table_count), np.empty(table_count)
    for m in range(table_count):
        accuracy[m] = correct_counts[m] / row_counts[m]
        kappa[m] = 1 - (row_counts[m] - correct_counts[m]) / to_double((high[m], low[m]))
    return accuracy, kappa


def compute_log_losses(prob: FloatArray, obs: IntArray, is_skipped: BoolArray) -> FloatArray:
    """Return each candidate's mean of ``-log(prob)`` of the observed class.

    Args:
        prob: Probabilities by (candidate, row, class).
        is_skipped: By (candidate, row), whether the row is incomplete.
    """
    likelihoods = prob[:, np.arange(len(obs)), obs]
    if uses_yardstick() and prob.shape[2] == 2:  # yardstick reads only the first column
        likelihoods = np.where(obs == 0, likelihoods, 1 - prob[..., 0])
    likelihoods = np.where(is_skipped, np.nan, likelihoods).T
    if uses_yardstick():
        return compute_mean(
            _compute_clipped_losses(np.ascontiguousarray(likelihoods), MACHINE_EPSILON)
        )
    # ModelMetrics adds the losses class by class, in double precision.
    by_class = np.ascontiguousarray(likelihoods[np.argsort(obs, kind="stable")])
    losses = _compute_clipped_losses(by_class, 1e-15)
    totals = np.nancumsum(losses, axis=0)[-1:].sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 / (~is_skipped).sum(axis=1) * totals


@jit_kernel
def _compute_clipped_losses(likelihoods: FloatArray, epsilon: float) -> FloatArray:
    """A kernel calls the C library's logarithm, as R does; NumPy's can differ in the last bit."""
    losses = np.empty(likelihoods.shape)
    for i in range(likelihoods.shape[0]):
        for m in range(likelihoods.shape[1]):
            value = likelihoods[i, m]
            losses[i, m] = (
                value if np.isnan(value) else -np.log(max(min(value, 1 - epsilon), epsilon))
            )
    return losses
