"""Python values as R source. Text is always a quoted string, and numbers keep every bit."""

import math
import textwrap
from decimal import Decimal
from typing import Any

from caretpy.parity.aliases import is_plain
from caretpy.parity.bridge import from_python
from caretpy.rcompat.extended import divide_extended, to_double
from caretpy.rcompat.objects import RObject

_WIDTH = 96


class Code(str):
    """R source written by caretpy, to be inserted as it is."""


def format_r_call(function: str, arguments: dict[str, Any]) -> Code:
    """Return a call. An argument whose name is empty goes by position."""
    return Code(
        _call(function, [_named(name, format_literal(value)) for name, value in arguments.items()])
    )


def format_literal(value: Any) -> str:
    if isinstance(value, Code):
        return value
    return format_r_call("list", value) if isinstance(value, dict) else _source(from_python(value))


def _source(value: RObject) -> str:
    if value.type == "NULL":
        return "NULL"
    if value.inherits("factor"):
        levels, codes = (
            _source(value.attributes["levels"]),
            _source(RObject("integer", value.values)),
        )
        count = f"1:{len(value.get_attribute('levels'))}"
        kind = "ordered" if value.inherits("ordered") else "factor"
        return _call(kind, [codes, f"levels = {count}", f"labels = {levels}"])
    write = _source if value.type == "list" else _ATOMS[value.type]
    items = ["NA" if item is None else write(item) for item in value.values]
    if names := value.get_attribute("names"):
        items = list(map(_named, names, items, strict=True))
    if value.inherits("data.frame"):
        return _call("data.frame", [*items, "check.names = FALSE"])
    if value.type == "list":
        return _call("list", items)
    vector = items[0] if len(items) == 1 and not names else _call("c", items, fill=True)
    shape = value.get_attribute("dim")
    return _call("array", [vector, _source(value.attributes["dim"])]) if shape else vector


def _named(name: str, source: str) -> str:
    return f"{name if is_plain(name) else _string(name)} = {source}" if name else source


def _call(function: str, items: list[str], fill: bool = False) -> str:
    if len(line := f"{function}({', '.join(items)})") <= _WIDTH - 20 and "\n" not in line:
        return line
    per_line = max(_WIDTH // (max(map(len, items)) + 2) - 1, 1) if fill else 1
    lines = (", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line))
    body = textwrap.indent(",\n".join(lines), "  ")
    return f"{function}(\n{body}\n)"


def _string(text: str) -> str:
    """Anything but printable ASCII is escaped, so the script reads the same in every locale."""
    escaped = (
        mark if " " <= mark <= "~" and mark not in '"\\' else f"\\U{{{ord(mark):x}}}"
        for mark in text
    )
    return f'"{"".join(escaped)}"'


def _double(value: float) -> str:
    """Write decimals only where R, which rounds them twice on the way in, reads them back."""
    if not math.isfinite(value):
        return "NA_real_" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    decimal = f"{Decimal(repr(value)).normalize():f}"
    whole, _, fraction = decimal.partition(".")
    digits = int(whole + fraction)
    if abs(digits) < 2**53 and len(fraction) <= 22:
        read_back = to_double(divide_extended((float(digits), 0.0), float(10 ** len(fraction))))
        if read_back == value:
            return decimal
    return value.hex()


_ATOMS: dict[str, Any] = {
    "logical": lambda value: "TRUE" if value else "FALSE",
    "integer": "{}L".format,
    "double": _double,
    "character": _string,
}
