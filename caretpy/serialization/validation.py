"""Checks of shapes, dtypes and index ranges, for the validators of saved classes.

Kernels do not check bounds, so these run on everything that is read from a file.
"""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike

from caretpy.serialization.declarations import SavedClass, find_declaration

type Shape = tuple[int | None, ...]
"""The length of each axis; None accepts any length."""


def validate_recursively(value: Any) -> None:
    """Run the validators that `load` runs, on `value` and all that it holds. Raises ValueError."""
    if isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            validate_recursively(item)
    elif isinstance(declaration := find_declaration(value), SavedClass):
        validate_recursively([getattr(value, name) for name in declaration.attributes.values()])
        declaration.validate_record(value)


def require(condition: Any, expectation: str) -> None:
    if not condition:
        raise ValueError(expectation)


def require_array(name: str, array: Any, dtype: DTypeLike, shape: Shape) -> None:
    require(isinstance(array, np.ndarray), f"`{name}` must be an array")
    require(array.dtype == dtype, f"`{name}` has dtype {array.dtype}, not {np.dtype(dtype)}")
    matches = array.ndim == len(shape) and all(
        expected in (None, actual) for expected, actual in zip(shape, array.shape, strict=True)
    )
    require(matches, f"`{name}` has shape {array.shape}, not {shape}")


def require_arrays(record: Any, dtype: DTypeLike, /, **shapes: Shape) -> None:
    """Check the named attributes of `record`. One may be None if its annotation allows that."""
    for name, shape in shapes.items():
        array = getattr(record, name)
        if array is not None or type(None) not in get_args(record.__dataclass_fields__[name].type):
            require_array(name, array, dtype, shape)


def require_floats(record: Any, /, **shapes: Shape) -> None:
    require_arrays(record, np.float64, **shapes)


def require_indices(name: str, indices: Any, stop: int, start: int = 0) -> None:
    """Check that all `indices`, which may be floats, are integers in ``range(start, stop)``."""
    values = np.asarray(indices)
    if values.size:
        in_range = start <= values.min() and values.max() < stop
        is_integral = values.dtype.kind in "iu" or (values == np.trunc(values)).all()
        require(in_range and is_integral, f"`{name}` must be integers from {start} to {stop - 1}")


def require_offsets(name: str, offsets: Any, total: int, minimum_step: int = 0) -> None:
    """Check that `offsets` split ``range(total)`` into segments of at least `minimum_step`."""
    require_array(name, offsets, np.int64, (None,))
    require_indices(name, offsets, total + 1)
    spans_all = len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == total
    require(
        spans_all and (np.diff(offsets) >= minimum_step).all(),
        f"`{name}` must ascend from 0 to {total}",
    )


def require_instance(name: str, value: Any, expected: Any) -> None:
    require(isinstance(value, expected), f"`{name}` cannot be of type {type(value).__name__}")
