"""Growing trees breadth first, with ranger's order of draws and of rows within a node."""

import numpy as np

from caretpy.methods.ranger.kernels.exhaustive import find_exhaustive_split
from caretpy.methods.ranger.kernels.extra_trees import find_random_split
from caretpy.methods.ranger.kernels.generator import (
    STATE_SIZE,
    draw_index,
    draw_uniform,
    peek_index,
    skip_draws,
)
from caretpy.methods.ranger.kernels.layout import (
    EXHAUSTIVE,
    EXTRA_TREES,
    HELLINGER,
    MAXSTAT,
    NO_SPLIT,
    GrowthSettings,
    Node,
    Split,
    TrainingTable,
    Workspace,
    allocate_workspace,
)
from caretpy.methods.ranger.kernels.maxstat import find_maxstat_split
from caretpy.methods.ranger.kernels.sampling import Samples
from caretpy.methods.ranger.kernels.screening import is_worth_screening, screen_candidates
from caretpy.methods.ranger.kernels.small_nodes import find_small_node_split, load_payloads
from caretpy.methods.ranger.kernels.trees import TreeArrays, Trees, is_right_of_split
from caretpy.numerics.pointers import Pointer, offset_pointer, to_pointer_tuple
from caretpy.numerics.simd.vector import where
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_inline, jit_kernel


