"""CSV files that a spreadsheet can open safely: numbers keep every digit, and text stays text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.formats import as_text

_FORMULA = re.compile(r"\s*[-=+@]|\t")
_SIGNED_NUMBER = re.compile(r"[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?")  # labels such as -1 and +


def format_csv(table: pd.DataFrame) -> str:
    """Return `table` without its index. Text that would run as a formula gets a leading ``'``."""
    columns = [
        column if column.dtype.kind in "fiu" else column.astype(object).map(_escape_cell, "ignore")
        for _, column in table.items()
    ]
    header = [_escape_cell(name) for name in table.columns]
    return pd.concat(columns, axis=1).to_csv(index=False, header=header, lineterminator="\n")


def _escape_cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return repr(float(value))
    # A lone carriage return would be written unquoted, and end the row.
    text = re.sub(r"\r\n?", "\n", as_text(value))
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def get_tables_directory(page: Path) -> Path:
    return page.parent / f"{page.stem}_tables"
