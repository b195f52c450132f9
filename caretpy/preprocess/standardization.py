"""R's ``scale``."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from caretpy.inputs.frames import as_frame
from caretpy.preprocess.columns import count_nonmissing, read_numbers
from caretpy.rcompat import sums
from caretpy.runtime.arrays import FloatArray
from caretpy.runtime.validation import format_quoted_list


class _ColumnValues(dict[Any, float]):
    """A number for each column, for `attrs`, which pandas deep-copies in every operation.

    A series would not do, since ``pd.concat`` compares `attrs` with ``==``.
    """

    def __deepcopy__(self, memo: Any) -> Self:
        return type(self)(self)


def scale(x: Any, center: Any = True, scale: Any = True) -> Any:
    """Center and scale the columns of `x`, or one vector, with R's arithmetic.

    Missing values are skipped, and a constant column becomes NaN. The result's `attrs` hold the
    values used, as ``"scaled:center"`` and ``"scaled:scale"``, for scaling a test set.

    Args:
        center: True to subtract the means, False, or a value for each column: a dict or series by
            column name, or a list.
        scale: Likewise. True divides by the root mean square after centering, with n − 1.

    >>> training = scale({"dose": [1, 2, 3]})
    >>> center, sd = training.attrs["scaled:center"], training.attrs["scaled:scale"]
    >>> scale({"dose": [5]}, center, sd)["dose"].tolist()
    [3.0]
    """
    frame = as_frame(x)
    table = read_numbers(frame)
    values, names, attributes = table.values, table.names, {}
    if center is not False and center is not np.False_:
        is_given = not isinstance(center, bool | np.bool_)
        means = (
            _read_values(center, names, "center") if is_given else sums.compute_column_means(values)
        )
        values -= means
        attributes["scaled:center"] = _ColumnValues(zip(names, means.tolist(), strict=True))
    if scale is not False and scale is not np.False_:
        is_given = not isinstance(scale, bool | np.bool_)
        divisors = (
            _read_values(scale, names, "scale") if is_given else compute_root_mean_squares(values)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            values /= divisors
        attributes["scaled:scale"] = _ColumnValues(zip(names, divisors.tolist(), strict=True))
    if not isinstance(x, Mapping) and np.ndim(x) == 1:
        result = pd.Series(values[:, 0], frame.index, name=getattr(x, "name", None), copy=False)
    else:
        result = pd.DataFrame(values, frame.index, frame.columns, copy=False)
    result.attrs = attributes
    return result


def compute_root_mean_squares(values: FloatArray) -> FloatArray:
    """Return R's divisor of each column. Its last bit can differ from that of ``sd``."""
    return np.sqrt(sums.compute_sum(values * values) / np.maximum(count_nonmissing(values) - 1, 1))


def _read_values(given: Any, names: tuple[Any, ...], argument: str) -> FloatArray:
    """Return a number for each of `names`: by name, unless `given` has none of them."""
    if isinstance(given, Mapping | pd.Series):
        value_by_name = dict(given.items())
        missing_names = [name for name in names if name not in value_by_name]
        if 0 < len(missing_names) < len(names):
            raise ValueError(f"`{argument}` lacks the columns {format_quoted_list(missing_names)}.")
        given = [value_by_name[name] for name in (value_by_name if missing_names else names)]
    values = np.atleast_1d(given)
    if values.dtype.kind not in "iuf" or values.shape != (len(names),):
        raise ValueError(
            f"`{argument}` must be True, False or a number for each of the {len(names)} columns of "
            f"`x`, not {format_quoted_list(values)}."
        )
    return values.astype(float)
