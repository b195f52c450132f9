"""How kernlab and e1071 read a formula: with no intercept, and with factors left unscaled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.frames import read_outcome
from caretpy.methods.direct import DirectData, read_direct_data
from caretpy.methods.svm.scaling import read_scaled_flags
from caretpy.runtime.arrays import BoolArray

NO_INTERCEPT = " - 1"


def read_kernel_data(x: Any, y: Any, data: Any, formula: str | None, **options: Any) -> DirectData:
    """Read the training data. Without an intercept, the first factor has a dummy for each level."""
    x, formula = (each + NO_INTERCEPT if isinstance(each, str) else each for each in (x, formula))
    factors: Any = "expanded" if isinstance(x, str) or formula is not None else "kept"
    return read_direct_data(x, y, data, formula=formula, factors=factors, **options)


def select_scaled_columns(training: DirectData, scaled: Any, name: str) -> BoolArray:
    """Return a flag for each column. With a formula, the argument `name` has one for each term."""
    if (design := training.inputs.design) is None:
        return read_scaled_flags(scaled, len(training.x.names), name)
    is_factor_term = np.array(design.is_factor_term, bool)
    flags = read_scaled_flags(scaled, len(is_factor_term), name, "term")
    return (flags & ~is_factor_term)[design.term_indices]


def convert_outcome_to_classes(training: DirectData, svm_type: str) -> DirectData:
    """Make classes of a numeric outcome, for a call whose `type` is a classification."""
    if training.y.levels is not None:
        return training
    values = training.y.values
    if (values % 1 != 0).any():
        raise ValueError(
            f"`type`={svm_type!r} needs classes or integers, but the outcome has "
            f"{values[values % 1 != 0][0]}."
        )
    y = read_outcome(pd.Series(values.astype(np.int64), dtype="category"), "y", True)
    schema = replace(training.inputs.schema, levels=y.levels)
    return replace(training, outcome=y, inputs=replace(training.inputs, schema=schema))
