"""The result of `prcomp`, and its summary."""

from dataclasses import dataclass
from typing import Any, Literal, Never

import numpy as np
import pandas as pd

from caretpy.methods.charts import Chart
from caretpy.methods.fitted_model import FittedModel
from caretpy.rcompat.formats import format_numbers, round_to_digits
from caretpy.rcompat.printing import CONSOLE_WIDTH, RPrintMixin, format_frame
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_integer

_DEFAULT_PLOTTED_COUNT = 10


@dataclass(frozen=True, eq=False, repr=False)
class PrcompSummary(RPrintMixin):
    """`importance` has a column for each component, of which `component_count` were retained."""

    importance: pd.DataFrame
    component_count: int

    def __str__(self) -> str:
        count, total = self.component_count, self.importance.shape[1]
        subset = f"first k={count} (out of {total}) " * (count < total)
        return (
            f"Importance of {subset}components:\n{format_frame(self.importance.iloc[:, :count], 4)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Prcomp(FittedModel):
    """Principal components. `rotation`, `center`, `scale` and `x` show the arrays as R does.

    Attributes:
        sdev: The standard deviations of all components, retained or not.
        axes: The loadings, by (column, component).
        offsets, divisors: What was subtracted from each column, and what it was divided by.
        scores: The training rows' components, unless ``retx=False``.
    """

    names: tuple[Any, ...]
    sdev: FloatArray
    axes: FloatArray
    offsets: FloatArray | None
    divisors: FloatArray | None
    scores: FloatArray | None

    @property
    def rotation(self) -> pd.DataFrame:
        return pd.DataFrame(self.axes, list(self.names), self._retained_names, copy=True)

    @property
    def center(self) -> pd.Series | Literal[False]:
        return self.offsets is not None and pd.Series(self.offsets, list(self.names), copy=True)

    @property
    def scale(self) -> pd.Series | Literal[False]:
        return self.divisors is not None and pd.Series(self.divisors, list(self.names), copy=True)

    @property
    def x(self) -> pd.DataFrame | None:
        return None if self.scores is None else self.predict()

    @property
    def _retained_names(self) -> list[str]:
        return _make_component_names(self.axes.shape[1])

    def predict(self, newdata: Any = None) -> pd.DataFrame:
        """Return the components of `newdata`, or of the training rows."""
        if newdata is None and self.scores is not None:
            return self.training_rows.to_frame(self.scores, self._retained_names)
        x, rows = self.read_newdata(newdata)
        values = x.values if self.offsets is None else x.values - self.offsets
        values = values if self.divisors is None else values / self.divisors
        return rows.to_frame(values @ self.axes, self._retained_names)

    def predict_training_rows(self) -> Never:
        raise TypeError("prcomp has no outcome. The rows' scores are `x`, or `predict(model)`.")

    compute_training_residuals = predict_training_rows

    def summary(self) -> PrcompSummary:
        proportions = self.sdev**2 / compute_sum(self.sdev**2)
        rows = {
            "Standard deviation": self.sdev.tolist(),
            "Proportion of Variance": [round_to_digits(p, 5) for p in proportions],
            "Cumulative Proportion": [round_to_digits(p, 5) for p in np.cumsum(proportions)],
        }
        table = pd.DataFrame(rows, _make_component_names(len(self.sdev))).T
        return PrcompSummary(table, self.axes.shape[1])

    def build_chart(self, npcs: int | None = None, type: str = "barplot") -> Chart:
        """Plot the variances of the first `npcs` components, as a "barplot" or as "lines"."""
        count = _DEFAULT_PLOTTED_COUNT if npcs is None else validate_integer(npcs, "npcs", 1)
        variances = self.sdev[:count] ** 2
        table = pd.DataFrame({"Component": np.arange(len(variances)) + 1, "Variances": variances})
        has_bars = match_choice(type, "type", ("barplot", "lines")) == "barplot"
        return Chart(table, "Component", "Variances", "bars" if has_bars else "lines and points")

    def __str__(self) -> str:
        return (
            f"Standard deviations (1, .., p={len(self.sdev)}):\n{_format_unnamed(self.sdev)}\n\n"
            f"Rotation (n x k) = ({len(self.axes)} x {self.axes.shape[1]}):\n"
            f"{format_frame(self.rotation)}"
        )


def _make_component_names(count: int) -> list[str]:
    return [f"PC{j + 1}" for j in range(count)]


def _format_unnamed(values: FloatArray) -> str:
    """Return R's printout of a vector without names."""
    cells, margin = format_numbers(values), len(f"[{len(values)}]")
    width = max(map(len, cells)) + 1
    step = (CONSOLE_WIDTH - margin) // width
    return "\n".join(
        f"[{start + 1}]".rjust(margin)
        + "".join(c.rjust(width) for c in cells[start : start + step])
        for start in range(0, len(cells), step)
    )
