"""caret's pcaNNet: a network on the principal components of the predictors."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.nnet.fitted import Nnet
from caretpy.methods.nnet.fitting import fit_least_squares_network
from caretpy.methods.nnet.options import validate_network_arguments
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.formats import format_number, round_to_digits
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import find_constant_columns
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_float

if TYPE_CHECKING:
    from caretpy.preprocess import PreProcess


@dataclass(frozen=True, eq=False, repr=False)
class PcaNNet(FittedModel):
    """The network `model`, whose inputs are the components that `pc` computes.

    `columns` are the indices of those predictors in `xNames` that were not constant.

    >>> from caretpy import data, train
    >>> grid = {"size": 2, "decay": 0.1}
    >>> fit = train("Species ~ .", data=data("iris"), method="pcaNNet", tuneGrid=grid)
    >>> fit.finalModel.pc.numComp, fit.finalModel.model.n
    (3, (3, 2, 3))
    """

    model: Nnet
    pc: PreProcess
    xNames: tuple[Any, ...]
    columns: IntArray

    train_method = "pcaNNet"

    def predictors(self) -> list[Any]:
        return [self.xNames[j] for j in self.columns]

    def _compute_components(self, x: Predictors) -> Predictors:
        def transform() -> Predictors:
            return self.pc.transform(replace(x.select(self.columns), names=self.pc.names))

        return x.shared("pcaNNet", transform, key=self.pc)

    def predict_outcome(self, x: Predictors, stream: Stream) -> NDArray[Any]:
        return self.model.predict_outcome(self._compute_components(x), stream)

    def predict_probabilities(self, x: Predictors) -> FloatArray:
        return self.model.predict_probabilities(self._compute_components(x))

    def predict(self, newdata: Any = None, type: str = "raw") -> pd.Series | pd.DataFrame:
        """Return the "raw" outputs, or for classes also "class" or "prob"."""
        net = self.model
        type = match_choice(type, "type", ["raw", "class", "prob"] if net.lev else ["raw"])
        if newdata is None:
            return net.label_predictions(net.fitted_values, self.training_rows, type)
        x, rows = self.read_newdata(newdata)
        return net.label_predictions(net.predict_outputs(self._compute_components(x)), rows, type)

    def __str__(self) -> str:
        row_count, column_count = self.pc.dim
        percent = format_number(round_to_digits(100 * self.pc.options.thresh, 2))
        return (
            "Neural Network Model with PCA Pre-Processing\n\n"
            f"Created from {row_count} samples and {column_count} variables\n"
            f"PCA needed {self.model.n[0]} components to capture {percent} percent of the "
            f"variance\n\n{self.model}\n"
        )


def validate_pca_arguments(training: FitContext) -> dict[str, bool]:
    """Validate the arguments, and return those that every fit of this call uses."""
    validate_float(training.options["thresh"], "thresh", 0, 1)
    return validate_network_arguments(training)


def fit_pca_network(training: FitContext, candidate: Candidate, stream: Stream) -> PcaNNet:
    columns, pc, components = training.x.shared(
        "pcaNNet components", lambda: _fit_components(training, stream), training.options["thresh"]
    )
    model = fit_least_squares_network(
        replace(training, x=components), candidate, stream, response=None
    )
    return PcaNNet(model, pc, training.x.names, columns)


def _fit_components(
    training: FitContext, stream: Stream
) -> tuple[IntArray, PreProcess, Predictors]:
    """Return the indices of the non-constant columns, their fitted PCA, and its scores."""
    from caretpy.preprocess import fit_preprocessing, validate_steps  # slow, and nnet needs neither

    columns = np.flatnonzero(~find_constant_columns(training.x.values))
    if not len(columns):
        raise ValueError("Every predictor is constant, so pcaNNet has no principal component.")
    x, options = training.x.select(columns), {"thresh": training.options["thresh"]}
    plan = validate_steps("pca", options, x, training.log.warn)
    return columns, *fit_preprocessing(x, None, plan, options, stream, training.log.warn)
