"""The arguments that a model accepts without using them."""

from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from caretpy.methods.spec import FitDiagnostics, Model
from caretpy.rcompat.emulation import current_emulation
from caretpy.runtime.validation import format_close_matches

EXECUTION_ARGUMENTS = (
    *("verbose", "verbosity", "trace", "do_trace", "trace_it"),
    *("allowParallel", "nthread", "num_threads", "n_cores"),
)
"""Progress output and parallelism, which change no result. Every model accepts them."""

# caret's own functions match these, or a prefix of one, before the model's function is called.
_CARET_FORMALS = ("method", "preProcess", "wts", "param", "lev", "last", "classProbs", "sampling")


def drop_unused_arguments(
    model: Model, arguments: Mapping[str, Any], known: Collection[str], log: FitDiagnostics
) -> dict[str, Any]:
    """Apply `drop_execution_arguments`. Under `emulate`, also drop what R ignores, with a warning.

    `known` are the caller's valid names, which are never dropped by emulation.
    """
    used = drop_execution_arguments(model, arguments)
    for name in [name for name in used if name not in known and _is_ignored_by_r(model, name)]:
        log.warn(
            f"{model.method} has no argument {name!r}, so it is ignored, as in R."
            + format_close_matches(name, known)
        )
        del used[name]
    return used


def drop_execution_arguments(model: Model, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return `arguments` without the `EXECUTION_ARGUMENTS` that `model` does not declare."""
    declared = model.arguments
    return {
        name: value
        for name, value in arguments.items()
        if declared is None or name in declared or name not in EXECUTION_ARGUMENTS
    }


def resolve_options(model: Model, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults of `model`, overridden by `arguments`. ``verbose=0`` becomes False."""
    defaults = model.arguments or {}
    options = {**defaults, **arguments}
    for name in arguments.keys() & EXECUTION_ARGUMENTS:
        if type(defaults.get(name)) is bool and options[name] in (0, 1):
            options[name] = bool(options[name])
    return options


def _is_ignored_by_r(model: Model, name: str) -> bool:
    """Whether caret is emulated, and R runs `model` as if the argument `name` were absent.

    R matches a prefix of a formal argument too. Such a name, like an argument that caretpy lacks,
    would change R's result, and so is not ignored.
    """
    if not current_emulation.get().reproduces_caret_bugs:
        return False
    formals = _read_r_formals().get(model.method)
    prefix = name.rstrip("_").replace("_", ".")
    return formals is not None and not any(
        formal.replace("_", ".").startswith(prefix) for formal in (*formals, *_CARET_FORMALS)
    )


@cache
def _read_r_formals() -> dict[str, list[str]]:
    """Read the formal arguments of the methods whose R function ignores any other name."""
    lines = (files(__package__) / "r_arguments.txt").read_text(encoding="utf-8").splitlines()
    return {method: formals for method, *formals in map(str.split, lines)}
