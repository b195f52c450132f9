"""R's ``read.csv``."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from io import BytesIO
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from caretpy.inputs.files.delimited import Records, decode_text, skip_lines, split_records
from caretpy.inputs.files.r_types import COLUMN_CLASSES, TEXT, TextColumns, warn_caller
from caretpy.inputs.files.sheets import ROW_NAMES
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.names import make_names
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_bool,
    validate_choice,
    validate_integer,
)

_LAYOUT_LINE_COUNT = 5  # R takes the number of columns from this many lines
_DECOMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_R_ENCODINGS = {"": "utf-8", "UTF-8-BOM": "utf-8", "UCS-2LE": "utf-16-le", "UCS-2BE": "utf-16-be"}


def read_csv(
    file: Any = None,
    header: bool = True,
    sep: str = ",",
    quote: str = '"',
    dec: str = ".",
    fill: bool = True,
    comment_char: str = "",
    *,
    row_names: Any = ...,
    col_names: Sequence[str] | None = None,
    as_is: bool | None = None,
    na_strings: str | Sequence[str] = "NA",
    colClasses: str | Sequence[str | None] | Mapping[str, str | None] | None = None,
    nrows: int = -1,
    skip: int = 0,
    check_names: bool = True,
    strip_white: bool = False,
    blank_lines_skip: bool = True,
    stringsAsFactors: bool = False,
    fileEncoding: str = "",
    encoding: str = "",
    text: str | None = None,
) -> pd.DataFrame:
    """Read delimited text as R's ``read.csv`` does: with its names, types and last bits.

    Args:
        file: A path, which may end in ``.gz``, ``.bz2`` or ``.xz``, or an open file.
        sep: One character, or "" for any run of spaces and tabs.
        row_names: The name or 0-based index of the column that labels the rows, or a list of
            labels. By default it is the first column if the header is one cell short. None
            keeps that column.
        as_is: The opposite of `stringsAsFactors`, which it overrides.
        colClasses: A class such as ``"factor"``, a list that is recycled, or a dict by column
            name. None infers the class, and ``"NULL"`` drops the column.
        check_names: Make the column names valid and unique, as R's ``make.names`` does.
        fileEncoding, encoding: Either names the file's encoding, which is UTF-8 by default.
        text: The content to read, instead of a `file`.

    >>> read_csv(text="dose (mg),treated\\n1.280806,T\\nNA,F").to_dict("list")
    {'dose..mg.': [1.2808060000000001, nan], 'treated': [True, False]}
    """
    _validate_characters(sep=sep, quote=quote, comment_char=comment_char)
    validate_choice(dec, "dec", (".", ","))
    header, skip = validate_bool(header, "header"), validate_integer(skip, "skip", low=0)
    strip_white = validate_bool(strip_white, "strip_white")
    as_factor = validate_bool(stringsAsFactors, "stringsAsFactors")
    as_factor = as_factor if as_is is None else not validate_bool(as_is, "as_is")
    row_limit = nrows + header if (nrows := validate_integer(nrows, "nrows")) > 0 else None

    source, content = _read_content(file, text, fileEncoding or encoding)
    content = _remove_unread_text(skip_lines(content, skip), quote, comment_char, row_limit)
    records = split_records(
        content,
        source,
        sep,
        first_line=skip + 1,
        quote=quote,
        quotes_inside_cells=True,
        stripped_row_count=len(content)
        if strip_white
        else header * _count_lines_to_header(content),
    )
    if validate_bool(blank_lines_skip, "blank_lines_skip"):
        records = records.drop_blank_lines()
    if not len(records := records.take(slice(row_limit))):
        raise ValueError(f"{source} has no lines to read{f' after `skip={skip}`' * bool(skip)}.")

    names, has_unheaded_column = _read_names(records, header, col_names, source, sep)
    if isinstance(row_names, Integral) and row_names == 1 and not names[0]:
        warn_caller(
            "`row_names=1` is the second column, but the first has no name. R's 1 is 0 here."
        )
    names = make_names(names) if validate_bool(check_names, "check_names") else names
    names = [ROW_NAMES] * has_unheaded_column + names
    rows = records.take(slice(header, None))
    _check_row_sizes(rows, names, source, sep, validate_bool(fill, "fill"))

    classes = _list_column_classes(colClasses, names)
    markers = [as_text(marker) for marker in np.atleast_1d(np.array(na_strings, object))]
    cells = rows.get_cells(np.arange(len(names)))
    table = TextColumns(cells, names, rows.lines, source, markers, dec)
    _warn_of_empty_cells(table, has_unheaded_column)
    if has_unheaded_column:
        classes[0], row_names = "character", 0 if row_names is ... else row_names
    columns = {j: table.convert(j, c, as_factor) for j, c in enumerate(classes) if c != "NULL"}
    index = _extract_index(row_names, columns, names, len(rows))
    return _assemble_frame(list(columns.values()), index, [names[j] for j in columns])


def _assemble_frame(columns: list[Any], index: pd.Index, names: list[str]) -> pd.DataFrame:
    """Build pandas' blocks directly: its constructor takes as long as parsing a small file."""
    blocks, indices_by_dtype = [], defaultdict(list)
    for j, column in enumerate(columns):
        if isinstance(column, np.ndarray):
            indices_by_dtype[column.dtype].append(j)
        else:
            blocks.append((column, np.array([j])))
    blocks.extend(
        (np.array([columns[j] for j in indices]), np.array(indices))
        for indices in indices_by_dtype.values()
    )
    return create_dataframe_from_blocks(blocks, index, pd.Index(names, dtype=TEXT))


