"""Quantile regression forests, in which each leaf keeps the outcome of one random training row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.ranger.kernels.trees import Trees
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray


def draw_leaf_outcomes(
    forest: Sequence[Trees], leaves: Sequence[NDArray[np.int32]], y: FloatArray, stream: Stream
) -> tuple[FloatArray, ...]:
    """Return an outcome per node of each batch: that of its last row in a random permutation."""
    outcomes = tuple(np.full(len(trees.values), np.nan) for trees in forest)
    for batch_outcomes, batch_leaves in zip(outcomes, leaves, strict=True):
        for tree_leaves in batch_leaves:
            rows = stream.sample_int(len(y))[::-1]
            nodes, first_indices = np.unique(tree_leaves[rows], return_index=True)
            batch_outcomes[nodes] = y[rows[first_indices]]
    return outcomes
