"""`svm`, called directly."""

from dataclasses import replace
from typing import Any

from caretpy.methods.direct import fit_directly, format_call
from caretpy.methods.libsvm.fitted import KERNELS, Svm
from caretpy.methods.libsvm.fitting import SUPPORTED_TYPES, check_arguments
from caretpy.methods.libsvm.methods import MODELS
from caretpy.methods.svm.direct_data import (
    NO_INTERCEPT,
    convert_outcome_to_classes,
    read_kernel_data,
    select_scaled_columns,
)
from caretpy.runtime.choices import match_choice


def svm(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    scale: Any = True,
    type: str | None = None,
    kernel: str = "radial",
    cost: float = 1,
    subset: Any = None,
    na_action: str = "omit",
    **options: Any,
) -> Svm:
    """Fit a support vector machine, as e1071's ``svm`` does.

    Args:
        x, y: Numeric predictors and the outcome; or a formula and its `data`.
        scale: Whether to standardise; or a flag for each column, or each term of a formula.
        type: "C-classification" or "eps-regression", which the outcome selects by default; or
            "nu-classification" or "nu-regression".
        kernel: "linear", "polynomial", "radial" or "sigmoid".
        **options: The kernel's `gamma` (1 / columns), `degree` (3) and `coef0` (0); and `nu`,
            `epsilon`, `class_weights`, `probability`, `cross`, `fitted`, `cachesize`, `tolerance`
            and `shrinking`, as for the method svmLinear2.

    >>> from caretpy import data, predict
    >>> model = svm("Species ~ .", data=data("iris"))
    >>> model.nSV.tolist()
    [8, 22, 21]
    >>> predict(model, data("iris").head(1), decision_values=True).decision_values.round(2)
       setosa/versicolor  setosa/virginica  versicolor/virginica
    0                1.2              1.09                  0.67
    """
    candidate = {"kernel": match_choice(kernel, "kernel", KERNELS), "cost": cost}
    training = read_kernel_data(x, y, data, formula, subset=subset, na_action=na_action)
    call = format_call(
        "svm" if training.inputs.design else "svm.default",
        training,
        type=type,
        kernel=None if kernel == "radial" else kernel,
        cost=None if cost == 1 else cost,
        **options,
        subset=subset,
        scale=None if scale is True else scale,
    ).replace(f"{NO_INTERCEPT}, data = ", ", data = ", 1)
    if type is not None and match_choice(type, "type", SUPPORTED_TYPES).endswith("classification"):
        training = convert_outcome_to_classes(training, type)
    options |= {"scale": select_scaled_columns(training, scale, "scale"), "type": type}
    model = replace(MODELS[0], method="svm", check=check_arguments)
    return fit_directly(model, training, candidate, options, call)
