"""Conversion of the class means and priors that klaR's rda and pamr store."""

from typing import Any

import numpy as np

from caretpy.methods.discriminant.fitted import Groups
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.rds.named import NamedComponents


def convert_groups(
    components: NamedComponents, means_name: str, names: tuple[Any, ...], levels: Levels | None
) -> Groups:
    """Read ``prior``, and the matrix `means_name` with a named column for each class.

    The class counts, which prediction does not need, are 0.
    """
    labels = components[means_name].attributes["dimnames"].values[1].values
    if levels is None or not set(labels) <= set(levels.texts):
        raise ValueError("The saved model's classes are not those of the outcome.")
    codes = np.array([levels.texts.index(label) for label in labels], np.int64)
    means = np.ascontiguousarray(components.get_matrix(means_name, len(names), len(codes)).T)
    return Groups(
        levels, names, codes, np.zeros_like(codes), components.get_numbers("prior"), means
    )
