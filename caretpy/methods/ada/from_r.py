"""R's ``ada`` objects."""

from typing import Any

import numpy as np
import pandas as pd

from caretpy.inputs.tables import Outcome
from caretpy.methods.ada.fitted import Ada
from caretpy.methods.rpart import from_r as rpart_from_r
from caretpy.methods.spec import Candidate
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, to_float_array
from caretpy.runtime.validation import validate_choice


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> Ada:
    """Convert ``fit$finalModel`` of ada, whose trees predict -1 for the outcome's first level."""
    parts = NamedComponents.from_object(saved)
    model = NamedComponents.from_object(parts["model"])
    loss = NamedComponents.from_object(model["lossObj"])
    labels = parts.get_strings("actual")
    if levels is None or len(levels) != 2 or set(labels) != set(levels.texts):
        raise ValueError("The saved ada model's classes are not those of the outcome.")
    boosting_type = validate_choice(loss.get_string("type"), "type", ("discrete", "real", "gentle"))
    tree_levels = None if boosting_type == "gentle" else levels
    trees = [
        rpart_from_r.convert_final_model(tree, names, factors, tree_levels, {})
        for tree in model["trees"].values
    ]
    if len(trees) != best["iter"]:
        raise ValueError(f"The saved ada model has {len(trees)} trees, not {best['iter']}.")
    error, kappa = model.get_numbers("errs").reshape(-1, len(trees))[:2]
    oob_error = NamedComponents.from_object(model["oob.str"]).get_numbers("oobm.err")
    return Ada(
        trees=trees,
        alpha=model.get_numbers("alpha"),
        loss=loss.get_string("loss"),
        type=boosting_type,
        nu=parts.get_number("nu"),
        bag_frac=parts.get_number("bag.frac"),
        actual=Outcome((np.array(labels) == levels.texts[1]).astype(np.int64), levels),
        F=to_float_array(model["F"].values[0]),
        lw=model.get_numbers("lw"),
        errs=pd.DataFrame(
            {"train.err": error, "train.kap": kappa, "oob.err": oob_error},
            pd.RangeIndex(1, len(trees) + 1, name="iter"),
        ),
    )
