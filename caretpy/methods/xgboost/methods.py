"""The records of xgbTree, xgbLinear and xgbDART."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from caretpy.inputs.tables import Predictors
from caretpy.methods.spec import Candidate, FormerGrid, Model, OrderBy, Parameter, SubmodelGrouping
from caretpy.methods.xgboost.arguments import (
    DART_ARGUMENTS,
    LINEAR_ARGUMENTS,
    MAX_INTEGER,
    TREE_ARGUMENTS,
    validate_call,
)
from caretpy.methods.xgboost.fitted import XgbBooster
from caretpy.methods.xgboost.fitting import Fitted, fit_dart, fit_linear, fit_tree
from caretpy.methods.xgboost.grids import (
    PENALTY_DEFAULTS,
    build_dart_grid,
    build_linear_grid,
    build_tree_grid,
)
from caretpy.rcompat.emulation import current_emulation
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray

COEFFICIENT_MAGNITUDES = "These are the magnitudes of the coefficients; caret keeps their signs."


def _predict_outcome(
    fitted: Fitted, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    response = fitted.predict_response(x, candidate["nrounds"])
    if not fitted.class_count:
        return response[:, 0]
    if fitted.class_count > 2:
        codes = response.argmax(axis=1)
    else:
        is_log_odds = fitted.objective == "binary:logitraw"
        threshold = 0 if is_log_odds and not stream.emulation.reproduces_caret_bugs else 0.5
        codes = (response[:, 0] < threshold).astype(np.int64)
    return np.where(np.isnan(response).any(axis=1), MISSING, codes)


def _predict_probabilities(
    fitted: Fitted, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    response = fitted.predict_response(x, candidate["nrounds"])
    if fitted.objective == "binary:logitraw":
        response = expit(response)
    return response if fitted.class_count > 2 else np.hstack([response, 1 - response])


def _compute_importance(fitted: XgbBooster) -> pd.DataFrame:
    """Return each feature's share of the gain, or the magnitude of its linear coefficients."""
    table = fitted.importance()
    scores, differences = table.iloc[:, 1], []
    if fitted.booster == "gblinear" and (
        fitted.class_count > 2 or not current_emulation.get().reproduces_caret_bugs
    ):
        differences = [COEFFICIENT_MAGNITUDES] if (scores < 0).any() else []
        scores = scores.abs()
    totals: dict[Any, float] = {}
    for name, score in zip(table["Feature"], scores, strict=True):
        totals[name] = totals.get(name, 0.0) + score
    totals |= {name: 0.0 for name in fitted.feature_names if name not in totals}
    importance = pd.Series(totals).to_frame("Overall")
    importance.attrs["differences"] = tuple(differences)
    return importance


def _list_predictors(fitted: XgbBooster) -> list[Any]:
    used_names = set(fitted.importance()["Feature"])
    return [name for name in fitted.feature_names if name in used_names]


_PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("nrounds", int, "# Boosting Iterations", low=1, high=MAX_INTEGER),
        Parameter("max_depth", int, "Max Tree Depth", low=0, high=MAX_INTEGER),
        Parameter("eta", float, "Shrinkage", low=0),
        Parameter("gamma", float, "Minimum Loss Reduction", low=0),
        Parameter("colsample_bytree", float, "Subsample Ratio of Columns", low=0, high=1),
        Parameter("min_child_weight", float, "Minimum Sum of Instance Weight", low=0),
        Parameter("subsample", float, "Subsample Percentage", low=0, high=1),
        Parameter("rate_drop", float, "Fraction of Trees Dropped", low=0, high=1),
        Parameter("skip_drop", float, "Prob. of Skipping Drop-out", low=0, high=1),
        Parameter("lambda", float, "L2 Regularization", low=0),
        Parameter("alpha", float, "L1 Regularization", low=0),
    )
}


def _select_parameters(names: str) -> list[Parameter]:
    return [_PARAMETERS[name] for name in names.split()]


_TREE_ORDER = ("gamma", "colsample_bytree", "min_child_weight")
_DART_ORDER = (
    "max_depth", "eta", "rate_drop", "skip_drop", "min_child_weight", "subsample",
    "colsample_bytree", "gamma", "lambda", "alpha",
)  # fmt: skip

_XGB_TREE = Model(
    method="xgbTree",
    label="eXtreme Gradient Boosting",
    reversed_classes="ignored",
    library="xgboost",
    parameters=_select_parameters(
        "nrounds max_depth eta gamma colsample_bytree min_child_weight subsample lambda alpha"
    ),
    defaults=PENALTY_DEFAULTS,
    former_grids=[
        FormerGrid("6.0-58", {"gamma": 0, "colsample_bytree": 1, "min_child_weight": 1}),
        FormerGrid("6.0-71", {"subsample": 1}),
    ],
    grid=build_tree_grid,
    fit=fit_tree,
    predict=_predict_outcome,
    prob=_predict_probabilities,
    loop=SubmodelGrouping(
        "nrounds", by=("eta", "max_depth", *_TREE_ORDER, "subsample", "lambda", "alpha")
    ),
    lists_submodels_in_grid_order=True,
    sort=OrderBy(["nrounds", "max_depth", "eta", *_TREE_ORDER, "lambda", "alpha"]),
    arguments=TREE_ARGUMENTS,
    check=partial(validate_call, boosters=["gbtree"]),
    varImp=_compute_importance,
    predictors=_list_predictors,
    takes_weights=True,
    takes_missing=True,
)
MODELS = [
    _XGB_TREE,
    replace(
        _XGB_TREE,
        method="xgbLinear",
        parameters=[
            *_select_parameters("nrounds lambda alpha"),
            replace(_PARAMETERS["eta"], label="Learning Rate"),
        ],
        defaults={},
        former_grids=[FormerGrid("6.0-64", {"eta": 0.3})],
        grid=build_linear_grid,
        fit=fit_linear,
        loop=None,
        lists_submodels_in_grid_order=False,
        share=("lambda", "alpha", "eta"),
        sort=OrderBy(["nrounds", "alpha", "lambda"]),
        arguments=LINEAR_ARGUMENTS,
        check=partial(validate_call, boosters=["gbtree", "gblinear"]),
    ),
    replace(
        _XGB_TREE,
        method="xgbDART",
        parameters=_select_parameters(
            "nrounds max_depth eta gamma subsample colsample_bytree rate_drop skip_drop "
            "min_child_weight lambda alpha"
        ),
        grid=build_dart_grid,
        former_grids=[],
        fit=fit_dart,
        loop=SubmodelGrouping("nrounds", by=_DART_ORDER),
        sort=OrderBy(["nrounds", *_DART_ORDER]),
        arguments=DART_ARGUMENTS,
        check=partial(validate_call, boosters=["dart"]),
    ),
]
