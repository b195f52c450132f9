"""The levels of a factor that R saved, which can include ``NA``."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.objects import RObject
from caretpy.runtime.arrays import IntArray

NA_LABEL = "<NA>"
"""The label of the ``NA`` level, as R prints it. A pandas category cannot be missing."""


@dataclass(frozen=True)
class LevelsWithNA(Levels):
    """Levels made by R's ``addNA``: a missing value has the code of the level `NA_LABEL`."""

    @property
    def texts(self) -> list[str]:
        """The labels as R writes them in column names, such as ``groupNA``."""
        return ["NA" if label == NA_LABEL else label for label in self.labels]

    def encode(self, values: Any) -> tuple[IntArray, list[Any]]:
        codes, unseen_labels = super().encode(values)
        return np.where(codes == MISSING, self.labels.index(NA_LABEL), codes), unseen_labels


def read_levels(labels: Iterable[Any], ordered: bool = False) -> Levels:
    """Return the levels with R's `labels`, in which None is ``NA``."""
    labels = tuple(labels)
    if not all(isinstance(label, str | None) for label in labels):
        raise ValueError("The levels of a saved factor are not strings.")
    if None not in labels:
        return Levels(labels, ordered)
    return LevelsWithNA(tuple(NA_LABEL if label is None else label for label in labels), ordered)


def read_column_levels(frame: RObject) -> dict[str, Levels]:
    """Return the levels of each factor in R's data frame `frame`, by column name."""
    return {
        name: read_levels(column.get_attribute("levels"), column.inherits("ordered"))
        for name, column in zip(frame.get_attribute("names"), frame.values, strict=False)
        if frame.type == "list" and column.inherits("factor")
    }
