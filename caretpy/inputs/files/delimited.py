"""Decoding delimited text and splitting it into cells, for `read_csv` and for the command."""

from dataclasses import dataclass, replace
from io import TextIOWrapper
from typing import IO, Any, NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caretpy.rcompat.decimals import Bytes
from caretpy.runtime.arrays import BoolArray, IntArray
from caretpy.runtime.messages import Argument, Message

_NEWLINE, _SPACE, _TAB = b"\n \t"
_UNIT_SEPARATOR = "\x1f"


@dataclass(frozen=True, eq=False)
class Records:
    """Flattened cells. Row ``i`` begins on `lines[i]`, and has `sizes[i]` from `starts[i]` on."""

    texts: pa.Array
    lines: IntArray
    starts: IntArray
    sizes: IntArray

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Any) -> Self:
        return replace(
            self, lines=self.lines[rows], starts=self.starts[rows], sizes=self.sizes[rows]
        )

    def drop_blank_lines(self) -> Self:
        if (self.sizes > 1).all():
            return self
        lengths = pc.binary_length(self.texts).to_numpy()
        return self.take((self.sizes > 1) | (lengths[self.starts] > 0))

    def get_row(self, i: int) -> list[str]:
        return self.texts.slice(self.starts[i], self.sizes[i]).to_pylist()

    def get_cells(self, columns: IntArray) -> pa.Array:
        """Return the cells of the ascending `columns`, row by row, with "" where a row is short."""
        indices = (self.starts[:, None] + columns).ravel()
        is_absent = (self.sizes[:, None] <= columns).ravel()
        if is_absent.any():
            return self.texts.take(pa.array(indices, mask=is_absent)).fill_null("")
        if len(indices) and indices[-1] - indices[0] == len(indices) - 1:
            return self.texts.slice(indices[0], len(indices))
        return self.texts.take(indices)


def decode_text(file: IO[bytes], source: Any, encoding: str, argument: str = "encoding") -> str:
    """Read and close `file`, with universal newlines. `argument` is the name of `encoding`."""
    try:
        with TextIOWrapper(file, encoding) as reader:
            return reader.read()
    except UnicodeError as error:
        raise ValueError(
            Message(
                t"{source} is not {encoding} text. Name its encoding, as in "
                t"{Argument(argument, 'cp1252')} or {Argument(argument, 'utf-16')}, or save it "
                t"as UTF-8."
            )
        ) from error
    except LookupError as error:
        raise ValueError(Message(t"{Argument(argument, encoding)} is unknown.")) from error


def skip_lines(text: str, count: int) -> str:
    """Return `text` without its byte order mark and its first `count` lines."""
    return "".join(text.removeprefix("\ufeff").split("\n", count)[count:])


def split_records(
    text: str,
    source: Any,
    separator: str,
    *,
    first_line: int = 1,
    quote: str = '"',
    quotes_inside_cells: bool = False,
    stripped_row_count: int = 0,
) -> Records:
    """Split `text` into rows and cells. A blank line is a row of one empty cell.

    Args:
        source: The name of the file, for error messages.
        separator: One character, or "" for any run of spaces and tabs.
        quotes_inside_cells: Whether a `quote` in the middle of a cell starts quoting, as in R.
        stripped_row_count: The number of leading rows whose cells lose their outer spaces.
    """
    if not separator.isascii():
        text = text.replace(separator, _UNIT_SEPARATOR)
        records = split_records(text, source, _UNIT_SEPARATOR, first_line=first_line, quote=quote)
        return replace(
            records, texts=pc.replace_substring(records.texts, _UNIT_SEPARATOR, separator)
        )
    characters = np.frombuffer((text if text.endswith("\n") else text + "\n").encode(), np.uint8)
    scanner = _Scanner(characters, (separator or " \t").encode(), source, first_line)
    quotes = scanner.find_quotes(quote, quotes_inside_cells)
    ends = scanner.delimiters
    if len(quotes):
        ends = ends[quotes.searchsorted(ends) % 2 == 0]
    starts = np.concatenate([[0], ends[:-1] + 1])
    last_cells = np.flatnonzero(characters[ends] == _NEWLINE)
    row_starts = np.concatenate([[0], last_cells[:-1] + 1])
    lines = scanner.find_lines(starts[row_starts])

    stripped_count = last_cells[:stripped_row_count].max(initial=-1) + 1
    is_escaped = np.zeros(len(quotes), bool)  # the second of two quotes inside a quoted cell
    is_escaped[2::2] = quotes[2::2] == quotes[1:-1:2] + 1
    padding = scanner.find_padding(starts[:stripped_count], ends[:stripped_count])
    texts = _build_cells(characters, starts, ends, np.concatenate([quotes[~is_escaped], padding]))
    if not separator:
        is_kept = starts < ends
        is_kept[row_starts] |= ~np.logical_or.reduceat(is_kept, row_starts)
        texts, row_starts = texts.filter(is_kept), (np.cumsum(is_kept) - is_kept)[row_starts]
    return Records(texts, lines, row_starts, np.append(row_starts[1:], len(texts)) - row_starts)


