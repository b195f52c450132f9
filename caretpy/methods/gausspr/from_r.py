"""Conversion of R's ``gausspr`` objects. They predict as in R, including kernlab's bugs."""

from typing import Any

import numpy as np

from caretpy.methods.gausspr.fitted import Gausspr
from caretpy.methods.spec import Candidate
from caretpy.methods.svm.expansion import Basis, KernelExpansion
from caretpy.methods.svm.fitted import to_kernel_parameters
from caretpy.methods.svm.from_r import read_kernel_parameters, read_predictor_scaling, read_scaling
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, get_components, to_float_array


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Gausspr:
    """Convert ``fit$finalModel`` of gaussprRadial or gaussprPoly."""
    slots = NamedComponents.from_object(saved)
    kpar, scaling = read_kernel_parameters(slots["kernelf"]), get_components(slots["scaling"])
    row_count = len(slots["xmatrix"].values) // len(names)
    basis = Basis(
        slots.get_matrix("xmatrix", row_count, len(names)),
        np.arange(row_count),
        read_predictor_scaling(scaling, len(names)),
    )
    if levels is None:
        weights, rows = [slots.get_numbers("alpha")], basis.index
    else:
        weights = [to_float_array(each) for each in slots["alpha"].values]
        rows = np.concatenate([each.values for each in slots["alphaindex"].values], dtype=int) - 1
    starts, intercepts = np.cumsum([0, *map(len, weights)]), np.zeros(len(weights))
    fitted: Any = None
    if slots["fitted"].type in ("integer", "double"):
        fitted = slots.get_numbers("fitted")
        fitted = fitted if levels is None else fitted.astype(np.int64) - 1
    cross = slots.get_number("cross")
    return Gausspr(
        expansion=KernelExpansion(
            basis, to_kernel_parameters(kpar), starts, rows, np.concatenate(weights), intercepts
        ),
        names=names,
        kpar=kpar,
        y_scale=read_scaling(scaling["y.scale"], 1) if scaling and levels is None else None,
        levels=levels,
        classes=None if levels is None else np.arange(len(levels)),
        couples_as_kernlab=levels is not None and len(levels) > 3,
        fitted=fitted,
        error=None if fitted is None else slots.get_number("error"),
        cross=None if cross == -1 else cross,
    )
