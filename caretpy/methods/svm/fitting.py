"""Fitting one support vector machine, with kernlab's bugs either fixed or emulated."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from caretpy.methods.by_class import read_values_by_label
from caretpy.methods.deviations import fail_if_emulating, should_reproduce_bug
from caretpy.methods.spec import FitContext
from caretpy.methods.svm.calibration import compute_cross_error, fit_platt_sigmoids
from caretpy.methods.svm.fitted import Ksvm, to_kernel_parameters
from caretpy.methods.svm.kernels.kernel_values import KernelParameters
from caretpy.methods.svm.kernels.smo import Solutions
from caretpy.methods.svm.problems import Workspace
from caretpy.rcompat.factors import Levels, sort_levels
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import format_quoted_list

COUPLING = (
    "SVM probabilities for four or more classes were coupled as by Wu, Lin and Weng; kernlab "
    "mixes up the pairs."
)
SHIFTED_LABELS = "An SVM was fitted to rows that lack a class, where kernlab shifts the labels."
MISASSIGNED_WEIGHTS = (
    "Each class got its own weight; kernlab assigns these weights to other classes."
)
INVERTED = "SVM probabilities with class weights match their classes; kernlab inverts them."

# kernlab fails in these cases, so an emulation does too.
ABSENT_CLASS = "SVM probabilities were fitted to rows that lack a class, on which kernlab fails."
UNNAMED_WEIGHTS = "Classes without a class weight got 1; kernlab leaves their cost undefined."
WEIGHTED_PAIRS = (
    "SVM probabilities were fitted with weights on three or more classes, on which kernlab fails."
)
TINY_CLASS = "SVM probabilities were fitted to a class of very few rows, on which kernlab fails."
STALLED = "An SVM's sigmoid was kept where its line search stalled, on which kernlab fails."


_fail_if_emulating = partial(fail_if_emulating, package="kernlab")


def get_workspace(training: FitContext, stream: Stream) -> Workspace:
    return training.x.shared("svm", lambda: Workspace(training, stream))


def fit_svm(training: FitContext, kpar: dict[str, float], cost: float, stream: Stream) -> Ksvm:
    """Fit kernlab's C-svc or eps-svr, with the kernel that `kpar` describes."""
    workspace, options, kernel_parameters = (
        get_workspace(training, stream),
        training.options,
        to_kernel_parameters(kpar),
    )
    weights = _compute_class_weights(training, workspace, stream)
    problems = training.x.shared(
        "svm problems",
        lambda: workspace.build_problems(weights, np.arange(len(training.y))),
        weights.tolist(),
    )
    expansion, solutions = workspace.solve(
        problems, kernel_parameters, cost, bool(options["shrinking"])
    )
    if not len(expansion.rows):
        raise ValueError("The SVM has no support vectors. Raise `C`, or lower `epsilon`.")
    model = Ksvm(
        expansion=expansion.prune_basis() if training.last else expansion,
        names=training.x.names,
        param={"C": cost} if training.y.levels else {"epsilon": options["epsilon"], "C": cost},
        kpar=kpar,
        obj=solutions.objective,
        y_scale=workspace.y_scale,
        levels=training.y.levels,
        classes=workspace.classes,
        cross=compute_cross_error(workspace, training, kernel_parameters, cost, weights, stream),
    )
    if workspace.classes is not None:
        class_count = len(workspace.classes)
        if training.class_probs or options["prob_model"]:
            sigmoids = _fit_probability_model(training, kernel_parameters, cost, weights, stream)
            as_kernlab = class_count > 3 and should_reproduce_bug(COUPLING, training, stream)
            model = replace(model, prob_model=sigmoids, couples_as_kernlab=as_kernlab)
        elif workspace.classes[-1] >= class_count and should_reproduce_bug(
            SHIFTED_LABELS, training, stream
        ):
            model = replace(model, classes=np.arange(class_count))
    if training.last and options["fit"]:
        return _add_training_error(model, training, workspace, solutions)
    return model


