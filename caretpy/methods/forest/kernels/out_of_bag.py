"""Out-of-bag (OOB) predictions and errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.forest.kernels.classification.workspace import ClassificationWorkspace
from caretpy.methods.forest.kernels.features import RankedFeatures
from caretpy.methods.forest.kernels.layout import ScratchBuffers
from caretpy.methods.forest.kernels.random import argmax_random_ties, scan_maximum, skip_random
from caretpy.methods.forest.kernels.traversal import descend_to_leaves
from caretpy.numerics.pointers import Pointer, get_data_pointer, offset_pointer
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel


class OutOfBagVotes(NamedTuple):
    """The out-of-bag votes of the trees so far.

    Attributes:
        cutoff: Per class, the divisor of its vote fraction.
        reports_errors: Whether to break ties and count errors. Otherwise only the generator
            advances.
        votes, counts: Per row, the votes for each class, and their sum.
        predictions: Per row, the predicted class, or -1 until the row has been out of bag.
        random_counts: Per row, the random numbers that `argmax_random_ties` consumes.
        is_tied: Per row, whether those numbers determine the prediction.
        error_counts, voted_counts: Per tree of the batch and true class, the number of
            misclassified rows, and of rows that have a vote.
    """

    cutoff: FloatArray
    reports_errors: bool
    has_equal_cutoffs: bool
    votes: NDArray[np.int32]
    counts: IntArray
    predictions: IntArray
    random_counts: IntArray
    is_tied: IntArray
    error_counts: IntArray
    voted_counts: IntArray


class HoldoutRows(NamedTuple):
    """Test rows, as the arguments of `add_oob_votes`: they are out of bag for every tree."""

    features: RankedFeatures
    workspace: ClassificationWorkspace
    votes: OutOfBagVotes
    inbag_counts: NDArray[np.int32]
    scratch: ScratchBuffers


def allocate_oob_votes(
    row_count: int, cutoff: FloatArray, tree_count: int, reports_errors: bool
) -> OutOfBagVotes:
    return OutOfBagVotes(
        cutoff=cutoff,
        reports_errors=reports_errors,
        has_equal_cutoffs=bool((cutoff == cutoff[0]).all()),
        votes=np.zeros((row_count, len(cutoff)), np.int32),
        counts=np.zeros(row_count, np.int64),
        predictions=np.full(row_count, -1, np.int64),
        random_counts=np.zeros(row_count, np.int64),
        is_tied=np.zeros(row_count, np.int64),
        error_counts=np.zeros((tree_count, len(cutoff)), np.int64),
        voted_counts=np.zeros((tree_count, len(cutoff)), np.int64),
    )


@jit_internal
def _find_oob_leaves(
    links: Pointer, values: Pointer, x: Pointer, row_count: int, feature_count: int,
    inbag_counts: Pointer, oob_rows: Pointer, buffer: Pointer, leaves: Pointer,
) -> int:  # fmt: skip
    """List the out-of-bag rows, find their `leaves`, and return their count."""
    oob_count = 0
    for row in range(row_count):
        oob_rows[oob_count], buffer[oob_count], leaves[row] = row, row, 0
        oob_count += inbag_counts[row] == 0
    descend_to_leaves(
        links, values, x, feature_count, buffer, oob_count if links[1] else 0, leaves,
        offset_pointer(buffer, row_count),
    )  # fmt: skip
    return oob_count


@jit_internal
def add_oob_votes(
    features: RankedFeatures, workspace: ClassificationWorkspace, oob: OutOfBagVotes, tree: int,
    inbag_counts: Pointer, links: Pointer, values: Pointer, scratch: ScratchBuffers, state: Pointer,
) -> None:  # fmt: skip
    """Add a tree's votes and, as R does after each tree, predict every row that has a vote.

    With equal cutoffs and no tie, a row's prediction and `random_counts` entry stay valid until it
    gets a vote for another class.
    """
    oob_rows, leaves, scores = scratch.row_buffer, scratch.sort_indices, workspace.left_totals
    oob_count = _find_oob_leaves(
        links, values, features.x, features.row_count, features.feature_count, inbag_counts,
        oob_rows, scratch.traversal_buffer, leaves,
    )  # fmt: skip
    changed_count = 0
    for i in range(oob_count):
        row = oob_rows[i]
        k = int(values[leaves[row]])
        oob.votes[row * workspace.class_count + k] += 1
        oob.counts[row] += 1
        oob_rows[changed_count] = row
        changed_count += (
            (k != oob.predictions[row]) | (oob.is_tied[row] != 0) | (not oob.has_equal_cutoffs)
        )
    for i in range(changed_count):
        row = oob_rows[i]
        _score_votes(oob, row, workspace.class_count, scores)
        oob.predictions[row], oob.random_counts[row], is_tied = scan_maximum(
            scores, workspace.class_count
        )
        oob.is_tied[row] = is_tied
    if oob.reports_errors:
        _predict_and_count_errors(features.row_count, workspace, oob, tree, state)
    else:
        skipped_count = 0
        for row in range(features.row_count):
            skipped_count += oob.random_counts[row]
        skip_random(skipped_count, state)


@jit_inline
def _predict_and_count_errors(
    row_count: int, workspace: ClassificationWorkspace, oob: OutOfBagVotes, tree: int,
    state: Pointer,
) -> None:  # fmt: skip
    scores = workspace.left_totals
    error_counts = offset_pointer(oob.error_counts, tree * workspace.class_count)
    voted_counts = offset_pointer(oob.voted_counts, tree * workspace.class_count)
    for k in range(workspace.class_count):
        error_counts[k], voted_counts[k] = 0, 0
    skipped_count = 0
    for row in range(row_count):
        if oob.is_tied[row]:
            skip_random(skipped_count, state)
            _score_votes(oob, row, workspace.class_count, scores)
            oob.predictions[row] = argmax_random_ties(
                scores, workspace.class_count, state, use_float32=False
            )
            skipped_count = 0
        else:
            skipped_count += oob.random_counts[row]
        if oob.counts[row]:
            voted_counts[workspace.labels[row]] += 1
            error_counts[workspace.labels[row]] += oob.predictions[row] != workspace.labels[row]
    skip_random(skipped_count, state)


@jit_inline
def _score_votes(oob: OutOfBagVotes, row: int, class_count: int, scores: Pointer) -> None:
    for k in range(class_count):
        scores[k] = oob.votes[row * class_count + k]
        if not oob.has_equal_cutoffs:  # equal cutoffs would not change the order
            scores[k] = scores[k] / oob.counts[row] / oob.cutoff[k]


@jit_kernel
def update_oob_means(
    root_offsets: IntArray, links: NDArray[np.int32], values: FloatArray,
    inbag_counts: NDArray[np.int32], x: FloatArray, y: FloatArray, means: FloatArray,
    oob_counts: IntArray, oob_rows: IntArray, buffer: IntArray, leaves: IntArray,
    errors: FloatArray,
) -> None:  # fmt: skip
    """Update each row's running mean of OOB predictions, and write the MSE after each tree."""
    (row_count, feature_count), tree_count = x.shape, len(errors)
    y = get_data_pointer(y)
    means = get_data_pointer(means)
    oob_counts = get_data_pointer(oob_counts)
    rows = get_data_pointer(oob_rows)
    for tree in range(tree_count):
        root = root_offsets[tree]
        tree_inbag_counts = offset_pointer(get_data_pointer(inbag_counts), tree * row_count)
        tree_links = offset_pointer(get_data_pointer(links), 2 * root)
        tree_values = offset_pointer(get_data_pointer(values), root)
        oob_count = _find_oob_leaves(
            tree_links, tree_values, get_data_pointer(x), row_count, feature_count,
            tree_inbag_counts, rows, get_data_pointer(buffer), get_data_pointer(leaves),
        )  # fmt: skip
        for i in range(oob_count):
            row, value = rows[i], tree_values[get_data_pointer(leaves)[rows[i]]]
            means[row] = (oob_counts[row] * means[row] + value) / (oob_counts[row] + 1)
            oob_counts[row] += 1
        squared_error, predicted_count = 0.0, 0
        for row in range(row_count):
            if oob_counts[row]:
                squared_error += (y[row] - means[row]) * (y[row] - means[row])
                predicted_count += 1
        errors[tree] = squared_error / predicted_count
