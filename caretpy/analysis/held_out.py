"""The held-out predictions that a result has kept."""

from typing import Any

import pandas as pd

from caretpy.metrics.resampled import select_best_rows
from caretpy.metrics.result_interface import ResampledResult


def is_result(x: Any) -> bool:
    """Return whether `x` comes from `train`, `nestedTrain` or a feature selection."""
    return isinstance(x, ResampledResult)


def get_held_out_predictions(result: ResampledResult) -> pd.DataFrame:
    """Return the saved predictions of the chosen candidate, or of all outer resamples."""
    if result.pred is None:
        raise ValueError(
            'This result kept no held-out predictions. Use trainControl(savePredictions="final"), '
            "or give predictions together with the observed outcome."
        )
    return select_best_rows(result.pred, result).reset_index(drop=True)
