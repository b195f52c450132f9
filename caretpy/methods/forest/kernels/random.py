"""Row sampling, feature sampling and random tie-breaking, with randomForest's random draws.

A random index below m is ``floor(m * uniform)``.

R's tie-breaking is not uniform. A score above the running maximum is accepted, consumes one unused
random number, and sets `tie_count` to 2. A score equal to the maximum increments `tie_count`, and
is accepted if a new uniform is below ``1 / tie_count``.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from caretpy.methods.forest.kernels.features import LOW_32_BITS
from caretpy.methods.forest.kernels.layout import (
    TEMPERED_STATE_SIZE,
    RowSampler,
    ScratchBuffers,
    TreeBatch,
)
from caretpy.numerics.pointers import Pointer, get_data_pointer
from caretpy.numerics.simd.vector import Vector, maximum, minimum, where
from caretpy.rcompat.generator import POSITION, STATE_SIZE, WORD_COUNT, temper_word, twist_state
from caretpy.runtime.arrays import GeneratorState
from caretpy.runtime.jit import jit_inline, jit_internal, jit_kernel

INVALID_SCORE = -np.inf
"""The score of a position that is not a valid split."""

SplitScanState = tuple[Vector, Vector, Vector, Vector]
"""The state of a scan over approximate scores, as scalars or per lane.

It holds the maximum score, the number of updates of that maximum, the smallest distance of any
score from the maximum before it (the margin), and the best split point. If the margin exceeds the
error bound, the exact scores have no tie: R picks the same split, and draws once per update.
"""

_EXACT_PRODUCT_LIMIT = 1 << 21  # from this count on, ``count * uniform`` is rounded in R


@contextmanager
def use_tempered_state(state: GeneratorState) -> Iterator[GeneratorState]:
    """Yield `state` followed by its tempered words, as this module requires; then write it back.

    A tree's draws form a dependency chain, so tempering all words in advance shortens it.
    """
    tempered_state = np.concatenate([state, state[:WORD_COUNT]])
    _initialize_tempered_words(tempered_state)
    yield tempered_state
    state[:] = tempered_state[:STATE_SIZE]


@jit_kernel
def _initialize_tempered_words(state: GeneratorState) -> None:
    _temper_words(get_data_pointer(state))


@jit_internal
def _temper_words(state: Pointer) -> None:
    for i in range(WORD_COUNT):
        state[STATE_SIZE + i] = temper_word(state[i])


@jit_internal
def _refill_state(position: int, state: Pointer) -> int:
    """Twist until `position` is within the state, temper the words, and return the new position."""
    while position > WORD_COUNT:
        twist_state(state)
        position -= WORD_COUNT
    _temper_words(state)
    return position


@jit_inline
def skip_random(count: int, state: Pointer) -> None:
    """Advance the generator by `count` random numbers."""
    position = state[POSITION] + count
    state[POSITION] = _refill_state(position, state) if position > WORD_COUNT else position


@jit_inline
def _next_uint32(state: Pointer) -> Any:
    """Return the next uniform times ``2**32``, as integer arithmetic is faster."""
    skip_random(1, state)
    return np.int64(state[STATE_SIZE + state[POSITION] - 1])


@jit_inline
def draw_index_below(count: int, state: Pointer) -> int:
    product = count * _next_uint32(state)
    return (product if count < _EXACT_PRODUCT_LIMIT else int(float(product))) >> 32


@jit_internal
def draw_bits(count: int, bits: Pointer, state: Pointer) -> None:
    """Write ``uniform > 0.5`` to `bits` for each of the next `count` uniforms."""
    drawn_count = 0
    while drawn_count < count:
        skip_random(1, state)
        first = state[POSITION] - 1
        run_length = min(count - drawn_count, WORD_COUNT - first)
        for i in range(run_length):
            bits[drawn_count + i] = state[STATE_SIZE + first + i] > 1 << 31
        state[POSITION], drawn_count = first + run_length, drawn_count + run_length


@jit_inline
def update_best_random_ties(
    score: float, best_score: float, tie_count: int, state: Pointer, use_float32: bool
) -> tuple[bool, int]:
    """Compare `score` with `best_score`; return whether it is accepted, and the new `tie_count`.

    `use_float32` rounds the acceptance probability as the Fortran part of randomForest does.
    """
    if score > best_score:
        skip_random(1, state)
        return True, 2
    if score == best_score:
        probability = 1.0 / (tie_count + 1)
        probability = np.float64(np.float32(probability)) if use_float32 else probability
        return _next_uint32(state) * 2.0**-32 < probability, tie_count + 1
    return False, tie_count


@jit_inline
def update_scan_state(
    scan_state: SplitScanState, score: Vector, split_point: Vector
) -> SplitScanState:
    max_score, update_count, margin, best_split_point = scan_state
    is_update = score > max_score
    return (
        maximum(score, max_score),
        where(is_update, update_count + 1, update_count),
        minimum(margin, maximum(score - max_score, max_score - score)),
        where(is_update, split_point, best_split_point),
    )


@jit_inline
def scan_maximum(scores: Pointer, count: int) -> tuple[int, int, bool]:
    """Return the first argmax, the count of tie-breaking draws, and whether it is tied."""
    best_score, best_index, last_tied_index, random_count = 0.0, 0, 0, 0
    for k in range(count):
        random_count += scores[k] >= best_score
        last_tied_index = where(scores[k] >= best_score, k, last_tied_index)
        best_index = where(scores[k] > best_score, k, best_index)
        best_score = maximum(best_score, scores[k])
    return best_index, random_count, last_tied_index != best_index


@jit_internal
def argmax_random_ties(scores: Pointer, count: int, state: Pointer, use_float32: bool) -> int:
    """Return the argmax of `scores`. The maximum starts at 0, so leading zeros count as ties."""
    best_index, random_count, is_tied = scan_maximum(scores, count)
    if not is_tied:
        skip_random(random_count, state)
        return best_index
    best_score, tie_count = 0.0, 1
    for k in range(count):
        is_accepted, tie_count = update_best_random_ties(
            scores[k], best_score, tie_count, state, use_float32
        )
        if is_accepted:
            best_score, best_index = scores[k], k
    return best_index


@jit_internal
def sample_rows(
    sampler: RowSampler, row_count: int, inbag_counts: Pointer, scratch: ScratchBuffers,
    state: Pointer,
) -> None:  # fmt: skip
    """Draw a tree's rows into ``scratch.sampled_rows``, with multiplicities in `inbag_counts`."""
    pool, drawn_count = scratch.row_buffer, 0
    for row in range(row_count):
        inbag_counts[row], pool[row] = 0, sampler.rows[row]
    for stratum in range(sampler.stratum_count):
        start, stop = sampler.offsets[stratum], sampler.offsets[stratum + 1]
        for _ in range(sampler.sample_sizes[stratum]):
            index = start + draw_index_below(stop - start, state)
            row = pool[index]
            if not sampler.replace:
                stop -= 1
                pool[index] = pool[stop]
            scratch.sampled_rows[drawn_count] = row
            inbag_counts[row] += 1
            drawn_count += 1


