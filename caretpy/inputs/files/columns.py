"""Converting a `Sheet`'s columns to numbers, booleans or labels, and reporting ambiguous ones."""

import re
import warnings
from contextlib import suppress
from itertools import compress
from typing import Any, NoReturn
from unicodedata import category, normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from caretpy.inputs.files.sheets import Sheet, is_text, match_pattern, to_bool_array
from caretpy.rcompat.decimals import parse_numbers
from caretpy.rcompat.factors import Levels, sort_levels
from caretpy.runtime.arrays import BoolArray, FloatArray
from caretpy.runtime.messages import Argument, Message, PythonHint
from caretpy.runtime.validation import format_quoted_list

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# Missing among numbers, but ordinary labels among labels.
_NOT_A_NUMBER = ("NaN", "nan", "-nan", "NAN", "N/A", "n/a", "#N/A")
# A number with thousands separators, or a limit, a currency, a percent sign, or a unit.
_FORMATTED_NUMBER = (
    r"""^[-+−–<>≤≥~='"(\p{Sc}\s]*(\d[\d.,'’_\p{Zs}]*|[.,]\d+)([eEdD][-+−]?\d+)?[-%)*"\p{Sc}]*$"""
    r"|^[-+−]?\d+([.,]\d+\p{Zs}*|\p{Zs}+)[\pL°%]\S{0,6}$|^[A-Z]{3} -?\d[\d.,]*$"
)
_DATE = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.](\d\d?|\pL{3})[-/.]\d{2,4}|\d\d?:\d\d)([ T:].*)?$"
_SPREADSHEET_ERROR = r"^#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)$"
_BOOLEANS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "FALSE": 0.0, "False": 0.0, "false": 0.0}
_IDENTIFIER_COUNT_THRESHOLD = 10  # with no more distinct values, a column is not taken for IDs
_EXCLUDE = PythonHint("exclude column", "drop")
_ROW_LABELS = PythonHint("row labels", "the row labels")


def infer_column(sheet: Sheet, name: str, label_hint: str) -> Any:
    """Return a column as its inferred type. `label_hint` tells the user how to request labels."""
    column = sheet[name]
    if pa.types.is_dictionary(column.type):
        return read_labels(sheet, name)
    is_textual = is_text(column) or pa.types.is_temporal(column.type)
    cells = _read_nullable_text(sheet, name) if is_textual else column
    if (booleans := _parse_booleans(cells)) is not None:
        return pd.array(booleans, "boolean")
    if not is_textual:
        return read_numbers(sheet, name)
    if (values := _parse_numeric_cells(sheet, cells)) is not None:
        _warn_of_leading_zeros(sheet, name, cells, label_hint)
        return _require_finite(sheet, name, values)
    _validate_labels(sheet, name, cells, f"{label_hint} if these are classes")
    return read_labels(sheet, name)


def read_numbers(sheet: Sheet, name: str) -> FloatArray:
    """Return a column that must hold numbers, with NaN where one is missing."""
    column = sheet[name]
    if any(is_type(column.type) for is_type in (pa.types.is_floating, pa.types.is_integer)):
        values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return _require_finite(sheet, name, values)
    cells = _read_nullable_text(sheet, name)
    for values in (_parse_numeric_cells(sheet, cells), _parse_booleans(cells)):
        if values is not None:
            return _require_finite(sheet, name, values)
    return _reject_non_numeric(sheet, name, cells)


def read_labels(sheet: Sheet, name: str) -> pd.Categorical:
    """Return a column as labels, spelled as in the file. Parquet's levels keep their order."""
    column = sheet[name]
    if pa.types.is_dictionary(column.type):
        return column.to_pandas().array.remove_unused_categories()
    cells = _read_nullable_text(sheet, name)
    if _parse_numeric_cells(sheet, cells) is not None:  # as in R, 1.0 and 1 are one class
        cells = pc.replace_substring_regex(cells, r"(\d)[.,]0+$", r"\1")
    distinct = cells.drop_null().unique()
    numeric_values, names = _parse_numeric_cells(sheet, distinct), distinct.to_pylist()
    keys = pd.Index(map(_normalize_label, names) if numeric_values is None else numeric_values)
    if (is_similar := keys.duplicated(keep=False)).any():
        _warn_of_column(
            sheet,
            name,
            f"{format_quoted_list(compress(names, is_similar))} look alike, but are kept apart.",
        )
    levels = (
        sort_levels(names)
        if numeric_values is None
        else [names[i] for i in np.argsort(numeric_values)]
    )
    return pd.Categorical(cells.to_pandas(), levels)


