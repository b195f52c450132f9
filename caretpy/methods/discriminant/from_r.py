"""MASS's ``lda`` and ``qda`` objects."""

from typing import Any

import numpy as np

from caretpy.methods.discriminant.fitted import Groups, Lda, Qda
from caretpy.methods.from_r import convert_inputs, read_matrix_names
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.classes import register_r_class
from caretpy.rcompat.rds.levels import read_levels
from caretpy.rcompat.rds.named import NamedComponents


@register_r_class("lda")
@register_r_class("qda")
def convert_discriminant(saved: RObject) -> Lda | Qda:
    """Convert a bare ``lda`` or ``qda``."""
    parts = NamedComponents.from_object(saved)
    levels = read_levels(parts.get_strings("lev"))
    inputs = convert_inputs(parts, read_matrix_names(parts["scaling"], axis=0), levels)
    return convert_final_model(saved, inputs.schema.names, {}, levels, {}).with_inputs(inputs)


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Lda | Qda:
    """Convert ``fit$finalModel`` of lda or qda."""
    parts = NamedComponents.from_object(saved)
    labels = parts["prior"].get_attribute("names")
    if levels is None or not labels or not set(labels) <= set(levels.texts):
        raise ValueError("The saved model's classes are not those of the outcome.")
    groups = Groups(
        levels,
        names,
        np.array([levels.texts.index(label) for label in labels], np.int64),
        parts.get_numbers("counts").astype(np.int64),
        parts.get_numbers("prior"),
        parts.get_matrix("means", len(labels), len(names)),
    )
    if saved.inherits("lda"):
        svd = parts.get_numbers("svd")
        return Lda(groups, parts.get_matrix("scaling", len(names), len(svd)), svd)
    scaling = parts.get_matrix("scaling", len(names) ** 2, len(labels)).T
    whitenings = scaling.reshape(len(labels), len(names), -1).transpose(0, 2, 1)
    return Qda(groups, np.ascontiguousarray(whitenings), parts.get_numbers("ldet"))
