"""Fitting one tree: growth, pruning and simplification."""

from functools import lru_cache

import numpy as np

from caretpy.methods.c50.classifiers import Tree, compute_expected_costs, sum_in_order
from caretpy.methods.c50.kernels import layout, simplification
from caretpy.methods.c50.kernels.factors import SPARE_CODE_COUNT
from caretpy.methods.c50.kernels.layout import Array, Table, TreeSettings
from caretpy.methods.c50.kernels.pruning import GROW, PRUNE, PRUNE_AND_REGROW, transform_tree
from caretpy.methods.c50.kernels.raising import PrunedSubtrees
from caretpy.methods.c50.kernels.thresholds import TERM_BLOCK
from caretpy.methods.c50.problem import Problem
from caretpy.runtime.arrays import FloatArray, IntArray

# C50 interpolates the normal deviate of a confidence level in this table.
_LEVELS = np.array([0, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.4, 1], np.float32)
_DEVIATES = np.array([4, 3.09, 2.58, 2.33, 1.65, 1.28, 0.84, 0.25, 0], np.float32)
_MAX_LEVELS_PER_ROW = 0.3
_NO_FEATURES = np.empty(0, np.int64)


@lru_cache(maxsize=4)
def _count_partitions(size: int) -> FloatArray:
    """Return the Stirling numbers of the second kind below `size`; inf where they overflow."""
    counts = np.zeros((size, size))
    counts[0, 0] = 1
    with np.errstate(over="ignore"):
        for n in range(1, size):
            counts[n, 1:] = counts[n - 1, :-1] + np.arange(1, size) * counts[n - 1, 1:]
    return counts


