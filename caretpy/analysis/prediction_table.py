"""The predictions of any fit, model or transform, as one table."""

from inspect import signature
from typing import Any

import pandas as pd

from caretpy.methods.fitted_model import FittedModel


def build_prediction_table(model: Any, newdata: pd.DataFrame, probabilities: bool) -> pd.DataFrame:
    """Return a row for each row of `newdata`: ``pred``, or the columns that `model` produces.

    With `probabilities`, a column for each class follows. `model` is a `FittedModel`; a result
    whose ``predict`` takes ``type="raw"`` and ``type="prob"``, as `Train`'s does; or a transform.
    """
    if isinstance(model, FittedModel):
        parts = [model.predict_point(newdata)]
        if probabilities:
            parts.append(_complete_distribution(model, model.predict_distribution(newdata)))
    elif "type" in signature(model.predict).parameters:
        parts = [model.predict(newdata, type=type) for type in ("raw", "prob")[: 1 + probabilities]]
    elif probabilities:
        raise ValueError(f"A {type(model).__name__} has no class probabilities.")
    else:
        parts = [model.predict(newdata)]
    if isinstance(parts[0], pd.Series):
        parts[0] = parts[0].rename("pred")
    return pd.concat(parts, axis=1).reindex(newdata.index)  # some models omit incomplete rows


def _complete_distribution(model: FittedModel, values: pd.Series | pd.DataFrame) -> pd.DataFrame:
    """Expand the second class's probability to both. Without two labels, they are 0 and 1."""
    if isinstance(values, pd.DataFrame):
        return values
    levels = model.schema.levels
    labels = levels.labels if levels and len(levels) == 2 else (0, 1)
    return pd.concat([1 - values, values], axis=1, keys=list(labels))
