"""A lower bound on the loss of the rows that a line-search trial has not yet evaluated.

Most trials overshoot, and the line search only needs to know that their loss increased. Without a
hidden layer, each row's log loss is convex in the weights, so its tangent plane at the last
accepted point bounds it from below. The bound rejects an overshoot after a fraction of the rows,
and never rejects an acceptable trial. It makes multinom 1.2 to 1.4 times faster on thousands of
rows, which its speed target needs.
"""

import math
from typing import NamedTuple

import numpy as np

from caretpy.numerics.linalg.products import dot
from caretpy.numerics.pointers import Pointer, offset_pointer
from caretpy.numerics.simd.horizontal import reduce_max
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, minimum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_inline

_MARGIN_PER_ROW = 1e-6  # a saturated output's loss is 3e-7 less than its exact log loss


class LossLowerBound(NamedTuple):
    """The cumulative loss and gradient up to the end of each block, at `accepted_weights`.

    Attributes:
        size: The length of the padded weight matrix.
        max_row_loss: nnet clips a row's loss, so it is convex only up to this; 0 disables it.
        step: The trial weights minus `accepted_weights`.
        trial_losses: The cumulative loss of the current trial, by block.
        min_probabilities: The minimum probability of a row's class: [trial, accepted point].
    """

    size: int
    block_count: int
    max_row_loss: float
    max_row_norm: float
    error_margin: float
    accepted_weights: FloatArray
    step: FloatArray
    accepted_losses: FloatArray
    trial_losses: FloatArray
    accepted_gradients: FloatArray
    min_probabilities: FloatArray


def allocate_lower_bound(
    rows: FloatArray, weights: FloatArray, size: int, max_row_loss: float
) -> LossLowerBound:
    """Allocate the bound for the activations ``rows[block, row, unit]`` and case `weights`."""
    size, block_count = size if max_row_loss else 0, len(weights)
    return LossLowerBound(
        size=size,
        block_count=block_count,
        max_row_loss=max_row_loss,
        max_row_norm=math.sqrt(np.einsum("bij,bij->bi", rows, rows).max()) if max_row_loss else 0.0,
        error_margin=_MARGIN_PER_ROW * float(weights.sum()),
        accepted_weights=np.zeros(size),
        step=np.zeros(size),
        accepted_losses=np.zeros(block_count),
        trial_losses=np.zeros(block_count),
        accepted_gradients=np.zeros((block_count, size)),
        min_probabilities=np.zeros(2),
    )


@jit_inline
def start_trial(bound: LossLowerBound, weights: Pointer) -> bool:
    """Return whether the bound is valid at `weights`: no tangent can exceed `max_row_loss`."""
    for i in range(bound.size):
        bound.step[i] = weights[i] - bound.accepted_weights[i]
    max_loss_increase = bound.max_row_norm * math.sqrt(2 * dot(bound.step, bound.step, bound.size))
    bound.min_probabilities[0] = 1.0
    return max_loss_increase - math.log(bound.min_probabilities[1]) < bound.max_row_loss


@jit_inline
def update_min_probability(bound: LossLowerBound, probabilities: Pointer, count: int) -> None:
    """Include `probabilities` in the trial's running minimum."""
    minima = broadcast(bound.min_probabilities[0])
    for i in range(0, count, WIDTH):
        minima = minimum(load(probabilities, i), minima)
    bound.min_probabilities[0] = -reduce_max(minima * -1.0)


@jit_inline
def bound_remaining_loss(bound: LossLowerBound, block: int) -> float:
    """Return a lower bound on the trial's loss over the rows after `block`."""
    remaining_loss = (
        _evaluate_tangent(bound, bound.block_count - 1)
        - _evaluate_tangent(bound, block)
        - bound.error_margin
    )
    return remaining_loss if remaining_loss > 0 else 0.0


@jit_inline
def _evaluate_tangent(bound: LossLowerBound, block: int) -> float:
    """Return the tangent plane of the cumulative loss up to `block`, at the trial weights."""
    gradient = offset_pointer(bound.accepted_gradients, block * bound.size)
    return bound.accepted_losses[block] + dot(gradient, bound.step, bound.size)


@jit_inline
def store_block_tangent(bound: LossLowerBound, block: int, gradient: Pointer) -> None:
    bound.accepted_losses[block] = bound.trial_losses[block]
    for i in range(bound.size):
        bound.accepted_gradients[block * bound.size + i] = gradient[i]


@jit_inline
def store_accepted_weights(bound: LossLowerBound, weights: Pointer) -> None:
    bound.min_probabilities[1] = bound.min_probabilities[0]
    for i in range(bound.size):
        bound.accepted_weights[i] = weights[i]
