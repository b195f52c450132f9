"""Conversion of e1071's ``svm`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.from_r import label_training_rows
from caretpy.methods.libsvm.fitted import KERNELS, TYPES, Svm, SvmSettings
from caretpy.methods.libsvm.machine import Machine
from caretpy.methods.spec import Candidate
from caretpy.methods.svm.expansion import Basis
from caretpy.methods.svm.from_r import convert_kernel_inputs, read_predictor_scaling, read_scaling
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents


@register_r_class("svm")
def convert_svm(saved: RObject) -> Svm:
    """Convert a bare ``svm``."""
    fields = NamedComponents.from_object(saved)
    is_classification = _read_settings(fields).type.endswith("classification")
    levels = read_levels(fields["levels"].values) if is_classification else None
    inputs = convert_kernel_inputs(fields, fields["SV"], levels)
    model = convert_final_model(saved, inputs.schema.names, {}, levels, {})
    return model.with_inputs(label_training_rows(inputs, fields["fitted"], fields["na.action"]))


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Svm:
    """Convert ``fit$finalModel`` of svmLinear2."""
    fields = NamedComponents.from_object(saved)
    settings = _read_settings(fields)
    machine = _read_machine(fields, settings, len(names))
    has_probabilities = settings.probability
    optional: dict[str, Any] = {
        name: fields.get_numbers(name)
        for name in ("accuracies", "MSE", "fitted", "residuals")
        if name in fields
    }
    for name in fields.keys() & {"tot.accuracy", "tot.MSE", "scorrcoeff"}:
        optional[name.replace(".", "_")] = fields.get_number(name)
    if (fitted := optional.get("fitted")) is not None:
        optional["decisions"] = fields.get_matrix("decision.values", len(fitted), len(machine.rho))
        optional["fitted"] = fitted if levels is None else fitted.astype(np.int64) - 1
    return Svm(
        **vars(settings),
        machine=machine,
        names=names,
        levels=levels,
        y_scale=None if fields["y.scale"].type == "NULL" else read_scaling(fields["y.scale"], 1),
        sigmoids=np.column_stack([fields.get_numbers("probA"), fields.get_numbers("probB")])
        if has_probabilities and levels
        else None,
        sigma=fields.get_number("sigma") if has_probabilities and not levels else None,
        **optional,
    )


def _read_settings(fields: NamedComponents) -> SvmSettings:
    svm_type = TYPES[fields.get_integer("type")]
    if svm_type == "one-classification" or fields.get_number("sparse"):
        raise ValueError("An SVM for one class, or on a sparse matrix, cannot be read.")
    return SvmSettings(
        type=svm_type,
        kernel=KERNELS[fields.get_integer("kernel")],
        cost=fields.get_number("cost"),
        degree=fields.get_integer("degree"),
        gamma=fields.get_number("gamma"),
        coef0=fields.get_number("coef0"),
        nu=fields.get_number("nu"),
        epsilon=fields.get_number("epsilon"),
        probability=bool(fields.get_number("compprob")),
    )


def _read_machine(fields: NamedComponents, settings: SvmSettings, column_count: int) -> Machine:
    vector_count, is_scaled = fields.get_integer("tot.nSV"), fields["x.scale"].type != "NULL"
    index, labels, class_sizes = (
        fields.get_numbers(name).astype(np.int64) for name in ("index", "labels", "nSV")
    )
    basis = Basis(
        fields.get_matrix("SV", vector_count, column_count),
        index - 1,
        read_predictor_scaling(fields, column_count) if is_scaled else None,
    )
    return Machine(
        basis,
        settings.kernel_parameters,
        labels - 1 if settings.type.endswith("classification") else None,
        class_sizes,
        fields.get_matrix("coefs", vector_count, len(class_sizes) - 1),
        fields.get_numbers("rho"),
    )
