"""Conversion of R's ``ksvm`` objects. They predict as in R, including kernlab's bugs."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.inputs.formula.from_r import convert_terms
from caretpy.methods.fitted_model import ModelInputs
from caretpy.methods.from_r import convert_inputs
from caretpy.methods.spec import Candidate
from caretpy.methods.svm.expansion import Basis, KernelExpansion
from caretpy.methods.svm.fitted import MAX_DEGREE, Ksvm, to_kernel_parameters
from caretpy.methods.svm.scaling import Scaling
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents, get_components, to_float_array
from caretpy.runtime.arrays import FloatArray

_KERNEL_PARAMETERS = {
    "rbfkernel": ("sigma",),
    "polykernel": ("degree", "scale", "offset"),
    "vanillakernel": (),
}


@register_r_class("ksvm")
def convert_ksvm(saved: RObject) -> Ksvm:
    """Convert a bare ``ksvm``."""
    slots, levels = NamedComponents.from_object(saved), None
    matrix = slots["xmatrix"]
    if slots.get_string("type") == "C-svc":
        labels, matrix = slots["lev"], matrix.values[0]
        is_text = labels.type == "character"
        levels = read_levels(labels.values) if is_text else Levels(tuple(map(int, labels.values)))
    if {"factor", "ordered", "character"} & set(slots["terms"].get_attribute("dataClasses")[1:]):
        raise ValueError("Its formula has factors, and kernlab does not save their levels.")
    inputs = convert_kernel_inputs(slots, matrix, levels)
    return convert_final_model(saved, inputs.schema.names, {}, levels, {}).with_inputs(inputs)


def convert_kernel_inputs(
    parts: NamedComponents, support_vectors: RObject, levels: Levels | None
) -> ModelInputs:
    """Return the inputs of a bare model of kernlab or e1071, whose formula has no intercept."""
    if (terms := parts["terms"]).type == "language":
        operands = [RObject("symbol", ["-"]), terms.values[-1], RObject("double", [1.0])]
        terms = replace(terms, values=[*terms.values[:-1], RObject("language", operands)])
        parts = NamedComponents(parts | {"terms": terms})
        return convert_inputs(parts, convert_terms(parts, {}).names, levels)
    names = [*support_vectors.get_attribute("dimnames"), None, None][1]
    if names is None or names.type == "NULL":
        return convert_inputs(parts, range(support_vectors.get_attribute("dim")[1]), levels)
    return convert_inputs(parts, names.values, levels)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Ksvm:
    """Convert ``fit$finalModel`` of svmLinear, svmPoly or one of the svmRadial methods."""
    svm_type, expected_type = saved.get_attribute("type"), "eps-svr" if levels is None else "C-svc"
    if svm_type != [expected_type]:
        raise ValueError(
            f"The saved SVM has the type {svm_type}, and only {expected_type!r} can be read."
        )
    try:
        return _read_model(saved.attributes, names, levels)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(f"The saved SVM is incomplete or damaged: {error!r}") from error


def _read_model(slots: dict[str, RObject], names: tuple[Any, ...], levels: Levels | None) -> Ksvm:
    kpar, scaling = read_kernel_parameters(slots["kernelf"]), get_components(slots["scaling"])
    class_count = int(read_number(slots["nclass"]))
    if levels is not None and not 2 <= class_count <= len(levels):
        raise ValueError(f"The saved SVM has {class_count} classes for {len(levels)} levels.")
    function_count = 1 if levels is None else class_count * (class_count - 1) // 2
    param, cross = get_components(slots["param"]), read_number(slots["cross"])
    fitted = ymatrix = None
    if slots["fitted"].type in ("integer", "double"):
        fitted, ymatrix = (
            _read_outcome(slots[name], slots["lev"], levels) for name in ("fitted", "ymatrix")
        )
    return Ksvm(
        expansion=_read_expansion(
            slots, function_count, len(names), kpar, read_predictor_scaling(scaling, len(names))
        ),
        names=names,
        param={name: read_number(param[name]) for name in (("C",) if levels else ("epsilon", "C"))},
        kpar=kpar,
        obj=read_numbers(slots["obj"], function_count),
        y_scale=read_scaling(scaling["y.scale"], 1) if scaling and levels is None else None,
        levels=levels,
        classes=None if levels is None else np.arange(class_count),
        prob_model=_read_sigmoids(
            slots["prob.model"], function_count, levels is not None and class_count == len(levels)
        ),
        couples_as_kernlab=levels is not None and class_count > 3,
        fitted=fitted,
        ymatrix=ymatrix,
        error=None if fitted is None else read_number(slots["error"]),
        cross=None if cross == -1 else cross,
    )


def _read_outcome(saved: RObject, labels: RObject, levels: Levels | None) -> Any:
    """Return numbers, or class codes. kernlab stores numeric class `labels` as they are."""
    values = read_numbers(saved)
    if levels is None:
        return values
    if labels.type == "character":
        return values.astype(np.int64) - 1
    return read_numbers(labels).searchsorted(values)


def read_kernel_parameters(function: RObject) -> dict[str, float]:
    """Return the kernel's parameters, which R stores as attributes of `function`."""
    kernel_class, saved_kpar = (
        function.get_attribute("class")[0],
        get_components(function.attributes["kpar"]),
    )
    if kernel_class not in _KERNEL_PARAMETERS:
        raise ValueError(
            f"The saved SVM has a {kernel_class}; only radial, polynomial and linear are read."
        )
    kpar = {name: read_number(saved_kpar[name]) for name in _KERNEL_PARAMETERS[kernel_class]}
    if kpar.get("degree", 1) not in range(1, MAX_DEGREE + 1):
        raise ValueError(f"The saved SVM's degree is not an integer from 1 to {MAX_DEGREE}.")
    return kpar


