"""Updating a QR decomposition by Givens rotations when its columns change."""

import math

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def triangularize_columns(matrix: FloatArray, columns: IntArray, min_norms: FloatArray) -> IntArray:
    """Rotate the rows of `matrix` until `columns` are upper triangular. Return those not aliased.

    As in R, a column is aliased if its residual norm is at most its element of `min_norms`. Zeros
    are skipped, so deleting or appending one column costs O(``matrix.size``).
    """
    pivots, rank = np.empty(len(columns), np.int64), 0
    for column in columns:
        residual_square = 0.0
        for i in range(rank, len(matrix)):
            residual_square += matrix[i, column] * matrix[i, column]
        if math.sqrt(residual_square) <= min_norms[column]:
            continue
        for i in range(len(matrix) - 1, rank, -1):
            upper, lower = matrix[i - 1], matrix[i]
            if lower[column] != 0:
                norm = math.hypot(upper[column], lower[column])
                cosine, sine = upper[column] / norm, lower[column] / norm
                for j in range(len(upper)):
                    first, second = upper[j], lower[j]
                    upper[j] = cosine * first + sine * second
                    lower[j] = cosine * second - sine * first
                lower[column] = 0.0
        pivots[rank] = column
        rank += 1
    return pivots[:rank]
