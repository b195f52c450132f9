"""Estimation of the tables of a naive Bayes model, for naive_bayes and nb."""

from collections.abc import Callable

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.bayes.fitted import (
    FAST_PATH_VALUE_COUNT,
    Gaussians,
    KernelDensities,
    NaiveBayes,
)
from caretpy.methods.bayes.kernels import compute_class_moments
from caretpy.methods.by_class import read_optional_prior
from caretpy.methods.spec import FitContext
from caretpy.rcompat import sums
from caretpy.rcompat.density import compute_bandwidths, estimate_densities
from caretpy.runtime.arrays import FloatArray

type PoolingRule = Callable[[bool], bool]
"""``(is_factor)`` returns whether a class with too few values uses those of all classes."""


def _select_numeric_columns(x: Predictors) -> FloatArray:
    if not x.factors:
        return x.values
    return x.values.take([j for j in range(len(x.names)) if j not in x.factors], axis=1)


def _fit_gaussians_fast(training: FitContext) -> Gaussians | None:
    """Return moments from the fast kernel, or None if they must be computed as in R.

    That is so for a small table, a class with under 2 values in a column, or a non-finite variance.
    """
    values, y = _select_numeric_columns(training.x), training.y
    if values.size < FAST_PATH_VALUE_COUNT:
        return None
    mean, variance, n = compute_class_moments(values, y.values, y.n_classes)
    is_valid = n.min() >= 2 and np.isfinite(variance).all()
    return Gaussians(mean, np.sqrt(variance), n.astype(np.int64)) if is_valid else None


def _split_by_class(
    training: FitContext, should_pool: PoolingRule
) -> tuple[list[FloatArray], Gaussians]:
    """Return each class's rows of the numeric columns, and their moments, rounded as in R.

    A class with under 2 values in a column uses the values of all classes.
    """
    values, y = _select_numeric_columns(training.x), training.y
    samples = [values[y.values == code] for code in range(y.n_classes)]
    moments = [sums.compute_column_moments(sample) for sample in samples]
    for code, (_, _, counts) in enumerate(moments):
        if (has_too_few_values := counts < 2).any() and should_pool(False):
            samples[code] = np.where(
                (y.values == code)[:, None] | has_too_few_values, values, np.nan
            )
            moments[code] = sums.compute_column_moments(samples[code])
    mean, variance, n = map(np.array, zip(*moments, strict=True))
    return samples, Gaussians(mean, np.sqrt(variance), n.astype(np.int64))


def _fit_kernel_densities(
    samples: list[FloatArray], gaussians: Gaussians, adjust: float
) -> KernelDensities:
    bw = adjust * np.array(list(map(compute_bandwidths, samples, gaussians.sd, strict=True)))
    bounds, densities = zip(*map(estimate_densities, samples, bw, strict=True), strict=True)
    return KernelDensities(bw, np.array(bounds), np.array(densities))


def _compute_level_probabilities(
    training: FitContext, j: int, laplace: float, should_pool: PoolingRule
) -> FloatArray:
    """Return the Laplace-smoothed probabilities of factor column `j`, by (level, class)."""
    codes, y, level_count = training.x.values[:, j], training.y, len(training.x.factors[j])
    is_observed = ~np.isnan(codes)
    cells = codes[is_observed].astype(np.int64) * y.n_classes + y.values[is_observed]
    counts = np.bincount(cells, minlength=level_count * y.n_classes).reshape(
        level_count, y.n_classes
    )
    if laplace == 0 and (is_empty_class := counts.sum(axis=0) == 0).any() and should_pool(True):
        counts[:, is_empty_class] = counts.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):  # an all-missing column gives NaN, and is skipped
        return np.asarray((counts + laplace) / (counts.sum(axis=0) + laplace * level_count))


def estimate_tables[Fitted: NaiveBayes](
    model_class: type[Fitted],
    training: FitContext,
    laplace: float,
    usekernel: bool,
    adjust: float,
    should_pool: PoolingRule,
) -> Fitted:
    """Return a `model_class` with the priors, and each predictor's distribution in each class."""
    x, y, prior = training.x, training.y, read_optional_prior(training)
    assert y.levels is not None
    weights = y.count_class_rows() if prior is None else prior
    kernel_densities = None
    gaussians = (
        None if usekernel else x.shared("bayes normals", lambda: _fit_gaussians_fast(training))
    )
    if gaussians is None:
        samples, gaussians = x.shared(
            "bayes samples", lambda: _split_by_class(training, should_pool)
        )
    if usekernel:
        kernel_densities = x.shared(
            "bayes curves", lambda: _fit_kernel_densities(samples, gaussians, adjust), key=adjust
        )
    level_probabilities = {
        j: _compute_level_probabilities(training, j, laplace, should_pool)
        for j in sorted(x.factors)
    }
    return model_class(
        y.levels,
        weights / weights.sum(),
        laplace,
        x.names,
        x.factors,
        level_probabilities,
        gaussians,
        kernel_densities,
    )
