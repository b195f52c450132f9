"""`earth`, called directly."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.direct import (
    convert_outcome_to_classes,
    fit_directly,
    format_call,
    read_direct_data,
)
from caretpy.methods.earth.fitted import Earth
from caretpy.methods.earth.fitting import build_model, fit_submodels, name_responses
from caretpy.methods.earth.methods import EARTH
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.stream import Stream


def earth(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "fail",
    degree: int = 1,
    nprune: int | None = None,
    glm: Any = None,
    **options: Any,
) -> Earth:
    """Fit multivariate adaptive regression splines, as R's ``earth`` does.

    Args:
        x, y: The predictors and the outcome, or a formula and its `data`.
        degree: The maximum number of hinges in a term.
        nprune: The maximum number of terms, with the intercept.
        glm: ``{"family": "binomial"}`` refits the selected terms by logistic regression.
        **options: Those of the method "earth", such as ``nk`` and ``penalty``.

    >>> from caretpy import coef, data
    >>> coef(earth("mpg ~ wt", data("mtcars"))).round(2).sort_values().to_dict()
    {'h(wt-3.19)': -2.33, 'h(3.57-wt)': 6.88, '(Intercept)': 17.1}
    """
    training = read_direct_data(
        x, y, data, formula=formula, weights=weights, subset=subset, na_action=na_action
    )
    names: tuple[str, ...] = (training.inputs.response or "y",)
    if training.y.levels is not None:
        names = name_responses(training.y)
    elif np.array_equal(np.unique(training.y.values), (0, 1)):  # as in R, it can predict a class
        training = convert_outcome_to_classes(training)

    def fit_model(context: FitContext, candidate: Candidate, stream: Stream) -> Earth:
        submodels = fit_submodels(context, candidate, has_glm=glm is not None)
        return build_model(submodels, names, context, stream)

    candidate = {"degree": degree} | ({} if nprune is None else {"nprune": nprune})
    call = format_call("earth", training, weights=weights, glm=glm, **candidate, **options)
    options |= {"glm": glm}
    return fit_directly(replace(EARTH, fit=fit_model), training, candidate, options, call)
