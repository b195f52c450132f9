"""Conversion of kknn's ``train.kknn`` objects, which store the training rows."""

from typing import Any

import numpy as np

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.kknn.fitted import ERROR_NAMES, Kknn
from caretpy.methods.kknn.search import Space
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, to_float_array


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Kknn:
    """Convert ``fit$finalModel`` of kknn. It predicts with scaled rows, as it does in R."""
    components = NamedComponents.from_object(saved)
    *columns, outcome = components["data"].values
    if len(columns) != len(names):
        raise ValueError(f"The saved kknn model has {len(columns)} columns, not {len(names)}.")
    if levels is not None and outcome.get_attribute("levels") != levels.texts:
        raise ValueError("The saved kknn model's classes are not those of the outcome.")
    values = np.column_stack(
        [_read_column(column, factors.get(j)) for j, column in enumerate(columns)]
    )
    outcomes = _read_column(outcome, levels)
    is_complete = np.isfinite(values).all(axis=1) & np.isfinite(outcomes)
    x, outcomes = Predictors(values[is_complete], names, factors), outcomes[is_complete]
    y = Outcome(outcomes.astype(np.int64) if levels else outcomes, levels)
    chosen = NamedComponents.from_object(components["best.parameters"])
    k_names = components["MISCLASS"].attributes["dimnames"].values[0].values
    return Kknn(
        space=Space.from_training(x, y, scale=True),
        names=names,
        factors=factors,
        distance=components.get_number("distance"),
        kernel=chosen.get_string("kernel"),
        ykernel=0,
        k=chosen.get_integer("k"),
        ks=np.array([int(float(name)) for name in k_names], np.int64),
        errors=np.column_stack([components.get_numbers(name) for name in ERROR_NAMES]),
    )


def _read_column(column: RObject, levels: Levels | None) -> Any:
    """Return numbers, or the 0-based codes in `levels` of a factor or of text."""
    if levels is None:
        return to_float_array(column)
    texts = column.values
    if column.inherits("factor"):
        labels = column.get_attribute("levels")
        texts = [None if code is None else labels[code - 1] for code in column.values]
    codes = {text: code for code, text in enumerate(levels.texts)}
    return np.array([codes.get(text, np.nan) for text in texts], np.float64)
