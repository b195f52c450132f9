"""The order in which R sorts text: ICU's en_US, or code points under ``emulate(locale="C")``.

The result never depends on this machine's locale. ICU is loaded only for non-ASCII text.
"""

import ctypes
import string
import sys
from collections.abc import Callable, Iterable
from functools import cache, cmp_to_key
from typing import Any

from caretpy.rcompat.emulation import current_emulation

_ASCII_ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789" + string.ascii_lowercase
_IGNORED_CONTROLS = dict.fromkeys((*range(9), *range(14, 32), 127))
_PRIMARY_WEIGHTS = {
    code: None if code in _IGNORED_CONTROLS else _ASCII_ORDER.index(chr(code).lower())
    for code in range(128)
}


def select_sort_key(texts: Iterable[str]) -> Callable[[str], Any]:
    """Return the fastest key function that sorts `texts` as R does."""
    if current_emulation.get().sorts_by_code_point:
        return str
    return _compute_ascii_key if all(map(str.isascii, texts)) else _load_icu_key_function()


def _compare_texts(first: str, second: str) -> int:
    first_key, second_key = map(select_sort_key((first, second)), (first, second))
    return (first_key > second_key) - (first_key < second_key)


collation_key = cmp_to_key(_compare_texts)
"""A key function for any text. For long lists, `select_sort_key` is faster."""


def _compute_ascii_key(text: str) -> tuple[str, str]:
    """Punctuation precedes digits, and digits letters. Case, lower first, only breaks ties."""
    return text.translate(_PRIMARY_WEIGHTS), text.translate(_IGNORED_CONTROLS).swapcase()


@cache
def _load_icu_key_function() -> Callable[[str], bytes]:
    """Open an en_US collator through ICU's C API: icu4py ships ICU, but wraps no collator."""
    from icu4py import icu_version_info

    library, major_version = ctypes.CDLL(_find_icu_library()), icu_version_info[0]
    open_collator = library[f"ucol_open_{major_version}"]
    open_collator.argtypes = ctypes.c_char_p, ctypes.POINTER(ctypes.c_int)
    open_collator.restype = ctypes.c_void_p
    write_key = library[f"ucol_getSortKey_{major_version}"]
    write_key.argtypes = ctypes.c_void_p, *(ctypes.c_char_p, ctypes.c_int32) * 2
    status = ctypes.c_int()
    collator = open_collator(b"en_US", status)
    if status.value > 0:
        raise RuntimeError(f"ICU's ucol_open failed with code {status.value}. Reinstall icu4py.")

    def compute_icu_key(text: str) -> bytes:
        code_units = text.encode(f"utf-16-{sys.byteorder[0]}e", "surrogatepass")
        arguments = collator, code_units, len(code_units) // 2
        key = ctypes.create_string_buffer(write_key(*arguments, None, 0))
        write_key(*arguments, key, len(key))
        return key.value

    return compute_icu_key


def _find_icu_library() -> str:
    """Return a shared library in which ICU's collation symbols resolve."""
    from importlib.metadata import files

    from icu4py import messageformat

    if sys.platform == "win32":  # a symbol lookup there does not search a library's dependencies
        return next(str(file.locate()) for file in files("icu4py") if file.match("icuin*.dll"))
    return messageformat.__file__
