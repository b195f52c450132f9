"""The saved classes of naive_bayes."""

import numpy as np

from caretpy.methods.bayes.fitted import Gaussians, KernelDensities, NaiveBayes
from caretpy.rcompat.density import GRID_SIZE
from caretpy.serialization.declarations import Dimensions, declare_class
from caretpy.serialization.validation import (
    require,
    require_array,
    require_arrays,
    require_floats,
    require_indices,
)


def validate_model(model: NaiveBayes) -> None:
    class_count = len(model.classes)
    require_floats(model, class_priors=(class_count,))
    require_indices("factors", list(model.factors), len(model.names))
    require(
        list(model.level_probabilities) == sorted(model.factors),
        "`level_probabilities` must have each factor",
    )
    for column, table in model.level_probabilities.items():
        require_array(
            "level_probabilities", table, np.float64, (len(model.factors[column]), class_count)
        )
    shape = (class_count, len(model.names) - len(model.factors))
    require_floats(model.gaussians, mean=shape, sd=shape)
    require_arrays(model.gaussians, np.int64, n=shape)
    if model.kernel_densities is not None:
        require_floats(
            model.kernel_densities, bw=shape, bounds=(*shape, 2), densities=(*shape, GRID_SIZE)
        )


def get_dimensions(model: NaiveBayes) -> Dimensions:
    level_counts = {column: len(levels) for column, levels in model.factors.items()}
    return Dimensions(len(model.names), len(model.classes), level_counts)


declare_class("naive_bayes.gaussians", Gaussians, "mean sd n")
declare_class(
    "naive_bayes.densities",
    KernelDensities,
    "bw ends heights",
    renamed={"ends": "bounds", "heights": "densities"},
)
declare_class(
    "naive_bayes.model",
    NaiveBayes,
    "classes class_shares laplace names factors shares normals curves",
    renamed={
        "class_shares": "class_priors",
        "shares": "level_probabilities",
        "normals": "gaussians",
        "curves": "kernel_densities",
    },
    validate=validate_model,
    get_dimensions=get_dimensions,
)
