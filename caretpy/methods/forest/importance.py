"""Permutation importance, and caret's ``varImp`` for a forest."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.methods.forest.fitted import Forest
from caretpy.methods.forest.kernels.builder import BatchResult
from caretpy.methods.forest.kernels.permutation_importance import accumulate_permutation_losses
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import validate_choice


class PermutationImportanceAccumulator:
    """Accumulates, over the trees, the out-of-bag loss from permuting each column.

    The loss is the decrease in accuracy, by class and overall, or the increase in squared error.
    """

    def __init__(self, x: FloatArray, y: Outcome, permutation_count: int, is_local: bool) -> None:
        self.x, self.y, self.permutation_count = x, y, permutation_count
        self.ntree, self.oob_counts = 0, np.zeros(len(y))
        self.sums, self.squared_sums = np.zeros((2, x.shape[1], y.n_classes + 1))
        self.local_sums = np.zeros(x.shape[::-1]) if is_local else None

    def add(self, batch: BatchResult) -> None:
        trees = batch.trees
        local_sums = np.empty((len(self.sums), 0)) if self.local_sums is None else self.local_sums
        accumulate_permutation_losses(
            trees.root_offsets, trees.node_links, trees.node_values, batch.inbag_counts,
            batch.permutation_states, self.x, self.y.values.astype(np.float64),
            int(self.permutation_count), self.sums, self.squared_sums, local_sums,
        )  # fmt: skip
        self.ntree += len(trees)
        if self.local_sums is not None:
            self.oob_counts += (batch.inbag_counts == 0).sum(axis=0)

    def compute_fields(self) -> dict[str, Any]:
        """Return the fields of `Forest` that hold the means and their standard errors."""
        means = self.sums / self.ntree
        with np.errstate(invalid="ignore"):
            return {
                "permutation_importance": means,
                "permutation_importance_se": np.sqrt(
                    (self.squared_sums / self.ntree - means * means) / self.ntree
                ),
                "localImportance": None
                if self.local_sums is None
                else self.local_sums / self.oob_counts,
            }


def compute_importance(
    fitted: Forest, type: int | None = None, class_: Any = None, scale: bool = True
) -> pd.DataFrame:
    """Return permutation importance (`type` 1) if available, or else impurity importance (2).

    `scale` divides permutation importance by its standard error. It has a column for each class,
    unless `type` is given; `class_` then selects one. With two classes, both get the average.
    """
    validate_choice(type, "type", (None, 1, 2))
    names = list(fitted.names)
    if class_ is not None and (type != 1 or not fitted.levels):
        raise ValueError("`class_` needs type=1, and a classification forest.")
    if (
        fitted.permutation_importance is None
        or fitted.permutation_importance_se is None
        or type == 2
    ):
        if type == 1:
            raise ValueError("type=1 is permutation importance, so train with importance=True.")
        return pd.DataFrame({"Overall": fitted.impurity_importance}, names)
    scores = fitted.get_importance(scale=scale).to_numpy()[:, :-1]
    if type == 1 or not fitted.levels:
        classes = fitted.classes
        column = -1 if class_ is None else classes.index(validate_choice(class_, "class_", classes))
        return pd.DataFrame({"Overall": scores[:, column]}, names)
    by_class = scores[:, :-1]
    if len(fitted.levels) == 2:
        by_class = np.repeat(by_class.mean(axis=1, keepdims=True), 2, axis=1)
    return pd.DataFrame(by_class, names, fitted.classes, copy=True)
