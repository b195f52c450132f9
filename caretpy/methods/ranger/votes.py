"""Majority votes, with ranger's tie-break.

ranger lists the tied classes in the iteration order of a C++ ``unordered_map<double, ...>``, and
indexes that list with the first draw from the call's seed. Every row gets the same draw.
"""

import struct
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from caretpy.methods.ranger.kernels.generator import STATE_SIZE, draw_first_index
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import validate_integer

_BUCKET_COUNTS = (13, 29, 59, 127, 257, 541, 1109, 2357, 5087, 10273, 20753, 42043)
_MURMUR_MULTIPLIER, _MURMUR_SEED = 0xC6A4A7935BD1E995, 0xC70F6907


def draw_seed(stream: Stream) -> int:
    """Return the seed that every call of ``ranger`` and of its ``predict`` draws from R."""
    return int(stream.runif(1, 0, 2**31 - 1)[0])


def resolve_seed(seed: int | None, stream: Stream) -> int:
    """Return a direct call's `seed`, or draw one. With 0, R's result is not reproducible."""
    return draw_seed(stream) if seed is None else validate_integer(seed, "seed", 1, 2**32 - 1)


def select_majority_classes(votes: FloatArray, first_votes: np.ndarray, seed: int) -> IntArray:
    """Return each row's class with most `votes`, or `MISSING` if it has no vote."""
    maxima = votes.max(axis=1, initial=0)
    is_maximum = votes == maxima[:, None]
    classes = np.where(maxima > 0, is_maximum.argmax(axis=1), MISSING)
    rows = np.flatnonzero((is_maximum.sum(axis=1) > 1) & (maxima > 0))
    state = np.empty(STATE_SIZE, np.uint64)

    @cache  # with few trees, many rows have the same tie
    def break_tie(inserted: tuple[int, ...], is_tied: tuple[bool, ...]) -> int:
        tied = [code for code in _list_in_hash_order(inserted) if is_tied[code]]
        return tied[draw_first_index(seed, len(tied), state)]

    has_votes = votes[rows] > 0
    orders = np.where(has_votes, first_votes[rows], np.inf).argsort(axis=1).tolist()
    ties = zip(orders, has_votes.sum(axis=1).tolist(), is_maximum[rows].tolist(), strict=True)
    classes[rows] = [break_tie(tuple(order[:count]), tuple(mask)) for order, count, mask in ties]
    return classes


@lru_cache(maxsize=4096)
def _list_in_hash_order(inserted: tuple[int, ...]) -> list[int]:
    """Return the iteration order of libstdc++'s hash table after inserting these class codes."""
    order: list[int] = []
    for bucket_count in _BUCKET_COUNTS:  # a full table is rehashed in its iteration order
        order = _chain_buckets([*order, *inserted[len(order) : bucket_count]], bucket_count)
        if len(order) == len(inserted):
            break
    return order


def _chain_buckets(codes: Iterable[int], bucket_count: int) -> list[int]:
    """A new key precedes the others in its bucket, and a new bucket precedes all other buckets."""
    buckets: dict[int, list[int]] = {}
    for code in codes:
        buckets.setdefault(_hash_class(code) % bucket_count, []).append(code)
    return [code for bucket in buckets.values() for code in bucket][::-1]


@cache
def _hash_class(code: int) -> int:
    """Return the 64-bit MurmurHash2 of the class's 1-based code, stored as a double."""

    def multiply(word: int) -> int:
        return word * _MURMUR_MULTIPLIER % 2**64

    def fold_bits(word: int) -> int:
        return word ^ word >> 47

    block = multiply(fold_bits(multiply(int.from_bytes(struct.pack(">d", code + 1)))))
    return fold_bits(multiply(fold_bits(multiply(_MURMUR_SEED ^ multiply(8) ^ block))))
