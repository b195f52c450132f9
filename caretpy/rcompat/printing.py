"""R's layout of matrices, data frames and named vectors on a console 80 columns wide."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd

from caretpy.rcompat.formats import as_text, format_column, format_numbers, pad_to_common_width

CONSOLE_WIDTH = 80


def format_matrix(
    columns: Iterable[tuple[str, Sequence[str]]],
    row_names: Sequence[str],
    *,
    right: bool = True,
    gap: int = 1,
    corner: str = "",
) -> str:
    """Lay out (heading, cells) columns, in several blocks if they do not fit side by side."""
    margin = pad_to_common_width([corner, *row_names], right=False)
    blocks: list[list[str]] = []
    for heading, cells in columns:
        column = [" " * gap + cell for cell in pad_to_common_width([heading, *cells], right)]
        if not blocks or len(blocks[-1][0]) + len(column[0]) >= CONSOLE_WIDTH:
            blocks.append(margin)
        blocks[-1] = [line + cell for line, cell in zip(blocks[-1], column, strict=True)]
    return "\n".join(line for block in blocks for line in block)


def format_frame(frame: pd.DataFrame, digits: int = 7, row_names: bool = True, gap: int = 1) -> str:
    """R's printout of a data frame, or of a numeric matrix: each column formatted by itself."""
    columns = [
        (as_text(name), [cell.strip() for cell in format_column(values, digits)])
        for name, values in frame.items()
    ]
    labels = [as_text(name) if row_names else "" for name in frame.index]
    return format_matrix(columns, labels, gap=gap)


def format_vector(cells: Mapping[Any, str], gap: int = 1) -> str:
    """R's printout of a named vector whose values are already formatted."""
    names, values = [as_text(name) for name in cells], list(cells.values())
    width = max(map(len, names + values))
    per_line = max(CONSOLE_WIDTH // (width + gap), 1)
    return "\n".join(
        "".join(text.rjust(width) + " " * gap for text in texts[start : start + per_line])
        for start in range(0, len(names), per_line)
        for texts in (names, values)
    )


def format_series(values: pd.Series) -> str:
    """R's printout of a named numeric vector."""
    return format_vector(dict(zip(map(as_text, values.index), format_numbers(values), strict=True)))


def format_text_report(*parts: str | pd.DataFrame) -> str:
    """Format paragraphs and tables as plain text, for a result that has no printout in caret."""
    return "\n\n".join(
        part
        if isinstance(part, str)
        else format_frame(part, 4, not isinstance(part.index, pd.RangeIndex))
        for part in parts
    )


def format_html_report(*parts: str | pd.DataFrame) -> str:
    """Format plain-text paragraphs and tables as HTML, for display in a notebook."""
    return "\n".join(
        f"<p>{escape(part.strip())}</p>".replace("\n", "<br>")
        if isinstance(part, str)
        else part.to_html(index=not isinstance(part.index, pd.RangeIndex), border=0)
        for part in parts
    )


class RPrintMixin:
    """A result whose ``repr`` is R's printout, so that typing its name shows it, as in R.

    A subclass defines ``__str__``. If it is a dataclass, it must pass ``repr=False``.
    """

    def __repr__(self) -> str:
        return str(self)