@jit_inline
def sample_feature(
    draw_index: int, feature_count: int, scratch: ScratchBuffers, state: Pointer
) -> tuple[int, int]:
    """Sample one feature without replacement (partial Fisher-Yates); return (feature, lane).

    This is on the critical path, so it omits the rounding that `draw_index_below` applies to counts
    in the millions.
    """
    index = (feature_count - draw_index) * _next_uint32(state) >> 32
    entry = scratch.feature_pool[index]
    scratch.feature_pool[index] = scratch.feature_pool[feature_count - draw_index - 1]
    scratch.modified_pool_indices[draw_index] = index
    return entry & LOW_32_BITS, entry >> 32


@jit_inline
def reset_feature_pool(sampled_count: int, scratch: ScratchBuffers) -> None:
    for i in range(sampled_count):
        scratch.feature_pool[scratch.modified_pool_indices[i]] = scratch.initial_feature_pool[
            scratch.modified_pool_indices[i]
        ]


@jit_internal
def skip_permutations(
    draws_per_feature: int, feature_count: int, tree: int, batch: TreeBatch,
    scratch: ScratchBuffers, state: Pointer,
) -> None:  # fmt: skip
    """Save the generator state for permutation importance, and skip the draws it will use."""
    for i in range(TEMPERED_STATE_SIZE if draws_per_feature else 0):
        batch.permutation_states[tree * TEMPERED_STATE_SIZE + i] = state[i]
    used_feature_count = 0
    for feature in range(feature_count):
        used_feature_count += scratch.is_feature_used[feature]
        scratch.is_feature_used[feature] = 0
    skip_random(draws_per_feature * used_feature_count, state)
