"""Deriving a rule set from a tree."""

import math
from functools import lru_cache

import numpy as np

from caretpy.methods.c50.classifiers import (
    RuleSet,
    Tree,
    compute_expected_costs,
    sum_in_order,
)
from caretpy.methods.c50.kernels import layout
from caretpy.methods.c50.kernels.layout import WORD_BITS, Array
from caretpy.methods.c50.kernels.rule_generation import (
    Candidates,
    PathBuffers,
    RuleContext,
    generate_rules,
    mark_covered_levels,
)
from caretpy.methods.c50.kernels.rule_selection import Election, MessageCosts, select_rules
from caretpy.methods.c50.kernels.rule_statistics import (
    describe_branches,
    measure_conditions,
    measure_rules,
    zero_covered_weights,
)
from caretpy.methods.c50.kernels.voting import assign_votes
from caretpy.methods.c50.problem import Problem
from caretpy.runtime.arrays import FloatArray, IntArray


def _log2(value: float) -> float:
    return math.log(value) / math.log(2) if value > 0 else 0.0


@lru_cache(maxsize=8)
def _compute_log_factorials(bit_length: int) -> FloatArray:
    return np.cumsum([_log2(n) for n in range(2**bit_length)])


def _describe_branches(tree: Tree) -> tuple[Array, Array]:
    """Return the condition that leads to each node from its parent, and its level mask."""
    conditions = np.empty(len(tree.nodes), layout.CONDITION)
    masks = np.empty(tree.branches.shape, bool)
    describe_branches(tree.nodes, tree.branches, conditions, masks)
    return conditions, masks


def _identify_conditions(conditions: Array, masks: Array) -> IntArray:
    """Return numbers that are equal for equal conditions."""
    keys = np.empty(len(conditions), [("test", layout.CONDITION), ("mask", bool, masks.shape[1:])])
    keys["test"], keys["mask"] = conditions, masks
    keys["test"]["cut"][conditions["relation"] == layout.IN_LEVELS] = 0
    ids: dict[bytes, int] = {}
    return np.array(
        [ids.setdefault(key, len(ids)) for key in keys.view(f"V{keys.itemsize}").tolist()]
    )


