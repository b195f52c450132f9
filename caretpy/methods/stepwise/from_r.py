"""The ``lm`` or ``glm`` object that R's ``stepAIC`` returns."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Predictors
from caretpy.methods.linear import from_r as linear
from caretpy.methods.spec import Candidate
from caretpy.methods.stepwise.fitted import StepwiseModel
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject, to_python
from caretpy.rcompat.rds.named import NamedComponents


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> StepwiseModel:
    """Convert ``fit$finalModel``."""
    parts = NamedComponents.from_object(saved)
    index_by_name = {_unquote_name(str(name)): j for j, name in enumerate(names)}
    term_labels = NamedComponents(parts["terms"].attributes).get_strings("term.labels")
    labels = [_unquote_name(label) for label in term_labels]
    if unknown_labels := [label for label in labels if label not in index_by_name]:
        raise ValueError(f"The saved model's terms {unknown_labels} are not among its predictors.")
    selected = np.array([index_by_name[label] for label in labels], np.int64)
    x = Predictors(np.empty((0, len(names))), names, factors).select(selected)
    model = linear.convert_final_model(saved, x.names, x.factors, levels, best)
    anova = to_python(parts["anova"])
    anova = anova.reset_index(drop=True) if isinstance(anova, pd.DataFrame) else None
    return StepwiseModel(model, names, selected, anova)


def _unquote_name(name: str) -> str:
    return name.replace("\\`", "").replace("`", "")
