"""Kernel density curves, which several plots share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from caretpy.plots import style
from caretpy.rcompat import density, sums


def draw_density(ax: Axes, values: Any, index: int, count: int) -> tuple[Any, pd.DataFrame]:
    """Draw R's ``density`` as curve `index` of `count`, and return its line and its points.

    Missing values are dropped. With fewer than two values, the curve is empty.
    """
    numbers = np.asarray(values, float)
    sample, points = numbers[np.isfinite(numbers), None], np.empty((2, 0))
    if len(sample) > 1:
        ends, heights = density.estimate_densities(
            sample, density.compute_bandwidths(sample, sums.compute_sd(sample))
        )
        points = np.array([np.linspace(ends[0, 0], ends[0, 1], density.GRID_SIZE), heights[0]])
    peak = [int(points[1].argmax())] if points.size else None
    (line,) = ax.plot(*points, **style.get_line_style(index, count), markevery=peak)
    return line, pd.DataFrame(points.T, columns=["x", "Density"])


def stack_tables(tables: dict[Any, pd.DataFrame], key_names: list[str]) -> pd.DataFrame:
    """Concatenate `tables`, with the parts of their keys as the first columns."""
    return pd.concat(tables, names=key_names).reset_index(key_names).reset_index(drop=True)
