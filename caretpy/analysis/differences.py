"""Paired differences between models, with their tests."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.rcompat.formats import as_text, format_numbers, format_p_values
from caretpy.rcompat.inference import adjust_p_values
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_matrix
from caretpy.runtime.validation import validate_integer

_LEGEND = (
    "Upper diagonal: estimates of the difference\nLower diagonal: p-value for H0: difference = 0"
)


def format_call(call: str) -> str:
    """R shows the expression that the user typed. Python cannot know it, so `call` is fixed."""
    return f"\nCall:\n{call}\n\n"


def join_names(names: Iterable[Any]) -> str:
    return ", ".join(map(as_text, names))


@dataclass(frozen=True, eq=False, repr=False)
class DifferencesSummary(RPrintMixin):
    """For each metric, mean differences above the diagonal and adjusted p-values below it.

    `table` holds them as text, as in caret, and `numbers` in full precision.
    """

    adjustment: str
    table: dict[str, pd.DataFrame]
    numbers: dict[str, pd.DataFrame]

    def __str__(self) -> str:
        blocks = []
        for metric, table in self.table.items():
            names = [as_text(model) for model in table]
            columns = zip(names, table.to_numpy().T.tolist(), strict=True)
            blocks.append(f"{metric} \n{format_matrix(columns, names, right=False)}\n")
        call = format_call("summary.diff.resamples(object = diffs)")
        return f"{call}{self._format_heading()}\n\n" + "\n".join(blocks)

    def _format_heading(self) -> str:
        adjusted = self.adjustment != "none"
        return f"p-value adjustment: {self.adjustment} \n" * adjusted + _LEGEND

    def _repr_html_(self) -> str:
        tables = (part for metric, table in self.table.items() for part in (str(metric), table))
        return format_html_report(self._format_heading(), *tables)


@dataclass(frozen=True, eq=False, repr=False)
class Differences(RPrintMixin):
    """By metric, and then by pair such as ``"knn.diff.pls"``: the differences, and their tests.

    The p-values in `statistics` are unadjusted; `summary` adjusts them.
    """

    difs: dict[str, pd.DataFrame]
    confLevel: float
    adjustment: str
    statistics: dict[str, dict[str, Any]]
    models: list[Any]
    metric: list[str]

    def summary(self, digits: int = 4) -> DifferencesSummary:
        """Tabulate the mean differences and the adjusted p-values."""
        digits, size = validate_integer(digits, "digits", 1, 15), len(self.models)
        above = np.triu_indices(size, 1)
        table, numbers = {}, {}
        for metric, tests in self.statistics.items():
            means = [test.estimate for test in tests.values()]
            p = adjust_p_values([test.p_value for test in tests.values()], self.adjustment)
            cells, values = np.full((size, size), "", object), np.full((size, size), np.nan)
            values[above], values.T[above] = means, p
            # R formats the whole matrix, whose empty cells are two characters wide.
            cells[above] = format_numbers([*means, np.nan], digits)[:-1]
            cells.T[above] = format_p_values(p, digits)
            table[metric] = pd.DataFrame(cells, self.models, self.models)
            numbers[metric] = pd.DataFrame(values, self.models, self.models)
        return DifferencesSummary(self.adjustment, table, numbers)

    def __str__(self) -> str:
        return format_call("diff.resamples(x = resamps)") + (
            f"Models: {join_names(self.models)} \n"
            f"Metrics: {join_names(self.metric)} \n"
            f"Number of differences: {self.difs[self.metric[0]].shape[1]} \n"
            f"p-value adjustment: {self.adjustment} "
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
