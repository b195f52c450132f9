"""A fitted tree: traversal, the complexity table, and cost-complexity pruning."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from caretpy.numerics.cart.layout import LEFT, NEITHER, RIGHT, Records, Sides
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel


@dataclass(frozen=True, eq=False)
class Tree:
    """A fitted tree, as arrays of `layout.NODE` and `layout.SPLIT` records.

    Attributes:
        counts: The weight by (node, class). It has no columns for regression.
        sides: The side by (split, factor level).
        prior: The prior probability of each class.
        probability_scales: Per class, the factor from `counts` to unnormalised probabilities.
        alpha: The minimum risk reduction per split during growth.
    """

    nodes: Records
    counts: FloatArray
    splits: Records
    sides: Sides
    prior: FloatArray
    probability_scales: FloatArray
    alpha: float
    usesurrogate: int

    def find_terminal_nodes(self, x: FloatArray, cp: float = -math.inf) -> IntArray:
        """Return the index of each row's terminal node in the tree pruned at `cp`."""
        if not self.has_valid_indices(x.shape[1]):
            raise ValueError(f"The tree has indices out of range for {x.shape[1]} predictors.")
        node_indices, rows = np.empty(len(x), np.int64), np.require(x, np.float64, ["C", "W"])
        is_split = self.get_split_mask(cp)
        _traverse_tree(
            rows, self.nodes, is_split, self.splits, self.sides, self.usesurrogate, node_indices
        )
        return node_indices

    def predict(self, x: FloatArray, cp: float = -math.inf) -> FloatArray:
        """Return each row's mean, or the code of its class."""
        return self.nodes["value"][self.find_terminal_nodes(x, cp)]

    def has_valid_indices(self, n_columns: int) -> bool:
        """Return whether every index is in range; a deserialised tree may be corrupt."""
        return len(self.sides) == len(self.splits) and _are_indices_valid(
            self.nodes, self.splits, n_columns
        )

    @cached_property
    def probabilities(self) -> FloatArray:
        """The class probabilities by (node, class)."""
        weighted_counts = self.counts * self.probability_scales
        with np.errstate(invalid="ignore"):
            return weighted_counts / compute_sum(weighted_counts.T)[:, None]

    @property
    def risk_scale(self) -> float:
        """The factor that makes a risk relative to the root's."""
        return 1 / (float(self.nodes["risk"][0]) or 1)

    @property
    def is_split(self) -> BoolArray:
        return self.nodes["right"] > 0

    def get_split_mask(self, cp: float) -> BoolArray:
        """Return a mask of the nodes that remain split after pruning at `cp`."""
        if cp == -math.inf:
            return self.is_split
        return self.is_split & (self.nodes["complexity"] * self.risk_scale > cp)

    @cached_property
    def cp_table(self) -> FloatArray:
        """One row per subtree in the pruning sequence: cp, split count and relative risk."""
        risk, complexity = self.nodes["risk"], self.nodes["complexity"]
        parents = np.flatnonzero(self.is_split)
        if not len(parents):
            return np.array([[complexity[0] * self.risk_scale, 0, 1]])
        thresholds, threshold_indices = np.unique(complexity[parents], return_inverse=True)
        risk_reductions = risk[parents] - risk[parents + 1] - risk[self.nodes["right"][parents]]
        risks = np.cumsum(
            [risk[~self.is_split].sum(), *np.bincount(threshold_indices, risk_reductions)]
        )
        split_counts = len(parents) - np.cumsum([0, *np.bincount(threshold_indices)])
        cps = np.append(self.alpha, thresholds)
        return np.column_stack([cps * self.risk_scale, split_counts, risks * self.risk_scale])[::-1]

    def locate_splits(self) -> tuple[IntArray, IntArray]:
        """Return each split's node index, and its offset among that node's splits."""
        split_counts = self.is_split + self.nodes["ncompete"] + self.nodes["nsurrogate"]
        node_indices = np.repeat(np.arange(len(split_counts)), split_counts)
        return node_indices, np.arange(len(node_indices)) - self.nodes["primary_split"][
            node_indices
        ]

    def prune(self, cp: float) -> Tree:
        """Return the tree without the splits whose complexity is `cp` or less."""
        is_split = self.get_split_mask(cp)
        is_retained = np.arange(len(self.nodes)) == 0
        is_retained[np.flatnonzero(is_split) + 1] = is_retained[self.nodes["right"][is_split]] = (
            True
        )
        nodes, splits = self.nodes.copy(), is_split[self.locate_splits()[0]]
        nodes["right"] = (np.cumsum(is_retained) - 1)[nodes["right"]]
        nodes["primary_split"] = np.append(0, np.cumsum(splits))[nodes["primary_split"]]
        for field in ("right", "ncompete", "nsurrogate"):
            nodes[field] *= is_split
        return replace(
            self,
            nodes=nodes[is_retained],
            counts=self.counts[is_retained],
            splits=self.splits[splits],
            sides=self.sides[splits],
        )


@jit_internal
def get_split_side(value: float, splits: Records, sides: Sides, split: int) -> int:
    """Return the side of `value` under `split`; NEITHER if it is missing or an unseen level."""
    below_side = splits[split].below_side
    if below_side == NEITHER:
        return sides[split, int(value)] if 0 <= value < sides.shape[1] else NEITHER
    return below_side * ((value < splits[split].threshold) - (value >= splits[split].threshold))


@jit_kernel
def _traverse_tree(
    x: FloatArray,
    nodes: Records,
    is_split: BoolArray,
    splits: Records,
    sides: Sides,
    usesurrogate: int,
    node_indices: IntArray,
) -> None:
    for row in range(len(x)):
        node_index = 0
        while is_split[node_index]:
            node = nodes[node_index]
            side = get_split_side(
                x[row, splits[node.primary_split].column], splits, sides, node.primary_split
            )
            if side == NEITHER and usesurrogate:
                first = node.primary_split + 1 + node.ncompete
                for split in range(first, first + node.nsurrogate):
                    if side == NEITHER:
                        side = get_split_side(x[row, splits[split].column], splits, sides, split)
                size_difference = nodes[node_index + 1].n - nodes[node.right].n
                if side == NEITHER and usesurrogate == 2 and size_difference:
                    side = LEFT if size_difference > 0 else RIGHT
            if side == NEITHER:
                break
            node_index = node_index + 1 if side == LEFT else node.right
        node_indices[row] = node_index


@jit_kernel
def _are_indices_valid(nodes: Records, splits: Records, n_columns: int) -> bool:
    is_valid = len(nodes) > 0
    for i in range(len(nodes)):
        node = nodes[i]
        if node.right > 0:
            is_valid &= i + 1 < node.right < len(nodes)
            is_valid &= min(node.primary_split, node.ncompete, node.nsurrogate) >= 0
            is_valid &= max(node.primary_split, node.ncompete, node.nsurrogate) < len(splits)
            is_valid &= node.primary_split + node.ncompete + node.nsurrogate < len(splits)
    for i in range(len(splits)):
        is_valid &= 0 <= splits[i].column < n_columns
    return is_valid
