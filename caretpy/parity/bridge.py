"""Run R through rpy2. Values are passed as data, never interpolated into the code."""

import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_numbers, is_logical
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.objects import RObject

_INSTALL_INSTRUCTIONS = (
    'This needs R with caret (in R: install.packages("caret")) on the PATH, and '
    "rpy2 (pip install rpy2, or caretpy's extra `r`)."
)

# Calls `target` silently, with caret attached. On error, returns the message. An interrupt outside
# `tryCatch` would abort the process.
_RUNNER = """
function(target, arguments, collation_code) suspendInterrupts(local({
  sink_count <- sink.number()
  sink(nullfile())
  collation <- Sys.getlocale("LC_COLLATE")
  on.exit({
    while (sink.number() > sink_count) sink()
    Sys.setlocale("LC_COLLATE", collation)
  })
  eval(parse(text = collation_code))
  tryCatch(
    list(suppressMessages(suppressWarnings({
      library(caret)
      allowInterrupts(do.call(target, arguments))
    }))),
    error = conditionMessage,
    interrupt = function(condition) "R was interrupted."
  )
}))
"""
_EVALUATOR = """
function(code, variables) {
  RNGkind("Mersenne-Twister", "Inversion", "Rejection")
  eval(parse(text = code, keep.source = FALSE), list2env(variables, parent = globalenv()))
}
"""
_IS_INSTALLED = "function(name) nzchar(system.file(package = name))"

_TYPE_BY_SCALAR = {bool: "logical", float: "double", str: "character"}

R_LOCK = threading.RLock()
"""Held during every use of R, which is not thread-safe."""


class RUnavailableError(ImportError):
    """R, rpy2 or an R package is not installed."""


class RError(RuntimeError):
    """R stopped with an error."""


@cache
def _get_r_interface() -> Any:
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise RUnavailableError(f"{_INSTALL_INSTRUCTIONS} Starting R failed: {error}") from error
    return rinterface


@cache
def _define_function(code: str) -> Any:
    return _get_r_interface().evalr(f"local({{\n{code}\n}})")


@contextmanager
def _forward_interrupts() -> Iterator[None]:
    """Make Ctrl-C stop R, then raise `KeyboardInterrupt`.

    rpy2 stops R only if the exception arises inside its `processevents` hook. Python's own handler
    raises it on entry to the enclosing callback, which discards it.
    """
    from rpy2.rinterface_lib import callbacks

    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signals: list[int] = []

    def raise_if_interrupted() -> None:
        if signals:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, lambda number, frame: signals.append(number))
    try:
        with callbacks.replace_in_module(callbacks, "processevents", raise_if_interrupted):
            yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        raise_if_interrupted()


def list_missing_packages(*packages: str) -> list[str]:
    """Start R, and return those of `packages` that it lacks."""
    with R_LOCK:
        is_installed = _define_function(_IS_INSTALLED)
        return [name for name in dict.fromkeys(packages) if not is_installed(name)[0]]


def require_packages(*packages: str) -> None:
    """Start R, and raise `RUnavailableError` listing all missing `packages`."""
    if missing := list_missing_packages(*packages):
        names = ", ".join(f'"{name}"' for name in missing)
        raise RUnavailableError(
            f"Required R packages are missing. In R: install.packages(c({names}))"
        )


def get_caret_version() -> str:
    """Return the version of the caret that R loads, such as ``"7.1-0"``."""
    require_packages("caret")
    return str(run_r('packageDescription("caret")$Version').values[0])


def get_collation_code(by_code_point: bool) -> str:
    """Return R code that makes text sort by code point, or else as in ICU's en_US."""
    if by_code_point:  # R uses ICU even in the C locale once `icuSetCollate` has been called
        return (
            'invisible(Sys.setlocale("LC_COLLATE", "C"))\n'
            'if (capabilities("ICU")) icuSetCollate(locale = "ASCII")'
        )
    return 'if (capabilities("ICU")) icuSetCollate(locale = "en_US")'


def run_r(code: str, **arguments: Any) -> RObject:
    """Evaluate `code` with caret attached and `arguments` as variables, and return its value.

    Text sorts as it does in caretpy, under the current `emulate`. Row indices are passed as they
    are, so add 1 in `code`.
    """
    return call_r_function(_EVALUATOR, code=code, variables=arguments)


def call_r_function(function_code: str, /, **arguments: Any) -> RObject:
    """Like `run_r`, but call the function that `function_code`, which is run only once, returns."""
    collation_code = get_collation_code(current_emulation.get().sorts_by_code_point)
    values = from_python(arguments)
    with R_LOCK:
        runner, target = _define_function(_RUNNER), _define_function(function_code)
        r_arguments = _to_rpy2(values)
        with _forward_interrupts():
            r_result = runner(target, r_arguments, collation_code)
        result = _from_rpy2(r_result)
    if result.type == "character":
        raise RError(result.values[0])
    return result.values[0]


