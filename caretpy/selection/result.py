"""The base class of all feature selection results."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.schema import Schema
from caretpy.inputs.tables import Predictors
from caretpy.methods.enclosing import report_differences
from caretpy.methods.spec import Candidate
from caretpy.metrics.result_interface import ResampledResult
from caretpy.rcompat.factors import sort_levels
from caretpy.rcompat.formats import as_text, format_numbers, round_to_digits
from caretpy.rcompat.printing import RPrintMixin, format_html_report, format_matrix
from caretpy.rcompat.session import activate_stream, get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.runtime.validation import validate_choice, validate_integer
from caretpy.selection.control import SelectionControl
from caretpy.selection.fitting import BuiltInPredict, call_pred
from caretpy.tuning.dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Selection(ResampledResult, RPrintMixin):
    """The predictors selected on all rows, and the resampled performance of the procedure.

    Attributes:
        method: The function that created it, such as "rfe".
        optVariables, fit: The selected predictors, and the model fitted to them.
        results: The mean and SD of each score over the outer resamples.
        resample, resampledCM, pred: Scores, confusion counts and predictions by resample.
        control: The outer resampling, with the `index`, `indexOut` and `seeds` that were used.
        seed, end: The ``seed=`` of the call, if any, and the generator's state after it.
        differences: Where this result deliberately differs from caret's.
        given: Holds "index" if the user supplied the outer resamples.
    """

    method: str
    optVariables: list[Any]
    fit: Any
    results: pd.DataFrame
    resample: pd.DataFrame | None
    resampledCM: pd.DataFrame | None
    pred: pd.DataFrame | None
    metric: str
    maximize: bool
    perfNames: list[str]
    control: SelectionControl
    data: Dataset
    dots: dict[str, Any]
    seed: int | None = None
    end: Stream | None = None
    differences: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    times: dict[str, float] = field(default_factory=dict)

    @property
    def bestTune(self) -> Candidate:
        return {"Variables": len(self.optVariables)}

    @property
    def selected_candidate(self) -> Candidate:
        return self.bestTune

    @property
    def selected_predictors(self) -> list[Any]:
        return list(self.optVariables)

    @property
    def recorded_stream(self) -> Stream | None:
        return self.end

    @property
    def levels(self) -> list[Any] | None:
        return self.obsLevels

    @property
    def obsLevels(self) -> list[Any] | None:
        return None if self.data.y.levels is None else list(self.data.y.levels.labels)

    def predict(self, newdata: Any = None, type: str | None = None) -> pd.Series | pd.DataFrame:
        """Predict `newdata`, or the training rows. Without a formula, only `optVariables` are read.

        As in R, a model with class probabilities returns a frame: ``pred``, and a column for each
        class. ``type="raw"`` and ``type="prob"`` return only that part.
        """
        pred, levels = self.control.functions["pred"], self.data.y.levels
        if validate_choice(type, "type", (None, "raw", "prob")) == "prob" and isinstance(
            pred, BuiltInPredict
        ):
            pred = BuiltInPredict(always_try_probabilities=True)
        x, index = self._read_selected_columns(newdata)
        with activate_stream(self._get_stream()):
            return call_pred(pred, self.fit, x, levels).to_pandas(levels, index, type)

    def _read_selected_columns(self, newdata: Any) -> tuple[Predictors, pd.Index]:
        data = self.data
        columns = get_column_indices(self.optVariables, data.x)
        if newdata is None:
            if not len(data.y):
                raise ValueError("A selection read from R has no training rows. Pass `newdata`.")
            return data.x.select(columns), data.index
        if data.design is not None or isinstance(newdata, np.ndarray | list):
            x, index = data.schema.read(newdata)
            return x.select(columns), index
        return self.schema.read(newdata)

    @property
    def schema(self) -> Schema:
        """What `predict` reads from a frame: the formula, or else the selected columns."""
        data = self.data
        if data.design is not None:
            return data.schema
        columns = get_column_indices(self.optVariables, data.x)
        template = data.x.take(columns[:0]).select(columns)
        return Schema(template.names, template.factors, data.y.levels)

    def _get_stream(self) -> Stream:
        return self.end.copy() if self.end and self.seed is not None else get_current_stream()

    def _build_report_sections(self, top: int) -> tuple[str, pd.DataFrame, str]:
        """Return the text above the table of results, the table, and the text below it."""
        raise NotImplementedError

    def _format_heading(self, title: str, caption: str) -> str:
        return f"\n{title}\n\nOuter resampling method: {self._describe_outer()} \n\n{caption}:\n"

    def _describe_outer(self) -> str:
        return self.control.description()

    def _format_notes(self) -> str:
        return "".join(f"\nNote: {note}" for note in self.differences)

    def to_text(self, top: int = 5, digits: int = 4) -> str:
        """Return the printout, with the options of R's ``print``."""
        heading, table, conclusion = self._build_report_sections(
            validate_integer(top, "top", low=1)
        )
        digits = validate_integer(digits, "digits", 1, 15)
        columns = [
            (as_text(name), self._format_cells(values, digits)) for name, values in table.items()
        ]
        matrix = format_matrix(columns, [""] * len(table))
        return f"{heading}\n{matrix}\n\n{conclusion}{self._format_notes()}"

    def _format_cells(self, column: pd.Series, digits: int) -> list[str]:
        if column.name == "Selected":
            return column.tolist()
        is_averaged = column.name in self.perfNames and self.control.method != "LOOCV"
        return format_numbers(column, digits, undefined="NaN" if is_averaged else "NA")

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        heading, table, conclusion = self._build_report_sections(5)
        return format_html_report(heading, table, conclusion + self._format_notes())


def get_column_indices(names: list[Any], x: Predictors) -> np.ndarray:
    index_by_name = {name: j for j, name in enumerate(x.names)}
    return np.array([index_by_name[name] for name in names], np.int64)


def count_selections(subsets: Iterable[list[Any]]) -> dict[Any, int]:
    """Count each predictor's selections, sorted by descending count and then by name."""
    counts = Counter(name for names in subsets for name in names)
    return {
        name: counts[name] for name in sorted(sort_levels(counts), key=lambda name: -counts[name])
    }


def format_selection_rates(counts: dict[Any, int], top: int, resample_count: int) -> str:
    """List the first `top` predictors, each with the percentage of resamples that selected it."""
    return ", ".join(
        f"{as_text(name)} ({as_text(round_to_digits(count / resample_count * 100, 1))}%)"
        for name, count in list(counts.items())[:top]
    )


def attach_timings_and_rng_state[Result: Selection](
    result: Result, user_control: SelectionControl, seed: int | None, start_time: float
) -> Result:
    """Record the timings, the final generator state, and whether `user_control` had an index."""
    report_differences(result.differences)
    given = ["index"] if user_control.index or user_control.indexOut else []
    times = {"everything": time.perf_counter() - start_time, **result.times}
    if row_count := result.control.timingSamps:
        start_time, data = time.perf_counter(), result.data
        x = data.x.take(np.arange(len(data.x))[:row_count]).select(
            get_column_indices(result.optVariables, data.x)
        )
        call_pred(result.control.functions["pred"], result.fit, x, data.y.levels)
        times["prediction"] = time.perf_counter() - start_time
    return replace(result, times=times, given=given, seed=seed, end=get_current_stream().copy())
