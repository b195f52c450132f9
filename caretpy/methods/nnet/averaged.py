"""caret's avNNet: the mean of several networks, each fitted from its own seed."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.nnet.fitted import Nnet, NnetSummary
from caretpy.methods.nnet.fitting import fit_least_squares_network
from caretpy.methods.nnet.options import validate_network_arguments
from caretpy.methods.probabilities import normalize_rows, softmax
from caretpy.methods.spec import Candidate, FitContext
from caretpy.rcompat.factors import MISSING
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_mean
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_integer

BAGGED_WEIGHTS = "`weights` followed their rows into each bag; caret leaves them unchanged."
AVERAGING_ARGUMENTS = {"repeats": 5, "seeds": None, "allowParallel": True}
_SEED_COUNT = 100_000
_MAX_SEED = 2**31 - 1


@dataclass(frozen=True, eq=False, repr=False)
class AvNNet(FittedModel):
    """The networks in `model`, each fitted from one of `seeds`, on a bootstrap sample if `bag`.

    A final model has `training_outputs`, by (network, row, output), and those rows' `targets`.

    >>> from caretpy import data, train
    >>> grid = {"size": 2, "decay": 0.1, "bag": True}
    >>> fit = train("Species ~ .", data=data("iris"), method="avNNet", tuneGrid=grid, repeats=2)
    >>> fit.finalModel.repeats, fit.finalModel.model[0].n
    (2, (4, 2, 3))
    """

    model: tuple[Nnet, ...]
    bag: bool
    seeds: IntArray
    training_outputs: FloatArray | None = None
    targets: FloatArray | None = None

    train_method = "nnet"  # caret measures the importance of a bare avNNet, but not of a `Train`

    @property
    def repeats(self) -> int:
        return len(self.model)

    @property
    def names(self) -> tuple[Any, ...]:
        return self.model[0].coefnames

    def predict_outputs(self, x: Predictors) -> FloatArray:
        """Return the mean of the networks' outputs, by (row, output)."""
        return x.shared(
            "avNNet", lambda: self._average([net.predict_outputs(x) for net in self.model]), self
        )

    def _average(self, outputs: list[FloatArray]) -> FloatArray:
        if self.model[0].lev is None:
            return compute_mean(np.hstack(outputs).T)[:, None]
        return reduce(np.add, outputs) / self.repeats

    def predict_outcome(self, x: Predictors, stream: Stream) -> NDArray[Any]:
        """Return numbers or class codes. A tie goes to the first class."""
        outputs = self.predict_outputs(x)
        return outputs[:, 0] if self.model[0].lev is None else _choose_classes(outputs)

    def predict_probabilities(self, x: Predictors) -> FloatArray:
        return normalize_rows(self.predict_outputs(x))

    def predict(self, newdata: Any = None, type: str = "raw") -> pd.Series | pd.DataFrame:
        """Return the "raw" mean outputs, or for classes also "class" or "prob".

        As in caret, without `newdata` each network's outputs for classes pass through a softmax.
        """
        first = self.model[0]
        type = match_choice(type, "type", ["raw", "class", "prob"] if first.lev else ["raw"])
        if newdata is None:
            outputs, rows = self._get_training_outputs(), self.training_rows
            means = self._average(list(map(softmax, outputs)) if first.lev else outputs)
        else:
            x, rows = self.read_newdata(newdata)
            means = self.predict_outputs(x)
        if type == "class":
            return rows.to_series(_choose_classes(means), first.lev)
        return first.label_predictions(means, rows, type)

    def _get_training_outputs(self) -> list[FloatArray]:
        if self.training_outputs is None:
            raise ValueError("This model holds no outputs for its training rows. Pass `newdata`.")
        return list(self.training_outputs)

    def get_fitted(self) -> pd.Series | pd.DataFrame:
        means = self._average(self._get_training_outputs())
        return self.model[0].label_predictions(means, self.training_rows)

    def get_residuals(self) -> pd.Series | pd.DataFrame:
        means = self._average(self._get_training_outputs())
        assert self.targets is not None
        return self.model[0].label_predictions(self.targets - means, self.training_rows)

    def coef(self) -> pd.DataFrame:
        """Return the weights, with a column for each network."""
        return pd.concat([net.coef() for net in self.model], axis=1)

    def summary(self) -> list[NnetSummary]:
        """Return the summary of each network."""
        return [net.summary() for net in self.model]

    def compute_importance(self) -> pd.DataFrame:
        """Return the mean of the networks' importances."""
        return reduce(pd.DataFrame.add, map(Nnet.compute_importance, self.model)) / self.repeats

    def __str__(self) -> str:
        bagging = "and Bagging" if self.bag else ""
        heading = f"Model Averaged Neural Network with {self.repeats} Repeats {bagging} "
        return f"{heading}\n\n{self.model[0]}\n{self.format_notes()}"


def _choose_classes(outputs: FloatArray) -> IntArray:
    return np.where(np.isnan(outputs[:, 0]), MISSING, outputs.argmax(axis=1))


def validate_averaging_arguments(training: FitContext) -> dict[str, Any]:
    """Validate the arguments, and return those that every fit of this call uses."""
    options = training.options
    validate_bool(options["allowParallel"], "allowParallel")
    repeats = validate_integer(options["repeats"], "repeats", 1, _SEED_COUNT)
    if (seeds := options["seeds"]) is not None:
        seeds = [validate_integer(seed, "seeds", -_MAX_SEED, _MAX_SEED) for seed in np.ravel(seeds)]
        if len(seeds) < repeats:
            raise ValueError(
                f"`seeds` has {len(seeds)} values, but `repeats` is {repeats}. "
                "Give a seed for each network."
            )
    return validate_network_arguments(training)


def fit_averaged_networks(training: FitContext, candidate: Candidate, stream: Stream) -> AvNNet:
    options, networks = training.options, []
    repeats = int(options["repeats"])
    if options["seeds"] is None:
        seeds = 1 + stream.sample_int(_SEED_COUNT, repeats)
    else:
        seeds = np.array(options["seeds"], np.int64).ravel()[:repeats]
    for number, seed in enumerate(seeds.tolist(), 1):
        if training.last and options["trace"]:
            print(f"\nFitting Repeat {number} \n")
        stream.reseed(seed)
        sample = _draw_bag(training, stream) if candidate["bag"] else training
        networks.append(fit_least_squares_network(sample, candidate, stream, response=None))
    model = AvNNet(tuple(networks), candidate["bag"], seeds)
    if not training.last:
        return model
    # Under `bag`, caret averages the fitted values of different rows.
    uses_fitted_values = not model.bag or stream.emulation.reproduces_caret_bugs
    outputs = [
        net.fitted_values if uses_fitted_values else net.predict_outputs(training.x)
        for net in networks
    ]
    y = training.y
    targets = np.eye(y.n_classes)[y.values] if y.levels else y.values[:, None].copy()
    return replace(model, training_outputs=np.array(outputs), targets=targets)


def _draw_bag(training: FitContext, stream: Stream) -> FitContext:
    rows, weights = stream.sample_int(len(training.y), replace=True), training.weights
    if (
        weights is not None
        and not np.array_equal(weights[rows], weights)
        and not should_reproduce_bug(BAGGED_WEIGHTS, training, stream)
    ):
        weights = weights[rows]
    return replace(training, x=training.x.take(rows), y=training.y.take(rows), weights=weights)
