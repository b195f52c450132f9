"""A fitted AdaBoost model, with the fields and printout of the ada package."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.methods.rpart.fitted import Rpart
from caretpy.numerics.cart import Tree
from caretpy.numerics.cart.boosting import accumulate_extended, compute_half_log_odds
from caretpy.rcompat.formats import format_number
from caretpy.rcompat.printing import RPrintMixin, format_matrix, format_vector
from caretpy.runtime.arrays import FloatArray, IntArray

_BURN_IN_ITERATIONS = 5  # initial iterations that the printed out-of-bag minimum excludes
_NAN_SCORE_REPLACEMENT = 0.51


def compute_tree_scores(tree: Tree, x: FloatArray, type: str) -> FloatArray:
    """Return the score of `tree` for each row of `x`. Positive scores favour the second class."""
    values = tree.nodes["value"]
    if type == "discrete":
        values = 2 * values - 1
    elif type == "real":
        values = compute_half_log_odds(tree.probabilities[:, 1].copy(), False)
        values[np.isnan(values)] = _NAN_SCORE_REPLACEMENT
    return values[tree.find_terminal_nodes(x)]


@dataclass(frozen=True, eq=False, repr=False)
class Ada(RPrintMixin):
    """Boosted `trees` and their coefficients `alpha`.

    Attributes:
        actual: The training outcome.
        F, lw: The training rows' final margins and weights.
        errs: By iteration, the training error, 1 - kappa, and the out-of-bag error.

    >>> from caretpy import data, train, trainControl
    >>> grid = {"iter": 10, "maxdepth": 1, "nu": 0.1}
    >>> fit = train("Class ~ .", data=data("Sonar"), method="ada", tuneGrid=grid, seed=1)
    >>> fit.finalModel.alpha.shape
    (10,)
    """

    trees: list[Rpart]
    alpha: FloatArray
    loss: str
    type: str
    nu: float
    bag_frac: float
    actual: Outcome
    F: FloatArray
    lw: FloatArray
    errs: pd.DataFrame | None

    @property
    def iter(self) -> int:
        return len(self.trees)

    def compute_margins(self, x: FloatArray, stages: set[int]) -> dict[int, FloatArray]:
        """Return each row's weighted sum of tree scores, for each tree count in `stages`."""
        high, low, margins = np.zeros(len(x)), np.zeros(len(x)), {}
        for stage, (tree, alpha) in enumerate(zip(self.trees, self.alpha, strict=True), 1):
            accumulate_extended(high, low, compute_tree_scores(tree.tree, x, self.type) * alpha)
            if stage in stages:
                margins[stage] = high + low
        return margins

    @property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrix of the training rows, by (observed, predicted) class."""
        assert self.actual.levels is not None
        labels = list(self.actual.levels.labels)
        counts = np.bincount(2 * self.actual.values + (self.F > 0), minlength=4).reshape(2, 2)
        rows = pd.Index(labels, name="True value")
        return pd.DataFrame(counts, rows, pd.Index(labels, name="Final Prediction"))

    def __str__(self) -> str:
        assert self.errs is not None
        assert self.actual.levels is not None
        counts, texts = self.confusion.to_numpy(), self.actual.levels.texts
        label_width, width = (
            max(len("True value"), *(len(t) + 2 for t in texts)),
            len(str(counts.max())),
        )
        columns = [(t, [f"{n:{width}}" for n in c]) for t, c in zip(texts, counts.T, strict=True)]
        max_label_length = max(map(len, texts))
        names = [text.ljust(max_label_length).rjust(label_width) for text in texts]
        oob_errors = self.errs["oob.err"].iloc[
            _BURN_IN_ITERATIONS if self.iter > _BURN_IN_ITERATIONS else 0 :
        ]
        best_iterations = {
            f"{name}1": str(self.errs[name].idxmin()) for name in ("train.err", "train.kap")
        }
        return "\n".join(
            [
                f"\nLoss: {self.loss} Method: {self.type}   Iteration: {self.iter} ",
                f"\nFinal Confusion Matrix for Data:\n{' ' * label_width}Final Prediction",
                format_matrix(columns, names, corner="True value"),
                f"\nTrain Error: {format_number(round(1 - counts.trace() / counts.sum(), 3))} ",
                f"\nOut-Of-Bag Error:  {format_number(round(oob_errors.min(), 3))}  "
                f"iteration= {oob_errors.idxmin()} ",
                "\nAdditional Estimates of number of iterations:\n",
                f"{format_vector(best_iterations)}\n",
            ]
        )


class ErrorHistory:
    """Accumulates `Ada.errs`.

    A row's out-of-bag prediction is its majority class over the iterations that excluded it.
    """

    def __init__(self, classes: IntArray) -> None:
        self._classes = classes
        self._vote_margins, self._was_out_of_bag = (
            np.zeros(len(classes)),
            np.zeros(len(classes), bool),
        )
        self._errors: list[tuple[float, float, float]] = []

    def record_iteration(self, margins: FloatArray, bag: IntArray) -> None:
        row_count, predicted, observed = len(margins), margins > 0, self._classes == 1
        is_out_of_bag = np.bincount(bag, minlength=row_count) == 0
        self._vote_margins += is_out_of_bag * np.sign(margins)
        self._was_out_of_bag |= is_out_of_bag
        oob_error = (
            np.count_nonzero(self._was_out_of_bag & ((self._vote_margins > 0) != observed))
            / row_count
        )
        accuracy = np.count_nonzero(predicted == observed) / row_count
        chance_accuracy = (
            predicted.sum() * observed.sum() + (~predicted).sum() * (~observed).sum()
        ) / row_count**2
        kappa = (
            (accuracy - chance_accuracy) / (1 - chance_accuracy)
            if predicted.any() and not predicted.all()
            else 0.0
        )
        self._errors.append((1 - accuracy, 1 - kappa, oob_error))

    def to_frame(self) -> pd.DataFrame:
        iterations = pd.RangeIndex(1, len(self._errors) + 1, name="iter")
        return pd.DataFrame(self._errors, iterations, ["train.err", "train.kap", "oob.err"])
