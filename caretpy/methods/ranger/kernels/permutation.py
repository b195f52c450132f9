"""Permutation importance: the increase in each tree's out-of-bag loss."""

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.ranger.kernels.generator import STATE_SIZE, shuffle_items
from caretpy.methods.ranger.kernels.layout import TrainingTable
from caretpy.methods.ranger.kernels.sampling import Samples
from caretpy.methods.ranger.kernels.trees import TreeArrays, Trees, is_right_of_split
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer, to_pointer_tuple
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel


def compute_loss_increases(
    table: TrainingTable, trees: Trees, samples: Samples, sends_missing_right: bool
) -> FloatArray:
    """Return the increase by tree and feature, continuing each tree's generator.

    With `sends_missing_right`, NaN goes right at every split of the permuted pass, as in ranger.
    """
    is_used = np.zeros((len(trees), table.feature_count), bool)
    # A leaf's feature is 0, so that feature always consumes a shuffle, as it does in ranger.
    tree_indices = np.arange(len(trees)).repeat(np.diff(trees.root_offsets))
    is_used[tree_indices, np.maximum(trees.features, ~trees.features)] = True
    increases, oob_counts = np.zeros(is_used.shape), (samples.inbag_counts == 0).sum(axis=1)
    buffer = np.empty(table.row_count, np.int32)
    arrays = trees.get_arrays()
    _fill_increases(
        table, arrays, samples, oob_counts, is_used, sends_missing_right, buffer, increases
    )
    return increases


@jit_inline
def _compute_loss(table: TrainingTable, trees: TreeArrays, leaf: int, row: int) -> float:
    """Return the squared error of the prediction, or of the observed class's probability."""
    value, outcome, class_count = trees.values[leaf], table.y[row], table.class_count
    if not class_count:
        error = value - outcome
    elif value < class_count:
        error = 1.0 if value != outcome else 0.0
    else:
        error = 1 - trees.class_fractions[(int(value) - class_count) * class_count + int(outcome)]
    return error * error


@jit_internal
def _compute_accuracy(
    table: TrainingTable,
    trees: TreeArrays,
    root: int,
    rows: Pointer,
    permuted_rows: Pointer,
    row_count: int,
    permuted_feature: int,
    sends_missing_right: bool,
) -> float:
    loss = 0.0
    for i in range(row_count):
        node = root
        while trees.left_children[node]:
            code = trees.features[node]
            feature = max(code, ~code)
            row = permuted_rows[i] if feature == permuted_feature else rows[i]
            node = trees.left_children[node] + is_right_of_split(
                table.x[row * table.feature_count + feature],
                trees.values[node],
                code < 0,
                (trees.missing_goes_right[node] != 0) | sends_missing_right,
            )
        loss += _compute_loss(table, trees, node, rows[i])
    return 1 - loss / row_count


@jit_kernel
def _fill_increases(
    table_arrays: TrainingTable,
    tree_arrays: TreeArrays,
    samples: Samples,
    oob_counts: IntArray,
    is_used: BoolArray,
    sends_missing_right: bool,
    buffer: NDArray[np.int32],
    increases: FloatArray,
) -> None:
    table, trees = to_pointer_tuple(table_arrays), to_pointer_tuple(tree_arrays)
    permuted = get_data_pointer(buffer)
    for tree in range(len(oob_counts)):
        state = offset_pointer(get_data_pointer(samples.states), tree * STATE_SIZE)
        rows = offset_pointer(get_data_pointer(samples.oob_rows), tree * (table.row_count + 1))
        root, count = trees.root_offsets[tree], oob_counts[tree]
        for i in range(count):
            permuted[i] = rows[i]
        baseline = _compute_accuracy(table, trees, root, rows, rows, count, -1, False)
        for feature in range(table.feature_count):
            if is_used[tree, feature]:
                shuffle_items(state, permuted, count)
                increases[tree, feature] = baseline - _compute_accuracy(
                    table, trees, root, rows, permuted, count, feature, sends_missing_right
                )
