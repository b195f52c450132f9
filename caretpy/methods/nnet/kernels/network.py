"""The forward pass, loss and gradient of a single-hidden-layer network, in nnet's sum order."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from caretpy.methods.nnet.kernels.loss_lower_bound import (
    LossLowerBound,
    allocate_lower_bound,
    bound_remaining_loss,
    start_trial,
    store_accepted_weights,
    store_block_tangent,
    update_min_probability,
)
from caretpy.methods.nnet.kernels.ordered_products import add_products
from caretpy.numerics.allocation import allocate_aligned_zeros
from caretpy.numerics.exponentials import LOG_ERROR, approximate_log, store_exponentials
from caretpy.numerics.pointers import Pointer, offset_pointer, to_pointer_tuple
from caretpy.numerics.simd.vector import WIDTH, broadcast, load, maximum, pad_length, store, where
from caretpy.runtime.arrays import FloatArray, IntArray, IntScalar
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

LINEAR, LOGISTIC, ENTROPY, SOFTMAX = range(4)
"""Output types. The first two are fitted by least squares, the others by maximum likelihood."""

BLOCK_SIZE = 64
_SATURATION = 15.0  # beyond this magnitude, a logistic unit outputs exactly 0 or 1
_LOG_OFFSET = 1e-80  # added to a logistic output before its log is taken
_ZERO_PROBABILITY_LOSS = 1000.0  # the loss for a class with a softmax probability of zero
_MAX_CONVEX_LOSS = {ENTROPY: 180.0, SOFTMAX: 700.0}  # below the loss where those two apply


class Network(NamedTuple):
    """A network's dimensions, data and buffers. The package docstring draws their layout."""

    output_type: int
    row_count: int
    hidden_count: int
    input_count: int
    output_count: int
    output_source_count: int
    stride: int  # of a row of `weight_matrix`, `gradient_matrix` and `row_major_activations`
    decay: float
    weight_indices: IntArray  # of nnet's weights in `weight_matrix`
    weight_matrix: FloatArray
    gradient_matrix: FloatArray
    scratch: FloatArray  # has one extra row, for the log terms
    activations: FloatArray
    row_major_activations: FloatArray
    targets: FloatArray  # by (block, row); with several outputs, the index of the one that is 1
    case_weights: FloatArray


def list_connections(
    input_count: int, hidden_count: int, output_count: int, skip: bool
) -> tuple[IntArray, IntArray]:
    """Return the destination (a hidden or output unit) and the source unit of each weight."""
    is_connected = np.zeros((hidden_count + output_count, 1 + hidden_count + input_count), bool)
    is_connected[:, 0] = is_connected[hidden_count:, : 1 + hidden_count] = True
    is_connected[: None if skip else hidden_count, 1 + hidden_count :] = True
    destinations, sources = is_connected.nonzero()
    return destinations, sources