def _read_expansion(
    slots: dict[str, RObject],
    function_count: int,
    column_count: int,
    kpar: dict[str, float],
    scaling: Scaling | None,
) -> KernelExpansion:
    """Convert the decision functions, deduplicating the support vectors that R stores per pair."""
    coef, alpha_indices, matrices = (
        slot.values if slot.type == "list" else [slot]
        for slot in (slots["coef"], slots["alphaindex"], slots["xmatrix"])
    )
    weights, indices, vectors = [], [], []
    for p in range(function_count):
        weights.append(read_numbers(coef[p]))
        indices.append(read_numbers(alpha_indices[p], len(weights[p])).astype(np.int64) - 1)
        by_column = read_numbers(matrices[p], len(weights[p]) * column_count)
        vectors.append(by_column.reshape(column_count, len(weights[p])).T)
    index, first_indices, rows = np.unique(
        np.concatenate(indices), return_index=True, return_inverse=True
    )
    if not len(index):
        raise ValueError("The saved SVM has no support vectors.")
    basis = Basis(np.ascontiguousarray(np.concatenate(vectors)[first_indices]), index, scaling)
    starts, b = np.cumsum([0, *map(len, weights)]), read_numbers(slots["b"], function_count)
    return KernelExpansion(
        basis, to_kernel_parameters(kpar), starts, rows, np.concatenate(weights), b
    )


def read_predictor_scaling(scaling: dict[str, RObject], column_count: int) -> Scaling | None:
    if not scaling:
        return None
    is_scaled = read_numbers(scaling["scaled"], column_count) != 0
    saved_scaling = read_scaling(scaling["x.scale"], is_scaled.sum())
    center, scale = np.zeros(column_count), np.ones(column_count)
    center[is_scaled], scale[is_scaled] = saved_scaling.center, saved_scaling.scale
    return Scaling(center, scale)


def read_scaling(saved: RObject, size: int) -> Scaling:
    fields = get_components(saved)
    return Scaling(
        read_numbers(fields["scaled:center"], size), read_numbers(fields["scaled:scale"], size)
    )


def _read_sigmoids(saved: RObject, function_count: int, has_every_class: bool) -> FloatArray | None:
    if not any(len(each.values) for each in saved.values):
        return None
    sigmoids = [get_components(each) for each in saved.values]
    if not (has_every_class and len(sigmoids) == function_count and all(sigmoids)):
        raise ValueError("The saved SVM's probability model is unusable: in R it predicts only NA.")
    return np.array([[read_number(each["A"]), read_number(each["B"])] for each in sigmoids])


def read_numbers(saved: RObject, size: int | None = None) -> FloatArray:
    numbers = to_float_array(saved)
    if not np.isfinite(numbers).all() or numbers.shape != (len(numbers) if size is None else size,):
        raise ValueError("The saved SVM has missing numbers, or does not match its predictors.")
    return numbers


def read_number(saved: RObject) -> float:
    return float(read_numbers(saved, 1)[0])
