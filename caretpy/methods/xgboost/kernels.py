"""Prediction in single precision. Each sum has xgboost's order, and so its rounding."""

import math

import numpy as np
from numpy.typing import NDArray

from caretpy.runtime.arrays import IntArray
from caretpy.runtime.jit import jit_kernel

type Float32Array = NDArray[np.float32]
type Nodes = NDArray[np.void]

IDENTITY, LOGIT, LOG, SOFTMAX = range(4)
LEAF = -1
NODE = np.dtype(
    [
        ("left_child", np.int32),  # an index within the tree, or LEAF
        ("right_child", np.int32),
        ("column", np.int32),
        ("missing_goes_left", np.int32),
        ("value", np.float32),  # a split's threshold, or a leaf's output
        ("gain", np.float32),
        ("cover", np.float32),
    ]
)
_BLOCK_ROWS = 64  # rows that stay in the CPU cache while every tree reads them


@jit_kernel
def add_tree_outputs(
    x: Float32Array,
    nodes: Nodes,
    offsets: IntArray,
    outputs: IntArray,
    weights: Float32Array,
    margins: Float32Array,
) -> None:
    """Add tree ``t``'s leaf value, times ``weights[t]``, to column ``outputs[t]`` of `margins`."""
    for start in range(0, len(x), _BLOCK_ROWS):
        for tree in range(len(outputs)):
            root = offsets[tree]
            for row in range(start, min(start + _BLOCK_ROWS, len(x))):
                node = nodes[root]
                while node["left_child"] != LEAF:
                    value = x[row, node["column"]]
                    goes_left = (value < node["value"]) | (
                        (value != value) & (node["missing_goes_left"] != 0)
                    )
                    node = nodes[root + (node["left_child"] if goes_left else node["right_child"])]
                margins[row, outputs[tree]] += node["value"] * weights[tree]


@jit_kernel
def apply_link(link: int, value: np.float32) -> float:
    """Return the margin of the prediction `value`. NumPy's logarithm rounds differently."""
    one = np.float32(1)
    if link == LOGIT:
        return -math.log(one / value - one)
    return math.log(value) if link == LOG else float(value)


@jit_kernel
def apply_inverse_link(link: int, margins: Float32Array) -> None:
    """Replace `margins` by predictions. NumPy's exponential rounds differently."""
    one, max_exponent = np.float32(1), np.float32(88.7)
    for row in margins:
        if link == LOGIT:
            row[0] = one / (math.exp(min(-row[0], max_exponent)) + one)
        elif link == LOG:
            row[0] = math.exp(row[0])
        elif link == SOFTMAX:
            largest, total = row[0], 0.0
            for margin in row:
                largest = max(largest, margin)
            for output in range(len(row)):
                row[output] = math.exp(row[output] - largest)
                total += row[output]
            for output in range(len(row)):
                row[output] /= np.float32(total)
