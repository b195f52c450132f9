"""Limiting BLAS to one thread during a call, and making a fork during that call safe."""

import _imp
import os
import sys
import threading
import time
from contextlib import ExitStack
from functools import lru_cache
from importlib import _bootstrap

from numba.core.compiler_lock import global_compiler_lock
from threadpoolctl import LibController, ThreadpoolController

_IMPORT_TIMEOUT = 30.0  # seconds that a fork waits for another thread's import
_POLL_INTERVAL = 0.005


class _BlasLimit:
    """A reference-counted context manager that limits BLAS to one thread, process-wide.

    BLAS threads would compete with the workers for cores, and their count can change rounding.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._caller_threads: list[int] = []  # one entry for each call in progress
        self._original_counts: list[tuple[LibController, int]] = []
        self._fork_locks = threading.local()

    def __enter__(self) -> None:
        with self._lock:
            if not self._caller_threads:
                libraries = _find_blas_libraries(len(sys.modules))
                self._original_counts = [(blas, blas.get_num_threads()) for blas in libraries]
                for library in libraries:
                    library.set_num_threads(1)
            self._caller_threads.append(threading.get_ident())

    def __exit__(self, *error: object) -> None:
        self._release_call(threading.get_ident())

    def _release_call(self, thread: int) -> None:
        with self._lock:
            self._caller_threads.remove(thread)
            if not self._caller_threads:
                for library, thread_count in self._original_counts:
                    library.set_num_threads(thread_count)

    def acquire_fork_locks(self) -> None:
        """Take the locks that a call may hold, as no thread would release them in the child."""
        deadline = time.monotonic() + _IMPORT_TIMEOUT
        while True:
            with ExitStack() as locks:
                locks.enter_context(global_compiler_lock)
                locks.enter_context(self._lock)
                _imp.acquire_lock()  # no new import can start
                locks.callback(_imp.release_lock)
                if not _is_another_thread_importing() or time.monotonic() > deadline:
                    self._fork_locks.stack = locks.pop_all()
                    return
            time.sleep(_POLL_INTERVAL)

    def release_fork_locks(self) -> None:
        self._fork_locks.stack.close()

    def reset_in_child(self) -> None:
        self.release_fork_locks()
        for thread in [each for each in self._caller_threads if each != threading.get_ident()]:
            self._release_call(thread)


def _is_another_thread_importing() -> bool:
    """A child that needs a half-imported module would wait forever for that module's lock."""
    references = list(_bootstrap._module_locks.values())  # type: ignore[attr-defined]
    owners = {lock.owner for reference in references if (lock := reference())}
    return bool(owners - {None, threading.get_ident()})


@lru_cache(maxsize=1)
def _find_blas_libraries(module_count: int) -> list[LibController]:
    """Scan for BLAS libraries. The scan is slow, so it is cached until `module_count` changes."""
    import scipy.linalg  # noqa: F401  (kernels call SciPy's own copy of BLAS)

    return ThreadpoolController().select(user_api="blas").lib_controllers


single_threaded_blas = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=single_threaded_blas.acquire_fork_locks,
        after_in_parent=single_threaded_blas.release_fork_locks,
        after_in_child=single_threaded_blas.reset_in_child,
    )