def _normalize_label(label: str) -> str:
    """Remove case, spaces, invisible characters, and punctuation that is not part of a number."""
    visible = "".join(filter(str.isprintable, normalize("NFKC", label))).replace(" ", "").casefold()
    within_numbers = {
        match.start() for match in re.finditer(r"(?<=\d).(?=\d)|^[-.](?=\d)", visible)
    }
    characters = (c for i, c in enumerate(visible) if category(c)[0] != "P" or i in within_numbers)
    return "".join(characters) or visible


def read_known_labels(sheet: Sheet, name: str, levels: Levels) -> pd.Categorical:
    """Return a column coded by a model's `levels`, which may be numbers or booleans."""
    cells = _read_nullable_text(sheet, name, exempt_texts=levels.texts).dictionary_encode()
    code_by_text = {text: code for code, text in enumerate(levels.texts)}
    code_by_key = {_build_level_key(text): code for text, code in code_by_text.items()}
    texts = cells.dictionary.to_pylist()
    codes = [code_by_text.get(text, code_by_key.get(_build_level_key(text))) for text in texts]
    if None in codes:
        sheet.reject_cell(
            name,
            pc.index(cells.indices, codes.index(None)).as_py(),
            f"the model was not trained on the level {texts[codes.index(None)]!r}. It knows "
            f"{format_quoted_list(levels.texts)}. Recode or drop such rows.",
        )
    return levels.decode(np.array([*codes, -1])[cells.indices.fill_null(-1).to_numpy()])


def read_strings(sheet: Sheet, name: str) -> list[str]:
    """Return a column exactly as it is written, as an ID must be."""
    return _cast_to_text(sheet, name).fill_null("").to_pylist()


def _build_level_key(text: str) -> Any:
    """Return a key that equates ``4.0`` with ``4``, and ``True`` with ``TRUE``.

    Composed and decomposed accents match too, but ``007`` differs from ``7``.
    """
    if text in _BOOLEANS:
        return "truth", _BOOLEANS[text]
    integer_part, point, decimals = text.partition(".")
    return integer_part if point and not decimals.strip("0") else normalize("NFC", text)


def _cast_to_text(sheet: Sheet, name: str) -> pa.Array:
    column = sheet[name]
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException:
        sheet.reject_cell(
            name, 0, Message(t"values of the type {column.type} cannot be used. {_EXCLUDE} it.")
        )


def _read_nullable_text(sheet: Sheet, name: str, exempt_texts: Any = ()) -> pa.Array:
    """Return a column as text, with null where a value is missing."""
    na_markers = {"", *sheet.na_strings} | (set() if is_text(sheet[name]) else {"nan"})
    return _replace_with_null(_cast_to_text(sheet, name), na_markers.difference(exempt_texts))


def _replace_with_null(cells: pa.Array, na_markers: Any) -> pa.Array:
    missing = pc.is_in(cells, pa.array(na_markers, cells.type))
    return pc.if_else(missing, None, cells) if missing.true_count else cells


def _parse_booleans(cells: pa.Array) -> FloatArray | None:
    if cells.type == pa.bool_():
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if not is_text(cells) or next((c.as_py() for c in cells if c.is_valid), None) not in _BOOLEANS:
        return None
    indices = pc.index_in(cells, pa.array(_BOOLEANS.keys(), cells.type))
    if indices.null_count > cells.null_count:
        return None
    return pa.array(_BOOLEANS.values()).take(indices).to_numpy(zero_copy_only=False)


def _parse_numeric_cells(sheet: Sheet, cells: pa.Array) -> FloatArray | None:
    """Return the numbers, or None unless all `cells` are numbers or missing."""
    cells = _normalize_numeric_text(sheet, cells)
    if sheet.is_delimited:
        values = parse_numbers(cells)
        return values if np.isnan(values).sum() == cells.null_count else None
    with suppress(pa.ArrowInvalid):  # correct rounding restores the double that the file stores
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _normalize_numeric_text(sheet: Sheet, cells: pa.Array) -> pa.Array:
    """Convert to decimal points. Beside decimal commas a point is ambiguous, so it is invalid."""
    if sheet.decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
    return _replace_with_null(pc.replace_substring(cells, "−", "-"), _NOT_A_NUMBER)


