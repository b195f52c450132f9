"""R's orthogonal polynomials, for ``poly`` and ``contr.poly``.

The steps are those of R's QR decomposition, through the same BLAS routines, because a tree can
split on a difference in the last bit.
"""

from dataclasses import dataclass

import numpy as np

from caretpy.rcompat.sums import compute_mean, compute_sum
from caretpy.runtime.arrays import FloatArray

_RANK_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Polynomials:
    """The ``coefs`` of R's ``poly``, which define the polynomials by a three-term recurrence."""

    alpha: tuple[float, ...]
    norm2: tuple[float, ...]

    def evaluate(self, x: FloatArray) -> FloatArray:
        """Return a column for each degree from 1 up."""
        alpha, norm2 = self.alpha, self.norm2
        columns = [np.ones(len(x)), x - alpha[0]]
        for i in range(1, len(alpha)):
            columns.append((x - alpha[i]) * columns[i] - norm2[i + 1] / norm2[i] * columns[i - 1])
        return np.column_stack(columns[1:]) / np.sqrt(norm2[2:])


def compute_power(base: FloatArray | float, exponent: FloatArray | float) -> FloatArray:
    """R's ``^``, which squares by multiplying and otherwise calls the C library's ``pow``."""
    return np.where(np.equal(exponent, 2), np.square(base), np.float_power(base, exponent))


def fit_orthogonal_polynomials(x: FloatArray, degree: int) -> tuple[FloatArray, Polynomials]:
    """Return the orthonormal polynomials in `x` of degrees 1 to `degree`, and their recurrence."""
    center = compute_mean(x)
    centered = (x - center)[:, None]
    columns = _orthogonalize_columns(compute_power(centered, np.arange(degree + 1.0)))
    squares = columns * columns
    norm2 = compute_sum(squares)
    alpha = compute_sum(centered * squares) / norm2 + center
    recurrence = Polynomials(tuple(alpha[:-1].tolist()), (1.0, *norm2.tolist()))
    return (columns / np.sqrt(norm2))[:, 1:], recurrence


def _orthogonalize_columns(matrix: FloatArray) -> FloatArray:
    """Return Q times the diagonal of R, by Householder reflections.

    A column that is almost spanned by those before it, as powers above 20 or so are, moves to the
    end, and Q is built without it.
    """
    from scipy.linalg.blas import daxpy, ddot, dnrm2

    def reflect(columns: FloatArray, reflector: FloatArray) -> None:
        for column in columns[:, -len(reflector) :]:
            column[:] = daxpy(reflector, column, a=-ddot(reflector, column) / reflector[0])

    columns, rank, reflectors = matrix.T.copy(), matrix.shape[1], []
    result = np.zeros_like(columns)
    norms = np.array([[dnrm2(column)] * 2 for column in columns])  # residual and initial norms
    for j in range(len(columns)):
        while j < rank and norms[j, 0] < _RANK_TOLERANCE * norms[j, 1]:
            columns[j:], norms[j:] = np.roll(columns[j:], -1, 0), np.roll(norms[j:], -1, 0)
            rank -= 1
        subcolumn = columns[j, j:]
        if len(subcolumn) == 1:
            result[j, j] = subcolumn[0]
            break
        length = np.copysign(dnrm2(subcolumn), subcolumn[0] or 1.0)
        reflectors.append(subcolumn * (1 / length))
        reflectors[-1][0] += 1
        reflect(columns[j + 1 :], reflectors[-1])
        result[j, j] = -length
        for column, norm in zip(columns[j + 1 :], norms[j + 1 :], strict=True):
            residual_fraction = 1 - np.square(
                column[j] / norm[0]
            )  # R recomputes the norm only if this is tiny
            norm[0] = (
                norm[0] * np.sqrt(residual_fraction)
                if residual_fraction >= 1e-6
                else dnrm2(column[j + 1 :])
            )
    for reflector in reversed(reflectors[:rank]):
        reflect(result, reflector)
    return result.T