def _validate_characters(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not (isinstance(value, str) and len(value) <= 1 and value.isascii()):
            raise ValueError(f'`{name}` must be one ASCII character or "", not {value!r}.')


def _read_content(file: Any, text: str | None, encoding: str) -> tuple[str, str]:
    """Return a name for error messages, and the text with universal newlines."""
    if (file is None) == (text is None):
        raise TypeError("read_csv needs either `file` or `text`.")
    encoding = _R_ENCODINGS.get(encoding.upper(), encoding)
    if text is not None or hasattr(file, "read"):
        source, content = ("`file`", file.read()) if text is None else ("`text`", text)
        if isinstance(content, str):
            content, encoding = content.encode(), "utf-8"
        return source, decode_text(BytesIO(content), source, encoding, "fileEncoding")
    if re.match(r"(https?|ftp)://", str(file)):
        raise ValueError(f"`file` is the URL {file!r}. Download it, and pass its path.")
    path = Path(file).expanduser()
    with import_module(_DECOMPRESSORS.get(path.suffix, "io")).open(path, "rb") as stream:
        return str(path), decode_text(stream, path, encoding, "fileEncoding")


def _remove_unread_text(text: str, quote: str, comment_char: str, row_limit: int | None) -> str:
    """Remove comments, and what follows the first `row_limit` rows, which may be malformed."""
    mark = re.escape(quote)
    quoted = f"{mark}[^{mark}]*+{mark}" if quote else "(?!)"
    if comment_char:
        text = re.sub(f"({quoted})|{re.escape(comment_char)}.*", r"\1", text)
    row = rf"(?:[ \t{mark}]*+\n)*+(?:[^{mark}\n]++|{quoted})++\n"
    head = row_limit and re.match(f"(?:{row}){{{row_limit}}}+", text)
    return head[0] if head else text


def _count_lines_to_header(text: str) -> int:
    return next((count for count, character in enumerate(text, 1) if character != "\n"), 0)


def _read_names(
    records: Records, header: bool, col_names: Sequence[str] | None, source: str, sep: str
) -> tuple[list[str], bool]:
    """Return the column names, and whether a column without a heading precedes them."""
    first_row, width = records.get_row(0), records.sizes[:_LAYOUT_LINE_COUNT].max()
    if len(first_row) == 1 and (found := [s for s in "\t;,|" if s != sep and s in first_row[0]]):
        warn_caller(
            f"{source}: line {records.lines[0]} has no {sep!r}, so it is one cell. Give "
            f"`sep={found[0]!r}` if that separates the columns, or use `skip` for a title."
        )
    names = first_row if header else [f"V{j + 1}" for j in range(width)]
    if col_names is not None:
        if isinstance(col_names, str):
            raise TypeError(f"`col_names` must be a list of names, not {col_names!r}.")
        names = [as_text(name) for name in col_names]
        if header and len(names) != len(first_row):
            warn_caller(f"`col_names` has {len(names)} names, but the header has {len(first_row)}.")
    return names, bool(header and width == len(first_row) + 1)


def _check_row_sizes(rows: Records, names: list[str], source: str, sep: str, fill: bool) -> None:
    """Reject a long row, which R would wrap onto a new row, and report the first short one."""

    def describe_row(i: int) -> str:
        return (
            f"{source}, line {rows.lines[i]} has {rows.sizes[i]} cells "
            f"({format_quoted_list(rows.get_row(i), 6)}), but there are {len(names)} columns "
            f"({format_quoted_list(names, 3)})."
        )

    for i in np.flatnonzero(rows.sizes > len(names)).tolist():
        if any(rows.get_row(i)[len(names) :]):
            raise ValueError(
                f"{describe_row(i)} Quote any value that holds {sep!r}, check `sep` and `dec`, or "
                "use `skip` for a title."
            )
    if len(short_rows := np.flatnonzero(rows.sizes < len(names))):
        if not fill:
            raise ValueError(f"{describe_row(short_rows[0])} Complete it, or give `fill=True`.")
        warn_caller(f"{describe_row(short_rows[0])} Short rows are filled with blanks, as in R.")


def _warn_of_empty_cells(table: TextColumns, has_unheaded_column: bool) -> None:
    """Report the empty rows and trailing separators that spreadsheets save, which R keeps."""
    if len(empty_lines := table.lines[table.is_blank.all(axis=0)]):
        warn_caller(
            f"{table.source}: lines {format_quoted_list(empty_lines)} have only empty cells, and "
            "are kept as rows, as in R. Delete them if they are not data."
        )
    if len(table.lines) and table.is_blank[-1].all():
        shift = ", and each heading names the column to its right" * has_unheaded_column
        warn_caller(
            f"{table.source}: every row ends with a separator, so the last column is empty{shift}, "
            "as in R. Remove the trailing separators if that column is not data."
        )


def _list_column_classes(colClasses: Any, names: list[str]) -> list[str | None]:
    if colClasses is None:
        return [None] * len(names)
    if isinstance(colClasses, Mapping):
        if unknown := [name for name in colClasses if name not in names]:
            warn_caller(
                f"`colClasses` names {format_quoted_list(unknown)}, but the columns are "
                f"{format_quoted_list(names)}."
            )
        classes = [colClasses.get(name) for name in names]
    else:
        classes = np.atleast_1d(np.array(colClasses, object)).tolist()
        if not 0 < len(classes) <= len(names):
            raise ValueError(f"`colClasses` has {len(classes)} classes for {len(names)} columns.")
        classes = (classes * len(names))[: len(names)]
    return [validate_choice(each, "colClasses", COLUMN_CLASSES) for each in classes]


def _extract_index(
    row_names: Any, columns: dict[int, Any], names: list[str], row_count: int
) -> pd.Index:
    """Return the row labels, and remove their column, if any, from `columns`."""
    if row_names is ... or row_names is None:
        return pd.RangeIndex(row_count)
    if not np.ndim(row_names):
        if isinstance(row_names, str):
            j = names.index(validate_choice(row_names, "row_names", [names[j] for j in columns]))
        else:
            j = validate_choice(validate_integer(row_names, "row_names"), "row_names", columns)
        row_names = columns.pop(j)
    index = pd.Index(np.asarray(row_names) if isinstance(row_names, pd.Categorical) else row_names)
    if len(index) != row_count:
        raise ValueError(f"`row_names` has {len(index)} labels for {row_count} rows.")
    if len(invalid := index[index.duplicated() | index.isna()].unique()):
        raise ValueError(
            f"The row names {format_quoted_list(invalid)} are repeated or missing. Give another "
            "column as `row_names`, or `row_names=None`. By default, the first column names the "
            "rows if the header is one cell short."
        )
    return index.map(as_text) if index.dtype.kind in "fb" else index