def _split_into_blocks(values: ArrayLike, row_count: int) -> FloatArray:
    blocks = np.zeros((-(-row_count // BLOCK_SIZE), BLOCK_SIZE))
    blocks.ravel()[:row_count] = values
    return blocks


def build_network(
    x: FloatArray,
    hidden_count: int,
    output_count: int,
    skip: bool,
    output_type: int,
    targets: ArrayLike = 0.0,
    case_weights: FloatArray | None = None,
) -> Network:
    """Allocate a network's buffers, and copy the rows `x` into them."""
    row_count, input_count = x.shape
    block_count, source_unit_count = -(-row_count // BLOCK_SIZE), 1 + hidden_count + input_count
    destination_count, stride = hidden_count + output_count, pad_length(source_unit_count)
    row_major_activations = allocate_aligned_zeros(block_count, BLOCK_SIZE * stride).reshape(
        block_count, BLOCK_SIZE, stride
    )
    row_major_activations[:, :, 0] = 1
    row_major_activations.reshape(-1, stride)[:row_count, 1 + hidden_count : source_unit_count] = x
    activations = allocate_aligned_zeros(block_count, source_unit_count + output_count, BLOCK_SIZE)
    activations[:, :source_unit_count] = row_major_activations[:, :, :source_unit_count].transpose(
        0, 2, 1
    )
    destinations, sources = list_connections(input_count, hidden_count, output_count, skip)
    return Network(
        output_type=output_type,
        row_count=row_count,
        hidden_count=hidden_count,
        input_count=input_count,
        output_count=output_count,
        stride=stride,
        output_source_count=source_unit_count if skip else 1 + hidden_count,
        decay=0.0,
        weight_indices=destinations * stride + sources,
        weight_matrix=allocate_aligned_zeros(destination_count * stride),
        gradient_matrix=allocate_aligned_zeros(destination_count * stride),
        scratch=allocate_aligned_zeros(destination_count + 1, BLOCK_SIZE),
        activations=activations,
        row_major_activations=row_major_activations,
        targets=_split_into_blocks(targets, row_count),
        case_weights=_split_into_blocks(1.0 if case_weights is None else case_weights, row_count),
    )


def build_lower_bound(network: Network, enabled: bool = True) -> LossLowerBound:
    """Allocate the lower bound on the loss. It is disabled unless the loss is convex."""
    is_enabled = enabled and not network.hidden_count
    max_row_loss = _MAX_CONVEX_LOSS.get(network.output_type, 0.0) if is_enabled else 0.0
    return allocate_lower_bound(
        network.row_major_activations,
        network.case_weights,
        len(network.weight_matrix),
        max_row_loss,
    )


def compute_outputs(network: Network, weights: FloatArray) -> FloatArray:
    """Return the network's outputs, by (row, output)."""
    compute_objective(
        network, build_lower_bound(network, enabled=False), np.array(weights, float), math.inf
    )
    values = network.activations[:, 1 + network.hidden_count + network.input_count :].transpose(
        0, 2, 1
    )
    return values.reshape(-1, values.shape[2])[: network.row_count].copy()


@jit_inline
def _get_activations(net: Network, block: int, first_unit: IntScalar) -> Pointer:
    """Return a pointer to the activations of `block`, starting at `first_unit`."""
    unit_count = 1 + net.hidden_count + net.input_count + net.output_count
    return offset_pointer(net.activations, (block * unit_count + first_unit) * BLOCK_SIZE)


@jit_kernel
def compute_objective(
    network: Network, lower_bound: LossLowerBound, weights: FloatArray, limit: float
) -> float:
    """Return the loss plus the decay penalty, and store all activations in `network`.

    As soon as the objective is certain to exceed `limit`, return a lower bound that does.
    """
    net, penalty, loss = to_pointer_tuple(network), 0.0, 0.0
    for i in range(len(weights)):
        net.weight_matrix[net.weight_indices[i]] = weights[i]
        penalty += net.decay * weights[i] * weights[i]
    bound = to_pointer_tuple(lower_bound)
    is_bound_valid = start_trial(bound, net.weight_matrix)
    zero, one, first_output = np.int64(0), np.int64(1), 1 + net.hidden_count + net.input_count
    for block in range(len(network.activations)):
        units, out = _get_activations(net, block, zero), _get_activations(net, block, first_output)
        _compute_preactivations(
            net, units, zero, net.hidden_count, 1 + net.hidden_count, first_output
        )
        _apply_sigmoid(
            net.scratch, offset_pointer(units, BLOCK_SIZE), net.hidden_count * BLOCK_SIZE
        )
        _compute_preactivations(
            net, units, net.hidden_count, net.output_count, one, net.output_source_count
        )
        if net.output_type == SOFTMAX:
            _apply_softmax(net.scratch, out, net.output_count * BLOCK_SIZE)
        elif net.output_type == LINEAR:
            for i in range(0, net.output_count * BLOCK_SIZE, WIDTH):
                store(out, i, load(net.scratch, i))
        else:
            _apply_sigmoid(net.scratch, out, net.output_count * BLOCK_SIZE)
        bound.trial_losses[block] = loss = _add_block_loss(net, bound, out, block, loss)
        min_objective = (
            loss + penalty + (bound_remaining_loss(bound, block) if is_bound_valid else 0.0)
        )
        if min_objective > limit:
            return min_objective
    return loss + penalty


@jit_internal
def _compute_preactivations(
    net: Network,
    units: Pointer,
    first_unit: IntScalar,
    unit_count: int,
    source_start: IntScalar,
    source_stop: int,
) -> None:
    """Write to `scratch` each unit's bias plus the weighted sum of the given source range."""
    size = np.int64(BLOCK_SIZE)
    for unit in range(unit_count):
        sums = offset_pointer(net.scratch, unit * BLOCK_SIZE)
        weights = offset_pointer(net.weight_matrix, (first_unit + unit) * net.stride)
        for i in range(0, BLOCK_SIZE, WIDTH):
            store(sums, i, broadcast(weights[0]))
        add_products(sums, weights, units, size, source_start, source_stop, size)


@jit_internal
def _apply_sigmoid(sums: Pointer, out: Pointer, count: int) -> None:
    """Write the logistic function of `sums` to `out`. `sums` is overwritten."""
    one, clip_limit = broadcast(1.0), broadcast(_SATURATION + 1)
    for i in range(0, count, WIDTH):
        exponent = load(sums, i) * -1.0
        exponent = where(exponent > clip_limit, clip_limit, exponent)  # overflow in exp is slow
        store(sums, i, where(exponent < -_SATURATION - 1, clip_limit * -1.0, exponent))
    store_exponentials(sums, out, count)
    for i in range(0, count, WIDTH):
        value = where(load(sums, i) > _SATURATION, broadcast(0.0), one / (one + load(out, i)))
        store(out, i, where(load(sums, i) < -_SATURATION, one, value))


@jit_inline
def _apply_softmax(sums: Pointer, out: Pointer, count: int) -> None:
    """Write the softmax of each row's `sums` to `out`. `sums` is overwritten."""
    for i in range(0, BLOCK_SIZE, WIDTH):
        max_logit = broadcast(-np.inf)
        for index in range(i, count, BLOCK_SIZE):
            max_logit = maximum(load(sums, index), max_logit)
        for index in range(i, count, BLOCK_SIZE):
            store(sums, index, load(sums, index) - max_logit)
    store_exponentials(sums, out, count)
    for i in range(0, BLOCK_SIZE, WIDTH):
        total = broadcast(0.0)
        for index in range(i, count, BLOCK_SIZE):
            total = total + load(out, index)
        for index in range(i, count, BLOCK_SIZE):
            store(out, index, load(out, index) / total)


@jit_inline
def _add_block_loss(
    net: Network, bound: LossLowerBound, out: Pointer, block: int, loss: float
) -> float:
    """Return `loss` plus the loss of the rows in `block`, whose outputs are `out`."""
    start = block * BLOCK_SIZE
    targets, weights = offset_pointer(net.targets, start), offset_pointer(net.case_weights, start)
    size, probabilities = min(BLOCK_SIZE, net.row_count - start), net.scratch
    if net.output_type <= LOGISTIC:
        for i in range(size):
            for k in range(net.output_count):
                target = 1.0 * (targets[i] == k) if net.output_count > 1 else targets[i]
                residual = out[k * BLOCK_SIZE + i] - target
                loss += weights[i] * (residual * residual)
        return loss
    if net.output_type == SOFTMAX:
        for i in range(BLOCK_SIZE):
            probabilities[i] = out[int(targets[i]) * BLOCK_SIZE + i]
    else:
        for i in range(0, BLOCK_SIZE, WIDTH):
            signed_probability = broadcast(1.0) - load(targets, i) - load(out, i)
            store(
                probabilities,
                i,
                maximum(signed_probability * -1.0, signed_probability) + _LOG_OFFSET,
            )
    update_min_probability(bound, probabilities, size)
    return _subtract_weighted_logs(loss, probabilities, weights, size, net.output_type == SOFTMAX)


@jit_inline
def _subtract_weighted_logs(
    loss: float, probabilities: Pointer, weights: Pointer, size: int, is_softmax: bool
) -> float:
    """Subtract each weighted log from `loss`, with the same result as the C library's ``log``.

    A long sum discards a term's last bits, so an approximate SIMD log suffices whenever both ends
    of its error interval give the same sum. This makes multinom up to 1.3 times faster, which its
    speed target needs.
    """
    terms = offset_pointer(probabilities, BLOCK_SIZE)
    for i in range(0, BLOCK_SIZE, WIDTH):
        store(terms, i, load(weights, i) * approximate_log(load(probabilities, i)))
    for i in range(size):
        low, high = loss - terms[i] * (1 - LOG_ERROR), loss - terms[i] * (1 + LOG_ERROR)
        if low == high:
            loss = low
        else:
            loss -= weights[i] * (
                -_ZERO_PROBABILITY_LOSS
                if is_softmax and not probabilities[i] > 0
                else math.log(probabilities[i])
            )
    return loss


@jit_kernel
def compute_gradient(
    network: Network, lower_bound: LossLowerBound, weights: FloatArray, gradient_out: FloatArray
) -> None:
    """Backpropagate the activations that `compute_objective` stored for the same `weights`."""
    net, bound = to_pointer_tuple(network), to_pointer_tuple(lower_bound)
    hidden_count, first_output = net.hidden_count, 1 + net.hidden_count + net.input_count
    for i in range(len(weights)):
        net.gradient_matrix[net.weight_indices[i]] = 2 * net.decay * weights[i]
    for block in range(len(network.activations)):
        start, hidden = block * BLOCK_SIZE, _get_activations(net, block, np.int64(1))
        rows = offset_pointer(net.row_major_activations, start * net.stride)
        size = min(BLOCK_SIZE, net.row_count - start)
        _compute_output_deltas(
            net, _get_activations(net, block, first_output), offset_pointer(net.targets, start)
        )
        _compute_hidden_deltas(net, hidden)
        for hidden_index in range(hidden_count):
            for i in range(BLOCK_SIZE):
                rows[i * net.stride + 1 + hidden_index] = hidden[hidden_index * BLOCK_SIZE + i]
        for unit in range(hidden_count + net.output_count):
            deltas = offset_pointer(net.scratch, unit * BLOCK_SIZE)
            sums = offset_pointer(net.gradient_matrix, unit * net.stride)
            for i in range(0, BLOCK_SIZE, WIDTH):
                store(deltas, i, load(deltas, i) * load(net.case_weights, start + i))
            source_count = first_output if unit < hidden_count else net.output_source_count
            add_products(sums, deltas, rows, net.stride, np.int64(0), size, source_count)
        store_block_tangent(bound, block, net.gradient_matrix)
    store_accepted_weights(bound, net.weight_matrix)
    for i in range(len(weights)):
        gradient_out[i] = net.gradient_matrix[net.weight_indices[i]]


@jit_inline
def _compute_output_deltas(net: Network, out: Pointer, targets: Pointer) -> None:
    """Write to `scratch` the loss's derivatives with respect to the output pre-activations."""
    one, deltas = broadcast(1.0), offset_pointer(net.scratch, net.hidden_count * BLOCK_SIZE)
    for k in range(net.output_count):
        for i in range(0, BLOCK_SIZE, WIDTH):
            value, target = load(out, k * BLOCK_SIZE + i), load(targets, i)
            delta = value - (where(target == k, one, 0.0) if net.output_count > 1 else target)
            if net.output_type <= LOGISTIC:
                delta = (
                    delta * 2.0 * (value * (one - value) if net.output_type == LOGISTIC else one)
                )
            store(deltas, k * BLOCK_SIZE + i, delta)


@jit_inline
def _compute_hidden_deltas(net: Network, hidden: Pointer) -> None:
    """Backpropagate the output deltas, summing from the last output to the first as nnet does."""
    for hidden_index in range(net.hidden_count):
        for i in range(0, BLOCK_SIZE, WIDTH):
            delta, value = broadcast(0.0), load(hidden, hidden_index * BLOCK_SIZE + i)
            for unit in range(net.hidden_count + net.output_count - 1, net.hidden_count - 1, -1):
                weight = net.weight_matrix[unit * net.stride + 1 + hidden_index]
                delta = delta + load(net.scratch, unit * BLOCK_SIZE + i) * weight
            store(
                net.scratch,
                hidden_index * BLOCK_SIZE + i,
                delta * (value * (broadcast(1.0) - value)),
            )
