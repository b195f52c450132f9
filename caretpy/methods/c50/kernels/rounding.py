"""The rounding that a model undergoes in R, which writes it as text and reads it back."""

import math

import numpy as np
from numpy import float32, float64

from caretpy.methods.c50.kernels.layout import Array
from caretpy.methods.c50.kernels.voting import compute_vote
from caretpy.runtime.jit import jit_internal, jit_kernel

WEIGHT_DIGITS, BOUND_DIGITS, CUT_DIGITS = 6, 7, 8  # in the model text


@jit_internal
def _round_significant(value: float, digits: int) -> float32:
    """Return the single-precision `value` after printing it with `digits` and reading it back."""
    exact = float64(value)
    if not exact or not math.isfinite(exact):
        return float32(exact)
    decimals = digits - 1 - np.floor(math.log10(abs(exact)))
    scale = 10.0 ** abs(decimals)
    if decimals > 0:
        return float32(np.rint(exact * scale) / scale)
    return float32(np.rint(exact / scale) * scale)


@jit_kernel
def round_tree(nodes: Array, class_weights: Array) -> None:
    for i in range(len(nodes)):
        node = nodes[i]
        node.weight = 0
        for label in range(class_weights.shape[1]):
            class_weights[i, label] = _round_significant(class_weights[i, label], WEIGHT_DIGITS)
            node.weight += class_weights[i, label]
        is_soft = node.upper > node.cut
        node.cut = _round_significant(node.cut, CUT_DIGITS)
        node.lower = _round_significant(node.lower, BOUND_DIGITS) if is_soft else node.cut
        node.upper = _round_significant(node.upper, BOUND_DIGITS) if is_soft else node.cut


@jit_kernel
def round_rules(rules: Array, conditions: Array) -> None:
    for i in range(len(rules)):
        rule = rules[i]
        rule.cover = _round_significant(rule.cover, WEIGHT_DIGITS)
        rule.correct = _round_significant(rule.correct, WEIGHT_DIGITS)
        rule.vote = compute_vote(rule.correct, rule.cover)
    for i in range(len(conditions)):
        conditions[i].cut = _round_significant(conditions[i].cut, CUT_DIGITS)
