"""R's saved ``xgb.Booster`` as an `XgbBooster`. This does not need the xgboost library."""

from typing import Any

import numpy as np

from caretpy.methods.spec import Candidate
from caretpy.methods.xgboost.conversion import read_booster
from caretpy.methods.xgboost.fitted import XgbBooster
from caretpy.rcompat.factors import Levels
from caretpy.rcompat.objects import RObject
from caretpy.rcompat.rds.named import NamedComponents, get_components


def convert_final_model(
    saved: RObject,
    names: tuple[Any, ...],
    factors: dict[int, Levels],
    levels: Levels | None,
    best: Candidate,
) -> XgbBooster:
    """Convert ``fit$finalModel``, or raise ValueError if its fields are inconsistent."""
    # xgboost 1.x has list components. Later versions have attributes, and the model as `ptr`.
    fields = NamedComponents(saved.attributes | get_components(saved))
    serialized = fields["raw"] if "raw" in fields else fields["ptr"]
    params = {
        name: np.asarray(value.values).item()
        for name, value in get_components(fields["params"]).items()
        if value.type in ("character", "double", "integer", "logical") and len(value.values) == 1
    }
    try:
        if serialized.type != "raw":
            raise ValueError("it was saved without its serialized booster")
        raw = np.asarray(serialized.values, np.uint8).tobytes()
        return read_booster(raw, names, len(levels or ()), int(best["nrounds"]), params)
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"The saved xgboost model cannot be read: {error}.") from error
