"""A fitted forest, with randomForest's fields and printout."""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.inputs.tables import Predictors
from caretpy.methods.charts import Chart
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.forest import prediction
from caretpy.methods.forest.holdout import HoldoutResults, build_confusion_table, count_confusions
from caretpy.methods.forest.kernels.traversal import select_classes
from caretpy.methods.forest.kernels.trees import Trees, get_split_features, sum_tree_predictions
from caretpy.methods.forest.printout import format_forest
from caretpy.metrics.kernels import compute_e1071_agreement
from caretpy.rcompat.factors import MISSING, Levels
from caretpy.rcompat.machine import MACHINE_EPSILON
from caretpy.rcompat.stream import Stream
from caretpy.rcompat.sums import compute_variance
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.validation import (
    validate_argument_names,
    validate_bool,
    validate_choice,
    validate_integer,
)

LEAF = -1
"""In `getTree`, the status of a leaf, and the placeholder for its daughters and split variable."""


def shift_numeric_factor_codes(x: Predictors) -> FloatArray:
    """Return the values of `x`, with 1-based codes in the factors that R treats as numeric."""
    columns = [j for j, levels in x.factors.items() if levels.ordered or len(levels) == 1]
    if not columns:
        return x.values
    values = x.values.copy()
    values[:, columns] += 1
    return values


def prepare_traversal_values(x: Predictors) -> FloatArray:
    """Return the values of `x` in the layout that the traversal kernels take."""
    return np.require(shift_numeric_factor_codes(x), np.float64, ["C", "W"])