def grow_trees(
    table: TrainingTable, settings: GrowthSettings, samples: Samples
) -> tuple[Trees, FloatArray]:
    """Return a tree for each sample, and each feature's total decrease in impurity."""
    tree_count, sample_size = samples.rows.shape
    capacity = 2 * sample_size * tree_count
    output = TreeArrays(
        np.empty(tree_count + 1, np.int64),
        np.empty(capacity, np.int32),
        np.empty(capacity, np.int32),
        np.empty(capacity),
        np.empty(capacity, np.uint8),
        np.empty((capacity // 4 if settings.probability else 0, table.class_count)),
    )
    importance = np.zeros(table.feature_count)
    work = allocate_workspace(table, sample_size, settings.random_split_count)
    impure_count = _grow_batch(table, settings, samples, work, output, importance)
    node_arrays = [array[: output.root_offsets[-1]].copy() for array in output[1:5]]
    fractions = output.class_fractions[:impure_count].copy()
    return Trees(output.root_offsets, *node_arrays, fractions), importance  # type: ignore[call-arg, arg-type]


@jit_kernel
def _grow_batch(
    table_arrays: TrainingTable,
    setting_arrays: GrowthSettings,
    sample_arrays: Samples,
    work_arrays: Workspace,
    output: TreeArrays,
    importance: FloatArray,
) -> int:
    """Fill `output`, and return the number of rows used in its `class_fractions`."""
    table, settings = to_pointer_tuple(table_arrays), to_pointer_tuple(setting_arrays)
    samples, work = to_pointer_tuple(sample_arrays), to_pointer_tuple(work_arrays)
    trees, (tree_count, sample_size) = to_pointer_tuple(output), sample_arrays.rows.shape
    root = impure_count = 0
    for tree in range(tree_count):
        state = offset_pointer(samples.states, tree * STATE_SIZE)
        counts = offset_pointer(samples.inbag_counts, tree * table.row_count)
        sample = offset_pointer(samples.rows, tree * sample_size)
        bounds = work.node_bounds
        bounds[0], bounds[1] = 0, _load_root(table, work, sample, sample_size, counts)
        index, node_count, depth, level_end = 0, 1, 0, 1
        while index < node_count:
            if index == level_end:
                depth, level_end = depth + 1, node_count
            start, end = bounds[2 * index] + 0, bounds[2 * index + 1] + 0
            node, is_pure = _load_node(table, settings, work, start, end - start, counts)
            is_at_limit = node.size <= settings.min_node_size or 0 < settings.max_depth <= depth
            is_leaf = is_at_limit or is_pure
            _draw_candidates(table, settings, work, state, is_leaf)
            split = Split(NO_SPLIT, 0, 0.0, False)
            if not is_leaf:
                split = _find_split(table, settings, work, node, state)
            middle = _partition_rows(table, work, node, split) if split.score >= 0 else start
            feature = left_child = 0
            if start < middle < end:
                feature = ~split.feature if table.is_unordered[split.feature] else split.feature
                left_child, value = root + node_count, split.value
                bounds[2 * node_count], bounds[2 * node_count + 1] = start, middle
                bounds[2 * node_count + 2], bounds[2 * node_count + 3] = middle, end
                node_count += 2
                importance[split.feature] += _compute_gain(settings, node, split)
            elif not table.class_count:
                value = work.amounts[0] if is_pure and not is_at_limit else node.total / node.size
            elif is_pure:
                value = float(work.present_classes[0])
            elif settings.probability:
                for label in range(table.class_count):
                    fraction = work.class_sizes[label] / node.size
                    trees.class_fractions[impure_count * table.class_count + label] = fraction
                value = float(table.class_count + impure_count)
                impure_count += 1
            else:
                value = float(_select_leaf_class(settings, work, node, state))
            trees.features[root + index], trees.left_children[root + index] = feature, left_child
            trees.values[root + index] = value
            trees.missing_goes_right[root + index] = split.missing_goes_right
            for i in range(node.present_count):
                work.class_sizes[work.present_classes[i]] = 0
            index += 1
        trees.root_offsets[tree] = root
        root += node_count
    trees.root_offsets[tree_count] = root
    return impure_count


@jit_inline
def _load_root(
    table: TrainingTable, work: Workspace, sample: Pointer, sample_size: int, counts: Pointer
) -> int:
    """Fill `rows` and return their count. Class sizes are exact, so duplicates can be merged."""
    if not table.class_count:
        for i in range(sample_size):
            work.rows[i] = sample[i]
        return sample_size
    length = 0
    for row in range(table.row_count):
        work.rows[length] = row
        length += counts[row] != 0
    return length


@jit_inline
def _load_node(
    table: TrainingTable,
    settings: GrowthSettings,
    work: Workspace,
    start: int,
    length: int,
    counts: Pointer,
) -> tuple[Node, bool]:
    """Copy the node's outcomes to the workspace; return its totals and whether it is pure."""
    rows, total = offset_pointer(work.rows, start), 0.0
    if not table.class_count:
        first, is_pure = table.y[rows[0]], True
        for i in range(length):
            outcome = table.y[rows[i]]
            work.amounts[i] = outcome
            total += outcome
            is_pure &= outcome == first
        return Node(start, length, length, total, 0), is_pure
    size = present_count = 0
    for i in range(length):
        label, count = int(table.y[rows[i]]), counts[rows[i]]
        work.labels[i], work.multiplicities[i], work.amounts[i] = label, count, count
        work.class_sizes[label] += count
        size += count
    for i in range(table.observed_class_count):
        label = table.class_order[i]
        class_size = work.class_sizes[label]
        work.present_classes[present_count] = label
        present_count += class_size != 0
        total += settings.class_weights[label] * class_size * class_size
    return Node(start, length, size, total, present_count), present_count == 1


@jit_inline
def _draw_candidates(
    table: TrainingTable, settings: GrowthSettings, work: Workspace, state: Pointer, is_leaf: bool
) -> None:
    """Fill `candidates`. ranger draws them for a leaf too, so that must advance `state`."""
    mtry, candidates = settings.mtry, work.candidates
    pool_size = table.feature_count - settings.forced_count
    if mtry < table.feature_count // 10:
        drawn_count = 0
        while drawn_count < mtry:
            feature = settings.feature_order[draw_index(state, pool_size)]
            candidates[drawn_count] = feature
            drawn_count += not work.is_drawn[feature]
            work.is_drawn[feature] = 1
        for i in range(mtry):
            work.is_drawn[candidates[i]] = 0
    elif is_leaf:
        skip_draws(state, mtry)
    else:
        for i in range(pool_size):
            candidates[i] = settings.feature_order[i]
        for i in range(mtry):
            j = min(int(i + draw_uniform(state) * (pool_size - i)), pool_size - 1)
            candidates[i], candidates[j] = candidates[j], candidates[i]
    for i in range(settings.forced_count):
        candidates[mtry + i] = settings.feature_order[pool_size + i]


@jit_inline
def _find_split(
    table: TrainingTable, settings: GrowthSettings, work: Workspace, node: Node, state: Pointer
) -> Split:
    if settings.split_rule == MAXSTAT:
        return find_maxstat_split(table, settings, work, node)
    if node.size < 2 * settings.min_bucket:
        return Split(NO_SPLIT, 0, 0.0, False)
    if settings.split_rule == EXTRA_TREES:
        return find_random_split(table, settings, work, node, state)
    candidate_count = settings.mtry + settings.forced_count
    is_plain = (
        settings.split_rule == EXHAUSTIVE
        and table.has_sort_keys
        and not settings.has_class_weights
        and settings.min_bucket == 1
    )
    is_sortable = is_plain and load_payloads(work, node)
    if is_plain and is_worth_screening(node, candidate_count, is_sortable):
        candidate_count = screen_candidates(table, work, node, candidate_count)
    if is_sortable:
        return find_small_node_split(table, work, node, candidate_count)
    return find_exhaustive_split(table, settings, work, node, candidate_count)


@jit_inline
def _compute_gain(settings: GrowthSettings, node: Node, split: Split) -> float:
    if settings.split_rule == MAXSTAT or settings.split_rule == HELLINGER:
        return split.score
    return split.score - (node.total if node.present_count else node.total * node.total) / node.size


@jit_inline
def _partition_rows(table: TrainingTable, work: Workspace, node: Node, split: Split) -> int:
    """Partition the node's rows, and return the start of the right child.

    Later sums depend on the order: a row that goes right is swapped with the last unvisited row.
    """
    rows, keys = offset_pointer(work.rows, node.start), work.keys
    is_subset = table.is_unordered[split.feature] != 0
    for i in range(node.length):
        value = table.x[rows[i] * table.feature_count + split.feature]
        is_right = is_right_of_split(value, split.value, is_subset, split.missing_goes_right)
        keys[i] = 2 * rows[i] + is_right
    left, right, key = 0, node.length, keys[0]
    for _ in range(node.length):
        step = key & 1
        right -= step
        rows[where(step != 0, right, left)] = key >> 1
        left += 1 - step
        key = keys[where(step != 0, right, left)]
    return node.start + left


@jit_inline
def _select_leaf_class(
    settings: GrowthSettings, work: Workspace, node: Node, state: Pointer
) -> int:
    """Return the class with the largest weight; a tie is broken at random."""
    best_weight, tie_count = 0.0, 0
    for i in range(node.present_count):
        label, weight = work.present_classes[i], 0.0
        for _ in range(work.class_sizes[label]):  # a product could round differently
            weight += settings.class_weights[label]
        if weight > best_weight:
            best_weight, tie_count = weight, 0
        if weight == best_weight:
            work.side_sizes[tie_count] = label
            tie_count += 1
    return work.side_sizes[peek_index(state, tie_count) if tie_count > 1 else 0]
