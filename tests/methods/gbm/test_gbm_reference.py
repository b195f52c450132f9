"""The optimised boosting loop equals a plain reference implementation, bit for bit.

The reference covers numeric columns with missing values, case weights, and two losses.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest

from caretpy.methods.gbm.kernels.boosting import BERNOULLI, GAUSSIAN, run_boosting_iterations
from caretpy.methods.gbm.kernels.splits import NODE, presort_columns
from caretpy.rcompat.generator import draw_uniforms
from caretpy.rcompat.session import select_stream

ROW_COUNT, BAG_SIZE, TREE_COUNT, SPLIT_COUNT, MIN_LEAF_SIZE, SHRINKAGE = 150, 75, 8, 5, 3, 0.1


@dataclass(eq=False)
class Node:
    rows: list[int]  # in the bag
    total: float  # of the weighted residuals
    weight: float
    value: float = 0.0
    column: int = -1
    threshold: float = math.nan
    children: list[Node] = field(default_factory=list)  # left, right, missing


def sum_sequentially(terms, start=0.0):
    """Sum from left to right; `sum` and NumPy are more accurate, and so round differently."""
    return float(np.cumsum([start, *terms])[-1])


def sample_bag(state):
    bag = []
    for row, draw in enumerate(draw_uniforms(ROW_COUNT, state)):
        if draw * (ROW_COUNT - row) < BAG_SIZE - len(bag):
            bag.append(row)
    return bag


def compute_gain(left, right, missing):
    pairs = [(left, right), (left, missing), (right, missing)][: 3 if missing.weight else 1]
    squares = 0.0
    for a, b in pairs:
        difference = a.total / a.weight - b.total / b.weight
        squares += a.weight * b.weight * difference * difference
    return squares / (left.weight + right.weight + missing.weight)


def find_best_split(node, x, weighted_residuals, weights):
    """Return (gain, column, threshold, children) for the first split with the largest gain."""

    def build_node(rows):
        return Node(rows, *(sum_sequentially(v[rows]) for v in (weighted_residuals, weights)))

    best = (0.0,)
    for column, values in enumerate(x.T):
        missing = build_node([row for row in node.rows if np.isnan(values[row])])
        rows = sorted((row for row in node.rows if row not in missing.rows), key=values.__getitem__)
        for size in range(MIN_LEAF_SIZE, len(rows) - MIN_LEAF_SIZE + 1):
            lower, upper = values[rows[size - 1]], values[rows[size]]
            if lower == upper:
                continue
            left, removed = build_node(rows[:size]), missing.rows + rows[:size]
            total = sum_sequentially(-weighted_residuals[removed], node.total)
            right = Node(rows[size:], total, sum_sequentially(-weights[removed], node.weight))
            if (gain := compute_gain(left, right, missing)) > best[0]:
                best = gain, column, 0.5 * (lower + upper), [left, right, missing]
    return best


def grow_tree(x, bag, weighted_residuals, weights):
    """Split the leaf with the largest gain `SPLIT_COUNT` times. Return the root and the leaves."""
    root = Node(bag, sum_sequentially(weighted_residuals[bag]), sum_sequentially(weights[bag]))
    leaves = [root]
    splits = {root: find_best_split(root, x, weighted_residuals, weights)}
    for _ in range(SPLIT_COUNT):
        parent = max(leaves, key=lambda leaf: splits[leaf][0])
        _, parent.column, parent.threshold, parent.children = splits[parent]
        for child in parent.children:
            child.rows.sort()
            splits[child] = find_best_split(child, x, weighted_residuals, weights)
        leaves[leaves.index(parent)] = parent.children[0]
        leaves += parent.children[1:]
    return root, leaves


def average_children(node):
    """Give internal nodes, and undersized missing branches, the mean of the other branches."""
    if not node.children:
        return
    for child in node.children:
        average_children(child)
    missing = node.children[2]
    is_undersized = len(missing.rows) < MIN_LEAF_SIZE
    branches = node.children[: 2 if is_undersized else 3]
    total = sum_sequentially(branch.weight * branch.value for branch in branches)
    node.value = total / sum_sequentially(branch.weight for branch in branches)
    if is_undersized:
        missing.value = node.value


def predict_row(node, row):
    while node.children:
        value = row[node.column]
        node = node.children[2 if np.isnan(value) else int(value >= node.threshold)]
    return node.value


def compute_reference_scores(x, y, weights, loss, state):
    scores = np.zeros(ROW_COUNT)
    for _ in range(TREE_COUNT):
        means = scores if loss == GAUSSIAN else [1 / (1 + math.exp(-score)) for score in scores]
        residuals = y - means
        root, leaves = grow_tree(x, sample_bag(state), weights * residuals, weights)
        hessians = weights * (y - residuals) * (1 - y + residuals)
        for leaf in (leaf for leaf in leaves if leaf.rows):
            if loss == GAUSSIAN:
                leaf.value = leaf.total / leaf.weight
            else:
                gradient = sum_sequentially((weights * residuals)[leaf.rows])
                leaf.value = gradient / sum_sequentially(hessians[leaf.rows])
        average_children(root)
        scores += [SHRINKAGE * predict_row(root, row) for row in x]
    return scores


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", [GAUSSIAN, BERNOULLI])
def test_boosting_matches_reference(loss, is_weighted):
    rng = np.random.default_rng(1)
    continuous = rng.normal(size=(ROW_COUNT, 3))
    x = np.hstack([continuous, rng.integers(0, [6, 2], (ROW_COUNT, 2)), -continuous[:, :1]])
    y = x[:, 0] + x[:, 1] + x[:, 4] + rng.normal(size=ROW_COUNT)
    y = y if loss == GAUSSIAN else (y > 0.5).astype(float)
    x[rng.random(ROW_COUNT) < 0.2, 1] = np.nan
    weights = rng.uniform(0.5, 2, ROW_COUNT) if is_weighted else np.ones(ROW_COUNT)
    columns, zeros = np.ascontiguousarray(x.T), np.zeros(x.shape[1], np.int64)
    scores, state, expected_state = (
        np.zeros((1, ROW_COUNT)),
        select_stream(1).state,
        select_stream(1).state,
    )

    run_boosting_iterations(
        trees=np.zeros((TREE_COUNT, 3 * SPLIT_COUNT + 1), NODE),
        goes_left=np.zeros((TREE_COUNT, SPLIT_COUNT, 0), bool),
        start_iteration=0,
        stop_iteration=TREE_COUNT,
        columns=columns,
        entries=presort_columns(columns),
        level_counts=zeros,
        monotone=zeros,
        y=y,
        weights=weights,
        loss=loss,
        alpha=0.0,
        min_leaf_size=MIN_LEAF_SIZE,
        shrinkage=SHRINKAGE,
        scores=scores,
        entry_buffers=np.empty((2, len(columns), BAG_SIZE + 1), np.int64),
        in_bag=np.empty(ROW_COUNT, np.uint8),
        state=state,
    )

    expected = compute_reference_scores(x, y, weights, loss, expected_state)
    np.testing.assert_array_equal(scores[0], expected)
    np.testing.assert_array_equal(state, expected_state)
