"""Depth-first tree growth, with cost-complexity pruning of each completed subtree."""

import math
from typing import Any

import numpy as np

from caretpy.numerics.cart.criteria import compute_weighted_mean
from caretpy.numerics.cart.layout import (
    ROW_MASK,
    Records,
    ScratchBuffers,
    Sides,
    TrainingData,
    TreeParameters,
)
from caretpy.numerics.cart.partition import split_node
from caretpy.numerics.cart.search import find_candidate_splits
from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel

GROWTH_STATE = np.dtype(
    [
        ("depth", np.int64),  # of the current node; -1 once the tree is complete
        ("n_nodes", np.int64),
        ("n_splits", np.int64),
        ("alpha", np.float64),  # the minimum risk reduction per split
        ("max_gain", np.float64),  # the largest gain so far
    ]
)

STACK_FRAME = np.dtype(
    [
        ("node", np.int64),
        ("number", np.int64),
        ("visited_child_count", np.int64),  # children pushed so far
        ("start", np.int64),  # left child: [start, middle); right child: [middle, end)
        ("middle", np.int64),
        ("end", np.int64),
        ("stop", np.int64),
        ("complexity_bound", np.float64),  # upper bound on the node's complexity
        ("left_risk", np.float64),  # total leaf risk and split count of each completed child
        ("left_split_count", np.int64),
        ("right_risk", np.float64),
        ("right_split_count", np.int64),
    ]
)
"""One frame per node on the path from the root to the current node."""

_BATCH_WORK = 20_000_000  # entries and level subsets evaluated between cancellation checks


@jit_kernel
def resume_growth(
    data: TrainingData,
    scratch: ScratchBuffers,
    parameters: TreeParameters,
    rows: IntArray,
    states: Records,
    stack: Records,
    nodes: Records,
    counts: FloatArray,
    splits: Records,
    sides: Sides,
) -> None:
    """Grow until the tree is complete, an output array is full, or `_BATCH_WORK` is reached."""
    state, work = states[0], 0
    while state.depth >= 0 and work < _BATCH_WORK:
        frame, child = stack[state.depth], stack[state.depth + 1]
        if frame.visited_child_count == 0:
            max_split_count = 1 + parameters.maxcompete + parameters.maxsurrogate
            if state.n_nodes == len(nodes) or state.n_splits + max_split_count > len(splits):
                return
            node = nodes[state.n_nodes]
            entries = data.sorted_entries[0, frame.start : frame.stop] if state.depth else rows
            present_class_count = _compute_node_statistics(
                entries, data, scratch, node, counts[state.n_nodes]
            )
            work += node.n * len(data.sorted_entries) + parameters.max_subset_count
            if _append_node(parameters, state, frame, node):
                present_classes = scratch.present_classes[:present_class_count]
                state.max_gain = find_candidate_splits(
                    data,
                    scratch,
                    parameters,
                    frame.start,
                    frame.stop,
                    present_classes,
                    node.risk,
                    state.max_gain,
                )
                if split_node(data, scratch, parameters, state, frame, node, splits, sides):
                    _push_left_child(state, frame, child, node)
                    continue
        if frame.visited_child_count == 1:
            _push_right_child(state, frame, child, nodes)
        else:
            _finalize_node(state, stack, nodes)


@jit_internal
def _append_node(parameters: TreeParameters, state: Any, frame: Any, node: Any) -> bool:
    """Append the current node to the tree; return whether to search for a split of it."""
    frame.node, state.n_nodes = state.n_nodes, state.n_nodes + 1
    node.number, node.primary_split = frame.number, state.n_splits
    if state.depth == 0:
        state.alpha, frame.complexity_bound = parameters.cp * node.risk, node.risk
    can_exceed_alpha = min(node.risk, frame.complexity_bound) > state.alpha
    return can_exceed_alpha and node.n >= parameters.minsplit and state.depth < parameters.maxdepth


@jit_internal
def _push_left_child(state: Any, frame: Any, child: Any, node: Any) -> None:
    child.number, child.start, child.stop = 2 * frame.number, frame.start, frame.middle
    child.complexity_bound = min(node.risk, frame.complexity_bound) - state.alpha
    child.visited_child_count, frame.visited_child_count, state.depth = 0, 1, state.depth + 1


