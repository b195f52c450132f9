"""R's syntactically valid names."""

import re
from collections.abc import Sequence

_RESERVED_WORDS = frozenset(
    [
        "if",
        "else",
        "repeat",
        "while",
        "function",
        "for",
        "in",
        "next",
        "break",
        "TRUE",
        "FALSE",
        "NULL",
        "Inf",
        "NaN",
        "NA",
        "NA_integer_",
        "NA_real_",
        "NA_character_",
        "NA_complex_",
    ]
)
_VALID_START = re.compile(r"[^\W\d_]|\.(?!\d)")
_INVALID_CHARACTER = re.compile(r"[^\w.]|[²³¹¼½¾\u2070\u2074-\u2079\u2080-\u2089]")


def make_names(names: Sequence[str]) -> list[str]:
    """R's ``make.names(names, unique = TRUE)``. A name that was valid is the last to be numbered.

    >>> make_names(["a b", "a.b", "1st", ""])
    ['a.b.1', 'a.b', 'X1st', 'X']
    """
    valid_names = [_make_valid_name(name) for name in names]
    used, last_suffix = set(valid_names), dict[str, int]()
    if len(used) == len(names):
        return valid_names
    for j in sorted(range(len(names)), key=lambda j: valid_names[j] != names[j]):
        name = valid_names[j]
        if name not in last_suffix:
            last_suffix[name] = 0
            continue
        while valid_names[j] in used:
            last_suffix[name] += 1
            valid_names[j] = f"{name}.{last_suffix[name]}"
        used.add(valid_names[j])
    return valid_names


def _make_valid_name(name: str) -> str:
    has_valid_start = _VALID_START.match(name) and not _INVALID_CHARACTER.match(name)
    name = _INVALID_CHARACTER.sub(".", name if has_valid_start else f"X{name}")
    return f"{name}." if name in _RESERVED_WORDS else name
