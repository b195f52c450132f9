"""The naivebayes package's ``naive_bayes`` objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caretpy.methods.bayes.fitted import Gaussians, KernelDensities, NaiveBayes
from caretpy.methods.spec import Candidate
from caretpy.rcompat.density import GRID_SIZE
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, to_float_array
from caretpy.runtime.arrays import IntArray


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> NaiveBayes:
    """Convert ``fit$finalModel`` of naive_bayes."""
    parts = NamedComponents.from_object(saved)
    tables, distributions = parts["tables"].values, parts["tables"].get_attribute("cond_dist")
    if levels is None or parts.get_strings("levels") != levels.texts:
        raise ValueError("The saved naive_bayes model's classes are not those of the outcome.")
    if len(tables) != len(names):
        raise ValueError(f"The saved model has {len(tables)} tables for {len(names)} columns.")
    if "Poisson" in distributions:
        raise ValueError("The saved naive_bayes model has `usepoisson`, which caretpy lacks.")
    if any(kind == "Bernoulli" and j not in factors for j, kind in enumerate(distributions)):
        raise ValueError(
            "The saved naive_bayes model has a logical predictor. Convert it to a factor, and "
            "train again."
        )
    level_probabilities = {
        j: to_float_array(tables[j]).reshape(len(levels), -1).T.copy() for j in sorted(factors)
    }
    numeric_tables = [table for j, table in enumerate(tables) if j not in factors]
    shape = len(levels), len(numeric_tables)
    # R stores either densities with their counts, or moments without them.
    mean, sd, counts = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, np.int64)
    densities = None
    if parts.get_number("usekernel"):
        densities, counts = convert_densities(numeric_tables, len(levels))
    else:
        for j, table in enumerate(numeric_tables):
            mean[:, j], sd[:, j] = to_float_array(table).reshape(-1, 2).T
    return NaiveBayes(
        levels,
        parts.get_numbers("prior"),
        parts.get_number("laplace"),
        names,
        factors,
        level_probabilities,
        Gaussians(mean, sd, counts),
        densities,
    )


def convert_densities(
    tables: Sequence[RObject], class_count: int
) -> tuple[KernelDensities, IntArray]:
    """Return the densities and their row counts, given each column's ``density`` by class."""
    shape = class_count, len(tables)
    bandwidths, counts = np.empty(shape), np.empty(shape, np.int64)
    bounds, heights = np.empty((*shape, 2)), np.empty((*shape, GRID_SIZE))
    for k, j in np.ndindex(shape):
        density = NamedComponents.from_object(tables[j].values[k])
        bandwidths[k, j], counts[k, j] = density.get_number("bw"), density.get_integer("n")
        bounds[k, j] = density.get_matrix("x", GRID_SIZE, 1)[[0, -1], 0]
        heights[k, j] = density.get_matrix("y", GRID_SIZE, 1)[:, 0]
    return KernelDensities(bandwidths, bounds, heights), counts
