"""The boosting loop: bag sampling, pseudo-residuals and the leaf values of each loss."""

import math

import numpy as np

from caretpy.methods.gbm.kernels.splits import LEFT, MISSING, RIGHT, Nodes
from caretpy.methods.gbm.kernels.tree import UInt8Array, grow_tree
from caretpy.rcompat.generator import draw_uniforms
from caretpy.rcompat.sorting import shell_sort
from caretpy.runtime.arrays import BoolArray, FloatArray, GeneratorState, IntArray, IntScalar
from caretpy.runtime.jit import jit_kernel

GAUSSIAN, BERNOULLI, ADABOOST, POISSON, MULTINOMIAL, LAPLACE, QUANTILE = range(7)

_LOG_RATE_LIMIT = 19.0  # bounds the magnitude of a Poisson score or leaf value
_MIN_DENOMINATOR = 1e-8  # replaces a multinomial denominator of zero


@jit_kernel
def _sample_bag(bag: IntArray, in_bag: UInt8Array, state: GeneratorState) -> None:
    """Fill `bag` with ascending rows by selection sampling, which draws once for every row."""
    row_count, remaining_count = len(in_bag), len(bag)
    draws = draw_uniforms(row_count, state)
    for row in range(row_count):
        if remaining_count:
            bag[len(bag) - remaining_count] = row
        is_sampled = int(draws[row] * (row_count - row)) < remaining_count
        in_bag[row] = is_sampled
        remaining_count -= is_sampled


@jit_kernel
def _compute_residuals(
    loss: int,
    alpha: float,
    y: FloatArray,
    weights: FloatArray,
    scores: FloatArray,
    bag: IntArray,
    residuals: FloatArray,
) -> None:
    """Write the pseudo-residuals of the rows in `bag` to ``residuals[class, row]``."""
    for row in bag:
        score = scores[0, row]
        if loss == GAUSSIAN:
            residuals[0, row] = y[row] - score
        elif loss == BERNOULLI:
            residuals[0, row] = y[row] - 1 / (1 + math.exp(-score))
        elif loss == ADABOOST:
            sign = 2 * y[row] - 1
            residuals[0, row] = -sign * math.exp(-sign * score)  # gbm's trees fit the gradient
        elif loss == POISSON:
            residuals[0, row] = y[row] - math.exp(score)
        elif loss == MULTINOMIAL:
            total = 0.0
            for k in range(len(scores)):
                residuals[k, row] = weights[row] * math.exp(scores[k, row])
                total += residuals[k, row]
            for k in range(len(scores)):
                probability = residuals[k, row] / (total if total > 0 else _MIN_DENOMINATOR)
                residuals[k, row] = (y[row] == k) - probability
        elif loss == LAPLACE:
            residuals[0, row] = 1.0 if y[row] > score else -1.0
        else:
            residuals[0, row] = alpha if y[row] > score else alpha - 1


@jit_kernel
def estimate_location(
    loss: int,
    alpha: float,
    values: FloatArray,
    rows: IntArray,
    size: IntScalar,
    weights: FloatArray,
) -> float:
    """Return the `alpha` quantile, or the weighted median, of ``values[:size]``, sorting them."""
    half_weight = 0.0
    for i in range(size):
        half_weight += 0.5 * weights[rows[i]]
    shell_sort(values, rows, size, np.bool_(True))
    if loss == QUANTILE and size:
        return values[min(int(size * alpha), int(size) - 1)]
    if half_weight == 0 and size > 1:  # the total weight is zero
        return 0.0
    cumulative_weight = 0.0
    for i in range(size):
        cumulative_weight += weights[rows[i]]
        if cumulative_weight >= half_weight:
            for next_index in range(i + 1, size if cumulative_weight == half_weight else 0):
                if weights[rows[next_index]] > 0:
                    return 0.5 * (values[i] + values[next_index])
            return values[i]
    return 0.0


@jit_kernel
def _set_leaf_quantiles(
    tree: Nodes,
    loss: int,
    alpha: float,
    y: FloatArray,
    weights: FloatArray,
    scores: FloatArray,
    bag: IntArray,
    leaf_indices: UInt8Array,
    min_leaf_size: int,
) -> None:
    """Set each leaf of at least `min_leaf_size` rows to the location of its in-bag errors."""
    errors, rows = np.zeros(len(bag)), np.zeros(len(bag), np.int64)
    for node_index in range(len(tree)):
        if tree[node_index]["first_child"] == 0 and tree[node_index]["row_count"] >= min_leaf_size:
            size = np.int64(0)
            for row in bag:
                if leaf_indices[row] == node_index:
                    errors[size], rows[size] = y[row] - scores[row], row
                    size += 1
            tree[node_index]["value"] = estimate_location(loss, alpha, errors, rows, size, weights)


