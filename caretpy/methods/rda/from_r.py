"""Conversion of klaR's ``rda`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.discriminant.r_groups import convert_groups
from caretpy.methods.rda.fitted import Rda
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Rda:
    """Convert ``fit$finalModel`` of rda."""
    components, feature_count = NamedComponents.from_object(saved), len(names)
    groups = convert_groups(components, "means", names, levels)
    covariances = components.get_matrix("covariances", feature_count**2, len(groups.codes))
    gamma, lambda_ = components.get_numbers("regularization").tolist()
    return Rda(
        groups,
        np.ascontiguousarray(covariances.T).reshape(-1, feature_count, feature_count),
        components.get_matrix("covpooled", feature_count, feature_count),
        gamma,
        lambda_,
        float(components.get_numbers("error.rate")[0]),
    )
