"""R's Mersenne Twister and ``sample``, as kernels that other kernels can call.

A state is one ``uint32`` array::

    [ 624 words of MT19937 | position of the next word | 1 if the sample kind is "Rounding" ]
"""

import numpy as np

from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray
from caretpy.runtime.jit import jit_inline, jit_kernel

WORD_COUNT = 624
POSITION = 624
ROUNDING = 625
STATE_SIZE = 626

_LAG = 397
_WORD_TO_UNIT = 2.3283064365386963e-10
_MIN_UNIFORM = 0.5 * 2.328306437080797e-10  # replaces 0, so that a uniform is never 0


@jit_kernel
def seed_state(seed: int, state: GeneratorState) -> None:
    """Fill `state` as ``set.seed(seed)`` does, keeping its sample kind."""
    word = seed & 0xFFFFFFFF
    for i in range(-51, WORD_COUNT):
        word = (69069 * word + 1) & 0xFFFFFFFF
        if i >= 0:
            state[i] = word
    state[POSITION] = WORD_COUNT


@jit_inline
def _twist_word(word: int, next_word: int, lagged_word: int) -> np.uint32:
    combined = np.uint32((word & 0x80000000) | (next_word & 0x7FFFFFFF))
    return np.uint32(lagged_word ^ (combined >> 1) ^ (0x9908B0DF if combined & 1 else 0))


@jit_kernel
def twist_state(state: GeneratorState) -> None:
    """Generate the next 624 words of `state`, and reset its position to 0."""
    for i in range(WORD_COUNT - _LAG):
        state[i] = _twist_word(state[i], state[i + 1], state[i + _LAG])
    for i in range(_LAG - 1):
        k = i + WORD_COUNT - _LAG
        state[k] = _twist_word(state[k], state[k + 1], state[i])
    state[WORD_COUNT - 1] = _twist_word(state[WORD_COUNT - 1], state[0], state[_LAG - 1])
    state[POSITION] = 0


@jit_inline
def temper_word(word: int) -> np.int64:
    """Return the 32 random bits that are derived from a `word` of the state."""
    bits = np.int64(word)
    bits ^= bits >> 11
    bits ^= (bits << 7) & 0x9D2C5680
    bits ^= (bits << 15) & 0xEFC60000
    return bits ^ (bits >> 18)


@jit_inline
def convert_word_to_uniform(word: int) -> float:
    """Return the uniform in (0, 1) that are derived from a `word` of the state."""
    return max(float(temper_word(word)) * _WORD_TO_UNIT, _MIN_UNIFORM)


@jit_inline
def _draw_word(state: GeneratorState) -> int:
    if state[POSITION] >= WORD_COUNT:
        twist_state(state)
    position = state[POSITION]
    state[POSITION] = position + 1
    return state[position]


@jit_kernel
def draw_uniform(state: GeneratorState) -> float:
    """Return R's ``unif_rand()`` and advance `state`."""
    return convert_word_to_uniform(_draw_word(state))


@jit_kernel
def draw_uniforms(size: int, state: GeneratorState) -> FloatArray:
    """Return R's ``runif(size)``."""
    samples = np.empty(size)
    for i in range(size):
        samples[i] = draw_uniform(state)
    return samples


@jit_inline
def _draw_candidate_index(n: int, state: GeneratorState) -> int:
    """Draw one candidate index. The caller must reject it and redraw if it is `n` or more.

    The "Rejection" kind concatenates 16-bit chunks, with one extra chunk when the bit count is a
    multiple of 16. So even ``n = 1`` consumes a uniform.
    """
    if state[ROUNDING]:
        return int(n * convert_word_to_uniform(_draw_word(state)))
    mask, value = n - 1, 0
    for shift in (1, 2, 4, 8, 16, 32):
        mask |= mask >> shift
    remaining_range = mask + 1
    while remaining_range:
        value = value << 16 | int(temper_word(_draw_word(state)) >> 16)
        remaining_range >>= 16
    return value & mask


@jit_kernel
def draw_uniform_index(n: int, state: GeneratorState) -> int:
    """Return an index below `n`, as R's ``R_unif_index`` draws it."""
    index = n
    while index >= n:
        index = _draw_candidate_index(n, state)
    return index


@jit_kernel
def draw_uniform_indices(n: int, size: int, step: int, state: GeneratorState) -> IntArray:
    """Return `size` indices: one below `n`, the next below ``n - step``, and so on.

    A rejected candidate is overwritten by the next one, which avoids an unpredictable branch.
    """
    samples, i = np.empty(size, np.int64), 0
    while i < size:
        limit = n - i * step
        samples[i] = _draw_candidate_index(limit, state)
        i += samples[i] < limit
    return samples


@jit_kernel
def take_from_pool(n: int, pool_indices: IntArray) -> IntArray:
    """Return R's ``sample.int(n)`` without replacement, given the drawn `pool_indices`.

    ``pool[:n - i]`` holds the unsampled items. Its last element replaces each sampled one, as in R;
    swapping with the first element would give a different sample.
    """
    pool, samples = np.empty(n, np.int64), np.empty(len(pool_indices), np.int64)
    for i in range(n):
        pool[i] = i
    for i in range(len(pool_indices)):
        samples[i] = pool[pool_indices[i]]
        pool[pool_indices[i]] = pool[n - i - 1]
    return samples
