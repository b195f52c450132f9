"""caret's ``nullModel``: predicts the most frequent class or the mean, ignoring the predictors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.spec import Candidate, FitContext, Model
from caretpy.rcompat import sums
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False, repr=False)
class NullModel(RPrintMixin):
    """The `value` that is always predicted, from `n` rows with these `counts` of the `levels`."""

    value: Any
    n: int
    levels: tuple[Any, ...] | None = None
    counts: IntArray | None = None

    @property
    def pct(self) -> pd.Series | None:
        """The proportion of training rows in each class."""
        return None if self.counts is None else pd.Series(self.counts / self.n, self.levels)

    def __str__(self) -> str:
        task = "Regression" if self.levels is None else "Classification"
        return (
            f"Null {task} Model\n\nCall:\nnullModel.default(y = y)\n\n"
            f"Predicted Value: {as_text(self.value, digits=7)} "
        )


def _fit_null(training: FitContext, candidate: Candidate, stream: Stream) -> NullModel:
    y = training.y
    if y.levels is None:
        return NullModel(sums.compute_mean(y.values), len(y))
    counts = y.count_class_rows()
    return NullModel(y.levels.labels[counts.argmax()], len(y), y.levels.labels, counts)


def _predict_outcome(
    fitted: NullModel, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    return np.full(len(x), fitted.value if fitted.counts is None else fitted.counts.argmax())


def _predict_probabilities(
    fitted: NullModel, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    assert fitted.counts is not None
    return np.tile(fitted.counts / fitted.n, (len(x), 1))


MODELS = [
    Model(
        method="null",
        label="Non-Informative Model",
        library="caret",
        fit=_fit_null,
        predict=_predict_outcome,
        prob=_predict_probabilities,
        factors="kept",
        is_rank_based=True,
        takes_missing=True,
    )
]