def _build_cells(
    characters: Bytes, starts: IntArray, ends: IntArray, omitted: IntArray
) -> pa.Array:
    """Return the text from each of `starts` to its end, without the `omitted` positions."""
    is_kept = np.ones(len(characters), bool)
    is_kept[ends] = is_kept[omitted] = False
    lengths = ends - starts
    np.subtract.at(lengths, ends.searchsorted(omitted), 1)
    offsets = np.cumulative_sum(lengths, include_initial=True)
    return pa.LargeStringArray.from_buffers(
        len(ends), pa.py_buffer(offsets), pa.py_buffer(characters[is_kept])
    )


class _Scanner:
    """Finds the positions of syntax in `characters`, which end with a newline."""

    def __init__(self, characters: Bytes, separators: bytes, source: Any, first_line: int) -> None:
        self.characters, self.source, self.first_line = characters, source, first_line
        self.is_delimiter = characters == _NEWLINE
        self.newlines = np.flatnonzero(self.is_delimiter)
        for separator in separators:
            self.is_delimiter |= characters == separator
        self.delimiters = np.flatnonzero(self.is_delimiter)
        self.is_padding_byte = np.zeros(256, bool)
        self.is_padding_byte[list({_SPACE, _TAB} - {*separators})] = True

    def find_lines(self, positions: IntArray) -> IntArray:
        return self.first_line + self.newlines.searchsorted(positions)

    def find_padding(self, starts: IntArray, ends: IntArray) -> IntArray:
        """Return the positions of the spaces and tabs at either end of the given cells."""
        spaces = np.flatnonzero(self.is_padding_byte[self.characters[: ends.max(initial=0)]])
        if not len(spaces):
            return spaces
        cells = ends.searchsorted(spaces)
        first, last = self._skip_padding(starts, 1), self._skip_padding(ends - 1, -1)
        return spaces[(spaces < first[cells]) | (spaces > last[cells])]

    def find_quotes(self, quote: str, inside_cells: bool) -> IntArray:
        """Return the positions of the quotes that open and close quoting, alternately."""
        quotes = np.flatnonzero(self.characters == ord(quote)) if quote else np.empty(0, np.int64)
        if not len(quotes):
            return quotes
        is_valid_start = self._is_at_boundary(quotes[::2], -1)
        is_valid_start[1:] |= quotes[2::2] == quotes[1:-1:2] + 1
        if not (inside_cells or is_valid_start.all()):
            quotes = self._drop_literal_quotes(quotes)
            is_valid_start = np.ones(len(quotes[::2]), bool)
        opening, closing = quotes[:-1:2], quotes[1::2]
        is_valid = is_valid_start[: len(closing)] & (
            self._is_at_boundary(closing, 1) | (self.characters[closing + 1] == ord(quote))
        )
        if inside_cells and not is_valid.all():  # on two lines, the quotes would merge rows
            is_valid |= self.find_lines(opening) == self.find_lines(closing)
        if not is_valid.all():
            self._reject_quote(opening[is_valid.argmin()])
        if len(quotes) % 2:
            self._reject_quote(quotes[-1])
        return quotes

    def _drop_literal_quotes(self, quotes: IntArray) -> IntArray:
        kept: list[int] = []
        starts_cell = self._is_at_boundary(quotes, -1).tolist()
        for position, is_first in zip(quotes.tolist(), starts_cell, strict=True):
            if is_first or len(kept) % 2 or kept[-1:] == [position - 1]:
                kept.append(position)
        return np.array(kept, np.int64)

    def _is_at_boundary(self, positions: IntArray, step: int) -> BoolArray:
        """Whether only padding lies between each position and a delimiter, in direction `step`."""
        return self.is_delimiter[self._skip_padding(positions + step, step)]

    def _skip_padding(self, positions: IntArray, step: int) -> IntArray:
        """The final newline stops a search in both directions, as it is also at index -1."""
        positions, active = positions.copy(), np.arange(len(positions))
        while len(active := active[self.is_padding_byte[self.characters[positions[active]]]]):
            positions[active] += step
        return positions

    def _reject_quote(self, position: Any) -> NoReturn:
        raise ValueError(
            f"{self.source}, line {self.find_lines(position)}: a quotation mark is unclosed or out "
            "of place. Put the whole cell in quotation marks, and double any mark inside it."
        )
