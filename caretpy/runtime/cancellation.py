"""Cooperative cancellation of jobs on worker threads, which do not receive Ctrl-C."""

import threading
from contextvars import ContextVar

cancellation_event: ContextVar[threading.Event | None] = ContextVar(
    "cancellation_event", default=None
)
"""The running job's event, or None outside a job. It is set when the run is interrupted."""


def raise_if_cancelled() -> None:
    """Raise `KeyboardInterrupt` if the run was interrupted. Call it between batches of work."""
    if (event := cancellation_event.get()) is not None and event.is_set():
        raise KeyboardInterrupt
