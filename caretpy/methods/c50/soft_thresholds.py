"""``fuzzyThreshold``: the range around each threshold in which both branches are plausible."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from caretpy.methods.c50.classifiers import Tree
from caretpy.methods.c50.kernels.layout import MIN_BRANCH_WEIGHT, THRESHOLD, Array
from caretpy.methods.c50.problem import Problem
from caretpy.runtime.arrays import IntArray

type _Visit = Iterator[tuple[int, IntArray, bool]]
"""Yields each child to visit, with its rows and whether they all have the weight 1."""


def soften_thresholds(tree: Tree, problem: Problem, weights: Array, has_unit_weights: bool) -> None:
    """Set `lower`, `middle` and `upper` in place. `weights` drift as in `kernels.routing`."""
    softener = _Softener(tree, problem, weights, tree.leaf_errors)
    with np.errstate(invalid="ignore", divide="ignore"):
        for visit in (softener.update_errors, softener.find_bounds):
            stack = [visit(0, np.arange(len(weights)), has_unit_weights)]
            while stack:
                if (child := next(stack[-1], None)) is None:
                    stack.pop()
                else:
                    stack.append(visit(*child))


@dataclass(frozen=True)
class _Softener:
    tree: Tree
    problem: Problem
    weights: Array
    leaf_errors: Array

    def _split_rows(self, index: int, rows: IntArray) -> tuple[IntArray, dict[int, IntArray]]:
        """Return the rows whose value is missing, and the other rows by child."""
        node = self.tree.nodes[index]
        values = self.problem.table.values[node["feature"], rows]
        is_known = ~np.isnan(values)
        if node["kind"] == THRESHOLD:
            branches = 1 + (values[is_known] > node["cut"])
        else:
            branches = self.tree.branches[index, values[is_known].astype(int)]
        first, known = int(node["first_child"]), rows[is_known]
        return rows[~is_known], {
            first + b: known[branches == b] for b in range(node["child_count"])
        }

    def _sum_weights(self, rows: IntArray, has_unit_weights: bool) -> np.float32:
        return np.float32(len(rows) if has_unit_weights else self.weights[rows].sum(dtype=float))

    def _sum_unscaled_weights(self, rows: IntArray) -> np.float32:
        multipliers = self.problem.class_multipliers[self.problem.table.classes[rows]]
        return np.float32((self.weights[rows] / multipliers).sum(dtype=float))

    def _enter(
        self, child: int, rows: IntArray, missing: IntArray, share: np.floating, is_unit: bool
    ) -> _Visit:
        self.weights[missing] *= share
        yield child, np.concatenate([missing, rows]), is_unit and not len(missing)
        self.weights[missing] /= share

    def update_errors(self, index: int, rows: IntArray, is_unit: bool) -> _Visit:
        """Recompute the errors of each subtree."""
        errors = self.tree.nodes["errors"]
        if not self.tree.nodes["child_count"][index]:
            errors[index] = self.leaf_errors[index]
            return
        missing, rows_by_child = self._split_rows(index, rows)
        errors[index] = 0
        if len(missing) and not self.problem.has_multipliers:
            return  # C50 computes a weight of 0 for each of these branches
        known_weight = self._sum_unscaled_weights(np.concatenate([*rows_by_child.values()]))
        missing_weight = float(self._sum_unscaled_weights(missing))
        for child, child_rows in rows_by_child.items():
            share = self._sum_unscaled_weights(child_rows) / known_weight
            weight = float(self._sum_weights(child_rows, is_unit))
            if weight + float(share) * missing_weight >= MIN_BRANCH_WEIGHT:
                yield from self._enter(child, child_rows, missing, share, is_unit)
                errors[index] += errors[child]

    def find_bounds(self, index: int, rows: IntArray, is_unit: bool) -> _Visit:
        if not self.tree.nodes["child_count"][index]:
            return
        missing, rows_by_child = self._split_rows(index, rows)
        known = np.concatenate([*rows_by_child.values()])
        known_weight = self._sum_weights(known, is_unit)
        if self.tree.nodes["kind"][index] == THRESHOLD and len(known) > 1:
            self._set_bounds(index, known, known_weight)
        for child, child_rows in rows_by_child.items():
            weight = self._sum_weights(child_rows, is_unit and not len(missing))
            share = np.float64(weight) / known_weight  # here C50 divides in double precision
            if share > 1e-6:
                yield from self._enter(child, child_rows, missing, share, is_unit)

    def _set_bounds(self, index: int, rows: IntArray, weight: np.float32) -> None:
        node, table = self.tree.nodes[index], self.problem.table
        rows = rows[np.argsort(table.values[node["feature"], rows], kind="stable")]
        values = table.values[node["feature"], rows]
        split = min(max(int(np.searchsorted(values, node["cut"], "right")), 1), len(rows) - 1)
        variance = float(node["errors"] * (weight - node["errors"])) / (float(weight) + 1e-3)
        standard_error = np.float32(np.sqrt(variance))
        lower_errors, upper_errors = (
            self.weights[rows]
            * (
                self.tree.classify(self.problem.rows, indices=rows, root=root).labels
                != table.classes[rows]
            )
            for root in (int(node["first_child"]) + 1, int(node["first_child"]) + 2)
        )
        down, up = slice(split - 1, None, -1), slice(split, None)
        node["middle"] = (values[split - 1] + values[split]) / 2
        node["lower"] = _find_bound(
            values[down], lower_errors[down], upper_errors[down], standard_error
        )
        node["upper"] = _find_bound(values[up], upper_errors[up], lower_errors[up], standard_error)


def _find_bound(values: Array, own_errors: Array, other_errors: Array, limit: np.float32) -> float:
    """Move away from a threshold until the other branch would be clearly worse, and stop there."""
    own, other = np.cumsum(own_errors), np.cumsum(other_errors)
    is_clear = ((other > 2 * own + 1) | (other - own > limit))[:-1] & (values[:-1] != values[1:])
    return values[is_clear.argmax() if is_clear.any() else -1]
