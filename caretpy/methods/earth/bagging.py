"""Bagged MARS, as caret's ``bagEarth``."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.deviations import should_reproduce_bug
from caretpy.methods.earth.arguments import validate_arguments
from caretpy.methods.earth.fitted import Earth, invert_logit
from caretpy.methods.earth.fitting import build_model, fit_submodels, name_responses
from caretpy.methods.spec import Candidate, FitContext, Table
from caretpy.rcompat.printing import RPrintMixin
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_mean, compute_sum
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_integer

SWAPPED_CLASSES = (
    "bagEarth gives each of two classes its own probability; caret swaps them, and so predicts "
    "the less probable class."
)


@dataclass(frozen=True, eq=False, repr=False)
class BagEarth(RPrintMixin):
    """One MARS model for each bootstrap sample, in `fit`. `swaps_classes` is caret's bug."""

    fit: list[Earth]
    swaps_classes: bool

    @property
    def B(self) -> int:
        return len(self.fit)

    def average_predictions(self, x: FloatArray) -> FloatArray:
        """Return the mean prediction, or each class's probability, by (row, response)."""
        values = np.array([model.compute_linear_predictors(x) for model in self.fit])
        if self.fit[0].glm_estimates is None:
            return compute_mean(values[:, 0])[:, None]
        values = invert_logit(values)
        if values.shape[1] == 1:
            pair = [values, 1 - values] if self.swaps_classes else [1 - values, values]
            values = np.concatenate(pair, axis=1)
        means = compute_mean(values.reshape(self.B, -1)).reshape(values.shape[1:])
        return (means / compute_sum(means)).T

    def __str__(self) -> str:
        model = self.fit[0]
        return (
            f"Data:\n   # variables:\t {len(model.xNames)} \n"
            f"   # samples:\t {len(model.residuals)} \n\nB: {self.B} "
        )


@dataclass(frozen=True, eq=False)
class ResampleBag:
    """A resample's ensemble, and the data from which that of another `nprune` is fitted."""

    model: BagEarth
    training: FitContext


def validate_bagging_arguments(training: FitContext) -> None:
    validate_arguments(training)
    validate_integer(training.options["B"], "B", low=1)


def group_by_degree(grid: list[Candidate]) -> list[list[Candidate]]:
    """Put each degree's largest `nprune` first. The rest keep their order, which sets the draws."""
    groups: dict[int, list[Candidate]] = {}
    for candidate in grid:
        reordered = {name: candidate[name] for name in ("degree", "nprune")}
        groups.setdefault(candidate["degree"], []).append(reordered)
    for group in groups.values():
        group.insert(0, group.pop(int(np.argmax([member["nprune"] for member in group]))))
    return list(groups.values())


def _fit_ensemble(training: FitContext, candidate: Candidate, stream: Stream) -> BagEarth:
    whole, row_count, models = Table(training.x, training.y), len(training.x), []
    for _ in range(int(training.options["B"])):
        rows = np.sort(stream.sample_int(row_count, row_count, replace=True))
        sample = Table(whole.x.take(rows), whole.y.take(rows))
        weights = None if training.weights is None else training.weights[rows]
        context = replace(
            training, x=sample.x, y=sample.y, weights=weights, rows=rows, cut=(whole, sample)
        )
        submodels = fit_submodels(context, candidate)
        models.append(build_model(submodels, name_responses(whole.y), context, stream))
    is_binary = whole.y.n_classes == 2
    return BagEarth(models, is_binary and should_reproduce_bug(SWAPPED_CLASSES, training, stream))


def fit_bag(training: FitContext, candidate: Candidate, stream: Stream) -> BagEarth | ResampleBag:
    model = _fit_ensemble(training, candidate, stream)
    return model if training.last else ResampleBag(model, training)


def _select_ensemble(
    fitted: BagEarth | ResampleBag, candidate: Candidate, stream: Stream
) -> BagEarth:
    """caret draws new bootstrap samples for every prediction with a smaller `nprune`."""
    if isinstance(fitted, BagEarth):
        return fitted
    if candidate["nprune"] == fitted.model.fit[0].nprune:
        return fitted.model
    return _fit_ensemble(fitted.training, candidate, stream)


def predict_bag(
    fitted: BagEarth | ResampleBag, x: Predictors, candidate: Candidate, stream: Stream
) -> NDArray[Any]:
    values = predict_bag_probabilities(fitted, x, candidate, stream)
    return values[:, 0] if values.shape[1] == 1 else values.argmax(axis=1)


def predict_bag_probabilities(
    fitted: BagEarth | ResampleBag, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    return _select_ensemble(fitted, candidate, stream).average_predictions(x.values)
