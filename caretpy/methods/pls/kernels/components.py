"""Partial least squares without deflation of the predictors.

Deflation rewrites the predictor matrix for every component. Orthogonalising each new vector against
the previous ones gives the same components with equal accuracy, and only reads the matrix. The
responses are used only through their cross-products with the predictors, so the cost barely depends
on the class count. All vectors are stored as rows.
"""

from typing import NamedTuple

import numpy as np

from caretpy.methods.pls.kernels.gram import Gram
from caretpy.methods.pls.kernels.products import (
    Sample,
    accumulate_loadings,
    compute_centered_products,
)
from caretpy.numerics.linalg.blas import add_multiple, dot, multiply_symmetric
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel

NIPALS, KERNEL, SIMPLS = range(3)

_NIPALS_MAX_ITERATIONS = 99  # R's limit on updates of the weight vector
_UNLIMITED_ITERATIONS = 1 << 60
_RANK_ONE_TOLERANCE = 1e-14  # relative weight of the non-dominant eigenvalues
_CONVERGENCE_TOLERANCE = 1e-11  # approximates R's criterion, which sums over rows
_RANK_TOLERANCE = 1e-13  # a score norm below this fraction of the data's is noise
_GRAM_CANCELLATION_TOLERANCE = 1e-4  # minimum ratio of a squared score norm to its terms
_NO_ROWS = np.empty(0, np.int64)


class Components(NamedTuple):
    """One row per component, or one sum of squared scores. Components beyond the rank are 0."""

    x_means: FloatArray
    y_means: FloatArray
    weights: FloatArray
    projection: FloatArray
    loadings: FloatArray
    y_loadings: FloatArray
    score_squares: FloatArray
    converged: bool


def fit_pls_components(sample: Sample, ncomp: int, algorithm: int) -> Components:
    """Extract `ncomp` PLS components from the rows of `sample`."""
    x, _, rows = sample
    x_means, y_means, cross_products, squares = compute_centered_products(*sample)
    noise_thresholds = np.full(len(x_means), _RANK_TOLERANCE**2 * squares)
    decomposition = _extract_components(
        x, rows, x_means, cross_products, y_means, len(rows), noise_thresholds, ncomp, algorithm
    )
    return Components(x_means, y_means, *decomposition)


def fit_pls_from_gram(gram: Gram, ncomp: int, algorithm: int) -> Components | None:
    """Extract `ncomp` PLS components from `gram`, or return None if accuracy is insufficient.

    A Gram matrix squares the condition number, which corrupts the later components of collinear
    data.
    """
    if (centered := gram.center_products()) is None:
        return None
    (means, cross_products), products, p = centered, gram.products, gram.p
    x_means, y_means = means[:p], means[p:]
    n, noise_thresholds = int(products[-1, -1]), _GRAM_CANCELLATION_TOLERANCE * gram.raw_squares[:p]
    decomposition = _extract_components(
        products, _NO_ROWS, x_means, cross_products, y_means, n, noise_thresholds, ncomp, algorithm
    )
    components = Components(x_means, y_means, *decomposition)
    return components if components.score_squares[-1] else None


@jit_kernel
def _extract_components(
    x: FloatArray,
    rows: IntArray,
    x_means: FloatArray,
    cross_products: FloatArray,
    y_means: FloatArray,
    n: int,
    noise_thresholds: FloatArray,
    ncomp: int,
    algorithm: int,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray, bool]:
    """Extract components, deflating `cross_products` in place.

    If `rows` is empty, `x` is a centred Gram matrix. Extraction stops at a squared score norm below
    the weighted sum of the columns' `noise_thresholds`.
    """
    k, p = cross_products.shape
    weights, projection = np.zeros((ncomp, p)), np.zeros((ncomp, p))
    loadings, y_loadings = np.zeros((ncomp, p)), np.zeros((ncomp, k))
    orthonormal_basis = np.zeros((ncomp, p))  # the next weights are orthogonal to these
    squares, residual_squares, converged = np.zeros(ncomp), np.zeros(k), True
    for response in range(k):
        # Classification only. Using counts makes classes of equal size tie exactly, as in R.
        count = np.rint(n * y_means[response])
        residual_squares[response] = count * (1 - count / n)
    for a in range(ncomp):
        has_converged = _find_dominant_eigenvector(
            cross_products, residual_squares, algorithm == NIPALS, weights[a]
        )
        _orthogonalize_vector(weights[a], orthonormal_basis[:a], orthonormal_basis)
        _normalize_vector(weights[a])
        add_multiple(1.0, weights[a], projection[a])
        _orthogonalize_vector(projection[a], loadings[:a], projection)
        score_square = noise_threshold = 0.0
        if len(rows):
            score_square = accumulate_loadings(x, rows, x_means, projection[a], loadings[a])
        else:
            multiply_symmetric(x, projection[a], loadings[a])
            score_square = dot(loadings[a], projection[a])
        for j in range(p):
            noise_threshold += noise_thresholds[j] * (projection[a, j] ** 2 + weights[a, j] ** 2)
        if not score_square > noise_threshold:
            for j in range(p):
                weights[a, j] = projection[a, j] = loadings[a, j] = 0.0
            break
        squares[a], converged = score_square, converged and has_converged
        _scale_vector(loadings[a], 1 / score_square)
        add_multiple(1.0, loadings[a] if algorithm == SIMPLS else weights[a], orthonormal_basis[a])
        if algorithm == SIMPLS:
            _orthogonalize_vector(orthonormal_basis[a], orthonormal_basis[:a], orthonormal_basis)
            _normalize_vector(orthonormal_basis[a])
        for response in range(k):
            covariance = dot(cross_products[response], weights[a])
            y_loadings[a, response] = covariance / score_square
            residual_squares[response] -= covariance * y_loadings[a, response]
            if algorithm == SIMPLS:
                _orthogonalize_vector(
                    cross_products[response], orthonormal_basis[a : a + 1], orthonormal_basis[a:]
                )
            else:
                add_multiple(-covariance, loadings[a], cross_products[response])
    return weights, projection, loadings, y_loadings, squares, converged


