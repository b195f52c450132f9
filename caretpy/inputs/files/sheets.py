"""A table of unconverted columns, with each row's line number for error messages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caretpy.runtime.arrays import BoolArray, IntArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_close_matches, format_quoted_list

ROW_NAMES = "row.names"
"""The name given to a first column without a heading. It is never a predictor."""

_PANDAS_ROW_NAMES = "Unnamed: 0"
_DECIMAL_COMMA = r"^[-+]?\d*,\d+([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"
_DECIMAL_POINT = r"^[-+]?\d*\.\d+([eE][-+]?\d+)?$"
_SAMPLED_CELLS = 100_000


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None means that the reader infers the value.

    Attributes:
        encoding, separator: The encoding and the cell delimiter of delimited text.
        decimal: The decimal mark, "." or ",".
        na_strings: The texts that mark a missing value, besides an empty cell.
        skip: The number of lines to skip above the header.
        sheet: The name of a worksheet.
        outcome: The name of a column, which helps to tell the header from a title above it.
    """

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    na_strings: Sequence[str] = ("NA",)
    skip: int = 0
    sheet: str | None = None
    outcome: str | None = None


@dataclass(frozen=True, eq=False)
class Sheet:
    """`lines` holds each row's number in the file, and `unit` says "line" or "row".

    `index` names the columns that pandas saved as row labels, and `dropped_lines` are the numbers
    of the empty rows and repeated headers that were dropped from between the others.
    `column_errors` holds the message for each column that cannot be used.
    """

    path: Path
    unit: str
    lines: IntArray
    columns: dict[str, pa.Array]
    na_strings: Sequence[str]
    decimal: str
    is_delimited: bool
    index: Sequence[str] = ()
    dropped_lines: Sequence[int] = ()
    column_errors: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_columns(
        cls,
        path: Path,
        unit: str,
        lines: IntArray,
        names: list[str],
        columns: list[pa.Array],
        options: ReadOptions,
        separator: str | None = None,
    ) -> Sheet:
        names = [ROW_NAMES if name == _PANDAS_ROW_NAMES else name for name in names]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(
                Message(
                    t"{path} repeats the column names {format_quoted_list(repeated)}. Rename them; "
                    t"or if the header is lower down, use {Argument('skip')} for the lines above "
                    t"it."
                )
            )
        commas = separator not in (None, ",") and _has_decimal_commas(columns)
        decimal = options.decimal or ("," if commas else ".")
        named = dict(zip(names, columns, strict=True))
        sheet = cls(path, unit, lines, named, options.na_strings, decimal, separator is not None)
        return sheet._drop_repeated_headers()

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> pa.Array:
        self.require_column(name)
        if name in self.column_errors:
            raise ValueError(self.column_errors[name])
        return self.columns[name]

    def require_column(self, name: str) -> None:
        if name not in self.columns:
            hint = format_close_matches(name, self.columns) or self.describe_columns()
            raise ValueError(Message(t"{self.path} has no column {name!r}.{hint}"))

    def describe_columns(self) -> str:
        is_unsplit = self.is_delimited and len(self.columns) == 1
        remedy = (
            Message(t"give the {Argument('separator')}")
            if is_unsplit
            else Message(t"use {Argument('skip')} for the lines above it")
        )
        return Message(
            t" Its columns are {format_quoted_list(self.columns)}. If that is not its header, "
            t"{remedy}."
        )

    def take(self, rows: IntArray) -> Sheet:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, lines=self.lines[rows], columns=columns)

    def format_location(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.lines[row]}"

    def reject_cell(self, name: str, row: int, problem: str) -> NoReturn:
        raise ValueError(Message(t"{self.format_location(row)}, column {name!r}: {problem}"))

    def _drop_repeated_headers(self) -> Sheet:
        """Drop the rows that repeat the header, as in concatenated files."""
        is_header = np.ones(len(self), bool)
        for name, column in self.columns.items():
            if not (is_text(column) and is_header.any()):
                return self
            is_header &= to_bool_array(pc.equal(column, "" if name == ROW_NAMES else name))
        return replace(
            self.take(np.flatnonzero(~is_header)), dropped_lines=self.lines[is_header].tolist()
        )


def is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def to_bool_array(mask: pa.Array) -> BoolArray:
    return (mask.fill_null(False) if mask.null_count else mask).to_numpy(zero_copy_only=False)


def match_pattern(texts: pa.Array, pattern: str) -> BoolArray:
    return to_bool_array(pc.match_substring_regex(texts, pattern))


def _has_decimal_commas(columns: list[pa.Array]) -> bool:
    """Whether decimal commas outnumber decimal points. ``1,234`` counts as neither."""
    cells = pa.concat_arrays([column[: 1 + _SAMPLED_CELLS // len(columns)] for column in columns])
    commas = match_pattern(cells, _DECIMAL_COMMA) & ~match_pattern(cells, _THOUSANDS)
    return bool(commas.sum() > match_pattern(cells, _DECIMAL_POINT).sum())
