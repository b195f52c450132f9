"""A fitted tree, with rpart's tables and printout, and a list of its nodes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from caretpy.methods.fitted_model import FittedModel, RowLabels
from caretpy.methods.rpart.printout import RpartSummary, format_summary, format_tree
from caretpy.methods.tree_nodes import Node
from caretpy.numerics.cart import Tree
from caretpy.numerics.cart.layout import LEFT, NEITHER, RIGHT
from caretpy.rcompat.factors import Levels, collation_key
from caretpy.rcompat.formats import as_text
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.choices import match_choice
from caretpy.runtime.lazy import declare_lazy_fields
from caretpy.runtime.validation import validate_float, validate_integer

LEAF = "<leaf>"


@declare_lazy_fields("xval_errors")
@dataclass(frozen=True, eq=False, repr=False)
class Rpart(FittedModel):
    """A fitted tree, with rpart's `frame`, `splits`, `cptable` and `variable_importance`.

    `cp` is the value it was pruned at, if that removed a split, and `omitted` counts the training
    rows that had no predictor value. `xval_errors` holds the table's ``xerror`` and ``xstd``.
    `y` and `terminal_numbers` are each training row's outcome and node, and `loss` is that of
    `parms`. The trees of an ensemble have none of these.

    >>> from caretpy import data, train
    >>> tree = train("Species ~ .", data=data("iris"), method="rpart", seed=1).finalModel
    >>> [(node.rule, node.yval) for node in tree.nodes() if node.is_leaf][:2]
    [('Petal.Length< 2.45', 'setosa'), ('Petal.Width< 1.75', 'versicolor')]
    """

    tree: Tree
    xNames: tuple[Any, ...]
    xlevels: dict[int, Levels]
    ylevels: Levels | None
    omitted: int = 0
    cp: float | None = None
    xval_errors: FloatArray | None = None
    y: FloatArray | None = None
    terminal_numbers: IntArray | None = None
    loss: FloatArray | None = None

    train_method = "rpart"

    @property
    def where(self) -> IntArray:
        """For each training row, the index in `frame` of its terminal node."""
        if self.terminal_numbers is None:
            raise ValueError("This tree does not hold its training rows. Pass `newdata`.")
        numbers, inverse = np.unique(self.terminal_numbers, return_inverse=True)
        retained = pd.Index(self.tree.nodes["number"])
        while ((indices := retained.get_indexer(numbers)) < 0).any():
            numbers = np.where(indices < 0, numbers // 2, numbers)  # the parent of a pruned node
        return indices[inverse]

    def predict(self, newdata: Any = None, type: str | None = None) -> pd.Series | pd.DataFrame:
        """Predict "prob" (the default for classes), "class", "vector" or "matrix".

        As in R, "vector" is the mean, or the class's number counted from 1. "matrix" adds the
        node's class counts, class probabilities and probability.
        """
        types = ["vector", "matrix", *(["prob", "class"] if self.ylevels else [])]
        type = match_choice(type or ("prob" if self.ylevels else "vector"), "type", types)
        indices, rows = self._find_nodes(newdata)
        values = self.tree.nodes["value"][indices]
        if self.ylevels is None:
            return rows.to_series(values)
        if type == "class":
            return rows.to_series(values.astype(np.int64), self.ylevels)
        if type == "prob":
            return rows.to_frame(self.tree.probabilities[indices], self.ylevels.labels)
        if type == "vector":
            return rows.to_series(values + 1)
        table = self.frame.iloc[:, -1 - 2 * len(self.ylevels) :]
        return rows.to_frame(
            np.column_stack([values + 1, table.to_numpy()[indices]]), ["yval", *table]
        )

    def trim(self) -> Rpart:
        """Return a copy without the training rows' outcomes and nodes."""
        return replace(self, y=None, terminal_numbers=None)

    def _find_nodes(self, newdata: Any) -> tuple[IntArray, RowLabels]:
        if newdata is None:
            return self.where, self.training_rows
        x, rows = self.read_newdata(newdata, "keep")
        return self.tree.find_terminal_nodes(x.values), rows

    def get_fitted(self) -> pd.Series | pd.DataFrame:
        return self.predict(type="class" if self.ylevels else "vector")

    def get_residuals(self, type: str = "usual") -> pd.Series:
        """Return the errors: for classes, the loss ("usual"), or "pearson" or "deviance" ones."""
        type = match_choice(type, "type", ["usual", "pearson", "deviance"])
        if self.y is None:
            raise ValueError(
                "This tree does not hold its training outcome, so it has no residuals."
            )
        indices, rows = self._find_nodes(None)
        values = self.tree.nodes["value"][indices]
        if self.ylevels is None:
            return rows.to_series(self.y - values)
        codes = self.y.astype(np.int64)
        if type == "usual":
            loss = 1 - np.eye(len(self.ylevels)) if self.loss is None else self.loss
            return rows.to_series(loss[codes, values.astype(np.int64)])
        probabilities = self.tree.probabilities[indices, codes]
        with np.errstate(divide="ignore"):
            if type == "pearson":
                return rows.to_series((1 - probabilities) / probabilities)
            return rows.to_series(-2 * np.log(probabilities))

    def prune(self, cp: float) -> Rpart:
        """Return the subtree without the splits whose complexity is `cp` or less."""
        tree = self.tree.prune(cp := validate_float(cp, "cp"))
        return self if len(tree.nodes) == len(self.tree.nodes) else replace(self, tree=tree, cp=cp)

    def summary(self, cp: float = 0, digits: int = 7) -> RpartSummary:
        """Describe each node and its splits, down to the complexity `cp`."""
        digits = validate_integer(digits, "digits", 1, 22)
        return RpartSummary(format_summary(self, validate_float(cp, "cp"), digits))

    def nodes(self, digits: int = 7) -> list[Node]:
        """Return the nodes in preorder, with thresholds rounded to `digits` significant digits."""
        tree, rules, labels = self.tree, {1: "root"}, self.ylevels.labels if self.ylevels else ()
        nodes = []
        for index, node in enumerate(tree.nodes):
            number, is_leaf = int(node["number"]), not node["right"]
            if not is_leaf:
                rules[2 * number] = self._format_rule(node["primary_split"], LEFT, digits)
                rules[2 * number + 1] = self._format_rule(node["primary_split"], RIGHT, digits)
            probabilities = tree.probabilities[index].tolist() if labels else []
            nodes.append(
                Node(
                    number=number,
                    rule=rules[number],
                    variable=None
                    if is_leaf
                    else self.xNames[tree.splits["column"][node["primary_split"]]],
                    n=int(node["n"]),
                    dev=float(node["risk"]),
                    yval=labels[int(node["value"])] if labels else float(node["value"]),
                    yprob=dict(zip(labels, probabilities, strict=True)) or None,
                    is_leaf=is_leaf,
                )
            )
        return nodes

    def _format_rule(self, index: int, side: int, digits: int) -> str:
        split = self.tree.splits[index]
        name = as_text(self.xNames[split["column"]])
        if split["column"] not in self.xlevels:
            operator = "< " if split["below_side"] == side else ">="
            return f"{name}{operator}{split['threshold']:.{digits}g}"
        texts = np.array(self.xlevels[split["column"]].texts, object)
        return f"{name}={','.join(texts[self.get_level_sides(index) == side])}"

    def get_level_sides(self, index: int) -> NDArray[Any]:
        """Return the side of each level under the split `index`, which must be on a factor."""
        split = self.tree.splits[index]
        level_count, side = len(self.xlevels[split["column"]]), split["below_side"]
        if side == NEITHER:
            return self.tree.sides[index, :level_count]
        return np.where(np.arange(level_count) < split["threshold"], side, -side)

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each node, by number. Classes have a ``count.`` and a ``prob.`` column each."""
        tree, nodes = self.tree, self.tree.nodes
        columns = {
            "var": [LEAF if node.is_leaf else node.variable for node in self.nodes()],
            "n": nodes["n"],
            "wt": nodes["weight"],
            "dev": nodes["risk"],
            "yval": self.ylevels.decode(nodes["value"]) if self.ylevels else nodes["value"],
            "complexity": nodes["complexity"] * tree.risk_scale,
            "ncompete": nodes["ncompete"],
            "nsurrogate": nodes["nsurrogate"],
        }
        if self.ylevels:
            for prefix, table in (("count", tree.counts), ("prob", tree.probabilities)):
                names = [f"{prefix}.{text}" for text in self.ylevels.texts]
                columns |= dict(zip(names, table.T, strict=True))
            root = np.where(tree.counts[0] > 0, tree.counts[0], 1)
            columns["nodeprob"] = tree.counts / root @ tree.prior
        return pd.DataFrame(columns, index=pd.Index(nodes["number"], name="node"))

    @property
    def splits(self) -> pd.DataFrame:
        """A row for each primary, competing and surrogate split, with its rule for going `left`."""
        splits, (split_nodes, _) = self.tree.splits, self.tree.locate_splits()
        return pd.DataFrame(
            {
                "node": self.tree.nodes["number"][split_nodes],
                "type": self._get_split_types(),
                "left": [self._format_rule(index, LEFT, 7) for index in range(len(splits))],
                "count": splits["count"],
                "improve": splits["improve"],
                "index": np.where(
                    np.isin(splits["column"], list(self.xlevels)), np.nan, splits["threshold"]
                ),
                "adj": splits["adj"],
            },
            index=self._get_column_names(splits["column"]),
        )

    def _get_split_types(self) -> np.ndarray:
        """Return "primary", "competing" or "surrogate" for each split."""
        split_nodes, offsets = self.tree.locate_splits()
        type_codes = np.sign(offsets) + (offsets > self.tree.nodes["ncompete"][split_nodes])
        return np.array(["primary", "competing", "surrogate"])[type_codes]

    def _get_column_names(self, columns: Any) -> pd.Index:
        return pd.Index([self.xNames[j] for j in columns], tupleize_cols=False)

    def sort_columns_by_name(self, columns: Any) -> list[int]:
        """Return the distinct `columns` in the order in which R sorts their names."""
        return sorted(set(columns), key=lambda j: collation_key(as_text(self.xNames[j])))

    @property
    def cptable(self) -> pd.DataFrame:
        """A row for each subtree of the cost-complexity pruning sequence."""
        table = pd.DataFrame(self.tree.cp_table, columns=["CP", "nsplit", "rel error"], copy=True)
        if self.xval_errors is not None:
            table[["xerror", "xstd"]] = self.xval_errors[: len(table)]
        if self.cp is not None:
            table.loc[len(table) - 1, "CP"] = self.cp
        return table.astype({"nsplit": int})

    @property
    def variable_importance(self) -> pd.Series:
        """By predictor, the sum of its primary gains, and of `adj` × gain as a surrogate."""
        tree, types = self.tree, self._get_split_types()
        split_nodes = tree.nodes[tree.locate_splits()[0]]
        gains = tree.splits["improve"][split_nodes["primary_split"]] * (
            1 if self.ylevels else split_nodes["risk"]
        )
        contributions = gains * np.where(types == "primary", 1, tree.splits["adj"])
        used_columns = self.sort_columns_by_name(
            tree.splits["column"][types != "competing"].tolist()
        )
        totals = np.bincount(tree.splits["column"], contributions, len(self.xNames))[used_columns]
        return pd.Series(totals, self._get_column_names(used_columns)).sort_values(
            ascending=False, kind="stable"
        )

    def sum_improvements(self, surrogates: bool, competes: bool) -> tuple[FloatArray, IntArray]:
        """Return by column the sum of ``improve``, as in caret's `varImp`, and the split count."""
        types = self._get_split_types()
        is_included = (surrogates | (types != "surrogate")) & (competes | (types != "competing"))
        splits, feature_count = self.tree.splits[is_included], len(self.xNames)
        sums = np.bincount(splits["column"], splits["improve"], feature_count).astype(float)
        return sums, np.bincount(splits["column"], minlength=feature_count)

    def predictors(self, surrogate: bool = True) -> list[Any]:
        """Return the predictors of the primary splits, then those of the surrogates."""
        types, columns = self._get_split_types(), self.tree.splits["column"]
        used_columns = [*columns[types == "primary"], *columns[(types == "surrogate") & surrogate]]
        return [self.xNames[j] for j in dict.fromkeys(used_columns)]

    def __str__(self) -> str:
        return format_tree(self) + self.format_notes()
