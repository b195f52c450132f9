"""Format 1, written by caretpy 0.1.0 to 0.1.2, named each class by its module path.

``format_1.json`` is the frozen table from those paths to tags. Never edit it: a record of format 1
is version 1 of its tag, and later changes belong in that class's migrations.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Format1Class(NamedTuple):
    """`fields` are those of 0.1.2, in order. Earlier releases lacked those in `defaults`."""

    path: str
    tag: str
    fields: str
    defaults: dict[str, Any]


@cache
def read_classes() -> dict[str, Format1Class]:
    """Return the classes that format 1 could hold, by path."""
    table = json.loads(files("caretpy.serialization").joinpath("format_1.json").read_bytes())
    return {path: Format1Class(path, *entry) for path, entry in table.items()}


def upgrade_node(node: dict[str, Any]) -> dict[str, Any]:
    """Return one JSON object of a format 1 manifest as format 2 writes it."""
    match node:
        case {"is": "model", "method": method}:
            return {"is": "reference", "tag": "method", "name": method}
        case {"is": "record", "class": path, "fields": fields}:
            if path not in read_classes():
                raise ValueError(f"it names an unknown class, {path!r}")
            _, tag, _, defaults = read_classes()[path]
            return {"is": "record", "tag": tag, "version": 1, "fields": defaults | fields}
    return node
