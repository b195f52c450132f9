"""The checksums of checkpoint formats 1 and 2, frozen so that those checkpoints are recognised.

They covered caretpy's class paths, field lists and function names. Those come from tables of
0.1.2's names, ``format_1.json`` and ``checkpoint_2.json``, which must never be edited.
"""

import dataclasses
import hashlib
import json
from functools import cache, partial
from importlib.resources import files
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from caretpy.serialization import user_code
from caretpy.serialization.codec import Encoder
from caretpy.serialization.declarations import SavedClass, SavedReference
from caretpy.serialization.fingerprints import get_defaults
from caretpy.serialization.format_1 import Format1Class, read_classes
from caretpy.serialization.values import Parts, split_format_1_value


def compute_legacy_fingerprint(value: Any, version: int) -> str:
    """Return the SHA-256 that checkpoint format `version`, 1 or 2, gave `value`."""
    encoder = _Version1Encoder() if version == 1 else _Version2Encoder()
    digest = hashlib.sha256(json.dumps(encoder.encode(value, "")).encode())
    for array in encoder.arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()


@cache
def _read_frozen_encodings() -> dict[str, Any]:
    """Return the encodings of 0.1.2's public functions, and of the fields of its method records."""
    return json.loads(files("caretpy.serialization").joinpath("checkpoint_2.json").read_bytes())


def _get_frozen_fields(method: str) -> dict[str, Any]:
    frozen = _read_frozen_encodings()
    return frozen["method "] | frozen.get(f"method {method}", {})


@cache
def _index_classes_by_tag() -> dict[str, Format1Class]:
    return {entry.tag: entry for entry in read_classes().values()}


class _LegacyEncoder(Encoder):
    """Encodes as format 1 of saved fits did."""

    def __init__(self) -> None:
        super().__init__()
        self._visited: dict[int, tuple[int, Any]] = {}  # holding a value keeps its id unique

    def split_value(self, value: Any) -> Parts | None:
        return split_format_1_value(value)

    def encode_record(self, declaration: SavedClass, record: Any, path: str) -> Any:
        if (released := _index_classes_by_tag().get(declaration.tag)) is None:
            return super().encode_record(declaration, record, path)
        fields, defaults = declaration.get_fields(record), get_defaults(record)
        names = released.fields.split()
        # A later option that is in use makes this another call. Annotations do not count.
        compared = {field.name for field in dataclasses.fields(record) if field.compare}
        names += [
            name
            for name, attribute in declaration.attributes.items()
            if name not in names and attribute in compared
            if repr(fields[name]) != repr(defaults.get(attribute))
        ]
        encoded = self.encode_fields({name: fields[name] for name in names}, path)
        return {"is": "record", "class": released.path, "fields": encoded}

    def encode_reference(self, declaration: SavedReference, value: Any, path: str) -> Any:
        if (name := declaration.get_name(value)) is not None:
            return {"is": "model", "method": name}
        return self.encode_custom_model(declaration, value, path)

    def encode_custom_model(self, declaration: SavedReference, model: Any, path: str) -> Any:
        if id(model) in self._visited:
            return self.encode({"again": self._visited[id(model)][0]}, path)
        self._visited[id(model)] = len(self._visited), model
        base, borrowed, own = declaration.describe_custom(model)
        fields = _get_frozen_fields(base)
        fields |= {name: _get_frozen_fields(method).get(name) for name, method in borrowed.items()}
        # A later field counts only if the user set it.
        order = [*fields, *sorted(own.keys() - fields.keys())]
        return ["Model", [self.encode(own[n], path) if n in own else fields[n] for n in order]]


class _Version1Encoder(_LegacyEncoder):
    """Every function counted by its bytecode, and a variant of a method by its name and `fit`."""

    def encode_custom_model(self, declaration: SavedReference, model: Any, path: str) -> Any:
        is_method_name = model.method and f"method {model.method}" in _read_frozen_encodings()
        if is_method_name and model.fit is declaration.find_instance(model.method).fit:
            return {"is": "model", "method": model.method}
        return self.encode(["Model", [getattr(model, n) for n in _get_frozen_fields("")]], path)

    def encode_unknown(self, value: Any, path: str) -> Any:
        if isinstance(value, FunctionType):
            if id(value) in self._visited:
                return value.__qualname__
            self._visited[id(value)] = 0, value
        return self.encode(_describe(value), path)


class _Version2Encoder(_LegacyEncoder):
    """caretpy's functions counted by name, and a user's functions by their bytecode."""

    def encode_unknown(self, value: Any, path: str) -> Any:
        if isinstance(value, FunctionType) and user_code.is_own_function(value):
            return _read_frozen_encodings().get(f"function {value.__name__}", value.__name__)
        return self.encode(self._describe_once(value), path)

    def _describe_once(self, value: Any) -> Any:
        if isinstance(value, partial | MethodType | CodeType | type | set | frozenset):
            return _describe(value)
        if id(value) in self._visited:
            return {"again": self._visited[id(value)][0]}
        self._visited[id(value)] = len(self._visited), value
        if isinstance(value, FunctionType):
            return _describe(value)
        if hasattr(value, "get_params"):
            return [_describe(value), _list_user_methods(type(value))]
        if isinstance(value, np.random.RandomState):
            return value.get_state(legacy=False)
        if isinstance(value, np.random.Generator):
            return value.bit_generator.state
        calls_python = callable(value) and isinstance(type(value).__call__, FunctionType)
        if not calls_python and hasattr(value, "__wrapped__"):
            return value.__wrapped__
        if calls_python or _has_default_repr(value):
            return [type(value), _list_user_methods(type(value)), value.__getstate__()]
        return _describe(value)


def _describe(value: Any) -> Any:
    name = type(value).__qualname__
    match value:
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case FunctionType():
            closure = list(user_code.get_closure(value).values())
            return [value.__code__, value.__defaults__, value.__kwdefaults__, closure]
        case CodeType():
            return [value.co_code.hex(), value.co_consts, value.co_names]
        case type():
            return value.__qualname__
        case set() | frozenset():
            return sorted(map(repr, value))
    if hasattr(value, "get_params"):
        return [name, value.get_params(deep=False)]
    if dataclasses.is_dataclass(value):
        return [name, [getattr(value, field.name) for field in dataclasses.fields(value)]]
    return name if _has_default_repr(value) else repr(value)


def _has_default_repr(value: Any) -> bool:
    return type(value).__repr__ is object.__repr__


def _list_user_methods(cls: type) -> dict[str, FunctionType]:
    return {
        name: function
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        if isinstance(function := user_code.unwrap_member(member), FunctionType)
        and not user_code.is_library_function(function)
    }
