"""R's rank-revealing QR decomposition with limited pivoting, used by ``qr``, ``lm`` and ``glm``.

Columns are processed from left to right. One is aliased (dropped) if its residual norm is below
`tolerance` times its original norm. LAPACK pivots by norm instead, and so retains different
columns. Matrices are passed transposed.
"""

import math
from dataclasses import dataclass

import numpy as np

from caretpy.numerics.linalg.blas import add_multiple, dot
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

_BATCH_WORK = 2 * 10**8


@dataclass(frozen=True, eq=False)
class QR:
    """A Householder QR decomposition. `pivots` indexes the non-aliased columns, ascending.

    Row k of `packed` holds column k of R above the `diagonal`, followed by the k-th reflector.
    """

    pivots: IntArray
    packed: FloatArray
    diagonal: FloatArray

    @property
    def r_factor(self) -> FloatArray:
        return np.triu(self.packed[:, : len(self.pivots)].T, 1) + np.diag(self.diagonal)

    def solve(self, y: FloatArray) -> FloatArray:
        """Return the least-squares coefficients of `y` on the non-aliased columns."""
        return solve_packed(self.packed, self.diagonal, np.array(y, np.float64))

    def apply_q_transpose(self, y: FloatArray) -> FloatArray:
        """Return Q'y, as R's ``qr.qty`` does."""
        rotated = np.array(y, np.float64)
        for k in range(min(len(self.pivots), len(y) - 1)):
            _apply_reflector(self.packed[k, k:], rotated[k:])
        return rotated


def compute_pivoted_qr(columns: FloatArray, tolerance: float = 1e-7) -> QR:
    """Decompose the matrix whose columns are the rows of `columns`.

    >>> x = np.array([[1.0, 2.0, 1.0], [2.0, 4.0, 0.0], [3.0, 6.0, 1.0]])
    >>> qr = compute_pivoted_qr(x.T)
    >>> qr.pivots, qr.solve(x[:, 1]).round(9) + 0
    (array([0, 2]), array([2., 0.]))
    """
    packed = np.array(columns, np.float64, order="C")
    p, n = packed.shape
    pivots, diagonal, rank = np.empty(p, np.int64), np.empty(p), 0
    batch_size = max(_BATCH_WORK // max(n * min(n, p), 1), 1)
    for start in range(0, p, batch_size):
        raise_if_cancelled()
        rank = factorize_columns(
            packed, start, min(start + batch_size, p), tolerance, pivots, diagonal, rank
        )
    return QR(pivots[:rank], packed[:rank], diagonal[:rank])


@jit_kernel
def factorize_columns(
    packed: FloatArray,
    start: int,
    stop: int,
    tolerance: float,
    pivots: IntArray,
    diagonal: FloatArray,
    rank: int,
) -> int:
    """Store each independent column's reflector in row `rank` of `packed`; return the new rank.

    The BLAS routines are the same as R's, because their last bits determine the result for
    separated classes and nearly aliased columns.
    """
    n = packed.shape[1]
    for j in range(start, stop):
        if rank == n:
            break
        column = packed[j]
        original_norm = residual_norm = np.linalg.norm(column)
        for k in range(rank):
            _apply_reflector(packed[k, k:], column[k:])
            if residual_norm != 0:
                ratio = column[k] / residual_norm
                remaining_fraction = 1 - ratio * ratio
                residual_norm = (
                    residual_norm * math.sqrt(remaining_fraction)
                    if remaining_fraction >= 1e-6
                    else np.linalg.norm(column[k + 1 :])
                )
        if original_norm == 0 or residual_norm < tolerance * original_norm:
            continue
        signed_norm = math.copysign(np.linalg.norm(column[rank:]), column[rank] + 0.0)
        pivots[rank], diagonal[rank] = j, -signed_norm if rank < n - 1 else signed_norm
        scale = 1 / signed_norm
        for i in range(n):
            packed[rank, i] = column[i] * scale if i >= rank else column[i]
        packed[rank, rank] += 1
        rank += 1
    return rank


@jit_kernel
def _apply_reflector(reflector: FloatArray, target: FloatArray) -> None:
    add_multiple(-dot(reflector, target) / reflector[0], reflector, target)


@jit_kernel
def solve_packed(packed: FloatArray, diagonal: FloatArray, y: FloatArray) -> FloatArray:
    rank = len(diagonal)
    for k in range(min(rank, len(y) - 1)):
        _apply_reflector(packed[k, k:], y[k:])
    for k in range(rank - 1, -1, -1):
        y[k] /= diagonal[k]
        add_multiple(-y[k], packed[k, :k], y)
    return y[:rank]