def from_python(value: Any) -> RObject:
    """Return the R counterpart of `value`: the reverse of `to_python`.

    A series becomes a named vector only if its index is text. A list of scalars is a vector.
    """
    if isinstance(value, RObject):
        return value
    if value is None:
        return RObject("NULL")
    if isinstance(value, bytes):
        return RObject("raw", value)
    if type(value) in (bool, float, str):  # a series would take most of the time of a short call
        return RObject(_TYPE_BY_SCALAR[type(value)], [value])
    if isinstance(value, Mapping):
        return RObject(
            "list", [from_python(item) for item in value.values()], _build_names_attribute(value)
        )
    if isinstance(value, pd.DataFrame):
        columns = [_convert_column(column) for _, column in value.items()]
        rows = RObject("integer", [None, -len(value)])  # R's short form of 1:n
        attributes = {"class": _build_character_vector(["data.frame"]), "row.names": rows}
        return RObject("list", columns, _build_names_attribute(value.columns) | attributes)
    if isinstance(value, list | tuple) and not all(map(_is_scalar, value)):
        return RObject("list", [from_python(item) for item in value])
    if isinstance(value, np.ndarray) and value.ndim > 1:
        matrix = _convert_column(pd.Series(value.ravel(order="F")))
        matrix.attributes["dim"] = RObject("integer", list(value.shape))
        return matrix
    series = pd.Series(value)
    vector = _convert_column(series)
    if series.index.inferred_type == "string":
        vector.attributes |= _build_names_attribute(series.index)
    return vector


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str) or np.isscalar(value)  # NumPy does not count a subclass of str


def _convert_column(column: pd.Series) -> RObject:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = [code + 1 if code >= 0 else None for code in column.cat.codes.tolist()]
        r_classes = ["ordered", "factor"] if column.cat.ordered else ["factor"]
        attributes = {
            "levels": _build_character_vector(column.cat.categories),
            "class": _build_character_vector(r_classes),
        }
        return RObject("integer", codes, attributes)
    values = column.astype(object).where(column.notna(), None).tolist()
    if is_logical(column):
        return RObject("logical", values)
    if column.dtype.kind in "iu" and all(abs(item or 0) < 2**31 for item in values):
        return RObject("integer", values)
    if column.dtype.kind in "iuf":
        return RObject("double", as_numbers(column).tolist())
    return RObject("character", [None if item is None else as_text(item) for item in values])


def _build_character_vector(labels: Any) -> RObject:
    return RObject("character", [as_text(label) for label in labels])


def _build_names_attribute(labels: Any) -> dict[str, RObject]:
    return {"names": _build_character_vector(labels)}


def _get_vector_types() -> dict[str, tuple[Any, Any]]:
    """Return rpy2's class, and its ``NA``, for each type of atomic vector."""
    r = _get_r_interface()
    return {
        "logical": (r.BoolSexpVector, r.NA_Logical),
        "integer": (r.IntSexpVector, r.NA_Integer),
        "double": (r.FloatSexpVector, r.NA_Real),
        "character": (r.StrSexpVector, r.NA_Character),
    }


def _to_rpy2(value: RObject) -> Any:
    r = _get_r_interface()
    if value.type == "NULL":
        return r.NULL
    if value.type == "raw":
        return r.ByteSexpVector.from_memoryview(memoryview(value.values))
    if value.type == "list":
        exported = r.ListSexpVector([_to_rpy2(item) for item in value.values])
    else:
        vector, missing = _get_vector_types()[value.type]
        exported = vector([missing if v is None or v != v else v for v in value.values])
    for name, attribute in value.attributes.items():
        exported = r.baseenv["attr<-"](exported, name, _to_rpy2(attribute))
    return exported


def _from_rpy2(value: Any) -> RObject:
    if isinstance(value, _get_r_interface().ListSexpVector):
        imported = RObject("list", [_from_rpy2(item) for item in value])
    elif isinstance(value, _get_r_interface().ByteSexpVector):
        imported = RObject("raw", np.asarray(value).tobytes() if len(value) else b"")
    elif isinstance(value, _get_r_interface().SexpS4):
        imported = RObject("S4")  # its slots are its attributes
    elif isinstance(value, _get_r_interface().SexpClosure):
        imported = RObject("closure")  # only its attributes are kept
    else:
        for r_type, (vector, missing) in _get_vector_types().items():
            if isinstance(value, vector):
                imported = RObject(r_type, [None if item is missing else item for item in value])
                break
        else:
            return RObject("NULL")
    imported.attributes = {name: _from_rpy2(value.do_slot(name)) for name in value.list_attrs()}
    return imported
