"""R's ``rsort_with_index``: a Shell sort, whose order among ties some packages depend on."""

from caretpy.runtime.arrays import BoolScalar, FloatArray, IntArray, IntScalar
from caretpy.runtime.jit import jit_kernel


@jit_kernel
def shell_sort(keys: FloatArray, items: IntArray, size: IntScalar, stable: BoolScalar) -> None:
    """Sort ``keys[:size]`` with `items`. Ties are ordered by item if `stable`, else as in R."""
    gap = 1
    while gap <= size // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, size):
            key, item, position = keys[i], items[i], i
            while position >= gap and (
                keys[position - gap] > key
                or (stable and keys[position - gap] == key and items[position - gap] > item)
            ):
                keys[position], items[position] = keys[position - gap], items[position - gap]
                position -= gap
            keys[position], items[position] = key, item
        gap //= 3
