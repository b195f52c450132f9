"""The range of magnitudes whose products fit in double precision."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list

MAX_MAGNITUDE = 1e70  # PLS forms products of four values, summed over the rows


def require_moderate_magnitudes(
    values: FloatArray, names: Sequence[Any], limit: float = MAX_MAGNITUDE
) -> None:
    """Raise `ValueError` if a column's largest absolute value is outside [1 / limit, limit].

    Missing values and all-zero columns are accepted.
    """
    if not values.size:
        return
    is_bounded = -limit <= values.min() and values.max() <= limit
    # A first-row value within range proves a column valid, so few need their own maximum.
    columns = np.flatnonzero(~(is_bounded & (np.abs(values[0]) >= 1 / limit)))
    maxima = np.fmax.reduce(np.abs(values[:, columns]), axis=0)
    is_extreme = (maxima > limit) | ((maxima > 0) & (maxima < 1 / limit))
    if is_extreme.any():
        extreme_names = format_quoted_list(names[j] for j in columns[is_extreme])
        raise ValueError(
            f"The columns {extreme_names} have values of magnitude "
            f"{maxima[is_extreme][0]:.3g}, whose products overflow or underflow. Rescale them, or "
            f"take logarithms, so that each one's largest is between {1 / limit:g} and {limit:g}."
        )
