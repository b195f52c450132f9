"""Correcting a bug of R that appears only when a fitted model predicts."""

from typing import Self

import numpy as np

from caretpy.methods.spec import FitDiagnostics
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray

_ROUNDING_TOLERANCE = 1e-10


class PredictionLogMixin:
    """Lets a fitted model record deviations in the log of its fit. The log is not saved."""

    def attach_log(self, log: FitDiagnostics) -> Self:
        vars(self)["_log"] = log
        return self

    def correct_values(
        self, r_values: FloatArray, correct_values: FloatArray, difference: str, stream: Stream
    ) -> FloatArray:
        """Return `r_values`, with `correct_values` in the rows that differ by more than rounding.

        Under `emulate`, no row is replaced.
        """
        if stream.emulation.reproduces_caret_bugs:
            return r_values
        tolerance = _ROUNDING_TOLERANCE * np.maximum(np.abs(correct_values), 1)
        is_equal = (np.abs(r_values - correct_values) <= tolerance) | np.isnan(correct_values)
        if is_equal.all():
            return r_values
        self.record_deviation(difference)
        is_equal_row = is_equal.all(axis=tuple(range(1, is_equal.ndim)), keepdims=True)
        return np.where(is_equal_row, r_values, correct_values)

    def record_deviation(self, difference: str) -> None:
        if log := vars(self).get("_log"):
            log.record_deviation(difference)
