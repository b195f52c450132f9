"""Fitted trees and their predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.traversal import (
    BUFFER_SIZE_PER_ROW,
    accumulate_predictions,
    write_leaf_indices,
)
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

_ROWS_PER_CHUNK = 4096  # amortises loading a tree into the CPU cache
_LEAVES_PER_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Trees:
    """Consecutive trees in the layout of `TreeBatch`. A forest is a sequence of these."""

    root_offsets: IntArray
    node_links: NDArray[np.int32]
    node_values: FloatArray
    node_means: FloatArray

    def __len__(self) -> int:
        return len(self.root_offsets) - 1

    def get_node_slice(self, tree: int) -> slice:
        return slice(self.root_offsets[tree], self.root_offsets[tree + 1])

    def find_leaves(
        self, x: FloatArray, first_tree: int = 0, tree_count: int | None = None
    ) -> IntArray:
        """Return leaf indices by tree and row, for `tree_count` trees from `first_tree` on."""
        stop = None if tree_count is None else first_tree + tree_count + 1
        root_offsets = self.root_offsets[first_tree:stop]
        leaves = np.empty((len(root_offsets) - 1, len(x)), np.int64)
        buffer = np.empty(BUFFER_SIZE_PER_ROW * (len(x) + 1), np.int64)
        write_leaf_indices(root_offsets, self.node_links, self.node_values, x, buffer, leaves)
        return leaves


def get_split_features(node_links: NDArray[np.int32]) -> IntArray:
    """Return the feature index of each internal node in `node_links`."""
    features = node_links[node_links[:, 1] > 0, 0].astype(np.int64)
    return np.where(features < 0, ~features, features)


def sum_tree_predictions(forest: Sequence[Trees], x: FloatArray, class_count: int) -> FloatArray:
    """Return votes by row and class or, if `class_count` is 0, one column of summed predictions."""
    totals = np.zeros((len(x), max(class_count, 1)))
    trees_per_chunk = _LEAVES_PER_CHUNK // min(max(len(x), 1), _ROWS_PER_CHUNK)
    for start in range(0, len(x), _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        rows = np.require(x[chunk], np.float64, ["C", "W"])
        for trees in forest:
            raise_if_cancelled()
            for first_tree in range(0, len(trees), trees_per_chunk):
                leaves = trees.find_leaves(rows, first_tree, trees_per_chunk)
                accumulate_predictions(
                    trees.root_offsets[first_tree:],
                    leaves,
                    trees.node_values,
                    class_count > 0,
                    totals[chunk],
                )
    return totals
