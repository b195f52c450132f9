"""A fitted gradient boosting machine: its predictions, trees, influences and printout."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.fitted_model import FittedModel
from caretpy.methods.gbm.kernels.splits import NODE, Nodes
from caretpy.methods.gbm.kernels.tree import add_tree_predictions
from caretpy.methods.gbm.losses import Distribution
from caretpy.runtime.arrays import BoolArray, FloatArray, IntArray
from caretpy.runtime.cancellation import raise_if_cancelled
from caretpy.runtime.choices import match_choice
from caretpy.runtime.validation import validate_bool, validate_integer

_STEPS_PER_BATCH = 100_000_000


def recode_columns(values: FloatArray, seen_levels: dict[int, IntArray]) -> FloatArray:
    """Transpose `values`, and recode factors as indices into `seen_levels`, or NaN if unseen."""
    columns = np.array(values.T, order="C")
    for j, level_codes in seen_levels.items():
        codes = columns[j]
        columns[j] = np.where(
            np.isin(codes, level_codes), np.searchsorted(level_codes, codes), np.nan
        )
    return columns


@dataclass(frozen=True, eq=False, repr=False)
class Gbm(FittedModel):
    """A gradient boosted model, with the fields of R's ``gbm`` object.

    Attributes:
        trees, c_splits: The nodes by (tree, node), and whether a level goes left by (tree, split,
            level). `pretty_tree` shows them as R does.
        var_levels: For each factor column, the codes of the levels seen in training.
        classes: The code of the class that each tree of a multinomial iteration is for.
        outcome_level_count: The number of levels of the outcome; 0 for regression.
        stages: The iteration counts, ascending, for which predictions are computed together.
        fit: The training rows' scores, by (row, class).
        train_error, valid_error, oobag_improve: A value for each iteration.
        data: With `keep_data`, the training rows' ``x``, ``y`` and ``w``, as gbm codes them.
        cv_error, cv_fitted: With `cv_folds`, the held-out deviance at each iteration, and the
            held-out scores at the best one.

    >>> from caretpy import data, train, trainControl
    >>> fit = train("Species ~ .", data=data("iris"), method="gbm", tuneLength=1,
    ...             trControl=trainControl("none"), seed=1)
    >>> fit.finalModel
    A gradient boosted model with multinomial loss function.
    50 iterations were performed.
    There were 4 predictors of which 4 had non-zero influence.
    """

    distribution: Distribution
    initF: float
    trees: Nodes
    c_splits: BoolArray
    var_names: tuple[Any, ...]
    var_levels: dict[int, IntArray]
    classes: IntArray
    outcome_level_count: int
    stages: tuple[int, ...]
    shrinkage: float
    n_minobsinnode: int
    bag_fraction: float
    nTrain: int
    fit: FloatArray
    train_error: FloatArray
    valid_error: FloatArray
    oobag_improve: FloatArray
    data: dict[str, FloatArray] | None = None
    cv_folds: int = 0
    cv_error: FloatArray | None = None
    cv_fitted: FloatArray | None = None

    train_method = "gbm"

    @property
    def num_classes(self) -> int:
        return len(self.classes)

    @property
    def n_trees(self) -> int:
        return len(self.trees) // self.num_classes

    @property
    def interaction_depth(self) -> int:
        return self.c_splits.shape[1]

    @property
    def train_fraction(self) -> float:
        return self.nTrain / len(self.fit)

    def predict_response(self, x: Predictors, n_trees: int) -> FloatArray:
        """Return the predictions by (class, row). One pass through the trees serves all stages."""
        stages = self.stages if n_trees in self.stages else (n_trees,)
        return x.shared("gbm", lambda: self._predict_stages(x, stages), key=(self, stages))[n_trees]

    def _predict_stages(self, x: Predictors, stages: tuple[int, ...]) -> dict[int, FloatArray]:
        scores = self.compute_scores(recode_columns(x.values, self.var_levels), stages)
        return {stage: self.distribution.invert_link(each) for stage, each in scores.items()}

    def compute_scores(self, columns: FloatArray, stages: tuple[int, ...]) -> dict[int, FloatArray]:
        """Return the scores by (class, row) at the ascending `stages`, for recoded `columns`."""
        self._validate_indices(len(columns))
        scores = np.full((self.num_classes, columns.shape[1]), self.initF)
        batch_size = 1 + _STEPS_PER_BATCH // max(scores.size * self.interaction_depth, 1)
        scores_by_stage = {}
        for previous_stage, stage in zip((0, *stages), stages, strict=False):
            for batch_start in range(previous_stage, stage, batch_size):
                raise_if_cancelled()
                batch = slice(
                    batch_start * len(scores), min(batch_start + batch_size, stage) * len(scores)
                )
                add_tree_predictions(self.trees[batch], self.c_splits[batch], columns, scores)
            scores_by_stage[stage] = scores.copy()
        return scores_by_stage

    def predict(self, newdata: Any = None, n_trees: Any = None, type: str = "link") -> Any:
        """Predict `newdata`, or the training rows, on the scale of the "link" or the "response".

        `n_trees` is by default the best iteration, if rows were held out. A list gives a column
        for each. A multinomial model gives a column for each class, or for a list an array by
        (row, class, iteration).
        """
        is_response = match_choice(type, "type", ("link", "response")) == "response"
        n_trees = self._find_default_iteration() if n_trees is None else n_trees
        stages = [validate_integer(count, "n_trees", 1) for count in np.ravel(n_trees).tolist()]
        if max(stages) > self.n_trees:
            warnings.warn(f"`n_trees` is reduced to the {self.n_trees} fitted.", stacklevel=2)
            stages = [min(stage, self.n_trees) for stage in stages]
        if newdata is None and self.data is not None:
            columns, rows = np.ascontiguousarray(self.data["x"].T), self.training_rows
        else:
            x, rows = self.read_newdata(newdata, "keep")
            columns = recode_columns(x.values, self.var_levels)
        scores = self.compute_scores(columns, tuple(sorted(set(stages))))
        if is_response:
            scores = {stage: self.distribution.invert_link(each) for stage, each in scores.items()}
        values = np.array([scores[stage] for stage in stages]).T
        if self.distribution.name != "multinomial":
            values = values[:, 0]
            return (
                rows.to_frame(values, stages) if np.ndim(n_trees) else rows.to_series(values[:, 0])
            )
        levels = self.require_inputs().schema.levels
        assert levels is not None
        labels = [levels.labels[code] for code in self.classes]
        return values if np.ndim(n_trees) else rows.to_frame(values[..., 0], labels)

    def predict_point(self, newdata: Any) -> Any:
        if not self.outcome_level_count:
            return self.predict(newdata, type="response")
        probabilities = self.predict_distribution(newdata)
        return probabilities.idxmax(axis=1)

    def predict_distribution(self, newdata: Any) -> Any:
        if not (self.distribution.is_binary or self.outcome_level_count):
            raise ValueError(f"A {self.distribution.name} gbm has no class probabilities.")
        response, levels = self.predict(newdata, type="response"), self.schema.levels
        if not (self.distribution.is_binary and self.outcome_level_count and levels):
            return response
        # `train` codes the first class as 1.
        return pd.concat([response, 1 - response], axis=1, keys=list(levels.labels))

    def find_best_iteration(self, method: str | None = None) -> int:
        """Return the number of iterations that `gbm_perf` selects."""
        if method is None:
            method = "test" if self.train_fraction < 1 else "cv" if self.cv_folds else "OOB"
        if match_choice(method, "method", ("OOB", "test", "cv")) == "OOB":
            return int(np.cumsum(self._smooth_improvements()).argmax()) + 1
        is_cv = "cv".startswith(method)
        errors = self.cv_error if is_cv else self.valid_error
        if errors is None or not np.isfinite(errors).any():
            requirement = "`cv_folds` above 1" if is_cv else "`train_fraction` below 1"
            raise ValueError(f"`method` {method!r} needs a model fitted with {requirement}.")
        return int(np.nanargmin(errors)) + 1

    def _smooth_improvements(self) -> FloatArray:
        """Return gbm's loess curve of `oobag_improve`, which has 4 to 50 equivalent parameters."""
        from skmisc.loess import loess

        if self.bag_fraction == 1 or not np.isfinite(self.oobag_improve).all():
            raise ValueError('`method` "OOB" needs a model fitted with `bag_fraction` below 1.')
        span = 1.2 * 3 / min(max(4, self.n_trees / 10), 50)
        iterations = np.arange(1.0, self.n_trees + 1)
        curve = loess(iterations, self.oobag_improve.copy(), span=span, trace_hat="approximate")
        with suppress(ValueError):  # raised once the fit is complete, where R only warns
            curve.fit()
        return np.array(curve.outputs.fitted_values)

    def _find_default_iteration(self) -> int:
        has_test_error = self.train_fraction < 1 and np.isfinite(self.valid_error).any()
        if has_test_error or self.cv_folds:
            return self.find_best_iteration("test" if has_test_error else "cv")
        return self.n_trees

    def _validate_indices(self, n_columns: int) -> None:
        """Raise ValueError if a child or column index is out of range: the kernel checks none."""
        trees, (n_trees, depth, max_level_count) = self.trees, self.c_splits.shape
        if trees.dtype == NODE and trees.shape == (n_trees, 3 * depth + 1):
            is_split = trees["first_child"] != 0
            child, column = trees["first_child"][is_split], trees["column"][is_split]
            factors = [
                j
                for j, level_codes in self.var_levels.items()
                if j >= 0 and len(level_codes) <= max_level_count
            ]
            if (
                ((child > is_split.nonzero()[1]) & (child <= 3 * depth - 2)).all()
                and ((column >= 0) & (column < n_columns)).all()
                and set(column[np.isnan(trees["threshold"][is_split])].tolist()) <= set(factors)
            ):
                return
        raise ValueError(
            "This gbm model is damaged: `trees` has an invalid shape or index. Train it again."
        )

    def relative_influence(self, n_trees: int | None = None) -> pd.Series:
        """Return each predictor's reduction in squared error in the first `n_trees` iterations."""
        iteration_count = (
            self.n_trees
            if n_trees is None
            else validate_integer(n_trees, "n_trees", 1, self.n_trees)
        )
        nodes = self.trees[: iteration_count * self.num_classes]
        splits = nodes[nodes["first_child"] != 0]
        gains = np.bincount(splits["column"], splits["gain"], len(self.var_names))
        return pd.Series(gains, pd.Index(self.var_names, tupleize_cols=False), float)

    def summary(
        self,
        n_trees: int | None = None,
        order: bool = True,
        normalize: bool = True,
        plotit: bool = False,
    ) -> pd.DataFrame:
        """Return the relative influences: by default as percentages, largest first."""
        if validate_bool(plotit, "plotit"):
            raise ValueError(
                "`plotit` must be False. Draw the influences with plot(varImp(model))."
            )
        influence = self.relative_influence(n_trees)
        if validate_bool(normalize, "normalize"):
            influence = 100 * influence / influence.sum()
        if validate_bool(order, "order"):
            influence = influence.sort_values(ascending=False, kind="stable")
        return pd.DataFrame({"var": influence.index, "rel.inf": influence})

    def pretty_tree(self, i_tree: int = 0) -> pd.DataFrame:
        """Return a tree, counted from 0, as ``pretty.gbm.tree`` does.

        For a split on a factor, `SplitCodePred` is missing and `LeftLevels` has the levels' codes.
        """
        tree = self.trees[validate_integer(i_tree, "i_tree", 0, len(self.trees) - 1)]
        visited, stack = [], [0]
        while stack:
            visited.append(stack.pop())
            if child := tree["first_child"][visited[-1]]:
                stack += [child + 2, child + 1, child]
        nodes, preorder_indices = tree[visited], np.zeros(len(tree), np.int64)
        preorder_indices[visited] = range(len(visited))
        is_split = nodes["first_child"] != 0
        child_columns = {
            name: np.where(is_split, preorder_indices[nodes["first_child"] + side], -1)
            for side, name in enumerate(["LeftNode", "RightNode", "MissingNode"])
        }
        return pd.DataFrame(
            {
                "SplitVar": np.where(is_split, nodes["column"], -1),
                "SplitCodePred": np.where(is_split, nodes["threshold"], nodes["value"]),
                **child_columns,
                "ErrorReduction": nodes["gain"],
                "Weight": nodes["weight"],
                "Prediction": nodes["value"],
                "LeftLevels": [self._get_left_levels(i_tree, node) for node in nodes],
            }
        )

    def _get_left_levels(self, i_tree: int, node: np.void) -> list[int]:
        if not node["first_child"] or not np.isnan(node["threshold"]):
            return []
        level_codes = self.var_levels[node["column"]]
        return level_codes[
            self.c_splits[i_tree, node["first_child"] // 3, : len(level_codes)]
        ].tolist()

    def __str__(self) -> str:
        lines = [
            f"A gradient boosted model with {self.distribution.name} loss function.",
            f"{self.n_trees} iterations were performed.",
        ]
        best = self._find_default_iteration()
        if self.cv_folds:
            lines.append(
                f"The best cross-validation iteration was {self.find_best_iteration('cv')}."
            )
        if self.train_fraction < 1 and np.isfinite(self.valid_error).any():
            lines.append(f"The best test-set iteration was {best}.")
        used_count = (self.relative_influence(best) > 0).sum()
        lines.append(
            f"There were {len(self.var_names)} predictors of which {used_count} "
            "had non-zero influence."
        )
        return "\n".join(filter(None, [self.direct_call, *lines])) + self.format_notes()
