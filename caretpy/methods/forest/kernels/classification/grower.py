"""Growing classification trees. A node holds one key per distinct row, sorted by class."""

import numpy as np

from caretpy.methods.forest.kernels.classification.categorical import FactorBuffers
from caretpy.methods.forest.kernels.classification.counts import NodeCounts, count_node_classes
from caretpy.methods.forest.kernels.classification.exact import NO_SPLIT, compute_exact_totals
from caretpy.methods.forest.kernels.classification.presorted import (
    DROPPED,
    LEFT,
    RIGHT,
    PresortedColumns,
    TreeLevel,
    advance_level,
    initialize_root_level,
    sort_node_keys,
    write_sentinels,
)
from caretpy.methods.forest.kernels.classification.search import find_best_split
from caretpy.methods.forest.kernels.classification.workspace import ClassificationWorkspace
from caretpy.methods.forest.kernels.features import RankedFeatures
from caretpy.methods.forest.kernels.layout import (
    RowSampler,
    ScratchBuffers,
    TreeBatch,
    TreeParameters,
    add_children,
    add_root,
)
from caretpy.methods.forest.kernels.node_sorting import compute_thresholds, defer_threshold
from caretpy.methods.forest.kernels.out_of_bag import HoldoutRows, OutOfBagVotes, add_oob_votes
from caretpy.methods.forest.kernels.partition import (
    MULTIPLICITY_BITS,
    MULTIPLICITY_MASK,
    partition_keys,
)
from caretpy.methods.forest.kernels.random import (
    argmax_random_ties,
    sample_rows,
    skip_permutations,
    skip_random,
)
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer, to_pointer_tuple
from caretpy.numerics.simd.vector import minimum, where
from caretpy.runtime.arrays import GeneratorState
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

SINGLE_CLASS_SAMPLE = -1
"""The result of `grow_classification_trees` if every resampling attempt yields a single class."""

_MAX_SAMPLE_ATTEMPTS = 31
_UNLABELLED = -1.0
_UNBOUNDED_ERROR = 1e300  # the error bound of a node without counts


@jit_kernel
def grow_classification_trees(
    features: RankedFeatures, sampler: RowSampler, parameters: TreeParameters,
    workspace: ClassificationWorkspace, presorted: PresortedColumns, oob: OutOfBagVotes,
    factor_buffers: FactorBuffers | None, batch: TreeBatch, scratch: ScratchBuffers,
    holdout: HoldoutRows | None, attempt_count: int, state: GeneratorState,
) -> int:  # fmt: skip
    """Grow `attempt_count` trees, keep those with at least one split, and return their count."""
    features = to_pointer_tuple(features)
    sampler = to_pointer_tuple(sampler)
    workspace = to_pointer_tuple(workspace)
    oob, batch, scratch = to_pointer_tuple(oob), to_pointer_tuple(batch), to_pointer_tuple(scratch)
    presorted, state_pointer, tree = to_pointer_tuple(presorted), get_data_pointer(state), 0
    for _ in range(attempt_count):
        root = batch.root_offsets[tree]
        inbag_counts = offset_pointer(batch.inbag_counts, tree * features.row_count)
        if not _sample_multiple_classes(
            features.row_count, sampler, workspace, inbag_counts, scratch, state_pointer
        ):
            return SINGLE_CLASS_SAMPLE
        links, values = (
            offset_pointer(batch.node_links, 2 * root),
            offset_pointer(batch.node_values, root),
        )
        size = _initialize_root(features, workspace, presorted, inbag_counts, scratch)
        node_count = _grow_tree(
            features, parameters, workspace, presorted, links, values, batch.impurity_decreases,
            factor_buffers, scratch, state_pointer,
        )  # fmt: skip
        _label_leaves(
            features, workspace, presorted, node_count, links, values, scratch, state_pointer
        )
        if node_count > 1:
            if holdout is not None:  # R breaks the test rows' ties before the out-of-bag ones
                add_oob_votes(
                    to_pointer_tuple(holdout.features), to_pointer_tuple(holdout.workspace),
                    to_pointer_tuple(holdout.votes), tree, get_data_pointer(holdout.inbag_counts),
                    links, values, to_pointer_tuple(holdout.scratch), state_pointer,
                )  # fmt: skip
            add_oob_votes(
                features, workspace, oob, tree, inbag_counts, links, values, scratch, state_pointer
            )
            draws_per_feature = parameters.permutation_count * (features.row_count - size)
            skip_permutations(
                draws_per_feature, features.feature_count, tree, batch, scratch, state_pointer
            )
            tree += 1
            batch.root_offsets[tree] = root + node_count
    return tree


