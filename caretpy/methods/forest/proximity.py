"""Proximities: the fraction of trees in which two training rows share a leaf."""

import numpy as np

from caretpy.methods.forest.kernels.builder import BatchResult
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.cancellation import raise_if_cancelled


class ProximityAccumulator:
    """Counts over all trees or, if `out_of_bag`, over those for which both rows are out of bag."""

    def __init__(self, x: FloatArray, out_of_bag: bool) -> None:
        self.x, self.out_of_bag = x, out_of_bag
        self.same_leaf_counts, self.tree_counts = np.zeros((2, len(x), len(x)), np.int32)

    def add(self, batch: BatchResult) -> None:
        for leaves, inbag_counts in zip(
            batch.trees.find_leaves(self.x), batch.inbag_counts, strict=True
        ):
            raise_if_cancelled()
            is_counted = (inbag_counts == 0) | (not self.out_of_bag)
            self.same_leaf_counts[is_counted] += (leaves[is_counted, None] == leaves) & is_counted
            self.tree_counts[is_counted] += is_counted

    def compute_fractions(self) -> FloatArray:
        fractions = self.same_leaf_counts / np.maximum(self.tree_counts, 1)
        np.fill_diagonal(fractions, 1.0)
        return fractions
