"""A parser from R's serialization format to a tree of `RObject`. It executes no R code.

An item is a word of flags, whose low byte is its type code, followed by its contents. Only symbols
and environments can be referenced twice. An environment's contents are read and discarded, so the
result is acyclic, and its size is bounded by the memory budget.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from caretpy.rcompat.formats import format_number
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.byte_source import OBJECT_COST, STRING_COST, ByteSource

MAX_DEPTH = 150
MAX_SYMBOL_LENGTH = 10_000  # as in R

_HAS_ATTRIBUTES, _HAS_TAG = 1 << 9, 1 << 10
_CALL, _LIST, _BYTE_CODE, _NULL, _REFERENCE = 6, 19, 21, 254, 255
_PAIRLIST_TYPES = {2: "pairlist", _CALL: "language", 17: "pairlist"}
_NUMERIC_TYPES: dict[int, tuple[str, np.dtype]] = {
    10: ("logical", np.dtype(">i4")),
    13: ("integer", np.dtype(">i4")),
    14: ("double", np.dtype(">f8")),
    15: ("complex", np.dtype(">c16")),
    24: ("raw", np.dtype("u1")),
}
_CODE_REPEAT, _CODE_FIRST_USE, _CODE_WITH_ATTRIBUTES = 243, 244, (239, 240)
_CODE_CELLS = frozenset({2, _CALL, *_CODE_WITH_ATTRIBUTES, _CODE_REPEAT, _CODE_FIRST_USE})
_NA_INTEGER, _SIGNALLING_NA, _QUIET_NA = -(2**31), 0x7FF00000000007A2, 0x7FF80000000007A2
_STRING_ATTRIBUTES, _MAX_DIMENSIONS = {"names", "class"}, 64
_ELEMENT_COST = 2 * STRING_COST  # bytes per element of a list or a call
_NULL_SLOT = "\x01NULL\x01"


def read_value(source: ByteSource) -> RObject:
    """Return the one value that `source` holds. A workspace is a named pairlist."""
    value = _Reader(source).read_item()
    source.read_trailer()
    return value


def _make_corruption_error(problem: str) -> ValueError:
    return ValueError(f"it is damaged: {problem}.")


class _Reader:
    def __init__(self, source: ByteSource) -> None:
        self.source, self.read_integer = source, source.read_integer
        self.references: list[RObject] = []
        self.depth = 0
        self.is_discarding = False
        self.first_string: str | None = None  # of the function that is being read
        self.null = RObject("NULL")
        self.formatted_integers: tuple[bytes, list[str]] = b"", []

    def read_item(self, flags: int | None = None) -> RObject:
        flags = self.read_integer() if flags is None else flags
        type_code = flags & 0xFF
        if type_code == _NULL:  # the container has reserved memory for NULLs and references
            return self.null
        if type_code == _REFERENCE:
            number = flags >> 8 or self.read_integer()
            if not 0 < number <= len(self.references):
                raise _make_corruption_error("a reference index is out of range")
            return self.references[number - 1]
        if type_code not in _READERS:
            raise _make_corruption_error(f"R has no type numbered {type_code}")
        self.increase_depth()
        value = _READERS[type_code](self, flags)
        self.depth -= 1
        return value

    def increase_depth(self) -> None:
        self.source.reserve_memory(OBJECT_COST)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ValueError(f"its objects are nested more than {MAX_DEPTH} deep.")

    def add_reference(self, value: RObject) -> RObject:
        self.references.append(value)
        return value

    def read_attributes(self, flags: int = _HAS_ATTRIBUTES) -> dict[str, RObject]:
        if not flags & _HAS_ATTRIBUTES:
            return {}
        pairs = self.read_item()
        if pairs.type not in ("pairlist", "NULL"):
            raise _make_corruption_error("attributes are not a pairlist")
        attributes = dict(zip(pairs.get_attribute("names"), pairs.values, strict=False))
        for name in attributes.keys() & _STRING_ATTRIBUTES:
            if attributes[name].type not in ("character", "NULL"):
                raise _make_corruption_error(f"the attribute {name!r} is not text")
        return attributes

    def finish_vector(self, type_name: str, values: Any, flags: int = _HAS_ATTRIBUTES) -> RObject:
        vector = RObject(type_name, values, self.read_attributes(flags))
        if shape := vector.attributes.get("dim"):
            sizes = shape.values[:_MAX_DIMENSIONS]
            if shape.type != "integer" or not (sizes >= 0).all():
                raise _make_corruption_error("an array's dimensions are not non-negative integers")
            if math.prod(sizes.tolist()) != len(values):
                raise _make_corruption_error("an array does not have its stated size")
            self.source.reserve_memory(
                int(sizes[1:].sum()) * OBJECT_COST
            )  # a frame names each column
        return vector

    def read_numeric_vector(self, flags: int) -> RObject:
        type_name, dtype = _NUMERIC_TYPES[flags & 0xFF]
        return self.finish_vector(
            type_name, _convert_to_native_order(self.source.read_array(dtype)), flags
        )

    def read_character_vector(self, flags: int) -> RObject:
        texts = self.source.read_strings(self.source.read_length(STRING_COST), self.is_discarding)
        if self.first_string is None and texts:
            self.first_string = texts[0]
        return self.finish_vector("character", texts, flags)

    def discard_items(self, count: int) -> None:
        """Skip `count` items without decoding their strings, which can be in any encoding."""
        was_discarding, self.is_discarding = self.is_discarding, True
        for _ in range(count):
            self.read_item()
        self.is_discarding = was_discarding

    def read_list(self, flags: int) -> RObject:
        values = [self.read_item() for _ in range(self.source.read_length(_ELEMENT_COST))]
        return self.finish_vector("list" if flags & 0xFF == _LIST else "expression", values, flags)

    def read_symbol(self, flags: int) -> RObject:
        (name,) = self.source.read_strings(1)
        if len(name or "") > MAX_SYMBOL_LENGTH:
            raise _make_corruption_error("a name is longer than R allows")
        return self.add_reference(
            self.null if name == _NULL_SLOT else RObject("symbol", [name or "NA"])
        )

    def read_pairlist(self, flags: int) -> RObject:
        """Read a pairlist or a call. A sum of 10,000 terms nests that deep, so this is a loop."""
        result = current = RObject(_PAIRLIST_TYPES[flags & 0xFF], [])
        tags: list[str] = []
        enclosing = []
        while True:
            self.source.reserve_memory(_ELEMENT_COST)
            if flags & _HAS_ATTRIBUTES:
                current.attributes |= self.read_attributes()
            tags.append(self.read_tag() if flags & _HAS_TAG else "")
            flags = self.read_integer()
            if flags & 0xFF == _CALL and current.type == "language":
                enclosing.append((current, tags))
                current.values.append(inner := RObject("language", []))
                current, tags = inner, []
                continue
            current.values.append(self.read_item(flags))
            while (flags := self.read_integer()) & 0xFF not in _PAIRLIST_TYPES:
                if flags != _NULL:  # a pair, which R uses only internally
                    current.values.append(self.read_item(flags))
                if any(tags):
                    current.attributes["names"] = RObject("character", tags)
                if not enclosing:
                    return result
                current, tags = enclosing.pop()

    def read_tag(self) -> str:
        tag = self.read_item()
        return tag.values[0] if tag.type == "symbol" else ""

    def read_function(self, flags: int) -> RObject:
        """Keep a function's attributes, and the name of its package if it has one.

        R saves no function names. The attribute "generic" is the first string in the body of a
        package's function, which for a generic such as ``median`` is its name.
        """
        attributes = self.read_attributes(flags)
        environment = self.read_item() if flags & _HAS_TAG else self.null
        self.first_string = None
        self.discard_items(2)  # its arguments and its body
        package = environment.values if environment.type == "environment" else ()
        attributes["generic"] = RObject("character", [self.first_string if package else None])
        return RObject("closure" if flags & 0xFF == 3 else "promise", package, attributes)

    def read_primitive(self, flags: int) -> RObject:
        self.source.read_bytes(self.source.read_length(1))
        return RObject("builtin", (), self.read_attributes(flags))

    def read_environment(self, flags: int) -> RObject:
        self.read_integer()  # whether it is locked
        environment = self.add_reference(RObject("environment"))
        self.discard_items(4)  # its parent, frame, hash table and attributes
        return environment

    def read_package(self, flags: int) -> RObject:
        self.read_integer()
        name = self.source.read_strings(self.source.read_length(STRING_COST))[:1]
        return self.add_reference(RObject("environment", name))

    def read_pointer(self, flags: int) -> RObject:
        pointer = self.add_reference(RObject("externalptr"))
        if flags & 0xFF == 22:  # a weak reference has no parts
            self.read_item(), self.read_item()
        self.read_attributes(flags)
        return pointer

    def read_byte_code(self, flags: int) -> RObject:
        self.read_integer()  # how many calls are shared
        self.skip_byte_code()
        return RObject("bytecode", (), self.read_attributes(flags))

    def skip_byte_code(self) -> None:
        """Skip byte code and its constants, in which calls have a separate encoding."""
        self.increase_depth()
        self.read_item()
        for _ in range(self.source.read_length(_ELEMENT_COST)):
            type_code = self.read_integer()
            if type_code == _BYTE_CODE:
                self.skip_byte_code()
            elif type_code in _CODE_CELLS:
                self.skip_byte_code_call(type_code)
            else:
                self.read_item()
        self.depth -= 1

    def skip_byte_code_call(self, type_code: int) -> None:
        read_integer, read_item, pending_count = self.read_integer, self.read_item, 1
        while True:
            if type_code == _CODE_REPEAT:
                read_integer()
            elif type_code in _CODE_CELLS:
                if type_code == _CODE_FIRST_USE:
                    _, type_code = read_integer(), read_integer()
                if type_code in _CODE_WITH_ATTRIBUTES:
                    read_item()
                read_item()  # its tag
                self.source.reserve_memory(_ELEMENT_COST)
                pending_count += 2  # its head and its tail
            else:
                read_item()
            if not (pending_count := pending_count - 1):
                return
            type_code = read_integer()

    def read_altrep(self, flags: int) -> RObject:
        """Expand one of R's compact forms of a vector (ALTREP)."""
        class_info, state = self.read_item(), self.read_item()
        name = class_info.values[0].values[0]
        if name in ("compact_intseq", "compact_realseq"):
            numbers = self.expand_sequence(*state.values[:3].tolist())
            if name == "compact_intseq":
                return self.finish_vector("integer", numbers)
            return self.finish_vector("double", numbers.astype(np.float64))
        if state.type == "raw" and class_info.values[2].values[0] == _LIST:
            return self.finish_vector("list", [state])  # a library's serialized external object
        inner = state.values[0]
        if name == "deferred_string" and inner.type in ("integer", "double"):
            return self.finish_vector("character", self.format_deferred(*state.values))
        if name.startswith("wrap_"):
            return self.finish_vector(inner.type, inner.values)
        raise ValueError(f"it holds a vector of the class {name!r}, which only R can expand.")

    def expand_sequence(self, count: float, first: float, step: float) -> np.ndarray:
        if not (0 <= count < math.inf and abs(first) < 2**53 and abs(step) == 1):
            raise _make_corruption_error("a compact sequence has an invalid length, start or step")
        self.source.reserve_memory(8 * int(count))
        end = int(first) + int(count) * int(step)
        return np.arange(int(first), end, int(step), dtype=np.int64)

    def format_integers(self, stored: bytes) -> list[str | None]:
        """Format integers. A model repeats its row numbers as the names of many vectors."""
        if stored != self.formatted_integers[0]:
            self.formatted_integers = (
                stored,
                list(map(str, np.frombuffer(stored, np.int64).tolist())),
            )
        return list(self.formatted_integers[1])

    def format_deferred(self, numbers: RObject, options: RObject) -> list[str | None]:
        """Return ``as.character(numbers)`` under the ``scipen`` and ``OutDec`` in `options`."""
        values, (scipen,) = numbers.values, options.values
        if numbers.type == "integer":
            self.source.reserve_memory(len(values) * 2 * STRING_COST)
            if values.dtype.kind == "i":  # no NA
                return self.format_integers(values.tobytes())
            return [None if math.isnan(x) else str(int(x)) for x in values.tolist()]
        self.source.reserve_memory(len(values) * OBJECT_COST)
        (decimal_mark,) = options.get_attribute("OutDec") or ["."]
        self.source.reserve_memory(len(values) * len(decimal_mark or ""))
        return [
            (None if is_na else "NaN")
            if math.isnan(x)
            else format_number(x, 15, scipen=int(scipen)).replace(".", decimal_mark or ".")
            for x, is_na in zip(values.tolist(), values.view(np.int64) == _QUIET_NA, strict=True)
        ]


