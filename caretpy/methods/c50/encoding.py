"""Predictors as C50 reads them from the text that R writes: single precision, and factor codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from caretpy.inputs.tables import Predictors
from caretpy.methods.c50.kernels.layout import NOT_APPLICABLE, WORD_BITS, Array, Table
from caretpy.methods.c50.kernels.tables import fill_cells, round_columns
from caretpy.numerics.ranking import make_column_batches
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.formats import as_text, format_numbers
from caretpy.runtime.arrays import FloatArray, IntArray

MAX_MAGNITUDE = 1e38
MAX_LEVEL_COUNT = 10_000  # grouping levels needs memory for each pair
_RESERVED_CODES = {"?": np.nan, "N/A": NOT_APPLICABLE}
_TEXT_DIGITS = 15
_SAMPLED_VALUE_COUNT = 64


@dataclass(frozen=True, eq=False)
class Encoding:
    """The predictors and the classes, as they are declared to C50.

    Attributes:
        declared_levels: For each factor, the indices of its levels in C50's order. `MISSING` is a
            level that no row has.
    """

    names: tuple[Any, ...]
    factors: dict[int, Levels]
    classes: Levels
    declared_levels: dict[int, tuple[int, ...]]

    @cached_property
    def feature_texts(self) -> list[str]:
        return [as_text(name) for name in self.names]

    @cached_property
    def class_texts(self) -> list[str]:
        return self.classes.texts

    @cached_property
    def code_texts(self) -> dict[int, list[str]]:
        """For each factor, the label of each code."""
        labels = {j: [*levels.texts, "NA"] for j, levels in self.factors.items()}
        return {
            j: [*_RESERVED_CODES, *(labels[j][level] for level in levels)]
            for j, levels in self.declared_levels.items()
        }

    @cached_property
    def max_codes(self) -> IntArray:
        """The largest code of each factor; 0 for a numeric feature."""
        codes = np.zeros(len(self.names), np.int64)
        codes[list(self.code_texts)] = [len(texts) - 1 for texts in self.code_texts.values()]
        return codes

    @property
    def code_count(self) -> int:
        return int(self.max_codes.max(initial=NOT_APPLICABLE)) + 1

    @cached_property
    def is_ordered(self) -> Array:
        """Whether each feature is an ordered factor with more than two levels."""
        is_ordered = np.zeros(len(self.names), bool)
        is_ordered[[j for j, levels in self.factors.items() if levels.ordered]] = True
        return is_ordered & (self.max_codes > 3)

    @cached_property
    def _codes_by_level(self) -> dict[int, Array]:
        tables = {}
        for j, levels in self.declared_levels.items():
            tables[j] = np.full(len(self.factors[j]) + 1, np.nan, np.float32)
            for code, level in enumerate(levels, len(_RESERVED_CODES)):
                tables[j][level] = _RESERVED_CODES.get(self.code_texts[j][code].strip(), code)
            tables[j][MISSING] = np.nan
        return tables

    def encode(self, x: FloatArray) -> Array:
        """Return a row for each feature, padded with NaN. An undeclared level is missing."""
        values = _round_through_text(x)
        for j, codes in self._codes_by_level.items():
            values[j, : len(x)] = codes[np.where(np.isnan(x[:, j]), MISSING, x[:, j]).astype(int)]
        return values


def allocate_values(feature_count: int, row_count: int) -> Array:
    return np.full((feature_count, -(-row_count // WORD_BITS) * WORD_BITS), np.nan, np.float32)


def _round_through_text(x: FloatArray) -> Array:
    """Round to single precision. R's 15 digits decide only a value halfway between two results."""
    values, is_halfway = allocate_values(x.shape[1], len(x)), np.empty(x.shape[::-1], bool)
    round_columns(x, MAX_MAGNITUDE, values, is_halfway)
    for j in np.flatnonzero(is_halfway.any(axis=1)):
        # A column has one number of decimals, which its smallest magnitudes decide.
        column, rows = (
            np.clip(x[:, j], -MAX_MAGNITUDE, MAX_MAGNITUDE),
            np.flatnonzero(is_halfway[j]),
        )
        magnitudes = np.unique(np.abs(column))[:_SAMPLED_VALUE_COUNT]
        texts = format_numbers([*column[rows], *magnitudes], _TEXT_DIGITS, scipen=1000)
        values[j, rows] = [float(text) for text in texts[: len(rows)]]
    return values


def build_encoding(x: Predictors, classes: Levels) -> Encoding:
    """Declare the levels as R does: those of a text column in row order, with NA among them."""
    declared_levels = {
        j: tuple(
            dict.fromkeys(np.nan_to_num(x.values[:, j], nan=MISSING).astype(int).tolist())
            if levels.from_text
            else range(len(levels))
        )
        for j, levels in x.factors.items()
    }
    return Encoding(x.names, x.factors, classes, declared_levels)


def build_table(encoding: Encoding, values: Array, classes: IntArray, rows: IntArray) -> Table:
    """Sort the `rows` of the encoded `values` into cells."""
    is_factor = encoding.max_codes > 0
    has_not_applicable = np.zeros(len(values), np.int64)
    has_not_applicable[is_factor] = (values[is_factor] == NOT_APPLICABLE).any(axis=1)
    has_missing = np.isnan(values[:, : len(classes)]).any(axis=1).astype(np.int64)
    if len(rows) < len(classes):
        values, all_values = allocate_values(len(values), len(rows)), values
        values[:, : len(rows)], classes = all_values[:, rows], classes[rows]
    shape, class_count = (len(values), len(rows)), len(encoding.classes)
    cells, cell_classes = np.empty(shape, np.int32), np.empty(shape, np.int32)
    cell_values, cell_counts = np.empty(shape, np.float32), np.zeros(len(values), np.int64)
    cells[is_factor] = (
        np.fmax(values[is_factor, : len(rows)], 0).astype(int) * class_count + classes
    )
    table = Table(
        values, classes.astype(np.int64), cells, cell_values, cell_classes, cell_counts,
        encoding.max_codes, encoding.is_ordered.astype(np.int64), has_not_applicable, has_missing,
        len(rows), values.shape[1], class_count, encoding.code_count,
    )  # fmt: skip
    numeric_features = np.flatnonzero(~is_factor)
    for batch in make_column_batches(len(rows), len(numeric_features)):
        features = numeric_features[batch]
        columns = values[features, : len(rows)] + np.float32(0)  # -0 becomes 0
        bits = np.where(np.isnan(columns), np.int32(2**31 - 1), columns.view(np.int32))
        keys = (bits ^ (bits >> 31 & 2**31 - 1)).astype(np.int64) << 32 | classes  # in value order
        fill_cells(table, features, keys, np.argsort(keys, axis=1))
    return table
