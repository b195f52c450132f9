"""Correcting a bug of R by default, and reproducing it under `emulate`."""

from collections.abc import Mapping
from typing import Any

from caretpy.methods.spec import FitContext
from caretpy.rcompat.stream import Stream


def should_reproduce_bug(difference: str, training: FitContext, stream: Stream) -> bool:
    """Return whether to give R's wrong result. If not, record `difference` for the fit."""
    if not stream.emulation.reproduces_caret_bugs:
        training.log.record_deviation(difference)
    return stream.emulation.reproduces_caret_bugs


def fail_if_emulating(
    difference: str, training: FitContext, stream: Stream, package: str = "caret"
) -> None:
    """Record `difference` for a fit on which R's `package` fails; under `emulate`, fail too."""
    if should_reproduce_bug(difference, training, stream):
        raise ValueError(
            f"{package} fails here, and so does its emulation. Without `emulate`: {difference}"
        )


def warn_if_ineffective(training: FitContext, defaults: Mapping[str, Any], condition: str) -> None:
    """Warn about each of these scalar arguments that is set, but has no effect `condition`."""
    for name, default in defaults.items():
        if (value := training.options[name]) != default:
            training.log.warn(f"`{name}`={value!r} has no effect {condition}. Remove it.")