@jit_kernel
def _set_leaf_newton_steps(
    tree: Nodes,
    loss: int,
    y: FloatArray,
    weights: FloatArray,
    scores: FloatArray,
    residuals: FloatArray,
    bag: IntArray,
    leaf_indices: UInt8Array,
    min_leaf_size: int,
) -> None:
    """Set each leaf to one Newton step or, for the Poisson loss, to the exact minimiser."""
    numerators, denominators = np.zeros(len(tree)), np.zeros(len(tree))
    for row in bag:
        residual = residuals[row]
        if loss == BERNOULLI:
            numerator = residual
            denominator = weights[row] * (y[row] - residual) * (1 - y[row] + residual)
        elif loss == MULTINOMIAL:
            numerator, denominator = residual, weights[row] * abs(residual) * (1 - abs(residual))
        elif loss == ADABOOST:
            numerator, denominator = -residual, weights[row] * abs(residual)
        else:
            numerator, denominator = y[row], weights[row] * math.exp(scores[row])
        numerators[leaf_indices[row]] += weights[row] * numerator
        denominators[leaf_indices[row]] += denominator
    for node_index in range(len(tree)):
        node = tree[node_index]
        numerator = numerators[node_index]
        denominator = denominators[node_index]
        if loss == MULTINOMIAL:
            if node["row_count"] >= min_leaf_size:
                node["value"] = numerator / (denominator if denominator > 0 else _MIN_DENOMINATOR)
        elif loss == POISSON and numerator == 0:
            node["value"] = -_LOG_RATE_LIMIT
        elif loss == POISSON:
            node["value"] = math.log(numerator / denominator) if denominator else 0.0
        else:
            node["value"] = numerator / denominator if denominator else 0.0


@jit_kernel
def _clip_log_rates(tree: Nodes, leaf_indices: UInt8Array, scores: FloatArray) -> None:
    """Clip leaf values to keep training scores within the limit. The lower limit has priority."""
    for row in range(len(leaf_indices)):
        leaf = tree[leaf_indices[row]]
        leaf["value"] = min(leaf["value"], _LOG_RATE_LIMIT - scores[row])
    for row in range(len(leaf_indices)):
        leaf = tree[leaf_indices[row]]
        leaf["value"] = max(leaf["value"], -_LOG_RATE_LIMIT - scores[row])


@jit_kernel
def _finalize_node_values(tree: Nodes, min_leaf_size: int, shrinkage: float) -> None:
    """Set internal nodes and undersized missing branches to the children's mean; then shrink."""
    for node_index in range(len(tree) - 1, -1, -1):
        node = tree[node_index]
        if not node["first_child"]:
            node["gain"] = 0.0
            continue
        left, right = tree[node["first_child"] + LEFT], tree[node["first_child"] + RIGHT]
        missing = tree[node["first_child"] + MISSING]
        total = left["weight"] * left["value"] + right["weight"] * right["value"]
        weight = left["weight"] + right["weight"]
        if not missing["first_child"] and missing["row_count"] < min_leaf_size:
            node["value"] = missing["value"] = total / weight
        else:
            total += missing["weight"] * missing["value"]
            node["value"] = total / (weight + missing["weight"])
    for node_index in range(len(tree)):
        tree[node_index]["value"] *= shrinkage


@jit_kernel
def run_boosting_iterations(
    trees: Nodes,
    goes_left: BoolArray,
    start_iteration: int,
    stop_iteration: int,
    columns: FloatArray,
    entries: IntArray,
    level_counts: IntArray,
    monotone: IntArray,
    y: FloatArray,
    weights: FloatArray,
    loss: int,
    alpha: float,
    min_leaf_size: int,
    shrinkage: float,
    scores: FloatArray,
    entry_buffers: IntArray,
    in_bag: UInt8Array,
    state: GeneratorState,
) -> None:
    """Grow one tree per class in each iteration, and update `scores` in place.

    Rows beyond those in `entries` are validation rows, which are only predicted. On return,
    `in_bag` is the mask of the last iteration's bag.
    """
    class_count, bag = len(scores), np.zeros(entry_buffers.shape[2] - 1, np.int64)
    residuals, weighted_residuals = np.empty((class_count, len(in_bag))), np.empty(len(in_bag))
    leaf_indices = np.empty(scores.shape[1], np.uint8)
    for iteration in range(start_iteration, stop_iteration):
        _sample_bag(bag, in_bag, state)
        _compute_residuals(loss, alpha, y, weights, scores, bag, residuals)
        for class_index in range(class_count):
            tree_index = iteration * class_count + class_index
            for row in bag:
                weighted_residuals[row] = weights[row] * residuals[class_index, row]
            node_count = grow_tree(
                trees[tree_index], goes_left[tree_index], columns, entries, level_counts, monotone,
                bag, in_bag, weighted_residuals, weights, min_leaf_size, entry_buffers,
                leaf_indices,
            )  # fmt: skip
            tree = trees[tree_index, :node_count]
            for node_index in range(node_count):
                tree[node_index]["value"] /= tree[node_index]["weight"]
            if node_count == 1 and tree_index:
                # gbm gives an unsplit root the row count of the previous tree's last leaf.
                previous_leaf = trees[tree_index - 1, 0]
                while previous_leaf["first_child"]:
                    previous_leaf = trees[tree_index - 1, previous_leaf["first_child"] + MISSING]
                tree[0]["row_count"] = previous_leaf["row_count"]
            if loss >= LAPLACE:
                _set_leaf_quantiles(
                    tree,
                    loss,
                    alpha,
                    y,
                    weights,
                    scores[class_index],
                    bag,
                    leaf_indices,
                    min_leaf_size,
                )
            elif loss != GAUSSIAN:
                _set_leaf_newton_steps(
                    tree,
                    loss,
                    y,
                    weights,
                    scores[class_index],
                    residuals[class_index],
                    bag,
                    leaf_indices,
                    min_leaf_size,
                )
            if loss == POISSON:
                _clip_log_rates(tree, leaf_indices[: len(in_bag)], scores[class_index])
            _finalize_node_values(tree, min_leaf_size, shrinkage)
            for row in range(len(leaf_indices)):
                scores[class_index, row] += tree[leaf_indices[row]]["value"]