@jit_internal
def _sample_multiple_classes(
    row_count: int, sampler: RowSampler, workspace: ClassificationWorkspace, inbag_counts: Pointer,
    scratch: ScratchBuffers, state: Pointer,
) -> bool:  # fmt: skip
    """Resample until two classes occur; return whether they did. Sum the weights in draw order."""
    for _ in range(_MAX_SAMPLE_ATTEMPTS):
        sample_rows(sampler, row_count, inbag_counts, scratch, state)
        has_multiple_classes = sampler.stratum_count > 1
        for k in range(workspace.class_count):
            workspace.root_totals[k] = 0.0
        for i in range(sampler.draw_count):
            k = workspace.labels[scratch.sampled_rows[i]]
            workspace.root_totals[k] += workspace.class_weights[k]
            has_multiple_classes |= k != workspace.labels[scratch.sampled_rows[0]]
        if has_multiple_classes:
            return True
    return False


@jit_inline
def _initialize_root(
    features: RankedFeatures, workspace: ClassificationWorkspace, presorted: PresortedColumns,
    inbag_counts: Pointer, scratch: ScratchBuffers,
) -> int:  # fmt: skip
    """Tag the rows, write the root's keys, and return their count."""
    size = 0
    for i in range(features.row_count):
        row = workspace.rows_by_class[i]
        tag = workspace.tags[row] = workspace.labels[row] << MULTIPLICITY_BITS | minimum(
            np.int64(inbag_counts[row]), MULTIPLICITY_MASK
        )
        presorted.node_keys[size] = row << presorted.tag_bits | tag & (1 << presorted.tag_bits) - 1
        size += inbag_counts[row] > 0
    write_sentinels(offset_pointer(presorted.node_keys, size), presorted)
    add_root(size, scratch, features.lane_count)
    return size


@jit_internal
def _grow_tree(
    features: RankedFeatures, parameters: TreeParameters, workspace: ClassificationWorkspace,
    presorted: PresortedColumns, links: Pointer, values: Pointer, impurity_decreases: Pointer,
    factor_buffers: FactorBuffers | None, scratch: ScratchBuffers, state: Pointer,
) -> int:  # fmt: skip
    """Split nodes breadth-first and return the node count. The root ignores `nodesize`."""
    level = initialize_root_level(
        features.row_count, scratch.node_bounds[1], workspace.tags, presorted
    )
    queue_index, queue_length, node_count, threshold_count = -1, 1, 1, 0
    links[0], links[1], values[0] = 0, 0, _UNLABELLED
    while queue_index + 1 < queue_length and node_count < parameters.max_node_count:
        queue_index += 1
        if queue_index == level.stop:
            level = advance_level(presorted, level, links)
        node_index, gain, feature, split_point = presorted.queue[queue_index], 0.0, 0, NO_SPLIT
        node = _load_node(node_index, level, workspace, presorted, scratch)
        if (
            node.present_class_count
            or node_index == 0
            or not _compute_totals_and_purity(features, node_index, workspace, presorted, scratch)
        ):
            gain, feature, split_point = find_best_split(
                features, parameters, workspace, presorted, node, node_index, factor_buffers,
                scratch, state,
            )  # fmt: skip
        if split_point == NO_SPLIT:
            for i in range(node.size):
                presorted.sides[node.keys[i] >> presorted.tag_bits] = DROPPED
            continue
        ranks = offset_pointer(features.ranks, feature * features.row_count)
        is_factor = features.level_counts[feature] > 1
        if is_factor:
            for i in range(node.size):
                row = node.keys[i] >> presorted.tag_bits
                scratch.goes_right[row] = ~split_point >> ranks[row] & 1
            links[2 * node_index] = ~feature
            values[node_index] = split_point
            ranks = scratch.goes_right
            split_point = 0
        left_count, high_rank = partition_keys(
            node.keys, node.size, presorted.tag_bits, ranks, split_point, presorted.left_keys,
            presorted.right_keys, presorted.compress_table,
        )  # fmt: skip
        if not is_factor:
            links[2 * node_index] = feature
            threshold_count = defer_threshold(
                node_index, feature * features.row_count, split_point, high_rank, threshold_count,
                scratch,
            )  # fmt: skip
        order_feature = workspace.order_features[node_index] if is_factor else feature
        workspace.order_features[node_count] = order_feature
        workspace.order_features[node_count + 1] = order_feature
        impurity_decreases[feature] += gain
        node_count = add_children(node_index, node_count, feature, left_count, links, scratch)
        queue_length = _enqueue_child(
            node_count - 2, presorted.left_keys, LEFT, queue_length, parameters, workspace,
            presorted, links, values, scratch,
        )  # fmt: skip
        queue_length = _enqueue_child(
            node_count - 1, presorted.right_keys, RIGHT, queue_length, parameters, workspace,
            presorted, links, values, scratch,
        )  # fmt: skip
    compute_thresholds(features, threshold_count, values, scratch)
    return node_count


