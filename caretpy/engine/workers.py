"""Running independent jobs on joblib's active backend, with a progress bar and cancellation."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import batched
from typing import Any

import joblib
from joblib.externals.loky import ProcessPoolExecutor

from caretpy.runtime.backend import get_backend, is_threading_backend
from caretpy.runtime.blas_limit import single_threaded_blas
from caretpy.runtime.cancellation import cancellation_event, raise_if_cancelled

_JOBS_PER_WORKER = 4  # in a batch, for a backend that cannot stream its results
_PROGRESS_DELAY = 1.0  # seconds before the progress bar appears
_IDLE_TIMEOUT = 300.0  # seconds before an idle worker process exits
# `single_threaded_blas` cannot limit a library that a job loads later, as it does R's.
_WORKER_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
_thread_state = threading.local()


def run_jobs[Shared, Job, Result](
    function: Callable[[Shared, Job], Result],
    shared: Shared,
    jobs: Sequence[Job],
    worker_count: int,
    progress_label: str | None = None,
    needs_processes: bool = False,
    broadcasts: dict[Any, Any] | None = None,
) -> Generator[Result]:
    """Yield ``function(shared, job)`` for each job, in order. No `progress_label` means no bar.

    With `needs_processes`, jobs that would run on parallel threads run in worker processes. Runs
    with the same `shared` may pass one `broadcasts` dict, so that Dask sends it only once.
    """
    enclosing_event = cancellation_event.get()
    stop_event = enclosing_event or threading.Event()
    results: Iterable[Result]
    try:
        if worker_count == 1 or len(jobs) < 2:
            results = (_run_in_worker(function, shared, job, stop_event) for job in jobs)
        else:
            backend, run = (
                get_backend()[0],
                partial(_run_in_worker, sklearn_config=_get_sklearn_config()),
            )
            if not is_threading_backend(backend):
                shared_reference = _broadcast(shared, backend, broadcasts)
                tasks = (joblib.delayed(run)(function, shared_reference, job, None) for job in jobs)
                results = _run_on_backend(tasks, backend, worker_count)
            elif needs_processes and not multiprocessing.current_process().daemon:  # no children
                run_job = partial(run, function, shared, stop_event=None)
                results = _run_in_processes(run_job, jobs, worker_count)
            else:
                results = _get_executor(worker_count).map(
                    lambda job: run(function, shared, job, stop_event), jobs
                )
        yield from show_progress(results, len(jobs), progress_label)
    finally:
        if not enclosing_event:
            stop_event.set()


def run_in_caller[Job, Result](
    function: Callable[[Job], Result], jobs: Sequence[Job], progress_label: str | None
) -> Generator[Result]:
    """Yield ``function(job)`` for each job, leaving the workers to any run that a job starts."""
    with single_threaded_blas:
        yield from show_progress(map(function, jobs), len(jobs), progress_label)


def _get_executor(worker_count: int) -> ThreadPoolExecutor:
    """Return the calling thread's executor, which is kept for its next run.

    Starting threads for each run, as joblib does, adds a third to the shortest runs. A process-wide
    executor would deadlock if a job waited for another thread's run.
    """
    key = os.getpid(), worker_count  # a forked child inherits no threads
    if getattr(_thread_state, "key", None) != key:
        _thread_state.key, _thread_state.executor = key, ThreadPoolExecutor(worker_count, "caretpy")
    return _thread_state.executor


def _run_in_processes(
    run_job: Callable[[Any], Any], jobs: Sequence[Any], worker_count: int
) -> Generator[Any]:
    """Run `jobs` on the calling thread's worker processes, which are kept for its next run.

    loky starts them without importing ``__main__``, so a script needs no guard. joblib's own pool
    would be killed whenever a run is closed early, as a speculative one is.
    """
    key = os.getpid(), worker_count
    if getattr(_thread_state, "process_key", None) != key:
        _thread_state.process_key = key
        _thread_state.process_pool = ProcessPoolExecutor(
            worker_count, timeout=_IDLE_TIMEOUT, env=_WORKER_ENVIRONMENT
        )
    pool = _thread_state.process_pool
    try:
        # loky fails to kill its workers while jobs wait outside its call queue, which is bounded.
        yield from Executor.map(pool, run_job, jobs, buffersize=2 * worker_count)
    except BrokenExecutor, KeyboardInterrupt:
        _thread_state.process_key = None
        pool.shutdown(kill_workers=True)
        raise


def _run_on_backend(tasks: Iterable[Any], backend: Any, worker_count: int) -> Generator[Any]:
    """Yield results as they arrive, so that progress and checkpoints are updated promptly."""
    if backend.supports_return_generator:
        yield from joblib.Parallel(worker_count, return_as="generator", batch_size=1)(tasks)
        return
    with joblib.Parallel(worker_count, batch_size=1) as parallel:
        for batch in batched(tasks, _JOBS_PER_WORKER * worker_count, strict=False):
            yield from parallel(batch)


def _get_sklearn_config() -> dict[str, Any] | None:
    """scikit-learn keeps its configuration per thread. Until it is imported, it has none."""
    get_config = getattr(sys.modules.get("sklearn"), "get_config", None)
    return get_config and get_config()


def _apply_sklearn_config(config: dict[str, Any] | None) -> AbstractContextManager[Any]:
    if config is None or config == _get_sklearn_config():
        return nullcontext()
    from sklearn import config_context

    return config_context(**config)


def _broadcast(shared: Any, backend: Any, broadcasts: dict[Any, Any] | None) -> Any:
    """Under Dask, make `shared` the result of a task, which each worker fetches once.

    Scattered data would be lost with the worker that held them; a task's result is recomputed.
    """
    client = getattr(backend, "client", None)
    broadcasts = {} if broadcasts is None else broadcasts
    if client is not None and client not in broadcasts:
        broadcasts[client] = client.submit(_return_argument, shared, pure=False)
    return broadcasts.get(client, shared)


def _return_argument(value: Any) -> Any:
    return value


def _run_in_worker[Shared, Job, Result](
    function: Callable[[Shared, Job], Result],
    shared: Shared,
    job: Job,
    stop_event: threading.Event | None,
    sklearn_config: dict[str, Any] | None = None,
) -> Result:
    token = cancellation_event.set(stop_event or threading.Event())
    try:
        raise_if_cancelled()
        with single_threaded_blas, _apply_sklearn_config(sklearn_config):
            return function(shared, job)
    finally:
        cancellation_event.reset(token)


def show_progress[Result](
    results: Iterable[Result], total: int, label: str | None
) -> Iterable[Result]:
    """Count `results` on a bar, unless there is no `label`, or this run is inside a job."""
    is_interactive = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if label is None or not is_interactive or cancellation_event.get():
        return results
    from tqdm import tqdm

    return tqdm(results, label, total, leave=False, delay=_PROGRESS_DELAY, smoothing=0)
