"""Checksums of data and settings that are the same in every process and every later release.

A declared class counts by its tag and the fields that differ from their defaults, a library's
function or class by its public name, and a user's function by its source and the values that it
references. Any other object counts by the state that pickling it would keep.
"""

import copyreg
import dataclasses
import hashlib
import inspect
import json
import pickle
import sys
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from caretpy.serialization import user_code
from caretpy.serialization.codec import Encoder, Node
from caretpy.serialization.declarations import SavedClass, SavedReference, is_own

_BUILT_IN_TYPES = (Mapping, list, tuple, str, int, float)


def compute_fingerprint(value: Any, path: str = "value") -> str:
    """Return the SHA-256 of `value`. TypeError names, from `path`, a part that cannot be hashed."""
    return Fingerprinter().compute_digest(value, path)


def get_defaults(record: Any) -> dict[str, Any]:
    """Return the default of each field of the dataclass `record` that has one."""
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in dataclasses.fields(record)
        if callable(field.default_factory) or field.default is not dataclasses.MISSING
    }


class Fingerprinter(Encoder):
    """Encodes any value as canonical JSON, and records what kinds of code it met.

    Attributes:
        has_user_code: Whether there was a function that counts by its source.
        calls_caretpy: Whether such a function references caretpy, or an estimator is caretpy's.
    """

    def __init__(self) -> None:
        super().__init__()
        self.has_user_code = self.calls_caretpy = False
        self._ancestor_ids: list[int] = []
        self._function_depth = 0
        self._definition_digests: dict[int, tuple[Any, str]] = {}

    def compute_digest(self, value: Any, path: str) -> str:
        return hashlib.sha256(json.dumps(self.encode(value, path)).encode()).hexdigest()

    def encode(self, value: Any, path: str) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        if id(value) in self._ancestor_ids:
            return {"is": "cycle", "depth": self._ancestor_ids[::-1].index(id(value))}
        if self._function_depth and _is_from_caretpy(value):
            self.calls_caretpy = True
        self._ancestor_ids.append(id(value))
        try:
            encoded = super().encode(value, path)
            extension = _get_subclass_state(value)
            return [encoded, self.encode_fields(extension, path)] if extension else encoded
        finally:
            self._ancestor_ids.pop()

    def encode_array(self, array: np.ndarray) -> Node:
        digest = hashlib.sha256()
        for name in array.dtype.names or [None]:  # a structured array's padding is arbitrary
            values = np.asarray(array if name is None else array[name])
            if values.dtype.kind == "f" and (is_nan := np.isnan(values)).any():
                values = np.where(is_nan, np.nan, values)  # R's NA is a NaN with other bits
            digest.update(values.dtype.str.encode())
            digest.update(np.ascontiguousarray(values).ravel().view(np.uint8))
        if np.ma.isMaskedArray(array):
            digest.update(np.ma.getmaskarray(array).tobytes())
        return {"is": "array", "shape": array.shape, "digest": digest.hexdigest()}

    def encode_record(self, declaration: SavedClass, record: Any, path: str) -> Any:
        defaults = get_defaults(record)
        stored = {
            k: defaults[name] for k, name in declaration.attributes.items() if name in defaults
        }
        fields = self._encode_changed(declaration.get_fields(record), stored, path)
        return {"is": "record", "tag": declaration.tag, "fields": fields}

    def _encode_changed(
        self, fields: Mapping[str, Any], defaults: Mapping[str, Any], path: str
    ) -> list[Any]:
        def is_default(name: str, encoded: Any) -> bool:
            return name in defaults and encoded == Fingerprinter().encode(defaults[name], path)

        encoded = self.encode_fields(dict(sorted(fields.items())), path)
        return [[name, item] for name, item in encoded.items() if not is_default(name, item)]

    def encode_reference(self, declaration: SavedReference, value: Any, path: str) -> Any:
        if declaration.get_name(value) is not None:
            return super().encode_reference(declaration, value, path)
        base, borrowed, own = declaration.describe_custom(value)
        return {"is": "custom", "parts": [base, borrowed, self.encode_fields(own, path)]}

    def encode_unknown(self, value: Any, path: str) -> Any:
        match value:
            case FunctionType() | type():
                return self._encode_definition(value, path)
            case ModuleType() if user_code.is_library_module(value.__name__):
                return {"is": "module", "name": value.__name__}
            case partial():
                parts = [value.func, value.args, dict(sorted(value.keywords.items()))]
                return {"is": "partial", "parts": self.encode(parts, path)}
            case MethodType():
                return {
                    "is": "method",
                    "parts": self.encode([value.__func__, value.__self__], path),
                }
            case set() | frozenset():
                items = [self.compute_digest(item, path) for item in value]
                return {"is": "set", "items": sorted(items)}
        is_wrapper = "__wrapped__" in getattr(value, "__dict__", ())  # compiled, or cached
        if is_wrapper and user_code.is_library_module(type(value).__module__):
            return self.encode(value.__wrapped__, path)
        return {
            "is": "object",
            "class": self.encode(type(value), path),
            "state": self._encode_state(value, path),
        }

    def _encode_state(self, value: Any, path: str) -> Any:
        if hasattr(type(value), "get_params"):  # so that a library's new parameter does not count
            self.calls_caretpy |= _is_from_caretpy(value)
            parameters = inspect.signature(type(value)).parameters.values()
            defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
            return self._encode_changed(vars(value), defaults, path)
        reduce = copyreg.dispatch_table.get(type(value))
        try:
            reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        except (TypeError, ValueError, NotImplementedError, pickle.PicklingError) as error:
            raise TypeError(
                f"`{path}` is {value!r}, which cannot be hashed ({error}). Create it inside the "
                "function that uses it"
            ) from error
        if isinstance(reduced, str):  # the name of a global, such as a NumPy ufunc
            return [str(getattr(value, "__module__", "")).partition(".")[0], reduced]
        padded: list[Any] = [*reduced, None, None, None]  # the last three items are optional
        arguments, state, list_items, dict_items = padded[1:5]
        parts = [arguments, list(list_items or ()), dict(dict_items or ())]
        return [self.encode(parts, path), self.encode(state, path)]

    def _encode_definition(self, definition: FunctionType | type, path: str) -> Any:
        if name := _get_library_name(definition):
            return {"is": "name", "name": name}
        if id(definition) not in self._definition_digests:
            is_class = isinstance(definition, type)
            encode = self._encode_class if is_class else self._encode_function
            digest = hashlib.sha256(json.dumps(encode(definition, path)).encode()).hexdigest()
            self._definition_digests[id(definition)] = definition, digest  # keeps its id unique
        return {"is": "definition", "digest": self._definition_digests[id(definition)][1]}

    def _encode_function(self, function: Any, path: str) -> Any:
        if user_code.is_library_function(function):  # a closure, such as a decorator's wrapper
            return [function.__code__.co_name, self.encode(user_code.get_closure(function), path)]
        self.has_user_code = True
        name = function.__qualname__
        try:
            syntax, references = (
                user_code.read_syntax(function),
                user_code.find_references(function),
            )
        except user_code.SourceError as error:
            raise TypeError(
                f"The function {name} (`{path}`) cannot be hashed, because {error}"
            ) from error
        self.calls_caretpy |= "caretpy" in json.dumps(syntax)  # it may import caretpy itself
        self._function_depth += 1
        encoded = {key: self.encode(item, f"{key} in {name}") for key, item in references.items()}
        self._function_depth -= 1
        return [syntax, encoded]

    def _encode_class(self, cls: Any, path: str) -> Any:
        members = {
            name: user_code.unwrap_member(member)
            for name, member in sorted(vars(cls).items())
            if not _is_generated(name, member)
        }
        if dataclasses.is_dataclass(cls):  # factories and slots leave no default in `vars(cls)`
            members["field defaults"] = {
                field.name: default
                for field in dataclasses.fields(cls)
                for default in (field.default, field.default_factory)
                if default is not dataclasses.MISSING
            }
        bases = self.encode(cls.__bases__, path)
        return [cls.__name__, bases, self.encode_fields(members, cls.__qualname__)]


