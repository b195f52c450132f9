"""Performance metrics: functions of arrays, exposed under caret's names."""

from caretpy.metrics.confusion import confusionMatrix
from caretpy.metrics.errors import MAE, R2, RMSE, postResample
from caretpy.metrics.rates import (
    MCC,
    F_meas,
    negPredValue,
    posPredValue,
    precision,
    recall,
    sensitivity,
    specificity,
)
from caretpy.metrics.summaries import (
    averagedSummary,
    defaultSummary,
    mnLogLoss,
    multiClassSummary,
    prSummary,
    twoClassSummary,
)

__all__ = [
    "MAE",
    "MCC",
    "R2",
    "RMSE",
    "F_meas",
    "averagedSummary",
    "confusionMatrix",
    "defaultSummary",
    "mnLogLoss",
    "multiClassSummary",
    "negPredValue",
    "posPredValue",
    "postResample",
    "prSummary",
    "precision",
    "recall",
    "sensitivity",
    "specificity",
    "twoClassSummary",
]
