"""caretEnsemble's greedy blend: forward selection with replacement (Caruana et al., 2004)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.spec import Candidate, FitContext, Model, OrderBy, Parameter
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin, format_frame
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_column_means, compute_mean, compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled

_NEAR_TIE = 1e-11  # relative to the scale of the squared errors


@dataclass(frozen=True, eq=False, repr=False)
class GreedyMSE(RPrintMixin):
    """`model_weights` has a row for each input and a column, summing to 1, for each class."""

    model_weights: pd.DataFrame
    RMSE: float
    max_iter: int

    def varImp(self) -> pd.DataFrame:
        """Return each input's share of the weights."""
        totals = self.model_weights.sum(axis=1)
        return (totals / totals.sum()).to_frame("Overall")

    def __str__(self) -> str:
        weights = self.model_weights
        weights = weights if weights.shape[1] > 1 else weights.set_axis(["[,1]"], axis=1)
        return f"Greedy MSE\nRMSE:  {format_number(self.RMSE)} \nWeights:\n{format_frame(weights)}"


def build_greedy_grid(
    x: Predictors, y: Outcome, length: int, search: str, stream: Stream
) -> list[Candidate]:
    return [{"max_iter": int(count)} for count in np.linspace(100, 250, length)]


def fit_greedy(training: FitContext, candidate: Candidate, stream: Stream) -> GreedyMSE:
    x, y, step_count = training.x.values, training.y, candidate["max_iter"]
    targets = np.eye(y.n_classes)[y.values] if y.levels else y.values[:, None]
    counts = [_count_selections(x, target, step_count) for target in targets.T]
    weights = np.column_stack(counts) / step_count
    error = float(np.sqrt(compute_mean(((x @ weights - targets) ** 2).ravel("F"))))
    columns = list(y.levels.labels) if y.levels else ["pred"]
    return GreedyMSE(pd.DataFrame(weights, list(training.x.names), columns), error, step_count)


def _count_selections(x: FloatArray, target: FloatArray, step_count: int) -> FloatArray:
    """Repeatedly add the column that minimises the mean's squared error, and count the selections.

    The weights sum to 1, so the blend's residual is the blend of the residuals, and their Gram
    matrix scores a step without reading the rows.
    """
    residuals = x - target[:, None]
    gram, counts = residuals.T @ residuals, np.zeros(x.shape[1])
    costs, increments = gram.diagonal().copy(), 2 * gram
    scale = _NEAR_TIE * (costs.max() + np.sqrt(costs.max() * (target @ target)) / 1000)
    raise_if_cancelled()
    for step in range(1, step_count + 1):
        best = costs.argmin()
        if np.count_nonzero(costs <= costs[best] + scale * step**2) > 1:
            best = _select_from_rows(x, target, counts)
        counts[best] += 1
        costs += increments[best]
    return counts


def _select_from_rows(x: FloatArray, target: FloatArray, counts: FloatArray) -> np.intp:
    """Decide a near tie with R's arithmetic, whose rounding picks the winner."""
    weights = (counts[:, None] + np.eye(len(counts))) / (counts.sum() + 1)
    blends = (weights.T.copy() @ x.T.copy()).T  # the operands in R's column-major layout
    return np.argmin(compute_column_means((blends - target[:, None]) ** 2))


def predict_greedy(
    fitted: GreedyMSE, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray | IntArray:
    blends = x.values @ fitted.model_weights.to_numpy()
    return blends[:, 0] if blends.shape[1] == 1 else blends.argmax(axis=1)


def predict_greedy_probabilities(
    fitted: GreedyMSE, x: Predictors, candidate: Candidate, stream: Stream
) -> FloatArray:
    blends = x.values @ fitted.model_weights.to_numpy()
    with np.errstate(invalid="ignore"):
        return blends / compute_sum(blends.T)[:, None]


class GreedyModel(Model):
    """The type of `GREEDY_MSE`. It is not a registered method, so files name it by this type."""


GREEDY_MSE = GreedyModel(
    method="greedyMSE",
    label="Greedy Mean Squared Error Optimizer",
    parameters=[Parameter("max_iter", int, "Max Iterations", low=1)],
    grid=build_greedy_grid,
    fit=fit_greedy,
    predict=predict_greedy,
    prob=predict_greedy_probabilities,
    sort=OrderBy(["max_iter"]),
)
