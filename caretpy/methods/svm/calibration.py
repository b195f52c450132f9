"""kernlab's internal cross-validations: for Platt scaling, and for the ``cross`` argument."""

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.spec import FitContext
from caretpy.methods.svm.expansion import KernelExpansion
from caretpy.methods.svm.fitted import vote_for_classes
from caretpy.methods.svm.kernels.kernel_values import KernelParameters
from caretpy.methods.svm.kernels.platt import (
    assign_calibration_folds,
    fit_sigmoids,
    list_class_pairs,
)
from caretpy.methods.svm.problems import Workspace
from caretpy.rcompat.factors import sort_levels
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray

CROSS_ERROR = "The SVM's `cross` is the plain error rate; kernlab mixes up the classes here."
_SIGMOID_RIDGE = 1e-3


def fit_platt_sigmoids(
    workspace: Workspace,
    x: Predictors,
    kernel_parameters: KernelParameters,
    cost: float,
    weights: FloatArray,
    stream: Stream,
    swaps_classes: bool = False,
) -> tuple[FloatArray, int]:
    """Fit each class pair's sigmoid to decision values from three folds of the training rows `x`.

    `swaps_classes` swaps the two classes in the folds' fits, reproducing a bug of kernlab. The
    result is that of `fit_sigmoids`.
    """
    pairs = list_class_pairs(len(weights))
    training_rows, sizes, held_out, folds = assign_calibration_folds(
        workspace.class_offsets, pairs, swaps_classes, stream.state
    )
    problems = workspace.build_pair_problems(weights, pairs.repeat(3, axis=0), training_rows, sizes)
    if swaps_classes:
        problems = problems._replace(targets=-problems.targets, weights=-problems.weights)
    expansion = workspace.solve(problems, kernel_parameters, cost)[0]
    decisions = _evaluate_at_rows(expansion, x, workspace.basis.index[held_out], folds)
    is_infinite = np.isinf(decisions)  # the fold's training rows had only one class
    decisions[is_infinite] = np.sign(decisions[is_infinite])
    is_second_class = workspace.outcome[held_out] == pairs[folds // 3, 1]
    return fit_sigmoids(decisions, is_second_class, problems.starts[::3] // 2, _SIGMOID_RIDGE)


def _evaluate_at_rows(
    expansion: KernelExpansion, x: Predictors, rows: IntArray, functions: IntArray
) -> FloatArray:
    """Return, for each i, decision function ``functions[i]`` at row ``rows[i]`` of `x`."""
    decisions = np.empty(len(rows))
    for block, values in expansion.evaluate_in_blocks(x):
        is_in_block = (block.start <= rows) & (rows < block.stop)
        decisions[is_in_block] = values[rows[is_in_block] - block.start, functions[is_in_block]]
    return decisions


def _kernlab_mislabels_classes(training: FitContext, classes: IntArray) -> bool:
    """Return whether kernlab's codes for the `classes` of a fold differ from the outcome's."""
    levels = training.y.levels
    if levels is None:
        return False
    is_weighted = training.options["class_weights"] is not None
    is_reordered = is_weighted and sort_levels(levels.texts) != levels.texts
    return is_reordered or len(np.unique(classes)) < len(levels)


def compute_cross_error(
    workspace: Workspace,
    training: FitContext,
    kernel_parameters: KernelParameters,
    cost: float,
    weights: FloatArray,
    stream: Stream,
) -> float | None:
    """Return the error rate or mean squared error over `cross` random folds; None if it is 0."""
    x = training.x
    row_count, fold_count = len(x), min(int(workspace.options["cross"]), len(x))
    if not fold_count:
        return None
    shuffled_rows = np.argsort(workspace.basis.index)[stream.sample_int(row_count)]
    folds = [shuffled_rows[k::fold_count] for k in range(fold_count)]
    error = 0.0
    for k, fold in enumerate(folds):
        rows = np.concatenate(folds[:k] + folds[k + 1 :])
        if training.last and _kernlab_mislabels_classes(training, workspace.outcome[rows]):
            training.log.record_deviation(CROSS_ERROR)
        problems = workspace.build_problems(weights, rows)
        expansion = workspace.solve(problems, kernel_parameters, cost)[0]
        values = expansion.compute_decisions(x.take(workspace.basis.index[fold]))
        if workspace.classes is None:
            scale = workspace.y_scale.scale[0] if workspace.y_scale else 1.0
            error += scale**2 * np.sum((values[:, 0] - workspace.outcome[fold]) ** 2) / row_count
        else:
            error += (
                np.mean(vote_for_classes(values, len(workspace.classes)) != workspace.outcome[fold])
                / fold_count
            )
    return float(error)