@jit_kernel
def _find_dominant_eigenvector(
    cross_products: FloatArray, residual_squares: FloatArray, as_nipals: bool, out: FloatArray
) -> bool:
    """Store the dominant right singular vector of `cross_products` in `out`; return convergence.

    NIPALS is power iteration from the response with the largest residual sum of squares, limited to
    100 iterations; R uses its last iterate even if unconverged. The other algorithms need the exact
    vector. The iteration runs in response or column space, whichever is smaller.
    """
    k, p = cross_products.shape
    start_response, max_squares = 0, -np.inf
    for response in range(k):
        response_squares = (
            residual_squares[response]
            if as_nipals
            else dot(cross_products[response], cross_products[response])
        )
        if response_squares > max_squares:
            start_response, max_squares = response, response_squares
    iteration_count = _NIPALS_MAX_ITERATIONS if as_nipals else _UNLIMITED_ITERATIONS
    if k == 1 or k > p:
        add_multiple(1.0, cross_products[start_response], out)
        return k == 1 or _run_power_iteration(
            np.dot(cross_products.T, cross_products), out, iteration_count
        )
    response_weights = np.zeros(k)
    response_weights[start_response] = 1.0
    has_converged = _run_power_iteration(
        np.dot(cross_products, cross_products.T), response_weights, iteration_count
    )
    for response in range(k):
        add_multiple(response_weights[response], cross_products[response], out)
    return has_converged


@jit_kernel
def _run_power_iteration(matrix: FloatArray, vector: FloatArray, iteration_count: int) -> bool:
    """Apply `iteration_count` power iterations to `vector`; return whether it converged.

    Repeated squaring of `matrix` makes the cost logarithmic in `iteration_count`.
    """
    power, previous_vector, iteration_count = matrix, np.zeros(len(vector)), iteration_count - 1
    while iteration_count:
        _normalize_vector(power.reshape(-1))
        trace = 0.0
        for k in range(len(power)):
            trace += power[k, k]
        if not trace > 1 + _RANK_ONE_TOLERANCE:  # numerically rank one
            _apply_power_step(power, vector, previous_vector)
            return True
        if iteration_count & 1:
            _apply_power_step(power, vector, previous_vector)
        if iteration_count := iteration_count >> 1:
            power = np.dot(power, power.T)
    _apply_power_step(matrix, vector, previous_vector)
    add_multiple(-1.0, vector, previous_vector)
    return not dot(previous_vector, previous_vector) > _CONVERGENCE_TOLERANCE**2


@jit_internal
def _apply_power_step(matrix: FloatArray, vector: FloatArray, previous_vector: FloatArray) -> None:
    """Copy `vector` to `previous_vector`, then replace it with ``matrix @ vector``, normalised."""
    for k in range(len(vector)):
        previous_vector[k] = vector[k]
    multiply_symmetric(matrix, previous_vector, vector)
    _normalize_vector(vector)


@jit_internal
def _normalize_vector(vector: FloatArray) -> None:
    squared = dot(vector, vector)
    _scale_vector(vector, 1 / np.sqrt(squared) if squared else 0.0)


@jit_internal
def _scale_vector(vector: FloatArray, factor: float) -> None:
    for i in range(len(vector)):
        vector[i] *= factor


@jit_internal
def _orthogonalize_vector(
    vector: FloatArray, dual_vectors: FloatArray, directions: FloatArray
) -> None:
    """Subtract multiples of `directions` to make `vector` orthogonal to each of `dual_vectors`."""
    for i in range(len(dual_vectors)):
        add_multiple(-dot(dual_vectors[i], vector), directions[i], vector)
