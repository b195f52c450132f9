"""What can be saved: each class with its stable tag, stored fields, migrations and validator.

A package declares its own classes in a module whose name ends in ``saved.py``. Those modules are
indexed by reading their text, and each is imported only when one of its tags or classes is needed.
So a declaration's tag must be a string literal, followed by the bare name of what it declares.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import caretpy

type Fields = dict[str, Any]
type Migration = Callable[[Fields], Fields]

_DECLARATION = re.compile(r'^declare_\w+\(\s*"([^"]+)",\s*(\w+)', re.MULTILINE)


class NewerVersionError(ValueError):
    """A file needs a later release of caretpy."""


class Dimensions(NamedTuple):
    """The input and output sizes of a fitted model.

    `class_count` is 0 for regression. `level_counts` has the number of levels of each column that
    the model uses as an array index.
    """

    feature_count: int
    class_count: int = 0
    level_counts: Mapping[int, int] = {}


@dataclass(frozen=True)
class RecordLayout:
    """The `dtype` of a structured array in memory, and the stored names of its fields, in order."""

    dtype: np.dtype[Any]
    stored_names: str

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        names = self.stored_names.split()
        return np.dtype([(name, self.dtype[index]) for index, name in enumerate(names)])

    def to_stored(self, array: np.ndarray) -> np.ndarray:
        return array.view(self.stored_dtype)

    def from_stored(self, array: np.ndarray) -> np.ndarray:
        if array.dtype != self.stored_dtype:
            raise ValueError(f"an array has dtype {array.dtype}, not {self.stored_dtype}")
        return array.view(self.dtype)


@dataclass(frozen=True)
class SavedClass:
    """A dataclass that is stored field by field. See `declare_class`."""

    tag: str
    target: type
    attributes: Mapping[str, str]
    migrations: Sequence[Migration] = ()
    validate: Callable[[Any], None] | None = None
    get_dimensions: Callable[[Any], Dimensions] | None = None
    omittable: Sequence[str] = ()
    layouts: Mapping[str, RecordLayout] = field(default_factory=dict)

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def get_fields(self, record: Any) -> Fields:
        """Return the values to store, by stored name."""
        fields = {name: getattr(record, attribute) for name, attribute in self.attributes.items()}
        return fields | {name: each.to_stored(fields[name]) for name, each in self.layouts.items()}

    def build_record(self, fields: Fields, version: int) -> Any:
        """Migrate the stored `fields` of `version`, then construct and validate the record."""
        if version not in range(1, self.version + 1):
            raise NewerVersionError(f"has version {version!r} of the class {self.tag!r}")
        for migrate in self.migrations[version - 1 :]:
            fields = migrate(fields)
        if mismatched := fields.keys() ^ self.attributes.keys():
            raise ValueError(f"{self.tag!r} has missing or unknown fields {sorted(mismatched)}")
        fields |= {name: each.from_stored(fields[name]) for name, each in self.layouts.items()}
        record = self.target(**{self.attributes[name]: value for name, value in fields.items()})
        self.validate_record(record)
        return record

    def validate_record(self, record: Any) -> None:
        try:
            if self.validate:
                self.validate(record)
            if self.get_dimensions and hasattr(type(record), "validate_dimensions"):
                record.validate_dimensions(self.get_dimensions(record))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"invalid {self.tag}: {error}") from error


@dataclass(frozen=True)
class SavedFunction:
    """One of caretpy's own callbacks, stored as its tag alone."""

    tag: str
    target: Callable[..., Any]


class CustomInstance(NamedTuple):
    """A user's instance of a class with built-in instances, as its differences from one of them.

    `base` and the values of `borrowed` are names of built-in instances; "" stands for the class's
    defaults. `borrowed` says where a field was taken from, and `own` has the user's own values.
    """

    base: str
    borrowed: dict[str, str]
    own: dict[str, Any]


