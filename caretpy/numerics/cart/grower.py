"""Growing multiple trees on samples of the rows of one table."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from caretpy.numerics.cart.growth import GROWTH_STATE, STACK_FRAME, cap_complexities, resume_growth
from caretpy.numerics.cart.layout import (
    MAX_DEPTH,
    NODE,
    ROW_MASK,
    SPLIT,
    ScratchBuffers,
    TrainingData,
    TreeParameters,
)
from caretpy.numerics.cart.sorting import encode_entries, sort_entries
from caretpy.numerics.cart.tree import Tree
from caretpy.rcompat.extended import add_extended, to_double
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.jit import jit_kernel

_SORT_BATCH_SIZE = 1 << 22  # entries


@dataclass(frozen=True)
class Control:
    """R's ``rpart.control``."""

    minsplit: int = 20
    minbucket: int = 7
    cp: float = 0.01
    maxcompete: int = 4
    maxsurrogate: int = 5
    usesurrogate: int = 2
    surrogatestyle: int = 0
    maxdepth: int = MAX_DEPTH
    xval: int = 10

    def consume_xval_draws(self, n: int, stream: Stream) -> None:
        """Advance `stream` as rpart's internal cross-validation does; caret ignores its result."""
        if self.xval:
            stream.sample_int(n)


@dataclass(frozen=True, eq=False)
class SplitCriterion:
    """rpart's ``parms``. `prior` defaults to the class proportions, and `loss` to 0-1 loss."""

    prior: FloatArray | None = None
    loss: FloatArray | None = None
    information: bool = False


