"""LIBSVM's kernel matrix to the last bit, and its iterative coupling of pairwise probabilities."""

import math

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel

_TILE_SIZE = 32


@jit_kernel
def fill_kernel_matrix(
    columns: FloatArray,
    squared_norms: FloatArray,
    parameters: tuple[int, float, float],
    matrix: FloatArray,
) -> None:
    """Fill `matrix` with the kernel of the rows of ``columns.T``, for `KernelParameters`.

    Each inner product is summed in column order. BLAS's order would occasionally change an entry's
    rounding to float32, and with it the solver's steps.
    """
    degree, scale, offset = parameters
    size, unrolled_count = len(matrix), len(columns) // 4 * 4
    for i in range(size):
        row = matrix[i, : i + 1]
        row.fill(0.0)
        for k in range(0, unrolled_count, 4):  # four columns for each load and store of `row`
            a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
            a_i, b_i, c_i, d_i = a[i], b[i], c[i], d[i]
            for j in range(len(row)):
                row[j] = row[j] + a_i * a[j] + b_i * b[j] + c_i * c[j] + d_i * d[j]
        for k in range(unrolled_count, len(columns)):
            column, value = columns[k], columns[k, i]
            for j in range(len(row)):
                row[j] += value * column[j]
        if degree == 1 and scale == 1 and offset == 0:
            continue
        for j in range(len(row)):
            if degree == 0:
                row[j] = math.exp(-scale * (squared_norms[i] + squared_norms[j] - 2 * row[j]))
            elif degree < 0:
                row[j] = math.tanh(scale * row[j] + offset)
            else:
                row[j] = (scale * row[j] + offset) ** degree
    for start in range(0, size, _TILE_SIZE):
        for j in range(size):
            for i in range(max(start, j + 1), min(start + _TILE_SIZE, size)):
                matrix[j, i] = matrix[i, j]


@jit_kernel
def fill_submatrix(matrix: FloatArray, rows: IntArray, submatrix: FloatArray) -> None:
    """Set `submatrix` to ``matrix[np.ix_(rows, rows)]``, several times faster than NumPy."""
    for i in range(len(rows)):
        source, target = matrix[rows[i]], submatrix[i]
        for j in range(len(rows)):
            target[j] = source[np.uint64(rows[j])]


def couple_probabilities(pairwise: FloatArray, class_count: int) -> FloatArray:
    """Return class probabilities from those of each pair's first class.

    This is algorithm 2 of Wu, Lin and Weng (2004), which minimises ``p'Qp`` by coordinate descent.
    LIBSVM stops it early, so an exact solution would differ in the third digit.
    """
    if class_count == 2:
        return np.hstack([pairwise, 1 - pairwise])
    first, second = np.triu_indices(class_count, 1)
    wins = np.zeros((len(pairwise), class_count, class_count))
    wins[:, first, second], wins[:, second, first] = pairwise, 1 - pairwise
    quadratic, classes = -wins * wins.mT, np.arange(class_count)
    quadratic[:, classes, classes] = (wins * wins).sum(axis=1)
    probabilities = np.full((len(pairwise), class_count), 1 / class_count)
    for _ in range(max(100, class_count)):
        gradients = np.matvec(quadratic, probabilities)
        gaps = gradients - np.vecdot(probabilities, gradients)[:, None]
        is_active = np.abs(gaps).max(axis=1) >= 0.005 / class_count
        if not is_active.any():
            break
        for k in range(class_count):
            gradients = np.matvec(quadratic, probabilities)
            steps = (np.vecdot(probabilities, gradients) - gradients[:, k]) / quadratic[:, k, k]
            steps *= is_active
            probabilities[:, k] += steps
            probabilities /= 1 + steps[:, None]
    return probabilities
