"""Fitting one network or multinomial regression."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.nnet.fitted import Multinom, Nnet
from caretpy.methods.nnet.kernels import network
from caretpy.methods.nnet.kernels.bfgs import minimize_objective
from caretpy.methods.nnet.options import (
    read_per_weight_option,
    read_stopping_criteria,
    validate_weight_count,
)
from caretpy.methods.spec import Candidate, FitContext
from caretpy.numerics.linalg.qr import compute_pivoted_qr
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray

SHIFTED_LABELS = "nnet kept the right labels where a class was absent; in caret they shift."
ABSENT_CLASS = "A class absent from the training rows got probability 0, where caret fails."


def _find_present_classes(training: FitContext) -> tuple[IntArray, IntArray]:
    """Return the codes of the classes present, and each row's index into them."""
    present = training.y.count_class_rows() > 0
    classes, class_indices = np.flatnonzero(present), (np.cumsum(present) - 1)[training.y.values]
    if len(classes) < 2:
        raise ValueError(
            "The training rows hold only one class, and at least two are needed. "
            "Use stratified or larger resamples."
        )
    if len(classes) < training.y.n_classes and training.class_probs:
        training.log.record_deviation(ABSENT_CLASS)
    return classes, class_indices


def _train_network(
    training: FitContext,
    shape: tuple[int, int, int],
    skip: bool,
    output_type: int,
    targets: NDArray[Any],
    decay: float,
    weights: FloatArray,
    free_indices: IntArray,
    heading: str,
) -> dict[str, Any]:
    """Optimise ``weights[free_indices]`` in place, and return the fields of both models."""
    x, options = training.x, training.options
    build_network = partial(
        network.build_network, x.values, *shape[1:], skip, output_type, targets, training.weights
    )
    cached_network = (
        build_network()
        if training.last
        else x.shared("network", build_network, key=(training.y, shape))
    )
    net = cached_network._replace(decay=decay)
    report = print if training.last and options["trace"] else None
    if report:
        report(heading)
    value, converged = minimize_objective(
        net, weights, free_indices, read_stopping_criteria(options), report
    )
    fitted = target_matrix = np.empty((0, shape[2]))
    if training.last:
        fitted = network.compute_outputs(net, weights)
        target_matrix = np.eye(shape[2])[targets] if shape[2] > 1 else targets[:, None]
    return {
        "n": shape,
        "wts": weights,
        "value": value,
        "convergence": int(not converged),
        "decay": decay,
        "output_type": output_type,
        "skip": skip,
        "coefnames": x.names,
        "lev": training.y.levels,
        "fitted_values": fitted,
        "residuals": target_matrix - fitted,
    }


def _format_trace_heading(n_weights: int, n_free: int) -> str:
    return f"# weights:  {n_weights}" + (f" ({n_free} variable)" if n_free < n_weights else "")


def fit_nnet(training: FitContext, candidate: Candidate, stream: Stream) -> Nnet:
    """Fit as R's ``nnet`` by formula: classes by maximum likelihood, numbers by least squares."""
    y = training.y
    if not y.n_classes:
        return fit_least_squares_network(training, candidate, stream)
    if y.n_classes == 2:
        classes, targets, output_type, n_outputs = np.arange(2), y.values, network.ENTROPY, 1
        if targets.all() and should_reproduce_bug(SHIFTED_LABELS, training, stream):
            targets = np.zeros_like(targets)
    else:
        classes, targets = _find_present_classes(training)
        output_type, n_outputs = network.SOFTMAX, len(classes)
        if classes[-1] >= n_outputs and should_reproduce_bug(SHIFTED_LABELS, training, stream):
            classes = np.arange(n_outputs)
    fields = _fit_network(training, candidate, stream, output_type, n_outputs, targets)
    return Nnet(**fields, classes=classes)


def fit_least_squares_network(
    training: FitContext, candidate: Candidate, stream: Stream, response: str | None = ".outcome"
) -> Nnet:
    """Fit a numeric outcome, or an indicator output for each class, by least squares."""
    y = training.y
    output_type = network.LINEAR if training.options["linout"] else network.LOGISTIC
    fields = _fit_network(training, candidate, stream, output_type, y.n_classes or 1, y.values)
    return Nnet(**fields, classes=np.arange(y.n_classes), response=response)


def _fit_network(
    training: FitContext,
    candidate: Candidate,
    stream: Stream,
    output_type: int,
    n_outputs: int,
    targets: NDArray[Any],
) -> dict[str, Any]:
    """Initialise and optimise the weights, and return the fields of the model."""
    options = training.options
    n_inputs, size, skip = len(training.x.names), candidate["size"], bool(options["skip"])
    n_weights = (1 + n_inputs) * size + (1 + size + skip * n_inputs) * n_outputs
    validate_weight_count(n_weights, options)
    if options["Wts"] is None:
        weights = stream.runif(n_weights, 0 - options["rang"], options["rang"])
    else:
        weights = read_per_weight_option(options, "Wts", n_weights)
    free_indices = np.arange(n_weights)
    if options["mask"] is not None:
        free_indices = np.flatnonzero(read_per_weight_option(options, "mask", n_weights))
    shape, heading = (
        (n_inputs, size, n_outputs),
        _format_trace_heading(n_weights, len(free_indices)),
    )
    return _train_network(
        training,
        shape,
        skip,
        output_type,
        targets,
        candidate["decay"],
        weights,
        free_indices,
        heading,
    )


def fit_multinom(training: FitContext, candidate: Candidate, stream: Stream) -> Multinom:
    classes, targets = _find_present_classes(training)
    output_type, n_outputs = (
        (network.SOFTMAX, len(classes)) if len(classes) > 2 else (network.ENTROPY, 1)
    )
    n_inputs = len(training.x.names)
    weights = np.zeros((1 + n_inputs) * n_outputs)
    free_indices = np.arange(1 + n_inputs if n_outputs > 1 else 0, len(weights))
    r_weight_count = len(weights) + n_outputs  # R also counts a fixed bias for each output
    validate_weight_count(r_weight_count, training.options)
    shape, heading = (
        (n_inputs, 0, n_outputs),
        _format_trace_heading(r_weight_count, len(free_indices)),
    )
    fields = _train_network(
        training,
        shape,
        True,
        output_type,
        targets,
        candidate["decay"],
        weights,
        free_indices,
        heading,
    )
    if not training.last:
        return Multinom(**fields, classes=classes)
    design = np.column_stack([np.ones(len(targets)), training.x.values])
    probabilities = fields["fitted_values"][:, 1 - len(classes) :]
    keep_hessian = training.options["Hess"]
    information = (
        _compute_information(design, probabilities, training.weights) if keep_hessian else None
    )
    rank = len(compute_pivoted_qr(design.T).pivots)
    return Multinom(**fields, classes=classes, rank=rank, Hessian=information)


def _compute_information(
    design: FloatArray, probabilities: FloatArray, weights: FloatArray | None
) -> FloatArray:
    """Return the Fisher information, given the probabilities of all classes but the first."""
    n = probabilities.shape[1]
    weighted = probabilities if weights is None else probabilities * weights[:, None]
    blocks = {
        (a, b): (design.T * (weighted[:, a] * ((a == b) - probabilities[:, b]))) @ design
        for a in range(n)
        for b in range(a + 1)
    }
    return np.block([[blocks[max(a, b), min(a, b)] for b in range(n)] for a in range(n)])