def encode_text_as_numbers(x: Predictors) -> Predictors:
    """Return `x` as randomForest reads it: each text value becomes its rank within these rows."""
    values = x.values.copy()
    for j, levels in x.factors.items():
        if levels.from_text:
            values[:, j] = np.unique(values[:, j], return_inverse=True)[1] + 1
    factors = {j: levels for j, levels in x.factors.items() if not levels.from_text}
    return Predictors(values, x.names, factors)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forest(FittedModel):
    """A random forest. Its properties are randomForest's fields, built from these arrays.

    Attributes:
        names, levels, outcome: The predictors' names, the classes if any, and the training `y`.
        forest: The trees, in batches.
        oob_errors: The out-of-bag error after each tree: MSE, or error rates overall and by class.
        impurity_importance: Per predictor, the mean decrease in impurity.
        permutation_importance, permutation_importance_se: The mean loss from permuting each
            predictor, by class and then overall, and its standard error.
        oob_times: How often each row was out of bag.
        inbag, proximity, localImportance: Arrays laid out as in R, if requested.
        reads_text_as_numbers: Whether it reproduces R's bug for text columns, as under `emulate`.
        test: The results for the `xtest` of a direct call.

    >>> from caretpy import data, train, trainControl
    >>> fit = train("Species ~ .", data=data("iris"), trControl=trainControl("none"), seed=1)
    >>> fit.finalModel.confusion.loc["setosa"].tolist()
    [50.0, 0.0, 0.0, 0.0]
    """

    call: str
    mtry: int
    names: tuple[Any, ...]
    levels: Levels | None
    outcome: NDArray[Any]
    forest: tuple[Trees, ...]
    oob_errors: FloatArray
    impurity_importance: FloatArray
    oob_predictions: NDArray[Any]
    oob_times: IntArray
    oob_votes: NDArray[np.int32] | None = None
    norm_votes: bool = True
    cutoff: FloatArray | None = None
    permutation_importance: FloatArray | None = None
    permutation_importance_se: FloatArray | None = None
    localImportance: FloatArray | None = None
    proximity: FloatArray | None = None
    inbag: NDArray[np.int32] | None = None
    reads_text_as_numbers: bool = False
    test: HoldoutResults | None = None

    train_method = "rf"

    @property
    def type(self) -> str:
        return "classification" if self.levels else "regression"

    @property
    def ntree(self) -> int:
        return sum(map(len, self.forest))

    @property
    def classes(self) -> list[Any]:
        return list(self.levels.labels) if self.levels else []

    @property
    def y(self) -> pd.Series:
        return self.training_rows.to_series(self.outcome, self.levels)

    @property
    def predicted(self) -> pd.Series:
        """The out-of-bag prediction of each training row; missing if it was never out of bag."""
        return self.training_rows.to_series(self.oob_predictions, self.levels)

    @property
    def votes(self) -> pd.DataFrame | None:
        """Each training row's out-of-bag votes: fractions, or counts if ``norm_votes=False``."""
        return None if self.oob_votes is None else self.label_oob_votes(self.norm_votes)

    @np.errstate(invalid="ignore")
    def label_oob_votes(self, is_normalized: bool) -> pd.DataFrame:
        assert self.oob_votes is not None
        votes = self.oob_votes / self.oob_times[:, None] if is_normalized else self.oob_votes
        return self.training_rows.to_frame(votes, self.classes)

    @property
    def err_rate(self) -> pd.DataFrame | None:
        """The out-of-bag error rate after each tree, overall and by class."""
        if not self.levels:
            return None
        return pd.DataFrame(self.oob_errors, columns=["OOB", *self.classes], copy=True)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Out-of-bag counts, with a row for each observed class, and its ``class.error``."""
        if not self.levels:
            return None
        return build_confusion_table(self._count_confusions(), self.classes)

    def _count_confusions(self) -> IntArray:
        return count_confusions(self.outcome, self.oob_predictions, len(self.classes))

    @property
    def mse(self) -> FloatArray | None:
        """The out-of-bag mean squared error after each tree."""
        return None if self.levels else self.oob_errors

    @property
    def rsq(self) -> FloatArray | None:
        """One minus `mse` over the variance of the outcome."""
        return None if self.levels else self._compute_r_squared()

    def _compute_r_squared(self) -> FloatArray:
        n = len(self.outcome)
        with np.errstate(divide="ignore", invalid="ignore"):
            return 1 - self.oob_errors / (compute_variance(self.outcome) * (n - 1) / n)

    @property
    def importance(self) -> pd.DataFrame:
        """Unscaled permutation importance, if requested, followed by impurity importance."""
        impurity_name = "MeanDecreaseGini" if self.levels else "IncNodePurity"
        if self.permutation_importance is None:
            return self._build_predictor_frame(self.impurity_importance, [impurity_name])
        values = np.column_stack([self.permutation_importance, self.impurity_importance])
        return self._build_predictor_frame(
            values, [*self._get_permutation_measure_names(), impurity_name]
        )

    @property
    def importanceSD(self) -> pd.DataFrame | pd.Series | None:
        """The standard errors of permutation importance."""
        if self.permutation_importance_se is None:
            return None
        errors = self._build_predictor_frame(
            self.permutation_importance_se, self._get_permutation_measure_names()
        )
        return errors if self.levels else errors.iloc[:, 0]

    def get_importance(
        self, type: int | None = None, class_: Any = None, scale: bool = True
    ) -> pd.DataFrame:
        """Return permutation importance (`type` 1), impurity importance (2), or all there is.

        `scale` divides permutation importance by its standard error. With `type` 1, `class_`
        selects a class's column instead of the overall one.
        """
        table, errors = self.importance, self.permutation_importance_se
        if validate_choice(type, "type", (None, 1, 2)) == 1 and errors is None:
            raise ValueError("type=1 is permutation importance, so train with importance=True.")
        if class_ is not None and (type != 1 or not self.levels):
            raise ValueError("`class_` needs type=1, and a classification forest.")
        if validate_bool(scale, "scale") and errors is not None:
            table.iloc[:, :-1] /= np.where(errors < MACHINE_EPSILON, 1, errors)
        if class_ is not None:
            return table.iloc[
                :, [self.classes.index(validate_choice(class_, "class_", self.classes))]
            ]
        return table if type is None else table.iloc[:, [-2 if type == 1 else -1]]

    def _get_permutation_measure_names(self) -> list[Any]:
        return [*self.classes, "MeanDecreaseAccuracy" if self.levels else "%IncMSE"]

    def _build_predictor_frame(self, values: FloatArray, columns: list[Any]) -> pd.DataFrame:
        return pd.DataFrame(values, list(self.names), columns, copy=True)

    def getTree(self, k: int = 0, labelVar: bool = False) -> pd.DataFrame:
        """Return a row for each node of tree `k`. Trees, nodes, columns and classes count from 0.

        Values up to the split point go left. For an unordered factor the split point is a mask of
        the levels that go left, the first level being the lowest bit. `labelVar` gives names.
        """
        k = validate_integer(k, "k", low=0, high=self.ntree - 1)
        for trees in self.forest:
            if k < len(trees):
                break
            k -= len(trees)
        nodes = trees.get_node_slice(k)
        links, values = trees.node_links[nodes], trees.node_values[nodes]
        left, is_split = links[:, 1].astype(np.int64), links[:, 1] > 0
        columns: Any = np.full(len(links), LEAF)
        columns[is_split] = get_split_features(links)
        predictions: Any = trees.node_means[nodes]
        if self.levels:
            predictions = np.where(is_split, MISSING, values).astype(np.int64)
        if validate_bool(labelVar, "labelVar"):
            columns = Levels(self.names).decode(columns)
            predictions = self.levels.decode(predictions) if self.levels else predictions
        return pd.DataFrame(
            {
                "left daughter": np.where(is_split, left, LEAF),
                "right daughter": np.where(is_split, left + 1, LEAF),
                "split var": columns,
                "split point": np.where(is_split, values, 0.0),
                "status": np.where(is_split, 1 if self.levels else -3, LEAF),
                "prediction": predictions,
            }
        )

    def get_used_predictors(self) -> list[Any]:
        """Return the predictors that any tree splits on."""
        is_used = np.zeros(len(self.names), bool)
        for trees in self.forest:
            is_used[get_split_features(trees.node_links)] = True
        return [self.names[j] for j in np.flatnonzero(is_used)]

    def compute_oob_scores(self) -> dict[str, float]:
        """Return the scores of ``trainControl(method="oob")``."""
        if not self.levels:
            return {
                "RMSE": float(np.sqrt(self.oob_errors[-1])),
                "Rsquared": self._compute_r_squared()[-1],
            }
        kappa = compute_e1071_agreement(self._count_confusions()[None])[1][0]
        return {"Accuracy": 1 - self.oob_errors[-1, 0], "Kappa": kappa}

    def average_tree_predictions(self, x: Predictors) -> FloatArray:
        """Return the vote fractions by row and class; for regression, one column of means."""
        if len(x.names) != len(self.names):
            raise ValueError(f"`x` must have {len(self.names)} columns, not {len(x.names)}.")

        rows = encode_text_as_numbers(x) if self.reads_text_as_numbers else x
        votes = x.shared(
            "rf votes", lambda: rows.map_rows(self._sum_predictions), weakref.ref(self)
        )
        return votes / self.ntree

    def find_leaves(self, x: Predictors) -> tuple[IntArray, FloatArray]:
        """Return each row's leaf index, and that leaf's prediction, by row and tree."""
        rows = encode_text_as_numbers(x) if self.reads_text_as_numbers else x
        values = prepare_traversal_values(rows)
        leaves = [trees.find_leaves(values) for trees in self.forest]
        predictions = [
            trees.node_values[indices + trees.root_offsets[:-1, None]]
            for trees, indices in zip(self.forest, leaves, strict=True)
        ]
        return np.concatenate(leaves).T, np.concatenate(predictions).T

    def _sum_predictions(self, x: Predictors) -> FloatArray:
        return sum_tree_predictions(self.forest, shift_numeric_factor_codes(x), len(self.classes))

    def predict_classes(
        self, x: Predictors, stream: Stream, cutoff: FloatArray | None = None
    ) -> IntArray:
        """Return each row's class code. As in R, breaking ties leaves the saved state unchanged."""
        thresholds = self.cutoff if cutoff is None else cutoff
        assert thresholds is not None
        return select_classes(
            self.average_tree_predictions(x) / thresholds, stream.get_unsaved_state()
        )

    def predict(self, newdata: Any = None, type: str = "response", **options: Any) -> Any:
        """Predict `newdata`, or give the out-of-bag predictions. See `predict_forest`."""
        validate_argument_names(options, prediction.OPTIONS, "A forest's `predict`")
        return prediction.predict_forest(self, newdata, type, **options)

    def compute_partial_dependence(self, *arguments: Any) -> pd.DataFrame:
        """Return the numbers of `partialPlot`."""
        return prediction.compute_partial_dependence(self, *arguments)

    def build_chart(self) -> Chart:
        """Describe the out-of-bag error after each tree, overall and by class."""
        errors = pd.DataFrame({"OOB": self.mse}) if self.err_rate is None else self.err_rate
        table = pd.DataFrame(
            {
                "trees": np.tile(np.arange(1, self.ntree + 1), errors.shape[1]),
                "Series": errors.columns.repeat(self.ntree),
                "Error": errors.to_numpy().ravel(order="F"),
            }
        )
        return Chart(table, "trees", "Error", group="Series")

    def __str__(self) -> str:
        return format_forest(self)