class Grower:
    """A rank-encoded table, with the buffers for growing trees on it. Not thread-safe.

    Args:
        x: The predictors, shape (row_count, column_count), with NaN for a missing value.
        factors: The levels of each column of `x` that holds 0-based level codes.
        y: The class codes, or the numeric outcome if `n_classes` is 0.
        n_classes: The number of outcome levels, including any that are absent from `y`.
        tie_group: Rows with equal values must have the same outcome, and the same weight in
            every tree.
    """

    def __init__(
        self,
        x: FloatArray,
        factors: Mapping[int, Levels],
        y: FloatArray | IntArray,
        n_classes: int,
        tie_group: FloatArray | IntArray,
    ) -> None:
        p = x.shape[1]
        self._x, self._y = np.require(x, np.float64, ["C", "W"]), y.astype(float)
        self._n_classes = n_classes
        self._classes = np.array(y if n_classes else [], np.int64)
        self._n_levels, self._is_ordered = np.zeros(p, np.int64), np.zeros(p, bool)
        self._value_offsets = np.zeros(p)
        for column, levels in factors.items():
            self._value_offsets[column] = 1
            self._is_ordered[column] = levels.ordered
            self._n_levels[column] = 0 if levels.ordered else len(levels)
        # R sorts NA as 0, and counts levels from 1.
        missing_sort_values = np.where(self._is_ordered, -1.0, 0.0)
        self._entries, self._tie_order_matters = encode_entries(
            self._x, self._n_levels, missing_sort_values, tie_group.astype(float)
        )
        missing = np.isnan(self._x)
        self.has_missing_values: BoolArray = missing.any(axis=0)
        self.has_observed_value: BoolArray = ~missing.all(axis=1)
        self._nodes, self._splits = np.zeros(64, NODE), np.zeros(256, SPLIT)
        self._sides = np.zeros((256, self._n_levels.max()), np.int8)

    def grow_tree(
        self,
        rows: IntArray,
        weights: FloatArray | None,
        control: Control,
        criterion: SplitCriterion,
        complete: bool,
    ) -> Tree:
        """Grow a tree on `rows`, which may repeat. `weights` is indexed by row of the table.

        Unless `complete`, the tree has no competitor splits, and has surrogates only for columns
        with missing training values and for unseen levels. Its predictions are unchanged on data
        whose missing values are confined to those columns.
        """
        rows = self.select_usable_rows(rows, weights)
        growth = self._prepare_growth(rows, weights, control, criterion, complete)
        tree = self._run_growth(rows, *growth)
        if self._is_ordered.any():  # in new data, a level equal to the threshold counts as below it
            ordered = self._is_ordered[tree.splits["column"]]
            tree.splits["threshold"][ordered] = np.floor(tree.splits["threshold"][ordered]) + 0.5
        return tree

    def select_usable_rows(self, rows: IntArray, weights: FloatArray | None) -> IntArray:
        """Drop the rows without an observed value. R counts a weight as one."""
        return rows[self.has_observed_value[rows]] if weights is None else rows

    def grow_fold_trees(
        self,
        rows: IntArray,
        weights: FloatArray | None,
        control: Control,
        criterion: SplitCriterion,
        folds: Iterable[tuple[BoolArray, float]],
    ) -> Iterator[tuple[Tree, FloatArray]]:
        """Yield a tree, and the class weights of its risk, for each (row mask, alpha) in `folds`.

        As in rpart's cross-validation, the class weights and the order of ties are those of all
        `rows`.
        """
        data, parameters, *priors = self._prepare_growth(rows, weights, control, criterion, False)
        for is_training, alpha in folds:
            training_rows = rows[is_training[rows]]
            entries = _filter_entries(data.sorted_entries, is_training, len(training_rows))
            fold_data = data._replace(sorted_entries=entries)
            fold_parameters = parameters._replace(
                cp=alpha / (_compute_root_risk(data, training_rows) or 1)
            )
            tree = self._run_growth(training_rows, fold_data, fold_parameters, *priors)
            yield tree, data.risk_class_weights

    def _prepare_growth(
        self,
        rows: IntArray,
        weights: FloatArray | None,
        control: Control,
        criterion: SplitCriterion,
        complete: bool,
    ) -> tuple[TrainingData, TreeParameters, FloatArray, FloatArray]:
        w = np.ones(len(self._y)) if weights is None else np.array(weights, float)
        if not w[rows].any():
            raise ValueError("No training row has both an observed predictor and `weights` > 0.")
        n_classes = self._n_classes
        if n_classes and criterion.prior is None and criterion.loss is None:
            n_classes = int(self._y[rows].max()) + 1  # rpart drops trailing absent classes
        loss = 1 - np.eye(n_classes) if criterion.loss is None else criterion.loss
        user_prior = np.empty(0) if criterion.prior is None else criterion.prior
        prior, probability_scales, risk_class_weights, altered_prior_weights = (
            _compute_class_weights(rows, self._y, w, user_prior, loss)
        )
        has_excluded_rows, requires_surrogates = (
            self.has_missing_values | (not w.all()),
            self.has_missing_values | complete,
        )
        sorted_entries = self._build_sorted_entries(rows)
        column_arrays = self._n_levels, self._value_offsets, has_excluded_rows, requires_surrogates
        impurity_weights = (
            w * altered_prior_weights.take(self._classes, mode="clip") if n_classes else w
        )
        row_arrays = self._x, self._y, w, self._classes, impurity_weights
        data = TrainingData(
            *row_arrays,
            sorted_entries,
            *column_arrays,
            loss,
            risk_class_weights,
            altered_prior_weights,
        )
        parameters = TreeParameters(
            control.minsplit,
            control.minbucket,
            float(control.cp),
            min(control.maxcompete, len(sorted_entries)) if complete else 0,
            min(control.maxsurrogate, len(sorted_entries)),
            control.usesurrogate,
            control.surrogatestyle,
            control.maxdepth,
            n_classes,
            criterion.information and n_classes > 0,
            int(np.sum(1 << self._n_levels)) if n_classes > 2 else 0,
        )
        return data, parameters, prior, probability_scales

    def grow_bagged_trees(
        self, size: int, nbagg: int, control: Control, complete: bool, stream: Stream
    ) -> list[tuple[IntArray, Tree]]:
        """Return ipred's samples of `size` rows, each with its tree.

        Sampling is without replacement if `size` is less than the row count.
        """
        usable_rows, bags = np.flatnonzero(self.has_observed_value), []
        control.consume_xval_draws(len(usable_rows), stream)  # ipred grows and discards one tree
        with_replacement = size >= len(self._y)
        for _ in range(nbagg):
            rows = (
                usable_rows[stream.sample_int(len(usable_rows), size, with_replacement)]
                if nbagg > 1
                else usable_rows
            )
            control.consume_xval_draws(len(rows), stream)
            bags.append((rows, self.grow_tree(rows, None, control, SplitCriterion(), complete)))
        return bags

    def _build_sorted_entries(self, rows: IntArray) -> IntArray:
        sorted_entries = np.empty((len(self._entries), len(rows)), np.int64)
        batch_size = max(_SORT_BATCH_SIZE // len(rows), 1)
        for start in range(0, len(sorted_entries), batch_size):
            raise_if_cancelled()
            batch = slice(start, start + batch_size)
            _sort_columns(
                self._entries[batch],
                rows,
                self._n_levels[batch],
                self._tie_order_matters[batch],
                sorted_entries[batch],
            )
        return sorted_entries

    def _allocate_scratch(self, n: int, n_classes: int) -> ScratchBuffers:
        p, max_level_count = len(self._entries), self._sides.shape[1]
        return ScratchBuffers(
            candidate_splits=np.zeros(p, SPLIT),
            candidate_sides=np.zeros((p, max_level_count), np.int8),
            split_scores=np.empty(p),
            entry_buffer=np.empty(n, np.int64),
            row_sides=np.empty(len(self._y), np.int8),
            left_right_weights=np.empty((len(self._y), 2)),
            present_classes=np.empty(n_classes, np.int64),
            left=np.empty(n_classes),
            right=np.empty(n_classes),
            level_stats=np.empty((max_level_count, max(2 + n_classes, 4))),
            level_order=np.empty(max_level_count, np.int64),
            level_sides=np.empty(max_level_count, np.int8),
            stale_values=np.full(n + 1, np.nan),
        )

    def _run_growth(
        self,
        rows: IntArray,
        data: TrainingData,
        parameters: TreeParameters,
        prior: FloatArray,
        probability_scales: FloatArray,
    ) -> Tree:
        scratch = self._allocate_scratch(len(rows), parameters.n_classes)
        state, stack = np.zeros(1, GROWTH_STATE), np.zeros(MAX_DEPTH + 2, STACK_FRAME)
        stack["number"][0], stack["stop"][0] = 1, len(rows)
        counts = np.empty((len(self._nodes), parameters.n_classes))
        while True:
            arrays = self._nodes, counts, self._splits, self._sides
            resume_growth(data, scratch, parameters, rows, state, stack, *arrays)
            depth, n_nodes, n_splits, alpha, _ = state.item()
            if depth < 0:
                break
            raise_if_cancelled()
            if n_nodes == len(self._nodes):
                self._nodes, counts = _double_capacity(self._nodes), _double_capacity(counts)
            if n_splits + parameters.maxcompete + parameters.maxsurrogate >= len(self._splits):
                self._splits, self._sides = (
                    _double_capacity(self._splits),
                    _double_capacity(self._sides),
                )
        nodes, splits = self._nodes[:n_nodes].copy(), self._splits[:n_splits].copy()
        cap_complexities(nodes)
        return Tree(
            nodes=nodes,
            counts=self._pad_classes(counts[:n_nodes]),
            splits=splits,
            sides=self._sides[:n_splits].copy(),
            prior=self._pad_classes(prior),
            probability_scales=self._pad_classes(probability_scales),
            alpha=alpha,
            usesurrogate=parameters.usesurrogate,
        )

    def _pad_classes(self, values: FloatArray) -> FloatArray:
        if values.shape[-1] == self._n_classes:
            return values.copy()
        padded = np.zeros((*values.shape[:-1], self._n_classes))
        padded[..., : values.shape[-1]] = values
        return padded


def _compute_root_risk(data: TrainingData, rows: IntArray) -> float:
    """Return the risk of a node of `rows`, which growth multiplies by `cp` to obtain alpha."""
    weights = data.w[rows]
    if class_count := len(data.loss):
        totals = np.bincount(data.classes[rows], weights, class_count) * data.risk_class_weights
        return float((totals @ data.loss).min())
    y = data.y[rows]
    return float(weights @ (y - weights @ y / (weights.sum() or 1)) ** 2)


def _double_capacity(array: np.ndarray) -> np.ndarray:
    return np.concatenate([array, array])


@jit_kernel
def _filter_entries(entries: IntArray, is_included: BoolArray, count: int) -> IntArray:
    """Return the `count` entries of each column whose rows are included, in their order."""
    filtered, size = np.empty(len(entries) * count + 1, np.int64), np.uint64(0)
    for entry in entries.flat:
        filtered[size] = entry
        size += np.uint64(is_included[entry & ROW_MASK])
    return filtered[:-1].reshape(len(entries), count)


@jit_kernel
def _sort_columns(
    entries: IntArray,
    rows: IntArray,
    n_levels: IntArray,
    tie_order_matters: BoolArray,
    sorted_entries: IntArray,
) -> None:
    """Fill `sorted_entries` for `rows`. Unordered factors keep the order of `rows`."""
    entry_buffer, swap_indices = np.empty(len(rows), np.int64), np.empty((2, len(rows)), np.int64)
    rank_offsets = np.empty(entries.shape[1], np.int64)
    for j in range(len(entries)):
        if n_levels[j]:
            for i in range(len(rows)):
                sorted_entries[j, i] = entries[j, rows[i]]
        else:
            sort_entries(
                entries[j],
                rows,
                tie_order_matters[j],
                sorted_entries[j],
                entry_buffer,
                swap_indices,
                rank_offsets,
            )


@jit_kernel
def _compute_class_weights(
    rows: IntArray, y: FloatArray, w: FloatArray, user_prior: FloatArray, loss: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the prior, `Tree.probability_scales`, and the class weights of `TrainingData`.

    rpart sums each class's weight twice: in R with extended precision, and in C with double
    precision.
    """
    n_classes = len(loss)
    prior, probability_scales, risk_class_weights, altered_prior_weights, high, low, double_sums = (
        np.zeros((7, n_classes))
    )
    double_total, extended_total, expected_loss = 0.0, (0.0, 0.0), 0.0
    for i in range(len(rows) if n_classes else 0):
        k, weight = int(y[rows[i]]), w[rows[i]]
        high[k], low[k] = add_extended((high[k], low[k]), (weight, 0.0))
        double_sums[k] += weight
        double_total += weight
    for k in range(n_classes):
        high[k] = to_double((high[k], low[k]))
        extended_total = add_extended(extended_total, (high[k], 0.0))
    for k in range(n_classes):
        prior[k] = user_prior[k] if len(user_prior) else high[k] / to_double(extended_total)
        probability_scales[k] = prior[k] / max(high[k], 1.0)
        for predicted in range(n_classes):
            expected_loss += loss[k, predicted] * prior[k]
            altered_prior_weights[k] += loss[k, predicted] * prior[k]
    for k in range(n_classes):
        if double_sums[k] > 0:
            proportion = double_sums[k] / double_total
            risk_class_weights[k], altered_prior_weights[k] = (
                prior[k] / proportion,
                altered_prior_weights[k] / (expected_loss * proportion),
            )
    return prior, probability_scales, risk_class_weights, altered_prior_weights
