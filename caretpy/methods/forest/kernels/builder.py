"""Growing a forest in batches of trees, each short enough to keep Ctrl-C responsive."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.classification.categorical import allocate_factor_buffers
from caretpy.methods.forest.kernels.classification.grower import (
    SINGLE_CLASS_SAMPLE,
    grow_classification_trees,
)
from caretpy.methods.forest.kernels.classification.presorted import allocate_presorted_columns
from caretpy.methods.forest.kernels.classification.workspace import (
    allocate_classification_workspace,
)
from caretpy.methods.forest.kernels.features import Int32Array, RankedFeatures
from caretpy.methods.forest.kernels.layout import (
    RowSampler,
    TreeBatch,
    TreeParameters,
    allocate_batch,
    allocate_scratch,
)
from caretpy.methods.forest.kernels.out_of_bag import (
    HoldoutRows,
    OutOfBagVotes,
    allocate_oob_votes,
    update_oob_means,
)
from caretpy.methods.forest.kernels.random import use_tempered_state
from caretpy.methods.forest.kernels.regression.grower import grow_regression_trees
from caretpy.methods.forest.kernels.regression.workspace import allocate_regression_workspace
from caretpy.methods.forest.kernels.sorting_networks import (
    MAX_NETWORK_SIZE,
    STEP_SIZE,
    build_sorting_networks,
)
from caretpy.methods.forest.kernels.trees import Trees
from caretpy.numerics.simd.vector import WIDTH
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

_VALUES_PER_BATCH = 4_000_000  # rows times sampled features, summed over the trees
_RETRY_FACTOR = 100  # times the expected attempts until the root samples a given feature
_ALL_BLOCKS_FRACTION = 0.3  # the mtry fraction above which nearly every block is sampled
_MIN_BLOCK_SORT_SIZE = 16  # a small node's ties are resolved faster from a sorted block
_PRESORT_FRACTION = 0.1  # the mtry fraction from which presorting is faster
_HISTOGRAM_LIMIT = 6  # a histogram is faster while distinct values * mtry fraction is below this

# Approximate costs in CPU cycles: of sorting one block, and of binning one feature.
_BLOCK_COST, _STEP_COST, _BLOCK_ROW_COST = 60.0, 14.0, 26.0
_FEATURE_COST, _ROW_COST, _BITSET_ROW_COST, _BIN_COST = 130.0, 4.0, 6.0, 7.0


@dataclass(frozen=True, eq=False)
class BatchResult:
    """A batch of trees, with the forest's out-of-bag error after each tree.

    `inbag_counts` and `permutation_states` are views of `TreeBatch`, which the next batch
    overwrites.
    """

    trees: Trees
    errors: FloatArray
    inbag_counts: NDArray[np.int32]
    permutation_states: GeneratorState


def build_tree_parameters(
    features: RankedFeatures, mtry: int, nodesize: int, max_node_count: int, permutation_count: int
) -> TreeParameters:
    """Combine the hyperparameters with the speed settings that suit `features` and `mtry`."""
    mtry_fraction = mtry / features.feature_count
    max_block_sort_size = min(
        _choose_max_block_sort_size(features, mtry_fraction), features.row_count
    )
    min_presort_distinct = (
        int(_HISTOGRAM_LIMIT / mtry_fraction)
        if mtry_fraction >= _PRESORT_FRACTION
        else features.row_count + 1
    )
    scores_all_blocks = mtry_fraction > _ALL_BLOCKS_FRACTION
    return TreeParameters(
        mtry, nodesize, max_node_count, permutation_count, max_block_sort_size, scores_all_blocks,
        min_presort_distinct,
    )  # fmt: skip


def _choose_max_block_sort_size(features: RankedFeatures, mtry_fraction: float) -> int:
    """Return the node size up to which the cost model prefers block sorting to binning."""
    rank_counts = np.sort(features.distinct_counts[features.lanes < features.first_binary_lane])
    if not len(rank_counts):
        return 0
    sizes = np.arange(0, MAX_NETWORK_SIZE + 1, STEP_SIZE)
    step_counts = np.diff(build_sorting_networks().offsets)
    block_count = features.first_binary_lane // WIDTH
    features_per_block = len(rank_counts) / block_count
    sampled_block_count = block_count * (1 - (1 - mtry_fraction) ** features_per_block)
    sorting_cost = _BLOCK_COST + _STEP_COST * step_counts + _BLOCK_ROW_COST * sizes
    rank_count_quantiles = rank_counts[np.arange(1, 16, 2) * len(rank_counts) // 16, None]
    ranking_cost = np.minimum(
        _BITSET_ROW_COST * sizes + rank_count_quantiles / 32, sizes * (sizes / 8 + 2)
    )
    ranking_cost = ranking_cost * (rank_count_quantiles > sizes)
    binning_cost = _BIN_COST * np.minimum(rank_count_quantiles, sizes) + ranking_cost
    binning_cost = _FEATURE_COST + _ROW_COST * sizes + binning_cost.mean(axis=0)
    sampled_feature_count = mtry_fraction * len(rank_counts)
    savings = (sampled_feature_count * binning_cost - sampled_block_count * sorting_cost) / (
        sizes + 1.0
    ) ** 2
    return max(int(sizes[np.cumsum(savings).argmax()]), _MIN_BLOCK_SORT_SIZE)


class _ForestBuilder:
    def __init__(
        self, features: RankedFeatures, sampler: RowSampler, parameters: TreeParameters, ntree: int,
        stores_node_means: bool,
    ) -> None:  # fmt: skip
        self.features = features
        self.sampler = sampler
        self.parameters = parameters
        self.ntree = ntree
        values_per_tree = max(features.row_count, sampler.draw_count) * (parameters.mtry + 4)
        self.batch_size = min(max(_VALUES_PER_BATCH // values_per_tree, 1), ntree)
        self.batch: TreeBatch = allocate_batch(
            features, parameters, self.batch_size, stores_node_means
        )
        self.scratch = allocate_scratch(features, parameters)

    @property
    def impurity_decreases(self) -> FloatArray:
        """Per feature, the total impurity decrease of all the trees so far."""
        return self.batch.impurity_decreases

    def _collect_batch(self, tree_count: int, errors: FloatArray) -> BatchResult:
        batch, node_count = self.batch, self.batch.root_offsets[tree_count]
        trees = Trees(
            batch.root_offsets[: tree_count + 1].copy(),
            batch.node_links[:node_count].copy(),
            batch.node_values[:node_count].copy(),
            batch.node_means[:node_count].copy(),
        )
        return BatchResult(
            trees, errors, batch.inbag_counts[:tree_count], batch.permutation_states[:tree_count]
        )


class ClassificationBuilder(_ForestBuilder):
    """Grows a classification forest. `oob` holds its out-of-bag votes.

    Without `reports_oob`, tied votes are not resolved and every error rate is NaN.
    """

    def __init__(
        self, features: RankedFeatures, sampler: RowSampler, parameters: TreeParameters, ntree: int,
        sort_positions: Int32Array, labels: IntArray, class_weights: FloatArray, cutoff: FloatArray,
        reports_oob: bool,
    ) -> None:  # fmt: skip
        super().__init__(features, sampler, parameters, ntree, stores_node_means=False)
        self.workspace = allocate_classification_workspace(
            features, parameters, labels, class_weights, reports_oob
        )
        self.presorted = allocate_presorted_columns(
            features, parameters, sort_positions, len(class_weights), sampler.draw_count
        )
        self.factor_buffers = allocate_factor_buffers(features, len(class_weights))
        self.oob = allocate_oob_votes(features.row_count, cutoff, self.batch_size, reports_oob)
        self.holdout: HoldoutRows | None = None
        self.holdout_errors: list[FloatArray] = []

    def set_holdout_rows(self, x: FloatArray, labels: IntArray) -> None:
        """Predict the rows `x` after each tree, and record the error rates in `holdout_errors`."""
        features = self.features._replace(x=x, row_count=len(x))
        self.holdout = HoldoutRows(
            features,
            self.workspace._replace(labels=labels.astype(self.workspace.labels.dtype)),
            allocate_oob_votes(len(x), self.oob.cutoff, self.batch_size, reports_errors=True),
            np.zeros(len(x), np.int32),
            allocate_scratch(features, self.parameters),
        )

    def grow_batches(self, state: GeneratorState) -> Iterator[BatchResult]:
        """Grow the trees. As in R, root-only trees are discarded; unlike R, retries are limited."""
        remaining_count, failed_count = self.ntree, 0
        expected_attempts = self.features.feature_count // self.parameters.mtry
        max_failed_count = _RETRY_FACTOR * (expected_attempts + 10)
        while remaining_count:
            raise_if_cancelled()
            attempt_count = min(self.batch_size, remaining_count)
            with use_tempered_state(state) as tempered_state:
                tree_count = grow_classification_trees(
                    self.features, self.sampler, self.parameters, self.workspace, self.presorted,
                    self.oob, self.factor_buffers, self.batch, self.scratch, self.holdout,
                    attempt_count, tempered_state,
                )  # fmt: skip
            if tree_count == SINGLE_CLASS_SAMPLE:
                raise ValueError(
                    "Every attempt to sample rows for a tree drew only one class. Increase "
                    "`sampsize`, or pass one size per class."
                )
            remaining_count = remaining_count - tree_count
            failed_count = 0 if tree_count else failed_count + attempt_count
            if failed_count > max_failed_count:
                raise ValueError(
                    f"No tree could be split in {failed_count} attempts: the sampled predictors "
                    "were constant in every sample. Increase `sampsize`, or drop constant columns."
                )
            if tree_count:
                if self.holdout is not None:
                    self.holdout_errors.append(_compute_error_rates(self.holdout.votes, tree_count))
                yield self._collect_batch(tree_count, _compute_error_rates(self.oob, tree_count))


def _compute_error_rates(votes: OutOfBagVotes, tree_count: int) -> FloatArray:
    """Return the error rate after each tree: overall, and then per class."""
    error_counts, voted_counts = (
        np.column_stack([counts[:tree_count].sum(axis=1), counts[:tree_count]])
        for counts in (votes.error_counts, votes.voted_counts)
    )
    return error_counts / np.where(voted_counts, voted_counts, np.nan)


class RegressionBuilder(_ForestBuilder):
    """Grows a regression forest for a centred `y`.

    `oob_predictions` is each row's mean prediction by the `oob_counts` trees for which it is out of
    bag. Without `reports_oob`, neither is updated and every error is NaN.
    """

    def __init__(
        self, features: RankedFeatures, sampler: RowSampler, parameters: TreeParameters, ntree: int,
        y: FloatArray, stores_node_means: bool, reports_oob: bool,
    ) -> None:  # fmt: skip
        super().__init__(features, sampler, parameters, ntree, stores_node_means)
        self.workspace, self.reports_oob = allocate_regression_workspace(features, y), reports_oob
        self.oob_predictions = np.zeros(features.row_count)
        self.oob_counts = np.zeros(features.row_count, np.int64)

    def grow_batches(self, state: GeneratorState) -> Iterator[BatchResult]:
        for first_tree in range(0, self.ntree, self.batch_size):
            raise_if_cancelled()
            tree_count = min(self.batch_size, self.ntree - first_tree)
            with use_tempered_state(state) as tempered_state:
                grow_regression_trees(
                    self.features, self.sampler, self.parameters, self.workspace, self.batch,
                    self.scratch, tree_count, tempered_state,
                )  # fmt: skip
            yield self._collect_batch(tree_count, self._compute_oob_errors(tree_count))

    def _compute_oob_errors(self, tree_count: int) -> FloatArray:
        batch, errors = self.batch, np.full(tree_count, np.nan)
        if self.reports_oob:
            update_oob_means(
                batch.root_offsets, batch.node_links, batch.node_values, batch.inbag_counts,
                self.features.x, self.workspace.y, self.oob_predictions, self.oob_counts,
                self.scratch.row_buffer, self.scratch.traversal_buffer, self.scratch.sort_indices,
                errors,
            )  # fmt: skip
        return errors
