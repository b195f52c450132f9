"""The printout of a naive Bayes model, in the format of the naivebayes package."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from caretpy.rcompat.density import Density
from caretpy.rcompat.formats import as_text, format_number, format_numbers
from caretpy.rcompat.printing import CONSOLE_WIDTH, format_matrix, format_series

type Table = pd.DataFrame | dict[Any, Density]

MAX_PRINTED_TABLES = 5
_SEPARATOR = "-" * CONSOLE_WIDTH
_CALL = "naive_bayes.default(x = x, y = y, laplace = param$laplace, usekernel = "


def format_model(
    prior: pd.Series,
    laplace: float,
    usekernel: bool,
    tables: Mapping[Any, Table],
    factors: Collection[Any],
    n_tables: int,
) -> str:
    """Return the printout, given the first `MAX_PRINTED_TABLES` of `n_tables` tables."""
    blocks = [
        ("\n" if j else "") + f"{_SEPARATOR} \n:: {heading}\n{_SEPARATOR} \n{body}\n"
        for j, (name, table) in enumerate(tables.items())
        for heading, body in _format_table_sections(as_text(name), table, name in factors)
    ]
    sections = [
        f"\n{' Naive Bayes '.center(CONSOLE_WIDTH, '=')}\n\nCall:\n{_CALL}"
        + ("TRUE, \n    adjust = param$adjust)" if usekernel else "FALSE)"),
        f"Laplace smoothing: {format_number(laplace)}",
        f"A priori probabilities: \n\n{format_series(prior)}",
        f"Tables: \n\n{''.join(blocks)}\n{_SEPARATOR}\n",
    ]
    if (omitted_count := n_tables - len(tables)) > 0:
        sections[-1] += (
            f"\n# ... and {omitted_count} more table{'s' * (omitted_count > 1)}\n\n{_SEPARATOR}\n"
        )
    return f"\n\n{_SEPARATOR} \n \n".join(sections)


def _format_table_sections(name: str, table: Table, is_factor: bool) -> list[tuple[str, str]]:
    """Return the heading and the body of each part of a predictor's table."""
    if isinstance(table, dict):
        return [
            (f"{name}::{as_text(label)} (KDE)", str(density)) for label, density in table.items()
        ]
    distribution = (
        "Gaussian" if not is_factor else "Bernoulli" if len(table) == 2 else "Categorical"
    )
    cells = format_numbers(table.to_numpy().ravel())
    columns = [(as_text(label), cells[k :: table.shape[1]]) for k, label in enumerate(table)]
    indent = " " * max(len(name) - max(len(as_text(row)) for row in table.index), 2)
    rows = [indent + as_text(row) for row in table.index]
    lines = format_matrix(columns, rows, corner=name).split("\n")
    margin = " " * max(map(len, rows))
    step = len(rows) + 1
    blocks = ["\n".join([margin, *lines[i : i + step]]) for i in range(0, len(lines), step)]
    return [(f"{name} ({distribution}) ", "\n".join(blocks))]
