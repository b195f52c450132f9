"""Calibration: observed event rates by bin of predicted probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.analysis.differences import format_call, join_names
from caretpy.analysis.probabilities import read_cuts, read_probabilities, stack_tables
from caretpy.metrics.counts import divide_or_nan
from caretpy.metrics.versions import reproduces_caret_bugs
from caretpy.rcompat.formats import as_text, format_interval_labels, format_number
from caretpy.rcompat.inference import compute_binomial_interval
from caretpy.rcompat.printing import RPrintMixin, format_html_report
from caretpy.runtime.arrays import BoolArray, FloatArray


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(RPrintMixin):
    """`data` has a row for each model and bin: the `Count` and `Percent` of events in it.

    `Lower` and `Upper` are an exact 95% interval. They and `Percent` are NaN for an empty bin.
    """

    data: pd.DataFrame
    cuts: int | tuple[float, ...]
    class_: Any
    probNames: list[Any]
    formula: str

    def _format_heading(self) -> str:
        cuts = " ".join(map(format_number, np.atleast_1d(self.cuts)))
        return (
            f"Models: {join_names(self.probNames)} \nEvent:  {as_text(self.class_)} \nCuts: {cuts} "
        )

    def __str__(self) -> str:
        return (
            format_call(f"calibration.formula(x = {self.formula}, data = data)")
            + self._format_heading()
        )

    def _repr_html_(self) -> str:
        return format_html_report(self._format_heading(), self.data)


def calibration(
    x: Any, data: Any = None, class_: Any = None, cuts: Any = 11, subset: Any = None
) -> Calibration:
    """Bin each model's probabilities, and count the events in each bin.

    Args:
        x, data: A formula such as ``"obs ~ model1 + model2 | group"`` and its frame; or the
            observed classes and their probabilities, one column for each model.
        class_: The event that the probabilities are for. The default is the first level.
        cuts: The number of equal bins, or their edges.
        subset: The rows to use, as a mask or as indices. Incomplete rows are always left out.

    >>> table = {"obs": ["a", "a", "b", "a"], "model": [0.9, 0.6, 0.2, 0.3]}
    >>> calibration("obs ~ model", table, cuts=2).data["Percent"].tolist()
    [50.0, 100.0]
    """
    inputs, cuts = read_probabilities(x, data, class_, subset), read_cuts(cuts)
    for name, values in inputs.by_model.items():
        if ((values < 0) | (values > 1)).any():
            raise ValueError(f"{name!r} must hold probabilities, but has values outside 0 to 1.")
    edges = np.arange(cuts + 1) / cuts if isinstance(cuts, int) else np.unique([0, *cuts, 1.0])
    parts = [
        (names, _summarize_bins(edges, p, is_event))
        for names, p, is_event in inputs.iterate_groups("calibModelVar")
    ]
    return Calibration(
        stack_tables(parts), cuts, inputs.event, list(inputs.by_model), inputs.formula
    )


def _summarize_bins(edges: FloatArray, prob: FloatArray, is_event: BoolArray) -> dict[str, Any]:
    bins, names = np.searchsorted(edges[1:], prob), format_interval_labels(edges)
    rows, events = (
        np.bincount(indices, minlength=len(names)) for indices in (bins, bins[is_event])
    )
    limits = [
        compute_binomial_interval(event_count, n) if n else (np.nan, np.nan)
        for event_count, n in zip(events.tolist(), rows.tolist(), strict=True)
    ]
    percent = divide_or_nan(events, rows) * 100
    lower, upper = 100 * np.transpose(limits)
    return {
        "bin": pd.Categorical(names, names),
        # caret reports 0 for an empty bin.
        "Percent": np.nan_to_num(percent) if reproduces_caret_bugs() else percent,
        "Lower": lower,
        "Upper": upper,
        "Count": events,
        "midpoint": 0.5 * (edges[1:] + edges[:-1]) * 100,
    }
