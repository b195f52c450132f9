"""The final model as plain arrays, so that it predicts the same with any xgboost, or with none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.xgboost.export import build_library_booster
from caretpy.methods.xgboost.kernels import (
    LEAF,
    LOGIT,
    Float32Array,
    Nodes,
    add_tree_outputs,
    apply_inverse_link,
    apply_link,
)
from caretpy.methods.xgboost.objectives import OBJECTIVES
from caretpy.rcompat.sums import compute_sum
from caretpy.runtime.arrays import FloatArray, IntArray

_MIN_BASE_PROBABILITY = np.float32(1e-6)


def to_float32(values: FloatArray) -> Float32Array:
    """Round to single precision. A value beyond its range becomes the largest finite one."""
    limit = float(np.finfo(np.float32).max)
    return np.clip(values, -limit, limit, out=np.empty(values.shape, np.float32))


@dataclass(frozen=True, eq=False, repr=False)
class XgbBooster:
    """A fitted xgboost model. It has one output, or one for each of more than two classes.

    Attributes:
        version: The version of xgboost that trained it.
        booster: "gbtree", "dart" or "gblinear".
        params: The parameters that xgboost was given, including its seed.
        niter: The number of boosting rounds.
        base_score: The initial prediction of each output.
        nodes, tree_offsets: Tree ``t`` is ``nodes[tree_offsets[t]:tree_offsets[t + 1]]``.
        tree_outputs, tree_weights: The output that each tree adds to, and its weight under DART.
        coefficients: For "gblinear", a row for each feature and then the intercepts; else empty.
    """

    version: str
    booster: str
    objective: str
    params: dict[str, Any]
    feature_names: tuple[Any, ...]
    class_count: int
    niter: int
    base_score: Float32Array
    nodes: Nodes
    tree_offsets: IntArray
    tree_outputs: IntArray
    tree_weights: Float32Array
    coefficients: Float32Array

    @property
    def nfeatures(self) -> int:
        return len(self.feature_names)

    def __repr__(self) -> str:
        return f"##### xgb.Booster\n# of features: {self.nfeatures} \n# of rounds:  {self.niter} "

    def predict_response(self, x: Predictors, round_count: int) -> FloatArray:
        """Return the predictions after `round_count` rounds, by (row, output)."""
        values, link = to_float32(x.values), OBJECTIVES[self.objective].link
        scores = self.base_score
        if link == LOGIT:
            scores = scores.clip(_MIN_BASE_PROBABILITY, 1 - _MIN_BASE_PROBABILITY)
        base_margins = np.array([apply_link(link, score) for score in scores], np.float32)
        margins = np.tile(base_margins, (len(values), 1))
        if self.booster == "gblinear":
            margins += self.coefficients[-1]
            for column, slopes in zip(values.T, self.coefficients[:-1], strict=True):
                margins += np.nan_to_num(column)[:, None] * slopes
        else:
            outputs = self.tree_outputs[: len(self.tree_outputs) * round_count // self.niter]
            add_tree_outputs(
                values, self.nodes, self.tree_offsets, outputs, self.tree_weights, margins
            )
        apply_inverse_link(link, margins)
        return margins.astype(np.float64)

    def to_booster(self) -> Any:
        """Return an ``xgboost.Booster`` that predicts as this model does."""
        return build_library_booster(self)

    def importance(self) -> pd.DataFrame:
        """Return the table of R's ``xgb.importance``, with the most important feature first."""
        names = np.fromiter(self.feature_names, object)
        if self.booster == "gblinear":
            return self._tabulate_coefficients(names)
        splits = self.nodes[self._list_split_indices()]
        columns = np.unique(splits["column"])
        table = {"Feature": names[columns]}
        ones = np.ones(len(splits), np.float32)
        terms = {"Gain": splits["gain"], "Cover": splits["cover"], "Frequency": ones}
        for name, values in terms.items():
            totals = np.zeros(self.nfeatures, np.float32)
            np.add.at(totals, splits["column"], values)
            used_totals = totals[columns].astype(np.float64)
            table[name] = used_totals / compute_sum(used_totals) if len(columns) else used_totals
        return pd.DataFrame(table).sort_values(
            "Gain", ascending=False, kind="stable", ignore_index=True
        )

    def _tabulate_coefficients(self, names: Any) -> pd.DataFrame:
        slopes = self.coefficients[:-1].T.astype(np.float64)
        order = np.argsort(-np.abs(slopes), axis=1, kind="stable")
        weights = np.take_along_axis(slopes, order, axis=1)
        table = pd.DataFrame({"Feature": names[order.ravel()], "Weight": weights.ravel()})
        if len(slopes) > 1:
            table["Class"] = np.repeat(np.arange(len(slopes)), self.nfeatures)
        return table

    def _list_split_indices(self) -> list[int]:
        """List the splits depth-first, right before left: the order in which xgboost sums gains."""
        left, right = self.nodes["left_child"].tolist(), self.nodes["right_child"].tolist()
        indices = []
        for root in self.tree_offsets[:-1].tolist():
            stack = [root]
            while stack:
                if left[index := stack.pop()] != LEAF:
                    indices.append(index)
                    stack += root + left[index], root + right[index]
        return indices
