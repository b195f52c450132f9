"""R's ``sample`` with probabilities."""

import numpy as np

from caretpy.rcompat.generator import ROUNDING, draw_uniform, draw_uniform_index
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_kernel

_MIN_ALIAS_ITEMS = 201  # R uses Walker's alias method from this many non-negligible weights


def draw_weighted(weights: FloatArray, size: int, replace: bool, state: GeneratorState) -> IntArray:
    """Return R's ``sample.int(n, size, replace, prob = weights)``, 0-based."""
    probabilities = weights / np.cumsum(weights)[-1]
    if replace and np.count_nonzero(len(probabilities) * probabilities > 0.1) >= _MIN_ALIAS_ITEMS:
        return _draw_by_alias(probabilities, size, state)
    order = heapsort_indices_descending(probabilities)
    return order[_draw_by_scanning(probabilities[order], size, replace, state)]


@jit_kernel
def heapsort_indices_descending(values: FloatArray) -> IntArray:
    """Order `values` from largest to smallest, with ties in the order of R's heapsort."""
    order = np.arange(len(values))
    for root in range(len(values) // 2 - 1, -1, -1):
        _sift_down(values, order, root, len(values))
    for end in range(len(values) - 1, 0, -1):
        order[0], order[end] = order[end], order[0]
        _sift_down(values, order, 0, end)
    return order


@jit_kernel
def _sift_down(values: FloatArray, heap: IntArray, parent: int, end: int) -> None:
    while 2 * parent + 1 < end:
        child = 2 * parent + 1
        if child + 1 < end and values[heap[child]] > values[heap[child + 1]]:
            child += 1
        if values[heap[parent]] <= values[heap[child]]:
            return
        heap[parent], heap[child] = heap[child], heap[parent]
        parent = child


@jit_kernel
def _draw_by_scanning(
    probabilities: FloatArray, size: int, replace: bool, state: GeneratorState
) -> IntArray:
    """Sample by inversion: a linear search of the cumulative probability of the unsampled items."""
    is_sampled = np.zeros(len(probabilities), np.bool_)
    samples = np.empty(size, np.int64)
    mass = 1.0
    for i in range(size):
        target, cumulative = mass * draw_uniform(state), 0.0
        for item in range(len(probabilities)):
            if not is_sampled[item]:
                samples[i] = item
                cumulative += probabilities[item]
                if target <= cumulative:
                    break
        if not replace:
            is_sampled[samples[i]] = True
            mass -= probabilities[samples[i]]
    return samples


@jit_kernel
def _draw_by_alias(probabilities: FloatArray, size: int, state: GeneratorState) -> IntArray:
    """Walker's alias method. Small items, in order, are aliased to large ones, last first."""
    n = len(probabilities)
    thresholds = probabilities * n
    queue = np.concatenate((np.flatnonzero(thresholds < 1), np.flatnonzero(thresholds >= 1)[::-1]))
    alias = np.arange(n)
    large_index = np.count_nonzero(thresholds < 1)
    for item in queue[: n - 1 if large_index else 0]:
        if large_index == n:
            break
        alias[item] = queue[large_index]
        thresholds[queue[large_index]] += thresholds[item] - 1
        if thresholds[queue[large_index]] < 1:
            large_index += 1
    samples = np.empty(size, np.int64)
    for i in range(size):
        if state[ROUNDING]:
            position = draw_uniform(state) * n
            item = int(position)
            is_accepted = position < thresholds[item] + item
        else:
            item = draw_uniform_index(n, state)
            is_accepted = draw_uniform(state) < (thresholds[item] + item) - item
        samples[i] = item if is_accepted else alias[item]
    return samples
