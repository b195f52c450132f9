"""The storage of trees, their traversal, and the aggregation of their predictions."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.numerics.pointers import get_data_pointer, offset_pointer, to_pointer_tuple
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

IN_BAG = -1
"""The leaf index of a row that a tree must not predict."""

_NO_INBAG_COUNTS = np.empty((0, 0), np.int32)


class TreeArrays(NamedTuple):
    """The fields of `Trees`, in the form that kernels accept."""

    root_offsets: IntArray
    features: NDArray[np.int32]
    left_children: NDArray[np.int32]
    values: FloatArray
    missing_goes_right: NDArray[np.uint8]
    class_fractions: FloatArray


@dataclass(frozen=True, eq=False)
class Trees:
    """A batch of trees, each in breadth-first order.

    Attributes:
        root_offsets: The index of each root, followed by the node count.
        features: The split feature; its bitwise complement for a split by subsets of levels.
        left_children: Indexed within the batch; 0 for a leaf. The right child follows the left.
        values: A threshold, a bitmask of the levels that go right, or a leaf's prediction. With
            k classes, that is a class code, or k plus a row index of `class_fractions`.
        class_fractions: The class distribution of each impure leaf of a probability forest.
    """

    root_offsets: IntArray
    features: NDArray[np.int32]
    left_children: NDArray[np.int32]
    values: FloatArray
    missing_goes_right: NDArray[np.uint8]
    class_fractions: FloatArray

    def __len__(self) -> int:
        return len(self.root_offsets) - 1

    def get_arrays(self) -> TreeArrays:
        return TreeArrays(*(getattr(self, name) for name in TreeArrays._fields))

    def list_split_features(self) -> NDArray[np.int32]:
        features = self.features[self.left_children > 0]
        return np.maximum(features, ~features)

    def find_leaves(
        self, x: FloatArray, inbag_counts: NDArray[np.int32] = _NO_INBAG_COUNTS
    ) -> NDArray[np.int32]:
        """Return the leaf of each tree and row, or `IN_BAG` where `inbag_counts` is positive."""
        leaves = np.empty((len(self), len(x)), np.int32)
        _fill_leaves(self.get_arrays(), x, inbag_counts, leaves)
        return leaves


class PredictionTotals:
    """Sums of tree predictions by row and class; regression has one column.

    Attributes:
        tree_counts: Per row, the number of trees that predicted it.
        first_votes: By row and class, the value of `tree_counts` at the first vote.
    """

    def __init__(self, row_count: int, class_count: int) -> None:
        self.sums = np.zeros((row_count, max(class_count, 1)))
        self.tree_counts = np.zeros(row_count, np.int64)
        self.first_votes = np.zeros((row_count, class_count), np.int32)

    def add_batch(self, trees: Trees, leaves: NDArray[np.int32]) -> None:
        """Add the predictions at `leaves`. Batches must come in order, as sums are sequential."""
        _add_predictions(trees.get_arrays(), leaves, self.sums, self.tree_counts, self.first_votes)

    def compute_means(self) -> FloatArray:
        with np.errstate(invalid="ignore"):
            return self.sums / self.tree_counts[:, None]


@jit_inline
def is_right_of_split(value: float, split_value: float, is_subset: bool, if_missing: bool) -> bool:
    """Return whether `value` goes right. As in R, a subset split reads NaN as the first level."""
    if is_subset:
        bit = int(value) - 1 if value >= 1 else 0
        return bit < 63 and (int(split_value) >> bit) & 1 == 1
    return (value > split_value) | (math.isnan(value) & if_missing)


@jit_kernel
def _fill_leaves(
    arrays: TreeArrays, x: FloatArray, inbag_counts: NDArray[np.int32], leaves: NDArray[np.int32]
) -> None:
    trees = to_pointer_tuple(arrays)
    for tree in range(len(leaves)):
        for i in range(len(x)):
            if len(inbag_counts) and inbag_counts[tree, i]:
                leaves[tree, i] = IN_BAG
                continue
            row = offset_pointer(get_data_pointer(x), i * x.shape[1])
            node = trees.root_offsets[tree]
            while trees.left_children[node]:
                feature = trees.features[node]
                node = trees.left_children[node] + is_right_of_split(
                    row[max(feature, ~feature)],
                    trees.values[node],
                    feature < 0,
                    trees.missing_goes_right[node] != 0,
                )
            leaves[tree, i] = node


@jit_kernel
def _add_predictions(
    trees: TreeArrays,
    leaves: NDArray[np.int32],
    sums: FloatArray,
    tree_counts: IntArray,
    first_votes: NDArray[np.int32],
) -> None:
    class_count = first_votes.shape[1]
    for tree in range(len(leaves)):
        for row in range(len(sums)):
            if leaves[tree, row] == IN_BAG:
                continue
            value = trees.values[leaves[tree, row]]
            if not class_count:
                sums[row, 0] += value
            elif value < class_count:
                if not sums[row, int(value)]:
                    first_votes[row, int(value)] = tree_counts[row]
                sums[row, int(value)] += 1
            else:
                for label in range(class_count):
                    sums[row, label] += trees.class_fractions[int(value) - class_count, label]
            tree_counts[row] += 1
