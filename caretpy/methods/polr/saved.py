"""The saved classes of polr."""

import numpy as np

from caretpy.methods.polr.fitted import Polr, PolrSummary
from caretpy.methods.polr.kernels.likelihood import METHODS
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
)


def _validate_model(model: Polr) -> None:
    require(model.method in METHODS, f"`method` must be one of {METHODS}")
    require_arrays(model, np.int64, pivots=(None,))
    require_indices("pivots", model.pivots, len(model.terms))
    require_floats(
        model,
        slopes=(len(model.pivots),),
        thresholds=(len(model.levels) - 1,),
        lp=(None,),
        Hessian=(None, None),
    )


declare_class(
    "polr.model",
    Polr,
    "xNames terms levels method pivots slopes thresholds lp Hessian deviance nobs niter "
    "convergence inputs",
    validate=_validate_model,
    get_dimensions=lambda model: Dimensions(len(model.xNames), len(model.levels)),
)
declare_class("polr.summary", PolrSummary, "coefficients pc deviance aic")
