"""The `Model` record of rf, and its grid."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from caretpy.inputs.grids import make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.forest.fitted import Forest
from caretpy.methods.forest.fitting import check_forest, fit_forest
from caretpy.methods.forest.importance import compute_importance
from caretpy.methods.forest.settings import ARGUMENTS
from caretpy.methods.spec import Candidate, Model, OrderBy, Parameter
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_float

_GEOMETRIC_GRID_MIN_COLUMNS = 500


@dataclass(frozen=True)
class _RoundedParameter(Parameter):
    """An integer parameter that the model rounds, so that a grid may contain ``sqrt(p)``."""

    def checked(self, value: Any) -> Any:
        number = validate_float(value, self.name, self.low, self.high)
        return int(number) if number.is_integer() else number


def get_default_mtry(x: Predictors, y: Outcome) -> int:
    return math.isqrt(len(x.names)) if y.levels else max(len(x.names) // 3, 1)


def build_mtry_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    """Return caret's ``var_seq``, or random values of `mtry`."""
    p = len(x.names)
    if search == "random":
        values = stream.sample_int(p, length, replace=True) + 1
    elif length == 1:
        values = np.array([get_default_mtry(x, y)])
    elif p < _GEOMETRIC_GRID_MIN_COLUMNS or p <= length:
        values = make_even_sequence(2, p, min(length, p)).astype(int)
    else:
        values = np.array(
            [int(2.0**power) for power in make_even_sequence(1, math.log2(p), length)]
        )
    return [{"mtry": mtry} for mtry in dict.fromkeys(values.tolist())]


def _predict(fitted: Forest, x: Predictors, candidate: Candidate, stream: Stream) -> np.ndarray:
    return (
        fitted.predict_classes(x, stream)
        if fitted.levels
        else fitted.average_tree_predictions(x)[:, 0]
    )


def _predict_probabilities(
    fitted: Forest, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    fitted.predict_classes(x, stream)  # R also predicts the classes, which consumes draws
    return fitted.average_tree_predictions(x)


RF = Model(
    method="rf",
    label="Random Forest",
    library="randomForest",
    parameters=[_RoundedParameter("mtry", int, "#Randomly Selected Predictors", low=1)],
    grid=build_mtry_grid,
    fit=fit_forest,
    predict=_predict,
    prob=_predict_probabilities,
    sort=OrderBy(["mtry"]),
    arguments=ARGUMENTS,
    check=check_forest,
    oob=Forest.compute_oob_scores,
    varImp=compute_importance,
    predictors=Forest.get_used_predictors,
    factors="kept",
    is_rank_based=True,
)
MODELS = [RF]
