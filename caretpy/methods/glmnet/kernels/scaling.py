"""Standardisation of the data as in glmnet, shared by all values of alpha."""

import math
from dataclasses import dataclass

import numpy as np

from caretpy.methods.glmnet.kernels.descent import sum_like_glmnet
from caretpy.methods.glmnet.kernels.path import BINOMIAL, GAUSSIAN, compute_null_probabilities
from caretpy.methods.glmnet.kernels.single_response import MIN_PROBABILITY
from caretpy.numerics.allocation import allocate_aligned_zeros, copy_aligned
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class StandardizedData:
    """The data of a `Problem` and its scaling. `columns` indexes the non-constant columns."""

    n_rows: int
    x: FloatArray
    y: FloatArray
    weights: FloatArray
    gram: FloatArray
    null_loss: float
    columns: IntArray
    x_means: FloatArray
    x_scales: FloatArray
    y_mean: float
    y_scale: float
    nulldev: float

    def unscale_coefficients(self, beta: FloatArray, p: int) -> tuple[FloatArray, FloatArray]:
        """Return the intercepts, and the slopes of all `p` columns, on the original scale."""
        slopes = beta[..., :-1] * (self.y_scale / self.x_scales)
        intercepts = beta[..., -1] + self.y_mean - slopes @ self.x_means
        if len(self.columns) == p:
            return intercepts, slopes
        all_slopes = np.zeros((*intercepts.shape, p))
        all_slopes[..., self.columns] = slopes
        return intercepts, all_slopes


def standardize_data(
    x: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    family: int,
    scale: bool,
    intercept: bool,
    allowed_columns: IntArray,
) -> StandardizedData:
    """Standardise the `allowed_columns` of `x`, and `y`, which has one row per linear predictor."""
    if not weights.all():
        x, y, weights = x[weights > 0], y.compress(weights > 0, axis=1), weights[weights > 0]
    columns = allowed_columns[~find_constant_columns(x)[allowed_columns]]
    if not len(columns):
        raise ValueError(
            f"glmnet requires a non-constant column, but all {len(allowed_columns)} columns "
            "with a finite `penalty_factor` are constant."
        )
    weight_sum = sum_like_glmnet(weights.copy())
    weights = weights / weight_sum
    design = allocate_aligned_zeros(len(columns) + 1, len(x))
    values = design[:-1, : len(x)]
    values[:], design[-1] = x.T if len(columns) == x.shape[1] else x.T[columns], 1
    means = values @ weights
    values -= means[:, None]
    scales = np.sqrt(np.einsum("ji,ji,i->j", values, values, weights)) if scale else 0 * means + 1
    if not intercept:
        values += means[:, None]
    values *= 1 / scales[:, None]

    y_mean, y_scale, gram = 0.0, 1.0, np.empty((0, 0))
    if family == GAUSSIAN:
        y_mean, y_scale = _compute_outcome_scale(y[0], weights, intercept)
        y, null_loss, nulldev = (y - y_mean) / y_scale, 1.0, weight_sum * y_scale**2
        if len(columns) <= max(len(x), 500):
            weighted_values = values * np.sqrt(weights)
            gram = copy_aligned(weighted_values @ weighted_values.T)
    else:
        null_loss = _compute_null_loss(y, weights, family, intercept)
        nulldev = 2 * weight_sum * null_loss
    return StandardizedData(
        *(len(x), design, copy_aligned(y), copy_aligned(weights), gram, null_loss),
        *(columns, means * intercept, scales, y_mean, y_scale, nulldev),
    )


def _compute_outcome_scale(
    y: FloatArray, weights: FloatArray, intercept: bool
) -> tuple[float, float]:
    if (y == (y[0] if intercept else 0)).all():
        raise ValueError(f"glmnet cannot standardise a constant outcome (all values are {y[0]:g}).")
    mean = float(weights @ y) if intercept else 0.0
    return mean, math.sqrt(weights @ (y - mean) ** 2)


def _compute_null_loss(y: FloatArray, weights: FloatArray, family: int, intercept: bool) -> float:
    if not all(MIN_PROBABILITY < probability < 1 - MIN_PROBABILITY for probability in y @ weights):
        raise ValueError("glmnet requires a positive sum of `weights` in every class.")
    probabilities = compute_null_probabilities(y, weights, intercept)
    probabilities += [1 - probabilities[0]] if family == BINOMIAL else []
    return -sum(probability * math.log(probability) for probability in probabilities)