@jit_internal
def _push_right_child(state: Any, frame: Any, child: Any, nodes: Records) -> None:
    """Push the right child, whose complexity bound uses the left subtree's risk reduction."""
    node, left = nodes[frame.node], nodes[frame.node + 1]
    risk_reduction = max(
        (node.risk - frame.left_risk) / (frame.left_split_count + 1), node.risk - left.risk
    )
    child.number, child.start, child.stop = 2 * frame.number + 1, frame.middle, frame.end
    child.complexity_bound, node.right = (
        min(risk_reduction, frame.complexity_bound) - state.alpha,
        state.n_nodes,
    )
    child.visited_child_count, frame.visited_child_count, state.depth = 0, 2, state.depth + 1


@jit_internal
def _compute_node_statistics(
    entries: IntArray, data: TrainingData, scratch: ScratchBuffers, node: Any, counts: FloatArray
) -> int:
    """Set the size, weight, prediction and risk of `node`.

    Store the classes with positive weight in ``scratch.present_classes``, and return their count.
    """
    y, w, risks = data.y, data.w, scratch.left
    node.n, node.risk = len(entries), 0.0
    node.value, node.weight = compute_weighted_mean(entries, y, w)
    if len(counts) == 0:
        for i in range(len(entries)):
            residual = y[entries[i] & ROW_MASK] - node.value
            node.risk += residual * residual * w[entries[i] & ROW_MASK]
        return 0
    for k in range(len(counts)):
        counts[k] = risks[k] = 0.0
    for i in range(len(entries)):
        row = entries[i] & ROW_MASK
        counts[data.classes[row] & ROW_MASK] += w[row]
    present_class_count = 0
    for k in range(len(counts)):
        scratch.present_classes[present_class_count] = k
        present_class_count += counts[k] > 0
    for class_index in range(present_class_count):
        true_class = scratch.present_classes[class_index] & ROW_MASK
        for predicted in range(len(counts)):
            risks[predicted] += (
                counts[true_class]
                * data.loss[true_class, predicted]
                * data.risk_class_weights[true_class]
            )
    value, risk = 0, risks[0]
    for predicted in range(len(counts)):
        value, risk = (predicted, risks[predicted]) if risks[predicted] < risk else (value, risk)
    node.value, node.risk = value, risk
    return present_class_count


@jit_internal
def _finalize_node(state: Any, stack: Records, nodes: Records) -> None:
    """Compute the current node's complexity, collapse it unless above alpha, and pop its frame."""
    frame = stack[state.depth]
    node = nodes[frame.node]
    node.complexity, risk, n_splits = state.alpha, math.nan, 0
    if frame.visited_child_count:
        risk, n_splits = _compute_pruned_subtree_risk(
            frame, node.risk, nodes[frame.node + 1], nodes[node.right]
        )
        node.complexity = (node.risk - risk) / n_splits
    if not node.complexity > state.alpha:
        node.right = node.ncompete = node.nsurrogate = n_splits = 0
        state.n_nodes, state.n_splits, risk = frame.node + 1, node.primary_split, node.risk
    state.depth -= 1
    if state.depth >= 0:
        parent = stack[state.depth]
        if parent.visited_child_count == 1:
            parent.left_risk, parent.left_split_count = risk, n_splits
        else:
            parent.right_risk, parent.right_split_count = risk, n_splits


@jit_internal
def _compute_pruned_subtree_risk(
    frame: Any, risk: float, left: Any, right: Any
) -> tuple[float, int]:
    """Return a subtree's risk and split count, after collapsing children of lower complexity."""
    left_risk, left_split_count = frame.left_risk, frame.left_split_count
    right_risk, right_split_count = frame.right_risk, frame.right_split_count
    left_is_weaker = right.complexity > left.complexity
    for is_left in (left_is_weaker, not left_is_weaker):
        risk_reduction = (risk - (left_risk + right_risk)) / (
            left_split_count + right_split_count + 1
        )
        if not risk_reduction > (left.complexity if is_left else right.complexity):
            break
        if is_left:
            left_risk, left_split_count = left.risk, 0
        else:
            right_risk, right_split_count = right.risk, 0
    return left_risk + right_risk, left_split_count + right_split_count + 1


@jit_kernel
def cap_complexities(nodes: Records) -> None:
    """Cap each node's complexity at its parent's, since pruning a node removes its subtree."""
    for i in range(len(nodes)):
        if nodes[i].right:
            for child in (i + 1, nodes[i].right):
                nodes[child].complexity = min(nodes[child].complexity, nodes[i].complexity)
