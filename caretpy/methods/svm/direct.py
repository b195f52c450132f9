"""`ksvm` and `sigest`, called directly."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from caretpy.inputs.formula.syntax import parse_formula
from caretpy.methods.direct import fit_directly
from caretpy.methods.registry import find_model
from caretpy.methods.spec import Candidate
from caretpy.methods.svm.direct_data import (
    convert_outcome_to_classes,
    read_kernel_data,
    select_scaled_columns,
)
from caretpy.methods.svm.fitted import Ksvm
from caretpy.methods.svm.scaling import fit_scaling
from caretpy.methods.svm.sigma import drop_incomplete_rows, estimate_sigmas
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_argument_names,
    validate_choice,
    validate_float,
)

# The method that fits each kernel, and the kernel's default parameters.
_KERNELS: dict[str, tuple[str, Candidate]] = {
    "rbfdot": ("svmRadial", {"sigma": 1}),
    "polydot": ("svmPoly", {"degree": 1, "scale": 1, "offset": 1}),
    "vanilladot": ("svmLinear", {}),
}


def ksvm(
    x: Any = None,
    y: Any = None,
    *,
    formula: str | None = None,
    data: Any = None,
    scaled: Any = True,
    type: str | None = None,
    kernel: str = "rbfdot",
    kpar: Mapping[str, float] | str = "automatic",
    C: float = 1,
    subset: Any = None,
    na_action: str = "omit",
    **options: Any,
) -> Ksvm:
    """Fit a support vector machine, as kernlab's ``ksvm`` does.

    Args:
        x, y: Numeric predictors and the outcome; or a formula and its `data`.
        scaled: Whether to standardise; or a flag for each column, or each term of a formula.
        type: "C-svc" or "eps-svr". By default, the outcome selects it.
        kernel: "rbfdot", "polydot" or "vanilladot".
        kpar: The kernel's ``sigma``, or its ``degree``, ``scale`` and ``offset``. "automatic" draws
            sigma as `sigest` does, and sets the others to 1.
        **options: `epsilon`, `prob_model`, `class_weights`, `cross`, `fit`, `cache`, `tol` and
            `shrinking`, as for the method svmRadial.

    >>> from caretpy import data, predict, set_seed
    >>> set_seed(1)
    >>> model = ksvm("Species ~ .", data=data("iris"), C=5)
    >>> predict(model, data("iris").iloc[[0, 149]]).tolist()
    ['setosa', 'virginica']
    """
    method, kernel_parameters = _read_kernel(kernel, kpar)
    training = read_kernel_data(x, y, data, formula, subset=subset, na_action=na_action)
    if type is not None and (type := match_choice(type, "type", ["C-svc", "eps-svr"])) == "C-svc":
        training = convert_outcome_to_classes(training, type)
    options |= {"scaled": select_scaled_columns(training, scaled, "scaled"), "type": type}
    model = replace(find_model(method), method="ksvm")
    return fit_directly(model, training, {**kernel_parameters, "C": C}, options, "ksvm()")


def _read_kernel(kernel: str, kpar: Any) -> tuple[str, Candidate]:
    """Return the method that fits `kernel`, and its parameters."""
    kernel = match_choice(kernel, "kernel", _KERNELS)
    method, defaults = _KERNELS[kernel]
    if not isinstance(kpar, Mapping):
        match_choice(kpar, "kpar", ["automatic"])
        return ("svmRadialCost", {}) if kernel == "rbfdot" else (method, defaults)
    validate_argument_names(kpar, defaults, f"The `kpar` of {kernel}")
    return method, defaults | {name: validate_float(kpar[name], name, low=0) for name in kpar}


def sigest(
    x: Any, frac: Any = 0.5, scaled: Any = True, na_action: str = "omit", *, data: Any = None
) -> pd.Series:
    """Estimate the range of useful `sigma` values for a radial SVM, as kernlab's ``sigest``.

    The values are the inverse 90%, 50% and 10% quantiles of squared distances between random rows.

    Args:
        x: Numeric predictors, or a formula for the frame `data`, which may then come second.
        frac: The number of pairs to sample, as a fraction of the number of rows.
        scaled: Whether to standardise the columns; or a flag for each column, or each term of a
            formula. Unlike in kernlab, a constant column does not prevent the scaling of others.
        na_action: "omit" drops rows with missing values, and "fail" rejects them.

    >>> from caretpy import data, set_seed
    >>> set_seed(231)
    >>> sigest("Species ~ .", data=data("iris"), frac=1).round(4).to_dict()
    {'90%': 0.0565, '50%': 0.1498, '10%': 3.2059}
    """
    validate_choice(na_action, "na_action", ("omit", "fail"))
    if isinstance(x, str) and isinstance(frac, pd.DataFrame) and data is None:
        data, frac = frac, 0.5
    has_outcome = isinstance(x, str) and parse_formula(x).left is not None
    training = read_kernel_data(x, None, data, None, na_action=na_action, has_outcome=has_outcome)
    predictors, stream = training.x, get_current_stream()
    if predictors.factors:
        names = format_quoted_list(predictors.names[j] for j in predictors.factors)
        raise TypeError(f"`x` must be numeric, but {names} are factors. Use a formula.")
    values = drop_incomplete_rows(predictors.values)
    if validate_float(frac, "frac", 0, 1) * len(values) < 1:
        raise ValueError(f"`frac`={frac} of {len(values)} rows samples no pair. Increase it.")
    flags = select_scaled_columns(training, scaled, "scaled")
    if stream.emulation.reproduces_caret_bugs and (find_constant_columns(values) & flags).any():
        warnings.warn("As in kernlab, no column is scaled because one is constant.", stacklevel=2)
    else:
        values = fit_scaling(values, flags).transform(values)
    return pd.Series(estimate_sigmas(values, stream, frac), ["90%", "50%", "10%"])
