"""The stream that corresponds to R's ``.Random.seed``, and the public random functions."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.generator import POSITION, ROUNDING, STATE_SIZE, WORD_COUNT
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.weighted import draw_weighted
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_choice, validate_integer

MAX_SEED = 2**31 - 1


@dataclass
class _Session:
    stream: Stream
    sample_kind: str = "Rejection"

    def configure(self, stream: Stream) -> Stream:
        """Give `stream` the sample kind and the emulation that are currently active."""
        stream.emulation = current_emulation.get()
        stream.state[ROUNDING] = (
            self.sample_kind == "Rounding" or stream.emulation.uses_rounding_sampler
        )
        return stream


def _create_unseeded_stream() -> Stream:
    state = np.random.SeedSequence().generate_state(STATE_SIZE)
    state[POSITION] = WORD_COUNT
    return Stream(state.astype(np.uint32))


_session = _Session(_create_unseeded_stream())
_private_stream: ContextVar[Stream | None] = ContextVar("private_stream", default=None)


def get_current_stream() -> Stream:
    """Return the stream that a public function should draw from."""
    return _private_stream.get() or _session.configure(_session.stream)


def select_stream(seed: int | None) -> Stream:
    """Return the stream for a call with a ``seed=`` argument: a private one if it was given."""
    if seed is None:
        return get_current_stream()
    template = _private_stream.get() or _session.configure(_session.stream.copy())
    return template.copy_with_seed(validate_seed(seed))


@contextmanager
def activate_stream(stream: Stream) -> Iterator[None]:
    """Make `stream` and its emulation current, so that users' functions draw from it too."""
    stream_token, emulation_token = (
        _private_stream.set(stream),
        current_emulation.set(stream.emulation),
    )
    try:
        yield
    finally:
        current_emulation.reset(emulation_token)
        _private_stream.reset(stream_token)


@contextmanager
def stream_transaction(stream: Stream) -> Iterator[Stream]:
    """Activate a copy of `stream`, and commit its state to `stream` unless the block raises."""
    working_stream = stream.copy()
    with activate_stream(working_stream):
        yield working_stream
    stream.state[:], stream.seed = working_stream.state, working_stream.seed


def validate_seed(seed: Any, name: str = "seed") -> int:
    return validate_integer(seed, name, low=-MAX_SEED, high=MAX_SEED)


def set_seed(seed: int, sample_kind: str | None = None) -> None:
    """Seed caretpy's copy of R's generator, as ``set.seed`` does.

    `sample_kind` is ``"Rejection"`` (R from 3.6) or ``"Rounding"`` (older R). It persists until
    it is changed, and also applies to every seeding inside `train`.

    >>> set_seed(1)
    >>> runif(2).round(7).tolist()
    [0.2655087, 0.3721239]
    """
    seed = validate_seed(seed)
    if sample_kind is not None:
        validate_choice(sample_kind, "sample_kind", ("Rejection", "Rounding"))
        if private := _private_stream.get():
            private.state[ROUNDING] = sample_kind == "Rounding"
        else:
            _session.sample_kind = sample_kind
    get_current_stream().reseed(seed)


def runif(n: int, min: ArrayLike = 0.0, max: ArrayLike = 1.0) -> FloatArray:
    """Draw `n` uniforms between `min` and `max`, which are recycled as in R.

    >>> set_seed(1)
    >>> runif(2, 10, 20).round(5).tolist()
    [12.65509, 13.72124]
    """
    low, high = _recycle_parameters(n, min=min, max=max)
    if (high < low).any():
        raise ValueError("`max` must not be below `min`.")
    varies = high > low
    low[varies] += (high - low)[varies] * get_current_stream().runif(int(varies.sum()))
    return low


def rnorm(n: int, mean: ArrayLike = 0.0, sd: ArrayLike = 1.0) -> FloatArray:
    """Draw `n` normals. `mean` and `sd` are recycled as in R.

    >>> set_seed(1)
    >>> rnorm(2).round(7).tolist()
    [-0.6264538, 0.1836433]
    """
    values, sds = _recycle_parameters(n, mean=mean, sd=sd)
    if (sds < 0).any():
        raise ValueError("`sd` must not be negative.")
    varies = sds > 0
    values[varies] += sds[varies] * get_current_stream().rnorm(int(varies.sum()))
    return values


def _recycle_parameters(n: int, **parameters: ArrayLike) -> list[FloatArray]:
    size = validate_integer(n, "n", low=0)
    for name, value in parameters.items():
        if not np.isfinite(np.asarray(value, float)).all():
            raise ValueError(f"`{name}` must be finite.")
    return [np.resize(np.asarray(value, float), size) for value in parameters.values()]


def sample(
    x: Any, size: int | None = None, replace: bool = False, prob: ArrayLike | None = None
) -> NDArray[Any]:
    """Draw `size` items of `x`, all of them by default, as R's ``sample`` does.

    A single integer means the row indices ``0 .. x - 1``, so that
    ``frame.iloc[sample(len(frame), 5)]`` selects R's rows. Pass ``range(1, n + 1)`` for R's values.

    >>> set_seed(1)
    >>> sample(range(1, 11), 4).tolist()
    [9, 4, 7, 1]
    """
    items = None if np.ndim(x) == 0 else np.asarray(x)
    n = validate_integer(x, "x", low=0, high=MAX_SEED) if items is None else len(items)
    size = n if size is None else validate_integer(size, "size", low=0)
    if prob is None:
        indices = get_current_stream().sample_int(n, size, replace)
    else:
        weights = np.asarray(prob, float)
        if weights.shape != (n,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"`prob` must hold {n} finite weights, none of them negative.")
        if np.count_nonzero(weights) < (1 if replace else size):
            raise ValueError(f"`prob` has too few positive weights to draw {size} items.")
        indices = draw_weighted(weights, size, replace, get_current_stream().state)
    return indices if items is None else items[indices]
