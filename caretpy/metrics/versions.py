"""Which version of caret a score follows."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from caretpy.metrics.result_interface import ResampledResult
from caretpy.rcompat.emulation import current_emulation, emulate


def uses_yardstick() -> bool:
    """Return whether scores follow caret 7.1-0, which computes them with yardstick."""
    return not current_emulation.get().is_caret_up_to("7.0-1")


def reproduces_caret_bugs() -> bool:
    """Return whether to give caret's own number where that number is wrong."""
    return current_emulation.get().reproduces_caret_bugs


def use_recorded_emulation(result: Any) -> AbstractContextManager[None]:
    """Emulate the caret version that `result` was computed under, unless one is being emulated."""
    stream = result.recorded_stream if isinstance(result, ResampledResult) else None
    version = None if stream is None else stream.emulation.caret
    return nullcontext() if version is None or reproduces_caret_bugs() else emulate(caret=version)