def _convert_to_native_order(stored: np.ndarray) -> np.ndarray:
    """Return a copy in this machine's byte order, as floats if it holds ``NA``."""
    if stored.dtype.kind == "i":
        integers = stored.astype(np.int64)
        missing = integers == _NA_INTEGER
        return np.where(missing, np.nan, integers) if np.count_nonzero(missing) else integers
    values = stored.astype(stored.dtype.newbyteorder("="))
    if stored.dtype.kind == "f":  # R's NA is a signalling NaN, on which NumPy would warn
        bits = values.view(np.int64)
        bits[bits == _SIGNALLING_NA] = _QUIET_NA
    return values


_READERS: dict[int, Callable[[_Reader, int], RObject]] = {
    1: _Reader.read_symbol,
    **dict.fromkeys(_PAIRLIST_TYPES, _Reader.read_pairlist),
    **dict.fromkeys((3, 5), _Reader.read_function),
    4: _Reader.read_environment,
    **dict.fromkeys((7, 8), _Reader.read_primitive),
    **dict.fromkeys(_NUMERIC_TYPES, _Reader.read_numeric_vector),
    16: _Reader.read_character_vector,
    **dict.fromkeys((19, 20), _Reader.read_list),
    _BYTE_CODE: _Reader.read_byte_code,
    **dict.fromkeys((22, 23), _Reader.read_pointer),
    25: lambda reader, flags: RObject("S4", (), reader.read_attributes(flags)),
    238: _Reader.read_altrep,
    **dict.fromkeys((241, 242, 253), lambda reader, flags: RObject("environment")),
    250: lambda reader, flags: RObject("environment", ["base"]),
    **dict.fromkeys((247, 248, 249), _Reader.read_package),
    **dict.fromkeys((251, 252), lambda reader, flags: RObject("symbol", [""])),  # no value
}
