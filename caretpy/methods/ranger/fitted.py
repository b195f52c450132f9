"""A fitted forest, with ranger's fields and printout."""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from caretpy.inputs.tables import Outcome, Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.ranger.encoding import LevelValues, encode_predictors
from caretpy.methods.ranger.kernels.trees import PredictionTotals, Trees
from caretpy.methods.ranger.votes import draw_seed, resolve_seed, select_majority_classes
from caretpy.metrics.errors import postResample
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.formats import as_text, format_number
from caretpy.rcompat.named_list import NamedList
from caretpy.rcompat.session import get_current_stream
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.summaries import compute_quantiles
from caretpy.rcompat.sums import compute_variance
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import (
    format_quoted_list,
    validate_choice,
    validate_float,
    validate_integer,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RangerForest(FittedModel):
    """A classification, probability or regression forest. Its public fields are ranger's.

    Attributes:
        names, levels, outcome: The predictors' names, any classes, and the training `y` if known.
        factors, level_values: By column index, a factor's levels and their numeric encoding.
        forest: The trees, in batches.
        imported_r_squared, imported_confusion: From `readRDS`, as R does not store the outcome.
        oob_predictions: Per training row: a class code, class probabilities, or a number.
        prediction_error: The out-of-bag error rate, Brier score or mean squared error.
        inbag_counts: By tree and training row, with `keep_inbag`.
        leaf_outcomes: By batch and node, with `quantreg`.
        lists_shifted_predictors: Whether `predictors` has caret's off-by-one bug, as in `emulate`.

    >>> from caretpy import data, train, trainControl
    >>> control = trainControl("none")
    >>> fit = train("Species ~ .", data=data("iris"), method="ranger", trControl=control, seed=1)
    >>> fit.finalModel.confusion_matrix.loc["setosa"].tolist()
    [50, 0, 0]
    """

    names: tuple[Any, ...]
    levels: Levels | None
    factors: dict[int, Levels]
    level_values: LevelValues
    forest: tuple[Trees, ...]
    probability: bool
    mtry: int
    min_node_size: int
    splitrule: str
    num_random_splits: int
    num_samples: int
    importance_mode: str
    importance_values: FloatArray | None = None
    outcome: NDArray[Any] | None = None
    oob_predictions: NDArray[Any] | None = None
    prediction_error: float = np.nan
    inbag_counts: NDArray[np.int32] | None = None
    leaf_outcomes: tuple[FloatArray, ...] | None = None
    lists_shifted_predictors: bool = False
    imported_r_squared: float | None = None
    imported_confusion: FloatArray | None = None

    train_method = "ranger"

    @property
    def treetype(self) -> str:
        if self.levels is None:
            return "Regression"
        return "Probability estimation" if self.probability else "Classification"

    @property
    def num_trees(self) -> int:
        return sum(map(len, self.forest))

    @property
    def num_independent_variables(self) -> int:
        return len(self.names)

    @property
    def predictions(self) -> pd.Series | pd.DataFrame | None:
        """The out-of-bag prediction of each training row; missing if it was never out of bag."""
        if self.oob_predictions is None:
            return None
        if self.levels and self.probability:
            return self.training_rows.to_frame(self.oob_predictions, self.levels.labels)
        return self.training_rows.to_series(self.oob_predictions, self.levels)

    @property
    def r_squared(self) -> float | None:
        """One minus `prediction_error` over the variance of the outcome."""
        if self.levels or self.outcome is None:
            return self.imported_r_squared
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(1 - np.divide(self.prediction_error, compute_variance(self.outcome)))

    @property
    def confusion_matrix(self) -> pd.DataFrame | None:
        """Out-of-bag counts of a classification forest, with a row for each true class."""
        if self.levels is None or self.probability or self.oob_predictions is None:
            return None
        labels, counts = pd.Index(self.levels.labels), self.imported_confusion
        if self.outcome is not None:
            counts, has_vote = np.zeros((len(labels), len(labels))), self.oob_predictions != MISSING
            np.add.at(counts, (self.outcome[has_vote], self.oob_predictions[has_vote]), 1)
        return pd.DataFrame(counts, labels.rename("true"), labels.rename("predicted"), np.int64)

    @property
    def variable_importance(self) -> pd.Series | None:
        if self.importance_values is None:
            return None
        return pd.Series(self.importance_values, list(self.names), copy=True)

    def get_importance(self) -> pd.Series:
        """Return `variable_importance`, as R's ``importance`` does."""
        if self.variable_importance is None:
            raise ValueError(
                'This forest has no importances. Train it with `importance`="impurity" or '
                '"permutation".'
            )
        return self.variable_importance

    def list_used_predictors(self) -> list[Any]:
        """Return the predictors that any tree splits on."""
        used = np.unique(np.concatenate([trees.list_split_features() for trees in self.forest]))
        if self.lists_shifted_predictors:
            used = used[used > 0] - 1
        return [self.names[j] for j in used]

    def compute_oob_scores(self) -> dict[str, float]:
        """Return the scores of ``trainControl(method="oob")``."""
        predicted = self.oob_predictions
        assert predicted is not None
        assert self.outcome is not None
        if self.probability:
            predicted = np.where(np.isnan(predicted[:, 0]), MISSING, predicted.argmax(axis=1))
        pair = (Outcome(values, self.levels).to_series() for values in (predicted, self.outcome))
        return postResample(*pair).to_dict()

    def treeInfo(self, tree: int = 0) -> pd.DataFrame:
        """Return a row for each node of one tree. Trees, nodes and columns count from 0.

        Values up to ``splitval`` go left. For a split by subsets, it is the bitmask of the levels
        that go right. A leaf has -1 for its children and ``splitvarID``.
        """
        tree = validate_integer(tree, "tree", 0, self.num_trees - 1)
        for trees in self.forest:
            if tree < len(trees):
                break
            tree -= len(trees)
        nodes = slice(*trees.root_offsets[tree : tree + 2])
        features, values = trees.features[nodes], trees.values[nodes]
        is_leaf, left = trees.left_children[nodes] == 0, trees.left_children[nodes] - nodes.start
        features = np.where(is_leaf, MISSING, np.maximum(features, ~features))
        columns = {
            "nodeID": np.arange(len(values)),
            "leftChild": np.where(is_leaf, MISSING, left),
            "rightChild": np.where(is_leaf, MISSING, left + 1),
            "splitvarID": features,
            "splitvarName": Levels(self.names).decode(features),
            "splitval": np.where(is_leaf, np.nan, values),
            "terminal": is_leaf,
        }
        if self.levels and self.probability:
            table = np.vstack([np.eye(len(self.levels)), trees.class_fractions])
            fractions = np.full((len(values), len(self.levels)), np.nan)
            fractions[is_leaf] = table[values[is_leaf].astype(np.int64)]
            names = [f"pred.{text}" for text in self.levels.texts]
            return pd.DataFrame(columns | dict(zip(names, fractions.T, strict=True)))
        predictions = Outcome(np.where(is_leaf, values, np.nan), self.levels).to_series()
        return pd.DataFrame(columns | {"prediction": predictions})

    def predict(
        self,
        newdata: Any = None,
        /,
        type: str = "response",
        quantiles: ArrayLike = (0.1, 0.5, 0.9),
        *,
        data: Any = None,
        seed: int | None = None,
        num_threads: int | None = None,
        verbose: bool = True,
    ) -> NamedList:
        """Predict the rows `data`, which may come first by position. Read ``predictions``.

        `type` is "response", "quantiles" or "terminalNodes". `seed` decides tied votes.
        `num_threads` and `verbose` are accepted for R's scripts.
        """
        validate_choice(type, "type", ("response", "quantiles", "terminalNodes"))
        if (newdata is None) == (data is None):
            raise TypeError("Pass the rows to predict once: by position, or as `data`.")
        x, rows = self.read_newdata(data if newdata is None else newdata, "keep")
        seed = resolve_seed(seed, get_current_stream())
        if type == "quantiles":
            predictions = self.predict_quantiles(x.to_frame(rows.index), quantiles)
        elif type == "terminalNodes":
            values = encode_predictors(x, self.level_values)
            leaves = [t.find_leaves(values) - t.root_offsets[:-1, None] for t in self.forest]
            predictions = rows.to_frame(np.concatenate(leaves).T)
        elif self.levels and self.probability:
            predictions = rows.to_frame(self._get_totals(x)[0] / self.num_trees, self.levels.labels)
        else:
            predictions = rows.to_series(self._select_outcomes(x, seed), self.levels)
        return NamedList(
            predictions=predictions,
            num_trees=self.num_trees,
            num_independent_variables=self.num_independent_variables,
            num_samples=len(x),
            treetype=self.treetype,
        )

    def predict_point(self, newdata: Any) -> Any:
        predictions = self.predict(newdata).predictions
        return predictions.idxmax(axis=1) if self.probability else predictions

    def predict_training_rows(self) -> Any:
        if self.predictions is None:
            raise ValueError("This forest has no out-of-bag predictions. Pass `oob_error`=True.")
        return self.predictions

    def predict_distribution(self, newdata: Any) -> Any:
        if not self.probability:
            raise ValueError("This forest has no probabilities. Grow it with `probability`=True.")
        return self.predict(newdata).predictions

    def predict_quantiles(
        self, x: pd.DataFrame, quantiles: ArrayLike = (0.1, 0.5, 0.9)
    ) -> pd.DataFrame:
        """Return a column for each of the conditional `quantiles`. It needs ``quantreg=True``.

        `x` must have the model's columns, `names`: no formula or preprocessing is applied.
        """
        if self.leaf_outcomes is None:
            raise ValueError("Quantile prediction needs a regression trained with `quantreg`=True.")
        probabilities = [validate_float(q, "quantiles", 0, 1) for q in np.ravel(quantiles).tolist()]
        x = pd.DataFrame(x)
        values = self._encode_frame(x)
        outcomes = [
            leaf_outcomes[trees.find_leaves(values)]
            for trees, leaf_outcomes in zip(self.forest, self.leaf_outcomes, strict=True)
        ]
        columns = [f"quantile= {as_text(q)}" for q in probabilities]
        table = compute_quantiles(np.concatenate(outcomes), probabilities)
        return pd.DataFrame(table.T, x.index, columns)

    def _encode_frame(self, frame: pd.DataFrame) -> FloatArray:
        if absent := [name for name in self.names if name not in frame]:
            raise ValueError(f"`x` lacks the model's columns {format_quoted_list(absent)}.")
        values = np.empty((len(frame), len(self.names)))
        for j, name in enumerate(self.names):
            if j not in self.factors:
                values[:, j] = frame[name].to_numpy(float, na_value=np.nan)
                continue
            codes, unseen = self.factors[j].encode(frame[name])
            if unseen:
                raise ValueError(
                    f"`x` column {name!r} has new levels {format_quoted_list(unseen)}."
                )
            values[:, j] = np.where(codes == MISSING, np.nan, codes)
        return encode_predictors(Predictors(values, self.names), self.level_values)

    def predict_outcomes(self, x: Predictors, stream: Stream) -> NDArray[Any]:
        """Return each row's number or class code."""
        return self._select_outcomes(x, draw_seed(stream))

    def _select_outcomes(self, x: Predictors, seed: int) -> NDArray[Any]:
        sums, first_votes = self._get_totals(x)
        if self.levels is None:
            return sums[:, 0] / self.num_trees
        if self.probability:
            return (sums / self.num_trees).argmax(axis=1)
        return select_majority_classes(sums, first_votes, seed)

    def predict_probabilities(self, x: Predictors, stream: Stream) -> FloatArray:
        """Return the mean of the leaves' class distributions."""
        draw_seed(stream)
        return self._get_totals(x)[0] / self.num_trees

    def _get_totals(self, x: Predictors) -> list[FloatArray]:
        """Return the sums and first votes. Classes and probabilities share one traversal."""
        if len(x.names) != len(self.names):
            raise ValueError(f"`x` must have {len(self.names)} columns, not {len(x.names)}.")
        totals = x.shared("ranger totals", lambda: x.map_rows(self._sum_trees), weakref.ref(self))
        return np.hsplit(totals, [len(self.levels) if self.levels else 1])

    def _sum_trees(self, x: Predictors) -> FloatArray:
        values = encode_predictors(x, self.level_values)
        totals = PredictionTotals(len(x), len(self.levels or ()))
        for trees in self.forest:
            totals.add_batch(trees, trees.find_leaves(values))
        return np.hstack([totals.sums, totals.first_votes])

    def __str__(self) -> str:
        fields: dict[str, Any] = {
            "Type": self.treetype,
            "Number of trees": self.num_trees,
            "Sample size": self.num_samples,
            "Number of independent variables": self.num_independent_variables,
            "Mtry": self.mtry,
            "Target node size": self.min_node_size,
            "Variable importance mode": self.importance_mode,
            "Splitrule": self.splitrule,
        }
        if self.splitrule == "extratrees":
            fields["Number of random splits"] = self.num_random_splits
        if self.levels is None:
            fields["OOB prediction error (MSE)"] = _format_score(self.prediction_error)
            fields["R squared (OOB)"] = _format_score(self.r_squared)
        elif self.probability:
            fields["OOB prediction error (Brier s.)"] = _format_score(self.prediction_error)
        else:
            percentage = f"{100 * self.prediction_error:.2f} %"
            fields["OOB prediction error"] = percentage.replace("nan", "NaN")
        lines = [f"{label + ':':<34}{value} " for label, value in fields.items()]
        return "\n".join(["Ranger result\n", *lines]) + self.format_notes()


def _format_score(score: float | None) -> str:
    return "NaN" if score is None or np.isnan(score) else format_number(score)
