"""R's ``polr`` objects."""

from typing import Any

import numpy as np

from caretpy.inputs.contrasts import expand_factors
from caretpy.inputs.tables import Predictors
from caretpy.methods.polr.fitted import Polr
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Polr:
    """Convert ``fit$finalModel``."""
    parts = NamedComponents.from_object(saved)
    if levels is None:
        raise ValueError("The saved polr model has no classes.")
    for contrast in parts["contrasts"].values:
        if list(contrast.values) not in (["contr.treatment"], ["contr.poly"]):
            raise ValueError("The saved model does not use R's default contrasts.")
    terms = expand_factors(Predictors(np.empty((0, len(names))), names, factors)).names
    slopes, thresholds = parts.get_numbers("coefficients"), parts.get_numbers("zeta")
    if len(slopes) != len(terms):
        raise ValueError(f"The saved model has {len(slopes)} coefficients, not {len(terms)}.")
    parameter_count = len(slopes) + len(thresholds)
    objective_count, gradient_count = parts.get_numbers("niter")
    return Polr(
        xNames=names,
        terms=terms,
        levels=levels,
        method=parts.get_string("method"),
        pivots=np.arange(len(terms)),
        slopes=slopes,
        thresholds=thresholds,
        lp=parts.get_numbers("lp"),
        Hessian=parts.get_matrix("Hessian", parameter_count, parameter_count),
        deviance=parts.get_number("deviance"),
        nobs=parts.get_number("nobs"),
        niter=(int(objective_count), int(gradient_count)),
        convergence=parts.get_integer("convergence"),
    )
