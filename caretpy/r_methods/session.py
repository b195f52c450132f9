"""Requests to ``operations.R``, which hand the generator's state to R and back."""

import hashlib
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import count
from typing import Any

import numpy as np

from caretpy.methods.spec import FitDiagnostics
from caretpy.parity.bridge import R_LOCK, RError, call_r_function
from caretpy.parity.request import get_r_rng_state
from caretpy.rcompat.generator import POSITION, STATE_SIZE, WORD_COUNT
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.stream import Stream

# The first entry of ``.Random.seed``, for the Mersenne Twister with normals by inversion.
_KIND_CODES = {"Rounding": 403, "Rejection": 10403}

_key_numbers = count()
_released_keys: deque[str] = deque()
_last_stream: weakref.WeakSet[Stream] = weakref.WeakSet()


@dataclass(frozen=True)
class RSource:
    """Where a model list comes from: caret's `method`, or else the `variable` of R `code`."""

    method: str
    code: str | None = None
    variable: str | None = None

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


class ModelHandle:
    """The `key` of a fitted model in this process's R, which frees it after the handle is gone."""

    def __init__(self) -> None:
        self.key = str(next(_key_numbers))
        # A finalizer can run on any thread, so it must not call R.
        weakref.finalize(self, _released_keys.append, self.key)


def get_components(value: RObject) -> dict[str, RObject]:
    return dict(zip(value.get_attribute("names"), value.values, strict=True))


@cache
def _read_dispatcher_code() -> str:
    scripts = ("definitions.R", "operations.R")
    return "\n".join((files(__package__) / name).read_text("utf-8") for name in scripts)


def run_operation(
    source: RSource,
    operation: str,
    stream: Stream | None = None,
    log: FitDiagnostics | None = None,
    attached: Sequence[str] = (),
    **arguments: Any,
) -> RObject:
    """Run `operation` with the packages `attached`. R draws from `stream`, and warns to `log`."""
    with R_LOCK:
        reply = call_r_function(
            _read_dispatcher_code(),
            operation=operation,
            definition={"key": source.key, **vars(source)},
            arguments=arguments,
            attached=list(attached),
            released=[_released_keys.popleft() for _ in range(len(_released_keys))],
            generator=stream and _encode_generator(stream),
            continued=operation != "fit" and stream in _last_stream,
        )
        _last_stream.clear()
        if stream is not None:
            _last_stream.add(stream)
    components = get_components(reply)
    if stream is not None:
        _restore_generator(stream, components["generator"].values)
    if log is not None:
        for message in components["warnings"].values:
            log.warn(f"R warned in {source.method}: {message}")
    if "error" in components:
        raise RError(components["error"].values[0].strip())
    return components["value"]


def _encode_generator(stream: Stream) -> bytes:
    return np.insert(get_r_rng_state(stream), 0, _KIND_CODES[stream.sample_kind]).tobytes()


def _restore_generator(stream: Stream, encoded: bytes) -> None:
    state = np.frombuffer(encoded, np.uint32)
    if len(state) != STATE_SIZE or state[0] != _KIND_CODES[stream.sample_kind]:
        raise RError("The model changed R's `RNGkind`, which caretpy cannot follow. Restore it.")
    stream.state[POSITION], stream.state[:WORD_COUNT] = state[1], state[2:]