def _get_subclass_state(value: Any) -> dict[str, Any]:
    """Return what `Encoder` omits when it encodes a subclass as its built-in base type."""
    if type(value) in (dict, list, tuple) or not isinstance(value, _BUILT_IN_TYPES):
        return {}
    state: dict[str, Any] = {}
    if isinstance(value, defaultdict):
        state["default_factory"] = value.default_factory
    if not user_code.is_library_module(type(value).__module__):
        attributes = sorted(getattr(value, "__dict__", {}).items())
        state |= {
            name: item for name, item in attributes if not name.endswith("_") or name[0] != "_"
        }
        state["__class__"] = type(value)
    return state


def _is_generated(name: str, member: Any) -> bool:
    """Whether Python or a library put this member into a user's class."""
    if name.startswith(("__annotat", "_abc_")) or inspect.isdatadescriptor(member):
        return not isinstance(member, property)
    if isinstance(user_code.unwrap_member(member), FunctionType):
        return not user_code.is_user_method(member)
    is_reserved = name.startswith("_") and name.endswith("_")
    return is_reserved or (inspect.ismethoddescriptor(member) and not callable(member))


def _get_library_name(definition: FunctionType | type) -> str | None:
    """Return the package and name of what a library defines. Its private modules may move."""
    module, name = definition.__module__, definition.__qualname__
    if not user_code.is_library_module(module):
        return None
    if isinstance(definition, FunctionType):
        is_global = getattr(sys.modules[module], name, None) is definition
        if not is_global and (
            definition.__closure__ or not user_code.is_library_function(definition)
        ):
            return None
    elif any(map(user_code.is_user_method, vars(definition).values())):
        return None  # made by ``type(...)``, which takes the module of a library's metaclass
    return f"{module.partition('.')[0]}:{name}"


def _is_from_caretpy(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] == "caretpy"
    return is_own(value if isinstance(value, FunctionType | type) else type(value))
