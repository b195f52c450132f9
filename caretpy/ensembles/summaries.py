"""The summaries of a list of models and of a stack."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from caretpy.metrics.resampled import select_matching_rows
from caretpy.rcompat.formats import format_column, pad_to_common_width
from caretpy.rcompat.printing import RPrintMixin, format_matrix, format_series
from caretpy.tuning.result import Train


@dataclass(frozen=True, eq=False, repr=False)
class EnsembleSummary(RPrintMixin):
    """The members' names, and each model's resampled score with its standard deviation.

    A stack's summary also has its `metric`, and `imp`, its `varImp` rounded to four decimals.
    """

    models: str
    results: pd.DataFrame
    imp: pd.Series | None = None
    metric: str | None = None

    def __str__(self) -> str:
        parts = [format_member_names([self.models])]
        if self.imp is not None:
            parts.append(f"Model Importance:\n{format_series(self.imp)}")
        return "\n\n".join([*parts, f"Model accuracy:\n{_format_data_table(self.results)}"])


def format_member_names(names: Iterable[str]) -> str:
    return f"The following models were ensembled: {', '.join(names)}  "


def tabulate_scores(fits: Iterable[tuple[str, Train]], metric: str | None) -> pd.DataFrame:
    """Return each chosen candidate's `metric`, or the fit's own metric if it lacks that one."""
    rows = []
    for model_name, fit in fits:
        name = metric if metric in fit.results else fit.metric
        best = select_matching_rows(fit.results, fit.bestTune)
        scores = (
            best[c].iloc[0] if c in best and len(best) else np.nan for c in (name, f"{name}SD")
        )
        rows.append((model_name, name, *scores))
    return pd.DataFrame(rows, columns=["model_name", "metric", "value", "sd"])


def _format_data_table(table: pd.DataFrame) -> str:
    """The layout of R's data.table: a line of column types, and numbered rows."""
    columns = [
        (str(name), ["<num>" if values.dtype.kind == "f" else "<char>", *_format_cells(values)])
        for name, values in table.items()
    ]
    labels = pad_to_common_width(["", *(f"{i + 1}:" for i in range(len(table)))], right=True)
    return format_matrix(columns, labels)


def _format_cells(values: pd.Series) -> list[str]:
    return [cell.strip() for cell in format_column(values)]
