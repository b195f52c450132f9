"""Platt scaling for two classes, and pairwise coupling for more."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from caretpy.rcompat.extended import add_extended, to_double
from caretpy.rcompat.generator import draw_uniform_indices, take_from_pool
from caretpy.runtime.arrays import BoolArray, FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_kernel

_GRADIENT_TOLERANCE = 1e-5
_MIN_STEP = 1e-10
_MAX_ITERATIONS = 100


@jit_kernel
def assign_calibration_folds(
    class_starts: IntArray, pairs: IntArray, backwards: bool, state: GeneratorState
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Shuffle the rows of each pair's two classes, and assign them cyclically to three folds.

    Returns the concatenated training rows of all fits, each fit's row count, the held-out rows,
    and the index of the fit that holds out each. A fit's rows are ordered by class (the second
    first, if `backwards`), then by fold.
    """
    total = 0
    for pair in range(len(pairs)):
        for side in range(2):
            total += class_starts[pairs[pair, side] + 1] - class_starts[pairs[pair, side]]
    training_rows = np.empty(2 * total, np.int64)
    training_sizes = np.empty(3 * len(pairs), np.int64)
    holdout_rows, fit_indices = np.empty(total, np.int64), np.empty(total, np.int64)
    shuffled_rows, training_count, holdout_count = np.empty(class_starts[-1], np.int64), 0, 0
    for pair in range(len(pairs)):
        size = second_class_start = 0
        for side in range(2):
            class_start, second_class_start = class_starts[pairs[pair, side]], size
            count = class_starts[pairs[pair, side] + 1] - class_start
            for index in take_from_pool(count, draw_uniform_indices(count, count, 1, state)):
                shuffled_rows[size] = class_start + index
                size += 1
        for fold in range(3):
            for position in range(fold, size, 3):
                holdout_rows[holdout_count] = shuffled_rows[position]
                fit_indices[holdout_count] = 3 * pair + fold
                holdout_count += 1
            training_sizes[3 * pair + fold] = size - len(range(fold, size, 3))
            for is_second_class in (backwards, not backwards):
                for other_fold in range(3):
                    for position in range(other_fold, size, 3):
                        if (
                            other_fold != fold
                            and (position >= second_class_start) == is_second_class
                        ):
                            training_rows[training_count] = shuffled_rows[position]
                            training_count += 1
    return training_rows, training_sizes, holdout_rows, fit_indices


@jit_kernel
def fit_sigmoids(
    decisions: FloatArray, labels: BoolArray, starts: IntArray, ridge: float
) -> tuple[FloatArray, int]:
    """Fit ``P(label) = 1 / (1 + exp(A * decision + B))`` to each segment that `starts` delimits.

    This is Newton's method as in Lin, Lin and Weng (2007), with `ridge` added to the Hessian's
    diagonal. Returns a row (A, B) for each segment, and the number of failed line searches.
    """
    sigmoids, failure_count = np.empty((len(starts) - 1, 2)), 0
    for pair in range(len(sigmoids)):
        pair_decisions = decisions[starts[pair] : starts[pair + 1]]
        pair_labels = labels[starts[pair] : starts[pair + 1]]
        positive_count = 0
        for k in range(len(pair_decisions)):
            positive_count += pair_labels[k]
        targets = (
            1 / (len(pair_decisions) - positive_count + 2),
            (positive_count + 1) / (positive_count + 2),
        )
        a, b = 0.0, math.log((len(pair_decisions) - positive_count + 1) / (positive_count + 1))
        evaluation = _evaluate_cross_entropy(pair_decisions, pair_labels, targets, a, b)
        for _ in range(_MAX_ITERATIONS):
            loss, gradient_a, gradient_b, hessian_aa, hessian_ab, hessian_bb = evaluation
            if abs(gradient_a) < _GRADIENT_TOLERANCE and abs(gradient_b) < _GRADIENT_TOLERANCE:
                break
            hessian_aa, hessian_bb = hessian_aa + ridge, hessian_bb + ridge
            determinant = hessian_aa * hessian_bb - hessian_ab * hessian_ab
            direction_a = (hessian_ab * gradient_b - hessian_bb * gradient_a) / determinant
            direction_b = (hessian_ab * gradient_a - hessian_aa * gradient_b) / determinant
            step, directional_derivative = 1.0, gradient_a * direction_a + gradient_b * direction_b
            while step >= _MIN_STEP:
                evaluation = _evaluate_cross_entropy(
                    pair_decisions,
                    pair_labels,
                    targets,
                    a + step * direction_a,
                    b + step * direction_b,
                )
                if evaluation[0] < loss + 1e-4 * step * directional_derivative:
                    break
                step /= 2
            if step < _MIN_STEP:
                failure_count += 1
                break
            a, b = a + step * direction_a, b + step * direction_b
        sigmoids[pair, 0], sigmoids[pair, 1] = a, b
    return sigmoids, failure_count


