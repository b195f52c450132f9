"""The two loops over the active variables that dominate SMO's run time.

Both are branchless: membership of the up and down sets (see `smo`) is an additive penalty, 0 for
members and infinite otherwise. There is no scalar tail, so the positions that follow the active
ones must be in neither set.
"""

import math
from typing import NamedTuple

import numpy as np

from caretpy.numerics.pointers import Pointer
from caretpy.numerics.simd.horizontal import reduce_max
from caretpy.numerics.simd.vector import (
    WIDTH,
    Vector,
    broadcast,
    convert_to_float,
    fma,
    load,
    make_float_range,
    maximum,
    minimum,
    store,
    where,
)
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.jit import jit_inline, jit_internal

_MIN_CURVATURE = 1e-12


class VariableTable(NamedTuple):
    """Arrays indexed by position. Compiled functions receive a pointer in place of each."""

    negative_gradient: FloatArray
    diagonal: FloatArray
    up_penalty: FloatArray
    down_penalty: FloatArray


@jit_inline
def _load_as_float64(row: Pointer, start: int) -> Vector:
    return convert_to_float(load(row, start), np.float64)


@jit_internal
def select_second_variable(
    table: VariableTable, active_count: int, i: int, row_i: Pointer
) -> tuple[int, float]:
    """Return the position with the largest second-order gain with `i`, and the unclipped step."""
    max_up, diagonal_i = broadcast(table.negative_gradient[i]), broadcast(table.diagonal[i])
    zero, min_curvature = broadcast(0.0), broadcast(_MIN_CURVATURE)
    best_gain, best_position, position = zero, zero, make_float_range()
    for k in range(0, active_count, WIDTH):
        violation = maximum(
            max_up - (load(table.negative_gradient, k) + load(table.down_penalty, k)), zero
        )
        curvature = fma(_load_as_float64(row_i, k), -2.0, diagonal_i + load(table.diagonal, k))
        gain = violation * violation / where(curvature > zero, curvature, min_curvature)
        best_position = where(gain >= best_gain, position, best_position)
        best_gain = maximum(gain, best_gain)
        position = position + WIDTH
    j = min(
        int(reduce_max(where(best_gain >= reduce_max(best_gain), best_position, zero))),
        active_count - 1,
    )
    curvature_j = (table.diagonal[i] + table.diagonal[j]) - 2 * np.float64(row_i[j])
    violation_j = table.negative_gradient[i] - table.negative_gradient[j]
    return j, violation_j / (curvature_j if curvature_j > 0 else _MIN_CURVATURE)


@jit_internal
def update_gradient(
    table: VariableTable,
    active_count: int,
    changes: tuple[float, float],
    row_i: Pointer,
    row_j: Pointer,
) -> tuple[int, float, float]:
    """Update the gradient for the `changes` in two variables, and find the maximal violation.

    Returns the position and value of the largest negative gradient in the up set, and the value
    of the smallest in the down set.
    """
    change_i, change_j = changes
    up_maxima, down_minima = broadcast(-math.inf), broadcast(math.inf)
    max_position, position, has_changed = broadcast(0.0), make_float_range(), changes != (0.0, 0.0)
    for k in range(0, active_count, WIDTH):
        negative_gradient = load(table.negative_gradient, k)
        if has_changed:
            negative_gradient = negative_gradient - (
                _load_as_float64(row_i, k) * change_i + _load_as_float64(row_j, k) * change_j
            )
            store(table.negative_gradient, k, negative_gradient)
        up = negative_gradient + load(table.up_penalty, k)
        max_position = where(up >= up_maxima, position, max_position)
        up_maxima = maximum(up, up_maxima)
        down_minima = minimum(negative_gradient + load(table.down_penalty, k), down_minima)
        position = position + WIDTH
    max_up = reduce_max(up_maxima)
    i = int(reduce_max(where(up_maxima >= max_up, max_position, 0.0)))
    return i, max_up, -reduce_max(down_minima * -1.0)