class RuleBuilder:
    """Derives the rule sets of one fit. As in C50, `first_tree` decides what a threshold costs."""

    def __init__(self, problem: Problem, features: IntArray, first_tree: Tree) -> None:
        self.problem, table = problem, problem.table
        self._row_capacity = 32 * table.row_count
        is_padding = np.arange(table.stride) >= table.row_count
        self._padding = np.packbits(is_padding, bitorder="little").view("<i8")
        self._unit_costs = 1 - np.eye(table.class_count + 1, table.class_count, -1, np.float32)
        self._feature_bits = _log2(len(features))
        self._branch_bits = np.zeros(len(table.values), np.float32)
        self._level_counts = np.zeros(len(table.values), np.int64)
        tested_features = first_tree.tested_features
        for feature in set(tested_features[table.max_codes[tested_features] == 0].tolist()):
            values = table.cell_values[feature, : table.cell_counts[feature]]
            if (cut_count := np.count_nonzero(values[:-1] < values[1:])) > 1:
                self._branch_bits[feature] = 1 + 0.5 * _log2(int(cut_count))
        for feature in features[table.max_codes[features] > 0]:
            self._measure_factor(feature)

    def _measure_factor(self, feature: int) -> None:
        table = self.problem.table
        if table.is_ordered[feature]:
            self._branch_bits[feature] = 1 + 0.5 * _log2(table.max_codes[feature] - 1)
            return
        counts = np.bincount(table.cells[feature] // table.class_count)[1:]
        self._level_counts[feature], entropy = np.count_nonzero(counts), 0.0
        for count in counts[counts > 0].tolist():
            term = count / table.row_count * (_log2(table.row_count) - _log2(count))
            entropy = float(np.float32(entropy + term))
        self._branch_bits[feature] = entropy

    def _measure_conditions(self, conditions: Array, masks: Array, log_factorials: Array) -> Array:
        """Return the bits that describe each condition."""
        bits = np.empty(len(conditions), np.float32)
        measure_conditions(
            conditions, masks, self._feature_bits, self._branch_bits, self._level_counts,
            log_factorials, bits,
        )  # fmt: skip
        return bits

    def _normalize_costs(self, class_totals: FloatArray) -> Array:
        """Return the cost of each outcome for each class. Outcome 0 is no prediction."""
        costs, table = self.problem.costs, self.problem.table
        if costs is None or self.problem.has_multipliers:
            return self._unit_costs
        shares = class_totals / table.row_count
        with np.errstate(invalid="ignore", divide="ignore"):
            terms = shares[:, None] * (shares / (1 - shares[:, None])) * costs
        mean_cost = (sum_in_order(terms[costs > 0]) + 1) / 2
        return np.vstack([np.ones(table.class_count), costs / mean_cost]).astype(np.float32)

    def _generate_candidates(
        self, tree: Tree, context: RuleContext, conditions: Array
    ) -> tuple[RuleSet, Candidates]:
        table, node_count, depth = self.problem.table, len(tree.nodes), 0
        last = node_count - 1  # in breadth-first order, the deepest node
        while last >= 0:
            last, depth = tree.nodes["parent"][last], depth + 1
        word_count = table.stride // WORD_BITS
        buffers = PathBuffers(
            path=np.empty(depth, np.int64),
            active=np.empty(depth, np.int64),
            cursors=np.empty(depth, np.int64),
            satisfied=np.empty((depth, word_count), np.int64),
            padding=self._padding,
            fails_once=np.empty(word_count, np.int64),
            fails_twice=np.empty(word_count, np.int64),
            counted=np.empty(word_count, np.int64),
            totals=np.empty(depth),
            errors=np.empty(depth),
        )
        rules = np.zeros(node_count, layout.RULE)
        while True:
            found = Candidates(
                node_offsets=np.empty(node_count + 1, np.int64),
                nodes=np.empty(node_count * depth, np.int64),
                row_offsets=np.empty(node_count + 1, np.int64),
                rows=np.empty(self._row_capacity, np.int32),
                hashes=np.empty(node_count, np.int64),
            )
            count = generate_rules(table, context, buffers, found, tree.nodes, conditions, rules)
            if count >= 0:
                break
            self._row_capacity *= 4
        offsets, rules = found.node_offsets[: count + 1], rules[:count]
        assign_votes(rules)
        nodes = found.nodes[: offsets[-1]]
        masks = context.level_masks.take(nodes, axis=0).view(bool)
        candidates = RuleSet(rules, offsets, conditions.take(nodes), masks, 0)
        if self.problem.control["subset"] and table.max_codes.any():
            candidates.level_masks[:] = False
            mark_covered_levels(
                table.values, candidates.conditions, offsets, found.row_offsets, found.rows,
                candidates.level_masks,
            )  # fmt: skip
        return candidates, found

    def _measure_rules(self, candidates: RuleSet, log_factorials: FloatArray) -> Array:
        condition_bits = self._measure_conditions(
            candidates.conditions, candidates.level_masks, log_factorials
        )
        bits = np.empty(candidates.size, np.float32)
        measure_rules(candidates.offsets, condition_bits, log_factorials, bits)
        return bits

    def _select_candidates(
        self, candidates: RuleSet, found: Candidates, context: RuleContext, tree_errors: np.float32
    ) -> IntArray:
        """Return the indices of the selected rules, the most useful first if there are `bands`."""
        table, rules, min_weight = self.problem.table, candidates.rules, self.problem.min_weight
        election = Election(
            row_count=table.row_count,
            class_count=table.class_count,
            rule_count=len(rules),
            classes=table.classes,
            weights=context.weights,
            costs=context.costs,
            outcomes=rules["label"] + 1,
            votes=rules["vote"].copy(),
            bits=self._measure_rules(candidates, context.log_factorials),
            row_offsets=found.row_offsets,
            rows=found.rows,
            rule_offsets=np.zeros(table.row_count + 2, np.int64),
            covering_rules=np.empty(found.row_offsets[len(rules)], np.int32),
            tallies=np.zeros((table.row_count, table.class_count + 1), np.int32),
            is_selected=np.zeros(len(rules), np.int64),
            error_changes=np.zeros(len(rules), np.float32),
        )
        rate = float((tree_errors + table.class_count - 1) / (table.row_count + table.class_count))
        rate = float(np.float32(0.45)) if rate > 0.5 else rate
        wrong_bits, right_bits = (float(np.float32(-_log2(p))) for p in (rate, 1 - rate))
        costs = MessageCosts(
            wrong_bits, right_bits, _log2(table.class_count - 1), context.log_factorials
        )
        by_vote = np.lexsort((-rules["vote"], rules["label"]))
        by_vote = by_vote[rules["correct"][by_vote] >= min_weight]
        ranks = np.zeros(len(rules) if self.problem.control["bands"] else 0, np.int64)
        select_rules(election, costs, by_vote, context.class_totals, min_weight, ranks)
        if len(ranks):
            return np.argsort(-ranks)[: np.count_nonzero(ranks)]
        return election.is_selected.nonzero()[0]

    def _choose_default(self, selected: IntArray, found: Candidates, context: RuleContext) -> int:
        """Combine the class shares of the uncovered rows with those of all rows."""
        table, weights = self.problem.table, context.weights.copy()
        zero_covered_weights(selected, found.row_offsets, found.rows, weights)
        uncovered = np.bincount(table.classes, weights, table.class_count)
        scores = (uncovered + 1) / (
            uncovered.sum() + 2.001
        ) + context.class_totals / table.row_count
        if self.problem.costs is None or self.problem.has_multipliers:
            return int(scores.argmax())
        return int(compute_expected_costs(scores[None], self.problem.costs).argmin())

    def build(self, tree: Tree, weights: Array, sorts_rules: bool) -> RuleSet:
        """Return the rules of `tree`. Their order matters only to the printout."""
        table = self.problem.table
        conditions, masks = _describe_branches(tree)
        log_factorials = _compute_log_factorials(max(len(masks), table.code_count).bit_length())
        class_totals = np.bincount(table.classes, weights, table.class_count)
        keys = conditions["feature"] + 1j * conditions["cut"]  # complex numbers sort as pairs
        context = RuleContext(
            weights=weights,
            class_totals=class_totals,
            costs=self._normalize_costs(class_totals),
            class_multipliers=self.problem.class_multipliers,
            log_factorials=log_factorials,
            level_masks=masks.view(np.uint8),
            condition_bits=self._measure_conditions(conditions, masks, log_factorials),
            condition_ids=_identify_conditions(conditions, masks),
            condition_ranks=np.sort(keys).searchsorted(keys),
        )
        candidates, found = self._generate_candidates(tree, context, conditions)
        selected = self._select_candidates(candidates, found, context, tree.nodes["errors"][0])
        if sorts_rules and not self.problem.control["bands"]:
            selected = _sort_by_class(candidates.rules, selected)
        return candidates.take(selected, self._choose_default(selected, found, context))


def _sort_by_class(rules: Array, selected: IntArray) -> IntArray:
    """Sort by class, then by descending vote. Ties end up as in a selection sort of all `rules`."""
    keys = np.full(len(rules), np.inf)
    keys[selected] = (rules["label"] * 2**20 - rules["vote"])[selected]
    order = np.arange(len(rules))
    for position in range(len(selected)):
        best = position + keys[position:].argmin()
        keys[best] = keys[position]
        order[position], order[best] = order[best], order[position]
    return order[: len(selected)]
