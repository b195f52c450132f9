"""Conversion of klaR's ``NaiveBayes`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.bayes.fitted import Gaussians
from caretpy.methods.bayes.from_r import convert_densities
from caretpy.methods.nb.fitted import KlarNaiveBayes
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, to_float_array


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> KlarNaiveBayes:
    """Convert ``fit$finalModel`` of nb."""
    components = NamedComponents.from_object(saved)
    tables = components["tables"].values
    if levels is None or components.get_strings("levels") != levels.texts:
        raise ValueError("The saved nb model's classes are not those of the outcome.")
    if len(tables) != len(names):
        raise ValueError(f"The saved nb model has {len(tables)} tables for {len(names)} columns.")
    if any(table.inherits("table") != (j in factors) for j, table in enumerate(tables)):
        raise ValueError(
            "The saved nb model has a logical predictor. Convert it to a factor, and train again."
        )
    level_probabilities = {
        j: to_float_array(tables[j]).reshape(-1, len(levels)) for j in sorted(factors)
    }
    numeric_tables = [table for j, table in enumerate(tables) if j not in factors]
    shape = len(levels), len(numeric_tables)
    # klaR stores either densities with their counts, or moments without them.
    mean, sd, counts = np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, np.int64)
    densities = None
    if components.get_number("usekernel"):
        densities, counts = convert_densities(numeric_tables, len(levels))
    else:
        for j, table in enumerate(numeric_tables):
            mean[:, j], sd[:, j] = to_float_array(table).reshape(2, -1)
    return KlarNaiveBayes(
        levels,
        components.get_numbers("apriori"),
        float(best["fL"]),
        names,
        factors,
        level_probabilities,
        Gaussians(mean, sd, counts),
        densities,
    )
