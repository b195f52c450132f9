"""A stream of R's random numbers, as an object that can be sent to a worker."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np

from caretpy.rcompat import generator
from caretpy.rcompat.emulation import NO_EMULATION, Emulation
from caretpy.rcompat.normal import draw_normals
from caretpy.runtime.arrays import FloatArray, GeneratorState, IntArray

_POOL_LIMIT = 10_000_000  # above this, R samples with replacement and rejects duplicates
_SPARSE_POOL_RATIO = 256  # above this n / size, a dictionary is faster than a dense pool


@dataclass(eq=False)
class Stream:
    """R's generator, with the versions of R and caret whose draws it follows.

    Kernels advance `state` in place. `seed` is the last seed it was given, if any.
    """

    state: GeneratorState
    emulation: Emulation = NO_EMULATION
    seed: int | None = None
    _unsaved_state: tuple[bytes, GeneratorState] | None = field(
        default=None, init=False, repr=False
    )

    @property
    def sample_kind(self) -> str:
        return "Rounding" if self.state[generator.ROUNDING] else "Rejection"

    @property
    def is_fresh(self) -> bool:
        """Whether nothing has been drawn since it was seeded."""
        return self.seed is not None and self.matches(self.copy_with_seed(self.seed))

    def matches(self, other: Stream) -> bool:
        """Whether both streams have the same state."""
        return self.state.tobytes() == other.state.tobytes()

    def copy(self) -> Stream:
        return Stream(self.state.copy(), self.emulation, self.seed)

    def reseed(self, seed: int) -> None:
        """R's ``set.seed``: start again from `seed`, keeping the sample kind."""
        generator.seed_state(seed, self.state)
        self.seed, self._unsaved_state = seed, None

    def copy_with_seed(self, seed: int) -> Stream:
        """Return a new stream of the same kind that starts from `seed`."""
        stream = self.copy()
        stream.reseed(seed)
        return stream

    def get_unsaved_state(self) -> GeneratorState:
        """Return the state for R code that omits ``PutRNGstate``, as ``predict.randomForest`` does.

        Successive calls share one copy of `state`, which is discarded once `state` itself advances.
        """
        origin = self.state.tobytes()
        if self._unsaved_state is None or self._unsaved_state[0] != origin:
            self._unsaved_state = origin, self.state.copy()
        return self._unsaved_state[1]

    def runif(self, size: int, low: float = 0.0, high: float = 1.0) -> FloatArray:
        if low == high:
            return np.full(size, float(low))
        return low + (high - low) * generator.draw_uniforms(size, self.state)

    def rnorm(self, size: int) -> FloatArray:
        return draw_normals(int(size), self.state)

    def sample_int(self, n: int, size: int | None = None, replace: bool = False) -> IntArray:
        """R's ``sample.int``, 0-based."""
        n, size = int(n), int(n if size is None else size)
        if size > n and not (replace and n):
            raise ValueError(f"Cannot draw {size} of {n} items without replacement.")
        if not replace and n > _POOL_LIMIT and size <= n / 2:
            return self._draw_until_distinct(n, size)
        pool_indices = generator.draw_uniform_indices(n, size, 0 if replace else 1, self.state)
        if replace:
            return pool_indices
        take = _take_from_sparse_pool if n > _SPARSE_POOL_RATIO * size else generator.take_from_pool
        return take(n, pool_indices)

    def _draw_until_distinct(self, n: int, size: int) -> IntArray:
        samples: dict[int, None] = {}
        while len(samples) < size:
            samples |= dict.fromkeys(self.sample_int(n, size - len(samples), replace=True).tolist())
        return np.fromiter(samples, np.int64, size)


def _take_from_sparse_pool(n: int, pool_indices: IntArray) -> IntArray:
    """Like `generator.take_from_pool`, but store only the modified entries of the pool."""
    replacements: dict[int, int] = {}
    samples = []
    for last, index in zip(count(n - 1, -1), pool_indices.tolist()):
        samples.append(replacements.get(index, index))
        replacements[index] = replacements.get(last, last)
    return np.array(samples, np.int64)
