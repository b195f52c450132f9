"""The numba decorators for kernels, and the notice that is printed on first compilation."""

import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba import njit
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from caretpy.runtime.kernel_cache import KernelCache

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, cache it on disk, and run it without the GIL.

    There is no ``fastmath``: it reorders sums, and a last-bit difference can change a tree's split.
    Division by zero gives inf or NaN, as in R.
    """
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


class _LinkOnlyLibrary(JITCodeLibrary):
    """The LLVM IR of a `jit_internal` function, which is only linked into the calling kernels.

    By default numba optimizes it and emits machine code for it, then again in each transitive
    caller.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)  # no symbol address exists


class _LinkOnlyCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: None, *args: Any) -> None:
        super().__init__(typing, target, _LinkOnlyLibrary(target.codegen(), "subroutine"), *args)


_INTERNAL_OPTIONS = {"_nrt": False, "pipeline_class": _LinkOnlyCompiler, **_OPTIONS}


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` only as part of the kernels that call it. It must not allocate arrays.

    Reference counting is disabled: for a tuple of arrays it can cost more than the function body.
    """
    return register_jitable(**_INTERNAL_OPTIONS)(function)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as `jit_internal` does, and force LLVM to inline it."""
    return register_jitable(forceinline=True, **_INTERNAL_OPTIONS)(function)


class _CompilationNotice(event.Listener):
    """Prints, once per process, that kernels are being compiled."""

    has_printed = False

    def on_start(self, start_event: event.Event) -> None:
        module = (
            start_event.data["dispatcher"].__module__ or ""
        )  # code made by `exec` may have none
        if not self.has_printed and module.startswith("caretpy."):
            self.has_printed = True
            print("caretpy: compiling kernels, once for this machine...", file=sys.stderr)

    def on_end(self, end_event: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
