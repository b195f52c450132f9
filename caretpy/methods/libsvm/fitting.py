"""Validating e1071's arguments, and fitting one support vector machine."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.libsvm.calibration import (
    cross_validate,
    estimate_laplace_scale,
    fit_platt_sigmoids,
)
from caretpy.methods.libsvm.fitted import TYPES, Svm, SvmSettings
from caretpy.methods.libsvm.solver import Solver
from caretpy.methods.spec import FitContext
from caretpy.methods.svm.fitted import MAX_DEGREE
from caretpy.methods.svm.fitting import read_class_weights
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

SUPPORTED_TYPES = [name for name in TYPES if name != "one-classification"]
ARGUMENTS: dict[str, Any] = {
    "scale": True,
    "type": None,
    "degree": 3,
    "gamma": None,
    "coef0": 0,
    "nu": 0.5,
    "class_weights": None,
    "cachesize": 600,
    "tolerance": 0.001,
    "epsilon": 0.1,
    "shrinking": True,
    "cross": 0,
    "probability": None,
    "fitted": True,
    "verbose": False,
}


def check_arguments(training: FitContext) -> None:
    """Validate every option but the kernel and the cost."""
    options, y = training.options, training.y
    for name in ("shrinking", "fitted", "verbose"):
        validate_bool(options[name], name)
    for flag in np.ravel(np.array(options["scale"], object)):
        validate_bool(flag, "scale")
    for name in ("epsilon", "cachesize"):
        validate_float(options[name], name, low=0)
    if options["gamma"] is not None:
        validate_float(options["gamma"], "gamma", low=0)
    validate_float(options["coef0"], "coef0")
    validate_integer(options["degree"], "degree", 1, MAX_DEGREE)
    for name, high in (("tolerance", np.inf), ("nu", 1)):
        if validate_float(options[name], name, 0, high) == 0:
            raise ValueError(f"`{name}` must be above 0, not {options[name]}.")
    if validate_integer(options["cross"], "cross", 0, len(y)) == 1:
        raise ValueError("`cross` must be at least 2, or 0 for no cross-validation, not 1.")
    if options["probability"] is not None:
        has_probabilities = validate_bool(options["probability"], "probability")
        if training.class_probs and not has_probabilities:
            raise ValueError("classProbs=True needs a probability model. Drop probability=False.")
    svm_type = _get_type(training)
    if options["class_weights"] is not None and svm_type != "C-classification":
        raise ValueError(f"`class_weights` applies to C-classification. Remove it for {svm_type}.")
    _compute_class_weights(training)
    is_used = {"epsilon": svm_type == "eps-regression", "nu": svm_type.startswith("nu")}
    unused_defaults = {name: ARGUMENTS[name] for name in is_used if not is_used[name]}
    warn_if_ineffective(training, unused_defaults, f"in {svm_type}")


def _get_type(training: FitContext) -> str:
    choices = [name for name in SUPPORTED_TYPES if name.endswith(training.y.task)]
    svm_type = training.options["type"]
    return choices[0] if svm_type is None else match_choice(svm_type, "type", choices)


def _compute_class_weights(training: FitContext) -> FloatArray:
    """Return the factor of the cost for each level."""
    class_weights, y = training.options["class_weights"], training.y
    weights = np.ones(y.n_classes)
    if isinstance(class_weights, str):
        validate_choice(class_weights, "class_weights", ["inverse"])
        return 1 / np.maximum(y.count_class_rows(), 1)
    if class_weights is not None and y.levels is not None:
        for code, weight in read_class_weights(class_weights, y.levels).items():
            weights[code] = weight
    return weights


def fit_svm(training: FitContext, kernel: str, cost: float, stream: Stream) -> Svm:
    """Fit e1071's ``svm``, with its options from `training`."""
    x, y, options = training.x, training.y, training.options
    if cost <= 0:
        raise ValueError(f"`cost` must be above 0, not {cost}.")
    if (y.values == y.values[0]).all():
        raise ValueError("The outcome is constant in the training rows, so no SVM can be fitted.")
    settings = SvmSettings(
        type=_get_type(training),
        kernel=kernel,
        cost=cost,
        degree=int(options["degree"]),
        gamma=1 / len(x.names) if options["gamma"] is None else float(options["gamma"]),
        coef0=float(options["coef0"]),
        nu=float(options["nu"]),
        epsilon=float(options["epsilon"]),
        probability=bool(options["probability"] or (training.class_probs and y.levels)),
    )
    solver = x.shared("libsvm", lambda: Solver(training, _compute_class_weights(training), stream))
    machine = solver.fit(settings, solver.basis.index)
    if not len(machine.coefs):
        raise ValueError("The SVM has no support vectors. Lower `epsilon`.")
    model = Svm(
        **vars(settings), machine=machine, names=x.names, levels=y.levels, y_scale=solver.y_scale
    )
    if settings.probability and machine.labels is None:
        model = replace(model, sigma=estimate_laplace_scale(solver, settings, x, stream))
    elif settings.probability and machine.labels is not None:
        sigmoids = fit_platt_sigmoids(solver, settings, x, machine.labels, stream)
        model = replace(model, sigmoids=sigmoids)
    if fold_count := min(int(options["cross"]), len(x)):
        model = replace(model, **cross_validate(solver, settings, x, fold_count, stream))
    if training.last and options["fitted"]:
        decisions = machine.expansion.compute_decisions(x)
        fitted = model.convert_decisions(decisions)
        residuals = None if y.levels else y.values - fitted
        model = replace(model, decisions=decisions, fitted=fitted, residuals=residuals)
    return model