def build_settings(problem: Problem, features: IntArray, row_count: int) -> TreeSettings:
    """Return the settings of a first tree on `row_count` rows that may split on `features`."""
    table, control = problem.table, problem.control
    if not control["subset"] and (table.max_codes < _MAX_LEVELS_PER_ROW * table.row_count).any():
        features = features[table.max_codes[features] < _MAX_LEVELS_PER_ROW * row_count]
    # A split needs the mean gain if classes are small, and must pay for its bits if they are large.
    blend = np.float32(min(max((row_count // table.class_count - 500) / 500, 0), 1))
    level = np.float32(control["CF"])
    upper = max(int(np.searchsorted(_LEVELS, level)), 1)
    rise = (_DEVIATES[upper] - _DEVIATES[upper - 1]) * (level - _LEVELS[upper - 1])
    deviate = _DEVIATES[upper - 1] + rise / (_LEVELS[upper] - _LEVELS[upper - 1])
    return TreeSettings(
        features=features,
        feature_count=len(features),
        min_weight=problem.min_weight,
        groups_levels=control["subset"],
        mean_gain_factor=float(1 - blend),
        description_factor=float(np.float32(0.9 * float(blend))),
        leaves_per_weight=0.0,
        confidence=float(max(level, np.float32(1e-6))),
        squared_deviate=float(deviate * deviate),
        class_multipliers=problem.class_multipliers,
        has_multipliers=problem.has_multipliers,
        partition_counts=_count_partitions(table.code_count if control["subset"] else 1),
    )


def _allocate_search_buffers(
    table: Table,
) -> tuple[layout.SplitBuffers, layout.ThresholdBuffers, layout.FactorBuffers]:
    size, class_count, code_count = table.row_count + 1, table.class_count, table.code_count
    feature_count, level_count = len(table.values), code_count + SPARE_CODE_COUNT
    splits = layout.SplitBuffers(
        row_weights=np.empty(size),
        class_totals=np.empty(class_count),
        gains=np.zeros(feature_count, np.float32),
        split_entropies=np.zeros(feature_count, np.float32),
        cuts=np.zeros(feature_count, np.float32),
        branch_counts=np.zeros(feature_count, np.int64),
        branches=np.zeros((feature_count, code_count), np.int16),
    )
    thresholds = layout.ThresholdBuffers(
        cell_weights=np.zeros(size),
        cell_bitmap=np.zeros(size // 64 + 1, np.int64),
        word_bitmap=np.zeros(size // 64**2 + 1, np.int64),
        entry_cells=np.empty(size, np.int64),
        entry_values=np.empty(size, np.float32),
        entry_classes=np.empty(size, np.int64),
        entry_weights=np.empty(size),
        cumulative_weights=np.empty(size),
        terms=np.zeros(4 * size + class_count + TERM_BLOCK, np.float32),
        scores=np.empty(size),
        known=np.empty(class_count),
        below=np.empty(class_count),
        above=np.empty(class_count),
    )
    factors = layout.FactorBuffers(
        class_weights=np.empty((level_count, class_count)),
        totals=np.empty(level_count),
        known=np.empty(class_count),
        group_codes=np.empty(code_count, np.int64),
        group_indices=np.empty(code_count, np.int64),
        informations=np.empty(code_count),
        pair_informations=np.empty((code_count, code_count)),
    )
    return splits, thresholds, factors


class TreeBuilder:
    """Fits trees to `weights`, which it modifies as C50 does, reusing its arrays."""

    def __init__(self, problem: Problem, weights: Array) -> None:
        self.problem, self.weights = problem, weights
        self._has_missing = bool(problem.table.has_missing.any())
        self._search_buffers = _allocate_search_buffers(problem.table)
        self._allocate_tree(problem.table.row_count + problem.table.code_count + 3)
        self.has_unit_weights = problem.has_unit_weights

    def _allocate_tree(self, capacity: int) -> None:
        table = self.problem.table
        bucket_count = table.code_count + 4
        self._nodes, self._visits = (
            np.zeros(capacity, layout.NODE),
            np.zeros(capacity, layout.VISIT),
        )
        self._integers, self._floats = np.empty((4, capacity), np.int64), np.empty((2, capacity))
        self._leaf_errors = np.empty(capacity, np.float32)
        self._pruned = PrunedSubtrees(
            class_weights=np.empty((capacity, table.class_count)),
            estimates=np.empty(capacity),
            is_reusable=not self._has_missing,
        )
        self._buffers = layout.TreeBuffers(
            rows=np.empty(table.row_count, np.int64),
            weights=self.weights,
            class_weights=np.empty((capacity, table.class_count), np.float32),
            branches=np.empty((capacity, table.code_count), np.int16),
            small_branch_weights=np.empty((capacity, table.class_count), np.float32),
            counters=np.zeros(3, np.int64),
            row_buffer=np.empty(table.row_count, np.int64),
            row_buckets=np.empty(table.row_count, np.int64),
            bucket_sizes=np.empty(bucket_count, np.int64),
            bucket_weights=np.empty(bucket_count),
            bucket_unscaled_weights=np.empty(bucket_count),
        )

    def _transform(self, settings: TreeSettings, rows: IntArray, mode: int) -> Tree:
        """Grow or prune. Return a view of the tree, which has unreachable nodes."""
        buffers = self._buffers
        buffers.rows[: len(rows)] = rows
        transform_tree(
            self.problem.table, settings, buffers, *self._search_buffers, self._pruned,
            self._nodes, self._visits, len(rows), mode,
        )  # fmt: skip
        count = buffers.counters[layout.NODE_COUNT]
        return Tree(self._nodes[:count], buffers.class_weights[:count], buffers.branches[:count])

    def build(
        self, settings: TreeSettings, growth_rows: IntArray, pruning_rows: IntArray, is_first: bool
    ) -> tuple[Tree, IntArray]:
        """Return a locally pruned tree and, if it `is_first`, its features before pruning."""
        initial_weights = self.weights.copy()
        while True:
            counters = self._buffers.counters
            counters[:] = 1, False, self.has_unit_weights
            self._nodes[0] = 0
            tree = self._transform(settings, growth_rows, GROW)
            features = tree.tested_features if is_first else _NO_FEATURES
            counters[layout.HAS_UNIT_WEIGHTS] = self.has_unit_weights
            tree = self._transform(settings, pruning_rows, PRUNE_AND_REGROW if is_first else PRUNE)
            if not counters[layout.HAS_OVERFLOWED]:
                break
            self.weights[:] = initial_weights
            self._allocate_tree(4 * len(self._nodes))
        self.has_unit_weights = bool(counters[layout.HAS_UNIT_WEIGHTS])
        return self._copy(tree, simplification.MERGE_NONE), features

    def _copy(self, tree: Tree, merge_rule: int) -> Tree:
        nodes = np.empty(len(tree.nodes), layout.NODE)
        class_weights, branches = np.empty_like(tree.class_weights), np.empty_like(tree.branches)
        count = simplification.copy_tree(
            tree.nodes, tree.class_weights, tree.branches, self.problem.table.is_ordered,
            merge_rule, nodes, class_weights, branches, self._integers,
        )  # fmt: skip
        return Tree(nodes[:count], class_weights[:count], branches[:count])

    def simplify(self, tree: Tree, prunes_globally: bool, merges_empty_only: bool) -> Tree:
        """Apply the costs or else global pruning, and merge equivalent leaves."""
        if self.problem.costs is None:
            self._prune_globally(tree, prunes_globally)
        else:
            _relabel_by_cost(tree, self.problem.costs, self.problem)
        if self.problem.control["subset"]:
            return self._copy(tree, simplification.MERGE_SUBSETS)
        return self._copy(
            tree, simplification.MERGE_EMPTY if merges_empty_only else simplification.MERGE_MULTIWAY
        )

    def _prune_globally(self, tree: Tree, is_enabled: bool) -> None:
        problem, base_errors = self.problem, np.nan if is_enabled else 0.0
        may_split_rows = is_enabled and self._has_missing
        if may_split_rows and problem.table.has_missing[tree.tested_features].any():
            is_wrong = tree.classify(problem.rows).labels != problem.table.classes
            base_errors = self.weights[is_wrong].sum(dtype=float)
        simplification.prune_globally(
            tree.nodes, tree.class_weights, base_errors, problem.table.row_count, self._integers,
            self._floats, self._leaf_errors,
        )  # fmt: skip


def _relabel_by_cost(tree: Tree, costs: Array, problem: Problem) -> None:
    """Remove the class multipliers, and give each node the class with the lowest expected cost."""
    nodes, is_filled = tree.nodes, tree.nodes["weight"] >= layout.MIN_BRANCH_WEIGHT
    if problem.has_multipliers:
        tree.class_weights[is_filled] /= problem.class_multipliers
        nodes["weight"][is_filled] = sum_in_order(tree.class_weights[is_filled])
    nodes["label"][is_filled] = compute_expected_costs(tree.class_weights[is_filled], costs).argmin(
        1
    )
    nodes["errors"] = tree.leaf_errors
