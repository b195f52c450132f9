"""The singular value decomposition, without its left vectors."""

import numpy as np

from caretpy.runtime.arrays import FloatArray


def compute_right_singular_vectors(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the singular values, and the right singular vectors as rows, with R's signs.

    LAPACK first reduces a tall matrix to a triangular one, whose SVD determines the signs. Doing
    that step here avoids forming the left vectors.
    """
    if len(values) >= 11 * values.shape[1] // 6:
        values = np.linalg.qr(values, mode="r")
    return np.linalg.svd(values, full_matrices=False)[1:]