def read_class_weights(class_weights: Any, levels: Levels) -> dict[int, float]:
    """Return `class_weights` keyed by class code, in the order given."""
    if not isinstance(class_weights, Mapping | pd.Series):
        example = dict.fromkeys(levels.labels[:2], 1.0)
        raise TypeError(
            f"`class_weights` must name each class, as in {example}, but is {class_weights!r}."
        )
    weights = read_values_by_label(class_weights, "class_weights", levels)
    if zero_labels := [levels.labels[code] for code, weight in weights.items() if not weight]:
        raise ValueError(
            f"`class_weights` must be above 0, but is 0 for {format_quoted_list(zero_labels)}."
        )
    return weights


def _compute_class_weights(
    training: FitContext, workspace: Workspace, stream: Stream
) -> FloatArray:
    """Return the weight of each class that is present."""
    class_weights, levels = training.options["class_weights"], training.y.levels
    if class_weights is None or levels is None or workspace.classes is None:
        return np.ones(len(workspace.class_offsets) - 1)
    weights_by_code = read_class_weights(class_weights, levels)
    correct_weights = np.array(
        [weights_by_code.get(code, 1.0) for code in workspace.classes.tolist()]
    )
    if len(weights_by_code) < len(levels):
        _fail_if_emulating(UNNAMED_WEIGHTS, training, stream)
        return correct_weights
    # kernlab applies the permutation of the names where it needs the inverse.
    kernlab_weights = np.array(list(weights_by_code.values()))[list(weights_by_code)][
        : len(correct_weights)
    ]
    if (correct_weights != kernlab_weights).any() and should_reproduce_bug(
        MISASSIGNED_WEIGHTS, training, stream
    ):
        return kernlab_weights
    return correct_weights


def _fit_probability_model(
    training: FitContext,
    kernel_parameters: KernelParameters,
    cost: float,
    weights: FloatArray,
    stream: Stream,
) -> FloatArray:
    """Return Platt's A and B for each pair of classes."""
    workspace, levels, swaps_classes = get_workspace(training, stream), training.y.levels, False
    assert levels is not None
    min_class_size, second_class_size, *_ = sorted(
        (workspace.class_offsets[1:] - workspace.class_offsets[:-1]).tolist()
    )
    if len(weights) < len(levels):
        _fail_if_emulating(ABSENT_CLASS, training, stream)
    if min_class_size == 1 or (
        min_class_size + second_class_size < 6 and len(training.x.names) > 1
    ):
        _fail_if_emulating(TINY_CLASS, training, stream)
    if training.options["class_weights"] is not None:
        if len(levels) > 2:
            _fail_if_emulating(WEIGHTED_PAIRS, training, stream)
        elif sort_levels(levels.texts) != levels.texts:
            swaps_classes = should_reproduce_bug(INVERTED, training, stream)
    sigmoids, stalled = fit_platt_sigmoids(
        workspace, training.x, kernel_parameters, cost, weights, stream, swaps_classes
    )
    if stalled:
        _fail_if_emulating(STALLED, training, stream)
    return sigmoids


def _add_training_error(
    model: Ksvm, training: FitContext, workspace: Workspace, solutions: Solutions
) -> Ksvm:
    """Add the fitted values and their loss. As in kernlab, regression values stay standardised."""
    y = training.y.values
    if model.levels is not None:
        fitted = _predict_training_classes(model, training, workspace, solutions)
        return replace(model, fitted=fitted, ymatrix=y, error=float(np.mean(fitted != y)))
    values = model.expansion.compute_decisions(training.x)[:, 0]
    y = model.y_scale.transform(y) if model.y_scale else y
    return replace(model, fitted=values, ymatrix=y, error=float(np.mean((values - y) ** 2)))


def _predict_training_classes(
    model: Ksvm, training: FitContext, workspace: Workspace, solutions: Solutions
) -> IntArray:
    """Return the training rows' classes. With two, only rows near the boundary are predicted."""
    if model.classes is None or len(model.classes) > 2:
        return model.predict_response(training.x)
    values, error_bound = workspace.approximate_decisions(solutions)
    fitted, is_uncertain = (
        model.classes[(values > 0).astype(np.int64)],
        np.abs(values) <= error_bound,
    )
    if is_uncertain.any():
        fitted[is_uncertain] = model.predict_response(training.x.take(is_uncertain))
    return fitted
