"""rpart's internal cross-validation, which gives the ``xerror`` and ``xstd`` of the cp table."""

import numpy as np

from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.rpart.fitting import get_grower
from caretpy.methods.rpart.kernels import accumulate_errors, route_rows
from caretpy.methods.spec import FitContext
from caretpy.numerics.cart import Control, SplitCriterion, Tree
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray

TRANSPOSED_LOSS = "`xerror` used the `loss` matrix as given; rpart transposes it there."
STOPPED_ROWS = "`xerror` scored rows that stop at a split; rpart reuses the previous row's error."


def draw_folds(row_count: int, fold_count: int, stream: Stream) -> IntArray:
    """Return each row's fold index."""
    return stream.sample_int(row_count) % fold_count


def find_growth_nodes(
    tree: Tree, x: FloatArray, weights: FloatArray, is_held_out: BoolArray, control: Control
) -> IntArray:
    """Return the index of each row's terminal node, for a tree that was grown on the other rows."""
    x = np.require(x, np.float64, ["C", "W"])
    # rpart finds a node's majority side only while it searches for surrogates.
    weights = weights * ~is_held_out * (control.maxsurrogate > 0)
    return route_rows(
        x, weights, is_held_out, tree.nodes, tree.splits, tree.sides, tree.usesurrogate
    )


def cross_validate_tree(
    tree: Tree,
    training: FitContext,
    control: Control,
    criterion: SplitCriterion,
    rows: IntArray,
    fold_indices: IntArray,
    stream: Stream,
) -> FloatArray:
    """Return ``xerror`` and ``xstd`` for each row of the cp table of `tree`, grown on `rows`.

    Sums run in rpart's order, since scripts select the first minimum.
    """
    totals = np.zeros((len(tree.cp_table), 2))
    if len(tree.nodes) == 1:
        return totals
    x, y = training.x.values[rows], training.y.values[rows].astype(float)
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
    held_out_masks = [fold_indices == fold for fold in np.unique(fold_indices)]
    # A subtree is represented by the geometric mean of its interval of complexities.
    complexities = np.append(tree.alpha, np.unique(tree.nodes["complexity"][tree.is_split]))[::-1]
    thresholds = np.append(10 * complexities[0], np.sqrt(complexities[:-1] * complexities[1:]))
    # Both are rescaled from the previous fold's training weight to the next one's.
    total_weights = np.array(
        [weights.cumsum()[-1], *((weights * ~m).cumsum()[-1] for m in held_out_masks)]
    )
    ratios = total_weights[1:] / total_weights[:-1]
    alphas = np.cumprod([tree.alpha, *ratios])[1:]
    training_masks = (np.bincount(rows[~m], minlength=len(training.y)) > 0 for m in held_out_masks)
    fold_trees = get_grower(training).grow_fold_trees(
        rows, training.weights, control, criterion, zip(training_masks, alphas, strict=True)
    )
    errors, is_emulated = np.zeros(len(totals)), stream.emulation.reproduces_caret_bugs
    for (fold_tree, class_weights), mask, ratio in zip(
        fold_trees, held_out_masks, ratios, strict=True
    ):
        thresholds *= ratio
        loss = class_weights[:, None] * _choose_loss(
            criterion, len(class_weights), training, stream
        )
        terminal_indices = find_growth_nodes(fold_tree, x, weights, mask, control)[mask]
        held_out = terminal_indices, y[mask], weights[mask]
        if accumulate_errors(
            fold_tree.nodes,
            *held_out,
            np.ascontiguousarray(loss),
            thresholds,
            is_emulated,
            errors,
            totals,
        ):
            should_reproduce_bug(STOPPED_ROWS, training, stream)
    with np.errstate(invalid="ignore"):
        totals[:, 1] = np.sqrt(totals[:, 1] - totals[:, 0] ** 2 / total_weights[0])
    return totals * tree.risk_scale


def _choose_loss(
    criterion: SplitCriterion, class_count: int, training: FitContext, stream: Stream
) -> FloatArray:
    """Return the loss matrix, by true and predicted class."""
    if (loss := criterion.loss) is None:
        return 1 - np.eye(class_count)
    if (loss != loss.T).any() and should_reproduce_bug(TRANSPOSED_LOSS, training, stream):
        return loss.T
    return loss
