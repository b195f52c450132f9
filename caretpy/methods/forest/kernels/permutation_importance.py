"""Permutation importance: the increase in a tree's out-of-bag error when a feature is permuted.

A permutation can change a row's leaf only from the first split on that feature in the row's path.
Traversal restarts there, and the many rows without such a split keep their prediction.
"""

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.random import draw_index_below
from caretpy.methods.forest.kernels.traversal import has_level
from caretpy.numerics.pointers import Pointer, get_data_pointer
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray, IntScalar
from caretpy.runtime.jit import jit_inline, jit_kernel

Int32Matrix = NDArray[np.int32]
_ABSENT = -1


@jit_inline
def _get_split_feature(links: Pointer, node: IntScalar) -> np.int64:
    feature = np.int64(links[2 * node])
    return ~feature if feature < 0 else feature


@jit_inline
def _select_child(links: Pointer, values: Pointer, node: np.int64, value: float) -> np.int64:
    if links[2 * node] < 0:
        return links[2 * node + 1] + 1 - has_level(values[node], value)
    return links[2 * node + 1] + np.int64(value > values[node])


@jit_kernel
def accumulate_permutation_losses(
    root_offsets: IntArray, links: Int32Matrix, values: FloatArray, inbag_counts: Int32Matrix,
    states: GeneratorState, x: FloatArray, y: FloatArray, permutation_count: int, sums: FloatArray,
    squared_sums: FloatArray, local_importance: FloatArray,
) -> None:  # fmt: skip
    """Add each tree's losses to `sums` and `squared_sums`, indexed by feature and measure.

    Per-row losses go to `local_importance`, indexed by feature and row, unless it is empty.
    """
    row_count, feature_count = x.shape
    rows = np.empty(row_count, np.int64)
    used_features = np.empty(feature_count, np.int64)
    feature_slots = np.empty(feature_count, np.int64)
    baseline = np.empty(row_count)
    permuted = np.empty((permutation_count, row_count))
    permuted_values = np.empty(row_count)
    losses, class_sizes = np.empty(sums.shape[1]), np.empty(sums.shape[1])
    for tree in range(len(root_offsets) - 1):
        node_links = links[root_offsets[tree] : root_offsets[tree + 1]]
        tree_links = get_data_pointer(node_links)
        tree_values = get_data_pointer(values[root_offsets[tree] :])
        oob_count = _list_oob_rows(inbag_counts[tree], rows)
        used_count = _list_used_features(node_links, used_features, feature_slots)
        first_splits = np.full((used_count, oob_count), _ABSENT, np.int32)
        for i in range(oob_count):
            node = np.int64(0)
            while tree_links[2 * node + 1]:
                feature = _get_split_feature(tree_links, node)
                if first_splits[feature_slots[feature], i] == _ABSENT:
                    first_splits[feature_slots[feature], i] = node
                node = _select_child(tree_links, tree_values, node, x[rows[i], feature])
            baseline[i] = tree_values[node]
        state = get_data_pointer(states[tree])
        for slot in range(used_count):
            permuted_feature = used_features[slot]
            for i in range(oob_count):
                permuted_values[i] = x[rows[i], permuted_feature]
            for permutation in range(permutation_count):  # each permutes the previous one
                for last in range(oob_count - 1, -1, -1):
                    other = draw_index_below(last + 1, state)
                    permuted_values[last], permuted_values[other] = (
                        permuted_values[other],
                        permuted_values[last],
                    )
                for i in range(oob_count):
                    node = np.int64(first_splits[slot, i])
                    if node == _ABSENT:
                        permuted[permutation, i] = baseline[i]
                        continue
                    while tree_links[2 * node + 1]:
                        feature = _get_split_feature(tree_links, node)
                        value = (
                            permuted_values[i]
                            if feature == permuted_feature
                            else x[rows[i], feature]
                        )
                        node = _select_child(tree_links, tree_values, node, value)
                    permuted[permutation, i] = tree_values[node]
            if len(losses) > 1:
                _compute_accuracy_decrease(
                    rows, oob_count, y, baseline, permuted, losses, class_sizes,
                    local_importance[permuted_feature],
                )  # fmt: skip
            else:
                losses[0] = _compute_mse_increase(
                    rows, oob_count, y, baseline, permuted, local_importance[permuted_feature]
                )
            for k in range(len(losses)):
                sums[permuted_feature, k] += losses[k]
                squared_sums[permuted_feature, k] += losses[k] * losses[k]


@jit_inline
def _list_oob_rows(inbag_counts: Int32Matrix, rows: IntArray) -> int:
    oob_count = 0
    for row in range(len(inbag_counts)):
        rows[oob_count] = row
        oob_count += inbag_counts[row] == 0
    return oob_count


@jit_inline
def _list_used_features(
    node_links: Int32Matrix, used_features: IntArray, feature_slots: IntArray
) -> int:
    """List a tree's features in ascending order, with their list indices in `feature_slots`."""
    for feature in range(len(feature_slots)):
        feature_slots[feature] = _ABSENT
    for node in range(len(node_links)):
        if node_links[node, 1]:
            feature_slots[_get_split_feature(get_data_pointer(node_links), node)] = 0
    used_count = 0
    for feature in range(len(feature_slots)):
        if feature_slots[feature] != _ABSENT:
            used_features[used_count], feature_slots[feature] = feature, used_count
            used_count += 1
    return used_count


@jit_inline
def _compute_accuracy_decrease(
    rows: IntArray, oob_count: int, y: FloatArray, baseline: FloatArray, permuted: FloatArray,
    losses: FloatArray, class_sizes: FloatArray, local_importance: FloatArray,
) -> None:  # fmt: skip
    """Fill `losses` per class and overall.

    In `local_importance`, R counts every changed prediction as a loss unless it becomes correct.
    """
    for k in range(len(losses)):
        losses[k] = class_sizes[k] = 0.0
    for i in range(oob_count):
        label = y[rows[i]]
        class_sizes[int(label)] += 1
        if permuted[0, i] != baseline[i]:
            loss = np.float64(baseline[i] == label) - np.float64(permuted[0, i] == label)
            losses[int(label)] += loss
            losses[-1] += loss
            if len(local_importance):
                local_importance[rows[i]] += -1.0 if permuted[0, i] == label else 1.0
    class_sizes[-1] = oob_count
    for k in range(len(losses)):
        losses[k] /= max(class_sizes[k], 1.0)


@jit_inline
def _compute_mse_increase(
    rows: IntArray, oob_count: int, y: FloatArray, baseline: FloatArray, permuted: FloatArray,
    local_importance: FloatArray,
) -> float:  # fmt: skip
    """Sum in R's order, because scaling by the standard error amplifies rounding differences."""
    baseline_total = permuted_total = 0.0
    for permutation in range(len(permuted)):
        for i in range(oob_count):
            baseline_error = (baseline[i] - y[rows[i]]) ** 2
            permuted_error = (permuted[permutation, i] - y[rows[i]]) ** 2
            baseline_total = baseline_total + (0.0 if permutation else baseline_error)
            permuted_total = permuted_total + permuted_error
            if len(local_importance):
                local_importance[rows[i]] += (permuted_error - baseline_error) / len(permuted)
    return (permuted_total / len(permuted) - baseline_total) / oob_count
