"""Converting columns of text as R's ``type.convert`` and ``colClasses`` do."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from caretpy.inputs.files.sheets import to_bool_array
from caretpy.rcompat.decimals import parse_numbers
from caretpy.rcompat.factors import sort_levels
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray

COLUMN_CLASSES = (
    *(None, "NULL", "logical", "integer", "numeric", "double"),
    *("character", "factor", "Date", "POSIXct"),
)

TEXT = pd.StringDtype(na_value=np.nan)

_MAX_INTEGER = 2**31 - 1
_INFERRED_LOGICALS = {"T": 1.0, "TRUE": 1.0, "F": 0.0, "FALSE": 0.0}
_DECLARED_LOGICALS = _INFERRED_LOGICALS | {"true": 1.0, "True": 1.0, "false": 0.0, "False": 0.0}
_NAN_OR_HEXADECIMAL = re.compile(r"[-+]?(nan|0x[\da-f]+(\.[\da-f]*)?(p[-+]?\d{1,3})?)", re.I)
_SAMPLED_ROW_COUNT = 200


class TextColumns:
    """A table of text. `cells` go row by row; the masks and `values` are indexed by column first.

    All cells are parsed as numbers at once, since a call per column is slow for a wide table.
    """

    def __init__(
        self,
        cells: pa.Array,
        names: Sequence[str],
        lines: IntArray,
        source: str,
        na_strings: Sequence[str],
        decimal: str,
    ) -> None:
        self.cells, self.names, self.lines, self.source = cells, names, lines, source
        self.na_strings, self.decimal = pa.array(na_strings, cells.type), decimal
        self.trimmed = pc.ascii_trim_whitespace(cells)
        self.is_na = self._transpose(to_bool_array(pc.is_in(cells, self.na_strings)))
        self.is_blank = self._transpose(pc.binary_length(self.trimmed).to_numpy() == 0)
        self.is_missing = self.is_na | self.is_blank
        self.values = self._transpose(parse_numbers(self.trimmed, decimal))
        self.values[self.is_na] = np.nan
        self.is_unparsed = np.isnan(self.values) & ~self.is_missing
        self.has_unparsed = self.is_unparsed.any(axis=1)
        fits_integer = (np.abs(self.values) <= _MAX_INTEGER) & (self.values == np.rint(self.values))
        self.fits_integer = fits_integer | self.is_missing

    def convert(self, j: int, column_class: str | None, as_factor: bool) -> Any:
        """Return column `j` as `column_class`, or else as the first type that fits all cells."""
        match column_class:
            case None:
                return self._infer_column(j, as_factor)
            case "character":
                return self._read_strings(j)
            case "factor":
                return self._read_factor(j)
            case "Date" | "POSIXct":
                return self._read_times(j, column_class)
        self.is_missing[j] |= to_bool_array(
            pc.is_in(self._get_column(self.trimmed, j), self.na_strings)
        )
        self.values[j, self.is_missing[j]] = np.nan
        if column_class == "logical":
            values = self._parse_logicals(j, self.trimmed, _DECLARED_LOGICALS)
            self._require_valid(j, ~np.isnan(values), column_class)
            return _build_logicals(values)
        if column_class == "integer":
            self._require_valid(j, self._find_integers(j, self.trimmed), column_class)
            return _build_integers(self.values[j])
        self._parse_special_numbers(j)
        self._require_valid(j, ~self.is_unparsed[j], column_class)
        return self.values[j]

    def _infer_column(self, j: int, as_factor: bool) -> Any:
        is_missing = self.is_missing[j]
        if not self.has_unparsed[j]:
            if not self.fits_integer[j].all():
                return self.values[j]
            if is_missing.all():
                return _build_logicals(self.values[j])
            is_integer = self._find_integers(j, self.cells).all()
            return _build_integers(self.values[j]) if is_integer else self.values[j]
        first_text = self._get_cell(j, first_row := self.is_unparsed[j].argmax())
        if first_text in _INFERRED_LOGICALS:
            values = self._parse_logicals(j, self.cells, _INFERRED_LOGICALS)
            if np.array_equal(np.isnan(values), is_missing):
                return _build_logicals(values)
        # R takes "NAN" for a number only below a cell that is no integer.
        if first_text != "NAN" or not self._find_integers(j, self.cells)[:first_row].all():
            self._parse_special_numbers(j)
        if not self.is_unparsed[j].any():
            return self.values[j]
        self._warn_of_numeric_text(j)
        return self._read_factor(j) if as_factor else self._read_strings(j)

    def _transpose(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.reshape(len(self.lines), len(self.names)).T.copy()

    def _get_column(self, cells: pa.Array, j: int, is_null: BoolArray | None = None) -> pa.Array:
        return cells.take(pa.array(np.arange(j, len(cells), len(self.names)), mask=is_null))

    def _get_cell(self, j: int, row: Any) -> str:
        return self.cells[int(row) * len(self.names) + j].as_py()

    def _find_integers(self, j: int, cells: pa.Array) -> BoolArray:
        """Flag the cells that are missing, or are integers with no decimal mark or exponent."""
        is_digits = pc.ascii_is_decimal(pc.ascii_ltrim(self._get_column(cells, j), " \t+-"))
        return self.is_missing[j] | (self.fits_integer[j] & to_bool_array(is_digits))

    def _parse_logicals(self, j: int, cells: pa.Array, spellings: dict[str, float]) -> FloatArray:
        indices = pc.index_in(self._get_column(cells, j), pa.array(spellings.keys(), cells.type))
        values = np.array([*spellings.values(), np.nan])[indices.fill_null(-1).to_numpy()]
        return np.where(self.is_missing[j], np.nan, values)

    def _parse_special_numbers(self, j: int) -> None:
        """Parse ``NaN`` and hexadecimal numbers, up to the first cell that is no number."""
        for row in np.flatnonzero(self.is_unparsed[j] & ~self.is_missing[j]):
            if not _NAN_OR_HEXADECIMAL.fullmatch(text := self._get_cell(j, row).strip()):
                return
            self.values[j, row], self.is_unparsed[j, row] = float.fromhex(text), False

    def _read_strings(self, j: int) -> Any:
        return pd.arrays.ArrowStringArray(
            self._get_column(self.cells, j, self.is_na[j]), dtype=TEXT
        )

    def _read_factor(self, j: int) -> pd.Categorical:
        cells = self._get_column(self.cells, j, self.is_na[j])
        levels = sort_levels(cells.drop_null().unique().to_pylist())
        codes = pc.index_in(cells, pa.array(levels, cells.type)).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=TEXT), validate=False)

    def _read_times(self, j: int, column_class: str) -> Any:
        times = pd.to_datetime(self._read_strings(j), errors="coerce", format="ISO8601")
        self._require_valid(j, times.notna(), f"{column_class} (year-month-day)")
        return (times.normalize() if column_class == "Date" else times).tz_localize(None).to_numpy()

    def _require_valid(self, j: int, is_valid: BoolArray, column_class: str) -> None:
        if not (is_valid := is_valid | self.is_missing[j]).all():
            raise ValueError(
                f"{self._describe_cell(j, is_valid.argmin())} is not {column_class}, which "
                "`colClasses` requires. Correct it, or list it in `na_strings`."
            )

    def _describe_cell(self, j: int, row: Any) -> str:
        location = f"{self.source}, line {self.lines[row]}, column {self.names[j]!r}"
        return f"{location}: {self._get_cell(j, row)!r}"

    def _warn_of_numeric_text(self, j: int) -> None:
        """Warn if most cells of a text column are numbers, with either decimal mark."""
        other_decimal = "," if self.decimal == "." else "."
        sample = self._get_column(self.trimmed[: _SAMPLED_ROW_COUNT * len(self.names)], j)
        is_present = ~self.is_missing[j, : len(sample)]
        is_number = ~self.is_unparsed[j, : len(sample)]
        remedy = "Correct it, or see `na_strings`, `strip_white` and `skip`"
        if pc.match_substring(sample, other_decimal).true_count:
            is_number |= ~np.isnan(parse_numbers(sample, other_decimal))
            remedy = f"Correct it, or give `dec={other_decimal!r}` if that is the decimal mark"
        if 2 * is_number[is_present].sum() > is_present.sum():
            warn_caller(
                f"{self._describe_cell(j, self.is_unparsed[j].argmax())} is not a number, so the "
                f"column is read as text. {remedy}. If it is text, say so in `colClasses`."
            )


def warn_caller(message: str) -> None:
    """Attribute a warning to the caller of `read_csv`."""
    warnings.warn(message, skip_file_prefixes=(str(Path(__file__).parent),))


def _build_logicals(values: FloatArray) -> Any:
    """Return booleans, in pandas' nullable type only if one is missing."""
    is_missing = np.isnan(values)
    return pd.arrays.BooleanArray(values == 1, is_missing) if is_missing.any() else values == 1


def _build_integers(values: FloatArray) -> Any:
    """Return integers, or floats if one is missing, as `readRDS` does."""
    return values + 0.0 if np.isnan(values).any() else values.astype(np.int64)  # no negative zero
