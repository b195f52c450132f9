"""Class moments and log likelihoods for naive Bayes, accumulated by column in R's order."""

import math

import numpy as np

from caretpy.rcompat.density import dnorm, interpolate_density
from caretpy.rcompat.extended import add_with_error, divide_extended, to_double
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

ZERO_REPLACEMENT = 0.001
"""The value that naivebayes substitutes for a likelihood or standard deviation of 0."""
_LOG_NORMAL_CONSTANT = -math.log(2 * math.pi) / 2
_MIN_LOG_DENSITY = -700.0  # below this, R's density loses precision, then underflows to 0


@jit_kernel
def compute_class_moments(values: FloatArray, codes: IntArray, n_classes: int) -> FloatArray:
    """Return the means, variances and counts by (class, column), skipping missing values.

    Compensated summation matches R's extended precision to within the last bit at a tenth of the
    cost, and classes with the same values in any order still tie.
    """
    moments, p = np.zeros((3, n_classes, values.shape[1])), values.shape[1]
    errors = np.zeros(moments.shape)
    for order in range(2):
        for i in range(len(values)):
            k = codes[i]
            row, mean, count = values[i], moments[0, k], moments[2, k]
            sums, compensation = moments[order, k], errors[order, k]
            if order:
                for j in range(p):
                    sums[j], compensation[j] = _add_compensated(
                        sums[j], compensation[j], (row[j] - mean[j]) ** 2
                    )
            else:
                for j in range(p):
                    sums[j], compensation[j] = _add_compensated(sums[j], compensation[j], row[j])
                    count[j] += row[j] == row[j]
        for k in range(n_classes):
            for j in range(p):
                total = moments[order, k, j], errors[order, k, j]
                moments[order, k, j] = to_double(divide_extended(total, moments[2, k, j] - order))
    return moments


@jit_inline
def _add_compensated(total: float, compensation: float, term: float) -> tuple[float, float]:
    new_total, error = add_with_error(total, term if term == term else 0.0)
    return new_total, compensation + error


@jit_kernel
def add_log_likelihoods(
    totals: FloatArray,
    values: FloatArray,
    level_counts: IntArray,
    level_probabilities: FloatArray,
    parameters: FloatArray,
    densities: FloatArray,
    use_log_formula: bool,
) -> None:
    """Add to `totals`, by (row, class), the log likelihood of each observed value.

    `level_counts` is 0 for a numeric column. `level_probabilities` stacks the factors' tables by
    (level, class). By (class, numeric column), `parameters` holds the grid limits of the kernel
    `densities` or, if those are empty, the mean and standard deviation. A normal log density is
    computed in closed form if `use_log_formula`, and otherwise with R's rounding.
    """
    first_level = numeric_index = 0
    for j in range(values.shape[1]):
        for k in range(totals.shape[1]):
            log_constant = (
                _LOG_NORMAL_CONSTANT - math.log(parameters[k, numeric_index, 1])
                if use_log_formula and not level_counts[j]
                else 0.0
            )
            for i in range(len(values)):
                x = values[i, j]
                if np.isnan(x) or (level_counts[j] and not 0 <= x < level_counts[j]):
                    continue
                if level_counts[j]:
                    likelihood = level_probabilities[first_level + int(x), k]
                elif len(densities):
                    low, high = parameters[k, numeric_index, 0], parameters[k, numeric_index, 1]
                    likelihood = interpolate_density(densities[k, numeric_index], low, high, x)
                else:
                    z = (x - parameters[k, numeric_index, 0]) / parameters[k, numeric_index, 1]
                    if use_log_formula and min(log_constant, 0.0) - z * z / 2 > _MIN_LOG_DENSITY:
                        totals[i, k] += log_constant - z * z / 2
                        continue
                    likelihood = dnorm(
                        x, parameters[k, numeric_index, 0], parameters[k, numeric_index, 1]
                    )
                if not np.isnan(likelihood):
                    totals[i, k] += np.log(likelihood if likelihood > 0 else ZERO_REPLACEMENT)
        first_level += level_counts[j]
        numeric_index += level_counts[j] == 0
