"""``sample``: C50's own choice of training rows, and of the rows that test them."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import BoolArray, IntArray

_LONG_LAG = 55


def _generate_uniforms(seed: int) -> Iterator[float]:
    """Yield C50's subtractive lagged Fibonacci sequence, in which `seed` is a starting position."""

    def subtract(first: float, second: float) -> float:
        return first - second + (first < second)

    def advance(lag: int, indices: Iterable[int]) -> Iterator[float]:
        for index in indices:
            index %= _LONG_LAG
            state[index] = subtract(state[index], state[(index + lag) % _LONG_LAG])
            yield state[index]

    state, previous, current = [0.0] * _LONG_LAG, 0.314159285, 1.0
    for step in range(1, _LONG_LAG + 1):
        state[21 * step % _LONG_LAG] = current
        previous, current = current, subtract(previous, current)
    list(advance(30, range(6 * _LONG_LAG)))
    return islice(advance(31, count(1)), 1000 + seed, None)


def _select_sequentially(uniforms: Iterable[float], population_size: int, size: int) -> BoolArray:
    is_selected = np.zeros(population_size, bool)
    for index, uniform in zip(range(population_size), uniforms, strict=False):
        if uniform < float(np.float32(size / (population_size - index))):
            is_selected[index], size = True, size - 1
    return is_selected


def sample_training_rows(row_count: int, fraction: float, seed: int) -> IntArray:
    """Return the training rows: all of them if `fraction` is 0."""
    if not fraction:
        return np.arange(row_count)
    size = int(float(row_count * np.float32(fraction)) + 0.5)
    if size < 2:
        raise ValueError(f"`sample`={fraction} leaves {size} of the {row_count} rows. Raise it.")
    return np.flatnonzero(_select_sequentially(_generate_uniforms(seed), row_count, size))


def sample_test_rows(
    row_count: int, training_rows: IntArray, fraction: float, stream: Stream
) -> IntArray:
    """Return the other rows, or as many of them as there are `training_rows` if that is fewer."""
    others = np.setdiff1d(np.arange(row_count), training_rows)
    size = len(training_rows) if fraction < 0.5 else len(others)
    return others[_select_sequentially(stream.runif(len(others)), len(others), size)]
