"""Conversion of caTools' ``LogitBoost`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.logitboost.fitted import LogitBoost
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
) -> LogitBoost:
    """Convert ``fit$finalModel``. R numbers its features and classes from 1."""
    assert levels is not None
    parts = NamedComponents.from_object(saved)
    columns = parts.get_matrix("Stump", *parts["Stump"].get_attribute("dim")).T
    features, thresholds, signs = (columns[offset::3].copy() for offset in range(3))
    classes = parts.get_numbers("lablist").astype(np.int64) - 1
    return LogitBoost(
        features.astype(np.int64) - 1,
        thresholds,
        signs.astype(np.int64),
        names,
        levels,
        classes,
        abstains_on_ties=True,
    )
