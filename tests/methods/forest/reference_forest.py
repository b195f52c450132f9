"""The random forest of `caretpy.methods.forest.kernels` in plain Python, with no optimisation.

It covers numeric features and bootstrap samples; the parity tests cover factors and other samples.
A tree is a breadth-first list of (feature, left child, threshold), or (0, 0, prediction) in a leaf.
The order of every sum and random draw is significant, since a tie consumes a random number.
"""

from dataclasses import dataclass

import numpy as np

from caretpy.methods.forest.kernels.quicksort import argsort_quicksort
from caretpy.rcompat.generator import draw_uniform


@dataclass
class RunningMaximum:
    """randomForest's random tie-breaking. Its Fortran code has a float32 `probability_type`."""

    state: np.ndarray
    probability_type: type = float
    score: float = 0.0
    tie_count: int = 1

    def update(self, score):
        """Return whether `score` replaces the current maximum."""
        if score < self.score:
            return False
        random_number = draw_uniform(self.state)
        if score > self.score:
            self.score, self.tie_count = score, 2
            return True
        self.tie_count += 1
        return random_number < float(self.probability_type(1 / self.tie_count))


def argmax_random_ties(scores, state, probability_type=float):
    maximum = RunningMaximum(state, probability_type)
    return [index for index, score in enumerate(scores) if maximum.update(score)][-1]


def sample_rows(row_count, state):
    return np.array([int(row_count * draw_uniform(state)) for _ in range(row_count)])


def sample_features(feature_count, mtry, state):
    """Yield features lazily, as their draws alternate with those of tie-breaking."""
    pool = list(range(feature_count))
    for _ in range(mtry):
        index = int(len(pool) * draw_uniform(state))
        pool[index], pool[-1] = pool[-1], pool[index]
        yield pool.pop()


def predict_row(tree, values):
    feature, left_child, value = tree[0]
    while left_child:
        feature, left_child, value = tree[left_child + (values[feature] > value)]
    return value


def score_gini_splits(values, labels, weights, class_totals):
    """Yield (score, threshold) for each split of rows that are sorted by `values`."""
    left, right = np.zeros_like(class_totals), class_totals.copy()
    left_weight, right_weight = 0.0, np.cumsum(right)[-1]
    left_squares, right_squares = 0.0, np.cumsum(right * right)[-1]
    for i, (label, weight) in enumerate(zip(labels[:-1], weights[:-1], strict=True)):
        left_squares += weight * (2 * left[label] + weight)
        right_squares += weight * (weight - 2 * right[label])
        left_weight, right_weight = left_weight + weight, right_weight - weight
        left[label], right[label] = left[label] + weight, right[label] - weight
        if values[i] < values[i + 1] and min(left_weight, right_weight) > 1e-5:
            score = left_squares / left_weight + right_squares / right_weight
            yield score, (values[i] + values[i + 1]) / 2


def grow_classification_tree(x, y, sample, class_weights, mtry, nodesize, max_node_count, state):
    class_count, draw_weights = len(class_weights), class_weights[y[sample]]
    weights = np.bincount(sample, draw_weights, len(y))
    orders = [argsort_quicksort(column) for column in x.T]
    nodes = [(np.unique(sample), np.bincount(y[sample], draw_weights, class_count))]
    splits = {}
    for index, (rows, class_totals) in enumerate(nodes):  # children are appended while iterating
        is_leaf = index > 0 and (len(rows) <= nodesize or len(set(y[rows])) == 1)
        if is_leaf or len(nodes) >= max_node_count:
            continue
        maximum = RunningMaximum(state, np.float32, score=-np.inf)
        for feature in sample_features(x.shape[1], mtry, state):
            order, maximum.tie_count = orders[feature][np.isin(orders[feature], rows)], 1
            candidates = score_gini_splits(
                x[order, feature], y[order], weights[order], class_totals
            )
            for score, threshold in candidates:
                if maximum.update(score):
                    splits[index], best_order = (feature, len(nodes), threshold), order
        if index in splits:
            feature, _, threshold = splits[index]
            goes_left = x[best_order, feature] <= threshold
            nodes += [
                (child, np.bincount(y[child], weights[child], class_count))
                for child in (best_order[goes_left], best_order[~goes_left])
            ]
    return [
        splits.get(index) or (0, 0, argmax_random_ties(class_totals, state, np.float32))
        for index, (_, class_totals) in enumerate(nodes)
    ]


