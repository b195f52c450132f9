"""The `Model` records of nnet, multinom, avNNet and pcaNNet, with their grids and predictions."""

from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.grids import cross_columns, make_even_sequence
from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.nnet.averaged import (
    AVERAGING_ARGUMENTS,
    AvNNet,
    fit_averaged_networks,
    validate_averaging_arguments,
)
from caretpy.methods.nnet.fitted import Nnet
from caretpy.methods.nnet.fitting import fit_multinom, fit_nnet
from caretpy.methods.nnet.options import (
    NETWORK_ARGUMENTS,
    OPTIMISER_ARGUMENTS,
    validate_common_arguments,
    validate_nnet_arguments,
)
from caretpy.methods.nnet.pca import PcaNNet, fit_pca_network, validate_pca_arguments
from caretpy.methods.spec import Candidate, Model, OrderBy, Parameter
from caretpy.rcompat.stream import Stream
from caretpy.runtime.arrays import FloatArray


def _predict_outcome(
    fitted: Nnet | AvNNet | PcaNNet, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    return fitted.predict_outcome(x, stream)


def _predict_probabilities(
    fitted: Nnet | AvNNet | PcaNNet, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    return fitted.predict_probabilities(x)


def _compute_importance(fitted: Nnet | AvNNet) -> pd.DataFrame:
    return fitted.compute_importance()


def _build_decay_values(length: int, search: str, stream: Stream) -> list[float]:
    """Return the decay values. NumPy's vectorised power may differ from R's in the last bit."""
    if search == "grid":
        return [0.0, *(10**power for power in make_even_sequence(-1, -4, length - 1).tolist())]
    return [10**power for power in stream.runif(length, -5, 1).tolist()]


def _build_nnet_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    if search == "grid":
        return cross_columns(
            {"size": range(1, 2 * length, 2), "decay": _build_decay_values(length, search, stream)}
        )
    sizes = 1 + stream.sample_int(20, length, replace=True)
    pairs = zip(sizes, _build_decay_values(length, search, stream), strict=True)
    return [{"size": size, "decay": decay} for size, decay in pairs]


def _build_multinom_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"decay": decay} for decay in _build_decay_values(length, search, stream)]


def _build_averaging_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    grid = _build_nnet_grid(x, y, length, search, stream)
    if search == "grid":
        return [candidate | {"bag": False} for candidate in grid]
    draws = stream.sample_int(2, length, replace=True).tolist()
    return [candidate | {"bag": draw == 0} for candidate, draw in zip(grid, draws, strict=True)]


_SIZE = Parameter("size", int, "#Hidden Units", low=0)
_DECAY = Parameter("decay", float, "Weight Decay", low=0)

_build_model = partial(
    Model,
    library="nnet",
    parameters=[_SIZE, _DECAY],
    grid=_build_nnet_grid,
    predict=_predict_outcome,
    prob=_predict_probabilities,
    sort=OrderBy(["size", "-decay"]),
    factors="expanded",
    takes_weights=True,
)

AVERAGED_NETWORKS = _build_model(
    method="avNNet",
    label="Model Averaged Neural Network",
    parameters=[_SIZE, _DECAY, Parameter("bag", bool, "Bagging")],
    grid=_build_averaging_grid,
    fit=fit_averaged_networks,
    arguments=NETWORK_ARGUMENTS | AVERAGING_ARGUMENTS,
    check=validate_averaging_arguments,
)

MODELS = [
    _build_model(
        method="nnet",
        label="Neural Network",
        reversed_classes="swaps_prob",
        fit=fit_nnet,
        arguments=NETWORK_ARGUMENTS,
        check=validate_nnet_arguments,
        varImp=_compute_importance,
    ),
    _build_model(
        method="multinom",
        label="Penalized Multinomial Regression",
        reversed_classes="swaps_prob",
        tasks=["classification"],
        parameters=[_DECAY],
        grid=_build_multinom_grid,
        fit=fit_multinom,
        sort=OrderBy(["-decay"]),
        arguments={"Hess": True} | OPTIMISER_ARGUMENTS,
        check=validate_common_arguments,
        varImp=_compute_importance,
    ),
    AVERAGED_NETWORKS,
    _build_model(
        method="pcaNNet",
        label="Neural Networks with Feature Extraction",
        fit=fit_pca_network,
        arguments=NETWORK_ARGUMENTS | {"thresh": 0.99},
        check=validate_pca_arguments,
        predictors=PcaNNet.predictors,
    ),
]
