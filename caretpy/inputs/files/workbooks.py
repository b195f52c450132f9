"""The rows of an Excel worksheet as text, with a marker for each uncalculated formula."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from caretpy.inputs.files.sheets import ReadOptions
from caretpy.runtime.messages import Argument, Message
from caretpy.runtime.validation import format_quoted_list, validate_choice

UNCALCULATED = "uncalculated formula in cell "
"""The prefix of the text that stands for such a cell. Its reference, such as B2, follows."""

_DECODE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, SyntaxError)


def read_workbook_rows(path: Path, options: ReadOptions) -> Iterator[tuple[int, list[str]]]:
    """Yield the 1-based number and the cells of each row after ``options.skip``."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it skips
        try:
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                worksheet = _select_worksheet(book, path, options.sheet)
                worksheet.reset_dimensions()  # some programs declare too few rows
                uncalculated = _find_uncalculated_cells(worksheet, _requests_recalculation(path))
                for number, row in enumerate(worksheet.values, 1):
                    cells = [_format_cell(value, options.decimal) for value in row] or [""]
                    for column in uncalculated.get(number, ()):
                        letter = openpyxl.utils.get_column_letter(column)
                        cells[column - 1] = f"{UNCALCULATED}{letter}{number}"
                    if number > options.skip:
                        yield number, cells
        except _DECODE_ERRORS as error:
            raise ValueError(f"{path} is damaged, or is not an Excel workbook: {error}") from error


def _format_cell(value: Any, decimal: str | None) -> str:
    """Format a numeric cell with `decimal`, the mark declared for numbers stored as text."""
    if decimal and isinstance(value, float):
        return str(value).replace(".", decimal)
    return "" if value is None else str(value)


def _select_worksheet(book: Any, path: Path, name: str | None) -> Any:
    """Return the worksheet `name`, which may be hidden, or else the first visible one."""
    worksheets = {worksheet.title: worksheet for worksheet in book.worksheets}
    if name:
        return worksheets[validate_choice(name, "sheet", worksheets)]
    visible = [title for title, each in worksheets.items() if each.sheet_state == "visible"]
    if not visible:
        raise ValueError(
            Message(
                t"{path} has no visible worksheet. Unhide one, or name it with {Argument('sheet')}."
            )
        )
    if len(visible) > 1:
        message = Message(
            t"Of {format_quoted_list(visible)} in {path}, the first was read; see "
            t"{Argument('sheet')}."
        )
        warnings.warn(message, stacklevel=1)
    return worksheets[visible[0]]


def _requests_recalculation(path: Path) -> bool:
    """Read ``fullCalcOnLoad`` from the XML: openpyxl reports it as true where it is absent."""
    with zipfile.ZipFile(path) as archive:
        settings = ElementTree.fromstring(archive.read("xl/workbook.xml")).find("{*}calcPr")
    return settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")


def _find_uncalculated_cells(worksheet: Any, has_placeholders: bool) -> dict[int, list[int]]:
    """Return the 1-based columns, by row, of the formulas that have no calculated value.

    Some writers store no value. Others store 0 and request a recalculation: `has_placeholders`.
    Zeros are taken as calculated in a column where another formula has a different value.
    """
    formulas = list(_iterate_formulas(worksheet))
    calculated_columns = {column for _, column, value in formulas if value not in (None, "0")}
    uncalculated: dict[int, list[int]] = {}
    for row, column, value in formulas:
        if value is None or (has_placeholders and column not in calculated_columns):
            uncalculated.setdefault(row, []).append(column)
    return uncalculated


def _iterate_formulas(worksheet: Any) -> Iterator[tuple[int, int, str | None]]:
    """Yield each formula's row, column and stored value. openpyxl gives only one of the two."""
    from openpyxl.utils import coordinate_to_tuple
    from openpyxl.xml.constants import SHEET_MAIN_NS

    row_tag, formula_tag, value_tag = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "f", "v"))
    row = 0
    with worksheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            if element.tag != row_tag:
                continue
            row, column = int(float(element.get("r", row + 1))), 0
            for cell in element if next(element.iter(formula_tag), None) is not None else ():
                reference = cell.get("r")
                column = coordinate_to_tuple(reference)[1] if reference else column + 1
                if cell.find(formula_tag) is not None:
                    value = cell.findtext(value_tag)
                    is_text = cell.get("t") == "str"  # only text can be calculated and empty
                    yield row, column, value if value or is_text else None
            element.clear()