@dataclass(frozen=True)
class SavedReference:
    """A class whose built-in instances are stored by name. See `declare_reference`."""

    tag: str
    target: type
    get_name: Callable[[Any], str | None]
    find_instance: Callable[[str], Any]
    describe_custom: Callable[[Any], CustomInstance]


type Declaration = SavedClass | SavedFunction | SavedReference

_BY_TAG: dict[str, Declaration] = {}
_BY_TARGET_ID: dict[int, Declaration] = {}


def declare_class(
    tag: str, target: type, fields: str, renamed: Mapping[str, str] | None = None, **options: Any
) -> None:
    """Declare a dataclass. Once released, its `tag` and stored names never change.

    Args:
        fields: The stored name of each constructor argument, separated by spaces.
        renamed: The attribute for each stored name that differs from it.
        **options: Any of these:
            migrations: Function i turns the stored fields of version i + 1 into the next version's.
            validate: Raises ValueError unless a record's arrays are safe to give to a kernel.
            get_dimensions: For a fitted model, returns its `Dimensions`.
            omittable: Fields, or items of them, in which `save` may leave out a user's function.
            layouts: The `RecordLayout` of each field that is a structured array.
    """
    attributes = {name: name for name in fields.split()} | dict(renamed or {})
    _register(SavedClass(tag, target, attributes, **options))


def declare_function(tag: str, target: Callable[..., Any]) -> None:
    """Declare a callback that a saved control may hold. A file can name no other function."""
    _register(SavedFunction(tag, target))


def declare_reference(tag: str, target: type, **functions: Any) -> None:
    """Declare a class with built-in instances.

    `get_name` returns an instance's name, or None if it is the user's; `find_instance` inverts it.
    `describe_custom` identifies a user's instance in a checksum.
    """
    _register(SavedReference(tag, target, **functions))


def add_fields(**values: Any) -> Migration:
    """Return a migration that adds fields, with the `values` that give the earlier behaviour."""
    return lambda fields: deepcopy(values) | fields


def _register(declaration: Declaration) -> None:
    if _BY_TAG.setdefault(declaration.tag, declaration) is not declaration:
        raise ValueError(f"The tag {declaration.tag!r} is declared twice.")
    _BY_TARGET_ID[id(declaration.target)] = declaration


class IndexEntry(NamedTuple):
    tag: str
    target_name: str
    module: str


@cache
def read_index() -> list[IndexEntry]:
    """List the declarations in the package without importing any."""
    return [
        IndexEntry(tag, name, ".".join(["caretpy", *path.relative_to(root).with_suffix("").parts]))
        for root in map(Path, caretpy.__path__)
        for path in sorted(root.rglob("*saved.py"))
        for tag, name in _DECLARATION.findall(path.read_text(encoding="utf-8"))
    ]


def find_by_tag[Kind](tag: str, kind: type[Kind]) -> Kind:
    """Return the declaration of `tag`, which must be of this `kind`."""
    if tag not in _BY_TAG:
        for module in {entry.module for entry in read_index() if entry.tag == tag}:
            import_module(module)
    if not isinstance(declaration := _BY_TAG.get(tag), kind):
        raise NewerVersionError(f"names an unknown class or function, {tag!r}")
    return declaration


def find_declaration(value: Any) -> Declaration | None:
    """Return the declaration of the class of `value`, or of `value` if it is a function."""
    for target in (type(value), value) if callable(value) else (type(value),):
        if id(target) not in _BY_TARGET_ID and is_own(target):
            name = getattr(target, "__name__", None)
            for module in {entry.module for entry in read_index() if entry.target_name == name}:
                import_module(module)
        declaration = _BY_TARGET_ID.get(id(target))
        if declaration and (target is value) == isinstance(declaration, SavedFunction):
            return declaration
    return None


def is_own(definition: Any) -> bool:
    """Whether a class or function was defined in caretpy."""
    return str(getattr(definition, "__module__", "")).startswith("caretpy.")
