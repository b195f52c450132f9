"""The `Schema` of a fitted model, which encodes new data as the training data were."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from caretpy.inputs import frames
from caretpy.inputs.tables import Predictors
from caretpy.rcompat.factors import Levels

if TYPE_CHECKING:
    from caretpy.inputs.formula import Design


@dataclass(frozen=True, eq=False)
class Schema:
    """The training columns, levels and design, used to encode new data identically."""

    names: tuple[Any, ...]
    factors: dict[int, Levels] = field(default_factory=dict)
    levels: Levels | None = None
    design: Design | None = None

    def read(self, newdata: Any) -> tuple[Predictors, pd.Index]:
        """Return the predictors in `newdata`, and its index."""
        if isinstance(newdata, Predictors):
            return newdata, pd.RangeIndex(len(newdata))
        if isinstance(newdata, pd.Series) and self._is_one_row(newdata):
            newdata = newdata.to_frame().T
        if self.design is None:
            frame = frames.select_named_columns(newdata, self.names)
            return frames.read_new_predictors(frame, self.names, self.factors), frame.index
        frame = frames.as_frame(newdata, "newdata")
        return self.design.build_predictors(frame), frame.index

    def _is_one_row(self, values: pd.Series) -> bool:
        """Distinguish ``frame.iloc[0]``, which is indexed by column names, from a column."""
        columns = self.names if self.design is None else self.design.variables
        return values.name not in columns and any(
            isinstance(name, str) and name in values.index for name in columns
        )
