"""The arrays that the kernels share.

Precision: C50 stores values and row weights in single precision, and adds weights in double
precision. Such sums are exact, so the kernels may visit rows in any order. Every other rounding is
part of the result: variables are doubles, and `to_single` marks each point where C50 rounds.

Factors: code 1 is the level "N/A", which every factor has, and the declared levels start at 2. A
missing value is NaN in every column.

Flags that kernels read through pointers are integers, as numba cannot load a boolean that way.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

NOT_APPLICABLE = 1
NO_BRANCH = -1
MIN_BRANCH_WEIGHT = 0.05
"""A branch with less weight is an empty leaf."""
EPSILON = 1e-4
WORD_BITS = 64

# The kinds of node, numbered as in R's model text. A threshold has the children N/A, <= and >.
LEAF, MULTIWAY, THRESHOLD, SUBSET = range(4)


def _build_record(integers: str, singles: str = "", doubles: str = "") -> np.dtype[np.void]:
    names_by_type = {np.int64: integers, np.float64: doubles, np.float32: singles}
    fields = [(name, dtype) for dtype, names in names_by_type.items() for name in names.split()]
    return np.dtype(fields)


NODE = _build_record(
    "kind feature parent first_child child_count label", "weight errors cut lower middle upper"
)
"""A node. Its children are contiguous. `lower`, `middle` and `upper` describe a soft threshold."""

VISIT = _build_record(
    "parent start stop known_row_count missing_row_count next_branch cursor has_unit_weights "
    "children_have_unit_weights mode raised_child",
    doubles="weight share routed_weight leaf_estimate subtree_estimate small_branch_weight",
)
"""A node's state during a depth-first traversal. Its rows are ``rows[start:stop]``."""

AT_MOST, ABOVE, IN_LEVELS = range(3)
CONDITION = _build_record("feature relation", doubles="cut")
RULE = _build_record("label vote", "cover correct prior")


class Table(NamedTuple):
    """The training data, with a row of each matrix for each feature.

    A cell is a distinct (value, class) pair. A numeric feature's cells are numbered in ascending
    order, NaN last. A factor's cell is ``code * class_count + class``, with code 0 if missing.
    """

    values: Array  # padded with NaN to `stride`, a multiple of `WORD_BITS`
    classes: Array
    cells: Array
    cell_values: Array
    cell_classes: Array
    cell_counts: Array
    max_codes: Array  # 0 for a numeric feature
    is_ordered: Array
    has_not_applicable: Array
    has_missing: Array  # as `has_not_applicable`, also if only rows outside the sample have one
    row_count: int
    stride: int
    class_count: int
    code_count: int  # the length of a row that is indexed by factor code


class TreeSettings(NamedTuple):
    """The options of one tree."""

    features: Array  # those that may be split on
    feature_count: int
    min_weight: float
    groups_levels: bool
    mean_gain_factor: float
    description_factor: float
    leaves_per_weight: float  # 0 for no limit
    confidence: float
    squared_deviate: float
    class_multipliers: Array
    has_multipliers: bool
    partition_counts: Array  # Stirling numbers of the second kind


class TreeBuffers(NamedTuple):
    """The tree under construction, apart from its records, and the rows that are routed."""

    rows: Array
    weights: Array
    class_weights: Array
    branches: Array  # for each node, the branch of each factor code
    small_branch_weights: Array
    counters: Array
    row_buffer: Array
    row_buckets: Array
    bucket_sizes: Array
    bucket_weights: Array
    bucket_unscaled_weights: Array


NODE_COUNT, HAS_OVERFLOWED, HAS_UNIT_WEIGHTS = range(3)  # the indices of `counters`


class SplitBuffers(NamedTuple):
    """One node's class weights, and the best split of each feature."""

    row_weights: Array  # parallel to `TreeBuffers.rows`
    class_totals: Array
    gains: Array
    split_entropies: Array
    cuts: Array
    branch_counts: Array
    branches: Array


class ThresholdBuffers(NamedTuple):
    """Scratch arrays for a numeric feature. An entry is a cell that occurs in the node."""

    cell_weights: Array  # zero between searches, as are both bitmaps
    cell_bitmap: Array
    word_bitmap: Array
    entry_cells: Array
    entry_values: Array
    entry_classes: Array
    entry_weights: Array
    cumulative_weights: Array
    terms: Array
    scores: Array
    known: Array
    below: Array
    above: Array


class FactorBuffers(NamedTuple):
    """Scratch arrays for a factor. A group is a set of levels, stored under its first code."""

    class_weights: Array
    totals: Array
    known: Array
    group_codes: Array
    group_indices: Array
    informations: Array
    pair_informations: Array
