"""The 64-bit Mersenne Twister, with the distributions of GCC 14's C++ standard library.

A state is `STATE_SIZE` unsigned words: the twister's 312, then the index of the next output.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from caretpy.numerics.pointers import Pointer, get_data_pointer
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

_WORD_COUNT = 312
_HALF = _WORD_COUNT // 2
STATE_SIZE = _WORD_COUNT + 1

_LOWER_BITS = np.uint64(2**31 - 1)
_TWIST_MASK = np.uint64(0xB5026F5AA96619E9)
_SEED_MULTIPLIER = np.uint64(6364136223846793005)
_TEMPER_1 = np.uint64(0x5555555555555555)
_TEMPER_2 = np.uint64(0x71D67FFFEDA60000)
_TEMPER_3 = np.uint64(0xFFF7EEE000000000)
_LARGEST_UNIFORM = 1 - 2.0**-53


@intrinsic
def _multiply_high(typing_context: Any, a: Any, b: Any) -> Any:
    """Return the upper 64 bits of the product of two unsigned words."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.int64(types.uint64, types.uint64), emit


@jit_internal
def seed_generator(state: Pointer, seed: int) -> None:
    word = np.uint64(seed)
    for i in range(_WORD_COUNT):
        state[i] = word
        word = _SEED_MULTIPLIER * (word ^ (word >> np.uint64(62))) + np.uint64(i + 1)
    state[_WORD_COUNT] = _WORD_COUNT


@jit_inline
def _mix_words(upper: Any, lower: Any) -> Any:
    word = (upper & ~_LOWER_BITS) | (lower & _LOWER_BITS)
    return (word >> np.uint64(1)) ^ ((np.uint64(0) - (word & np.uint64(1))) & _TWIST_MASK)


@jit_internal
def _twist_state(state: Pointer) -> None:
    for i in range(_HALF):
        state[i] = state[i + _HALF] ^ _mix_words(state[i], state[i + 1])
    for i in range(_HALF, _WORD_COUNT - 1):
        state[i] = state[i - _HALF] ^ _mix_words(state[i], state[i + 1])
    state[_WORD_COUNT - 1] = state[_HALF - 1] ^ _mix_words(state[_WORD_COUNT - 1], state[0])


@jit_inline
def _draw_word(state: Pointer) -> Any:
    index = np.int64(state[_WORD_COUNT])
    if index == _WORD_COUNT:
        _twist_state(state)
        index = np.int64(0)
    state[_WORD_COUNT] = index + 1
    word = state[index]
    word ^= (word >> np.uint64(29)) & _TEMPER_1
    word ^= (word << np.uint64(17)) & _TEMPER_2
    word ^= (word << np.uint64(37)) & _TEMPER_3
    return word ^ (word >> np.uint64(43))


@jit_inline
def skip_draws(state: Pointer, count: int) -> None:
    index = np.int64(state[_WORD_COUNT]) + count
    while index > _WORD_COUNT:
        _twist_state(state)
        index -= _WORD_COUNT
    state[_WORD_COUNT] = index


@jit_inline
def draw_uniform(state: Pointer) -> float:
    """Return a number in [0, 1)."""
    return min(np.float64(_draw_word(state)) * 2.0**-64, _LARGEST_UNIFORM)


@jit_inline
def draw_index(state: Pointer, count: int) -> int:
    """Return an integer in ``range(count)``, by Lemire's multiply-and-reject method."""
    bound = np.uint64(count)
    while True:
        word = _draw_word(state)
        remainder = word * bound
        if remainder >= bound or remainder >= (np.uint64(0) - bound) % bound:
            return _multiply_high(word, bound)


@jit_internal
def peek_index(state: Pointer, count: int) -> int:
    """Return the next `draw_index` without consuming it: ranger breaks ties on a copied state."""
    index = draw_index(state, count)
    state[_WORD_COUNT] -= np.uint64(1)
    return index


@jit_internal
def shuffle_items(state: Pointer, items: Pointer, count: int) -> None:
    """Shuffle as ``std::shuffle`` does, which takes two swap indices from each draw."""
    if count and count % 2 == 0:
        j = draw_index(state, 2)
        items[1], items[j] = items[j], items[1]
    for i in range(2 - count % 2, count, 2):
        j, k = divmod(draw_index(state, (i + 1) * (i + 2)), i + 2)
        items[i], items[j] = items[j], items[i]
        items[i + 1], items[k] = items[k], items[i + 1]


@jit_kernel
def draw_first_index(seed: int, count: int, state: Any) -> int:
    """Return the first `draw_index` after seeding `state` with `seed`."""
    seed_generator(get_data_pointer(state), seed)
    return draw_index(get_data_pointer(state), count)
