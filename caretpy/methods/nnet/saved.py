"""The saved classes of nnet, multinom, avNNet and pcaNNet."""

import numpy as np

from caretpy.methods.nnet.averaged import AvNNet
from caretpy.methods.nnet.fitted import Multinom, MultinomSummary, Nnet, NnetSummary
from caretpy.methods.nnet.kernels import network
from caretpy.methods.nnet.pca import PcaNNet
from caretpy.serialization.declarations import Dimensions, add_fields, declare_class
from caretpy.serialization.validation import (
    require,
    require_arrays,
    require_floats,
    require_indices,
)


def _validate_model(model: Nnet) -> None:
    input_count, hidden_count, output_count = model.n
    require_indices("n", model.n, 2**31)
    require_indices("output_type", model.output_type, network.SOFTMAX + 1)
    output_fan_in = 1 + hidden_count + (input_count if model.skip else 0)
    require_floats(
        model,
        wts=(hidden_count * (1 + input_count) + output_count * output_fan_in,),
        fitted_values=(None, output_count),
        residuals=(None, output_count),
    )
    require(output_count and input_count == len(model.coefnames), "`n` must match `coefnames`")
    require_arrays(model, np.int64, classes=(0 if model.lev is None else max(output_count, 2),))
    require_indices("classes", model.classes, max(len(model.lev or ()), 1))


def _get_dimensions(model: Nnet) -> Dimensions:
    return Dimensions(model.n[0], len(model.lev or ()))


def _validate_averaged_networks(model: AvNNet) -> None:
    require_arrays(model, np.int64, seeds=(len(model.model),))
    shapes = {(net.n, net.lev is None) for net in model.model}
    require(len(shapes) == 1, "`model` must hold networks, all of one shape")
    class_count = len(model.model[0].lev or ())
    require(model.model[0].n[2] == max(class_count, 1), "`model` needs an output for each class")
    require_floats(model, targets=(None, model.model[0].n[2]))
    shape = () if model.targets is None else model.targets.shape
    require_floats(model, training_outputs=(model.repeats, *shape))


def _validate_pca_network(model: PcaNNet) -> None:
    require_arrays(model, np.int64, columns=(len(model.pc.names),))
    require_indices("columns", model.columns, len(model.xNames))
    component_count = model.pc.numComp or len(model.columns)
    require(model.model.n[0] == component_count, "`model` needs an input for each component")


declare_class(
    "nnet.model",
    Nnet,
    "n wts value convergence decay kind skip coefnames lev classes fitted_values residuals "
    "response inputs",
    renamed={"kind": "output_type"},
    migrations=[add_fields(response=".outcome"), add_fields(inputs=None)],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class("nnet.summary", NnetSummary, "heading wts")
declare_class(
    "multinom.model",
    Multinom,
    "n wts value convergence decay kind skip coefnames lev classes fitted_values residuals rank "
    "Hessian response inputs",
    renamed={"kind": "output_type"},
    migrations=[add_fields(response=".outcome"), add_fields(inputs=None)],
    validate=_validate_model,
    get_dimensions=_get_dimensions,
)
declare_class(
    "multinom.summary", MultinomSummary, "coefficients standard_errors Wald_ratios deviance AIC"
)
declare_class(
    "avnnet.model",
    AvNNet,
    "model bag seeds training_outputs targets inputs",
    validate=_validate_averaged_networks,
    get_dimensions=lambda model: _get_dimensions(model.model[0]),
)
declare_class(
    "pcannet.model",
    PcaNNet,
    "model pc xNames columns inputs",
    validate=_validate_pca_network,
    get_dimensions=lambda model: Dimensions(len(model.xNames), len(model.model.lev or ())),
)
