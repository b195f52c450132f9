"""joblib's active backend, and the number of workers that it allows."""

from functools import cache
from typing import Any

import joblib
from joblib.parallel import ThreadingBackend, get_active_backend

from caretpy.runtime.cancellation import cancellation_event


def get_worker_count(allow_parallel: bool) -> int:
    """Return how many jobs can run at once: one inside a job, as every core is busy already."""
    if not allow_parallel or cancellation_event.get() is not None:
        return 1
    backend, n_jobs = get_backend()
    if n_jobs is not None:
        return backend.effective_n_jobs(n_jobs)
    if backend.nesting_level:  # joblib's other workers have the other cores
        return 1
    return _count_cores() if is_threading_backend(backend) else backend.effective_n_jobs(-1)


def get_backend() -> tuple[Any, int | None]:
    """Return joblib's backend, which is threads unless configured otherwise, and any `n_jobs`."""
    # `get_active_backend` reports n_jobs=1 whenever a hint or constraint selects threads.
    with joblib.parallel_config() as config:
        prefer = "processes" if config["prefer"] == "processes" else "threads"
        n_jobs = config["n_jobs"] if isinstance(config["n_jobs"], int) else None
    return get_active_backend(prefer=prefer)[0], n_jobs


@cache
def _count_cores() -> int:
    return joblib.cpu_count()


def is_threading_backend(backend: Any) -> bool:
    return type(backend) is ThreadingBackend
