"""HTML in which any plain string is escaped, and tables with numbers rounded for reading."""

import math
from collections.abc import Iterable
from html import escape
from numbers import Real
from typing import Any

import pandas as pd

from caretpy.rcompat.formats import as_text

_MISSING_CELL = "–"


class Html(str):
    """Markup, as opposed to text."""


def join_html(parts: Iterable[Any], separator: str = "") -> Html:
    """Concatenate `parts`, escaping those that are not `Html`."""
    return Html(separator.join(p if isinstance(p, Html) else escape(as_text(p)) for p in parts))


def render_tag(name: str, *children: Any, **attributes: str) -> Html:
    """Return an element. ``class_`` stands for ``class``."""
    settings = "".join(f' {k.rstrip("_")}="{escape(v)}"' for k, v in attributes.items() if v)
    return Html(
        f"<{name}{settings}>" + ("" if name == "img" else f"{join_html(children)}</{name}>")
    )


def render_table(names: list[Any], columns: list[Iterable[Any]], label_count: int = 1) -> Html:
    """Render `columns` of cells. The first `label_count` are text; the others align right."""

    def render_row(cell_tag: str, cells: Iterable[Any]) -> Html:
        marked = (
            render_tag(cell_tag, c, class_="text" * (j < label_count)) for j, c in enumerate(cells)
        )
        return render_tag("tr", *marked)

    body = join_html((render_row("td", cells) for cells in zip(*columns, strict=True)), "\n")
    return render_tag(
        "div",
        render_tag(
            "table", render_tag("thead", render_row("th", names)), render_tag("tbody", body)
        ),
        class_="wide",
    )


def choose_decimal_count(values: Iterable[Any]) -> int:
    """Return the number of decimals for `values`: 3, or as the largest magnitude requires."""
    largest = max((abs(v) for v in values if pd.notna(v) and math.isfinite(v)), default=0)
    if largest == 0 or 0.01 <= largest < 10:
        return 3
    return max(0, 3 - math.floor(math.log10(largest)) - (largest < 1))


def format_fixed(values: Iterable[Any], decimal_count: int | None = None) -> list[str]:
    numbers = list(values)
    decimal_count = choose_decimal_count(numbers) if decimal_count is None else decimal_count
    format_spec = f"z.{decimal_count}f" if decimal_count <= 8 else ".2e"
    return [
        _MISSING_CELL if pd.isna(v) else format(v, format_spec).replace("-", "−") for v in numbers
    ]


def format_mean_and_sd(
    means: Iterable[Any], deviations: Iterable[Any], decimal_count: int | None = None
) -> list[Html]:
    """Return cells such as "0.512 ± 0.013"."""
    means, deviations = list(means), list(deviations)
    decimal_count = choose_decimal_count(means) if decimal_count is None else decimal_count
    return [
        join_html(
            [mean]
            if deviation == _MISSING_CELL
            else [mean, render_tag("span", f" ± {deviation}", class_="quiet")]
        )
        for mean, deviation in zip(
            format_fixed(means, decimal_count), format_fixed(deviations, decimal_count), strict=True
        )
    ]


def format_p_values(values: Iterable[float]) -> list[str]:
    return [_MISSING_CELL if pd.isna(p) else "< 0.001" if p < 0.001 else f"{p:.3f}" for p in values]


def format_percents(fractions: Iterable[float]) -> list[str]:
    return [f"{fraction:.0%}" for fraction in fractions]


def format_significant(values: Iterable[Any]) -> list[str]:
    """Format values that share no scale, such as parameters, to four significant digits."""
    return [
        _MISSING_CELL
        if v is None or v is pd.NA or (isinstance(v, Real) and v != v)
        else as_text(v, 4) or _MISSING_CELL
        for v in values
    ]
