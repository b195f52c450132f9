"""The on-disk cache of compiled kernels.

numba's own cache checks only the file that defines a kernel, so it keeps the old code of a callee
in another file. Here an entry's name is a digest of everything that its machine code depends on,
and there is no index file for two processes to race on.
"""

import hashlib
import pickle
import re
import secrets
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_IMPORT_PATTERN = re.compile(r"^from (caretpy[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_SIZE = 4
_CONFIG: Any = numba.config  # its attributes are set at run time


class KernelCache(NullCache):
    """Stores each compiled signature of `function` in one checksummed file.

    An entry that cannot be read is compiled again, and one that cannot be written is skipped.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        # Hashed at import, so that an upgrade under a running process cannot relabel old code.
        self._source_digest = _hash_sources(function.__module__)

    def load_overload(self, signature: Any, target_context: Any) -> CompileResult | None:
        target_context.refresh()
        for path in self._get_entry_paths(signature, target_context.codegen()):
            with suppress(OSError):
                content = path.read_bytes()
                payload = content[_CHECKSUM_SIZE:]
                if payload and content[:_CHECKSUM_SIZE] == _compute_checksum(payload):
                    return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that are valid in this process only
            return
        payload = dumps(result._reduce())
        for path in self._get_entry_paths(signature, result.codegen):
            with suppress(OSError):
                _write_atomically(path, _compute_checksum(payload) + payload)
                return

    def _get_entry_paths(self, signature: Any, codegen: Any) -> list[Path]:
        """Return the entry's path in each cache directory, in order of preference."""
        key = (
            self._source_digest,
            [_describe_type(argument) for argument in signature],
            codegen.magic_tuple(),  # the target triple, the CPU and its features
            (sys.implementation.cache_tag, sys.flags.optimize, _CONFIG.BOUNDSCHECK),
            (numba.__version__, llvmlite.__version__, np.__version__),
        )
        name = f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"
        if _CONFIG.CACHE_DIR:
            return [Path(_CONFIG.CACHE_DIR, "caretpy", name)]
        user_directory = user_cache_dir("caretpy", appauthor=False)
        return [_PACKAGE_DIRECTORY / "__pycache__" / name, Path(user_directory, name)]


def _describe_type(numba_type: Any) -> Any:
    """Add a named tuple's module, which numba's name of the type omits."""
    tuple_class: Any = getattr(numba_type, "instance_class", None)
    if hasattr(tuple_class, "_fields"):
        members = [_describe_type(member) for member in numba_type]
        return tuple_class.__module__, tuple_class.__name__, tuple_class._fields, members
    return str(numba_type)


def _compute_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_SIZE)


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{secrets.token_hex(8)}.partial")
    try:
        temporary_path.write_bytes(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@cache
def _hash_sources(module: str) -> str:
    """Return a digest of `module` and of every caretpy module that it imports, transitively."""
    digests: dict[str, bytes] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in digests:
            digests[name], imported_modules = _scan_module(name)
            pending += imported_modules
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _scan_module(module: str) -> tuple[bytes, set[str]]:
    """Return the digest of a module's source, and the caretpy modules that it imports."""
    source = _find_source_path(module).read_text(encoding="utf-8")
    imported_modules = {
        f"{package}.{name}" if _is_submodule(package, name) else package
        for package, names in _IMPORT_PATTERN.findall(source)
        for name in re.findall(r"\w+", names)
    }
    return hashlib.sha256(source.encode()).digest(), imported_modules


@cache
def _find_source_path(module: str) -> Path:
    path = _PACKAGE_DIRECTORY.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _is_submodule(package: str, name: str) -> bool:
    is_package = _find_source_path(package).name == "__init__.py"
    return is_package and _find_source_path(f"{package}.{name}").exists()
