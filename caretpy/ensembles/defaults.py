"""caretEnsemble's default metric and resamples."""

from dataclasses import replace

from caretpy.inputs.tables import Outcome
from caretpy.methods.spec import FitDiagnostics
from caretpy.metrics.summaries import defaultSummary, twoClassSummary
from caretpy.rcompat.stream import Stream
from caretpy.tuning.control import TrainControl, trainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.splitting import assign_splits

_FOLD_COUNT = 5


def get_default_metric(y: Outcome) -> str:
    return {0: "RMSE", 2: "ROC"}.get(y.n_classes, "Accuracy")


def draw_default_control(data: Dataset, stream: Stream, log: FitDiagnostics) -> TrainControl:
    """Return cross-validation with an `index`, in which the copies of a row share a fold."""
    control = trainControl(
        "cv",
        _FOLD_COUNT,
        savePredictions="final",
        classProbs=data.y.levels is not None,
        summaryFunction=twoClassSummary if data.y.n_classes == 2 else defaultSummary,
        returnData=False,
    )
    return replace(assign_splits(control, data.y, stream, data.source_rows, log), indexOut=None)
