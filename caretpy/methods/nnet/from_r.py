"""Conversion of R's ``nnet`` and ``multinom`` objects, and caret's ``avNNet`` and ``pcaNNet``."""

from dataclasses import replace
from typing import Any

import numpy as np

from caretpy.methods.from_r import convert_inputs
from caretpy.methods.nnet.averaged import AvNNet
from caretpy.methods.nnet.fitted import Multinom, Nnet
from caretpy.methods.nnet.kernels import network
from caretpy.methods.nnet.pca import PcaNNet
from caretpy.methods.spec import Candidate
from caretpy.preprocess.from_r import read_preprocessing
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents
from caretpy.runtime.arrays import IntArray


@register_r_class("avNNet")
@register_r_class("multinom")
@register_r_class("nnet")
def convert_bare_model(saved: RObject) -> Nnet | AvNNet | PcaNNet:
    """Convert a bare object. Inputs that R did not name are numbered from 0."""
    parts = NamedComponents.from_object(saved)
    first = (
        NamedComponents.from_object(parts["model"].values[0]) if saved.inherits("avNNet") else parts
    )
    levels = read_levels(first["lev"].values, False) if first.get_strings("lev") else None
    names: list[Any] = parts.get_strings("coefnames") or parts.get_strings("names")
    if saved.inherits("multinom"):
        if names[:1] != ["(Intercept)"] or levels is None:
            raise ValueError("Only a multinom with an intercept and a factor outcome can be read.")
        names = names[1:]
    inputs = convert_inputs(parts, names or range(int(first.get_numbers("n")[0])), levels)
    model = convert_final_model(saved, inputs.schema.names, {}, levels, {})
    if isinstance(model, Nnet):
        model = replace(model, response=inputs.response)
    return model.with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Nnet | AvNNet | PcaNNet:
    """Convert ``fit$finalModel``. `names` are the columns after factors are expanded."""
    parts = NamedComponents.from_object(saved)
    if saved.inherits("avNNet"):
        return _convert_averaged_networks(parts, names, levels)
    if saved.inherits("pcaNNet"):
        return _convert_pca_network(parts, names, levels)
    if saved.inherits("multinom"):
        return _convert_multinom(parts, names, levels)
    return _convert_network(saved, names, levels)


def _read_fields(
    parts: NamedComponents, names: tuple[Any, ...], levels: Levels | None
) -> dict[str, Any]:
    """Return the fields that `Nnet` and `Multinom` share, with R's layout of the weights."""
    input_count, hidden_count, output_count = map(int, parts.get_numbers("n"))
    if parts.get_number("softmax"):
        output_type = network.SOFTMAX
    elif parts.get_number("entropy"):
        output_type = network.ENTROPY
    else:
        is_linear = parts.get_number("nunits") > parts.get_number("nsunits")
        output_type = network.LINEAR if is_linear else network.LOGISTIC
    if output_type == network.ENTROPY and output_count > 1:
        raise ValueError(
            "The saved network has `entropy` with several outputs, which caretpy lacks."
        )
    row_count = len(parts.get_numbers("fitted.values")) // output_count
    return {
        "n": (input_count, hidden_count, output_count),
        "wts": parts.get_numbers("wts"),
        "value": parts.get_number("value"),
        "convergence": parts.get_integer("convergence"),
        "decay": float(parts.get_numbers("decay")[0]),
        "output_type": output_type,
        "skip": bool(np.diff(parts.get_numbers("nconn"))[-1] > 1 + hidden_count),
        "coefnames": names,
        "lev": levels,
        "classes": _read_classes(parts, levels, output_count),
        "fitted_values": parts.get_matrix("fitted.values", row_count, output_count),
        "residuals": parts.get_matrix("residuals", row_count, output_count),
    }


def _read_classes(parts: NamedComponents, levels: Levels | None, output_count: int) -> IntArray:
    """Return the codes of the classes that the network models. R drops those without rows."""
    class_count = len(levels or ())
    if levels is None or class_count == max(output_count, 2):
        return np.arange(class_count)
    if output_count == 1:
        texts = parts.get_strings("lev")
    else:
        texts = parts["fitted.values"].get_attribute("dimnames")[1].values
    return np.array([levels.texts.index(text) for text in texts], np.int64)


def _convert_network(saved: RObject, names: tuple[Any, ...], levels: Levels | None) -> Nnet:
    parts = NamedComponents.from_object(saved)
    response = ".outcome" if "terms" in parts else None
    return Nnet(**_read_fields(parts, names, levels), response=response)


def _convert_averaged_networks(
    parts: NamedComponents, names: tuple[Any, ...], levels: Levels | None
) -> AvNNet:
    networks = tuple(_convert_network(net, names, levels) for net in parts["model"].values)
    seeds = parts.get_numbers("seeds").astype(np.int64)[: len(networks)]
    if not len(seeds):  # early caret versions do not store them
        seeds = np.zeros(len(networks), np.int64)
    if parts.get_number("bag"):  # each network's fitted values are for other rows
        return AvNNet(networks, True, seeds)
    outputs = np.array([net.fitted_values for net in networks])
    return AvNNet(networks, False, seeds, outputs, outputs[0] + networks[0].residuals)


def _convert_multinom(
    parts: NamedComponents, names: tuple[Any, ...], levels: Levels | None
) -> Multinom:
    """R's network has a bias that is fixed at 0, and then the intercept as its first input."""
    fields = _read_fields(parts, names, levels)
    output_count = fields["n"][2]
    weights = parts.get_matrix("wts", 2 + len(names), output_count)[1:].T.ravel()
    size = (1 + len(names)) * (len(fields["classes"]) - 1)
    fields |= {"n": (len(names), 0, output_count), "wts": weights}
    return Multinom(
        **fields,
        rank=parts.get_integer("rank"),
        Hessian=parts.get_matrix("Hessian", size, size) if "Hessian" in parts else None,
    )


def _convert_pca_network(
    parts: NamedComponents, names: tuple[Any, ...], levels: Levels | None
) -> PcaNNet:
    r_names = parts.get_strings("coefnames") or names  # R quotes those that are not syntactic
    columns = np.flatnonzero(np.isin(r_names, parts.get_strings("names") or r_names))
    pc = read_preprocessing(parts["pc"], tuple(r_names[j] for j in columns), {})
    inputs = tuple(f"PC{j + 1}" for j in range(pc.numComp)) if pc.numComp else pc.names
    return PcaNNet(_convert_network(parts["model"], inputs, levels), pc, names, columns)
