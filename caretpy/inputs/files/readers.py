"""Reading a file into a `Sheet`: locating its header, and keeping its cells unconverted."""

import base64
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caretpy.inputs.arrow import cast_string_view, restore_categoricals
from caretpy.inputs.files.delimited import Records, decode_text, skip_lines, split_records
from caretpy.inputs.files.sheets import ROW_NAMES, ReadOptions, Sheet
from caretpy.inputs.files.workbooks import UNCALCULATED, read_workbook_rows
from caretpy.runtime.arrays import BoolArray, IntArray
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list

Row = tuple[int, list[str]]
"""A line's number, counted from 1, and its cells."""

_SEPARATORS = "\t;,|"  # in a tie the comma loses, as it may be a decimal mark
_SAMPLED_LINE_COUNT = 100
_BATCH_SIZE = 20_000  # cells held as Python strings at a time


def read_sheet(path: Path, options: ReadOptions) -> Sheet:
    """Read the table in `path`, whose suffix selects the format."""
    match path.suffix.lower():
        case ".parquet" | ".pq":
            return _read_parquet(path, options)
        case ".xlsx" | ".xlsm":
            return _read_workbook(path, options)
        case ".xls" | ".xlsb" | ".ods" | ".rds" | ".gz" | ".zip" as suffix:
            raise ValueError(f"{path}: {suffix} files are not read. Save it as .csv or .xlsx.")
    return _read_delimited(path, options)


def _read_parquet(path: Path, options: ReadOptions) -> Sheet:
    from pyarrow import parquet

    with path.open("rb") as file:
        try:
            reader = parquet.ParquetFile(file)
            table = restore_categoricals(
                reader.read(), _find_dictionaries(reader.metadata.metadata)
            )
        except (OSError, pa.ArrowException) as error:
            raise ValueError(f"{path} is damaged, or is not a Parquet file: {error}") from error
    names = [ROW_NAMES if name == "__index_level_0__" else name for name in table.column_names]
    columns = [cast_string_view(column.combine_chunks()) for column in table.columns]
    sheet = Sheet.from_columns(path, "row", np.arange(len(table)) + 1, names, columns, options)
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    return replace(sheet, index=[name for name in names if name in index])


def _find_dictionaries(metadata: dict[bytes, bytes] | None) -> dict[str, bool]:
    """Return the orderedness of each column that was a dictionary before it was written."""
    if not (encoded := (metadata or {}).get(b"ARROW:schema")):
        return {}
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(encoded)))
    return {each.name: each.type.ordered for each in schema if pa.types.is_dictionary(each.type)}


def _read_workbook(path: Path, options: ReadOptions) -> Sheet:
    """An uncalculated formula is an error in the header, and in any column that is then used."""
    records = _collect_records(read_workbook_rows(path, options))
    sheet = _Cells.from_records(path, "row", records).to_sheet(options)
    uncalculated = {}
    for name, column in sheet.columns.items():
        if name.startswith(UNCALCULATED):
            raise ValueError(_describe_uncalculated(path, name))
        if len(markers := column.filter(pc.starts_with(column, UNCALCULATED))):
            uncalculated[name] = _describe_uncalculated(path, markers[0].as_py())
    return replace(sheet, column_errors=uncalculated)


def _describe_uncalculated(path: Path, marker: str) -> str:
    return (
        f"{path}, cell {marker.removeprefix(UNCALCULATED)}: the formula has no calculated value. "
        "Open the workbook in a spreadsheet program, recalculate it and save it."
    )


def _read_delimited(path: Path, options: ReadOptions) -> Sheet:
    with path.open("rb") as file:
        text = skip_lines(decode_text(file, path, options.encoding), options.skip)
    sample = "\n".join(text.split("\n", _SAMPLED_LINE_COUNT)[:_SAMPLED_LINE_COUNT])
    separator = options.separator or max(_SEPARATORS, key=partial(_score_separator, sample))
    records = split_records(text, path, separator, first_line=options.skip + 1)
    if _score_separator(sample, separator):  # in one column, a blank line is an empty cell
        records = records.drop_blank_lines()
    return _Cells.from_records(path, "line", records).to_sheet(options, separator)


def _score_separator(text: str, separator: str) -> int:
    """Count the lines that `separator` splits into the most frequent number of cells above 1."""
    unquoted = "".join(text.split('"')[::2]).split("\n")
    counts = Counter(line.count(separator) for line in unquoted if separator in line)
    return max(counts.values(), default=0)


def _collect_records(rows: Iterable[Row]) -> Records:
    lines_and_sizes, batches, batch = [], [], []
    for line, cells in rows:
        lines_and_sizes.append((line, len(cells)))
        batch += cells
        if len(batch) > _BATCH_SIZE:
            batches.append(pa.array(batch, pa.large_string()))
            batch = []
    texts = pa.concat_arrays([*batches, pa.array(batch, pa.large_string())])
    lines, sizes = np.array(lines_and_sizes, np.int64).reshape(-1, 2).T
    return Records(texts, lines, np.cumsum(sizes) - sizes, sizes)


