"""The `Model` records of kernlab's SVM methods, with their argument validation."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.deviations import warn_if_ineffective
from caretpy.methods.spec import Candidate, FitContext, GridFromTraining, Model, OrderBy, Parameter
from caretpy.methods.svm.fitted import MAX_DEGREE, Ksvm
from caretpy.methods.svm.fitting import fit_svm, get_workspace, read_class_weights
from caretpy.methods.svm.grids import (
    build_cost_grid,
    build_linear_grid,
    build_polynomial_grid,
    build_radial_grid,
    build_weighted_grid,
)
from caretpy.methods.svm.sigma import estimate_sigmas
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    validate_bool,
    validate_choice,
    validate_float,
    validate_integer,
)

_ARGUMENTS = {
    "scaled": True,
    "type": None,
    "epsilon": 0.1,
    "prob_model": None,
    "class_weights": None,
    "cross": 0,
    "fit": True,
    "cache": 600,
    "tol": 0.001,
    "shrinking": True,
    "verbose": False,
}
_KERNEL_PARAMETERS: list[str] = ["sigma", "degree", "scale", "offset"]


def check_kernlab_arguments(training: FitContext, expected_type: str) -> None:
    """Validate the arguments that ``ksvm`` and ``gausspr`` share."""
    options = training.options
    for name in ("fit", "verbose"):
        validate_bool(options[name], name)
    for flag in np.ravel(np.array(options["scaled"], object)):
        validate_bool(flag, "scaled")
    if validate_float(options["tol"], "tol") <= 0:
        raise ValueError(f"`tol` must be above 0, not {options['tol']}.")
    if validate_integer(options["cross"], "cross", 0, len(training.y)) == 1:
        raise ValueError("`cross` must be at least 2, or 0 for no cross-validation, not 1.")
    if options["type"] is not None:
        validate_choice(options["type"], "type", [expected_type])


def _check_arguments(training: FitContext) -> None:
    options, levels = training.options, training.y.levels
    check_kernlab_arguments(training, "eps-svr" if levels is None else "C-svc")
    validate_bool(options["shrinking"], "shrinking")
    validate_float(options["epsilon"], "epsilon", low=0)
    if levels is not None:
        warn_if_ineffective(training, {"epsilon": _ARGUMENTS["epsilon"]}, "in classification")
    validate_float(options["cache"], "cache", low=0)
    if options["prob_model"] is not None:
        fits_probability_model = validate_bool(options["prob_model"], "prob_model")
        if fits_probability_model and levels is None:
            raise ValueError("`prob_model` applies to classification. Remove it for regression.")
        if training.class_probs and not fits_probability_model:
            raise ValueError("classProbs=True needs a probability model. Drop prob_model=False.")
    if options.get("class_weights") is not None:
        if levels is None:
            raise ValueError("`class_weights` applies to classification. Remove it for regression.")
        read_class_weights(options["class_weights"], levels)


def to_kpar(candidate: Candidate) -> dict[str, float]:
    """Return kernlab's `kpar` for the kernel that `candidate` describes."""
    kpar = {name: candidate[name] for name in _KERNEL_PARAMETERS if name in candidate}
    return kpar | {"offset": kpar.get("offset", 1.0)} if "degree" in kpar else kpar


def _fit(training: FitContext, candidate: Candidate, stream: Stream) -> Ksvm:
    return fit_svm(training, to_kpar(candidate), candidate["C"], stream)


def _fit_with_estimated_sigma(training: FitContext, candidate: Candidate, stream: Stream) -> Ksvm:
    """Fit svmRadialCost, which estimates sigma from each training set."""
    values = get_workspace(training, stream).basis.scale_rows(training.x.values)
    low, _, high = estimate_sigmas(values, stream).tolist()
    return fit_svm(training, {"sigma": (low + high) / 2}, candidate["C"], stream)


def _fit_with_class_weight(training: FitContext, candidate: Candidate, stream: Stream) -> Ksvm:
    """Fit svmRadialWeights, whose `Weight` multiplies the cost of the first level."""
    weight, levels, class_weights = candidate["Weight"], training.y.levels, None
    assert levels is not None
    if weight != 1:
        if len(levels) != 2:
            raise ValueError(
                f"`Weight`={weight} needs two classes, but there are {len(levels)}. "
                "Use svmRadial with `class_weights`."
            )
        class_weights = dict(zip(levels.labels, (weight, 1.0), strict=True))
    options = {**training.options, "class_weights": class_weights}
    return _fit(replace(training, options=options), candidate, stream)


def _predict_votes(
    fitted: Ksvm, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    return fitted.predict_response(x)


def _predict(fitted: Ksvm, x: Predictors, candidate: Candidate, stream: Stream) -> NDArray[Any]:
    """With a probability model, caret predicts the most probable class instead of voting."""
    if fitted.prob_model is None:
        return fitted.predict_response(x)
    return fitted.predict_probabilities(x).argmax(axis=1)


def _predict_probabilities(
    fitted: Ksvm, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    probabilities = np.maximum(fitted.predict_probabilities(x), 0)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


_COST = Parameter("C", float, "Cost", low=0)
_SIGMA = Parameter("sigma", float, "Sigma", low=0)
_RADIAL_LABEL = "Support Vector Machines with Radial Basis Function Kernel"
_build_model = partial(
    Model,
    library="kernlab",
    parameters=[_COST],
    fit=_fit,
    predict=_predict,
    prob=_predict_probabilities,
    sort=OrderBy(["C"]),
    arguments=_ARGUMENTS,
    check=_check_arguments,
)
_build_radial_model = partial(
    _build_model,
    label=_RADIAL_LABEL,
    parameters=[_SIGMA, _COST],
    sort=OrderBy(["C", "-sigma"]),
    share=["sigma"],
)

MODELS = [
    _build_model(
        method="svmLinear",
        label="Support Vector Machines with Linear Kernel",
        grid=build_linear_grid,
    ),
    _build_model(
        method="svmPoly",
        label="Support Vector Machines with Polynomial Kernel",
        parameters=[
            Parameter("degree", int, "Polynomial Degree", low=1, high=MAX_DEGREE),
            Parameter("scale", float, "Scale", low=0),
            _COST,
        ],
        grid=build_polynomial_grid,
        sort=OrderBy(["degree", "C", "scale"]),
        share=["degree", "scale"],
    ),
    _build_radial_model(method="svmRadial", grid=GridFromTraining(build_radial_grid)),
    _build_radial_model(
        method="svmRadialSigma",
        grid=GridFromTraining(partial(build_radial_grid, tunes_sigma=True)),
    ),
    _build_model(
        method="svmRadialCost",
        label=_RADIAL_LABEL,
        grid=build_cost_grid,
        fit=_fit_with_estimated_sigma,
    ),
    _build_radial_model(
        method="svmRadialWeights",
        label="Support Vector Machines with Class Weights",
        tasks=["classification"],
        parameters=[_SIGMA, _COST, Parameter("Weight", float, "Weight", low=0)],
        grid=GridFromTraining(build_weighted_grid),
        fit=_fit_with_class_weight,
        predict=_predict_votes,
        sort=OrderBy(["C", "-sigma", "Weight"]),
        arguments={name: value for name, value in _ARGUMENTS.items() if name != "class_weights"},
    ),
]
