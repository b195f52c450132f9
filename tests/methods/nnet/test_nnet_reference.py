"""The optimised network and BFGS equal a plain row-by-row implementation, bit for bit."""

import math
from functools import partial

import numpy as np
import pytest

from caretpy.methods.nnet.kernels.bfgs import StoppingCriteria, minimize_objective
from caretpy.methods.nnet.kernels.network import ENTROPY, LINEAR, LOGISTIC, SOFTMAX, build_network

ROW_COUNT, INPUT_COUNT, DECAY = 150, 3, 0.01
STOPPING = StoppingCriteria(maxit=15, abstol=1e-4, reltol=1e-8)


def sum_sequentially(terms):
    """Sum from left to right; `sum` and NumPy are more accurate, and so round differently."""
    total = 0.0
    for term in terms:
        total += term
    return total


def compute_sigmoid(value):
    return float(value > 0) if abs(value) > 15 else 1 / (1 + math.exp(-value))


def list_links(hidden_count, output_count, skip):
    """Return each weight's (destination, source). Units: bias, hidden, inputs, outputs."""
    hidden = range(1, 1 + hidden_count)
    inputs = range(hidden.stop, hidden.stop + INPUT_COUNT)
    outputs = range(inputs.stop, inputs.stop + output_count)
    output_sources = [0, *hidden, *(inputs if skip else [])]
    links = [(unit, source) for unit in hidden for source in [0, *inputs]]
    return links + [(unit, source) for unit in outputs for source in output_sources]


def evaluate_network(x, y, case_weights, hidden_count, output_count, skip, output_type, weights):
    """Return the penalised loss and its gradient, by backpropagation one row at a time."""
    links = list_links(hidden_count, output_count, skip)
    weighted_links = list(zip(weights.tolist(), links, strict=True))
    first_output, loss, gradient = 1 + hidden_count + INPUT_COUNT, 0.0, 2 * DECAY * weights
    for row, target, case_weight in zip(x.tolist(), y.tolist(), case_weights, strict=True):
        values = [1.0, *[0.0] * hidden_count, *row, *[0.0] * output_count]
        for unit in [*range(1, 1 + hidden_count), *range(first_output, len(values))]:
            total = sum_sequentially(w * values[j] for w, (i, j) in weighted_links if i == unit)
            is_linear = unit >= first_output and output_type in {LINEAR, SOFTMAX}
            values[unit] = total if is_linear else compute_sigmoid(total)

        deltas, output = [0.0] * len(values), values[-1]
        if output_type == SOFTMAX:
            logits = values[first_output:]
            exponentials = np.array([math.exp(logit - max(logits)) for logit in logits])
            probabilities = exponentials / sum_sequentially(exponentials)
            probability = probabilities[int(target)]
            loss -= case_weight * (math.log(probability) if probability else -1000)
            deltas[first_output:] = probabilities - (np.arange(output_count) == target)
        elif output_type == ENTROPY:
            loss -= case_weight * math.log((output if target else 1 - output) + 1e-80)
            deltas[-1] = output - target
        else:
            loss += case_weight * ((output - target) * (output - target))
            derivative = output * (1 - output) if output_type == LOGISTIC else 1
            deltas[-1] = 2 * (output - target) * derivative

        for unit in range(1, 1 + hidden_count):
            terms = (deltas[i] * w for w, (i, j) in reversed(weighted_links) if j == unit)
            deltas[unit] = sum_sequentially(terms) * (values[unit] * (1 - values[unit]))
        gradient += [case_weight * deltas[i] * values[j] for i, j in links]
    return loss + sum_sequentially(DECAY * weights * weights), gradient


def run_bfgs(evaluate, weights):
    """Return the weights and objective after `maxit` iterations, which must not converge."""
    objective, gradient = evaluate(weights)
    inverse_hessian = identity = np.eye(len(weights))
    update_count = 0
    for _ in range(STOPPING.maxit - 1):
        direction = np.array([sum_sequentially(-row * gradient) for row in inverse_hessian])
        derivative, step_length = sum_sequentially(direction * gradient), 1.0
        while True:
            trial_objective, trial_gradient = evaluate(weights + step_length * direction)
            if trial_objective <= objective + derivative * step_length * 1e-4:
                break
            step_length *= 0.2
        step, change = step_length * direction, trial_gradient - gradient
        weights, objective, gradient = weights + step, trial_objective, trial_gradient

        curvature = sum_sequentially(step * change)
        if curvature > 0 and update_count < 2 * len(weights):
            transformed = np.array([sum_sequentially(row * change) for row in inverse_hessian])
            scale = 1 + sum_sequentially(transformed * change) / curvature
            cross_terms = np.outer(transformed, step)
            update = np.outer(scale * step, step) - cross_terms - cross_terms.T
            lower = np.tril(inverse_hessian + update / curvature)
            inverse_hessian, update_count = lower + np.tril(lower, -1).T, update_count + 1
        else:
            inverse_hessian, update_count = identity, 0
    return weights, objective


@pytest.mark.parametrize(
    ("hidden_count", "output_count", "skip", "output_type"),
    [
        (3, 1, False, LINEAR),
        (2, 1, True, LOGISTIC),
        (2, 1, False, ENTROPY),
        (2, 3, False, SOFTMAX),
        (0, 1, True, ENTROPY),  # without hidden units, the lower bound on the loss is enabled
        (0, 3, True, SOFTMAX),
    ],
)
def test_training_matches_reference(hidden_count, output_count, skip, output_type):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(ROW_COUNT, INPUT_COUNT)) * [1, 10, 0.1]
    y, case_weights = x[:, 0] + rng.normal(size=ROW_COUNT), rng.uniform(0.5, 2, ROW_COUNT)
    if output_type != LINEAR:
        y = np.digitize(y, [-0.5, 0.5] if output_type == SOFTMAX else [0]).astype(float)
    architecture = hidden_count, output_count, skip, output_type
    weights = rng.uniform(-0.7, 0.7, len(list_links(hidden_count, output_count, skip)))
    evaluate = partial(evaluate_network, x, y, case_weights, *architecture)
    expected_weights, expected_objective = run_bfgs(evaluate, weights)

    network = build_network(x, *architecture, y, case_weights)._replace(decay=DECAY)
    result = minimize_objective(network, weights, np.arange(len(weights)), STOPPING, None)

    assert result == (expected_objective, False)
    np.testing.assert_array_equal(weights, expected_weights)
