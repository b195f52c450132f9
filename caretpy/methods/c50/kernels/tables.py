"""Building the training table: single-precision values, and the cells of numeric features."""

from numpy import float32

from caretpy.methods.c50.kernels.layout import Array, Table
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def round_columns(x: Array, max_magnitude: float, values: Array, is_halfway: Array) -> None:
    """Write the clipped, transposed `x` in single precision, and flag the ambiguous roundings."""
    for row in range(x.shape[0]):
        for feature in range(x.shape[1]):
            value = x[row, feature]
            if abs(value) > max_magnitude:
                value = max_magnitude if value > 0 else -max_magnitude
            values[feature, row] = rounded = float32(value * (1 - 1e-14))
            is_halfway[feature, row] = abs(rounded) < abs(float32(value * (1 + 1e-14)))


@jit_kernel
def fill_cells(table: Table, features: Array, keys: Array, orders: Array) -> None:
    """Fill the cells of `features`. Equal `keys` share a cell, and `orders` sorts the keys."""
    for i, feature in enumerate(features):
        cell, previous_key = 0, keys[i, orders[i, 0]]
        for row in orders[i]:
            cell += keys[i, row] != previous_key
            previous_key = keys[i, row]
            table.cells[feature, row] = cell
            table.cell_values[feature, cell] = table.values[feature, row] + 0.0  # -0 becomes 0
            table.cell_classes[feature, cell] = table.classes[row]
        table.cell_counts[feature] = cell + 1
