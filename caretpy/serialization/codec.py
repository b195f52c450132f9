"""Fitted objects as JSON and arrays, with no pickle.

None, booleans, numbers, text and lists stand for themselves. Anything else is a JSON object whose
``"is"`` names its kind. Only declared classes are built, so a file cannot choose code to run.
"""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from caretpy.serialization.declarations import (
    SavedClass,
    SavedFunction,
    SavedReference,
    find_by_tag,
    find_declaration,
)
from caretpy.serialization.format_1 import upgrade_node
from caretpy.serialization.values import BUILDERS, Parts, split_value

type Node = dict[str, Any]


class Encoder:
    """Turns a value into JSON, and collects its `arrays`, which are stored by number.

    Every method takes the `path` of its value, for error messages. Subclasses that compute
    checksums override the methods for single kinds.
    """

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any, path: str) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | range):
            return [self.encode(item, f"{path}[{index}]") for index, item in enumerate(value)]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return self.encode_array(value)
        if isinstance(value, Mapping) and not is_dataclass(value):
            values = [self.encode(item, f"{path}[{key!r}]") for key, item in value.items()]
            return {"is": "dict", "keys": self.encode(list(value), path), "values": values}
        match find_declaration(value):
            case SavedClass() as declaration:
                return self.encode_record(declaration, value, path)
            case SavedFunction(tag):
                return {"is": "function", "name": tag}
            case SavedReference() as declaration:
                return self.encode_reference(declaration, value, path)
        if parts := self.split_value(value):
            return {"is": parts[0], **{key: self.encode(v, path) for key, v in parts[1].items()}}
        return self.encode_unknown(value, path)

    def encode_array(self, array: np.ndarray) -> Node:
        if id(array) not in self._numbers:
            self._numbers[id(array)] = len(self.arrays)
            self.arrays.append(array)
        return {"is": "array", "number": self._numbers[id(array)]}

    def encode_record(self, declaration: SavedClass, record: Any, path: str) -> Any:
        fields = self.encode_fields(declaration.get_fields(record), path)
        tag, version = declaration.tag, declaration.version
        return {"is": "record", "tag": tag, "version": version, "fields": fields}

    def encode_fields(self, fields: Mapping[str, Any], path: str) -> Node:
        return {name: self.encode(value, f"{path}.{name}") for name, value in fields.items()}

    def encode_reference(self, declaration: SavedReference, value: Any, path: str) -> Any:
        if (name := declaration.get_name(value)) is None:
            return self.encode_unknown(value, path)
        return {"is": "reference", "tag": declaration.tag, "name": name}

    def split_value(self, value: Any) -> Parts | None:
        return split_value(value)

    def encode_unknown(self, value: Any, path: str) -> Any:
        raise TypeError(
            f"`{path}` is {value!r}, which cannot be saved without pickle. Nothing was written. "
            "Use the pickle module for this object."
        )


def decode(node: Any, get_array: Callable[[int], np.ndarray], format_version: int) -> Any:
    """Invert `Encoder.encode`, validating each record before anything that holds it is built."""

    def decode_node(node: Any) -> Any:
        if isinstance(node, list):
            return [decode_node(item) for item in node]
        if not isinstance(node, dict):
            return node
        if format_version == 1:
            node = upgrade_node(node)
        match node["is"]:
            case "array":
                return get_array(node["number"])
            case "record":
                declaration = find_by_tag(node["tag"], SavedClass)
                fields = {name: decode_node(item) for name, item in node["fields"].items()}
                return declaration.build_record(fields, node["version"])
            case "function":
                return find_by_tag(node["name"], SavedFunction).target
            case "reference":
                return find_by_tag(node["tag"], SavedReference).find_instance(str(node["name"]))
        arguments = {name: decode_node(item) for name, item in node.items() if name != "is"}
        return BUILDERS[node["is"]](**arguments)

    return decode_node(node)
