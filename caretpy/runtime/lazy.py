"""Dataclass fields that are evaluated lazily, or copied, when they are read."""

from collections.abc import Callable
from copy import copy
from functools import partial
from operator import getitem
from typing import Any, cast


class _Promise(partial[Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return getitem, ([self()], 0)  # pickle the evaluated value


def make_lazy[Value](compute: Callable[..., Value], *arguments: Any) -> Value:
    """Defer ``compute(*arguments)``. Only a field in `declare_lazy_fields` can hold the result."""
    return cast(Value, _Promise(compute, *arguments))


def declare_lazy_fields[Class: type](*names: str) -> Callable[[Class], Class]:
    """Let the fields `names` hold values from `make_lazy`. Apply it above ``@dataclass``."""

    def decorate(record: Class) -> Class:
        for name in names:
            setattr(record, name, _make_lazy_property(name))
        return record

    return decorate


def _make_lazy_property(name: str) -> property:
    def read(record: Any) -> Any:
        value = record.__dict__[name]
        if type(value) is _Promise:
            value = record.__dict__[name] = value()
        return value

    return property(read, _make_setter(name))


def copy_on_read[Class: type](name: str) -> Callable[[Class], Class]:
    """Make reads of the field `name` return a copy, as in R. Apply it above ``@dataclass``."""

    def decorate(record: Class) -> Class:
        setattr(
            record,
            name,
            property(lambda instance: copy(instance.__dict__[name]), _make_setter(name)),
        )
        return record

    return decorate


def _make_setter(name: str) -> Callable[[Any, Any], None]:
    def write(record: Any, value: Any) -> None:
        record.__dict__[name] = value

    return write


def is_unevaluated(record: Any, name: str) -> bool:
    """Whether the field `name` is still to be made, so that nothing can have changed it."""
    return type(record.__dict__[name]) is _Promise
