"""Conversion of pamr's ``pamrtrained`` objects."""

from typing import Any

from caretpy.methods.discriminant.r_groups import convert_groups
from caretpy.methods.pam.fitted import Pam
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
) -> Pam:
    """Convert ``fit$finalModel`` of pam."""
    components = NamedComponents.from_object(saved)
    reference_centroid = components.get_numbers("norm.cent")
    return Pam(
        convert_groups(components, "centroids", names, levels),
        components.get_numbers("centroid.overall"),
        components.get_numbers("sd"),
        components.get_numbers("threshold.scale"),
        components.get_numbers("se.scale"),
        components.get_string("sign.contrast"),
        reference_centroid if len(reference_centroid) else None,
        components.get_number("threshold"),
        components.get_integer("errors"),
    )
