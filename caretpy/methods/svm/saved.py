"""The saved classes of the support vector machines."""

import math
from typing import Any

import numpy as np

from caretpy.methods.svm.expansion import SIGMOID, Basis, KernelExpansion
from caretpy.methods.svm.fitted import MAX_DEGREE, Ksvm
from caretpy.methods.svm.scaling import Scaling
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
    require_offsets,
)


def _validate_basis(basis: Basis) -> None:
    require_floats(basis, vectors=(None, None))
    vector_count, feature_count = basis.vectors.shape
    require_arrays(basis, np.int64, index=(vector_count,))
    if basis.scaling is not None:
        require_floats(basis.scaling, center=(feature_count,), scale=(feature_count,))


def _validate_expansion(expansion: KernelExpansion) -> None:
    term_count = len(expansion.rows)
    require_arrays(expansion, np.int64, rows=(term_count,))
    require_indices("rows", expansion.rows, len(expansion.basis.vectors))
    require_offsets("starts", expansion.starts, term_count)
    require_floats(expansion, weights=(term_count,), b=(len(expansion.starts) - 1,))
    degree, _, _ = expansion.kernel_parameters
    require_indices("degree", degree, MAX_DEGREE + 1, SIGMOID)


def validate_outcome_scaling(y_scale: Scaling | None) -> None:
    if y_scale is not None:
        sizes = np.size(y_scale.center), np.size(y_scale.scale)
        require(sizes == (1, 1), "`y_scale` must have one center and one scale")


def validate_functions(model: Any) -> None:
    """Check that a kernlab model's `expansion` matches its `names` and `classes`."""
    require_floats(model.expansion.basis, vectors=(None, len(model.names)))
    require_arrays(model, np.int64, classes=(None,))
    function_count = 1
    if model.classes is not None:
        require_indices("classes", model.classes, len(model.levels or ()))
        function_count = math.comb(len(model.classes), 2)
    require_floats(model.expansion, b=(function_count,))
    validate_outcome_scaling(model.y_scale)


def _validate_model(model: Ksvm) -> None:
    validate_functions(model)
    require_floats(model, obj=(len(model.b),), prob_model=(len(model.b), 2))


def get_dimensions(model: Any) -> Dimensions:
    return Dimensions(len(model.names), len(model.levels or ()))


declare_class("svm.scaling", Scaling, "center scale")
declare_class("svm.support_vectors", Basis, "vectors index scaling", validate=_validate_basis)
declare_class(
    "svm.decision_functions",
    KernelExpansion,
    "basis setting starts rows weights b",
    renamed={"setting": "kernel_parameters"},
    validate=_validate_expansion,
)
declare_class(
    "svm.model",
    Ksvm,
    "expansion names param kpar obj y_scale levels classes prob_model couples_as_kernlab fitted "
    "error cross ymatrix inputs",
    migrations=[add_fields(ymatrix=None, inputs=None)],
    validate=_validate_model,
    get_dimensions=get_dimensions,
)
