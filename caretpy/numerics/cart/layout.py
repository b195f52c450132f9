"""Data structures shared by the CART kernels.

Each column is presorted into an array of *entries*, one ``int64`` per sampled row::

    [ rank of the value, or level code : 32 bits | missing flag : 1 bit | row : 31 bits ]

A node owns the same segment of every column's entries, and a split partitions it stably.

Nodes are stored in preorder, so a left child directly follows its parent. A node's splits are
contiguous: the primary split, its competitors, then its surrogates.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray

Records = NDArray[Any]
Sides = NDArray[np.int8]

RANK_SHIFT = 32
MISSING_BIT = 1 << 31
ROW_MASK = MISSING_BIT - 1

LEFT, NEITHER, RIGHT = -1, 0, 1
MAX_DEPTH = 30

NODE = np.dtype(
    [
        ("number", np.int64),  # the root is 1, and the children of k are 2k and 2k + 1
        ("n", np.int64),
        ("right", np.int64),  # index of the right child; 0 in a leaf
        ("primary_split", np.int64),  # index of the primary split
        ("ncompete", np.int64),
        ("nsurrogate", np.int64),
        ("weight", np.float64),
        ("risk", np.float64),
        ("value", np.float64),  # the mean, or the code of the class
        ("complexity", np.float64),  # mean risk reduction per split of the subtree
    ]
)

SPLIT = np.dtype(
    [
        ("column", np.int64),
        ("count", np.int64),  # rows evaluated; for a surrogate, rows that it assigned to a child
        ("below_side", np.int64),  # side of the lower values; NEITHER for an unordered factor
        ("threshold", np.float64),
        ("improve", np.float64),  # for a surrogate, its agreement with the primary split
        ("adj", np.float64),  # the agreement, adjusted for that of the majority rule
    ]
)


class TreeParameters(NamedTuple):
    """The parameters of ``rpart.control``, and the split criterion.

    `n_classes` is 0 for regression. `max_subset_count` bounds the number of level subsets evaluated
    per node.
    """

    minsplit: int
    minbucket: int
    cp: float
    maxcompete: int
    maxsurrogate: int
    usesurrogate: int
    surrogatestyle: int
    maxdepth: int
    n_classes: int
    information: bool
    max_subset_count: int


class TrainingData(NamedTuple):
    """The training data of one tree.

    Attributes:
        x, y, w: Per row of the table: predictors, outcome (a class code as a float) and weight.
        classes: Per row, the integer class code.
        impurity_weights: Per row, `w` times the `altered_prior_weights` of its class.
        sorted_entries: Per column, the entries of the sampled rows.
        n_levels: Per column, the level count of an unordered factor, otherwise 0.
        value_offsets: Per column, R's value minus ours: 1 for factor codes, otherwise 0.
        has_excluded_rows: Per column, whether any row has a missing value or zero weight.
        requires_surrogates: Per column, whether a split on it always gets surrogates.
        loss: The loss matrix, indexed by true and predicted class.
        risk_class_weights: Per class, the multiplier of row weights in the risk.
        altered_prior_weights: Per class, the multiplier of row weights in the impurity.
    """

    x: FloatArray
    y: FloatArray
    w: FloatArray
    classes: IntArray
    impurity_weights: FloatArray
    sorted_entries: IntArray
    n_levels: IntArray
    value_offsets: FloatArray
    has_excluded_rows: BoolArray
    requires_surrogates: BoolArray
    loss: FloatArray
    risk_class_weights: FloatArray
    altered_prior_weights: FloatArray


class ScratchBuffers(NamedTuple):
    """Scratch buffers, allocated once per tree.

    Attributes:
        candidate_splits, candidate_sides: Per column, its best split of the current node.
        split_scores: Per column, the improvement of that split, or an upper bound on it.
        entry_buffer: Capacity for the entries of one column.
        row_sides: Per row, the child that it is assigned to.
        left_right_weights: Per row, the weight that it adds to the left and the right child.
        present_classes: The classes with positive weight in the node, ascending.
        left, right: Per class, the weight on each side of a split.
        level_stats: Per factor level, sums whose layout depends on the search.
        level_order, level_sides: The levels in search order, and the current side of each.
        stale_values: See `criteria.emulate_read_past_end`.
    """

    candidate_splits: Records
    candidate_sides: Sides
    split_scores: FloatArray
    entry_buffer: IntArray
    row_sides: Sides
    left_right_weights: FloatArray
    present_classes: IntArray
    left: FloatArray
    right: FloatArray
    level_stats: FloatArray
    level_order: IntArray
    level_sides: Sides
    stale_values: FloatArray
