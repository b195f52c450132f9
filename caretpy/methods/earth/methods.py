"""The records of the methods that are built on MARS."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.contrasts import expand_factors
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.earth import bagging
from caretpy.methods.earth.arguments import DEFAULT_ARGUMENTS, resolve_settings, validate_arguments
from caretpy.methods.earth.fda import Fda, fit_fda, predict_fda, predict_posterior
from caretpy.methods.earth.fitted import Earth, invert_logit
from caretpy.methods.earth.fitting import Submodels, encode_responses, fit_earth
from caretpy.methods.earth.path import build_path
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter, SubmodelGrouping
from caretpy.rcompat.collation import collation_key
from caretpy.rcompat.formats import as_text
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_choice

_NPRUNE = Parameter("nprune", int, "#Terms", low=1)
_DEGREE = Parameter("degree", int, "Product Degree", low=1, high=10)


def _build_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    """Size the grid by an additive forward pass, which ignores the call's arguments and weights."""
    x = expand_factors(x)
    if not x.is_finite:
        raise ValueError(
            "The default grid of `nprune` needs predictors without missing values. Give `tuneGrid`."
        )
    settings = resolve_settings(DEFAULT_ARGUMENTS, {"degree": 1}, len(x.names))
    term_count = len(build_path(FitContext(x, y), encode_responses(y), None, settings).dirs)
    max_size = min(200, term_count * 3 // 4 + 2)
    if search == "grid":
        sizes = np.unique(np.linspace(2, max_size, length).astype(np.int64))
        return [{"nprune": size, "degree": 1} for size in sizes.tolist()]
    # R's ``sample(2:2)`` draws from 1:2.
    low, count = (2, max_size - 1) if max_size > 2 else (1, 2)
    sizes = stream.sample_int(count, length, replace=True) + low
    degrees = stream.sample_int(2, length, replace=True) + 1
    return [
        {"nprune": size, "degree": degree}
        for size, degree in zip(sizes.tolist(), degrees.tolist(), strict=True)
    ]


def _build_degree_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"degree": 1}]


def _predict_responses(
    fitted: Earth | Submodels, x: Predictors, candidate: Candidate
) -> tuple[FloatArray, bool]:
    """Return the predictions by (response, row), and whether they are probabilities."""
    if isinstance(fitted, Earth):
        values = fitted.compute_linear_predictors(x.values)
        has_glm = fitted.glm_estimates is not None
    else:
        values = fitted.compute_linear_predictors(x.values, candidate.get("nprune"))
        has_glm = fitted.logistic is not None
    return invert_logit(values) if has_glm else values, has_glm


def _predict_earth(
    fitted: Earth | Submodels, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    values, has_glm = _predict_responses(fitted, x, candidate)
    if not has_glm:
        return values[0]
    return (values[0] > 0.5).astype(np.int64) if len(values) == 1 else values.argmax(axis=0)


def _predict_probabilities(
    fitted: Earth | Submodels, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    values, _ = _predict_responses(fitted, x, candidate)
    if len(values) == 1:
        return np.column_stack([1 - values[0], values[0]])
    return (values / values.sum(axis=0)).T


def _compute_importance(fitted: Earth | Fda, value: str = "gcv") -> pd.DataFrame:
    """Return the importance of the predictors that occur in a subset up to the selected size."""
    validate_choice(value, "value", ["gcv", "rss", "nsubsets"])
    table = (fitted.fit if isinstance(fitted, Fda) else fitted).compute_importance()
    table = table[table["nsubsets"] > 0]
    return table[value].where(table["used"], 0).astype(np.float64).to_frame("Overall")


def _list_predictors(fitted: Earth | Fda) -> list[Any]:
    importance = _compute_importance(fitted)["Overall"]
    return list(importance.index[importance > 0])


def _compute_bag_importance(fitted: bagging.BagEarth, value: str = "gcv") -> pd.DataFrame:
    """Average each predictor's importance over the models that list it, as caret does."""
    tables = pd.concat([_compute_importance(model, value) for model in fitted.fit])
    means = tables.groupby(level=0, sort=False).mean()
    keys = [collation_key(as_text(name)) for name in means.index]
    return means.iloc[sorted(range(len(keys)), key=keys.__getitem__)]


def _list_bag_predictors(fitted: bagging.BagEarth) -> list[Any]:
    return list(dict.fromkeys(name for model in fitted.fit for name in _list_predictors(model)))


EARTH = Model(
    method="earth",
    label="Multivariate Adaptive Regression Spline",
    reversed_classes="swaps_prob",
    library="earth",
    parameters=[_NPRUNE, _DEGREE],
    grid=_build_grid,
    fit=fit_earth,
    predict=_predict_earth,
    prob=_predict_probabilities,
    loop=SubmodelGrouping("nprune", by=["degree"]),
    lists_submodels_in_grid_order=True,
    sort=OrderBy(["degree", "nprune"]),
    arguments=DEFAULT_ARGUMENTS | {"glm": None},
    check=validate_arguments,
    varImp=_compute_importance,
    predictors=_list_predictors,
    factors="expanded",
    takes_weights=True,
)
GCV_EARTH = replace(
    EARTH,
    method="gcvEarth",
    label="Multivariate Adaptive Regression Splines",
    parameters=[_DEGREE],
    grid=_build_degree_grid,
    loop=None,
    sort=OrderBy(["degree"]),
)
FDA = replace(
    EARTH,
    method="fda",
    label="Flexible Discriminant Analysis",
    reversed_classes="followed",
    library="mda",
    tasks=["classification"],
    parameters=[_DEGREE, _NPRUNE],
    fit=fit_fda,
    predict=predict_fda,
    prob=predict_posterior,
    loop=None,
    share=["degree"],
    arguments=DEFAULT_ARGUMENTS,
)
BAG_EARTH = replace(
    EARTH,
    method="bagEarth",
    label="Bagged MARS",
    reversed_classes="followed",
    fit=bagging.fit_bag,
    predict=bagging.predict_bag,
    prob=bagging.predict_bag_probabilities,
    loop=bagging.group_by_degree,
    arguments=DEFAULT_ARGUMENTS | {"glm": None, "B": 50},
    check=bagging.validate_bagging_arguments,
    varImp=_compute_bag_importance,
    predictors=_list_bag_predictors,
    factors="refused",  # caret converts a frame with factors to a character matrix
)
MODELS = [EARTH, GCV_EARTH, FDA, BAG_EARTH]