@jit_kernel
def _evaluate_cross_entropy(
    decisions: FloatArray, labels: BoolArray, targets: tuple[float, float], a: float, b: float
) -> tuple[float, float, float, float, float, float]:
    """Return the cross-entropy, its gradient (a, b) and its Hessian (aa, ab, bb).

    The last steps change only the loss's last bits, so it is summed as in R: in extended
    precision, and separately for each sign of the exponent.
    """
    nonnegative_sum = negative_sum = (0.0, 0.0)
    gradient_a = gradient_b = hessian_aa = hessian_ab = hessian_bb = 0.0
    for k in range(len(decisions)):
        exponent, target = decisions[k] * a + b, targets[1] if labels[k] else targets[0]
        exponential = math.exp(-abs(exponent))
        if exponent >= 0:
            nonnegative_sum = add_extended(
                nonnegative_sum, (target * exponent + math.log(1 + exponential), 0.0)
            )
        else:
            negative_sum = add_extended(
                negative_sum, ((target - 1) * exponent + math.log(1 + exponential), 0.0)
            )
        min_probability, max_probability = exponential / (1 + exponential), 1 / (1 + exponential)
        residual = target - (min_probability if exponent >= 0 else max_probability)
        variance = min_probability * max_probability
        gradient_a += decisions[k] * residual
        gradient_b += residual
        hessian_aa += variance * (decisions[k] * decisions[k])
        hessian_ab += variance * decisions[k]
        hessian_bb += variance
    return (
        to_double(nonnegative_sum) + to_double(negative_sum),
        gradient_a,
        gradient_b,
        hessian_aa,
        hessian_ab,
        hessian_bb,
    )


def compute_pairwise_probabilities(decisions: FloatArray, sigmoids: FloatArray) -> FloatArray:
    """Return the probability of each pair's first class, from ``decisions[row, pair]``."""
    exponents = decisions * sigmoids[:, 0] + sigmoids[:, 1]
    exponential = np.exp(-np.abs(exponents))
    return 1 - np.where(exponents >= 0, exponential, 1.0) / (1 + exponential)


@cache
def list_class_pairs(class_count: int) -> IntArray:
    """Return a row for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ..."""
    return np.array(list(combinations(range(class_count), 2)))


def couple_probabilities(
    pairwise_probabilities: FloatArray, class_count: int, as_kernlab: bool
) -> FloatArray:
    """Return class probabilities from pairwise ones, by method 2 of Wu, Lin and Weng (2004).

    `as_kernlab` reproduces kernlab's bug of filling the upper triangle by column from pairs
    ordered by row. With four or more classes that mismatches pairs, and can give negative values.
    """
    if class_count == 2:
        return np.hstack([pairwise_probabilities, 1 - pairwise_probabilities])
    first_classes, second_classes = list_class_pairs(class_count).T
    upper_indices = (
        np.tril_indices(class_count, -1)[::-1] if as_kernlab else (first_classes, second_classes)
    )
    pairwise_matrix = np.zeros((len(pairwise_probabilities), class_count, class_count))
    pairwise_matrix[:, upper_indices[0], upper_indices[1]] = pairwise_probabilities
    pairwise_matrix[:, second_classes, first_classes] = 1 - pairwise_probabilities
    system = np.ones((len(pairwise_probabilities), class_count + 1, class_count + 1))
    system[:, upper_indices[0], upper_indices[1]] = system[:, second_classes, first_classes] = (
        -pairwise_probabilities * (1 - pairwise_probabilities)
    )
    classes = np.arange(class_count)
    system[:, classes, classes] = np.einsum("nij,nij->nj", pairwise_matrix, pairwise_matrix)
    system[:, -1, -1] = 0
    probabilities = np.linalg.solve(system, np.eye(class_count + 1)[None, :, -1:])[:, :-1, 0]
    return probabilities / probabilities.sum(axis=1, keepdims=True)
