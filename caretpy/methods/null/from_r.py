"""Conversion of caret's ``nullModel`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.null.methods import NullModel
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> NullModel:
    """Convert ``fit$finalModel`` of the null model."""
    components = NamedComponents.from_object(saved)
    row_count = components.get_integer("n")
    if levels is None:
        return NullModel(components.get_number("value"), row_count)
    proportions = components.get_matrix("pct", 1, len(levels))[0]
    counts = np.rint(proportions * row_count).astype(np.int64)
    return NullModel(levels.labels[counts.argmax()], row_count, levels.labels, counts)
