"""Validation and tracking of duplicated training rows, as in an outer bootstrap."""

from typing import Any

import numpy as np

from caretpy.methods.enclosing import take_source_rows
from caretpy.methods.spec import FitContext, FitDiagnostics
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.session import get_current_stream
from caretpy.runtime.arrays import IntArray
from caretpy.runtime.messages import Message
from caretpy.tuning.control import TrainControl
from caretpy.tuning.dataset import Dataset
from caretpy.tuning.out_of_bag import validate_out_of_bag
from caretpy.tuning.splitting import OUT_OF_BAG_COPIES
from caretpy.tuning.validation import TrainArguments, ValidatedArguments, validate_arguments


def validate_inner_call(
    data: Dataset, call: TrainArguments, log: FitDiagnostics
) -> ValidatedArguments:
    """Validate `call` early, raising what `train` would raise on the first outer resample."""
    validated = validate_arguments(data, call, log)
    training = FitContext(data.x, data.y, data.weights, np.arange(len(data.y)), validated.options)
    validate_out_of_bag(validated.pipeline, training, validated.control, get_current_stream())
    return validated


def require_inner_holdout(inner: Any, outer: TrainControl, source_rows: IntArray | None) -> None:
    """Reject an inner "oob" before any fit, if an `outer` training set repeats rows."""
    if getattr(inner, "method", None) != "oob" or current_emulation.get().reproduces_caret_bugs:
        return
    for name, rows in (outer.index or {}).items():
        if take_source_rows(source_rows, rows) is not None:
            raise ValueError(Message(t"The outer resample {name!r} {OUT_OF_BAG_COPIES}"))
