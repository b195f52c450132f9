"""Principal component regression, returned in the same representation as PLS."""

import numpy as np

from caretpy.methods.pls.kernels.components import Components
from caretpy.methods.pls.kernels.products import Sample

_RANK_TOLERANCE = 1e-14  # relative to the largest singular value


def fit_pcr_components(sample: Sample, ncomp: int) -> Components:
    """Regress the targets on up to `ncomp` principal axes. A tall matrix is first reduced by QR."""
    x, targets = sample.x[sample.rows], sample.targets[sample.rows]
    x_means, y_means = x.mean(axis=0), targets.mean(axis=0)
    x -= x_means
    reduced = np.linalg.qr(x, mode="r") if len(x) > x.shape[1] else x
    _, singular_values, axes = np.linalg.svd(reduced, full_matrices=False)
    axes = axes[:ncomp] * (singular_values[:ncomp, None] > singular_values[0] * _RANK_TOLERANCE)
    scores = axes @ x.T
    score_squares = np.einsum("ij,ij->i", scores, scores)
    y_loadings = scores @ (targets - y_means) / np.where(score_squares, score_squares, 1.0)[:, None]
    return Components(x_means, y_means, axes, axes, axes, y_loadings, score_squares, True)