def grow_classification_forest(x, y, class_weights, cutoff, ntree, state, **parameters):
    """Return the trees, and each row's out-of-bag class (-1 if it was never out of bag)."""
    trees, votes, predictions = [], np.zeros((len(y), len(cutoff))), np.full(len(y), -1)
    while len(trees) < ntree:
        sample = sample_rows(len(y), state)
        if len(set(y[sample])) == 1:
            continue
        tree = grow_classification_tree(x, y, sample, class_weights, state=state, **parameters)
        if len(tree) == 1:
            continue
        trees.append(tree)
        for row in np.setdiff1d(range(len(y)), sample):
            votes[row, predict_row(tree, x[row])] += 1
        for row in np.flatnonzero(votes.any(axis=1)):
            predictions[row] = argmax_random_ties(votes[row] / votes[row].sum() / cutoff, state)
    return trees, predictions


def compute_running_mean(values):
    mean = 0.0
    for count, value in enumerate(values):
        mean = (count * mean + value) / (count + 1)
    return mean


def score_variance_splits(values, y, total):
    """Yield (score, threshold) for each split of draws that are sorted by `values`."""
    left, right, size = 0.0, total, len(y)
    for i in range(1, size):
        left, right = left + y[i - 1], right - y[i - 1]
        if values[i - 1] < values[i]:
            score = left * left / i + right * right / (size - i) - total * total / size
            yield score, (values[i - 1] + values[i]) / 2


def grow_regression_tree(x, y, sample, mtry, nodesize, max_node_count, state):
    nodes, tree = [(sample, 0)], []  # each node's draws, and their offset among the tree's
    for index, (rows, offset) in enumerate(nodes):  # children are appended while iterating
        mean = compute_running_mean(y[rows])
        tree.append((0, 0, mean))
        if (index > 0 and len(rows) <= nodesize) or len(nodes) >= max_node_count:
            continue
        # A feature whose scores all round below 0 keeps the previous feature's `threshold`.
        node_maximum, threshold = RunningMaximum(state), 0.0
        for feature in sample_features(x.shape[1], mtry, state):
            order, maximum = argsort_quicksort(x[rows, feature]), RunningMaximum(state)
            values = x[rows[order], feature]
            for score, midpoint in score_variance_splits(values, y[rows[order]], len(rows) * mean):
                if maximum.update(score):
                    threshold = midpoint
            if values[0] < values[-1] and node_maximum.update(maximum.score):
                tree[index] = feature, len(nodes), threshold
        feature, left_child, threshold = tree[index]
        if left_child:
            goes_left = x[rows, feature] <= threshold
            left, right = rows[goes_left], rows[~goes_left]
            if not len(right):  # such a threshold can leave a child empty, which R fills like this
                left, right = rows[:-1], rows[-1:]
            elif not len(left):
                left, right = sample[[offset + order[0]]], rows[:-1]
            nodes += [(left, offset), (right, offset + len(left))]
    return tree


def grow_regression_forest(x, y, ntree, state, **parameters):
    """Return the trees, and each row's out-of-bag mean (0 if it was never out of bag)."""
    trees, predictions = [], [[] for _ in y]
    for _ in range(ntree):
        sample = sample_rows(len(y), state)
        trees.append(grow_regression_tree(x, y, sample, state=state, **parameters))
        for row in np.setdiff1d(range(len(y)), sample):
            predictions[row].append(predict_row(trees[-1], x[row]))
    return trees, [compute_running_mean(values) for values in predictions]
