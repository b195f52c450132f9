"""The schema and the rows in the C core's text formats.

The core only receives aliases: ``y`` for the outcome, ``x3`` for column 3, and ``x3v0`` for that
column's first declared level. No name or label can therefore be read as syntax.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.rcompat.factors import Levels
from caretpy.runtime.arrays import FloatArray

MAX_MAGNITUDE = 1e18
"""The core squares values in single precision, which overflows above 1.8e19."""

_MAX_FLOAT32 = float(np.finfo(np.float32).max)
UNUSED_LEVEL = -1
"""The code of a level that is declared, but that no row has."""


@dataclass(frozen=True, eq=False)
class Encoding:
    """How the columns are declared to the core.

    Attributes:
        column_count: The number of predictors.
        level_codes: For each factor column, the codes of its declared levels, in order.
        ordered_columns: The ordered factors.
        ignored_columns: The columns that the core must not read.
    """

    column_count: int
    level_codes: dict[int, tuple[int, ...]]
    ordered_columns: tuple[int, ...] = ()
    ignored_columns: tuple[int, ...] = ()

    @cached_property
    def level_aliases(self) -> dict[int, list[str]]:
        return {
            column: [f"x{column}v{index}" for index in range(len(codes))]
            for column, codes in self.level_codes.items()
        }

    def format_schema(self, has_weights: bool = False) -> bytes:
        lines = ["y.", "y: continuous."]
        lines += [f"x{j}: {self._format_type(j)}." for j in range(self.column_count)]
        lines += ["case weight: continuous."] * has_weights
        return "\n".join([*lines, ""]).encode()

    def _format_type(self, column: int) -> str:
        if column in self.ignored_columns:
            return "ignore"
        if column not in self.level_codes:
            return "continuous"
        return "[ordered]" * (column in self.ordered_columns) + ",".join(self.level_aliases[column])

    def format_rows(
        self, x: FloatArray, y: FloatArray | None = None, weights: FloatArray | None = None
    ) -> bytes:
        """Return a line for each row, with R's 15 digits. An undeclared level is missing."""
        columns = [np.full(len(x), np.nan) if y is None else y, x]
        table = np.column_stack(columns if weights is None else [*columns, weights])
        np.clip(table, -_MAX_FLOAT32, _MAX_FLOAT32, out=table)  # the core rejects infinity
        formats = ["%.15g"] * table.shape[1]
        for column, codes in self.level_codes.items():
            alias_by_code = dict(zip(codes, self.level_aliases[column], strict=True))
            formats[column + 1] = "%s"
            table = table.astype(object, copy=False)
            table[:, column + 1] = [alias_by_code.get(code, "?") for code in x[:, column].tolist()]
        template = ",".join(formats) + "\n"
        return (
            "".join([template % tuple(row.tolist()) for row in table]).replace("nan", "?").encode()
        )


def build_encoding(x: Predictors) -> Encoding:
    """Declare the levels as R does. Their number scales the distance between two levels."""
    level_codes = {j: _list_level_codes(x.values[:, j], levels) for j, levels in x.factors.items()}
    ordered_columns = tuple(j for j, levels in x.factors.items() if levels.ordered)
    return Encoding(len(x.names), level_codes, ordered_columns)


def _list_level_codes(column: FloatArray, levels: Levels) -> tuple[int, ...]:
    codes = list(range(len(levels)))
    if levels.from_text:  # R declares the distinct values in row order, NA included
        codes = list(dict.fromkeys(np.nan_to_num(column, nan=UNUSED_LEVEL).astype(int).tolist()))
    return (*codes, *[UNUSED_LEVEL] * (2 - len(codes)))  # the core needs two levels