@dataclass(frozen=True, eq=False)
class _Cells(Records):
    """Trimmed records, among which the header is yet to be found."""

    path: Path
    unit: str
    is_nonempty: BoolArray

    @classmethod
    def from_records(cls, path: Path, unit: str, records: Records) -> _Cells:
        texts = pc.utf8_trim_whitespace(records.texts)
        is_nonempty = pc.not_equal(texts, "").to_numpy(zero_copy_only=False)
        if not is_nonempty.any():
            raise ValueError(f"{path} is empty.")
        return cls(texts, records.lines, records.starts, records.sizes, path, unit, is_nonempty)

    def to_sheet(self, options: ReadOptions, separator: str | None = None) -> Sheet:
        """Drop titles, empty rows and empty columns. A workbook has no `separator`."""
        counts = np.add.reduceat(self.is_nonempty, self.starts, dtype=np.int64)
        rows = np.flatnonzero(counts)
        header = self._find_header(rows, counts, options.outcome)
        names, rows = self.get_row(header), rows[rows > header]
        if not len(rows):
            raise ValueError(f"{self.path} has no rows below its header.")
        if separator:
            if separator != "," and self._has_unheaded_row_names(header, rows):
                names.insert(0, "")
            self._reject_ragged_rows(rows, names, separator)
        names += [""] * (self.sizes[rows].max() - len(names))
        body = self.take(rows)
        entries = [(j, name, body.get_cells(np.array([j]))) for j, name in enumerate(names)]
        entries = [
            (j, name, cells)
            for j, name, cells in entries
            if name or _find_first_nonempty(cells) >= 0
        ]
        names = [
            name or self._name_unnamed_column(j, j == entries[0][0], c, rows)
            for j, name, c in entries
        ]
        columns = [cells for _, _, cells in entries]
        sheet = Sheet.from_columns(
            self.path, self.unit, self.lines[rows], names, columns, options, separator
        )
        empty_rows = header + np.flatnonzero(counts[header : rows[-1]] == 0)
        return replace(
            sheet, dropped_lines=[*sheet.dropped_lines, *self.lines[empty_rows].tolist()]
        )

    def _find_header(self, rows: IntArray, counts: IntArray, outcome: str | None) -> int:
        """Return the first row that is over half full, unless only an earlier one has `outcome`.

        Row names count, though they have no heading.
        """
        median_count = np.median(counts[rows[-_SAMPLED_LINE_COUNT:]])
        has_row_name = ~self.is_nonempty[self.starts[rows]] & (median_count == 2)
        header = rows[np.argmax(2 * (counts[rows] + has_row_name) > median_count)]
        candidates = [header, *rows[rows < header]]
        header = next((i for i in candidates if outcome in self.get_row(i)), header)
        if header > rows[0]:
            title = next(filter(None, self.get_row(rows[0])))
            warnings.warn(
                f"{self.path}: the header is on {self.unit} {self.lines[header]}, and the text "
                f"above it ({title!r}) was skipped.",
                stacklevel=1,
            )
        return header

    def _has_unheaded_row_names(self, header: int, rows: IntArray) -> bool:
        """R's ``write.table`` leaves the header one cell short."""
        longer = (self.sizes[rows] == self.sizes[header] + 1).all()
        return bool(longer and self.is_nonempty[self.starts[rows] + self.sizes[header]].any())

    def _reject_ragged_rows(self, rows: IntArray, names: list[str], separator: str) -> None:
        width = 1 + max(j for j, name in enumerate(names) if name)
        for i in rows[self.sizes[rows] != len(names)]:
            is_excess_nonempty = self.is_nonempty[
                self.starts[i] + width : self.starts[i] + self.sizes[i]
            ]
            if self.sizes[i] < width or is_excess_nonempty.any():
                plural = "s" * int(self.sizes[i] > 1)
                commas = " (a decimal comma, for one)" if separator == "," else ""
                advice = (
                    Message(
                        t"Quote any value that holds {separator!r}{commas}, or use "
                        t"{Argument('skip')} for a title."
                    )
                    if is_excess_nonempty.any()
                    else "Complete it, or delete it if it is a note."
                )
                raise ValueError(
                    Message(
                        t"{self.path}, line {self.lines[i]} has {self.sizes[i]} cell{plural} "
                        t"({format_quoted_list(self.get_row(i), 6)}), but the header has {width} "
                        t"({format_quoted_list(names[:width], 3)}). {advice}"
                    )
                )

    def _name_unnamed_column(self, j: int, is_first: bool, cells: pa.Array, rows: IntArray) -> str:
        if is_first and len(cells.unique()) == len(cells):
            return ROW_NAMES
        i = _find_first_nonempty(cells)
        raise ValueError(
            Message(
                t"{self.path}: column {j + 1} has no name, but holds {cells[i].as_py()!r} on "
                t"{self.unit} {self.lines[rows[i]]}. Name it or delete it; or if the header is "
                t"lower down, use {Argument('skip')} for the lines above it."
            )
        )


def _find_first_nonempty(cells: pa.Array) -> int:
    return pc.index(pc.not_equal(cells, ""), True).as_py()
