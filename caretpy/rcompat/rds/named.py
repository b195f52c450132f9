"""Validated access to the components of a saved R list or S4 object."""

import numpy as np

from caretpy.rcompat.objects import RObject
from caretpy.runtime.arrays import FloatArray


def get_components(saved: RObject) -> dict[str, RObject]:
    """Return the items of a named list, or an empty dict for any other type."""
    if saved.type != "list":
        return {}
    return dict(zip(saved.get_attribute("names"), saved.values, strict=False))


def to_float_array(saved: RObject) -> FloatArray:
    return np.array(saved.values, np.float64)


class NamedComponents(dict[str, RObject]):
    """List items or S4 slots by name. As in R, an absent name gives ``NULL``."""

    @classmethod
    def from_object(cls, value: RObject) -> NamedComponents:
        return cls(get_components(value) if value.type == "list" else value.attributes)

    def __missing__(self, name: str) -> RObject:
        return RObject("NULL")

    def get_numbers(self, name: str) -> FloatArray:
        if self[name].type not in ("double", "integer", "logical", "NULL"):
            raise ValueError(f"The saved model's {name!r} is not numeric.")
        return to_float_array(self[name])

    def get_number(self, name: str) -> float:
        if len(values := self.get_numbers(name)) != 1:
            raise ValueError(f"The saved model's {name!r} is not a single number.")
        return float(values[0])

    def get_integer(self, name: str) -> int:
        if not (value := self.get_number(name)).is_integer():
            raise ValueError(f"The saved model's {name!r} is not an integer.")
        return int(value)

    def get_matrix(self, name: str, rows: int, columns: int) -> FloatArray:
        if len(values := self.get_numbers(name)) != rows * columns:
            raise ValueError(f"The saved model's {name!r} is not {rows} by {columns}.")
        return np.ascontiguousarray(values.reshape(columns, rows).T)

    def get_strings(self, name: str) -> list[str]:
        if self[name].type not in ("character", "NULL") or None in self[name].values:
            raise ValueError(f"The saved model's {name!r} is not a character vector without NA.")
        return list(self[name].values)

    def get_string(self, name: str) -> str:
        if len(values := self.get_strings(name)) != 1:
            raise ValueError(f"The saved model's {name!r} is not a single string.")
        return values[0]
