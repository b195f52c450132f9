"""The bytes of an R data file, decompressed on demand and read within a memory budget."""

import bz2
import gzip
import lzma
import re
import struct
from collections.abc import Callable
from compression import zstd
from io import BufferedReader
from typing import Any

import numpy as np

from caretpy.rcompat.rds.text import TextDecoder

STRING_COST = 64
OBJECT_COST = 512
"""Roughly the bytes of memory that one string, and any other R object, take before their data."""

_CHUNK_SIZE = 1 << 18
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_UNSUPPORTED_FORMATS = {
    rb"(RDA\d\r?\n)?A\r?\n\d": "it is in R's text format. Save it again in R with ascii = FALSE.",
    rb"(RDB\d\n)?B\n\W": "it is in R's native binary format. Save it again in R with saveRDS.",
    rb"PK\x03\x04": "it is a zip file. If caretpy saved it, use `load`.",
    rb"(?!(RDX[23]\n)?X\n)": "it was not written by R's saveRDS or save.",
}
_STRING_TYPE = 9
_unpack_integer, _unpack_integer_pair = (
    struct.Struct(">i").unpack_from,
    struct.Struct(">ii").unpack_from,
)


class ByteSource:
    """Reads the file's header, and then R's big-endian numbers and strings.

    Every length is charged to the `max_bytes` budget before anything is read or allocated, so a
    file that declares a huge length is rejected immediately.
    """

    def __init__(self, file: BufferedReader, max_bytes: int, encoding: str | None = None) -> None:
        start = file.peek(6)
        opener = next(
            (function for magic, function in _OPENERS.items() if start.startswith(magic)), None
        )
        self._file = opener(file) if opener else file
        self._buffer, self._position = self._file.read(_CHUNK_SIZE), 0
        self._max_bytes = self._remaining_bytes = max_bytes
        for pattern, problem in _UNSUPPORTED_FORMATS.items():
            if re.match(pattern, self._buffer):
                raise ValueError(problem)
        self.is_workspace = self._buffer.startswith(b"RDX")
        self._position = self._buffer.index(b"X\n") + 2
        version, _writer, _oldest_reader = (
            self.read_integer(),
            self.read_integer(),
            self.read_integer(),
        )
        if version not in (2, 3):
            raise ValueError(f"its format has version {version}, and only 2 and 3 can be read.")
        declared_encoding = self.read_bytes(self.read_length(1)) if version == 3 else b""
        self._decoder = TextDecoder(declared_encoding.decode("ascii", "replace"), encoding)

    def reserve_memory(self, cost: int) -> None:
        self._remaining_bytes -= cost
        if self._remaining_bytes < 0:
            raise ValueError(
                f"it would take more than {self._max_bytes:,} bytes of memory. If you trust the "
                "file, raise `maxBytes`."
            )

    def _fill_buffer(self, size: int) -> None:
        """Read until the buffer contains the next `size` bytes."""
        parts = [self._buffer[self._position :]]
        size -= len(parts[0])
        while size > 0:
            if not (chunk := self._file.read(_CHUNK_SIZE)):
                raise EOFError
            parts.append(chunk)
            size -= len(chunk)
        self._buffer, self._position = b"".join(parts), 0

    def read_bytes(self, size: int) -> bytes:
        if self._position + size > len(self._buffer):
            self._fill_buffer(size)
        self._position += size
        return self._buffer[self._position - size : self._position]

    def read_integer(self) -> int:
        try:
            (value,) = _unpack_integer(self._buffer, self._position)
        except struct.error:  # at the end of the buffer
            return _unpack_integer(self.read_bytes(4))[0]
        self._position += 4
        return value

    def read_length(self, cost: int) -> int:
        """Read an item count, and reserve `cost` bytes for each item."""
        count = self.read_integer()
        if count == -1:  # too long for 32 bits
            count = int.from_bytes(self.read_bytes(8), "big")
        if count < 0:
            raise ValueError("it is damaged: a length is negative.")
        self.reserve_memory(count * cost)
        return count

    def read_array(self, dtype: np.dtype) -> np.ndarray:
        """Read a length and that many numbers. The result is a view in the file's byte order."""
        return np.frombuffer(
            self.read_bytes(self.read_length(max(dtype.itemsize, 8)) * dtype.itemsize), dtype
        )

    def read_strings(self, count: int, discard: bool = False) -> list[str | None]:
        """Read `count` strings. With `discard`, those that are not ASCII are None, undecoded."""
        texts: list[str | None] = []
        while len(texts) < count:
            if self._read_buffered_ascii(texts, count):
                continue
            flags, size = _unpack_integer_pair(self.read_bytes(8))
            if flags & 0xFF != _STRING_TYPE or size < -1:
                raise ValueError("it is damaged: a string was expected.")
            self.reserve_memory(max(size, 0))
            raw = self.read_bytes(max(size, 0))
            is_none = size == -1 or (discard and not raw.isascii())
            texts.append(None if is_none else self._decoder.decode(raw, flags))
        return texts

    def _read_buffered_ascii(self, texts: list[str | None], count: int) -> bool:
        """Extend `texts` towards `count` with buffered ASCII strings; return whether it grew."""
        buffer, start, initial_count = self._buffer, self._position, len(texts)
        position, buffer_size = start, len(buffer)
        for _ in range(count - initial_count):
            if (first := position + 8) > buffer_size:
                break
            flags, size = _unpack_integer_pair(buffer, position)
            if flags & 0xFF != _STRING_TYPE or not 0 <= size <= buffer_size - first:
                break
            if not (raw := buffer[first : first + size]).isascii():
                break
            texts.append(raw.decode())
            position = first + size
        self._position = position
        self.reserve_memory(position - start - 8 * (len(texts) - initial_count))
        return position > start

    def read_trailer(self) -> None:
        """Read past the value, so that the decompressor verifies the file's checksum."""
        self._file.read(_CHUNK_SIZE)
