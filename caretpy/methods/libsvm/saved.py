"""The saved classes of e1071's support vector machines."""

import math

import numpy as np

from caretpy.methods.libsvm.fitted import KERNELS, TYPES, Svm
from caretpy.methods.libsvm.machine import Machine
from caretpy.methods.svm.saved import get_dimensions, validate_outcome_scaling
from caretpy.serialization.declarations import declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
    require_offsets,
    validate_recursively,
)


def _validate_machine(machine: Machine) -> None:
    class_count, vector_count = len(machine.class_sizes), len(machine.basis.vectors)
    require(class_count >= 2, "`class_sizes` must have at least two entries")
    require_arrays(machine, np.int64, labels=(class_count,), class_sizes=(class_count,))
    require_floats(machine, coefs=(vector_count, class_count - 1), rho=(math.comb(class_count, 2),))
    if machine.labels is not None:
        require_offsets("class_sizes", np.cumsum([0, *machine.class_sizes]), vector_count)
    validate_recursively(machine.expansion)


def _validate_model(model: Svm) -> None:
    require(model.type in TYPES and model.kernel in KERNELS, "`type` and `kernel` must be e1071's")
    require((model.labels is None) == (model.levels is None), "`labels` must accompany `levels`")
    require_floats(model.machine.basis, vectors=(None, len(model.names)))
    require_floats(model, sigmoids=(len(model.rho), 2), decisions=(None, len(model.rho)))
    if model.labels is not None:
        require_indices("labels", model.labels, len(model.levels or ()))
    validate_outcome_scaling(model.y_scale)


declare_class(
    "libsvm.machine",
    Machine,
    "basis kernel_parameters labels class_sizes coefs rho",
    validate=_validate_machine,
)
declare_class(
    "libsvm.model",
    Svm,
    "type kernel cost degree gamma coef0 nu epsilon probability machine names levels y_scale "
    "sigmoids sigma accuracies tot_accuracy MSE tot_MSE scorrcoeff decisions fitted residuals "
    "inputs",
    validate=_validate_model,
    get_dimensions=get_dimensions,
)
