"""The saved classes and summary functions of this package."""

import numpy as np

from caretpy.metrics.confusion import ConfusionMatrix, ResampledConfusion
from caretpy.metrics.scoring import HeldOut
from caretpy.metrics.summaries import (
    averagedSummary,
    defaultSummary,
    mnLogLoss,
    multiClassSummary,
    prSummary,
    twoClassSummary,
)
from caretpy.rcompat.factors import MISSING
from caretpy.serialization.declarations import add_fields, declare_class, declare_function
from caretpy.serialization.validation import (
    require_array,
    require_arrays,
    require_floats,
    require_indices,
)


def _validate_held_out(held_out: HeldOut) -> None:
    row_count, class_count = len(held_out.obs), held_out.obs.n_classes
    require_array("pred", held_out.pred, held_out.obs.values.dtype, (None, row_count))
    require_floats(
        held_out, prob=(len(held_out.pred), row_count, class_count), weights=(row_count,)
    )
    require_arrays(held_out, np.int64, rows=(row_count,))
    if class_count:
        require_indices("pred", held_out.pred, class_count, start=MISSING)


declare_class(
    "held_out_predictions", HeldOut, "obs pred prob rows weights exact", validate=_validate_held_out
)
declare_class(
    "confusion_matrix",
    ConfusionMatrix,
    "positive table overall byClass mode prints_nan",
    migrations=[add_fields(prints_nan=True)],
)
declare_class(
    "resampled_confusion_matrix",
    ResampledConfusion,
    "table norm B text prints_nan",
    migrations=[add_fields(prints_nan=True)],
)
declare_function("defaultSummary", defaultSummary)
declare_function("twoClassSummary", twoClassSummary)
declare_function("prSummary", prSummary)
declare_function("mnLogLoss", mnLogLoss)
declare_function("multiClassSummary", multiClassSummary)
declare_function("averagedSummary", averagedSummary)
