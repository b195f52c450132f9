"""The `Model` records of the PLS algorithms and pcr, with their grids and predictions.

The fit with the most components contains every smaller candidate of the grid.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.pls.fitted import Mvr
from caretpy.methods.pls.fitting import fit_mvr
from caretpy.methods.probabilities import softmax
from caretpy.methods.spec import (
    BOTH_TASKS,
    AllAtOnce,
    Candidate,
    FitContext,
    Model,
    OrderBy,
    Parameter,
    SubmodelGrouping,
)
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_bool


def _build_grid(
    method: str, x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    p = len(x.names)
    if search == "grid":
        return [{"ncomp": i + 1} for i in range(min(max(p - 1, 1), length))]
    max_ncomp = p if method in ("pls", "kernelpls") else max(p - 1, 1)
    drawn = stream.sample_int(max_ncomp, p if method == "pls" else length, replace=True)
    return [{"ncomp": i + 1} for i in dict.fromkeys(drawn.tolist())]


def _check_arguments(training: FitContext) -> None:
    validate_bool(training.options["scale"], "scale")


def _predict_candidates(
    fitted: Mvr, x: Predictors, candidates: Sequence[Candidate], stream: Stream
) -> NDArray[Any]:
    return fitted.predict_stages(
        x, np.array([candidate["ncomp"] for candidate in candidates], np.int64)
    )


_predict = AllAtOnce(_predict_candidates, exact=False)


def _predict_probabilities(
    fitted: Mvr, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    return softmax(fitted.predict_responses(x, candidate["ncomp"]))


def _compute_importance(fitted: Mvr) -> pd.DataFrame:
    """Average the components' absolute coefficients, weighted by explained sum of squares."""
    assert fitted.explained_sums_of_squares is not None
    weights = fitted.explained_sums_of_squares / fitted.explained_sums_of_squares.sum(
        axis=1, keepdims=True
    )
    scores = np.abs(fitted.projection) @ (np.abs(fitted.Yloadings) * weights).T
    if fitted.levels and len(fitted.levels) > 2:
        return pd.DataFrame(scores, list(fitted.xNames), list(fitted.levels.labels))
    return pd.DataFrame({"Overall": scores[:, 0]}, list(fitted.xNames))


def build_model(method: str, algorithm: str) -> Model:
    is_supervised = algorithm != "svdpc"
    return Model(
        method=method,
        label="Partial Least Squares" if is_supervised else "Principal Component Analysis",
        reversed_classes="swaps_predict",
        library="pls",
        tasks=BOTH_TASKS if is_supervised else ["regression"],
        parameters=[Parameter("ncomp", int, "#Components", low=1)],
        grid=partial(_build_grid, method),
        fit=partial(fit_mvr, algorithm),
        predict=_predict,
        prob=_predict_probabilities if is_supervised else None,
        loop=SubmodelGrouping("ncomp"),
        sort=OrderBy(["ncomp"]),
        arguments={"scale": False},
        check=_check_arguments,
        varImp=_compute_importance if is_supervised else None,
        factors="expanded",
    )


MODELS = [
    build_model("pls", "oscorespls"),
    build_model("kernelpls", "kernelpls"),
    build_model("widekernelpls", "widekernelpls"),
    build_model("simpls", "simpls"),
    build_model("pcr", "svdpc"),
]