@jit_inline
def _load_node(
    node_index: int, level: TreeLevel, workspace: ClassificationWorkspace,
    presorted: PresortedColumns, scratch: ScratchBuffers,
) -> NodeCounts:  # fmt: skip
    """Return a node's counts, with no classes if keys are untagged or weights are too extreme."""
    start = scratch.node_bounds[2 * node_index]
    offset = presorted.segment_offsets[node_index] + level.shift * presorted.stride
    keys = offset_pointer(presorted.node_keys, start)
    size = scratch.node_bounds[2 * node_index + 1] - start
    if presorted.tag_bits and workspace.min_class_weight:
        return count_node_classes(workspace, keys, presorted.tag_bits, offset, size)
    return NodeCounts(
        keys, presorted.tag_bits, offset, size, 0, 0, 0.0, 0.0, _UNBOUNDED_ERROR, np.float32(0)
    )


@jit_internal
def _compute_totals_and_purity(
    features: RankedFeatures, node_index: int, workspace: ClassificationWorkspace,
    presorted: PresortedColumns, scratch: ScratchBuffers,
) -> bool:  # fmt: skip
    """Compute a node's exact class totals, and return whether R considers it pure."""
    start = scratch.node_bounds[2 * node_index]
    node_keys = offset_pointer(presorted.node_keys, start)
    size = scratch.node_bounds[2 * node_index + 1] - start
    keys = sort_node_keys(
        features, workspace.order_features[node_index], presorted, node_keys, size, scratch
    )
    return compute_exact_totals(workspace, keys, size, presorted.tag_bits, node_index == 0).is_pure


@jit_inline
def _enqueue_child(
    child: int, keys: Pointer, side: int, queue_length: int, parameters: TreeParameters,
    workspace: ClassificationWorkspace, presorted: PresortedColumns, links: Pointer,
    values: Pointer, scratch: ScratchBuffers,
) -> int:  # fmt: skip
    """Copy `keys` to a new node, enqueue it unless it is a leaf, and return the queue length."""
    start = scratch.node_bounds[2 * child]
    node_keys = offset_pointer(presorted.node_keys, start)
    size = scratch.node_bounds[2 * child + 1] - start
    label = workspace.labels[keys[0] >> presorted.tag_bits]
    has_multiple_classes = label != workspace.labels[keys[size - 1] >> presorted.tag_bits]
    is_splittable = has_multiple_classes & (size > parameters.nodesize)
    links[2 * child], links[2 * child + 1] = 0, 0
    values[child] = where(has_multiple_classes, _UNLABELLED, float(label))
    presorted.segment_sizes[child], presorted.queue[queue_length] = size * is_splittable, child
    for i in range(size):
        key = node_keys[i] = keys[i]
        presorted.sides[key >> presorted.tag_bits] = side * is_splittable
    return queue_length + is_splittable


@jit_internal
def _label_leaves(
    features: RankedFeatures, workspace: ClassificationWorkspace, presorted: PresortedColumns,
    node_count: int, links: Pointer, values: Pointer, scratch: ScratchBuffers, state: Pointer,
) -> None:  # fmt: skip
    """Give each leaf its majority class. A pure leaf of class k consumes k + 1 random numbers."""
    for node_index in range(node_count):
        is_leaf = links[2 * node_index + 1] == 0
        if is_leaf & (values[node_index] == _UNLABELLED):
            _compute_totals_and_purity(features, node_index, workspace, presorted, scratch)
            values[node_index] = argmax_random_ties(
                workspace.class_totals, workspace.class_count, state, use_float32=True
            )
        else:
            skip_random(int(where(is_leaf, values[node_index], -1.0)) + 1, state)
