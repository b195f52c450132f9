"""Detecting a final model that caret fitted to a ROSE sample with the two levels reversed."""

import pandas as pd

from caretpy.methods.spec import Model
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents


def has_reversed_classes(
    fit: NamedComponents, model: Model, frame: pd.DataFrame | None, levels: Levels | None
) -> bool:
    """Whether the model holds the levels in reverse, and `frame`, if saved, can explain that."""
    sampling = NamedComponents.from_object(NamedComponents.from_object(fit["control"])["sampling"])
    if not (sampling and sampling.get_string("name") == "rose" and levels and len(levels) == 2):
        return False
    if not isinstance(model, Model) or model.reversed_classes == "ignored":
        return False
    if frame is not None and ".outcome" in frame:  # a predictor can have the same labels
        outcomes = (table[".outcome"] for table in (frame, frame.dropna()))
        if not any((outcome == levels.labels[1]).mean() > 0.5 for outcome in outcomes):
            return False
    return _contains_text(fit["finalModel"], levels.texts[::-1])


def _contains_text(root: RObject, texts: list[str]) -> bool:
    pending, visited_ids = [root], set()
    while pending:
        if id(value := pending.pop()) in visited_ids:
            continue
        visited_ids.add(id(value))
        if value.type == "character" and list(value.values) == texts:
            return True
        pending += [*value.attributes.values(), *(value.values if value.type == "list" else ())]
    return False