def _require_finite(sheet: Sheet, name: str, values: FloatArray) -> FloatArray:
    if (infinite := np.isinf(values)).any():
        sheet.reject_cell(
            name, int(infinite.argmax()), "the value is infinite. Replace it, or empty it."
        )
    return values


def _validate_labels(sheet: Sheet, name: str, cells: pa.Array, remedy: str) -> None:
    """Reject text that is mostly numbers, dates or unique values, or has a spreadsheet error."""
    present = _replace_with_null(cells, _NOT_A_NUMBER).drop_null()
    distinct = present.unique()

    def is_majority_match(pattern: str) -> bool:
        return any(
            match_pattern(part, pattern).mean() >= 0.5 for part in (present, distinct) if len(part)
        )

    def find_first(found: BoolArray) -> tuple[int, str]:
        return int(found.argmax()), repr(cells[found.argmax()].as_py())

    if is_majority_match(_DATE):
        row, value = find_first(match_pattern(cells, _DATE))
        problem = Message(
            t"{value} is a date or a time. Turn it into a number, {_EXCLUDE} the column"
        )
        sheet.reject_cell(name, row, Message(t"{problem}, or give {remedy}."))
    if is_majority_match(_FORMATTED_NUMBER):
        _reject_non_numeric(sheet, name, cells, f" Give {remedy}.")
    if match_pattern(distinct, _SPREADSHEET_ERROR).any():
        row, value = find_first(match_pattern(cells, _SPREADSHEET_ERROR))
        problem = Message(
            t"{value} is a spreadsheet error. Correct it, list it in {Argument('na_strings')}"
        )
        sheet.reject_cell(name, row, Message(t"{problem}, or give {remedy}."))
    if len(distinct) > max(_IDENTIFIER_COUNT_THRESHOLD, 0.9 * len(present)):
        row, value = find_first(to_bool_array(cells.is_valid()))
        problem = Message(
            t"nearly every row has its own text, such as {value}. Give it as {_ROW_LABELS}, "
            t"{_EXCLUDE} it"
        )
        sheet.reject_cell(name, row, Message(t"{problem}, or give {remedy}."))
    if (numeric := match_pattern(_normalize_numeric_text(sheet, cells), _NUMBER)).any():
        row, value = find_first(numeric)
        location = f"{sheet.unit} {sheet.lines[row]}"
        _warn_of_column(
            sheet, name, f"it is mostly text, so {value} on {location} is read as a class too."
        )


def _reject_non_numeric(sheet: Sheet, name: str, cells: pa.Array, remedy: str = "") -> NoReturn:
    standard = _normalize_numeric_text(sheet, cells)
    row = int((to_bool_array(standard.is_valid()) & ~match_pattern(standard, _NUMBER)).argmax())
    value, other_decimal = cells[row].as_py(), "," if sheet.decimal == "." else "."
    advice: str
    if match_pattern(pa.array([value.replace(other_decimal, ".")]), _NUMBER)[0]:
        mark = "comma" if other_decimal == "," else "point"
        advice = Message(
            t"If that is a decimal {mark}, give {Argument('decimal', other_decimal)} or else "
            t"remove it."
        )
    elif match_pattern(pa.array([value]), _FORMATTED_NUMBER)[0]:
        advice = (
            f"Write it as in -1234{sheet.decimal}5, with no unit, limit or thousands separator."
        )
    else:
        advice = Message(
            t"Correct it, or list it in {Argument('na_strings')} if it marks a missing value."
        )
    sheet.reject_cell(name, row, Message(t"{value!r} is not a number. {advice}{remedy}"))


def _warn_of_leading_zeros(sheet: Sheet, name: str, cells: pa.Array, label_hint: str) -> None:
    padded = cells.filter(pc.starts_with(cells, "0"))
    padded = padded.filter(pc.and_(pc.ascii_is_decimal(padded), pc.not_equal(padded, "0")))
    if len(padded):
        advice = Message(
            t"If they are codes, give {label_hint}, give the column as {_ROW_LABELS}, or "
            t"{_EXCLUDE} it."
        )
        _warn_of_column(
            sheet,
            name,
            Message(t"values such as {padded[0].as_py()!r} are read as numbers. {advice}"),
        )


def _warn_of_column(sheet: Sheet, name: str, message: str) -> None:
    warnings.warn(Message(t"{sheet.path}, column {name!r}: {message}"), stacklevel=1)
